"""Related studies in Home and New, and keeping them through all that the screen does to a study."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from botui import Real, Study
from botui.core.errors import BotuiError
from botui.core.space.spec import write_list
from botui.request.edit import StudyTexts, edit_study
from botui.request.sweep import read_sweep
from botui.request.sweep_edit import lacking_in_sweep, save_in_sweep
from botui.study import Store
from botui.tables.settings import load_settings
from botui.ui.frames.opening import open_session
from botui.ui.screens.home import HomeScreen
from botui.ui.screens.new import NewScreen, by_hand, command, form
from botui.ui.screens.new.columns import ColumnsDialog
from botui.ui.screens.new.form import BY_HAND, COMMAND
from botui.ui.screens.new.like import draft_like
from botui.ui.screens.study import StudyScreen
from tests.ui.driving import showing
from tests.ui.studies import RELATED_SPACE, related_study

TABLE = "[b]lab, old.csv"
DRAFT = {"parameter 1": "x=0..1", "direction": "minimize", "metric": "loss", "name": "new"}
SWEEP = f'command = "echo loss: {{x}}"\nminimize = "loss"\ntrials = 2\nlike = "{TABLE}"\n[parameters]\nx = "0..1"\n'


@pytest.fixture(autouse=True)
def folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(TABLE).write_text("X,accuracy,cost\n0.1,0.5,3\n0.3,0.9,4\n0.6,0.7,5\n0.9,0.2,1\n")


def related_of(path):
    return {study.name: study.matches for study in Store.open(path).state.related}


async def test_new_offers_those_that_share_a_parameter_and_asks_which_result_matches():
    related_study("old.jsonl")
    related_study("unstarted.jsonl", count=0)
    Study({"z": Real(0, 1)}, path="foreign.jsonl").add({"z": 0.5}, 1)
    Path("broken.botui.jsonl").write_text("{")
    async with showing(partial(NewScreen, draft=(BY_HAND, dict(DRAFT))), (80, 24)) as user:
        await user.sees("earlier studies to learn from")
        await user.until(lambda: len(user.app.main.form._offers) == 2)
        await user.click("earlier studies")
        await user.press("enter")
        await user.sees("[ ] old.jsonl", f"[ ] {TABLE}", "has x")
        assert not any(name in user.text for name in ("unstarted", "foreign", "broken"))
        await user.press("enter", "down", "space", "escape")
        await user.sees("it learns from 2 files")
        await user.press("ctrl+s")
        await user.sees("accuracy, reversed")
        await user.press("escape")
        await user.sees(f"! {TABLE} has no loss")
        assert not Path("new.botui.jsonl").exists()
        await user.press("ctrl+s")
        await user.sees("accuracy, reversed")
        await user.press("down", "enter")
        await user.sees("Saved as new.botui.jsonl")
    assert related_of("new.botui.jsonl") == {"old.jsonl": {}, TABLE: {"loss": "-accuracy"}}


async def test_none_is_used_unless_it_is_ticked_and_one_that_cannot_be_used_is_blamed():
    Path("foreign.csv").write_text("q,loss\n1,2\n3,4\n")
    async with showing(partial(NewScreen, draft=(BY_HAND, DRAFT | {"like": "foreign.csv"})), (80, 24)) as user:
        await user.press("ctrl+s")
        await user.sees("! foreign.csv shares no parameter", "in Match")
        await user.press("enter")
        await user.sees("[x] foreign.csv", f"[ ] {TABLE}")
        await user.press("enter", "escape", "ctrl+s")
        await user.sees("Saved as new.botui.jsonl")
    assert not related_of("new.botui.jsonl")


@pytest.mark.parametrize(
    ("key", "text", "said"), [("like", "gone.csv", "no file gone.csv"), ("like", '"a', "quote"), ("match", "a", "=")]
)
def test_a_bad_entry_is_blamed_on_its_own_field(key, text, said):
    problems = by_hand.check(DRAFT | {key: text}).problems
    assert list(problems) == [key] and said in problems[key]


async def test_home_starts_a_study_like_the_selected_one():
    related_study("old.jsonl")
    async with showing(HomeScreen, (80, 24)) as user:
        await user.sees("old.jsonl", "L New like this")
        await user.press("home", "L")
        await user.sees("First select a study")
        await user.press("down", "L")
        await user.sees("New study", "solver=adam,sgd")
        await user.press("ctrl+s")
        await user.sees("Saved as study.botui.jsonl")
        assert user.store.state.space == RELATED_SPACE and not user.store.state.trials
    assert related_of("study.botui.jsonl") == {"old.jsonl": {}}
    for path, said in (TABLE, "Open .* first"), ("study.botui.jsonl", "no results"):
        with pytest.raises(BotuiError, match=said):
            draft_like(path)


@pytest.mark.posix
def test_a_study_of_a_command_gives_its_command_and_limits_to_the_new_sweep(call):
    argv = ("sh", "-c", "echo loss: {x} | cat")
    limits = ["--where", "x > 0.1", "--where", "x < 0.9"]
    call("run", "-p", "x=0..1", "--minimize", "loss", *limits, "-n", 3, "--study", "a, b.jsonl", "--", *argv)
    kind, draft = draft_like("a, b.jsonl")
    verdict = command.check(draft | {"match": "loss=loss", "name": "new"})
    assert kind == COMMAND and not verdict.problems
    command.save(verdict)
    sweep = read_sweep("new.toml")
    assert (sweep.argv, sweep.like, sweep.match) == (argv, ("a, b.jsonl",), (("loss", "loss"),))
    assert sweep.change.where == ("(x > 0.1) and (x < 0.9)",)


@pytest.mark.posix
async def test_a_sweep_is_asked_about_once_and_keeps_its_related_study_through_edits_and_further_runs(call):
    Path("job.toml").write_text(SWEEP)
    kept = {TABLE: {"loss": "cost"}}
    async with showing(partial(HomeScreen, opening="job.toml")) as user:
        await user.sees(f"learning from {TABLE}")
        await user.press("y")
        await user.sees("Which of its results")
        await user.press("down", "down", "enter")
        await user.sees("The budget of 2 trials is spent")
    assert call("run", "job.toml", "-n", 3).returncode == 0

    Path(TABLE).unlink()
    store = Store.open("job.botui.jsonl")
    shown = StudyTexts.of(store.state)
    edit = edit_study(store, shown, replace(shown, parameters={"x": "0..2"}))
    save_in_sweep(Path("job.toml"), lacking_in_sweep(Path("job.toml"), store.state, edit))
    assert read_sweep("job.toml").like == (TABLE,) and related_of("job.botui.jsonl") == kept
    async with showing(partial(StudyScreen, open_session("job.toml"), trusted=True)) as user:
        await user.sees("Run more")
        await user.press("p")
        await user.sees("More trials")
        await user.press("1", "enter")
        await user.sees("The budget of 4 trials is spent")
    assert [call("run", file, "-n", total).returncode for file, total in (("job.toml", 5), ("job.botui.jsonl", 6))] == [
        0,
        0,
    ]
    assert related_of("job.botui.jsonl") == kept and store.state.ended_count == 6


async def test_a_table_is_offered_the_other_tables_and_keeps_the_answer():
    Path("new.csv").write_text("x,loss\n")
    async with showing(partial(NewScreen, draft=(form.TABLE, DRAFT | {"table": "new.csv"})), (100, 30)) as user:
        await user.sees("earlier studies to learn from")
        assert [path for path, _ in user.app.main.form._offers] == [TABLE]
        await user.app.main.form.fill_in({"like": write_list([TABLE])})
        await user.press("ctrl+s")
        await user.sees("accuracy, reversed")
        await user.press("down", "enter")
        await user.until(lambda: isinstance(user.app.screen, ColumnsDialog))
        await user.press("enter")
        await user.until(lambda: load_settings("new.csv").like)
    assert load_settings("new.csv").match == (("loss", "-accuracy"),)

"""New: from an empty form to a study of a command, of a table, or by hand."""

import json
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest
from textual import events

from botui.core.errors import BotuiError
from botui.core.space.spec import parse_space, write_list
from botui.request.sweep import read_sweep
from botui.run.templates import fill_arguments, fill_text
from botui.study import Store
from botui.tables.settings import load_settings
from botui.ui.screens.new import NewScreen, by_hand, command, shell, table
from tests.ui.driving import showing

TABLES = Path(__file__).parents[2] / "fixtures" / "tables"
SOUND = {"command": "echo loss: {x}", "{x}": "0..1", "direction": "minimize", "metric": "loss"}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.posix
@pytest.mark.parametrize(
    ("typed", "key", "said"),
    [
        ({"command": "echo 'a {x}"}, "command", "no closing quotation"),
        ({"command": "no-such-program {x}"}, "command", "no such program"),
        ({"command": "echo {seed} ${HOME}"}, "command", "Write {name}"),
        ({"{x}": "1..0"}, "{x}", "reversed"),
        ({"command": "echo {y} {x}", "{y}": "a,b", "{x}": "0..1 when z > 1"}, "{x}", "'z'"),
        ({"direction": ""}, "direction", "less or more"),
        ({"metric": "x"}, "metric", "is a parameter"),
        ({"metric2": "loss", "direction2": "maximize"}, "metric2", "cannot both"),
        ({"pattern": "(a)(b)"}, "pattern", "2 groups"),
        ({"require": "x < 1"}, "require", "put it in Limit"),
        ({"where": "loss < 1"}, "where", "put it in Requirement"),
        ({"starts": "y=1"}, "starts", "no parameter 'y'"),
        ({"trials": "0"}, "trials", "from 1 to"),
        ({"timeout": "1h30"}, "timeout", "its unit"),
        ({"name": "../up"}, "name", "this folder"),
        ({"name": "old.toml"}, "name", "old.botui.jsonl here already"),
    ],
)
def test_a_bad_entry_is_blamed_on_its_own_field_alone(typed, key, said):
    Path("old.botui.jsonl").touch()
    problems = command.check(SOUND | typed).problems
    assert list(problems) == [key] and said in problems[key] and "--where" not in problems[key]


def test_a_command_on_windows_is_told_of_wsl(monkeypatch):
    monkeypatch.setattr("botui.run.sys", type("Windows", (), {"platform": "win32"}))
    assert "WSL" in command.check(SOUND).problems["command"]


@pytest.mark.posix
@pytest.mark.parametrize("option", ["plain", "two  words", "$(touch made); 'it' \"is\" `id` *"])
def test_a_shell_gives_the_program_each_option_as_it_was_typed(option):
    show = shlex.join([sys.executable, "-S", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])
    line = show + """ {v} "a {v}'" 'b" {v}' "$(printf %s 'c{v}')" n=$(({n} + 1)) | cat"""
    argv, env = shell.split_line(line, parse_space([f"v={write_list([option, 'other'])}", "n=1..8:int"]))
    values = {"v": option, "n": "3"}
    env = {name: fill_text(text, values) for name, text in env.items()}
    printed = subprocess.check_output(fill_arguments(argv, values, env), env=env | {"PATH": "/usr/bin:/bin"})
    assert json.loads(printed) == [option, f"a {option}'", f'b" {option}', f"c{option}", "n=4"] and not files()


def test_only_a_command_that_needs_a_shell_gets_one():
    for line in "a {x} > b", "A=1 a {x}", 'a "$HOME" {x}', "a ~/b {x}", "a *.csv {x}":
        assert shell.split_line(line, {})[0] == ("sh", "-c", line)
    assert shell.split_line("""a '$1 | b' "c;\\$" d=e~ {x}""", {})[0][:2] == ("a", "$1 | b")


@pytest.mark.posix
def test_a_crash_before_a_pipe_is_a_failure():
    tried = command.first_run(command.check(SOUND | {"command": "(echo loss: {x}; exit 3) | cat"}))
    assert not tried.run() and "exit status 3" in tried.failure


@pytest.mark.posix
def test_a_sweep_that_is_refused_leaves_no_file():
    Path("gone").touch(0o755)
    verdict = command.check(SOUND | {"command": "./gone {x}"})
    Path("gone").unlink()
    with pytest.raises(BotuiError, match="no such program"):
        command.start(verdict, print)
    assert not files()


@pytest.mark.posix
@pytest.mark.parametrize("is_edited", [False, True])
def test_the_run_counts_as_the_baseline_unless_its_script_has_changed(monkeypatch, is_edited):
    monkeypatch.setattr("botui.run.control.start_runner", lambda store: None)
    Path("job.sh").write_text("echo epoch 1 loss: 9; echo epoch 2 loss: $1")
    verdict = command.check(SOUND | {"command": "sh job.sh {x}", "starts": "x=0.25"})
    tried = command.first_run(verdict)
    tried.run()
    if is_edited:
        Path("job.sh").write_text("echo loss: 1")
    (trial,) = command.start(verdict, print, tried).store.state.trials.values()
    assert (trial.metrics, list(trial.curve)) == (({}, []) if is_edited else ({"loss": 0.25}, [9, 0.25]))


def test_rows_and_columns_are_checked_as_the_command_line_would():
    draft = {"parameter 1": "t=1..2", "parameter 3": "t=a,b", "direction": "maximize", "metric": "taste"}
    assert by_hand.check(draft).problems == {"parameter 3": "'t' is given twice; keep one."}
    Path("runs.csv").write_text("t,yield\n1,2\n3,4\n")
    draft = {"table": "runs.csv", "direction": "maximize", "metric": "yield"}
    verdict = table.check(draft)
    assert not verdict.problems and [name for name, _ in verdict.lists["table"]] == ["runs.csv"]
    for key, text in ("table", "no.csv"), ("metric", "yeld"), ("require", "purity > 1"):
        assert list(table.check(draft | {key: text}).problems) == [key]


@pytest.mark.posix
async def test_a_command_is_typed_tried_and_run_to_its_end():
    Path("job.sh").write_text(
        'case $2 in fail) echo "[/b] oops" >&2; exit 3;; hang) sleep 600 & echo $! > pid; echo waiting; wait;; esac\n'
        'echo "epoch 1 loss: 9"; echo "epoch 2 loss: $1"; echo "baseline loss: 7"'
    )
    async with showing(NewScreen, (80, 24)) as user:
        user.app.post_message(events.Paste("sh job.sh \\\n  {x} {mode}\n"))
        user.type_at_once("tab", *"1..3", "backspace", "2", "enter", *"fail,ok", "ctrl+r")
        await user.sees("$ sh job.sh 1.5 fail", "The command failed: exit status 3: [/b] oops")
        await user.press("escape")
        user.type_at_once("ctrl+u", *"hang,ok", "ctrl+r")
        await user.sees("waiting")
        sleeper = psutil.Process(int(Path("pid").read_text()))
        await user.press("escape")
        await user.until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)

        user.type_at_once("ctrl+u", *"ok", "up", "up", "backspace", "}", "ctrl+r")
        await user.sees("$ sh job.sh 1.5 ok", "Which number")
        await user.press("down", "enter")
        await user.sees("Pattern")
        await user.press("ctrl+s")
        await user.sees("! Choose whether")
        user.type_at_once("left", *["tab"] * 4, "2", "ctrl+s")
        await user.sees("botui run job.toml")
        await user.until(lambda: len(user.store.state.done) == 2 and not user.store.runners.live())
    assert all(trial.metrics["loss"] == trial.params["x"] for trial in Store.open("job.botui.jsonl").state.done)
    assert read_sweep("job.toml").argv == ("sh", "job.sh", "{x}", "{mode}")


async def test_a_draft_outlasts_leaving_and_becomes_a_study_by_hand():
    async with showing(NewScreen, (80, 24)) as user:
        await user.click("results by hand")
        user.type_at_once("tab", *"temp=160..240", "enter", *"flour=[b],rye", "enter", "enter", "right", "escape")
        await user.until(lambda: not isinstance(user.app.main, NewScreen))
        await user.app.run_action("new_study")
        await user.sees("160 to 240", "one of [b], rye")
        user.type_at_once(*["tab"] * 4, *"taste", "tab", *"bake", "ctrl+s")
        await user.sees("Saved as bake.botui.jsonl")
    definition = Store.open("bake.botui.jsonl").state.definition
    assert list(definition.space) == ["temp", "flour"] and definition.goals_in_words == "maximize taste"


async def test_a_table_has_its_question_settled_and_opens_on_its_next_experiments(monkeypatch):
    monkeypatch.setattr("botui.request.tables.DEFAULT_BATCH_SIZE", 1)
    shutil.copy(TABLES / "binder.csv", ".")
    async with showing(partial(NewScreen, table="binder.csv"), (80, 24)) as user:
        user.type_at_once("tab", "right", "tab", "enter")
        await user.sees("fly ash")
        await user.press("end", "enter")
        await user.sees("the higher strength is")
        await user.click("Start")
        await user.sees("except in rows 5, 10, 15")
        user.type_at_once("f", "enter", "enter")
        await user.sees("Kept for the next round")
        assert user.app.main.session.kind == "table"
    saved = load_settings("binder.csv")
    assert list(saved.outcomes) == ["strength"] and saved.compute == {"binder": "cement + `fly ash` + slag"}


async def test_a_word_among_the_results_is_asked_about_before_any_settings_are_saved(monkeypatch):
    monkeypatch.setattr("botui.request.tables.DEFAULT_BATCH_SIZE", 1)
    Path("runs.csv").write_text("t,yield\n1.5,2\n3.1,n/a\n4.2,7\n6.8,5\n")
    async with showing(partial(NewScreen, table="runs.csv"), (80, 24)) as user:
        user.type_at_once("tab", "right", "tab", *"yield", "ctrl+s")
        await user.sees("Accept")
        await user.click("Accept")
        await user.sees("'n/a' is not a number", "put in Read")
        assert files() == ["runs.csv"] and user.app.main.form.focused_key == "read"

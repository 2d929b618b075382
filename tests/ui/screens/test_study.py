"""A study's screen: results by hand, and steering a run."""

import sys
import threading

import pytest

from botui import Choice, Real, Study
from botui.core.events import Command
from botui.run import control
from tests.running import prepared_study
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.studies import record, training_study


@pytest.fixture
def by_hand(tmp_path):
    space = {"temp": Real(30, 110, step=5), "salt": Choice(["[Na+].[OH-]", "[/b]"])}
    return Study(space, "maximize", path=tmp_path / "lab.jsonl", metric="yield", seed=0)


@pytest.fixture
def run(tmp_path):
    """A study whose trials print a line, and then wait while a file called hold exists."""
    script = "echo working on {trial}; touch ran; while [ -e hold ]; do sleep 0.02; done; echo y={x}"
    command = Command(("sh", "-c", script), str(tmp_path))
    study = prepared_study(str(tmp_path / "s.jsonl"), {"x": Real(0, 1)}, "y", command, total=9)
    yield study
    control.stop_runner(store_of(study))


async def test_a_result_now_or_days_later(by_hand):
    async with using(by_hand) as user:
        await user.press("space")
        await user.sees("Trial 0", f"salt = {by_hand.trials[0].params['salt']}")
        await user.press(*"8o", "enter")
        await user.sees("must be a number", "8o")
        await user.press("escape")
    async with using(Study.open(store_of(by_hand).journal.path)) as user:
        await user.press("space", *"81.5", "enter")
        await user.sees("Best · trial 0", "yield 81.5")
    assert [(trial.id, trial.value) for trial in by_hand.trials] == [(0, 81.5)]


async def test_correcting_failing_ignoring_and_adding(by_hand):
    by_hand.tell(by_hand.ask(), 810)
    async with using(by_hand) as user:
        await user.press("e", *"81", "enter")
        assert by_hand.trials[0].value == 81
        await user.press("n", *"120", "enter", *"[/b]", "enter", *"90", "enter")
        assert (by_hand.best.params, by_hand.best.value) == ({"temp": 120, "salt": "[/b]"}, 90)
        await user.press("e")
        await user.click("Ignore")
        assert by_hand.best.value == 81
        await user.click("Trials")
        await user.press("down", "e")
        await user.click("Failed")
        assert [(trial.state, trial.ignored) for trial in by_hand.trials] == [("failed", False), ("done", True)]


async def test_of_five_proposals_the_first_is_the_one_to_enter(by_hand):
    async with using(by_hand) as user:
        await user.press("5")
        await user.sees("5 of 5")
        await user.press("e", "7", "enter")
    assert [trial.value for trial in by_hand.trials] == [7, None, None, None, None]


async def test_undo_and_reset_ask_first(by_hand):
    for value in range(3):
        by_hand.tell(by_hand.ask(), value)
    async with using(by_hand) as user:
        await user.press("r", "enter", "u", "escape")
        assert len(by_hand.trials) == 3
        await user.press("u", "y")
        assert len(by_hand.trials) == 2
        await user.press("r", "right", "enter")
        assert by_hand.trials == []
    (copy,) = store_of(by_hand).journal.path.parent.glob("*.before-reset*")
    assert [trial.value for trial in Study.open(copy).trials] == [0, 1]


@pytest.mark.posix
async def test_someone_elses_command_is_shown_and_not_run(run, tmp_path):
    async with using(run) as user:
        await user.press("space")
        await user.sees("Run this command?", "echo working on {trial}", tmp_path.name[:12])
        await user.press("enter")
        assert not (tmp_path / "ran").exists() and not store_of(run).runners.live()
        await user.press("space", "y")
        await user.sees("1 of 9", "paused")


@pytest.mark.posix
async def test_steering_a_real_run(run, tmp_path):
    async with using(run, trusted=True) as user:
        (tmp_path / "hold").touch()
        await user.press("p")
        await user.sees("1 running", "working on 0", "Pause")
        await user.press("p")
        (tmp_path / "hold").unlink()
        await user.sees("1 of 9", "paused")
        await user.press("space", "5")
        await user.sees("7 of 9", "paused")
        await user.press("p")
        await user.sees("9 of 9", "finished")
        await user.press("space")
        await user.sees("10 of 10", "finished")
        (tmp_path / "hold").touch()
        await user.press("space")
        await user.click("Trials")
        await user.sees("working on 10")
        await user.press("r", "y")
        await user.sees("0 of 11", "paused")
        await user.press("q")
        await user.sees("Leave the run going?")
        await user.pilot.press("s")
    assert not store_of(run).runners.live()
    assert run.trials == []


@pytest.mark.posix
async def test_an_edit_during_a_pause_stops_the_run_and_a_reset_keeps_the_baseline(tmp_path):
    (tmp_path / "offset").write_text("1")
    command = Command(("sh", "-c", "echo y=$(cat offset){x}"), str(tmp_path))
    study = prepared_study(str(tmp_path / "s"), {"x": Real(0, 1)}, "y", command, starts=[{"x": 0.5}])
    async with using(study, trusted=True) as user:
        await user.press("space")
        await user.sees("1 of 50", "paused")
        await user.press("r", "y", "space")
        await user.sees("Best · trial 1")
        (tmp_path / "offset").write_text("2")
        await user.press("p")
        await user.sees("offset changed")
    assert [trial.metrics["y"] for trial in store_of(study).state.done] == [10.5]


@pytest.mark.posix
async def test_a_run_that_gives_up_says_why(tmp_path):
    command = Command((sys.executable, "-c", "print('val_loss: {x}')"), str(tmp_path))
    study = prepared_study(str(tmp_path / "s.jsonl"), {"x": Real(0, 1)}, "loss", command)
    async with using(study, trusted=True) as user:
        await user.press("p")
        await user.sees("Gave up", "printed no loss")


async def test_following_a_python_script(by_hand):
    allowed = threading.Semaphore(2)
    script = threading.Thread(target=by_hand.optimize, args=(lambda p: allowed.acquire(timeout=60) * p["temp"], 4))
    script.start()
    async with using(Study.open(store_of(by_hand).journal.path)) as user:
        await user.sees("2 of 4", "running")
        await user.press("space")
        allowed.release(2)
        await user.sees("4 of 4", "finished")
    script.join()
    assert len(by_hand.trials) == 4


async def test_a_study_in_memory_is_only_shown():
    study = Study({"a": Real(0, 1), "b": Real(0, 1), "c": Choice(["p", "q"])})
    study.optimize(lambda p: p["a"] + p["b"], 8)
    async with using(study) as user:
        await user.press("space", "r")
        await user.sees("only shown")
        await user.click("Model")
        await user.press("x")
        await user.sees("along ‹ b ›")
        await user.press("v", "y", "m")
        await user.sees("uncertainty › (others held at next", "→ ‹ b › ↑ ‹ c ›")
    assert len(study.trials) == 8


@pytest.mark.posix
async def test_the_screen_asks_which_line_is_the_result_and_the_run_goes_on(tmp_path):
    script = "echo {trial} >> ran; echo '[/b] first y: 7'; for y in 0.6 0.2 0.5; do echo y: $y; done; : {x}"
    study = prepared_study(
        str(tmp_path / "s.jsonl"), {"x": Real(0, 1)}, "y", Command(("sh", "-c", script), str(tmp_path)), 3
    )
    control.start_runner(store_of(study))
    async with using(study, trusted=True) as user:
        await user.sees("Which line of trial 0 gives y?", "[/b] first y: 7", "the last of 3 steps")
        await user.press("escape", "p")
        await user.sees("Which line")
        await user.press("down", "enter")
        await user.sees("finished")
    assert [trial.value for trial in study.trials] == [0.5] * 3 and (tmp_path / "ran").read_text() == "0\n1\n2\n"
    assert "--result best" in control.runner_warnings(store_of(study))[0]


async def test_someone_elses_variables_and_templates_are_shown_before_they_run(tmp_path):
    study = training_study(path=tmp_path / "s")
    record(study, Command(("true",), str(tmp_path), templates=("app.in",), env={"MODE": "a b"}))
    async with using(study) as user:
        await user.press("space")
        await user.sees("Run this command?", "MODE='a b' true", "filling in app.in")

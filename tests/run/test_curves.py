"""Learning curves in a run: saving them live, stopping hopeless trials, and saying why none can be stopped."""

import signal
import threading
from pathlib import Path

import pytest

from botui import Integer, Study
from botui.core.events import Asked, Reported, Told
from botui.run import control
from botui.study import Store
from tests.running import CURVES
from tests.terminal import until

RUN = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]


def outcomes(path="s"):
    return [(trial.id, trial.params, trial.state, trial.stopped, trial.curve) for trial in Study.open(path).trials]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_hopeless_trial_is_stopped(call, jobs):
    done = call(*RUN, "-n", 10, "-j", jobs, "--stop-early", "--seed", "0", "--", "sh", "-c", CURVES)
    last = Study.open("s").trials[9]
    assert (done.returncode, last.state, last.exit_status) == (0, "stopped", -signal.SIGTERM)
    assert last.curve == pytest.approx([100 + 1 / step for step in range(1, last.stopped + 1)], abs=1e-3)
    assert "only once" not in done.stderr


def test_a_curve_is_saved_live_and_begins_anew_on_resuming(call):
    command = [*RUN, "-n", 10, "--stop-early", "--seed", "0", "--", "sh", "-c"]
    script = f"[ {{trial}} = 9 -a -e hold ] && echo y=0.01 && echo y=0.001 && sleep 999; {CURVES}"
    call(*command, script)
    whole = outcomes()
    Path("s").unlink()
    Path("hold").touch()

    def stop_once_seen():
        until(lambda: Path("s").exists() and b'"reported","id":9' in Path("s").read_bytes())
        control.stop_runner(Store.open("s"))

    (watcher := threading.Thread(target=stop_once_seen)).start()
    call(*command, script)
    watcher.join()
    assert outcomes()[9][2:] == ("pending", None, [0.01, 0.001])
    Path("hold").unlink()
    call(*command, script)
    assert outcomes() == whole


def test_no_step_is_saved_twice(call):
    script = "echo y=3; echo y=2; until grep -q 'report[e]d' s; do sleep 0.02; done; echo y={x}"
    call(*RUN, "-n", 1, "--", "sh", "-c", script)
    events = Store.open("s").journal.events
    assert [(type(each) is Reported, each.steps) for each in events[-2:]] == [(True, (1, 2)), (False, (3,))]


def test_a_metric_that_is_printed_once_gets_one_warning(call, caplog):
    call(*RUN, "-n", 4, "--stop-early", "--", "echo", "y={x}")
    assert len(Store.open("s").state.done) == 4
    assert sum("printed y only once" in message for message in caplog.messages) == 1


@pytest.mark.parametrize(("rest", "warnings"), [("| grep y", 1), ("", 0)])
def test_steps_that_are_held_back_get_one_warning(call, caplog, rest, warnings):
    script = f"for y in 5 4 3 2 {{x}}; do echo y=$y; sleep 0.06; done {rest}"
    call(*RUN, "-n", 2, "--stop-early", "--", "sh", "-c", script)
    assert sum("stdbuf -oL" in message for message in caplog.messages) == warnings


def test_a_second_objective_is_refused_until_early_stopping_is_turned_off(call):
    call(*RUN, "-n", 1, "--stop-early", "--", "echo", "y={x} z=1")
    again = ["run", "s", "--minimize", "y", "--minimize", "z", "--resume", "-n", 2]
    assert "--no-stop-early" in call(*again).stderr and call(*again, "--no-stop-early").returncode == 0


def test_stopped_settings_are_finished_once_nothing_else_is_left(call):
    start, command = ["run", "-p", "n=1..4:int", *RUN[3:], "-n", 20, "--exact"], ["--", "echo", "y={n}"]
    study = Study({"n": Integer(1, 4)}, metric="y", path="s")
    for key, curve in enumerate([(9.0, 8.0), (9.0, 7.0), (9.0, 9.0, 9.0)]):
        steps = tuple(range(1, len(curve) + 1))
        Store.open("s").journal.append(
            Asked(key, {"n": key + 1}), Told(key, stopped=len(curve), steps=steps, values=curve)
        )
    call(*start, "--stop-early", *command)
    assert [trial.value for trial in study.trials] == [None, None, None, 4]
    call(*start, "--no-stop-early", *command)
    assert [trial.value for trial in study.trials[3:]] == [4, 3, 2, 1]

"""Whole runs: their budget, their environment and what they print."""

import json
import os
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from botui import Real, Study
from botui.study import Store
from tests.terminal import BOTUI, Terminal, alive, pids_in, until

RUN = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]


def test_a_running_trial_finishes_when_the_time_is_up(call):
    done = call(*RUN, "--time", "0.5s", "--start", "x=1", "--", "sh", "-c", "sleep 0.5; echo y={x}")
    state = Store.open("s").state
    assert (done.returncode, len(state.trials), len(state.done), state.stopped.finished) == (0, 1, 1, True)


def test_a_running_trial_that_is_ignored_is_ended(call):
    (user := threading.Thread(target=lambda: until(lambda: pids_in("pids")) and Study.open("s").ignore(0))).start()
    done = call(*RUN, "-n", 2, "--", "sh", "-c", "[ {trial} = 0 ] && echo $$ > pids && exec sleep 999; echo y={x}")
    user.join()
    assert done.returncode == 0 and not alive(pids_in("pids")[0])
    assert [(trial.state, trial.ignored) for trial in Study.open("s").trials] == [("stopped", True), ("done", False)]


def test_headless_on_a_terminal_has_a_progress_bar(tmp_path):
    argv = [*BOTUI, "run", "-p", "x=0..1", "--minimize", "y", "-n", "3", "--headless", "--", "echo", "y={x}"]
    with Terminal(argv, cwd=tmp_path) as terminal:
        terminal.expect("━ 3/3", "trial 2", "3 trials: 3 done")
        assert terminal.wait() == 0


def test_the_command_gets_the_users_environment_and_no_more(botui, call):
    code = "import os; print('y={x}', 'added:', sum('THREADS' in name for name in os.environ))"
    botui("run", "-p", "x=0..1", "--minimize", "y", "-n", 10, "--study", "s", "--", sys.executable, "-c", code)
    trials = json.loads(call("status", "s", "--json").stdout)["trials"]
    assert {trial["metrics"]["added"] for trial in trials} == {sum("THREADS" in name for name in os.environ)}


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("2 Gbit/s", "965 Mbit/s", 2), ("0.9", "85%", 2), ("2 miles", "9 km", 2), ("1 error", "2 errors", 0)],
)
def test_any_change_of_unit_stops_the_run(call, first, second, status):
    script = f"[ {{trial}} = 0 ] && echo y: {first} || echo y: {second} # {{x}}"
    assert call("run", "-p", "x=0..1", "--maximize", "y", "-n", 2, "--", "sh", "-c", script).returncode == status


def test_a_name_without_a_sign_gets_a_pattern_that_reads_it(call):
    start, command = ["run", "-p", "x=0..1", "--minimize", "val loss"], ["--", "echo", "9: train loss 7, val loss {x}"]
    for total in 1, 3:
        said = call(*start, "-n", total, *command).stderr
        advice = shlex.split(said[said.index("--pattern") :])[:2]
    assert call(*start, "-n", 1, "--study", "s", *advice, *command).returncode == 0
    assert [trial.value - trial.params["x"] for trial in Study.open("s").trials] == [0]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_gets_one_sentence(tmp_path):
    Study({"x": Real(0, 1)}, path=tmp_path / "s").add({"x": 0}, 0)
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*BOTUI, "export", tmp_path / "s"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "botui: Cannot write the output: No space left on device.\n")


def test_a_closed_standard_output_is_no_error(call, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert call(*RUN, "-n", 1, "--", "echo", "y={x}").returncode == 0

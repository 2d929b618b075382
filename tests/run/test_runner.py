"""Real runners, stopped and killed."""

import json
import os
import signal
import sys

import pytest

from botui import Study
from tests.benchmarks import kills
from tests.forks import forked, status_of
from tests.stores import store_of
from tests.terminal import BOTUI, Terminal, alive, pids_in, until

HOLDING = "if [ {trial} = 7 -a -e hold ]; then sleep 999 & echo $$ $! > pids; wait; fi; echo y={x}{n}"
RUN = ["run", "-p", "x=0.1..1", "-p", "n=1..9:int", "--minimize", "y", "--seed", "5", "-n", "14"]


def outcomes(path):
    return [(trial.id, trial.params, trial.value, trial.state) for trial in Study.open(path).trials]


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9), ("stop", 0)]
)
def test_a_stopped_run_resumes_to_the_same_trials(call, tmp_path, ending, status):
    call(*RUN, "--study", "whole", "--", "sh", "-c", HOLDING)
    (tmp_path / "hold").touch()
    again = [*RUN, "--study", "s", "--", "sh", "-c", HOLDING]
    with forked(*again) as first:
        pids = until(lambda: pids_in("pids"))
        assert "being run already" in call(*again).stderr
        assert json.loads(call("status", "s", "--json").stdout)["running"]
        call("stop", "s") if ending == "stop" else os.kill(first.pid, ending)
        assert status_of(first) == status
    until(lambda: not any(map(alive, pids)))
    assert [state for *_, state in outcomes("s")] == ["done"] * 7 + ["pending"]
    (tmp_path / "hold").unlink()
    assert call(*again).returncode == 0
    assert outcomes("s") == outcomes("whole")


@pytest.mark.parametrize(("jobs", "count"), [(1, 15), (3, 35)])
def test_killed_fifty_times_at_random_moments(tmp_path, jobs, count):
    assert store_of(kills.survive(tmp_path, count, jobs)).state.done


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

"""Runs that are interrupted, killed, suspended, preempted or shut down."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from botui import Real, Study
from botui.core.events import Command
from botui.run import process
from tests.benchmarks.speed import kills
from tests.forks import forked, status_of
from tests.running import prepared_study
from tests.stores import store_of
from tests.terminal import alive, pids_in, until

RUN = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]
HANGS_AT_7 = "if [ {trial} = 7 -a -e hold ]; then sleep 999 & echo $$ $! > pids; wait; fi; echo y={x}{n}"
SEEDED_RUN = ["run", "-p", "x=0.1..1", "-p", "n=1..9:int", "--minimize", "y", "--seed", "5", "-n", "14"]


def outcomes(path):
    return [(trial.id, trial.params, trial.value, trial.state) for trial in Study.open(path).trials]


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9), ("stop", 0)]
)
def test_a_stopped_run_resumes_to_the_same_trials(call, tmp_path, ending, status):
    call(*SEEDED_RUN, "--study", "whole", "--", "sh", "-c", HANGS_AT_7)
    (tmp_path / "hold").touch()
    again = [*SEEDED_RUN, "--study", "s", "--", "sh", "-c", HANGS_AT_7]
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
def test_a_run_survives_being_killed_at_random_moments(tmp_path, jobs, count):
    assert store_of(kills.survive(tmp_path, count, jobs)).state.done


def test_sigterm_that_reaches_a_trial_before_the_runner_is_no_failure(call):
    def follow_up():
        until(lambda: pids_in("pids"))
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    usual = signal.signal(signal.SIGTERM, lambda *_: None)  # in case that the run is over by then
    (shutdown := threading.Thread(target=follow_up)).start()
    done = call(*RUN, "-n", 2, "--", "sh", "-c", "echo $$ > pids; kill $$ # {x}")
    shutdown.join()
    signal.signal(signal.SIGTERM, usual)
    assert (done.returncode, [trial.state for trial in Study.open("s").trials]) == (143, ["pending"])


def test_what_a_trial_prints_as_both_are_ended_is_no_result(call):
    done = call(*RUN, "-n", 2, "--", "sh", "-c", "trap 'echo y={x}; exit' TERM; kill $PPID $$")
    assert (done.returncode, [trial.state for trial in Study.open("s").trials]) == (143, ["pending"])


@pytest.mark.parametrize("status", [0, 1])
@pytest.mark.parametrize("trials", [1, 2])
def test_a_trial_that_saves_and_exits_just_before_the_runners_sigterm_runs_again(call, status, trials):
    script = f"""[ -e back ] && echo y={{x}} && exit
        trap 'exit {status}' TERM; sleep 0.06; echo y=99; echo $$ > pids; sleep 99 & wait"""
    command = [*RUN, "-n", trials, "--", "sh", "-c", script]
    with forked(*command) as runner:
        os.kill(until(lambda: pids_in("pids"))[0], signal.SIGTERM)
        time.sleep(0.3)
        os.kill(runner.pid, signal.SIGTERM)
        assert status_of(runner) == 143
    assert {trial.state for trial in Study.open("s").trials} == {"pending"}
    Path("back").touch()
    assert call(*command).returncode == 0
    errors = [(trial.id, trial.value - trial.params["x"]) for trial in Study.open("s").trials]
    assert errors == [(number, 0) for number in range(trials)]


@pytest.mark.parametrize(("kills", "state"), [(3, "done"), (4, "failed")])
def test_a_preempted_trial_runs_again_a_few_times(call, monkeypatch, kills, state):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    script = f"echo $$ >> pids; [ $(wc -l < pids) -le {kills} ] && kill $$; echo y={{x}}"
    call(*RUN, "-n", 1, "--start", "x=0.5", "--", "sh", "-c", script)
    (trial,) = Study.open("s").trials
    assert (trial.state, trial.origin, len(pids_in("pids"))) == (state, "start", 4)
    assert trial.value == 0.5 if state == "done" else trial.exit_status == -signal.SIGTERM


@pytest.mark.parametrize(("metric", "tries"), [("y", 1), ("walltime", 2)])
def test_time_in_which_the_runner_is_suspended_does_not_count_towards_the_timeout(tmp_path, metric, tries):
    """The trial ends meanwhile. Its result counts, but its walltime has to be measured again."""
    script = "echo $$ >> pids; [ $(wc -l < pids) = 1 ] && kill -STOP $PPID; echo y=7 # {x}"
    study = prepared_study(
        tmp_path / "s", {"x": Real(0, 1)}, metric, Command(("sh", "-c", script), str(tmp_path), 1, 1.0), 1
    )
    with subprocess.Popen([sys.executable, "-m", "botui.run", tmp_path / "s"]) as run:
        until(lambda: pids_in(tmp_path / "pids"))
        time.sleep(process.GRACE_SECONDS + 0.4)
        run.send_signal(signal.SIGCONT)
    (trial,) = study.trials
    assert (trial.state, trial.metrics["y"], len(pids_in(tmp_path / "pids"))) == ("done", 7, tries)

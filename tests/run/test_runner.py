"""Real runners, stopped and killed."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from botui import Real, Study
from botui.core.events import Command, Told
from botui.run import runner
from tests.running import prepared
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
    with subprocess.Popen([*BOTUI, *again], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as first:
        try:
            pids = until(lambda: pids_in("pids"))
            assert "being run already" in call(*again).stderr
            assert json.loads(call("status", "s", "--json").stdout)["running"]
            call("stop", "s") if ending == "stop" else first.send_signal(ending)
            assert first.wait(60) == status
        finally:
            first.kill()
    until(lambda: not any(map(alive, pids)))
    assert [state for *_, state in outcomes("s")] == ["done"] * 7 + ["pending"]
    (tmp_path / "hold").unlink()
    assert call(*again).returncode == 0
    assert outcomes("s") == outcomes("whole")


def test_killed_fifty_times_at_random_moments(tmp_path):
    """Runners are forked from a server that has loaded the engine, so that the kills land in the work."""
    context, rng, path = multiprocessing.get_context("forkserver"), random.Random(0), str(tmp_path / "s")
    context.set_forkserver_preload(["botui.run.runner", "botui.engine.search", "filelock"])
    command = Command(("sh", "-c", "sleep 0.0$(({trial} % 4)); echo y={x}"), str(tmp_path), jobs=3)
    study = prepared(path, {"x": Real(0, 1)}, "y", command, total=10**5)
    report = f"lambda trial: print(trial.id, file=open({path + '.seen'!r}, 'a'), flush=True)"
    code = f"from botui.run.runner import Study, run; run(Study.open({path!r}), {report})"
    for _ in range(50):
        process = context.Process(target=exec, args=(code, {}))
        process.start()
        until(study.runners.live)
        time.sleep(rng.uniform(0, 0.15))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        assert {trial.id for trial in Study.open(path).state.done} >= set(pids_in(path + ".seen"))
    total = len(study.trials) + 3
    runner.run(prepared(path, {"x": Real(0, 1)}, "y", command, total=total))
    assert Counter(event.id for event in Study.open(path).journal.events if isinstance(event, Told)) == Counter(
        range(total)
    )
    assert all(trial.value == trial.params["x"] for trial in study.trials)


def test_headless_on_a_terminal_has_a_progress_bar(tmp_path):
    argv = [*BOTUI, "run", "-p", "x=0..1", "--minimize", "y", "-n", "3", "--headless", "--", "echo", "y={x}"]
    with Terminal(argv, cwd=tmp_path) as terminal:
        terminal.expect("━ 3/3", "trial 2", "3 trials: 3 done")
        assert terminal.wait() == 0


def test_the_command_gets_the_users_environment_and_no_more(botui):
    code = "import os; print('y={x}', 'added:', sum('THREADS' in name for name in os.environ))"
    botui("run", "-p", "x=0..1", "--minimize", "y", "-n", 10, "--study", "s", "--", sys.executable, "-c", code)
    trials = json.loads(botui("status", "s", "--json").stdout)["trials"]
    assert {trial["metrics"]["added"] for trial in trials} == {sum("THREADS" in name for name in os.environ)}

"""Steering a run from another process. All that passes between them is the study's file and the runner's lock."""

import subprocess
import sys
import time

from botui.core.errors import BotuiError
from botui.core.events import Budget, Stopped
from botui.core.state import State
from botui.run import prepare
from botui.study import Study

STOP = "Stopped on request."
PATIENCE = 30.0  # seconds to wait for a runner to start or to stop


def allow(study: Study, more: int) -> None:
    """Let this many more trials start than already may, so that the total grows if need be. Zero pauses."""
    with study.journal.locked():
        state, live = study.state, study.journal.runners()
        begun = state.ended + sum(trial.runner in live for trial in state.pending)
        promised = state.budget.allowed if state.budget and live and more else 0
        allowed = max(begun, promised) + more
        study.journal.append(Budget(max(_total(state), allowed), allowed))


def play(study: Study) -> None:
    """Go on to the total; or once that is reached, for ten trials more."""
    with study.journal.locked():
        state = study.state
        total = _total(state) if state.ended < _total(state) else state.ended + 10
        study.journal.append(Budget(total, total))


def launch(study: Study) -> None:
    """Start a runner, unless one is live, in a session of its own: it outlives this process and its terminal."""
    path, given = study.journal.path, study.state.command
    if study.journal.runners() or not path or not given:
        return
    if edited := prepare.edited_files(given, given.folder) if study.state.done else None:
        raise BotuiError(f"{edited} changed after the last trial; to go on regardless, use botui run with --resume.")
    with (path.with_name(path.name + ".d") / "runner.log").open("wb") as log:
        argv = [sys.executable, "-P", "-m", "botui.run", str(path)]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and not study.journal.runners() and time.monotonic() < deadline:
        time.sleep(0.02)


def stop(study: Study) -> bool:
    """End the live runner and its trials, which stay to be run again. False if there was none."""
    if not study.journal.runners():
        return False
    if not study.state.command:
        raise BotuiError("This study is being run by a Python script, so stop that script itself.")
    study.journal.append(Stopped(STOP))
    deadline = time.monotonic() + PATIENCE
    while live := study.journal.runners():
        if time.monotonic() > deadline:
            raise BotuiError(f"The runner, process {live[0].partition('-')[0]}, has not stopped; it may be suspended.")
        time.sleep(0.05)
    return True


def _total(state: State) -> int:
    return state.budget.total if state.budget else 0

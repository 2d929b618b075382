"""Steering a run from another process. All that passes between them is the study's file and the runner's lock."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Asked, Budget, Stopped
from botui.core.state import State, Trial
from botui.journal import folder_of
from botui.run import files
from botui.study import Study

STOP = "Stopped on request."
PATIENCE = 30.0  # seconds to wait for a runner to start or to stop


def allow(study: Study, more: int) -> None:
    """Let this many more trials start than already may, so that the total grows if need be. Zero pauses."""
    with study.journal.locked():
        state, live = study.state, study.journal.runners()
        started = state.ended + sum(trial.runner in live for trial in state.pending)
        promised = state.budget.allowed if state.budget and live and more else 0
        allowed = max(started, promised) + more
        study.journal.append(Budget(max(_total(state), allowed), allowed))


def play(study: Study) -> None:
    """Go on to the total; or once that is reached, for ten trials more."""
    with study.journal.locked():
        state = study.state
        total = _total(state) if state.ended < _total(state) else state.ended + 10
        study.journal.append(Budget(total, total))


def take_back(study: Study, trials: Iterable[Trial]) -> None:
    """Undo or reset, and pause, or the runner would at once fill the gap. The user's own settings are tried anew."""
    with study.journal.locked():
        dropped = list(trials)
        study.drop(dropped)
        for trial in dropped:
            if trial.origin == "start" and trial.runner:
                study.journal.append(Asked(study.state.next_id, trial.params, "start"))
        if study.state.command:
            allow(study, 0)


def copy_path(path: Path) -> Path:
    """A free name beside a study's file."""
    names = (path.with_stem(f"{path.stem}.before-reset{f'-{number}' * (number > 1)}") for number in count(1))
    return next(name for name in names if not name.exists())


def reset(study: Study, copy: Path) -> None:
    """Take back every trial, once the study as it stands is safe in another file."""
    with study.journal.locked():
        assert study.journal.path
        try:
            shutil.copy(study.journal.path, copy)
        except OSError as error:
            raise BotuiError(f"Cannot write {copy.name} ({error.strerror}), so nothing was reset.") from None
        take_back(study, begun(study.state))


def begun(state: State) -> list[Trial]:
    """The trials that can be taken back: all but the user's own settings, while those wait for their turn."""
    return [trial for trial in state.trials.values() if trial.origin != "start" or trial.runner]


def launch(study: Study) -> None:
    """Start a runner, unless one is live, in a session of its own: it outlives this process and its terminal."""
    path, given = study.journal.path, study.state.command
    if study.journal.runners() or not path or not given:
        return
    files.refuse_edits(files.edited(given, given.folder))
    with (folder_of(path) / "runner.log").open("wb") as log:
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

"""Steering a run from another process. All that passes between them is the study's file and the runner's lock."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Stopped
from botui.journal import FileJournal, folder_of
from botui.journal.runners import describe
from botui.run import files
from botui.study import Store
from botui.study.running import RunControl, undoable_trials

PATIENCE = 30.0  # seconds to wait for a runner to start or to stop
LOG = "runner.log"
DIED, REMARK = "The runner ended: ", "Remark: "  # what comes before a sentence for the user in that log
ROOM = 4_096  # bytes that the log takes at the start, so that a full disk can still be named in it


def copy_path(path: Path) -> Path:
    """A free name beside a study's file."""
    names = (path.with_stem(files.numbered(f"{path.stem}.before-reset", number)) for number in count(1))
    return next(name for name in names if not name.exists())


def reset(store: Store, copy: Path) -> None:
    """Take back every trial, once the study as it stands is safe in another file."""
    with store.journal.locked():
        assert store.journal.path
        try:
            copy.touch(0o600)  # until it has the study's own mode
            shutil.copy(store.journal.path, copy)
        except OSError as error:
            raise BotuiError(f"Cannot write {copy.name} ({error.strerror}), so nothing was reset.") from None
        RunControl(store).take_back(undoable_trials(store.state))


def launch(store: Store) -> None:
    """Start a runner, unless one is live, in a session of its own: it outlives this process and its terminal."""
    journal, given = store.journal, store.state.command
    if store.runners.live() or not isinstance(journal, FileJournal) or not given:
        return
    files.refuse_edits(files.edited(given, given.folder))
    with journal.locked(), journal.explained("write"), (folder_of(journal.path) / LOG).open("wb", buffering=0) as log:
        log.write(b"\n" * ROOM)
        log.seek(0)
        argv = [sys.executable, "-P", "-m", "botui.run", str(journal.path)]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and not store.runners.live() and time.monotonic() < deadline:
        time.sleep(0.02)


def remarks(store: Store) -> list[str]:
    """What the runner that `launch` last started has had to say to its user."""
    with suppress(OSError):
        lines = (folder_of(Path(store.journal.name)) / LOG).read_text(errors="replace").splitlines()
        return [line.removeprefix(REMARK) for line in lines if line.startswith(REMARK)]
    return []


def forget_remarks(store: Store) -> None:
    with suppress(OSError):
        (folder_of(Path(store.journal.name)) / LOG).unlink()


def last_words(store: Store) -> str | None:
    """Why the runner that `launch` started has died, if it could not say so in the study."""
    if (path := store.journal.path) and not store.runners.live() and not store.state.stopped:
        with suppress(OSError):
            log = folder_of(path) / LOG
            _, is_marked, reason = log.read_text(errors="replace").rpartition(DIED)
            if is_marked and log.stat().st_mtime_ns >= path.stat().st_mtime_ns:
                return reason.strip()
    return None


def stop(store: Store) -> bool:
    """End the live runner and its trials, which stay to be run again. False if there was none."""
    if not store.runners.live():
        return False
    if not store.state.command:
        raise BotuiError("This study is being run by a Python script, so stop that script itself.")
    deadline = time.monotonic() + PATIENCE
    with suppress(TimeoutError), store.journal.locked(PATIENCE):  # a suspended runner may hold the lock
        RunControl(store).halt(Stopped("Stopped on request.", requested=True))
    while live := store.runners.live():
        if time.monotonic() > deadline:
            cause = "it may be suspended, so resume it and try again"
            raise BotuiError(f"The runner, {describe(live[0])}, has not stopped; {cause}.")
        time.sleep(0.05)
    return True

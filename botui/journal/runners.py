"""Which runners of a study are alive.

A *runner* is a loop that runs a study's trials, in `botui run` or in `Study.optimize`. Its name is PID-TOKEN@HOST. A
pending trial whose runner is no longer alive can be taken over by the next one.
"""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from botui.journal.file import FileJournal, folder_of
from botui.journal.locks import holding_lock, is_locked
from botui.journal.memory import Journal


class Runners:
    """The live runners of a study in memory, which are all in this process."""

    def __init__(self) -> None:
        self._own: list[str] = []

    @contextmanager
    def registered(self) -> Iterator[str]:
        """Count the caller as a live runner while the block lasts, and yield its new name."""
        name = f"{os.getpid()}-{secrets.token_hex(4)}@{socket.gethostname()}"
        self._own.append(name)
        try:
            yield name
        finally:
            self._own.remove(name)

    def live(self) -> list[str]:
        """Return the names of the live runners."""
        return [name for name in self._own if name.startswith(f"{os.getpid()}-")]  # a forked child is none of them


class FileRunners(Runners):
    """The live runners of a study in a file, in any process.

    Each holds a lock on the file NAME.runner in the study's folder. The system frees it after `kill -9` or a reboot.
    """

    def __init__(self, journal: FileJournal) -> None:
        super().__init__()
        self._journal = journal
        self._folder = folder_of(journal.path)

    @contextmanager
    def registered(self) -> Iterator[str]:
        """Hold a new runner's lock while the block lasts, and yield its name. Dead runners' files are removed."""
        with super().registered() as name, ExitStack() as lock:
            lock_file = self._folder / f"{name}.runner"
            with self._journal.locked(), self._journal.explaining_errors("write"):
                for path in self._folder.glob("*.runner"):
                    if not self._is_live(path):
                        _remove_lock_file(path)
                lock.enter_context(holding_lock(lock_file))
            try:
                yield name
            finally:
                if name in super().live():  # not in a forked child
                    with self._journal.locked():
                        lock.close()
                        _remove_lock_file(lock_file)

    def live(self) -> list[str]:
        """Return the names of the runners that hold their locks."""
        return [path.stem for path in self._folder.glob("*.runner") if self._is_live(path)]

    def _is_live(self, lock_file: Path) -> bool:
        """Whether the runner that a lock file is named for is alive, in this process or another."""
        return lock_file.stem in super().live() or is_locked(lock_file)


def runners_of(journal: Journal) -> Runners:
    """Return a new record of live runners that suits a journal, in a file or in memory."""
    return FileRunners(journal) if isinstance(journal, FileJournal) else Runners()


def describe_runner(runner: str) -> str:
    """Put a runner's name in words for a message, such as "process 4711 on lab-pc"."""
    return f"process {runner.partition('-')[0]} on {runner.partition('@')[2]}"


def _remove_lock_file(path: Path) -> None:
    """Delete a runner's lock file if possible. One that stays does no harm, since unlocked it stands for no runner.

    Windows refuses while a virus scanner or a backup has the file open.
    """
    with suppress(OSError):
        path.unlink()

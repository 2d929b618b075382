"""Finding and ending all the processes of a trial, also after its runner was killed outright.

For that, this file is also a tiny program, which reads "+leader" and "-leader" lines until its parent dies.
"""

import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

LOAD_SECONDS = 0.5  # how long to wait for a process to load its program. Until then, its mark cannot be seen.

_starting = threading.Lock()


@dataclass
class Family:
    """The sessions of some leaders, all who have inherited a mark in their environment, and the children of those.

    The mark finds a daemon, which has left both its session and its parent.
    """

    mark: str  # how the variable's name begins
    leaders: set[int] = field(default_factory=set)
    elders: set[int] = field(default_factory=set)  # processes that were there before, and so need no look
    _known: set[psutil.Process] = field(default_factory=set)
    _may_be_incomplete: bool = False  # whether the last search for members met a process that was loading its program
    pipes: ExitStack = field(default_factory=ExitStack)

    def members(self) -> set[psutil.Process]:
        found = set()
        parents = {}
        self._may_be_incomplete = False
        for pid in set(psutil.pids()) - self.elders:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (status := process.status()) == psutil.STATUS_ZOMBIE:
                    continue
                parents[process] = process.ppid()
                if process in self._known or os.getsid(pid) in self.leaders:
                    found.add(process)
                elif variables := process.environ():
                    if any(name.startswith(self.mark) for name in variables):
                        found.add(process)
                elif status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    self._may_be_incomplete = True  # in the middle of exec(), the environment reads as empty
        newest = found
        while pids := {process.pid for process in newest}:
            newest = {process for process, parent in parents.items() if parent in pids} - found
            found = found | newest
        self._known = found  # they stay members when their parents die
        return found

    def warn(self) -> None:
        """One SIGTERM each. A group gets it all at once, so that no child is forked in between."""
        members = self.members()
        for process in members:
            self._hold_input(process)
        self._signal_groups(signal.SIGTERM)
        for process in members:
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) not in self.leaders:
                    process.terminate()

    def kill(self) -> None:
        """Kill every member. The search is repeated, since one may fork meanwhile or still be loading its program."""
        killed: set[psutil.Process] = set()
        deadline = time.monotonic() + LOAD_SECONDS
        while (left := self.members() - killed) or (self._may_be_incomplete and time.monotonic() < deadline):
            self._signal_groups(signal.SIGKILL)  # first, or a shell would outlive its child and start the next one
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            killed |= left
            time.sleep(0.001)
        self._signal_groups(signal.SIGKILL)  # a member may have been given the number of an elder that has died

    def lead(self, leader: int) -> None:
        self.leaders.add(leader)
        self.elders.discard(leader)
        _tell(f"+{leader}")

    def _hold_input(self, process: psutil.Process) -> None:
        """In `train | tee log`, tee dies at once, and train would die of the broken pipe before it has saved."""
        with suppress(OSError):
            if (stdin := Path(f"/proc/{process.pid}/fd/0")).is_fifo():
                self.pipes.callback(os.close, os.open(stdin, os.O_RDONLY | os.O_NONBLOCK))

    def _signal_groups(self, number: int) -> None:
        for leader in self.leaders:
            with suppress(OSError):
                os.killpg(leader, number)


@contextmanager
def new_family() -> Iterator[Family]:
    """Start its leader with the mark, in a session of its own. None of it outlives the block, or this process."""
    with _starting:
        prefix = _reaper()[0]
    family = Family(prefix + secrets.token_hex(4), elders=set(psutil.pids()))
    try:
        yield family
    finally:
        family.kill()
        family.pipes.close()
        for leader in family.leaders:
            _tell(f"-{leader}")


@cache
def _reaper() -> tuple[str, subprocess.Popen[bytes]]:
    """With the beginning of all the marks that it looks for."""
    prefix = f"BOTUI_{secrets.token_hex(6)}"
    null = subprocess.DEVNULL
    argv = [sys.executable, "-P", __file__, prefix]
    return prefix, subprocess.Popen(argv, 0, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True)


def _tell(line: str) -> None:
    with suppress(OSError):
        if pipe := _reaper()[1].stdin:
            pipe.write(f"{line}\n".encode())


if __name__ == "__main__":
    orphans = Family(sys.argv[1])
    for line in sys.stdin:
        (orphans.leaders.add if line[0] == "+" else orphans.leaders.discard)(int(line[1:]))
    orphans.kill()
    time.sleep(LOAD_SECONDS)  # a trial that was just starting has no mark until it has been loaded
    orphans.kill()

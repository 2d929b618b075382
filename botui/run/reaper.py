"""Finding and ending all the processes of a trial, also after its runner was killed outright.

A trial's command is started in a session of its own, and with a *mark*: an environment variable that its descendants
inherit. A `ProcessTree` finds them all by those two, and the runner ends it when the trial ends.

A runner that gets SIGKILL can end nothing. So this file is also a tiny program, the *reaper*, which the runner starts
by its path, and which therefore imports nothing from botui. It reads a line `+PID` as a trial's command starts and
`-PID` as it ends. When its input closes, the runner has died, and the reaper kills whatever is left.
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

_reaper_start = threading.Lock()  # so that trials that start at once do not start a reaper each


@dataclass
class ProcessTree:
    """The processes of a trial: those in its leaders' sessions, those that have its mark, and their descendants.

    The mark finds a daemon, which has left both its session and its parent.
    """

    mark: str  # the name of the variable, or in the reaper, the start that the names of all its runner's marks share
    leaders: set[int] = field(default_factory=set)  # the ids of the commands, each of which leads a session
    older_pids: set[int] = field(default_factory=set)  # processes that were there before, and so need no look
    held_pipes: ExitStack = field(default_factory=ExitStack)  # closes the pipes that `terminate` keeps open
    _known: set[psutil.Process] = field(default_factory=set)  # the members that the last search found
    _may_be_incomplete: bool = False  # whether the last search met a process that was loading its program

    def add_leader(self, pid: int) -> None:
        """Take in a command that has just been started in a session of its own, and tell the reaper of it."""
        self.leaders.add(pid)
        self.older_pids.discard(pid)
        _tell_reaper(f"+{pid}")

    def members(self) -> set[psutil.Process]:
        """Search the machine's processes for those of this tree that are alive."""
        members = set()
        parent_pids = {}
        self._may_be_incomplete = False
        for pid in set(psutil.pids()) - self.older_pids:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (status := process.status()) == psutil.STATUS_ZOMBIE:
                    continue
                parent_pids[process] = process.ppid()
                if process in self._known or os.getsid(pid) in self.leaders:
                    members.add(process)
                elif variables := process.environ():
                    if any(name.startswith(self.mark) for name in variables):
                        members.add(process)
                elif status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    self._may_be_incomplete = True  # in the middle of exec(), the environment reads as empty
        generation = members
        while pids := {process.pid for process in generation}:
            generation = {process for process, parent in parent_pids.items() if parent in pids} - members
            members = members | generation
        self._known = members  # they stay members when their parents die
        return members

    def terminate(self) -> None:
        """Send one SIGTERM to every member. A process group gets it all at once, so that none is forked in between."""
        members = self.members()
        for process in members:
            self._hold_input_open(process)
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
        self._signal_groups(signal.SIGKILL)  # a member may have been given the id of an older process that has died

    def _hold_input_open(self, process: psutil.Process) -> None:
        """Keep open the pipe that is a process's standard input, so that its writer survives the process.

        In `train | tee log`, tee dies of SIGTERM at once, and train would die of the broken pipe before it has saved.
        """
        with suppress(OSError):
            if (stdin := Path(f"/proc/{process.pid}/fd/0")).is_fifo():
                self.held_pipes.callback(os.close, os.open(stdin, os.O_RDONLY | os.O_NONBLOCK))

    def _signal_groups(self, number: int) -> None:
        """Send a signal to the process group of each leader."""
        for leader in self.leaders:
            with suppress(OSError):
                os.killpg(leader, number)


@contextmanager
def new_process_tree() -> Iterator[ProcessTree]:
    """Yield an empty tree, none of whose processes will outlive the block or this process.

    Start its command in a new session and with its `mark` as a variable, and then call `add_leader`.
    """
    with _reaper_start:
        mark_prefix, _ = _reaper()
    tree = ProcessTree(mark_prefix + secrets.token_hex(4), older_pids=set(psutil.pids()))
    try:
        yield tree
    finally:
        tree.kill()
        tree.held_pipes.close()
        for leader in tree.leaders:
            _tell_reaper(f"-{leader}")


@cache
def _reaper() -> tuple[str, subprocess.Popen[bytes]]:
    """Return the prefix of this process's marks, and the reaper that seeks them, which the first call starts."""
    mark_prefix = f"BOTUI_{secrets.token_hex(6)}"
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, mark_prefix],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return mark_prefix, process


def _tell_reaper(line: str) -> None:
    """Write a line to the reaper's input. A reaper that has died is no reason to stop a trial."""
    with suppress(OSError):
        _, process = _reaper()
        if process.stdin:
            process.stdin.write(f"{line}\n".encode())


def _reap(mark_prefix: str) -> None:
    """Be the reaper: follow the runner's commands on standard input, and kill what is left when that closes."""
    orphans = ProcessTree(mark_prefix)
    for line in sys.stdin:
        pid = int(line[1:])
        if line.startswith("+"):
            orphans.leaders.add(pid)
        else:
            orphans.leaders.discard(pid)
    orphans.kill()
    time.sleep(LOAD_SECONDS)  # a trial that was just starting has no mark until it has been loaded
    orphans.kill()


if __name__ == "__main__":
    _reap(sys.argv[1])

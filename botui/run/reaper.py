"""Ends the trials of a runner that was killed outright, so that they don't run beside their own second try.

This file is also a tiny program, which reads "+group" and "-group" lines until its parent dies. It misses a trial
whose runner is killed in the instant of starting it: telling it sooner takes `preexec_fn`, which threads make unsafe.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_starting = threading.Lock()
_reaper: subprocess.Popen[bytes] | None = None


def start() -> subprocess.Popen[bytes]:
    global _reaper
    with _starting:
        if not _reaper:
            command, null = [sys.executable, "-I", "-S", __file__], subprocess.DEVNULL
            _reaper = subprocess.Popen(
                command, 0, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
            )
        return _reaper


def tell(sign: str, group: int) -> None:
    with suppress(OSError):
        if pipe := start().stdin:
            pipe.write(f"{sign}{group}\n".encode())


def signal_group(leader: int, number: int) -> None:
    """Signal a trial's process group, and on Linux the rest of its session too: `timeout` makes a group of its own."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
    for entry in os.scandir("/proc") if sys.platform == "linux" else ():
        with suppress(ProcessLookupError, PermissionError):
            if entry.name.isdigit() and os.getsid(pid := int(entry.name)) == leader != os.getpgid(pid):
                os.kill(pid, number)


if __name__ == "__main__":
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    for left in groups:
        signal_group(left, signal.SIGKILL)

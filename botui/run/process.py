"""Output that waits to be read, so that a command that prints quickly is not held up by the search for its metrics.

One trial as a family of processes: run it, read it, time it, and leave nothing of it behind.
"""

import errno
import math
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.events import Failure, Told
from botui.core.goals import WALLTIME
from botui.run import reaper
from botui.run.command import Launch
from botui.run.logs import Log
from botui.run.metrics.output import Output, Reader
from botui.study import CurveReporter
from botui.study.running import SO_FAR, Preempted, TransientFailure

LARGEST = 2**26  # bytes. Only a command that gets this far ahead has to wait
PORTION = 2**15  # bytes that are read at a time
FEW_LINES = 100  # in a block that takes no time to read


class Backlog:
    """A queue of a command's output, which is true while blocks wait in it.

    `read` gets the blocks in their order, each with whether it is from standard output.
    """

    def __init__(self, read: Callable[[bytes, bool], None]) -> None:
        self._read = read
        self._blocks: deque[tuple[bytearray, bool]] = deque()
        self._size = 0
        self.read_at = 0.0  # by `time.monotonic`

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def put(self, block: bytes, stdout: bool) -> None:
        if not self._blocks and block.count(b"\n") + block.count(b"\r") < FEW_LINES:
            self._read(block, stdout)
            return
        last, last_is_stdout = self._blocks[-1] if self._blocks else (bytearray(), stdout)
        if block and 0 < len(last) < PORTION and last_is_stdout == stdout:
            last += block
        else:
            self._blocks.append((bytearray(block), stdout))
        self._size += len(block)
        while self._size > LARGEST:
            self.read_some()

    def read_some(self) -> None:
        block, stdout = self._blocks.popleft()
        self._size -= len(block)
        self._read(bytes(block), stdout)
        self.read_at = time.monotonic()


TICK = 0.05  # seconds between looks at a trial
QUIET = 0.002  # seconds without output, after which some that was put aside is read
GRACE = 1.0  # seconds from SIGTERM to SIGKILL, and for the last output after the command exits
TIME_TO_SAVE = 30.0  # in place of that, for a trial that is stopped early
SHUTDOWN = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]  # Windows lacks the last


@dataclass(frozen=True)
class Job:
    """The follower's link must neither wait nor raise, since it is called between reads."""

    reporter: CurveReporter
    launch: Launch
    folder: str | None
    reader: Reader
    timeout: float | None = None
    log: Path | None = None

    @property
    def id(self) -> int:
        return self.reporter.trial_id


def execute(job: Job, unwanted: Callable[[], bool], on_handler: Callable[[], object] = lambda: None) -> Told:
    """Run one trial to its end.

    `unwanted` is asked as the trial runs. Once it says so the trial is ended, and its outcome means nothing.
    `on_handler` is called if the command was seen to handle SIGTERM, so that its exit status would not show one.
    """
    try:
        with job.launch.ready() as (argv, env):
            return _execute(job, argv, env, unwanted, on_handler)
    except BotuiError as error:
        return Told(job.id, {}, "no-start", str(error).rstrip("."))


def abandoned(trial_id: int) -> Told:
    """The outcome of a trial that was ignored as it ran. It has no result, and is no failure."""
    return Told(trial_id, reason="it was ignored as it ran", stopped=0)


def _execute(
    job: Job, argv: list[str], env: dict[str, str], unwanted: Callable[[], bool], on_handler: Callable[[], object]
) -> Told:
    output = Output(job.reader, job.reporter.extend)
    log = Log(job.log)
    # Python would hold back its standard output, so that an early metric there came after the last one in its log.
    env = ({"PYTHONUNBUFFERED": "1"} if job.reader.printed or job.reader.patterns else {}) | dict(os.environ) | env
    backlog = Backlog(output.feed)

    def read(block: bytes, stdout: bool) -> None:
        backlog.put(block, stdout)
        log.write(block)

    with reaper.new_family() as family:
        try:
            child = _Child(job, argv, env, family, backlog)
        except OSError as error:
            log.close()
            raise BotuiError(f"Cannot start {error.filename or argv[0]!r}: {_obstacle(job, argv[0], error)}") from None
        with closing(child):
            child.follow(read, unwanted)
    while backlog and not (child.is_overdue or unwanted()):
        backlog.read_some()
    status = child.process.returncode
    if child.handles_sigterm:
        on_handler()
    if is_preempted := not child.is_warned and (-status in SHUTDOWN or status - 128 in SHUTDOWN):
        _wait_for(unwanted)  # when a machine or a batch job is shut down, the runner's own signal is on its way
    if child.clock.has_slept and WALLTIME in job.reader.definition.outcomes and not child.is_overdue:
        raise TransientFailure("the runner was suspended, so its walltime is not known")
    told = output.told(job.id, child.duration)
    if fault := _fault(job, child, output.scanner.last_line[False][:200]):
        told = replace(told, failure=fault[0], reason=fault[1], lacking=(), unread={}, transcript=())
    duration = None if child.has_ended_unseen else child.duration
    told = replace(told, duration=duration, exit_status=status, output=log.close())
    job.reporter.sent = 0  # the outcome has the whole curve, since it may overtake the news
    if is_preempted:
        preempted = Preempted(told.reason)
        vars(preempted)[SO_FAR] = job.reporter.finished(told)
        raise preempted
    return job.reporter.cut_short(told) if child.is_cut_short else job.reporter.finished(told)


class _Clock:
    """Seconds for which this process has been awake. While it is suspended, a trial may be held up by a full pipe."""

    def __init__(self) -> None:
        self.now = 0.0
        self.woke_at = -math.inf
        self._wall, self._busy = time.perf_counter(), time.process_time()

    @property
    def has_slept(self) -> bool:
        return self.woke_at >= 0

    def tick(self) -> None:
        wall, busy = time.perf_counter(), time.process_time()
        if (wall - self._wall) - (busy - self._busy) > GRACE:
            self.woke_at = self.now
        else:
            self.now += wall - self._wall
        self._wall, self._busy = wall, busy


class _Child:
    """A trial's command while it runs."""

    def __init__(self, job: Job, argv: list[str], env: dict[str, str], family: reaper.Family, backlog: Backlog) -> None:
        self._backlog = backlog
        self._job = job
        self._family = family
        self._streams = selectors.PollSelector()
        self._began = time.perf_counter()
        self.clock = _Clock()
        self.process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=job.folder,
            env=env | {family.mark: "1"},
            start_new_session=True,
        )
        self.duration, self._kill_at = math.inf, math.inf
        self.is_overdue = self.is_cut_short = self.has_ended_unseen = self.handles_sigterm = False
        self._waiter = threading.Thread(target=self._time, daemon=True)  # so that reading adds nothing to a walltime
        self._waiter.start()
        family.lead(self.process.pid)
        self._pipes = [pipe for pipe in (self.process.stdout, self.process.stderr) if pipe]
        for pipe in self._pipes:
            self._streams.register(pipe, selectors.EVENT_READ, pipe is self.process.stdout)

    @property
    def is_warned(self) -> bool:
        return self._kill_at < math.inf

    def follow(self, read: Callable[[bytes, bool], None], unwanted: Callable[[], bool]) -> None:
        """Pass on the output until the trial has ended, by itself or not."""
        while self._is_running():
            self._listen(read)
            self._job.reporter.keep_in_touch()
            if self.clock.now < GRACE and not self.handles_sigterm:
                self.handles_sigterm = _handles_sigterm(self.process.pid)
            self._steer(unwanted)
        self.clock.tick()
        self.has_ended_unseen = self.clock.now < self.clock.woke_at + 2 * TICK
        last_call = self.clock.now + GRACE  # a child in the background may hold the streams open for ever
        while self._streams.get_map() and self.clock.now < last_call:
            self._listen(read)
        for key in self._streams.get_map().values():
            read(b"", key.data)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()

    def _time(self) -> None:
        self.process.wait()
        self.duration = time.perf_counter() - self._began

    def _is_running(self) -> bool:
        """A shell dies of SIGTERM at once, while the program that it started may still be saving its work."""
        return self._waiter.is_alive() or (self.clock.now < self._kill_at < math.inf and bool(self._family.members()))

    def _listen(self, read: Callable[[bytes, bool], None]) -> None:
        patience = QUIET if self._backlog else TICK
        if self._waiter.is_alive() and not self._streams.get_map():
            self._waiter.join(patience)
        ready = self._streams.select(patience) if self._streams.get_map() else []
        for key, _ in ready:
            read(block := os.read(key.fd, 2**20), key.data)
            if not block:
                self._streams.unregister(key.fileobj)
        if self._backlog and (not ready or time.monotonic() > self._backlog.read_at + TICK):
            self._backlog.read_some()
        self.clock.tick()

    def _steer(self, unwanted: Callable[[], bool]) -> None:
        if self.clock.now > self._kill_at:
            self._family.kill()
        elif unwanted():
            self._warn(GRACE)
        elif self._waiter.is_alive() and not self.is_warned:
            self.is_cut_short = self._job.reporter.is_hopeless
            self.is_overdue = self.clock.now > (self._job.timeout or math.inf)
            if self.is_cut_short or self.is_overdue:
                self._warn(TIME_TO_SAVE if self.is_cut_short else GRACE)

    def _warn(self, seconds: float) -> None:
        if not self.is_warned:
            self._family.warn()
        self._kill_at = min(self._kill_at, self.clock.now + seconds)


def _handles_sigterm(pid: int) -> bool:
    """Whether a process or a descendant has a handler for SIGTERM. Only Linux tells."""
    with suppress(OSError):
        caught = re.search(rb"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes())
        if caught and int(caught[1], 16) >> (signal.SIGTERM - 1) & 1:
            return True
        return any(_handles_sigterm(int(each)) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return False


def _wait_for(unwanted: Callable[[], bool]) -> None:
    deadline = time.monotonic() + GRACE
    while not unwanted() and time.monotonic() < deadline:
        time.sleep(TICK)


def _obstacle(job: Job, program: str, error: OSError) -> str | None:
    if error.errno == errno.ENOEXEC:
        return "it is no program for this machine, and a script needs a first line such as #!/bin/sh"
    if error.errno == errno.ENOENT and Path(job.folder or "", program).is_file():
        return "its #! line names no program that is here, or the file has Windows line ends"
    return error.strerror


def _fault(job: Job, child: _Child, complaint: str) -> tuple[Failure, str] | None:
    if job.timeout and child.is_overdue:
        return "timeout", f"timed out after {words.duration(job.timeout)}"
    if status := child.process.returncode:
        ending = f"exit status {status}" if status > 0 else f"ended by signal {-status} ({signal.strsignal(-status)})"
        return "error", f"{ending}: {complaint}" if complaint else ending
    return None

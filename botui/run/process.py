"""One trial as a process group: run it, read it, time it, and leave nothing of it behind."""

import errno
import math
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from botui.core import words
from botui.core.events import Failure, Told
from botui.core.goals import WALLTIME
from botui.run import reaper
from botui.run.logs import Log
from botui.run.metrics import Scanner

GRACE = 1.0  # seconds from SIGTERM to SIGKILL, and for the last output after the command exits


@dataclass(frozen=True)
class Job:
    id: int
    argv: list[str]
    folder: str | None
    metric: str
    timeout: float | None = None
    log: Path | None = None


def execute(job: Job, unwanted: Callable[[], bool]) -> Told:
    """`unwanted` is asked as the trial runs. Once it says so the trial is ended, and its outcome means nothing."""
    scanner, log = Scanner(job.metric), Log(job.log)
    reaper.start()
    began, pipe = time.perf_counter(), subprocess.PIPE
    # Python would hold back its standard output, so that an early metric there came after the last one in its log.
    env = None if job.metric == WALLTIME else {"PYTHONUNBUFFERED": "1", **os.environ}
    try:
        process = subprocess.Popen(
            job.argv,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            cwd=job.folder,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        log.close()
        return Told(job.id, {}, "no-start", f"Cannot start {error.filename or job.argv[0]!r}: {_obstacle(job, error)}")

    def read(block: bytes, stdout: bool) -> None:
        scanner.feed(block, stdout)
        log.write(block)

    reaper.tell("+", process.pid)
    deadline = began + (job.timeout or math.inf)
    with process:
        try:
            ended = _follow(process, read, lambda: time.perf_counter() > deadline or unwanted())
        finally:
            reaper.signal_group(process.pid, signal.SIGKILL)
            reaper.tell("-", process.pid)
    metrics, unit = scanner.result(), scanner.unit
    if job.metric == WALLTIME:
        metrics, unit = metrics | {WALLTIME: ended - began}, ""
    failure, reason = _fault(job, process.returncode, ended - began, scanner) or (None, None)
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    return Told(job.id, finite, failure, reason, ended - began, process.returncode, log.close(), unit)


def _obstacle(job: Job, error: OSError) -> str | None:
    if error.errno == errno.ENOEXEC:
        return "it is no program for this machine, and a script needs a first line such as #!/bin/sh"
    if error.errno == errno.ENOENT and Path(job.folder or "", job.argv[0]).is_file():
        return "its #! line names no program that is here, or the file has Windows line ends"
    return error.strerror


def _follow(
    process: subprocess.Popen[bytes], read: Callable[[bytes, bool], None], overdue: Callable[[], bool]
) -> float:
    """Pass on the output until the process ends, and return when it did."""
    exits: list[float] = []  # stamped by a thread of its own, so that reading adds nothing to a walltime
    waiter = threading.Thread(target=lambda: exits.append((process.wait(), time.perf_counter())[1]), daemon=True)
    waiter.start()
    warned = math.inf
    with selectors.DefaultSelector() as streams:
        for stream in filter(None, (process.stdout, process.stderr)):
            streams.register(stream, selectors.EVENT_READ)
        # A child in the background may hold the streams open for ever.
        while not exits or (streams.get_map() and time.perf_counter() < exits[0] + GRACE):
            if not streams.get_map():
                waiter.join(0.05)
            for key, _ in streams.select(0.05) if streams.get_map() else ():
                read(block := os.read(key.fd, 2**20), key.fileobj is process.stdout)
                if not block:
                    streams.unregister(key.fileobj)
            if time.perf_counter() > warned + GRACE:
                reaper.signal_group(process.pid, signal.SIGKILL)
            elif warned == math.inf and overdue():
                warned = time.perf_counter()
                reaper.signal_group(process.pid, signal.SIGTERM)
        for key in streams.get_map().values():
            read(b"", key.fileobj is process.stdout)
    return exits[0]


def _fault(job: Job, status: int, duration: float, scanner: Scanner) -> tuple[Failure, str] | None:
    if job.timeout and duration > job.timeout:
        return "timeout", f"timed out after {words.duration(job.timeout)}"
    if status:
        ending = f"exit status {status}" if status > 0 else f"ended by signal {-status} ({signal.strsignal(-status)})"
        return "error", f"{ending}: {scanner.complaint}" if scanner.complaint else ending
    if job.metric == WALLTIME:
        return None
    if scanner.unreadable:
        return "no-metric", f"the command printed no plain number for {job.metric}, but {scanner.unreadable!r}"
    if (value := scanner.result().get(job.metric)) is None:
        return "no-metric", f"the command printed no {job.metric}"
    return None if math.isfinite(value) else ("not-finite", f"{job.metric} was {scanner.printed or value}")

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
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Definition
from botui.core.errors import BotuiError
from botui.core.events import Failure, Told
from botui.run import reaper
from botui.run.launch import Launch
from botui.run.logs import Log
from botui.run.output import Output

GRACE = 1.0  # seconds from SIGTERM to SIGKILL, and for the last output after the command exits


@dataclass(frozen=True)
class Job:
    id: int
    launch: Launch
    folder: str | None
    definition: Definition
    timeout: float | None = None
    log: Path | None = None
    patterns: dict[str, str] = field(default_factory=dict)


def execute(job: Job, unwanted: Callable[[], bool]) -> Told:
    """`unwanted` is asked as the trial runs. Once it says so the trial is ended, and its outcome means nothing."""
    try:
        with job.launch.ready() as (argv, env):
            return _execute(job, argv, env, unwanted)
    except BotuiError as error:
        return Told(job.id, {}, "no-start", str(error).rstrip("."))


def _execute(job: Job, argv: list[str], env: dict[str, str], unwanted: Callable[[], bool]) -> Told:
    output, log = Output(job.definition, job.patterns), Log(job.log)
    reaper.start()
    began, pipe = time.perf_counter(), subprocess.PIPE
    # Python would hold back its standard output, so that an early metric there came after the last one in its log.
    env = ({"PYTHONUNBUFFERED": "1"} if output.is_wanted else {}) | dict(os.environ) | env
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            cwd=job.folder,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        log.close()
        return Told(
            job.id, {}, "no-start", f"Cannot start {error.filename or argv[0]!r}: {_obstacle(job, argv[0], error)}"
        )

    def read(block: bytes, stdout: bool) -> None:
        output.feed(block, stdout)
        log.write(block)

    reaper.tell("+", process.pid)
    deadline = began + (job.timeout or math.inf)
    with process:
        try:
            ended = _follow(process, read, lambda: time.perf_counter() > deadline or unwanted())
        finally:
            reaper.signal_group(process.pid, signal.SIGKILL)
            reaper.tell("-", process.pid)
    told = output.told(job.id, ended - began)
    if fault := _fault(job, process.returncode, ended - began, output.complaint):
        told = replace(told, failure=fault[0], reason=fault[1], lacking=(), unread={})
    return replace(told, duration=ended - began, exit_status=process.returncode, output=log.close())


def _obstacle(job: Job, program: str, error: OSError) -> str | None:
    if error.errno == errno.ENOEXEC:
        return "it is no program for this machine, and a script needs a first line such as #!/bin/sh"
    if error.errno == errno.ENOENT and Path(job.folder or "", program).is_file():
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


def _fault(job: Job, status: int, duration: float, complaint: str) -> tuple[Failure, str] | None:
    if job.timeout and duration > job.timeout:
        return "timeout", f"timed out after {words.duration(job.timeout)}"
    if status:
        ending = f"exit status {status}" if status > 0 else f"ended by signal {-status} ({signal.strsignal(-status)})"
        return "error", f"{ending}: {complaint}" if complaint else ending
    return None

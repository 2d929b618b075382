"""Keeping what a trial prints, with both streams in one.

The very end is kept in the study. A longer end is kept in the trial's log, `STUDY.d/ID.log`, which the screen follows
while the trial runs, and from which a finished trial can be read again.
"""

import os
from contextlib import suppress
from pathlib import Path

from botui.core.trials import TrialRecord
from botui.journal import folder_of

BYTES_IN_STUDY = 2_000  # of the end of each trial's output
MAX_LOG_BYTES = 2**20
BYTES_AFTER_CUT = MAX_LOG_BYTES // 4  # the end that is kept when a log grows too long
TAIL_BYTES = 16_000  # read from the end of a log to be shown


class TrialLog:
    """Collects the end of a running trial's output, and mirrors it to the file at `path`, if there is one.

    A log that cannot be written is no reason to lose the trial, so errors in writing are ignored.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._kept = bytearray()
        self._save(b"", "wb")

    def write(self, block: bytes) -> None:
        """Append a block of output, and drop the start of the log if it has grown too long."""
        self._kept += block
        if len(self._kept) > MAX_LOG_BYTES:
            del self._kept[:-BYTES_AFTER_CUT]
            self._save(bytes(self._kept), "wb")
        else:
            self._save(block, "ab")

    def close(self) -> str:
        """Return the end of the output that the study keeps. If that is all of it, the log's file is deleted."""
        if self._path and len(self._kept) <= BYTES_IN_STUDY:
            with suppress(OSError):
                self._path.unlink()
        return self._kept[-BYTES_IN_STUDY:].decode(errors="replace")

    def _save(self, data: bytes, mode: str) -> None:
        """Write bytes to the log's file, opened in this mode, and ignore any error."""
        if self._path:
            with suppress(OSError), self._path.open(mode) as file:
                file.write(data)


def path_of(study: Path, trial_id: int) -> Path:
    """Return the path of a trial's log, given that of its study's file."""
    return folder_of(study) / f"{trial_id}.log"


def tail(study: Path, trial_id: int) -> str:
    """Return the end of a trial's log, or "" if it has none."""
    with suppress(OSError), path_of(study, trial_id).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        return file.read().decode(errors="replace")
    return ""


def whole_output(study: Path, trial: TrialRecord) -> str | None:
    """Return all that a trial printed, from its log or from the study, or None if some of it may have been cut."""
    with suppress(OSError):
        if (path := path_of(study, trial.id)).stat().st_size < BYTES_AFTER_CUT:
            return path.read_bytes().decode(errors="replace")
    return trial.output if len(trial.output.encode()) < BYTES_IN_STUDY else None

"""A trial's output: its end is kept in the study, and a longer end in a file that the screen can follow."""

import os
from contextlib import suppress
from pathlib import Path

from botui.core.trials import TrialRecord
from botui.journal import folder_of

IN_STUDY = 2_000  # bytes
LARGEST = 2**20  # a log that passes this is cut back to its last quarter


def path_of(study: Path, trial_id: int) -> Path:
    return folder_of(study) / f"{trial_id}.log"


def tail(study: Path, trial_id: int) -> str:
    with suppress(OSError), path_of(study, trial_id).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 16_000, 0))
        return file.read().decode(errors="replace")
    return ""


def whole(study: Path, trial: TrialRecord) -> str | None:
    """All that a trial printed, if none of it has been cut."""
    with suppress(OSError):
        if (path := path_of(study, trial.id)).stat().st_size < LARGEST // 4:
            return path.read_bytes().decode(errors="replace")
    return trial.output if len(trial.output.encode()) < IN_STUDY else None


class Log:
    """A log that cannot be written is no reason to lose the trial, so errors here pass."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._kept = bytearray()
        self._save(b"", "wb")

    def write(self, block: bytes) -> None:
        self._kept += block
        if len(self._kept) > LARGEST:
            del self._kept[: -LARGEST // 4]
            self._save(bytes(self._kept), "wb")
        else:
            self._save(block, "ab")

    def close(self) -> str:
        """The end of the output. If that is all of it, the file goes."""
        if self._path and len(self._kept) <= IN_STUDY:
            with suppress(OSError):
                self._path.unlink()
        return self._kept[-IN_STUDY:].decode(errors="replace")

    def _save(self, data: bytes, mode: str) -> None:
        if self._path:
            with suppress(OSError), self._path.open(mode) as file:
                file.write(data)

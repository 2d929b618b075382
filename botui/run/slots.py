"""`{slot}`: a number below the count of jobs, such as a GPU's, that a trial has to itself on its machine."""

import hashlib
import logging
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

_told: set[Path] = set()  # the studies whose user knows that they share


def _warn(text: str) -> None:
    logging.getLogger("botui").warning(text)


@dataclass(frozen=True)
class Slots:
    """The slots of one study. Each is held by file locks, which the system frees even after `kill -9`.

    A trial locks its slot twice: for its study, alone, and for its user, together with any other study's trial.
    """

    count: int
    study: Path
    say: Callable[[str], object] = field(default=_warn)  # how the user is told that a slot is shared

    def take(self, stack: ExitStack) -> int:
        """The lowest slot that no study of this user's is using, or else the lowest that this study is not."""
        while True:
            for may_share, slot in product((False, True), range(self.count)):
                with ExitStack() as locks:
                    if self._lock(locks, slot, may_share):
                        stack.enter_context(locks.pop_all())
                        return slot
            time.sleep(0.05)  # the trials of this study's last run are still being ended

    def _lock(self, locks: ExitStack, slot: int, may_share: bool) -> bool:
        import fcntl  # Windows has none, and needs this module to show a study

        study = hashlib.sha256(os.fsencode(self.study)).hexdigest()[:16]
        of_study, of_user = (_open(locks, name) for name in (f"{study}-slot-{slot}", f"slot-{slot}"))
        try:
            fcntl.flock(of_study, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not may_share:
                fcntl.flock(of_user, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        fcntl.flock(of_user, fcntl.LOCK_SH)
        if may_share and self.study not in _told:
            _told.add(self.study)
            self.say(f"This run shares slot {slot} with another study of yours, since none of its slots is free.")
        return True


def _open(locks: ExitStack, name: str) -> int:
    path = Path(tempfile.gettempdir(), f"botui-{os.getuid()}-{name}.lock")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    locks.callback(os.close, descriptor)
    return descriptor

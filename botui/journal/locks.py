"""Locks on files, which the system frees when their process dies."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_descriptors: set[int] = set()


@contextmanager
def holding(path: Path, wait: bool = True) -> Iterator[bool]:
    """It gives False if it is not to wait, and another holds the lock."""
    from filelock import lock_descriptor, unlock_descriptor  # slow to import, and a lesson has no file

    owner, is_held = os.getpid(), False
    _descriptors.add(descriptor := os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666))
    try:
        try:
            is_held = lock_descriptor(descriptor, blocking=wait, poll_interval=0.005)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):
                raise
            raise OSError(error.errno, "its file system has no locks available; keep the study on another") from None
        yield is_held
    finally:
        if os.getpid() == owner:
            if is_held:
                unlock_descriptor(descriptor)
            _descriptors.remove(descriptor)
            os.close(descriptor)


def _let_go() -> None:
    """Or a forked worker would hold the locks of a parent that has died."""
    while _descriptors:
        os.close(_descriptors.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)

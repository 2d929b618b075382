"""Lets the screen's threads import modules at the same time, as they do because slow imports wait until needed."""

import builtins
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from types import ModuleType


@contextmanager
def packages_before_their_modules() -> Iterator[None]:
    """Within this block, an import statement first waits until each package above its module has finished loading.

    Python locks a module before its package. If another thread is running that package's `__init__`, which imports
    the same module, each thread waits for the other, and Python ends that with an error or a half-loaded module.
    """
    plain_import = builtins.__import__

    def ordered_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level == 0:
            for package in accumulate(name.split(".")[:-1], "{}.{}".format):
                plain_import(package)
        return plain_import(name, globals, locals, fromlist, level)

    builtins.__import__ = ordered_import
    try:
        yield
    finally:
        builtins.__import__ = plain_import

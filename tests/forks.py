"""botui in a process that a test may kill: the fork of a server that has loaded it, and so starts in no time."""

import multiprocessing
from contextlib import contextmanager

PRELOADED = [
    *("botui.cli.request", "botui.cli.foreground", "botui.report.confirmation"),
    *("botui.engine.search", "botui.engine.early_stopping", "filelock", "numpy.ma"),
    "pytest",  # a fork imports the main program again
]


def started(code):
    """A process that runs some Python in the present folder."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=exec, args=(code, {}))
    process.start()
    return process


@contextmanager
def forked(*args):
    """The command line, which has ended when the block has."""
    process = started(f"import sys, botui.cli; sys.argv = {['botui', *map(str, args)]!a}; botui.cli.main()")
    try:
        yield process
    finally:
        process.kill()
        process.join()


def status_of(process):
    process.join(60)
    return process.exitcode

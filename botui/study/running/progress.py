"""A run's progress, as a bar on a terminal.

The bar fills its line, so whatever is printed next, by any thread or process, wraps to a line of its own. Nothing has
to be redirected, and a program that is killed leaves the terminal as it was.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from botui.core import words
from botui.core.state import State
from botui.study.records import standing
from botui.study.running import budget
from botui.study.store import Store

if TYPE_CHECKING:
    from rich.console import Console

WIDEST = 30  # cells of the bar itself

_terminal = threading.Lock()  # of studies that run at once, in threads or one within another, the first has the bar


@contextmanager
def progress_bar(store: Store) -> Iterator[Callable[[str], object]]:
    """It gives a function to call as each trial ends, with a line to print, if any. Only a terminal gets the bar."""
    if not ((console := _console()) and _terminal.acquire(blocking=False)):
        yield _print
        return
    with ExitStack() as stack:
        stack.callback(_terminal.release)
        stack.callback(console.line)
        start = time.monotonic()

        def update(line: str) -> None:
            with console:  # in one write
                _draw(console, line, store.state, time.monotonic() - start)

        update("")
        yield update


def _print(line: str) -> None:
    if line and sys.stderr:
        print(line, file=sys.stderr, flush=True)


def _console() -> "Console | None":
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    from rich.console import Console

    console = Console(file=sys.stderr)
    return console if console.is_interactive else None


def _draw(console: "Console", line: str, state: State, elapsed: float) -> None:
    from rich.control import Control
    from rich.progress_bar import ProgressBar
    from rich.segment import ControlType, Segment, Segments

    console.control(Control(ControlType.CARRIAGE_RETURN))
    if line:
        console.control(Control((ControlType.ERASE_IN_LINE, 2)))
        console.out(line, highlight=False)
    share, total = budget.share_spent(state, live=True) or 0, budget.trial_total(state)
    count = words.count(state.ended, "trial") if total is None else f"{state.ended:,}/{total:,}"
    notes = [count, words.clock(elapsed), *standing(state)]
    notes += [f"{words.clock(left)} left"] if (left := budget.time_left(state)) else []
    width = min(WIDEST, console.width // 4)
    filled = Segment.adjust_line_length(list(console.render(ProgressBar(1, share, width))), width)
    text = Segment(" " + (", " if console.options.ascii_only else " · ").join(notes))
    console.print(Segments(Segment.adjust_line_length([*filled, text], console.width)), end="")

"""A run's progress, as a bar on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from botui.core import words
from botui.core.state import State
from botui.study.pace import time_left
from botui.study.ratings import distinct
from botui.study.study import Study


@contextmanager
def bar(study: Study) -> Iterator[Callable[[str], object]]:
    """It gives a function to call as each trial ends, with a line to print, if any. Only a terminal gets the bar."""
    if not sys.stderr.isatty():
        yield lambda line: line and print(line, file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as shown:
        task = shown.add_task("")

        def update(line: str) -> None:
            if line:
                shown.console.out(line, highlight=False)
            state = study.state
            notes = _standing(state)
            notes += [f"{words.clock(left)} left"] if (left := time_left(state)) else []
            total = state.budget.total if state.budget else None
            shown.update(task, completed=state.ended, total=total, description=" · ".join(notes))

        update("")
        yield update


def _standing(state: State) -> list[str]:
    """In a few words, if there is anything to say."""
    if state.objective and state.best:
        return [f"best {words.outcome(state.objective, state.best)}"]
    if state.front:
        return [f"{len(distinct(state.front)):,} {'on the front' if state.objectives else 'feasible'}"]
    return ["nothing feasible yet"] if state.nearest_miss else []

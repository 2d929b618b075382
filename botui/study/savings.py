"""What stopping trials early has saved."""

from typing import NamedTuple

from botui.core.state import State


class Savings(NamedTuple):
    trials: int  # that were stopped at a known step
    spared: int  # the steps that they did not run
    run: int  # by all trials that have ended
    horizon: int  # the steps that each is taken to have had before it


def horizon(state: State) -> int | None:
    """The steps of a whole curve, if all have as many. Otherwise nobody knows how long a trial would have run."""
    lengths = {trial.steps[-1] for trial in state.done if state.has_curve(trial)}
    return lengths.pop() if len(lengths) == 1 else None


def savings(state: State) -> Savings | None:
    """A trial that reported more steps after it was stopped has run them."""
    stops = [max([trial.stopped, *trial.steps[-1:]]) for trial in state.stopped_early if trial.stopped]
    if not (stops and (whole := horizon(state))):
        return None
    run = sum(stops) + sum(trial.steps[-1] for trial in (*state.done, *state.failed) if trial.steps)
    return Savings(len(stops), sum(max(whole - step, 0) for step in stops), run, whole)

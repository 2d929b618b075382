"""The front in brief: a few trials to choose from, what a step between two is worth, and how the front has grown."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.core.pareto import hypervolumes
from botui.core.state import State
from botui.core.trials import TrialRecord

SLIVER = 1e-9  # of the front's extent: the depth of a trial in an objective where it lies past the reference point


@dataclass(frozen=True)
class Pick:
    """A trial to name as an answer."""

    trial: TrialRecord
    best_in: tuple[str, ...] = ()  # the objectives whose end of the front it is
    balanced: bool = False
    roomiest: bool = False  # with requirements alone, whether it meets them with the most room


@dataclass(frozen=True)
class Growth:
    """The hypervolume after each trial that is done, up to the state's one reference point."""

    volumes: Array
    exact: bool


def picks_of(state: State) -> list[Pick]:
    """The end of the front in each objective, and then a balanced choice. No trial comes twice."""
    if state.reference is None:
        return [Pick(state.best)] if state.best else []
    losses = state.losses(state.front)
    merit = _log_volumes(losses, state.reference)
    ends = [int(np.lexsort([-merit, column])[0]) for column in losses.T]
    balanced = _balanced(losses, merit, ends)
    picks = []
    for row in dict.fromkeys([*ends, *balanced]):
        best_in = tuple(each.metric for each, end in zip(state.definition.objectives, ends, strict=True) if end == row)
        picks.append(Pick(state.front[row], best_in, row in balanced))
    return picks


def step_gains(state: State, start: TrialRecord, end: TrialRecord) -> dict[str, float]:
    """What going from one trial to another gains in each objective that both have. A cost is negative."""
    gains = np.subtract(*state.losses([start, end])).tolist()
    return {
        each.metric: gain for each, gain in zip(state.definition.objectives, gains, strict=True) if not np.isnan(gain)
    }


def dominating(state: State, trial: TrialRecord) -> TrialRecord | None:
    """Of the trials of the front that dominate one, that which dominates the most besides."""
    if state.reference is None:
        return None
    losses, own = state.losses(state.front), state.losses([trial])
    rows = np.flatnonzero(np.all(losses <= own, axis=1) & np.any(losses < own, axis=1))
    return state.front[rows[_log_volumes(losses, state.reference)[rows].argmax()]] if len(rows) else None


def hypervolume_history(state: State) -> Growth:
    """It never falls. A trial that is infeasible or lacks an objective adds nothing."""
    if state.reference is None:
        return Growth(np.zeros(len(state.done)), exact=True)
    volumes, exact = hypervolumes(state.losses(state.eligible), state.reference)
    counted = np.searchsorted([each.id for each in state.eligible], [each.id for each in state.done], "right")
    return Growth(np.append(0.0, volumes)[counted], exact)


def _log_volumes(losses: Array, reference: Array) -> Array:
    """Of what each point dominates by itself. The greatest is Nash's bargain, which no objective's scale can move."""
    depths = (reference - losses) / (reference - losses.min(axis=0))
    return np.log(np.fmax(depths, SLIVER)).sum(axis=1)


def _balanced(losses: Array, merit: Array, ends: list[int]) -> list[int]:
    """The row with the most merit, if there is a choice. An end that is also the worst in something is not balanced."""
    is_worst = np.any((losses == losses.max(axis=0)) & (losses > losses.min(axis=0)), axis=1)
    is_end = np.any([np.all(losses == losses[end], axis=1) for end in ends], axis=0)
    rows = np.flatnonzero(~(is_end & is_worst))
    return [] if is_end.all() else [int(rows[merit[rows].argmax()])]

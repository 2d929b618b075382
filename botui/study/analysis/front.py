"""A Pareto front in brief: a few trials to choose from, how two trials compare, and how the front has grown."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.core.pareto import hypervolumes
from botui.core.state import State
from botui.core.trials import TrialRecord

# The least distance from the reference point that a trial counts as having in an objective, as a share of the front's
# extent. It keeps the logarithm finite for a trial that lies past the reference point.
MIN_SIDE = 1e-9


@dataclass(frozen=True)
class FeaturedTrial:
    """A trial that is shown to the user as an answer, with the reasons why."""

    trial: TrialRecord
    best_in: tuple[str, ...] = ()  # the objectives in which it is the best, and so an end of the front
    balanced: bool = False  # whether it is the front's balanced choice
    has_most_room: bool = False  # with requirements alone, whether it meets them by the widest margin


@dataclass(frozen=True)
class HypervolumeHistory:
    """How the hypervolume has grown. All of it is measured up to the present state's reference point."""

    volumes: Array  # the hypervolume after each trial that is done
    exact: bool  # whether the volumes are exact, and not estimates


def featured_trials(state: State) -> list[FeaturedTrial]:
    """The trials that sum up a front: its end in each objective, and then a balanced choice. No trial comes twice.

    Without objectives there is only the trial that meets the requirements with the most room.
    """
    if state.reference_point is None:
        return [FeaturedTrial(state.best)] if state.best else []
    losses = state.losses(state.front)
    log_volumes = _log_dominated_volumes(losses, state.reference_point)
    end_rows = [int(np.lexsort([-log_volumes, column])[0]) for column in losses.T]  # the larger volume wins a tie
    balanced_row = _balanced_row(losses, log_volumes, end_rows)
    metrics = [objective.metric for objective in state.definition.objectives]
    featured = []
    for row in dict.fromkeys(end_rows if balanced_row is None else [*end_rows, balanced_row]):
        best_in = tuple(metric for metric, end_row in zip(metrics, end_rows, strict=True) if end_row == row)
        featured.append(FeaturedTrial(state.front[row], best_in, balanced=row == balanced_row))
    return featured


def objective_gains(state: State, start: TrialRecord, end: TrialRecord) -> dict[str, float]:
    """How much each objective improves from `start` to `end`, by metric. One that gets worse has a negative gain.

    An objective that either trial lacks is left out.
    """
    start_losses, end_losses = state.losses([start, end])
    gains = zip(state.definition.objectives, (start_losses - end_losses).tolist(), strict=True)
    return {objective.metric: gain for objective, gain in gains if not np.isnan(gain)}


def dominating_trial(state: State, trial: TrialRecord) -> TrialRecord | None:
    """A trial of the front that dominates this one, if any does. Of several, it is the one with the largest volume."""
    if state.reference_point is None:
        return None
    front_losses = state.losses(state.front)
    trial_losses = state.losses([trial])
    rows = np.flatnonzero(np.all(front_losses <= trial_losses, axis=1) & np.any(front_losses < trial_losses, axis=1))
    if not len(rows):
        return None
    return state.front[rows[_log_dominated_volumes(front_losses, state.reference_point)[rows].argmax()]]


def hypervolume_history(state: State) -> HypervolumeHistory:
    """The hypervolume after each trial that is done. A trial that is infeasible or lacks an objective adds nothing."""
    if state.reference_point is None:
        return HypervolumeHistory(np.zeros(len(state.done)), exact=True)
    volumes, exact = hypervolumes(state.losses(state.eligible), state.reference_point)
    eligible_ids = [trial.id for trial in state.eligible]
    eligible_so_far = np.searchsorted(eligible_ids, [trial.id for trial in state.done], "right")
    return HypervolumeHistory(np.append(0.0, volumes)[eligible_so_far], exact)


def _log_dominated_volumes(losses: Array, reference: Array) -> Array:
    """The log of the volume that each point dominates by itself: Σ ln(reference − loss), with the front's extent as 1.

    The point with the greatest is the Nash bargaining solution, which no objective's scale can move.
    """
    sides = (reference - losses) / (reference - losses.min(axis=0))
    return np.log(np.fmax(sides, MIN_SIDE)).sum(axis=1)


def _balanced_row(losses: Array, log_volumes: Array, end_rows: list[int]) -> int | None:
    """The row of the front's balanced choice, which dominates the most volume, or None if the front has only ends.

    An end that is also the worst in some objective is not balanced.
    """
    is_worst = np.any((losses == losses.max(axis=0)) & (losses > losses.min(axis=0)), axis=1)
    is_end = np.any([np.all(losses == losses[row], axis=1) for row in end_rows], axis=0)
    if is_end.all():
        return None
    rows = np.flatnonzero(~(is_end & is_worst))
    return int(rows[log_volumes[rows].argmax()])

"""How far a run has come, and how long it has left.

What stopping trials early has saved.
"""

import time
from typing import NamedTuple

import numpy as np

from botui.core.state import State

RECENT = 50  # trials, whose durations stand for those to come


def trial_total(state: State) -> int | None:
    """The trials at which the run ends, if a number of them limits it."""
    budget = state.budget
    return budget.total if budget and not budget.is_open_ended and state.ended <= budget.total else None


def is_finished(state: State) -> bool:
    """Of a run that is over: whether it came to its end, and was not cut off."""
    if state.spent:
        return True
    if state.stopped:
        return state.stopped.finished
    return is_overtime(state) and not any(trial.runner for trial in state.pending)


def is_overtime(state: State) -> bool:
    """Whether the run has had its time, so that no more trials start."""
    budget = state.budget
    return bool(budget and budget.seconds and budget.reserved is None and time.time() >= (budget.deadline or 0))


def share_spent(state: State, live: bool) -> float | None:
    """How much of the budget is spent, in trials or in time, whichever is more. A run that was cut off stands still."""
    budget, shares = state.budget, []
    if (trials := trial_total(state)) is not None:
        shares.append(state.ended / max(trials, 1))
    if budget and budget.seconds and budget.reserved is None:
        last_start = max((trial.started or 0 for trial in state.trials.values()), default=0)
        now = time.time() if live or is_finished(state) else last_start
        shares.append(min(max(1 - ((budget.deadline or 0) - now) / budget.seconds, 0), 1))
    return max(shares, default=None)


def time_left(state: State) -> float | None:
    """Seconds until the trials are spent or the time is up, whichever comes first. None if neither is known."""
    return min((each for each in (_for_trials(state), until_deadline(state)) if each is not None), default=None)


def until_deadline(state: State) -> float | None:
    return max(state.budget.deadline - time.time(), 0) if state.budget and state.budget.deadline else None


def _for_trials(state: State) -> float | None:
    """A trial that has outlasted those that were stopped early is expected to take as long as the others did."""
    durations = [trial.duration for trial in state.trials.values() if trial.duration is not None][-RECENT:]
    if not durations or (trials := trial_total(state)) is None:
        return None
    left = trials - state.ended
    ages = [time.time() - trial.started for trial in state.pending if trial.started][:left]
    rests = [float(np.mean([each - age for each in durations if each > age] or [0])) for age in ages]
    jobs = state.command.jobs if state.command else len(state.pending)
    work = sum(rests) + sum(durations) / len(durations) * (left - len(rests))
    return max([work / max(min(jobs, left), 1), *rests])


class Savings(NamedTuple):
    trials: int  # that were stopped at a known step
    spared: int  # the steps that they did not run
    run: int  # by all trials that have ended
    horizon: int  # the steps that each is taken to have had before it


def full_curve_length(state: State) -> int | None:
    """The steps of a whole curve, if all have as many. Otherwise nobody knows how long a trial would have run."""
    lengths = {trial.steps[-1] for trial in state.done if state.has_curve(trial)}
    return lengths.pop() if len(lengths) == 1 else None


def pruning_savings(state: State) -> Savings | None:
    """A trial that reported more steps after it was stopped has run them."""
    stops = [max([trial.stopped, *trial.steps[-1:]]) for trial in state.stopped_early if trial.stopped]
    if not (stops and (whole := full_curve_length(state))):
        return None
    run = sum(stops) + sum(trial.steps[-1] for trial in (*state.done, *state.failed) if trial.steps)
    return Savings(len(stops), sum(max(whole - step, 0) for step in stops), run, whole)

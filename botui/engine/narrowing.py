"""Searching a region that has been narrowed, without the pull of what it has left behind."""

from dataclasses import replace

import numpy as np

from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Observations

FAR = 1  # widths of a range, outside it


def within_reach(policy: Policy) -> Observations | None:
    """The observations without two kinds of result, if there are any, and the region has enough of its own.

    Those that beat all within reach in an objective would keep the warp and the length scales tuned to the old optimum.
    Those far outside the ranges would squeeze the region into a corner of the features.
    """
    problem, observations = policy.problem, policy.observations
    is_far = policy.features.widths_outside(policy.x) > FAR
    is_misleading = is_far.copy()
    for name, outcome in problem.outcomes.items():
        losses = outcome.losses(observations.outcomes[name])
        reachable = losses[observations.has(name)][policy.reachable(name)]
        if len(reachable) < MIN_RESULTS:
            return None
        if outcome.objective:
            is_misleading |= (losses < reachable.min()) & ~observations.stopped
    if not is_misleading[observations.has(FAILURE)].any():
        return None
    outcomes = {name: np.where(is_misleading, np.nan, column) for name, column in observations.outcomes.items()}
    outcomes[FAILURE] = np.where(is_far, np.nan, observations.outcomes[FAILURE])  # the better ones did succeed
    return replace(observations, outcomes=outcomes)

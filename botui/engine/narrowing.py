"""Searching a region that has been narrowed, without the pull of what it has left behind."""

from dataclasses import replace

import numpy as np

from botui.engine import design
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Problem

FAR = 1  # widths of a range, outside it
SUFFIX = " within reach"  # of the names of the narrowed problem's fits


def within_reach(policy: Policy) -> Problem | None:
    """The problem without two kinds of result, if it has any, and the region has a start's worth of its own.

    Those that beat all within reach in an objective would keep the warp and the length scales tuned to the old optimum.
    Those far outside the ranges would squeeze the region into a corner of the features.
    """
    problem, observations = policy.problem, policy.observations
    is_far = policy.features.widths_outside(policy.x) > FAR
    is_misleading = is_far.copy()
    for name, outcome in problem.outcomes.items():
        losses = outcome.losses(observations.outcomes[name])
        reachable = losses[observations.has(name)][policy.reachable(name)]
        if len(reachable) < design.size(len(problem.space)):
            return None
        if outcome.objective:
            is_misleading |= losses < reachable.min()
    if not is_misleading[observations.has(FAILURE)].any():
        return None
    outcomes = {name: np.where(is_misleading, np.nan, column) for name, column in observations.outcomes.items()}
    outcomes[FAILURE] = np.where(is_far, np.nan, observations.outcomes[FAILURE])  # the better ones did succeed
    fits = {name.removesuffix(SUFFIX): warm for name, warm in problem.fits.items() if name.endswith(SUFFIX)}
    return replace(problem, observations=replace(observations, outcomes=outcomes), fits=fits)

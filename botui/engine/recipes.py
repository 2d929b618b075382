"""How each outcome is modelled, by its role."""

from dataclasses import replace

import numpy as np

from botui.core.goals import Outcome
from botui.engine.fitting import Recipe
from botui.engine.hyperparameters import MOST_STEPS
from botui.engine.optimism import Optimism
from botui.engine.problem import Problem

FAILURES = Recipe(warped=False, robust=False, least_noise=0.05)  # failures that strike at random end up as noise
COSTS = Recipe(warped=False, least_noise=0.01)
LEAST_SHIFT = -3  # its log. A front, a threshold or a target has no use for a warp that magnifies the best result
FEWEST_STEPS = 2


def recipe_for(problem: Problem, outcome: Outcome) -> Recipe:
    """The warp compresses the bad results, or where neither way is better, the longer tail."""
    steps = max(MOST_STEPS // len(problem.outcomes), FEWEST_STEPS)  # the outcomes share the work of a large refit
    recipe = Recipe(outcome.sign, Optimism(0).quantile, noisy=problem.noisy.get(outcome.metric), steps=steps)
    if not outcome.direction:
        least, median, greatest = np.quantile(problem.observations.results(outcome.metric) / 2, [0, 0.5, 1])
        recipe = replace(recipe, sign=1 if greatest - median >= median - least else -1, quantile=0.5)
    elif outcome == problem.objective:
        return recipe
    return replace(recipe, least_shift=LEAST_SHIFT, restarts=True)

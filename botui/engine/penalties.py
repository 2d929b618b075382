"""A penalty is one huge number, such as 1e9, that a job gives wherever it has no result."""

from dataclasses import replace

import numpy as np

from botui.engine.problem import FAILURE, Observations, Problem

HUGE = 1_000  # times as far from the best result as any other is
FEWEST_OTHERS = 3  # distinct results, to tell the scale of the ordinary ones


def as_failures(problem: Problem) -> Observations | None:
    """The observations with failures in place of penalties, if there are any. No smooth model can climb such a cliff.

    A huge result that comes only once is left to the test for outliers.
    """
    observations, changed = problem.observations, {}
    for name, outcome in problem.outcomes.items():
        losses = outcome.losses(observations.outcomes[name]) / 2  # so that no difference overflows
        levels, counts = np.unique(losses[observations.has(name)], return_counts=True)
        if len(levels) > FEWEST_OTHERS and counts[-1] > 1 and (levels[-1] - levels[0]) / HUGE > levels[-2] - levels[0]:
            is_penalty = losses == levels[-1]
            changed[name] = np.where(is_penalty, np.nan, observations.outcomes[name])
            changed[FAILURE] = np.where(is_penalty, 1.0, changed.get(FAILURE, observations.outcomes[FAILURE]))
    return replace(observations, outcomes={**observations.outcomes, **changed}) if changed else None

"""Whether a trial is worth finishing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botui.engine.policy import Policy
from botui.engine.surrogate import Estimate


@dataclass(frozen=True)
class Referee:
    """All that it takes to judge one trial's curve, wherever that runs."""

    sign: int
    best: float  # the result to beat
    horizon: int  # the steps of a whole curve
    finished: list[tuple[Sequence[int], Sequence[float]]]

    def verdict(self, steps: Sequence[int], values: Sequence[float]) -> Estimate | None:
        """Where the curve is headed, if that is hopeless."""
        if not 3 <= steps[-1] < self.horizon:
            return None
        others = [self.sign * np.interp(steps[-1], *curve) for curve in self.finished]
        if min(self.sign * value for value in values[-2:]) <= np.median(others):
            return None
        return Estimate(values[-1], values[-1], values[-1])


def referee(policy: Policy, row: int) -> Referee | None:
    """For the trial in a row. There is none until some curves are whole, and a result is there to beat."""
    observations, objective = policy.observations, policy.problem.objective
    assert objective
    finished = [curve for each, curve in observations.curves.items() if observations.has(objective.metric)[each]]
    if len(finished) < 3:
        return None
    best = objective.sign * (objective.sign * observations.results(objective.metric)).min()
    return Referee(objective.sign, best, int(np.median([steps[-1] for steps, _ in finished])), list(finished))

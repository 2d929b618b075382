"""The bounds that an outcome plainly has, such as 0 for an impurity and 100 for a yield.

They hold for the predictions that users see. The search knows nothing of them, so a result can always disprove one.
"""

import math
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.surrogate import Prediction

ENOUGH = 5  # results, which all have the same sign by chance 1 time in 16
WHOLES = 1.0, 100.0  # of a share and of a percentage
NEAR = 0.1  # of the greatest result
CROWD = 2  # results near a bound. A single one may be on its way past


@dataclass(frozen=True)
class Bounds:
    low: float = -math.inf
    high: float = math.inf

    def clip(self, values: Array) -> Array:
        return np.clip(values, self.low, self.high)

    def hold(self, predicted: Prediction) -> Prediction:
        return Prediction(*map(self.clip, (predicted.mean, predicted.low, predicted.high)))


def plain_bounds(results: Array, predicted: Prediction) -> Bounds:
    """A round number that no result passes is a bound, if results crowd against it.

    Zero bounds most things that are measured. So it needs no crowd, unless the model is sure that the trend runs
    through it, so that one of the `predicted` bands lies wholly past it. A share of a whole has it in any case.
    """
    if len(results) < ENOUGH or results.min() < 0 < results.max() or not results.any():
        return Bounds()
    if results.max() <= 0:
        mirrored = plain_bounds(-results, Prediction(-predicted.mean, -predicted.high, -predicted.low))
        return Bounds(-mirrored.high, 0.0 - mirrored.low)

    def crowded(bound: float) -> bool:
        return bool(np.sum(np.abs(results - bound) <= NEAR * results.max()) >= CROWD)

    ceiling = next((whole for whole in WHOLES if results.max() <= whole and crowded(whole)), math.inf)
    has_floor = ceiling in WHOLES or crowded(0) or predicted.high.min() >= 0
    return Bounds(0.0 if has_floor else -math.inf, ceiling)

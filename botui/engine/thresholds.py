"""An outcome's requirements as its model sees them, and the chance that a result meets them."""

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.engine.normal import log_between
from botui.engine.surrogate import Surrogate

THINNEST = 1e-6  # of the results' scale: the width that `==` is given before any result has met it


def thresholds(outcome: Outcome, surrogate: Surrogate) -> tuple[float, float]:
    """The least and the greatest warped loss that meets the requirements."""
    results, middle = surrogate.results, outcome.low / 2 + outcome.high / 2
    low, high = -_between_results(-outcome.low, -results), _between_results(outcome.high, results)
    if low == high:
        low, high = middle + THINNEST * surrogate.warp.scale * np.array([-0.5, 0.5])
    ends = np.array([low, high])
    low, high = np.sort(np.where(np.isfinite(ends), surrogate.warp.losses(ends), surrogate.warp.sign * ends))
    return float(low), float(high)


def chance(outcome: Outcome, surrogate: Surrogate, x: Array) -> Array:
    """That one result at each point meets the requirements, by the bands that users see."""
    mean, sd = surrogate.gp.predict(x)
    spread = np.sqrt((surrogate.widening * sd) ** 2 + surrogate.gp.noise)
    low, high = thresholds(outcome, surrogate)
    return np.exp(log_between((low - mean) / spread, (high - mean) / spread)[0])


def _between_results(upper: float, results: Array) -> float:
    """A threshold on which results lie, as counts and flags do, moves halfway to the next result on the other side.

    Left at 0, `errors <= 0` would have even odds in the midst of trials without an error.
    """
    met, missed = results[results <= upper].max(initial=-np.inf), results[results > upper].min(initial=np.inf)
    is_touched = met == upper or missed == np.nextafter(upper, np.inf)
    return float(met / 2 + missed / 2) if is_touched and np.isfinite([met, missed]).all() else upper

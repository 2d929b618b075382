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
    low, high = -_unrounded(-outcome.low, -results), _unrounded(outcome.high, results)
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


def _unrounded(upper: float, results: Array) -> float:
    """If results lie on a threshold, they are counts or were rounded, and it moves out by half of their least step.

    Left at 0, `errors <= 0` would have even odds in the midst of trials without an error.
    """
    half_steps = np.diff(np.unique(results / 2))
    if not len(half_steps):
        return upper
    if np.any(results == upper):
        return float(upper + half_steps.min())
    return float(upper - half_steps.min()) if np.any(results == np.nextafter(upper, np.inf)) else upper

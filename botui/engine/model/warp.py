"""Output warping (Snelson et al. 2003): from results in the user's units to the losses that a process sees, and back.

A result first becomes a *regret*, by a change of units in which lower is better. A logarithm may then compress the
large regrets, so that a few very bad results do not flatten the differences among the good ones.
"""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.numerics import cdf

MAX_RESULT = 1e307  # the largest size of a result for which the difference of two is still finite


@dataclass(frozen=True)
class Warp:
    """The map from a result to its regret r = sign · (result − centre) / scale, and on to the loss ln(1 + r / shift).

    Without a shift, the loss is r itself. With one, the centre is the best result. Beyond it, and beyond the `worst`
    regret, the curve goes on as its tangent. So every result has a loss, and a wide band of losses stays on the scale
    of the results.
    """

    sign: int  # 1 if low results are good, and -1 if high ones are
    centre: float = 0.0
    scale: float = 1.0
    shift: float | None = None
    worst: float = np.inf

    @property
    def unit(self) -> float:
        """What a loss of 1 is worth in the user's units, at the best result and beyond it."""
        return min(self.scale * (self.shift or 1), 1e300)

    @property
    def linear(self) -> "Warp":
        """The same change of units without the logarithm, so that its losses are this warp's regrets."""
        return Warp(self.sign, self.centre, self.scale)

    def losses(self, results: Array) -> Array:
        """The losses of results that are in the user's units."""
        with np.errstate(over="ignore"):
            regrets = np.clip(self.sign * (results - self.centre) / self.scale, -1e100, 1e100)
        return log_warped(regrets, self.shift, self.worst) if self.shift else regrets

    def regrets(self, losses: Array) -> Array:
        """The regrets that have these losses: the inverse of the logarithm alone."""
        if not self.shift:
            return losses
        inside = np.clip(losses, 0, np.log1p(self.worst / self.shift))
        return self.shift * (np.expm1(inside) + np.exp(inside) * (losses - inside))

    def results(self, losses: Array) -> Array:
        """The results, in the user's units, that have these losses."""
        with np.errstate(over="ignore"):
            return np.clip(self.sign * self.regrets(losses) * self.scale + self.centre, -MAX_RESULT, MAX_RESULT)


@dataclass(frozen=True)
class Probit(Warp):
    """The warp of an outcome with two values. The centre is the better, and the regret is the chance of the worse."""

    def losses(self, results: Array) -> Array:
        """The probit Φ⁻¹ of each result's regret, kept within ±3 since the two values themselves would be infinite."""
        grid = np.linspace(-3, 3, 61)
        return np.interp(self.linear.losses(results), cdf(grid), grid)

    def regrets(self, losses: Array) -> Array:
        """The chance Φ(loss) of the worse value."""
        return cdf(losses)


def log_warped(regrets: Array, shift: float, worst: float = np.inf) -> Array:
    """The loss ln(1 + regret / shift) for regrets from 0 to `worst`, continued by its tangents outside."""
    inside = np.clip(regrets, 0, worst)
    return np.log1p(inside / shift) + (regrets - inside) / (inside + shift)


def linear_warp_from_best(sign: int, results: Array) -> Warp:
    """The change of units that puts the best result at 0, and the median of the other distinct results at 1."""
    halves = sign * results / 2  # so that no difference overflows
    gaps = np.unique(halves)[1:] - halves.min()
    scale = 2 * min(gaps[(len(gaps) - 1) // 2], MAX_RESULT) if len(gaps) else abs(results[0]) or 1.0
    return Warp(sign, centre=float(results[halves.argmin()]), scale=float(scale))

"""Results in the user's units, as the losses that the Gaussian process sees, and back."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.numerics import cdf

LARGEST = 1e307  # a result, so that the difference of two is still finite


@dataclass(frozen=True)
class Warp:
    """With the regret r = sign · (result − centre) / scale, the loss is r, or ln(1 + r / shift) if there is a shift.

    The centre is then the best result. Past it, and past the `worst` regret, the curve goes on as its tangent. So every
    result has a loss, and a wide band of losses stays on the scale of the results.
    """

    sign: int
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
        """The one whose losses are the regrets."""
        return Warp(self.sign, self.centre, self.scale)

    def losses(self, results: Array) -> Array:
        with np.errstate(over="ignore"):
            regret = np.clip(self.sign * (results - self.centre) / self.scale, -1e100, 1e100)
        return log_warped(regret, self.shift, self.worst) if self.shift else regret

    def regrets(self, losses: Array) -> Array:
        if not self.shift:
            return losses
        inside = np.clip(losses, 0, np.log1p(self.worst / self.shift))
        return self.shift * (np.expm1(inside) + np.exp(inside) * (losses - inside))

    def results(self, losses: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(self.sign * self.regrets(losses) * self.scale + self.centre, -LARGEST, LARGEST)


@dataclass(frozen=True)
class Probit(Warp):
    """For an outcome of two values. The centre is the better, and the regret Φ(loss) is the chance of the other."""

    def losses(self, results: Array) -> Array:
        grid = np.linspace(-3, 3, 61)  # the two values themselves would be infinite
        return np.interp(self.linear.losses(results), cdf(grid), grid)

    def regrets(self, losses: Array) -> Array:
        return cdf(losses)


def log_warped(regrets: Array, shift: float, worst: float = np.inf) -> Array:
    """ln(1 + regret / shift) from 0 to `worst`, and its tangents outside."""
    inside = np.clip(regrets, 0, worst)
    return np.log1p(inside / shift) + (regrets - inside) / (inside + shift)


def from_best(sign: int, results: Array) -> Warp:
    """The change of units that puts the best result at 0, and the median of the other distinct values at 1."""
    halves = sign * results / 2  # so that no difference overflows
    gaps = np.unique(halves)[1:] - halves.min()
    typical = 2 * min(gaps[(len(gaps) - 1) // 2], LARGEST) if len(gaps) else abs(results[0]) or 1.0
    return Warp(sign, float(results[halves.argmin()]), float(typical))

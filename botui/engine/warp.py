"""Results in the user's units, as the losses that the Gaussian process sees, and back."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array

LARGEST = 1e307  # a result, so that the difference of two is still finite


@dataclass(frozen=True)
class Warp:
    """With the regret r = sign · (result − centre) / scale, the loss is r, or ln(1 + r / shift) if there is a shift.

    The centre is then the best result. Past it the curve goes on as its tangent, so that every result has a loss.
    """

    sign: int
    centre: float = 0.0
    scale: float = 1.0
    shift: float | None = None

    @property
    def unit(self) -> float:
        """What a loss of 1 is worth in the user's units, at the best result and beyond it."""
        return min(self.scale * (self.shift or 1), 1e300)

    def losses(self, results: Array) -> Array:
        with np.errstate(over="ignore"):
            regret = np.clip(self.sign * (results - self.centre) / self.scale, -1e100, 1e100)
        if not self.shift:
            return regret
        return np.log1p(np.maximum(regret, 0) / self.shift) + np.minimum(regret, 0) / self.shift

    def results(self, losses: Array) -> Array:
        with np.errstate(over="ignore"):
            regret = self.shift * (np.expm1(np.maximum(losses, 0)) + np.minimum(losses, 0)) if self.shift else losses
            return np.clip(self.sign * regret * self.scale + self.centre, -LARGEST, LARGEST)


def from_best(sign: int, results: Array) -> Warp:
    """The change of units that puts the best result at 0 and the median of the others at 1."""
    halves = sign * results / 2  # so that no difference overflows
    gaps = np.sort(halves[halves > halves.min()] - halves.min())
    typical = 2 * min(gaps[(len(gaps) - 1) // 2], LARGEST) if len(gaps) else abs(results[0]) or 1.0
    return Warp(sign, float(results[halves.argmin()]), float(typical))

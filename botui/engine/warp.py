"""Results in the user's units, as the losses that the Gaussian process sees, and back."""

from dataclasses import dataclass

import numpy as np

from botui.engine.encoding import Array


@dataclass(frozen=True)
class Warp:
    """With u = sign · (result − centre) / scale, the loss is u, or ln(1 + u / shift) if there is a shift.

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
            u = np.clip(self.sign * (results - self.centre) / self.scale, -1e100, 1e100)
        return np.log1p(np.maximum(u, 0) / self.shift) + np.minimum(u, 0) / self.shift if self.shift else u

    def results(self, losses: Array) -> Array:
        with np.errstate(over="ignore"):
            u = self.shift * (np.expm1(np.maximum(losses, 0)) + np.minimum(losses, 0)) if self.shift else losses
            return np.clip(self.sign * u * self.scale + self.centre, -1e307, 1e307)


def from_best(sign: int, results: Array) -> Warp:
    """The change of units that puts the best result at 0 and a typical other one at 1."""
    halves = sign * results / 2  # so that no difference overflows
    gaps = np.sort(halves[halves > halves.min()] - halves.min())
    typical = 2 * min(gaps[(len(gaps) - 1) // 2], 1e307) if len(gaps) else abs(results[0]) or 1.0
    return Warp(sign, float(results[halves.argmin()]), float(typical))

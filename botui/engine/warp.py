"""Results in the user's units, as the losses that the Gaussian process sees, and back."""

from dataclasses import dataclass

from botui.engine.encoding import Array


@dataclass(frozen=True)
class Warp:
    sign: int
    centre: float = 0.0
    scale: float = 1.0

    def losses(self, results: Array) -> Array:
        return self.sign * (results - self.centre) / self.scale

    def results(self, losses: Array) -> Array:
        return self.sign * losses * self.scale + self.centre

"""What a fitted search maximises: expected improvement, tempered by noise and by the risk of failure."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr

from botui.engine.encoding import Array
from botui.engine.gp import GP
from botui.engine.normal import log_h

CAUTION = 5  # the power of P(success)
EDGE, WALL = 0.3, 1e4  # the z-score of success below which a wall rises, and its steepness


@dataclass(frozen=True)
class Acquisition:
    """ln EI + ln(σ² / (σ² + n²)) + 5 ln P(success), less a wall where failure is about as likely as success.

    The second term is the share of a result that would be news rather than noise. It stops a noisy search from
    measuring one spot again and again. The wall is there since ln EI has no floor: once the safe side holds no more
    promise, any hope on the other side would outweigh any risk.
    """

    gp: GP
    best: float
    failure: GP | None = None  # above zero where trials fail

    def __call__(self, x: Array) -> Array:
        score = self._gain(*self.gp.predict(x))[0]
        return score + _safety(*self.failure.predict(x), self.failure.noise)[0] if self.failure else score

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        mean, sd, mean_slope, sd_slope = self.gp.slopes(x)
        score, by_mean, by_sd = self._gain(mean, sd)
        gradient = by_mean[:, None] * mean_slope + by_sd[:, None] * sd_slope
        if not self.failure:
            return score, gradient
        mean, sd, mean_slope, sd_slope = self.failure.slopes(x)
        safety, by_mean, by_sd = _safety(mean, sd, self.failure.noise)
        return score + safety, gradient + by_mean[:, None] * mean_slope + by_sd[:, None] * sd_slope

    def _gain(self, mean: Array, sd: Array) -> tuple[Array, Array, Array]:
        """The first two terms, and their derivatives by μ and by σ."""
        z, news = (self.best - mean) / sd, sd**2 / (sd**2 + self.gp.noise)
        value, slope = log_h(z, erfcx)
        return value + np.log(sd * news), -slope / sd, (3 - slope * z - 2 * news) / sd


def _safety(mean: Array, sd: Array, noise: float) -> tuple[Array, Array, Array]:
    """The terms for failure, and their derivatives by its μ and σ."""
    spread = np.sqrt(sd**2 + noise)
    z = -mean / spread
    past = np.minimum(z - EDGE, 0)
    slope = CAUTION * np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)) - 2 * WALL * past
    return CAUTION * log_ndtr(z) - WALL * past**2, -slope / spread, -slope * z * sd / spread**2

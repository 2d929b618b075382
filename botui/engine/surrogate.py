"""The model of one outcome: a Gaussian process on warped results, which predicts in the user's units."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.gp import GP
from botui.engine.warp import Warp

BAND = 2  # standard deviations to either side
SPREAD = np.array([[0], [-BAND], [BAND]])


@dataclass(frozen=True)
class Estimate:
    """What an outcome is expected to be at one setting, and the ±2σ band of that."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Prediction:
    """μ and the band μ ± 2σ, carried back through the warp, which can leave the band lopsided."""

    mean: Array
    low: Array
    high: Array

    @property
    def sd(self) -> Array:
        return (self.high - self.low) / (2 * BAND)

    def row(self, index: int) -> Estimate:
        return Estimate(float(self.mean[index]), float(self.low[index]), float(self.high[index]))


@dataclass(frozen=True)
class Surrogate:
    gp: GP  # its prior mean leans neither way, so its predictions are those that users see
    warp: Warp
    x: Array  # a row for each result
    results: Array
    kept: Rows  # those that the posterior is given, in its order: all but the outliers
    sample: Rows  # those that the hyperparameters are fitted to: all that are kept, or a subsample

    def predict(self, x: Array) -> Prediction:
        return self.predict_means(*self.gp.predict(x))

    def predict_means(self, mean: Array, sd: Array) -> Prediction:
        """What many repeats average to, from μ and σ."""
        return _band(self.warp.mean_results(mean + SPREAD * sd, self.gp.noise))

    def predict_results(self, mean: Array, sd: Array) -> Prediction:
        """Single results, from the mean and sd of their losses, noise included."""
        return _band(self.warp.results(mean + SPREAD * sd))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.warp.mean_results(self.gp.draw(x, count, rng), self.gp.noise)

    def contenders(self, reachable: Mask) -> Array:
        """The features of the results that a proposal is to beat: those it can still reach, or without any, all."""
        rows = self.sample[reachable[self.sample]]
        return self.x[rows if len(rows) else self.sample]

    def best_of(self, allowed: Mask) -> int:
        """The allowed row with the best posterior mean. No outlier is, while there is another."""
        rows = self.kept[allowed[self.kept]] if allowed[self.kept].any() else np.flatnonzero(allowed)
        return int(rows[self.gp.mean(self.x[rows]).argmin()])


def _band(results: Array) -> Prediction:
    """From the rows of `SPREAD`. When maximising, the lower loss is the higher result."""
    return Prediction(results[0], results[1:].min(axis=0), results[1:].max(axis=0))

"""The model of one outcome: a Gaussian process on warped results, which predicts in the user's units.

The bounds that an outcome plainly has, such as 0 for an impurity and 100 for a yield.

They hold for the predictions that users see. The search knows nothing of them, so a result can always disprove one.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome
from botui.engine.model.gp import GP
from botui.engine.model.warp import Warp
from botui.engine.numerics import log_between

BAND = 2  # standard deviations to either side
FOLDS = 5  # of a cross-validation that cannot leave out one result at a time
SPREAD = np.array([[0], [-BAND], [BAND]])
THINNEST = 1e-6  # of the results' scale: the width that `==` is given before any result has met it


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
    """The plain case, which the lessons use as it is. `Regression` and `Classifier` are those of a real study."""

    gp: GP
    warp: Warp
    x: Array  # a row for each result
    results: Array
    sample: Rows  # those that stand for all in the fit and the search: all, or a subsample of many
    _: KW_ONLY
    warm: tuple[float, ...] = ()  # what the next fit starts from: a checksum of the data, and the hyperparameters

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean and sd of the loss at each point, noise aside."""
        return self.gp.predict(x)

    def predict(self, x: Array) -> Prediction:
        """What many repeats average to."""
        return self.predict_results(*self.moments(x))

    def rating(self, outcome: Outcome, x: Array) -> Array:
        """The result to judge a setting by, where one result may be luck."""
        return self.warp.results(self.moments(x)[0])

    def predict_results(self, mean: Array, sd: Array) -> Prediction:
        """From the mean and sd of losses."""
        middle, *ends = self.warp.results(mean + SPREAD * sd)
        return Prediction(middle, np.minimum(*ends), np.maximum(*ends))  # when maximising, the lower loss is higher

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.warp.results(self.gp.draw(x, count, rng))

    def chance(self, outcome: Outcome, x: Array) -> Array:
        """The probability that a single result at each point meets the outcome's requirements."""
        return self.chance_on_average(outcome, x, self.gp.noise)

    def chance_on_average(self, outcome: Outcome, x: Array, noise: float = 0.0) -> Array:
        """The probability that the mean at each point, plus noise of variance `noise`, meets the requirements."""
        mean, sd = self.moments(x)
        spread, (low, high) = np.sqrt(sd**2 + noise + np.finfo(float).tiny), self.thresholds(outcome)
        return np.exp(log_between((low - mean) / spread, (high - mean) / spread)[0])

    def thresholds(self, outcome: Outcome) -> tuple[float, float]:
        """The least and the greatest warped loss that meets the outcome's requirements."""
        low, high = -_unrounded(-outcome.low, -self.results), _unrounded(outcome.high, self.results)
        if low == high:
            low, high = low + THINNEST * self.warp.scale * np.array([-0.5, 0.5])
        ends = np.array([low, high])
        low, high = np.sort(np.where(np.isfinite(ends), self.warp.losses(ends), self.warp.sign * ends))
        return float(low), float(high)

    def contenders(self, reachable: Mask) -> Rows:
        """The results that a proposal is to beat: those it can still reach, or without any, all."""
        rows = self.sample[reachable[self.sample]]
        return rows if len(rows) else self.sample

    def leaning(self, quantile: float, boldness: float) -> GP:
        """The posterior with this quantile of the losses as prior mean, and σ times `boldness`, if it has one."""
        return self.gp

    @property
    def outliers(self) -> Rows:
        """The results that have a noise variance of their own, since the others cannot explain them."""
        return np.zeros(0, int)

    @property
    def surprising_best(self) -> int | None:
        """The best result, if it would be an outlier but is believed until a replicate says otherwise."""
        return None

    def refits(self) -> Iterator[tuple[Rows, "Surrogate"]]:
        """Folds of the rows, each with a model fitted without it, if this one's kernel gives their results away."""
        return iter(())


def in_no_order(x: Array, results: Array) -> Rows:
    """The rows in an order that owes nothing to the one they came in, nor to which of some replicates was luckier."""
    return np.random.default_rng(0).permutation(np.argsort(as_bytes(np.column_stack([x, results]))))


def as_bytes(rows: Array) -> Array:
    """Each row as one value that can be sorted and compared."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def checksum_of(*arrays: Array) -> float:
    return float(zlib.crc32(b"".join(each.tobytes() for each in arrays)))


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

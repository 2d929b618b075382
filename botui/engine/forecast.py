"""Forecasting where an unfinished learning curve will end, from how the study's other curves went on.

Curves are compared at *rungs*, which are steps spaced evenly on a log scale up to the *horizon*, the length of the
longest complete curve. A curve's *level* at a rung is a robust summary of its latest losses there.

With zₖ a curve's warped level at rung k, and x its trial's features, each stretch between rungs has its own regression:

    zₖ₊₁ − zₖ = drift + momentum · (zₖ − zₖ₋₁) + reversion · zₖ + g(x, zₖ, zₖ − zₖ₋₁) + ε

Here g is a Gaussian process. A forecast chains these from a curve's last rung to the horizon. So no shape of curve is
assumed, and a stopped curve informs every stretch that it has run.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.warp import Warp
from botui.engine.numerics import whitener
from botui.engine.problem import LearningCurve

RUNG_RATIO = 1.5  # of each rung to the one before
RUNG_SPAN = 20  # rungs are added below the horizon until one is this many times shorter
LEVEL_WINDOW = 0.15  # the share of the steps up to a rung whose losses make its level
NON_FINITE_LOSS = 1e300  # the loss that stands for a value that is not finite

# A study has too few complete curves to fit these hyperparameters to. They gave the best forecasts over many jobs.
WARP_SHIFT = 0.45  # in distances from the best result to the lower quartile of the curves that end worse
SETTING_SCALE, LEVEL_SCALE, SLOPE_SCALE = 0.33, 1.5, 0.35  # the length scales of g along x, zₖ and zₖ − zₖ₋₁
NOISE_SHARE = 0.025  # the variance of ε, as a share of that of g
PRIOR_SD, PRIOR_SD_WEIGHT = 0.15, 2  # the prior estimate of g's standard deviation, and how many curves it is worth
PRIOR_MOMENTUM, MOMENTUM_SD = 0.8, 0.5  # the mean and the sd of the prior on momentum
REVERSION_SD = 0.5  # the sd of the prior on reversion, by which curves that trail at one rung can lead at the next

# A curve's initial gap is the distance from its first level to the best result. The usual one sets the warp's limits.
INITIAL_GAP_CURVES = 10  # the first curves, from all over the space, whose median initial gap is the usual one
MIN_WARP_SCALE = 0.01  # in usual initial gaps
MAX_LEVEL = 20  # usual initial gaps above the best result; a curve that is higher has diverged
MAX_CURVES = 100  # the latest curves that one regression uses


def rungs_to(horizon: int) -> tuple[int, ...]:
    """The steps at which curves of this length are compared, in rising order. The last is the horizon itself."""
    rungs = [horizon]
    while rungs[0] > max(horizon / RUNG_SPAN, 1):
        rungs.insert(0, min(round(rungs[0] / RUNG_RATIO), rungs[0] - 1))
    return tuple(rungs)


def levels_at_rungs(curve: LearningCurve, sign: int, rungs: tuple[int, ...]) -> tuple[float, ...]:
    """A curve's level at each rung that it has reached: the mean of the better half of its latest losses there.

    A loss is a value times `sign`.
    """
    steps, values = curve
    return _cached_levels(tuple(steps), tuple(values), sign, rungs)


@lru_cache(maxsize=1_000)  # every proposal goes through all curves
def _cached_levels(
    steps: tuple[int, ...], values: tuple[float, ...], sign: int, rungs: tuple[int, ...]
) -> tuple[float, ...]:
    """`levels_at_rungs` for a curve that is given as tuples, which can be keys of the cache."""
    losses = _without_spikes([sign * value for value in values])
    levels = []
    for rung in rungs[: bisect_right(rungs, steps[len(losses) - 1])]:
        end = bisect_left(steps, rung) + 1
        start = max(min(bisect_right(steps, (1 - LEVEL_WINDOW) * rung), end - 2), 0)  # two values at the least
        better_half = sorted(losses[start:end])[: (end - start + 1) // 2]
        levels.append(sum(better_half) / len(better_half))
    return tuple(levels)


def _without_spikes(raw_losses: Sequence[float]) -> list[float]:
    """The losses, with any that is above both its neighbours replaced by their mean.

    A last loss that rises may turn out to be such a spike, so it is left out.
    """
    losses = np.nan_to_num(raw_losses, nan=NON_FINITE_LOSS).clip(-NON_FINITE_LOSS, NON_FINITE_LOSS)
    before, middle, after = losses[:-2], losses[1:-1], losses[2:]
    smoothed = losses.copy()
    smoothed[1:-1] = np.where(middle > np.maximum(before, after), (before + after) / 2, middle)
    ends_in_rise = len(losses) > 1 and losses[-1] > losses[-2]
    return (smoothed[:-1] if ends_in_rise else smoothed).tolist()


class RungRegression:
    """Predicts the change of a curve's warped level from one rung to the next, by universal kriging."""

    def __init__(self, x: Array, categorical: Mask, z: Array, prior_momentum: float) -> None:
        """Fit to curves with features `x`. A row of `z` has a curve's levels at the rungs k − 1, k and k + 1."""
        count, d = x.shape
        before, level, after = z.T
        slope = level - before
        scales = np.append(np.full(d, SETTING_SCALE * d**0.5), [LEVEL_SCALE, SLOPE_SCALE])
        self._kernel = Kernel(matern52, np.diag(scales**-2), 1.0, np.append(categorical, [False, False]))
        self._inputs = np.column_stack([x, level, slope])
        self._whitener = whitener(self._kernel(self._inputs, self._inputs) + NOISE_SHARE * np.eye(count))

        # The linear trend, by generalised least squares with a prior on momentum and reversion.
        self._basis = self._whitener @ np.column_stack([np.ones(count), slope, level])
        changes = self._whitener @ (after - level - prior_momentum * slope)
        prior_precision = np.diag([0, (PRIOR_SD / MOMENTUM_SD) ** 2, (PRIOR_SD / REVERSION_SD) ** 2])
        self._weight_covariance = np.linalg.inv(self._basis.T @ self._basis + prior_precision)  # in units of s²
        weights = self._weight_covariance @ self._basis.T @ changes
        self.drift, self.momentum, self.reversion = weights[0], prior_momentum + weights[1], weights[2]

        # The process g takes what the trend leaves, which also gives its variance s².
        self._residuals = changes - self._basis @ weights
        misfit = self._residuals @ self._residuals + weights @ prior_precision @ weights
        self._variance = (PRIOR_SD_WEIGHT * PRIOR_SD**2 + misfit) / (PRIOR_SD_WEIGHT + count - 1)

    def predict_change(self, x: Array, level: Array, slope: Array) -> tuple[Array, Array]:
        """The mean and variance of zₖ₊₁ − zₖ, for curves with features `x`, a `level` zₖ and a `slope` zₖ − zₖ₋₁."""
        v = self._whitener @ self._kernel(self._inputs, np.column_stack([x, level, slope]))
        unexplained = np.column_stack([np.ones(len(x)), slope, level]) - v.T @ self._basis
        trend_share = np.sum(unexplained @ self._weight_covariance * unexplained, axis=1)
        share = 1 + NOISE_SHARE - np.sum(v**2, axis=0) + trend_share
        trend = self.drift + self.momentum * slope + self.reversion * level
        return trend + self._residuals @ v, self._variance * share


@dataclass(frozen=True)
class Forecaster:
    """Forecasts the final result of unfinished curves, by a chain of regressions from rung to rung."""

    warp: Warp  # from levels to z; it puts the best result at 0
    max_level: float  # higher levels count as this
    x: Array  # the features of the curves that were fitted
    z: Array  # the warped levels of those curves, a column for each rung, with NaN past a curve's end
    regressions: list[RungRegression]  # one from each rung to the next, from the second on, since a slope takes two

    @classmethod
    def fit(cls, x: Array, categorical: Mask, curves: Sequence[Sequence[float]], best: float) -> "Forecaster":
        """Fit to some curves' levels, their features and the `best` loss. A complete curve's last level is its loss."""
        initial_gaps = [abs(levels[0] - best) for levels in curves[:INITIAL_GAP_CURVES] if levels[0] < NON_FINITE_LOSS]
        usual_gap = float(np.median(initial_gaps or [0])) or abs(best) or 1.0
        regrets = [levels[-1] - best for levels in curves if best < levels[-1] < NON_FINITE_LOSS]
        scale = max(float(np.quantile(regrets or [usual_gap], 0.25)), MIN_WARP_SCALE * usual_gap)
        warp = Warp(1, centre=best, scale=scale, shift=WARP_SHIFT)
        max_level = best + MAX_LEVEL * usual_gap

        padded = np.full((len(curves), max(map(len, curves))), np.nan)
        for row, levels in zip(padded, curves, strict=True):
            row[: len(levels)] = levels
        z = warp.losses(np.minimum(padded, max_level))
        regressions = []
        for rung in range(1, z.shape[1] - 1):
            rows = np.flatnonzero(~np.isnan(z[:, rung + 1]))[-MAX_CURVES:]
            momentum = PRIOR_MOMENTUM if rung > 1 else 0  # the first steps of a training are like no others
            regressions.append(RungRegression(x[rows], categorical, z[rows, rung - 1 : rung + 2], momentum))
        return cls(warp, max_level, x, z, regressions)

    def predict_final(self, x: Array, curves: Sequence[Sequence[float]]) -> tuple[Array, Array]:
        """The mean and sd of each curve's final warped loss, from its features and its levels at two rungs or more."""
        last_rungs = np.array([len(levels) - 1 for levels in curves])
        before, level = self.warp.losses(np.minimum([levels[-2:] for levels in curves], self.max_level)).T
        slope = level - before
        covariances = np.zeros((len(x), 2, 2))  # of each curve's level and slope
        for rung, regression in enumerate(self.regressions, 1):
            if (due := last_rungs <= rung).any():
                slope[due], variance = regression.predict_change(x[due], level[due], slope[due])
                level[due] += slope[due]
                reversion, momentum = regression.reversion, regression.momentum
                jacobian = np.array([[1 + reversion, momentum], [reversion, momentum]])
                covariances[due] = jacobian @ covariances[due] @ jacobian.T + variance[:, None, None]
        return level, np.sqrt(covariances[:, 0, 0])

    def count_precedents(self, x: Array, levels: Sequence[float]) -> float:
        """How many fitted curves have gone on from where this one is. Each counts by similarity and how far it went.

        Settings differ in units of the complete curves' spread, so no curve is a precedent for a new number of epochs.
        """
        reached = len(levels)
        offsets = self.z[:, reached - 2 : reached] - self.warp.losses(np.minimum(levels[-2:], self.max_level))
        spreads = np.ptp(self.x[~np.isnan(self.z[:, -1])], axis=0) + np.finfo(float).eps
        squared = np.sum((offsets / SLOPE_SCALE) ** 2, axis=1) + np.mean(((self.x - x) / spreads) ** 2, axis=1)
        share_of_rest_run = np.mean(~np.isnan(self.z[:, reached:]), axis=1)
        return float(np.nan_to_num(np.exp(-squared / 2)) @ share_of_rest_run)

"""What is believed about the hyperparameters θ before any result.

θ = (ln n²/s², ln shift, logit rough, logit grain, entries of Θ, ln ℓ of each likeness). The kernel's matrix of inverse
squared length scales is M = exp(−2Θ). So the diagonal of Θ holds ln ℓ, and the rest rotates the axes along a valley.

The most probable kernel, noise and warp for some results. `priors.py` says what θ holds.

The variance s² has a closed form, so it is no part of θ, and all here is in units of it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.gp import GP
from botui.engine.model.kernels import OPTION_GAP, SAME, Blend, Kernel, Levels, Likeness, rbf, squared_distances
from botui.engine.model.warp import log_warped
from botui.engine.numerics import whitener

NOISE, SHIFT, ROUGH, GRAIN, SCALES = range(5)  # places in θ; the last is that of the first entry of Θ
MAX_ROTATED = 10  # ranges; with more, there are too many pairs to learn from a modest budget
DECIMALS = 3  # of θ, which the study's file holds for every trial

LENGTH, OPTION_LENGTH = 0.27, 0.18  # the usual ℓ, times the root of the number of parameters: distances grow by that
SHARED_SD = 0.6  # of ln ℓ: length scales tend to be long or short together

# Of described options. Weights are 1/ℓ², in that of plain options.
OVERALL, RELEVANT = 0.55, 0.4  # the weights of the two likenesses, if descriptors told everything
HALF_TOLD, LEAST_UNTOLD = 10, 0.07  # so many descriptors leave half the weight to the names, and any leave this share
SHORTLIST, FEWNESS = 12, 0.8  # with fewer options than this, likeness weighs less, by this power
FEWEST_FELT = 3  # parameters. An option alone still varies in several ways


class Normal(NamedTuple):
    """Cut off below and above."""

    mean: float
    sd: float
    low: float
    high: float


@dataclass(frozen=True)
class Prior:
    """A normal distribution over θ, within bounds."""

    mean: Array
    precision: Array
    low: Array
    high: Array
    pairs: tuple[Rows, Rows]  # the row and column in Θ of each entry of θ[scales]

    @property
    def start(self) -> Array:
        """The most probable θ, where a fresh fit starts."""
        return self.mean.clip(self.low, self.high)

    @property
    def scales(self) -> slice:
        return slice(SCALES, SCALES + len(self.pairs[0]))

    @property
    def likenesses(self) -> slice:
        return slice(self.scales.stop, None)

    def bounded(self, place: int, low: float, high: float) -> "Prior":
        """With other bounds on one entry."""
        lows, highs = self.low.copy(), self.high.copy()
        lows[place], highs[place] = low, high
        return replace(self, low=lows, high=highs)

    def rounded(self, theta: Array) -> Array:
        """Within the bounds, and as short as the study's file is to hold it."""
        return theta.clip(self.low, self.high).round(DECIMALS)

    def least(self, place: int) -> "Prior":
        """With one entry held at its lower bound."""
        return self.bounded(place, self.low[place], self.low[place])


def prior(
    categorical: Mask, coarse: Mask, described: Mapping[int, tuple[int, int]] | None = None, stepped: int = 0
) -> Prior:
    """`described` has the numbers of options and of descriptors, for each column that has likenesses.

    `stepped` is the number of ordered columns whose levels also lie apart as options do.
    """
    d, ranges = len(categorical), np.flatnonzero(~categorical)
    first, second = np.nonzero(~np.tri(len(ranges) if len(ranges) <= MAX_ROTATED else 0, dtype=bool))
    pairs = np.append(np.arange(d), ranges[first]), np.append(np.arange(d), ranges[second])
    choices = {column: _described(d, *shape) for column, shape in (described or {}).items()}
    entries = [
        Normal(mean=-6, sd=4, low=-23, high=2),  # noise: from 10⁻¹⁰ of s², which is as good as exact, to 7 times s²
        Normal(mean=0.5, sd=5, low=-9, high=6),  # shift: from a plain logarithm to no warp
        Normal(mean=-2, sd=3, low=-16, high=5),  # roughness
        Normal(mean=-9, sd=4, low=-30, high=2),  # grain
        *(choices[i][0] if i in choices else _length_scale(d, categorical[i], coarse[i]) for i in range(d)),
        *(Normal(mean=0, sd=1 / d, low=-3, high=3) for _ in first),  # rotations
        *(each for _, *likenesses in choices.values() for each in likenesses),
        *[Normal(mean=_length_scale(d, True, False).mean + 1, sd=0.8, low=-5, high=6)] * stepped,
    ]
    return _joint(entries, np.r_[SCALES : SCALES + d, SCALES + len(pairs[0]) : len(entries)], pairs)


def classifier_prior(categorical: Mask, coarse: Mask) -> Prior:
    """The prior of a classifier, whose θ is the probit of its base rate, ln s², and ln ℓ for each feature.

    The base rate leans towards the worse value, since a search pushes towards the side where a requirement fails.
    """
    d = len(categorical)
    lengths = [_length_scale(d, *each) for each in zip(categorical, coarse, strict=True)]
    entries = [Normal(mean=0.2, sd=0.4, low=-3, high=3), Normal(mean=1.5, sd=1.3, low=-4, high=8)]
    entries += [each._replace(mean=each.mean + 0.5, sd=0.6 * each.sd) for each in lengths]
    return _joint(entries, np.arange(2, 2 + d), (np.arange(d), np.arange(d)))


def _joint(entries: list[Normal], lengths: Rows, pairs: tuple[Rows, Rows]) -> Prior:
    """The entries are independent, but for those that are length scales."""
    mean, sd, low, high = np.array(entries, float).T
    covariance = np.diag(sd**2)
    covariance[np.ix_(lengths, lengths)] += SHARED_SD**2
    return Prior(mean.round(DECIMALS), np.linalg.inv(covariance), low, high, pairs)


def _length_scale(d: int, categorical: bool, coarse: bool) -> Normal:
    """Options say little about their scale, so its prior is firm. A range of a few levels can show no fine detail."""
    if categorical:
        return Normal(mean=math.log(OPTION_LENGTH * math.sqrt(d)), sd=0.4, low=-5, high=6)
    return Normal(mean=math.log(LENGTH * math.sqrt(d) * (2 if coarse else 1)), sd=1, low=-5, high=6)


def _described(d: int, options: int, descriptors: int) -> list[Normal]:
    """The length scales of a choice's names, its likeness in all descriptors, and that in the relevant ones.

    A few descriptors leave much untold, so on a short list no option is to be written off for its looks alone.
    """
    untold = max(HALF_TOLD / (HALF_TOLD + descriptors) * min(2 * SHORTLIST / options, 1), LEAST_UNTOLD)
    told = (1 - untold) * min(options / SHORTLIST, 1) ** FEWNESS
    length = OPTION_LENGTH * math.sqrt(max(d, FEWEST_FELT))
    weights = untold, OVERALL * told, RELEVANT * told
    return [Normal(mean=math.log(length / math.sqrt(each)), sd=0.55, low=-5, high=6) for each in weights]


MAX_STEPS = 20
LONGEST_STEP = 2  # along any entry of θ
BACKTRACKS = 0.35 ** np.arange(4)  # the shares of a step that are tried in turn
DAMPING = 0.1
TOLERANCE = 0.1  # a step that promises to lower the cost by less than this is not taken


@dataclass(frozen=True)
class Data:
    x: Array
    regrets: Array  # results, with the best at 0 and a typical one at 1
    categorical: Mask
    quantile: float  # the prior mean is this quantile of the losses
    prior: Prior
    likenesses: tuple[Likeness | Levels, ...] = ()

    def without(self, rows: Mask) -> "Data":
        return replace(self, x=self.x[~rows], regrets=self.regrets[~rows])

    @cached_property
    def unlikeness(self) -> Array:
        """The squared distances between the rows, by each likeness."""
        return np.reshape([each(self.x, self.x) for each in self.likenesses], (-1, len(self.x), len(self.x)))

    @cached_property
    def lifted(self) -> Array:
        """The regrets for the warp's Jacobian. Left at 0, the best result would reward an ever smaller shift."""
        return np.maximum(self.regrets, self.regrets[self.regrets > 0].min(initial=1.0))

    @cached_property
    def mean_row(self) -> int:
        """The row whose loss is the prior mean."""
        return self.row_at(self.quantile)

    def row_at(self, quantile: float) -> int:
        return int(np.argsort(self.regrets)[round(quantile * (len(self.regrets) - 1))])

    def distance_gradients(self, weights: Array) -> Array:
        """Σⱼ weightsᵢⱼ · ∂r²ᵢⱼ/∂M, for each point i and each free entry of M.

        For the entry (p, q) that derivative is (xᵢₚ − xⱼₚ)(xᵢq − xⱼq). Multiplied out, its sums are matrix products.
        """
        p, q = self.prior.pairs
        x = self.x - self.x[self.regrets.argmin()]  # keeps the terms small that cancel
        products, weighted = x[:, p] * x[:, q], weights @ x
        sums = weights.sum(axis=1)[:, None] * products + weights @ products
        sums -= x[:, p] * weighted[:, q] + x[:, q] * weighted[:, p]
        for column in np.flatnonzero(self.categorical):
            sums[:, column] = OPTION_GAP * np.einsum("ij,ij->i", weights, x[:, column, None] != x[:, column])
        return sums * np.where(p == q, 1, 2)  # M is symmetric, so an entry off the diagonal is there twice


class Fit:
    """One value of θ, and its cost: minus the log of its posterior density, up to a constant."""

    def __init__(self, data: Data, theta: Array) -> None:
        self.data, self.theta = data, theta
        n, d = data.x.shape
        self.noise, self.shift = np.exp(theta[[NOISE, SHIFT]]).tolist()
        rough, grain = (1 / (1 + np.exp(-theta[[ROUGH, GRAIN]]))).tolist()
        self.losses = log_warped(data.regrets, self.shift)

        log_scales = np.zeros((d, d))  # Θ
        log_scales[data.prior.pairs] = log_scales[data.prior.pairs[::-1]] = theta[data.prior.scales]
        self._log_lengths, self._axes = np.linalg.eigh(log_scales)
        self._inverse_squared_scales = self._axes * np.exp(-2 * self._log_lengths) @ self._axes.T
        self._blend = Blend(rough, grain)
        self._squared = squared_distances(data.x, data.x, data.categorical, self._inverse_squared_scales)
        self._weights = np.exp(-2 * theta[data.prior.likenesses])
        for weight, squared in zip(self._weights, data.unlikeness, strict=True):
            self._squared += weight * squared
        self._correlation, self._slope = self._blend(self._squared)

        self.covariance = self._correlation + self.noise * np.eye(n)
        self.whitener = whitener(self.covariance)
        self._residuals = self.whitener @ (self.losses - self.losses[data.mean_row])
        self._variance = float(self._residuals @ self._residuals) / n or 1.0

        offset = theta - data.prior.mean
        self._prior_gradient = data.prior.precision @ offset
        log_likelihood = np.log(self.whitener.diagonal()).sum() - n / 2 * np.log(self._variance)
        log_jacobian = -np.log(data.lifted + self.shift).sum()
        log_prior = -offset @ self._prior_gradient / 2
        self.cost = -(log_likelihood + log_jacobian + log_prior)

    @cached_property
    def gp(self) -> GP:
        """The exact posterior, with the prior mean that the data ask for."""
        likenesses = dict(zip(self.data.likenesses, self._weights, strict=True))
        kernel = Kernel(self._blend, self._inverse_squared_scales, 1.0, self.data.categorical, likenesses)
        mean, ones = self.losses[self.data.mean_row], self.whitener.sum(axis=1)
        unscaled = GP(kernel, self.noise, mean, self.data.x, self.whitener, self._residuals, ones)
        return unscaled.with_prior(mean, self._variance)

    def likeliest_prior(self) -> tuple[float, float]:
        """The prior mean and s² that lean neither way, by generalised least squares."""
        ones = self.whitener.sum(axis=1)
        return self._prior_moved(ones @ self._residuals / (ones @ ones))

    def prior_at(self, quantile: float) -> tuple[float, float]:
        """A prior mean at this quantile of the losses, and the s² that goes with it."""
        return self._prior_moved(self.losses[self.data.row_at(quantile)] - self.losses[self.data.mean_row])

    def _prior_moved(self, change: float) -> tuple[float, float]:
        variance = float(np.mean((self._residuals - change * self.whitener.sum(axis=1)) ** 2)) or self._variance
        return self.losses[self.data.mean_row] + change, variance

    def derivatives(self) -> tuple[Array, Array]:
        """The cost's gradient, and in place of its Hessian the average information, ½ (K′α)ᵀ K⁻¹ (K′α) / s²."""
        data, residuals, variance = self.data, self._residuals, self._variance
        alpha = self.whitener.T @ residuals  # K⁻¹(y − m)
        cost_by_k = (self.whitener.T @ self.whitener - np.outer(alpha, alpha / variance)) / 2
        rough, grain, same = self._blend.rough, self._blend.grain, self._squared < SAME
        k_by_rough = (1 - rough) * (self._correlation - grain * same - (1 - grain) * rbf(self._squared)[0])
        k_by_grain = grain * (same - self._correlation)
        y_by_shift = -data.regrets / (np.maximum(data.regrets, 0) + self.shift)
        y_by_shift -= y_by_shift[data.mean_row]
        m_by_scales = self._m_by_scales()
        k_by_likenesses = -2 * self._weights[:, None, None] * data.unlikeness * self._slope

        gradient = self._prior_gradient.copy()
        gradient[NOISE] += self.noise * cost_by_k.trace()
        gradient[SHIFT] += alpha @ y_by_shift / variance + np.sum(self.shift / (data.lifted + self.shift))
        gradient[ROUGH] += np.vdot(cost_by_k, k_by_rough)
        gradient[GRAIN] += np.vdot(cost_by_k, k_by_grain)
        gradient[data.prior.scales] += m_by_scales @ data.distance_gradients(cost_by_k * self._slope).sum(axis=0)
        gradient[data.prior.likenesses] += np.einsum("lij,ij->l", k_by_likenesses, cost_by_k)

        effects = np.empty((len(self.theta), len(alpha)))  # K′α for each entry of θ; the shift acts through y instead
        effects[NOISE] = self.noise * alpha
        effects[SHIFT] = -2 * y_by_shift
        effects[ROUGH] = k_by_rough @ alpha
        effects[GRAIN] = k_by_grain @ alpha
        effects[data.prior.scales] = m_by_scales @ data.distance_gradients(self._slope * alpha).T
        effects[data.prior.likenesses] = k_by_likenesses @ alpha
        effects = effects @ self.whitener.T
        effects -= np.outer(effects @ residuals, residuals / (len(alpha) * variance))  # less what s² absorbs
        return gradient, effects @ effects.T / (2 * variance) + data.prior.precision

    def _m_by_scales(self) -> Array:
        """∂M/∂Θ: the derivative of a matrix exponential, by the formula of Daleckii and Krein."""
        logs, (p, q) = self._log_lengths, self.data.prior.pairs
        if len(p) == len(logs):  # no rotation
            return np.diag(-2 * self._inverse_squared_scales.diagonal())
        gaps = np.abs(logs[:, None] - logs) + 1e-12
        divided_differences = -2 * np.exp(-logs[:, None] - logs) * np.sinh(gaps) / gaps
        entries = self._axes[p][:, :, None] * self._axes[q][:, None, :]  # each entry, in the basis of the axes
        symmetric = (entries + entries.transpose(0, 2, 1)) * np.where(p == q, 0.5, 1)[:, None, None]
        return (symmetric * divided_differences).reshape(len(p), -1) @ entries.reshape(len(p), -1).T


def most_probable(fit: Fit, steps: int = MAX_STEPS) -> Fit:
    """Damped Newton steps within the prior's bounds. From the last fit, a few are enough."""
    data, low, high = fit.data, fit.data.prior.low, fit.data.prior.high
    if not data.regrets.any():  # results that are all the same say nothing about θ
        return fit
    for _ in range(steps):
        gradient, curvature = fit.derivatives()
        free = np.where(gradient > 0, fit.theta > low, fit.theta < high)  # not pressed against a bound
        step = -np.linalg.solve(curvature * np.outer(free, free) + DAMPING * np.eye(len(free)), gradient * free)
        if not -gradient @ step > TOLERANCE:
            break
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        tries = (Fit(data, data.prior.rounded(fit.theta + share * step)) for share in BACKTRACKS)
        if not (better := next((each for each in tries if each.cost < fit.cost), None)):
            break
        fit = better
    return fit

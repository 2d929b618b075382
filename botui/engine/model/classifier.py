"""The model of an outcome that takes two values, such as pass and fail: a Gaussian process with a probit likelihood.

A result is the worse value if f(x) + ε > 0, where ε is a standard normal. Expectation propagation (Rasmussen and
Williams 2006, section 3.6) stands a Gaussian observation, its "site", in for each result. So f's posterior is an
ordinary `GP` with a noise of 1, and every acquisition term applies to it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.goals import Outcome
from botui.engine.model.gp import GP, POOL, InducingPoints, subsample
from botui.engine.model.hyperparameters import DAMPING, TOLERANCE, classifier_prior
from botui.engine.model.kernels import Kernel, Levels, Likeness, matern52, squared_distances
from botui.engine.model.surrogate import SPREAD, Prediction, Surrogate, checksum_of, in_no_order
from botui.engine.model.warp import Probit
from botui.engine.numerics import log_cdf, whitener
from botui.engine.space.encoding import Encoding

SWEEPS = 12  # the most rounds of expectation propagation, and likewise the most steps of the hyperparameters


@dataclass(frozen=True, kw_only=True)
class Classifier(Surrogate):
    """A surrogate for an outcome with two values. It predicts their mean: for pass and fail, the chance of a pass."""

    sites: Array  # the mean and the variance of each result's site

    def predict(self, x: Array) -> Prediction:
        mean, sd = self.gp.predict(x)
        ends = self.warp.results(mean + SPREAD[1:] * sd)
        middle = self.warp.results(mean / np.hypot(1, sd))
        return Prediction(middle, np.minimum(ends.min(axis=0), middle), np.maximum(ends.max(axis=0), middle))

    def predict_results(self, mean: Array, sd: Array) -> Prediction:
        """The band of one result holds each value that is not too unlikely for a ±2σ band."""
        z = mean / np.maximum(sd, np.finfo(float).tiny)
        ends = self.warp.results(np.where(z + SPREAD[1:] > 0, np.inf, -np.inf))
        return Prediction(self.warp.results(z), ends.min(axis=0), ends.max(axis=0))

    def thresholds(self, outcome: Outcome) -> tuple[float, float]:
        better, worse = outcome.meets(self.warp.results(np.array([-np.inf, np.inf])))
        return -np.inf if better else 0.0, np.inf if worse else 0.0

    def rating(self, outcome: Outcome, x: Array) -> Array:
        """For a requirement, the likelier of the two values, since only they can meet it."""
        if not outcome.requirements:
            return self.predict(x).mean
        return self.warp.results(np.where(self.gp.mean(x) > 0, np.inf, -np.inf))

    @cached_property
    def left_out(self) -> Array:
        """The mean and sd of f + ε at each result, given the others: the cavities of expectation propagation."""
        mean, sd = self.gp.predict(self.x)
        mean, variance = _cavities(mean, sd**2, 1 / self.sites[1], self.sites[0] / self.sites[1])
        return np.array([mean, np.sqrt(variance + 1)])

    @cached_property
    def beats_base_rate(self) -> bool:
        """Whether it predicts each result from the others clearly better than one chance for all settings does."""
        sides, (mean, sd) = np.sign(self.warp.losses(self.results)), self.left_out
        counts = np.unique(sides, return_counts=True)[1]
        gain = log_cdf(sides * mean / sd)[0].sum() - counts @ np.log(counts / len(sides))
        return bool(gain > np.log(len(sides)))


def fit_classifier(
    features: Encoding, x: Array, results: Array, warp: Probit, warm: tuple[float, ...] = ()
) -> Classifier:
    """The hyperparameters are θ = (the probit of the base rate, ln s², and ln ℓ for each feature), from `warm`."""
    sides, order = np.sign(warp.losses(results)), in_no_order(x, results)
    sample = order[subsample(x[order], features.categorical, int(sides[order].argmin()))]
    prior, checksum = classifier_prior(features.categorical, features.coarse), checksum_of(x[sample], sides[sample])
    is_warm = len(warm) == 1 + len(prior.mean)
    theta = prior.rounded(np.array(warm[1:])) if is_warm else prior.mean
    sites = np.zeros((2, len(sample)))
    for _ in range(0 if is_warm and warm[0] == checksum else SWEEPS):
        gp = _prior_process(features, theta)
        inducing = InducingPoints(gp, x[sample])
        sites = _propagated(inducing, x[sample], sides[sample], sites)
        gradient, curvature = _derivatives(gp, x[sample], sites)
        gradient += prior.precision @ (theta - prior.mean)
        step = -np.linalg.solve(curvature + prior.precision + DAMPING * np.eye(len(theta)), gradient)
        if not -gradient @ step > TOLERANCE / 4:
            break
        theta = prior.rounded(theta + step / max(1, np.abs(step).max()))

    inducing = InducingPoints(_prior_process(features, theta), x[sample])
    rows = order[np.isin(order, sample) | (np.arange(len(x)) < POOL)]  # more would add little but time
    precisions, shifts = _propagated(inducing, x[rows], sides[rows], np.zeros((2, len(rows))))
    sites = np.array([np.zeros(len(x)), np.full(len(x), np.inf)])
    sites[:, rows] = inducing.prior.prior_mean + shifts / precisions, 1 / precisions
    gp = replace(inducing.posterior(inducing.evidence(x[rows], *sites[:, rows])), noise=1.0)
    warm = (checksum, *theta.tolist())
    return Classifier(gp, warp, x, results, sample, warm=warm, sites=sites)


def _prior_process(features: Encoding, theta: Array) -> GP:
    """Described options lie apart by their descriptors as much as by their names."""
    weights, variance = np.exp(-2 * theta[2:]), float(np.exp(theta[1]))
    weights[list(features.described)] /= 2
    likenesses: dict[Likeness | Levels, float] = {
        each.overall: weights[column] for column, each in features.described.items()
    }
    kernel = Kernel(matern52, np.diag(weights), variance, features.categorical, likenesses)
    return GP.prior(kernel, 0.0, float(theta[0]) * (1 + variance) ** 0.5)


def _propagated(inducing: InducingPoints, x: Array, sides: Array, sites: Array) -> Array:
    """Each site's precision, and that times its mean less the prior's, by parallel damped updates from `sites`."""
    prior, v = inducing.prior, inducing.projected(x)
    unexplained = np.maximum(prior.kernel.variance - np.sum(v**2, axis=0), 0)
    for _ in range(SWEEPS):
        through = sites / (1 + sites[0] * unexplained)  # what a site says of the inducing points
        u = whitener(np.eye(len(v)) + v * through[0] @ v.T) @ v
        mean, variance = _cavities(u.T @ (u @ through[1]), np.sum(u**2, axis=0), *through)
        variance = variance + unexplained
        spread = np.sqrt(1 + variance)
        z = sides * (prior.prior_mean + mean) / spread
        slope = log_cdf(z)[1]
        bend = np.clip(slope * (z + slope), np.finfo(float).eps, 1) / spread**2
        change = np.array([bend, sides * slope / spread + bend * mean]) / (1 - bend * variance) - sites
        sites = sites + 0.7 * change
        if np.max(np.abs(change[0]) * variance / (1 + sites[0] * variance)) < TOLERANCE / 4:
            break
    return sites


def _cavities(mean: Array, variance: Array, precision: Array, shift: Array) -> tuple[Array, Array]:
    """The mean and variance of f at each result, with that result's own site divided out."""
    without = variance / np.maximum(1 - variance * precision, np.finfo(float).eps)
    return mean + without * (precision * mean - shift), without


def _derivatives(prior: GP, x: Array, sites: Array) -> tuple[Array, Array]:
    """The gradient by θ of minus the log evidence, and its average information. The sites count as observations."""
    kernel, root = prior.kernel, np.sqrt(sites[0])
    correlation, slope = matern52(kernel.squared_distances(x, x))
    whiten = whitener(np.eye(len(x)) + kernel.variance * correlation * np.outer(root, root)) * root
    alpha, ones = whiten.T @ (whiten @ (sites[1] / sites[0])), np.ones(len(x))
    cost_by_k = (whiten.T @ whiten - np.outer(alpha, alpha)) / 2
    k_by_theta = [kernel.variance * correlation]
    for column in range(x.shape[1]):
        k_by_theta.append(-2 * kernel.variance * slope * _along(kernel, x, column))
    gradient = np.array([0, *(np.vdot(cost_by_k, each) for each in k_by_theta)])
    mean_by_theta = np.r_[
        (1 + kernel.variance) ** 0.5, prior.prior_mean / (2 + 2 / kernel.variance), np.zeros(x.shape[1])
    ]
    effects = np.array([0 * ones, *(each @ alpha for each in k_by_theta)]) @ whiten.T
    curvature = effects @ effects.T / 2 + np.outer(mean_by_theta, mean_by_theta) * np.sum((whiten @ ones) ** 2)
    return gradient - mean_by_theta * alpha.sum(), curvature


def _along(kernel: Kernel, x: Array, column: int) -> Array:
    """One feature's part of the squared distances."""
    categorical: Mask = kernel.categorical[[column]]
    weight = kernel.inverse_squared_scales[column, column]
    squared = squared_distances(x[:, [column]], x[:, [column]], categorical, np.array([[weight]]))
    return squared + sum(weight * each(x, x) for each in kernel.likenesses if each.column == column)

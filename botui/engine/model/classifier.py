"""The surrogate of an outcome with two values, such as pass and fail: a Gaussian process with a probit likelihood.

A result is the worse value if f(x) + ε > 0, where ε is a standard normal. Expectation propagation (Rasmussen and
Williams 2006, section 3.6) replaces each result by a Gaussian observation, called its *site*. So f's posterior is an
ordinary `GP` with a noise variance of 1, and every acquisition term applies to it.

In this module a result's *label* is +1 for the worse value and −1 for the better.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array
from botui.core.fits import WarmStart
from botui.core.goals import Outcome
from botui.engine.model.gp import GP, POOL_SIZE, InducingPoints, subsample
from botui.engine.model.hyperparameters import DAMPING, TOLERANCE
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.priors import classifier_prior
from botui.engine.model.surrogate import BAND_OFFSETS, Prediction, Surrogate, canonical_shuffle, checksum_of
from botui.engine.model.trend import Trend
from botui.engine.model.warp import Probit
from botui.engine.numerics import log_cdf, whitener
from botui.engine.space.distances import ColumnDistance, squared_distances
from botui.engine.space.encoding import Encoding

MAX_SWEEPS = 12  # rounds of expectation propagation
MAX_NEWTON_STEPS = 12  # steps of the hyperparameters
SITE_UPDATE_SHARE = 0.7  # the share of its change that a site takes in one sweep, which damps the parallel updates


@dataclass(frozen=True, kw_only=True)
class Classifier(Surrogate):
    """A surrogate for an outcome with two values. It predicts their mean: for pass and fail, the chance of a pass."""

    sites: Array  # two rows: the mean and the variance of each result's site

    def predict(self, x: Array) -> Prediction:
        """The mean of the two values at each point, weighted by their chances, with the band that f's ±2σ gives."""
        mean, sd = self.gp.predict(x)
        ends = self.warp.results(mean + BAND_OFFSETS[1:] * sd)
        middle = self.warp.results(mean / np.hypot(1, sd))
        return Prediction(middle, np.minimum(ends.min(axis=0), middle), np.maximum(ends.max(axis=0), middle))

    def predict_results(self, mean: Array, sd: Array) -> Prediction:
        """The prediction of single results from the mean and sd of f + ε. A band holds each value that is within 2σ."""
        z = mean / np.maximum(sd, np.finfo(float).tiny)
        ends = self.warp.results(np.where(z + BAND_OFFSETS[1:] > 0, np.inf, -np.inf))
        return Prediction(self.warp.results(z), ends.min(axis=0), ends.max(axis=0))

    def thresholds(self, outcome: Outcome) -> tuple[float, float]:
        """The interval of f + ε in which a result meets the outcome's requirements. The two values part at 0."""
        better_meets, worse_meets = outcome.meets(self.warp.results(np.array([-np.inf, np.inf])))
        return -np.inf if better_meets else 0.0, np.inf if worse_meets else 0.0

    def fitted_results(self, outcome: Outcome, x: Array) -> Array:
        """The predicted mean at each point or, for a required outcome, the likelier of the two values."""
        if not outcome.requirements:
            return self.predict(x).mean
        # Only the two values themselves, and no mean of them, can be said to meet a requirement.
        return self.warp.results(np.where(self.gp.mean(x) > 0, np.inf, -np.inf))

    @cached_property
    def left_out(self) -> Array:
        """The mean and sd of f + ε at each result given the other results, in two rows, from the cavities."""
        mean, sd = self.gp.predict(self.x)
        site_means, site_variances = self.sites
        mean, variance = _cavities(mean, sd**2, 1 / site_variances, site_means / site_variances)
        return np.array([mean, np.sqrt(variance + 1)])

    @cached_property
    def beats_base_rate(self) -> bool:
        """Whether the classifier predicts each result from the others clearly better than a constant chance does."""
        labels = np.sign(self.warp.losses(self.results))
        mean, sd = self.left_out
        _, counts = np.unique(labels, return_counts=True)
        log_likelihood_gain = log_cdf(labels * mean / sd)[0].sum() - counts @ np.log(counts / len(labels))
        return bool(log_likelihood_gain > np.log(len(labels)))


def fit_classifier(
    features: Encoding, x: Array, results: Array, warp: Probit, warm_start: WarmStart = (), trend: Trend | None = None
) -> Classifier:
    """Fit a classifier to results that take the two values of `warp`, beginning from any `warm_start`."""
    labels = np.sign(warp.losses(results))
    order = canonical_shuffle(x, results)
    sample = order[subsample(x[order], features.categorical, centre=int(labels[order].argmin()))]
    checksum = checksum_of(x[sample], labels[sample])
    theta = _most_probable_theta(features, x[sample], labels[sample], warm_start, checksum, trend)

    inducing = InducingPoints(_prior_process(features, theta, trend), x[sample])
    rows = order[np.isin(order, sample) | (np.arange(len(x)) < POOL_SIZE)]  # more would add little but time
    precisions, weighted_means = _expectation_propagation(inducing, x[rows], labels[rows], np.zeros((2, len(rows))))
    sites = np.array([np.zeros(len(x)), np.full(len(x), np.inf)])  # a result that is left out says nothing
    sites[:, rows] = inducing.prior.prior_means(x[rows]) + weighted_means / precisions, 1 / precisions
    gp = replace(inducing.posterior(inducing.statistics(x[rows], *sites[:, rows])), noise=1.0)
    return Classifier(gp, warp, x, results, sample, warm_start=(checksum, *theta.tolist()), sites=sites)


def _most_probable_theta(
    features: Encoding, x: Array, labels: Array, warm_start: WarmStart, checksum: float, trend: Trend | None
) -> Array:
    """The classifier's θ, by damped Newton steps that alternate with expectation propagation.

    A `warm_start` that was fitted to data of the same `checksum` is returned without a step.
    """
    prior = classifier_prior(features.categorical, features.coarse)
    is_warm = len(warm_start) == 1 + len(prior.mean)
    theta = prior.rounded(np.array(warm_start[1:])) if is_warm else prior.mean
    if is_warm and warm_start[0] == checksum:
        return theta
    sites = np.zeros((2, len(x)))
    for _ in range(MAX_NEWTON_STEPS):
        gp = _prior_process(features, theta, trend)
        sites = _expectation_propagation(InducingPoints(gp, x), x, labels, sites)
        gradient, curvature = _gradient_and_curvature(gp, x, sites)
        gradient += prior.precision @ (theta - prior.mean)
        step = -np.linalg.solve(curvature + prior.precision + DAMPING * np.eye(len(theta)), gradient)
        if not -gradient @ step > TOLERANCE / 4:
            break
        theta = prior.rounded(theta + step / max(1, np.abs(step).max()))
    return theta


def _prior_process(features: Encoding, theta: Array, trend: Trend | None = None) -> GP:
    """The prior of f under θ = (the probit of the base rate, ln s², ln ℓ for each feature).

    Described options lie apart by their descriptors as much as by their names.
    """
    variance = float(np.exp(theta[1]))
    weights = np.exp(-2 * theta[2:])
    weights[list(features.described)] /= 2
    distances: dict[ColumnDistance, float] = {
        described.overall_distance: weights[column] for column, described in features.described.items()
    }
    kernel = Kernel(matern52, np.diag(weights), variance, features.categorical, distances)
    spread = (1 + variance) ** 0.5  # of f + ε
    return GP.prior(kernel, noise=0.0, mean=float(theta[0]) * spread, trend=trend and trend.scaled(spread))


def _expectation_propagation(inducing: InducingPoints, x: Array, labels: Array, sites: Array) -> Array:
    """The sites after running expectation propagation from `sites`, with parallel, damped updates.

    Sites come and go as two rows of natural parameters: the precision, and that times the mean's offset from the prior.
    """
    prior = inducing.prior
    v = inducing.project(x)
    unexplained = np.maximum(prior.prior_variances(x) - np.sum(v**2, axis=0), 0)
    prior_means = prior.prior_means(x)
    for _ in range(MAX_SWEEPS):
        # Find each result's cavity: the posterior of f there, without the result's own site.
        precisions, weighted_means = sites / (1 + sites[0] * unexplained)  # what the sites say of the inducing points
        u = whitener(np.eye(len(v)) + v * precisions @ v.T) @ v
        mean, variance = _cavities(u.T @ (u @ weighted_means), np.sum(u**2, axis=0), precisions, weighted_means)
        variance = variance + unexplained

        # Choose the site with which the cavity gets the same moments as with the probit likelihood.
        spread = np.sqrt(1 + variance)
        z = labels * (prior_means + mean) / spread
        _, slope = log_cdf(z)
        curvature = np.clip(slope * (z + slope), np.finfo(float).eps, 1) / spread**2
        matched = np.array([curvature, labels * slope / spread + curvature * mean]) / (1 - curvature * variance)

        change = matched - sites
        sites = sites + SITE_UPDATE_SHARE * change
        if np.max(np.abs(change[0]) * variance / (1 + sites[0] * variance)) < TOLERANCE / 4:
            break
    return sites


def _cavities(mean: Array, variance: Array, site_precision: Array, site_weighted_mean: Array) -> tuple[Array, Array]:
    """The posterior mean and variance of f at each result, with that result's own site divided out."""
    cavity_variance = variance / np.maximum(1 - variance * site_precision, np.finfo(float).eps)
    return mean + cavity_variance * (site_precision * mean - site_weighted_mean), cavity_variance


def _gradient_and_curvature(prior: GP, x: Array, sites: Array) -> tuple[Array, Array]:
    """The gradient by θ of minus the log marginal likelihood, and its average information.

    The `sites`, in the natural parameters of expectation propagation, count as observations.
    """
    kernel = prior.kernel
    root = np.sqrt(sites[0])
    correlation, slope = matern52(kernel.squared_distances(x, x))
    if prior.trend:
        correlation += prior.trend.between(x, x)
    whiten = whitener(np.eye(len(x)) + kernel.variance * correlation * np.outer(root, root)) * root
    alpha = whiten.T @ (whiten @ (sites[1] / sites[0]))
    cost_by_k = (whiten.T @ whiten - np.outer(alpha, alpha)) / 2

    k_by_theta = [kernel.variance * correlation]  # K does not depend on the base rate, so this starts at ln s²
    for column in range(x.shape[1]):
        k_by_theta.append(-2 * kernel.variance * slope * _squared_distances_along(kernel, x, column))
    mean_by_theta = np.zeros((2 + x.shape[1], len(x)))
    mean_by_theta[0], mean_by_theta[1] = (1 + kernel.variance) ** 0.5, prior.prior_means(x) / (2 + 2 / kernel.variance)

    gradient = np.array([0, *(np.vdot(cost_by_k, k_by_entry) for k_by_entry in k_by_theta)])
    effects = np.array([np.zeros(len(x)), *(k_by_entry @ alpha for k_by_entry in k_by_theta)]) @ whiten.T
    shifts = mean_by_theta @ whiten.T
    return gradient - mean_by_theta @ alpha, effects @ effects.T / 2 + shifts @ shifts.T


def _squared_distances_along(kernel: Kernel, x: Array, column: int) -> Array:
    """One feature's part of the kernel's squared distances between the rows of `x`."""
    weight = kernel.inverse_squared_scales[column, column]
    squared = squared_distances(x[:, [column]], x[:, [column]], kernel.categorical[[column]], np.array([[weight]]))
    return squared + sum(weight * distance(x, x) for distance in kernel.column_distances if distance.column == column)

"""The Gaussian process posterior, exact and sparse (Rasmussen and Williams 2006, chapter 2).

With K = k(X, X) + n²I = LLᵀ, the whitener W = L⁻¹, and v = W k(X, x), the posterior at x is

    μ(x) = m + vᵀ W(y − m)        σ²(x) = s² − vᵀv

With too many results for that, `subsample` picks inducing points, and `InducingPoints` gives a sparse posterior that
still uses every result. It has the same form, with the inducing points for X and another W, so it is a `GP` too.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.kernels import Kernel
from botui.engine.model.trend import Trend
from botui.engine.numerics import blocks, cholesky, whitener
from botui.engine.space.distances import OPTION_GAP, squared_distances

MIN_VARIANCE = 1e-16  # share of s²; a smaller posterior variance is rounding
MAX_EXACT = 250  # results in an exact posterior, and the size of the subsample when there are more
POOL_SIZE = 5_000  # leading rows from which a subsample's spread is chosen, and which a classifier is given
INDUCING_JITTER = 1e-10  # share of s² that is added to the variance of the inducing points


@dataclass(frozen=True, eq=False)
class GP:
    """An immutable Gaussian process. Start from `GP.prior`, and condition it on observations with `given`."""

    kernel: Kernel
    noise: float  # n², the variance of the noise
    prior_mean: float  # m
    x: Array  # X, the observed points
    whitener: Array = field(default_factory=lambda: np.zeros((0, 0)))  # W
    residuals: Array = field(default_factory=lambda: np.zeros(0))  # W(y − m)
    ones: Array = field(default_factory=lambda: np.zeros(0))  # W1, by which the residuals follow a change of m
    trend: Trend | None = None  # adds to m, and to the kernel

    @classmethod
    def prior(cls, kernel: Kernel, noise: float, mean: float = 0.0, trend: Trend | None = None) -> "GP":
        """The process before any observation, with this noise variance n², this constant mean, and any trend."""
        return cls(kernel, noise, mean, np.zeros((0, len(kernel.categorical))), trend=trend)

    def prior_means(self, x: Array) -> Array:
        """The prior mean at each point."""
        return self.prior_mean + (self.trend.mean(x) if self.trend else np.zeros(len(x)))

    def prior_variances(self, x: Array) -> Array:
        """The prior variance at each point."""
        return self.kernel.variance * (1 + (self.trend.variances(x) if self.trend else np.zeros(len(x))))

    def prior_covariance(self, a: Array, b: Array) -> Array:
        """The prior covariance between each row of `a` and each row of `b`."""
        return self.kernel(a, b) + self.kernel.variance * self.trend.between(a, b) if self.trend else self.kernel(a, b)

    def given(self, x: Array, y: Array, extra_noise: Array | float = 0.0) -> "GP":
        """The posterior after also observing `y` at `x`. `extra_noise` is a variance that each observation adds to n².

        Earlier observations are not factorised again: W only gains a block of rows.
        """
        if not len(x):
            return self
        v = self._project(x)
        covariance = self.prior_covariance(x, x) - v.T @ v + (self.noise + extra_noise) * np.eye(len(x))
        corner = whitener(covariance, self.kernel.variance)
        return replace(
            self,
            x=np.vstack([self.x, x]),
            whitener=np.block([[self.whitener, np.zeros(v.shape)], [-corner @ v.T @ self.whitener, corner]]),
            residuals=np.append(self.residuals, corner @ (y - self.prior_means(x) - self.residuals @ v)),
            ones=np.append(self.ones, corner @ (1 - self.ones @ v)),
        )

    def with_prior(self, mean: float, variance: float) -> "GP":
        """The posterior of the same observations under another prior mean and s². The noise keeps its share of s²."""
        ratio = variance / self.kernel.variance
        residuals = self.residuals - (mean - self.prior_mean) * self.ones
        return replace(
            self,
            kernel=replace(self.kernel, variance=variance),
            noise=ratio * self.noise,
            prior_mean=mean,
            whitener=self.whitener / np.sqrt(ratio),
            residuals=residuals / np.sqrt(ratio),
            ones=self.ones / np.sqrt(ratio),
        )

    def mean(self, x: Array) -> Array:
        """The posterior mean μ at each point. This is faster than `predict`."""
        parts = (x[rows] for rows in blocks(len(x)))
        return np.concatenate([self.prior_means(at) + self.prior_covariance(at, self.x) @ self._alpha for at in parts])

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The posterior mean μ and standard deviation σ at each point, without the noise."""
        mean, sd = np.hstack([self._mean_and_sd(x[rows], self._project(x[rows])) for rows in blocks(len(x))])
        return mean, sd

    def predict_with_gradients(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """The posterior μ and σ at each point, followed by their gradients, which are zero along unordered options."""
        kernel, trend = self.kernel, self.trend
        correlation, slope = kernel.correlation(kernel.squared_distances(x, self.x))
        if trend:
            correlation += trend.between(x, self.x)
        v = self.whitener @ (kernel.variance * correlation.T)
        mean, sd = self._mean_and_sd(x, v)
        sd_by_k = -v.T @ self.whitener / sd[:, None]  # ∂σ/∂k(x, Xᵢ), as α is ∂μ/∂k(x, Xᵢ)
        mean_gradient = kernel.gradients(x, self.x, self._alpha * slope)
        sd_gradient = kernel.gradients(x, self.x, sd_by_k * slope)
        if trend:
            sd_by_basis = kernel.variance * (trend.basis(x) / sd[:, None] + sd_by_k @ trend.basis(self.x))
            mean_gradient += trend.gradients(x, self.trend_weights[None])
            sd_gradient += trend.gradients(x, sd_by_basis @ trend.covariance)
        return mean, sd, mean_gradient, sd_gradient

    @cached_property
    def trend_weights(self) -> Array:
        """The posterior mean of the trend's weights, b + s² B g(X)ᵀα. The process must have a trend."""
        assert self.trend
        return (
            self.trend.weights + self.kernel.variance * self._alpha @ self.trend.basis(self.x) @ self.trend.covariance
        )

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """`count` functions drawn from the posterior, each as a row of its values at the points."""
        v = self._project(x)
        factor = cholesky(self.prior_covariance(x, x) - v.T @ v, self.kernel.variance)
        return self._mean_and_sd(x, v)[0] + rng.standard_normal((count, len(x))) @ factor.T

    def leave_one_out(self, y: Array) -> tuple[Array, Array]:
        """The mean and sd, noise included, of each of the observations `y` given all the others. Exact posteriors only.

        They are yᵢ − [K⁻¹(y − m)]ᵢ / K⁻¹ᵢᵢ and 1 / √K⁻¹ᵢᵢ.
        """
        precision = np.sum(self.whitener**2, axis=0)
        return y - self._alpha / precision, precision**-0.5

    @property
    def log_likelihood(self) -> float:
        """The log marginal likelihood ln p(y) of the observations. Exact posteriors only."""
        misfit = self.residuals @ self.residuals + len(self.x) * np.log(2 * np.pi)
        return float(np.log(self.whitener.diagonal()).sum() - misfit / 2)

    def _project(self, x: Array) -> Array:
        """The whitened covariances v = W k(X, x), with a column for each point."""
        return self.whitener @ self.prior_covariance(x, self.x).T

    def _mean_and_sd(self, x: Array, v: Array) -> tuple[Array, Array]:
        """The posterior μ and σ at the points `x`, whose whitened covariances are the columns of `v`."""
        variance = self.prior_variances(x) - np.einsum("ij,ij->j", v, v)
        sd = np.sqrt(np.maximum(variance, MIN_VARIANCE * self.kernel.variance))
        return self.prior_means(x) + self.residuals @ v, sd

    @cached_property
    def _alpha(self) -> Array:
        """The weight of each observation's kernel in the posterior mean: α = K⁻¹(y − m)."""
        return self.residuals @ self.whitener


class InducingPoints:
    """The sparse FITC approximation (Snelson and Ghahramani 2005), whose cost is linear in the number of results.

    The function at the inducing points, whitened, is a standard normal z. Each result is vᵀz plus noise: n², and the
    variance s² − vᵀv that the inducing points leave unexplained. So z's posterior is that of a linear regression.
    """

    def __init__(self, prior: GP, points: Array) -> None:
        """Take the kernel, noise and mean of `prior`, whose observations are ignored, and the distinct `points`."""
        self.prior = prior
        self.points = np.unique(points, axis=0)
        variance = prior.kernel.variance
        jitter = INDUCING_JITTER * np.eye(len(self.points))
        self._whitener = whitener(prior.prior_covariance(self.points, self.points) + variance * jitter, variance)

    def project(self, x: Array) -> Array:
        """The whitened covariances v between the inducing points and `x`, with a column for each point of `x`."""
        return np.hstack(
            [self._whitener @ self.prior.prior_covariance(self.points, x[rows]) for rows in blocks(len(x))]
        )

    def statistics(self, x: Array, y: Array, extra_noise: Array | float = 0.0) -> Array:
        """The sufficient statistics of some results: Σ aaᵀ / noise, where a = (v, y − m, 1).

        The statistics of separate sets of results add up. `extra_noise` is a variance that each result adds to n².
        """
        sums = np.zeros((len(self.points) + 2,) * 2)
        result_noise = np.broadcast_to(self.prior.noise + extra_noise, len(x))
        for rows in blocks(len(x)):
            v = self.project(x[rows])
            noise = result_noise[rows] + np.maximum(self.prior.prior_variances(x[rows]) - np.sum(v**2, axis=0), 0)
            a = np.vstack([v, y[rows] - self.prior.prior_means(x[rows]), np.ones(len(noise))]) / np.sqrt(noise)
            sums += a @ a.T
        return sums

    def mean_coefficients(self, x: Array, y: Array) -> Array:
        """The weight of each inducing point's kernel in the posterior mean of some results, whose level is unknown."""
        sums = self.statistics(x, y)
        sums = (sums - np.outer(sums[-1], sums[-1]) / sums[-1, -1])[:-2, :-1]  # without what a constant explains
        return self._whitener.T @ np.linalg.solve(np.eye(len(sums)) + sums[:, :-1], sums[:, -1])

    def posterior(self, statistics: Array) -> GP:
        """The sparse posterior, given the sufficient `statistics` of the results."""
        # Along the eigenvectors of Σ vvᵀ / noise, the results amount to independent observations of z.
        precisions, axes = np.linalg.eigh(statistics[:-2, :-2])
        precisions = np.maximum(precisions, INDUCING_JITTER)
        residuals, ones = statistics[-2:, :-2] @ axes / np.sqrt(precisions * (1 + precisions))
        explained = np.sqrt(precisions / (1 + precisions))
        whitening = (axes * explained).T @ self._whitener
        return replace(self.prior, x=self.points, whitener=whitening, residuals=residuals, ones=ones)


def subsample(x: Array, categorical: Mask, centre: int) -> Rows:
    """At most `MAX_EXACT` rows: all of them, or else a quarter nearest to the row `centre` and the rest spread widely.

    Rows are chosen by their place, since choosing them by their results would keep the luckiest. They should come
    shuffled, because the spread is chosen among the first `POOL_SIZE`.
    """
    if len(x) <= MAX_EXACT:
        return np.arange(len(x))
    distances = np.concatenate([squared_distances(x[rows], x[[centre]], categorical)[:, 0] for rows in blocks(len(x))])
    close = np.argsort(distances, kind="stable")[: MAX_EXACT // 4]
    pool = np.union1d(close, np.arange(min(len(x), POOL_SIZE)))
    return np.sort(pool[_farthest_points(x[pool], categorical, np.searchsorted(pool, close), MAX_EXACT)])


def _farthest_points(x: Array, categorical: Mask, first: Rows, count: int) -> Rows:
    """`count` rows by farthest-point sampling: the `first` rows, then always the row farthest from those taken."""
    numbers, options = np.ascontiguousarray(x[:, ~categorical]), x[:, categorical]
    norms = np.sum(numbers**2, axis=1)
    gaps = np.full(len(x), np.inf)  # each row's squared distance from the nearest row taken
    taken = np.zeros(count, int)
    for index in range(count):
        row = taken[index] = first[index] if index < len(first) else gaps.argmax()
        squared = norms + norms[row] - 2 * (numbers @ numbers[row])
        if options.size:
            squared += OPTION_GAP * np.sum(options != options[row], axis=1)
        gaps = np.minimum(gaps, squared)
        gaps[row] = -np.inf
    return taken

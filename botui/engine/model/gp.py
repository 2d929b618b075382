"""The Gaussian process. With K = k(X, X) + n²I = LLᵀ, the whitener W = L⁻¹, and v = W k(X, x):

μ(x) = m + vᵀW(y − m)        σ²(x) = s² − vᵀv

The sparse posterior of `sparse.py` has the same form, with inducing points for X and another W.

Thousands of results: a subsample to fit the hyperparameters to, and a posterior that still hears every result.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.kernels import OPTION_GAP, Kernel, squared_distances
from botui.engine.numerics import blocks, cholesky, whitener

LEAST_VARIANCE = 1e-16  # as a share of s²; anything smaller is rounding


@dataclass(frozen=True, eq=False)
class GP:
    kernel: Kernel
    noise: float  # n²
    prior_mean: float  # m
    x: Array  # X
    whitener: Array = field(default_factory=lambda: np.zeros((0, 0)))  # W
    residuals: Array = field(default_factory=lambda: np.zeros(0))  # W(y − m)
    ones: Array = field(default_factory=lambda: np.zeros(0))  # W1, by which the residuals follow a change of m

    @classmethod
    def prior(cls, kernel: Kernel, noise: float, mean: float = 0.0) -> "GP":
        return cls(kernel, noise, mean, np.zeros((0, len(kernel.categorical))))

    def given(self, x: Array, y: Array, doubt: Array | float = 0.0) -> "GP":
        """The posterior after more observations, whose `doubt` adds to n². W only gains a block of rows."""
        if not len(x):
            return self
        v = self._project(x)
        corner = whitener(self.kernel(x, x) - v.T @ v + (self.noise + doubt) * np.eye(len(x)), self.kernel.variance)
        return replace(
            self,
            x=np.vstack([self.x, x]),
            whitener=np.block([[self.whitener, np.zeros(v.shape)], [-corner @ v.T @ self.whitener, corner]]),
            residuals=np.append(self.residuals, corner @ (y - self.prior_mean - self.residuals @ v)),
            ones=np.append(self.ones, corner @ (1 - self.ones @ v)),
        )

    def with_prior(self, mean: float, variance: float) -> "GP":
        """The posterior of the same observations under another m and s². The noise keeps its share of s²."""
        ratio = variance / self.kernel.variance
        residuals = self.residuals - (mean - self.prior_mean) * self.ones
        whitened = (each / np.sqrt(ratio) for each in (self.whitener, residuals, self.ones))
        return GP(replace(self.kernel, variance=variance), ratio * self.noise, mean, self.x, *whitened)

    def mean(self, x: Array) -> Array:
        return self.prior_mean + np.concatenate(
            [self.kernel(x[rows], self.x) @ self._weights for rows in blocks(len(x))]
        )

    def predict(self, x: Array) -> tuple[Array, Array]:
        """μ and σ."""
        mean, sd = np.hstack([self._moments(self._project(x[rows])) for rows in blocks(len(x))])
        return mean, sd

    def predict_with_gradients(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """μ and σ, and their gradients, which are zero along options."""
        kernel = self.kernel
        correlation, slope = kernel.correlation(kernel.squared_distances(x, self.x))
        v = self.whitener @ (kernel.variance * correlation.T)
        mean, sd = self._moments(v)

        def gradient(by_k: Array) -> Array:
            """By the chain rule, from a derivative by each k(x, Xᵢ) = s² c(r²), where ∇r² = 2M(x − Xᵢ)."""
            by_squared = kernel.variance * by_k * slope
            offsets = by_squared.sum(axis=1)[:, None] * x - by_squared @ self.x
            return 2 * offsets @ kernel.inverse_squared_scales * ~kernel.categorical

        return mean, sd, gradient(self._weights), gradient(-v.T @ self.whitener / sd[:, None])

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """Functions from the posterior, one a row."""
        v = self._project(x)
        factor = cholesky(self.kernel(x, x) - v.T @ v, self.kernel.variance)
        return self._moments(v)[0] + rng.standard_normal((count, len(x))) @ factor.T

    def leave_one_out(self, y: Array) -> tuple[Array, Array]:
        """The mean and sd, noise included, of each observation of an exact posterior, given all the others."""
        precision = np.sum(self.whitener**2, axis=0)
        return y - self._weights / precision, precision**-0.5

    @property
    def log_likelihood(self) -> float:
        """ln p(y), of an exact posterior."""
        misfit = self.residuals @ self.residuals + len(self.x) * np.log(2 * np.pi)
        return float(np.log(self.whitener.diagonal()).sum() - misfit / 2)

    def _project(self, x: Array) -> Array:
        return self.whitener @ self.kernel(x, self.x).T

    def _moments(self, v: Array) -> tuple[Array, Array]:
        variance = np.maximum(self.kernel.variance - np.einsum("ij,ij->j", v, v), LEAST_VARIANCE * self.kernel.variance)
        return self.prior_mean + self.residuals @ v, np.sqrt(variance)

    @cached_property
    def _weights(self) -> Array:
        """K⁻¹(y − m)."""
        return self.residuals @ self.whitener


MAX_EXACT = 250  # results for an exact posterior, and the size of the subsample of more
POOL = 5_000  # the first rows, among which the rest of a subsample is sought, and which a classifier is given
JITTER = 1e-10  # of s², on the inducing points


def subsample(x: Array, categorical: Mask, centre: int) -> Rows:
    """All rows, or else a quarter nearest to the row `centre`, for the detail there, and the rest from all over.

    The rows come in no order, and are chosen by their place. Choosing them by their results would keep the luckiest.
    """
    if len(x) <= MAX_EXACT:
        return np.arange(len(x))
    distances = np.concatenate([squared_distances(x[rows], x[[centre]], categorical)[:, 0] for rows in blocks(len(x))])
    close = np.argsort(distances, kind="stable")[: MAX_EXACT // 4]
    pool = np.union1d(close, np.arange(min(len(x), POOL)))
    return np.sort(pool[_farthest_points(x[pool], categorical, np.searchsorted(pool, close), MAX_EXACT)])


def _farthest_points(x: Array, categorical: Mask, first: Rows, count: int) -> Rows:
    """Some first rows, and then again and again the row that is farthest from all that have been taken."""
    numbers, options = np.ascontiguousarray(x[:, ~categorical]), x[:, categorical]
    norms, gaps = np.sum(numbers**2, axis=1), np.full(len(x), np.inf)
    taken = np.zeros(count, int)
    for index in range(count):
        row = taken[index] = first[index] if index < len(first) else gaps.argmax()
        squared = norms + norms[row] - 2 * (numbers @ numbers[row])
        if options.size:
            squared += OPTION_GAP * np.sum(options != options[row], axis=1)
        gaps = np.minimum(gaps, squared)
        gaps[row] = -np.inf
    return taken


class InducingPoints:
    """The FITC approximation of Snelson and Ghahramani, whose cost is linear in the number of results.

    The function at the inducing points, whitened, is a standard normal z. Each result is vᵀz plus noise: n², and the
    variance s² − vᵀv that the inducing points leave unexplained. So z's posterior is that of a linear regression.
    """

    def __init__(self, prior: GP, points: Array) -> None:
        self.prior, self.points = prior, np.unique(points, axis=0)
        kernel, jitter = prior.kernel, JITTER * np.eye(len(self.points))
        self._to_z = whitener(kernel(self.points, self.points) + kernel.variance * jitter, kernel.variance)

    def projected(self, x: Array) -> Array:
        """v, a column for each point."""
        return np.hstack([self._to_z @ self.prior.kernel(self.points, x[rows]) for rows in blocks(len(x))])

    def evidence(self, x: Array, y: Array, doubt: Array | float = 0.0) -> Array:
        """All that some results say: Σ aaᵀ / noise, for a = (v, y − m, 1). That of further results adds to it."""
        kernel, sums = self.prior.kernel, np.zeros((len(self.points) + 2,) * 2)
        own_noise = np.broadcast_to(self.prior.noise + doubt, len(x))
        for rows in blocks(len(x)):
            v = self.projected(x[rows])
            noise = own_noise[rows] + np.maximum(kernel.variance - np.sum(v**2, axis=0), 0)
            a = np.vstack([v, y[rows] - self.prior.prior_mean, np.ones(len(noise))]) / np.sqrt(noise)
            sums += a @ a.T
        return sums

    def posterior(self, evidence: Array) -> GP:
        """Along the axes of Σ vvᵀ / noise, the results amount to independent observations of z."""
        precisions, axes = np.linalg.eigh(evidence[:-2, :-2])
        precisions = np.maximum(precisions, JITTER)
        residuals, ones = evidence[-2:, :-2] @ axes / np.sqrt(precisions * (1 + precisions))
        explained = np.sqrt(precisions / (1 + precisions))
        whitening = (axes * explained).T @ self._to_z
        return replace(self.prior, x=self.points, whitener=whitening, residuals=residuals, ones=ones)

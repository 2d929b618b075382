"""The Gaussian process. With K = k(X, X) + n²I = LLᵀ, the whitener W = L⁻¹, and v = W k(X, x):

μ(x) = m + vᵀW(y − m)        σ²(x) = s² − vᵀv

The sparse posterior of `sparse.py` has the same form, with inducing points for X and another W.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array
from botui.engine.kernels import Kernel
from botui.engine.linalg import blocks, cholesky, whitener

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

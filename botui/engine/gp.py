"""The Gaussian process. With K = k(X, X) + n²I = LLᵀ and v = L⁻¹k(X, x):

μ(x) = m + vᵀL⁻¹(y − m)        σ²(x) = k(x, x) − vᵀv
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.engine.encoding import Array
from botui.engine.kernels import Kernel

LEAST_VARIANCE = 1e-16  # as a share of s²; anything smaller is rounding
BLOCK = 2048  # points predicted at a time, which bounds the memory


@dataclass(frozen=True)
class GP:
    kernel: Kernel
    noise: float  # n²
    x: Array
    y: Array
    prior_mean: float = 0.0

    def predict(self, x: Array) -> tuple[Array, Array]:
        """μ and σ."""
        if len(x) > BLOCK:
            mean, sd = np.hstack([self.predict(x[start : start + BLOCK]) for start in range(0, len(x), BLOCK)])
            return mean, sd
        return self._moments(self._solve(self.kernel(x, self.x).T))

    def slopes(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """μ and σ, and their gradients, which are zero along options."""
        kernel = self.kernel
        correlation, slope = kernel.profile(kernel.squared(x, self.x))
        v = self._solve(kernel.variance * correlation.T)
        mean, sd = self._moments(v)

        def gradient(by_k: Array) -> Array:
            pull = 2 * kernel.variance * by_k * slope
            return (pull.sum(axis=1)[:, None] * x - pull @ self.x) @ kernel.metric * ~kernel.nominal

        return mean, sd, gradient(self._weights), gradient(-self._solve(v, transposed=True).T / sd[:, None])

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """Functions from the posterior, one a row."""
        v = self._solve(self.kernel(x, self.x).T)
        factor = cholesky(self.kernel(x, x) - v.T @ v, self.kernel.variance)
        return self._moments(v)[0] + rng.standard_normal((count, len(x))) @ factor.T

    def leave_one_out(self) -> tuple[Array, Array]:
        """The mean and sd, noise included, of each observation given all the others."""
        precision = np.sum(self._solve(np.eye(len(self.x))) ** 2, axis=0)
        return self.y - self._weights / precision, precision**-0.5

    def given(self, x: Array, y: Array) -> "GP":
        """The same process with more observations."""
        return replace(self, x=np.vstack([self.x, x]), y=np.append(self.y, y)) if len(x) else self

    def expecting(self, x: Array) -> "GP":
        """The same μ, with the σ that will be left once these points have been observed."""
        return self.given(x, self.predict(x)[0]) if len(x) else self

    def amplified(self, factor: float) -> "GP":
        """The same μ, with σ² and n² this many times as large."""
        return replace(
            self, kernel=replace(self.kernel, variance=factor * self.kernel.variance), noise=factor * self.noise
        )

    @property
    def fitted(self) -> Array:
        """μ at the observed points: the observations without their noise."""
        return self.y - self.noise * self._weights

    @property
    def log_likelihood(self) -> float:
        fit = self._whitened @ self._whitened + len(self.x) * np.log(2 * np.pi)
        return float(-fit / 2 - np.log(np.diag(self._factor)).sum())

    def _solve(self, b: Array, transposed: bool = False) -> Array:
        """L⁻¹b, or L⁻ᵀb, by substitution. Loading scipy for this would double the wait for a lesson's first chart."""
        way = -1 if transposed else 1
        factor, v = (self._factor.T if transposed else self._factor)[::way, ::way], b[::way].astype(float, order="C")
        for row in range(len(v)):
            v[row] = (v[row] - factor[row, :row] @ v[:row]) / factor[row, row]
        return v[::way]

    def _moments(self, v: Array) -> tuple[Array, Array]:
        variance = np.maximum(self.kernel.variance - np.einsum("ij,ij->j", v, v), LEAST_VARIANCE * self.kernel.variance)
        return self.prior_mean + self._whitened @ v, np.sqrt(variance)

    @cached_property
    def _factor(self) -> Array:
        return cholesky(self.kernel(self.x, self.x) + self.noise * np.eye(len(self.x)), self.kernel.variance)

    @cached_property
    def _whitened(self) -> Array:
        return self._solve(self.y - self.prior_mean)

    @cached_property
    def _weights(self) -> Array:
        return self._solve(self._whitened, transposed=True)


def cholesky(matrix: Array, size: float = 1.0) -> Array:
    """The lower factor, with the least jitter that makes one exist."""
    for jitter in (0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
        with suppress(np.linalg.LinAlgError):
            steadied = matrix + jitter * size * np.eye(len(matrix)) if jitter else matrix
            return np.asarray(np.linalg.cholesky(steadied), float)
    return np.sqrt(size) * np.eye(len(matrix))

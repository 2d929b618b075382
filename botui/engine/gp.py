"""The Gaussian process. With K = k(X, X) + n²I = LLᵀ and v = L⁻¹k(X, x):

μ(x) = m + vᵀL⁻¹(y − m)        σ²(x) = k(x, x) − vᵀv
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from botui.engine.encoding import Array
from botui.engine.kernels import Kernel


@dataclass(frozen=True)
class GP:
    kernel: Kernel
    noise: float  # n²
    x: Array
    y: Array
    prior_mean: float = 0.0

    def predict(self, x: Array) -> tuple[Array, Array]:
        """μ and σ."""
        v = self._solve(self.kernel(self.x, x))
        variance = self.kernel.variance - np.sum(v**2, axis=0)
        return self.prior_mean + v.T @ self._whitened, np.sqrt(np.maximum(variance, 1e-16 * self.kernel.variance))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """Functions from the posterior, one a row."""
        v = self._solve(self.kernel(self.x, x))
        factor = cholesky(self.kernel(x, x) - v.T @ v, self.kernel.variance)
        return np.asarray(self.prior_mean + v.T @ self._whitened + rng.standard_normal((count, len(x))) @ factor.T)

    def leave_one_out(self) -> tuple[Array, Array]:
        """The mean and sd, noise included, of each observation given all the others."""
        inverse = self._solve(np.eye(len(self.x)))
        precision = np.sum(inverse**2, axis=0)
        return self.y - inverse.T @ self._whitened / precision, precision**-0.5

    @property
    def log_likelihood(self) -> float:
        fit = self._whitened @ self._whitened + len(self.x) * np.log(2 * np.pi)
        return float(-fit / 2 - np.log(np.diag(self._factor)).sum())

    @cached_property
    def _factor(self) -> Array:
        return cholesky(self.kernel(self.x, self.x) + self.noise * np.eye(len(self.x)), self.kernel.variance)

    @cached_property
    def _whitened(self) -> Array:
        return self._solve(self.y - self.prior_mean)

    def _solve(self, b: Array) -> Array:
        return np.asarray(solve_triangular(self._factor, b, lower=True, check_finite=False)) if len(self.x) else b


def cholesky(matrix: Array, size: float) -> Array:
    """The lower factor, with the least jitter that makes one exist."""
    for jitter in (0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
        try:
            return np.asarray(np.linalg.cholesky(matrix + jitter * size * np.eye(len(matrix))), float)
        except np.linalg.LinAlgError:
            continue
    return np.asarray(np.sqrt(size) * np.eye(len(matrix)))

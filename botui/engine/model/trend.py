"""A trend: basis functions with uncertain weights, which a Gaussian process adds to its own variation.

With basis functions g and weights w ~ N(b, s²B), the process f(x) = m + wᵀg(x) + h(x) is again Gaussian (Rasmussen and
Williams 2006, section 2.7). Its mean gains bᵀg(x), and its covariance gains s² g(x)ᵀ B g(x′). So conditioning on
results also learns the weights. related/knowledge.py makes a basis function of each related study.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from botui.core.arrays import Array
from botui.engine.model.kernels import Kernel
from botui.engine.numerics import blocks


@dataclass(frozen=True, eq=False)
class KernelSums:
    """Some functions that are each a constant plus a weighted sum of one kernel, as posterior means are."""

    kernel: Kernel
    points: Array
    coefficients: Array  # a row for each point, and a column for each function
    constants: Array | float = 0.0  # is added to each function

    def __call__(self, x: Array) -> Array:
        """The functions' values, with a row for each point of `x`."""
        return _values(self, x.tobytes())

    def gradients(self, x: Array, weights: Array) -> Array:
        """The gradient of the functions' weighted sum at each point, where `weights` has a row for each point."""
        _, slope = self.kernel.correlation(self.kernel.squared_distances(x, self.points))
        return self.kernel.gradients(x, self.points, slope * (weights @ self.coefficients.T))


@lru_cache(maxsize=32)  # a process asks for the same points for its mean, its variance and its covariances
def _values(sums: KernelSums, x_bytes: bytes) -> Array:
    """The values of some functions, at points that are given as bytes so that they can be a key of the cache."""
    x = np.frombuffer(x_bytes).reshape(-1, sums.points.shape[1])
    kernels = (sums.kernel(x[rows], sums.points) for rows in blocks(len(x)))
    return sums.constants + np.vstack([kernel @ sums.coefficients for kernel in kernels])


@dataclass(frozen=True, eq=False)
class Trend:
    """Basis functions, and the normal prior of their weights."""

    parts: Sequence[KernelSums]
    weights: Array  # b, the prior mean of the weights
    covariance: Array  # B, their prior covariance as a share of s²
    centre: Array | float = 0.0  # is taken from the basis functions, so that the weights leave the level m alone

    def basis(self, x: Array) -> Array:
        """The basis functions g, with a row for each point."""
        return np.hstack([part(x) for part in self.parts]) - self.centre

    def mean(self, x: Array) -> Array:
        """The trend's prior mean bᵀg at each point."""
        return self.basis(x) @ self.weights

    def between(self, a: Array, b: Array) -> Array:
        """The trend's covariance between each row of `a` and each row of `b`, as a share of s²."""
        return self.basis(a) @ self.covariance @ self.basis(b).T

    def variances(self, x: Array) -> Array:
        """The trend's variance at each point, as a share of s²."""
        basis = self.basis(x)
        return np.einsum("ij,ij->i", basis @ self.covariance, basis)

    def gradients(self, x: Array, weights: Array) -> Array:
        """The gradient of wᵀg at each point, where `weights` has a row w for each point."""
        ends = np.cumsum([part.coefficients.shape[1] for part in self.parts])
        of_parts = np.split(weights, ends[:-1], axis=1)
        return np.sum([part.gradients(x, own) for part, own in zip(self.parts, of_parts, strict=True)], axis=0)

    def centred_on(self, x: Array) -> "Trend":
        """The trend with basis functions that average 0 over these points."""
        return replace(self, centre=self.centre + self.basis(x).mean(axis=0))

    def scaled(self, factor: float) -> "Trend":
        """The trend with the prior mean of its weights times `factor`."""
        return replace(self, weights=factor * self.weights)


@dataclass(frozen=True, eq=False)
class Guide:
    """What related studies say about one quantity, before this study has any result of it."""

    trend: Trend  # rises with the quantity. Its weights are in units of s
    studies: tuple[int, ...]  # the related study behind each basis function
    winners: Array  # the features of each study's best setting
    leaders: Array  # the features of some more settings that did well, together with the winners

    def times(self, sign: int) -> "Guide":
        """The guide to the quantity times a sign. Its winners and leaders stay."""
        parts = [KernelSums(part.kernel, part.points, sign * part.coefficients) for part in self.trend.parts]
        return replace(self, trend=replace(self.trend, parts=parts))

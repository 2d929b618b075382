"""Stationary kernels: k(x, x′) = s² · c(r²), where r² = (x − x′)ᵀ M (x − x′) is the squared distance in length scales.

A correlation function takes r², and returns both c and its slope dc/dr², since the gradients need the two together.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.strategy import KernelName
from botui.engine.space.distances import ZERO_DISTANCE, ColumnDistance, DescriptorDistance, squared_distances

Correlation: TypeAlias = Callable[[Array], tuple[Array, Array]]  # from r² to c and dc/dr²

ROUGH_SCALE = 9.0  # the factor on r² in the rough part of a blend, which so varies three times as fast


def rbf(squared: Array) -> tuple[Array, Array]:
    """The squared exponential correlation c = exp(−r²/2), and its slope dc/dr²."""
    value = np.exp(-0.5 * squared)
    return value, -0.5 * value


def matern52(squared: Array) -> tuple[Array, Array]:
    """The Matérn 5/2 correlation c = (1 + √5 r + 5r²/3) exp(−√5 r), and its slope dc/dr²."""
    r = np.sqrt(5 * squared)
    decay = np.exp(-r)
    common = (1 + r) * decay
    return common + 5 / 3 * squared * decay, -5 / 6 * common


def matern32(squared: Array) -> tuple[Array, Array]:
    """The Matérn 3/2 correlation c = (1 + √3 r) exp(−√3 r), and its slope dc/dr²."""
    r = np.sqrt(3 * squared)
    return (1 + r) * np.exp(-r), -1.5 * np.exp(-r)


def matern12(squared: Array) -> tuple[Array, Array]:
    """The Matérn 1/2, or exponential, correlation c = exp(−r), and its slope dc/dr²."""
    r = np.sqrt(squared)
    return np.exp(-r), -np.exp(-r) / np.maximum(2 * r, 1e-300)


CORRELATIONS: dict[KernelName, Correlation] = {
    "rbf": rbf,
    "matern52": matern52,
    "matern32": matern32,
    "matern12": matern12,
}


@dataclass(frozen=True)
class Blend:
    """The correlation that real studies fit: an RBF for the trend, a shorter Matérn 5/2 for the detail, and a nugget.

    c(r²) = (1 − nugget) · ((1 − rough) · rbf(r²) + rough · matern52(9r²)) + nugget · [r² = 0]
    """

    rough: float  # the Matérn's weight, from 0 to 1
    nugget: float = 0.0  # the share of s² that each setting has to itself; unlike noise, replicates share it

    def __call__(self, squared: Array) -> tuple[Array, Array]:
        """The correlation at these squared distances, and its slope dc/dr²."""
        trend, trend_slope = rbf(squared)
        detail, detail_slope = matern52(ROUGH_SCALE * squared)
        smooth, rough = (1 - self.nugget) * (1 - self.rough), (1 - self.nugget) * self.rough
        correlation = smooth * trend + rough * detail
        correlation[squared < ZERO_DISTANCE] += self.nugget
        return correlation, smooth * trend_slope + rough * ROUGH_SCALE * detail_slope


@dataclass(frozen=True)
class Kernel:
    """A stationary covariance function with a length scale for each feature (automatic relevance determination)."""

    correlation: Correlation  # c
    inverse_squared_scales: Array  # M, with 1/ℓ² on the diagonal; entries off the diagonal rotate the axes
    variance: float  # s²
    categorical: Mask  # which features are unordered options
    column_distances: Mapping[ColumnDistance, float] = field(default_factory=dict)  # more terms of r², each with 1/ℓ²

    def __call__(self, a: Array, b: Array) -> Array:
        """The covariance between each row of `a` and each row of `b`."""
        return self.variance * self.correlation(self.squared_distances(a, b))[0]

    def squared_distances(self, a: Array, b: Array) -> Array:
        """The squared distance r², in length scales, between each row of `a` and each row of `b`."""
        squared = squared_distances(a, b, self.categorical, self.inverse_squared_scales)
        for distance, weight in self.column_distances.items():
            squared += weight * distance(a, b)
        return squared

    def gradients(self, a: Array, b: Array, weighted_slopes: Array) -> Array:
        """The gradient of Σⱼ wᵢⱼ k(aᵢ, bⱼ) at each row aᵢ, given each wᵢⱼ times the correlation's slope dc/dr² there.

        It follows from ∇r² = 2M(aᵢ − bⱼ), and is zero along unordered options.
        """
        by_squared = self.variance * weighted_slopes
        offsets = by_squared.sum(axis=1)[:, None] * a - by_squared @ b
        return 2 * offsets @ self.inverse_squared_scales * ~self.categorical

    @property
    def relevances(self) -> Array:
        """The weight 1/ℓ² of each feature. For described options, it includes that of their descriptor distances."""
        relevances = self.inverse_squared_scales.diagonal().copy()
        for distance, weight in self.column_distances.items():
            if isinstance(distance, DescriptorDistance):
                relevances[distance.column] += weight * distance.norms.mean()
        return relevances

    @property
    def length_scales(self) -> Array:
        """The length scale ℓ along each feature."""
        return self.relevances**-0.5

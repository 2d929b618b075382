"""Stationary kernels: k(x, x′) = s² · c(r²), where r² = (x − x′)ᵀ M (x − x′) is the distance in length scales."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.strategy import KernelName

Correlation: TypeAlias = Callable[[Array], tuple[Array, Array]]  # from r² to c and dc/dr²

OPTION_GAP = 0.16  # the squared distance between two options: that of 40% of a range
ROUGH_SCALE = 9.0  # of r²: the rough part of a blend varies three times as fast as the smooth part
SAME = 1e-10  # an r² below this is the rounding of zero


def rbf(squared: Array) -> tuple[Array, Array]:
    value = np.exp(-0.5 * squared)
    return value, -0.5 * value


def matern52(squared: Array) -> tuple[Array, Array]:
    r = np.sqrt(5 * squared)
    decay = np.exp(-r)
    common = (1 + r) * decay
    return common + 5 / 3 * squared * decay, -5 / 6 * common


def matern32(squared: Array) -> tuple[Array, Array]:
    r = np.sqrt(3 * squared)
    return (1 + r) * np.exp(-r), -1.5 * np.exp(-r)


def matern12(squared: Array) -> tuple[Array, Array]:
    r = np.sqrt(squared)
    return np.exp(-r), -np.exp(-r) / np.maximum(2 * r, 1e-300)


NAMED: dict[KernelName, Correlation] = {"rbf": rbf, "matern52": matern52, "matern32": matern32, "matern12": matern12}


@dataclass(frozen=True)
class Blend:
    """An RBF for the trend, plus a shorter Matérn 5/2 for the detail. The data decide how much of each.

    The `grain` is the share of s² that each setting has to itself. Unlike noise, it is the same in every replicate.
    """

    rough: float
    grain: float = 0.0

    def __call__(self, squared: Array) -> tuple[Array, Array]:
        (trend, trend_slope), (detail, detail_slope) = rbf(squared), matern52(ROUGH_SCALE * squared)
        smooth, rough = (1 - self.grain) * (1 - self.rough), (1 - self.grain) * self.rough
        correlation = smooth * trend + rough * detail
        correlation[squared < SAME] += self.grain
        return correlation, smooth * trend_slope + rough * ROUGH_SCALE * detail_slope


@dataclass(frozen=True, eq=False)
class Likeness:
    """A distance between the options of one column. If their points have a variance of 1, its mean is `OPTION_GAP`."""

    column: int
    points: Array  # a row for each option
    norms: Array  # their squared lengths, plus the variance of what the points leave out

    def __call__(self, a: Array, b: Array) -> Array:
        """The squared distances between the options of each row of a and each row of b."""
        left, right = a[:, self.column].astype(int), b[:, self.column].astype(int)
        squared = self.norms[left, None] + self.norms[right] - 2 * self.points[left] @ self.points[right].T
        return OPTION_GAP / 2 * np.maximum(squared, 0) * (left[:, None] != right)


@dataclass(frozen=True)
class Levels:
    """A distance between the levels of an ordered column, as if they were options.

    A level may have an effect of its own beside the trend, as a block size that suits the hardware has.
    """

    column: int

    def __call__(self, a: Array, b: Array) -> Array:
        return np.where(np.abs(a[:, self.column, None] - b[:, self.column]) > SAME, OPTION_GAP, 0.0)


@dataclass(frozen=True)
class Kernel:
    correlation: Correlation
    inverse_squared_scales: Array  # M: 1/ℓ² on the diagonal. Entries off it rotate the axes
    variance: float
    categorical: Mask
    likenesses: Mapping[Likeness | Levels, float] = field(default_factory=dict)  # each with its 1/ℓ². They add to r²

    def __call__(self, a: Array, b: Array) -> Array:
        return self.variance * self.correlation(self.squared_distances(a, b))[0]

    @property
    def length_scales(self) -> Array:
        return self.relevances**-0.5

    @property
    def relevances(self) -> Array:
        """1/ℓ² along each feature. For described options, that of their names and their likenesses together."""
        relevances = self.inverse_squared_scales.diagonal().copy()
        for likeness, weight in self.likenesses.items():
            relevances[likeness.column] += weight * likeness.norms.mean() if isinstance(likeness, Likeness) else 0
        return relevances

    def squared_distances(self, a: Array, b: Array) -> Array:
        squared = squared_distances(a, b, self.categorical, self.inverse_squared_scales)
        for likeness, weight in self.likenesses.items():
            squared += weight * likeness(a, b)
        return squared


def squared_distances(a: Array, b: Array, categorical: Mask, weights: Array | None = None) -> Array:
    """(a − b)ᵀ weights (a − b) between each row of a and each row of b. Options are equal or unequal.

    Without weights it is the mean square over the parameters.
    """
    if weights is None:
        weights = np.eye(len(categorical)) / len(categorical)
    if a.shape[1] == 1 and not categorical[0]:  # a lesson must be exact to the last digit
        return (a - b.T) ** 2 * weights
    left, right = (a - 0.5) * ~categorical, (b - 0.5) * ~categorical  # centred, to keep the terms small that cancel
    weighted = left @ weights
    left_norms, right_norms = np.einsum("ij,ij->i", weighted, left), np.einsum("ij,ij->i", right @ weights, right)
    # ‖a‖² − 2a·b + ‖b‖², as one matrix product
    squared = np.column_stack([weighted, left_norms, np.ones(len(a))]) @ np.vstack(
        [-2 * right.T, np.ones(len(b)), right_norms]
    )
    for column in np.flatnonzero(categorical):
        squared += (a[:, column, None] != b[:, column]) * (OPTION_GAP * weights[column, column])
    return np.maximum(squared, 0, out=squared)

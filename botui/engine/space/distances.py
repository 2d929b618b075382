"""Squared distances between points whose coordinates are a mixture of numbers and options."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask

OPTION_GAP = 0.16  # the squared distance between two different options: that of 40% of a range
ZERO_DISTANCE = 1e-10  # a distance or squared distance below this is zero but for rounding


def squared_distances(a: Array, b: Array, categorical: Mask, weights: Array | None = None) -> Array:
    """The squared distance (a − b)ᵀ weights (a − b) between each row of `a` and each row of `b`.

    In a categorical column, two options are either equal or `OPTION_GAP` apart. Without `weights`, the result is the
    mean square over the parameters.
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


@dataclass(frozen=True, eq=False)
class DescriptorDistance:
    """A squared distance between the options of one column, by their places in a space of descriptors.

    If the options' points have a total variance of 1, the mean distance is `OPTION_GAP`, as between plain options.
    """

    column: int
    points: Array  # a row for each option
    norms: Array  # each point's squared length, plus the variance of whatever the points leave out

    def __call__(self, a: Array, b: Array) -> Array:
        """The squared distance between the option in each row of `a` and the option in each row of `b`."""
        left, right = a[:, self.column].astype(int), b[:, self.column].astype(int)
        squared = self.norms[left, None] + self.norms[right] - 2 * self.points[left] @ self.points[right].T
        return OPTION_GAP / 2 * np.maximum(squared, 0) * (left[:, None] != right)


@dataclass(frozen=True)
class LevelDistance:
    """A squared distance that treats the levels of an ordered column as unordered options.

    It lets a level have an effect of its own beside the trend, as a block size that suits the hardware has.
    """

    column: int

    def __call__(self, a: Array, b: Array) -> Array:
        """The squared distance between each row of `a` and each row of `b`: `OPTION_GAP` where their levels differ."""
        return np.where(np.abs(a[:, self.column, None] - b[:, self.column]) > ZERO_DISTANCE, OPTION_GAP, 0.0)


ColumnDistance: TypeAlias = DescriptorDistance | LevelDistance  # a further distance along one column, with its own ℓ

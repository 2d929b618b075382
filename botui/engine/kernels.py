"""Stationary kernels: k(x, x′) = s² · c(r²), where r² = (x − x′)ᵀ M (x − x′) is the distance in length scales."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from botui.core.strategy import Shape
from botui.engine.encoding import Array, Mask

Profile: TypeAlias = Callable[[Array], tuple[Array, Array]]  # r² -> c and dc/dr²

OPTION_GAP = 0.16  # the squared distance between two options: that of 40% of a range
ROUGH_SCALE = 9.0  # the rough part of a blend varies three times as fast as the smooth part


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


SHAPES: dict[Shape, Profile] = {"rbf": rbf, "matern52": matern52, "matern32": matern32, "matern12": matern12}


@dataclass(frozen=True)
class Blend:
    """A smooth trend and rougher, shorter detail. The data decide how much of each."""

    rough: float

    def __call__(self, squared: Array) -> tuple[Array, Array]:
        (trend, trend_slope), (detail, detail_slope) = rbf(squared), matern52(ROUGH_SCALE * squared)
        smooth = 1 - self.rough
        return smooth * trend + self.rough * detail, smooth * trend_slope + self.rough * ROUGH_SCALE * detail_slope


@dataclass(frozen=True)
class Kernel:
    profile: Profile
    metric: Array  # M: 1/ℓ² on the diagonal; entries off it turn the axes of the ranges
    variance: float
    nominal: Mask

    def __call__(self, a: Array, b: Array) -> Array:
        return self.variance * self.profile(self.squared(a, b))[0]

    @property
    def scales(self) -> Array:
        return self.metric.diagonal() ** -0.5

    def squared(self, a: Array, b: Array) -> Array:
        """r² between each row of a and each row of b. Options are equal or unequal."""
        if a.shape[1] == 1 and not self.nominal[0]:  # a lesson must be exact to the last digit
            return (a - b.T) ** 2 * self.metric
        origin = b[:1] if len(b) else 0.0  # keeps the terms small that cancel below
        left, right = (a - origin) * ~self.nominal, (b - origin) * ~self.nominal
        turned = left @ self.metric
        squared = turned @ (-2 * right.T)
        squared += (turned * left).sum(axis=1)[:, None]
        squared += (right @ self.metric * right).sum(axis=1)
        for column in np.flatnonzero(self.nominal):
            squared += (a[:, column, None] != b[:, column]) * (OPTION_GAP * self.metric[column, column])
        return np.maximum(squared, 0, out=squared)

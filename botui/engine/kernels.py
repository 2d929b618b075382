"""Stationary kernels: k(x, x′) = s² · c(r), where r is the distance in length scales."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botui.core.strategy import Shape
from botui.engine.encoding import Array


@dataclass(frozen=True)
class Kernel:
    shape: Shape
    scales: Array
    variance: float
    nominal: NDArray[np.bool_]

    def __call__(self, a: Array, b: Array) -> Array:
        squared = np.zeros((len(a), len(b)))
        for column, scale in enumerate(self.scales):
            squared += gaps(a[:, column], b[:, column], self.nominal[column]) / scale**2
        return self.variance * correlation(self.shape, squared)


def gaps(a: Array, b: Array, nominal: bool) -> Array:
    """Squared distances along one input. Options are equal or unequal."""
    return (a[:, None] != b).astype(float) if nominal else (a[:, None] - b) ** 2


def correlation(shape: Shape, squared: Array) -> Array:
    if shape == "rbf":
        return np.exp(-squared / 2)
    order = {"matern12": 1, "matern32": 3, "matern52": 5}[shape]
    r = np.sqrt(order * squared)
    return np.asarray((1 + (order > 1) * r + (order > 3) * r**2 / 3) * np.exp(-r))

"""Settings as points and back: the coordinates of the search region, and the features that the model sees."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.space import Params, Space

CONTINUOUS = 30  # with more values than this, a search can follow a parameter's gradient and round afterwards
COARSE = 3  # a low, a middle and a high value


@dataclass(frozen=True)
class Encoding:
    space: Space

    @cached_property
    def categorical(self) -> Mask:
        """Which columns hold unordered options."""
        return np.array([not parameter.ordered for parameter in self.space.values()])

    @cached_property
    def sizes(self) -> Array:
        """How many values each parameter can take."""
        return np.array([parameter.size for parameter in self.space.values()])

    @cached_property
    def continuous(self) -> Mask:
        return (self.sizes > CONTINUOUS) & ~self.categorical

    @cached_property
    def coarse(self) -> Mask:
        return self.sizes <= COARSE

    def encode(self, settings: Columns) -> Array:
        return np.column_stack([parameter.encode(settings[name]) for name, parameter in self.space.items()])

    def decode(self, points: Array, rounded: bool = True) -> Columns:
        """The nearest allowed values of each parameter, or if not `rounded`, the values between its steps too."""
        pairs = zip(self.space.items(), points.T, strict=True)
        return {name: parameter.decode(coordinates, rounded) for (name, parameter), coordinates in pairs}

    def params(self, point: Array) -> Params:
        return {name: self.space[name].plain(column[0]) for name, column in self.decode(point[None]).items()}

    def contains(self, settings: Columns) -> Mask:
        """Which settings lie within the ranges and options."""
        return np.all([parameter.contains(settings[name]) for name, parameter in self.space.items()], axis=0)

    def snap(self, points: Array) -> Array:
        """The nearest allowed points."""
        snapped = np.clip(points, 0, 1)
        for column, parameter in enumerate(self.space.values()):
            if not parameter.ordered:
                snapped[:, column] = np.clip(np.rint(points[:, column]), 0, parameter.size - 1)
            elif parameter.size < math.inf:
                snapped[:, column] = parameter.encode(parameter.decode(points[:, column]))
        return snapped

    def from_cube(self, cube: Array) -> Array:
        """Allowed points from points of the unit cube, so that a uniform sample stays about uniform."""
        sizes = np.minimum(self.sizes, 1e18)
        # Rounding alone would give the first and last value half the share of the others.
        widened = (cube * sizes - 0.5) / np.maximum(sizes - 1, 1)
        return self.snap(np.where(self.categorical, np.floor(cube * sizes), widened))

    def moved(self, points: Array, steps: Array) -> Array:
        """By some steps, or shares of a step, along each parameter that has steps or ordered options."""
        moves = zip(self.space.values(), points.T, steps.T, strict=True)
        return self.snap(np.column_stack([parameter.moved(start, step) for parameter, start, step in moves]))

    def every_point(self) -> Array:
        """Of a finite space."""
        strides = self.sizes.cumprod() / self.sizes
        indices = np.arange(self.sizes.prod())[:, None] // strides % self.sizes
        return self.moved(np.where(self.categorical, indices, 0), steps=indices)

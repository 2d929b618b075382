"""Settings as points, and points as settings.

An ordered parameter's coordinate runs from 0 to 1 over its range. An unordered option's coordinate is its index.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace

from botui.core.arrays import ABSENT, Array, Columns, Mask, present
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, Space, applicable_rows, children_by_parent, conditions_of
from botui.engine.space.descriptors import DescribedColumn

MAX_COARSE_VALUES = 3  # a low, a middle and a high value
MAX_STEPPED_VALUES = 30  # with more values than this, a search can follow a parameter's gradient and round afterwards
MAX_LISTED = 250_000  # settings of a finite space that can be gone through one by one


@dataclass(frozen=True)
class Encoding:
    """The mapping between the settings of a space and points with one coordinate for each parameter."""

    space: Space

    @cached_property
    def sizes(self) -> Array:
        """How many values each parameter can take, which is infinite for a range without steps."""
        return np.array([parameter.size for parameter in self.space.values()])

    @cached_property
    def categorical(self) -> Mask:
        """Which columns hold unordered options."""
        return np.array([not parameter.ordered for parameter in self.space.values()])

    @cached_property
    def coarse(self) -> Mask:
        """Which parameters have too few values to show any fine detail."""
        return self.sizes <= MAX_COARSE_VALUES

    @cached_property
    def continuous(self) -> Mask:
        """Which parameters are ordered and have enough values to be optimised along a gradient."""
        return (self.sizes > MAX_STEPPED_VALUES) & ~self.categorical

    @cached_property
    def stepped(self) -> Mask:
        """Which ordered parameters are neither coarse nor continuous, so that a level may have an effect of its own."""
        return ~self.coarse & ~self.continuous & ~self.categorical

    @cached_property
    def conditional(self) -> Mask:
        """Which parameters have a `when` condition."""
        return np.array([bool(parameter.when) for parameter in self.space.values()])

    @cached_property
    def described(self) -> dict[int, DescribedColumn]:
        """The choices that have descriptors, by column."""
        columns = enumerate(self.space.values())
        return {column: DescribedColumn.of(column, parameter) for column, parameter in columns if parameter.descriptors}

    @cached_property
    def size(self) -> float:
        """How many settings the space has. A conditional space that is too large to list may be overcounted."""
        can_count = self.conditional.any() and self.sizes[~self.conditional].prod() <= MAX_LISTED
        counted = _count_conditional_settings(tuple(self.space.items())) if can_count else None
        return counted or float(self.sizes.prod())

    def encode(self, settings: Columns) -> Array:
        """The points of some settings, a row for each. A range maps to [0, 1], and an unordered option to its index."""
        return np.column_stack([parameter.encode(settings[name]) for name, parameter in self.space.items()])

    def decode(self, points: Array, rounded: bool = True) -> Columns:
        """The settings nearest to some points, with NaN where a parameter does not apply.

        Unless they are `rounded`, values may lie between a parameter's steps.
        """
        pairs = zip(self.space.items(), points.T, strict=True)
        columns = {name: parameter.decode(coordinates, rounded) for (name, parameter), coordinates in pairs}
        if self.conditional.any():
            for name, applies in zip(self.space, self.applies(points).T, strict=True):
                columns[name] = np.where(applies, columns[name], ABSENT)
        return columns

    def params(self, point: Array) -> Params:
        """The setting nearest to one point, as plain Python values and without the parameters that do not apply."""
        columns = self.decode(point[None]).items()
        return {name: self.space[name].as_python_value(column[0]) for name, column in columns if present(column)[0]}

    def contains(self, settings: Columns) -> Mask:
        """Which settings lie within the ranges and options."""
        within = [
            parameter.contains(settings[name]) | ~present(settings[name]) for name, parameter in self.space.items()
        ]
        return np.all(within, axis=0)

    def applies(self, points: Array) -> Mask:
        """Whether each parameter applies at each point, in an array of the points' shape."""
        if not self.conditional.any():
            return np.ones(points.shape, bool)
        columns = self._parent_columns.items()
        parent_values = {name: self.space[name].decode(points[:, column]) for name, column in columns}
        return np.column_stack(list(applicable_rows(self.space, parent_values).values()))

    def canonical(self, points: Array) -> Array:
        """The points with a default wherever a parameter does not apply, so that each setting has only one point."""
        return np.where(self.applies(points), points, self._default_point) if self.conditional.any() else points

    def snap(self, points: Array) -> Array:
        """The nearest points that lie within the ranges and on their steps and options."""
        snapped = np.clip(points, 0, 1)
        for column, parameter in enumerate(self.space.values()):
            if not parameter.ordered:
                snapped[:, column] = np.clip(np.rint(points[:, column]), 0, parameter.size - 1)
            elif parameter.size < math.inf:
                snapped[:, column] = parameter.encode(parameter.decode(points[:, column]))
        return snapped

    def from_cube(self, cube: Array) -> Array:
        """Points of the space from points of the unit cube, such that a uniform sample stays about uniform."""
        sizes = np.minimum(self.sizes, 1e18)
        # Rounding alone would give the first and last value half the share of the others.
        widened = (cube * sizes - 0.5) / np.maximum(sizes - 1, 1)
        return self.snap(np.where(self.categorical, np.floor(cube * sizes), widened))

    def moved(self, points: Array, steps: Array) -> Array:
        """The points moved by some steps, or shares of a step, along each parameter with steps or ordered options."""
        moves = zip(self.space.values(), points.T, steps.T, strict=True)
        return self.snap(np.column_stack([parameter.move_by_steps(start, step) for parameter, start, step in moves]))

    def every_point(self) -> Array:
        """One point for each setting of the space, which must have no more than `MAX_LISTED`."""
        if self.conditional.any():
            points = self._every_combination(self.space)
            assert points is not None
            return points
        strides = self.sizes.cumprod() / self.sizes
        indices = np.arange(self.sizes.prod())[:, None] // strides % self.sizes
        return self.moved(np.where(self.categorical, indices, 0), steps=indices)

    def _every_combination(self, names: Collection[str]) -> Array | None:
        """A point for each setting of the named parameters, each varied only where it applies, or None if too many."""
        points = self._default_point[None]
        unconditional = [name for name, parameter in self.space.items() if not parameter.when]
        parents_first = [name for name in (*unconditional, *conditions_of(self.space)) if name in names]
        for name in parents_first:
            column = list(self.space).index(name)
            applies = self.applies(points)[:, column]
            if not applies.any():
                continue
            if applies.sum() * self.sizes[column] + (~applies).sum() > MAX_LISTED:
                return None
            values = Encoding({name: replace(self.space[name], when=None)}).every_point()[:, 0]
            varied = points[applies].repeat(len(values), axis=0)
            varied[:, column] = np.tile(values, applies.sum())
            points = np.vstack([points[~applies], varied])
        return points

    @cached_property
    def _parent_columns(self) -> dict[str, int]:
        """The column of each parameter that a condition names."""
        return {name: list(self.space).index(name) for name in children_by_parent(self.space)}

    @cached_property
    def _default_point(self) -> Array:
        """The point in the middle of each range, and at the first of any unordered options."""
        return self.snap(np.where(self.categorical, 0, 0.5)[None])[0]


@lru_cache(maxsize=8)  # every proposal asks for the count
def _count_conditional_settings(parameters: tuple[tuple[str, Parameter], ...]) -> float | None:
    """How many settings a conditional space has, or None if its parents alone have too many to list.

    The count is a sum, over each setting of the parents, of the settings of the other parameters that apply there.
    """
    encoding = Encoding(dict(parameters))
    points = encoding._every_combination(encoding._parent_columns)
    if points is None:
        return None
    is_parent = np.array([name in encoding._parent_columns for name in encoding.space])
    return float(np.where(encoding.applies(points) & ~is_parent, encoding.sizes, 1).prod(axis=1).sum())

"""Settings as points and back: the coordinates of the search region, and the features that the model sees."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace

from botui.core.arrays import ABSENT, Array, Columns, Mask, present
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, Space, applying, conditions_of, parents
from botui.engine.space.descriptors import Described

CONTINUOUS = 30  # with more values than this, a search can follow a parameter's gradient and round afterwards
MAX_LISTED = 250_000  # settings of a finite space that can be gone through one by one
COARSE = 3  # a low, a middle and a high value


@dataclass(frozen=True)
class Encoding:
    space: Space

    @cached_property
    def categorical(self) -> Mask:
        """Which columns hold unordered options."""
        return np.array([not parameter.ordered for parameter in self.space.values()])

    @cached_property
    def described(self) -> dict[int, Described]:
        """By column, the choices that have descriptors."""
        parameters = enumerate(self.space.values())
        return {column: Described.of(column, each) for column, each in parameters if each.descriptors}

    @cached_property
    def sizes(self) -> Array:
        """How many values each parameter can take."""
        return np.array([parameter.size for parameter in self.space.values()])

    @cached_property
    def continuous(self) -> Mask:
        return (self.sizes > CONTINUOUS) & ~self.categorical

    @cached_property
    def stepped(self) -> Mask:
        """Which parameters are ordered, and have more levels than a smooth trend can follow one by one."""
        return ~self.coarse & ~self.continuous & ~self.categorical

    @cached_property
    def coarse(self) -> Mask:
        return self.sizes <= COARSE

    @cached_property
    def conditional(self) -> Mask:
        """Which parameters have a `when`."""
        return np.array([bool(parameter.when) for parameter in self.space.values()])

    @cached_property
    def size(self) -> float:
        """How many settings there are. Past those that can be listed, it may count some twice."""
        is_few = self.conditional.any() and self.sizes[~self.conditional].prod() <= MAX_LISTED
        return (_counted(tuple(self.space.items())) if is_few else None) or float(self.sizes.prod())

    def applies(self, points: Array) -> Mask:
        """For each point and parameter, whether the parameter applies there."""
        if not self.conditional.any():
            return np.ones(points.shape, bool)
        deciding = {name: self.space[name].decode(points[:, column]) for name, column in self._parents.items()}
        return np.column_stack(list(applying(self.space, deciding).values()))

    def canonical(self, points: Array) -> Array:
        """One point for each setting: a parameter that does not apply is in the middle, or at its first option."""
        return np.where(self.applies(points), points, self._resting) if self.conditional.any() else points

    def encode(self, settings: Columns) -> Array:
        return np.column_stack([parameter.encode(settings[name]) for name, parameter in self.space.items()])

    def decode(self, points: Array, rounded: bool = True) -> Columns:
        """The nearest allowed values of each parameter, or if not `rounded`, the values between its steps too.

        They are NaN where the parameter does not apply.
        """
        pairs = zip(self.space.items(), points.T, strict=True)
        columns = {name: parameter.decode(coordinates, rounded) for (name, parameter), coordinates in pairs}
        if self.conditional.any():
            for name, applies in zip(self.space, self.applies(points).T, strict=True):
                columns[name] = np.where(applies, columns[name], ABSENT)
        return columns

    def params(self, point: Array) -> Params:
        columns = self.decode(point[None]).items()
        return {name: self.space[name].plain(column[0]) for name, column in columns if present(column)[0]}

    def contains(self, settings: Columns) -> Mask:
        """Which settings lie within the ranges and options."""
        within = [each.contains(settings[name]) | ~present(settings[name]) for name, each in self.space.items()]
        return np.all(within, axis=0)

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
        """Of a space with no more than can be listed."""
        if self.conditional.any():
            points = self._listed(self.space)
            assert points is not None
            return points
        strides = self.sizes.cumprod() / self.sizes
        indices = np.arange(self.sizes.prod())[:, None] // strides % self.sizes
        return self.moved(np.where(self.categorical, indices, 0), steps=indices)

    def _listed(self, names: Collection[str]) -> Array | None:
        """Every setting of some parameters, each varied only where it applies. None if there are too many."""
        points, columns = self._resting[None], list(self.space)
        unconditional = [name for name, parameter in self.space.items() if not parameter.when]
        for name in (name for name in (*unconditional, *conditions_of(self.space)) if name in names):
            column = columns.index(name)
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
    def _parents(self) -> dict[str, int]:
        """The columns of the parameters that conditions name."""
        return {name: list(self.space).index(name) for name in parents(self.space)}

    @cached_property
    def _resting(self) -> Array:
        return self.snap(np.where(self.categorical, 0, 0.5)[None])[0]


@lru_cache(maxsize=8)
def _counted(parameters: tuple[tuple[str, Parameter], ...]) -> float | None:
    """Over each setting of the parents, those of the others that apply there. Every proposal asks, so it is kept."""
    encoding = Encoding(dict(parameters))
    if (points := encoding._listed(encoding._parents)) is None:
        return None
    is_parent = np.array([name in encoding._parents for name in encoding.space])
    return float(np.where(encoding.applies(points) & ~is_parent, encoding.sizes, 1).prod(axis=1).sum())

"""The features x that the surrogates see, and their relation to the points u of the search region.

A user may narrow the ranges or drop options after some trials have run. The features still cover every result, so the
search region is only a part of their space. While every trial lies within the present ranges and options, x equals u
wherever a parameter has an effect.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Column, Columns, Mask, present
from botui.core.space.parameters import Parameter, Real
from botui.core.space.settings import blank_inapplicable
from botui.engine.space.encoding import Encoding

STRAY_SPANS = 2  # a value is a stray if it lies beyond the bulk of the values by more than this many times their span
EVERYWHERE = -1  # the parent of an `InactiveRule` that holds whatever the other parameters are


class InactiveRule(NamedTuple):
    """The rule that `column` has no effect where the `parent` column has this `option`, or none `EVERYWHERE`."""

    column: int
    parent: int
    option: float


def where_inactive(rules: frozenset[InactiveRule], x: Array) -> Mask:
    """Whether some rule makes each parameter inactive at each point, in an array of the points' shape."""
    is_inactive = np.zeros(x.shape, bool)
    for column, parent, option in rules:
        is_inactive[:, column] |= True if parent == EVERYWHERE else x[:, parent] == option
    return is_inactive


@dataclass(frozen=True)
class Features(Encoding):
    """The encoding of a space that is wide enough for all results, and the place of the search region within it."""

    searched: Encoding  # the present ranges and options, whose points are u
    inactive: frozenset[InactiveRule] = frozenset()  # where the results show a parameter to have no effect

    @classmethod
    def covering(cls, searched: Encoding, settings: Columns) -> "Features":
        """The features of the searched space, widened as far as is needed to cover these settings."""
        values = {name: column[present(column)] for name, column in settings.items()}
        return cls({name: _widened(parameter, values[name]) for name, parameter in searched.space.items()}, searched)

    def encode(self, settings: Columns) -> Array:
        """The features of some settings. A parameter that does not apply or is inactive gets its `neutral` value."""
        x = super().encode(settings)
        if self.searched.conditional.any():
            settings = blank_inapplicable(self.searched.space, settings)
            x = np.where(np.column_stack([present(settings[name]) for name in self.space]), x, self.neutral)
        return self._neutralise_inactive(x)

    def of_points(self, u: Array) -> Array:
        """The features of points of the search region."""
        x = self._rescaled(u)
        if self.searched.conditional.any():
            x = np.where(self.searched.applies(u), x, self.neutral)
        return self._neutralise_inactive(x)

    def gradients_of_points(self, u: Array, gradients: Array) -> Array:
        """Gradients by u from gradients by x. They are zero along a parameter that does not apply or is inactive."""
        return gradients * self.stretch * (self.searched.applies(u) & ~where_inactive(self.inactive, u))

    def nearest_points(self, x: Array) -> Array:
        """The points u that are nearest to some features: the inverse of `of_points`, clipped to narrowed ranges."""
        u = x.copy()
        for column, (coordinates, features) in self._knots.items():
            order = np.argsort(features)
            u[:, column] = np.interp(x[:, column], features[order], coordinates[order])
        return u

    def widths_outside(self, x: Array) -> Array:
        """How far each row of features lies outside the searched ranges, in their widths. Options do not count."""
        widths = np.zeros(len(x))
        for column, parameter in enumerate(self.searched.space.values()):
            if column in self._knots and not parameter.options:
                low, high = self._knots[column][1]
                widths = np.maximum(widths, np.maximum(low - x[:, column], x[:, column] - high) / (high - low))
        return widths

    @cached_property
    def stretch(self) -> Array:
        """The derivative dx/du of each parameter: the share of its feature that is searched, or 0 if it is fixed."""
        stretch = np.ones(len(self.space))
        for column, (_, features) in self._knots.items():
            stretch[column] = 1 if self.categorical[column] else features[-1] - features[0]
        return stretch

    @cached_property
    def neutral(self) -> Array:
        """The feature that each parameter takes where it does not apply: the middle of a range, or an extra option.

        A parameter therefore adds no distance between two trials that both lack it.
        """
        middle = self._rescaled(np.full((1, len(self.space)), 0.5))[0]
        return np.where(self.categorical, self.sizes, middle)

    def _neutralise_inactive(self, x: Array) -> Array:
        """The features with the `neutral` value wherever a parameter is inactive."""
        return np.where(where_inactive(self.inactive, x), self.neutral, x) if self.inactive else x

    def _rescaled(self, u: Array) -> Array:
        """Points of the search region in the coordinates of the features, as if every parameter applied."""
        x = u.copy()
        for column, (coordinates, features) in self._knots.items():
            x[:, column] = np.interp(u[:, column], coordinates, features)
        return x

    @cached_property
    def _knots(self) -> dict[int, tuple[Array, Array]]:
        """The knots (u, x) of the piecewise linear map from u to x, for each column in which the two differ.

        Unordered options keep their indices, since those that are no longer searched come last.
        """
        knots = {}
        for column, (name, parameter) in enumerate(self.searched.space.items()):
            if self.space[name] is not parameter and parameter.ordered:
                u = np.linspace(0, 1, len(parameter.options) or 2)
                knots[column] = u, self.space[name].encode(parameter.decode(u, rounded=not parameter.step))
        return knots


def _widened(parameter: Parameter, values: Column) -> Parameter:
    """The parameter, widened if need be so that each of the values has a coordinate of its own."""
    if parameter.contains(values).all():
        return parameter
    if parameter.is_range:
        return _range_over(values, np.array([parameter.low, parameter.high], float), parameter.log)
    wider = parameter.with_options(values)
    levels = np.unique(np.array(wider.options, float)) if wider.ordered else np.zeros(0)
    if len(levels) < 2:
        return wider
    # Numbers between or beyond the options have no rank among them, so all go by value, on the more even scale.
    log = levels[0] > 0 and _unevenness(np.log(levels)) < _unevenness(levels)
    return _range_over(values.astype(float), np.array(parameter.options, float), log)


def _range_over(values: Array, searched: Array, log: bool) -> Real:
    """The range that spans the `searched` values and the measured `values`, except for strays among the latter.

    Reaching out to a mistyped 1e6 would squeeze all the rest. A stray keeps its true coordinate, outside [0, 1].
    """
    scale = np.log if log else np.asarray
    trimmed = len(values) // 10 + 1
    bulk = scale(np.append(np.sort(values)[trimmed:-trimmed], searched))
    beyond = np.abs(scale(values) - scale(values).clip(bulk.min(), bulk.max()))
    covered = np.append(values[beyond <= STRAY_SPANS * np.ptp(bulk)], searched)
    if covered.min() == covered.max():  # one fixed value, and too few others to tell strays by
        covered = np.append(values, searched)
    return Real(covered.min(), covered.max(), log)


def _unevenness(levels: Array) -> float:
    """The variance of the gaps between sorted levels, each as a share of their span. Even spacing gives 0."""
    return float(np.var(np.diff(levels) / np.ptp(levels)))

"""What the model sees. It covers every result, however the ranges and options that may be proposed have changed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.engine.encoding import Encoding


@dataclass(frozen=True)
class Features(Encoding):
    """The encoding of a space that is wide enough for all results, and the place of the search region within it."""

    searched: Encoding

    @classmethod
    def covering(cls, searched: Encoding, settings: Columns) -> "Features":
        return cls({name: each.covering(settings[name]) for name, each in searched.space.items()}, searched)

    def in_ranges(self, settings: Columns) -> Mask:
        """Which of the covered settings lie within the searched ranges and options."""
        inside = np.ones(len(next(iter(settings.values()))), bool)
        for name, parameter in self.searched.space.items():
            if self.space[name] is not parameter:
                inside &= np.fromiter(map(parameter.allows, settings[name].tolist()), bool)
        return inside

    def of_points(self, u: Array) -> Array:
        """The features of points of the search region."""
        x = u.copy()
        for column, (coordinates, features) in self._knots.items():
            x[:, column] = np.interp(u[:, column], coordinates, features)
        return x

    def nearest_points(self, x: Array) -> Array:
        """Back again, and into the searched ranges."""
        u = x.copy()
        for column, (coordinates, features) in self._knots.items():
            order = np.argsort(features)
            u[:, column] = np.interp(x[:, column], features[order], coordinates[order])
        return u

    @cached_property
    def stretch(self) -> Array:
        """dx/du for each parameter: the share of its feature that is searched. It is 0 for one that is fixed."""
        stretch = np.ones(len(self.space))
        for column, (_, features) in self._knots.items():
            stretch[column] = 1 if self.categorical[column] else features[-1] - features[0]
        return stretch

    @cached_property
    def _knots(self) -> dict[int, tuple[Array, Array]]:
        """For each column in which x differs from u, pairs of the two, between which x is linear in u.

        Unordered options keep their indices, since those that are no longer searched come last.
        """
        knots = {}
        for column, (name, parameter) in enumerate(self.searched.space.items()):
            if self.space[name] is not parameter and parameter.ordered:
                u = np.linspace(0, 1, len(parameter.options) or 2)
                knots[column] = u, self.space[name].encode(parameter.decode(u, rounded=not parameter.step))
        return knots

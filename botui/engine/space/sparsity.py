"""Cardinality constraints, such as `count(a, b, c, d) <= 2`: which ingredients a point uses.

An *ingredient* is a parameter that is named in a `count()` and can be zero. A count has no gradient, so it is met by
hard thresholding: the ingredients are ranked, the first few are kept, and the rest become exactly zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, present
from botui.core.space.constraints import Count
from botui.engine.space.encoding import Encoding


@dataclass(frozen=True)
class Sparsity:
    """The counts in a region's input constraints, and the moves that change which ingredients are used."""

    encoding: Encoding
    counts: list[Count]

    @cached_property
    def zeros(self) -> Array:
        """The coordinate at which each ingredient is zero, and NaN for every other parameter."""
        counted = {name for count in self.counts for name in count.names}
        zeros = np.full(len(self.encoding.space), np.nan)
        for column, (name, parameter) in enumerate(self.encoding.space.items()):
            zero = parameter.encode(np.zeros(1))
            if name in counted and parameter.ordered and parameter.decode(zero)[0] == 0:
                zeros[column] = zero[0]
        return zeros

    def unused(self, u: Array) -> Mask:
        """Which parameters are ingredients at zero, in an array of the points' shape."""
        return np.asarray(u == self.zeros)

    def amounts(self, u: Array) -> Array:
        """How far each ingredient is from zero, as a share of its range. Any other parameter has the amount 0."""
        return np.nan_to_num(np.abs(u - self.zeros))

    def without_traces(self, u: Array, least: float) -> Array:
        """The points with exact zeros in place of amounts below `least`, such as rounding errors leave."""
        return np.where(np.abs(u - self.zeros) < least, self.zeros, u)

    def thresholded(self, u: Array, priority: Array, rng: np.random.Generator) -> Array:
        """The points with as few ingredients dropped or added as will meet each count, or bring it nearest to that.

        Those of the lowest `priority` are dropped. Those that are added are picked at random, as are their amounts.
        """
        u, names = u.copy(), np.array(list(self.encoding.space))
        for index in rng.permutation(len(self.counts)):  # so that no side of an `or` is always the one to give way
            count = self.counts[index]
            columns = np.flatnonzero(np.isin(names, list(count.names)) & present(self.zeros))
            rows = np.flatnonzero(~count.clause(self.encoding.decode(u)).holds)
            if not len(rows):
                continue
            full = self.filled(u[rows], rng)
            is_used = (~self.unused(u[rows]) & self.encoding.applies(u[rows]))[:, columns]
            ranks = np.where(is_used, -priority[rows][:, columns], 1 + rng.random(is_used.shape)).argsort().argsort()

            # Test every number of ingredients to keep, in a block of rows for each.
            sizes = np.arange(len(columns) + 1)[:, None]
            tries = {name: np.tile(values, len(sizes)) for name, values in self.encoding.decode(full).items()}
            for name, rank in zip(names[columns], ranks.T, strict=True):
                tries[name] = tries[name] * (rank < sizes).ravel()
            holds, gaps = (result.reshape(len(sizes), -1) for result in count.clause(tries))
            best = np.lexsort([np.abs(sizes - is_used.sum(axis=1)), np.where(holds, -1, np.abs(gaps))], axis=0)[0]
            u[np.ix_(rows, columns)] = np.where(ranks < best[:, None], full[:, columns], self.zeros[columns])
        return u

    def filled(self, u: Array, rng: np.random.Generator) -> Array:
        """The points with a random amount of each unused ingredient, which is not zero if it can be anything else."""
        drawn = self.encoding.from_cube(rng.random(u.shape))
        return np.where(self.unused(u), np.where(self.unused(drawn), self.zeros < 0.5, drawn), u)

    def swapped(self, u: Array, rng: np.random.Generator) -> Array:
        """The points, in each of which a used ingredient has handed its amount to an unused one, if there is one."""
        rows, is_unused = np.arange(len(u)), self.unused(u)
        old, new = ((rng.random(u.shape) * among).argmax(axis=1) for among in (self.amounts(u) > 0, is_unused))
        can_swap = (self.amounts(u)[rows, old] > 0) & is_unused[rows, new]
        swapped = u.copy()
        swapped[rows, old], swapped[rows, new] = self.zeros[old], u[rows, old]
        return np.where(can_swap[:, None], swapped, u)

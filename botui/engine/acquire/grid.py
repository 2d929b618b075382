"""The even grid from which a lesson chooses its samples, and how the highest score on it is found.

With one input or two, every point of the grid is scored. With more there are too many (51⁶ is 18 billion). Then a fixed
random few are scored, and the search climbs from the best of those by coordinate ascent: it scores every grid point
that differs from the present one in a single input, moves to the best, and repeats until none is better.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows

MAX_INPUTS_SCORED_WHOLE = 2  # a grid with more inputs than this is climbed
RANDOM_POINTS = 256  # random points of such a grid, from the best of which the climb starts
TIE_TOLERANCE = 1e-13  # scores this close, for their size, differ only by rounding


@dataclass(frozen=True)
class EvenGrid:
    """A grid over the unit cube, with `size` points along each of its `inputs`, ends included."""

    size: int
    inputs: int
    seed: int = 0  # chooses the `points` of a grid that is too large to be scored whole

    @property
    def is_scored_whole(self) -> bool:
        """Whether `points` has every point of the grid."""
        return self.inputs <= MAX_INPUTS_SCORED_WHOLE

    @cached_property
    def points(self) -> Array:
        """The points that are always scored: all, with the last input varying fastest, or else a random few."""
        if self.is_scored_whole:
            return self._levels[np.indices([self.size] * self.inputs).reshape(self.inputs, -1).T]
        return self._levels[np.random.default_rng(self.seed).integers(self.size, size=(RANDOM_POINTS, self.inputs))]

    def peak(self, score: Callable[[Array], Array], near: Array) -> Array:
        """The grid point with the highest score, or the first such on a tie. A climb may find only a local peak.

        A climb may also start from the grid point nearest to any of the points `near`.
        """
        if self.is_scored_whole:
            return _first_best(self.points, score)
        point = _first_best(np.vstack([self.points, self._levels[self.cells(near)]]), score)
        while True:
            lines = np.where(np.eye(self.inputs, dtype=bool)[:, None], self._levels[:, None], point)
            best = _first_best(np.vstack([point, *lines]), score)
            if np.array_equal(best, point):
                return point
            point = best

    def cells(self, x: Array) -> Rows:
        """For each point, the index along each input of the nearest grid point."""
        return np.rint(x * (self.size - 1)).astype(int)

    def is_among(self, points: Array, others: Array) -> Mask:
        """Which of some points lie on the grid, in the same place as any of the `others`."""
        return np.isin(self._flat_indices(points, off_grid=-1), self._flat_indices(others, off_grid=-2))

    def _flat_indices(self, x: Array, off_grid: int) -> Array:
        """Each point's index in the flattened grid, or `off_grid` if it lies between grid points."""
        is_on_grid = np.all(np.abs(x * (self.size - 1) - self.cells(x)) < 1e-6, axis=1)
        return np.where(is_on_grid, self.cells(x) @ self.size ** np.arange(self.inputs, dtype=np.int64), off_grid)

    @cached_property
    def _levels(self) -> Array:
        """The values that each input takes."""
        return np.linspace(0, 1, self.size)


def _first_best(points: Array, score: Callable[[Array], Array]) -> Array:
    """The first of the points whose scores are highest."""
    scores = score(points)
    return points[np.argmax(np.isclose(scores, scores.max(), rtol=TIE_TOLERANCE, atol=0))]

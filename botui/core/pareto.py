"""Pareto fronts and their hypervolume.

Each row of `losses` is a point, and lower is better in every column. A point *dominates* another if it is no worse in
any column and better in one. The *hypervolume* is the volume that some points dominate, up to a reference point.
"""

import math
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Mask

REFERENCE_MARGIN = 0.1  # how far past the front's worst ends the reference point lies, as a share of its extent
TUKEY_FENCE = 1.5  # a loss is an outlier if it lies more interquartile ranges than this above the third quartile
MAX_BOXES = 20_000  # a hypervolume that needs more boxes than this is estimated instead
RAY_COUNT = 2**13  # random rays for an estimated hypervolume, which is then good to about 1%


def nondominated(losses: Array) -> Mask:
    """Which points no other dominates, and so make up the Pareto front. Equal points are on it or off it together."""
    if not losses.size:
        return np.ones(len(losses), bool)
    # The distinct points come sorted by their first column, then their second, so none dominates an earlier one.
    points, point_of_row = np.unique(losses, axis=0, return_inverse=True)
    if points.shape[1] <= 2:
        best_before = np.minimum.accumulate(np.append(np.inf, points[:-1, -1]))
        is_on_front = points[:, -1] < best_before
    else:
        is_on_front = np.zeros(len(points), bool)
        remaining = np.arange(len(points))
        columns = points.T[1:].copy()
        while len(remaining):  # the first that remains is on the front, and removes those that it dominates
            is_on_front[remaining[0]] = True
            survives = np.any(columns < columns[:, :1], axis=0)
            remaining, columns = remaining[survives], columns.compress(survives, axis=1)
    return is_on_front[point_of_row.ravel()]


def reference_point(front: Array, results: list[Array]) -> Array:
    """The reference point for a front's hypervolume: a little past the front's worst loss in each objective.

    `results` has all the losses of each objective. A worst loss that is an outlier among them is first pulled in to
    Tukey's fence, Q3 + 1.5 × IQR, so that one terrible result does not set the scale.
    """
    best, worst = front.min(axis=0), front.max(axis=0)
    q1, q3 = np.transpose([np.quantile(losses, [0.25, 0.75]) for losses in results])
    worst = np.clip(q3 + TUKEY_FENCE * (q3 - q1), best, worst)
    # A front may have no extent in an objective, so the first of these that is above zero gives the margin its scale.
    extents = [worst - best, q3 - q1, np.array(list(map(np.ptp, results))), np.abs(worst)]
    return worst + REFERENCE_MARGIN * np.select([extent > 0 for extent in extents], extents, 1)


def hypervolumes(losses: Array, reference: Array) -> tuple[Array, bool]:
    """The hypervolume of the first point, of the first two, and so on, and whether those are exact or estimated."""
    boxes = Boxes(low=np.full((1, len(reference)), -np.inf), high=reference[None])
    gains = np.zeros(len(losses))
    for row, point in enumerate(losses):
        boxes, gains[row] = boxes.without(point)
        if len(boxes.low) > MAX_BOXES:
            return _estimated_hypervolumes(np.maximum(reference - losses, 0)), False
    return np.cumsum(gains), True


@dataclass(frozen=True)
class Boxes:
    """A box decomposition: disjoint boxes, one in each row, that make up the region which no point dominates yet."""

    low: Array  # each box's lower corner, which may be −∞
    high: Array  # each box's upper corner

    def without(self, point: Array) -> tuple["Boxes", float]:
        """The boxes left once all that a point dominates is removed, and the volume removed: its hypervolume gain."""
        is_hit = np.all(point < self.high, axis=1)
        if not is_hit.any():
            return self, 0.0
        lows, highs = [self.low[~is_hit]], [self.high[~is_hit]]
        low, high = self.low[is_hit], self.high[is_hit]
        for axis, level in enumerate(point):  # from each box that is hit, cut off the slab below the point
            has_slab = low[:, axis] < level
            lows.append(low[has_slab])
            highs.append(high[has_slab])
            highs[-1][:, axis] = level
            low[has_slab, axis] = level
        return Boxes(np.vstack(lows), np.vstack(highs)), float(np.prod(high - low, axis=1).sum())

    def largest(self, count: int, floor: Array) -> "Boxes":
        """The `count` boxes with the most volume above the point `floor`, or all of them if there are no more."""
        if len(self.low) <= count:
            return self
        volumes = np.prod(self.high - np.maximum(self.low, floor), axis=1)
        rows = np.argpartition(-volumes, count)[:count]
        return Boxes(self.low[rows], self.high[rows])


def _estimated_hypervolumes(depths: Array) -> Array:
    """Monte Carlo estimates of the hypervolume as each point is added. `depths` is reference − losses, from 0 up.

    In polar coordinates around the reference point, the volume in k objectives is E[rᵏ] × π^(k/2) / (Γ(k/2 + 1) × 2ᵏ).
    Here r is how far a random ray stays in the dominated region, and the factor is one orthant of the unit ball.
    """
    k = depths.shape[1]
    extent = depths.max(axis=0)
    rays = np.abs(np.random.default_rng(0).standard_normal((k, RAY_COUNT)))
    length_per_depth = np.linalg.norm(rays, axis=0) / rays / extent[:, None]
    radii = np.zeros(RAY_COUNT)
    means = np.zeros(len(depths))
    for row, depth in enumerate(depths):
        np.maximum(radii, np.min(depth[:, None] * length_per_depth, axis=0), out=radii)
        means[row] = np.mean(radii**k)
    return means * math.pi ** (k / 2) / math.gamma(k / 2 + 1) / 2**k * extent.prod()

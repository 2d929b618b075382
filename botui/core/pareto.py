"""Pareto fronts and their hypervolume. Each row of `losses` is a point, and lower is better in every column."""

import math
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Mask

MARGIN = 0.1  # of the front's extent: how far past its worst ends the reference point lies
FENCE = 1.5  # interquartile ranges above the third quartile, past which a result is extreme, as Tukey has it
MAX_BOXES = 20_000  # for an exact hypervolume
RAYS = 2**13  # for an estimate, which is then good to about 1%


def nondominated(losses: Array) -> Mask:
    """The points that no other matches in every column and beats in one. Equal points stand or fall together."""
    if not losses.size:
        return np.ones(len(losses), bool)
    points, place_of = np.unique(losses, axis=0, return_inverse=True)  # in this order, none dominates an earlier one
    stands = np.zeros(len(points), bool)
    if points.shape[1] <= 2:
        stands = points[:, -1] < np.minimum.accumulate(np.append(np.inf, points[:-1, -1]))
    else:
        left, columns = np.arange(len(points)), points.T[1:].copy()
        while len(left):
            stands[left[0]] = True
            escapes = np.any(columns < columns[:, :1], axis=0)
            left, columns = left[escapes], columns.compress(escapes, axis=1)
    return stands[place_of.ravel()]


def reference_point(front: Array, results: list[Array]) -> Array:
    """A little past the front's worst ends, but for an end that is extreme among its objective's `results`."""
    best, worst = front.min(axis=0), front.max(axis=0)
    low, high = np.transpose([np.quantile(each, [0.25, 0.75]) for each in results])
    worst = np.clip(high + FENCE * (high - low), best, worst)
    extents = [worst - best, high - low, np.array(list(map(np.ptp, results))), np.abs(worst)]
    return worst + MARGIN * np.select([each > 0 for each in extents], extents, 1)


@dataclass(frozen=True)
class Boxes:
    """Disjoint boxes, a row each, which make up the space that no point dominates yet."""

    low: Array
    high: Array

    def without(self, point: Array) -> tuple["Boxes", float]:
        """What is left once a point has taken what it dominates, and the volume that it takes."""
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
        """By their volume above a floor."""
        if len(self.low) <= count:
            return self
        volumes = np.prod(self.high - np.maximum(self.low, floor), axis=1)
        rows = np.argpartition(-volumes, count)[:count]
        return Boxes(self.low[rows], self.high[rows])


def hypervolumes(losses: Array, reference: Array) -> tuple[Array, bool]:
    """The volume that the points dominate up to the reference, as each is added; and whether that is exact."""
    boxes, gains = Boxes(np.full((1, len(reference)), -np.inf), reference[None]), np.zeros(len(losses))
    for row, point in enumerate(losses):
        boxes, gains[row] = boxes.without(point)
        if len(boxes.low) > MAX_BOXES:
            return _by_rays(np.maximum(reference - losses, 0)), False
    return np.cumsum(gains), True


def _by_rays(depths: Array) -> Array:
    """In polar coordinates around the reference: the mean of rᵏ over random rays, times an orthant of the unit ball."""
    k, extent = depths.shape[1], depths.max(axis=0)
    rays = np.abs(np.random.default_rng(0).standard_normal((k, RAYS)))
    per_depth = np.linalg.norm(rays, axis=0) / rays / extent[:, None]
    longest, means = np.zeros(RAYS), np.zeros(len(depths))
    for row, depth in enumerate(depths):
        np.maximum(longest, np.min(depth[:, None] * per_depth, axis=0), out=longest)
        means[row] = np.mean(longest**k)
    return means * math.pi ** (k / 2) / math.gamma(k / 2 + 1) / 2**k * extent.prod()

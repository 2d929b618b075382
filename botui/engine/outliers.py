"""Results that no smooth function with ordinary noise could give, such as those of a crash or a typo."""

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.kernels import squared_distances
from botui.engine.linalg import blocks
from botui.engine.sparse import farthest_points

FEWEST = 10  # results; as many, from all over, tell what a blind guess gives
NEIGHBOURS = 3
ORDINARY = 0.8  # a miss that one result in five has is usual
SURPRISE = 10  # times the neighbours' own disagreement, and times the usual miss, by which an outlier misses them
BAND_ROWS, MOST_BANDS = 25, 10  # a band of levels needs so many rows that outliers stay too few in it to be usual

# For a result worse than its neighbours, and one better: how far off they may be, the least miss, and the steepest
# slope that could explain it. Distances are shares of the ranges, and losses shares of the depth. A good result needs
# far closer neighbours, since a narrow optimum looks like an outlier at first.
BAD_REACH, BAD_MISS, BAD_SLOPE = 0.2, 0.3, 20
GOOD_REACH, GOOD_MISS, GOOD_SLOPE = 0.03, 1, 100


def outliers(x: Array, losses: Array, categorical: Mask, reference: Rows) -> Mask:
    """The results that their nearest neighbours among the `reference` rows contradict, and no replicate confirms."""
    if len(x) < FEWEST:
        return np.zeros(len(x), bool)
    nearest, reach = _neighbours(x, categorical, reference)
    if reach.min() >= BAD_REACH:
        return np.zeros(len(x), bool)
    spread_out = farthest_points(x[reference], categorical, losses[reference].argmin(axis=0, keepdims=True), FEWEST)
    blind_guess = np.median(losses[reference[spread_out]])
    depth = blind_guess - np.partition(losses, 1)[1]  # down to the best but one, as the very best may be an outlier
    low, middle, high = np.sort(losses[nearest], axis=1).T
    miss = losses - middle
    too_bad = (reach < BAD_REACH) & (miss > depth * np.maximum(BAD_MISS, BAD_SLOPE * reach))
    too_good = (reach < GOOD_REACH) & (-miss > depth * np.maximum(GOOD_MISS, GOOD_SLOPE * reach))
    disagreement = np.minimum(high - middle, middle - low)  # of the closer two: the third may be an outlier too
    usual_miss = _usual_miss(np.abs(miss), middle, is_close=reach <= np.median(reach))
    suspect = (too_bad | too_good) & (np.abs(miss) > SURPRISE * np.maximum(disagreement, usual_miss)) & (depth > 0)
    if not suspect.any():
        return suspect
    return suspect & (SURPRISE * _replicate_gaps(x, losses) > np.abs(miss))


def _usual_miss(misses: Array, levels: Array, is_close: Mask) -> Array:
    """The noise, from rows with close neighbours: that of all, or that at each row's level if it is more.

    Noise often grows with the result, and the tail of the noisiest would otherwise be cut off.
    """
    rows = np.flatnonzero(is_close)[np.lexsort([misses[is_close], levels[is_close]])]
    bands = np.array_split(rows, np.clip(len(rows) // BAND_ROWS, 1, MOST_BANDS))
    overall, *by_band = (np.quantile(misses[each], ORDINARY, method="lower") for each in (rows, *bands))
    return np.maximum(by_band, overall)[np.searchsorted([levels[band[0]] for band in bands[1:]], levels)]


def _replicate_gaps(x: Array, losses: Array) -> Array:
    """How near to each result another one of the very same setting comes. Infinite where there is none."""
    order = np.lexsort([losses, *x.T])
    is_repeat = np.all(x[order[1:]] == x[order[:-1]], axis=1)
    steps = np.pad(np.where(is_repeat, np.diff(losses[order]), np.inf), 1, constant_values=np.inf)
    return np.minimum(steps[:-1], steps[1:])[np.argsort(order)]


def _neighbours(x: Array, categorical: Mask, reference: Rows) -> tuple[Rows, Array]:
    """For each row, the nearest other reference rows, and the distance to the farthest of them."""
    nearest, reach = np.zeros((len(x), NEIGHBOURS), int), np.zeros(len(x))
    for rows in blocks(len(x)):
        squared = squared_distances(x[rows], x[reference], categorical)
        squared[np.arange(len(x))[rows, None] == reference] = np.inf
        each = np.arange(len(squared))
        for rank in range(NEIGHBOURS):
            closest = squared.argmin(axis=1)
            nearest[rows, rank], reach[rows] = reference[closest], np.sqrt(squared[each, closest])
            squared[each, closest] = np.inf
    return nearest, reach

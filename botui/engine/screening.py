"""Which results a model is fitted to: not too many, and no wild ones."""

import numpy as np

from botui.engine.encoding import Array, Mask, Rows
from botui.engine.kernels import Kernel, rbf

MOST_POINTS = 250
FIRST = 10  # results that stand for blind guesses


def evenly(rows: Rows, count: int = MOST_POINTS) -> Rows:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def telling(x: Array, losses: Array, nominal: Mask) -> Rows:
    """All rows, or else the best, the nearest to the very best, and some of every rank."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x))
    ranked = np.argsort(losses, kind="stable")
    nearest = np.argsort(_distances(x, x[ranked[:1]], nominal)[:, 0], kind="stable")
    close = np.union1d(ranked[: MOST_POINTS // 4], nearest[: MOST_POINTS // 4])
    return np.union1d(close, evenly(ranked[~np.isin(ranked, close)], MOST_POINTS - len(close)))


def wild(x: Array, losses: Array, nominal: Mask) -> Mask:
    """Results that their three nearest neighbours contradict: those agree, and no likely slope bridges the gap.

    A good result needs far closer neighbours than a bad one, since a narrow optimum looks wild at first.
    """
    if len(x) < FIRST:
        return np.zeros(len(x), bool)
    distances = _distances(x, x, nominal) + np.diag(np.full(len(x), np.inf))
    nearest = np.argpartition(distances, 2, axis=1)[:, :3]
    reach = distances[np.arange(len(x)), nearest[:, 2]]
    low, middle, high = np.sort(losses[nearest], axis=1).T
    depth = np.sort(losses[:FIRST])[FIRST // 2] - np.sort(losses)[1]  # from a blind guess down to the best but one
    miss = losses - middle
    bad = (reach < 0.2) & (miss > depth * np.maximum(0.3, 20 * reach))
    good = (reach < 0.03) & (-miss > depth * np.maximum(1, 100 * reach))
    return (bad | good) & (np.abs(miss) > 10 * np.minimum(high - middle, middle - low)) & (depth > 0)


def _distances(a: Array, b: Array, nominal: Mask) -> Array:
    """The root of the mean square over the parameters."""
    return np.sqrt(Kernel(rbf, np.eye(len(nominal)) / len(nominal), 1.0, nominal).squared(a, b))

"""Where to look for the highest acquisition, and where to go before there is one."""

import numpy as np
from scipy.special import logsumexp

from botui.engine.acquisition import Acquisition
from botui.engine.encoding import Array, Encoding
from botui.engine.region import Region

FINE = 30  # a parameter with more levels than this is climbed as if it were continuous
STRIDES = np.array([2.5, 1, 0.4, 0.1, 0.02])  # a line search tries these at once


def promising(acquisition: Acquisition, region: Region, rng: np.random.Generator) -> tuple[Array, Array]:
    """Allowed points and their scores: from all over, from around the best trials, and the best of those climbed."""
    gp, encoding = acquisition.gp, region.encoding
    scales, smooth = np.minimum(gp.kernel.scales, 1), (encoding.levels > FINE) & ~encoding.nominal
    leaders = gp.x[np.argsort(gp.fitted)[:5]]
    anchors = leaders[rng.integers(len(leaders), size=270) * (rng.random(270) > 0.7)]
    far, near = region.sample(130, rng), region.settle(_around(anchors, scales, encoding, rng), rng)
    points = np.vstack([far, near])
    scores = acquisition(points)

    def extended(more: Array) -> tuple[Array, Array]:
        more = region.settle(more, rng)
        return np.vstack([points, more]), np.r_[scores, acquisition(more)]

    if not len(points):
        return points, scores
    for _ in range(0 if smooth.all() else 1 if smooth.any() else 3):  # options have no gradient, so hop between them
        points, scores = extended(
            _around(points[np.argsort(-scores)[:4]].repeat(100 // 4, axis=0), scales, encoding, rng)
        )
    if smooth.any():
        starts = np.r_[np.argsort(-scores[: len(far)])[:1], len(far) + np.argsort(-scores[len(far) :])[:3]]
        points, scores = extended(climb(acquisition, region, points[starts], scales * smooth))
    return points, scores


def _around(anchors: Array, scales: Array, encoding: Encoding, rng: np.random.Generator) -> Array:
    """Each anchor with some of its parameters changed, by anything from a hair to half a length scale."""
    count, d = anchors.shape
    reach = np.maximum(scales * 10 ** rng.uniform(-2.5, -0.3, (count, 1)), 0.7 / encoding.levels)
    options = np.floor(rng.random((count, d)) * np.where(encoding.nominal, encoding.levels, 0))
    moved = np.where(encoding.nominal, options, anchors + reach * rng.standard_normal((count, d)))
    chance = rng.uniform(1 / d, 1, (count, 1)) * np.where(encoding.nominal, 0.5, 1)
    return np.where(rng.random((count, d)) < chance, moved, anchors)


def climb(acquisition: Acquisition, region: Region, x: Array, scales: Array) -> Array:
    """BFGS from all points at once, on gradients projected into the region. A scale of zero fixes a parameter."""
    (count, d), movable = x.shape, scales > 0

    def along(x: Array, gradient: Array) -> Array:
        if not region.limits:
            return gradient * (movable & np.where(gradient > 0, x < 1, x > 0))
        length = 1e-4 / (np.linalg.norm(gradient * movable, axis=1, keepdims=True) + 1e-100)
        return (region.project(x + length * gradient * movable, movable) - x) / length

    score, gradient = acquisition.with_gradient(x)
    gradient = along(x, gradient)
    steepness = np.linalg.norm(gradient * scales, axis=1)[:, None, None] + 1e-9
    inverse = np.diag(scales**2) * 0.1 / steepness / np.maximum(1, 0.1 * steepness)
    for step in range(8):
        direction = (inverse @ gradient[:, :, None])[:, :, 0] * (gradient != 0)
        tries = region.project((x[:, None] + STRIDES[:, None] * direction[:, None]).reshape(-1, d), movable)
        scores, gradients = acquisition.with_gradient(tries)
        stride = scores.reshape(count, -1).argmax(axis=1)
        picks = stride + len(STRIDES) * np.arange(count)
        gain = np.maximum(scores[picks] - score, 0)
        rose = gain[:, None] > 0
        moved, turned = rose * (tries[picks] - x), rose * (gradient - along(tries[picks], gradients[picks]))
        x, score, gradient = np.where(rose, tries[picks], x), score + gain, gradient - turned
        if step > 1 and gain.max() < 0.003:
            break
        inverse = inverse * np.where(gain > 0, np.maximum(STRIDES[stride], 0.5), 0.02)[:, None, None]
        bend = np.sum(moved * turned, axis=1, keepdims=True)
        weighted = (moved / np.where(bend > 1e-12, bend, np.inf))[:, :, None]
        update = np.eye(d) - weighted * turned[:, None]
        inverse = update @ inverse @ update.transpose(0, 2, 1) + weighted * moved[:, None]
    return x


def remoteness(points: Array, tried: Array, encoding: Encoding) -> Array:
    """High for points far from those tried, also along each parameter alone (the maximum projection criterion).

    The first point is near the middle, where users tend to put their best guess.
    """
    if not len(tried):
        return -np.abs(points - 0.5) @ ~encoding.nominal
    closeness = np.zeros((len(points), len(tried)))
    for a, b, nominal, levels in zip(points.T, tried.T, encoding.nominal, encoding.levels, strict=True):
        gaps = a[:, None] != b if nominal else np.minimum(np.abs(a[:, None] - b), 0.5)
        closeness -= 2 * np.log(gaps + max(1 / levels, 0.05))
    return -logsumexp(closeness, axis=1)

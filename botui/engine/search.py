"""Where to look for the highest acquisition, and where to go before there is one."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from botui.engine.acquisition import Acquisition
from botui.engine.encoding import Array, Encoding, Mask
from botui.engine.gp import GP
from botui.engine.region import Region

FAR, NEAR, HOPS, KEPT = 150, 350, 100, 100  # numbers of points
CLIMBS = 6  # steps of BFGS; more found higher peaks but no better results
STRIDES = np.array([2.5, 1, 0.4, 0.1, 0.02])  # a line search tries these at once


def promising(acquisition: Acquisition, region: Region, rng: np.random.Generator) -> Array:
    """Allowed points from all over and from around the best trials, improved by hopping and climbing."""
    gp, smooth = acquisition.gp, region.encoding.smooth
    scales, leaders = np.minimum(gp.kernel.scales, 1), gp.x[np.argsort(gp.fitted)[:5]]

    def around(anchors: Array) -> Array:
        return region.settle(_shaken(anchors, scales, region.encoding, rng), rng)

    far = region.sample(FAR, rng)
    points = np.vstack([far, around(leaders[rng.integers(len(leaders), size=NEAR) * (rng.random(NEAR) < 0.3)])])
    if not len(points):
        return points
    scores = acquisition(points)
    for _ in range(0 if smooth.all() else 1 if smooth.any() else 3):  # options have no gradient to follow
        hops = around(points[np.argsort(-scores)[:4]].repeat(HOPS // 4, axis=0))
        points, scores = np.vstack([points, hops]), np.append(scores, acquisition(hops))
    order = np.argsort(-scores)
    if not smooth.any():
        return points[order[:KEPT]]
    starts = np.append(order[order < len(far)][:1], order[order >= len(far)][:3])
    peaks = region.settle(climb(acquisition, region, points[starts], scales * smooth), rng)
    return np.vstack([peaks, points[order[:KEPT]], far[:KEPT]])


def _shaken(anchors: Array, scales: Array, encoding: Encoding, rng: np.random.Generator) -> Array:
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
    for step in range(CLIMBS):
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


def crowded(points: Array, pending: Array, gp: GP) -> Mask:
    """Points so near a pending one, along the parameters that matter, that they would be the same experiment.

    What is near shrinks as the trials gather around the best one.
    """
    weights = gp.kernel.metric.diagonal()
    ruler = replace(gp.kernel, metric=np.diag(weights / weights.max()))
    near = min(0.2 * np.sqrt(ruler.squared(gp.x, gp.x[[gp.fitted.argmin()]])).mean(), 0.05)
    return ruler.squared(points, pending).min(axis=1, initial=np.inf) < near**2


def remoteness(points: Array, tried: Array, encoding: Encoding) -> Array:
    """High for points far from those tried, also along each parameter alone (the maximum projection criterion)."""
    if not len(tried):
        return np.zeros(len(points))
    closeness = np.zeros((len(points), len(tried)))
    for a, b, nominal, levels in zip(points.T, tried.T, encoding.nominal, encoding.levels, strict=True):
        gaps = a[:, None] != b if nominal else np.minimum(np.abs(a[:, None] - b), 0.5)
        closeness -= 2 * np.log(gaps + max(1 / levels, 0.05))
    return -logsumexp(closeness, axis=1)

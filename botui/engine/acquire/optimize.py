"""Maximising the acquisition over the search region: random candidates, local hops, and gradient ascent."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.acquire.terms import Acquisition
from botui.engine.model.surrogate import as_bytes
from botui.engine.space.features import Features
from botui.engine.space.region import Region

CANDIDATES = 128  # from all over the region, and as many in each round of changes to the best points
LEADERS = 4  # the best trials, and later the best candidates, around which to look
REACH = -2.5, -0.3  # powers of ten, of a length scale: a change is from a hair up to half of one
ROUNDS = 3  # of changes, and twice as many steps of BFGS; more found higher peaks but no better results
FIRST_STEP = 0.1  # of a length scale, at most
STRIDES = np.array([2.5, 1, 0.4, 0.1, 0.02])  # a line search tries these at once


@dataclass(frozen=True)
class Maximiser:
    acquisition: Acquisition
    region: Region
    features: Features
    length_scales: Array  # along the features
    rng: np.random.Generator

    def candidates(self, trials: Array) -> Array:
        """Allowed points that score high, given the features of the leading trials."""
        continuous = self.region.encoding.continuous
        far = self.region.sample(CANDIDATES, self.rng)
        u = np.vstack([far, self._around(self.features.nearest_points(trials), 2 * CANDIDATES, far)])
        if not len(u):
            return u
        scores = self._score(u)

        # Options and coarse steps have no gradient to follow, so changes do the work there.
        for _ in range(0 if continuous.all() else ROUNDS):
            hops = self._around(u[np.argsort(-scores)[:LEADERS]], CANDIDATES, u)
            u, scores = np.vstack([u, hops]), np.append(scores, self._score(hops))
        # Along one of its ranges, the best point may have a higher peak, which the screen's slice would show.
        if continuous.any():
            lines = self._along_ranges(u[scores.argmax()], np.flatnonzero(continuous))
            u, scores = np.vstack([u, lines]), np.append(scores, self._score(lines))
        # Each described option has a score of its own, and among thousands chance would miss the best.
        for column in self.features.described:
            swept = self._with_every_option(u, scores, column)
            u, scores = np.vstack([u, swept]), np.append(scores, self._score(swept))
        order = np.argsort(-scores)
        if not continuous.any():
            return u[order[:CANDIDATES]]

        is_far = order < len(far)
        starts = np.append(order[is_far][:1], order[~is_far][: LEADERS - 1])
        peaks = self.region.settle(self._climbed(u[starts], self._scales * continuous), self.rng)
        return np.vstack([peaks, u[order[:CANDIDATES]], far])

    @property
    def _scales(self) -> Array:
        """The length scales along the region's coordinates, and none longer than its range."""
        return np.minimum(self.length_scales / self.features.stretch, 1)

    def _score(self, u: Array) -> Array:
        return self.acquisition(self.features.of_points(u))

    def _score_with_gradient(self, u: Array) -> tuple[Array, Array]:
        scores, gradients = self.acquisition.with_gradient(self.features.of_points(u))
        return scores, self.features.gradients_of_points(u, gradients)

    def _along_ranges(self, point: Array, columns: Rows) -> Array:
        """Copies of a point, each with a value from anywhere in one of these columns."""
        copies = np.tile(point, (CANDIDATES, 1))
        copies[np.arange(CANDIDATES), self.rng.choice(columns, CANDIDATES)] = self.rng.random(CANDIDATES)
        return self.region.settle(copies, self.rng)

    def _with_every_option(self, u: Array, scores: Array, column: int) -> Array:
        """The best point to which a choice applies, with each of its options in turn."""
        encoding = self.region.encoding
        applies = encoding.applies(u)[:, column]
        swept = u[applies][np.argsort(-scores[applies])[:1]].repeat(int(encoding.sizes[column]), axis=0)
        swept[:, column] = np.arange(len(swept))
        return self.region.settle(swept, self.rng)

    def _around(self, centres: Array, count: int, known: Array) -> Array:
        """Up to so many points that are not `known`, each one of the centres with some of its parameters changed."""
        u = centres[self.rng.integers(len(centres), size=count)]
        others = self._other_values(u)
        changed = self.region.settle(np.where(self._to_change(len(u)), others, u), self.rng)
        return _new_among(changed, known)

    def _other_values(self, u: Array) -> Array:
        """For every parameter of each point: a number nearby, or any option."""
        encoding, rng, per_point = self.region.encoding, self.rng, (len(u), 1)
        reach = np.maximum(self._scales * 10 ** rng.uniform(*REACH, per_point), 1 / encoding.sizes)
        nearby = u + reach * rng.standard_normal(u.shape)
        options = np.floor(rng.random(u.shape) * np.where(encoding.categorical, encoding.sizes, 0))
        return np.where(encoding.categorical, options, nearby)

    def _to_change(self, count: int) -> Mask:
        """Which parameters of so many points. Their share is from one parameter's up to all, and mostly small."""
        d = len(self.region.encoding.space)
        share = (1 + (d - 1) * self.rng.random((count, 1)) ** 2) / d
        return self.rng.random((count, d)) < share

    def _climbed(self, u: Array, scales: Array) -> Array:
        """BFGS from all points at once, on gradients projected into the region. A scale of zero fixes a parameter."""
        (count, d), movable = u.shape, scales > 0

        def projected(u: Array, gradient: Array) -> Array:
            gradient = gradient * movable
            if not self.region.constraints:
                return gradient * np.where(gradient > 0, u < 1, u > 0)
            nudge = 1e-4 / (np.linalg.norm(gradient, axis=1, keepdims=True) + 1e-100)
            return (self.region.project(u + nudge * gradient, movable) - u) / nudge

        score, gradient = self._score_with_gradient(u)
        gradient = projected(u, gradient)
        steepness = np.linalg.norm(gradient * scales, axis=1)[:, None, None] + 1e-9
        first_step = FIRST_STEP / np.maximum(1, FIRST_STEP * steepness)  # shorter where the score is steep
        inverse_hessian = np.diag(scales**2) * first_step / steepness
        for _ in range(2 * ROUNDS):
            direction = (inverse_hessian @ gradient[:, :, None])[:, :, 0] * (gradient != 0)
            tries = self.region.project((u[:, None] + STRIDES[:, None] * direction[:, None]).reshape(-1, d), movable)
            scores, gradients = self._score_with_gradient(tries)
            stride = scores.reshape(count, -1).argmax(axis=1)
            picks = stride + len(STRIDES) * np.arange(count)
            gain = np.maximum(scores[picks] - score, 0)
            rose = gain[:, None] > 0
            step = rose * (tries[picks] - u)
            gradient_fall = rose * (gradient - projected(tries[picks], gradients[picks]))
            u, score, gradient = np.where(rose, tries[picks], u), score + gain, gradient - gradient_fall
            # The next strides are measured from the one that won, or from the shortest if none did.
            rescaled = np.where(gain > 0, np.maximum(STRIDES[stride], 0.5), STRIDES[-1])
            inverse_hessian = _bfgs_update(inverse_hessian * rescaled[:, None, None], step, gradient_fall)
        return u


def _new_among(u: Array, known: Array) -> Array:
    """The distinct points that are not known. On a coarse grid, most changes lead to the same few."""
    firsts = np.unique(as_bytes(np.vstack([known, u])), return_index=True)[1] - len(known)
    return u[np.sort(firsts[firsts >= 0])]


def _bfgs_update(inverse_hessian: Array, step: Array, gradient_fall: Array) -> Array:
    """H ← (I − ρsyᵀ) H (I − ρysᵀ) + ρssᵀ with ρ = 1/sᵀy, for each point. Where the score is not concave, H stays."""
    curvature = np.sum(step * gradient_fall, axis=1, keepdims=True)
    scaled_step = (step / np.where(curvature > 1e-12, curvature, np.inf))[:, :, None]
    factor = np.eye(step.shape[1]) - scaled_step * gradient_fall[:, None]
    return factor @ inverse_hessian @ factor.transpose(0, 2, 1) + scaled_step * step[:, None]

"""Maximising the acquisition over the search region: random candidates, then local search, then gradient ascent."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.acquire.terms import Acquisition
from botui.engine.numerics import row_keys
from botui.engine.space.features import Features
from botui.engine.space.region import Region

BATCH_SIZE = 128  # points in the random sample of the region, and in each round of local search
MAX_LEADERS = 4  # the best trials, and later the best candidates, around which to look
LOG_PERTURBATION_RANGE = -2.5, -0.3  # powers of ten: a perturbation is from 0.3% to 50% of a length scale
LOCAL_SEARCH_ROUNDS = 3  # more rounds, and more steps of BFGS, found higher peaks but no better results
BFGS_STEPS = 6
MAX_FIRST_STEP = 0.1  # share of a length scale
LINE_SEARCH_STRIDES = np.array([2.5, 1, 0.4, 0.1, 0.02])  # the multiples of a BFGS step that are tried at once


@dataclass(frozen=True)
class Maximiser:
    """Searches a region for points u with a high acquisition."""

    acquisition: Acquisition
    region: Region
    features: Features
    length_scales: Array  # along the features; they set the size of a move along each parameter
    rng: np.random.Generator

    def candidates(self, leaders: Array, promising: Array) -> Array:
        """Points of the region that score high, which the caller ranks.

        `leaders` has the features of the leading trials, and `promising` those of settings that did well elsewhere.
        """
        continuous = self.region.encoding.continuous

        # Start with points from all over the region, the best of the promising ones, and perturbations of the leaders.
        uniform = self.region.sample(BATCH_SIZE, self.rng)
        promising = self._best_near(promising)
        centres = np.vstack([self.features.nearest_points(leaders), promising])
        u = np.vstack([uniform, promising])
        if len(centres):
            u = np.vstack([u, self._perturbations(centres, 2 * BATCH_SIZE, u)])
        if not len(u):
            return u
        scores = self._score(u)

        # Options, coarse steps and the choice of ingredients have no gradient, so local search does the work there.
        for _ in range(0 if continuous.all() and not self.region.sparsity else LOCAL_SEARCH_ROUNDS):
            best = u[np.argsort(-scores)[:MAX_LEADERS]]
            u, scores = self._extended(u, scores, self._perturbations(best, BATCH_SIZE, u))
        # Along one of its ranges, the best point may have a higher peak, which the screen's slice would show.
        if continuous.any():
            u, scores = self._extended(u, scores, self._along_ranges(u[scores.argmax()], np.flatnonzero(continuous)))
        # Each described option has a score of its own, and among thousands chance would miss the best.
        for column in self.features.described:
            u, scores = self._extended(u, scores, self._with_every_option(u, scores, column))
        order = np.argsort(-scores)
        if not continuous.any():
            return u[order[:BATCH_SIZE]]

        # Climb from the best of the uniform points, and from the best few of the others.
        is_uniform = order < len(uniform)
        starts = np.append(order[is_uniform][:1], order[~is_uniform][: MAX_LEADERS - 1])
        peaks = self.region.repair(self._ascend(u[starts], self._region_scales * continuous), self.rng)
        return np.vstack([peaks, u[order[:BATCH_SIZE]], uniform])

    @property
    def _region_scales(self) -> Array:
        """The length scales in the region's coordinates, none of them longer than its range."""
        return np.minimum(self.length_scales / self.features.stretch, 1)

    def _score(self, u: Array) -> Array:
        """The log acquisition at points of the region."""
        return self.acquisition(self.features.of_points(u))

    def _score_with_gradient(self, u: Array) -> tuple[Array, Array]:
        """The log acquisition at points of the region, and its gradient in the region's coordinates."""
        scores, gradients = self.acquisition.with_gradient(self.features.of_points(u))
        return scores, self.features.gradients_of_points(u, gradients)

    def _best_near(self, x: Array) -> Array:
        """The few points that score highest among those of the region that are nearest to some features."""
        if not len(x):
            return x
        u = self.region.repair(self.features.nearest_points(x), self.rng)
        return u[np.argsort(-self._score(u))[:MAX_LEADERS]]

    def _extended(self, u: Array, scores: Array, new: Array) -> tuple[Array, Array]:
        """Some points and their scores, with the `new` points and their scores appended."""
        return np.vstack([u, new]), np.append(scores, self._score(new))

    def _along_ranges(self, point: Array, columns: Rows) -> Array:
        """Copies of a point, in each of which one of these columns has a random value from anywhere in its range."""
        copies = np.tile(point, (BATCH_SIZE, 1))
        values = self.rng.random(BATCH_SIZE)
        copies[np.arange(BATCH_SIZE), self.rng.choice(columns, BATCH_SIZE)] = values
        return self.region.repair(copies, self.rng)

    def _with_every_option(self, u: Array, scores: Array, column: int) -> Array:
        """Copies of the best point to which the choice in `column` applies, one with each of its options."""
        encoding = self.region.encoding
        applies = encoding.applies(u)[:, column]
        copies = u[applies][np.argsort(-scores[applies])[:1]].repeat(int(encoding.sizes[column]), axis=0)
        copies[:, column] = np.arange(len(copies))
        return self.region.repair(copies, self.rng)

    def _perturbations(self, centres: Array, count: int, known: Array) -> Array:
        """Up to `count` distinct points that are not `known`, each a random centre with some parameters changed.

        Under a `count()`, half of them also swap one ingredient for another.
        """
        u = centres[self.rng.integers(len(centres), size=count)]
        if self.region.sparsity:
            u[::2] = self.region.sparsity.swapped(u[::2], self.rng)
        moves = self._random_moves(u)
        perturbed = self.region.repair(np.where(self._random_subsets(len(u)), moves, u), self.rng)
        return _distinct_and_new(perturbed, known)

    def _random_moves(self, u: Array) -> Array:
        """A random new value for every parameter of each point: a number nearby, or any option."""
        encoding, rng = self.region.encoding, self.rng
        shares = 10 ** rng.uniform(*LOG_PERTURBATION_RANGE, (len(u), 1))
        sds = np.maximum(self._region_scales * shares, 1 / encoding.sizes)
        nearby = u + sds * rng.standard_normal(u.shape)
        options = np.floor(rng.random(u.shape) * np.where(encoding.categorical, encoding.sizes, 0))
        return np.where(encoding.categorical, options, nearby)

    def _random_subsets(self, count: int) -> Mask:
        """`count` random subsets of the parameters. Their expected size is from one to all, and mostly small."""
        d = len(self.region.encoding.space)
        share = (1 + (d - 1) * self.rng.random((count, 1)) ** 2) / d
        return self.rng.random((count, d)) < share

    def _ascend(self, u: Array, scales: Array) -> Array:
        """The points after a few steps of BFGS up the acquisition, all at once and projected into the region.

        `scales` has the length scale of each parameter, or zero for one that must stay fixed.
        """
        count, d = u.shape
        movable = scales > 0
        score, gradient = self._score_with_gradient(u)
        gradient = self._projected_gradient(u, gradient, movable)
        steepness = np.linalg.norm(gradient * scales, axis=1)[:, None, None] + 1e-9
        first_step = MAX_FIRST_STEP / np.maximum(1, MAX_FIRST_STEP * steepness)  # shorter where the score is steep
        inverse_hessian = np.diag(scales**2) * first_step / steepness

        for _ in range(BFGS_STEPS):
            # Try every stride along each point's direction, and pick the best.
            direction = (inverse_hessian @ gradient[:, :, None])[:, :, 0] * (gradient != 0)
            along_line = u[:, None] + LINE_SEARCH_STRIDES[:, None] * direction[:, None]
            tries = self.region.project(along_line.reshape(-1, d), movable)
            scores, gradients = self._score_with_gradient(tries)
            stride = scores.reshape(count, -1).argmax(axis=1)
            picks = stride + len(LINE_SEARCH_STRIDES) * np.arange(count)

            # Move the points whose score rose.
            gain = np.maximum(scores[picks] - score, 0)
            rose = gain[:, None] > 0
            step = rose * (tries[picks] - u)
            gradient_fall = rose * (gradient - self._projected_gradient(tries[picks], gradients[picks], movable))
            u = np.where(rose, tries[picks], u)
            score = score + gain
            gradient = gradient - gradient_fall

            # The next strides are measured from the one that won, or from the shortest if none did.
            rescaling = np.where(gain > 0, np.maximum(LINE_SEARCH_STRIDES[stride], 0.5), LINE_SEARCH_STRIDES[-1])
            inverse_hessian = _bfgs_update(inverse_hessian * rescaling[:, None, None], step, gradient_fall)
        return u

    def _projected_gradient(self, u: Array, gradient: Array, movable: Mask) -> Array:
        """The gradient at each point, less any part that would lead out of the region or move a fixed parameter.

        An unused ingredient is fixed.
        """
        gradient = gradient * movable
        if self.region.sparsity:
            gradient[self.region.sparsity.unused(u)] = 0
        if not self.region.constraints:
            return gradient * np.where(gradient > 0, u < 1, u > 0)
        step = 1e-4 / (np.linalg.norm(gradient, axis=1, keepdims=True) + 1e-100)
        return (self.region.project(u + step * gradient, movable) - u) / step


def _distinct_and_new(u: Array, known: Array) -> Array:
    """The distinct points of `u` that are not among the `known`. On a coarse grid, most moves lead to the same few."""
    firsts = np.unique(row_keys(np.vstack([known, u])), return_index=True)[1] - len(known)
    return u[np.sort(firsts[firsts >= 0])]


def _bfgs_update(inverse_hessian: Array, step: Array, gradient_fall: Array) -> Array:
    """Each point's inverse Hessian H after a step s over which its gradient fell by y.

    H ← (I − ρsyᵀ) H (I − ρysᵀ) + ρssᵀ, with ρ = 1/sᵀy. Where the score is not concave, H stays as it is.
    """
    curvature = np.sum(step * gradient_fall, axis=1, keepdims=True)
    scaled_step = (step / np.where(curvature > 1e-12, curvature, np.inf))[:, :, None]
    factor = np.eye(step.shape[1]) - scaled_step * gradient_fall[:, None]
    return factor @ inverse_hessian @ factor.transpose(0, 2, 1) + scaled_step * step[:, None]

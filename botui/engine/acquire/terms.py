"""A point's score: a sum of named log terms, each a function of μ and σ of one outcome's Gaussian process.

A term gives its value, and its derivatives by μ and by σ.

Proposing while other trials are pending.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Kernel
from botui.engine.numerics import FARTHEST, blocks, log_between, log_h

CERTAIN = 1e-3  # the share of σ that is left to a known loss, so that hopeless points can still be ranked

Scored: TypeAlias = tuple[Array, Array, Array]
Term: TypeAlias = Callable[[Array, Array], Scored]


@dataclass(frozen=True)
class Improvement:
    """ln EI = ln σ + ln h((incumbent − μ) / σ)."""

    incumbent: float

    def __call__(self, mean: Array, sd: Array) -> Scored:
        z = (self.incumbent - mean) / sd
        value, slope = log_h(z)
        return np.log(sd) + value, -slope / sd, (1 - slope * z) / sd


@dataclass(frozen=True)
class NoiseDiscount:
    """ln(σ² / (σ² + n²)): the share of a result that is not noise. Without it a noisy search sticks to one spot."""

    noise: float
    weight: float = 1.0  # several objectives take the mean of theirs

    def __call__(self, mean: Array, sd: Array) -> Scored:
        share = sd**2 / (sd**2 + self.noise)
        return self.weight * np.log(share), np.zeros_like(mean), self.weight * 2 * (1 - share) / sd


@dataclass(frozen=True)
class Novelty:
    """ln σ. With nothing to improve, it seeks feasible settings that are unlike those found."""

    def __call__(self, mean: Array, sd: Array) -> Scored:
        return np.log(sd), np.zeros_like(mean), 1 / sd


@dataclass(frozen=True)
class Cost:
    """−weight · μ, of a process for the log of a trial's seconds. So the gain is divided by a power of its cost."""

    weight: float

    def __call__(self, mean: Array, sd: Array) -> Scored:
        return -self.weight * mean, np.full_like(mean, -self.weight), np.zeros_like(sd)


@dataclass(frozen=True)
class Requirement:
    """ln P, the chance that a result, with its noise, lies from `low` to `high`; less a barrier, if it has an `edge`.

    ln EI has no floor. So once the safe side holds no more promise, any hope on the other side would outweigh any
    risk. The barrier, steepness · (z − edge)², stops that where the z-score of `high` falls below the edge.
    """

    low: float
    high: float
    noise: float
    edge: float = -np.inf
    steepness: float = 1e4

    def __call__(self, mean: Array, sd: Array) -> Scored:
        spread = np.sqrt(sd**2 + self.noise)
        low, high = (np.clip((end - mean) / spread, -FARTHEST, FARTHEST) for end in (self.low, self.high))
        log_chance, by_low, by_high = log_between(low, high)
        past = np.minimum(high - self.edge, 0)
        by_high -= 2 * self.steepness * past
        by_spread = -(by_low * low + by_high * high) / spread
        return log_chance - self.steepness * past**2, -(by_low + by_high) / spread, by_spread * sd / spread


@dataclass(frozen=True)
class Acquisition:
    terms: Mapping[GP, Sequence[Term]]
    joint: tuple[Sequence[GP], HypervolumeImprovement] | None = None  # the one term of several processes

    def __call__(self, x: Array, known: Mapping[GP, Array] | None = None) -> Array:
        """Losses that are `known`, and not NaN, take the place of their process's belief."""
        score, moments = np.zeros(len(x)), {gp: gp.predict(x) for gp in self._gps}
        for gp, losses in (known or {}).items():
            if gp in moments:
                (mean, sd), unknown = moments[gp], np.isnan(losses)
                moments[gp] = np.where(unknown, mean, losses), np.where(unknown, sd, CERTAIN * sd)
        for gp, terms in self.terms.items():
            for term in terms:
                score += term(*moments[gp])[0]
        if self.joint:
            gps, gain = self.joint
            means, sds = np.stack([moments[gp] for gp in gps], axis=1)
            score += np.concatenate([gain(means[:, rows], sds[:, rows]) for rows in blocks(len(x))])
        return score

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        score, gradient = np.zeros(len(x)), np.zeros(x.shape)
        moments = {gp: gp.predict_with_gradients(x) for gp in self._gps}

        def chain(gp: GP, by_mean: Array, by_sd: Array) -> Array:
            _, _, mean_gradient, sd_gradient = moments[gp]
            return by_mean[:, None] * mean_gradient + by_sd[:, None] * sd_gradient

        for gp, terms in self.terms.items():
            for term in terms:
                value, by_mean, by_sd = term(*moments[gp][:2])
                score += value
                gradient += chain(gp, by_mean, by_sd)
        if self.joint:
            gps, gain = self.joint
            value, by_means, by_sds = gain.with_derivatives(*np.stack([moments[gp][:2] for gp in gps], axis=1))
            score += value
            gradient += sum(map(chain, gps, by_means, by_sds))
        return score, gradient

    @property
    def _gps(self) -> set[GP]:
        return {*self.terms, *(self.joint[0] if self.joint else ())}


TOO_CLOSE = 0.05  # of the range of the parameter that matters most
CLOSE_SHARE = 0.2  # or this share of the trials' mean distance from the best, once they have gathered around it


def kriging_believer(gp: GP, pending: Array) -> GP:
    """The same μ, with the σ that will be left once these points have been observed."""
    return gp.given(pending, gp.mean(pending)) if len(pending) else gp


def crowded(x: Array, pending: Array, kernel: Kernel, trials: Array) -> Mask:
    """Points so near a pending one, along the parameters that matter, that they would be the same experiment.

    The best of the `trials` comes first.
    """
    if not len(pending):
        return np.zeros(len(x), bool)
    unrotated = replace(kernel, inverse_squared_scales=np.diag(kernel.inverse_squared_scales.diagonal()))

    def distances(a: Array, b: Array) -> Array:
        return np.sqrt(unrotated.squared_distances(a, b) / kernel.relevances.max())

    too_close = min(TOO_CLOSE, CLOSE_SHARE * distances(trials, trials[:1]).mean())
    return distances(x, pending).min(axis=1) < too_close

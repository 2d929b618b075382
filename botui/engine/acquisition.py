"""A point's score: a sum of named log terms, each a function of μ and σ of one outcome's Gaussian process.

A term gives its value, and its derivatives by μ and by σ.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array
from botui.engine.gp import GP
from botui.engine.normal import log_cdf, log_h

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

    def __call__(self, mean: Array, sd: Array) -> Scored:
        share = sd**2 / (sd**2 + self.noise)
        return np.log(share), np.zeros_like(mean), 2 * (1 - share) / sd


@dataclass(frozen=True)
class Requirement:
    """ln Φ(z), the chance that a result, with its noise, stays below the threshold; less a barrier.

    ln EI has no floor. So once the safe side holds no more promise, any hope on the other side would outweigh any
    risk. The barrier, steepness · (z − edge)², stops that where z falls below the edge.
    """

    threshold: float
    noise: float
    edge: float
    steepness: float = 1e4

    def __call__(self, mean: Array, sd: Array) -> Scored:
        spread = np.sqrt(sd**2 + self.noise)
        z = (self.threshold - mean) / spread
        log_chance, slope = log_cdf(z)
        past = np.minimum(z - self.edge, 0)
        by_z = slope - 2 * self.steepness * past
        return log_chance - self.steepness * past**2, -by_z / spread, -by_z * z * sd / spread**2


@dataclass(frozen=True)
class Acquisition:
    terms: Mapping[GP, Sequence[Term]]

    def __call__(self, x: Array) -> Array:
        score = np.zeros(len(x))
        for gp, terms in self.terms.items():
            mean, sd = gp.predict(x)
            for term in terms:
                score += term(mean, sd)[0]
        return score

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        score, gradient = np.zeros(len(x)), np.zeros(x.shape)
        for gp, terms in self.terms.items():
            mean, sd, mean_gradient, sd_gradient = gp.predict_with_gradients(x)
            for term in terms:
                value, by_mean, by_sd = term(mean, sd)
                score += value
                gradient += by_mean[:, None] * mean_gradient + by_sd[:, None] * sd_gradient
        return score, gradient

"""The acquisition function of a real study, as a sum of log terms.

The acquisition is a product of factors, such as the expected improvement and the probability of feasibility, so its
logarithm is a sum. Each term is a function of μ and σ of one Gaussian process. Calling it gives its value and its
derivatives by μ and by σ, from which `Acquisition` gets the gradient by the chain rule.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.model.gp import GP
from botui.engine.numerics import MAX_Z, blocks, log_between, log_h

KNOWN_SD_SHARE = 1e-3  # the share of σ that is left to a known loss, so that hopeless points can still be ranked

TermValue: TypeAlias = tuple[Array, Array, Array]  # a term's value, its derivative by μ, and its derivative by σ
Term: TypeAlias = Callable[[Array, Array], TermValue]  # takes μ and σ


@dataclass(frozen=True)
class LogExpectedImprovement:
    """The term ln EI = ln σ + ln h(z), where z = (incumbent − μ) / σ and h(z) = z Φ(z) + φ(z) (Ament et al. 2023)."""

    incumbent: float  # the loss to improve on

    def __call__(self, mean: Array, sd: Array) -> TermValue:
        z = (self.incumbent - mean) / sd
        value, slope = log_h(z)
        return np.log(sd) + value, -slope / sd, (1 - slope * z) / sd


@dataclass(frozen=True)
class LogFeasibility:
    """The term ln P(low ≤ result ≤ high), where the result includes its noise (Gardner et al. 2014), less a barrier.

    ln EI has no floor. So once the safe side holds no more promise, any hope on the other side would outweigh any risk.
    The barrier, steepness · (z − min_z)², prevents that wherever the z-score of `high` falls below `min_z`.
    """

    low: float
    high: float
    noise: float  # n²
    min_z: float = -np.inf  # by default there is no barrier
    steepness: float = 1e4

    def __call__(self, mean: Array, sd: Array) -> TermValue:
        spread = np.sqrt(sd**2 + self.noise)
        z_low, z_high = (np.clip((end - mean) / spread, -MAX_Z, MAX_Z) for end in (self.low, self.high))
        log_chance, by_low, by_high = log_between(z_low, z_high)
        shortfall = np.minimum(z_high - self.min_z, 0)
        by_high -= 2 * self.steepness * shortfall
        by_spread = -(by_low * z_low + by_high * z_high) / spread
        return log_chance - self.steepness * shortfall**2, -(by_low + by_high) / spread, by_spread * sd / spread


@dataclass(frozen=True)
class NoiseDiscount:
    """The term ln(σ² / (σ² + n²)): the share of a result's variance that is not noise, after Huang et al. 2006.

    Without it, a noisy search would measure one spot for ever.
    """

    noise: float  # n²
    weight: float = 1.0  # below 1 with several objectives, which take the mean of their discounts

    def __call__(self, mean: Array, sd: Array) -> TermValue:
        share = sd**2 / (sd**2 + self.noise)
        return self.weight * np.log(share), np.zeros_like(mean), self.weight * 2 * (1 - share) / sd


@dataclass(frozen=True)
class Exploration:
    """The term ln σ. With no objective to improve, it seeks feasible settings that are unlike those found so far."""

    def __call__(self, mean: Array, sd: Array) -> TermValue:
        return np.log(sd), np.zeros_like(mean), 1 / sd


@dataclass(frozen=True)
class CostPenalty:
    """The term −weight · μ, on a process for the log of a trial's duration (cost cooling; Lee et al. 2020).

    It divides the gain by a power of the predicted cost.
    """

    weight: float

    def __call__(self, mean: Array, sd: Array) -> TermValue:
        return -self.weight * mean, np.full_like(mean, -self.weight), np.zeros_like(sd)


@dataclass(frozen=True)
class Acquisition:
    """A log acquisition function: the sum of some terms on single processes, and perhaps ln EHVI on several."""

    terms: Mapping[GP, Sequence[Term]]
    joint: tuple[Sequence[GP], HypervolumeImprovement] | None = None  # the objectives' processes, and their joint term

    def __call__(self, x: Array, known: Mapping[GP, Array] | None = None) -> Array:
        """The score of each point. Where a loss is `known`, and not NaN, it replaces its process's prediction."""
        moments = {gp: gp.predict(x) for gp in self._gps}
        for gp, losses in (known or {}).items():
            if gp in moments:
                mean, sd = moments[gp]
                is_unknown = np.isnan(losses)
                moments[gp] = np.where(is_unknown, mean, losses), np.where(is_unknown, sd, KNOWN_SD_SHARE * sd)

        score = np.zeros(len(x))
        for gp, terms in self.terms.items():
            for term in terms:
                score += term(*moments[gp])[0]
        if self.joint:
            gps, log_ehvi = self.joint
            means, sds = np.stack([moments[gp] for gp in gps], axis=1)
            score += np.concatenate([log_ehvi(means[:, rows], sds[:, rows]) for rows in blocks(len(x))])
        return score

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        """The score of each point, and its gradient by the features."""
        moments = {gp: gp.predict_with_gradients(x) for gp in self._gps}

        def chain_rule(gp: GP, by_mean: Array, by_sd: Array) -> Array:
            """A term's gradient by the features, from its derivatives by one process's μ and σ."""
            _, _, mean_gradient, sd_gradient = moments[gp]
            return by_mean[:, None] * mean_gradient + by_sd[:, None] * sd_gradient

        score, gradient = np.zeros(len(x)), np.zeros(x.shape)
        for gp, terms in self.terms.items():
            for term in terms:
                value, by_mean, by_sd = term(*moments[gp][:2])
                score += value
                gradient += chain_rule(gp, by_mean, by_sd)
        if self.joint:
            gps, log_ehvi = self.joint
            value, by_means, by_sds = log_ehvi.with_derivatives(*np.stack([moments[gp][:2] for gp in gps], axis=1))
            score += value
            gradient += sum(map(chain_rule, gps, by_means, by_sds))
        return score, gradient

    @property
    def _gps(self) -> set[GP]:
        """Every process that some term depends on."""
        return {*self.terms, *(self.joint[0] if self.joint else ())}

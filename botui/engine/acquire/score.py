"""How much the search hopes for from places where it has not been.

Around an optimum inside the ranges, the corners are bad. Nearly all of a large space is corner, so a search that hopes
for much there never gets to refine. But real jobs mostly do best with some parameters at an end, and then their other
corners deserve a look. The best setting so far shows which kind of job this is.

What a real study's search maximises: the named terms, on the outcomes as the search takes them to be.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.acquire.incumbents import Incumbents
from botui.engine.acquire.terms import (
    Acquisition,
    Cost,
    Improvement,
    NoiseDiscount,
    Novelty,
    Requirement,
    Term,
    crowded,
    kriging_believer,
)
from botui.engine.model.classifier import Classifier
from botui.engine.model.gp import GP
from botui.engine.model.regression import Regression
from botui.engine.model.surrogate import Surrogate
from botui.engine.problem import COST, FAILURE
from botui.engine.space.encoding import Encoding

AT_END = 0.02  # of a range
DECISIVE = 0.25  # a best setting with this share of what matters at an end calls for full optimism
YOUTH = 3  # results for each degree of freedom. Then optimism fades, and after as many again the results alone decide
TRIABLE = 25  # options of a described choice. To hope for the best from each of many more would only chase the oddest
HEARSAY = 0.6  # more boldness where options are judged by their likeness alone, which few results can get wrong

# Each without optimism, and with all of it.
QUANTILE = 0.98, 0.0
EDGE = 0.3, -0.3


@dataclass(frozen=True)
class Optimism:
    level: float  # from 0 to 1
    daring: float = 1.0  # above 1 where bad trials are stopped early, since a long shot then costs less
    untriable: float = 0.0  # the share of the options of a described choice that are too many to try

    @classmethod
    def at(cls, best: Array, encoding: Encoding, length_scales: Array, results: int, effort: float) -> "Optimism":
        """Given the best point of the region, and some results that took the `effort` of so many whole trials.

        A parameter matters as 1/ℓ², and an option counts as an end.
        """
        varies = encoding.sizes > 1
        relevance = (varies & encoding.applies(best[None])[0]) / length_scales**2
        at_end = encoding.categorical | (np.minimum(best, 1 - best) < AT_END)
        share = relevance @ at_end / (relevance.sum() or 1)
        degrees_of_freedom = np.where(encoding.categorical, encoding.sizes - 1, varies).sum()
        fading = 2 - effort / (YOUTH * max(degrees_of_freedom, 1))
        triable = TRIABLE / encoding.sizes[list(encoding.described)].max(initial=TRIABLE)
        level = min(share / DECISIVE, triable) * np.clip(fading, 0, 1)
        return cls(float(level), (results / effort) ** 0.5, 1 - triable)

    @property
    def quantile(self) -> float:
        """Of the losses: the one to expect far from all trials."""
        return self._between(QUANTILE)

    @property
    def boldness(self) -> float:
        """The search takes σ to be this many times as large."""
        return 1 + self.level * self.daring + self.untriable * HEARSAY

    @property
    def edge(self) -> float:
        """The least chance of success to take, as a z-score: from 62% down to 38%."""
        return self._between(EDGE)

    def _between(self, ends: tuple[float, float]) -> float:
        return ends[0] + self.level * (ends[1] - ends[0])


MAX_BELIEVED = 200  # pending trials
LEAST_GAIN = 1e-4  # of the way from the worst loss to the best
REFINE_EVERY = 4  # one trial in so many seeks even less


@dataclass(frozen=True)
class Score:
    """The gain in the objectives, plus a term for each required outcome, one for success and one for cost."""

    incumbents: Incumbents
    optimism: Optimism

    @property
    def fits(self) -> Mapping[str, Surrogate]:
        return self.incumbents.surrogates

    @cached_property
    def acquisition(self) -> Acquisition:
        terms: dict[GP, list[Term]] = {self.gps[name]: [term] for name, term in self._requirements.items()}
        gain, objectives = None, [self.gps[each.metric] for each in self.incumbents.objectives]
        if self.incumbents.sole_objective:
            terms.setdefault(objectives[0], []).append(self._improvement)
        elif objectives:
            gain = objectives, self._hypervolume_improvement
        elif self.incumbents.feasible.any():
            terms[self.gps[self.incumbents.required[0].metric]].append(Novelty())
        for gp in objectives if self._has_rival else ():
            terms.setdefault(gp, []).append(NoiseDiscount(gp.noise, weight=1 / len(objectives)))
        mishaps = (fit.mishaps for name in self.gps if isinstance(fit := self.fits[name], Regression))
        for risk in filter(None, [self.fits.get(FAILURE), *mishaps]):
            terms[risk.gp] = [Requirement(-np.inf, 0, risk.gp.noise, self.optimism.edge)]
        if costs := self.fits.get(COST):
            terms[costs.gp] = [Cost(self.incumbents.problem.cost_exponent * costs.warp.unit)]
        return Acquisition(terms, gain)

    @cached_property
    def gps(self) -> dict[str, GP]:
        """Each outcome's posterior, with the search's optimism about untried places, and with the pending trials."""
        return {name: self._gp(name) for name in self.incumbents.outcomes}

    @property
    def length_scales(self) -> Array:
        """Along each feature, the shortest of any outcome."""
        return np.min([gp.kernel.length_scales for gp in self.gps.values()], axis=0)

    @cached_property
    def leading_rows(self) -> Rows:
        """The trials to beat, best first."""
        if not self.incumbents.sole_objective:
            return self.incumbents.leaders
        return self._contenders[np.argsort(self._contenders_losses)]

    @property
    def leaders(self) -> Array:
        return self.incumbents.x[self.leading_rows]

    def given(self, known: Mapping[str, Array], x: Array) -> Array:
        """The score of points for which some outcomes need no model. NaN is unknown."""
        losses = {self.gps[name]: self.fits[name].warp.losses(known[name]) for name in self.gps if name in known}
        return self.acquisition(x, losses)

    def crowded(self, x: Array) -> Mask:
        """A point is as good as a pending one only if it is so for every outcome."""
        pending = self.incumbents.x[self.incumbents.observations.pending][-MAX_BELIEVED:]
        return np.all([crowded(x, pending, self.fits[name].gp.kernel, self.leaders) for name in self.gps], axis=0)

    def in_units(self, x: Array) -> Array:
        """Out of logs, and in the objectives' units. Crowded points come last, so they show as 0."""
        unit = self.fits[objective.metric].warp.unit if (objective := self.incumbents.sole_objective) else 1
        return np.where(self.crowded(x), 0, unit * np.exp(self.acquisition(x)))

    def _gp(self, name: str) -> GP:
        fit, incumbents = self.fits[name], self.incumbents
        outcome = incumbents.outcomes[name]
        optimism = self.optimism if outcome == incumbents.sole_objective else Optimism(0)
        gp = fit.leaning(optimism.quantile if outcome.direction else 0.5, optimism.boldness)
        if outcome == incumbents.sole_objective and not self._has_rival:
            gp = fit.gp
        # Results that are awaited and outliers have no value to go by, but are not to be sought again as if unknown.
        awaited = incumbents.x[incumbents.awaited & ~incumbents.observations.has(name)]
        return kriging_believer(gp, np.vstack([awaited[-MAX_BELIEVED:], fit.x[fit.outliers[-MAX_BELIEVED:]]]))

    @cached_property
    def _requirements(self) -> dict[str, Requirement]:
        """An objective's gain counts only up to its threshold on the bad side, so that side needs no term."""
        terms = {}
        for outcome in self.incumbents.required:
            fit = self.fits[outcome.metric]
            low, high = fit.thresholds(outcome)
            if outcome.direction and outcome in self.incumbents.objectives:
                high = np.inf
            if np.isfinite([low, high]).any():
                # A classifier's chance never falls to 0, so a large gain would lure the search ever further.
                has_barrier = isinstance(fit, Classifier) and self.incumbents.feasible.any()
                edge = self.optimism.edge if has_barrier else -np.inf
                terms[outcome.metric] = Requirement(low, high, self.gps[outcome.metric].noise, edge)
        return terms

    @cached_property
    def _hypervolume_improvement(self) -> HypervolumeImprovement:
        objectives, incumbents = self.incumbents.objectives, self.incumbents
        warps = [self.fits[each.metric].warp for each in objectives]
        front = np.vstack([incumbents.losses[incumbents.front], incumbents.believed[-MAX_BELIEVED:]])
        return HypervolumeImprovement.over(front, incumbents.reference, objectives, warps, incumbents.typical)

    @property
    def _has_rival(self) -> bool:
        """Whether there is a result to beat, or one to come. A region that has just been moved has neither."""
        return bool(self.incumbents.feasible.any() or self.incumbents.observations.pending.any())

    @property
    def _improvement(self) -> Improvement:
        """While the region has no result, its first trial is the model's best, and the next ones are to beat that."""
        losses, pending = np.sort(self._contenders_losses), self.incumbents.observations.pending
        if not self.incumbents.feasible.any():
            expected = self.gps[self.incumbents.objectives[0].metric].mean(self.incumbents.x[pending])
            return Improvement(float(expected.min(initial=losses[-1])))
        # Most trials ignore the least gains, and so leave an optimum that has only its last digits to give.
        depth = float(np.ptp(losses))
        return Improvement(float(losses[0]) - LEAST_GAIN * depth * bool(self.incumbents.problem.turn % REFINE_EVERY))

    @cached_property
    def _contenders(self) -> Rows:
        """Of the one objective."""
        name = self.incumbents.objectives[0].metric
        rows = self.incumbents.observations.rows(name)
        return rows[self.fits[name].contenders(self.incumbents.feasible[rows])]

    @cached_property
    def _contenders_losses(self) -> Array:
        return self.gps[self.incumbents.objectives[0].metric].mean(self.incumbents.x[self._contenders])

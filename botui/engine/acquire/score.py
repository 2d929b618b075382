"""Building a real study's acquisition: which terms it has, and on which posteriors.

Pending trials enter in two ways. Each posterior treats them as observed at its own mean, which shrinks σ around them,
and points that crowd one of them are ranked last.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.fits import Auxiliary, OutcomeKey
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.acquire.incumbents import Incumbents
from botui.engine.acquire.optimism import Optimism
from botui.engine.acquire.optimize import MAX_LEADERS
from botui.engine.acquire.terms import (
    Acquisition,
    CostPenalty,
    Exploration,
    LogExpectedImprovement,
    LogFeasibility,
    NoiseDiscount,
    Term,
)
from botui.engine.model.classifier import Classifier
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Kernel
from botui.engine.model.regression import Regression
from botui.engine.model.surrogate import Surrogate

MAX_BELIEVED = 200  # the acquisition takes in at most this many pending trials, and as many outliers: the latest
MIN_GAIN = 1e-4  # share of the way from the worst loss to the best; most trials ignore a smaller improvement
REFINE_EVERY = 4  # one trial in so many seeks any improvement, however small
CROWDING_DISTANCE = 0.05  # share of the most relevant parameter's range, within which two points crowd each other
CROWDING_SHARE = 0.2  # of the leading trials' mean distance from the best; this caps CROWDING_DISTANCE


@dataclass(frozen=True)
class Scorer:
    """Scores settings for one proposal, given the trials to beat and a degree of optimism."""

    incumbents: Incumbents
    optimism: Optimism

    @cached_property
    def acquisition(self) -> Acquisition:
        """The log acquisition: the gain in the objectives, plus terms for requirements, noise, failure and cost."""
        incumbents = self.incumbents
        terms: dict[GP, list[Term]] = {self.gps[name]: [term] for name, term in self._feasibility_terms().items()}

        # The gain is EI for one objective, and EHVI for several or for a target. With requirements alone it is σ, once
        # some trial meets them.
        objective_gps = [self.gps[outcome.metric] for outcome in incumbents.objectives]
        joint = None
        if incumbents.sole_objective:
            terms.setdefault(objective_gps[0], []).append(LogExpectedImprovement(self._incumbent_loss()))
        elif objective_gps:
            joint = objective_gps, self._hypervolume_improvement()
        elif incumbents.feasible.any():
            terms[self.gps[incumbents.required[0].metric]].append(Exploration())

        if self._has_incumbent:
            for gp in objective_gps:
                terms.setdefault(gp, []).append(NoiseDiscount(gp.noise, weight=1 / len(objective_gps)))
        for classifier in self._failure_classifiers():
            terms[classifier.gp] = [LogFeasibility(-np.inf, 0, classifier.gp.noise, self.optimism.min_success_z)]
        if cost := self._surrogates.get(Auxiliary.COST):
            terms[cost.gp] = [CostPenalty(incumbents.problem.cost_exponent * cost.warp.unit)]
        return Acquisition(terms, joint)

    def scores(self, x: Array, known: Mapping[str, Array]) -> Array:
        """The log acquisition at each point. `known` has results that need no surrogate, with NaN where they do."""
        losses = {self.gps[name]: self._surrogates[name].warp.losses(known[name]) for name in self.gps if name in known}
        return self.acquisition(x, losses)

    def values(self, x: Array) -> Array:
        """The acquisition at each point as charts show it: in the objectives' units, and 0 where a point is crowded."""
        objective = self.incumbents.sole_objective
        unit = self._surrogates[objective.metric].warp.unit if objective else 1
        return np.where(self.is_crowded(x), 0, unit * np.exp(self.acquisition(x)))

    def is_crowded(self, x: Array) -> Mask:
        """Which points would be the same experiment as a pending trial, by the length scales of every outcome."""
        trials = self.incumbents.x
        pending = trials[self.incumbents.observations.pending][-MAX_BELIEVED:]
        leaders = trials[self.leading_rows]
        kernels = [self._surrogates[name].gp.kernel for name in self.gps]
        return np.all([is_near_pending(x, pending, kernel, leaders) for kernel in kernels], axis=0)

    @cached_property
    def gps(self) -> dict[str, GP]:
        """Each guiding outcome's posterior as the acquisition takes it: with optimism, and with the pending trials."""
        return {name: self._acquisition_gp(name) for name in self.incumbents.outcomes}

    @property
    def length_scales(self) -> Array:
        """The shortest length scale of any outcome along each feature."""
        return np.min([gp.kernel.length_scales for gp in self.gps.values()], axis=0)

    @property
    def leaders(self) -> Array:
        """The features of the trials around which to look for a proposal: the Pareto set, or else the best few."""
        has_front = len(self.incumbents.objectives) > 1 and len(self.incumbents.front) > 0
        return self.incumbents.x[self.leading_rows if has_front else self.leading_rows[:MAX_LEADERS]]

    @cached_property
    def leading_rows(self) -> Rows:
        """The trials to beat. With one objective, they are sorted by their fitted loss, best first."""
        if not self.incumbents.sole_objective:
            return self.incumbents.leaders
        rows, losses = self._contenders
        return rows[np.argsort(losses)]

    @property
    def _surrogates(self) -> Mapping[OutcomeKey, Surrogate]:
        """The fitted surrogates, by outcome."""
        return self.incumbents.surrogates

    @property
    def _has_incumbent(self) -> bool:
        """Whether there is a result to beat, or one on its way. A region that has just been moved has neither."""
        return bool(self.incumbents.feasible.any() or self.incumbents.observations.pending.any())

    def _acquisition_gp(self, metric: str) -> GP:
        """One outcome's posterior for the acquisition. Only a sole objective gets optimism."""
        incumbents, surrogate = self.incumbents, self._surrogates[metric]
        outcome = incumbents.outcomes[metric]
        is_sole_objective = outcome == incumbents.sole_objective
        if is_sole_objective and not self._has_incumbent:
            gp = surrogate.gp
        else:
            optimism = self.optimism if is_sole_objective else Optimism(0)
            quantile = optimism.prior_mean_quantile if outcome.direction else 0.5
            gp = surrogate.acquisition_gp(quantile, optimism.sd_factor)
        # Results that are awaited and outliers have no value to go by, but are not to be sought again as if unknown.
        awaited = incumbents.x[incumbents.awaited & ~incumbents.observations.has(metric)]
        outliers = surrogate.x[surrogate.outliers[-MAX_BELIEVED:]]
        return kriging_believer(gp, np.vstack([awaited[-MAX_BELIEVED:], outliers]))

    @cached_property
    def _contenders(self) -> tuple[Rows, Array]:
        """The trials that can be the sole objective's incumbent, and their fitted, warped losses."""
        metric = self.incumbents.objectives[0].metric
        rows = self.incumbents.observations.rows(metric)[self.incumbents.contenders(metric)]
        return rows, self.gps[metric].mean(self.incumbents.x[rows])

    def _incumbent_loss(self) -> float:
        """The warped loss that the sole objective's expected improvement is measured from."""
        incumbents = self.incumbents
        losses = np.sort(self._contenders[1])
        if not incumbents.feasible.any():
            # Improving on the worst loss sends a new region's first trial to the predicted best. While trials are
            # pending, the loss to beat is the best that is predicted for them.
            gp = self.gps[incumbents.objectives[0].metric]
            return float(gp.mean(incumbents.x[incumbents.observations.pending]).min(initial=losses[-1]))
        # Most trials ignore the least gains, and so leave an optimum that has only its last digits to give.
        is_refining = incumbents.problem.turn % REFINE_EVERY == 0
        return float(losses[0]) - (0 if is_refining else MIN_GAIN * float(np.ptp(losses)))

    def _hypervolume_improvement(self) -> HypervolumeImprovement:
        """The EHVI term, over the front together with the losses that the awaited trials are expected to have."""
        incumbents, objectives = self.incumbents, self.incumbents.objectives
        warps = [self._surrogates[outcome.metric].warp for outcome in objectives]
        front = np.vstack([incumbents.losses[incumbents.front], incumbents.awaited_losses[-MAX_BELIEVED:]])
        return HypervolumeImprovement.over(front, incumbents.reference, objectives, warps, incumbents.typical_losses)

    def _feasibility_terms(self) -> dict[str, LogFeasibility]:
        """The probability of feasibility for each required outcome that needs one, by metric."""
        terms = {}
        for outcome in self.incumbents.required:
            surrogate = self._surrogates[outcome.metric]
            low, high = surrogate.thresholds(outcome)
            if outcome.direction and outcome in self.incumbents.objectives:
                high = np.inf  # an objective's gain counts only up to its threshold on the bad side anyway
            if np.isfinite([low, high]).any():
                # A classifier's chance never falls to 0, so a large gain would lure the search ever further.
                has_barrier = isinstance(surrogate, Classifier) and self.incumbents.feasible.any()
                min_z = self.optimism.min_success_z if has_barrier else -np.inf
                terms[outcome.metric] = LogFeasibility(low, high, self.gps[outcome.metric].noise, min_z)
        return terms

    def _failure_classifiers(self) -> list[Surrogate]:
        """The classifiers of what the search should avoid: failed trials, and each outcome's bad outliers."""
        classifiers = [self._surrogates.get(Auxiliary.FAILURE)]
        for name in self.gps:
            if isinstance(surrogate := self._surrogates[name], Regression):
                classifiers.append(surrogate.bad_outlier_classifier)
        return [classifier for classifier in classifiers if classifier]


def kriging_believer(gp: GP, pending: Array) -> GP:
    """The posterior after observing its own mean at the `pending` points: the same μ, with a smaller σ near them.

    This spreads out a batch (Ginsbourger et al. 2010).
    """
    return gp.given(pending, gp.mean(pending)) if len(pending) else gp


def is_near_pending(x: Array, pending: Array, kernel: Kernel, leaders: Array) -> Mask:
    """Which points lie so near a `pending` one, along the parameters that matter, as to be the same experiment.

    The threshold shrinks as the `leaders` gather around the best trial, which comes first among them.
    """
    if not len(pending):
        return np.zeros(len(x), bool)
    unrotated = replace(kernel, inverse_squared_scales=np.diag(kernel.inverse_squared_scales.diagonal()))

    def distances(a: Array, b: Array) -> Array:
        """The distances between the rows of `a` and of `b`, in ranges of the most relevant parameter."""
        return np.sqrt(unrotated.squared_distances(a, b) / kernel.relevances.max())

    threshold = min(CROWDING_DISTANCE, CROWDING_SHARE * distances(leaders, leaders[:1]).mean())
    return distances(x, pending).min(axis=1) < threshold

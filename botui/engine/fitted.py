"""The models of a real study, whose hyperparameters are fitted to its results.

A fit is the costly part of a proposal. So nothing is fitted until it is asked for, the search and the predictions share
each fit, and every fit starts from the one that the last proposal left.
"""

from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.fits import Auxiliary, FitKey, OutcomeKey, WarmStart, WarmStarts
from botui.core.goals import Outcome
from botui.engine.acquire.design import INITIAL_TRIALS
from botui.engine.acquire.optimism import Optimism
from botui.engine.acquire.score import Scorer
from botui.engine.inactive import with_inactive_rules
from botui.engine.model.fitting import (
    COST_CONFIG,
    FAILURE_CONFIG,
    FitInputs,
    SurrogateConfig,
    config_for,
    fit_surrogate,
)
from botui.engine.model.priors import FIRST_SCALE
from botui.engine.model.surrogate import BAND_SDS, Surrogate
from botui.engine.model.trend import Guide
from botui.engine.policy import Models
from botui.engine.problem import Problem
from botui.engine.related.design import GuidedDesign
from botui.engine.related.knowledge import Knowledge
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

# Each outcome's last surrogate, with the inputs that would give it again.
SurrogateCache: TypeAlias = dict[OutcomeKey, tuple[FitInputs, Surrogate]]


class FittedModels(Models):
    """Surrogates that are fitted to a problem's observations, and the acquisition that is built on them."""

    def __init__(
        self,
        problem: Problem,
        cache: SurrogateCache | None = None,
        narrowed: bool = False,
    ) -> None:
        """Prepare to fit, without fitting yet.

        `cache` keeps each outcome's last surrogate, for proposals that differ only in what is pending. `narrowed` says
        that the observations leave out results from outside the search region, so that the fits have keys of their own.
        """
        super().__init__(problem)
        self._cache = {} if cache is None else cache
        self._narrowed = narrowed

    @cached_property
    def uses_surrogates(self) -> bool:
        """Whether the surrogates choose the next trial.

        They do once the initial design has ended, some outcome's results differ, and no outcome is stuck at one value
        that misses its requirements.
        """
        observations, outcomes = self.observations, self.problem.outcomes
        if observations.ended.sum() < INITIAL_TRIALS * self.problem.repeat:
            return False
        constant = [outcome for name, outcome in outcomes.items() if not observations.varies(name)]
        is_stuck = any(not outcome.meets(observations.results(outcome.metric)).all() for outcome in constant)
        return len(constant) < len(outcomes) and not is_stuck

    @cached_property
    def features(self) -> Features:
        """The encoding that the surrogates see, in which parameters that have no effect are neutralised."""
        return with_inactive_rules(super().features, self.problem)

    @cached_property
    def knowledge(self) -> Knowledge:
        """What related studies say of the problem."""
        return Knowledge.of(self.problem, self.features)

    @property
    def guides(self) -> dict[OutcomeKey, Guide]:
        """What related studies say of each outcome, which its surrogate takes as a trend."""
        return self.knowledge.guides

    @cached_property
    def surrogates(self) -> dict[OutcomeKey, Surrogate]:
        """A surrogate for each outcome that has a result, and for failure and cost where those matter."""
        observations = self.observations
        configs: dict[OutcomeKey, SurrogateConfig] = {
            name: self._config(outcome)
            for name, outcome in self.problem.outcomes.items()
            if observations.has(name).any()
        }
        if configs and observations.failed.any():
            configs[Auxiliary.FAILURE] = FAILURE_CONFIG
        if self.problem.cost_exponent and observations.varies(Auxiliary.COST):
            configs[Auxiliary.COST] = COST_CONFIG
        return {outcome: self._cached_fit(outcome, config) for outcome, config in configs.items()}

    def unwarped(self, metric: str) -> Surrogate:
        """A fresh fit of the outcome without a log warp, so that its variances are those of the user's units."""
        config = replace(self._config(self.problem.outcomes[metric]), quantile=0.5, warped=False)
        return fit_surrogate(self.features, self._fit_inputs(metric, config))

    @property
    def warm_starts(self) -> WarmStarts:
        """Where the next proposal's fits should start. There are none during the initial design."""
        if not self.uses_surrogates:
            return {}
        return {FitKey(outcome, self._narrowed): surrogate.warm_start for outcome, surrogate in self.surrogates.items()}

    @cached_property
    def scorer(self) -> Scorer | None:
        """The acquisition on the fitted surrogates, or None during the initial design."""
        return Scorer(self.incumbents, self.optimism) if self.uses_surrogates else None

    @property
    def guided_trials(self) -> int:
        """How many first trials related studies may choose: one for each of their leading settings."""
        return len(self.knowledge.leaders) * self.problem.repeat

    @cached_property
    def chooser(self) -> Scorer | GuidedDesign | None:
        """The `scorer`, or before there is one, a design that related studies guide. None means filling space."""
        is_guided = self.observations.count < self.guided_trials
        return self.scorer or (GuidedDesign(self.knowledge, self.x) if is_guided else None)

    @cached_property
    def optimism(self) -> Optimism:
        """The acquisition's optimism, which follows the best setting in the search region.

        Only a sole objective gets any, since a Pareto front gives reason enough to explore.
        """
        objective = self.incumbents.sole_objective
        if not objective:
            return Optimism(0)
        length_scales = self.surrogates[objective.metric].gp.kernel.length_scales / self.features.stretch
        points = self.features.nearest_points(self.x)
        return self._optimism_among(self.in_region, points, self.region.encoding, objective, length_scales)

    @property
    def is_optimistic(self) -> bool:
        """Whether the acquisition hopes for more from untried places than the objective's surrogate expects."""
        return self.uses_surrogates and self.optimism.level > 0

    def optimistic_bound(self, x: Array) -> float | None:
        """The good end of the objective's ±2σ band at one point, as the acquisition sees it. None without optimism."""
        if not (self.is_optimistic and self.scorer and (objective := self.incumbents.sole_objective)):
            return None
        mean, sd = self.scorer.gps[objective.metric].predict(x[None])
        return float(self.surrogates[objective.metric].warp.results(mean - BAND_SDS * sd)[0])

    def _config(self, outcome: Outcome) -> SurrogateConfig:
        """How to model an outcome. A sole objective is fitted under the acquisition's likely prior mean.

        That prior mean is judged by the last fit's length scales. It goes by all results and their whole ranges, so
        that narrowing the search changes no prediction.
        """
        optimism = Optimism(0)
        if outcome == self.problem.objective and outcome.direction:
            d = len(self.problem.space)
            last_theta = self._last_warm_start(outcome.metric)[1:]
            log_scales = last_theta[FIRST_SCALE : FIRST_SCALE + d]
            length_scales = np.exp(log_scales) if len(log_scales) == d else np.ones(d)
            has_result = self.observations.has(outcome.metric)
            optimism = self._optimism_among(has_result, self.x, self.features, outcome, length_scales)
        return config_for(self.problem, outcome, optimism.prior_mean_quantile)

    def _optimism_among(
        self, trials: Mask, points: Array, encoding: Encoding, objective: Outcome, length_scales: Array
    ) -> Optimism:
        """`Optimism.at` the best of some `trials`, feasible ones first. `points` has every trial in `encoding`.

        Its level is scaled by the share of them that meet the requirements, since requirements that often bind give
        reason enough to explore.
        """
        meets = trials & self.problem.meets_requirements
        losses = np.nan_to_num(objective.losses(self.observations.outcomes[objective.metric]), nan=np.inf)
        optimism = Optimism.at(
            best=points[np.lexsort([losses, ~meets])[0]],
            encoding=encoding,
            length_scales=length_scales,
            results=int(np.isfinite(losses).sum()),
            effort=self.observations.effort(objective.metric),
        )
        return replace(optimism, level=optimism.level * meets.sum() / max(trials.sum(), 1))

    def _last_warm_start(self, outcome: OutcomeKey) -> WarmStart:
        """The warm start that the last proposal left for an outcome, which is empty if there is none."""
        return self.problem.warm_starts.get(FitKey(outcome, self._narrowed), ())

    def _cached_fit(self, outcome: OutcomeKey, config: SurrogateConfig) -> Surrogate:
        """An outcome's surrogate: the cached one if a fit would only give it again, or else a warm-started fit."""
        inputs = self._fit_inputs(outcome, config, self._last_warm_start(outcome))
        if not (outcome in self._cache and self._cache[outcome][0].equals(inputs)):
            surrogate = fit_surrogate(self.features, inputs)
            self._cache[outcome] = replace(inputs, warm_start=surrogate.warm_start), surrogate
        return self._cache[outcome][1]

    def _fit_inputs(self, outcome: OutcomeKey, config: SurrogateConfig, warm_start: WarmStart = ()) -> FitInputs:
        """What a fit of the outcome needs, from the trials that have a result for it."""
        has_result = self.observations.has(outcome)
        return FitInputs(
            x=self.x[has_result],
            results=self.observations.results(outcome),
            pessimistic=self.observations.pessimistic_results(outcome),
            is_focus=self._focus[has_result],
            config=replace(config, guide=self.guides.get(outcome)),
            warm_start=warm_start,
        )

    @cached_property
    def _focus(self) -> Mask:
        """The trials in the region whose results meet the requirements or, if there are none, all in the region."""
        feasible = self.in_region & self.problem.meets_requirements
        return feasible if feasible.any() else self.in_region

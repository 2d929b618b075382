"""The search of a real study: fit a surrogate to each outcome, add up the log terms, and take the best new point."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.errors import Exhausted
from botui.core.goals import Outcome
from botui.core.space.settings import Params, as_columns, key_of
from botui.engine import early_stopping, narrowing, repeats
from botui.engine.acquire.optimize import LEADERS, Maximiser
from botui.engine.acquire.score import Optimism, Score
from botui.engine.model.fitting import COSTS, FAILURES, Inputs, Recipe, fit_surrogate, recipe_for
from botui.engine.model.gp import MAX_EXACT
from botui.engine.model.hyperparameters import SCALES
from botui.engine.model.surrogate import BAND, Surrogate
from botui.engine.policy import Policy
from botui.engine.problem import COST, FAILURE, Problem, Proposal
from botui.engine.space import design
from botui.engine.space.encoding import MAX_LISTED, Encoding
from botui.engine.space.features import Features, inferred
from botui.engine.space.region import Region, can_apply

LISTED = 2_000  # a space of no more settings is scored in full; of a larger one, this many are the last resort
STAND_IN = " within reach"  # the suffix of the names of a stand-in's fits

Memo: TypeAlias = dict[str, tuple[Inputs, Surrogate]]


class Search(Policy):
    def __init__(self, problem: Problem, memo: Memo | None = None) -> None:
        """`memo` keeps each outcome's last surrogate, for proposals that differ only in what is pending."""
        super().__init__(replace(problem, observations=early_stopping.with_guesses(problem)))
        self._memo = {} if memo is None else memo

    def suggest(self) -> Proposal:
        search, tried, among = self.chooser, self.observations.tried, self.problem.among
        wanted = {name for name in self.problem.given if can_apply(self.problem.space, name)}
        new = (each for each in search.best_first() if key_of(each) not in tried and wanted <= each.keys())
        params = next(new, None)
        if params is None:
            raise Exhausted(f"Every allowed {'setting' if among is None else 'candidate'} has been tried.")
        if among is None and self._may_repeat:
            if surprise := repeats.surprise(search):
                return Proposal(surprise, self._fits(), checks_surprise=True)
            params = repeats.check(self) or repeats.twin(search, params) or params
        return Proposal(params, self._fits())

    @property
    def chooser(self) -> "Search":
        return self._stand_in or self

    @property
    def is_optimistic(self) -> bool:
        return self.modelled and self._optimism.level > 0

    def hope(self, x: Array) -> float | None:
        if not (self.is_optimistic and (objective := self.incumbents.sole_objective)):
            return None
        mean, sd = self.score.gps[objective.metric].predict(x[None])
        return float(self.surrogates[objective.metric].warp.results(mean - BAND * sd)[0])

    def best_first(self) -> Iterator[Params]:
        """Allowed settings, from a list or else from the region."""
        region, rng, among = self._region, self.problem.rng(), self.problem.among
        if among is None:
            for u in self._candidates(rng):
                rows = self._ranked(
                    self.features.of_points(u),
                    region.allows(u),
                    self._computed(region.encoding.decode(u)) if self.problem.computed else {},
                    rng,
                )
                yield from (region.encoding.params(u[row]) for row in rows)
        else:
            settings = as_columns(self.problem.space, among.settings)
            known = {name: among.column(name, among.settings) for name in self.problem.outcomes if among.known}
            known |= self._computed(settings)
            rows = self._ranked(self.features.encode(settings), region.obeyed_by(settings), known, rng)
            yield from (among.settings[row] for row in rows)

    @cached_property
    def features(self) -> Features:
        """Only results that repeat exactly can show a parameter to be inactive."""
        features, observations = super().features, self.observations
        losses = np.column_stack(
            [each.losses(observations.outcomes[name]) for name, each in self.problem.outcomes.items()]
        )
        rows = np.flatnonzero(~np.isnan(losses).any(axis=1) & ~observations.stopped)[-MAX_EXACT:]
        if any(self.problem.noisy.values()) or len(np.unique(losses[rows, 0])) == len(rows):
            return features
        x = features.encode({name: column[rows] for name, column in observations.settings.items()})
        x, firsts = np.unique(x, axis=0, return_index=True)
        return replace(features, inactive=inferred(x, losses[rows[firsts]], features.categorical, features.neutral))

    @cached_property
    def modelled(self) -> bool:
        """Once the starting points are in, their results differ, and no required outcome is stuck on a plateau."""
        observations, outcomes = self.observations, self.problem.outcomes
        if observations.has(FAILURE).sum() < design.SIZE * self.problem.repeat:
            return False
        constant = [each for name, each in outcomes.items() if not observations.varies(name)]
        is_stuck = any(not each.meets(observations.results(each.metric)).all() for each in constant)
        return len(constant) < len(outcomes) and not is_stuck

    @cached_property
    def surrogates(self) -> dict[str, Surrogate]:
        outcomes = self.problem.outcomes.items()
        recipes = {name: self._recipe(each) for name, each in outcomes if self.observations.has(name).any()}
        if recipes and self.observations.failed.any():
            recipes[FAILURE] = FAILURES
        if self.problem.cost_exponent and self.observations.varies(COST):
            recipes[COST] = COSTS
        return {outcome: self._refit(outcome, recipe) for outcome, recipe in recipes.items()}

    @cached_property
    def score(self) -> Score:
        return Score(self.incumbents, self._optimism)

    def unwarped(self, outcome: str) -> Surrogate:
        recipe = replace(self._recipe(self.problem.outcomes[outcome]), quantile=0.5, warped=False)
        return fit_surrogate(self.features, self._inputs(outcome, recipe))

    def acquisition(self, settings: Columns) -> Array:
        search = self.chooser
        x = search.features.encode(settings)
        return search.score.in_units(x) if search.modelled else design.space_filling(x, self.x, self.features)

    def _candidates(self, rng: np.random.Generator) -> Iterator[Array]:
        """Each batch of points after the first is a wider net, for when nothing before it was new."""
        region = self._region
        if len(starts := design.on_new_branches(region, self.observations.settings, rng)):
            yield starts
        if region.size > LISTED:
            if self.modelled:
                maximiser = Maximiser(self.score.acquisition, region, self.features, self.score.length_scales, rng)
                yield maximiser.candidates(self.x[self._leading_rows])
            else:
                yield design.candidates(region, self.observations.count, rng)
            yield region.sample(LISTED, rng)
        if region.size <= MAX_LISTED:
            yield region.encoding.every_point()

    def _computed(self, settings: Columns) -> dict[str, Array]:
        return {name: formula(settings).astype(float) for name, formula in self.problem.computed.items()}

    def _ranked(self, x: Array, allowed: Mask, known: Mapping[str, Array], rng: np.random.Generator) -> Rows:
        """The allowed rows, best first, and in random order where they tie."""
        rows = rng.permutation(np.flatnonzero(allowed))
        if self.modelled:
            return rows[np.lexsort([-self.score.given(known, x)[rows], self.score.crowded(x[rows])])]
        return rows[np.argsort(-design.space_filling(x[rows], self.x, self.features), kind="stable")]

    def _recipe(self, outcome: Outcome) -> Recipe:
        """The one objective is fitted under the prior mean that its last fit leads the search to take.

        This goes by all results and their ranges, so that narrowing the search changes no prediction.
        """
        optimism, d = Optimism(0), len(self.problem.space)
        if outcome == self.problem.objective and outcome.direction:
            logs = self.problem.fits.get(outcome.metric, ())[1 + SCALES : 1 + SCALES + d]
            scales, has = np.exp(logs) if len(logs) == d else np.ones(d), self.observations.has(outcome.metric)
            optimism = self._optimism_in(self.features, self.x, has, outcome, scales)
        return recipe_for(self.problem, outcome, optimism.quantile)

    def _inputs(self, outcome: str, recipe: Recipe, warm: tuple[float, ...] = ()) -> Inputs:
        observations, has = self.observations, self.observations.has(outcome)
        results, worse = observations.results(outcome), observations.worse(outcome)
        return Inputs(self.x[has], results, self._of_interest[has], worse, recipe, warm)

    def _refit(self, outcome: str, recipe: Recipe) -> Surrogate:
        """From the outcome's last fit, unless that is the one that these inputs would give."""
        inputs = self._inputs(outcome, recipe, self.problem.fits.get(outcome, ()))
        if not (outcome in self._memo and self._memo[outcome][0].equals(inputs)):
            surrogate = fit_surrogate(self.features, inputs)
            self._memo[outcome] = inputs._replace(warm=surrogate.warm), surrogate
        return self._memo[outcome][1]

    def _fits(self) -> dict[str, tuple[float, ...]]:
        fits = {name: each.warm for name, each in self.surrogates.items()} if self.modelled else {}
        if self._stand_in:
            fits |= {name + STAND_IN: warm for name, warm in self._stand_in._fits().items()}
        return fits

    @cached_property
    def _of_interest(self) -> Mask:
        """The trials within the region whose results meet the requirements, or without any, all within it."""
        feasible = self._in_region & self.problem.meets_requirements
        return feasible if feasible.any() else self._in_region

    @property
    def _has_front(self) -> bool:
        return len(self.incumbents.objectives) > 1 and len(self.incumbents.front) > 0

    @property
    def _leading_rows(self) -> Rows:
        """A few of the best trials, or the whole front."""
        return self.score.leading_rows if self._has_front else self.score.leading_rows[:LEADERS]

    @cached_property
    def _region(self) -> Region:
        return Region(self.features.searched, self.problem.constraints)

    @cached_property
    def _stand_in(self) -> "Search | None":
        """The search that chooses in this one's place, if results outside the region would mislead."""
        if not (observations := narrowing.within_reach(self)):
            return None
        fits = {
            name.removesuffix(STAND_IN): warm for name, warm in self.problem.fits.items() if name.endswith(STAND_IN)
        }
        search = Search(replace(self.problem, observations=observations, fits=fits))
        return search if search.modelled else None

    @cached_property
    def _optimism(self) -> Optimism:
        """It follows the one best setting. A front, or requirements that often bind, give reasons enough to explore."""
        if not (objective := self.incumbents.sole_objective):
            return Optimism(0)
        scales = self.surrogates[objective.metric].gp.kernel.length_scales / self.features.stretch
        points = self.features.nearest_points(self.x)
        return self._optimism_in(self._region.encoding, points, self._in_region, objective, scales)

    def _optimism_in(
        self, encoding: Encoding, points: Array, rows: Mask, objective: Outcome, scales: Array
    ) -> Optimism:
        """By the best of some trials, scaled by the share of them that meet the requirements."""
        meets = rows & self.problem.meets_requirements
        losses = np.nan_to_num(objective.losses(self.observations.outcomes[objective.metric]), nan=np.inf)
        best, effort = points[np.lexsort([losses, ~meets])[0]], self.observations.effort(objective.metric)
        optimism = Optimism.at(best, encoding, scales, int(np.isfinite(losses).sum()), effort)
        return replace(optimism, level=optimism.level * meets.sum() / max(rows.sum(), 1))

    @property
    def _may_repeat(self) -> bool:
        """A small space runs out without repeats, and a runner that makes its own needs none."""
        return self._region.size > LISTED and self.problem.repeat == 1 and not self.problem.given

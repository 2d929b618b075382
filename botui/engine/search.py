"""The search of a real study: fit a surrogate to each outcome, add up the log terms, and take the best new point."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.errors import Exhausted
from botui.core.space import Params, as_columns, key_of
from botui.engine import design, narrowing, repeats
from botui.engine.fitting import Fitted, Recipe, fit_surrogate
from botui.engine.maximise import LEADERS, Maximiser
from botui.engine.optimism import Optimism
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Problem, Proposal
from botui.engine.region import MOST_LISTED, Region
from botui.engine.score import Score

LISTED = 2_000  # a space of no more settings is scored in full; of a larger one, this many are the last resort
HOPED = " hoped for"  # the suffix of the name of an optimistic fit
REFINE_EVERY = 4  # one trial in so many refines the best, however spent its basin is, or may repeat a leader
FAILURES = Recipe(warped=False, robust=False, least_noise=0.05)  # failures that strike at random end up as noise


class Search(Policy):
    def __init__(self, problem: Problem, memo: dict[str, Fitted] | None = None) -> None:
        """`memo` keeps each outcome's last surrogate, for proposals that differ only in what is pending."""
        super().__init__(problem)
        self._memo = {} if memo is None else memo

    def suggest(self, among: Sequence[Params] | None = None) -> Proposal:
        search, tried = self._narrowed or self, self.observations.tried
        params = next((each for each in search.best_first(among) if key_of(each) not in tried), None)
        if params is None:
            raise Exhausted(f"Every allowed {'setting' if among is None else 'candidate'} has been tried.")
        if among is None and self._may_repeat:
            params = repeats.check(self) or search.new_or_repeat(params)
        return Proposal(params, self._fits())

    def new_or_repeat(self, new: Params) -> Params:
        """Under noise, the leading settings compete with the best new one, by the same score.

        But only in their turn: repeats at every chance gave no better answers, and found fewer good settings.
        """
        if not (self.problem.noisy and self.modelled):
            return new
        new = repeats.twin(self, new) or new
        if not self._is_turn_to_refine:
            return new
        objective, rows = self.score.objective, self.observations.rows(self.problem.objective)
        leaders = [row for row in self.score.leading_rows[:LEADERS] if objective.reachable[row]]
        rivals = [new, *(self.observations.params[row] for row in rows[leaders])]
        return rivals[int(self.acquisition(as_columns(self.problem.space, rivals)).argmax())]

    def best_first(self, among: Sequence[Params] | None) -> Iterator[Params]:
        """Allowed settings, from a list or else from the region."""
        region, rng = self._region, self.problem.rng()
        if among is None:
            for u in self._candidates(rng):
                rows = self._ranked(self.features.of_points(u), region.allows(u), rng)
                yield from (region.encoding.params(u[row]) for row in rows)
        else:
            settings = as_columns(self.problem.space, among)
            rows = self._ranked(self.features.encode(settings), region.obeyed_by(settings), rng)
            yield from (among[row] for row in rows)

    @cached_property
    def modelled(self) -> bool:
        """Once the starting points are in, and their results differ."""
        ended, results = self.observations.has(FAILURE).sum(), self.observations.results(self.problem.objective)
        return ended >= design.size(len(self.problem.space)) * self.problem.repeat and len(set(results)) > 1

    @cached_property
    def surrogates(self) -> dict[str, Fitted]:
        problem, recipes = self.problem, {}
        if self.observations.has(problem.objective).any():
            recipes[problem.objective] = self._recipe
            if self.observations.failed.any():
                recipes[FAILURE] = FAILURES
        return {outcome: self._refit(outcome, recipe) for outcome, recipe in recipes.items()}

    @cached_property
    def score(self) -> Score:
        return Score(
            objective=self._hoped_for() if self._optimism.level else self.surrogates[self.problem.objective],
            failures=self.surrogates.get(FAILURE),
            pending=self.x[self.observations.pending],
            optimism=self._optimism,
            may_restart=bool(self._region.encoding.continuous.any()) and not self._is_turn_to_refine,
        )

    def unwarped(self) -> Fitted:
        return self._fit(self.problem.objective, Recipe(self.problem.sign, warped=False, noisy=self.problem.noisy))

    def acquisition(self, settings: Columns) -> Array:
        search = self._narrowed or self
        x = search.features.encode(settings)
        return search.score.in_units(x) if search.modelled else design.space_filling(x, self.x, self.features)

    def _candidates(self, rng: np.random.Generator) -> Iterator[Array]:
        """Each batch of points after the first is a wider net, for when nothing before it was new."""
        region = self._region
        if len(starts := design.on_new_branches(region, self.observations.settings, rng)):
            yield starts
        if region.size > LISTED:
            if self.modelled:
                score, scales = self.score, self.score.gp.kernel.length_scales
                yield Maximiser(score.acquisition, region, self.features, scales, rng).candidates(score.leaders)
            else:
                yield design.candidates(region, self.observations.count, rng)
            yield region.sample(LISTED, rng)
        if region.size <= MOST_LISTED:
            yield region.encoding.every_point()

    def _ranked(self, x: Array, allowed: Mask, rng: np.random.Generator) -> Rows:
        """The allowed rows, best first, and in random order where they tie."""
        rows = rng.permutation(np.flatnonzero(allowed))
        if self.modelled:
            return rows[np.lexsort([-self.score.acquisition(x[rows]), self.score.crowded(x[rows])])]
        return rows[np.argsort(-design.space_filling(x[rows], self.x, self.features), kind="stable")]

    def _fit(self, outcome: str, recipe: Recipe, warm: tuple[float, ...] = (), last: Fitted | None = None) -> Fitted:
        x, results = self.x[self.observations.has(outcome)], self.observations.results(outcome)
        given = x, results, recipe, self.reachable(outcome), warm
        return last if last and last.is_of(*given) else fit_surrogate(self.features, *given)

    def _refit(self, outcome: str, recipe: Recipe, suffix: str = "") -> Fitted:
        """From the last fit of that name."""
        name = outcome + suffix
        self._memo[name] = self._fit(outcome, recipe, self.problem.fits.get(name, ()), self._memo.get(name))
        return self._memo[name]

    def _fits(self) -> dict[str, tuple[float, ...]]:
        fits = {name: each.warm for name, each in self.surrogates.items()} if self.modelled else {}
        if self._narrowed:
            fits |= {name + narrowing.SUFFIX: warm for name, warm in self._narrowed._fits().items()}
        elif self.modelled and self._optimism.level:
            fits[self.problem.objective + HOPED] = self.score.objective.warm
        return fits

    @property
    def _recipe(self) -> Recipe:
        return Recipe(self.problem.sign, Optimism(0).quantile, noisy=self.problem.noisy)

    @cached_property
    def _region(self) -> Region:
        return Region(self.features.searched, self.problem.limits)

    @cached_property
    def _narrowed(self) -> "Search | None":
        """The search that chooses in this one's place, if there is need. Predictions are always this one's."""
        problem = narrowing.within_reach(self)
        return search if problem and (search := Search(problem)).modelled else None

    @cached_property
    def _optimism(self) -> Optimism:
        objective = self.surrogates[self.problem.objective]
        rows = objective.contenders(objective.reachable)
        best = self.features.nearest_points(objective.x[rows])[np.argmin(self.problem.sign * objective.results[rows])]
        scales = objective.gp.kernel.length_scales / self.features.stretch
        return Optimism.at(best, self._region.encoding, scales, len(objective.results))

    def _hoped_for(self) -> Fitted:
        """The objective, fitted again under an optimistic prior mean. Keeping the wary θ with it does worse."""
        return self._refit(self.problem.objective, replace(self._recipe, quantile=self._optimism.quantile), HOPED)

    @property
    def _is_turn_to_refine(self) -> bool:
        return self.problem.turn % REFINE_EVERY == 0

    @property
    def _may_repeat(self) -> bool:
        """A small space runs out without repeats, and a runner that makes its own needs none."""
        return self._region.size > LISTED and self.problem.repeat == 1

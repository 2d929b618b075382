"""The search of a real study: fit a surrogate to each outcome, add up the log terms, and take the best new point."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.errors import Exhausted
from botui.core.space import Params, as_columns, key_of
from botui.engine import design, narrowing
from botui.engine.fitting import Fitted, Recipe, fit_surrogate
from botui.engine.maximise import Maximiser
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Problem, Proposal
from botui.engine.region import MOST_LISTED, Region
from botui.engine.score import Score

LISTED = 2_000  # a space of no more settings is scored in full; of a larger one, this many are the last resort
PESSIMISM = 0.98  # where the search has not been, it expects this quantile of the losses
REFINE_EVERY = 4  # one trial in so many refines the best, however spent its basin is
FAILURES = Recipe(warped=False, robust=False, least_noise=0.05)  # failures that strike at random end up as noise


class Search(Policy):
    def __init__(self, problem: Problem, memo: dict[str, Fitted] | None = None) -> None:
        """`memo` keeps each outcome's last surrogate, for proposals that differ only in what is pending."""
        super().__init__(problem)
        self._memo = {} if memo is None else memo

    def suggest(self, among: Sequence[Params] | None = None) -> Proposal:
        for params in (self._narrowed or self).best_first(among):
            if key_of(params) not in self.observations.tried:
                return Proposal(params, self._fits())
        raise Exhausted(f"Every allowed {'setting' if among is None else 'candidate'} has been tried.")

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
            recipes[problem.objective] = Recipe(problem.sign, quantile=PESSIMISM * (1 - self._optimism))
            if self.observations.failed.any():
                recipes[FAILURE] = FAILURES
        surrogates = {name: self._fit(name, recipe, problem.fits.get(name, ())) for name, recipe in recipes.items()}
        self._memo |= surrogates
        return surrogates

    @cached_property
    def score(self) -> Score:
        is_turn_to_refine = self.problem.turn % REFINE_EVERY == 0
        return Score(
            objective=self.surrogates[self.problem.objective],
            failures=self.surrogates.get(FAILURE),
            pending=self.x[self.observations.pending],
            optimism=self._optimism,
            may_restart=bool(self._region.encoding.continuous.any()) and not is_turn_to_refine,
        )

    def unwarped(self) -> Fitted:
        return self._fit(self.problem.objective, Recipe(self.problem.sign, warped=False))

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

    def _fit(self, outcome: str, recipe: Recipe, warm: tuple[float, ...] = ()) -> Fitted:
        x, results = self.x[self.observations.has(outcome)], self.observations.results(outcome)
        given = x, results, recipe, self.reachable(outcome), warm
        last = self._memo.get(outcome)
        return last if last and last.is_of(*given) else fit_surrogate(self.features, *given)

    def _fits(self) -> dict[str, tuple[float, ...]]:
        fits = {name: each.warm for name, each in self.surrogates.items()} if self.modelled else {}
        if self._narrowed:
            fits |= {name + narrowing.SUFFIX: each.warm for name, each in self._narrowed.surrogates.items()}
        return fits

    @cached_property
    def _region(self) -> Region:
        return Region(self.features.searched, self.problem.limits)

    @cached_property
    def _narrowed(self) -> "Search | None":
        """The search that chooses in this one's place, if there is need. Predictions are always this one's."""
        problem = narrowing.within_reach(self)
        return search if problem and (search := Search(problem)).modelled else None

    @cached_property
    def _optimism(self) -> float:
        """0 in a space with ranges, and up to 1 in a screen of options and a few levels.

        Expecting the worst keeps a search out of the many empty corners of ranges. Options have no corners, and one
        that has not been tried deserves the benefit of the doubt.
        """
        encoding = self._region.encoding
        if encoding.continuous.any() or not encoding.categorical.any():
            return 0.0
        return float(np.mean(encoding.categorical | encoding.coarse) ** 2)

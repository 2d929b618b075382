"""The search of a real study: fit a surrogate to each outcome, add up the log terms, and take the best new point."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.errors import Exhausted
from botui.core.space import Params, as_columns
from botui.engine import basins, design
from botui.engine.acquisition import Acquisition, Improvement, NoiseDiscount, Requirement, Term
from botui.engine.batch import crowded, kriging_believer, lowered_incumbent
from botui.engine.gp import GP
from botui.engine.maximise import Maximiser
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Proposal
from botui.engine.region import MOST_LISTED, Region
from botui.engine.surrogate import Fitted, Recipe, fit_surrogate

LISTED = 2_000  # a space of no more settings is scored in full; of a larger one, this many are the last resort
LATEST = 200  # pending or tried settings that a proposal keeps its distance from
PESSIMISM = 0.98  # where the search has not been, it expects this quantile of the losses
BOLDNESS = 2  # in a screen of options, it takes σ to be this many times as large
REFINE_EVERY = 4  # one trial in so many refines the best, however spent its basin is
FAR_OUTSIDE = 1  # widths of a range
WITHIN_REACH = " within reach"  # ends the name of a fit that leaves out what cannot be reached
FAILURES = Recipe(warped=False, robust=False, least_noise=0.05)  # failures that strike at random end up as noise


class Search(Policy):
    def suggest(self, among: Sequence[Params] | None = None) -> Proposal:
        chooser, tried, rng = self._within_reach, self.observations.tried(), self.problem.rng()
        for params in chooser._from_region(rng) if among is None else chooser._from_list(among, rng):
            if tuple(params.values()) not in tried:
                return Proposal(params, self._fits())
        raise Exhausted("Every allowed setting has been tried.")

    @cached_property
    def modelled(self) -> bool:
        """Once the starting points are in, and their results differ."""
        results = self.observations.outcomes[self.problem.objective][self.observations.has(self.problem.objective)]
        return self.observations.has(FAILURE).sum() >= design.size(len(self.problem.space)) and len(set(results)) > 1

    @cached_property
    def surrogates(self) -> dict[str, Fitted]:
        problem, recipes = self.problem, {}
        if self.observations.has(problem.objective).any():
            recipes[problem.objective] = Recipe(problem.sign, quantile=PESSIMISM * (1 - self._optimism))
            if self.observations.failed.any():
                recipes[FAILURE] = FAILURES
        return {name: self._fit(name, recipe, problem.fits.get(name, ())) for name, recipe in recipes.items()}

    def unwarped(self) -> Fitted:
        return self._fit(self.problem.objective, Recipe(self.problem.sign, warped=False))

    def acquisition(self, x: Array) -> Array:
        if (chooser := self._within_reach).modelled:
            return np.where(chooser._crowded(x), 0, chooser._objective.warp.unit * np.exp(chooser._score(x)))
        if not self.observations.count:
            return np.ones(len(x))
        return np.exp(self._space_filling(x) / (2 * x.shape[1]))  # about the distance along each parameter

    @cached_property
    def _within_reach(self) -> "Search":
        """The search that chooses. Once a narrowed region has a start's worth of results, it goes without some others.

        Those that beat all within reach would keep the warp and the length scales tuned to the old optimum, and those
        far outside the ranges would squeeze the region into a corner of the features. Predictions still use them all.
        """
        problem, outcomes = self.problem, self.observations.outcomes
        losses = problem.sign * outcomes[problem.objective]
        within = losses[self.observations.has(problem.objective)][self.reachable(problem.objective)]
        if len(within) < design.size(len(problem.space)):
            return self
        is_far = self.features.widths_outside(self.x) > FAR_OUTSIDE
        is_left_out = is_far | (losses < within.min())
        if not is_left_out[self.observations.has(FAILURE)].any():
            return self
        kept = {
            name: np.where(is_far if name == FAILURE else is_left_out, np.nan, each) for name, each in outcomes.items()
        }
        fits = {name: problem.fits.get(name + WITHIN_REACH, ()) for name in outcomes}
        search = Search(replace(problem, observations=replace(self.observations, outcomes=kept), fits=fits))
        return search if search.modelled else self

    def _fits(self) -> dict[str, tuple[float, ...]]:
        fits = {name: each.warm for name, each in self.surrogates.items()} if self.modelled else {}
        if self._within_reach is not self:
            fits |= {name + WITHIN_REACH: each.warm for name, each in self._within_reach.surrogates.items()}
        return fits

    # The score

    @cached_property
    def _score(self) -> Acquisition:
        gp = self._search_gp
        terms: dict[GP, list[Term]] = {gp: [Improvement(self._incumbent), NoiseDiscount(gp.noise)]}
        if failures := self.surrogates.get(FAILURE):
            halfway = float(failures.warp.losses(np.array(0.5)))
            terms[_as_fitted(failures)] = [Requirement(halfway, failures.fit.gp.noise)]
        return Acquisition(terms)

    @cached_property
    def _search_gp(self) -> GP:
        """The objective as the search takes it to be, which is not what users are told."""
        objective, gp = self._objective, _as_fitted(self._objective)
        if self._region.encoding.continuous.any() and self.problem.turn % REFINE_EVERY:
            gp = basins.elsewhere(objective.fit, self.reachable(self.problem.objective)[objective.sample]) or gp
        gp = gp.with_prior(gp.prior_mean, gp.kernel.variance * (1 + self._optimism * (BOLDNESS - 1)) ** 2)
        # Pending trials and outliers have no result to go by, but must not be tried again as if they were unknown.
        return kriging_believer(
            gp, np.vstack([self._pending, np.delete(objective.x, objective.kept, axis=0)[-LATEST:]])
        )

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

    @cached_property
    def _leaders(self) -> tuple[Array, Array]:
        """The contenders as the search ranks them, and their posterior means."""
        means = self._search_gp.mean(self.contenders)
        return self.contenders[np.argsort(means)], np.sort(means)

    @property
    def _incumbent(self) -> float:
        """The loss to improve on."""
        means = self._leaders[1]
        if not self.reachable(self.problem.objective).any():
            return float(means[-1])
        if self._optimism:
            return float(means[0])
        return lowered_incumbent(means, len(self._pending))

    # The candidates

    def _from_region(self, rng: np.random.Generator) -> Iterator[Params]:
        for u in self._candidates(rng):
            rows = self._ranked(self.features.of_points(u), self._region.allows(u), rng)
            yield from (self._region.encoding.params(u[row]) for row in rows)

    def _from_list(self, among: Sequence[Params], rng: np.random.Generator) -> Iterator[Params]:
        settings = as_columns(self.problem.space, among)
        return (
            among[row] for row in self._ranked(self.features.encode(settings), self._region.obeyed_by(settings), rng)
        )

    def _candidates(self, rng: np.random.Generator) -> Iterator[Array]:
        """Each batch of points after the first is a wider net, for when nothing before it was new."""
        region = self._region
        if region.size > LISTED:
            if self.modelled:
                scales = self._search_gp.kernel.length_scales
                yield Maximiser(self._score, region, self.features, scales, rng).candidates(self._leaders[0])
            else:
                yield design.candidates(region, self.observations.count, rng)
            yield region.sample(LISTED, rng)
        if region.size <= MOST_LISTED:
            yield region.encoding.every_point()

    def _ranked(self, x: Array, allowed: Mask, rng: np.random.Generator) -> Rows:
        """The allowed rows, best first, and in random order where they tie."""
        rows = rng.permutation(np.flatnonzero(allowed))
        if self.modelled:
            return rows[np.lexsort([-self._score(x[rows]), self._crowded(x[rows])])]
        return rows[np.argsort(-self._space_filling(x[rows]), kind="stable")]

    def _space_filling(self, x: Array) -> Array:
        return design.space_filling(x, self.x[-LATEST:], self.features)

    def _crowded(self, x: Array) -> Mask:
        return crowded(x, self._pending, self._objective.gp.kernel, self._leaders[0])

    # What they share

    @cached_property
    def _region(self) -> Region:
        return Region(self.features.searched, self.problem.limits)

    @property
    def _objective(self) -> Fitted:
        return self.surrogates[self.problem.objective]

    @property
    def _pending(self) -> Array:
        return self.x[self.observations.pending][-LATEST:]

    def _fit(self, outcome: str, recipe: Recipe, warm: tuple[float, ...] = ()) -> Fitted:
        rows = self.observations.has(outcome)
        results = self.observations.outcomes[outcome][rows]
        return fit_surrogate(self.features, self.x[rows], results, recipe, self.reachable(outcome), warm)


def _as_fitted(surrogate: Fitted) -> GP:
    """The posterior under the prior mean of its recipe, which may lean."""
    return surrogate.gp.with_prior(surrogate.fit.gp.prior_mean, surrogate.fit.gp.kernel.variance)

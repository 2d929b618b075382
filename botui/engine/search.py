"""The search of a real study. `Search.suggest` is the algorithm, and the functions below it are its steps."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.errors import Exhausted
from botui.core.fits import Auxiliary, WarmStarts
from botui.core.space.settings import Params, as_columns, setting_key
from botui.engine.acquire import design, replicates
from botui.engine.acquire.optimize import Maximiser
from botui.engine.early_stopping import with_imputed_results
from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.fitted import FittedModels, SurrogateCache
from botui.engine.policy import Models, Policy
from botui.engine.problem import Observations, Problem, Proposal
from botui.engine.related.design import GuidedDesign
from botui.engine.space.encoding import MAX_LISTED
from botui.engine.space.region import can_apply

SMALL_SPACE = 2_000  # a region of up to this many settings is scored in full; also the size of a fallback sample
FAR_WIDTHS = 1  # a result is far from a narrowed range if it lies more than this many of the range's widths outside


class Search(FittedModels, Policy):
    """Bayesian optimisation of a problem, with surrogates that are fitted to all its results."""

    def __init__(self, problem: Problem, cache: SurrogateCache | None = None) -> None:
        """Impute the results of stopped trials. Proposals that differ only in what is pending can share a `cache`."""
        super().__init__(with_imputed_results(problem), cache)

    def suggest(self) -> Proposal:
        """Choose the next setting to try. Raises `Exhausted` if every allowed setting has been tried."""
        # 1. Choose the data. Stopped trials had their results imputed when the search was made. If the region has been
        #    narrowed, leave out the results outside it that would mislead.
        models = self.region_models

        # 2. Fit a Gaussian process to each outcome (`FittedModels.surrogates`), find the incumbent, and build the
        #    acquisition (`Scorer.acquisition`): log EI for one objective, or log EHVI for several or a target, with
        #    terms for requirements, noise, failure and cost. Related studies add a trend to each process.
        #    During the initial design there is no scorer, and that trend alone chooses, if there is one.
        scorer = models.scorer

        # 3. Maximise the acquisition, or else fill the space, and take the best setting that has not been tried.
        #    In a space with conditions, settings on a branch that no trial has taken come first.
        params = first_untried(ranked_settings(models), self.problem)

        # 4. Measure an earlier setting again instead: to check a surprising best result, to learn whether results are
        #    noisy, or because noise would hide the difference between the new setting and a tried one.
        if self._may_replicate:
            if scorer and (surprise := replicates.surprising_best(models.incumbents)):
                return Proposal(surprise, self._all_warm_starts(), checks_surprise=True)
            if replicates.is_noise_check_due(self.problem) and (check := replicates.noise_check(self.incumbents)):
                params = check
            elif scorer and (twin := replicates.indistinguishable_trial(models.incumbents, models.features, params)):
                params = twin
        return Proposal(params, self._all_warm_starts())

    @cached_property
    def region_models(self) -> FittedModels:
        """The models that choose among the search region's settings, and predict there.

        They are the search's own, unless the region has been narrowed and results outside it would mislead. Predictions
        outside the region, cross-validation and importances use every result in any case.
        """
        observations = without_misleading_results(self)
        if observations is None:
            return self
        narrowed = FittedModels(replace(self.problem, observations=observations), narrowed=True)
        return narrowed if narrowed.uses_surrogates else self

    def acquisition(self, settings: Columns) -> Array:
        """The acquisition at some settings in the objectives' units, or the space-filling score before there is one."""
        models = self.region_models
        x = models.features.encode(settings)
        return models.chooser.values(x) if models.chooser else design.space_filling_score(x, models.x, models.features)

    @property
    def _may_replicate(self) -> bool:
        """Whether the search may propose a setting again.

        A small space or a list of candidates is used up without replicates, a runner that makes its own needs none, and
        values that the user has given must be kept.
        """
        problem = self.problem
        return problem.among is None and self.region.size > SMALL_SPACE and problem.repeat == 1 and not problem.given

    def _all_warm_starts(self) -> WarmStarts:
        """The warm starts of the surrogates of all results, followed by any for a narrowed region."""
        return self.warm_starts | self.region_models.warm_starts


def without_misleading_results(models: Models) -> Observations | None:
    """The observations without the results that would mislead a search in a narrowed region.

    Results that beat all within the region in some objective would keep the warp and the length scales tuned to the old
    optimum. Results far outside the ranges would squeeze the region into a corner of the features.

    Returns None if there are no such results, or if the region has too few of its own.
    """
    observations = models.observations
    is_far = models.features.widths_outside(models.x) > FAR_WIDTHS
    is_misleading = is_far.copy()
    for name, outcome in models.problem.outcomes.items():
        losses = outcome.losses(observations.outcomes[name])
        losses_in_region = losses[observations.has(name) & models.in_region]
        if len(losses_in_region) < MIN_RESULTS:
            return None
        if outcome.objective:
            is_misleading |= (losses < losses_in_region.min()) & ~observations.stopped
    is_misleading &= ~models.problem.other_context  # to drop only its best results would bias what is learnt from it
    if not is_misleading[observations.ended].any():
        return None
    outcomes = {key: np.where(is_misleading, np.nan, column) for key, column in observations.outcomes.items()}
    # A result that is only too good still shows that its setting succeeds.
    outcomes[Auxiliary.FAILURE] = np.where(is_far, np.nan, observations.outcomes[Auxiliary.FAILURE])
    return replace(observations, outcomes=outcomes)


def ranked_settings(models: FittedModels) -> Iterator[Params]:
    """Yield settings that obey the input constraints, best first, whether or not they have been tried.

    They come from the problem's list of candidates if it has one, and otherwise in batches from the search region, each
    ranked by itself. Without a `chooser`, the best are those that fill the space best.
    """
    problem, region, rng = models.problem, models.region, models.problem.rng()
    if among := problem.among:
        settings = as_columns(problem.space, among.settings)
        known = {name: among.known_results(name, among.settings) for name in problem.outcomes if among.known}
        known |= _computed_results(problem, settings)
        rows = _ranked_rows(models, models.features.encode(settings), region.obeys_constraints(settings), known, rng)
        yield from (among.settings[row] for row in rows)
        return
    for u in _candidate_batches(models, rng):
        known = _computed_results(problem, region.encoding.decode(u)) if problem.computed else {}
        rows = _ranked_rows(models, models.features.of_points(u), region.obeys_constraints_at(u), known, rng)
        yield from (region.encoding.params(u[row]) for row in rows)


def first_untried(settings: Iterator[Params], problem: Problem) -> Params:
    """The first setting that no trial has had, and to which the parameters that the user gave apply if they can.

    Raises `Exhausted` if there is none.
    """
    must_apply = {name for name in problem.given if can_apply(problem.space, name)}
    for params in settings:
        if setting_key(params) not in problem.observations.tried and must_apply <= params.keys():
            return params
    raise Exhausted(f"Every allowed {'setting' if problem.among is None else 'candidate'} has been tried.")


def _candidate_batches(models: FittedModels, rng: np.random.Generator) -> Iterator[Array]:
    """Yield batches of points of the search region. Each is a wider net, for when nothing in the last was new."""
    region, observations, chooser = models.region, models.observations, models.chooser
    if isinstance(chooser, GuidedDesign):
        yield region.repair(models.features.nearest_points(chooser.winners), rng)
    elif len(on_untried_branches := design.candidates_on_untried_branches(region, observations.settings, rng)):
        yield on_untried_branches
    if region.size > SMALL_SPACE:
        if chooser:
            maximiser = Maximiser(chooser.acquisition, region, models.features, chooser.length_scales, rng)
            yield maximiser.candidates(chooser.leaders, models.knowledge.leaders)
        else:
            yield design.random_candidates(region, observations.count, rng)
        yield region.sample(SMALL_SPACE, rng)
    yield region.encoding.every_point() if region.size <= MAX_LISTED else region.walk(SMALL_SPACE, rng)


def _ranked_rows(
    models: FittedModels, x: Array, allowed: Mask, known: Mapping[str, Array], rng: np.random.Generator
) -> Rows:
    """The indices of the `allowed` rows of `x`, best first, with ties in random order.

    The `chooser` ranks them, and puts points that crowd a pending trial last. `known` gives it any results at these
    points that need no surrogate. Without one, they are ranked by how well they fill the space.
    """
    rows = rng.permutation(np.flatnonzero(allowed))
    if chooser := models.chooser:
        return rows[np.lexsort([-chooser.scores(x, known)[rows], chooser.is_crowded(x[rows])])]
    return rows[np.argsort(-design.space_filling_score(x[rows], models.x, models.features), kind="stable")]


def _computed_results(problem: Problem, settings: Columns) -> dict[str, Array]:
    """The results at some settings of the outcomes that a formula gives."""
    return {name: formula(settings).astype(float) for name, formula in problem.computed.items()}

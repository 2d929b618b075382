"""The engine's models of a study at one moment, in terms of its trials and the user's units.

A `Model` covers the whole study: it proposes trials, and gives the chance of meeting the requirements. It has an
`OutcomeModel` for each outcome, which predicts it and checks itself. Both wrap one of the engine's policies, which is
the search, or the textbook formulas of a lesson.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs

from botui.core.arrays import Array, Columns, Mask
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked, Rationale
from botui.core.space.settings import (
    Params,
    SettingKey,
    as_columns,
    drop_inapplicable,
    is_complete,
    setting_key,
    with_current_types,
)
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.engine.explain import sensitivity
from botui.engine.explain.expectation import expectation
from botui.engine.explain.validation import MIN_RESULTS, Validation, cross_validate
from botui.engine.model.surrogate import Bounds, Estimate, Prediction, Surrogate, evident_bounds
from botui.engine.numerics import numerics
from botui.engine.policy import Models, Policy
from botui.engine.problem import Candidates
from botui.engine.related.agreement import Agreement, agreements, suggested_results
from botui.engine.textbook import Textbook
from botui.study.curves import why_not_stoppable
from botui.study.problem import can_obey_constraints, problem_of, stored_fits

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner
    from botui.engine.fitted import SurrogateCache


class Model:
    """The models of all a study's outcomes, for one state. They are fitted when first needed, and only once."""

    def __init__(self, state: State, earlier: "Model | None" = None) -> None:
        """An `earlier` model of the same study lends its surrogates, where the results have not changed."""
        self.state = state
        self._surrogate_cache: SurrogateCache = (
            earlier._surrogate_cache if earlier and earlier.state.space is state.space else {}
        )

    @cached_property
    def policy(self) -> Policy:
        """The engine's policy for this state, which holds the surrogates and the acquisition function."""
        return self._new_policy()

    def of(self, metric: str) -> "OutcomeModel":
        """The model of one of the study's outcomes."""
        return self._outcome_models[metric]

    @property
    def exists(self) -> bool:
        """Whether some outcome has a model yet."""
        return any(model.exists for model in self._outcome_models.values())

    @numerics()
    def propose(self, among: Candidates | None = None) -> Asked:
        """The event for the next trial, which the caller appends. Raises `Exhausted` if no setting is left.

        With `among`, the setting is one of those candidates. Otherwise any settings that a user enqueued come first.
        """
        if among:
            return self._proposal_of(self._new_policy(among=among))
        for count, given in enumerate(self.state.queue, 1):
            with suppress(Exhausted):  # an entry that has no setting left is passed over
                return structs.replace(self._proposal_with(given), origin="enqueued", dequeued=count)
        return structs.replace(self._proposal_of(self.policy), dequeued=len(self.state.queue))

    @numerics()
    def rationale(self, params: Params) -> Rationale:
        """What the models expect of a setting that they did not choose alone, beside the trial to beat."""
        return self._rationale(self.policy.region_models, params, checks_surprise=False)

    @numerics()
    def pruner(self, trial: TrialRecord) -> "Pruner | None":
        """The pruner that judges a pending trial's curve, or None if the trial is to run to its end.

        The user's starting settings and all repeats run to their end, and so does any trial before one has a curve.
        """
        state = self.state
        if trial.origin in ("start", "confirm") or trial.replicate or why_not_stoppable(state.definition):
            return None
        if trial.id not in state.trials or not any(done.curve for done in state.done):
            return None
        from botui.engine.early_stopping import pruner

        return pruner(problem_of(state), list(state.trials).index(trial.id))

    def estimates(self, params: Params) -> dict[str, Estimate]:
        """The estimate at one setting of every outcome that has a model. Raises `BotuiError` if none has."""
        if not self.exists:
            raise BotuiError("There are no results to predict from yet; enter one first.")
        return {metric: model.estimate(params) for metric, model in self._outcome_models.items() if model.exists}

    @numerics()
    def feasibility_chance(self, settings: Columns, excluding: Collection[str] = ()) -> Array | None:
        """For each setting, the probability that one trial meets all the requirements.

        It is the product over the required outcomes that are not in `excluding`, and None if one has no model yet.
        """
        outcomes = self.state.outcomes
        required = [self.of(metric) for metric in outcomes if outcomes[metric].requirements and metric not in excluding]
        if not all(model.exists for model in required):
            return None
        x = self.policy.features.encode(settings)
        chances = np.ones(len(x))
        for model in required:
            outcome = model.measurements.outcome
            if outcome.metric in self.policy.problem.computed:
                chances *= outcome.meets(model.predict(settings).mean)
            else:
                chances *= model.surrogate.chance(outcome, x)
        return chances

    @numerics()
    def acquisition(self, settings: Columns) -> Array:
        """The acquisition function at each setting, on the scale that charts show."""
        return self.policy.acquisition(settings)

    @property
    @numerics()
    def is_optimistic(self) -> bool:
        """Whether the acquisition hopes for more from untried places than the model expects."""
        return self.policy.region_models.is_optimistic

    @numerics()
    def features_of(self, settings: Sequence[Params]) -> Array:
        """The surrogates' inputs for some settings, one row for each."""
        return self.policy.features.encode(as_columns(self.state.space, settings))

    @cached_property
    def denoised(self) -> State:
        """The study without luck: one trial for each setting that is done, whose results are the setting's averages.

        Its `best`, `front` and `feasible` therefore hold on average. Only a noisy outcome takes a fit, and a study with
        neither noise nor repeats is its own denoised state.
        """
        state = self.state
        if not state.noisy and len(state.next_replicate) >= len(state.trials):
            return state
        representatives = first_by_setting([*state.eligible, *state.done])
        averages = {metric: self.of(metric).averages() for metric in state.outcomes if state.measurements(metric).noisy}
        trials = {}
        for key, trial in sorted(representatives.items(), key=lambda item: item[1].id):
            averaged = {metric: by_setting[key] for metric, by_setting in averages.items() if key in by_setting}
            trials[trial.id] = structs.replace(trial, metrics=trial.metrics | averaged)
        return State(state.definition, trials)

    @cached_property
    def _outcome_models(self) -> dict[str, "OutcomeModel"]:
        return {
            metric: OutcomeModel(self.state, self.state.measurements(metric), self.policy)
            for metric in self.state.outcomes
        }

    def _new_policy(self, among: Candidates | None = None, given: Params | None = None) -> Policy:
        """A policy that proposes from the whole space, or only `among` some candidates, or with some values `given`."""
        if strategy := self.state.definition.strategy:
            return Textbook(problem_of(self.state), strategy)
        from botui.engine.search import Search  # a lesson's first chart should not wait for it

        return Search(problem_of(self.state, among, given), None if given else self._surrogate_cache)

    def _proposal_with(self, given: Params) -> Asked:
        """The next trial, with the `given` values and the rest by the search. Raises `Exhausted` if none fits."""
        state = self.state
        if not can_obey_constraints(state, given):
            raise Exhausted
        if is_complete(state.space, given):
            return Asked(state.next_id, with_current_types(state.space, drop_inapplicable(state.space, given)))
        return self._proposal_of(self._new_policy(given=given))

    def _proposal_of(self, policy: Policy) -> Asked:
        """The next trial as a policy suggests it, with the rationale if the models chose it."""
        proposal = policy.suggest()
        rationale = None
        if policy.uses_surrogates and self.state.done:
            rationale = self._rationale(policy.region_models, proposal.params, proposal.checks_surprise)
        params = with_current_types(self.state.space, proposal.params)
        return Asked(self.state.next_id, params, why=rationale, fits=stored_fits(proposal))

    def _rationale(self, policy: Models, params: Params, checks_surprise: bool) -> Rationale:
        """What a policy expects of the setting that it proposed, beside the trial to beat, for the journal to keep."""
        point = policy.features.encode(as_columns(self.state.space, [params]))[0]
        expected = expectation(policy, point)
        # The bounds go by these two predictions alone, since predicting a uniform sample would slow every proposal.
        bounds = _natural_bounds(self.state, self.state.measurements(expected.outcome), expected.predicted)
        # One row for the proposal, and one for the trial to beat.
        predicted = bounds.clip_prediction(expected.predicted)
        estimate = predicted.row(0)
        hope = policy.optimistic_bound(point) if expected.winner == "uncertainty" else None
        best, strategy = float(predicted.mean[1]), self.state.definition.strategy
        if strategy and not strategy.noise and self.state.best:  # the fit's jitter must not move an exact result
            best = self.state.best.metrics[expected.outcome]
        rationale = Rationale(
            winner=expected.winner,
            mean=estimate.mean,
            low=estimate.low,
            high=estimate.high,
            best=best,
            hope=hope and float(bounds.clip(np.array(hope))),
            checks_surprise=checks_surprise,
        )
        if self.state.definition.is_plain:
            return rationale
        chances = expected.chances
        return structs.replace(
            rationale,
            outcome=expected.outcome,
            rival=list(self.state.trials)[expected.rival],
            chance=float(np.prod(list(chances.values()))) if chances else None,
            hardest=min(chances, key=chances.__getitem__, default=None),
        )


class SurprisingResult(NamedTuple):
    """A result that the other results cannot explain."""

    trial: TrialRecord
    expected: float  # what the other results suggest for its setting
    may_be_typo: bool  # False for one good result among others that follow no pattern, which is likelier a discovery
    others: Sequence[TrialRecord] = ()  # further trials whose results are not explained either


@dataclass(frozen=True)
class OutcomeModel:
    """The model of one outcome: its predictions, its cross-validation, and how much each parameter matters to it."""

    state: State
    measurements: Measurements  # the outcome's results. Arrays with a row for each result are in the same order
    policy: Models

    @property
    def exists(self) -> bool:
        """Whether the outcome has a model, which takes one result. A lesson has the prior even before that."""
        return bool(self.measurements.trials or self.state.definition.strategy)

    @property
    @numerics()
    def surrogate(self) -> Surrogate:
        """The engine's fitted surrogate of the outcome, which takes features and not settings."""
        return self.policy.surrogates[self.measurements.outcome.metric]

    @property
    def is_measured(self) -> Mask:
        """Which of the surrogate's rows are measured results. The others are imputed for trials that were stopped."""
        observations = self.policy.observations
        return ~observations.stopped[observations.has(self.measurements.outcome.metric)]

    def estimate(self, params: Params) -> Estimate:
        """The prediction for one setting."""
        return self.predict(as_columns(self.state.space, [params])).row(0)

    @numerics()
    def predict(self, settings: Columns) -> Prediction:
        """What many repeats of each setting would average, with a ±2σ band, within the outcome's natural `bounds`.

        An outcome that a formula computes is exact. Inside the search region, the prediction is that of the model which
        chooses the proposals, where that is a different one.
        """
        metric = self.measurements.outcome.metric
        if formula := self.policy.problem.computed.get(metric):
            values = formula(settings).astype(float)
            return Prediction(values, values, values)
        predicted = self.surrogate.predict(self.policy.features.encode(settings))
        chooser = self.policy.region_models
        if chooser is not self.policy and (surrogate := chooser.surrogates.get(metric)):
            inside = np.array(astuple(surrogate.predict(chooser.features.encode(settings))))
            predicted = Prediction(*np.where(chooser.covers(settings), inside, astuple(predicted)))
        return self.bounds.clip_prediction(predicted)

    def draw(self, settings: Columns, count: int, rng: np.random.Generator) -> Array:
        """`count` functions drawn from the posterior, with a row for each function and a column for each setting."""
        return self.draw_at_features(self.policy.features.encode(settings), count, rng)

    @numerics()
    def draw_at_features(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """`count` functions drawn from the posterior, one in each row, at settings that are encoded already."""
        return self.bounds.clip(self.surrogate.draw(x, count, rng))

    def denoised_losses(self) -> Array:
        """A loss for each trial that has the outcome: of its result, or under noise of the model's estimate."""
        if not is_judged_by_model(self.measurements):
            return self.measurements.losses
        settings = as_columns(self.state.space, [trial.params for trial in self.measurements.trials])
        return self.measurements.outcome.losses(self.predict(settings).mean)

    @numerics()
    def averages(self) -> dict[SettingKey, float]:
        """By setting, what a noisy outcome averages there: the model's rating, or with few results their mean.

        No rating makes a setting meet a requirement that all its results have missed. Their mean stands then.
        """
        results, outcome = self.measurements, self.measurements.outcome
        trials = first_by_setting(results.trials)
        if not is_judged_by_model(results):
            return {key: results.replicates(trial).mean for key, trial in trials.items()}
        x = self.policy.features.encode(as_columns(self.state.space, [trial.params for trial in trials.values()]))
        ratings = self.bounds.clip(self.surrogate.fitted_results(outcome, x))
        averages = dict(zip(trials, ratings.tolist(), strict=True))
        for (key, trial), rating_meets in zip(trials.items(), outcome.meets(ratings), strict=True):
            if outcome.requirements and rating_meets and not outcome.meets(results.replicates(trial).results).any():
                averages[key] = results.replicates(trial).mean
        return averages

    @cached_property
    @numerics()
    def bounds(self) -> Bounds:
        """The natural bounds that the results evidently have, such as 0 and 100. No prediction passes them."""
        return _natural_bounds(self.state, self.measurements, self.surrogate.predict(self.policy.uniform_sample))

    @cached_property
    @numerics()
    def validation(self) -> Validation:
        """The model's cross-validation, which holds out a setting's results together and says how far to trust it."""
        is_exact = self.measurements.noisy is False
        return cross_validate(self.surrogate, self.policy.uniform_sample, self.bounds, is_exact, self.is_measured)

    @cached_property
    @numerics()
    def effects(self) -> dict[str, sensitivity.Effect]:
        """By parameter, its importance to the outcome and its average effect. Empty if results are few or equal."""
        least, greatest = self.measurements.extremes
        if len(self.measurements.trials) < MIN_RESULTS or least == greatest:
            return {}
        unexplained = np.maximum(self.validation.unexplained_share, self.validation.coverage.hardly_tried)
        unwarped = self.policy.unwarped(self.measurements.outcome.metric)
        effects = sensitivity.effects(self.surrogate, unwarped, self.policy.features, unexplained)
        return {name: replace(effect, average=self.bounds.clip(effect.average)) for name, effect in effects.items()}

    @cached_property
    @numerics()
    def agreements(self) -> dict[int, Agreement]:
        """By its index, how far each related study agrees in this outcome. Empty while there are too few results."""
        guide = self.policy.guides.get(self.measurements.outcome.metric)
        if not guide or len(self.measurements.trials) < MIN_RESULTS or not np.ptp(self.measurements.results):
            return {}
        return agreements(self.surrogate, guide, self.policy.uniform_sample)

    @numerics()
    def suggested_by_related(self, settings: Columns) -> dict[int, Array]:
        """By its index, what each related study suggests at some settings, on the scale of this outcome's results."""
        guide = self.policy.guides.get(self.measurements.outcome.metric)
        if not (guide and self.exists):
            return {}
        x = self.policy.features.encode(settings)
        suggested = suggested_results(self.surrogate, guide, x, self.policy.uniform_sample)
        return {index: self.bounds.clip(results) for index, results in suggested.items()}

    @cached_property
    @numerics()
    def surprising_result(self) -> SurprisingResult | None:
        """The result that the others explain least, if they cannot explain it and no replicate bears it out."""
        trials, is_measured = self.measurements.trials, self.is_measured
        best_row = self.surrogate.surprising_best
        if best_row is not None and is_measured[best_row]:
            # The surrogate believes a surprising best result, and bends to it. So it takes a model without that trial.
            trial = trials[is_measured[:best_row].sum()]
            rest = [other for other in self.state.trials.values() if other is not trial]
            without = Model(restricted_to(self.state, rest)).of(self.measurements.outcome.metric)
            expected = without.estimate(trial.params).mean
            return SurprisingResult(trial, expected, may_be_typo=without.validation.beats_chance)

        result_row = np.cumsum(is_measured) - 1  # for each of the surrogate's rows, its row in `measurements`
        outliers = result_row[[row for row in self.surrogate.outliers if is_measured[row]]].tolist()
        unexplained = [row for row in outliers if not self._is_borne_out_by_replicate(row)]
        if not unexplained:
            return None
        worst = unexplained[self.validation.misses[unexplained].argmax()]
        others = [trials[row] for row in unexplained if row != worst]
        expected = float(self.validation.predicted_with_replicates.mean[worst])
        return SurprisingResult(trials[worst], expected, may_be_typo=True, others=others)

    def _is_borne_out_by_replicate(self, row: int) -> bool:
        """Whether the result in this row has a replicate that lies nearer to it than to what the model expects."""
        replicates = self.measurements.replicates(self.measurements.trials[row]).results
        result = self.measurements.results[row]
        expected = self.validation.predicted_with_replicates.mean[row]
        return bool(np.sum(np.abs(replicates - result) < np.abs(replicates - expected)) > 1)  # itself is one of them


def is_judged_by_model(results: Measurements) -> bool:
    """Whether the model's estimates stand in for an outcome's results: they are known to vary, and there are enough."""
    return bool(results.noisy) and len(results.trials) >= MIN_RESULTS


def first_by_setting(trials: list[TrialRecord]) -> dict[SettingKey, TrialRecord]:
    """By setting, the first of these trials that has it."""
    first: dict[SettingKey, TrialRecord] = {}
    for trial in trials:
        first.setdefault(setting_key(trial.params), trial)
    return first


def restricted_to(state: State, trials: list[TrialRecord]) -> State:
    """A study's state as if it had only these trials, for fitting a model without the others."""
    return replace(state, trials={trial.id: trial for trial in trials}, next_replicate={}, imports={}, fits={})


def _natural_bounds(state: State, results: Measurements, predicted: Prediction) -> Bounds:
    """The bounds that an outcome's results and some predictions suggest. A lesson's plain mathematics has none."""
    return Bounds() if state.definition.strategy else evident_bounds(results.results, predicted)

"""What is believed of a study at one moment, in terms of its trials and the user's units.

Each setting that was tried, as it is believed to be: one result may be luck.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace as replace_field

from botui.core.arrays import Array, Columns, Mask
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked, Rationale
from botui.core.space.settings import Key, Params, applicable, as_columns, is_complete, key_of, retyped
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.engine.explain import sensitivity, validation
from botui.engine.explain.expectation import expectation
from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.model.surrogate import Bounds, Estimate, Prediction, Surrogate, plain_bounds
from botui.engine.numerics import numerics
from botui.engine.policy import Policy
from botui.engine.problem import Candidates
from botui.engine.textbook import Textbook
from botui.study import curves, problem
from botui.study.problem import problem_of, stored_fits

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner
    from botui.engine.search import Memo


class Model:
    """It is fitted when it is first asked something, and only once."""

    def __init__(self, state: State, earlier: "Model | None" = None) -> None:
        """An `earlier` model of the same study lends its surrogates, if they still fit."""
        self.state = state
        self._memo: Memo = earlier._memo if earlier and earlier.state.space is state.space else {}

    @cached_property
    def policy(self) -> Policy:
        return self._policy(None)

    def of(self, metric: str) -> "OutcomeModel":
        return self._outcomes[metric]

    @property
    def exists(self) -> bool:
        """Whether some outcome has a model."""
        return any(each.exists for each in self._outcomes.values())

    @numerics()
    def propose(self, among: Candidates | None = None) -> Asked:
        """The next trial, if need be from a list of checked settings. Raises `Exhausted` if none is left."""
        for count, given in enumerate(() if among else self.state.queue, 1):
            with suppress(Exhausted):  # one that has no setting left is passed over
                return replace_field(self._enqueued(given), origin="enqueued", dequeued=count)
        if among:
            return self._proposed(self._policy(among))
        return replace_field(self._proposed(self.policy), dequeued=len(self.state.queue))

    @numerics()
    def pruner(self, trial: TrialRecord) -> "Pruner | None":
        """The judge of a pending trial's curve. The user's own settings and all repeats are run to their end."""
        state = self.state
        is_protected = (
            trial.origin in ("start", "confirm") or trial.replicate or curves.why_not_stoppable(state.definition)
        )
        if is_protected or trial.id not in state.trials or not any(each.curve for each in state.done):
            return None
        from botui.engine.early_stopping import pruner

        return pruner(problem_of(state), list(state.trials).index(trial.id))

    def estimates(self, params: Params) -> dict[str, Estimate]:
        """Of every outcome that has a model."""
        if not self.exists:
            raise BotuiError("There are no results to predict from yet; enter one first.")
        return {metric: each.estimate(params) for metric, each in self._outcomes.items() if each.exists}

    @numerics()
    def chance(self, settings: Columns, but: Collection[str] = ()) -> Array | None:
        """That one trial of each setting meets the requirements, `but` those of some outcomes. None without models."""
        required = [
            self.of(name) for name, each in self.state.outcomes.items() if each.requirements and name not in but
        ]
        if not all(each.exists for each in required):
            return None
        x = self.policy.features.encode(settings)
        chances = np.ones(len(x))
        for each in required:
            outcome = each.measured.outcome
            is_computed = outcome.metric in self.policy.problem.computed
            chances *= outcome.meets(each.predict(settings).mean) if is_computed else each.surrogate.chance(outcome, x)
        return chances

    @numerics()
    def acquisition(self, settings: Columns) -> Array:
        return self.policy.acquisition(settings)

    @property
    @numerics()
    def is_optimistic(self) -> bool:
        """Whether the acquisition hopes for more from untried places than the model expects."""
        return self.policy.chooser.is_optimistic

    @numerics()
    def features_of(self, settings: Sequence[Params]) -> Array:
        return self.policy.features.encode(as_columns(self.state.space, settings))

    @cached_property
    def denoised(self) -> State:
        """The study without luck: a trial for each setting, with its average results. Only noise takes a fit."""
        return _denoised(self)

    def _enqueued(self, given: Params) -> Asked:
        state = self.state
        if not problem.is_possible(state, given):
            raise Exhausted
        if is_complete(state.space, given):
            return Asked(state.next_id, retyped(state.space, applicable(state.space, given)))
        return self._proposed(self._policy(None, given))

    def _proposed(self, policy: Policy) -> Asked:
        proposal = policy.suggest()
        why = self._why(policy.chooser, proposal.params) if policy.modelled and self.state.done else None
        why = why and replace_field(why, checks_surprise=proposal.checks_surprise)
        return Asked(
            self.state.next_id, retyped(self.state.space, proposal.params), why=why, fits=stored_fits(proposal)
        )

    def _policy(self, among: Candidates | None, given: Params | None = None) -> Policy:
        if strategy := self.state.definition.strategy:
            return Textbook(problem_of(self.state), strategy)
        from botui.engine.search import Search  # a lesson's first chart should not wait for it

        return Search(problem_of(self.state, among, given), None if given else self._memo)

    @cached_property
    def _outcomes(self) -> dict[str, "OutcomeModel"]:
        return {metric: OutcomeModel(self.state, self.state.of(metric), self.policy) for metric in self.state.outcomes}

    def _why(self, policy: Policy, params: Params) -> Rationale:
        point = policy.features.encode(as_columns(self.state.space, [params]))
        found = expectation(policy, point[0])
        # Bounds by blind guesses would slow every proposal.
        bounds = OutcomeModel(self.state, self.state.of(found.outcome), policy).bounds_by(found.predicted)
        held = bounds.hold(found.predicted)
        (mean, low, high), best = astuple(held.row(0)), float(held.mean[1])
        hope = policy.hope(point[0]) if found.winner == "uncertainty" else None
        hope = hope and float(bounds.clip(np.array(hope)))
        if self.state.definition.is_plain:
            return Rationale(found.winner, mean, low, high, best, hope=hope)
        chances, rival = found.chances, list(self.state.trials)[found.rival]
        of_all = float(np.prod(list(chances.values()))) if chances else None
        hardest = min(chances, key=chances.__getitem__, default=None)
        return Rationale(found.winner, mean, low, high, best, found.outcome, rival, of_all, hardest, hope)


class Surprise(NamedTuple):
    trial: TrialRecord
    expected: float  # by the other results
    may_be_typo: bool  # not so the one good result among others that follow no pattern: that is likelier a discovery
    others: Sequence[TrialRecord] = ()  # that are not explained either


@dataclass(frozen=True)
class OutcomeModel:
    """What is believed of one outcome. Its rows are those of `measured`."""

    state: State
    measured: Measurements
    policy: Policy

    @property
    def exists(self) -> bool:
        """A lesson has a model before its first sample: the prior."""
        return bool(self.measured.trials or self.state.definition.strategy)

    @property
    @numerics()
    def surrogate(self) -> Surrogate:
        return self.policy.surrogates[self.measured.outcome.metric]

    @property
    def is_result(self) -> Mask:
        """Which rows of the surrogate are those of `measured`. The others are guesses for stopped trials."""
        observations = self.policy.observations
        return ~observations.stopped[observations.has(self.measured.outcome.metric)]

    def estimate(self, params: Params) -> Estimate:
        return self.predict(as_columns(self.state.space, [params])).row(0)

    @numerics()
    def predict(self, settings: Columns) -> Prediction:
        if formula := self.policy.problem.computed.get(self.measured.outcome.metric):
            return Prediction(*[formula(settings).astype(float)] * 3)
        predicted, chooser = self.surrogate.predict(self.policy.features.encode(settings)), self.policy.chooser
        if chooser is not self.policy and (surrogate := chooser.surrogates.get(self.measured.outcome.metric)):
            inside = np.array(astuple(surrogate.predict(chooser.features.encode(settings))))
            predicted = Prediction(*np.where(chooser.covers(settings), inside, astuple(predicted)))
        return self.bounds.hold(predicted)

    @numerics()
    def rating(self, settings: Columns) -> Array:
        """The results to judge some settings by, where one result may be luck."""
        return self.bounds.clip(self.surrogate.rating(self.measured.outcome, self.policy.features.encode(settings)))

    def draw(self, settings: Columns, count: int, rng: np.random.Generator) -> Array:
        return self.draw_at(self.policy.features.encode(settings), count, rng)

    @numerics()
    def draw_at(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.bounds.clip(self.surrogate.draw(x, count, rng))

    @cached_property
    @numerics()
    def validation(self) -> validation.Validation:
        exact = self.measured.noisy is False
        return validation.cross_validate(self.surrogate, self.policy.uniform_sample, self.bounds, exact, self.is_result)

    @cached_property
    @numerics()
    def surprise(self) -> Surprise | None:
        """The result that the others explain least, if they cannot explain it and no replicate confirms it."""
        best, is_result, trials = self.surrogate.surprising_best, self.is_result, self.measured.trials
        if best is not None and is_result[best]:  # it is believed, and so bends this model
            trial = trials[is_result[:best].sum()]
            others = [each for each in self.state.trials.values() if each is not trial]
            judge = Model(restricted_to(self.state, others)).of(self.measured.outcome.metric)
            return Surprise(trial, judge.estimate(trial.params).mean, judge.validation.beats_chance)
        places = (np.cumsum(is_result) - 1)[[row for row in self.surrogate.outliers if is_result[row]]]
        if not (alone := [place for place in places.tolist() if not self._is_confirmed(place)]):
            return None
        worst = alone[self.validation.misses[alone].argmax()]
        others = [trials[place] for place in alone if place != worst]
        return Surprise(trials[worst], float(self.validation.singly.mean[worst]), True, others)

    def _is_confirmed(self, row: int) -> bool:
        """Whether a replicate lies nearer to a result than to what the model expects."""
        results, expected = (
            self.measured.replicates(self.measured.trials[row]).results,
            self.validation.singly.mean[row],
        )
        return bool(np.sum(np.abs(results - self.measured.results[row]) < np.abs(results - expected)) > 1)

    @cached_property
    @numerics()
    def effects(self) -> dict[str, sensitivity.Effect]:
        """Empty if it is too early."""
        least, greatest = self.measured.extremes
        if len(self.measured.trials) < validation.MIN_RESULTS or least == greatest:
            return {}
        unknown = np.maximum(self.validation.unknown, self.validation.coverage.hardly_tried)
        unwarped = self.policy.unwarped(self.measured.outcome.metric)
        found = sensitivity.effects(self.surrogate, unwarped, self.policy.features, unknown)
        return {name: replace(effect, average=self.bounds.clip(effect.average)) for name, effect in found.items()}

    @cached_property
    @numerics()
    def bounds(self) -> Bounds:
        """No prediction passes them."""
        return self.bounds_by(self.surrogate.predict(self.policy.uniform_sample))

    def bounds_by(self, predicted: Prediction) -> Bounds:
        """As far as the results and some predictions tell. A lesson has none: it shows the plain mathematics."""
        if self.state.definition.strategy:
            return Bounds()
        return plain_bounds(self.measured.results, predicted)


def goes_by_estimates(measured: Measurements) -> bool:
    return bool(measured.noisy) and len(measured.trials) >= MIN_RESULTS


def _denoised(model: "Model") -> State:
    """The study with one trial of each setting that is done, whose results are what the setting gives on average."""
    state = model.state
    if not state.noisy and len(state.tally) >= len(state.trials):
        return state
    trials = first_by_setting([*state.eligible, *state.done])
    varying = {metric: _averages(model.of(metric)) for metric in state.outcomes if state.of(metric).noisy}
    found = {}
    for key, trial in sorted(trials.items(), key=lambda item: item[1].id):
        averages = {metric: each[key] for metric, each in varying.items() if key in each}
        found[trial.id] = replace_field(trial, metrics=trial.metrics | averages)
    return State(state.definition, found)


def first_by_setting(trials: list[TrialRecord]) -> dict[Key, TrialRecord]:
    """The first of each setting."""
    first: dict[Key, TrialRecord] = {}
    for trial in trials:
        first.setdefault(key_of(trial.params), trial)
    return first


def _averages(model: "OutcomeModel") -> dict[Key, float]:
    """The model's estimates, or while it has few results, the means. No estimate overrules results that all miss."""
    measured, outcome = model.measured, model.measured.outcome
    trials = first_by_setting(measured.trials)
    if not goes_by_estimates(measured):
        return {key: measured.replicates(trial).mean for key, trial in trials.items()}
    estimates = model.rating(as_columns(model.state.space, [trial.params for trial in trials.values()]))
    found = dict(zip(trials, estimates.tolist(), strict=True))
    for (key, trial), meets in zip(trials.items(), outcome.meets(estimates), strict=True):
        if outcome.requirements and meets and not outcome.meets(measured.replicates(trial).results).any():
            found[key] = measured.replicates(trial).mean
    return found


def restricted_to(state: State, trials: list[TrialRecord]) -> State:
    """A study with just these trials."""
    return replace(state, trials={trial.id: trial for trial in trials}, tally={}, imports={}, fits={})

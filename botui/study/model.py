"""What is believed of a study at one moment, in terms of its trials and the user's units."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace as replace_field

from botui.core.arrays import Array, Columns, Mask
from botui.core.conditions import applicable
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked, Why
from botui.core.measurements import Measurements
from botui.core.space import Params, as_columns, retyped
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine import sensitivity, validation
from botui.engine.bounds import Bounds, plain_bounds
from botui.engine.expectation import expectation
from botui.engine.linalg import numerics
from botui.engine.policy import Policy
from botui.engine.problem import Candidates
from botui.engine.surrogate import Estimate, Prediction, Surrogate
from botui.engine.textbook import Textbook
from botui.engine.thresholds import chance
from botui.study import curves, queue, ratings
from botui.study.adapter import problem_of

if TYPE_CHECKING:
    from botui.engine.fitting import Fitted
    from botui.engine.stopping import Referee


class Model:
    """It is fitted when it is first asked something, and only once."""

    def __init__(self, state: State, earlier: "Model | None" = None) -> None:
        """An `earlier` model of the same study lends its surrogates, if they still fit."""
        self.state = state
        self._memo: dict[str, Fitted] = earlier._memo if earlier and earlier.state.space is state.space else {}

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
    def referee(self, trial: Trial) -> "Referee | None":
        """The judge of a pending trial's curve. The user's own settings and all repeats are run to their end."""
        state = self.state
        is_protected = trial.origin in ("start", "confirm") or trial.replicate or curves.obstacle(state.definition)
        if is_protected or trial.id not in state.trials or not any(each.curve for each in state.done):
            return None
        from botui.engine.stopping import referee

        expected = trial.why.mean if trial.why and trial.why.winner != "requirement" else None
        return referee(problem_of(state), list(state.trials).index(trial.id), expected)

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
            chances *= outcome.meets(each.predict(settings).mean) if is_computed else chance(outcome, each.surrogate, x)
        return chances

    @numerics()
    def acquisition(self, settings: Columns) -> Array:
        return self.policy.acquisition(settings)

    def features_of(self, settings: Sequence[Params]) -> Array:
        return self.policy.features.encode(as_columns(self.state.space, settings))

    @cached_property
    def rated(self) -> State:
        """The study without luck: a trial for each setting, with its average results. Only noise takes a fit."""
        return ratings.rated(self)

    @cached_property
    @numerics()
    def recommended(self) -> Trial | None:
        """The feasible trial that the model rates best.

        The best that seems to meet a noisy requirement lies right at its edge, and often past it. So if it can be
        had, the estimate must meet it with one σ to spare.
        """
        state = self.state
        if not state.best:
            return None
        if not (measured := state.objective):
            return state.best if state.noisy is False else self._likeliest(state.feasible)
        objective = self.of(measured.outcome.metric)
        surrogate, is_result = objective.surrogate, objective.is_result
        likely, safe = measured.is_feasible.copy(), measured.is_feasible.copy()
        for metric, outcome in state.outcomes.items():
            if outcome.requirements and state.of(metric).noisy:
                predicted = self.of(metric).surrogate.predict(surrogate.x[is_result])
                likely &= outcome.meets(predicted.mean)
                safe &= outcome.slack(predicted.mean) >= predicted.sd
        if not likely.any():
            return self._likeliest(state.contenders)
        allowed = is_result.copy()
        allowed[is_result] = safe if safe.any() else likely
        row = surrogate.best_of(measured.outcome, allowed, exact=measured.noisy is False)
        return measured.trials[is_result[:row].sum()]

    def _enqueued(self, given: Params) -> Asked:
        state = self.state
        if not queue.is_possible(state, given):
            raise Exhausted
        if queue.is_whole(state.space, given):
            return Asked(state.next_id, retyped(state.space, applicable(state.space, given)))
        return self._proposed(self._policy(None, given))

    def _proposed(self, policy: Policy) -> Asked:
        proposal = policy.suggest()
        why = self._why(policy, proposal.params) if policy.modelled and self.state.done else None
        return Asked(self.state.next_id, retyped(self.state.space, proposal.params), why=why, fits=proposal.fits)

    def _policy(self, among: Candidates | None, given: Params | None = None) -> Policy:
        if strategy := self.state.definition.strategy:
            return Textbook(problem_of(self.state), strategy)
        from botui.engine.search import Search  # a lesson's first chart should not wait for it

        return Search(problem_of(self.state, among, given), None if given else self._memo)

    def _likeliest(self, trials: list[Trial]) -> Trial:
        """To meet the requirements again."""
        chances = self.chance(as_columns(self.state.space, [trial.params for trial in trials]))
        assert chances is not None
        best = self.state.best
        return best if best and chances[trials.index(best)] >= chances.max() else trials[int(chances.argmax())]

    @cached_property
    def _outcomes(self) -> dict[str, "OutcomeModel"]:
        return {metric: OutcomeModel(self.state, self.state.of(metric), self.policy) for metric in self.state.outcomes}

    def _why(self, policy: Policy, params: Params) -> Why:
        point = policy.features.encode(as_columns(self.state.space, [params]))
        found = expectation(policy, point[0])
        # Bounds by blind guesses would slow every proposal.
        bounds = OutcomeModel(self.state, self.state.of(found.outcome), policy).bounds_by(point)
        mean, low, high, best = bounds.clip(found.figures).tolist()
        if self.state.definition.is_plain:
            return Why(found.winner, mean, low, high, best)
        chances, rival = found.chances, list(self.state.trials)[found.rival]
        of_all = float(np.prod(list(chances.values()))) if chances else None
        hardest = min(chances, key=chances.__getitem__, default=None)
        return Why(found.winner, mean, low, high, best, found.outcome, rival, of_all, hardest)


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
        return self.bounds.hold(self.surrogate.predict(self.policy.features.encode(settings)))

    def draw(self, settings: Columns, count: int, rng: np.random.Generator) -> Array:
        return self.draw_at(self.policy.features.encode(settings), count, rng)

    @numerics()
    def draw_at(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.bounds.clip(self.surrogate.draw(x, count, rng))

    @cached_property
    @numerics()
    def validation(self) -> validation.Validation:
        exact = self.measured.noisy is False
        return validation.cross_validate(self.surrogate, self.policy.blind, self.bounds, exact, self.is_result)

    @cached_property
    @numerics()
    def effects(self) -> dict[str, sensitivity.Effect]:
        """Empty if it is too early."""
        least, greatest = self.measured.extremes
        if len(self.measured.trials) < validation.FEWEST or least == greatest:
            return {}
        unknown = np.maximum(self.validation.unknown, self.validation.coverage.hardly_tried)
        unwarped = self.policy.unwarped(self.measured.outcome.metric)
        found = sensitivity.effects(self.surrogate, unwarped, self.policy.features, unknown)
        return {name: replace(effect, average=self.bounds.clip(effect.average)) for name, effect in found.items()}

    @cached_property
    @numerics()
    def bounds(self) -> Bounds:
        """No prediction passes them."""
        return self.bounds_by(self.policy.blind)

    def bounds_by(self, x: Array) -> Bounds:
        """As far as the results and the predictions at x tell. A lesson has none: it shows the plain mathematics."""
        if self.state.definition.strategy:
            return Bounds()
        return plain_bounds(self.surrogate.results[self.is_result], self.surrogate.predict(x))

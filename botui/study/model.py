"""What is believed of a study at one moment, in terms of its trials and the user's units."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from botui.core.arrays import Array, Columns
from botui.core.errors import BotuiError
from botui.core.events import Asked, Why
from botui.core.space import Params, as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine import sensitivity, validation
from botui.engine.bounds import Bounds, plain_bounds
from botui.engine.linalg import numerics
from botui.engine.policy import Policy
from botui.engine.surrogate import Estimate, Prediction, Surrogate
from botui.engine.textbook import Textbook
from botui.study.adapter import problem_of

if TYPE_CHECKING:
    from botui.engine.fitting import Fitted


class Model:
    """It is fitted when it is first asked something, and only once."""

    def __init__(self, state: State, earlier: "Model | None" = None) -> None:
        """An `earlier` model of the same study lends its surrogates, if they still fit."""
        self.state = state
        self._memo: dict[str, Fitted] = earlier._memo if earlier and earlier.state.space is state.space else {}

    @cached_property
    def policy(self) -> Policy:
        if strategy := self.state.definition.strategy:
            return Textbook(problem_of(self.state), strategy)
        from botui.engine.search import Search  # a lesson's first chart should not wait for it

        return Search(problem_of(self.state), self._memo)

    @property
    def exists(self) -> bool:
        """A lesson has a model before its first sample: the prior."""
        return bool(self.state.done or self.state.definition.strategy)

    @numerics()
    def propose(self, among: Sequence[Params] | None = None) -> Asked:
        """The next trial, if need be from a list of checked settings. Raises `Exhausted` if none is left."""
        proposal = self.policy.suggest(among)
        why = self._why(proposal.params) if self.policy.modelled and self.state.done else None
        return Asked(self.state.next_id, proposal.params, why=why, fits=proposal.fits)

    @numerics()
    def estimates(self, params: Params) -> dict[str, Estimate]:
        """Of every outcome."""
        if not self.exists:
            raise BotuiError("There are no results to predict from yet; enter one first.")
        point, surrogates = self.features_of([params]), self.policy.surrogates
        return {name: bounds.hold(surrogates[name].predict(point)).row(0) for name, bounds in self._bounds.items()}

    @numerics()
    def predict(self, settings: Columns) -> Prediction:
        """The objective at many settings."""
        return self.bounds.hold(self._objective.predict(self.policy.features.encode(settings)))

    @numerics()
    def draw(self, settings: Columns, count: int, rng: np.random.Generator) -> Array:
        return self.draw_at(self.policy.features.encode(settings), count, rng)

    @numerics()
    def draw_at(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.bounds.clip(self._objective.draw(x, count, rng))

    @numerics()
    def acquisition(self, settings: Columns) -> Array:
        return self.policy.acquisition(settings)

    def features_of(self, settings: Sequence[Params]) -> Array:
        return self.policy.features.encode(as_columns(self.state.space, settings))

    @cached_property
    @numerics()
    def recommended(self) -> Trial | None:
        """The feasible trial that the model rates best."""
        if not self.state.feasible:
            return None
        return self.state.done[self._objective.best_of(self.state.is_feasible, exact=self.state.noisy is False)]

    @cached_property
    @numerics()
    def validation(self) -> validation.Validation:
        """Its rows are those of `state.done`."""
        return validation.cross_validate(self._objective, self.policy.blind, self.bounds, self.state.noisy is False)

    @cached_property
    @numerics()
    def effects(self) -> dict[str, sensitivity.Effect]:
        """Empty if it is too early."""
        least, greatest = self.state.extremes
        if len(self.state.done) < validation.FEWEST or least == greatest:
            return {}
        unknown = np.maximum(self.validation.unknown, self.validation.coverage.hardly_tried)
        found = sensitivity.effects(self._objective, self.policy.unwarped(), self.policy.features, unknown)
        return {name: replace(effect, average=self.bounds.clip(effect.average)) for name, effect in found.items()}

    @property
    def bounds(self) -> Bounds:
        """Of the objective. No prediction passes them."""
        return self._bounds[self.state.objective.metric]

    @cached_property
    @numerics()
    def _bounds(self) -> dict[str, Bounds]:
        return {name: self._bounds_of(name, self.policy.blind) for name in self.state.definition.outcomes}

    def _bounds_of(self, outcome: str, x: Array) -> Bounds:
        """As far as the results and the predictions at x tell. A lesson has none: it shows the plain mathematics."""
        surrogate = self.policy.surrogates[outcome]
        return Bounds() if self.state.definition.strategy else plain_bounds(surrogate.results, surrogate.predict(x))

    @property
    def _objective(self) -> Surrogate:
        return self.policy.surrogates[self.state.objective.metric]

    def _why(self, params: Params) -> Why:
        point = self.features_of([params])
        exploits, *figures = self.policy.expectation(point[0])
        bounds = self._bounds_of(self.state.objective.metric, point)  # blind guesses would slow every proposal
        return Why("mean" if exploits else "uncertainty", *bounds.clip(np.array(figures)).tolist())

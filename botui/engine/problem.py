"""The engine's input and output: a `Problem` with its `Observations` goes in, and a `Proposal` comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.fits import Auxiliary, OutcomeKey, WarmStarts
from botui.core.goals import Outcome
from botui.core.space.constraints import Constraint
from botui.core.space.related import RelatedStudy
from botui.core.space.settings import Params, SettingKey, Space, setting_key

# The steps of a learning curve, counted from 1, and the values at them. NaN stands for any value that is not finite.
LearningCurve: TypeAlias = tuple[Sequence[int], Sequence[float]]


@dataclass(frozen=True)
class Imputation:
    """What accompanies the results that were imputed for pruned trials. Each array has a row for every trial."""

    outcome: str  # the objective whose results were imputed
    pessimistic: Array  # each imputed result made one σ worse, and each measured result as it is
    effort: Array  # the share of a complete trial that each trial ran for


@dataclass(frozen=True)
class Observations:
    """A study's trials as arrays, with a row for each trial.

    Settings are kept as they were measured, even if they lie outside the present ranges and options.
    """

    params: Sequence[Params]  # each trial's setting
    settings: Columns  # the settings again, as a column for each parameter
    outcomes: Mapping[OutcomeKey, Array]  # NaN where a trial has no result, as when it is pending or ignored
    admissible: Mask  # the trials that are done and obey the input constraints; only these can be the incumbent
    pending: Mask  # the trials that have been proposed and have not ended
    entered: Mask  # the trials that the user entered without the study having asked for them
    stopped: Mask  # the trials that were stopped early
    tried: Mapping[SettingKey, int]  # how many trials each setting has had
    curves: Mapping[int, LearningCurve]  # the first objective's curves by row, for trials that are done or stopped
    imputation: Imputation | None = None  # set once `outcomes` includes imputed results for the stopped trials

    @property
    def count(self) -> int:
        """The number of trials."""
        return len(self.pending)

    @property
    def ended(self) -> Mask:
        """Which trials have succeeded or failed. A stopped trial counts as a success once its result is imputed."""
        return self.has(Auxiliary.FAILURE)

    @property
    def succeeded(self) -> Mask:
        """Which trials have ended without failing."""
        return self.outcomes[Auxiliary.FAILURE] == 0

    @property
    def failed(self) -> Mask:
        """Which trials have ended in a failure that the search should avoid."""
        return self.outcomes[Auxiliary.FAILURE] == 1

    def has(self, outcome: OutcomeKey) -> Mask:
        """Which trials have a result for the outcome."""
        return ~np.isnan(self.outcomes[outcome])

    def rows(self, outcome: OutcomeKey) -> Rows:
        """The rows of the trials that have a result for the outcome, in the order of `results`."""
        return np.flatnonzero(self.has(outcome))

    def results(self, outcome: OutcomeKey) -> Array:
        """The outcome's results, leaving out the trials that have none."""
        return self.outcomes[outcome][self.has(outcome)]

    def pessimistic_results(self, outcome: OutcomeKey) -> Array:
        """The outcome's results, with each imputed one made one σ worse."""
        if self.imputation and self.imputation.outcome == outcome:
            return self.imputation.pessimistic[self.has(outcome)]
        return self.results(outcome)

    def effort(self, outcome: OutcomeKey) -> float:
        """The work that went into the outcome's results, in complete trials. A pruned trial counts as a fraction."""
        has_result = self.has(outcome)
        return float(self.imputation.effort[has_result].sum() if self.imputation else has_result.sum())

    def varies(self, outcome: OutcomeKey) -> bool:
        """Whether the outcome has at least two different results."""
        results = self.results(outcome)
        return bool(len(results) and results.min() < results.max())


@dataclass(frozen=True)
class Candidates:
    """A list of settings to choose from, in place of the search region."""

    settings: Sequence[Params]
    # Outcomes given beforehand, such as a price.
    known: Mapping[SettingKey, Mapping[str, float]] = field(default_factory=dict)

    def known_results(self, outcome: str, settings: Sequence[Params]) -> Array:
        """The outcome's value at each setting if it was given beforehand, and otherwise NaN."""
        return np.array([self.known.get(setting_key(params), {}).get(outcome, np.nan) for params in settings], float)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Everything that decides the next proposal: the space, the goals, the trials so far and the seed."""

    space: Space
    constraints: list[Constraint]  # the input constraints, which users call `where` limits
    outcomes: Mapping[str, Outcome]  # the objectives and the required outcomes, by metric
    observations: Observations
    seed: int
    turn: int  # how many proposals have been made
    warm_starts: WarmStarts = field(default_factory=dict)  # the warm starts that the last proposal left
    repeat: int = 1  # how many times each proposal is measured; above 1, the search adds no replicates of its own
    noisy: Mapping[str, bool | None] = field(default_factory=dict)  # whether each metric varies; None if not known
    among: Candidates | None = None  # a list to choose from, in place of the search region
    given: frozenset[str] = frozenset()  # parameters that the user fixed for this proposal, and so wants to apply
    computed: Mapping[str, Callable[[Columns], Array]] = field(default_factory=dict)  # outcomes that a formula gives
    cost_exponent: float = 0.0  # the power of a trial's cost by which its gain is divided, from 0 to 1
    exact: bool = False  # whether the user has said that results repeat exactly
    other_context: Mask | np.bool_ = np.False_  # the trials that were run in another context than the present one
    related: tuple[RelatedStudy, ...] = ()  # other studies whose results guide the search

    @property
    def objective(self) -> Outcome | None:
        """The objective if there is exactly one, and otherwise None."""
        objectives = [outcome for outcome in self.outcomes.values() if outcome.objective]
        return objectives[0] if len(objectives) == 1 else None

    @property
    def meets_requirements(self) -> Mask:
        """Which trials have results that meet every requirement."""
        results = self.observations.outcomes
        met = [outcome.meets(results[name]) for name, outcome in self.outcomes.items() if outcome.requirements]
        return np.all([np.ones(self.observations.count, bool), *met], axis=0)

    def rng(self) -> np.random.Generator:
        """A fresh random generator that depends only on the seed and the turn.

        The engine's other generators have fixed seeds, so a resumed study proposes what an uninterrupted one would.
        """
        return np.random.default_rng([self.seed, self.turn])


@dataclass(frozen=True)
class Proposal:
    """The setting to try next, with the hyperparameters that led to it."""

    params: Params
    warm_starts: WarmStarts = field(default_factory=dict)  # where the next proposal's fits should start
    checks_surprise: bool = False  # whether the proposal repeats a best result that the others cannot explain

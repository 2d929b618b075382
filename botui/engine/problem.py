"""What goes into the engine, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.goals import Outcome
from botui.core.space.expressions import Constraint
from botui.core.space.settings import Key, Params, Space, key_of

FAILURE = ""  # the outcome that is 1 where a trial failed and 0 where it succeeded. No metric has this name
COST = " cost"  # the outcome that is the log of the seconds that a trial took. It is there under a budget of time

Curve: TypeAlias = tuple[Sequence[int], Sequence[float]]  # steps from 1, and the values at them. NaN is not finite


@dataclass(frozen=True)
class Guesses:
    """What goes with the guessed results of stopped trials. Each has a row for every trial."""

    outcome: str
    worse: Array  # each guess, one σ worse; and each true result as it is
    effort: Array  # the share of a whole trial that each took


@dataclass(frozen=True)
class Observations:
    """A row for each trial. Its settings are as they were measured, also outside the present ranges and options."""

    params: Sequence[Params]
    settings: Columns  # the same, as columns
    outcomes: Mapping[str, Array]  # NaN where a trial has none, as while it is pending, or if it is ignored
    allowed: Mask  # those that are done, and obey the limits
    pending: Mask
    entered: Mask  # those that the study did not ask for
    tried: Mapping[Key, int]  # how many trials each setting has had
    stopped: Mask  # those that were ended early
    curves: Mapping[int, Curve]  # by row, of the first objective, for the trials that are done or were stopped
    guesses: Guesses | None = None  # once the stopped trials have guessed results among the outcomes

    @property
    def count(self) -> int:
        return len(self.pending)

    @property
    def failed(self) -> Mask:
        return self.outcomes[FAILURE] == 1

    def has(self, outcome: str) -> Mask:
        return ~np.isnan(self.outcomes[outcome])

    def rows(self, outcome: str) -> Rows:
        """The trials that have an outcome: one for each of its results."""
        return np.flatnonzero(self.has(outcome))

    def results(self, outcome: str) -> Array:
        """An outcome without its gaps."""
        return self.outcomes[outcome][self.has(outcome)]

    def worse(self, outcome: str) -> Array:
        """Likewise, with any guesses one σ worse."""
        if self.guesses and self.guesses.outcome == outcome:
            return self.guesses.worse[self.has(outcome)]
        return self.results(outcome)

    def effort(self, outcome: str) -> float:
        """How many whole trials an outcome's results took."""
        return float(self.guesses.effort[self.has(outcome)].sum() if self.guesses else self.has(outcome).sum())

    def varies(self, outcome: str) -> bool:
        """Whether some of its results differ from others."""
        results = self.results(outcome)
        return bool(len(results) and results.min() < results.max())


@dataclass(frozen=True)
class Candidates:
    """A list to choose from, in place of the search region."""

    settings: Sequence[Params]
    known: Mapping[Key, Mapping[str, float]] = field(default_factory=dict)  # outcomes given beforehand, such as a price

    def column(self, outcome: str, settings: Sequence[Params]) -> Array:
        """What is known of an outcome at some settings, or NaN."""
        return np.array([self.known.get(key_of(each), {}).get(outcome, np.nan) for each in settings], float)


@dataclass(frozen=True)
class Problem:
    space: Space
    constraints: list[Constraint]
    outcomes: Mapping[str, Outcome]  # by name
    observations: Observations
    seed: int
    turn: int  # counts the proposals
    fits: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # those of the last proposal
    repeat: int = 1  # how many times each proposal is measured. Above 1, the search adds no replicates of its own
    noisy: Mapping[str, bool | None] = field(default_factory=dict)  # whether each outcome varies from run to run
    among: Candidates | None = None
    given: frozenset[str] = frozenset()  # parameters that a user has fixed for this one proposal, and so wants to apply
    computed: Mapping[str, Callable[[Columns], Array]] = field(default_factory=dict)  # outcomes that a formula gives
    cost_exponent: float = 0.0  # from 0 to 1: the power of a trial's cost by which its gain is divided
    exact: bool = False  # whether the user has said that results repeat exactly

    @property
    def objective(self) -> Outcome | None:
        """If there is just one."""
        objectives = [each for each in self.outcomes.values() if each.objective]
        return objectives[0] if len(objectives) == 1 else None

    @property
    def meets_requirements(self) -> Mask:
        """For each trial, by its results."""
        results = self.observations.outcomes
        met = [each.meets(results[name]) for name, each in self.outcomes.items() if each.requirements]
        return np.all([np.ones(self.observations.count, bool), *met], axis=0)

    def rng(self) -> np.random.Generator:
        """The engine has no other randomness, so a resumed study proposes what an uninterrupted one would."""
        return np.random.default_rng([self.seed, self.turn])


@dataclass(frozen=True)
class Proposal:
    params: Params
    fits: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by outcome, to start the next fits from
    checks_surprise: bool = False  # whether it repeats a best result that the others cannot explain

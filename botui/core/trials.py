"""A trial, as a study keeps it and as a user gets it.

Trials that measured the same setting.

What a study has measured of one outcome.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, astuple, force_setattr, replace

from botui.core.arrays import Array, Mask
from botui.core.events import Failure, LineForm, Origin, Rationale
from botui.core.goals import WALLTIME, YES_OR_NO, Outcome
from botui.core.space.settings import Key, Params, key_of


class TrialRecord(Struct, frozen=True):
    """One setting and what became of it. It holds metrics only: what they are worth is for the definition to say."""

    id: int
    params: Params
    state: Literal["pending", "done", "failed", "stopped"] = "pending"
    metrics: dict[str, float] = field(default_factory=dict)
    failure: Failure | None = None
    reason: str | None = None
    duration: float | None = None
    exit_status: int | None = None
    output: str = ""
    units: dict[str, str] = field(default_factory=dict)
    lacking: tuple[str, ...] = ()
    unread: dict[str, str] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)
    forms: dict[str, LineForm] = field(default_factory=dict)
    transcript: tuple[str, ...] = ()
    stopped: int | None = None
    curve: Sequence[float] = ()  # the values of the first objective as it ran. NaN is not finite
    steps: Sequence[int] = ()  # at which they came. A long curve is thinned
    ignored: bool = False
    origin: Origin = "proposed"
    why: Rationale | None = None
    runner: str | None = None
    started: float | None = None
    replicate: int = 0  # counts the trials of its setting, from 0

    def result(self, metric: str) -> float | None:
        """One that failed has none, whatever it printed first."""
        return self.metrics.get(metric) if self.state == "done" else None

    def has_gap(self, outcomes: Iterable[str]) -> bool:
        """Whether it is done, but without an outcome that its setting may well give."""
        return self.state == "done" and any(name not in self.metrics and name not in self.lacking for name in outcomes)


class Trial(TrialRecord, frozen=True, dict=True):
    """A copy of a trial as it was last read or told, with what the study made of it: botui.Trial, to users."""

    value: float | None = None
    unit: str | None = None  # of the value
    feasible: bool | None = None

    def __post_init__(self) -> None:
        vars(self)["params_as_given"] = dict(self.params)  # no field, so that it is neither compared nor printed

    def may_be_of(self, params: Params) -> bool:
        """Whether it was handed out with these values, or some of them. Its own `params` are the caller's to change."""
        return bool(vars(self)["params_as_given"].items() <= params.items())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self), vars(self)

    def __copy__(self) -> "Trial":
        copy = replace(self)
        vars(copy).update(vars(self))
        return copy

    def updated(self, now: "Trial") -> "Trial":
        """This very copy, as the trial stands now."""
        for name, value in asdict(now).items():
            force_setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        result = f"metrics={self.metrics}" if self.value is None and self.state == "done" else f"value={self.value}"
        return f"Trial(id={self.id}, params={self.params}, {result}, state={self.state!r})"


def column(trials: Sequence[TrialRecord], metric: str) -> Array:
    """Each trial's result, or NaN. One that failed has none, whatever it printed first."""
    return np.array([trial.metrics.get(metric, np.nan) if trial.state == "done" else np.nan for trial in trials], float)


ROUNDING = 1e-9  # of their size, by which equal results may differ: a sum in another order, say


@dataclass(frozen=True)
class Replicates:
    """The trials of one setting that are done, oldest first, and their results."""

    trials: list[TrialRecord]
    results: Array

    @property
    def count(self) -> int:
        return len(self.trials)

    @property
    def mean(self) -> float:
        return float(np.sum(self.results / self.count)) if self.differ else float(self.results[0])

    @property
    def spread(self) -> float:
        """The sample standard deviation, and 0 for a single result."""
        if not self.differ:
            return 0.0
        size = np.abs(self.results).max()  # so that no square overflows
        return float(size * np.std(self.results / size, ddof=1))

    @property
    def differ(self) -> bool:
        return self.count > 1 and not np.allclose(self.results, self.results[0], rtol=ROUNDING, atol=0)


@dataclass(frozen=True)
class Measurements:
    """A row for each trial that is done and has the outcome, oldest first. The outcome's model has the same rows."""

    outcome: Outcome
    trials: list[TrialRecord]
    results: Array
    is_feasible: Mask
    may_repeat: bool  # if not, a large study is spared grouping its trials at every step
    is_exact: bool = False  # whether the user has said that results repeat exactly

    @property
    def losses(self) -> Array:
        return self.outcome.losses(self.results)

    def best_of(self, allowed: Mask) -> TrialRecord | None:
        rows = np.flatnonzero(allowed)
        return self.trials[rows[self.losses[rows].argmin()]] if len(rows) else None

    @cached_property
    def best(self) -> TrialRecord | None:
        """The feasible trial that does best in this outcome."""
        return self.best_of(self.is_feasible)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest result."""
        return (float(self.results.min()), float(self.results.max())) if self.trials else (0.0, 0.0)

    @cached_property
    def is_pass_fail(self) -> bool:
        """Whether its results read as yes and no: they are 1 and 0, and were given or are required in that way."""
        is_given = (trial.units.get(self.outcome.metric) == YES_OR_NO for trial in self.trials)
        return not self.has_other_numbers and (self.outcome.is_pass_fail or any(is_given))

    @cached_property
    def has_other_numbers(self) -> bool:
        """Whether some result is neither 0 nor 1."""
        return not np.isin(self.results, [0, 1]).all()

    def replicates(self, trial: TrialRecord) -> Replicates:
        """Of a trial that is done and has the outcome, itself included."""
        trials = self._by_setting.get(key_of(trial.params), [trial])
        return Replicates(trials, np.array([each.metrics[self.outcome.metric] for each in trials], float))

    @cached_property
    def noisy(self) -> bool | None:
        """Whether results vary from run to run, if that is known.

        One setting that repeats exactly is no proof: it may be chance, a yield of 0 both times, or a row pasted twice.
        """
        repeated = [trials for trials in self._by_setting.values() if len(trials) > 1]
        if self.outcome.metric == WALLTIME or any(self.replicates(trials[0]).differ for trials in repeated):
            return True
        return False if self.is_exact or len(repeated) > 1 else None

    @cached_property
    def _by_setting(self) -> dict[Key, list[TrialRecord]]:
        groups: dict[Key, list[TrialRecord]] = {}
        for trial in self.trials if self.may_repeat else ():
            groups.setdefault(key_of(trial.params), []).append(trial)
        return groups

"""A trial, as a study keeps it and as a user gets it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, astuple, force_setattr, replace

from botui.core.arrays import Array
from botui.core.events import Failure, Form, Origin, Why
from botui.core.space import Params


class Trial(Struct, frozen=True):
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
    forms: dict[str, Form] = field(default_factory=dict)
    transcript: tuple[str, ...] = ()
    stopped: int | None = None
    curve: Sequence[float] = ()  # the values of the first objective as it ran. NaN is not finite
    steps: Sequence[int] = ()  # at which they came. A long curve is thinned
    ignored: bool = False
    origin: Origin = "proposed"
    why: Why | None = None
    runner: str | None = None
    started: float | None = None
    replicate: int = 0  # counts the trials of its setting, from 0

    def result(self, metric: str) -> float | None:
        """One that failed has none, whatever it printed first."""
        return self.metrics.get(metric) if self.state == "done" else None

    def has_gap(self, outcomes: Iterable[str]) -> bool:
        """Whether it is done, but without an outcome that its setting may well give."""
        return self.state == "done" and any(name not in self.metrics and name not in self.lacking for name in outcomes)


class JudgedTrial(Trial, frozen=True, dict=True):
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

    def __copy__(self) -> "JudgedTrial":
        copy = replace(self)
        vars(copy).update(vars(self))
        return copy

    def updated(self, now: "JudgedTrial") -> "JudgedTrial":
        """This very copy, as the trial stands now."""
        for name, value in asdict(now).items():
            force_setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        result = f"metrics={self.metrics}" if self.value is None and self.state == "done" else f"value={self.value}"
        return f"Trial(id={self.id}, params={self.params}, {result}, state={self.state!r})"


def column(trials: Sequence[Trial], metric: str) -> Array:
    """Each trial's result, or NaN. One that failed has none, whatever it printed first."""
    return np.array([trial.metrics.get(metric, np.nan) if trial.state == "done" else np.nan for trial in trials], float)

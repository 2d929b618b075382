"""A study's state, as a pure fold over its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import (
    Asked,
    Budget,
    Command,
    Defined,
    Dropped,
    Event,
    Ignored,
    Objective,
    Origin,
    Started,
    Stopped,
    Told,
    Why,
)
from botui.core.space import Choice, Params, Space


class Trial(msgspec.Struct, frozen=True):
    """One setting and what became of it, as it stood when it was read."""

    id: int
    params: Params
    value: float | None = None
    state: Literal["pending", "done", "failed"] = "pending"
    metrics: dict[str, float] = msgspec.field(default_factory=dict)
    reason: str | None = None
    duration: float | None = None
    exit_status: int | None = None
    output: str = ""
    unit: str | None = None
    ignored: bool = False
    origin: Origin = "proposed"
    why: Why | None = None
    runner: str | None = None
    started: float | None = None

    def __repr__(self) -> str:
        return f"Trial(id={self.id}, params={self.params}, value={self.value}, state={self.state!r})"


@dataclass(frozen=True)
class State:
    definition: Defined
    trials: dict[int, Trial] = field(default_factory=dict)
    next_id: int = 0
    warm: tuple[float, ...] = ()
    command: Command | None = None
    budget: Budget | None = None
    stopped: Stopped | None = None

    @property
    def space(self) -> Space:
        return self.definition.space

    @property
    def objective(self) -> Objective:
        return self.definition.objectives[0]

    @cached_property
    def done(self) -> list[Trial]:
        return self._counted("done")

    @cached_property
    def failed(self) -> list[Trial]:
        return self._counted("failed")

    @cached_property
    def pending(self) -> list[Trial]:
        return self._counted("pending")

    @cached_property
    def ended(self) -> int:
        """How much of a budget is spent."""
        return sum(trial.state != "pending" for trial in self.trials.values())

    @property
    def spent(self) -> bool:
        """Whether there is a budget, and none of it is left."""
        return self.budget is not None and self.ended >= self.budget.total

    @property
    def paused(self) -> bool:
        return self.budget is not None and self.budget.allowed < self.budget.total

    @cached_property
    def best(self) -> Trial | None:
        sign = self.objective.sign
        return min(self.done, key=lambda trial: sign * (trial.value or 0.0), default=None)

    @cached_property
    def reach(self) -> tuple[float, float]:
        """The least and the greatest result."""
        values = [trial.value or 0.0 for trial in self.done] or [0.0]
        return min(values), max(values)

    def awaits(self, trial_id: int) -> bool:
        """Whether a trial's outcome is still wanted. It may have been dropped, or told by hand, as it ran."""
        return trial_id in self.trials and self.trials[trial_id].state == "pending"

    def _counted(self, state: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.state == state and not trial.ignored]


class Misfit(BotuiError):
    """The event at `index` cannot follow those before it."""

    def __init__(self, index: int) -> None:
        super().__init__("The event does not follow from those before it.")
        self.index = index


def fold(state: State | None, events: Iterable[Event]) -> State:
    """The state after more events. The first event of a study defines it."""
    now: dict[str, Any] = {f.name: getattr(state, f.name) for f in fields(state)} if state else {"next_id": 0}
    trials: dict[int, Trial] = dict(now.pop("trials", {}))
    for index, event in enumerate(events):
        match event:
            case Defined() if event.objectives and (not trials or event.space.keys() == now["definition"].space.keys()):
                now["definition"] = event
            case _ if "definition" not in now:
                raise Misfit(index)
            case Command():
                now["command"] = event
            case Budget():
                now["budget"], now["stopped"] = event, None
            case Stopped():
                now["stopped"] = event
            case Asked() if event.id >= now["next_id"] and _fits(event.params, now["definition"].space):
                params = {name: event.params[name] for name in now["definition"].space}  # JSON's keys have no order
                trials[event.id] = Trial(event.id, params, origin=event.origin, why=event.why)
                now["next_id"] = event.id + 1
                if event.warm:
                    now["warm"] = event.warm
            case Dropped():
                for dropped in event.ids:
                    trials.pop(dropped, None)
            case Started() | Told() | Ignored() if event.id < now["next_id"]:
                if event.id in trials:  # a trial that was dropped while it ran may still report
                    trials[event.id] = _update(trials[event.id], event, now["definition"].objectives[0].metric)
            case _:
                raise Misfit(index)
    return State(trials=trials, **now)


def _fits(params: Params, space: Space) -> bool:
    return params.keys() == space.keys() and all(
        isinstance(space[name], Choice) or type(value) in (float, int) for name, value in params.items()
    )


def _update(trial: Trial, event: Started | Told | Ignored, metric: str) -> Trial:
    if isinstance(event, Started):
        return replace(trial, runner=event.runner, started=event.time)
    if isinstance(event, Ignored):
        return replace(trial, ignored=event.ignored)
    value = None if event.reason else event.metrics.get(metric)
    return replace(trial, value=value, state="failed" if value is None else "done", **msgspec.structs.asdict(event))

"""A study at one moment, and the questions that can be put to it without a model.

A study's state, as a pure fold over its events.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from dataclasses import replace as replace_field
from functools import cached_property
from itertools import compress, takewhile
from types import SimpleNamespace
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from botui.core.arrays import Array, Mask
from botui.core.definition import Definition
from botui.core.errors import BotuiError
from botui.core.events import (
    Asked,
    Budget,
    Command,
    Dropped,
    Enqueued,
    Event,
    Fits,
    Ignored,
    Imported,
    Interrupted,
    Needs,
    Reported,
    Started,
    Stopped,
    Told,
)
from botui.core.goals import Outcome, Requirement, room
from botui.core.pareto import nondominated, reference_point
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Key, Params, Space, applicable, including, keeping_descriptors, key_of
from botui.core.trials import Measurements, Trial, TrialRecord, column


@dataclass(frozen=True)
class State:
    definition: Definition
    trials: dict[int, TrialRecord] = field(default_factory=dict)
    next_id: int = 0
    turn: int = 0  # how many trials there have ever been. A table's ids skip, and this does not
    fits: Fits = field(default_factory=dict)
    imports: dict[str, dict[int, str]] = field(default_factory=dict)  # by table, the digest of each trial's row
    unused: dict[int, Params] = field(default_factory=dict)  # by trial, the values that a later `when` has set aside
    tally: dict[Key, int] = field(default_factory=dict)  # by setting, the number of its next replicate
    superseded: dict[int, Definition] = field(default_factory=dict)  # earlier goals, by the first trial after them
    queue: tuple[Params, ...] = ()  # some or all values of the trials to come
    command: Command | None = None
    budget: Budget | None = None
    stopped: Stopped | None = None
    confirmation_from: int = 0  # the first trial of the latest `confirm`

    @property
    def space(self) -> Space:
        return self.definition.space

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return self.definition.outcomes

    @property
    def has_trade_off(self) -> bool:
        """With several objectives there is a front, and no best trial."""
        return len(self.definition.objectives) > 1

    @property
    def repeat(self) -> int:
        """How many times the runner measures each setting."""
        return self.command.repeat if self.command else 1

    @cached_property
    def known_space(self) -> Space:
        """The space, with the options that only earlier trials have."""
        return including(self.space, [trial.params for trial in self.trials.values()])

    @cached_property
    def done(self) -> list[TrialRecord]:
        return self._counted("done")

    @cached_property
    def failed(self) -> list[TrialRecord]:
        return self._counted("failed")

    @cached_property
    def in_question(self) -> list[TrialRecord]:
        """The trials that wait for the user to say which line of their output is the result."""
        return [trial for trial in self.trials.values() if trial.transcript]

    @cached_property
    def stopped_early(self) -> list[TrialRecord]:
        return self._counted("stopped")

    @cached_property
    def pending(self) -> list[TrialRecord]:
        return self._counted("pending")

    @cached_property
    def ended(self) -> int:
        """How much of a budget is spent."""
        return sum(trial.state != "pending" for trial in self.trials.values())

    @property
    def spent(self) -> bool:
        """Whether there is a budget, and none of its trials is left."""
        return self.budget is not None and self.ended >= self.budget.total

    @property
    def paused(self) -> bool:
        return self.budget is not None and self.budget.allowed < self.budget.total

    def as_asked(self, trial: TrialRecord) -> Params:
        """A trial's params, with those that no longer apply."""
        return trial.params | self.unused.get(trial.id, {})

    def definition_for(self, trial: TrialRecord) -> Definition:
        """One with the goals for which a trial was proposed."""
        ends = [end for end in self.superseded if trial.id < end]
        return self.superseded[min(ends)] if ends else self.definition

    def has_curve(self, trial: TrialRecord) -> bool:
        """Whether it has one, and that is of the present first objective."""
        then, now = self.definition_for(trial).objectives[:1], self.definition.objectives[:1]
        return bool(trial.curve) and [each.metric for each in then] == [each.metric for each in now]

    def awaits(self, trial_id: int) -> bool:
        """Whether a trial's outcome is still wanted. It may have been dropped, or told by hand, as it ran."""
        return trial_id in self.trials and self.trials[trial_id].state == "pending"

    def may_run(self, trial: TrialRecord) -> bool:
        """Whether its setting may be run, or run again, unasked. The user's own need only obey the limits."""
        if trial.origin == "start":
            return not self.definition.violated_constraints(trial.params)
        return bool(self.definition.can_propose([trial.params])[0])

    def of(self, metric: str) -> Measurements:
        """Of one of the outcomes."""
        return self._measurements[metric]

    @property
    def objectives(self) -> list[Measurements]:
        return [self.of(each.metric) for each in self.definition.objectives]

    @property
    def objective(self) -> Measurements | None:
        """If there is just one."""
        return self.objectives[0] if len(self.definition.objectives) == 1 else None

    def value(self, trial: TrialRecord) -> float | None:
        """The result of any trial in the one objective."""
        return trial.result(self._metric)

    def losses(self, trials: Sequence[TrialRecord]) -> Array:
        """A row for each trial and a column for each objective, in which lower is better. NaN is a gap."""
        columns = [each.outcome.losses(column(trials, each.outcome.metric)) for each in self.objectives]
        return np.reshape(columns, (len(columns), len(trials))).T

    def feasibility(self, trials: Sequence[TrialRecord]) -> list[bool | None]:
        """Whether each trial succeeded within the limits and requirements; None if that is not known."""
        has_missed = ~self.definition.results_obey_constraints([trial.params for trial in trials])
        has_missed |= np.array([trial.state == "failed" for trial in trials], bool)
        is_open = np.array([trial.state in ("pending", "stopped") for trial in trials], bool)
        for metric, outcome in self.outcomes.items():
            if outcome.requirements:
                slack = outcome.slack(column(trials, metric))
                has_missed, is_open = has_missed | (slack < 0), is_open | np.isnan(slack)
        return [
            None if unknown else met for met, unknown in zip((~has_missed).tolist(), is_open & ~has_missed, strict=True)
        ]

    def unmet(self, trial: TrialRecord) -> list[Requirement]:
        """The requirements that a trial's results are known to miss."""
        results = trial.metrics if trial.state == "done" else {}
        measured = (outcome for metric, outcome in self.outcomes.items() if metric in results)
        return [each for outcome in measured for each in outcome.missed_by(results[outcome.metric])]

    @cached_property
    def is_feasible(self) -> Mask:
        """For each trial that is done."""
        return np.array(self.feasibility(self.done), bool)

    @cached_property
    def feasible(self) -> list[TrialRecord]:
        return list(compress(self.done, self.is_feasible))

    @cached_property
    def eligible(self) -> list[TrialRecord]:
        """The trials that may be named as an answer: those that are feasible, and have every objective."""
        metrics = {each.metric for each in self.definition.objectives}
        return [trial for trial in self.feasible if metrics <= trial.metrics.keys()]

    @cached_property
    def front(self) -> list[TrialRecord]:
        """The contenders that no other dominates, from the best in the first objective to the worst."""
        losses = self.losses(self.eligible)
        rows = np.flatnonzero(nondominated(losses))
        return [self.eligible[row] for row in sorted(rows, key=lambda row: losses[row].tolist())]

    @cached_property
    def reference(self) -> Array | None:
        """The losses up to which the front's hypervolume is measured."""
        if not (self.front and self.objectives):
            return None
        return reference_point(self.losses(self.front), [each.losses for each in self.objectives])

    @cached_property
    def best(self) -> TrialRecord | None:
        """By the one objective. With requirements alone, it is the trial that meets them with the most room."""
        if self.definition.objectives:
            return self.objective.best if self.objective else None
        return self._roomiest(self.is_feasible)

    @cached_property
    def nearest_miss(self) -> TrialRecord | None:
        """While no trial is feasible, the one within the limits that comes nearest to the requirements."""
        if self.feasible or not self.definition.require:
            return None
        return self._roomiest(self.definition.results_obey_constraints([trial.params for trial in self.done]))

    @cached_property
    def passed_over(self) -> TrialRecord | None:
        """The trial that would be `best`, if it did not break a limit."""
        if not (self.objective and self.definition.where):
            return None
        top = replace_field(self, definition=replace(self.definition, where=())).best
        return top if top and (not self.best or np.less(*self.losses([top, self.best]))) else None

    @cached_property
    def noisy(self) -> bool | None:
        """Whether any outcome varies from run to run, if that is known."""
        verdicts = {each.noisy for each in self._measurements.values()}
        return True if True in verdicts else None if None in verdicts else False

    def original_of(self, trial: TrialRecord) -> TrialRecord | None:
        """The first trial of the same setting, if that is an earlier one. This one need not be in the study yet."""
        first = self._first_by_setting.get(key_of(trial.params), trial)
        return first if first.id < trial.id else None

    def public_trials(self, trials: Sequence[TrialRecord]) -> list[Trial]:
        """Copies to hand out. Callers do change what they are given, as in `params.pop("rate")`."""
        return [
            Trial(**_copied(each), value=self.value(each), unit=each.units.get(self._metric), feasible=feasible)
            for each, feasible in zip(trials, self.feasibility(trials), strict=True)
        ]

    @property
    def _metric(self) -> str:
        """That of the one objective, or none. `objective` has it too, but goes through every trial first."""
        return self.definition.objectives[0].metric if len(self.definition.objectives) == 1 else ""

    @cached_property
    def _measurements(self) -> dict[str, Measurements]:
        found, may_repeat, exact = {}, len(self.tally) < len(self.trials), self.definition.exact
        for metric, outcome in self.outcomes.items():
            results = column(self.done, metric)
            has = ~np.isnan(results)
            trials = list(compress(self.done, has))
            found[metric] = Measurements(outcome, trials, results[has], self.is_feasible[has], may_repeat, exact)
        return found

    @cached_property
    def _first_by_setting(self) -> dict[Key, TrialRecord]:
        return {key_of(trial.params): trial for trial in reversed(self.trials.values())}

    def _roomiest(self, allowed: Mask) -> TrialRecord | None:
        """Of the trials that are done, and have every required outcome."""
        shares = room(self.outcomes.values(), {metric: column(self.done, metric) for metric in self.outcomes})
        rows = np.flatnonzero(allowed & ~np.isnan(shares))
        return self.done[rows[shares[rows].argmax()]] if len(rows) else None

    def _counted(self, state: str) -> list[TrialRecord]:
        return [trial for trial in self.trials.values() if trial.state == state and not trial.ignored]


def _copied(trial: TrialRecord) -> dict[str, Any]:
    copied = {name: dict(each) if isinstance(each, dict) else each for name, each in asdict(trial).items()}
    return copied | {"curve": list(trial.curve), "steps": list(trial.steps)}


class InvalidEvent(BotuiError):
    """The event at `index` cannot follow those before it."""

    def __init__(self, index: int) -> None:
        super().__init__("The event does not follow from those before it.")
        self.index = index


def fold(state: State | None, events: Iterable[Event]) -> State:
    """The state after more events. The first event of a study, `needs` aside, defines it."""
    now = _thawed(state) if state else None
    for index, event in enumerate(events):
        if now and _can_follow(event, now):
            _apply(event, now)
        elif not now and isinstance(event, Definition) and _has_goals(event):
            now = _thawed(State(event))
        elif not isinstance(event, Needs):
            raise InvalidEvent(index)
    assert now
    return State(**vars(now))


def before(events: Iterable[Event], trial_id: int) -> State:
    """The state from which a trial was proposed."""
    return fold(None, takewhile(lambda event: not (isinstance(event, Asked) and event.id == trial_id), events))


def histories(events: Iterable[Event], state: State) -> dict[int, list[TrialRecord]]:
    """Each trial of a state, as it was when it was asked for and after every change since."""
    versions = {trial.id: [TrialRecord(trial.id, trial.params)] for trial in state.trials.values()}
    for event in events:
        if isinstance(event, Told | Ignored) and event.id in versions:
            versions[event.id].append(_updated(versions[event.id][-1], event, state.definition))
    return versions


def _thawed(state: State) -> SimpleNamespace:
    """A state's fields, free to be set. Only `trials` and `tally` are copies, which may be changed in place."""
    now = SimpleNamespace(**{each.name: getattr(state, each.name) for each in fields(state)})
    now.trials, now.tally = dict(state.trials), dict(state.tally)
    return now


def _can_follow(event: Event, now: SimpleNamespace) -> bool:
    match event:
        case Asked():
            return event.id >= now.next_id and _is_setting_of(now.definition.space, event.params)
        case Reported() | Told():
            return event.id < now.next_id and len(event.steps) == len(event.values)
        case Started() | Interrupted() | Ignored():
            return bool(event.id < now.next_id)
        case Definition():
            return _has_goals(event) and (not now.trials or _suits_the_trials(event, now.definition))
    return True


def _apply(event: Event, now: SimpleNamespace) -> None:
    match event:
        case Asked():
            _ask(event, now)
        case Started() | Reported() | Told() | Interrupted() | Ignored():
            if event.id in now.trials:  # a trial that was dropped while it ran may still report
                now.trials[event.id] = _updated(now.trials[event.id], event, now.definition)
        case Definition():
            _redefine(event, now)
        case Enqueued():
            now.queue += (event.params,)
        case Dropped():
            for dropped in event.ids:
                now.trials.pop(dropped, None)
            now.tally = _tally(now.trials)
        case Imported():
            now.imports = now.imports | {event.table: now.imports.get(event.table, {}) | event.rows}
        case Command():
            now.command = event
        case Budget():
            if event.reserved is not None and (not now.budget or now.budget.reserved is None):
                now.confirmation_from = now.next_id
            now.budget, now.stopped = event, None
        case Stopped():
            now.stopped = event


def _ask(event: Asked, now: SimpleNamespace) -> None:
    # In the space's order, since JSON's keys have none.
    params = {name: event.params[name] for name in now.definition.space if name in event.params}
    key = key_of(params)
    replicate = now.tally.get(key, 0)
    now.trials[event.id] = TrialRecord(event.id, params, origin=event.origin, why=event.why, replicate=replicate)
    now.tally[key] = replicate + 1
    now.next_id = event.id + 1
    now.turn += 1
    now.fits = event.fits or now.fits
    now.queue = now.queue[event.dequeued :]


def _redefine(event: Definition, now: SimpleNamespace) -> None:
    old: Definition = now.definition
    new = now.definition = replace(event, space=keeping_descriptors(event.space, old.space))
    if not now.trials:
        return
    if _whens(new) != _whens(old):  # also if it has gained a parameter
        added = {name: new.earlier[name] for name in new.space.keys() - old.space.keys()}
        now.trials, now.unused = _reconditioned(now.trials, now.unused, new.space, added)
        now.tally = _tally(now.trials)
    if not new.same_goals(old):
        now.superseded = {now.next_id: old} | now.superseded


def _has_goals(definition: Definition) -> bool:
    try:
        return bool(definition.outcomes)
    except BotuiError:  # a requirement that cannot be read
        return False


def _suits_the_trials(new: Definition, old: Definition) -> bool:
    """Whether the trials so far have a value of each parameter, and of no other."""
    gone, added = old.space.keys() - new.space.keys(), new.space.keys() - old.space.keys()
    if gone or not added <= new.earlier.keys():
        return False
    return all(_can_be(new.space[name], value) for name, value in new.earlier.items() if name in new.space)


def _is_setting_of(space: Space, params: Params) -> bool:
    """Whether each value is of a parameter that can take it, and only those with a condition have none."""
    unknown, missing = params.keys() - space.keys(), space.keys() - params.keys()
    if unknown or not all(space[name].when for name in missing):
        return False
    return all(_can_be(space[name], value) for name, value in params.items())


def _can_be(parameter: Parameter, value: object) -> bool:
    """A range takes any number, and a choice anything, since its options may have changed."""
    return type(value) in (float, int) or bool(parameter.options)


def _tally(trials: dict[int, TrialRecord]) -> dict[Key, int]:
    """A trial keeps its number among its replicates, so the next one's comes after them all."""
    tally: dict[Key, int] = {}
    for trial in trials.values():
        key = key_of(trial.params)
        tally[key] = max(tally.get(key, 0), trial.replicate) + 1
    return tally


def _whens(definition: Definition) -> dict[str, str | None]:
    return {name: parameter.when for name, parameter in definition.space.items()}


def _reconditioned(
    trials: dict[int, TrialRecord], unused: dict[int, Params], space: Space, added: Params
) -> tuple[dict[int, TrialRecord], dict[int, Params]]:
    """The trials with the values that apply under new conditions, and the other values, which may apply again."""
    revised, set_aside = {}, {}
    for trial in trials.values():
        asked = trial.params | unused.get(trial.id, {}) | added
        params = applicable(space, asked)
        revised[trial.id] = replace(trial, params=params)
        set_aside[trial.id] = {name: value for name, value in asked.items() if name not in params}
    return revised, set_aside


def _updated(
    trial: TrialRecord, event: Started | Reported | Told | Interrupted | Ignored, definition: Definition
) -> TrialRecord:
    if isinstance(event, Interrupted):
        kept = ("origin", "why", "runner", "started", "replicate")
        return TrialRecord(trial.id, trial.params, **{name: getattr(trial, name) for name in kept})
    if isinstance(event, Started):
        return replace(trial, runner=event.runner, started=event.time, curve=(), steps=())
    if isinstance(event, Ignored):
        return replace(trial, ignored=event.ignored)
    trial = _extended(trial, event)
    if isinstance(event, Reported):
        return trial
    said = asdict(event)
    del said["steps"], said["values"]
    if (unit := said.pop("unit")) is not None:
        said["units"] = {next(iter(definition.outcomes)): unit}
    state = "stopped" if event.stopped is not None else "done" if event.metrics and not event.failure else "failed"
    return replace(trial, state=state, **said)


def _extended(trial: TrialRecord, event: Reported | Told) -> TrialRecord:
    """With the steps that are new. A worker's messages may come late, or twice."""
    first = bisect_right(event.steps, trial.steps[-1] if trial.steps else 0)
    if first == len(event.steps):
        return trial
    values = (math.nan if value is None else value for value in event.values[first:])
    return replace(trial, steps=(*trial.steps, *event.steps[first:]), curve=(*trial.curve, *values))

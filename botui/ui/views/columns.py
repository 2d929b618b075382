"""The columns of the table of trials: its outcomes, its settings, and every other metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from botui.core import words
from botui.core.state import State
from botui.core.trials import Measurements, Replicates, TrialRecord
from botui.ui.draw.text import Row, Span
from botui.ui.views.marks import INKS
from botui.ui.views.scene import Scene

MARKS = {"front": Span("◆", "best"), "infeasible": Span("×", "failed"), "incomplete": Span("?", "muted")}


@dataclass(frozen=True)
class Column:
    heading: str
    key: Callable[[TrialRecord], Any]  # to sort by; None goes last
    cell: Callable[[TrialRecord], Span]
    spare: bool = False  # whether it gives way where room is short, since the details say the same
    descends: bool = False  # whether the best come first that way


def columns(scene: Scene) -> list[Column]:
    state = scene.state

    def number(trial: TrialRecord) -> Span:
        earlier = state.original_of(trial)
        return Span(f"{trial.id} = {earlier.id}" if earlier else str(trial.id), "muted")

    def value(name: str, trial: TrialRecord) -> Any:
        return trial.params.get(name)

    def setting(name: str, trial: TrialRecord) -> Span:
        if name not in trial.params:
            return Span("")
        return Span(
            words.setting(state.space, name, trial.params[name]), "faint" if state.original_of(trial) else "text"
        )

    def metric(name: str, trial: TrialRecord) -> float | None:
        return trial.metrics.get(name)

    def figure(name: str, trial: TrialRecord) -> Span:
        return Span(words.number(trial.metrics[name], 6) if name in trial.metrics else "", "muted")

    def took(trial: TrialRecord) -> Span:
        return Span("" if trial.duration is None else words.duration(trial.duration), "muted")

    found = [
        Column("row" if scene.batch else "#", lambda trial: trial.id, number),
        *([] if state.definition.is_plain else [_standing(scene)]),
        *(column for name in state.outcomes for column in _of_outcome(scene, state.of(name))),
        *(Column(name, partial(value, name), partial(setting, name)) for name in state.space),
        *(Column(name, partial(metric, name), partial(figure, name)) for name in scene.other_metrics),
    ]
    if any(trial.duration is not None for trial in state.trials.values()):
        found.append(Column("time", lambda trial: trial.duration, took))
    return found


def legend(scene: Scene) -> Row:
    """Of the marks that the trials have."""
    if scene.state.definition.is_plain:
        return []
    used = set(_standings(scene).values())
    row = Row()
    for kind, mark in MARKS.items():
        name = scene.highlight.name if kind == "front" and scene.highlight and not scene.state.has_trade_off else kind
        if kind in used:
            row += [Span("  " if row else ""), mark, Span(f" {name}", "muted")]
    return row


def _standings(scene: Scene) -> dict[int, str]:
    """By the id of each trial that is done, the name of its mark, or nothing."""
    state = scene.state
    found = {
        trial.id: "infeasible" if feasible is False else "incomplete"
        for trial, feasible in zip(state.done, state.feasibility(state.done), strict=True)
    }
    found |= {trial.id: "" for trial in state.eligible}
    leaders = state.front if state.has_trade_off or not scene.highlight else [scene.highlight.trial]
    return found | {trial.id: "front" for trial in leaders if found[trial.id] == ""}


def _standing(scene: Scene) -> Column:
    standings = _standings(scene)
    order = ["front", "", "incomplete", "infeasible"]
    return Column(
        "◆",
        lambda trial: order.index(standings[trial.id]) if trial.id in standings else None,
        lambda trial: MARKS.get(standings.get(trial.id, ""), Span("")),
    )


def _of_outcome(scene: Scene, measured: Measurements) -> list[Column]:
    """Its results, and once some replicates differ, their count, mean and spread."""
    state, outcome = scene.state, measured.outcome
    best = scene.answer.assessment.trial if scene.answer.assessment and state.definition.is_plain else None
    settings = {_first(state, trial).id: trial for trial in measured.trials if measured.may_repeat}
    differ = any(measured.replicates(trial).differ for trial in settings.values())  # or a count says nothing new

    def replicates(trial: TrialRecord) -> Replicates | None:
        return measured.replicates(done) if (done := settings.get(_first(state, trial).id)) else None

    def mean(trial: TrialRecord) -> float | None:
        return found.mean if differ and (found := replicates(trial)) else trial.result(measured.outcome.metric)

    def result(trial: TrialRecord) -> Span:
        text = words.outcome(measured, trial, scene.live)
        value = trial.result(measured.outcome.metric)
        if trial.ignored:
            return Span("ignored", "faint")
        if trial.state != "done":
            return Span(f"{text} at step {trial.stopped:,}" if trial.stopped else text, INKS[trial.state])
        if value is None:
            return Span("–", "faint")
        if not outcome.low <= value <= outcome.high:
            return Span(f"× {text}", "failed")
        return Span(f"◆ {text}", "best") if trial is best else Span(text)

    def count(trial: TrialRecord) -> int | None:
        return found.count if (found := replicates(trial)) else None

    def summary(trial: TrialRecord) -> Span:
        if state.original_of(trial) or not (found := replicates(trial)) or found.count == 1:
            return Span("")
        figures = f"{words.amount(measured, found.mean, 3)} ± {words.number(found.spread, 2)}"
        return Span(f"{found.count} × {figures if found.differ else 'the same'}")

    results = Column(scene.name(outcome.metric), mean, result, descends=outcome.sign < 0)
    return [results, Column("n × mean ± sd", count, summary, spare=True)] if differ else [results]


def _first(state: State, trial: TrialRecord) -> TrialRecord:
    return state.original_of(trial) or trial

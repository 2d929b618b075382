"""Trials: a sortable table, with the details and output of the selected one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from botui import sentences
from botui.core import words
from botui.core.replicates import Replicates
from botui.core.state import State
from botui.core.trial import Trial
from botui.core.values import is_number
from botui.run import logs
from botui.ui.draw.lists import Table
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Log, Notice, Span
from botui.ui.views.scene import Scene, View, ViewState

INKS = {"done": "text", "failed": "failed", "pending": "next"}


@dataclass(frozen=True)
class _Column:
    heading: str
    key: Callable[[Trial], Any]  # to sort by; None goes last
    cell: Callable[[Trial], Span]
    spare: bool = False  # whether it gives way where room is short, since the details say the same


def trials(scene: Scene, view_state: ViewState) -> View:
    state, title = scene.state, [Span("Trials", bold=True)]
    if not state.trials:
        return View([Panel(title, Notice("No trials yet."))], ("", ""))
    columns = _columns(scene)
    headings, column = tuple(each.heading for each in columns), view_state.sorted_by % len(columns)

    def cell(trial_id: int, index: int) -> Span:
        return columns[index].cell(state.trials[trial_id])

    order = _order(state, columns[column].key, view_state.descending)
    trial = state.trials[view_state.selected if view_state.selected in state.trials else order[0]]
    spare = frozenset(index for index, each in enumerate(columns) if each.spare)
    table = Table(headings, order, cell, order.index(trial.id), column, view_state.descending, spare)
    corner = [Span(f"{table.selected + 1} of {len(order)}", "muted")]
    details = Panel(
        [Span(f"Trial {trial.id}", bold=True)], Log(_details(scene, trial), _output(scene, trial)), weight=2
    )
    return View(
        [Panel(title, table, corner, weight=3), details], ("Why here", sentences.why(state, trial)), order=order
    )


def output(scene: Scene, view_state: ViewState) -> Panel:
    """The selected trial's output, as a strip under another view."""
    everything = scene.state.trials
    if not everything:
        return Panel([Span("Output", bold=True)], Notice("No trials yet."), weight=2)
    trial = everything[view_state.selected if view_state.selected in everything else max(everything)]
    result = Span(f" · {words.result(scene.state, trial, scene.live)}", INKS[trial.state])
    title = [Span(f"Output of trial {trial.id}", bold=True), result]
    return Panel(title, Log((), _output(scene, trial)), weight=2)


def _order(state: State, key: Callable[[Trial], Any], descending: bool) -> list[int]:
    """The trials of one setting stay together, oldest first, at the place of the one that sorts first."""
    keys = {trial.id: key(trial) for trial in state.trials.values()}
    known = [each for each in keys if keys[each] is not None]
    numeric = all(is_number(keys[each]) for each in known)
    known.sort(key=lambda each: keys[each] if numeric else str(keys[each]).casefold(), reverse=descending)
    settings: dict[int, list[int]] = {}
    for each in known + [each for each in keys if keys[each] is None]:
        trial = state.trials[each]
        settings.setdefault((state.repeats(trial) or trial).id, []).append(each)
    return [each for together in settings.values() for each in sorted(together)]


def _columns(scene: Scene) -> list[_Column]:
    state, best = scene.state, scene.lead and scene.lead.trial

    def first(trial: Trial) -> Trial:
        return state.repeats(trial) or trial

    measured = {first(trial).id: trial for trial in state.done}  # a trial of each setting that has a result
    differ = any(state.replicates(trial).differ for trial in measured.values())  # or else a count says nothing new

    def replicates(trial: Trial) -> Replicates | None:
        return state.replicates(done) if (done := measured.get(first(trial).id)) else None

    def mean(trial: Trial) -> float | None:
        if not differ:
            return state.value(trial)
        return found.mean if (found := replicates(trial)) else state.value(trial)

    def number(trial: Trial) -> Span:
        earlier = state.repeats(trial)
        return Span(f"{trial.id} = {earlier.id}" if earlier else str(trial.id), "muted")

    def result(trial: Trial) -> Span:
        text = words.result(state, trial, scene.live)
        if trial.ignored:
            return Span("ignored", "faint")
        return Span(f"◆ {text}", "best") if trial is best else Span(text, INKS[trial.state])

    def count(trial: Trial) -> int | None:
        return found.count if (found := replicates(trial)) else None

    def summary(trial: Trial) -> Span:
        if state.repeats(trial) or not (found := replicates(trial)) or found.count == 1:
            return Span("")
        figures = f"{words.measure(state, found.mean, 3)} ± {words.number(found.spread, 2)}"
        return Span(f"{found.count} × {figures if found.differ else 'the same'}")

    def value(name: str, trial: Trial) -> Any:
        return trial.params.get(name)

    def setting(name: str, trial: Trial) -> Span:
        if name not in trial.params:
            return Span("")
        return Span(words.setting(state.space, name, trial.params[name]), "faint" if state.repeats(trial) else "text")

    def took(trial: Trial) -> Span:
        return Span("" if trial.duration is None else words.duration(trial.duration), "muted")

    columns = [
        _Column("#", lambda trial: trial.id, number),
        _Column(scene.metric, mean, result),
        *[_Column("n × mean ± sd", count, summary, spare=True)] * differ,
        *(_Column(name, partial(value, name), partial(setting, name)) for name in state.space),
    ]
    if any(trial.duration is not None for trial in state.trials.values()):
        columns.append(_Column("time", lambda trial: trial.duration, took))
    return columns


def _details(scene: Scene, trial: Trial) -> tuple[Span, ...]:
    shown = {name: words.number(value, 6) for name, value in trial.metrics.items()}
    if trial.state == "done":
        shown[scene.state.first.metric] = words.result(scene.state, trial)
    facts = [f"{name} {text}" for name, text in shown.items()]
    facts += [] if trial.duration is None else [f"took {words.duration(trial.duration)}"]
    facts += [] if trial.exit_status is None else [f"exit status {trial.exit_status}"]
    replicates = scene.state.replicates(trial) if trial.state == "done" else None
    again = ""
    if replicates and replicates.count > 1:
        ids = words.listed("Trial", [each.id for each in replicates.trials])
        again = f"{ids}: {sentences.replicated(scene.state.of(scene.state.first.metric), replicates)}"
    spans = (
        Span(words.settings(scene.state.space, trial.params), "primary"),
        Span(f"Failed: {trial.reason}" if trial.reason else "", "failed"),
        Span(" · ".join(facts)),
        Span(again),
        Span(" ".join(sentences.out_of_reach(scene.state, trial.params)), "muted"),
    )
    return tuple(span for span in spans if span.text)


def _output(scene: Scene, trial: Trial) -> str:
    return (logs.tail(scene.path, trial.id) if scene.path and trial.runner else "") or trial.output

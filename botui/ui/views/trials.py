"""Trials: a sortable table, with the details and output of the selected one."""

from typing import Any

from botui.core import words
from botui.core.space import is_number
from botui.core.state import Trial
from botui.run import logs
from botui.ui.draw.lists import Table
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Log, Notice, Span
from botui.ui.views.scene import Scene, Sight, View

INKS = {"done": "text", "failed": "failed", "pending": "next"}


def trials(scene: Scene, sight: Sight) -> View:
    state, title = scene.state, [Span("Trials", bold=True)]
    if not state.trials:
        return View([Panel(title, Notice("No trials yet."))], ("", ""))
    timed = any(each.duration is not None for each in state.trials.values())
    headings = ("#", scene.metric, *state.space, *["time"] * timed)
    column = sight.sorted_by % len(headings)

    def key(each: Trial) -> Any:
        return (
            each.params[headings[column]]
            if 1 < column < len(state.space) + 2
            else (each.id, each.value, each.duration)[min(column, 2)]
        )

    def cell(trial_id: int, index: int) -> Span:
        each = state.trials[trial_id]
        if index == 0:
            return Span(str(each.id), "muted")
        if index == 1 and each.ignored:
            return Span("ignored", "faint")
        if index == 1:
            return (
                Span("◆ " + words.result(scene.state, each), "best")
                if each is state.best
                else Span(words.result(scene.state, each, scene.live), INKS[each.state])
            )
        if index < len(state.space) + 2:
            return Span(words.setting(state.space, headings[index], each.params[headings[index]]))
        return Span("" if each.duration is None else words.duration(each.duration), "muted")

    known = [each for each in state.trials.values() if key(each) is not None]
    numeric = all(is_number(key(each)) for each in known)
    known.sort(key=key if numeric else lambda each: str(key(each)).casefold(), reverse=sight.descending)
    order = [each.id for each in known] + [each.id for each in state.trials.values() if key(each) is None]
    trial = state.trials[sight.selected if sight.selected in state.trials else order[0]]
    table = Table(headings, order, cell, order.index(trial.id), column, sight.descending)
    corner = [Span(f"{table.selected + 1} of {len(order)}", "muted")]
    details = Panel(
        [Span(f"Trial {trial.id}", bold=True)], Log(_details(scene, trial), _output(scene, trial)), weight=2
    )
    return View([Panel(title, table, corner, weight=3), details], ("Why here", reason(scene, trial)), order=order)


def output(scene: Scene, sight: Sight) -> Panel:
    """The selected trial's output, as a strip under another view."""
    everything = scene.state.trials
    if not everything:
        return Panel([Span("Output", bold=True)], Notice("No trials yet."), weight=2)
    trial = everything[sight.selected if sight.selected in everything else max(everything)]
    result = Span(f" · {words.result(scene.state, trial, scene.live)}", INKS[trial.state])
    title = [Span(f"Output of trial {trial.id}", bold=True), result]
    return Panel(title, Log((), _output(scene, trial)), weight=2)


def reason(scene: Scene, trial: Trial) -> str:
    """One sentence on why a trial was, or will be, tried."""
    why, one = trial.why, len(trial.params) == 1
    if trial.origin != "proposed":
        by_lesson = "This input was set by the lesson or by you, not by the model."
        given = "These are your present settings" if trial.origin == "start" else "This experiment was entered"
        return by_lesson if scene.lesson else f"{given}, not proposed by the model."
    if not why:
        return "It is too early to lean on a model, so the search spreads out."
    place = f"at {words.settings(scene.state.space, trial.params, 3)}" if one else "there"
    figures = why.mean, why.best, why.low if scene.state.objective.sign > 0 else why.high
    mean, best, hope = (words.measure(scene.state, each, 3 if scene.lesson else 4) for each in figures)
    if why.winner == "mean":
        return f"The mean won: {place} the model expects {mean}, perhaps even {hope}, against its best of {best}."
    reach = f"but 2σ reaches {hope}" if why.low <= why.best <= why.high else f"and 2σ reaches only {hope}: a long shot"
    return f"Uncertainty won: {place} the model expects {mean}, against its best of {best}, {reach}."


def _details(scene: Scene, trial: Trial) -> tuple[Span, ...]:
    shown = {name: words.number(value, 6) for name, value in trial.metrics.items()}
    shown |= {} if trial.value is None else {scene.state.objective.metric: words.result(scene.state, trial)}
    facts = [f"{name} {text}" for name, text in shown.items()]
    facts += [] if trial.duration is None else [f"took {words.duration(trial.duration)}"]
    facts += [] if trial.exit_status is None else [f"exit status {trial.exit_status}"]
    spans = (
        Span(words.settings(scene.state.space, trial.params), "primary"),
        Span(f"Failed: {trial.reason}" if trial.reason else "", "failed"),
        Span(" · ".join(facts)),
    )
    return tuple(span for span in spans if span.text)


def _output(scene: Scene, trial: Trial) -> str:
    return (logs.tail(scene.path, trial.id) if scene.path and trial.runner else "") or trial.output

"""Curves: the trials step by step, above a list that says how each stands."""

import math
from collections.abc import Sequence

from botui.core import words
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study.running import full_curve_length
from botui.ui.draw.lists import Roster
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row, Span, bar
from botui.ui.views.bundle import Bundle, Curve
from botui.ui.views.marks import INKS, MARKS
from botui.ui.views.scene import Scene, View, ViewState, Walk
from botui.ui.views.sheet import Sheet

BAR = 8  # cells of a trial's bar in the list


def curves(scene: Scene, view_state: ViewState) -> View:
    state = scene.state
    ended = scene.curves
    pending = scene.growing()
    title = [Span(f"{ended.outcome.metric}, step by step", bold=True)]
    running = Bundle(ended.outcome, [Curve.of(trial) for trial in pending if state.has_curve(trial)])
    if not (ended.curves or running.curves):
        notice = f"A curve appears once a trial has given {ended.outcome.metric} twice."
        return View([Panel(title, Notice(notice))], scene.why)
    best = scene.highlight.trial.id if scene.highlight else None
    sheet = Sheet(ended, running, best, view_state.selected, view_state.whole)
    leading = [each.trial for each in sheet.of(best)]
    listed = {trial.id: trial for trial in (*leading, *pending, *(each.trial for each in ended.curves[::-1]))}
    chosen = sheet.nearest(view_state.cursor) if view_state.cursor else view_state.selected
    order = list(listed)
    focus = listed[chosen if chosen in listed else order[0]]

    chart = sheet.chart(chosen, scene.highlight.name if scene.highlight else "", _doing(scene, pending))
    notes = {"whole range": view_state.whole, "log scale": chart.y.log}
    scale = " · ".join(note for note, applies in notes.items() if applies)
    whole = full_curve_length(state) or int(chart.x.high)
    roster = Roster(order, lambda key: _row(scene, listed[key], max(order), whole), order.index(focus.id))
    place = f"↑ ↓ choose · {roster.selected + 1} of {len(order)}"
    panels = [
        Panel(title, chart, [Span(scale, "muted", action="whole")] if scale else [], weight=8, pointable=True),
        Panel([Span("Trials", bold=True)], roster, [Span(place, "muted")], weight=3),
    ]
    remark = _account(scene, focus) if chosen in listed else _overview(scene)
    return View(panels, remark, order=order, walk=Walk(order, focus.id, (None, None), sheet.nearest))


def _doing(scene: Scene, pending: Sequence[TrialRecord]) -> str:
    return "running" if scene.live else "interrupted" if any(trial.runner for trial in pending) else "pending"


def _row(scene: Scene, trial: TrialRecord, last_id: int, whole: int) -> Row:
    """Its mark, its number and how far it has come, then its value and its settings, and why it ended early."""
    state = scene.state
    step = trial.steps[-1] if trial.steps else 0
    is_best = scene.highlight and trial.id == scene.highlight.trial.id
    ink, mark = ("best", "◆") if is_best else (INKS[trial.state], MARKS[trial.state])
    ink = "muted" if ink == "text" else ink
    share = math.ceil(BAR * step / whole) / BAR
    start = [Span(f"{mark} {trial.id:>{len(str(last_id))}} ", ink), *bar(share, BAR, ink)]
    settings = Span(f" {words.settings(state.space, trial.params)}", "muted")
    if trial.state in ("stopped", "failed"):
        return [*start, Span(f" {trial.state:<9}", ink), settings, Span(f"  {trial.reason or ''}", "muted")]
    measured = state.of(scene.curves.outcome.metric)
    value = _latest(scene, trial) if trial.state == "pending" else words.outcome(measured, trial)
    return [*start, Span(f" {value:<9}", ink), settings]


def _latest(scene: Scene, trial: TrialRecord) -> str:
    value = trial.curve[-1] if trial.curve else math.nan
    return "–" if math.isnan(value) else words.amount(scene.state.of(scene.curves.outcome.metric), value)


def _account(scene: Scene, trial: TrialRecord) -> tuple[str, str]:
    heading = f"Trial {trial.id}"
    metric = scene.curves.outcome.metric
    if trial.state == "stopped":
        return heading, f"Stopped early{sentences.stop(trial)}."
    if trial.state == "failed":
        return heading, f"Failed: {trial.reason}."
    if trial.state == "done":
        return heading, f"It ran for {words.count(trial.steps[-1], 'step')}: {sentences.measured(scene.state, trial)}."
    place = f"At step {trial.steps[-1]:,}, with {metric} {_latest(scene, trial)}. " if trial.steps else ""
    return heading, place + sentences.why(scene.state, trial)


def _overview(scene: Scene) -> tuple[str, str]:
    if scene.live and (stopped := scene.state.stopped_early):
        return "Last stopped", f"Trial {stopped[-1].id}{sentences.stop(stopped[-1])}."
    if saved := sentences.saved(scene.state):
        return "So far", saved[0]
    return scene.why

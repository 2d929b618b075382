"""Curves: the trials step by step, above a list that says how each stands."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from botui import sentences
from botui.core import words
from botui.core.arrays import Array
from botui.core.trial import Trial
from botui.study.savings import horizon
from botui.ui.draw.axis import Axis, spans_decades
from botui.ui.draw.chart import Layer, Line, Marks, Tag
from botui.ui.draw.lists import Roster
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Row, Span, bar
from botui.ui.views.bundle import Bundle, Curve, joined
from botui.ui.views.marks import INKS, MARKS
from botui.ui.views.scene import Scene, View, ViewState, Walk

MOST_LINES = 12  # of the finished trials, and of the stopped ones, the latest are drawn whole. More would be a blot
BAR = 8  # cells of a trial's bar in the list


def curves(scene: Scene, view_state: ViewState) -> View:
    state, ended = scene.state, scene.curves
    title = [Span(f"{ended.outcome.metric}, step by step", bold=True)]
    pending = scene.growing()
    running = Bundle(ended.outcome, [Curve.of(trial) for trial in pending if state.has_curve(trial)])
    if not (everything := {each.trial.id: each for each in (*ended.curves, *running.curves)}):
        notice = f"A curve appears once a trial has given {ended.outcome.metric} twice."
        return View([Panel(title, Notice(notice))], ("", ""))
    best = [scene.answer.trial] if scene.answer and scene.answer.trial.id in everything else []
    listed = {trial.id: trial for trial in (*best, *pending, *(each.trial for each in ended.curves[::-1]))}
    order, x, y = list(listed), _steps(ended, running), _values(ended, running, view_state.whole)

    backdrop = {kind: [each for each in ended.curves if each.trial.state == kind] for kind in MARKS}
    leading = [everything[trial.id] for trial in best]
    drawn = [*leading, *running.curves, *(each for group in backdrop.values() for each in group[-MOST_LINES:])]
    nearest = partial(_nearest, x, y, drawn, [*backdrop["stopped"], *backdrop["failed"]])
    chosen = nearest(view_state.cursor) if view_state.cursor else view_state.selected
    focus = listed[chosen if chosen in listed else order[0]]

    layers: list[Layer] = [
        Line(*joined(backdrop["done"][-MOST_LINES:]), "line", "faint", "finished"),
        Line(*joined(backdrop["failed"][-MOST_LINES:]), "line", "faint"),
        Line(*joined(backdrop["stopped"][-MOST_LINES:]), f"{INKS['stopped']}+background", "faint"),
        _ends(ended, backdrop["failed"], INKS["failed"], MARKS["failed"], "failed"),
        _ends(ended, backdrop["stopped"], INKS["stopped"], MARKS["stopped"], "stopped"),
        Line(*joined(leading), "best", "thick"),
        _ends(ended, leading, "best", "◆", name := scene.answer.name if scene.answer else ""),
        Line(*joined(running.curves), INKS["pending"]),
        _ends(ended, running.curves, INKS["pending"], MARKS["pending"], doing := _doing(scene, pending)),
    ]
    tagged = dict.fromkeys([each.trial.id for each in running.curves], INKS["pending"])
    if chosen in everything:
        layers += [Line(*joined([everything[chosen]]), "primary", "thick")]
        layers += [_ends(ended, [everything[chosen]], "primary", "◎", f"trial {chosen}")]
        tagged = {chosen: "primary"} | {key: ink for key, ink in tagged.items() if key != chosen}
    layers += [Tag(*_end(ended, everything[key]), ink, str(key)) for key, ink in tagged.items()]
    chart = Chart(x, y, tuple(layers), chief=(f"trial {chosen}", doing, name, "stopped"))

    scale = " · ".join(["whole range"] * view_state.whole + ["log scale"] * y.log)
    whole = horizon(state) or int(x.high)
    roster = Roster(order, lambda key: _row(scene, listed[key], max(order), whole), order.index(focus.id))
    place = f"↑ ↓ choose · {roster.selected + 1} of {len(order)}"
    panels = [
        Panel(title, chart, [Span(scale, "muted", action="whole")] * bool(scale), weight=8, pointable=True),
        Panel([Span("Trials", bold=True)], roster, [Span(place, "muted")], weight=3),
    ]
    remark = _account(scene, focus) if chosen in listed else _overview(scene)
    return View(panels, remark, order=order, walk=Walk(order, focus.id, (None, None), nearest))


def _steps(ended: Bundle, running: Bundle) -> Axis:
    """While no curve is whole, the axis grows by leaps, so that it is the curves that move."""
    lengths = np.array([each.steps[-1] for each in ended.curves if each.trial.state == "done"])
    last = float(np.max([2, *ended.ends[0], *running.ends[0]]))
    if running.curves and last > lengths.max(initial=0):
        last = max(10 * 2 ** math.ceil(math.log2(last / 10)), 10)
    return Axis(1, last, log=spans_decades(lengths, 1), whole=True)


def _values(ended: Bundle, running: Bundle, whole: bool) -> Axis:
    """Once some trials are done, a running one moves the axis only by doing better than all of them."""
    if whole:
        return ended.axis([ended.values, running.values])
    if not any(each.trial.state == "done" for each in ended.curves):
        return ended.axis([Bundle(ended.outcome, [*ended.curves, *running.curves]).core])
    losses, heads = ended.outcome.losses, running.ends[1]
    return ended.axis([ended.core, heads[losses(heads) < np.fmin.reduce(losses(ended.core), initial=np.inf)]])


def _end(bundle: Bundle, curve: Curve) -> tuple[float, float]:
    """One that is not a number lies past the worse edge."""
    value = curve.values[-1]
    return curve.steps[-1], bundle.outcome.sign * np.inf if np.isnan(value) else value


def _ends(bundle: Bundle, group: Sequence[Curve], ink: str, glyph: str, label: str) -> Marks:
    steps, values = np.reshape([_end(bundle, each) for each in group], (-1, 2)).T
    return Marks(steps, values, ink, glyph, label, arrows=glyph != MARKS["failed"])


def _nearest(x: Axis, y: Axis, lines: Sequence[Curve], marked: Sequence[Curve], place: tuple[float, float]) -> int:
    """The trial whose line, or whose mark, lies nearest to a place. Of those at one place, the first."""

    def distance(steps: Array, values: Array) -> float:
        across, up = x.share(steps) - place[0], np.clip(y.share(values), 0, 1) - place[1]
        return float(np.fmin.reduce(np.hypot(2 * across, up), initial=np.inf))  # a chart is about twice as wide

    found = [(distance(each.steps, each.values), each.trial.id) for each in lines]
    found += [(distance(each.steps[-1:], each.values[-1:]), each.trial.id) for each in marked]
    return min(found, key=lambda pair: pair[0])[1]


def _doing(scene: Scene, pending: Sequence[Trial]) -> str:
    return "running" if scene.live else "interrupted" if any(trial.runner for trial in pending) else "pending"


def _row(scene: Scene, trial: Trial, last_id: int, whole: int) -> Row:
    """Its mark, its number and how far it has come, and then its value or why it has none."""
    state, step = scene.state, trial.steps[-1] if trial.steps else 0
    is_best = scene.answer and trial.id == scene.answer.trial.id
    ink, mark = ("best", "◆") if is_best else (INKS[trial.state], MARKS[trial.state])
    share = math.ceil(BAR * step / whole) / BAR
    start = [Span(f"{mark} {trial.id:>{len(str(last_id))}} ", ink), *bar(share, BAR, ink)]
    if trial.state in ("stopped", "failed"):
        return [*start, Span(f" {trial.state}", ink), Span(f" {trial.reason or ''}", "muted")]
    measured = state.of(scene.curves.outcome.metric)
    value = _latest(scene, trial) if trial.state == "pending" else words.outcome(measured, trial)
    return [*start, Span(f" {value:<9}", ink), Span(f" {words.settings(state.space, trial.params)}", "muted")]


def _latest(scene: Scene, trial: Trial) -> str:
    value = trial.curve[-1] if trial.curve else math.nan
    return "–" if math.isnan(value) else words.amount(scene.state.of(scene.curves.outcome.metric), value)


def _account(scene: Scene, trial: Trial) -> tuple[str, str]:
    heading, metric = f"Trial {trial.id}", scene.curves.outcome.metric
    if trial.state == "stopped":
        return heading, f"Stopped early{sentences.stop(trial)}."
    if trial.state == "failed":
        return heading, f"Failed: {trial.reason}."
    if trial.state == "done":
        return heading, f"It ran for {words.count(trial.steps[-1], 'step')}: {sentences.measured(scene.state, trial)}."
    place = f"At step {trial.steps[-1]:,}, with {metric} {_latest(scene, trial)}. " if trial.steps else ""
    return heading, place + sentences.why(scene.state, trial)


def _overview(scene: Scene) -> tuple[str, str]:
    if saved := sentences.saved(scene.state):
        return "So far", saved[0]
    return scene.why

"""Progress and Race: the best result so far, trial by trial."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from botui import sentences
from botui.core import words
from botui.core.arrays import Array
from botui.lessons import run_race
from botui.study.outlook import outlook
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Layer, Line, Marks, Rule
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views.scene import Scene, View, ViewState


def progress(scene: Scene, view_state: ViewState) -> View:
    state, title = scene.state, [Span(f"{scene.metric}, trial by trial", bold=True)]
    if not state.done and not state.failed:
        return View([Panel(title, Notice("No results yet."))], ("", ""))
    ids, results = np.array([t.id for t in state.done]), state.results(state.done)
    y = around(results, log=spans_decades(results, scene.state.first.sign))
    first, last = min(state.trials), max(state.trials)
    sign = state.first.sign
    obeys, dot = state.is_feasible, "●" if len(ids) <= 200 else "·"
    again = obeys & np.array([bool(state.repeats(trial)) for trial in state.done], bool)
    layers: list[Layer] = [
        Marks(ids[obeys & ~again], results[obeys & ~again], "sample", dot, "results"),
        Marks(ids[again], results[again], "sample", "○", "repeats"),
        Marks(ids[~obeys], results[~obeys], "muted", "∘", "breaks a limit"),
    ]
    if scene.lead:
        leaders = scene.lead.replicates
        records = sign * np.minimum.accumulate(sign * state.results(state.feasible))
        layers += [
            Line(*_stairs(np.array([t.id for t in state.feasible]), records, last), "primary", "thick", "best so far"),
            Marks([trial.id for trial in leaders.trials], leaders.results, "best", "◆", scene.lead_name),
        ]
    if baseline := [state.result(trial) for trial in state.done if trial.origin == "start"]:
        layers.append(Rule("truth", "╌", y=float(np.mean(baseline)), label="baseline"))
    if state.failed:
        worst_edge = [sign * np.inf] * len(state.failed)
        layers.append(Marks([t.id for t in state.failed], worst_edge, "failed", "×", "failed"))
    chart = Chart(Axis(first - 0.5, max(last, first + 9) + 0.5, whole=True), y, tuple(layers))
    return View([Panel(title, chart, [Span("log scale", "muted")] * y.log)], ("Outlook", _outlook(scene)))


def race(scene: Scene, view_state: ViewState) -> View:
    assert scene.lesson and scene.state.definition.strategy
    curves = _race(replace(scene.lesson, strategy=scene.state.definition.strategy))
    sign, budget = scene.state.first.sign, len(curves["botui"])
    stairs = {name: _stairs(np.arange(1.0, budget + 1), curve, budget) for name, curve in curves.items()}
    lines = (
        Line(*stairs["random"], "truth", "dashed", "random"),
        Line(*stairs["grid"], "best", "thin", "grid"),
        Line(*stairs["botui"], "primary", "thick", "botui"),
    )
    values = np.concatenate(list(curves.values()))
    chart = Chart(Axis(1, budget, whole=True), around(values, log=spans_decades(values, scene.state.first.sign)), lines)

    finals = {name: words.number(curve[-1]) for name, curve in curves.items()}
    order = sorted(curves, key=lambda name: np.nan_to_num(sign * curves[name][-1], nan=np.inf))
    winners = [name for name in order if finals[name] == finals[order[0]]]
    verdict = "botui loses" if "botui" not in winners else "botui wins" if len(winners) == 1 else "A tie"
    scores = ", ".join(f"{name} {finals[name]}" for name in order)
    title = [Span(f"Best true {scene.metric} so far, by number of samples", bold=True)]
    return View(
        [Panel(title, chart)], (verdict, f"After {budget} samples each: {scores} (random is the median of 101 runs).")
    )


_race = lru_cache(maxsize=8)(run_race)


def _stairs(x: Array, y: Array, end: int) -> tuple[Array, Array]:
    return np.r_[np.repeat(x, 2)[1:], end], np.repeat(y, 2)


def _outlook(scene: Scene) -> str:
    if not scene.upcoming:
        return "There is nothing new left to try."
    return sentences.outlook(outlook(scene.model, scene.upcoming.params) if scene.upcoming.why else None)

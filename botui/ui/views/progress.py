"""Progress and Race: the best result so far, trial by trial."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from botui.core import words
from botui.engine import explain, outlook
from botui.engine.encoding import Array
from botui.lessons import run_race
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Layer, Line, Marks, Rule
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views.scene import Scene, Sight, View


def progress(scene: Scene, sight: Sight) -> View:
    state, title = scene.state, [Span(f"{scene.metric}, trial by trial", bold=True)]
    if not state.done and not state.failed:
        return View([Panel(title, Notice("No results yet."))], ("", ""))
    ids, results = np.array([t.id for t in state.done]), np.array([t.value for t in state.done], float)
    y = around(results, log=spans_decades(results, scene.state.objective.sign))
    first, last = min(state.trials), max(state.trials)
    sign = state.objective.sign
    layers: list[Layer] = []
    if state.best:
        layers += [
            Marks(ids, results, "sample", "●" if len(ids) <= 200 else "·", "results"),
            Line(*_stairs(ids, sign * np.minimum.accumulate(sign * results), last), "primary", "thick", "best so far"),
            Marks([state.best.id], [state.best.value or 0.0], "best", "◆", "best"),
        ]
    if baseline := [trial.value or 0.0 for trial in state.done if trial.origin == "start"]:
        layers.append(Rule("truth", "╌", y=float(np.mean(baseline)), label="baseline"))
    if state.failed:
        layers.append(
            Marks(
                [t.id for t in state.failed],
                [y.high if sign > 0 else y.low] * len(state.failed),
                "failed",
                "×",
                "failed",
            )
        )
    chart = Chart(Axis(first - 0.5, max(last, first + 9) + 0.5, whole=True), y, tuple(layers))
    return View([Panel(title, chart, [Span("log scale", "muted")] * y.log)], ("Outlook", _outlook(scene, results)))


def race(scene: Scene, sight: Sight) -> View:
    assert scene.lesson and scene.state.definition.strategy
    curves = _race(replace(scene.lesson, strategy=scene.state.definition.strategy))
    sign, budget = scene.state.objective.sign, len(curves["botui"])
    stairs = {name: _stairs(np.arange(1.0, budget + 1), curve, budget) for name, curve in curves.items()}
    lines = (
        Line(*stairs["random"], "truth", "dashed", "random"),
        Line(*stairs["grid"], "best", "thin", "grid"),
        Line(*stairs["botui"], "primary", "thick", "botui"),
    )
    values = np.concatenate(list(curves.values()))
    chart = Chart(
        Axis(1, budget, whole=True), around(values, log=spans_decades(values, scene.state.objective.sign)), lines
    )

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


def _outlook(scene: Scene, results: Array) -> str:
    if not scene.upcoming:
        return "There is nothing new left to try."
    if len(results) < explain.FEWEST or not scene.model or not scene.state.best or not scene.upcoming.why:
        return "It is too early to say how much there is to gain."
    gain = outlook.expected_gain(scene.model, scene.state.objective, scene.state.best.params, scene.upcoming.params)
    made = abs(float(np.median(results[:5])) - (scene.state.best.value or 0.0))
    sentence = f"The model expects the next trial to gain {words.number(gain, 2)}"
    if not made:
        return f"{sentence}; nothing has been gained so far."
    share = f"{gain / made:.1%}" if gain >= made / 1000 else "under 0.1%"
    advice = "worth going on" if gain >= made / 1000 else "a fair moment to stop, if the Fit view trusts the model"
    return f"{sentence}, {share} of the gain since the first few: {advice}."

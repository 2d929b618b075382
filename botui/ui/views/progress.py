"""Progress and Race: the best result so far, or the hypervolume, trial by trial."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from botui.core import words
from botui.core.arrays import Array
from botui.core.trials import Measurements
from botui.lessons import run_race
from botui.report import sentences
from botui.study.analysis import hypervolume_history, outlook
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, GuideLine, Layer, Line, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Span
from botui.ui.views import goals, marks
from botui.ui.views.scene import Scene, View, ViewState


def progress(scene: Scene, view_state: ViewState) -> View:
    state = scene.state
    measured = scene.outcome(view_state.outcome).measured
    name = scene.picker(view_state.outcome) or [Span(scene.name(measured.outcome.metric), bold=True)]
    distance = "" if measured.outcome.target is None else f" off {measured.outcome.target:.12g}"
    title = [*name, Span(f"{distance}, trial by trial", bold=True)]
    if not (state.done or state.failed or state.stopped_early):
        return View([Panel(title, Notice("No results yet."))], ("", ""))
    first, last = min(state.trials), max(state.trials)
    x = Axis(first - 0.5, max(last, first + 9) + 0.5, whole=True)
    chart = _results(scene, measured, x)
    panels = [Panel(title, chart, [Span("log scale", "muted")] if chart.y.log else [], weight=4)]
    if not state.has_trade_off:
        return View(panels, ("Outlook", _outlook(scene)))
    reference = f" The reference point is {point}." if (point := sentences.reference(state)) else ""
    return View([_hypervolume(scene, x), *panels], ("Outlook", _outlook(scene) + reference))


def _results(scene: Scene, measured: Measurements, x: Axis) -> Chart:
    """With a target, they are distances from it."""
    state = scene.state
    outcome = measured.outcome
    sign = measured.outcome.sign
    ids = np.array([trial.id for trial in measured.trials])
    obeys = measured.is_feasible
    results = measured.results if outcome.target is None else measured.losses
    y = around(results, log=spans_decades(results, sign))
    layers: list[Layer] = []
    if outcome.requirements and outcome.target is None:
        y = around(results, goals.in_view(outcome, results, around(results, log=y.log, margin=0.5)), log=y.log)
        layers += goals.shading(outcome, y)
    again = obeys & np.array([bool(state.original_of(t)) for t in measured.trials], bool)
    dot = "·" if len(ids) > 200 else "●"
    layers += [
        Marks(ids[obeys & ~again], results[obeys & ~again], "sample", dot, "results"),
        Marks(ids[again], results[again], "sample", "○", "repeats"),
        Marks(
            ids[~obeys], results[~obeys], "muted", "∘", "not feasible" if state.definition.require else "breaks a limit"
        ),
    ]
    if outcome.objective and obeys.any():
        records = sign * np.minimum.accumulate(sign * results[obeys])
        layers.append(Line(*_stairs(ids[obeys], records, max(state.trials)), "primary", "thick", "best so far"))
    if answer := scene.highlight:
        own = np.isin(
            ids,
            [
                each.id
                for each in (scene.answer.assessment.replicates.trials if scene.answer.assessment else [answer.trial])
            ],
        )
        layers.append(Marks(ids[own], results[own], "best", "◆", answer.name))
    if len(baseline := results[[trial.origin == "start" for trial in measured.trials]]):
        layers.append(GuideLine("truth", "╌", y=float(np.mean(baseline)), label="baseline"))
    layers += marks.without_result(state, lambda trials: ([t.id for t in trials], [sign * np.inf] * len(trials)))
    return Chart(x, y, tuple(layers))


def _hypervolume(scene: Scene, x: Axis) -> Panel:
    state = scene.state
    title = [Span("Hypervolume of the front", bold=True)]
    if not state.front:
        return Panel(title, Notice("It begins with the first feasible trial that has every objective."), weight=5)
    grown = hypervolume_history(state)
    steps = _stairs(np.array([trial.id for trial in state.done]), grown.volumes, max(state.trials))
    y = Axis(0, around(grown.volumes, [0]).high)
    chart = Chart(x, y, (Band(steps[0], 0, steps[1], "band"), Line(*steps, "primary", "thick")), x_labels=False)
    figure = words.number(grown.volumes[-1]) if grown.exact else f"about {words.number(grown.volumes[-1], 2)}"
    return Panel(title, chart, [Span(figure, "primary", bold=True)], weight=5)


def race(scene: Scene, view_state: ViewState) -> View:
    assert scene.lesson and scene.state.definition.strategy
    curves = _race(replace(scene.lesson, strategy=scene.state.definition.strategy))
    objective = scene.state.objective
    budget = len(curves["botui"])
    sign = objective.outcome.sign if objective else -1
    stairs = {name: _stairs(np.arange(1.0, budget + 1), curve, budget) for name, curve in curves.items()}
    lines = (
        Line(*stairs["random"], "truth", "dashed", "random"),
        Line(*stairs["grid"], "best", "thin", "grid"),
        Line(*stairs["botui"], "primary", "thick", "botui"),
    )
    values = np.concatenate(list(curves.values()))
    chart = Chart(Axis(1, budget, whole=True), around(values, log=spans_decades(values, sign)), lines)

    finals = {name: words.number(curve[-1]) for name, curve in curves.items()}
    order = sorted(curves, key=lambda name: np.nan_to_num(sign * curves[name][-1], nan=np.inf))
    winners = [name for name in order if finals[name] == finals[order[0]]]
    verdict = "botui loses" if "botui" not in winners else "botui wins" if len(winners) == 1 else "A tie"
    scores = ", ".join(f"{name} {finals[name]}" for name in order)
    score = f"Best true {scene.name(objective.outcome.metric)}" if objective else "True hypervolume"
    title = [Span(f"{score} so far, by number of samples", bold=True)]
    return View(
        [Panel(title, chart)], (verdict, f"After {budget} samples each: {scores} (random is the median of 101 runs).")
    )


_race = lru_cache(maxsize=8)(run_race)


def _stairs(x: Array, y: Array, end: int) -> tuple[Array, Array]:
    return np.r_[np.repeat(x, 2)[1:], end], np.repeat(y, 2)


def _outlook(scene: Scene) -> str:
    if not scene.upcoming:
        return scene.why[1]
    can_tell = scene.upcoming.why or scene.upcoming.origin == "enqueued"
    return sentences.outlook(outlook(scene.model, scene.upcoming.params) if can_tell else None)

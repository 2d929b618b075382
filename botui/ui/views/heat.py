"""Map: the mean, the uncertainty or the acquisition over two parameters."""

from dataclasses import replace

import numpy as np

from botui.core.arrays import Array, Columns
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import GuideLine, Heat, Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Span
from botui.ui.views import marks, slices
from botui.ui.views.scene import Scene, View, ViewState


def heat_map(scene: Scene, view_state: ViewState) -> View:
    state = scene.state
    cut = slices.Slice(scene, view_state)
    title = [Span("Map", bold=True)]
    if len(state.space) < 2:  # as in the past of a study that has gained one
        return View([Panel(title, Notice("A map needs two parameters."))], scene.why)
    across, up = cut.rulers
    corner = [*slices.axis_picker("→", across, "across"), Span("  "), *slices.axis_picker("↑", up, "up")]
    if cut.obstacle:
        return View([Panel(scene.picker(view_state.outcome) or title, Notice(cut.obstacle), corner)], scene.why)
    xs, ys = across.cells(90), up.cells(60)
    name, values = _layer(cut, view_state, cut.settings(xs * len(ys), [y for y in ys for _ in xs]))
    log = (view_state.truth or view_state.layer == "mean") and spans_decades(values, cut.model.measured.outcome.sign)
    layers: list[Layer] = [
        Heat(values.reshape(len(ys), len(xs)), around(values, log=log, margin=0)),
        *marks.without_result(state, lambda trials: (across.of(trials), up.of(trials))),
        *cut.results(up.of),
    ]
    layers += marks.experiments(across.of(scene.experiments), up.of(scene.experiments))
    if scene.upcoming:
        layers.append(_next(across.of([scene.upcoming])[0], up.of([scene.upcoming])[0], scene.next_name))
    if pointed := cut.pointed:
        layers.append(Marks(across.place([pointed[across.name]]), up.place([pointed[up.name]]), "text", "┼"))
    title = [Span(name, bold=True, action="layer"), Span(" ›", "muted", action="layer")]
    chart = Chart(across.axis, up.axis, tuple(layers))
    if (outcome := scene.picker(view_state.outcome)) and view_state.layer != "acquisition":
        title = [*outcome, Span(" "), *title]
    if outcome or cut.caption:  # they take the room of the parameters, which move under the axis
        chart = replace(chart, x_name=corner)
        corner = []
    return cut.view([Panel(title, chart, corner, cut.caption, pointable=True)])


def _next(x: float, y: float, name: str) -> Layer:
    """A point that lacks one of the two parameters is a line along that one."""
    if np.isnan(x) == np.isnan(y):
        return Marks([x], [y], "next", "◎", name)
    return GuideLine("next", "┊", x=x, label=name) if np.isnan(y) else GuideLine("next", "╌", y=y, label=name)


def _layer(cut: slices.Slice, view_state: ViewState, settings: Columns) -> tuple[str, Array]:
    if view_state.truth and cut.scene.lesson:
        return "true function", cut.scene.lesson.function(settings)
    if view_state.layer == "acquisition":
        return cut.acquisition_name, cut.scores(settings)
    predicted = cut.model.predict(settings)
    metric = cut.scene.name(cut.model.measured.outcome.metric)
    name = view_state.layer if cut.caption or len(cut.scene.state.outcomes) > 1 else f"{view_state.layer} of {metric}"
    return name, predicted.mean if view_state.layer == "mean" else predicted.sd

"""Map: the mean, the uncertainty or the acquisition over two parameters."""

import numpy as np

from botui.core.arrays import Array, Columns
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Heat, Layer, Marks, Rule
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views import slices
from botui.ui.views.scene import Scene, View, ViewState


def heat_map(scene: Scene, view_state: ViewState) -> View:
    state, cut = scene.state, slices.Slice(scene, view_state)
    if len(state.space) < 2:
        hint = " The lesson branin has two: press f until it comes up." if scene.lesson else ""
        return View([Panel([Span("Map", bold=True)], Notice(f"A map needs two parameters.{hint}"))], slices.why(scene))
    across, up = cut.rulers
    corner = [*slices.picker("→", across, "across"), Span("  "), *slices.picker("↑", up, "up")]
    if cut.obstacle:
        return View([Panel([Span("Map", bold=True)], Notice(cut.obstacle), corner)], slices.why(scene))
    xs, ys = across.cells(90), up.cells(60)
    name, values = _layer(cut, view_state, cut.settings(xs * len(ys), [y for y in ys for _ in xs]))
    log = (view_state.truth or view_state.layer == "mean") and spans_decades(values, state.first.sign)
    layers: list[Layer] = [
        Heat(values.reshape(len(ys), len(xs)), around(values, log=log, margin=0)),
        Marks(across.of(state.failed), up.of(state.failed), "failed", "×", "failed"),
        *cut.results(up.of),
    ]
    if scene.upcoming:
        layers.append(_next(*across.of([scene.upcoming]), *up.of([scene.upcoming])))
    if pointed := cut.pointed:
        layers.append(Marks(across.place([pointed[across.name]]), up.place([pointed[up.name]]), "text", "┼"))
    title = [Span(name, bold=True, action="layer"), Span(" ›", "muted", action="layer")]
    return cut.view([Panel(title, Chart(across.axis, up.axis, tuple(layers)), corner, cut.caption, pointable=True)])


def _next(x: float, y: float) -> Layer:
    """A point that lacks one of the two parameters is a line along that one."""
    if np.isnan(x) == np.isnan(y):
        return Marks([x], [y], "next", "◎", "next")
    return Rule("next", "┊", x=x, label="next") if np.isnan(y) else Rule("next", "╌", y=y, label="next")


def _layer(cut: slices.Slice, view_state: ViewState, settings: Columns) -> tuple[str, Array]:
    if view_state.truth and cut.scene.lesson:
        return "true function", cut.scene.lesson.function(settings)
    if view_state.layer == "acquisition":
        return cut.acquisition_name, cut.scores(settings)
    predicted = cut.scene.model.predict(settings)
    name = view_state.layer if cut.caption else f"{view_state.layer} of {cut.scene.metric}"
    return name, predicted.mean if view_state.layer == "mean" else predicted.sd

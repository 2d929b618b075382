"""Map: the mean, the uncertainty or the acquisition over two parameters."""

from botui.core.arrays import Array, Columns
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Heat, Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views import slices
from botui.ui.views.scene import Scene, View, ViewState


def heat_map(scene: Scene, view_state: ViewState) -> View:
    state = scene.state
    if len(state.space) < 2 or not scene.model.exists:
        hint = " The lesson branin has two: press f until it comes up." if scene.lesson else ""
        notice = Notice(f"A map needs two parameters.{hint}" if len(state.space) < 2 else slices.NO_MODEL)
        return View([Panel([Span("Map", bold=True)], notice)], slices.why(scene))
    cut = slices.Slice(scene, slices.rulers(state, view_state))
    across, up = cut.rulers
    xs, ys = across.cells(90), up.cells(60)
    name, values = _layer(cut, view_state, cut.settings(xs * len(ys), [y for y in ys for _ in xs]))
    log = (view_state.truth or view_state.layer == "mean") and spans_decades(values, state.objective.sign)
    layers: list[Layer] = [
        Heat(values.reshape(len(ys), len(xs)), around(values, log=log, margin=0)),
        Marks(across.of(state.failed), up.of(state.failed), "failed", "×", "failed"),
        *cut.results(up.of),
    ]
    if scene.upcoming:
        layers.append(Marks(across.of([scene.upcoming]), up.of([scene.upcoming]), "next", "◎", "next"))
    if pointed := slices.under_cursor(state, view_state):
        layers.append(Marks(across.place([pointed[across.name]]), up.place([pointed[up.name]]), "text", "┼"))
    title = [Span(name, bold=True, action="layer"), Span(" ›", "muted", action="layer")]
    corner = [*slices.picker("→", across, "across"), Span("  "), *slices.picker("↑", up, "up")]
    return cut.view([Panel(title, Chart(across.axis, up.axis, tuple(layers)), corner, pointable=True)], pointed)


def _layer(cut: slices.Slice, view_state: ViewState, settings: Columns) -> tuple[str, Array]:
    if view_state.truth and cut.scene.lesson:
        return "true function", cut.scene.lesson.function(settings)
    if view_state.layer == "acquisition":
        return cut.acquisition_name, cut.scores(settings)
    predicted = cut.scene.model.predict(settings)
    return f"{view_state.layer} of {cut.scene.metric}", predicted.mean if view_state.layer == "mean" else predicted.sd

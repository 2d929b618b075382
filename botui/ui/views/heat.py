"""Map: the mean, the uncertainty or the acquisition over two parameters."""

from botui.engine.encoding import Array
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Heat, Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views import slices
from botui.ui.views.scene import Scene, Sight, View


def heat_map(scene: Scene, sight: Sight) -> View:
    state = scene.state
    if len(state.space) < 2 or not scene.model:
        hint = " The lesson branin has two: press f until it comes up." if scene.lesson else ""
        notice = Notice(f"A map needs two parameters.{hint}" if len(state.space) < 2 else slices.NO_MODEL)
        return View([Panel([Span("Map", bold=True)], notice)], slices.why(scene))
    cut = slices.Slice(scene, scene.model, slices.rulers(state, sight))
    across, up = cut.rulers
    xs, ys = across.cells(90), up.cells(60)
    name, values = _layer(cut, sight, cut.points(xs * len(ys), [y for y in ys for _ in xs]))
    log = (sight.truth or sight.layer == "mean") and spans_decades(values, state.objective.sign)
    layers: list[Layer] = [
        Heat(values.reshape(len(ys), len(xs)), around(values, log=log, margin=0)),
        Marks(across.of(state.failed), up.of(state.failed), "failed", "×", "failed"),
        *cut.results(up.of),
    ]
    if scene.upcoming:
        layers.append(Marks(across.of([scene.upcoming]), up.of([scene.upcoming]), "next", "◎", "next"))
    if pointed := slices.under_cursor(state, sight):
        layers.append(Marks(across.place([pointed[across.name]]), up.place([pointed[up.name]]), "text", "┼"))
    title = [Span(name, bold=True, action="layer"), Span(" ›", "muted", action="layer")]
    corner = [*slices.picker("→", across, "across"), Span("  "), *slices.picker("↑", up, "up")]
    return cut.view([Panel(title, Chart(across.axis, up.axis, tuple(layers)), corner, pointable=True)], pointed)


def _layer(cut: slices.Slice, sight: Sight, points: Array) -> tuple[str, Array]:
    if sight.truth and cut.scene.lesson:
        return "true function", cut.scene.lesson.function(cut.model.encoding.columns(points))
    if sight.layer == "acquisition":
        return cut.acquisition_name, cut.scores(points)
    predicted = cut.model.predict(points)
    return f"{sight.layer} of {cut.scene.metric}", predicted.mean if sight.layer == "mean" else predicted.sd

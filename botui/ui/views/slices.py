"""Model and Map: the model along one parameter or two, with the others held at the best trial."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from botui.core import words
from botui.core.limits import parse_limit
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.engine import Model, textbook
from botui.engine.encoding import Array
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Band, Heat, Layer, Line, Marks, Rule
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Row, Span, shorten
from botui.ui.views import trials as trials_view
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, Sight, View

ACQUISITIONS = {
    "ei": "expected improvement",
    "ucb": "upper confidence bound",
    "pi": "probability of improvement",
    "thompson": "Thompson sample",
}
NEAR = 0.2  # a trial within this distance of the slice, in the unit cube, is drawn in full
MOST_DIMMED = 200  # of the others, the nearest are drawn dimmed; more would bury the curves
NO_MODEL = "The model appears with the first result."
POSTERIOR = "Gaussian process posterior"


def model(scene: Scene, sight: Sight) -> View:
    state, ruler = scene.state, _ruler(scene.state, sight.across)
    output = [trials_view.output(scene, sight)] if state.command else []
    corner = _picker("along", ruler, "across") if len(state.space) > 1 else []
    if not scene.model:
        failures = Chart(ruler.axis, Axis(0, 1), tuple(_failures(scene, ruler, None, 0)), y_labels=False)
        figure = failures if state.failed else Notice(NO_MODEL)
        return View([Panel([Span(POSTERIOR, bold=True)], figure, corner, weight=9), *output], why(scene))

    values = ruler.settings(scene.lesson.strategy.grid if scene.lesson else 160)
    x, points = ruler.place(values), _points(scene, scene.model, {ruler: values})
    rules: list[Rule] = []
    if scene.upcoming:
        rules.append(Rule("next", "┊", x=ruler.of([scene.upcoming])[0], label="next"))
    pointed = under_cursor(state, sight)
    if pointed:
        rules.append(Rule("text", "│", x=ruler.place([pointed[ruler.name]])[0]))

    title = [Span(POSTERIOR, bold=True)]
    if scene.lesson and textbook.standardises(state):
        title.append(Span(" · standardised", "best"))
    asking = [Span("Where should we sample next?", bold=True)]
    posterior = _posterior(scene, scene.model, sight, ruler, x, points, rules)
    acquisition = _acquisition(_acquisition_name(scene), ruler, x, _scores(scene, scene.model, points), rules)
    panels = [Panel(title, posterior, corner, 6, pointable=True), Panel(asking, acquisition, [], 3, pointable=True)]
    return _pointed(scene, scene.model, panels + output, pointed, (ruler, ruler))


def heat_map(scene: Scene, sight: Sight) -> View:
    state, names = scene.state, list(scene.state.space)
    if len(names) < 2 or not scene.model:
        hint = " The lesson branin has two: press f until it comes up." if scene.lesson else ""
        notice = Notice(f"A map needs two parameters.{hint}" if len(names) < 2 else NO_MODEL)
        return View([Panel([Span("Map", bold=True)], notice)], why(scene))
    across, up = _ruler(state, sight.across), _ruler(state, sight.up)
    xs, ys = (r.levels[:200] or r.at((np.arange(count) + 0.5) / count) for r, count in ((across, 90), (up, 60)))
    points = _points(scene, scene.model, {across: xs * len(ys), up: [y for y in ys for _ in xs]})
    if sight.truth and scene.lesson:
        shown, values = "true function", scene.lesson.function(scene.model.encoding.columns(points))
    elif sight.layer == "acquisition":
        shown, values = _acquisition_name(scene), _scores(scene, scene.model, points)
    else:
        predicted = scene.model.predict(points)
        shown, values = f"{sight.layer} of {scene.metric}", predicted.mean if sight.layer == "mean" else predicted.sd
    log = (sight.truth or sight.layer == "mean") and spans_decades(values, scene.state.objective.sign)
    layers: list[Layer] = [Heat(values.reshape(len(ys), len(xs)), around(values, log=log, margin=0))]
    layers += _samples(scene, scene.model, [across, up], up.of)
    layers += _failures(scene, across, up, 0)
    if scene.upcoming:
        layers.append(Marks(across.of([scene.upcoming]), up.of([scene.upcoming]), "next", "◎", "next"))
    if pointed := under_cursor(state, sight):
        layers.append(Marks(across.place([pointed[across.name]]), up.place([pointed[up.name]]), "text", "┼"))
    title = [
        Span("‹ ", "muted", action="layer"),
        Span(shown, bold=True, action="layer"),
        Span(" ›", "muted", action="layer"),
    ]
    corner = [*_picker("→", across, "across"), Span("  "), *_picker("↑", up, "up")]
    panel = Panel(title, Chart(across.axis, up.axis, tuple(layers)), corner, pointable=True)
    return _pointed(scene, scene.model, [panel], pointed, (across, up))


def under_cursor(state: State, sight: Sight) -> Params:
    """The setting that the cursor stands on; empty without a cursor."""
    rulers = [_ruler(state, sight.across)] + [_ruler(state, sight.up)] * (sight.view == "Map")
    placed = {
        ruler.name: ruler.at(np.array([share]))[0] for ruler, share in zip(rulers, sight.cursor or (), strict=False)
    }
    return placed and _anchor(state) | placed


def why(scene: Scene) -> tuple[str, str]:
    if not scene.upcoming:
        return "Done", "There is nothing new left to try."
    return "Why here", trials_view.reason(scene, scene.upcoming)


def _posterior(
    scene: Scene, model: Model, sight: Sight, ruler: Ruler, x: Array, points: Array, rules: list[Rule]
) -> Chart:
    predicted, results = model.predict(points), _results(scene.state.done)
    layers: list[Layer] = [
        Marks(x, predicted.mean, "primary", "━", "mean")
        if ruler.levels
        else Line(x, predicted.mean, "primary", "thick", "mean"),
        Band(x, predicted.low, predicted.high, "band", bars=bool(ruler.levels), label="±2σ"),
    ]
    if scene.lesson:
        truth = scene.lesson.function(model.encoding.columns(points)) if sight.truth else np.full(len(x), np.nan)
        finite = truth[np.isfinite(truth)]
        seen = np.quantile(finite, [0.01, 0.99]) if len(finite) else finite  # a pole should not flatten the rest
        y = around(results, predicted.low, predicted.high, seen, margin=0.04)
        if sight.truth:
            layers.insert(0, Line(x, truth, "truth", "dashed", "true"))
        if sight.draws:
            draws = model.draw(points, 3, np.random.default_rng(scene.lesson.seed))
            layers[:0] = [Line(x, draw, "draw", label="draws" * (i == 0)) for i, draw in enumerate(draws)]
    else:  # carried back through the warp, the band can be vast: it may leave the chart
        reach = around(results, log=spans_decades(results, scene.state.objective.sign), margin=0.5)
        curves = np.clip([predicted.low, predicted.mean, predicted.high], reach.low, reach.high)
        y = around(results, curves, log=reach.log)
    layers += _samples(scene, model, [ruler], _results)
    worst = y.high if scene.state.objective.sign > 0 else y.low
    layers += [Rule("line", "─", y=0), *rules, *_failures(scene, ruler, None, worst)]
    return Chart(ruler.axis, y, tuple(layers), x_labels=False)


def _acquisition(name: str, ruler: Ruler, x: Array, scores: Array, rules: list[Rule]) -> Chart:
    positive = not np.any(scores < 0)
    y = around(scores, [0] * positive, margin=0.02)
    y = Axis(0, y.high) if positive else y
    shapes: list[Layer] = [Band(x, y.low, scores, "area"), Line(x, scores, "acquisition", label=name)]
    if ruler.levels:
        shapes = [Band(x, y.low, scores, "acquisition", bars=True, label=name)]
    return Chart(ruler.axis, y, (*shapes, *(replace(rule, label="") for rule in rules)))


def _samples(
    scene: Scene, model: Model, rulers: list[Ruler], height: Callable[[Sequence[Trial]], Array]
) -> list[Layer]:
    """The results, with those far from the slice dimmed and the best one marked."""
    done, best = scene.state.done, scene.state.best
    if not best:
        return []
    offsets = model.encoding.encode([trial.params for trial in done]) - model.encoding.encode([best.params])
    held = [name not in {ruler.name for ruler in rulers} for name in scene.state.space]
    distances = np.linalg.norm(offsets[:, held], axis=1)
    near, nearest = distances <= NEAR, np.argsort(distances)[:MOST_DIMMED]
    dimmed = nearest[~near[nearest]]
    x, y = rulers[0].of(done), height(done)
    return [
        *[Marks(x[dimmed], y[dimmed], "muted", "∘", "off the slice")] * bool(len(dimmed)),
        Marks(x[near], y[near], "sample", "●", "samples" if scene.lesson else "trials"),
        Marks(rulers[0].of([best]), height([best]), "best", "◆", "best"),
    ]


def _failures(scene: Scene, across: Ruler, up: Ruler | None, height: float) -> list[Layer]:
    failed = scene.state.failed
    return [Marks(across.of(failed), up.of(failed) if up else [height] * len(failed), "failed", "×", "failed")] * bool(
        failed
    )


def _results(trials: Sequence[Trial]) -> Array:
    return np.array([trial.value for trial in trials], float)


def _ruler(state: State, index: int) -> Ruler:
    return Ruler(*list(state.space.items())[index % len(state.space)])


def _anchor(state: State) -> Params:
    """The setting that slices pass through."""
    if best := state.best:
        return best.params
    return {name: Ruler(name, p).at(np.array([0.5]))[0] for name, p in state.space.items()}


def _points(scene: Scene, model: Model, varied: dict[Ruler, list[Any]]) -> Array:
    points = np.repeat(model.encoding.encode([_anchor(scene.state)]), len(next(iter(varied.values()))), axis=0)
    for ruler, values in varied.items():
        points[:, list(scene.state.space).index(ruler.name)] = ruler.encode(values)
    return points


def _scores(scene: Scene, model: Model, points: Array) -> Array:
    """The acquisition, with a gap where a limit forbids the point, unless the limit leaves next to nothing."""
    scores, columns = model.acquisition(points), model.encoding.columns(points)
    for text in scene.state.definition.where:
        holds = parse_limit(text, scene.state.space).holds(columns)
        if "==" not in text or holds.sum() > len(holds) // 4:
            scores = np.where(holds, scores, np.nan)
    return scores


def _acquisition_name(scene: Scene) -> str:
    strategy = scene.state.definition.strategy
    name = ACQUISITIONS[strategy.acquisition if strategy else "ei"]
    mirrored = strategy and strategy.acquisition in ("ucb", "thompson") and scene.state.objective.sign > 0
    return f"{name}, of −f" if mirrored else name


def _picker(word: str, ruler: Ruler, which: str) -> Row:
    forward = f"turn('{which}', 1)"
    name = Span(shorten(ruler.name, 14), "primary", bold=True, action=forward)
    return [Span(f"{word} ‹ ", "muted", action=f"turn('{which}', -1)"), name, Span(" ›", "muted", action=forward)]


def _pointed(scene: Scene, model: Model, panels: list[Panel], params: Params, rulers: tuple[Ruler, Ruler]) -> View:
    """The view, with what the cursor reads off, if there is one."""
    start = scene.upcoming or scene.state.best
    x, y = (float(np.nan_to_num(r.axis.share(r.of([start]))[0], nan=0.5)) if start else 0.5 for r in rulers)
    across, up = (
        1 / len(ruler.levels) if ruler.levels else fine for ruler, fine in zip(rulers, (0.01, 0.02), strict=True)
    )
    remark = why(scene)
    if params:
        point = model.encoding.encode([params])
        predicted, place = (
            model.predict(point),
            words.settings(scene.state.space, {r.name: params[r.name] for r in rulers}),
        )
        mean, sd, score = (
            words.number(float(each[0])) for each in (predicted.mean, predicted.sd, model.acquisition(point))
        )
        invitation = " Enter or a click samples here." if scene.lesson and not scene.chosen else ""
        remark = "Cursor", f"At {place}: μ = {mean}, σ = {sd}, {_acquisition_name(scene)} = {score}.{invitation}"
    return View(panels, remark, (x, y), (across, up))

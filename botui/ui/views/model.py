"""Model: the posterior above the acquisition, along one parameter."""

from dataclasses import replace

import numpy as np

from botui.core.arrays import Array, Columns
from botui.core.trial import column
from botui.lessons import textbook
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Band, Layer, Line, Marks, Rule
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Row, Span
from botui.ui.views import goals, marks, slices
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState


def model(scene: Scene, view_state: ViewState) -> View:
    cut, state = slices.Slice(scene, view_state), scene.state
    (ruler,), several = cut.rulers, len(state.space) > 1
    title = scene.picker(view_state.outcome) or [
        Span("Posterior" if several else "Gaussian process posterior", bold=True)
    ]
    corner = slices.axis_picker("along", ruler, "across") if several else []
    if cut.obstacle:
        tried = Chart(ruler.axis, Axis(0, 1), tuple(_without_result(scene, ruler, 0.5)), y_labels=False)
        figure = tried if (state.failed or state.stopped_early) and not scene.model.exists else Notice(cut.obstacle)
        return View([Panel(title, figure, corner, weight=9)], scene.why)
    scaled = [Span(" · standardised", "best")] if scene.lesson and textbook(scene.model).standardises else []

    rules = []
    if scene.upcoming and ruler.name in scene.upcoming.params:
        rules.append(Rule("next", "┊", x=ruler.of([scene.upcoming])[0], label="next"))
    if cut.pointed:
        rules.append(Rule("text", "│", x=ruler.place([cut.pointed[ruler.name]])[0]))
    # A peak may be narrower than the steps of a curve, so the held value is one of them.
    values = ruler.settings(scene.lesson.strategy.grid) if scene.lesson else ruler.settings(160, cut.held[ruler.name])
    x, settings = ruler.place(values), cut.settings(values)
    asking = [Span("Where should we sample next?", bold=True)]
    if scene.lesson and state.has_trade_off:  # it has room for both its curves
        curves = [slices.Slice(scene, replace(view_state, outcome=index)) for index in range(len(state.outcomes))]
        panels = [
            Panel(_aim(each) + scaled, _posterior(each, x, settings, rules), weight=4, pointable=True)
            for each in curves
        ]
    else:
        posterior = _posterior(cut, x, settings, rules)
        panels = [Panel(title + scaled, posterior, corner, cut.caption, weight=6, pointable=True)]
    acquisition = Panel(asking, _acquisition(cut, x, settings, rules), _off_peak(scene), weight=3, pointable=True)
    return cut.view([*panels, acquisition])


def _aim(cut: slices.Slice) -> Row:
    outcome = cut.model.measured.outcome
    return [Span(cut.scene.name(outcome.metric), bold=True), Span(f" {goals.wish(outcome, across=False)}", "muted")]


def _off_peak(scene: Scene) -> Row:
    """A word on a next point that was not chosen for being the highest."""
    if not (upcoming := scene.upcoming) or scene.lesson:
        return []
    if first := scene.state.repeats(upcoming):
        return [Span(f"repeats {first.id}", "next")]
    if upcoming.origin != "proposed":
        return [Span("your choice", "next")]
    if scene.among is not None:
        return [Span("of your list", "next")]
    return [] if scene.chooser.policy.modelled else [Span("partly random", "next")]


def _posterior(cut: slices.Slice, x: Array, settings: Columns, rules: list[Rule]) -> Chart:
    scene, view_state, (ruler,) = cut.scene, cut.view_state, cut.rulers
    predicted, results, outcome = cut.model.predict(settings), cut.model.measured.results, cut.model.measured.outcome
    layers: list[Layer] = []
    on_top: list[Layer] = []  # of the mean
    if scene.lesson:
        seen = [results, predicted.low, predicted.high]
        if view_state.draws:
            draws = cut.model.draw(settings, 3, np.random.default_rng(scene.lesson.seed))
            layers += [Line(x, draw, "draw", "faint", "" if index else "draws") for index, draw in enumerate(draws)]
        if view_state.truth:
            truth = scene.lesson.function(settings, outcome.metric)
            on_top.append(Line(x, truth, "truth", label="true"))
            seen.append(np.sort(truth[np.isfinite(truth)])[2:-2])  # a pole should not flatten the rest
        y = around(*seen, margin=0.04)
    else:  # carried back through the warp, the band can be vast, so it may leave the chart
        reach = around(results, log=spans_decades(results, outcome.sign), margin=0.5)
        band = np.clip([predicted.low, predicted.high], reach.low, reach.high)
        y = around(results, band, goals.in_view(outcome, results, reach), log=reach.log)
    curve = Line(x, predicted.mean, "primary", "thick", "mean")
    dashes = Marks(x, predicted.mean, "primary", "━", "mean")
    layers += [
        *goals.shading(outcome, y),
        dashes if ruler.levels else curve,
        *on_top,
        Band(x, predicted.low, predicted.high, "band", bars=bool(ruler.levels), label="±2σ"),
        Rule("line", "─", y=0),
        *rules,
        *cut.results(lambda trials: column(trials, outcome.metric)),
        *_without_result(scene, ruler, outcome.sign * np.inf),  # on the worse edge
    ]
    chief = () if scene.state.definition.is_plain else ("front", "mean", "±2σ", "next")
    return Chart(ruler.axis, y, tuple(layers), x_labels=False, chief=chief)


def _acquisition(cut: slices.Slice, x: Array, settings: Columns, rules: list[Rule]) -> Chart:
    (ruler,), scores, name = cut.rulers, cut.scores(settings), cut.acquisition_name
    y = around(scores, margin=0.02) if np.any(scores < 0) else Axis(0, around(scores, [0], margin=0.02).high)
    shapes: list[Layer] = [Band(x, y.low, scores, "area"), Line(x, scores, "acquisition", label=name)]
    if ruler.levels:
        shapes = [Band(x, y.low, scores, "acquisition", bars=True, label=name)]
    return Chart(ruler.axis, y, (*shapes, *(replace(rule, label="") for rule in rules)))


def _without_result(scene: Scene, ruler: Ruler, height: float) -> list[Marks]:
    return marks.without_result(scene.state, lambda trials: (ruler.of(trials), [height] * len(trials)))

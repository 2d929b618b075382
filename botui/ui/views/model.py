"""Model: the posterior above the acquisition, along one parameter."""

from dataclasses import replace

import numpy as np

from botui.core.trials import column
from botui.lessons import textbook
from botui.ui.draw.axis import Axis, around
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, GuideLine, Layer, Line, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row, Span
from botui.ui.views import goals, marks, options, slices
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState


def model(scene: Scene, view_state: ViewState) -> View:
    cut = slices.Slice(scene, view_state)
    if cut.obstacle:
        return View([posterior(cut)], scene.why)
    if cut.has_forest:
        return View([posterior(cut)], cut.remark)
    if scene.lesson and scene.state.has_trade_off:  # it has room for both its curves
        curves = [slices.Slice(scene, replace(view_state, outcome=index)) for index in range(2)]
        panels = [Panel(_aim(each) + _scaled(scene), _posterior(each), weight=4, pointable=True) for each in curves]
    else:
        panels = [posterior(cut)]
    asking = [Span("Where should we sample next?", bold=True)]
    return cut.view([*panels, Panel(asking, _acquisition(cut), _off_peak(scene), weight=3, pointable=True)])


def posterior(cut: slices.Slice, alone: bool = False) -> Panel:
    """Unless it stands `alone`, the acquisition under it carries the x axis."""
    scene = cut.scene
    state = cut.scene.state
    (ruler,) = cut.rulers
    several = len(state.space) > 1
    name = "Posterior" if several else "Gaussian process posterior"
    title = scene.picker(cut.view_state.outcome) or [Span(name, bold=True)]
    word = "along" if len(state.outcomes) == 1 else "→"  # which leaves room for the outcome
    corner = slices.axis_picker(word, ruler, "across") if several else []
    if cut.obstacle:
        tried = Chart(ruler.axis, Axis(0, 1), tuple(_without_result(scene, ruler, 0.5)), y_labels=False)
        figure = tried if (state.failed or state.stopped_early) and not scene.model.exists else Notice(cut.obstacle)
        return Panel(title, figure, corner, weight=9)
    if cut.has_forest:
        return Panel(title, options.forest(cut), corner, cut.caption)
    chart = replace(_posterior(cut), x_labels=alone)
    return Panel(title + _scaled(scene), chart, corner, cut.caption, weight=6, pointable=True)


def _scaled(scene: Scene) -> Row:
    return [Span(" · standardised", "best")] if scene.lesson and textbook(scene.model).standardises else []


def _rules(cut: slices.Slice) -> list[GuideLine]:
    """At the next point, and at the cursor."""
    scene = cut.scene
    (ruler,) = cut.rulers
    rules = []
    if scene.upcoming and ruler.name in scene.upcoming.params:
        rules.append(GuideLine("next", "┊", x=ruler.of([scene.upcoming])[0], label=scene.next_name))
    if cut.pointed:
        rules.append(GuideLine("text", "│", x=ruler.place([cut.pointed[ruler.name]])[0]))
    return rules


def _aim(cut: slices.Slice) -> Row:
    outcome = cut.model.measured.outcome
    return [Span(cut.scene.name(outcome.metric), bold=True), Span(f" {goals.wish(outcome, across=False)}", "muted")]


def _off_peak(scene: Scene) -> Row:
    """A word on a next point that was not chosen for being the highest."""
    if not (upcoming := scene.upcoming) or scene.lesson:
        return []
    if scene.repeated:
        return [Span(f"repeats {scene.repeated}", "next")]
    if upcoming.origin != "proposed":
        return [Span("your choice", "next")]
    if scene.batch and scene.batch.campaign.among:
        return [Span("of your list", "next")]
    return [] if scene.chooser.policy.modelled else [Span("partly random", "next")]


def _posterior(cut: slices.Slice) -> Chart:
    scene = cut.scene
    view_state = cut.view_state
    (ruler,) = cut.rulers
    (x, settings) = cut.line
    predicted = cut.model.predict(settings)
    results = cut.model.measured.results
    outcome = cut.model.measured.outcome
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
    else:
        y = cut.scale([predicted.low, predicted.high], results)
    curve = Line(x, predicted.mean, "primary", "thick", "mean")
    dashes = Marks(x, predicted.mean, "primary", "━", "mean")
    layers += [
        *goals.shading(outcome, y),
        dashes if ruler.levels else curve,
        *on_top,
        Band(x, predicted.low, predicted.high, "band", bars=bool(ruler.levels), label="±2σ"),
        GuideLine("line", "─", y=0),
        *_rules(cut),
        *cut.results(lambda trials: column(trials, outcome.metric)),
        *_without_result(scene, ruler, outcome.sign * np.inf),  # on the worse edge
        *marks.experiments(ruler.of(scene.experiments), scene.expected(outcome.metric)),
    ]
    chief = () if scene.state.definition.is_plain else ("front", "mean", "±2σ", scene.next_name)
    return Chart(ruler.axis, y, tuple(layers), x_labels=False, chief=chief)


def _acquisition(cut: slices.Slice) -> Chart:
    (ruler,) = cut.rulers
    (x, settings) = cut.line
    scores = cut.scores(settings)
    name = cut.acquisition_name
    y = around(scores, margin=0.02) if np.any(scores < 0) else Axis(0, around(scores, [0], margin=0.02).high)
    shapes: list[Layer] = [Band(x, y.low, scores, "area"), Line(x, scores, "acquisition", label=name)]
    if ruler.levels:
        shapes = [Band(x, y.low, scores, "acquisition", bars=True, label=name)]
    return Chart(ruler.axis, y, (*shapes, *(replace(rule, label="") for rule in _rules(cut))))


def _without_result(scene: Scene, ruler: Ruler, height: float) -> list[Marks]:
    return marks.without_result(scene.state, lambda trials: (ruler.of(trials), [height] * len(trials)))

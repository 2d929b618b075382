"""Importance and Fit: what the model says matters, and whether to believe it."""

from dataclasses import replace

import numpy as np

from botui.core import words
from botui.core.arrays import Array, present
from botui.report import sentences
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, Line, Marks
from botui.ui.draw.lists import Rank, Ranking
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row, Span
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState
from botui.ui.views.slices import ALL_SHOWN, Slice

BACKGROUNDS = 128  # settings of the other parameters, for an average
MAX_MARKS = 2_000  # of more results, an even share is drawn


def importance(scene: Scene, view_state: ViewState) -> View:
    model = scene.outcome(view_state.outcome)
    measured, metric = model.measured, model.measured.outcome.metric
    title = _title(scene, view_state, "How much each parameter matters", "What matters to ")
    if not model.effects:
        return View([Panel(title, Notice(sentences.importances(model)))], ("", ""))
    averages = {name: _average(scene, view_state, name) for name in model.effects}
    y = around(*(average for _, _, average in averages.values()), margin=0.02)
    caveats = sentences.caveats(scene.answer, metric)
    ranks = []
    for name, effect in sorted(model.effects.items(), key=lambda item: -item[1].total):
        (ruler, x, average) = averages[name]
        ink = "faint" if effect.vague else "primary"
        layer = Band(x, y.low, average, ink, bars=True) if ruler.levels else Line(x, average, ink, "thick")
        remarks = [*caveats[name], f"the chart has {ruler.share_shown}"] if ruler.only else caveats[name]
        chart = Chart(ruler.axis, y, (layer,), y_labels=False)
        ranks.append(Rank(name, sentences.share(effect), effect.low, effect.high, remarks, chart))
    scale = Span(f"charts: {words.amount(measured, y.low, 3)} to {words.amount(measured, y.high, 3)}", "muted")
    sentence = f"{sentences.importances(model)} A chart is the average {scene.name(metric)} along its parameter."
    panel = Panel(title, Ranking(ranks, view_state.scroll), [scale])
    return View([panel], ("Total effects", sentence), scrolls=len(ranks) - 1)


def _average(scene: Scene, view_state: ViewState, name: str) -> tuple[Ruler, Array, Array]:
    """Places along a parameter, and the mean at each over the others. Of many options, the foremost."""
    space = scene.state.space
    model = scene.outcome(view_state.outcome)
    ruler = Ruler(name, space[name])
    effect = model.effects[name]
    if ruler.names <= ALL_SHOWN:
        return ruler, ruler.place(effect.values), effect.average
    (ruler,) = Slice(scene, replace(view_state, across=list(space).index(name))).rulers
    encoding = model.policy.features.searched
    others = encoding.decode(encoding.from_cube(np.random.default_rng(0).random((BACKGROUNDS, len(space)))))
    rows = present(others[name]) | ~present(others[name]).any()  # where it applies, unless that is next to nowhere
    settings = {each: np.tile(column[rows], len(ruler.only)) for each, column in others.items()}
    settings[name] = space[name].column(ruler.only).repeat(rows.sum())
    means = model.predict(settings).mean.reshape(len(ruler.only), -1)
    return ruler, ruler.place(ruler.only), means.mean(axis=1)


def fit(scene: Scene, view_state: ViewState) -> View:
    model = scene.outcome(view_state.outcome)
    title = _title(scene, view_state, "Each result, predicted from the others", "Fit of ")
    if len(model.measured.trials) < 2:
        return View([Panel(title, Notice("This check needs two results or more."))], ("", ""))
    check = model.validation
    results = check.results
    predicted = check.predicted
    inside = check.inside
    reach = around(results, log=spans_decades(results, model.measured.outcome.sign), margin=0.3)
    axis = around(results, np.clip(predicted.mean, reach.low, reach.high), log=reach.log)
    shown = np.arange(len(results)) % (len(results) // MAX_MARKS + 1) == 0
    hits, misses = shown & inside, shown & ~inside
    layers = (
        Line([axis.low, axis.high], [axis.low, axis.high], "faint", "dotted", "perfect"),
        Marks(results[hits], predicted.mean[hits], "sample", "●", f"{inside.sum()} inside ±2σ"),
        Marks(results[misses], predicted.mean[misses], "failed", "○", f"{(~inside).sum()} outside"),
    )
    panel = Panel(title, Chart(axis, axis, layers), [Span("→ measured  ↑ predicted", "muted")])
    return View([panel], ("Verdict", sentences.verdict(check, stopped=len(scene.state.stopped_early))))


def _title(scene: Scene, view_state: ViewState, alone: str, lead_in: str) -> Row:
    """Of several outcomes, it names the one that is shown."""
    outcome = scene.picker(view_state.outcome)
    return [Span(lead_in if outcome else alone, bold=True), *outcome]

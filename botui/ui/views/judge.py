"""Importance and Fit: what the model says matters, and whether to believe it."""

import numpy as np

from botui import sentences
from botui.core import words
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Band, Line, Marks
from botui.ui.draw.lists import Rank, Ranking
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Row, Span
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState

MOST_MARKS = 2_000  # of more results, an even share is drawn


def importance(scene: Scene, view_state: ViewState) -> View:
    state, model = scene.state, scene.outcome(view_state.outcome)
    measured, metric = model.measured, model.measured.outcome.metric
    title = _title(scene, view_state, "How much each parameter matters", "What matters to ")
    if not model.effects:
        return View([Panel(title, Notice(sentences.importances(model)))], ("", ""))
    y = around(*(effect.average for effect in model.effects.values()), margin=0.02)
    caveats, ranks = sentences.caveats(scene.model, metric), []
    for name, effect in sorted(model.effects.items(), key=lambda item: -item[1].total):
        ruler, ink = Ruler(name, state.space[name]), "faint" if effect.vague else "primary"
        x = ruler.place(effect.values)
        layer = (
            Band(x, y.low, effect.average, ink, bars=True) if ruler.levels else Line(x, effect.average, ink, "thick")
        )
        chart = Chart(ruler.axis, y, (layer,), y_labels=False)
        ranks.append(Rank(name, sentences.share(effect), effect.low, effect.high, caveats[name], chart))
    scale = Span(f"charts: {words.amount(measured, y.low, 3)} to {words.amount(measured, y.high, 3)}", "muted")
    sentence = f"{sentences.importances(model)} A chart is the average {scene.name(metric)} along its parameter."
    return View([Panel(title, Ranking(ranks, view_state.scroll), [scale])], ("Total effects", sentence))


def fit(scene: Scene, view_state: ViewState) -> View:
    model = scene.outcome(view_state.outcome)
    title = _title(scene, view_state, "Each result, predicted from the others", "Fit of ")
    if len(model.measured.trials) < 2:
        return View([Panel(title, Notice("This check needs two results or more."))], ("", ""))
    check = model.validation
    results, predicted, inside = check.results, check.predicted, check.inside
    reach = around(results, log=spans_decades(results, model.measured.outcome.sign), margin=0.3)
    axis = around(results, np.clip(predicted.mean, reach.low, reach.high), log=reach.log)
    shown = np.arange(len(results)) % (len(results) // MOST_MARKS + 1) == 0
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

"""Importance and Fit: what the model says matters, and whether to believe it."""

import numpy as np

from botui.core import words
from botui.engine import explain, outlook
from botui.ui.draw.axis import around, spans_decades
from botui.ui.draw.chart import Band, Line, Marks
from botui.ui.draw.lists import Rank, Ranking
from botui.ui.draw.panel import Panel
from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Notice, Span
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, Sight, View


def importance(scene: Scene, sight: Sight) -> View:
    state, title = scene.state, [Span("How much each parameter matters", bold=True)]
    if not scene.effects:
        notice = Notice(f"Importances need {explain.FEWEST} results that are not all the same.")
        return View([Panel(title, notice)], ("", ""))
    y = around(*(effect.average for effect in scene.effects.values()), margin=0.02)
    ends, ranks = outlook.at_ends(state), []
    for name, effect in sorted(scene.effects.items(), key=lambda item: -item[1].total):
        ruler = Ruler(name, state.space[name])
        x = ruler.place(effect.values)
        layer = (
            Band(x, y.low, effect.average, "primary", bars=True)
            if ruler.levels
            else Line(x, effect.average, "primary", "thick")
        )
        hint = f"best at {ends[name]} end" if name in ends else ""
        ranks.append(Rank(name, effect.total, hint, Chart(ruler.axis, y, (layer,), y_labels=False)))
    panel = Panel(
        title,
        Ranking(ranks, sight.scroll),
        [Span(f"charts: {words.measure(scene.state, y.low, 3)} to {words.measure(scene.state, y.high, 3)}", "muted")],
    )
    sentence = f"Each one's share of the variance, interactions included, beside the average {scene.metric} along it."
    sentence += " Where the best is at an end, a wider range may do better." * bool(ends)
    if scene.model and explain.check(scene.model).agreement < 0.8:
        sentence += " The fit is rough, so take them lightly."
    return View([panel], ("Total effects", sentence))


def fit(scene: Scene, sight: Sight) -> View:
    title = [Span("Each result, predicted from the others", bold=True)]
    if not scene.model or len(scene.model.trials) < 2:
        return View([Panel(title, Notice("This check needs two results or more."))], ("", ""))
    check = explain.check(scene.model)
    results, predicted, inside = check.results, check.predicted, check.inside
    reach = around(results, log=spans_decades(results, scene.state.objective.sign), margin=0.3)
    axis = around(results, np.clip(predicted.mean, reach.low, reach.high), log=reach.log)
    layers = (
        Line([axis.low, axis.high], [axis.low, axis.high], "faint", "dotted", "perfect"),
        Marks(results[inside], predicted.mean[inside], "sample", "●", f"{inside.sum()} inside ±2σ"),
        Marks(results[~inside], predicted.mean[~inside], "failed", "○", f"{(~inside).sum()} outside"),
    )
    panel = Panel(title, Chart(axis, axis, layers), [Span("→ measured  ↑ predicted", "muted")])
    return View([panel], ("Verdict", check.verdict))

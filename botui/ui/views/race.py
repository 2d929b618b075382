"""Race: a lesson's search against grid search and random search, by the best true value after each sample."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from botui.core import words
from botui.core.arrays import Array
from botui.lessons import run_race
from botui.ui.draw.axis import Axis, axis_around, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Line
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Span
from botui.ui.views.shared.marks import step_function
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import Remark, View

_cached_race = lru_cache(maxsize=8)(run_race)


def race_view(scene: Scene, view_state: ViewState) -> View:
    """Build the Race view. The race is run from the lesson's start, with the strategy that the user has set."""
    assert scene.lesson and scene.state.definition.strategy
    racers = _cached_race(replace(scene.lesson, strategy=scene.state.definition.strategy))
    scores = {name: racer.scores for name, racer in racers.items()}
    objective = scene.state.objective
    sign = objective.outcome.sign if objective else -1  # two objectives are scored by hypervolume, which is maximised
    budget = len(scores["botui"])
    corners = {name: step_function(np.arange(1.0, budget + 1), curve, budget) for name, curve in scores.items()}
    lines = (
        Line(*corners["random"], "truth", "dashed", "random"),
        Line(*corners["grid"], "best", "thin", "grid"),
        Line(*corners["botui"], "primary", "thick", "botui"),
    )
    values = np.concatenate(list(scores.values()))
    chart = Chart(Axis(1, budget, integer=True), axis_around(values, log=spans_decades(values, sign)), lines)
    quantity = f"Best true {scene.metric_label(objective.outcome.metric)}" if objective else "True hypervolume"
    title = [Span(f"{quantity} so far, by number of samples", bold=True)]
    return View([Panel(title, chart)], _result_remark(scores, sign))


def _result_remark(scores: dict[str, Array], sign: int) -> Remark:
    """The remark that says who won, and lists the final scores from the best. Scores that print alike are tied."""
    finals = {name: words.number(curve[-1]) for name, curve in scores.items()}
    ranking = sorted(scores, key=lambda name: np.nan_to_num(sign * scores[name][-1], nan=np.inf))
    winners = [name for name in ranking if finals[name] == finals[ranking[0]]]
    if winners == ["botui"]:
        heading = "botui wins"
    elif "botui" in winners:
        heading = "A tie"
    else:
        heading = "botui loses"
    listed = ", ".join(f"{name} {finals[name]}" for name in ranking)
    return Remark(heading, f"After {len(scores['botui'])} samples each: {listed} (random is the median of 101 runs).")

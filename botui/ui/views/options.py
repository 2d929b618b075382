"""The model along a choice that has more options than an axis can name."""

from collections.abc import Sequence

import numpy as np

from botui.core import words
from botui.core.space.values import Value
from botui.core.trials import TrialRecord, column
from botui.ui.draw.axis import Axis
from botui.ui.draw.chart import Chart
from botui.ui.draw.forest import Forest, ForestRow
from botui.ui.draw.layers import Layer, Marks, Stairs
from botui.ui.draw.text import Span
from botui.ui.views import goals
from botui.ui.views.slices import Slice

MOST = 100  # options, which is more than a screen has lines


def forest(cut: Slice) -> Forest:
    scene = cut.scene
    (ruler,) = cut.rulers
    measured = cut.model.measured
    name = ruler.name
    outcome = measured.outcome
    options = cut.foremost(ruler)[:MOST]
    settings = cut.settings(options)
    predicted = cut.model.predict(settings)
    scores = np.nan_to_num(scene.chooser.acquisition(settings))

    def chart(indices: list[int]) -> Chart:
        lines = {options[index]: line for line, index in enumerate(indices)}

        def marks(trials: Sequence[TrialRecord], ink: str, glyph: str, label: str) -> Marks:
            places = [lines.get(trial.params.get(name, np.nan), np.nan) for trial in trials]
            return Marks(column(trials, outcome.metric), places, ink, glyph, label)

        own = [trial for trial in measured.trials if trial.params.get(name, np.nan) in lines]
        axis = cut.scale([predicted.low[indices], predicted.high[indices]], column(own, outcome.metric))
        layers: list[Layer] = goals.shading(outcome, axis, across=True)
        for line, index in enumerate(indices):
            layers.append(Stairs([predicted.low[index], predicted.high[index]], [line, line], "faint", label="±2σ"))
        layers.append(Marks(predicted.mean[indices], np.arange(len(indices)), "primary", "┃", "mean"))
        layers.append(marks(own, "text", "∘", "trials"))
        if scene.highlight:
            layers.append(marks([scene.highlight.trial], "best", "◆", scene.highlight.name))
        return Chart(axis, Axis(-0.5, len(indices) - 0.5), tuple(layers), y_labels=False, chief=("mean", "trials"))

    def line(index: int) -> ForestRow:
        each = predicted.row(index)
        mean, _, _, half_band = words.estimate(each.mean, each.low, each.high)
        loss = float(outcome.losses(predicted.mean)[index])
        return ForestRow(_name(cut, options[index]), f"{mean} ± {half_band}", loss, scores[index] / (scores.max() or 1))

    return Forest(list(map(line, range(len(options)))), int(ruler.parameter.size), chart, "acquisition")


def _name(cut: Slice, option: Value) -> Span:
    """Those that are to be tried next stand out, after the numbers of a table's experiments."""
    scene = cut.scene
    (ruler,) = cut.rulers
    coming = scene.experiments or filter(None, [scene.upcoming])
    has_it = [trial for trial in coming if (ruler.name, option) in trial.params.items()]
    numbers = ",".join(str(number) for number, trial in enumerate(scene.experiments, 1) if trial in has_it)
    is_next = scene.upcoming in has_it
    mark = f"▸{numbers}" if is_next else numbers
    text = " ".join(filter(None, [mark, ruler.parameter.spell(option)]))
    return Span(text, "next" if has_it else "text", bold=is_next)

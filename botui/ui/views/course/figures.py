"""The charts that several chapters of the course share."""

from dataclasses import dataclass, replace

import numpy as np

from botui.core.arrays import Array
from botui.engine.model.gp import GP
from botui.lessons import FIRST_METRIC, textbook_policy
from botui.ui.draw.axis import Axis
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, GuideLine, Layer, Line, Marks
from botui.ui.draw.text import Glyphs, Row, Span, picker
from botui.ui.terminal import spelled_out
from botui.ui.views.course.chapter import Attempt, Belief, ChapterDial
from botui.ui.views.model import acquisition_chart
from botui.ui.views.shared.posterior import posterior_chart
from botui.ui.views.shared.scene import ViewState
from botui.ui.views.shared.slices import Slice

DRAW_SEED = 9
DENSITY_AXIS = Axis(0, 1.15)  # of a bell curve on its side, in units of its peak
SCORE_SHARE = 0.3  # of a panel's height, for the acquisition function under the posterior


def title(text: str) -> Row:
    """A panel's title."""
    return [Span(text, bold=True)]


def dial_control(attempt: Attempt, dial: ChapterDial) -> Row:
    """A dial's name and value between arrows that turn it, for the corner of a panel."""
    value = getattr(attempt.strategy, dial.field)
    control = picker(f"{value:g}", (f"{stop:g}" for stop in dial.stops), dial.action + "({})")
    return [Span(f"{spelled_out(dial.label)} ", "muted", action=f"{dial.action}(-1)"), *control]


def model_chart(attempt: Attempt, y: Axis, *inks: str, under: tuple[Layer, ...] = ()) -> Chart:
    """A lesson's chart of the posterior, with only the layers in these inks, and some more `under` them.

    The inks are "sample", "best", "primary" (the mean), "band", "truth", "next" and "text" (the cursor). The y axis is
    given, so that it stands still while the model changes.
    """
    chart = posterior_chart(Slice(attempt.scene, replace(attempt.view_state, shows_truth="truth" in inks)))
    labels = {"band": "band", "truth": "true curve"}
    layers = [
        replace(layer, label=labels.get(ink, layer.label))
        for layer in chart.layers
        if (ink := getattr(layer, "ink", "")) in inks
    ]
    return replace(chart, y=y, layers=(*under, *layers), x_labels=True)


def drawn_curves(attempt: Attempt, count: int) -> Array:
    """Some curves from the posterior, a row for each, on the grid.

    Each is a fixed curve from the prior, plus the posterior mean of its own errors at the samples (Matheron's rule).
    That is an exact draw, and unlike a fresh one it stays as it was far from the samples.
    """
    posterior = textbook_policy(attempt.scene.model).surrogates[FIRST_METRIC].gp
    prior = GP.prior(posterior.kernel, posterior.noise)
    curves = prior.draw(attempt.x[:, None], count, np.random.default_rng(DRAW_SEED))
    if attempt.samples:
        x, y = np.transpose(attempt.samples)
        for curve in curves:
            curve += prior.given(x[:, None], y - np.interp(x, attempt.x, curve)).mean(attempt.x[:, None])
    return curves


def curve_lines(attempt: Attempt, curves: Array) -> tuple[Layer, ...]:
    """A faint line for each of some drawn curves."""
    return tuple(Line(attempt.x, curve, "draw", "faint", "possible curves") for curve in curves)


class ChartOfCurves(Chart):
    """A chart of drawn curves in a band. Without colour the band is two dashed edges, as stipple would hide them."""

    @classmethod
    def of(cls, chart: Chart) -> "ChartOfCurves":
        """The chart with the same axes and layers."""
        return cls(chart.x, chart.y, chart.layers)

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The canvas with its axes."""
        return self._suited_to(glyphs).draw(width, height, glyphs)

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        """A symbol and a label for each layer, as `draw` shows it."""
        return self._suited_to(glyphs).legend(width, glyphs)

    def _suited_to(self, glyphs: Glyphs) -> Chart:
        """A plain chart with the layers that this terminal shows best."""
        layers: list[Layer] = []
        for layer in self.layers:
            if isinstance(layer, Band) and not glyphs.colour:
                layers[:0] = [Line(layer.x, edge, "muted", "dashed", layer.label) for edge in (layer.low, layer.high)]
            elif isinstance(layer, Line) and layer.stroke == "faint" and glyphs.unicode and not glyphs.colour:
                layers.append(replace(layer, stroke="thin"))
            else:
                layers.append(layer)
        return Chart(self.x, self.y, tuple(layers))


def bell_layers(belief: Belief, shaded: tuple[float, float], ink: str, label: str = "") -> tuple[Layer, ...]:
    """A bell curve on its side, to stand beside a chart with the same y axis. It is shaded between two heights."""
    z = np.linspace(-4, 4, 81)
    densities = np.linspace(0.002, 1, 100)
    reach = belief.sd * np.sqrt(-2 * np.log(densities))  # from the mean to where the bell has each density
    low, high = (np.clip(belief.mean + side * reach, *shaded) for side in (-1, 1))
    return Band(densities, low, high, ink, label=label), Line(
        np.exp(-(z**2) / 2), belief.mean + belief.sd * z, "primary"
    )


def side_chart(y: Axis, *layers: Layer) -> Chart:
    """A chart for a bell curve on its side, whose lines are level with those of a `model_chart` beside it."""
    return Chart(DENSITY_AXIS, y, layers, x_labels=False, x_name=[Span("more likely →", "muted")])


def best_line(attempt: Attempt) -> GuideLine:
    """A level line at the best result so far."""
    return GuideLine("best", "╌", y=attempt.best.y, label="to beat")


def height_marks(heights: Array, ink: str) -> Marks:
    """Marks at some heights, against the axis of a `side_chart`."""
    return Marks(np.zeros(len(heights)), heights, ink, "●")


@dataclass(frozen=True)
class ChartOverScores(Chart):
    """A chart with a low one of the acquisition function under it, in one box, for screens with no room for two."""

    scores: Chart | None = None

    @classmethod
    def of(cls, chart: Chart, attempt: Attempt, name: str) -> "ChartOverScores":
        """A chart of an attempt's posterior, over its acquisition function, which the legend gives this name."""
        scores = replace(acquisition_chart(Slice(attempt.scene, ViewState()), name), x_labels=False)
        label = next(layer.label for layer in scores.layers if layer.label)
        in_legend = Line([np.nan], [np.nan], "acquisition", label=label)
        return cls(chart.x, chart.y, (*chart.layers, in_legend), legend_first=(label, "next"), scores=scores)

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The two charts, with the x axis between them."""
        assert self.scores
        lower = max(round(height * SCORE_SHARE), 1)
        return super().draw(width, height - lower, glyphs) + self.scores.draw(width, lower, glyphs)

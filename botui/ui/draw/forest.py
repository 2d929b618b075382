"""A forest plot of a choice's options: a line for each, with its name, its interval and a bar for its acquisition."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len

from botui.ui.draw.chart import Chart
from botui.ui.draw.text import Glyphs, Row, Span, fit_row, shorten

MIN_WIDTH_FOR_ESTIMATES = 70  # cells; a narrower plot leaves out the column of estimates


@dataclass(frozen=True)
class ForestRow:
    """What a forest plot shows of one option, beside its line of the chart."""

    name: Span
    estimate: str  # the option's estimate as text, such as "71 ± 4"
    loss: float  # the option's predicted mean as a loss; the lowest is drawn at the top
    acquisition: float  # the option's acquisition value, as a share of the highest


@dataclass(frozen=True)
class Forest:
    """A figure that compares the options of a choice, one on each line, with the best at the top."""

    options: list[ForestRow]  # the most relevant first, since the last are left out if lines run short
    total: int  # how many options the choice has, including those that are not in `options`
    chart: Callable[[list[int]], Chart]  # charts the options at these indices, a line for each from the bottom up
    bar_label: str  # the legend's label for the bars

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """A row for each option that fits, and then the axis, beside a count such as "20 of 300" if some do not."""
        fitting = range(len(self.options))[: max(height - 1, 1)]
        indices = sorted(fitting, key=lambda index: self.options[index].loss)
        shown = [self.options[index] for index in indices]
        count = f"{len(shown)} of {self.total:,}" if len(shown) < self.total else ""

        name_width = min(max(len(count), *(cell_len(option.name.text) for option in shown)), width * 2 // 5)
        estimate_width = max(len(option.estimate) for option in shown) + 2 if width >= MIN_WIDTH_FOR_ESTIMATES else 0
        bar_width = width // 8
        chart_width = width - name_width - estimate_width - bar_width - 2

        *chart_rows, axis_row = self.chart(indices[::-1]).draw(chart_width, len(shown) + 1, glyphs)
        rows = [
            [
                *fit_row([option.name._replace(text=shorten(option.name.text, name_width))], name_width + 1),
                *chart_row,
                Span(option.estimate.rjust(estimate_width) if estimate_width else ""),
                Span(" "),
                Span("━" * round(option.acquisition * bar_width), "acquisition"),
            ]
            for option, chart_row in zip(shown, chart_rows, strict=True)
        ]
        return [*rows, [*fit_row([Span(count, "muted")], name_width + 1), *axis_row]]

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        """The chart's legend, followed by an entry for the bars."""
        bar_entry = [Span("  ━", "acquisition"), Span(f" {self.bar_label}", "muted")]
        chart = self.chart(list(range(len(self.options))))
        return chart.legend(width - 4 - len(self.bar_label), glyphs) + bar_entry

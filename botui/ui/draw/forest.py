"""A forest plot: a line for each option, with its name, its band and a bar for its acquisition."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len

from botui.ui.draw.chart import Chart
from botui.ui.draw.text import Glyphs, Row, Span, fit, shorten

FIGURES_FROM = 70  # columns, from which on each option has its figures too


@dataclass(frozen=True)
class ForestRow:
    name: Span
    figures: str
    loss: float  # of its mean, by which the lines are sorted
    promise: float  # its acquisition, as a share of the highest


@dataclass(frozen=True)
class Forest:
    options: list[ForestRow]  # those that matter most come first, since the last may find no line
    total: int  # of the choice's options
    chart: Callable[[list[int]], Chart]  # of the options at these indices, a line each from the bottom
    bars: str  # what the bars stand for

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        indices = sorted(range(len(self.options))[: max(height - 1, 1)], key=lambda index: self.options[index].loss)
        shown = [self.options[index] for index in indices]
        count = f"{len(shown)} of {self.total:,}" if len(shown) < self.total else ""
        names = min(max(len(count), *(cell_len(each.name.text) for each in shown)), width * 2 // 5)
        figures = max(len(each.figures) for each in shown) + 2 if width >= FIGURES_FROM else 0
        bars = width // 8
        *lines, axis = self.chart(indices[::-1]).draw(width - names - figures - bars - 2, len(shown) + 1, glyphs)
        rows = [
            [
                *fit([each.name._replace(text=shorten(each.name.text, names))], names + 1),
                *line,
                Span(each.figures.rjust(figures) if figures else ""),
                Span(" "),
                Span("━" * round(each.promise * bars), "acquisition"),
            ]
            for each, line in zip(shown, lines, strict=True)
        ]
        return [*rows, [*fit([Span(count, "muted")], names + 1), *axis]]

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        bars = [Span("  ━", "acquisition"), Span(f" {self.bars}", "muted")]
        return self.chart(list(range(len(self.options)))).legend(width - 4 - len(self.bars), glyphs) + bars

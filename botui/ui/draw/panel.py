"""A figure in a box, with its title in the top edge and its legend in the bottom edge, and rows of such boxes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Protocol, runtime_checkable

from botui.ui.draw.chart import Chart
from botui.ui.draw.forest import Forest
from botui.ui.draw.text import Figure, Glyphs, Row, Span, box_edge, box_sides, fit_row, row_width

TOP_EDGE_OVERHEAD = 8  # cells of a box's top edge that go to its corners and to the spaces around its two texts
MIN_TITLE_WIDTH = 5  # cells; a title that would be cut shorter than this is dropped in favour of the caption
MIN_SECOND_PANEL_HEIGHT = 7  # lines that must be left for a panel to be worth drawing under another


@runtime_checkable
class Draggable(Protocol):
    """A figure in which the pointer can move something from side to side. Its panel must have no box."""

    def grab(self, column: int, line: int, width: int, height: int) -> Callable[[int], str] | None:
        """For a drag that begins at this cell, the function from the pointer's column to an action, if there is one."""


@dataclass(frozen=True)
class Panel:
    """What one pane of the screen shows: a figure, the texts in its box, and how it shares the screen's height."""

    title: Row
    figure: Figure
    corner: Row = field(default_factory=list)  # text at the right end of the top edge
    caption: Row = field(default_factory=list)  # text that follows the title, and stays when the title must be cut
    weight: int = 1  # the panel's share of the height, or in a `PanelRow` of the width, relative to the others
    has_cursor: bool = False  # whether the cursor can stand on the panel's chart
    lines: int | None = None  # a fixed height for the figure, which then replaces `weight`
    legend: Row = field(default_factory=list)  # the legend of a figure that makes none itself
    optional: bool = False  # whether the panel is left out on a low screen
    below: "Panel | None" = None  # a second panel, which gets the lines that the figure leaves, if those are enough
    has_box: bool = True  # False for a figure that draws boxes of its own

    def draw(self, width: int, height: int, glyphs: Glyphs, boxed: bool = True) -> list[Row]:
        """The figure in its box, or the bare figure if `boxed` is false."""
        if isinstance(self.figure, PanelRow):
            return self.figure.draw(width, height, glyphs, boxed)
        if not (boxed and self.has_box):
            return self.figure.draw(width, height, glyphs)
        inner_height = height - 2
        rows = self.figure.draw(width - 4, inner_height, glyphs)
        lines_left = inner_height - len(rows)
        if self.below and lines_left >= MIN_SECOND_PANEL_HEIGHT:
            return self._in_box(rows, width, glyphs) + self.below.draw(width, lines_left, glyphs)
        padded = rows + [[]] * height
        return self._in_box(padded[:inner_height], width, glyphs)

    def locate(self, column: int, line: int, width: int, height: int, boxed: bool) -> tuple[float, float] | None:
        """The shares of the chart's x and y axes at a cell of the panel, or None if the cursor cannot stand there."""
        if isinstance(self.figure, PanelRow):
            return self.figure.locate(column, line, width, height, boxed)
        if not (self.has_cursor and isinstance(self.figure, Chart)):
            return None
        if boxed:
            return self.figure.locate(column - 2, line - 1, width - 4, height - 2)
        return self.figure.locate(column, line, width, height)

    def grab(self, column: int, line: int, width: int, height: int) -> Callable[[int], str] | None:
        """What `Draggable.grab` gives for the panel's figure, or None if that has nothing to drag."""
        return self.figure.grab(column, line, width, height) if isinstance(self.figure, Draggable) else None

    def _in_box(self, rows: list[Row], width: int, glyphs: Glyphs) -> list[Row]:
        """The figure's rows inside a box, which has the title in its top edge and the legend in its bottom edge."""
        legend = self.figure.legend(width - 6, glyphs) if isinstance(self.figure, Chart | Forest) else self.legend
        top = box_edge("╭╮", self._heading(width), self.corner, width)
        bottom = box_edge("╰╯", [], legend, width)
        return [top, *(box_sides(row, width) for row in rows), bottom]

    def _heading(self, width: int) -> Row:
        """The title and its caption, for a box of this width. The title is cut or dropped to keep the caption whole."""
        room = width - TOP_EDGE_OVERHEAD - row_width(self.corner) - row_width(self.caption)
        if not self.caption or row_width(self.title) <= room:
            return self.title + self.caption
        if room >= MIN_TITLE_WIDTH:
            return fit_row(self.title, room) + self.caption
        first, *rest = self.caption
        return [first._replace(text=first.text.lstrip()), *rest]


@dataclass(frozen=True)
class PanelRow:
    """A figure of panels side by side. Each panel has its own box, so the row as a whole has none."""

    panels: Sequence[Panel]

    def draw(self, width: int, height: int, glyphs: Glyphs, boxed: bool = True) -> list[Row]:
        """Every panel in its place."""
        lines: list[Row] = [[] for _ in range(height)]
        for panel, columns in self._places(width, boxed):
            rows = panel.draw(len(columns), height, glyphs, boxed) + [[]] * height
            for line, row in zip(lines, rows, strict=False):
                line.extend([Span(" " * (columns.start - row_width(line))), *fit_row(row, len(columns))])
        return lines

    def locate(self, column: int, line: int, width: int, height: int, boxed: bool) -> tuple[float, float] | None:
        """What `Panel.locate` gives for the panel at a cell of the row, or None if there is no panel there."""
        for panel, columns in self._places(width, boxed):
            if column in columns and 0 <= line < height:
                return panel.locate(column - columns.start, line, len(columns), height, boxed)
        return None

    def _places(self, width: int, boxed: bool) -> Iterator[tuple[Panel, range]]:
        """Each panel with the columns that it covers. Panels without boxes stand a column apart."""
        gap = 0 if boxed else 1
        for panel, columns in zip(self.panels, divide(width + gap, [each.weight for each in self.panels]), strict=True):
            yield panel, range(columns.start, columns.stop - gap)


def side_by_side(panels: Sequence[Panel]) -> Panel:
    """One panel made of several side by side. The cursor can stand on any of their charts that `has_cursor`."""
    return Panel([], PanelRow(panels), has_cursor=any(panel.has_cursor for panel in panels))


def divide(cells: int, weights: Sequence[int]) -> list[range]:
    """Consecutive stretches that share this many cells in proportion to the weights."""
    edges = [0, *(cells * so_far // sum(weights) for so_far in accumulate(weights))]
    return [range(start, stop) for start, stop in pairwise(edges)]

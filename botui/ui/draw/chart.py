"""Charts as rows of text: a canvas, with its axes, labels and legend."""

import math
from dataclasses import dataclass, field

import numpy as np
from rich.cells import cell_len

from botui.ui.draw.axis import Axis, Ticks, ticks
from botui.ui.draw.canvas import STROKES, Canvas, heat_cells, in_reach, middles, stroke_of
from botui.ui.draw.layers import Area, Band, GuideLine, Heat, Layer, Line, Marks, Numbers, Stairs, Tag
from botui.ui.draw.text import Glyphs, Row, Span, fit, length, shorten

NAME_ROOM = 7  # cells that it takes to make out an option's name
SCALE_WIDTH = 11  # of the colour scale beside a heat map, at least


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    x_labels: bool = True  # off where the chart below carries the shared axis
    y_labels: bool = True
    x_name: Row = field(default_factory=list)  # centred under the axis
    chief: tuple[str, ...] = ()  # the labels that come first in the legend

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        left, columns, lines = self._canvas(width, height)
        x, y = self._ticks(columns, lines)
        cells = Canvas(x.axis, y.axis, columns, lines, glyphs)
        for layer in self.layers:
            if isinstance(layer, Band):
                cells.shade(layer)
            elif isinstance(layer, Area):
                cells.fill(layer)
            elif isinstance(layer, Heat):
                cells.heat(layer, self.x, self.y)
        cells.overlay([layer for layer in self.layers if isinstance(layer, Line | Stairs | Marks | GuideLine)])
        for layer in self.layers:
            if isinstance(layer, Tag):
                cells.tag(layer)
            elif isinstance(layer, Numbers):
                cells.number(layer)
        rows = cells.rows()
        if self.y_labels:
            labels = {cell: shorten(label, left - 1) for cell, label in y.labels.items()} if y.axis.names else y.labels
            rows = [_labelled(labels.get(lines - 1 - line, ""), row, left, columns) for line, row in enumerate(rows)]
        if heat := self._heat(width):
            rows = [row + key for row, key in zip(rows, _colour_scale(heat.scale, lines, glyphs), strict=True)]
        indent = Span(" " * (left + (columns - length(self.x_name)) // 2))
        name = [[indent, *self.x_name]] if self._is_named(height) else []
        return rows + _x_labels(x, left, columns, height - lines - len(name)) + name

    def locate(self, column: int, line: int, width: int, height: int) -> tuple[float, float] | None:
        """The shares of the two axes in the middle of a cell."""
        left, columns, lines = self._canvas(width, height)
        if not (0 <= column - left < columns and 0 <= line < lines):
            return None
        x, y = self._ticks(columns, lines)
        across = self.x.share(x.axis.value(middles(columns)))[column - left]
        up = self.y.share(y.axis.value(middles(lines)))[-1 - line]
        return float(np.clip(across, 0, 1)), float(np.clip(up, 0, 1))

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        """As many entries as fit, of the layers that have anything in them. Dimmed ones come last."""
        row: Row = []
        labelled = {layer.label: layer for layer in self.layers if layer.label and _shows(layer, glyphs)}
        labels = sorted(labelled, key=lambda label: getattr(labelled[label], "ink", "") == "muted")
        for label in dict.fromkeys([*self.chief, *labels]):
            if layer := labelled.get(label):
                entry = [Span("  " if row else ""), _key(layer, glyphs), Span(f" {layer.label}", "muted")]
                row += entry if length(row + entry) <= width else []
        return row

    def _heat(self, width: int) -> Heat | None:
        return next((layer for layer in self.layers if isinstance(layer, Heat) and width >= 36), None)

    def _is_named(self, height: int) -> bool:
        return bool(self.x_name) and height >= 5

    def _canvas(self, width: int, height: int) -> tuple[int, int, int]:
        """Numbers on the y axis have one width, so that charts above one another share their columns."""
        left = max(7, min(max(map(cell_len, self.y.names), default=0) + 1, width // 3)) * self.y_labels
        columns = max(width - left, 1)
        if heat := self._heat(width):  # its labels depend on the lines, and those on the columns, so both are tried
            scales = (ticks(heat.scale, max(height - below, 1), across=False) for below in (1, 2))
            columns = max(columns - max([SCALE_WIDTH, *(4 + len(t) for s in scales for t in s.labels.values())]), 1)
        crowded = height >= 5 and len(self.x.names) * (max(map(len, self.x.names), default=0) + 2) > columns
        return left, columns, max(height - self.x_labels * (1 + crowded) - self._is_named(height), 1)

    def _ticks(self, columns: int, lines: int) -> tuple[Ticks, Ticks]:
        y = ticks(self.y, lines, across=False) if self.y_labels else Ticks(self.y, {}, lines)
        return ticks(self.x, columns, across=True), y


def _shows(layer: Layer, glyphs: Glyphs) -> bool:
    if isinstance(layer, Marks):
        return bool(np.any(~np.isnan(layer.x) & ~np.isnan(layer.y)))
    if isinstance(layer, Area):
        return glyphs.colour or layer.barred
    return isinstance(layer, GuideLine) or (not isinstance(layer, Heat) and bool(np.size(layer.x)))


def _key(layer: Layer, glyphs: Glyphs) -> Span:
    """What stands for a layer in the legend."""
    match layer:
        case Marks() | GuideLine():
            return Span(layer.glyph, layer.ink)
        case Line():
            return Span(STROKES[stroke_of(layer, glyphs)][not glyphs.unicode], layer.ink)
        case Stairs():
            return Span("╌" if layer.dashed else "─", layer.ink)
        case Band() | Area() if glyphs.colour:
            return Span("▆", layer.ink)
    return Span("╱" if isinstance(layer, Area) else "░", "muted")


def _labelled(label: str, row: Row, left: int, columns: int) -> Row:
    """A label that is too long for the margin runs on over the canvas: a cut number would be a wrong one."""
    axis = "┤" if label else "│"
    margin = [Span(" " * (left - 1 - cell_len(label)) + shorten(label, 20) + axis, "muted")]
    extra = length(margin) - left
    while extra > 0 and row:
        first, *row = row
        if uncovered := first.text[extra:]:
            row.insert(0, first._replace(text=uncovered))
        extra -= len(first.text)
    return fit(margin + row, left + columns)


def _x_labels(x: Ticks, left: int, columns: int, lines: int) -> list[Row]:
    """The labels sit in the axis. Options' names take turns between two lines, if there are two, or are thinned out."""
    labels = list(x.labels.items())
    if x.axis.names and lines:
        longest = min(max(map(cell_len, x.axis.names)) + 1, NAME_ROOM)
        stride = math.ceil(longest / (x.gap * lines))
        labels = [(column, shorten(name, x.gap * stride * lines - 1)) for column, name in labels[::stride]]
    rows = []
    for line in range(lines):
        row = ""
        rule = " " if line else "─"
        for column, label in labels[line::lines]:
            # Only a name is ever too long to be centred at an end.
            start = max(min(column - (cell_len(label) - 1) // 2, columns - cell_len(label)), 0)
            if (room := start - cell_len(row)) > 0 or not row:
                row += _rule(rule, room, after_label=bool(row), before_label=True) + label
        row += _rule(rule, columns - cell_len(row), after_label=bool(row), before_label=False)
        rows.append(fit([Span((("" if line else "└").rjust(left) if left else "") + row, "muted")], left + columns))
    return rows


def _rule(glyph: str, width: int, after_label: bool, before_label: bool) -> str:
    """A stretch of the axis, with a space beside each label."""
    return (" " * after_label + glyph * (width - after_label - before_label) + " " * before_label)[: max(width, 0)]


def _colour_scale(scale: Axis, lines: int, glyphs: Glyphs) -> list[Row]:
    y = ticks(scale, lines, across=False)
    shares = scale.share(y.axis.value(middles(2 * lines)))[::-1]
    shares[~in_reach(shares)] = np.nan
    cells = zip(*heat_cells(shares[::2], shares[1::2], glyphs), strict=True)
    reached = in_reach(scale.share(y.axis.value(middles(lines))))
    labels = {lines - 1 - cell: label for cell, label in y.labels.items() if reached[cell]}
    return [
        [Span(" "), Span(2 * str(glyph), ink, paper), Span(f" {labels.get(line, '')}", "muted")]
        for line, (glyph, ink, paper) in enumerate(cells)
    ]

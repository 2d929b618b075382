"""A chart as rows of text: the canvas, with the axes' labels around it, a heat map's colour scale, and the legend."""

import math
from dataclasses import dataclass, field

import numpy as np
from rich.cells import cell_len

from botui.ui.draw.axis import Axis, Ticks, cell_middles, overlaps_axis, place_ticks
from botui.ui.draw.canvas import Canvas, heat_cells
from botui.ui.draw.layers import Area, Band, GuideLine, Heat, Layer, Line, Marks, Overlay, PointNumbers, StepLine, Tag
from botui.ui.draw.text import HEAT_SHADES, Glyphs, Row, Span, fit_row, row_width, shorten

Y_MARGIN = 7  # cells for the y axis and its numbers. It is fixed, so that stacked charts share their columns
MAX_Y_LABEL_WIDTH = 20  # cells, for a label that runs on over the canvas
LEGIBLE_NAME_WIDTH = 7  # cells that it takes to make out an option's name on the x axis
MIN_COLOUR_SCALE_WIDTH = 11  # cells for the colour scale beside a heat map, with its labels
MIN_WIDTH_FOR_COLOUR_SCALE = 36  # cells; a narrower chart leaves out its colour scale
MIN_HEIGHT_FOR_EXTRA_LINES = 5  # lines; a lower chart has neither the x axis's name nor a second line of labels


@dataclass(frozen=True)
class Chart:
    """A figure of some layers, drawn against two axes."""

    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    x_labels: bool = True  # whether the x axis shows; it need not if the chart below has the same one
    y_labels: bool = True  # whether the y axis shows
    y_numbers: bool = True  # whether the y axis has numbers, if it shows
    x_name: Row = field(default_factory=list)  # the x axis's name, which is centred under it
    legend_first: tuple[str, ...] = ()  # the labels of the layers that come first in the legend

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The canvas with its axes. The legend is separate, since it goes in the panel's bottom edge."""
        margin, columns, lines = self._layout(width, height)
        x_ticks, y_ticks = self._ticks(columns, lines)
        canvas = Canvas(x_ticks.axis, y_ticks.axis, columns, lines, glyphs)
        self._paint(canvas)
        rows = canvas.rows()
        if self.y_labels:
            rows = _with_y_axis(rows, y_ticks, margin, columns)
        if heat := self._heat_with_scale(width):
            rows = [row + key for row, key in zip(rows, _colour_scale_rows(heat, lines, glyphs), strict=True)]
        name_rows = []
        if self._shows_x_name(height):
            indent = margin + (columns - row_width(self.x_name)) // 2
            name_rows.append([Span(" " * indent), *self.x_name])
        return rows + _x_axis_rows(x_ticks, margin, columns, height - lines - len(name_rows)) + name_rows

    def draw_bare(self, columns: int, lines: int, glyphs: Glyphs) -> list[Row]:
        """The canvas alone, whose edges are the very ends of the axes."""
        canvas = Canvas(self.x, self.y, columns, lines, glyphs)
        self._paint(canvas)
        return canvas.rows()

    def locate(self, column: int, line: int, width: int, height: int) -> tuple[float, float] | None:
        """The shares of the x and y axes at a cell of the chart as drawn at this size, or None outside the canvas."""
        margin, columns, lines = self._layout(width, height)
        if not (0 <= column - margin < columns and 0 <= line < lines):
            return None
        x_ticks, y_ticks = self._ticks(columns, lines)
        x_share = self.x.share(x_ticks.axis.value_at(cell_middles(columns)))[column - margin]
        y_share = self.y.share(y_ticks.axis.value_at(cell_middles(lines)))[-1 - line]
        return float(np.clip(x_share, 0, 1)), float(np.clip(y_share, 0, 1))

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        """A symbol and a label for as many of the labelled, visible layers as fit. Those in muted ink come last."""
        layers = {layer.label: layer for layer in self.layers if layer.label and _belongs_in_legend(layer, glyphs)}
        muted_last = sorted(layers, key=lambda label: getattr(layers[label], "ink", "") == "muted")
        has_heat = glyphs.colour and self._heat_with_scale(width)  # on whose vivid parts, marks change colour
        row: Row = []
        for label in dict.fromkeys([*self.legend_first, *muted_last]):
            if label in layers:
                symbol = _legend_symbol(layers[label], glyphs)
                on_vivid = [Span(" "), Span(symbol.text, "background", f"heat{HEAT_SHADES - 1}")] if has_heat else []
                entry = [Span("  " if row else ""), symbol, *on_vivid, Span(f" {label}", "muted")]
                if row_width(row + entry) <= width:
                    row += entry
        return row

    def _paint(self, canvas: Canvas) -> None:
        """Paint the layers on the canvas: first the shading, then lines and marks, and last the text."""
        for layer in self.layers:
            if isinstance(layer, Band):
                canvas.paint_band(layer)
            elif isinstance(layer, Area):
                canvas.paint_area(layer)
            elif isinstance(layer, Heat):
                canvas.paint_heat(layer, self.x, self.y)
        canvas.paint_overlays([layer for layer in self.layers if isinstance(layer, Overlay)])
        for layer in self.layers:
            if isinstance(layer, Tag):
                canvas.write_tag(layer)
            elif isinstance(layer, PointNumbers):
                canvas.write_numbers(layer)

    def _layout(self, width: int, height: int) -> tuple[int, int, int]:
        """The width of the margin left of the canvas, and the canvas's columns and lines, in a chart of this size."""
        margin = 0
        if self.y_labels:
            longest_y_name = max(map(cell_len, self.y.names), default=0)
            margin = max(Y_MARGIN, min(longest_y_name + 1, width // 3))
        columns = max(width - margin, 1)
        if heat := self._heat_with_scale(width):
            columns = max(columns - _colour_scale_width(heat.scale, height), 1)
        lines = height - 1 if self._shows_x_name(height) else height
        if self.x_labels:
            longest_x_name = max(map(len, self.x.names), default=0)
            is_crowded = len(self.x.names) * (longest_x_name + 2) > columns
            lines -= 2 if is_crowded and height >= MIN_HEIGHT_FOR_EXTRA_LINES else 1
        return margin, columns, max(lines, 1)

    def _ticks(self, columns: int, lines: int) -> tuple[Ticks, Ticks]:
        """The ticks of the x and the y axis on a canvas of this size. A y axis without labels is not widened."""
        has_ticks = self.y_labels and self.y_numbers
        y_ticks = place_ticks(self.y, lines, horizontal=False) if has_ticks else Ticks(self.y, labels={}, gap=lines)
        return place_ticks(self.x, columns, horizontal=True), y_ticks

    def _heat_with_scale(self, width: int) -> Heat | None:
        """The chart's heat map, if it has one and is wide enough to show its colour scale beside it."""
        if width < MIN_WIDTH_FOR_COLOUR_SCALE:
            return None
        return next((layer for layer in self.layers if isinstance(layer, Heat)), None)

    def _shows_x_name(self, height: int) -> bool:
        """Whether the x axis has a name, and a chart of this height has a line to spare for it."""
        return bool(self.x_name) and height >= MIN_HEIGHT_FOR_EXTRA_LINES


def _belongs_in_legend(layer: Layer, glyphs: Glyphs) -> bool:
    """Whether a layer has anything to show on this terminal. A heat map is left out, since it has its colour scale."""
    match layer:
        case Marks():
            return bool(np.any(~np.isnan(layer.x) & ~np.isnan(layer.y)))
        case Area():
            return glyphs.colour or layer.ruled_out
        case GuideLine():
            return True
        case Heat():
            return False
    return bool(np.size(layer.x))


def _legend_symbol(layer: Layer, glyphs: Glyphs) -> Span:
    """The character that stands for a layer in the legend."""
    match layer:
        case Marks() | GuideLine():
            return Span(layer.glyph, layer.ink)
        case Line():
            return Span(layer.symbol(glyphs), layer.ink)
        case StepLine():
            return Span("╌" if layer.dashed else "─", layer.ink)
        case Band() | Area() if glyphs.colour:
            return Span("▆", layer.ink)
    return Span("╱" if isinstance(layer, Area) else "░", "muted")


def _with_y_axis(rows: list[Row], ticks: Ticks, margin: int, columns: int) -> list[Row]:
    """The canvas's rows with the y axis and its labels on their left.

    An option's name is shortened to fit the margin. A number runs on over the canvas, since cut it would be wrong.
    """
    labelled = []
    for line, row in enumerate(rows):
        label = ticks.labels.get(len(rows) - 1 - line, "")
        if ticks.axis.names:
            label = shorten(label, margin - 1)
        indent = " " * (margin - 1 - cell_len(label))
        prefix = [Span(indent + shorten(label, MAX_Y_LABEL_WIDTH) + ("┤" if label else "│"), "muted")]
        labelled.append(fit_row(prefix + _without_start(row, row_width(prefix) - margin), margin + columns))
    return labelled


def _without_start(row: Row, characters: int) -> Row:
    """The row without this many of its first characters."""
    while characters > 0 and row:
        first, *row = row
        if rest := first.text[characters:]:
            row.insert(0, first._replace(text=rest))
        characters -= len(first.text)
    return row


def _x_axis_rows(ticks: Ticks, margin: int, columns: int, lines: int) -> list[Row]:
    """The x axis on this many lines, with its labels set into the rule.

    Options' names take turns between the lines, and some are left out if the rest would be too short to read.
    """
    labels = list(ticks.labels.items())
    if ticks.axis.names and lines:
        wanted_width = min(max(map(cell_len, ticks.axis.names)) + 1, LEGIBLE_NAME_WIDTH)
        stride = math.ceil(wanted_width / (ticks.gap * lines))
        labels = [(column, shorten(name, ticks.gap * stride * lines - 1)) for column, name in labels[::stride]]
    rows = []
    for line in range(lines):
        corner = "└" if line == 0 and margin else ""
        text = labelled_rule(labels[line::lines], columns, glyph="─" if line == 0 else " ")
        rows.append(fit_row([Span(corner.rjust(margin) + text, "muted")], margin + columns))
    return rows


def labelled_rule(labels: list[tuple[int, str]], width: int, glyph: str) -> str:
    """A line of `glyph`s with each label centred on its column. A label that would touch the last one is left out."""
    text = ""
    for column, label in labels:
        centred = column - (cell_len(label) - 1) // 2
        start = max(min(centred, width - cell_len(label)), 0)  # only a name is ever too long to be centred at an end
        gap = start - cell_len(text)
        if gap > 0 or not text:
            text += _rule_between(glyph, gap, after_label=bool(text), before_label=True) + label
    return text + _rule_between(glyph, width - cell_len(text), after_label=bool(text), before_label=False)


def _rule_between(glyph: str, width: int, after_label: bool, before_label: bool) -> str:
    """A stretch of the x axis's rule, `width` cells long, with a space at each end that meets a label."""
    start = " " if after_label else ""
    end = " " if before_label else ""
    return (start + glyph * (width - len(start) - len(end)) + end)[: max(width, 0)]


def _colour_scale_width(scale: Axis, height: int) -> int:
    """The cells to keep for the colour scale, with its labels, beside a chart of this height.

    The labels depend on the canvas's lines, and those depend on this width, so both likely numbers of lines are tried.
    """
    options = (place_ticks(scale, max(height - lines_below, 1), horizontal=False) for lines_below in (1, 2))
    longest_label = max((len(label) for ticks in options for label in ticks.labels.values()), default=0)
    return max(MIN_COLOUR_SCALE_WIDTH, 4 + longest_label)


def _colour_scale_rows(heat: Heat, lines: int, glyphs: Glyphs) -> list[Row]:
    """A heat map's colour scale: an upright strip of its colours, with labels on the right."""
    scale = heat.scale
    ticks = place_ticks(scale, lines, horizontal=False)
    shares = heat.vividness(ticks.axis.value_at(cell_middles(2 * lines)))[::-1]  # of half cells, from the top
    shares[~overlaps_axis(shares)] = np.nan
    cells = zip(*heat_cells(shares[::2], shares[1::2], glyphs), strict=True)
    is_coloured = overlaps_axis(scale.share(ticks.axis.value_at(cell_middles(lines))))
    labels = {lines - 1 - cell: label for cell, label in ticks.labels.items() if is_coloured[cell]}
    return [
        [Span(" "), Span(2 * str(glyph), ink, paper), Span(f" {labels.get(line, '')}", "muted")]
        for line, (glyph, ink, paper) in enumerate(cells)
    ]

"""Charts as rows of text. The only importer of plotext, whose figure is global: call it from one thread.

plotext draws the curves, marks and rules. It gets only whole dot positions inside the canvas, because it
hangs on a far-off point and raises on an infinite one. Shading is painted behind its output as cell
backgrounds, since a band made of markers would hide the curves.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import plotext
from numpy.typing import NDArray
from rich.cells import cell_len

from botui.core.arrays import Array, Mask
from botui.ui.draw.axis import Axis
from botui.ui.draw.chart import SHADES, Band, Heat, Layer, Line, Marks, Rule
from botui.ui.draw.text import Glyphs, Row, Span, fit, length, shorten
from botui.ui.draw.ticks import Ticks, ticks

EIGHTHS = np.array(list(" ▁▂▃▄▅▆▇█"))
STROKES = {"thick": "━*", "thin": "─+", "dashed": "╌-", "dotted": "┈."}  # in the legend, and without braille
DASHES = {"dashed": (7, 4), "dotted": (3, 1)}  # dots in a period, and how many of them are drawn
NAME_ROOM = 7  # cells that it takes to make out an option's name
SCALE_WIDTH = 11  # of the colour scale beside a heat map, at least


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    x_labels: bool = True  # off where the chart below carries the shared axis
    y_labels: bool = True

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        left, columns, lines = self._canvas(width, height)
        x, y = self._ticks(columns, lines)
        cells = _Cells(x.axis, y.axis, columns, lines, glyphs)
        for layer in self.layers:
            if isinstance(layer, Band):
                cells.shade(layer)
            elif isinstance(layer, Heat):
                cells.heat(layer, self.x, self.y)
        cells.overlay([layer for layer in self.layers if isinstance(layer, Line | Marks | Rule)])
        rows = cells.rows()
        if self.y_labels:
            rows = [_labelled(y.labels.get(lines - 1 - line, ""), row, left, columns) for line, row in enumerate(rows)]
        if heat := self._heat(width):
            rows = [row + key for row, key in zip(rows, _colour_scale(heat.scale, lines, glyphs), strict=True)]
        return rows + _x_labels(x, left, columns, height - lines)

    def locate(self, column: int, line: int, width: int, height: int) -> tuple[float, float] | None:
        """The shares of the two axes in the middle of a cell."""
        left, columns, lines = self._canvas(width, height)
        if not (0 <= column - left < columns and 0 <= line < lines):
            return None
        x, y = self._ticks(columns, lines)
        across = self.x.share(x.axis.value(_middles(columns)))[column - left]
        up = self.y.share(y.axis.value(_middles(lines)))[-1 - line]
        return float(np.clip(across, 0, 1)), float(np.clip(up, 0, 1))

    def legend(self, width: int, glyphs: Glyphs) -> Row:
        """As many entries as fit, of the layers that have anything in them. Dimmed ones come last."""
        row: Row = []
        for layer in sorted(self.layers, key=lambda layer: getattr(layer, "ink", "") == "muted"):
            if layer.label and not isinstance(layer, Heat) and _has_points(layer):
                glyph = "░▆"[glyphs.colour]
                if isinstance(layer, Line):
                    glyph = STROKES[_stroke(layer, glyphs)][not glyphs.unicode]
                ink = "muted" if isinstance(layer, Band) and not glyphs.colour else layer.ink
                entry = [Span("  " * bool(row) + getattr(layer, "glyph", glyph), ink), Span(f" {layer.label}", "muted")]
                row += entry if length(row + entry) <= width else []
        return row

    def _heat(self, width: int) -> Heat | None:
        return next((layer for layer in self.layers if isinstance(layer, Heat) and width >= 36), None)

    def _canvas(self, width: int, height: int) -> tuple[int, int, int]:
        """The y labels have one width, so that charts above one another share their columns."""
        left = 7 * self.y_labels
        columns = max(width - left, 1)
        if heat := self._heat(width):  # its labels depend on the lines, and those on the columns, so both are tried
            scales = (ticks(heat.scale, max(height - below, 1), across=False) for below in (1, 2))
            columns = max(columns - max([SCALE_WIDTH, *(4 + len(t) for s in scales for t in s.labels.values())]), 1)
        crowded = height >= 5 and len(self.x.names) * (max(map(len, self.x.names), default=0) + 2) > columns
        return left, columns, max(height - self.x_labels * (1 + crowded), 1)

    def _ticks(self, columns: int, lines: int) -> tuple[Ticks, Ticks]:
        y = ticks(self.y, lines, across=False) if self.y_labels else Ticks(self.y, {}, lines)
        return ticks(self.x, columns, across=True), y


class _Cells:
    """The canvas: a glyph, an ink and a paper for each cell, the top line first."""

    def __init__(self, x: Axis, y: Axis, columns: int, lines: int, glyphs: Glyphs) -> None:
        self.x, self.y, self.columns, self.lines, self.glyphs = x, y, columns, lines, glyphs
        self.glyph = np.full((lines, columns), " ")
        self.ink = np.full((lines, columns), "", object)
        self.paper = np.full((lines, columns), "background", object)
        self.behind = self.paper.copy()  # the paper of a cell that something is drawn over

    def shade(self, band: Band) -> None:
        x, centres = self.x.share(band.x), _middles(self.columns)
        ends = [np.clip(self.y.share(end), -1, 2) * self.lines + np.zeros(len(x)) for end in (band.low, band.high)]
        if band.bars:
            gaps = np.abs(np.arange(self.columns)[:, None] - _cell(x, self.columns))
            inside = gaps.min(axis=1) <= min(2, self.columns // (4 * len(x)))
            low, high = (np.where(inside, end[gaps.argmin(axis=1)], np.nan) for end in ends)
        else:
            inside = np.abs(centres - centres.clip(x[0], x[-1])) < 0.5 / self.columns
            low, high = (np.where(inside, np.interp(centres, x, end), np.nan) for end in ends)
        floor = np.arange(self.lines)[::-1, None]
        bottom, top = (np.rint(8 * np.clip(np.nan_to_num(end) - floor, 0, 1)).astype(int) for end in (low, high))
        covered = top - bottom >= 4
        if not self.glyphs.colour:
            self.glyph[covered], self.ink[covered] = "░", "faint"
            return
        # Blocks grow from a cell's floor only, so the band's lower edge is drawn in negative.
        lower, upper = (top == 8) & (bottom < 8) | covered & (bottom > 0), (bottom == 0) & (top > 0) & (top < 8)
        self.glyph[upper], self.ink[upper] = EIGHTHS[top[upper]], band.ink
        self.glyph[lower], self.ink[lower], self.paper[lower] = EIGHTHS[bottom[lower]], "background", band.ink
        self.behind[top - bottom > 4] = band.ink

    def heat(self, heat: Heat, x: Axis, y: Axis) -> None:
        """Its grid spans these axes, which may end before the canvas does."""
        across = x.share(self.x.value(_middles(self.columns)))
        up = y.share(self.y.value(_middles(2 * self.lines)))[::-1]
        rows, columns = heat.values.shape
        shares = heat.scale.share(heat.values[np.ix_(_cell(up, rows), _cell(across, columns))])
        shares[~_reached(up)], shares[:, ~_reached(across)] = np.nan, np.nan
        self.glyph, self.ink, self.paper = _heat_cells(shares[::2], shares[1::2], self.glyphs)
        self.behind = np.full_like(self.paper, "background")  # so that a mark stands out on any shade

    def overlay(self, layers: list[Line | Marks | Rule]) -> None:
        canvas = _bare_canvas(self.columns, self.lines)
        layers = sorted(layers, key=lambda layer: (Rule, Line, Marks).index(type(layer)))
        for index, (_, marker, dots) in enumerate(drawn := list(self._dots(layers))):
            across, up = dots.shape
            if dots.any():  # the colour number only carries the layer's index through plotext
                xs, ys = np.argwhere(dots).T / [[max(across - 1, 1)], [max(up - 1, 1)]]
                plotext.scatter(xs.tolist(), ys.tolist(), marker=marker, color=16 + index)
        # plotext.build() would join these cells into text with colour codes, only for them to be taken apart again.
        canvas.build_plot()
        for line, (markers, colours) in enumerate(zip(canvas.matrix.marker, canvas.matrix.fullground, strict=True), 1):
            if columns := [column for column, marker in enumerate(markers) if marker != " "]:
                self.glyph[-line, columns] = [markers[column] for column in columns]
                self.ink[-line, columns] = [drawn[colours[column] - 16][0] for column in columns]
                self.paper[-line, columns] = self.behind[-line, columns]

    def rows(self) -> list[Row]:
        """Neighbours merge where they can, since every change of colour costs some forty bytes over a link."""
        rows = []
        for cells in zip(self.glyph.tolist(), self.ink.tolist(), self.paper.tolist(), strict=True):
            runs: list[list[str]] = []
            for (ink, paper), run in groupby(zip(*cells, strict=True), key=lambda cell: cell[1:]):
                text = "".join([cell[0] for cell in run])
                if runs and runs[-1][2] == paper and (text.isspace() or runs[-1][1] == ink or runs[-1][0].isspace()):
                    runs[-1][:2] = runs[-1][0] + text, runs[-1][1] if text.isspace() else ink
                else:
                    runs.append([text, ink, paper])
            rows.append([Span(text, ink or "line", paper) for text, ink, paper in runs])
        return rows

    def _dots(self, layers: list[Line | Marks | Rule]) -> Iterator[tuple[str, str, Mask]]:
        """Inks and markers, each with its dots by column and line.

        A cell has one ink. So that neither of two curves is cut, the cells that they share get a blend of theirs.
        """
        curves: list[tuple[str, Mask]] = []
        for layer in layers:
            marker, x, y = self._points(layer)
            across, up = (2 * self.columns, 4 * self.lines) if marker == "braille" else (self.columns, self.lines)
            inside = (np.abs(x - 0.5) <= 0.5 + 1e-9) & (np.abs(y - 0.5) <= 0.5 + 1e-9)
            dots = np.zeros((across, up), bool)
            dots[_cell(x[inside], across), _cell(y[inside], up)] = True
            yield layer.ink, marker, dots
            if isinstance(layer, Line) and marker == "braille" and layer.stroke != "faint":
                for ink, under in curves:
                    yield f"{layer.ink}+{ink}", marker, (dots | under) & _whole_cells(dots) & _whole_cells(under)
                curves.append((layer.ink, dots))

    def _points(self, layer: Line | Marks | Rule) -> tuple[str, Array, Array]:
        """A layer's marker, and its points as shares of the axes."""
        if isinstance(layer, Rule):
            along = np.linspace(0, 1, 2 * max(self.columns, self.lines))
            if layer.x is not None:
                return layer.glyph, self.x.share(np.full(len(along), layer.x)), along
            return layer.glyph, along, self.y.share(np.full(len(along), layer.y))
        x, y = self.x.share(layer.x), self.y.share(layer.y)
        if isinstance(layer, Marks):  # a mark beyond an edge stays on it
            return layer.glyph, np.clip(x, 0, 1), np.clip(y, 0, 1)
        stroke = _stroke(layer, self.glyphs)
        x, y = _trace(x, y, 2 * self.columns, 4 * self.lines, stroke)
        if not self.glyphs.unicode:
            return STROKES[stroke][1], x, y
        if stroke == "thick":
            x, y = np.r_[x, x], np.r_[y - 0.125 / self.lines, y + 0.125 / self.lines]
        return "braille", x, y


def _bare_canvas(columns: int, lines: int) -> Any:
    """plotext's canvas, bare and over the unit square. Its clear_figure would cost a tenth of a repaint."""
    plotext.clear_data()
    plotext.theme("clear")
    plotext.frame(False)
    for labels, limits in (plotext.xticks, plotext.xlim), (plotext.yticks, plotext.ylim):
        labels([])
        limits(0, 1)
    plotext.active().monitor.set_size([columns, lines])
    return plotext.active().monitor


def _has_points(layer: Line | Marks | Rule | Band) -> bool:
    if isinstance(layer, Marks):
        return bool(np.any(~np.isnan(layer.x) & ~np.isnan(layer.y)))
    return isinstance(layer, Rule) or bool(np.size(layer.x))


def _stroke(line: Line, glyphs: Glyphs) -> str:
    """A faint line differs from a thin one by its colour, or else by its shape."""
    if line.stroke == "faint":
        return "thin" if glyphs.colour else "dotted"
    return line.stroke


def _cell(shares: Array, count: int) -> NDArray[np.int_]:
    return np.clip(shares * count + 1e-9, 0, count - 1).astype(int)  # on a border, rounding errors must not decide


def _whole_cells(dots: Mask) -> Mask:
    """Every dot of the braille cells that have any."""
    cells = dots.reshape(len(dots) // 2, 2, -1, 4).any(axis=(1, 3))
    return np.asarray(cells).repeat(2, axis=0).repeat(4, axis=1)


def _middles(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _reached(middles: Array) -> Mask:
    """Which cells hold any of an axis, by its shares in their middles."""
    half = np.ptp(middles) / max(len(middles) - 1, 1) / 2
    return np.abs(middles - 0.5) < 0.5 + 0.999 * half


def _trace(x: Array, y: Array, across: int, up: int, stroke: str) -> tuple[Array, Array]:
    """Points a dot apart along a curve. Dashes go by arc length, so that steep parts are dashed too."""
    if len(x) < 2:
        return x, y
    y = np.where(np.isfinite(y), np.clip(y, -0.5, 1.5), np.nan)
    steps = np.nan_to_num(np.maximum(np.abs(np.diff(x)) * across, np.abs(np.diff(y)) * up), nan=1.0)
    arc = np.r_[0, np.cumsum(steps)]
    at = np.arange(0.5, arc[-1])
    if stroke in DASHES:
        period, drawn = DASHES[stroke]
        at = at[at % period < drawn]
    return np.interp(at, arc, x), np.interp(at, arc, y)


def _heat_cells(upper: Array, lower: Array, glyphs: Glyphs) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Two values a cell, as a half block; or without colour their mean, as a shade. NaN stays blank."""
    names = np.array([*(f"heat{shade}" for shade in range(SHADES)), "background"], object)
    if glyphs.colour:
        ink, paper = (names[np.where(np.isnan(s), -1, _cell(np.nan_to_num(s), SHADES))] for s in (upper, lower))
        return np.where(ink == paper, " ", "▀"), ink, paper
    shades = np.array(list(" ░▒▓█" if glyphs.unicode else " .:-=%#"))
    glyph = shades[_cell(np.nan_to_num((np.fmin(upper, lower) + np.fmax(upper, lower)) / 2), len(shades))]
    return glyph, np.full(glyph.shape, "muted", object), np.full(glyph.shape, "background", object)


def _labelled(label: str, row: Row, left: int, columns: int) -> Row:
    """A label that is too long for the margin runs on over the canvas: a cut number would be a wrong one."""
    margin = [Span(" " * (left - 1 - cell_len(label)) + shorten(label, 20) + "│┤"[bool(label)], "muted")]
    extra = length(margin) - left
    while extra > 0 and row:
        row, extra = [row[0]._replace(text=row[0].text[extra:]), *row[1:]], extra - len(row[0].text)
        row = row if row[0].text else row[1:]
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
        row, rule = "", " " if line else "─"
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
    shares = scale.share(y.axis.value(_middles(2 * lines)))[::-1]
    shares[~_reached(shares)] = np.nan
    cells = zip(*_heat_cells(shares[::2], shares[1::2], glyphs), strict=True)
    reached = _reached(scale.share(y.axis.value(_middles(lines))))
    labels = {lines - 1 - cell: label for cell, label in y.labels.items() if reached[cell]}
    return [
        [Span(" "), Span(2 * str(glyph), ink, paper), Span(f" {labels.get(line, '')}", "muted")]
        for line, (glyph, ink, paper) in enumerate(cells)
    ]

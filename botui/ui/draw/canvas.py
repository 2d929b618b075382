"""The inside of a chart, cell by cell. The only importer of plotext, whose figure is global: call it from one thread.

plotext draws the curves, marks and rules. It gets only whole dot positions inside the canvas, because it
hangs on a far-off point and raises on an infinite one. Shading is painted behind its output as cell
backgrounds, since a band made of markers would hide the curves.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import plotext
from numpy.typing import ArrayLike, NDArray

from botui.core.arrays import Array, Mask
from botui.ui.draw.axis import Axis
from botui.ui.draw.layers import SHADES, Area, Band, GuideLine, Heat, Line, Marks, Numbers, Stairs, Tag
from botui.ui.draw.text import Glyphs, Row, Span

EIGHTHS = np.array(list(" ▁▂▃▄▅▆▇█"))
STROKES = {"thick": "━*", "thin": "─+", "dashed": "╌-", "dotted": "┈."}  # in the legend, and without braille
DASHES = {"dashed": (7, 4), "dotted": (3, 1)}  # dots in a period, and how many of them are drawn
LEFT, RIGHT, UP, DOWN = 1, 2, 4, 8  # the sides by which a line leaves a cell. Their sum picks its glyph
JOINTS = {False: np.array(list(" ───│╯╰┴│╮╭┬│┤├┼")), True: np.array(list(" ╌╌╌╎╯╰┴╎╮╭┬╎┤├┼"))}  # by being dashed
DEPTHS = {GuideLine: 0, Line: 1, Stairs: 2, Marks: 2}  # among equals, the later layer is on top
NEIGHBOURS = 3  # columns, within which numbered points share a tag
MAX_NUMBERS = 5  # in one tag
HATCH = 4  # cells from one stripe to the next


class Canvas:
    """The canvas: a glyph, an ink and a paper for each cell, the top line first."""

    def __init__(self, x: Axis, y: Axis, columns: int, lines: int, glyphs: Glyphs) -> None:
        self.x, self.y, self.columns, self.lines, self.glyphs = x, y, columns, lines, glyphs
        self.glyph = np.full((lines, columns), " ")
        self.ink = np.full((lines, columns), "", object)
        self.paper = np.full((lines, columns), "background", object)
        self.behind = self.paper.copy()  # the paper of a cell that something is drawn over

    def shade(self, band: Band) -> None:
        x = self.x.share(band.x)
        centres = middles(self.columns)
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
        lower = (top == 8) & (bottom < 8) | covered & (bottom > 0)
        upper = (bottom == 0) & (top > 0) & (top < 8)
        self.glyph[upper], self.ink[upper] = EIGHTHS[top[upper]], band.ink
        self.glyph[lower], self.ink[lower], self.paper[lower] = EIGHTHS[bottom[lower]], self.paper[lower], band.ink
        self.behind[top - bottom > 4] = band.ink

    def fill(self, area: Area) -> None:
        x, y = np.reshape(np.broadcast_arrays(*area.x, *area.y), (2, 2, -1))
        x, y = np.sort(self.x.share(x), axis=0), np.sort(self.y.share(y), axis=0)
        inside = np.zeros((self.lines, self.columns), bool)
        edges = np.floor(np.vstack([x.clip(-1, 2) * self.columns, y.clip(-1, 2) * self.lines]) + 1e-9).astype(int)
        edges += np.array([[1], [0], [1], [0]]) if area.barred else np.array([[0], [1], [0], [1]])
        for left, right, bottom, top in edges.clip(0).T.tolist():
            inside[::-1][bottom:top, left:right] = True
        if self.glyphs.colour:
            self.paper[inside] = self.behind[inside] = area.ink
        elif area.barred:
            inside &= np.indices(inside.shape).sum(axis=0) % HATCH == 0
            self.glyph[inside], self.ink[inside] = "╱", "faint"

    def heat(self, heat: Heat, x: Axis, y: Axis) -> None:
        """Its grid spans these axes, which may end before the canvas does."""
        across = x.share(self.x.value(middles(self.columns)))
        up = y.share(self.y.value(middles(2 * self.lines)))[::-1]
        rows, columns = heat.values.shape
        shares = heat.scale.share(heat.values[np.ix_(_cell(up, rows), _cell(across, columns))])
        shares[~in_reach(up)], shares[:, ~in_reach(across)] = np.nan, np.nan
        self.glyph, self.ink, self.paper = heat_cells(shares[::2], shares[1::2], self.glyphs)
        self.behind = np.full_like(self.paper, "background")  # so that a mark stands out on any shade

    def overlay(self, layers: list[Line | Stairs | Marks | GuideLine]) -> None:
        canvas = _bare_canvas(self.columns, self.lines)
        layers = [part for layer in layers for part in (self._parts(layer) if isinstance(layer, Marks) else [layer])]
        layers = sorted(layers, key=lambda layer: DEPTHS[type(layer)])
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

    def tag(self, tag: Tag) -> None:
        (column,), (line,) = self._cells([tag.x], [tag.y])
        self._write(tag.text, tag.ink, line, (column, column), np.isin(self.glyph, list(" ╱╌╎")))

    def number(self, numbers: Numbers) -> None:
        x, y = np.asarray(numbers.x), np.asarray(numbers.y)
        drawn = np.flatnonzero(~np.isnan(x) & ~np.isnan(y))
        columns, lines = self._cells(x[drawn], y[drawn])
        groups: list[list[tuple[int, int, int]]] = []
        for line, column, index in sorted(zip(lines, columns, drawn.tolist(), strict=True)):
            if not groups or groups[-1][-1][0] != line or column - groups[-1][-1][1] > NEIGHBOURS:
                groups.append([])
            groups[-1].append((line, column, index))
        for group in groups:
            (line, left, _), (_, right, _) = group[0], group[-1]
            text = ",".join(str(index + 1) for *_, index in group[:MAX_NUMBERS])
            if len(group) > MAX_NUMBERS:
                text += "…"
            is_text = np.isin(self.glyph, list(",…0123456789"))
            is_taken = np.isin(self.glyph, list("◎◇◆●×")) | is_text | np.roll(is_text, 1, 1) | np.roll(is_text, -1, 1)
            self._write(text, numbers.ink, line, (left, right), ~is_taken)

    def _write(self, text: str, ink: str, line: int, columns: tuple[int, int], is_free: Mask) -> None:
        """In the first free place beside some cells of a line: to the left or right, or else below or above."""
        size = len(text)
        line = self.lines - 1 - line  # from the top
        left, right = columns
        middle = (left + right - size) // 2 + 1
        for start, down in (left - size - 1, 0), (right + 2, 0), (middle, 1), (middle, -1):
            place = line + down, slice(start, start + size)
            if 0 <= line + down < self.lines and 0 <= start <= self.columns - size and is_free[place].all():
                self.glyph[place], self.ink[place], self.paper[place] = list(text), ink, self.behind[place]
                return

    def rows(self) -> list[Row]:
        return list(map(_merged, self.glyph.tolist(), self.ink.tolist(), self.paper.tolist()))

    def _dots(self, layers: list[Line | Stairs | Marks | GuideLine]) -> Iterator[tuple[str, str, Mask]]:
        """Inks and markers, each with its dots by column and line.

        A cell has one ink. So that neither of two curves is cut, the cells that they share get a blend of theirs.
        """
        curves: list[tuple[str, Mask]] = []
        for layer in layers:
            if isinstance(layer, Stairs):
                joints = JOINTS[layer.dashed][self._sides(layer)]
                yield from ((layer.ink, str(joint), joints == joint) for joint in np.unique(joints[joints != " "]))
                continue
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

    def _parts(self, marks: Marks) -> list[Marks]:
        """One for each glyph."""
        if not marks.arrows:
            return [marks]
        x, y = np.asarray(marks.x), np.asarray(marks.y)
        across, up = self.x.share(x), self.y.share(y)
        glyphs = np.select([across < 0, across > 1, up < 0, up > 1], list("◂▸▾▴"), marks.glyph)
        return [Marks(x[glyphs == each], y[glyphs == each], marks.ink, str(each)) for each in np.unique(glyphs)]

    def _sides(self, stairs: Stairs) -> NDArray[np.int_]:
        """By column and line, the sides of each cell that the line passes through."""
        sides = np.zeros((self.columns, self.lines), int)
        for start, end in pairwise(zip(*self._cells(stairs.x, stairs.y), strict=True)):
            (left, bottom), (right, top) = sorted([start, end])
            sides[left:right, bottom] |= RIGHT
            sides[left + 1 : right + 1, bottom] |= LEFT
            sides[left, bottom:top] |= UP
            sides[left, bottom + 1 : top + 1] |= DOWN
        return sides

    def _cells(self, x: ArrayLike, y: ArrayLike) -> tuple[list[int], list[int]]:
        """The columns, and the lines from the bottom. A point beyond an edge stays on it."""
        return _cell(self.x.share(x), self.columns).tolist(), _cell(self.y.share(y), self.lines).tolist()

    def _points(self, layer: Line | Marks | GuideLine) -> tuple[str, Array, Array]:
        """A layer's marker, and its points as shares of the axes."""
        if isinstance(layer, GuideLine):
            along = np.linspace(0, 1, 2 * max(self.columns, self.lines))
            if layer.x is not None:
                return layer.glyph, self.x.share(np.full(len(along), layer.x)), along
            return layer.glyph, along, self.y.share(np.full(len(along), layer.y))
        x, y = self.x.share(layer.x), self.y.share(layer.y)
        if isinstance(layer, Marks):  # a mark beyond an edge stays on it
            return layer.glyph, np.clip(x, 0, 1), np.clip(y, 0, 1)
        stroke = stroke_of(layer, self.glyphs)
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


def stroke_of(line: Line, glyphs: Glyphs) -> str:
    """A faint line differs from a thin one by its colour, or else by its shape."""
    if line.stroke == "faint":
        return "thin" if glyphs.colour else "dotted"
    return line.stroke


def _merged(glyphs: list[str], inks: list[str], papers: list[str]) -> Row:
    """A line of cells as few spans, since every change of colour costs some forty bytes over a link."""
    row: Row = []
    text = ink = paper = ""  # of the span that is still growing
    for glyph, cell_ink, cell_paper in zip(glyphs, inks, papers, strict=True):
        is_blank = glyph == " "  # which looks the same in any ink
        if cell_paper == paper and (is_blank or cell_ink == ink):
            text += glyph
        elif cell_paper == paper and text.isspace():
            text += glyph
            ink = cell_ink
        else:
            if text:
                row.append(Span(text, ink or "line", paper))
            text, ink, paper = glyph, cell_ink, cell_paper
    return [*row, Span(text, ink or "line", paper)] if text else row


def _cell(shares: Array, count: int) -> NDArray[np.int_]:
    return np.clip(shares * count + 1e-9, 0, count - 1).astype(int)  # on a border, rounding errors must not decide


def _whole_cells(dots: Mask) -> Mask:
    """Every dot of the braille cells that have any."""
    cells = dots.reshape(len(dots) // 2, 2, -1, 4).any(axis=(1, 3))
    return np.asarray(cells).repeat(2, axis=0).repeat(4, axis=1)


def middles(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def in_reach(middles: Array) -> Mask:
    """Which cells hold any of an axis, by its shares in their middles."""
    half = np.ptp(middles) / max(len(middles) - 1, 1) / 2
    return np.abs(middles - 0.5) < 0.5 + 0.999 * half


def _trace(x: Array, y: Array, across: int, up: int, stroke: str) -> tuple[Array, Array]:
    """Points a dot apart along a curve. Dashes go by arc length, so that steep parts are dashed too."""
    if len(x) < 2:
        return x, y
    x, y = (np.where(np.isfinite(each), np.clip(each, -0.5, 1.5), np.nan) for each in (x, y))
    steps = np.nan_to_num(np.maximum(np.abs(np.diff(x)) * across, np.abs(np.diff(y)) * up), nan=1.0)
    arc = np.r_[0, np.cumsum(steps)]
    at = np.arange(0.5, arc[-1])
    if stroke in DASHES:
        period, drawn = DASHES[stroke]
        at = at[at % period < drawn]
    return np.interp(at, arc, x), np.interp(at, arc, y)


def heat_cells(upper: Array, lower: Array, glyphs: Glyphs) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Two values a cell, as a half block; or without colour their mean, as a shade. NaN stays blank."""
    names = np.array([*(f"heat{shade}" for shade in range(SHADES)), "background"], object)
    if glyphs.colour:
        ink, paper = (names[np.where(np.isnan(s), -1, _cell(np.nan_to_num(s), SHADES))] for s in (upper, lower))
        return np.where(ink == paper, " ", "▀"), ink, paper
    shades = np.array(list(" ░▒▓█" if glyphs.unicode else " .:-=%#"))
    glyph = shades[_cell(np.nan_to_num((np.fmin(upper, lower) + np.fmax(upper, lower)) / 2), len(shades))]
    return glyph, np.full(glyph.shape, "muted", object), np.full(glyph.shape, "background", object)

"""The adapter to plotext, which draws a chart's curves, step lines, guide lines and marks.

Each layer goes to plotext's `plot` or `scatter` in the data's own coordinates, and the characters are read back from
the text that `build` returns. The adapter adds what plotext lacks: strokes that are thick or dashed, the corners of
step lines, and crossings at which both curves stay whole.

It also keeps from plotext what plotext cannot take. plotext walks along the whole of a line, so it hangs on a point far
outside the limits, and it raises on an infinite point and on limits that are equal, infinite or so large that they
overflow. It is pure Python, so points that would add nothing to the picture are left out too.
"""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import plotext
from numpy.typing import ArrayLike, NDArray

from botui.core.arrays import Array
from botui.ui.draw.axis import Axis, cell_index
from botui.ui.draw.layers import GuideLine, Line, Marks, Overlay, StepLine
from botui.ui.draw.text import Glyphs

STACKING_ORDER = {GuideLine: 0, Line: 1, StepLine: 2, Marks: 2}  # higher is on top, and among equals the later layer is
BRAILLE = "braille"  # plotext's marker for drawing with the dots of braille characters
DOTS_PER_CELL = (2, 4)  # the dots of a braille character, across and up
DASHES = {"dashed": (7, 4), "dotted": (3, 1)}  # by stroke: the dots in one period, and how many of them are drawn
LEFT, RIGHT, UP, DOWN = 1, 2, 4, 8  # bits for the sides by which a step line leaves a cell
SOLID_JOINTS = " ───│╯╰┴│╮╭┬│┤├┼"  # indexed by the sum of the sides' bits
DASHED_JOINTS = " ╌╌╌╎╯╰┴╎╮╭┬╎┤├┼"  # indexed by the sum of the sides' bits
MAX_COORDINATE = 1e290  # an axis that reaches beyond it is measured in a larger unit, so that nothing overflows
MAX_OVERSHOOT = 1e6  # lengths of an axis; a point further outside is moved in to here, to keep clipping precise
EDGE_TOLERANCE = 1e-9  # the share of an axis by which rounding errors may put a point outside it
GAP = np.full((1, 2), np.nan)  # a point at which plotext lifts the pen

# A run of characters in build()'s text: the code for their RGB colour if they have one, themselves, and a reset.
_COLOURED_RUN = re.compile(r"(?:\x1b\[38;2;0;(\d+);(\d+)m)?([^\x1b]*)\x1b\[0m")
_FIGURE_LOCK = threading.Lock()  # plotext has one figure for the whole process

Cells = dict[tuple[int, int], tuple[str, str]]  # a glyph and its ink, by line from the top and column


class _Series(NamedTuple):
    """A line or a set of points that plotext draws in one call, in one ink."""

    points: Array  # a row of x and y for each point; a row of NaN is a gap in a line
    marker: str | tuple[str, ...]  # BRAILLE, a character, or a character for each point
    ink: str
    joined: bool  # whether lines connect the points
    blends: bool = False  # whether it shares cells with other such curves, instead of covering them


class _PlotCall(NamedTuple):
    """What plotext is told about a series, in a form that can be the key of a cache."""

    points: bytes  # the raw data of the series' array of points
    marker: str | tuple[str, ...]
    joined: bool
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]


class Plotter:
    """Draws overlays with plotext on a grid of cells, whose outer edges are the ends of two axes."""

    def __init__(self, x: Axis, y: Axis, columns: int, lines: int, glyphs: Glyphs) -> None:
        self.x, self.y = x, y
        self.columns, self.lines = columns, lines
        self.glyphs = glyphs
        ends = np.column_stack([x.scaled([x.low, x.high]), y.scaled([y.low, y.high])])
        self.unit = np.where(np.abs(ends).max(axis=0) > MAX_COORDINATE, MAX_COORDINATE, 1)
        self.low, self.high = ends / self.unit  # the lower left and upper right corners
        with np.errstate(invalid="ignore"):  # `draw` deals with infinite axes
            self.cell_size = (self.high - self.low) / (columns, lines)
        self.dot_size = self.cell_size / DOTS_PER_CELL

    def draw(self, layers: list[Overlay]) -> Cells:
        """The cells that the layers cover. There are none if an axis is infinite or has no length.

        A cell has one ink, and in plotext a later curve replaces the whole cell, which would cut an earlier one. So
        curves that should stay whole are built apart, and a cell that two of them share gets the dots of both and a
        blend of their inks.
        """
        if not np.all(np.isfinite(self.dot_size) & (self.dot_size > 0)):
            return {}
        layers = sorted(layers, key=lambda layer: STACKING_ORDER[type(layer)])
        all_series = [series for layer in layers for series in self._layer_series(layer) if len(series.points)]
        cells: Cells = {}
        curve_cells: Cells = {}  # what the topmost blending curve so far has drawn in each cell
        for batch in _split_into_batches(all_series):
            picture = _build(tuple(map(self._plot_call, batch)), self.columns, self.lines)
            for place, glyph, index in _read_cells(picture):
                ink = batch[index].ink
                cells[place] = glyph, ink
                if batch[index].blends:
                    if place in curve_cells:
                        glyph_below, ink_below = curve_cells[place]
                        cells[place] = chr(ord(glyph) | ord(glyph_below)), f"{ink}+{ink_below}"  # a bit per dot
                    curve_cells[place] = glyph, ink
        return cells

    def _plot_call(self, series: _Series) -> _PlotCall:
        """A series with the limits that align plotext's dots or cells with the axes.

        plotext puts its limits in the middles of the outermost dots or cells. Where there is only one across or up, any
        limits do, and the edges stand in for middles that would be equal.
        """
        size = self.dot_size if series.marker == BRAILLE else self.cell_size
        inset = np.where(self.high - self.low > 1.5 * size, size / 2, 0)
        low, high = self.low + inset, self.high - inset
        points = series.points.clip(low, high)  # plotext would drop what lies on the far edge, or just outside
        x_limits, y_limits = zip(low.tolist(), high.tolist(), strict=True)
        return _PlotCall(points.tobytes(), series.marker, series.joined, x_limits, y_limits)

    def _layer_series(self, layer: Overlay) -> list[_Series]:
        """What plotext must draw to show a layer."""
        match layer:
            case Line():
                return [self._curve_series(layer)]
            case StepLine():
                return self._step_line_series(layer)
            case Marks():
                return self._marks_series(layer)
            case GuideLine():
                return [self._guide_line_series(layer)]

    def _curve_series(self, line: Line) -> _Series:
        """A curve in its stroke. A thick one is drawn twice, half a dot above its values and half a dot below."""
        stroke = line.stroke_on(self.glyphs)
        points = self._clip_line(self._to_points(line.x, line.y))
        if stroke in DASHES:
            points = _cut_into_dashes(points, self.dot_size, *DASHES[stroke])
        if not self.glyphs.unicode:
            return _Series(self._simplify_line(points, self.cell_size), line.symbol(self.glyphs), line.ink, joined=True)
        if stroke == "thick":
            half_dot = self.dot_size * (0, 0.5)
            points = np.vstack([points - half_dot, GAP, points + half_dot])
        points = self._simplify_line(points, self.dot_size)
        return _Series(points, BRAILLE, line.ink, joined=True, blends=line.stroke != "faint")

    def _step_line_series(self, stairs: StepLine) -> list[_Series]:
        """A step line as two series: its horizontal and vertical stretches, and over them the joint at each corner."""
        points = self._to_points(stairs.x, stairs.y).clip(self.low, self.high)
        points = points[~np.isnan(points).any(axis=1)]
        cells = self._grid_index(points, self.cell_size)
        is_new_cell = np.diff(cells, axis=0, prepend=-1).any(axis=1)
        points, corners = points[is_new_cell], list(map(tuple, cells[is_new_cell].tolist()))
        if len(corners) < 2:
            return []
        joints = DASHED_JOINTS if stairs.dashed else SOLID_JOINTS
        sides = dict.fromkeys(corners, 0)
        stretches = []
        for start, end in pairwise(corners):
            lower, upper = sorted([start, end])
            leaves_by, arrives_by = (RIGHT, LEFT) if start[1] == end[1] else (UP, DOWN)
            sides[lower] |= leaves_by
            sides[upper] |= arrives_by
            stretches.append(joints[leaves_by | arrives_by])
        return [
            _Series(points, tuple(stretches), stairs.ink, joined=True),
            _Series(points, tuple(joints[sides[corner]] for corner in corners), stairs.ink, joined=False),
        ]

    def _marks_series(self, marks: Marks) -> list[_Series]:
        """A series for each of the marks' glyphs: their own, and the arrows of those beyond an edge."""
        points = self._to_points(marks.x, marks.y)
        points = points[~np.isnan(points).any(axis=1)]
        glyphs = np.full(len(points), marks.glyph)
        if marks.arrows:
            (is_left, is_below), (is_right, is_above) = (points < self.low).T, (points > self.high).T
            glyphs = np.select([is_left, is_right, is_below, is_above], list("◂▸▾▴"), marks.glyph)
        series = []
        for glyph in sorted(set(glyphs.tolist())):
            alike = points[glyphs == glyph].clip(self.low, self.high)
            columns, lines = self._grid_index(alike, self.cell_size).T
            _, one_per_cell = np.unique(columns * self.lines + lines, return_index=True)
            series.append(_Series(alike[one_per_cell], glyph, marks.ink, joined=False))
        return series

    def _guide_line_series(self, guide: GuideLine) -> _Series:
        """A line from one edge to the opposite one, which has no points if its value lies outside the axis."""
        if guide.x is not None:
            ends = self._to_points([guide.x] * 2, [self.y.low, self.y.high])
        else:
            ends = self._to_points([self.x.low, self.x.high], np.full(2, guide.y, float))
        return _Series(self._clip_line(ends), guide.glyph, guide.ink, joined=True)

    def _to_points(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The data as rows of x and y. A log axis gives logarithms, as plotext's limits do not follow its log scale."""
        return np.column_stack([self.x.scaled(x), self.y.scaled(y)]) / self.unit

    def _grid_index(self, points: Array, size: Array) -> NDArray[np.int_]:
        """The column and the line from the bottom of each point, on the grid of dots or of cells of this size."""
        span = self.high - self.low
        return cell_index((points - self.low) / span, np.rint(span / size))

    def _clip_line(self, points: Array) -> Array:
        """The parts of a line that lie inside the grid, with gaps between them, by the Liang–Barsky algorithm.

        A point that is not finite is a gap too. A point that stands alone between two gaps is kept.
        """
        span = self.high - self.low
        points = np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)
        starts = points.clip(self.low - MAX_OVERSHOOT * span, self.high + MAX_OVERSHOOT * span)
        steps = np.nan_to_num(np.diff(starts, axis=0, append=GAP))  # the last point before a gap has a step of zero
        with np.errstate(all="ignore"):  # a segment is start + t · step, for t from 0 to 1
            t_low = (self.low - EDGE_TOLERANCE * span - starts) / steps
            t_high = (self.high + EDGE_TOLERANCE * span - starts) / steps
        t_enter = np.minimum(t_low, t_high).max(axis=1).clip(min=0)
        t_leave = np.maximum(t_low, t_high).min(axis=1).clip(max=1)
        is_visible = t_enter <= t_leave
        runs_on = (t_leave == 1) & np.append(is_visible[1:], False)
        starts, steps, runs_on = starts[is_visible], steps[is_visible], runs_on[is_visible]
        entries = starts + t_enter[is_visible, None] * steps
        exits = starts + t_leave[is_visible, None] * steps
        # Each segment gives its entry. Unless the next one carries on from it, it also gives its exit and a gap.
        triples = np.stack([entries, exits, np.full_like(exits, np.nan)], axis=1)
        return triples[np.column_stack([np.ones_like(runs_on), ~runs_on, ~runs_on])]

    def _simplify_line(self, points: Array, size: Array) -> Array:
        """A line without the points that make little difference on a grid of dots or cells of this size.

        Of a run of points in one column, the lowest and the highest stay, so no peak is lost. The ends of a stretch
        that skips a column stay too, so that it keeps its slope.
        """
        if not len(points):
            return points
        is_gap = np.isnan(points[:, :1])
        gap_place = -2  # more than one column from any other, so that the points beside a gap stay
        places = np.where(is_gap, gap_place, self._grid_index(np.where(is_gap, self.low, points), size))
        columns, lines = places.T
        columns_moved = np.abs(np.diff(columns, prepend=np.inf))
        starts_run = columns_moved > 0
        is_kept = (columns_moved > 1) | np.roll(columns_moved > 1, -1)
        by_run_and_height = np.lexsort([lines, np.cumsum(starts_run)])
        is_kept[by_run_and_height[starts_run | np.roll(starts_run, -1)]] = True  # each sorted run's first and last
        is_new_place = np.diff(places[is_kept], axis=0, prepend=gap_place).any(axis=1)
        return points[is_kept][is_new_place]


def _cut_into_dashes(points: Array, dot_size: Array, period: int, drawn: int) -> Array:
    """A line cut into dashes of `drawn` dots, one in each `period` dots of arc length, so steep parts are cut too."""
    if not len(points):
        return points
    steps = np.abs(np.diff(points, axis=0) / dot_size).max(axis=1)  # in dots, of which a diagonal step takes one
    arc = np.r_[0, np.cumsum(np.nan_to_num(steps, nan=1.0))]
    starts = np.arange(0, arc[-1], period)
    distances = (starts[:, None] + [*range(drawn), np.nan]).ravel()  # a dash may turn a corner, and ends in a gap
    return np.column_stack([np.interp(distances, arc, coordinates) for coordinates in points.T])


def _split_into_batches(all_series: list[_Series]) -> list[list[_Series]]:
    """The series in order, split into the fewest groups that each have at most one curve that blends."""
    batches: list[list[_Series]] = []
    for series in all_series:
        if not batches or (series.blends and any(earlier.blends for earlier in batches[-1])):
            batches.append([])
        batches[-1].append(series)
    return batches


@lru_cache(maxsize=16)
def _build(calls: tuple[_PlotCall, ...], columns: int, lines: int) -> str:
    """plotext's picture of some series, without frame or labels. Each series has its index as its colour.

    The cache spares drawing dozens of finished learning curves again when only the selected or a running one changes.
    """
    with _FIGURE_LOCK:
        plotext.clear_data()  # clear_figure would cost a tenth of a repaint
        plotext.theme("clear")
        plotext.frame(False)
        plotext.limitsize(False, False)
        plotext.plotsize(columns, lines)
        for index, call in enumerate(calls):
            side = 1 if call.marker == BRAILLE else 2  # dots and cells have different limits, so each has its own axes
            plotext.xlim(*call.x_limits, xside=side)
            plotext.ylim(*call.y_limits, yside=side)
            plotext.xfrequency(0, xside=side)
            plotext.yfrequency(0, yside=side)
            x, y = np.frombuffer(call.points).reshape(-1, 2).T.tolist()
            marker = call.marker if isinstance(call.marker, str) else list(call.marker)
            draw = plotext.plot if call.joined else plotext.scatter
            draw(x, y, marker=marker, color=(0, *divmod(index, 256)), xside=side, yside=side)
        return plotext.build()


def _read_cells(picture: str) -> Iterator[tuple[tuple[int, int], str, int]]:
    """The line and column, the glyph and the index of the series, for each cell that is drawn in plotext's text."""
    for line, text in enumerate(picture.splitlines()):
        column = 0
        for green, blue, glyphs in _COLOURED_RUN.findall(text):
            if green:
                index = 256 * int(green) + int(blue)
                yield from (((line, column + offset), glyph, index) for offset, glyph in enumerate(glyphs))
            column += len(glyphs)

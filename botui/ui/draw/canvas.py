"""The inside of a chart: a grid of cells, on which the layers are painted from back to front.

Shading is painted as the cells' backgrounds, since a band made of characters would hide the curves. Curves and marks,
which plotext draws (plotter.py), then replace the cells' characters, and text goes where there is room left.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botui.core.arrays import Array, Mask
from botui.ui.draw.axis import Axis, cell_index, cell_middles, overlaps_axis
from botui.ui.draw.layers import Area, Band, Heat, Overlay, PointNumbers, Tag
from botui.ui.draw.plotter import Plotter
from botui.ui.draw.text import HEAT_SHADES, Glyphs, Row, Span

EIGHTHS = np.array(list(" ▁▂▃▄▅▆▇█"))  # indexed by how many eighths of the cell are filled
HATCH_PERIOD = 4  # cells from one stripe of a hatched area to the next
VIVID_FROM = 0.6  # the share of a heat map's scale above which marks take the background's colour, to stand out
MAX_GROUP_GAP = 3  # columns between numbered points that still share one list of numbers
MAX_LISTED_NUMBERS = 5  # in the list beside one group of points


class _NumberedPoint(NamedTuple):
    """A point of a `PointNumbers` layer, and the cell that it lies in."""

    line: int  # from the bottom
    column: int
    number: int


class Canvas:
    """A grid of cells that spans two axes. Its arrays are indexed by line, from the top, and then by column."""

    def __init__(self, x: Axis, y: Axis, columns: int, lines: int, glyphs: Glyphs) -> None:
        self.x, self.y = x, y
        self.columns, self.lines = columns, lines
        self.glyphs = glyphs
        self.glyph = np.full((lines, columns), " ")
        self.ink = np.full((lines, columns), "", object)
        self.paper = np.full((lines, columns), "background", object)
        self.backdrop = self.paper.copy()  # the paper that a cell gets when a curve, a mark or text is drawn in it
        self.is_vivid = np.zeros((lines, columns), bool)  # where a heat map is too bright for marks in their own ink

    def rows(self) -> list[Row]:
        """What has been painted, as a row of spans for each line."""
        return list(map(_merge_into_spans, self.glyph.tolist(), self.ink.tolist(), self.paper.tolist()))

    def paint_band(self, band: Band) -> None:
        """Shade a band, with its edges placed to an eighth of a cell. Without colour, whole cells are stippled."""
        floors = np.arange(self.lines)[::-1, None]  # the height of each line's lower border
        bottom, top = (  # in eighths above each cell's floor
            np.rint(8 * np.clip(np.nan_to_num(edge) - floors, 0, 1)).astype(int) for edge in self._band_edges(band)
        )
        half_covered = top - bottom >= 4
        if not self.glyphs.colour:
            self.glyph[half_covered] = "░"
            self.ink[half_covered] = "faint"
            return
        upper_edge = (bottom == 0) & (top > 0) & (top < 8)
        self.glyph[upper_edge] = EIGHTHS[top[upper_edge]]
        self.ink[upper_edge] = band.ink
        # Blocks grow from a cell's floor only, so the rest is drawn in negative: the block is what lies below the band.
        negative = ((top == 8) & (bottom < 8)) | (half_covered & (bottom > 0))
        self.glyph[negative] = EIGHTHS[bottom[negative]]
        self.ink[negative] = self.paper[negative]
        self.paper[negative] = band.ink
        self.backdrop[top - bottom > 4] = band.ink

    def _band_edges(self, band: Band) -> list[Array]:
        """The heights of a band's lower and upper edge in each column, in lines from the bottom, or NaN outside it."""
        x = self.x.share(band.x)
        edges = [np.clip(self.y.share(edge), -1, 2) * self.lines + np.zeros(len(x)) for edge in (band.low, band.high)]
        if band.bars:
            distances = np.abs(np.arange(self.columns)[:, None] - cell_index(x, self.columns))  # by column and bar
            half_width = min(2, self.columns // (4 * len(x)))
            inside = distances.min(axis=1) <= half_width
            return [np.where(inside, edge[distances.argmin(axis=1)], np.nan) for edge in edges]
        middles = cell_middles(self.columns)
        inside = np.abs(middles - middles.clip(x[0], x[-1])) < 0.5 / self.columns
        return [np.where(inside, np.interp(middles, x, edge), np.nan) for edge in edges]

    def paint_area(self, area: Area) -> None:
        """Shade an area's rectangles in whole cells. Without colour, only a `ruled_out` area shows, as hatching."""
        x, y = np.reshape(np.broadcast_arrays(*area.x, *area.y), (2, 2, -1))
        columns = np.sort(self.x.share(x), axis=0).clip(-1, 2) * self.columns
        lines = np.sort(self.y.share(y), axis=0).clip(-1, 2) * self.lines
        edge_cells = np.floor(np.vstack([columns, lines]) + 1e-9).astype(int).T  # left, right, bottom, top
        # Without the edges' cells, or with them.
        bounds = edge_cells + ([1, 0, 1, 0] if area.ruled_out else [0, 1, 0, 1])
        inside = np.zeros((self.lines, self.columns), bool)
        for left, right, bottom, top in bounds.clip(0).tolist():
            inside[::-1][bottom:top, left:right] = True
        if self.glyphs.colour:
            self.paper[inside] = self.backdrop[inside] = area.ink
        elif area.ruled_out:
            stripes = inside & (np.indices(inside.shape).sum(axis=0) % HATCH_PERIOD == 0)
            self.glyph[stripes] = "╱"
            self.ink[stripes] = "faint"

    def paint_heat(self, heat: Heat, x: Axis, y: Axis) -> None:
        """Replace the canvas with a heat map whose grid spans the axes `x` and `y`, which may end before it does."""
        x_shares = x.share(self.x.value_at(cell_middles(self.columns)))
        y_shares = y.share(self.y.value_at(cell_middles(2 * self.lines)))[::-1]  # of half cells, from the top
        grid_rows, grid_columns = heat.values.shape
        values = heat.values[np.ix_(cell_index(y_shares, grid_rows), cell_index(x_shares, grid_columns))]
        shares = heat.vividness(values)
        # A line is filled whole or not at all, since a mark takes a whole cell and would stick out of half a one.
        shares[~overlaps_axis(y_shares).reshape(-1, 2).any(axis=1).repeat(2)] = np.nan
        shares[:, ~overlaps_axis(x_shares)] = np.nan
        self.glyph, self.ink, self.paper = heat_cells(shares[::2], shares[1::2], self.glyphs)
        whole_cells = np.fmax(shares[::2], shares[1::2])  # beside a gap in the map, one half may be NaN
        self.backdrop = heat_cells(whole_cells, whole_cells, self.glyphs)[2]
        if self.glyphs.colour:  # every theme's heat runs from near its background to near its text
            self.is_vivid = whole_cells > VIVID_FROM

    def paint_overlays(self, layers: list[Overlay]) -> None:
        """Draw guide lines, curves, step lines and marks over the shading."""
        plotter = Plotter(self.x, self.y, self.columns, self.lines, self.glyphs)
        for place, (glyph, ink) in plotter.draw(layers).items():
            self.glyph[place] = glyph
            self.ink[place] = "background" if self.is_vivid[place] else ink
            self.paper[place] = self.backdrop[place]

    def write_tag(self, tag: Tag) -> None:
        """Write a tag beside its point, if there is a place with nothing but hatching or dashed lines in it."""
        (column,), (line,) = self._cells_of([tag.x], [tag.y])
        self._write_beside(tag.text, tag.ink, line, (column, column), is_free=np.isin(self.glyph, list(" ╱╌╎")))

    def write_numbers(self, numbers: PointNumbers) -> None:
        """Write each point's number beside it, clear of marks and other numbers. Close points share a list: "1,4"."""
        for group in self._group_neighbours(numbers):
            text = ",".join(str(point.number) for point in group[:MAX_LISTED_NUMBERS])
            if len(group) > MAX_LISTED_NUMBERS:
                text += "…"
            is_mark = np.isin(self.glyph, list("◎◇◆●×"))
            is_text = np.isin(self.glyph, list(",…0123456789"))
            touches_text = is_text | np.roll(is_text, 1, axis=1) | np.roll(is_text, -1, axis=1)
            columns = group[0].column, group[-1].column
            self._write_beside(text, numbers.ink, group[0].line, columns, is_free=~(is_mark | touches_text))

    def _group_neighbours(self, numbers: PointNumbers) -> list[list[_NumberedPoint]]:
        """The points without NaN, in groups that lie close together on one line, each from left to right."""
        x, y = np.asarray(numbers.x), np.asarray(numbers.y)
        indices = np.flatnonzero(~np.isnan(x) & ~np.isnan(y))
        columns, lines = self._cells_of(x[indices], y[indices])
        groups: list[list[_NumberedPoint]] = []
        for point in sorted(map(_NumberedPoint, lines, columns, (indices + 1).tolist())):
            previous = groups[-1][-1] if groups else None
            if previous and previous.line == point.line and point.column - previous.column <= MAX_GROUP_GAP:
                groups[-1].append(point)
            else:
                groups.append([point])
        return groups

    def _write_beside(self, text: str, ink: str, line: int, columns: tuple[int, int], is_free: Mask) -> None:
        """Write text in the first free place, if any, that is left of, right of, below or above a stretch of cells.

        The stretch lies on `line`, counted from the bottom, and runs from the first to the second of `columns`.
        """
        width = len(text)
        level = self.lines - 1 - line  # from the top
        left, right = columns
        centred = (left + right - width) // 2 + 1
        for row, start in (level, left - width - 1), (level, right + 2), (level + 1, centred), (level - 1, centred):
            place = row, slice(start, start + width)
            if 0 <= row < self.lines and 0 <= start <= self.columns - width and is_free[place].all():
                self.glyph[place] = list(text)
                self.ink[place] = "background" if self.is_vivid[place].any() else ink
                self.paper[place] = self.backdrop[place]
                return

    def _cells_of(self, x: ArrayLike, y: ArrayLike) -> tuple[list[int], list[int]]:
        """The columns of some points, and their lines from the bottom. A point beyond an edge stays on it."""
        return cell_index(self.x.share(x), self.columns).tolist(), cell_index(self.y.share(y), self.lines).tolist()


def heat_cells(upper: Array, lower: Array, glyphs: Glyphs) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The glyphs, inks and papers of a heat map's cells, from the shares of the colour scale in their two halves.

    A half block shows both values. Without colour, the glyph's density shows their mean. NaN stays blank.
    """
    if glyphs.colour:
        colours = np.array([*(f"heat{shade}" for shade in range(HEAT_SHADES)), "background"], object)
        ink, paper = (
            colours[np.where(np.isnan(half), -1, cell_index(np.nan_to_num(half), HEAT_SHADES))]
            for half in (upper, lower)
        )
        return np.where(ink == paper, " ", "▀"), ink, paper
    densities = np.array(list(" ░▒▓█" if glyphs.unicode else " .:-=%#"))
    mean = (np.fmin(upper, lower) + np.fmax(upper, lower)) / 2  # if one half is NaN, this is the other half
    glyph = densities[cell_index(np.nan_to_num(mean), len(densities))]
    return glyph, np.full(glyph.shape, "muted", object), np.full(glyph.shape, "background", object)


def _merge_into_spans(glyphs: list[str], inks: list[str], papers: list[str]) -> Row:
    """A line of cells as few spans, since every change of colour costs some forty bytes over a remote connection."""
    row: Row = []
    text = ink = paper = ""  # of the span that is still growing
    for glyph, cell_ink, cell_paper in zip(glyphs, inks, papers, strict=True):
        is_blank = glyph == " "  # a blank looks the same in any ink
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

"""The parameters' panels, drawn in a grid beside one y axis. Those that do not fit are on further pages."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich.cells import cell_len

from botui.core import words
from botui.ui.draw.axis import Axis, Ticks, cell_middles, place_ticks
from botui.ui.draw.chart import Chart, labelled_rule
from botui.ui.draw.panel import divide
from botui.ui.draw.text import Glyphs, Notice, Row, Span, box_edge, fit_row, left_and_right, row_width, shorten
from botui.ui.views.shared.parameter_axis import ParameterAxis

MIN_WIDTH, MIN_HEIGHT = 24, 5  # of a parameter's panel with its box, in cells
TITLE_BESIDE_NAME = 14  # cells that a panel's top edge needs for its corners, its marker and a value
MAX_WIDTH_FOR_NAME = 48  # cells up to which a long name widens the panels
IDEAL_SHAPE = 3.5  # a panel's width over its height, in cells
MIN_GUTTER = 6  # cells for the y axis's labels, which is mostly enough, so that the panels keep their places
MIN_LINES_FOR_ROUND_TICKS = 6  # a lower chart cannot spare the lines that round labels would leave unused
MIN_NAME_WIDTH = 8  # cells that a name keeps in a panel's title, before its value gives way
MIN_LABEL_WIDTH = 3  # cells for each level's name under a chart; with fewer, only the ends are named


@dataclass(frozen=True)
class ParameterPanel:
    """What the grid shows of one parameter."""

    axis: ParameterAxis
    chart: Chart | None  # None if the parameter does not apply to the setting
    value: Span
    importance: str  # such as "61%", or empty if that is not known


class _GridPage(NamedTuple):
    """The panels that are in view at some size, and where they go."""

    places: list[tuple[int, range, range]]  # each panel's index, with the columns and the lines of its box
    ticks: Ticks  # of the y axis
    gutter: int  # cells left of the panels


@dataclass(frozen=True)
class ParameterGrid:
    """A line that says what the setting would give, over the page of panels that has the chosen one."""

    panels: list[ParameterPanel]
    chosen: int  # the index of the panel that the arrow keys move in
    y: Axis
    heading: Row
    heading_end: Row  # the rest of the heading, which is left out rather than cut
    offers: Row  # things to click at the right of the heading, if there is room
    drawn: dict[tuple[str, int, int, Glyphs], list[Row]]  # a cache of the charts' rows, by parameter and size

    def height_needed(self, width: int) -> int:
        """The lines in which every panel fits at this width."""
        return 1 + MIN_HEIGHT * math.ceil(len(self.panels) / self._most_across(width))

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The heading and the page of panels. With no room for a panel, the line says how to reach them."""
        if height <= MIN_HEIGHT:
            return [[self.heading[0], Span("↓ shows each parameter's panel", "muted", action="choose_parameter(0)")]]
        page = self._page(width, height)
        rows: list[Row] = [self._heading_row(page, width), *([] for _ in range(height - 1))]
        for index, columns, lines in page.places:
            box = self._box(index, page.ticks.axis, len(columns), len(lines), glyphs)
            for line, row in zip(lines, box, strict=True):
                if not rows[line]:
                    label = page.ticks.labels.get(lines.stop - 2 - line, "")
                    rows[line].append(Span(f"{label} ".rjust(page.gutter), "muted"))
                rows[line] += row
        return rows

    def grab(self, column: int, line: int, width: int, height: int) -> Callable[[int], str] | None:
        """What a drag does that begins at a cell: it moves that panel's parameter, wherever the pointer then strays."""
        for index, columns, lines in self._page(width, height).places if height > MIN_HEIGHT else ():
            if column in columns and line in lines:
                name, inside = self.panels[index].axis.name, columns[1:-1]
                if line == lines.start:  # a click on the title only chooses the panel
                    return lambda _: f"slide_parameter({name!r}, None)"
                return lambda x: f"slide_parameter({name!r}, {(x - inside.start) / max(len(inside) - 1, 1)})"
        return None

    def _page(self, width: int, height: int) -> _GridPage:
        """The layout at a size: all the panels as near their ideal shape as may be, or else as many as fit."""
        count, room = len(self.panels), height - 1
        most_across, most_down = self._most_across(width), room // MIN_HEIGHT

        def layout_cost(across: int) -> float:
            """How far the panels are from their ideal shape with this many in a row, plus the share left empty."""
            down = math.ceil(count / across)
            return abs(math.log(width / across / (room / down) / IDEAL_SHAPE)) + 2 * (1 - count / (across * down))

        fitting = [across for across in range(1, min(most_across, count) + 1) if across * most_down >= count]
        across = min(fitting, key=layout_cost, default=most_across)
        down = min(math.ceil(count / across), most_down)
        box_height = room // down
        ticks = _y_ticks(self.y, box_height - 2)
        gutter = max([MIN_GUTTER, *(len(label) + 1 for label in ticks.labels.values())])
        first = self.chosen - self.chosen % (across * down)
        stretches = divide(width - gutter, [1] * across)
        places = []
        for index in range(first, min(first + across * down, count)):
            row, column = divmod(index - first, across)
            columns = range(gutter + stretches[column].start, gutter + stretches[column].stop)
            places.append((index, columns, range(1 + row * box_height, 1 + (row + 1) * box_height)))
        return _GridPage(places, ticks, gutter)

    def _most_across(self, width: int) -> int:
        """How many panels fit side by side. Long names get wider ones, since shortened they may look alike."""
        longest = max(cell_len(panel.axis.name) for panel in self.panels)
        return max((width - MIN_GUTTER) // min(max(longest + TITLE_BESIDE_NAME, MIN_WIDTH), MAX_WIDTH_FOR_NAME), 1)

    def _heading_row(self, page: _GridPage, width: int) -> Row:
        """The heading, with arrows to the other pages if there are any, and the offers if they fit too."""
        first, last = page.places[0][0], page.places[-1][0]
        pager: Row = []
        if len(page.places) < len(self.panels):
            shown = f"{first + 1}–{last + 1}" if first < last else first + 1
            back, forward = (f"choose_parameter({index - self.chosen})" for index in (first - 1, last + 1))
            pager = [
                Span(" ‹ ", "primary", action=back),
                Span(f"{shown} of {len(self.panels)}", "muted", action=forward),
                Span(" › ", "primary", action=forward),
            ]
        heading = self.heading + self.heading_end
        if row_width(heading + pager) > width:
            return left_and_right(self.heading, pager, width)
        has_room = row_width(heading + self.offers + pager) < width
        return left_and_right(heading, self.offers + pager if has_room else pager, width)

    def _box(self, index: int, y: Axis, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """One parameter's panel: its name, value and importance on top, its chart, and its scale at the bottom."""
        panel, is_chosen = self.panels[index], index == self.chosen
        columns, lines = max(width - 2, 1), height - 2
        key = panel.axis.name, columns, lines, glyphs
        if not panel.chart:
            inside = Notice(f"applies when {panel.axis.parameter.when}").draw(columns, lines, glyphs)
        elif not (inside := self.drawn.get(key, [])):
            inside = self.drawn[key] = replace(panel.chart, y=y).draw_bare(columns, lines, glyphs)
        ink = "text" if is_chosen else "line"
        top = box_edge("╭╮", *_title(panel, is_chosen, width), width)
        side = Span("│", ink)
        return [
            [span._replace(ink=ink) if span.ink == "line" else span for span in top],
            *([side, *fit_row(row, columns), side] for row in (inside + [[]] * lines)[:lines]),
            [Span("╰", ink), *_scale(panel.axis, columns, ink), Span("╯", ink)],
        ]


def _y_ticks(y: Axis, lines: int) -> Ticks:
    """The labels of the shared axis. A low chart keeps the axis as it is, and has the values of its outer lines."""
    if lines >= MIN_LINES_FOR_ROUND_TICKS:
        return place_ticks(y, lines, horizontal=False)
    bottom, *_, top = y.value_at(cell_middles(lines)).tolist()
    low, high = (words.number(end, words.digits_needed(2, bottom, top)) for end in (bottom, top))
    return Ticks(y, {0: low, lines - 1: high}, gap=lines - 1)


def _title(panel: ParameterPanel, is_chosen: bool, width: int) -> tuple[Row, Row]:
    """The two ends of a panel's top edge: the parameter's name with its value, and its importance if there is room."""
    marker = "▸" if is_chosen else ""
    name, value = marker + panel.axis.name, panel.value.text
    room = width - 6 - bool(value)  # the corners take four cells, and the spaces around the title two
    name_width = min(cell_len(name), MIN_NAME_WIDTH)
    corner: Row = []
    for text in f"matters {panel.importance}", panel.importance:
        if panel.importance and not corner and cell_len(name + value + text) + 2 <= room:
            corner = [Span(text, "muted")]
            room -= len(text) + 2
    value = shorten(value, room - name_width)
    name = shorten(name, room - cell_len(value))
    return [Span(name, bold=is_chosen), panel.value._replace(text=f" {value}" if value else "")], corner


def _scale(axis: ParameterAxis, columns: int, ink: str) -> Row:
    """The bottom edge of a panel: each level's name under it if they fit, or else the two ends of the axis."""
    chart_axis = axis.chart_axis
    names = chart_axis.names
    if names and (room := columns // len(names) - 1) >= min(MIN_LABEL_WIDTH, max(map(len, names))):
        labels = [(int((level + 0.5) * columns / len(names)), shorten(name, room)) for level, name in enumerate(names)]
        text = labelled_rule(labels, columns, "─")
    else:
        space = {axis.name: axis.parameter}
        ends = names or [words.parameter_value(space, axis.name, end) for end in (chart_axis.low, chart_axis.high)]
        low, high = (f" {shorten(end, columns // 2 - 3)} " for end in (ends[0], ends[-1]))
        note = " best first " if axis.shortlist else " log " if chart_axis.log else ""
        rule = columns - cell_len(low + high)
        text = low + (note if len(note) < rule else "").center(rule, "─") + high
    return fit_row([Span(part, ink if "─" in part else "muted") for part in re.split("(─+)", text) if part], columns)

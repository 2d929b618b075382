"""Figures that scroll: the table of trials and the ranking of parameters. Only what shows is drawn.

Textual's DataTable measures every cell first, which holds up the keys for over a second at 2,000 trials.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len

from botui.ui.draw.chart import Chart
from botui.ui.draw.text import Glyphs, Row, Span, apart, fit, length, shorten, wrap


@dataclass(frozen=True)
class ScrollingTable:
    headings: tuple[str, ...]
    ids: list[int]  # of the rows, in order
    cell: Callable[[int, int], Span]  # by a row's id and a column
    selected: int  # an index into `ids`
    sorted_by: int
    descending: bool
    spare: frozenset[int] = frozenset()  # columns that show only if the next one does too, or they are sorted by
    in_view: int | None = None  # a column that the user has scrolled to

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        ids = _page(self.ids, self.selected, height - 1)
        columns = {}
        room = width + 1
        for index in sorted(range(len(self.headings)), key=self._precedence):
            column = self._column(index, ids)
            if (size := length(column[:1])) <= room:
                columns[index], room = column, room - size
            elif index not in self.spare:
                break
        rows: list[Row] = []
        for line, key in enumerate([None, *ids]):
            chosen = key == self.ids[self.selected]
            fill = Span(" ", action="" if key is None else f"select({key})")
            row = [Span("▸" if chosen else " ", "primary"), *(columns[index][line] for index in sorted(columns))]
            row = [*row[:-1], row[-1]._replace(text=row[-1].text.rstrip())]
            has_more = key is None and max(columns) < len(self.headings) - 1 and length(row) < width
            row = apart(row, [Span("›", "primary", action="column(1)")] if has_more else [], width, fill)
            rows.append([span._replace(paper="surface", bold=True) for span in row] if chosen else row)
        return rows

    def _precedence(self, index: int) -> tuple[bool, float]:
        """The first two columns and the one in view always show, and then its neighbours, as many as fit."""
        centre = self.sorted_by if self.in_view is None else self.in_view
        return index > 1, abs(index - centre) + 1.5 * (index in self.spare and index != centre)

    def _column(self, index: int, ids: list[int]) -> list[Span]:
        """A heading and its cells, set to the right and followed by a gap."""
        arrow = " " + "▴▾"[self.descending] if index == self.sorted_by else ""
        title = shorten(self.headings[index], 18) + arrow
        if index == self.in_view:
            title = f"[{title}]"
        cells = [
            Span(
                title,
                "primary" if index == self.in_view else "text" if arrow else "muted",
                bold=True,
                action=f"sort({index})",
            )
        ]
        cells += [self.cell(key, index)._replace(action=f"select({key})") for key in ids]
        texts = [shorten(cell.text, 22) for cell in cells]
        size = max(map(cell_len, texts))
        padded = (" " * (size - cell_len(text)) + text + "  " for text in texts)
        return [cell._replace(text=text) for cell, text in zip(cells, padded, strict=True)]


@dataclass(frozen=True)
class Roster:
    """A line for each trial, without columns."""

    ids: list[int]
    row: Callable[[int], Row]
    selected: int  # an index into `ids`

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        rows = []
        for key in _page(self.ids, self.selected, height):
            chosen = key == self.ids[self.selected]
            paper = "surface" if chosen else "background"
            row = fit([Span("▸" if chosen else " ", "primary"), *self.row(key)], width)
            rows.append([span._replace(paper=paper, action=f"select({key})") for span in row])
        return rows


def _page(ids: list[int], selected: int, lines: int) -> list[int]:
    """The rows that show along with the selected one."""
    size = max(lines, 1)
    return ids[min(selected // size * size, max(len(ids) - size, 0)) :][:size]


@dataclass(frozen=True)
class Rank:
    name: str
    share: str  # in words
    low: float
    high: float
    remarks: list[str]
    chart: Chart

    def words(self, width: int) -> list[Row]:
        """The bar is solid up to the low end of the share's range, and dashed up to the high end."""
        name = Span(shorten(self.name, width), bold=True)
        share = Span(f" {self.share}", "primary", bold=True)
        heading = (
            [apart([name], [share], width)] if length([name, share]) <= width else [[name], apart([], [share], width)]
        )
        low, high = round(self.low * width), round(self.high * width)
        bar = [Span("━" * low, "primary"), Span("╍" * (high - low), "muted"), Span("─" * (width - high), "line")]
        return [*heading, bar, *([Span(line, "best")] for remark in self.remarks for line in wrap(remark, width))]


@dataclass(frozen=True)
class Ranking:
    """Some words and a small chart for each parameter, from the one at index `first`."""

    ranks: list[Rank]
    first: int

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        left = max(width * 2 // 5, min(28, width * 3 // 5))
        texts = [rank.words(left - 2) for rank in self.ranks]
        fitting = (each for each in range(7, 3, -1) if sum(max(each, len(text)) + 1 for text in texts) <= height + 1)
        lines = min(next(fitting, 3), height)  # of a chart
        sizes = [max(lines, len(text)) + 1 for text in texts]
        last_page = next((i for i in range(len(sizes)) if sum(sizes[i:]) <= height + 1), len(sizes) - 1)
        rows: list[Row] = []
        for index in range(min(self.first, last_page), len(self.ranks)):
            more = len(self.ranks) - index
            if rows and len(rows) + sizes[index] > height + (more == 1):
                return [*rows[:-1], [Span(f"↓ {more} more", "muted", action="scroll_list(1)")]]
            chart = self.ranks[index].chart.draw(width - left, lines, glyphs)
            rows += [fit(words, left) + row for words, row in zip_longest(texts[index], chart, fillvalue=Row())] + [[]]
        return rows

"""Figures that scroll: the table of trials and the ranking of parameters. Only what shows is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Glyphs, Row, Span, apart, bar, fit, length, shorten


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    ids: list[int]  # of the rows, in order
    cells: Callable[[int], Row]  # of the row with this id
    selected: int  # an index into `ids`
    sorted_by: int
    descending: bool

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        page = max(height - 1, 1)
        first = min(self.selected // page * page, max(len(self.ids) - page, 0))
        arrows = [" " + "▴▾"[self.descending] if i == self.sorted_by else "" for i in range(len(self.headings))]
        head = [
            Span(shorten(text, 18) + arrow, "text" if arrow else "muted", bold=True, action=f"sort({column})")
            for column, (text, arrow) in enumerate(zip(self.headings, arrows, strict=True))
        ]
        body = [[c._replace(action=f"select({key})") for c in self.cells(key)] for key in self.ids[first:][:page]]
        widths = [min(max(length([cell]) for cell in column), 22) for column in zip(head, *body, strict=True)]
        shown = list(range(len(widths)))
        while (
            len(shown) > 3
            and self.sorted_by > shown[2]
            and sum(widths[i] + 2 for i in shown if i <= self.sorted_by) > width
        ):
            del shown[2]  # scroll sideways to the sorted column, past the id and the result
        rows = []
        for index, cells in enumerate([head, *body], first - 1):
            chosen = index == self.selected and cells is not head
            row, fill = (
                [Span("▸" if chosen else " ", "primary")],
                Span(" ", action=cells[0].action * (cells is not head)),
            )
            for column in shown:
                cell = cells[column]._replace(text=shorten(cells[column].text, widths[column]))
                if length(row) + widths[column] <= width:
                    row += apart([], [cell, fill._replace(text="  ")], widths[column] + 2, fill)
            row = fit(row[:-2], width, fill) if len(row) > 2 else row
            rows.append([span._replace(paper="surface", bold=True) for span in row] if chosen else row)
        return rows


@dataclass(frozen=True)
class Rank:
    name: str
    share: float
    hint: str
    chart: Chart


@dataclass(frozen=True)
class Ranking:
    """A bar and a small chart for each parameter, from the one at index `first`."""

    ranks: list[Rank]
    first: int

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        lines = min(max((height + 1) // len(self.ranks) - 1, 3), 7, height)
        room, left = max((height + 1) // (lines + 1), 1), width * 9 // 20
        first = min(self.first, max(len(self.ranks) - room, 0))
        rows: list[Row] = []
        for rank in self.ranks[first:][:room]:
            words = [
                apart([Span(rank.name, bold=True)], [Span(f" {rank.share:.0%}", "primary", bold=True)], left - 2),
                bar(rank.share, left - 2, "primary"),
                [Span(shorten(rank.hint, left - 2), "best")],
            ]
            chart = rank.chart.draw(width - left, lines, glyphs)
            rows += [fit(words[i] if i < len(words) else [], left) + row for i, row in enumerate(chart)] + [[]]
        if more := len(self.ranks[first + room :]):
            rows[-1] = [Span(f"↓ {more} more", "muted", action="move(0, -1)")]
        return rows

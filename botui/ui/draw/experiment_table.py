"""The table of a batch's experiments, in which no value is ever cut short.

If the width allows, each experiment has a row. Otherwise the table is transposed: each experiment has a column, long
values wrap, and the experiments are split into blocks, one under another, if they do not all fit side by side.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, zip_longest

from rich.cells import cell_len

from botui.ui.draw.text import Glyphs, Row, Span, fit_row, wrap

COLUMN_GAP = 2  # cells between columns
MIN_COLUMN_WIDTH = 10  # cells to which a column is narrowed, by wrapping, before some experiments go to another block


@dataclass(frozen=True)
class ExperimentTable:
    """A figure of numbered experiments and their settings, of which a click picks one."""

    headings: tuple[str, ...]
    experiments: list[tuple[str, ...]]  # for each experiment, a value under each heading
    picked: int | None = None  # the index of the highlighted experiment
    scroll: int = 0  # the index of the first heading in view, if the transposed table is too high

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The table, on no more lines than it needs. If it is too high, the part with the picked experiment shows."""
        picked = self.picked or 0
        count = len(self.experiments)
        paging_hint = [Span(f"← → go through all {count}", "muted")]
        if table := self._row_per_experiment(width):
            header, rows = table
            if len(header) + count <= height:
                return header + rows
            page_size = max(height - len(header) - 1, 1)
            first = min(picked // page_size * page_size, count - page_size)
            return [*header, *rows[first:][:page_size], paging_hint]

        blocks = self._blocks(width)
        might_fit = len(blocks) * len(self.headings) < height  # spares laying out every block of a large batch
        if might_fit and len(all_rows := self.draw_all(width)) <= height:
            return all_rows
        header, *rows_by_heading = self._transposed(next(block for block in blocks if picked in block), width)
        rows = list(chain(*rows_by_heading))
        if len(header) + len(rows) < height:
            return [*header, *rows, paging_hint]

        page_size = max(height - len(header) - 1, 1)
        first = min(sum(map(len, rows_by_heading[: self.scroll])), len(rows) - page_size)
        footer = [self._scroll_hint(rows_below=len(rows) - page_size - first)]
        if len(blocks) > 1:
            footer += paging_hint
        return [*header, *rows[first:][:page_size], footer]

    def draw_all(self, width: int) -> list[Row]:
        """The whole table, however many lines it takes."""
        if table := self._row_per_experiment(width):
            header, rows = table
            return header + rows
        return [row for block in self._blocks(width) for rows in self._transposed(block, width) for row in rows]

    def _scroll_hint(self, rows_below: int) -> Span:
        """A note of how many rows are out of view, which scrolls on when clicked, or from the end back to the top."""
        if rows_below:
            return Span(f"↓ {rows_below} more: PgDn  ", "primary", action="scroll_list(1)")
        return Span("↑ PgUp  ", "primary", action=f"scroll_list({-len(self.headings)})")

    def _row_per_experiment(self, width: int) -> tuple[list[Row], list[Row]] | None:
        """The header's rows and a row for each experiment, or None if they are too wide even with wrapped headings."""
        headings = self._heading_cells()
        experiments = [self._experiment_cells(index) for index in range(len(self.experiments))]
        value_widths = [_widest(column) for column in zip(*experiments, strict=True)]
        unwrapped = [cell_len(heading.text) for heading in headings]
        wrapped = [max(map(cell_len, heading.text.split()), default=0) for heading in headings]
        for heading_widths in unwrapped, wrapped:
            widths = list(map(max, heading_widths, value_widths))
            if _table_width(widths) <= width:
                rows = [row for cells in experiments for row in _wrap_cells(cells, widths)]
                return _wrap_cells(headings, widths), rows
        return None

    def _blocks(self, width: int) -> list[range]:
        """The experiments' indices, split about evenly into blocks that fit side by side in the transposed table."""
        count = len(self.experiments)
        column_width = min(max(map(cell_len, chain(*self.experiments))), MIN_COLUMN_WIDTH)
        max_size = max((width - MIN_COLUMN_WIDTH) // (column_width + COLUMN_GAP), 1)
        size = math.ceil(count / math.ceil(count / max_size))
        return [range(count)[first : first + size] for first in range(0, count, size)]

    def _transposed(self, block: range, width: int) -> list[list[Row]]:
        """A block of experiments as columns: the rows of their numbers, and then the rows of each heading.

        The width is shared between the headings and the values so that wrapping adds the fewest rows.
        """
        columns = [self._heading_cells(), *map(self._experiment_cells, block)]
        heading_width, *value_widths = map(_widest, columns)
        layouts = []
        for max_width in range(min(max(value_widths), width), 0, -1):
            widths = [min(value_width, max_width) for value_width in value_widths]
            heading_room = width - _table_width(widths) - COLUMN_GAP
            if heading_room >= min(heading_width, MIN_COLUMN_WIDTH) or max_width == 1:
                widths.insert(0, min(heading_width, heading_room))
                layouts.append([_wrap_cells(cells, widths) for cells in zip(*columns, strict=True)])
                if heading_room >= heading_width or max_width <= MIN_COLUMN_WIDTH:
                    break
        return min(layouts, key=lambda layout: sum(map(len, layout)))

    def _heading_cells(self) -> list[Span]:
        """The table's headings, after an empty one for the experiments' numbers."""
        return [Span(heading, "muted") for heading in ("", *self.headings)]

    def _experiment_cells(self, index: int) -> list[Span]:
        """An experiment's number and its values, highlighted if it is the picked one."""
        is_picked = index == self.picked
        style = Span("", paper="surface" if is_picked else "background", bold=is_picked, action=f"pick({index})")
        number = style._replace(text=f"{index + 1} {'◂' if is_picked else ' '}", ink="next", bold=True)
        return [number, *(style._replace(text=text) for text in self.experiments[index])]


def _widest(cells: Iterable[Span]) -> int:
    """The width of the longest of these texts."""
    return max(cell_len(cell.text) for cell in cells)


def _table_width(column_widths: list[int]) -> int:
    """The total width of some columns and the gaps between them."""
    return sum(column_widths) + COLUMN_GAP * (len(column_widths) - 1)


def _wrap_cells(cells: Iterable[Span], widths: list[int]) -> list[Row]:
    """One line of the table, with each cell wrapped to its column's width, on as many rows as that takes."""
    columns = list(zip(cells, widths, strict=True))
    rows: list[Row] = []
    for texts in zip_longest(*(wrap(cell.text, width) for cell, width in columns), fillvalue=""):
        row: Row = []
        for (cell, width), text in zip(columns, texts, strict=True):
            if row:  # a highlight runs on through the gap between two cells that both have it
                gap = " " * COLUMN_GAP
                row.append(cell._replace(text=gap) if row[-1].paper == cell.paper else Span(gap))
            row += fit_row([cell._replace(text=text)], width, fill=cell._replace(text=" "))
        rows.append(row)
    return rows

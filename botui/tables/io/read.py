"""Which of a file's first rows is the header.

A file as rows of text, numbered as a spreadsheet shows them, from the header down.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple

from botui.core.errors import BotuiError, nearest
from botui.core.words import listed
from botui.tables.io import workbook
from botui.tables.io.cells import casefold, clean, is_number, quote
from botui.tables.io.files import decode, doubts, read_bytes
from botui.tables.io.workbook import MAX_CELLS
from botui.tables.io.workbook.sheet import Row, Sheet

HEADER_WITHIN = 100  # filled rows


class Header(NamedTuple):
    position: int  # among the filled rows
    names: int  # how many of the wanted names it has


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def top(rows: Iterable[Row]) -> list[list[str]]:
    """The cells of the rows among which the header must be."""
    return [cells for _, cells in islice(filled(rows), HEADER_WITHIN)]


def find_header(rows: list[list[str]], names: Collection[str]) -> Header:
    """The row with most of the names, or if none has any, the first that is about as wide as the table.

    A line over the table, such as `Objective: | yield`, may have them as well. The header is then the row with
    numbers under the names, and failing that the first with most words.
    """
    wanted = {casefold(name) for name in names}
    named = [_named_columns(cells, wanted) for cells in rows]
    most = max(map(len, named), default=0)
    if not most:
        return Header(_first_wide(rows), 0)

    def heads_numbers(position: int) -> bool:
        for cells, columns in zip(rows[position + 1 :], named[position + 1 :], strict=True):
            if any(is_number(clean(cells[column])) for column in named[position].values() if column < len(cells)):
                return True
            if columns and columns != named[position]:  # they are under another header
                break
        return False

    rivals = [position for position, columns in enumerate(named) if len(columns) == most]
    return Header(max(rivals, key=lambda position: (heads_numbers(position), _words(rows[position]))), most)


def is_data(cells: list[str], others: list[list[str]]) -> bool:
    """Whether a row has numbers, and in the very columns in which another row has them."""
    numbers = _number_columns(cells)
    return bool(numbers) and numbers in map(_number_columns, others)


def _named_columns(cells: list[str], wanted: set[str]) -> dict[str, int]:
    line = casefold(" ".join(cells)) if wanted else ""
    if not any(name in line for name in wanted):  # most rows, many times faster
        return {}
    names = [casefold(cell) for cell in cells]
    is_title = len(set(names) - {""}) == 1
    return {} if is_title else {name: column for column, name in enumerate(names) if name in wanted}


def _first_wide(rows: list[list[str]]) -> int:
    """The first column does not count: a title has only that, and a header may leave it blank."""
    widths = [sum(1 for cell in cells[1:] if cell.strip()) for cells in rows]
    half = max(widths, default=0) / 2
    return next((position for position, width in enumerate(widths) if width > half), 0)


def _words(cells: list[str]) -> int:
    return sum(1 for text in set(map(clean, cells)) if text and not is_number(text) and not text.endswith(":"))


def _number_columns(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if is_number(clean(cell))]


MAX_ROWS = 100_000
MAX_COLUMNS = 1_000
SEPARATORS = "\t;,"  # those that are rarer within a cell come first, and win a tie


@dataclass(frozen=True)
class Dialect:
    """How a text file is written, and its bytes as they were read."""

    data: bytes
    encoding: str
    separator: str
    newline: str
    terminated: bool


@dataclass(frozen=True)
class Grid:
    rows: list[Row]  # the header first; none is empty
    dialect: Dialect | None = None  # a workbook has none
    sheet: str | None = None
    remarks: list[str] = field(default_factory=list)


def read(
    path: str,
    names: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    most_columns: int = MAX_COLUMNS,
    may_be_numbered: bool = False,
) -> Grid:
    """The header is the row that has most of `names`. The separator and the sheet are those that give such a row.

    A header without any of them may have numbers only if `may_be_numbered`, as the columns of descriptors often are.
    """
    data = read_bytes(path)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BotuiError(f"{path} is an old xls file or has a password; save it as plain xlsx or CSV.")
    if workbook.is_workbook(data):
        chosen = _choose_sheet(path, workbook.sheets(path, data), names, sheet)
        grid = _from_header(path, chosen.rows(), names, most_columns, may_be_numbered)
        return replace(grid, sheet=chosen.name, remarks=_hidden_rows(chosen, grid))
    if sheet is not None:
        raise BotuiError(f"{path} is a text file and has no sheets; leave out --sheet.")
    text, found = decode(path, data, encoding)
    remarks = [] if encoding else doubts(path, text, found)
    lines = io.StringIO(text + "\n\0", newline="")
    separator = max(SEPARATORS, key=lambda each: _fit(path, lines, each, names))
    newline = ["\n", *re.findall(r"\r\n|\n|\r", text[-100_000:])][-1]
    dialect = Dialect(data, found, separator, newline, text.endswith(("\n", "\r")))
    grid = _from_header(path, _split(path, lines, separator), names, most_columns, may_be_numbered)
    return replace(grid, dialect=dialect, remarks=remarks)


def _split(path: str, lines: io.StringIO, separator: str) -> Iterator[Row]:
    """The rows of a text whose last line is a NUL.

    An open quotation mark swallows every later row, and that last one with them. The reader's strict mode would notice
    too, but it also refuses a stray space after a closing mark.
    """
    lines.seek(0)
    rows, count = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):  # a cell past the reader's limit of length
        cells = next(rows)
        for following in rows:
            yield count, cells
            if rows.line_num > count + 1 or separator in following:
                _check_dittos(path, count + 1, following, separator, len(cells))
            count, cells = count + 1, following
        if cells == ["\0"]:
            return
    raise BotuiError(f"{path}, row {count}: a cell runs on and on; close or remove its quotation mark.")


def _check_dittos(path: str, row: int, cells: list[str], separator: str, width: int) -> None:
    """Two bare ditto marks pair up as quotation marks, round the cells that lie between them."""
    for cell in cells:
        is_between_cells = separator in cell and {cell[0], cell[-1]} <= {separator, "\r", "\n"}
        if is_between_cells and len(cells) - 1 + cell.count(separator) == (width - 1) * (1 + cell.count("\n")):
            raise BotuiError(f'{path}, row {row}: a bare " starts a quotation in CSV; write out what it stands for.')


def _fit(path: str, lines: io.StringIO, separator: str, names: Collection[str]) -> tuple[int, int]:
    """How many of the names a separator brings out, and then how many rows it splits alike."""
    rows = []
    with suppress(BotuiError):  # the rows up to there still tell
        for _, cells in islice(filled(_split(path, lines, separator)), HEADER_WITHIN):
            rows.append(cells)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return find_header(rows, names).names, max(widths.values(), default=0)


def _choose_sheet(path: str, sheets: list[Sheet], names: Collection[str], asked: str | None) -> Sheet:
    if asked is not None:
        for sheet in sheets:
            if casefold(sheet.name) == casefold(asked):
                return sheet
        raise BotuiError(f"{path} has no sheet {asked!r}; {nearest(asked, [sheet.name for sheet in sheets])}")
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    found = [find_header(top(sheet.rows()), names).names for sheet in sheets]
    most = max(found)
    fitting = [sheet for sheet, count in zip(sheets, found, strict=True) if count == most]
    if most and len(fitting) > 1:
        titles = ", ".join(repr(sheet.name) for sheet in fitting)
        raise BotuiError(f"{path} has several sheets that fit, {titles}; pick one with --sheet, or save it as CSV.")
    return max(fitting, key=lambda sheet: len(sheet.cells) * sheet.width)


def _from_header(
    path: str, rows: Iterable[Row], names: Collection[str], most_columns: int, may_be_numbered: bool
) -> Grid:
    rest = filled(rows)
    first = list(islice(rest, HEADER_WITHIN))
    if not first:
        raise BotuiError(f"{path} is empty; put the names of the inputs and of the result in its first row.")
    header = find_header(top(first), names)
    kept: list[Row] = []
    width = 0
    for row in chain(first[header.position :], rest):
        kept.append(row)
        width = max(width, len(row[1]))
        if len(kept) > MAX_ROWS + 1 or width > most_columns or width * len(kept) > MAX_CELLS:
            limits = f"{MAX_ROWS:,} rows, {most_columns:,} columns and {MAX_CELLS:,} cells"
            raise BotuiError(f"{path} passes the limits of {limits} at row {row[0]}; keep only what matters.")
    number, cells = kept[0]
    if names and not (header.names or may_be_numbered) and is_data(cells, top(kept[1:])):
        raise BotuiError(
            f"{path} has no header, since row {number} holds numbers like the rows below it; "
            f"add a row above it that names each column, {quote(next(iter(names)))} among them."
        )
    return Grid(kept)


def _hidden_rows(sheet: Sheet, grid: Grid) -> list[str]:
    hidden = [row for row, _ in grid.rows[1:] if row in sheet.hidden]
    if not hidden:
        return []
    return [f"Read {listed('row', hidden)} too, though hidden or filtered out; delete a row to leave it out."]

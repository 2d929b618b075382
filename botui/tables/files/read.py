"""A file as rows of text, numbered as a spreadsheet shows them, from the header down."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from botui.core.errors import BotuiError, nearest
from botui.core.words import listed
from botui.tables.files import workbook
from botui.tables.files.cells import casefold, quote
from botui.tables.files.header import HEADER_WITHIN, filled, find_header, is_data, top
from botui.tables.files.text import decode, doubts, read_bytes
from botui.tables.files.workbook import MOST_CELLS
from botui.tables.files.workbook.sheet import Row, Sheet

MOST_ROWS = 100_000
MOST_COLUMNS = 1_000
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
    most_columns: int = MOST_COLUMNS,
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
        if len(kept) > MOST_ROWS + 1 or width > most_columns or width * len(kept) > MOST_CELLS:
            limits = f"{MOST_ROWS:,} rows, {most_columns:,} columns and {MOST_CELLS:,} cells"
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

"""Reading a CSV, TSV, xlsx or ods file as rows of text, from its header down.

People put titles and notes above a table, and several sheets in a workbook. So the caller names some columns that it
expects, and the header is the row that has most of them. The separator and the sheet are those that give such a row.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from botui.core.errors import BotuiError, did_you_mean
from botui.core.words import numbered
from botui.tables.io import workbook
from botui.tables.io.cells import casefold, clean, is_number, quote, shell_quote
from botui.tables.io.files import check_guessed_encoding, decode, read_bytes
from botui.tables.io.workbook import MAX_CELLS
from botui.tables.io.workbook.sheet import NumberedRow, Worksheet

MAX_ROWS = 100_000  # below the header
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 100  # the header is among this many of the first filled rows
SEPARATORS = "\t;,"  # those that are rarer within a cell come first, and win a tie
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # the first bytes of an xls file, and of an xlsx file that has a password


@dataclass(frozen=True)
class Dialect:
    """How a text file is written, so that rows can be added to it in the same way."""

    data: bytes  # the whole file, as it was read
    encoding: str
    separator: str
    newline: str
    ends_in_newline: bool


@dataclass(frozen=True)
class Grid:
    """A file's rows of text, from the header down."""

    rows: list[NumberedRow]  # the header comes first, and no row is empty
    dialect: Dialect | None = None  # None for a workbook
    sheet: str | None = None  # the sheet's name, or None for a text file
    remarks: list[str] = field(default_factory=list)  # for the user, on a guessed encoding or hidden rows


class _HeaderMatch(NamedTuple):
    """The row that is most likely the header."""

    position: int  # among the filled rows
    names_found: int  # how many of the expected names the row has


def read_grid(
    path: str,
    names: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    max_columns: int = MAX_COLUMNS,
    allow_numeric_header: bool = False,
) -> Grid:
    """Read a file's rows, starting from the row that has most of the expected column `names`.

    If no row has any of them, and the first holds numbers like the rest, the header is taken to be missing.
    `allow_numeric_header` accepts such a row, since the columns of descriptors are often numbered.
    """
    data = read_bytes(path)
    if data.startswith(OLE_SIGNATURE):
        raise BotuiError(f"{path} is an old xls file or has a password; save it as plain xlsx or CSV.")
    if workbook.is_workbook(data):
        chosen = _choose_sheet(path, workbook.read_sheets(path, data), names, sheet)
        label = f"{path}, sheet {chosen.name}," if sheet else path
        rows = _rows_from_header(label, chosen.rows(), names, max_columns, allow_numeric_header)
        return Grid(rows, sheet=chosen.name, remarks=_hidden_row_remarks(chosen, rows))
    if sheet is not None:
        raise BotuiError(f"{path} is a text file and has no sheets; leave out --sheet.")
    text, used_encoding = decode(path, data, encoding)
    remarks = [] if encoding else check_guessed_encoding(path, text, used_encoding)
    lines = io.StringIO(text + "\n\0", newline="")  # `_parse_csv` needs the NUL
    separator = max(SEPARATORS, key=lambda candidate: _separator_score(path, lines, candidate, names))
    line_ends = re.findall(r"\r\n|\n|\r", text[-100_000:])
    newline = line_ends[-1] if line_ends else "\n"
    dialect = Dialect(data, used_encoding, separator, newline, ends_in_newline=text.endswith(("\n", "\r")))
    rows = _rows_from_header(path, _parse_csv(path, lines, separator), names, max_columns, allow_numeric_header)
    return Grid(rows, dialect=dialect, remarks=remarks)


def sheet_names(path: str) -> list[str]:
    """The names of a workbook's sheets. A text file has none."""
    data = read_bytes(path)
    return [sheet.name for sheet in workbook.read_sheets(path, data)] if workbook.is_workbook(data) else []


def _rows_from_header(
    path: str, rows: Iterable[NumberedRow], names: Collection[str], max_columns: int, allow_numeric_header: bool
) -> list[NumberedRow]:
    """The filled rows from the header down. Raises if there is no header, or if the table is too large."""
    rest = _filled_rows(rows)
    first = list(islice(rest, HEADER_SEARCH_ROWS))
    if not first:
        raise BotuiError(f"{path} is empty; put the names of the inputs and of the result in its first row.")
    header = _find_header(_top_rows(first), names)
    kept: list[NumberedRow] = []
    width = 0
    for row in chain(first[header.position :], rest):
        kept.append(row)
        width = max(width, len(row[1]))
        if len(kept) > MAX_ROWS + 1 or width > max_columns or width * len(kept) > MAX_CELLS:
            limits = f"{MAX_ROWS:,} rows, {max_columns:,} columns and {MAX_CELLS:,} cells"
            raise BotuiError(f"{path} passes the limits of {limits} at row {row[0]}; keep only what matters.")
    number, cells = kept[0]
    if names and not (header.names_found or allow_numeric_header) and _looks_like_data(cells, _top_rows(kept[1:])):
        raise BotuiError(
            f"{path} has no header, since row {number} holds numbers like the rows below it; "
            f"add a row above it that names each column, {quote(next(iter(names)))} among them."
        )
    return kept


def _filled_rows(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    return (row for row in rows if "".join(row[1]).strip())


def _top_rows(rows: Iterable[NumberedRow]) -> list[list[str]]:
    """The cells of the first filled rows, among which the header must be."""
    return [cells for _, cells in islice(_filled_rows(rows), HEADER_SEARCH_ROWS)]


# Finding the header


def _find_header(rows: list[list[str]], names: Collection[str]) -> _HeaderMatch:
    """The row with most of the names, or if none has any, the first that is about as wide as the table.

    A line over the table, such as `Objective: | yield`, may have them as well. The header is then the row with
    numbers under the names, and failing that the first with most words.
    """
    wanted = {casefold(name) for name in names}
    named = [_columns_by_name(cells, wanted) for cells in rows]
    most = max(map(len, named), default=0)
    if not most:
        return _HeaderMatch(_first_wide_row(rows), names_found=0)

    def has_numbers_below(position: int) -> bool:
        """Whether some later row has a number under one of the names in this row."""
        for cells, columns in zip(rows[position + 1 :], named[position + 1 :], strict=True):
            if any(is_number(clean(cells[column])) for column in named[position].values() if column < len(cells)):
                return True
            if columns and columns != named[position]:  # any later numbers are under this other header
                break
        return False

    tied = [position for position, columns in enumerate(named) if len(columns) == most]
    best = max(tied, key=lambda position: (has_numbers_below(position), _count_words(rows[position])))
    return _HeaderMatch(best, names_found=most)


def _columns_by_name(cells: list[str], wanted: set[str]) -> dict[str, int]:
    """The index of the cell that holds each wanted name. A row with only one text is a title, and holds none."""
    line = casefold(" ".join(cells)) if wanted else ""
    if not any(name in line for name in wanted):  # most rows, many times faster
        return {}
    names = [casefold(cell) for cell in cells]
    is_title = len(set(names) - {""}) == 1
    return {} if is_title else {name: column for column, name in enumerate(names) if name in wanted}


def _first_wide_row(rows: list[list[str]]) -> int:
    """The position of the first row that has over half as many filled cells as the fullest.

    The first column does not count: a title has only that, and a header may leave it blank.
    """
    widths = [sum(1 for cell in cells[1:] if cell.strip()) for cells in rows]
    half = max(widths, default=0) / 2
    return next((position for position, width in enumerate(widths) if width > half), 0)


def _count_words(cells: list[str]) -> int:
    """How many different texts in a row could name a column. Numbers and labels such as `Project:` could not."""
    return sum(1 for text in set(map(clean, cells)) if text and not is_number(text) and not text.endswith(":"))


def _looks_like_data(cells: list[str], other_rows: list[list[str]]) -> bool:
    """Whether a row has numbers, and in the very columns in which another row has them."""
    columns = _columns_with_numbers(cells)
    return bool(columns) and columns in map(_columns_with_numbers, other_rows)


def _columns_with_numbers(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if is_number(clean(cell))]


# Text files


def _separator_score(path: str, lines: io.StringIO, separator: str, names: Collection[str]) -> tuple[int, int]:
    """How well a separator fits: how many of the names it brings out, and then how many rows it splits alike."""
    rows = []
    with suppress(BotuiError):  # the rows before the fault are still evidence
        for _, cells in islice(_filled_rows(_parse_csv(path, lines, separator)), HEADER_SEARCH_ROWS):
            rows.append(cells)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return _find_header(rows, names).names_found, max(widths.values(), default=0)


def _parse_csv(path: str, lines: io.StringIO, separator: str) -> Iterator[NumberedRow]:
    """The rows of a CSV text, to which the caller has added a last line that is a NUL.

    An open quotation mark swallows every later row, and the NUL with them, which is how it is noticed. The reader's
    strict mode would notice too, but it also refuses a stray space after a closing mark.
    """
    lines.seek(0)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    with suppress(csv.Error):  # a cell past the reader's limit of length
        cells = next(reader)
        for following in reader:
            yield number, cells
            number += 1
            if reader.line_num > number or separator in following:
                _check_bare_dittos(path, number, following, separator, len(cells))
            cells = following
        if cells == ["\0"]:
            return
    raise BotuiError(f"{path}, row {number}: a cell runs on and on; close or remove its quotation mark.")


def _check_bare_dittos(path: str, row: int, cells: list[str], separator: str, width: int) -> None:
    """Raise if two ditto marks have paired up as quotation marks, and made one cell of all that lies between them.

    `width` is the number of cells in the row above.
    """
    for cell in cells:
        is_between_cells = separator in cell and {cell[0], cell[-1]} <= {separator, "\r", "\n"}
        if is_between_cells and len(cells) - 1 + cell.count(separator) == (width - 1) * (1 + cell.count("\n")):
            raise BotuiError(f'{path}, row {row}: a bare " starts a quotation in CSV; write out what it stands for.')


# Workbooks


def _choose_sheet(path: str, sheets: list[Worksheet], names: Collection[str], asked: str | None) -> Worksheet:
    """The sheet that was `asked` for, or else the visible one whose header has most of the names.

    A tie is an error, unless no sheet has any of the names. The largest is then chosen.
    """
    if asked is not None:
        for sheet in sheets:
            if casefold(sheet.name) == casefold(asked):
                return sheet
        raise BotuiError(f"{path} has no sheet {asked!r}; {did_you_mean(asked, [sheet.name for sheet in sheets])}")
    sheets = [sheet for sheet in sheets if sheet.visible] or sheets
    counts = [_find_header(_top_rows(sheet.rows()), names).names_found for sheet in sheets]
    most = max(counts)
    fitting = [sheet for sheet, count in zip(sheets, counts, strict=True) if count == most]
    if most and len(fitting) > 1:
        titles = ", ".join(repr(sheet.name) for sheet in fitting)
        way_out = f"name each one to read with --sheet, in botui suggest {shell_quote(path)}, which remembers them"
        raise BotuiError(f"{path} has several sheets that fit, {titles}; {way_out}.")
    return max(fitting, key=lambda sheet: len(sheet.cells) * sheet.width)


def _hidden_row_remarks(sheet: Worksheet, rows: list[NumberedRow]) -> list[str]:
    """A remark that hidden rows are read too, if there are any below the header."""
    hidden = [number for number, _ in rows[1:] if number in sheet.hidden_rows]
    if not hidden:
        return []
    return [f"Read {numbered('row', hidden)} too, though hidden or filtered out; delete a row to leave it out."]

"""Writing tables: values as cells, and the next round as more rows of a table or as a file of its own."""

import codecs
import csv
import hashlib
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from botui.core.errors import BotuiError
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, Space
from botui.core.space.values import Value
from botui.tables.io.cells import clean, escape_formula
from botui.tables.io.files import check_writable, is_same_file, read_bytes, replace_file
from botui.tables.io.read import Dialect

OUTPUT_SUFFIXES = (".xlsx", ".csv", ".tsv")


class OutputCell(NamedTuple):
    """A cell of the next round, in the forms that a text file and a workbook need."""

    text: str  # the cell as the table's own CSV would have it
    number: float | None = None  # the number that a workbook holds, or None if it holds the text
    unit: str = ""  # "%" if the column is shown in per cent, where 85% is the number 85


def value_as_cell(parameter: Parameter, value: Value) -> str:
    """A value's text for a cell. Text gets a leading ' where it would pass for a formula, a gap or another option."""
    text = parameter.format_value(value)
    if not isinstance(value, str):
        return text
    reserved = {"", *(parameter.format_value(option) for option in parameter.options if not isinstance(option, str))}
    return "'" + text if text.lstrip("'") in reserved else escape_formula(text)


def setting_as_cells(space: Space, params: Params) -> list[str]:
    """A setting as one cell for each parameter. The cell is empty where the parameter does not apply."""
    return [value_as_cell(parameter, params[name]) if name in params else "" for name, parameter in space.items()]


def as_csv(rows: Iterable[Sequence[str]], separator: str = ",", newline: str = "\n") -> str:
    """The rows as CSV text, with `newline` after each."""

    def as_line(cells: Sequence[str]) -> str:
        # The writer quotes only the line ends that it writes itself. Its default has both, so that is replaced after.
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerow(cells)
        return out.getvalue().removesuffix("\r\n") + newline

    return "".join(map(as_line, rows))


def append_rows(path: str, dialect: Dialect, rows: Sequence[Sequence[str]]) -> None:
    """Add rows to a text file in its own dialect. If that raises, the file is untouched."""
    text = as_csv(rows, dialect.separator, dialect.newline)
    if not dialect.ends_in_newline:
        text = dialect.newline + text
    try:
        data = dialect.data + text.encode(dialect.encoding)
        if dialect.encoding == "utf-8" and dialect.data.isascii():  # the new rows may be the first to need a mark
            data = _with_byte_order_mark(data)
        replace_file(Path(path), data, expected=dialect.data)
    except UnicodeEncodeError as error:
        problem = f"its encoding has no {text[error.start]!r}"
        raise BotuiError(f"Cannot add to {path}, since {problem}; save it as CSV UTF-8 first.") from None
    except OSError as error:
        raise BotuiError(f"Cannot add to {path} ({error.strerror or error}); leave out --append.") from None


def check_output(path: str, sources: Sequence[str], digest: str | None) -> None:
    """Raise unless the next round may be written to `path`.

    `sources` are the table's files, which are never replaced. Any other file is replaced only if it still has the
    `digest` of what botui last wrote there.
    """
    file = Path(path)
    if file.suffix.lower() not in OUTPUT_SUFFIXES:
        raise BotuiError(f"Cannot write {path}; give -o a name that ends in .xlsx, .csv or .tsv.")
    try:
        if any(is_same_file(path, source) for source in sources):
            raise BotuiError(f"{path} is the table itself; give -o another name.")
        check_writable(file)  # first, since a file that is locked cannot be read either
        if file.exists() and not (file.is_file() and _digest(read_bytes(path)) == digest):
            raise BotuiError(f"{path} has been edited, or is not botui's; delete it, or give -o another name.")
    except OSError as error:
        raise _unwritable_error(path, error) from None


def save_next_round(
    path: str,
    sources: Sequence[str],
    header: Sequence[str],
    rows: Sequence[Sequence[OutputCell]],
    dialect: Dialect | None,
    digest: str | None,
) -> str:
    """Write the next round to an xlsx, CSV or TSV file of its own, and return the new file's digest.

    `header` and `dialect` are those of the table in `sources`. `digest` is that of what botui last wrote to `path`,
    and no other file is replaced.
    """
    suffix = Path(path).suffix.lower()
    table = [[OutputCell(escape_formula(clean(name))) for name in header], *rows]
    if suffix == ".xlsx":
        data = _as_xlsx(table)
    else:
        separator = "\t" if suffix == ".tsv" else _csv_separator(table, dialect)
        texts = ([cell.text for cell in row] for row in table)
        data = _with_byte_order_mark(as_csv(texts, separator, dialect.newline if dialect else "\r\n").encode())
    check_output(path, sources, digest)
    try:
        replace_file(Path(path), data)
    except OSError as error:
        raise _unwritable_error(path, error) from None
    return _digest(data)


def _digest(data: bytes) -> str:
    """A short hash of a file's bytes, by which botui later knows that nobody has edited it."""
    return hashlib.sha256(data).hexdigest()[:16]


def _unwritable_error(path: str, error: OSError) -> BotuiError:
    """The error for a file of -o that the system will not let botui write."""
    return BotuiError(f"Cannot write {path} ({error.strerror or error}); give -o another name.")


def _with_byte_order_mark(utf8: bytes) -> bytes:
    """UTF-8 bytes with a byte-order mark before them, unless they are all ASCII.

    Excel takes a file without the mark to be in the machine's code page.
    """
    return utf8 if utf8.isascii() else codecs.BOM_UTF8 + utf8


def _csv_separator(table: Sequence[Sequence[OutputCell]], dialect: Dialect | None) -> str:
    """The separator for a .csv file: the table's own, unless that is a tab, at which a spreadsheet would not split it.

    Failing that, it is a semicolon if some number has a decimal comma, and otherwise a comma.
    """
    if dialect and dialect.separator != "\t":
        return dialect.separator
    return ";" if any(cell.number is not None and "," in cell.text for row in table for cell in row) else ","


def _as_xlsx(table: Sequence[Sequence[OutputCell]]) -> bytes:
    """The bytes of a workbook with one sheet, in which numbers are numbers and no text can become a formula."""
    from xlsxwriter import Workbook

    out = io.BytesIO()
    with Workbook(out, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Next round")
        for row, cells in enumerate(table):
            for column, cell in enumerate(cells):
                if cell.number is None and cell.text:
                    style = book.add_format({"num_format": "@", "bold": row == 0})  # stays text when it is edited
                    sheet.write_string(row, column, clean(cell.text), style)
                elif cell.unit == "%":  # also an empty cell, so that a typed 85 becomes 85%
                    share = None if cell.number is None else Decimal(str(cell.number)).scaleb(-2)
                    sheet.write(row, column, share, book.add_format({"num_format": _per_cent_format(cell.number)}))
                elif cell.number is not None:
                    sheet.write_number(row, column, cell.number)
        sheet.autofit()
    return out.getvalue()


def _per_cent_format(number: float | None) -> str:
    """Excel's format for a percentage with as many decimals as the number has, or with one for a result to come."""
    decimals = "0" if number is None else f"{Decimal(str(number)).normalize():f}".partition(".")[2]
    return f"0.{'0' * len(decimals)}%" if decimals else "0%"

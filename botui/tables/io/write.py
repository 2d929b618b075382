"""Values as cells, and the next round as more rows of a table or as a file of its own."""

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
from botui.tables.io.cells import clean, guard
from botui.tables.io.files import check_writable, read_bytes, replace_file
from botui.tables.io.read import Dialect

SUFFIXES = (".xlsx", ".csv", ".tsv")


class Cell(NamedTuple):
    text: str  # as the table's own CSV would have it
    number: float | None = None  # what a workbook holds, unless that is the text
    unit: str = ""  # "%" if the column is shown in per cent, where 85% is the number 85


def written(parameter: Parameter, value: Value) -> str:
    """A value as a cell. Text gets a leading ' where it would pass for a formula, a gap or another option."""
    text = parameter.spell(value)
    if not isinstance(value, str):
        return text
    taken = {"", *(parameter.spell(option) for option in parameter.options if not isinstance(option, str))}
    return "'" + text if text.lstrip("'") in taken else guard(text)


def as_cells(space: Space, params: Params) -> list[str]:
    """A cell for each parameter, which is empty if that does not apply."""
    return [written(parameter, params[name]) if name in params else "" for name, parameter in space.items()]


def as_csv(rows: Iterable[Sequence[str]], separator: str = ",", newline: str = "\n") -> str:
    def line(cells: Sequence[str]) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerow(cells)  # it quotes only the line ends that it writes: both
        return out.getvalue().removesuffix("\r\n") + newline

    return "".join(map(line, rows))


def append(path: str, dialect: Dialect, rows: Sequence[Sequence[str]]) -> None:
    """Add rows to a text file as it writes them, or leave it untouched."""
    text = dialect.newline * (not dialect.terminated) + as_csv(rows, dialect.separator, dialect.newline)
    try:
        data = dialect.data + text.encode(dialect.encoding)
        is_unmarked = dialect.encoding == "utf-8" and dialect.data.isascii()
        replace_file(Path(path), _marked(data) if is_unmarked else data, dialect.data)
    except UnicodeEncodeError as error:
        problem = f"its encoding has no {text[error.start]!r}"
        raise BotuiError(f"Cannot add to {path}, since {problem}; save it as CSV UTF-8 first.") from None
    except OSError as error:
        raise BotuiError(f"Cannot add to {path} ({error.strerror or error}); leave out --append.") from None


def check_output(path: str, source: str, digest: str | None) -> None:
    """Raise unless the next round may be written to `path`. `digest` is that of what botui last wrote there."""
    file = Path(path)
    if file.suffix.lower() not in SUFFIXES:
        raise BotuiError(f"Cannot write {path}; give -o a name that ends in .xlsx, .csv or .tsv.")
    try:
        if file.exists() and file.samefile(source):
            raise BotuiError(f"{path} is the table itself; give -o another name.")
        check_writable(file)  # first, since a file that is locked cannot be read either
        if file.exists() and not (file.is_file() and _digest(read_bytes(path)) == digest):
            raise BotuiError(f"{path} has been edited, or is not botui's; delete it, or give -o another name.")
    except OSError as error:
        raise _unwritable(path, error) from None


def save(
    path: str,
    source: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    dialect: Dialect | None,
    digest: str | None,
) -> str:
    """Write the next round in the table's own columns, in place of a file with this `digest`. Gives the new one."""
    suffix = Path(path).suffix.lower()
    table = [[Cell(guard(clean(name))) for name in header], *rows]
    if suffix == ".xlsx":
        data = _as_xlsx(table)
    else:
        separator = "\t" if suffix == ".tsv" else _csv_separator(table, dialect)
        texts = ([cell.text for cell in row] for row in table)
        data = _marked(as_csv(texts, separator, dialect.newline if dialect else "\r\n").encode())
    check_output(path, source, digest)
    try:
        replace_file(Path(path), data)
    except OSError as error:
        raise _unwritable(path, error) from None
    return _digest(data)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _unwritable(path: str, error: OSError) -> BotuiError:
    return BotuiError(f"Cannot write {path} ({error.strerror or error}); give -o another name.")


def _marked(utf8: bytes) -> bytes:
    """Excel takes a file without a byte-order mark to be in the machine's code page."""
    return utf8 if utf8.isascii() else codecs.BOM_UTF8 + utf8


def _csv_separator(table: Sequence[Sequence[Cell]], dialect: Dialect | None) -> str:
    """The table's own, unless that is a tab, at which a spreadsheet does not split a .csv file."""
    if dialect and dialect.separator != "\t":
        return dialect.separator
    return ";" if any(cell.number is not None and "," in cell.text for row in table for cell in row) else ","


def _as_xlsx(table: Sequence[Sequence[Cell]]) -> bytes:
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
    """With as many decimals as the number has, or with one for a result to come."""
    decimals = "0" if number is None else f"{Decimal(str(number)).normalize():f}".partition(".")[2]
    return f"0.{'0' * len(decimals)}%" if decimals else "0%"

"""A file as rows of text, numbered as a spreadsheet shows them, from the header down."""

import codecs
import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TypeAlias

from charset_normalizer import from_bytes

from botui.core.errors import BotuiError, nearest
from botui.tables.cells import casefold, is_number

MOST_BYTES = 100_000_000
MOST_ROWS = 100_000
MOST_COLUMNS = 1_000
MOST_CELLS = 10_000_000
HEADER_WITHIN = 100  # filled rows
ENCODINGS = ["utf_16", "utf_8", "cp1252"]
KEY = re.compile(r".*:|objective|goal|aim|target|response|result|output|ziel|(?:maxim|minim|optim)i[sz]e")

Row: TypeAlias = tuple[int, list[str]]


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


def read(path: str, names: Collection[str], sheet: str | None = None) -> Grid:
    """The header is the row that has most of `names`. The separator and the sheet are those that give such a row."""
    data, wanted = read_bytes(path), {casefold(name) for name in names}
    if data.startswith(b"PK\x03\x04"):
        return _workbook(path, data, wanted, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BotuiError(f"{path} is an old xls file or has a password; save it as plain xlsx or CSV.")
    if sheet is not None:
        raise BotuiError(f"{path} is a text file and has no sheets; leave out --sheet.")
    text, encoding = decode(path, data)
    start = text[:100_000]
    separator = max(",;\t", key=lambda each: _header(enumerate(_reader(start, each)), wanted)[0])
    newline = ["\n", *re.findall(r"\r\n|\n|\r", text[-100_000:])][-1]
    dialect = Dialect(data, encoding, separator, newline, text.endswith(("\n", "\r")))
    return Grid(_from_header(path, _split(path, text, separator), wanted), dialect)


def read_bytes(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BotuiError(f"Cannot read {path}: {error.strerror or error}.") from None
    if len(data) > MOST_BYTES:
        raise BotuiError(f"{path} passes the limit of {MOST_BYTES // 10**6} MB; keep only the rows that matter.")
    return data


def decode(path: str, data: bytes) -> tuple[str, str]:
    """The text, and the encoding in which more text can follow it."""
    # The library's ranking takes Cs₂CO₃ for noise and prefers its garbled cp1252 reading. So Unicode comes first.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None or str(match).count("\0") > len(data) / 4:
        raise BotuiError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8 or as xlsx.")
    if match.encoding == "utf_16":
        return str(match), "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    return str(match), match.encoding


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _split(path: str, text: str, separator: str) -> Iterator[Row]:
    # An open quotation mark swallows every later row, and this last one with them. The reader's strict mode
    # would notice too, but it also refuses a stray space after a closing mark.
    rows, count = _reader(text + "\n\0", separator), 1
    with suppress(csv.Error):  # a cell past the reader's limit of length
        cells = next(rows)
        for following in rows:
            yield count, cells
            count, cells = count + 1, following
        if cells == ["\0"]:
            return
    raise BotuiError(f"{path}, row {count}: a cell runs on and on; close or remove its quotation mark.")


def _workbook(path: str, data: bytes, wanted: set[str], sheet: str | None) -> Grid:
    from botui.tables.workbook import Workbook

    book = Workbook(path, data)
    if sheet is not None:
        fitting = [name for name in book.sheets if casefold(name) == casefold(sheet)]
        if not fitting:
            raise BotuiError(f"{path} has no sheet {sheet!r}; {nearest(sheet, book.sheets)}")
    elif len(fitting := book.visible or book.sheets) > 1:
        scores = {name: _header(book.rows(name), wanted)[0] for name in fitting}
        found, *_ = best = max(scores.values())
        fitting = [name for name, score in scores.items() if score[0] == found and (found or score == best)]
        if found and len(fitting) > 1:
            listed = ", ".join(map(repr, fitting))
            raise BotuiError(f"{path} has several sheets that fit, {listed}; pick one with --sheet, or save it as CSV.")
    return Grid(_from_header(path, book.rows(fitting[0]), wanted), sheet=fitting[0])


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def _header(rows: Iterable[Row], wanted: set[str]) -> tuple[tuple[int, bool, int], int]:
    """How well the best of the first rows does as a header, by wanted names and then by words, and its index."""

    def score(cells: list[str]) -> tuple[int, bool, int]:
        names = [name for name in map(casefold, cells[: MOST_COLUMNS + 1]) if name]
        words = sum(not is_number(name) and ";" not in name for name in set(names))
        details = any(name in wanted and KEY.fullmatch(before) for before, name in pairwise(names))
        return len(wanted.intersection(names)) * (len(set(names)) > 1), not details, words  # or else it is a title

    scores = [score(cells) for _, cells in islice(_filled(rows), HEADER_WITHIN)] or [(0, False, 0)]
    return max(scores), scores.index(max(scores))


def _from_header(path: str, rows: Iterable[Row], wanted: set[str]) -> list[Row]:
    filled = _filled(rows)
    first = list(islice(filled, HEADER_WITHIN))
    kept: list[Row] = []
    width = 0
    for row in chain(first[_header(first, wanted)[1] :], filled):
        kept.append(row)
        width = max(width, len(row[1]))
        if len(kept) > MOST_ROWS + 1 or width > MOST_COLUMNS or width * len(kept) > MOST_CELLS:
            limits = f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
            raise BotuiError(f"{path} passes the limits of {limits} at row {row[0]}; keep only what matters.")
    if not kept:
        raise BotuiError(f"{path} is empty; put the names of the inputs and of the result in its first row.")
    return kept

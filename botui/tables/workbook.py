"""The sheets of an xlsx or ods file, as text."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import TypeAlias

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from botui.core.errors import BotuiError
from botui.tables.cells import unmistakable
from botui.tables.read import MOST_CELLS, Row

MOST_UNPACKED = 300_000_000

_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>(?!</)""")
_XLSX_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*\bt=)"e"')
_XLSX_UNCALCULATED = re.compile(rb'<c( r="\w+")(?: s="\d+")?><f>[^<>]*</f>(?:<v ?/>|<v></v>)?</c>')
_DECIMAL = rb"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
_XLSX_NUMBER = re.compile(rb'<c( r="\w+") s="(\d+)"(?: t="n")?>(?:<f\b[^<>]*>(?:[^<>]*</f>)?)?<v>%s</v>' % _DECIMAL)
_ODS_PERCENT = re.compile(rb'"percentage" office:value="%s"' % _DECIMAL)
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*)?/?>")
_ODS_REPEAT = re.compile(rb"""-repeated=["'](\d{1,12})""")
_ODS_SPANNED = re.compile(rb"""rows-spanned=["'](\d{1,12})""")

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # two corners, each a row and a column from 0


class Workbook:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._ods_merges: dict[int, list[Merge]] | None = None  # by sheet; calamine finds only those of xlsx
        with self._explained():
            self._book = CalamineWorkbook.from_filelike(self._checked(data))
        self.sheets = self._book.sheet_names
        self.visible = [each.name for each in self._book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if not self.sheets:
            raise BotuiError(f"{path} has no sheets; save it again as xlsx, ods or CSV.")

    def rows(self, name: str) -> Iterator[Row]:
        with self._explained():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._ods_merges is None)
            rows = sheet.to_python(skip_empty_area=False)
            merges = sheet.merged_cell_ranges if self._ods_merges is None else self._ods_merges[self.sheets.index(name)]
        for (top, column), (bottom, _) in merges:  # a cell that is merged downwards holds for each of its rows
            for row in range(top + 1, min(bottom + 1, len(rows))):
                if column >= len(rows[row]) or rows[row][column] != "" or rows[top][column] == "":
                    break
                rows[row][column] = rows[top][column]
        for count, cells in enumerate(rows, 1):
            yield count, list(map(_text, cells))

    def _checked(self, data: bytes) -> io.BytesIO:
        """calamine allocates the rectangle between a sheet's corners and aborts if it cannot, so measure first."""
        copy, span = io.BytesIO(), 0
        with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
            if sum(part.file_size for part in source.infolist()) > MOST_UNPACKED:
                limit = f"the limit of {MOST_UNPACKED // 10**6} MB"
                raise BotuiError(f"{self.path} unpacks to more than {limit}; save the one sheet as CSV.")
            styles = _percent_styles(source.read("xl/styles.xml") if "xl/styles.xml" in source.namelist() else b"")
            for name in dict.fromkeys(source.namelist()):
                if name.endswith(".bin"):  # macros, printer settings, and xlsb sheets, which cannot be measured
                    continue
                with source.open(name) as part:
                    xml = part.read(source.getinfo(name).file_size)
                if name == "content.xml":
                    size, self._ods_merges = _ods_layout(xml)
                else:
                    size = _xlsx_span(xml)
                span += size
                if span > MOST_CELLS:
                    raise BotuiError(
                        f"{self.path} spans more than the limit of {MOST_CELLS:,} cells; "
                        "delete stray cells far from the table, or save the one sheet as CSV."
                    )
                target.writestr(name, _as_shown(xml, styles))
        copy.seek(0)
        return copy

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
            raise BotuiError(f"{self.path} is damaged or is no workbook; save it again as xlsx, ods or CSV.") from None


def _percent_styles(xml: bytes) -> set[bytes]:
    custom = re.findall(rb'<numFmt numFmtId="(\d+)" formatCode="[^"%]*[0#? ]%', xml)
    formats = re.findall(rb'<xf\s[^<>]*?numFmtId="(\d+)"', xml.partition(b"<cellXfs")[2])
    return {b"%d" % index for index, each in enumerate(formats) if each in (b"9", b"10", *custom)}


def _as_shown(xml: bytes, styles: set[bytes]) -> bytes:
    """Make text of some cells: calamine reads 85% as 0.85, and a formula without a value as empty, or in progress."""

    def shown(value: bytes) -> bytes:
        return unmistakable(f"{float(value) * 100:.15g}").encode() + b"%"

    xml = _XLSX_NUMBER.sub(lambda c: b'<c%s t="str"><v>%s</v>' % (c[1], shown(c[3])) if c[2] in styles else c[0], xml)
    xml = _XLSX_UNCALCULATED.sub(rb'<c\1 t="str"><v>#UNCALCULATED FORMULA</v></c>', xml)
    xml = _ODS_PERCENT.sub(lambda c: b'"string" office:string-value="%s"' % shown(c[1]), xml)
    xml = xml.replace(b'office:string-value="" calcext:value-type="error"', b"")
    return _XLSX_ERROR.sub(rb'\1"str"', xml) if b't="e"' in xml else xml


def _xlsx_span(xml: bytes) -> int:
    columns, height = set(), 0
    for cell in _XLSX_CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    widths = (reduce(lambda total, letter: total * 26 + letter - 64, column.upper(), 0) for column in columns)
    return height * max(widths, default=0)


def _ods_layout(xml: bytes) -> tuple[int, dict[int, list[Merge]]]:
    """How many cells the sheets span, and which cells of each sheet are merged."""
    merges, sheet = defaultdict(list), -1
    total = height = width = row = column = 0
    for tag in _ODS_TAG.finditer(xml):
        attributes = tag[2] or b""
        times = int(repeat[1]) if (repeat := _ODS_REPEAT.search(attributes)) else 1
        if tag[1] == b"table":
            sheet, total, height, width, row = sheet + 1, total + height * width, 0, 0, 0
        elif tag[1] == b"table-row":
            row, column = row + times, 0
        else:
            if spanned := _ODS_SPANNED.search(attributes):
                merges[sheet].append(((row - 1, column), (row - 2 + int(spanned[1]), column)))
            column += times
            if b"value" in attributes or b"formula" in attributes:
                height, width = row, max(width, column)
    return total + height * width, merges


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return unmistakable(repr(cell).removesuffix(".0"))
    return str(cell).upper() if isinstance(cell, bool) else str(cell)

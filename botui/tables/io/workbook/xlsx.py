"""Reading the sheets of an xlsx file (ECMA-376, SpreadsheetML).

The standard calls each XML file in the archive a *part*. Parts refer to each other through *relationships*.
"""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile

from botui.tables.io.workbook.formats import BUILT_IN_FORMATS, format_stored
from botui.tables.io.workbook.sheet import UNCALCULATED, BoundedXml, TooLarge, Worksheet

MAX_ELEMENTS = 3_000_000  # rows or different texts in one part

_XML_TRUE = ("1", "true")
_ADDRESS = re.compile(r"([A-Z]{1,3})(\d+)")
_ESCAPE = re.compile(r"_x((?![dD][89a-fA-F])[0-9A-Fa-f]{4})_")  # a character that XML cannot hold


class XlsxReader:
    """A reader of one xlsx archive. It holds what the sheets share: their texts, formats and calendar."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book = _related_parts(archive, "").get("officeDocument", "xl/workbook.xml")
        self._book = _parse_xml(archive, book)
        self._namespace = self._book.tag.removesuffix("workbook")  # strict files have their own
        self._parts = _related_parts(archive, book)
        self._strings = [self._rich_text(item) for item in self._stream_elements("sharedStrings", "si")]
        self._formats = self._number_formats()
        self._epoch = datetime(1904, 1, 1) if self._has_flag("workbookPr", "date1904") else datetime(1899, 12, 30)
        # A program that cannot calculate sets this flag, and may save 0 as the value of each formula.
        self._is_uncalculated = self._has_flag("calcPr", "fullCalcOnLoad")

    def read_sheets(self, max_cells: int) -> Iterator[Worksheet]:
        """Each sheet in turn. Raises `TooLarge` if together they span more than `max_cells`."""
        for entry in self._book.iterfind("{*}sheets/{*}sheet"):
            sheet = Worksheet(max_cells, entry.attrib["name"], entry.get("state", "visible") == "visible")
            part = next((value for key, value in entry.items() if key.endswith("}id")), "")
            if sheet.visible and part not in self._parts:
                raise ValueError("a sheet is missing")
            self._fill_sheet(sheet, part)
            max_cells -= sheet.height * sheet.width
            yield sheet

    def _fill_sheet(self, sheet: Worksheet, part: str) -> None:
        """Add to a sheet the rows and merged cells in the part with this id."""
        row = 0
        for element in self._stream_elements(part, "row", "mergeCell"):
            if corners := _ADDRESS.findall(element.get("ref", "")):
                (letters, top), (_, bottom) = corners[0], corners[-1]
                sheet.merges.append((int(top), int(bottom), _column_index(letters)))
            else:
                row = int(element.get("r", row + 1))
                sheet.count_listed(len(element))
                sheet.add_row(row, self._row_cells(element), hidden=element.get("hidden") in _XML_TRUE)

    def _row_cells(self, row: Element) -> list[str]:
        """The texts of a `row` element, up to its last filled cell."""
        cells: list[str] = []
        column = -1
        for cell in row:
            address = cell.get("r")
            column = _column_index(address.rstrip("0123456789")) if address else column + 1
            if len(cell) and (text := self._cell_text(cell)):
                if column > len(cells):
                    cells += [""] * (column - len(cells))
                elif column < len(cells):
                    raise ValueError("a cell is out of order")
                cells.append(text)
        return cells

    def _cell_text(self, cell: Element) -> str:
        """The text for a `c` element: its stored value, or `UNCALCULATED` for a formula that has none."""
        kind, value = cell.get("t", "n"), cell.findtext(self._namespace + "v")
        is_missing = value is None or (kind == "n" and not value) or (self._is_uncalculated and value in ("0", "0.0"))
        if is_missing and cell.find(self._namespace + "f") is not None:
            return UNCALCULATED
        if kind == "inlineStr":
            return "".join(map(self._rich_text, cell.findall(self._namespace + "is")))
        if not value:
            return ""
        if kind == "n":
            return format_stored(value, self._formats.get(cell.get("s", "0"), ""), self._epoch)
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in _XML_TRUE else "FALSE"
        return _unescaped(value)  # a formula's text, an error or an ISO date

    def _rich_text(self, element: Element) -> str:
        """The text of a string element: its runs joined together, without any guide to their pronunciation."""
        runs = [element, *element.findall(self._namespace + "r")]
        return _unescaped("".join(run.findtext(self._namespace + "t", "") for run in runs))

    def _number_formats(self) -> dict[str, str]:
        """The number format of each cell style, by the style's index as a cell's `s` attribute has it."""
        codes = dict(BUILT_IN_FORMATS)
        format_ids = []
        for group in self._stream_elements("styles", "numFmts", "cellXfs"):
            for entry in group:
                if "formatCode" in entry.attrib:
                    codes[int(entry.attrib["numFmtId"])] = entry.attrib["formatCode"]
                else:
                    format_ids.append(int(entry.get("numFmtId", 0)))
        return {str(style): codes.get(format_id, "") for style, format_id in enumerate(format_ids)}

    def _has_flag(self, tag: str, flag: str) -> bool:
        """Whether the workbook has an element with this tag whose attribute `flag` is true."""
        return any(element.get(flag) in _XML_TRUE for element in self._book.findall(self._namespace + tag))

    def _stream_elements(self, part: str, *tags: str) -> Iterator[Element]:
        """The elements of a part that have these tags, or none if the part is missing.

        Each is emptied after use, since a whole part may not fit in memory.
        """
        if part not in self._parts:
            return
        wanted = {self._namespace + tag for tag in tags}
        with self._archive.open(self._parts.pop(part)) as xml:
            source = BoundedXml(xml)
            elements = (element for _, element in iterparse(source) if element.tag in wanted)
            for count, element in enumerate(elements):
                if count > MAX_ELEMENTS:
                    raise TooLarge
                yield element
                element.clear()
                source.tags_held = 0


def _parse_xml(archive: ZipFile, name: str) -> Element:
    """The root element of a file in the archive, parsed whole."""
    with archive.open(name) as xml:
        return parse(BoundedXml(xml)).getroot()


def _unescaped(text: str) -> str:
    """The text with each escape such as `_x000D_` turned into its character."""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)


def _related_parts(archive: ZipFile, source: str) -> dict[str, str]:
    """The names of the files that the part `source` refers to, both by id and by kind, such as `styles`.

    Some programs refer to files that they leave out, and those are skipped.
    """
    unclaimed = {"/" + name.lower(): name for name in archive.namelist()}
    folder, own_name = posixpath.split("/" + source)
    relationships = unclaimed.get(posixpath.join(folder, "_rels", f"{own_name}.rels").lower())
    parts = {}
    for relationship in _parse_xml(archive, relationships) if relationships else ():
        target = posixpath.normpath(posixpath.join(folder, relationship.attrib["Target"]))
        if name := unclaimed.pop(target.lower(), None):
            parts[relationship.attrib["Id"]] = parts[posixpath.basename(relationship.attrib["Type"])] = name
    return parts


@cache
def _column_index(letters: str) -> int:
    """The index of a column from its letters: A is 0, and AA is 26."""
    if not _ADDRESS.fullmatch(letters + "1"):
        raise ValueError(letters)
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(reversed(letters))) - 1

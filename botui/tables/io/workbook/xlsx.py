"""The sheets of an xlsx file (ECMA-376, SpreadsheetML)."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile

from botui.tables.io.workbook.formats import BUILT_IN_FORMATS, shown
from botui.tables.io.workbook.sheet import UNCALCULATED, Part, Sheet, TooLarge

TRUE = ("1", "true")
MAX_ELEMENTS = 3_000_000  # rows or different texts in one part

_ADDRESS = re.compile(r"([A-Z]{1,3})(\d+)")
_ESCAPE = re.compile(r"_x((?![dD][89a-fA-F])[0-9A-Fa-f]{4})_")  # a character that XML cannot hold


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book = _parts(archive, "").get("officeDocument", "xl/workbook.xml")
        self._book = _tree(archive, book)
        self._namespace = self._book.tag.removesuffix("workbook")  # strict files have their own
        self._parts = _parts(archive, book)
        self._strings = [self._string(each) for each in self._elements("sharedStrings", "si")]
        self._formats = self._number_formats()
        self._epoch = datetime(1904, 1, 1) if self._has("workbookPr", "date1904") else datetime(1899, 12, 30)
        self._is_stale = self._has("calcPr", "fullCalcOnLoad")  # the mark of a program that cannot calculate

    def sheets(self, room: int) -> Iterator[Sheet]:
        for entry in self._book.iterfind("{*}sheets/{*}sheet"):
            sheet = Sheet(room, entry.attrib["name"], entry.get("state", "visible") == "visible")
            part = next((value for key, value in entry.items() if key.endswith("}id")), "")
            if sheet.visible and part not in self._parts:
                raise ValueError("a sheet is missing")
            self._fill(sheet, part)
            room -= sheet.height * sheet.width
            yield sheet

    def _fill(self, sheet: Sheet, part: str) -> None:
        row = 0
        for element in self._elements(part, "row", "mergeCell"):
            if corners := _ADDRESS.findall(element.get("ref", "")):
                (letters, top), (_, bottom) = corners[0], corners[-1]
                sheet.merges.append((int(top), int(bottom), _column(letters)))
            else:
                row = int(element.get("r", row + 1))
                sheet.spend(len(element))
                sheet.add(row, self._cells(element), hidden=element.get("hidden") in TRUE)

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = -1
        for cell in row:
            column = _column(address.rstrip("0123456789")) if (address := cell.get("r")) else column + 1
            if len(cell) and (text := self._text(cell)):
                if column > len(cells):
                    cells += [""] * (column - len(cells))
                elif column < len(cells):
                    raise ValueError("a cell is out of order")
                cells.append(text)
        return cells

    def _text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(self._namespace + "v")
        is_missing = value is None or (kind == "n" and not value) or (self._is_stale and value in ("0", "0.0"))
        if is_missing and cell.find(self._namespace + "f") is not None:
            return UNCALCULATED
        if kind == "inlineStr":
            return "".join(map(self._string, cell.findall(self._namespace + "is")))
        if not value:
            return ""
        if kind == "n":
            return shown(value, self._formats.get(cell.get("s", "0"), ""), self._epoch)
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in TRUE else "FALSE"
        return _unescaped(value)  # a formula's text, an error or an ISO date

    def _string(self, element: Element) -> str:
        """Its runs of text together, without a guide to their pronunciation."""
        runs = [element, *element.findall(self._namespace + "r")]
        return _unescaped("".join(run.findtext(self._namespace + "t", "") for run in runs))

    def _number_formats(self) -> dict[str, str]:
        """The format of each cell style."""
        codes, styles = dict(BUILT_IN_FORMATS), []
        for group in self._elements("styles", "numFmts", "cellXfs"):
            for each in group:
                if "formatCode" in each.attrib:
                    codes[int(each.attrib["numFmtId"])] = each.attrib["formatCode"]
                else:
                    styles.append(int(each.get("numFmtId", 0)))
        return {str(index): codes.get(style, "") for index, style in enumerate(styles)}

    def _has(self, tag: str, flag: str) -> bool:
        return any(each.get(flag) in TRUE for each in self._book.findall(self._namespace + tag))

    def _elements(self, part: str, *tags: str) -> Iterator[Element]:
        """Each is dropped after use, since a whole part may not fit in memory."""
        if part not in self._parts:
            return
        wanted = {self._namespace + tag for tag in tags}
        with self._archive.open(self._parts.pop(part)) as xml:
            source = Part(xml)
            found = (element for _, element in iterparse(source) if element.tag in wanted)
            for count, element in enumerate(found):
                if count > MAX_ELEMENTS:
                    raise TooLarge
                yield element
                element.clear()
                source.tags = 0


def _tree(archive: ZipFile, name: str) -> Element:
    with archive.open(name) as xml:
        return parse(Part(xml)).getroot()


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)


def _parts(archive: ZipFile, source: str) -> dict[str, str]:
    """The files that a part links to, by id and by kind. Some programs link to files that they leave out."""
    unclaimed = {"/" + name.lower(): name for name in archive.namelist()}
    folder, own_name = posixpath.split("/" + source)
    links = unclaimed.get(posixpath.join(folder, "_rels", f"{own_name}.rels").lower())
    parts = {}
    for link in _tree(archive, links) if links else ():
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"]))
        if name := unclaimed.pop(target.lower(), None):
            parts[link.attrib["Id"]] = parts[posixpath.basename(link.attrib["Type"])] = name
    return parts


@cache
def _column(letters: str) -> int:
    """A is 0, and AA is 26."""
    if not _ADDRESS.fullmatch(letters + "1"):
        raise ValueError(letters)
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(reversed(letters))) - 1

"""The sheets of an ods file (OpenDocument 1.3)."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from botui.tables.io.cells import FORMULA_ERROR
from botui.tables.io.workbook.formats import clock, date, per_cent, plain
from botui.tables.io.workbook.sheet import UNCALCULATED, Part, Sheet

_SPACES = {"text:s", "text:tab", "text:line-break"}
_NUMBER = re.compile(r"\d*[.,]?\d+(?:E[-+]?\d+)?")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def sheets(archive: ZipFile, room: int) -> list[Sheet]:
    found: list[Sheet] = []
    hidden_styles: set[str | None] = set()
    sheet, row, tree = Sheet(room), 1, TreeBuilder()

    def end(tag: str) -> None:
        nonlocal sheet, row
        element = tree.end(tag)
        if tag == "table:table-row":
            sheet.spend(len(element))
            row, source.tags = _add_rows(sheet, row, element), 0
            element.clear()  # the whole may not fit in memory
        elif tag == "table:table":
            sheet.name = element.get("table:name", "")
            sheet.visible = element.get("table:style-name") not in hidden_styles
            found.append(sheet)
            sheet, row = Sheet(sheet.room - sheet.height * sheet.width), 1
        elif tag == "style:style" and any(each.get("table:display") == "false" for each in element):
            hidden_styles.add(element.get("style:name"))

    parser = ParserCreate()  # names keep their prefixes, which every spreadsheet spells alike; that is much faster
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = tree.start, tree.data, end
    with archive.open("content.xml") as xml:
        source = Part(xml)
        while chunk := source.read():
            parser.Parse(chunk)
    parser.Parse(b"", True)
    return found


def _add_rows(sheet: Sheet, top: int, element: Element) -> int:
    """One element stands for a run of equal rows, or of equal cells. The number of the next row is returned."""
    end = top + int(element.get("table:number-rows-repeated", 1))
    cells: list[str] = []
    column = 0
    for cell in element:
        times = int(cell.get("table:number-columns-repeated", 1))
        if text := _text(cell):
            if column + times > sheet.width:
                sheet.reach(top, column + times)
            cells += [""] * (column - len(cells)) + [text] * times
        if spanned := cell.get("table:number-rows-spanned"):
            sheet.merges.append((top, top + int(spanned) - 1, column))
        column += times
    if cells:
        sheet.reach(end - 1, len(cells))
        for row in range(top, end):
            sheet.add(row, cells.copy(), hidden=element.get("table:visibility", "visible") != "visible")
    return end


def _text(cell: Element) -> str:
    kind = cell.get("office:value-type")
    shown = cell.findtext("text:p", "")
    if FORMULA_ERROR.fullmatch(shown):  # its value may have been saved as 0
        return shown
    if kind in ("float", "currency"):
        value = float(cell.attrib["office:value"])
        return per_cent(value) if "%" in shown and _is_hundredfold(shown, value) else plain(value)
    if kind == "percentage":
        return per_cent(float(cell.attrib["office:value"]))
    if kind == "boolean":
        return cell.attrib["office:boolean-value"].upper()
    if kind == "date":
        return date(datetime.fromisoformat(cell.attrib["office:date-value"]))
    if kind == "time" and (duration := _DURATION.fullmatch(cell.attrib["office:time-value"])):
        sign, *parts = duration.groups("0")
        return sign + clock(round(sum(float(n) * unit for n, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))))
    paragraphs = cell.findall("text:p")  # which leaves out a comment's
    if kind is None and not paragraphs and "table:formula" in cell.attrib:
        return UNCALCULATED
    return cell.get("office:string-value") or "\n".join(map(_words, paragraphs))


def _is_hundredfold(shown: str, value: float) -> bool:
    """A format with unlike sections, such as `0%;-0%;"-"`, leaves the type a plain number. Only the text tells."""
    digits = _NUMBER.search(shown)
    size = float(digits[0].replace(",", ".")) if digits else 0
    return abs(size - 100 * abs(value)) < abs(size - abs(value))


def _words(element: Element) -> str:
    own = " " if element.tag in _SPACES else element.text or ""
    return own + "".join(_words(child) + (child.tail or "") for child in element)

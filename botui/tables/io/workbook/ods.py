"""Reading the sheets of an ods file (OpenDocument 1.3)."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from botui.tables.io.cells import FORMULA_ERROR
from botui.tables.io.workbook.formats import format_clock, format_date, format_number, format_per_cent
from botui.tables.io.workbook.sheet import UNCALCULATED, BoundedXml, Worksheet

_SPACE_TAGS = {"text:s", "text:tab", "text:line-break"}
_NUMBER = re.compile(r"\d*[.,]?\d+(?:E[-+]?\d+)?")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def read_sheets(archive: ZipFile, max_cells: int) -> list[Worksheet]:
    """The sheets of an ods archive. Raises `TooLarge` if together they span more than `max_cells`."""
    sheets: list[Worksheet] = []
    hidden_styles: set[str | None] = set()
    tree = TreeBuilder()
    sheet, row = Worksheet(max_cells), 1  # the sheet that is being read, and the number of its next row

    def end_element(tag: str) -> None:
        """Take in a row, a sheet or a style once the parser has read all of it."""
        nonlocal sheet, row
        element = tree.end(tag)
        if tag == "table:table-row":
            sheet.count_listed(len(element))
            row = _add_rows(sheet, row, element)
            element.clear()  # the whole sheet may not fit in memory
            source.tags_held = 0
        elif tag == "table:table":
            sheet.name = element.get("table:name", "")
            sheet.visible = element.get("table:style-name") not in hidden_styles
            sheets.append(sheet)
            sheet, row = Worksheet(sheet.max_cells - sheet.height * sheet.width), 1
        elif tag == "style:style" and any(child.get("table:display") == "false" for child in element):
            hidden_styles.add(element.get("style:name"))

    parser = ParserCreate()  # names keep their prefixes, which every spreadsheet spells alike; that is much faster
    parser.StartElementHandler = tree.start
    parser.CharacterDataHandler = tree.data
    parser.EndElementHandler = end_element
    with archive.open("content.xml") as xml:
        source = BoundedXml(xml)
        while chunk := source.read():
            parser.Parse(chunk)
    parser.Parse(b"", True)
    return sheets


def _add_rows(sheet: Worksheet, top: int, element: Element) -> int:
    """Add a `table-row` element to the sheet from row `top` on, and return the number of the next row.

    One element stands for a run of equal rows, or of equal cells.
    """
    end = top + int(element.get("table:number-rows-repeated", 1))
    cells: list[str] = []
    column = 0
    for cell in element:
        times = int(cell.get("table:number-columns-repeated", 1))
        if text := _cell_text(cell):
            if column + times > sheet.width:
                sheet.grow_to(top, column + times)
            cells += [""] * (column - len(cells)) + [text] * times
        if spanned := cell.get("table:number-rows-spanned"):
            sheet.merges.append((top, top + int(spanned) - 1, column))
        column += times
    if cells:
        sheet.grow_to(end - 1, len(cells))
        for row in range(top, end):
            sheet.add_row(row, cells.copy(), hidden=element.get("table:visibility", "visible") != "visible")
    return end


def _cell_text(cell: Element) -> str:
    """The text for a `table-cell` element: its stored value, or the error that it shows."""
    kind = cell.get("office:value-type")
    shown = cell.findtext("text:p", "")
    if FORMULA_ERROR.fullmatch(shown):  # its value may have been saved as 0
        return shown
    if kind in ("float", "currency"):
        value = float(cell.attrib["office:value"])
        return format_per_cent(value) if "%" in shown and _is_shown_in_per_cent(shown, value) else format_number(value)
    if kind == "percentage":
        return format_per_cent(float(cell.attrib["office:value"]))
    if kind == "boolean":
        return cell.attrib["office:boolean-value"].upper()
    if kind == "date":
        return format_date(datetime.fromisoformat(cell.attrib["office:date-value"]))
    if kind == "time" and (duration := _DURATION.fullmatch(cell.attrib["office:time-value"])):
        sign, *parts = duration.groups("0")
        seconds = sum(float(count) * unit for count, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))
        return sign + format_clock(round(seconds))
    paragraphs = cell.findall("text:p")  # which leaves out a comment's
    if kind is None and not paragraphs and "table:formula" in cell.attrib:
        return UNCALCULATED
    return cell.get("office:string-value") or "\n".join(map(_paragraph_text, paragraphs))


def _is_shown_in_per_cent(shown: str, value: float) -> bool:
    """Whether the number in a cell's `shown` text is nearer to 100 times its stored value than to the value itself.

    A format with unlike sections, such as `0%;-0%;"-"`, leaves the type a plain number, so only the text tells.
    """
    digits = _NUMBER.search(shown)
    size = float(digits[0].replace(",", ".")) if digits else 0
    return abs(size - 100 * abs(value)) < abs(size - abs(value))


def _paragraph_text(element: Element) -> str:
    """All the text in an element and its children, with a space for each tab, line break or run of spaces."""
    start = " " if element.tag in _SPACE_TAGS else element.text or ""
    return start + "".join(_paragraph_text(child) + (child.tail or "") for child in element)

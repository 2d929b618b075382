"""What xlsx and ods files hold, as various programs write them, and workbooks that are damaged or too large."""

import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from odf import opendocument, table
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from botui.core.errors import BotuiError
from botui.tables.io import workbook
from botui.tables.io.read import read_grid
from tests.tables.samples import ROWS, cells_of, meaning, ods, trials_of, xlsx

FORMATS = [
    (5, '0.0" mol %"', "5"),
    (5, r"0.0\ \%", "5"),
    (5, "0.0_%", "5"),
    (5, '0" a;b %"', "5"),
    (5, "[$%-409]0", "5"),
    (5, "[Red]General", "5"),
    (5, '0 "days"', "5"),
    (5, ";;;", "5"),
    (0.5, "@", "0.5"),
    (0.05, '"up to "0%', "5%"),
    (0.05, "[Blue]#.##%;@", "5%"),
    (0, '0%;-0%;"-"', "0%"),
    (-0.5, "0.0;0%", "-50%"),
    (0.07125, "0.00%", "7.1250%"),
    (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
    (date(2026, 3, 4), "[$-407]mmmm", "2026-03-04"),
    (datetime(2026, 3, 4, 9, 30), "d/m h:mm AM/PM", "2026-03-04 09:30:00"),
    (time(0, 2, 5), "mm:ss.00", "0:02:05"),
    (timedelta(hours=30), "[h]:mm:ss", "30:00:00"),
    (1e12, "yyyy", "###"),
]
WRITTEN = [["x", "yield"], ["1", "#UNCALCULATED FORMULA"], ["2", "0"], ["3", "5"], ["4", "8"], ["Et2O", "a\r_x0041_"]]


def write_xlsx(path, **options):
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["x", "yield"], [1, "=A2*2"], [2, 0], [3, 5], [4]]):
            sheet.write_row(row, 0, values)
        sheet.write_formula("B5", "=A5*2", None, 8)
        sheet.write_rich_string("A6", "Et", book.add_format({"font_script": 2}), "2", "O")
        sheet.write("B6", "a\r_x0041_")
        sheet.set_row(3, options={"hidden": True})
        sheet.set_row(9, options={"hidden": True})
        book.add_chartsheet().set_chart(chart := book.add_chart({"type": "line"}))
        chart.add_series({"values": "=Sheet1!$B$2:$B$5"})
    return path


def edited(path, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy := path.with_stem("edited"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()))
    return str(copy)


def prefixed(xml):
    if not re.search("<(worksheet|workbook|sst|styleSheet) ", xml):
        return xml
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


def rezipped(path, change):
    """A workbook's bytes, with each part's name and text changed."""
    out = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name).decode()))
    return out.getvalue()


@pytest.fixture
def small_xlsx(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "small.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "yield"])
        sheet.write_row(1, 0, [1, 2])
    return tmp_path / "small.xlsx"


def ods_of(rows):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", f'<office:body><table:table table:name="a">{rows}</table:table></office:body>')
    return out.getvalue()


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_a_format_decides_the_kind_of_a_number_and_keeps_its_digits(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    book.active.append(["x", "yield"])
    for row, (value, form, _) in enumerate(FORMATS, 2):
        book.active.cell(row, 2, value).number_format = form
    book.save(tmp_path / "t.xlsx")
    assert [row[1] for row in cells_of(read_grid(str(tmp_path / "t.xlsx"), ["yield"]))[1:]] == [
        text for *_, text in FORMATS
    ]


def test_a_placeholder_is_no_result_and_a_hidden_row_gets_a_remark(tmp_path):
    found = read_grid(str(path := write_xlsx(tmp_path / "t.xlsx")), ["yield"])
    assert cells_of(found) == WRITTEN
    assert found.remarks == ["Read row 4 too, though hidden or filtered out; delete a row to leave it out."]
    calculated = edited(path, lambda xml: xml.replace('fullCalcOnLoad="1"', ""))
    assert cells_of(read_grid(calculated, ["yield"]))[1] == ["1", "0"]


def test_an_input_that_was_never_calculated_is_an_error_unless_ignored(understand, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["x", "t", "yield"], [1, "=A2*2", 3], [4, "=A3*2", 5]]):
            sheet.write_row(row, 0, values)
    with pytest.raises(BotuiError, match=r"row 2, column 't'.*recalculate"):
        understand(path)
    assert list(understand(path, ignore=["t"]).store.state.space) == ["x"]


@pytest.mark.parametrize(
    "change",
    [
        prefixed,
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: xml.replace('Target="worksheets', 'Target="/xl/worksheets'),
        lambda xml: xml.replace("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        lambda xml: xml.replace("<t>x</t>", "<t>x</t><rPh><t>ekkusu</t></rPh>"),
        lambda xml: xml.replace('Target="styles', 'Target="left-out').replace('Target="shared', 'Target="Shared'),
        lambda xml: xml.replace("><c ", ">\n  <c "),
    ],
)
def test_other_programs_spell_the_xml_otherwise(tmp_path, change):
    assert cells_of(read_grid(edited(write_xlsx(tmp_path / "t.xlsx"), change), ["yield"])) == WRITTEN


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</sheetData>", ""),
        ("<v>5</v>", "<v>five</v>"),
        ('t="s"><v>0', 't="s"><v>99'),
        ('r="B4"', 'r="BBBBBBBBBB4"'),
        ('r="B4"', 'r="A4"'),
        ('<row r="4"', '<row r="3"'),
        ('r:id="rId1"', 'r:id="rId99"'),
    ],
)
def test_a_damaged_workbook_is_refused(tmp_path, old, new):
    with pytest.raises(BotuiError, match="is damaged"):
        read_grid(edited(write_xlsx(tmp_path / "t.xlsx"), lambda xml: xml.replace(old, new)), ["yield"])


def test_the_workbook_is_the_part_that_the_package_names(grid, small_xlsx):
    def moved(name, text):
        return name.replace("xl/", "data/").replace("workbook.", "book."), text.replace("xl/workbook.", "data/book.")

    assert cells_of(grid(rezipped(small_xlsx, moved))) == [["x", "yield"], ["1", "2"]]


@pytest.mark.parametrize("flood", ["<row>{}</row>", "<extLst>{}</extLst>"])
def test_a_flood_of_empty_elements_is_refused(grid, small_xlsx, flood):
    def flooded(name, text):
        return name, text.replace("</sheetData>", flood.format("<c/>" * 1_100_000) + "</sheetData>")

    for data in rezipped(small_xlsx, flooded), ods_of(f"<table:table-row>{'<c/>' * 1_100_000}</table:table-row>"):
        with pytest.raises(BotuiError, match="limit"):
            grid(data)


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?", "Err:502"])
@pytest.mark.parametrize("column", ["solvent", "yield"])
def test_a_formulas_error_is_named_whatever_value_was_saved_with_it(understand, error, column):
    def cell(text):
        saved = 'table:formula="of:=1/0" office:value-type="float" office:value="0"' if text == error else ""
        return f"<table:table-cell {saved}><text:p>{text}</text:p></table:table-cell>"

    rows = [["solvent", "yield"], ["THF", "5"], ["DMF", "7"], [error, "3"] if column == "solvent" else ["DMF", error]]
    data = ods_of("".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows))
    with pytest.raises(BotuiError, match=f"row 4, column '{column}': .* has failed"):
        understand(data)


def test_cells_merged_downwards_hold_for_each_row(understand, tmp_path):
    rows = [["screen", None, "yield"], ["solvent", "T", None], ["THF", 20, 1], [None, 45, 2], ["DMF", 60, 4]]
    book = openpyxl.load_workbook(xlsx(tmp_path / "t.xlsx", notes=[["read me"]], data=rows))
    for cells in "A1:B1", "C1:C2", "A3:A4":
        book["data"].merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    document = opendocument.load(ods(tmp_path / "t.ods", [[cell or "" for cell in row] for row in rows]))
    for index in 2, 6:
        document.getElementsByType(table.TableCell)[index].setAttribute("numberrowsspanned", 2)
    document.save(tmp_path / "t.ods")
    for name in "t.xlsx", "t.ods":
        assert meaning(understand(tmp_path / name)) == meaning(
            understand("solvent,T,yield\nTHF,20,1\nTHF,45,2\nDMF,60,4")
        )


def test_cells_formatted_as_per_cent_are_read_as_shown(understand, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "yield"])
    for row, (value, form) in enumerate([(0.85, "0%"), (0.07125, "0.0%"), (40, '0"%"'), (12, "General")], 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = form
    book.save(tmp_path / "t.xlsx")
    assert [trial.value for trial in trials_of(understand(tmp_path / "t.xlsx"))] == [85, 7.125, 40, 12]


def test_per_cent_and_error_cells_as_libreoffice_saves_them(understand, tmp_path):
    def saved(cell):
        with zipfile.ZipFile(ods(tmp_path / "a.ods", ROWS)) as old, zipfile.ZipFile(tmp_path / "b.ods", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb'<[^<]*"61.8"[^>]*><text:p>61.8', cell, old.read(name)))
        return tmp_path / "b.ods"

    start = b"<table:table-cell office:value-type="
    assert trials_of(understand(saved(start + b'"percentage" office:value="0.618"><text:p>62%')))[-1].value == 61.8
    with pytest.raises(BotuiError, match="row 5, column 'yield': '#DIV/0!'"):
        understand(saved(start + b'"string" office:string-value="" calcext:value-type="error"><text:p>#DIV/0!'))


@pytest.mark.parametrize(("cell", "shown"), [("#DIV/0!", "'#DIV/0!'"), ("=B6*2", "the formula has no saved value")])
def test_a_formula_without_a_value_is_not_in_progress(understand, tmp_path, cell, shown):
    with pytest.raises(BotuiError, match=f"row 6, column 'yield': {shown}"):
        understand(xlsx(tmp_path / "t.xlsx", one=[*ROWS, ["THF", 1, 1, 1, cell]]))


def test_small_workbooks_that_span_or_unpack_hugely_are_refused(understand, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "yield", 1
    book.save(tmp_path / "far.xlsx")
    for path in tmp_path / "far.xlsx", ods(tmp_path / "far.ods", ROWS, repeat=5000):
        with pytest.raises(BotuiError, match="spans more than"):
            understand(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 10**6)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * 10**6)
    with pytest.raises(BotuiError, match="unpacks to more than"):
        understand(tmp_path / "big.xlsx")

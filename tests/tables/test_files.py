"""From bytes to rows: encodings, headers, and what workbooks hold."""

import io
import locale
import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from botui.core.errors import BotuiError
from botui.tables.io.files import read_text
from botui.tables.io.read import read

RUSSIAN = ("вода", "ТГФ")
WORDS = {
    "cp1250": "řepkový olej",
    "cp1251": "этанол",
    "cp1253": "αιθανόλη",
    "cp1254": "buğday",
    "cp874": "น้ำมัน",
    "cp932": "エタノール",
    "cp936": "乙醇",
    "cp949": "에탄올",
}


@pytest.fixture
def grid(tmp_path):
    def run(content, names=("yield",), **options):
        (path := tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read(str(path), names, **options)

    return run


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    def use(encoding):
        monkeypatch.setattr(locale, "getencoding", lambda: encoding)

    use("UTF-8")
    return use


def cells(grid):
    return [row for _, row in grid.rows]


def table(word):
    return f"solvent;yield\n{word};1,5\n" + "the water and the oil;2\n" * 50


@pytest.mark.parametrize("page", WORDS)
def test_a_code_page_that_is_named_or_the_machines_own(grid, machine, page):
    data = table(WORDS[page]).encode(page)
    named = grid(data, encoding=page.upper())
    machine(page)
    for found in named, grid(data):
        assert (cells(found)[1], found.remarks) == ([WORDS[page], "1,5"], [])
        assert table(WORDS[page]).encode(found.dialect.encoding) == data


@pytest.mark.parametrize("page", WORDS)
def test_another_machines_code_page_is_never_garbled_in_silence(grid, page):
    try:
        said = grid(table(WORDS[page]).encode(page)).remarks[0]
    except BotuiError as error:
        said = str(error)
    assert "--encoding" in said


def test_another_alphabet_is_refused(grid):
    with pytest.raises(BotuiError, match=r"'ÒÃÔ'.*--encoding, such as cp1251"):
        grid(table("ТГФ").encode("cp1251"))


@pytest.mark.parametrize("word", ["Éther", "päällyste", "solução", "þýðing", "µÅ² ±5 °C"])
def test_western_text_opens_and_is_remarked_on_only_where_it_is_a_guess(grid, machine, word):
    guessed = grid(data := table(word).encode("cp1252"))
    assert cells(guessed)[1][0] == word and word.split()[0] in guessed.remarks[0]
    assert grid(data, encoding="windows-1252").remarks == []
    machine("cp1252")
    assert (grid(data).rows, grid(data).remarks) == (guessed.rows, [])


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_comes_before_any_code_page(grid, machine, form):
    machine("cp1251")
    for encoding in None, "cp1250", form:
        assert cells(grid(table("Et₂O").encode(form), encoding=encoding))[1][0] == "Et₂O"


def test_utf16_without_a_mark_can_be_named(grid):
    assert cells(grid(table("THF").encode("utf-16-le"), encoding="utf-16-le"))[1][0] == "THF"


@pytest.mark.parametrize("name", ["cp9999", "hex", "rot13", "undefined", "a\0"])
def test_an_unknown_encoding(grid, name):
    with pytest.raises(BotuiError, match="There is no encoding"):
        grid(table("THF"), encoding=name)


@pytest.mark.parametrize("name", ["utf-8", "ascii", "shift-jis", "idna"])
def test_a_wrong_encoding(grid, name):
    with pytest.raises(BotuiError, match=f"is not text in {name};"):
        grid(table("café").encode("cp1252"), encoding=name)


def test_other_text(tmp_path):
    (path := tmp_path / "t.toml").write_bytes("unit = '°C'".encode("utf-16"))
    assert read_text(str(path)) == "unit = '°C'"
    path.write_bytes(b"\x81\0" * 9)
    with pytest.raises(BotuiError, match="is not text; save it as UTF-8"):
        read_text(str(path))


@pytest.mark.parametrize(
    "preamble",
    [
        "yield\n2026\n",
        "Objective,yield\n",
        "Project,Suzuki,Aim,yield,Operator,Ana\n",
        "Project:,Suzuki,Objective:,yield\nScale:,5,Batch:,7\n",
        "Run by:,Ana,Objective:,yield\n",
        "best,yield\nTHF,61\n\n",
    ],
)
@pytest.mark.parametrize("result", ["12", ""])
def test_lines_above_the_header_that_name_the_result(grid, preamble, result):
    content = f"{preamble}solvent,T,yield\nTHF,20,{result}\nDMF,40,7\n"
    assert cells(grid(content)) == [["solvent", "T", "yield"], ["THF", "20", result], ["DMF", "40", "7"]]


def test_a_cell_that_has_the_results_name_makes_no_header(grid):
    assert grid("a,metric,yield\nTHF,yield,3\nDMF,yield,4\n").rows[0][0] == 1


@pytest.mark.parametrize("title", ["", "Screen 4\n"])
def test_no_header_is_the_cause(grid, title):
    with pytest.raises(BotuiError, match=rf"no header, since row {1 + bool(title)} holds numbers.*'yield'"):
        grid(title + "THF,20,12.5\nDMF,40,\nDMA,60,33\n")


def test_descriptors_may_be_numbered(grid):
    assert cells(grid("name,0,1\nTHF,7.6,66\n", ["solvent"], may_be_numbered=True))[0] == ["name", "0", "1"]


def test_a_header_with_a_number_is_still_one(grid):
    assert grid("solvent,2026,yeild\nTHF,20,12.5\n").rows[0][0] == 1


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "Ligands, as published\n"])
@pytest.mark.parametrize("header", [["", "0", "1", "2"], ["name", "mass", "", "kind"]])
def test_a_table_without_known_names(grid, header, title, separator):
    mark = "." if separator == "," else ","
    rows = [header, ["PPh3", f"1{mark}5", f"2{mark}5", "aryl"], ["dppf", "NaN", f"0{mark}5", "a or b"]]
    assert cells(grid(title + "".join(separator.join(row) + "\n" for row in rows), names=[])) == rows


def test_a_very_wide_table(grid):
    content = "".join(f",a rather long name {i}" for i in range(19_999)) + "\nPPh3" + ",1.5" * 19_999
    assert [len(row) for row in cells(grid(content, names=[], most_columns=20_000))] == [20_000] * 2
    with pytest.raises(BotuiError, match="1,000 columns"):
        grid(content)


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


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_number_formats(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    book.active.append(["x", "yield"])
    for row, (value, form, _) in enumerate(FORMATS, 2):
        book.active.cell(row, 2, value).number_format = form
    book.save(tmp_path / "t.xlsx")
    assert [row[1] for row in cells(read(str(tmp_path / "t.xlsx"), ["yield"]))[1:]] == [text for *_, text in FORMATS]


def written(path, **options):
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


WRITTEN = [["x", "yield"], ["1", "#UNCALCULATED FORMULA"], ["2", "0"], ["3", "5"], ["4", "8"], ["Et2O", "a\r_x0041_"]]


def test_a_placeholder_is_no_result_and_a_hidden_row_gets_a_remark(tmp_path):
    found = read(str(path := written(tmp_path / "t.xlsx")), ["yield"])
    assert cells(found) == WRITTEN
    assert found.remarks == ["Read row 4 too, though hidden or filtered out; delete a row to leave it out."]
    calculated = edited(path, lambda xml: xml.replace('fullCalcOnLoad="1"', ""))
    assert cells(read(calculated, ["yield"]))[1] == ["1", "0"]


def test_an_input_that_was_never_calculated(understand, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["x", "t", "yield"], [1, "=A2*2", 3], [4, "=A3*2", 5]]):
            sheet.write_row(row, 0, values)
    with pytest.raises(BotuiError, match=r"row 2, column 't'.*recalculate"):
        understand(path)
    assert list(understand(path, ignore=["t"]).store.state.space) == ["x"]


def test_descriptors_in_the_tables_code_page_under_numbers(understand, tmp_path):
    (described := tmp_path / "d.csv").write_bytes("name,0,1\n{},80,100\n{},7,66\n".format(*RUSSIAN).encode("cp1251"))
    content = "s,yield\n{},1\n{},2\n".format(*RUSSIAN).encode("cp1251")
    space = understand(content, encoding="cp1251", describe=[f"s={described}"]).store.state.space
    assert space["s"].options == RUSSIAN and space["s"].descriptors is not None


def prefixed(xml):
    if not re.search("<(worksheet|workbook|sst|styleSheet) ", xml):
        return xml
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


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
    assert cells(read(edited(written(tmp_path / "t.xlsx"), change), ["yield"])) == WRITTEN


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
def test_a_damaged_workbook(tmp_path, old, new):
    with pytest.raises(BotuiError, match="is damaged"):
        read(edited(written(tmp_path / "t.xlsx"), lambda xml: xml.replace(old, new)), ["yield"])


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


def test_the_workbook_is_the_part_that_the_package_names(grid, small_xlsx):
    def moved(name, text):
        return name.replace("xl/", "data/").replace("workbook.", "book."), text.replace("xl/workbook.", "data/book.")

    assert cells(grid(rezipped(small_xlsx, moved))) == [["x", "yield"], ["1", "2"]]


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

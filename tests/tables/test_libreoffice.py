"""What real LibreOffice saves reads right, and what botui writes opens right in it. It is started once."""

import codecs
import shutil
import subprocess
from datetime import date, datetime, time, timedelta
from xml.sax.saxutils import escape

import openpyxl
import pytest
import xlsxwriter

from botui.tables.io import write
from botui.tables.io.cells import clean, escape_formula
from botui.tables.io.read import read_grid
from botui.tables.io.write import OutputCell

pytestmark = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")

CELLS = [  # a value, its format, and what botui should read
    (1.125, "0.0", "1.1250"),
    (1234567.5, "#,##0", "1234567.5"),
    (1e-7, "0.00E+00", "1e-07"),
    (0.4, '"$"0.00', "0.4"),
    (0.85, "0%", "85%"),
    (0.0712, "0.0 %", "7.12%"),
    (0.5, '"yield "0%', "50%"),
    (-0.25, "0%;[Red]-0%", "-25%"),
    (0.125, '0.0%;-0.0%;"-"', "12.5%"),
    (0.85, "[>=1]0;0%", "85%"),
    (85, "[>=1]0;0%", "85"),
    (0.6, '0" %"', "0.6"),
    (1200, '#,##0" %"', "1200"),
    (0.005, '0.00E+00" %"', "0.005"),
    (0.03, '[<0.05]"<5%";0%', "3%"),
    (0.85, "[<1]0%;0", "85%"),
    (85, "[<1]0%;0", "85"),
    (5, '0.0" mol %"', "5"),
    (5, '0.0" %";-0.0" %"', "5"),
    (5, r"0.0\%", "5"),
    (24, '0" hours"', "24"),
    (date(2026, 3, 4), "dd.mm.yyyy", "2026-03-04"),
    (datetime(2026, 3, 4, 9, 30), "m/d/yy h:mm", "2026-03-04 09:30:00"),
    (time(1, 30), "h:mm", "1:30:00"),
    (timedelta(hours=26), "[h]:mm", "26:00:00"),
    (True, "General", "TRUE"),
    ("007", "@", "007"),
    ("Cs₂CO₃ <dry>\n& fine", "General", "Cs₂CO₃ <dry>\n& fine"),
    ("=2*3", "General", "6"),
    ("=1-1", "General", "0"),
    ("=17/20", "0%", "85%"),
    ("=1>2", "General", "FALSE"),
    ('="TH"&"F"', "General", "THF"),
    ('=IF(1>2,1,"")', "General", ""),
    ("=1/0", "0%", "#DIV/0!"),
]
LOCALES = {  # the solvent, the separator, LibreOffice's number for the encoding, botui's option, and the numbers
    "en-US": ("Et₂O", ",", 76, None, ["1,200.5", "85%"]),
    "de-DE": ("Äther", ";", 1, None, ["1.200,5", "85%"]),
    "fr-FR": ("éther", "\t", 65535, None, ["1 200,5", "85%"]),
    "cs-CZ": ("řepkový olej", ";", 33, "cp1250", ["1 200,5", "85%"]),
    "ru-RU": ("вода", ";", 34, "cp1251", ["1 200,5", "85%"]),
    "ja-JP": ("エタノール", ",", 60, "cp932", ["1,200.5", "85%"]),
}
HEADER = ["entry", "base", "T (°C)", "loading", "yield"]
TEXTS = ["=cmd()", "1-2", "007", "https://example.org/a", "Et₂O", "TRUE"]
BATCH = [
    [
        OutputCell(""),
        OutputCell(escape_formula(text)),
        OutputCell("60,5", 60.5),
        OutputCell("7,1%", 7.1, "%"),
        OutputCell("", None, "%"),
    ]
    for text in TEXTS
]

BASIC = """
Function Setting(name, value)
    Dim pair As New com.sun.star.beans.PropertyValue
    pair.Name = name : pair.Value = value : Setting = pair
End Function

Function Load(name, Optional csv)
    options = Array(Setting("Hidden", True))
    If Not IsMissing(csv) Then options = Array(options(0), Setting("FilterName", TEXT), Setting("FilterOptions", csv))
    Load = StarDesktop.loadComponentFromURL(FOLDER & name, "_blank", 0, options)
End Function

Sub Save(book, name, filter, Optional csv)
    options = Array(Setting("FilterName", filter))
    If Not IsMissing(csv) Then options = Array(options(0), Setting("FilterOptions", csv))
    book.storeToURL(FOLDER & name, options)
End Sub

Sub SaveBoth(book, stem)
    Save(book, stem & ".xlsx", "Calc MS Excel 2007 XML") : Save(book, stem & ".ods", "calc8")
End Sub

Sub UseLocale(name)
    provider = createUnoService("com.sun.star.configuration.ConfigurationProvider")
    node = Array(Setting("nodepath", "/org.openoffice.Setup/L10N"))
    settings = provider.createInstanceWithArguments("com.sun.star.configuration.ConfigurationUpdateAccess", node)
    settings.ooSetupSystemLocale = name : settings.commitChanges()
End Sub

Sub KeepAbove(book, limit)
    Dim rule As New com.sun.star.sheet.TableFilterField
    rule.Field = 2 : rule.IsNumeric = True : rule.NumericValue = limit
    rule.Operator = com.sun.star.sheet.FilterOperator.GREATER
    cells = book.Sheets(1).getCellRangeByName("A6:C8")
    filter = cells.createFilterDescriptor(True) : filter.FilterFields = Array(rule) : cells.filter(filter)
End Sub
"""
STEPS = [
    'UseLocale("en-US")',
    'SaveBoth(Load("cells.xlsx"), "cells-saved")',
    'book = Load("layout.xlsx") : KeepAbove(book, 5) : SaveBoth(book, "layout-saved")',
    'book = Load("zeros.xlsx") : book.calculateAll() : SaveBoth(book, "zeros-saved")',
    'book = Load("next.xlsx") : SaveBoth(book, "next-saved")',
    'FileCopy(FOLDER & ".~lock.next.xlsx%23", FOLDER & "lock")',
    'Save(book, "next-shown.csv", TEXT, "44,34,76")',
    'book.Sheets(0).getCellRangeByName("E2").FormulaLocal = "85%" : SaveBoth(book, "next-filled")',
    'book = Load("next.csv", "59,34,76,1,,1031") : SaveBoth(book, "csv-saved")',
    'book = Load("appended.csv", "44,34,76") : book.Sheets(0).getCellRangeByName("B3").Value = 61.5',
    'Save(book, "appended-filled.csv", TEXT, "44,34,76")',
    *(
        f'UseLocale("{name}") : Save(Load("{name}.xlsx"), "{name}.csv", TEXT, "{ord(separator)},34,{charset}")'
        for name, (_, separator, charset, _, _) in LOCALES.items()
    ),
]


def prepare(folder):
    book = openpyxl.Workbook()
    book.active.append(["case", "yield"])
    for row, (value, form, _) in enumerate(CELLS, 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = form
    book.active["B2"].comment = openpyxl.comments.Comment("weighed twice", "Ana")
    book.save(folder / "cells.xlsx")

    book = openpyxl.Workbook()
    book.active.append(["x", "yield"])
    sheet = book.create_sheet("Runs")
    rows = [["THF", 20, 20], [None, 40, 2], ["DMF", 60, 3], ["DMF", 60, 9], ["DMF", 80, 4], ["DMA", 80, 7]]
    for row in ["Screen 4"], ["solvent", "T", "yield"], *rows:
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    sheet.row_dimensions.group(5, 5, hidden=True)
    book.active, book["Sheet"].sheet_state = 1, "hidden"
    book.save(folder / "layout.xlsx")

    with xlsxwriter.Workbook(folder / "zeros.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "yield"])
        sheet.write_row(1, 0, [3, "=A2*2"])

    for name, (solvent, *_) in LOCALES.items():
        book = openpyxl.Workbook()
        book.active.append(["solvent", "speed", "yield"])
        book.active.append([solvent, 1200.5, 0.85])
        book.active["B2"].number_format, book.active["C2"].number_format = "#,##0.0", "0%"
        book.save(folder / f"{name}.xlsx")

    (table := folder / "appended.csv").write_bytes(b"solvent,yield\r\nTHF,12\r\n")
    write.append_rows(str(table), read_grid(str(table), ["yield"]).dialect, [["Et₂O", ""]])
    for name in "next.xlsx", "next.csv":
        write.save_next_round(str(folder / name), [str(table)], HEADER, BATCH, None, None)


def run_basic(folder, steps):
    """A profile of its own holds the macro, and keeps this LibreOffice apart from one that the user has open."""
    code = "\n".join(
        [
            f'Const FOLDER = "{folder.as_uri()}/"',
            'Const TEXT = "Text - txt - csv (StarCalc)"',
            BASIC,
            "Sub Main",
            "On Error GoTo Finish",
            *steps,
            'Finish: Open FOLDER & "errors" For Output As #1 : Print #1, Error(Err) : Close #1',
            "StarDesktop.terminate()",
            "End Sub",
        ]
    )
    office = "http://openoffice.org"
    library = f'xmlns:library="{office}/2000/library"'
    files = {
        "registrymodifications.xcu": f'<oor:items xmlns:oor="{office}/2001/registry">'
        '<item oor:path="/org.openoffice.Setup/Office"><prop oor:name="ooSetupInstCompleted"><value>true</value>'
        "</prop></item></oor:items>",
        "basic/script.xlc": f'<library:libraries {library}><library:library library:name="Standard"/>'
        "</library:libraries>",
        "basic/Standard/script.xlb": f'<library:library {library} library:name="Standard">'
        '<library:element library:name="Steps"/></library:library>',
        "basic/Standard/Steps.xba": f'<script:module xmlns:script="{office}/2000/script" script:name="Steps" '
        f'script:language="StarBasic">{escape(code)}</script:module>',
    }
    (folder / "profile/user/basic/Standard").mkdir(parents=True)
    for name, content in files.items():
        (folder / "profile/user" / name).write_text(content, "utf-8")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "macro:///Standard.Steps.Main"], check=True, timeout=90)
    assert (folder / "errors").read_text().strip() == ""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")
    prepare(folder)
    run_basic(folder, STEPS)
    return folder


def body(path, **options):
    return [cells for _, cells in read_grid(str(path), ["yield"], **options).rows[1:]]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_cells_are_read_as_their_formats_mean_them(folder, suffix):
    assert [cells[1] for cells in body(folder / f"cells-saved.{suffix}")] == [text for *_, text in CELLS]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merges_filters_and_a_hidden_sheet(folder, suffix):
    grid = read_grid(str(folder / f"layout-saved.{suffix}"), ["yield"])
    assert grid.sheet == "Runs"
    assert grid.rows[1:3] == [(3, ["THF", "20", "20"]), (4, ["THF", "40", "2"])]
    assert len(grid.rows) == 7 and "rows 5, 7 too" in grid.remarks[0]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_calculating_and_saving_cures_a_placeholder(folder, suffix):
    assert body(folder / "zeros.xlsx") == [["3", "#UNCALCULATED FORMULA"]]
    assert body(folder / f"zeros-saved.{suffix}") == [["3", "6"]]


@pytest.mark.parametrize("name", LOCALES)
def test_csv_in_each_locale(folder, name):
    solvent, _, _, encoding, numbers = LOCALES[name]
    (cells,) = body(folder / f"{name}.csv", encoding=encoding)
    assert list(map(clean, cells)) == [solvent, *numbers]


def test_the_next_round_shows_as_written(folder):
    assert body(folder / "next-shown.csv") == [["", text, "60.5", "7.1%", ""] for text in TEXTS]
    sheet = openpyxl.load_workbook(folder / "next-saved.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [(text, "s") for text in TEXTS]
    assert [cell.value for cell in sheet[2]] == [None, "=cmd()", 60.5, 0.071, None]


def test_the_next_round_as_csv_has_numbers_and_no_formula(folder):
    rows = body(folder / "csv-saved.ods")
    assert (rows[0][1:3], rows[4][1]) == (["'=cmd()", "60.5"], "Et₂O")


def test_a_batch_that_is_filled_in_reads_back(folder):
    for suffix in "xlsx", "ods":
        assert body(folder / f"next-filled.{suffix}")[0] == ["", "=cmd()", "60.5", "7.1%", "85%"]


def test_an_open_file_has_the_lock_that_botui_looks_for(folder):
    assert (folder / "lock").stat().st_size > 0


def test_appended_rows_are_filled_in_and_read_back(folder):
    assert (folder / "appended.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert body(folder / "appended-filled.csv") == [["THF", "12"], ["Et₂O", "61.5"]]

"""A file as people save it means what the clean one does, or gets a message that names the cause."""

import codecs
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from msgspec.structs import replace
from odf import opendocument, table, text

from botui.core.errors import BotuiError
from botui.tables.campaign import understood
from botui.tables.io import read, workbook
from tests.stores import public

ROWS = [
    ["solvent", "T (°C)", "loading", "speed", "yield"],
    ["THF", -10, 0.5, 950, 12.5],
    ["Éther", 60, 1.125, 1200, 45],
    ["None", 75, 2.5, 2500, 33.25],
    ["THF", 100, 1, 1800, 61.8],
]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("2500", "2.500"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "one decimal comma": CLEAN.replace("12.5", '"12,5"'),
    "per cent": CLEAN.replace(",45\n", ",45%\n"),
    "units in cells": CLEAN.replace(",60,", ",60 °C,"),
    "minus sign": CLEAN.replace("-10", "−10"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "cp1252": GERMAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "yield\nScreen 4, by Ana\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "units row": f"{HEADER}\n,°C,mol%,rpm,%\n{BODY}",
    "second header": f"{HEADER}\nTYPE,DATA,DATA,DATA,DATA\n{BODY}",
    "second header with a recurring word": f"{HEADER}\nTHF,in,in,in,out\n{BODY}",
    "repeated header": CLEAN.replace("None", HEADER + "\nNone"),
    "empty rows and columns": "".join(f",{line.replace(',', ',,', 1)},\n,,,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("THF", '"THF"\xa0', 1),
    "statistics": CLEAN + "Sum,,,,152.55\nMean,,1.28,,38.1\n",
    "statistics beside numbers": CLEAN + ",SD,,,20.7\n,max,,2500,61.8\n",
    "statistics under options": CLEAN + "Average,56.25,1.28,1612.5,38.14\nSD,47,0.86,691,20.7\nMax,100,2.5,2500,61.8\n",
    "statistics by longer names": CLEAN + "Average yield,,,,38.1\nStd Dev,,,,20.7\nMedian,67.5,,,39.125\n",
    "a statistic in another language": CLEAN + "Keskiarvo,56.25,1.28125,1612.5,38.1375\n",
    "a mean that missed a row": CLEAN + "Average,41.666667,1.375,1550,30.253333\n",
    "a label beside its value": CLEAN + ",,,Average,38.1\n",
    "a sum without a label": CLEAN + ",225,5.125,6450,152.55\n",
    "a mean of text": CLEAN + "#DIV/0!,56.25,1.28125,1612.5,38.1375\n",
    "a total that rows were added under": CLEAN.replace("THF,100", ",125,4.125,4650,90.75\nTHF,100"),
    "a footnote with commas": CLEAN + "* all under argon, 2 h, by NMR\n",
    "details that name the result": "Project:,Suzuki,Objective:,yield,Operator:,Ana\n" + CLEAN,
    "total and footnote": CLEAN + "Total,225,5.125,6450,152.55\nAll under argon\n",
}


def meaning(campaign):
    state = campaign.store.state
    return state.definition, [replace(trial, id=0) for trial in state.trials.values()]  # an id is a row's number


def xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def ods(path, rows, repeat=1):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="one")
    for values in rows:
        row = table.TableRow(numberrowsrepeated=repeat)
        for value in values:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            row.addElement(cell := table.TableCell(numbercolumnsrepeated=repeat, **kind))
            cell.addElement(text.P(text=str(value)))
        sheet.addElement(row)
    padding = table.TableRow(numberrowsrepeated=1_000_000)  # as LibreOffice ends a formatted sheet
    padding.addElement(table.TableCell(numbercolumnsrepeated=1024))
    sheet.addElement(padding)
    book.spreadsheet.addElement(sheet)
    book.save(path)
    return path


def test_the_clean_file(understand):
    trials = public(understand(CLEAN).store).trials
    assert [[*trial.params.values(), trial.value] for trial in trials] == ROWS[1:]


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_mean_the_same(understand, form):
    assert meaning(understand(SAVED[form])) == meaning(understand(CLEAN))


def test_workbooks_mean_the_same(understand, tmp_path):
    offset = [[], [None, "Screen 4"], *([None, *row] for row in ROWS)]
    for path in xlsx(tmp_path / "t.xlsx", notes=[["read me"]], data=offset), ods(tmp_path / "t.ods", ROWS):
        assert meaning(understand(path)) == meaning(understand(CLEAN))


def test_utf8_formulas_are_not_garbled(understand):
    space = understand("T °C,µ,yield\nα,Cs₂CO₃,1\nβ,K₃PO₄,2\n").store.state.space
    assert space["µ"].options == ("Cs₂CO₃", "K₃PO₄")


def test_rows_left_out_are_named_as_the_spreadsheet_numbers_them(understand):
    said = understood(understand(f"Title\n\n{HEADER}\n,°C,mol%,rpm,%\n{BODY}THF,20,,,\nTHF,5,1,9,\n"))
    assert "Left out row 4: units or a second header." in said
    assert "Left out row 9: no result, and 'loading' or 'speed' is empty." in said


@pytest.mark.parametrize("last", ["mean,3,9", "mean,7,4.7", "total,3,9", "best,4,6"])
def test_mean_can_be_an_option(understand, last):
    assert len(public(understand(f"pool,x,yield\nmax,1,3\nmin,2,5\nmax,4,6\n{last}\n").store).trials) == 4


@pytest.mark.parametrize(
    "content",
    [
        "a,b,yield\n1,10,20\n3,10,40\n1,30,35\n3,30,65\n2,20,40\n",
        "a,b,yield\n1,10,20\n3,10,40\n1,30,35\n3,30,65\n3,30,65\n",
        "a,b,c,yield\n0,0,0,0\n1,0,0,12\n0,1,0,20\n0,0,1,7\n1,1,1,39\n",
        "additive,a,b,yield\nno,0,0,0\nN,4,0,5\nN,6,0,21\nP,0,5,14\nall,10,5,40\n",
        "imputer,yield\nknn,0.84\niterative,0.85\nconstant,0.81\nzero,0.7\nmedian,0.8\n",
        "ligand,yield\nA,0\nB,3\nC,5\nD,0\nE,8\n",
        "notes,ligand,yield\n,A,1\n,B,3\n,C,5\n,A,4\nbest so far,C,5\n",
    ],
)
def test_experiments_that_look_like_statistics(understand, content):
    assert len(understand(content).store.state.done) == 5


def test_an_option_that_is_listed_is_no_statistic(understand):
    content = "linkage,yield\nward,0.61\ncomplete,0.55\nsingle,0.31\naverage,0.49\n"
    assert len(public(understand(content).store).trials) == 3
    assert len(public(understand(content, specs=["linkage=ward,complete,single,average"]).store).trials) == 4


def test_no_experiment_of_a_random_table_passes_for_a_statistic(understand):
    rng = np.random.default_rng(0)
    for count in [4, 6, 12, 40] * 25:
        rows = zip(rng.choice([30, 60, 90], count), rng.integers(1, 6, count), rng.integers(0, 30, count), strict=True)
        content = "t,n,yield\n" + "".join(f"{t},{n},{y}\n" for t, n, y in rows)
        assert len(public(understand(content, inputs=["t,n"]).store).trials) == count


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


def test_a_sole_inputs_option_in_progress_is_no_line_of_text(understand):
    trials = public(understand("entry,ligand,yield\n1,PPh3,10\n2,XPhos,30\n,SPhos,\n").store).trials
    assert (trials[-1].params, trials[-1].state) == ({"ligand": "SPhos"}, "pending")


def test_cells_formatted_as_per_cent_are_read_as_shown(understand, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "yield"])
    for row, (value, form) in enumerate([(0.85, "0%"), (0.07125, "0.0%"), (40, '0"%"'), (12, "General")], 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = form
    book.save(tmp_path / "t.xlsx")
    assert [trial.value for trial in public(understand(tmp_path / "t.xlsx").store).trials] == [85, 7.125, 40, 12]


def test_per_cent_and_error_cells_as_libreoffice_saves_them(understand, tmp_path):
    def saved(cell):
        with zipfile.ZipFile(ods(tmp_path / "a.ods", ROWS)) as old, zipfile.ZipFile(tmp_path / "b.ods", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb'<[^<]*"61.8"[^>]*><text:p>61.8', cell, old.read(name)))
        return tmp_path / "b.ods"

    start = b"<table:table-cell office:value-type="
    assert (
        public(understand(saved(start + b'"percentage" office:value="0.618"><text:p>62%')).store).trials[-1].value
        == 61.8
    )
    with pytest.raises(BotuiError, match="row 5, column 'yield': '#DIV/0!'"):
        understand(saved(start + b'"string" office:string-value="" calcext:value-type="error"><text:p>#DIV/0!'))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("2.5,2500", "12..5,2500"), "row 4, column 'loading': '12..5' is not a number"),
        (CLEAN + "THF,20,12..5,900,\n", "row 6, column 'loading': '12..5' is not a number"),
        (CLEAN.replace("12.5", "12.5 (crude)"), "row 2, column 'yield': '12.5 (crude)'"),
        ("a,b,yield\nTHF,KOH,trace\nDMF,NaOH,4\nDMA,LiOH,5\n", "row 2, column 'yield': 'trace'"),
        ("s,t,yield\nTHF,rt,NR\nDMF,40,4\nDMA,60,5\n", "row 2, column 'yield': 'NR'"),
        ("t,h,yield\nrt,overnight,\n40,2,4\n60,3,5\n", "row 2, column 't': 'rt'"),
        ("x,yield\n3,85%\n7,0.4\n5,62%\n", "row 3, column 'yield': '0.4' could be a fraction"),
        (CLEAN.replace("12.5", "12,5"), "row 2: there are more cells"),
        (CLEAN.replace("Éther", '"Éther'), "row 3: a cell runs on"),
        (CLEAN.replace(",60,", ",,"), "row 3, column 'T (°C)': the cell is empty"),
        (CLEAN.replace("speed", "loading"), "columns C and D are both called 'loading'"),
        (CLEAN.replace("speed", "Loading"), "columns C and D are both called 'loading'"),
        (CLEAN.replace("speed", "yield"), "columns D and E are both called 'yield'"),
        (CLEAN.replace("yield", "Yield (%)"), "did you mean 'Yield (%)'?"),
        (CLEAN.replace("yield", "yeild"), "did you mean 'yeild'?"),
        ("x;yield\n950;1\n1.200;2\n", "row 3, column 'x': '1.200' could be 1.2 or 1200"),
        ("t,yield\n30 min,1\n2 h,2\n", "different units"),
        ("steel,yield\n304,1\n304L,2\n316L,3\n", "row 3, column 'steel': '304L' could be an option or a number"),
        ("time,yield\n0:30,1\n1:15,2\n2:00,3\n", "row 2, column 'time': '0:30' is a time as a clock shows it"),
        ("t,yield\n0:30:00,1\n1:15:00,2\n", "row 2, column 't': '0:30:00' is a time as a clock shows it"),
        ("x,yield,notes,date\n1,5,,\n3,7.5,2.1,explores\n", "row 3: 7.5 under 'yield' may be botui's own prediction"),
        (CLEAN + "THF,80,,900,failed\n", "'loading' (empty in row 6, like the result)"),
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0 and so on", "old xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\x81\x8d\xff\x00" * 9, "not text"),
    ],
)
def test_what_is_ambiguous_is_named(understand, content, cause):
    with pytest.raises(BotuiError, match=re.escape(cause)):
        understand(content)


def test_several_sheets_that_fit_need_a_choice(understand, tmp_path):
    path = xlsx(tmp_path / "t.xlsx", May=ROWS, June=ROWS[:4])
    with pytest.raises(BotuiError, match=r"'May', 'June'.*--sheet"):
        understand(path)
    assert len(public(understand(path, sheet="june").store).trials) == 3
    with pytest.raises(BotuiError, match="did you mean 'June'"):
        understand(path, sheet="Juni")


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


def test_limits_of_size(understand):
    with pytest.raises(BotuiError, match="100,000 rows"):
        understand("x,yield\n" + "1,2\n" * (read.MAX_ROWS + 1))
    wide = "".join(",".join(str(value) for _ in range(52)) + "\n" for value in (1, 7))
    with pytest.raises(BotuiError, match="51 inputs and the limit is 50"):
        understand("".join(f"x{i}," for i in range(51)) + "yield\n" + wide)

"""Several files or sheets as one table."""

import csv
from pathlib import Path

import openpyxl
import pytest

from botui.request.tables import interpret_by_flags, open_table

FIRST = "temp,solvent,dose,yield\n40,THF,0.5,11\n60,DMF,1.5,38\n80,THF,2.5,52\n100,DMF,1.25,47\n"
SECOND = "Round 2\n\nnotes;Yield;dose;Solvent;temp\n;%;g;;°C\nfine;71,5;1,75;DMF;85\n;20;0,75;THF;55\n"
GOAL = "--maximize", "yield"


@pytest.fixture(autouse=True)
def files(call):
    Path("a.csv").write_text(FIRST, "utf-8")
    Path("b.csv").write_text(SECOND, "utf-8")


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for row in csv.reader(text.splitlines()):
            sheet.append([float(cell) if cell[:1].isdigit() else cell for cell in row])
    book.save(path)


def test_columns_go_by_name_and_messages_name_the_file(call):
    save_workbook("c.xlsx", Runs="dose,temp,solvent,yield\n1.125,70,DMF,60\n2,90,THF,\n")
    said = call("suggest", "a.csv", "b.csv", "c.xlsx", *GOAL).stderr
    assert "a.csv + b.csv + c.xlsx: 7 results, 1 in progress (row 3 of c.xlsx)" in said
    assert "yield 71.5 in row 5 of b.csv, at temp=85  solvent=DMF  dose=1.75" in said
    assert "Left out row 4 of b.csv: units" in said and "0.5 to 2.5" in said


def test_each_file_keeps_its_own_decimal_mark(call):
    Path("a.csv").write_text('x,yield\n1.250,1\n"2,500",2\n0.5,3\n')
    Path("b.csv").write_text("x;yield\n1.250;4\n2,500;5\n0,5;6\n")
    table = interpret_by_flags("a.csv", "b.csv", maximize=["yield"]).table
    assert table.values(table.column("x")).tolist() == [1.25, 2500, 0.5, 1250, 2.5, 0.5]


def test_append_adds_to_the_last_file_in_its_own_form(call):
    rows = list(csv.DictReader(call("suggest", "a.csv", "b.csv", *GOAL, "--append").stdout.splitlines()))
    added = Path("b.csv").read_text("utf-8").removeprefix(SECOND).splitlines()
    assert added == [f";;{row['dose'].replace('.', ',')};{row['solvent']};{row['temp']}" for row in rows] and rows
    assert Path("a.csv").read_text() == FIRST
    assert "6 results, 5 in progress" in call("suggest", "b.csv", "a.csv").stderr
    assert [path.name for path in Path().glob("*.toml")] == ["a.csv.botui.toml"]


def test_a_round_that_was_written_is_read_and_never_replaced(call):
    call("suggest", "a.csv", *GOAL, "-n", "2", "-o", "next.xlsx")
    assert "is the table itself" in call("suggest", "a.csv", "next.xlsx", "-o", "next.xlsx").stderr
    assert "2 in progress (rows 2, 3 of next.xlsx)" in call("suggest", "a.csv", "next.xlsx", "-o", "3.csv").stderr
    assert Path("3.csv").read_text().startswith("temp,solvent,dose,yield\n")


def test_sheets_are_remembered_and_another_workbook_gives_its_own(call):
    save_workbook("w.xlsx", One=FIRST, Two="yield,temp,solvent,dose\n90,70,DMF,2\n", Old=FIRST.replace("52", "99"))
    save_workbook("x.xlsx", Next="temp,solvent,dose,yield\n75,DMF,2,80\n")
    said = call("suggest", "w.xlsx", *GOAL, "--sheet", "one", "--sheet", "Two", "--sheet", "One").stderr
    assert "5 results" in said and "yield 90 in row 2 of w.xlsx, sheet Two" in said
    assert "6 results" in call("suggest", "w.xlsx", "x.xlsx").stderr
    assert "row 2 of w.xlsx, sheet Two" in call("open", "w.xlsx").stdout + call("open", "w.xlsx").stderr
    assert len(open_table("w.xlsx", print).store.state.done) == 5
    assert "did you mean 'Two'" in call("suggest", "w.xlsx", "--sheet", "One", "--sheet", "Twoo").stderr


def test_nothing_counts_twice_unnoticed(call):
    assert "4 results" in call("suggest", "a.csv", "./a.csv", *GOAL).stderr
    Path("copy.csv").write_text(FIRST + "70,DMF,2,60\n")
    done = call("suggest", "a.csv", "copy.csv")
    assert done.returncode == 2 and "Every result in a.csv is in copy.csv too" in done.stderr
    Path("copy.csv").write_text("temp,solvent,dose,yield\n70,DMF,2,60\n40,THF,0.50,11\n")
    assert "Check row 2 of a.csv and row 3 of copy.csv" in call("suggest", "a.csv", "copy.csv").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("temp,solvent,dose,yield (%)\n70,DMF,2,60\n", "b.csv has no column 'yield'; did you mean 'yield (%)'?"),
        ("T,solvent,dose,yield\n70,DMF,2,60\n", "b.csv has no column 'temp', which a.csv has"),
        ("solvent,dose,yield\nDMF,2,\nTHF,1,\n", "b.csv has no column 'temp', which a.csv has"),
        ("temp,solvent,dose,yield\n70,DMF,2,60\n71,DMF,2,lots\n", "b.csv, row 3, column 'yield': 'lots' is not"),
        ("temp,solvent,dose,yield\n70,dmf,2,60\n", "'DMF' (rows 3, 5 of a.csv) and 'dmf' (row 2 of b.csv)"),
        ("id,temp,solvent,dose,yield,state,ignored,reason\n0,70,DMF,2,60,done,yes,\n", "b.csv is a study's export"),
        ("temp,solvent,base,dose,yield\n70,DMF,KOH,2,60\n75,DMF,DBU,2,6\n", "a.csv has no column 'base'"),
        ("", "b.csv is empty"),
    ],
)
def test_a_table_that_does_not_fit_is_named(call, text, cause):
    Path("b.csv").write_text(text)
    done = call("suggest", "a.csv", "b.csv", *GOAL)
    assert done.returncode == 2 and cause in done.stderr and not list(Path().glob("*.toml"))


def test_a_limit_in_the_second_files_settings_is_not_lost(call):
    call("suggest", "a.csv", *GOAL, "-n", "1")
    call("suggest", "b.csv", *GOAL, "-n", "1", "--inputs", "temp,dose", "--where", "temp <= 70")
    assert "has the limit 'temp <= 70', which a.csv.botui.toml lacks" in call("suggest", "a.csv", "b.csv").stderr
    assert "The settings beside b.csv hold" in call("suggest", "b.csv", "a.csv").stderr


def test_candidates_and_a_computed_result_may_be_in_another_file(call):
    Path("b.csv").write_text("dose,temp,solvent,yield\n2,70,DMF,\n0.5,40,THF,\n")
    options = "--candidates", "--compute", "cost = 2 * dose", "--minimize", "cost", "-o", "next.csv"
    assert "Picked from the table: row 2 of b.csv." in call("suggest", "a.csv", "b.csv", *GOAL, *options).stderr
    assert Path("next.csv").read_text() == "temp,solvent,dose,yield\n70,DMF,2,\n"

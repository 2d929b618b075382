"""`botui suggest` and `botui export`, round after round."""

import codecs
import csv
import io
import os
import re
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from botui import Real, Study
from botui.cli import botui as program
from botui.core.errors import BotuiError
from botui.request import tables
from botui.tables.io import write
from botui.tables.io.read import read_grid

TABLE, SETTINGS = Path("t.csv"), Path("t.csv.botui.toml")
POINTS = [(30 + 7 * i, "DMF" if i % 2 else "THF") for i in range(12)]
RESULTS = "temp,solvent,yield\n" + "".join(f"{t},{s},{90 - (t - 80) ** 2 / 40:.1f}\n" for t, s in POINTS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_text(RESULTS)


def suggest(*args):
    result = CliRunner().invoke(program, ["suggest", "t.csv", *args], catch_exceptions=False)
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def test_suggestions_are_plain_csv_and_repeatable(botui):
    done = botui("suggest", "t.csv", "--maximize", "YIELD", "-n", 3)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert list(rows[0]) == ["temp", "solvent", "predicted yield", "uncertainty", "why"]
    assert 70 <= int(rows[0]["temp"]) <= 90 and 80 < float(rows[0]["predicted yield"]) < 100
    assert "30 to 107 in steps of 1" in done.stderr and "The model predicts well" in done.stderr
    assert suggest("-n", "3")[0] == rows and len(rows) == 3
    assert TABLE.read_text() == RESULTS


def test_unusable_input_is_one_sentence_and_leaves_nothing(botui):
    done = botui("suggest", "t.csv", "--maximize", "yeild")
    assert (done.returncode, done.stdout) == (2, "")
    (message,) = done.stderr.splitlines()
    assert message.startswith("botui: t.csv ") and "no column 'yeild'" in message and "did you mean 'yield'" in message
    assert not SETTINGS.exists()


def test_three_rounds_from_an_empty_sheet():
    TABLE.write_text("temp,solvent,mass,yield\n")
    first = ["--maximize", "yield", "-p", "temp=30..110:step=5", "-p", "solvent=THF,DMF,=cmd()"]
    for options in [*first, "--where", "Temp <= 60 or solvent != 'THF'"], [], []:
        rows, remarks = suggest(*options, "--append")
        assert (
            "30 to 110 in steps of 5" in remarks
            and "one of THF, DMF, =cmd()" in remarks
            and "Not inputs: mass" in remarks
        )
        assert all(int(row["temp"]) <= 60 or row["solvent"] != "THF" for row in rows)
        header, *lines = (line.split(",") for line in TABLE.read_text().splitlines())
        filled = [[t, s, str(int(t) * 3), str(int(t) / 2)] for t, s, _, _ in lines]
        TABLE.write_text(write.as_csv([header, *filled]))
    assert len({(t, s) for t, s, _, _ in lines}) == 15
    assert {s for _, s, _, _ in lines} == {"THF", "DMF", "'=cmd()"}


def test_rows_in_progress_are_not_suggested_again_and_a_space_runs_out():
    TABLE.write_text("a,yield\nx,1\ny,\n")
    rows, remarks = suggest("--maximize", "yield", "-p", "a=x,y,z")
    assert [row["a"] for row in rows] == ["z"]
    assert "Only 1 left" in remarks and "Best so far: yield 1 in row 2" in remarks


def test_later_words_overrule_earlier_ones_and_the_rest_holds():
    suggest("--maximize", "yield", "--where", "temp <= 50", "--where", "temp >= 35", "--ignore", "solvent", "-n", "1")
    _, remarks = suggest("--where", "temp<60", "-p", "solvent=DMF,DMA", "-n", "1")
    assert "temp <= 50 is replaced" in remarks
    state = tables.open_table("t.csv", print).store.state
    assert state.definition.where == ("temp >= 35", "temp<60")
    assert state.space["solvent"].options == ("DMF", "DMA")


def test_an_empty_limit_lifts_the_others_as_for_a_study():
    suggest("--maximize", "yield", "--where", "temp <= 50", "-n", "1")
    assert "temp <= 50 is lifted" in suggest("--where", "", "-n", "1")[1]
    assert "where" not in SETTINGS.read_text()
    suggest("--where", "temp <= 50", "-n", "1")
    suggest("--where", "", "--where", "temp != 40", "-n", "1")
    assert 'where = ["temp != 40"]' in SETTINGS.read_text()


def test_a_missing_table_is_named_before_its_missing_goal(call):
    assert "nothing.csv" in call("suggest", "nothing.csv").stderr


def test_the_best_row_obeys_the_limits():
    remarks = suggest("--maximize", "yield", "--where", "temp <= 50", "-n", "1")[1]
    assert "Best so far: yield 57.6 in row 4" in remarks and "yield 90, in row 9, does not count" in remarks


def test_an_option_can_be_fixed_although_a_limit_names_another():
    suggest("--maximize", "yield", "--where", "solvent != 'THF' or temp <= 65", "-n", "1")
    assert suggest("-p", "solvent=DMF", "-n", "1")[0][0]["solvent"] == "DMF"


@pytest.mark.parametrize("extra", ["", "55.5,THF,\n", "55.5,THF,failed\n"])
@pytest.mark.parametrize("title", ["", "A title\n\n"])
def test_the_screen_points_to_what_suggest_suggests(call, title, extra):
    rng = np.random.default_rng(0)
    rows = "".join(
        f"{t:.3f},{s},{rng.normal(t / 9, 3):.1f}\n" for t, s in zip(rng.uniform(30, 99, 10), cycle(["THF", "DMF"]))
    )
    TABLE.write_text(f"{title}temp,solvent,yield\n{rows}{extra}")
    for seed in range(3):
        (row,) = suggest("--maximize", "yield", "-n", "1", "--seed", str(seed))[0]
        shown = re.search(
            r"Next .*? temp +(\S+) .*? solvent +(\S+)", call("open", "t.csv", "--seed", seed).stdout, re.S
        )
        assert shown.groups() == (row["temp"], row["solvent"])


def test_a_limit_on_one_option_moves_too():
    for top in 50, 60:
        suggest("--maximize", "yield", "--where", f"solvent != 'THF' or temp <= {top}", "-n", "1")
    assert tables.open_table("t.csv", print).store.state.definition.where == ("solvent != 'THF' or temp <= 60",)


def test_the_screen_numbers_trials_as_the_spreadsheet_does_its_rows():
    assert tables.open_table("t.csv", print, maximize=["yield"]).store.state.best.id == 9
    assert "in row 9," in suggest("--maximize", "yield", "-n", "1")[1]


def test_a_sure_point_beside_the_best_does_not_explore():
    rows, _ = suggest("--maximize", "yield", "-p", "solvent=THF,DMF", "-n", "8")
    sure = [row for row in rows if float(row["predicted yield"]) > 89 and float(row["uncertainty"]) < 2]
    assert len(sure) > 3 and {row["why"] for row in sure} == {"refines the best"}


def test_a_former_objective_stays_a_result():
    TABLE.write_text("x,size,yield\n1,5,2\n4,9,3\n9,2,7\n")
    suggest("--minimize", "size", "--ignore", "yield", "-n", "1")
    assert "Not inputs: size" in suggest("--maximize", "yield", "-n", "1")[1]


def test_settings_edited_by_hand_hold_and_stay_as_written():
    text = '# mine\nmaximize = "yield"\n[parameters]\ntemp = "40..50:int"\n'
    SETTINGS.write_bytes(text.encode("utf-8-sig"))
    assert all(40 <= int(row["temp"]) <= 50 for row in suggest("-n", "2")[0])
    assert SETTINGS.read_text("utf-8-sig") == text


@pytest.mark.parametrize(
    "line",
    ["where = [", "wher = []", "where = 3", 'inputs = ["gone"]', 'where = ["gone < 3"]', "parameters.temp = '9..1'"],
)
def test_broken_settings_are_named_and_kept(line):
    SETTINGS.write_text(line)
    with pytest.raises(BotuiError, match=r"t\.csv\.botui\.toml"):
        suggest("--maximize", "yield")
    assert SETTINGS.read_text() == line


def test_a_syntax_error_in_the_settings_quotes_its_line():
    SETTINGS.write_text('maximize = "yield"\nsheet = “june”\n', "utf-8")
    with pytest.raises(BotuiError, match=r"at line 2.*sheet = “june”.*straight quotes"):
        suggest()


def test_a_read_only_folder_still_gets_suggestions(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "fsync", refuse)
    rows, remarks = suggest("--maximize", "yield", "-n", "1")
    assert rows and "give the same options again" in remarks
    with pytest.raises(BotuiError, match="Permission denied"):
        suggest("--maximize", "yield", "-n", "1", "--append")
    assert TABLE.read_text() == RESULTS and list(Path().iterdir()) == [TABLE]


def test_candidates():
    TABLE.write_text(RESULTS + "".join(f"{30.25 + i / 2},THF,PENDING\n" for i in range(150)))
    with pytest.raises(BotuiError, match=r"150 rows without a result.*--candidates"):
        suggest("--maximize", "yield")
    opened = tables.open_table("t.csv", print, maximize=["yield"], candidates=True)
    assert (len(opened.store.state.trials), len(opened.candidates.settings), SETTINGS.exists()) == (12, 150, False)
    rows, _ = suggest("--maximize", "yield", "--candidates", "-p", "temp=40..100:step=30", "--where", "temp < 60")
    assert len({row["temp"] for row in rows}) == 5
    assert all(f"{row['temp']},THF,PENDING" in TABLE.read_text() and 40 < float(row["temp"]) < 60 for row in rows)
    with pytest.raises(BotuiError, match="already"):
        suggest("--append")


@pytest.mark.parametrize("slip", [("87.5", "875"), ("87.5", "8.75")])
def test_a_slipped_decimal_point_is_pointed_out_until_it_is_corrected(slip):
    smooth = "temp,yield\n" + "".join(f"{t},{90 - (t - 80) ** 2 / 40:.1f}\n" for t in range(35, 86, 5))
    TABLE.write_text(smooth.replace(*slip))
    assert "Check row 9 for a typo" in suggest("--maximize", "yield", "-n", "1")[1]
    TABLE.write_text(smooth)
    assert "typo" not in suggest("-n", "1")[1]


@pytest.mark.parametrize(
    ("mark", "encoding", "text", "added"),
    [
        (b"", "cp1252", "n°;x;s;yield\r\n1;0,5;é;1,5\r\n2;0,7;é;2", "\r\n;0,6;é;\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "x\ts\tyield\n0.5\té\t1\n0.7\té\t2\n", "0.6\té\t\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "x\ts\tyield\r0.5 M\té\t1\r0.7 M\té\t2\r", "0.6 M\té\t\r"),
        (codecs.BOM_UTF8, "utf-8", 'Title\n,x,s,yield\n,"0,5",é,1\n,"0,7",é,2\n', ',"0,6",é,\n'),
    ],
)
def test_append_writes_as_the_file_does(mark, encoding, text, added):
    TABLE.write_bytes(mark + text.encode(encoding))
    TABLE.chmod(0o640)
    mode = TABLE.stat().st_mode
    rows, _ = suggest("--maximize", "yield", "--inputs", "x,s", "--append")
    assert TABLE.read_bytes() == mark + (text + added).encode(encoding)
    assert TABLE.stat().st_mode == mode
    assert [(row["x"], row["s"]) for row in rows] == [("0.6", "é")]


def test_a_typo_among_a_thousand_rows_is_pointed_out():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 9, (1000, 2)).round(2)
    results = rng.normal(50 + 3 * x[:, 0] - x[:, 1], 2).round(1)
    for factor in 1, 10:
        results[700] *= factor
        TABLE.write_text("a,b,yield\n" + "".join(f"{a},{b},{y}\n" for (a, b), y in zip(x, results, strict=True)))
        assert re.findall(r"row (\d+) for a typo", suggest("--maximize", "yield", "-n", "1")[1]) == ["702"] * (
            factor > 1
        )


def test_a_lone_good_result_is_no_typo():
    TABLE.write_text("x,yield\n10,0\n20,1.5\n35,0\n40,6\n55,62\n70,2\n80,0.4\n95,0\n")
    assert "typo" not in suggest("--maximize", "yield", "-n", "1")[1]


def test_append_refuses_what_would_lose_something():
    before = "s,yield\né,1\nà,2\n".encode("cp1252")
    TABLE.write_bytes(before)
    with pytest.raises(BotuiError, match="no 'α'"):
        suggest("--maximize", "yield", "-p", "s=é,à,α", "--append")
    dialect = read_grid("t.csv", ["yield"]).dialect
    TABLE.write_bytes(before + b"b,3\n")
    with pytest.raises(BotuiError, match="changed"):
        write.append_rows("t.csv", dialect, [["c", ""]])
    assert TABLE.read_bytes() == before + b"b,3\n"


def test_suggest_reads_an_export_and_leaves_out_ignored_trials():
    study = Study({"x": Real(0, 1)}, path="s.jsonl")
    for x in 0.1, 0.5, 0.9:
        study.add({"x": x}, x)
    study.ignore(0)
    TABLE.write_text(CliRunner().invoke(program, ["export", "s.jsonl"]).stdout)
    assert "Best so far: value 0.5" in suggest("--minimize", "value", "-n", "1")[1]

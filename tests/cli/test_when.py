"""Parameters with a `when`, on the command line and in tables."""

import csv
import json
from pathlib import Path

import pytest

from botui import Choice, Integer, Real, Study
from botui.core.errors import BotuiError
from botui.core.space.spec import parse_parameter, parse_space, write_parameter
from botui.core.trials import TrialRecord
from botui.run.command import trial_arguments

NETWORK = [
    "-p",
    "w3=8..64:int when layers > 2",
    "-p",
    "layers=1..4:int",
    "-p",
    "w4=a,None when w3 > 20 and layers == 4",
]
DOSE = ["--maximize", "yield", "-p", "dose=1..10 when Additive != 'none'"]
LAB = """\
additive,dose,temp,yield
none,,40,31
none,-,60,42
none,5,80,47
LiCl,2,45,50
LiCl,6,62,71
KBr,3,71,44
KBr,8,55,39
KBr,,50,
"""


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("0..0.99 when solver == 'sgd'", Real(0, 0.99, when="solver == 'sgd'")),
        ("1..8:int:log  when  a > 2 or b<1", Integer(1, 8, log=True, when="a > 2 or b<1")),
        ('a,b when s in ("x", "y")', Choice(["a", "b"], when='s in ("x", "y")')),
        ("stop when done,when,whenever", Choice(["stop when done", "when", "whenever"])),
        ('"add when T > 50",late', Choice(["add when T > 50", "late"])),
        ("stop when done,b when m == 'go when n > 1'", Choice(["stop when done", "b"], when="m == 'go when n > 1'")),
    ],
)
def test_a_spec_is_read_and_written_back(text, parameter):
    assert parse_parameter(text) == parameter
    assert parse_parameter(write_parameter(parameter)) == parameter


@pytest.mark.parametrize("spec", ["x=0..1 when", "x=when n > 1", "x=a,b when n", "x=a,b when n = 1", "x=a,b if n > 1"])
def test_a_condition_that_is_not_whole_never_passes_for_an_option(spec):
    with pytest.raises(BotuiError):
        Study(parse_space([spec, "n=1,2"]))


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("--m {m} --n {n}", "--n 1"),
        ("-m {m} {n} {m}", "1"),
        ("--mom={m} opt.m={m} m={m} n={n}", "n=1"),
        ("--n={n} {m} -5 {m} -- {m}", "--n=1 -5 --"),
        ("--pair={n},{m} -O{m} a;b={m}", "--pair=1, -O a;b="),
    ],
)
def test_arguments_of_a_parameter_that_does_not_apply_are_left_out(words, left):
    space = {"n": Integer(1, 2), "m": Real(0, 1, when="n > 1")}
    assert trial_arguments(["go", *words.split()], space, TrialRecord(0, {"n": 1})) == ["go", *left.split()]


def test_a_nested_run_goes_through_export_and_back(call):
    script = ["sh", "-c", 'echo "got $*"; echo y: {layers}.{w3}0', "sh", "--w3", "{w3}", "w4={w4}"]
    done = call("run", *NETWORK, "--minimize", "y", "-n", 9, "--start", "layers=1", "--study", "s", "--", *script)
    assert done.returncode == 0, done.stderr
    trials = Study.open("s").trials
    for params, output in ((trial.params, trial.output) for trial in trials):
        assert ("w3" in params) == ("--w3" in output) == (params["layers"] > 2)
        assert ("w4" in params) == ("w4=" in output) == (params["layers"] == 4 and params["w3"] > 20)
    assert {len(trial.params) for trial in trials} == {1, 2, 3}
    Path("t.csv").write_text(call("export", "s").stdout)
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [row["w3"] for row in rows] == [str(trial.params.get("w3", "")) for trial in trials]
    assert call("new", "copy", *NETWORK, "--minimize", "y", "--from", "t.csv").returncode == 0
    assert [(t.params, t.value) for t in Study.open("copy").trials] == [(t.params, t.value) for t in trials]
    assert "9 rows in the study already" in call("new", "s", "--update", "--from", "t.csv").stderr
    assert "y" in json.loads(call("predict", "s", "layers=2", "--json").stdout)
    assert call("status", "s", "--explain").returncode == 0
    assert "since it applies when layers > 2" in call("predict", "s", "layers=3").stderr


def test_a_lab_table_has_gaps_where_a_column_does_not_apply(call):
    Path("t.csv").write_text(LAB)
    done = call("suggest", "t.csv", *DOSE, "-n", 6, "--append")
    assert "7 results" in done.stderr and "Left out row 9: no result" in done.stderr
    assert "Not used: 'dose' in row 4, since it applies when additive != 'none'." in done.stderr
    added = list(csv.DictReader(Path("t.csv").read_text().splitlines()))[8:]
    assert len(added) == 6 and all((row["dose"] == "") == (row["additive"] == "none") for row in added)
    printed = csv.DictReader(done.stdout.splitlines())
    assert [(row["dose"], row["temp"]) for row in printed] == [(row["dose"], row["temp"]) for row in added]
    again = call("suggest", "t.csv", "--where", "additive == 'none'", "-n", 1, "--append")
    assert "6 in progress" in again.stderr and Path("t.csv").read_text().splitlines()[-1].startswith("none,,")


def test_a_gap_where_a_column_applies_is_named(call):
    Path("t.csv").write_text(LAB.replace("LiCl,6", "LiCl,"))
    assert "row 6, column 'dose': the cell is empty" in call("suggest", "t.csv", *DOSE).stderr
    assert "no input (ignored)" in call("suggest", "t.csv", *DOSE, "--ignore", "additive").stderr


def test_a_row_in_progress_may_be_a_single_cell(call):
    Path("t.csv").write_text("model,c,depth,score\nsvc,1,,0.7\ntree,,3,0.6\nbayes,,,\n")
    specs = ["model=svc,tree,bayes", "c=1,2 when model == 'svc'", "depth=3 when model == 'tree'"]
    done = call("suggest", "t.csv", "--maximize", "score", *(word for spec in specs for word in ("-p", spec)))
    assert "1 in progress (row 4)" in done.stderr and "Only 1 left" in done.stderr

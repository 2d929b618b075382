"""The columns of --compute, and input constraints that name a derived column."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

RNG = np.random.default_rng(0)
PD, TIME = RNG.uniform(0.5, 5, 10).round(1), RNG.integers(1, 24, 10)
YIELDS = (90 * (1 - np.exp(-PD * TIME / 15)) + RNG.normal(0, 2, 10)).round(1)
TABLE = "Pd,time,scale,yield\n" + "".join(f"{a},{b},2,{y}\n" for a, b, y in zip(PD, TIME, YIELDS, strict=True))
COST = "--maximize", "yield", "--compute", "cost = 4 * pd + 0.1 * Time * scale"
YIELD = "--maximize", "yield", "-n", 3
ANGLES = {"PPh3": "145", "PCy3": "170", "PtBu3": "182", "PMe3": "118"}


def cost(row):
    return 4 * float(row["Pd"]) + 0.2 * float(row["time"])


def test_a_constraint_may_name_a_lookup(suggest):
    rows, said = suggest("descriptors", *YIELD, "--where", "cone angle < 175")
    assert "PtBu3" not in {row["ligand"] for row in rows} and "Best so far: yield 64" in said
    rows, _ = suggest(None, "--where", "", "--where", "temp <= cone angle / 2")
    assert all(int(row["temp"]) <= int(row["cone angle"]) / 2 for row in rows)


@pytest.mark.parametrize(
    "not_thf", ["CAS != '109-99-9'", "'109-99-9' != CAS", "CAS in ('68-12-2', '108-88-3')", 'not CAS == "109-99-9"']
)
def test_a_constraint_may_join_a_lookup_of_text_with_a_range(suggest, not_thf):
    rows, _ = suggest("linked", "--maximize", "yield", "-n", 60, "--where", f"{not_thf} or temp <= 50")
    assert 0 < max(int(row["temp"]) for row in rows if row["solvent"] == "THF") <= 50
    assert max(int(row["temp"]) for row in rows) > 50
    assert "'109-99-8' is no option of 'CAS'" in suggest(None, "--where", "CAS != '109-99-8'")[1]


@pytest.mark.parametrize(
    ("table", "limit", "message"),
    [
        ("two-units", "time (h) > 99", "No setting in the ranges obeys '`time (h)` > 99'"),
        ("linked", "CAS == '68-12-2' and temp > 999", "obeys \"CAS == '68-12-2' and temp > 999\""),
        ("linked", "CAS < 5", "In 'CAS < 5', 'CAS' has options"),
        ("descriptors", "cone < 5", "did you mean 'cone angle'?"),
    ],
)
def test_an_error_quotes_a_constraint_on_a_derived_column_as_it_was_given(suggest, table, limit, message):
    assert message in suggest(table, *YIELD, "--where", limit)[1]


def test_predict_needs_no_derived_column_and_refuses_a_wrong_one(suggest, call):
    suggest("descriptors", *YIELD)
    alone, right, wrong = (
        call("predict", "t.csv", "ligand=PPh3", "temp=70", *more)
        for more in ([], ["cone angle=145"], ["cone angle=170"])
    )
    assert alone.stdout == right.stdout != "" and "makes it 145 here" in wrong.stderr


def test_a_table_of_descriptors_fills_in_what_follows_from_an_untried_option(suggest):
    Path("d.csv").write_text("name,cone angle\nPEt3,132.1\n" + "".join(f"{k},{v}\n" for k, v in ANGLES.items()))
    rows, _ = suggest("descriptors", *YIELD, "--describe", "ligand=d.csv", "--where", "120 < cone angle < 140")
    assert {(row["ligand"], row["cone angle"]) for row in rows} == {("PEt3", "132.1")}


def test_a_constraint_may_name_a_descriptor_that_the_table_lacks(suggest):
    prices = {"PEt3": 9, "PPh3": 2, "PCy3": 40, "PtBu3": "", "PMe3": 30}
    Path("d.csv").write_text("name,price (EUR),P\n" + "".join(f"{k},{v},{len(k)}\n" for k, v in prices.items()))
    rows, _ = suggest("descriptors", *YIELD, "--describe", "ligand=d.csv", "--where", "price (EUR) < 10")
    assert rows and {row["ligand"] for row in rows} <= {"PEt3", "PPh3"}
    assert suggest(None, "-n", 3)[0] == rows


@pytest.mark.parametrize("has_column", [False, True])
def test_a_price_needs_no_model(suggest, call, has_column):
    table = TABLE.replace("\n", ",\n").replace("yield,", "yield,cost") if has_column else TABLE
    rows, said = suggest(table, *COST, "--minimize", "cost", "--append")
    assert [(float(row["predicted cost"]), row["uncertainty cost"]) for row in rows] == [
        (pytest.approx(cost(row)), "0") for row in rows
    ]
    assert f"cost {min(4 * PD + 0.2 * TIME):.4g}" in said
    added = list(csv.DictReader(Path("t.csv").read_text().splitlines()))[-5:]
    assert all(float(row["cost"]) == pytest.approx(cost(row)) if has_column else len(row) == 4 for row in added)
    assert "10 results, 5 in progress" in suggest(None)[1]
    predicted = json.loads(call("predict", "t.csv", "Pd=9", "time=50", "--json").stdout)["cost"]
    assert predicted == pytest.approx({"mean": 46, "low": 46, "high": 46})
    assert call("open", "t.csv").returncode == 0


@pytest.mark.parametrize("flag", ["--require", "--where"])
def test_no_suggestion_passes_a_computed_constraint(suggest, flag):
    rows, _ = suggest(TABLE, *COST, flag, "cost <= 9", "-n", 8)
    assert len(rows) == 8 and 8 < max(map(cost, rows)) <= 9 + 1e-9


def test_a_result_may_be_computed_from_another(suggest):
    rows, said = suggest(TABLE + "3,4,2,failed\n2,5,2,\n", "--compute", "rate = yield / time", "--maximize", "rate")
    assert "10 results, 1 failed, 1 in progress" in said and f"rate {max(YIELDS / TIME):.4g}"[:-1] in said
    assert list(rows[0])[:3] == ["Pd", "time", "predicted rate"] and float(rows[0]["uncertainty"]) > 0


def test_a_formula_may_name_a_descriptor_and_another_formula(suggest):
    Path("d.csv").write_text("name,price\nA,2\nB,30\nC,7\n")
    table = "ligand,loading,yield\nA,1,20\nB,2,70\nA,3.5,41\nB,1.5,55\n"
    flags = "--describe", "ligand=d.csv", "--compute", "cost = 1 + part", "--compute", "part = price * loading"
    rows, _ = suggest(table, "--maximize", "yield", "--minimize", "cost", *flags)
    due = [1 + {"A": 2, "B": 30, "C": 7}[row["ligand"]] * float(row["loading"]) for row in rows]
    assert rows and [float(row["predicted cost"]) for row in rows] == pytest.approx(due)


def test_a_later_option_overrules_a_formula(suggest):
    assert "time (= 5 * Pd)" in suggest(TABLE, "--maximize", "yield", "--compute", "time = 5 * Pd")[1]
    assert "Filled in" not in suggest(None, "-p", "time=1..9")[1]
    assert "as given" not in suggest(None, "--compute", "time = 5 * Pd")[1]
    assert "Filled in" not in suggest(None, "--compute", "time=")[1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--compute", "x = Pd + tiem"], "did you mean 'time'"),
        (["--compute", "x = x + Pd"], "computed from itself"),
        (["--compute", "x = 2 Pd"], "syntax error"),
        (["--compute", "x = 3"], "names no column"),
        (["--compute", "x = Pd.real"], "not arithmetic"),
        (["--compute", "x = lookup(metal)"], "no column 'metal'"),
        (["--compute", "Pd + time"], "NAME=VALUE"),
        (["--compute", "time = 2 * Pd", "-p", "time=1..2"], "keep one"),
        (["--compute", "yield = 2 * Pd"], "from the inputs alone"),
    ],
)
def test_a_bad_formula_gets_a_sentence_and_is_not_kept(suggest, flags, cause):
    rows, said = suggest(TABLE, "--maximize", "yield", *flags)
    assert not rows and cause in said and not Path("t.csv.botui.toml").exists()


def test_a_gap_in_a_formulas_term_is_named_as_a_gap(suggest):
    assert "row 12, column 'Pd': the cell is empty" in suggest(TABLE + ",4,2,50\n", *COST, "--minimize", "cost")[1]


def test_no_setting_is_suggested_whose_computed_outcome_has_no_value(suggest):
    table = "additive,dose,bp,yield\n" + "".join(
        f"{name},{dose},{bp},{index * 7 % 11}\n"
        for index, (name, dose, bp) in enumerate([("none", "", 1), ("A", 2, 5), ("B", 7, 9), ("A", 4.5, 5)] * 2)
    )
    flags = "--compute", "bp = lookup(additive)", "--compute", "cost = bp * dose", "-p", "additive=none,A,B,C"
    rows, _ = suggest(table, "--maximize", "yield", "--minimize", "cost", *flags)
    assert rows and all(float(row["predicted cost"]) == float(row["bp"]) * float(row["dose"] or 0) for row in rows)


def test_a_formula_on_options_that_are_words_is_refused(suggest):
    rows, said = suggest(TABLE, *YIELD, "--compute", "c = 3 * Pd", "-p", "Pd=low,high")
    assert not rows and "'c' is worked out from 'Pd'" in said and "not a number" in said

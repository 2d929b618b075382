"""--compute: a column that is worked out and filled in, or an outcome that needs no model."""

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


def cost(row):
    return 4 * float(row["Pd"]) + 0.2 * float(row["time"])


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
def test_no_suggestion_passes_a_computed_limit(suggest, flag):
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


def test_a_later_word_overrules_a_formula(suggest):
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

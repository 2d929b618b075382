"""Outcomes that pass or fail, as Python, a table and a command give them."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from botui import Real, Study
from botui.core.errors import BotuiError

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


TABLES = Path(__file__).parents[1] / "fixtures" / "tables"


@pytest.mark.parametrize(
    ("require", "passed", "failed"),
    [("ok", True, False), ("not ok", False, True), ("ok >= 1", 1, 0), ("ok >= 50", 100, 0), ("ok < 3", 2, 5)],
)
def test_the_search_finds_the_edge_and_recommends_a_pass(require, passed, failed):
    study = Study(SQUARE, objectives={"gain": "maximize"}, require=[require], seed=0)
    study.optimize(lambda p: {"gain": p["x"] - (p["y"] - 0.5) ** 2, "ok": passed if p["x"] < 0.6 else failed}, 35)
    assert study.recommended.feasible and study.recommended.value > 0.53
    assert sum(trial.feasible for trial in study.trials) > 17
    inside, outside = (study.predict({"x": x, "y": 0.5})["ok"].mean for x in (0.3, 0.9))
    assert (inside, outside) == pytest.approx((1.0 * passed, 1.0 * failed), abs=0.15 * abs(passed - failed))


def test_as_an_objective_it_seeks_the_likeliest_pass():
    def chance(params):
        return 0.95 * np.exp(-5 * ((params["x"] - 0.7) ** 2 + (params["y"] - 0.3) ** 2))

    found = []
    for seed in range(4):
        study, rng = Study(SQUARE, "maximize", seed=seed), np.random.default_rng(seed)
        study.optimize(lambda params, rng=rng: rng.random() < chance(params), 60)
        found.append(chance(study.recommended.params))
    assert np.mean(found) > 0.7  # a random setting has 0.4


def test_it_may_be_one_of_several_objectives():
    study = Study(SQUARE, objectives={"ok": "maximize", "cost": "minimize"}, seed=0)
    study.optimize(lambda p: {"ok": p["x"] > 0.5, "cost": p["x"] + (p["y"] - 0.5) ** 2}, 30)
    assert study.front[0].metrics["ok"] == 1 and study.front[0].metrics["cost"] < 0.62


def test_a_number_is_no_pass(tmp_path):
    study = Study(SQUARE, require=["purity"])
    with pytest.raises(BotuiError, match="takes yes or no, but purity is 95; to require a number, compare it"):
        study.tell(study.ask(), 95)
    Study(SQUARE, require=["purity >= 9"], path=tmp_path / "s").add({"x": 0, "y": 0}, 95)
    with pytest.raises(BotuiError, match="takes yes or no"):
        Study(SQUARE, require=["purity"], path=tmp_path / "s")


def suggested(call, name, *flags):
    done = call("suggest", name, *flags)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("TRUE", "FALSE"), (" Pass", "fail"), ("passed", "failed"), ("1", "No")]
)
def test_a_table_has_modest_chances_past_a_sharp_edge(call, yes, no):
    Path("t.csv").write_text((TABLES / "chance.csv").read_text().replace("yes", yes).replace("no", no))
    rows, said = suggested(call, "t.csv", "--maximize", "viscosity", "--require", "stable")
    assert "viscosity 289, stable yes in row 2" in said
    assert all(float(row["chance"]) < 0.6 for row in rows if int(row["polymer"]) > 21)
    assert json.loads(call("predict", "t.csv", "polymer=27", "temp=50", "--json").stdout)["stable"]["mean"] < 0.1


def test_ones_and_zeros_are_a_probability_and_no_typo(call):
    shutil.copy(TABLES / "pass-fail.csv", "t.csv")
    rows, said = suggested(call, "t.csv", "--maximize", "film ok")
    assert "typo" not in said and all(0.5 < float(row["predicted film ok"]) < 1 for row in rows)


@pytest.mark.parametrize("column", ["yes 3 5 7", "fail 3 5 7"])
def test_among_numbers_a_word_is_no_result(call, column):
    Path("t.csv").write_text("x,y\n" + "".join(f"{x}.5,{y}\n" for x, y in enumerate(column.split())))
    done = call("suggest", "t.csv", "--minimize", "y")
    assert ("'yes' is not a number" if "yes" in column else "Best so far: y 3") in done.stderr


@pytest.mark.parametrize("line", ["ok: $v", '{\\"ok\\": $v, \\"n\\": 1}', "ok=$v time=3"])
def test_a_command_prints_it(call, line):
    script = f'v=$([ {{n}} -le 2 ] && echo true || echo False); echo "gain: {{n}}"; echo "{line}"'
    done = call("run", "-p", "n=1..4:int", "--maximize", "gain", "--require", "ok", "--exact", "--", "sh", "-c", script)
    assert "Best: gain 2, ok yes" in done.stdout and "gain 4, ok no, in trial" in done.stdout


@pytest.mark.parametrize("cells", ["yes no yes no", "no no no no", "yes yes yes yes", "pass fail " * 5])
def test_as_a_tables_objective_it_has_a_summary(call, cells):
    Path("t.csv").write_text("x,ok\n" + "".join(f"{x}.5,{cell}\n" for x, cell in enumerate(cells.split())))
    assert "Best so far: ok " in suggested(call, "t.csv", "--maximize", "ok")[1]
    assert call("open", "t.csv").returncode == 0


def test_where_all_have_failed_so_far_a_fail_is_a_no(call):
    Path("t.csv").write_text("x,y,ok\n1.5,5,fail\n2,6.5,fail\n3,7,fail\n4.5,9,fail\n")
    assert "ok no, in row" in suggested(call, "t.csv", "--maximize", "y", "--require", "ok")[1]


def test_as_a_commands_objective_it_has_a_summary(call):
    script = "[ {n} -le 3 ] && echo ok: pass || echo ok: FAIL"
    done = call("run", "-p", "n=1..8:int", "--maximize", "ok", "--study", "s", "--", "sh", "-c", script)
    assert "Best: ok yes" in done.stdout and "Best: ok yes" in call("status", "s", "--explain").stdout
    assert call("confirm", "s").returncode == call("open", "s").returncode == 0


def test_a_word_in_place_of_a_commands_number_is_a_failure(call):
    script = "[ {trial} = 2 ] && echo loss: false || echo loss: {n}.5"
    done = call("run", "-p", "n=1..4:int", "--minimize", "loss", "--exact", "--", "sh", "-c", script)
    assert "3 done, 1 failed" in done.stdout and "no plain number for loss, but 'false'" in done.stderr


def test_it_is_told_in_words_and_survives_an_export(call):
    goals = "-p", "x=0..1", "--maximize", "gain", "--require", "ok"
    call("new", "s", *goals), call("ask", "s", "-n", 3)
    call("tell", "s", 0, "gain=2", "ok=yes"), call("tell", "s", 1, "gain=3", "ok=No")
    assert "are numbers, so give a number" in call("tell", "s", 2, "gain=no").stderr
    Path("t.csv").write_text(call("export", "s").stdout)
    call("new", "copy", *goals, "--from", "t.csv")
    assert all("Best: gain 2, ok yes, in trial 0" in call("status", name).stdout for name in ("s", "copy"))
    assert '"pass-fail"' in Path("s").read_text()

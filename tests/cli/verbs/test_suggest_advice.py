"""What `suggest` and `status` say of replicates, bounds and parameters that do not apply."""

import csv
import io
import math
import shutil
from pathlib import Path

from botui import Real, Study
from botui.core.events import Asked
from botui.study.analysis.model import Model

REPLICATES = Path(__file__).parents[2] / "fixtures" / "replicates.csv"


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_the_best_of_replicates_is_a_setting_and_not_a_lucky_result(call):
    shutil.copy(REPLICATES, "t.csv")
    remarks = call("suggest", "t.csv", "--maximize", "yield").stderr
    assert "3 results, mean 81, sd 1) in rows 7, 8, 9, at temp=80  time=6." in remarks
    assert "perhaps by luck: yield 95 (one of 3 results, mean 66, sd 25), in row 4." in remarks

    study = Study({"temp": Real(40, 100), "time": Real(2, 6)}, "maximize", path="s")
    for temp, time, result in list(csv.reader(REPLICATES.read_text().split()))[1:]:
        study.add({"temp": float(temp), "time": float(time)}, float(result))
    assert "3 results, mean 81, sd 1), in trials 5, 6, 7\n  temp=80  time=6" in call("status", "s").stdout


def test_a_few_replicates_go_by_their_mean(call):
    Path("t.csv").write_text("temp,yield\n60,95\n60,50\n80,80\n80,82\n")
    remarks = call("suggest", "t.csv", "--maximize", "yield").stderr
    assert "Best so far: yield 81 (2 results, mean 81, sd 1.4; results vary, so it may be luck) in rows 4, 5" in remarks


def test_a_suggested_repeat_is_labelled(call, monkeypatch):
    shutil.copy(REPLICATES, "t.csv")
    monkeypatch.setattr(Model, "propose", lambda model, among: Asked(model.state.next_id, {"temp": 80, "time": 6}))
    assert rows_of(call("suggest", "t.csv", "--maximize", "yield", "-n", 1))[0]["why"] == "repeats row 7"


def test_no_impurity_is_predicted_below_zero(call):
    points = [(40, 3), (45, 1), (50, 5), (55, 2), (60, 4), (70, 1), (80, 3)]
    rows = (f"{temp},{time},{9 * math.exp((40 - temp) / 9) + 0.02:.2f}\n" for temp, time in points)
    Path("t.csv").write_text("temp,time,impurity\n" + "".join(rows))
    done = call("suggest", "t.csv", "--minimize", "impurity", "-p", "temp=40..140")
    assert min(float(row["predicted impurity"]) for row in rows_of(done)) >= 0
    assert "Predictions stop at 0, since no impurity is below that." in done.stderr


def test_a_parameter_that_does_not_apply_has_an_empty_cell(call):
    Path("t.csv").write_text("solver,momentum,rate,loss\n")
    space = "-p", "solver=adam,sgd", "-p", "momentum=0..1 when solver == 'sgd'", "-p", "rate=2..3"
    rows = rows_of(call("suggest", "t.csv", "--minimize", "loss", *space))
    assert {(row["solver"], bool(row["momentum"])) for row in rows} == {("adam", False), ("sgd", True)}
    assert all(float(row["rate"]) >= 2 and row["why"] == "spreads out" for row in rows)

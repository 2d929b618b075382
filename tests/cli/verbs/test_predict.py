"""`botui predict`, and what `suggest` predicts once an input is narrowed or fixed."""

import csv
import io
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.core import words

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def table(call):
    return lambda name: shutil.copy(FIXTURES / name, name)


def suggested(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_a_study(call):
    study = Study({"x": Real(0, 1), "s": Choice(["a", "b c"])}, path="s", metric="loss", seed=0)
    study.optimize(lambda params: 10 * params["x"] + len(params["s"]), 12)
    before, expected = Path("s").read_bytes(), study.predict({"x": 0.25, "s": "b c"})["loss"]
    assert expected.low < 5.5 < expected.high and expected.mean == pytest.approx(5.5, abs=0.1)
    assert json.loads(call("predict", "s", "s=b c", "x=0,25", "--json").stdout) == {"loss": asdict(expected)}
    assert call("predict", "s", "x=0.25", "s=b c").stdout.startswith("loss: 5.")
    assert "outside the present ranges" in call("predict", "s", "x=3", "s=a").stderr
    assert "did you mean 'b c'" in call("predict", "s", "x=0", "s=bc").stderr
    assert Path("s").read_bytes() == before


def test_a_table_takes_any_letter_case_and_values_between_its_steps_and_keeps_no_settings(call, table, tmp_path):
    done = call("predict", table("fixed-temperature.csv"), "Temp=70.5", "time=4", "--maximize", "yield", "--json")
    estimate = json.loads(done.stdout)["yield"]
    assert 50 < estimate["low"] < estimate["mean"] < estimate["high"] < 80
    assert len(list(tmp_path.iterdir())) == 1


def test_it_agrees_with_suggest(call, table):
    row = suggested(call("suggest", table("fixed-temperature.csv"), "--maximize", "yield"))[2]
    done = call("predict", "fixed-temperature.csv", f"temp={row['temp']}", f"time={row['time']}")
    assert done.stdout.startswith(f"yield: {row['predicted yield']} ")


@pytest.mark.parametrize("spec", ["temp=40,60", "temp=20..60", "temp=60"])
def test_a_result_outside_the_options_is_not_moved_onto_them(call, table, spec):
    done = call("suggest", table("fixed-temperature.csv"), "--maximize", "yield", "-p", spec)
    at_60 = [float(row["predicted yield"]) for row in suggested(done) if row["temp"] == "60" and int(row["time"]) > 5]
    assert at_60 == pytest.approx([62] * max(len(at_60), 1), abs=5)
    assert "outside the present ranges or options" in done.stderr


def test_fixing_an_option_predicts_as_a_limit_does(call, table):
    def predicted(*flags):
        setting = [table("fixed-solvent.csv"), "solvent=water", "temp=100"]
        return json.loads(call("predict", *setting, "--maximize", "yield", "--json", *flags).stdout)["yield"]

    fixed = predicted("-p", "solvent=water")
    assert fixed == pytest.approx(predicted("--where", "solvent == 'water'"), rel=1e-3)
    assert fixed["mean"] == pytest.approx(13, abs=3) and fixed["high"] - fixed["low"] < 2 * 12


def test_a_lopsided_band_does_not_round_the_mean_away():
    assert words.estimate(0.238, 0.104, 39.2) == ("0.24", "0.1", "39", "20")
    assert words.estimate(61.937, 61.31, 62.58) == ("61.94", "61.31", "62.58", "0.63")

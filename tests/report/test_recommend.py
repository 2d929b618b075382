"""`botui recommend`: the choice among a front, and the files that it writes."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
import yaml

from botui import Choice, Real, Study

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def test_a_front_takes_a_choice(call):
    study = Study(SQUARE, objectives={"a": "minimize", "b": "minimize"}, path="s")
    for x in 0.0, 0.4, 1.0:
        study.add({"x": x, "y": 0.5}, {"a": x**2, "b": (1 - x) ** 2})
    study.ask()
    assert json.loads(call("status", "s", "--json").stdout)["recommended"] is None
    assert (
        "choose with --trial, for instance among 0 (best a), 2 (best b) and 1 (balanced)"
        in call("recommend", "s").stderr
    )
    assert json.loads(call("recommend", "s", "--trial", 1).stdout) == {"x": 0.4, "y": 0.5}
    assert "Trial 3 has no result (pending)" in call("recommend", "s", "--trial", 3).stderr
    assert "s has no trial 9" in call("recommend", "s", "--trial", 9).stderr


AWKWARD = {
    "rate": 1e-05,
    "big": 1e22,
    "n": 3,
    "on": True,
    "no": "no",
    "text": "a 'b' \"c\" $(d) `e` \\ #f\né 🙂 \x7f\u2028",
    "layers": (64, (1, "x")),
    "2 temp (°C)": "007",
}


def awkward(**more):
    params = AWKWARD | more
    Study({name: Choice([value, "other"]) for name, value in params.items()}, path="s").add(params, 1.0)


@pytest.mark.parametrize(
    ("name", "load"), [("b.json", json.loads), ("b.toml", tomllib.loads), ("b.yaml", yaml.safe_load)]
)
def test_each_format_reads_back_exactly(call, name, load):
    awkward()
    for _ in range(2):  # it may replace its own file
        assert call("recommend", "s", "-o", name).stderr == f"Wrote the settings of trial 0, with value 1, to {name}.\n"
    assert repr(load(Path(name).read_text("utf-8"))) == repr(AWKWARD | {"layers": [64, [1, "x"]]})


@pytest.mark.posix
def test_a_shell_reads_the_variables_as_text(call):
    awkward()
    for _ in range(2):
        assert call("recommend", "s", "-o", ".env").returncode == 0
    script = '. ./.env; printf "%s|%s|%s" "$text" "$rate" "$_2_temp___C_"'
    assert subprocess.check_output(["sh", "-c", script], encoding="utf-8") == f"{AWKWARD['text']}|1e-05|007"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("b.toml", "None, for which TOML has no word"),
        ("b.txt", "ends in .json, .toml, .yaml or .env"),
        ("mine.yaml", "holds more than these settings"),
        ("nowhere/b.json", "there is no such folder"),
    ],
)
def test_a_file_that_cannot_be_written_is_refused_and_nothing_is_lost(call, name, cause):
    awkward(depth=None)
    Path("mine.yaml").write_text("rate: 1\ndata: images\n")
    done = call("recommend", "s", "-o", name)
    assert done.returncode == 2 and cause in done.stderr
    assert Path("mine.yaml").read_text() == "rate: 1\ndata: images\n" and not list(Path().glob("b.*"))


def test_a_tables_best_row_is_recommended(call):
    Path("t.csv").write_text("temp,solvent,yield\n40,water,10\n60,oil,30\n80,water,20\n")
    assert json.loads(call("recommend", "t.csv", "--maximize", "yield").stdout) == {"temp": 60, "solvent": "oil"}


def test_a_recommendation_that_may_be_a_typo_says_so(call):
    yields = {x: 731 if x == 3 else 60 + 3 * x - x * x / 4 for x in range(12)}
    Path("t.csv").write_text("x,yield\n" + "".join(f"{x / 2},{y}\n" for x, y in yields.items()))
    assert "Check row 5 for a typo: yield is 731" in call("recommend", "t.csv", "--maximize", "yield").stderr


def test_the_remark_quotes_the_same_estimate_as_status(call):
    """No setting is repeated, so results are not known to vary, yet the model passes over the best of them."""
    rng = np.random.default_rng(1)
    study = Study(SQUARE, path="s", seed=0)
    for x, y in rng.random((30, 2)).tolist():
        study.add({"x": x, "y": y}, float(np.exp(4 * (x - 0.3) ** 2 + 4 * (y - 0.6) ** 2 + rng.normal(0, 0.3))))
    figure = re.search(r"Recommended: (value about [\d.]+ )", call("status", "s").stdout)[1]
    assert figure in call("recommend", "s", "-o", "best.json").stderr

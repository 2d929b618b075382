"""The summary, the screen, Python, JSON and `botui recommend` name one trial."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
import yaml

from botui import Choice, Integer, Real, Study
from botui.ui.frame import Framer, Session
from botui.ui.views.scene import ViewState
from tests.stores import store_of

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.6) ** 2


def noisy(seed, sd=0.05):
    rng = np.random.default_rng(seed)
    return lambda params: rng.normal(bowl(params), sd)


def named_everywhere(call, study):
    """The one trial that every interface names."""
    pick = study.recommended
    assert json.loads(call("status", "s", "--json").stdout)["recommended"] == pick.id
    assert json.loads(call("recommend", "s").stdout) == pick.params
    for flags in [], ["--explain"]:
        text = call("status", "s", *flags).stdout
        assert int(re.search(r"^(?:Best|Recommended|Most room): .*? in trials? (\d+)", text, re.M)[1]) == pick.id
    assert Framer().build(0, Session("", store_of(study)), ViewState("Progress")).scene.highlight.trial.id == pick.id
    return pick


@pytest.mark.parametrize("trials", [3, 11, 30])
@pytest.mark.parametrize("seed", range(3))
def test_every_interface_names_the_same_trial(call, seed, trials):
    study = Study(SQUARE, seed=seed, path="s")
    study.optimize(noisy(seed), trials)
    named_everywhere(call, study)
    assert study.best.value == min(trial.value for trial in study.trials)


@pytest.mark.parametrize("goals", [{"objectives": {"a": "minimize"}}, {}])
def test_also_with_a_requirement_that_varies(call, goals):
    study, measure = Study(SQUARE, require=["b <= 0.1"], seed=0, path="s", **goals), noisy(0, 0.01)
    study.optimize(lambda params: {"a": params["x"], "b": measure(params)}, 25)
    assert bowl(named_everywhere(call, study).params) <= 0.1


@pytest.mark.parametrize("seed", range(4))
def test_after_confirm_its_winner_is_the_answer(call, seed):
    study, measure = Study(SQUARE, seed=seed, path="s"), noisy(seed, 0.1)
    study.optimize(measure, 20)
    for _ in range(2):
        winner = study.confirm(measure).winner
        assert named_everywhere(call, study).id == winner.trial


def test_without_a_result_there_is_no_recommendation(call):
    Study(SQUARE, path="s")
    assert json.loads(call("status", "s", "--json").stdout)["recommended"] is None
    assert call("recommend", "s").stderr == "botui: s has no result yet, so there is nothing to recommend.\n"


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


def test_exact_results_spend_no_trial_on_a_repeat(tmp_path):
    Study(SQUARE, seed=0, exact=True, path=tmp_path / "s").optimize(bowl, 10)
    study = Study(SQUARE, path=tmp_path / "s")  # it holds until it is changed
    study.add({"x": 0.9, "y": 0.1}, -5.0)
    study.optimize(bowl, 25)
    assert not any(trial.replicate for trial in study.trials) and study.recommended == study.best
    assert '"exact"' in re.search(r'"needs".*', (tmp_path / "s").read_text())[0]


@pytest.mark.parametrize(("key", "flags", "trials"), [("", [], 5), ("", ["--exact"], 3), ("exact = true", [], 3)])
def test_exact_as_a_flag_and_in_a_sweep(call, key, flags, trials):
    Path("a.toml").write_text(f'command = "echo y={{n}}"\nminimize = "y"\n{key}\n[parameters]\nn = "1..3:int"\n')
    assert call("run", "a.toml", *flags).stdout.startswith(f"{trials} trials")


def test_a_small_noisy_space_spends_its_budget_on_the_leaders():
    right = []
    for seed in range(10):
        study, rng = Study({"n": Integer(1, 12)}, seed=seed), np.random.default_rng(seed)
        study.optimize(lambda params, rng=rng: rng.normal(params["n"] * 7 % 12, 1.2), 60)
        tries = np.bincount([trial.params["n"] * 7 % 12 for trial in study.trials])
        assert tries.sum() == 60 and tries[:3].sum() > 25
        right.append(study.recommended.params["n"] == 12)
    assert sum(right) >= 8


def imported(call, seed, offset, sd):
    Study(SQUARE, seed=seed, metric="loss", path="old").optimize(noisy(seed, sd), 25)
    call("new", "s", "-p", "x=0..1", "-p", "y=0..1", "--minimize", "loss", "--from", "old", "--seed", seed + 100)
    study, measure = Study.open("s"), noisy(seed + 100, sd)
    study.optimize(lambda params: measure(params) + offset, 40)
    return study, call("status", "s").stdout


@pytest.mark.parametrize("sd", [0, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_imported_results_that_disagree_are_named_and_not_recommended(call, seed, sd):
    study, said = imported(call, seed, 0.1, sd)
    assert re.search(r"The results from old disagree with this study's own: .* about 0.(1|09)\d* higher here", said)
    pick = named_everywhere(call, study)
    assert study.predict(pick.params)["loss"].mean == pytest.approx(0.1, abs=0.03)
    assert pick.origin != "added" and bowl(pick.params) < 0.02


@pytest.mark.parametrize("sd", [0, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_imported_results_of_the_same_job_pass(call, seed, sd):
    assert "disagree" not in imported(call, seed, 0, sd)[1]


def test_starting_settings_that_break_a_later_limit_are_no_baseline(call):
    flags = ["-p", "n=1..9:int", "--minimize", "y", "--exact", "--study", "s"]
    command = ["--", "echo", "y={n}"]
    assert "than your starting settings" in call("run", *flags, "--start", "n=9", "-n", 6, *command).stdout
    assert "starting settings" not in call("run", *flags, "--where", "n <= 8", "-n", 7, *command).stdout


def test_a_recommendation_that_may_be_a_typo_says_so(call):
    yields = {x: 731 if x == 3 else 60 + 3 * x - x * x / 4 for x in range(12)}
    Path("t.csv").write_text("x,yield\n" + "".join(f"{x / 2},{y}\n" for x, y in yields.items()))
    assert "Check row 5 for a typo: yield is 731" in call("recommend", "t.csv", "--maximize", "yield").stderr

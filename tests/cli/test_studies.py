import json
import subprocess
import sys

import numpy as np
import pytest

from botui import Real, Study
from botui.cli import botui as group
from botui.cli.summary import conclusion
from botui.core.events import Asked
from botui.study.model import Model

NEW = ["new", "s", "-p", "temp=30..110:step=5", "-p", 'solvent=THF,"1,4-dioxane"', "--maximize", "yield"]


def test_a_study_by_hand(call):
    assert call(*NEW).returncode == 0
    assert json.loads(call("status", "s", "--json").stdout)["best"] is None
    asked = [json.loads(line) for line in call("ask", "s", "-n", 3).stdout.splitlines()]
    assert [each["id"] for each in asked] == [0, 1, 2]
    for trial, value in [(0, "99"), (1, "failed"), (0, "-1e-3")]:
        assert call("tell", "s", trial, value).returncode == 0
    status = json.loads(call("status", "s", "--json").stdout)
    assert [(t["state"], t["value"]) for t in status["trials"]] == [
        ("done", -0.001),
        ("failed", None),
        ("pending", None),
    ]
    assert (status["direction"], status["best"]["params"]) == ("maximize", asked[0]["params"])
    assert "1 done, 1 failed, 1 pending" in call("status", "s").stdout
    assert "Best yield" in call("open", "s").stdout


def test_an_update_keeps_what_it_does_not_name(call):
    call(*NEW)
    call("new", "s", "--update", "--where", "temp < 100")
    call("new", "s", "--update", "-p", "temp=0..200")
    state = Study.open("s").state
    assert (list(state.space), state.space["temp"]) == (["temp", "solvent"], Real(0, 200))
    assert (state.definition.where, state.objective.direction) == (("temp < 100",), "maximize")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (NEW, "--update"),
        (["tell", "s", 4, 1], "no trial 4"),
        (["tell", "s", 0, "high"], "'high'"),
        (["status", "t"], "no study at t"),
        (["status", "."], "directory"),
    ],
)
def test_bad_input(call, tmp_path, args, cause):
    call(*NEW)
    call("ask", "s")
    before = (tmp_path / "s").read_bytes()
    done = call(*args)
    assert (done.returncode, done.stderr.count("\n"), (tmp_path / "s").read_bytes()) == (2, 1, before)
    assert cause in done.stderr


def test_asking_past_the_end_of_a_finite_space(call):
    call("new", "s", "-p", "a=x,y", "--minimize", "cost")
    assert len(call("ask", "s", "-n", 5).stdout.splitlines()) == 2
    assert call("ask", "s").returncode == 2


def test_explain_finds_ishigamis_total_effects(call):
    study = Study(dict.fromkeys("abc", Real(-np.pi, np.pi)), path="s")
    for a, b, c in np.random.default_rng(0).uniform(-np.pi, np.pi, (200, 3)):
        study.add({"a": a, "b": b, "c": c}, np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a))
    status = json.loads(call("status", "s", "--json", "--explain").stdout)
    assert status["importance"] == pytest.approx({"a": 0.558, "b": 0.442, "c": 0.244}, abs=0.08)
    assert "predicts well" in call("status", "s", "--explain").stdout


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_the_summary_tells_a_gain_from_noise(seed, effect):
    study, rng = Study({"x": Real(0, 1), "y": Real(0, 1)}, seed=seed, metric="walltime"), np.random.default_rng(seed)
    study.journal.append(Asked(0, {"x": 0.9, "y": 0.5}, "start"))
    study.optimize(lambda params: 1 + effect * params["x"] + 0.03 * rng.exponential(), 20)
    assert ("within the noise" in "\n".join(conclusion(Model(study.state)))) == (not effect)


def test_a_cold_first_run_is_no_gain():
    study, rng = Study({"x": Real(0, 1)}, seed=0, metric="walltime"), np.random.default_rng(0)
    study.journal.append(Asked(0, {"x": 0.5}, "start"))
    study.tell(0, 1.5)
    study.optimize(lambda params: 1 + 0.003 * rng.exponential(), 20)
    assert "within the noise" in "\n".join(conclusion(Model(study.state)))


def test_status_loads_neither_textual_nor_scipy(call):
    call("run", "-p", "x=0..1", "--minimize", "y", "-n", 1, "--study", "s", "--", "echo", "{x}")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "botui", "status", "s"], capture_output=True, text=True
    )
    assert "Best" in done.stdout and "scipy" not in done.stderr and "textual" not in done.stderr


@pytest.mark.parametrize("verb", group.commands)
def test_help_has_an_example(call, verb):
    assert f"botui {verb} " in call(verb, "--help").stdout.partition("Example")[2]

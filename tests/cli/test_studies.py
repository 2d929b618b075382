import json
import re
import subprocess
import sys

import click
import numpy as np
import pytest

from botui import Real, Study
from botui.cli import botui as group
from botui.core.events import Asked
from botui.report.summary import conclusion
from botui.study.analysis.answer import Answer
from tests.stores import store_of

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
    said = call("status", "s").stdout
    assert "1 done, 1 failed, 1 pending" in said and f"Trial 2 is pending: temp={asked[2]['params']['temp']:g} " in said
    assert "Best yield" in call("open", "s").stdout


def test_an_update_keeps_what_it_does_not_name(call):
    call(*NEW)
    call("new", "s", "--update", "--where", "temp < 100")
    call("new", "s", "--update", "-p", "temp=0..200")
    state = store_of(Study.open("s")).state
    assert (list(state.space), state.space["temp"]) == (["temp", "solvent"], Real(0, 200))
    assert (state.definition.where, state.objective.outcome.direction) == (("temp < 100",), "maximize")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (NEW, "--update"),
        (["tell", "s", 4, 1], "no trial 4"),
        (["tell", "s", 0, "high"], "'high'"),
        (["tell", "s", 0, "cost=1"], "no 'yield'"),
        (["tell", "s", 0, 1, "yield=2"], "'yield' is given twice"),
        (["new", "s", "--update", "-p", "temp=0..200", "--from", "none.csv"], "none.csv"),
        (["new", "s", "--update", "--where", "solvent == 'DMF'"], "'DMF' is no option"),
        (["predict", "s", "temp=50", "solvent=THF"], "no results"),
        (["predict", "s", "temp"], "NAME=VALUE"),
        (["predict", "s", "temp=50", "solvent=THF", "--seed", 0], "leave the options out"),
        (["new", "t", "--update", "--where", "temp < 50"], "no study at t to update"),
        (["new", "t.csv", *NEW[2:]], "name it t.jsonl"),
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


def test_a_limit_holds_when_a_parameter_is_added(call):
    call(*NEW, "--where", "temp < 100")
    call("new", "s", "--update", "-p", "time=1..8")
    assert store_of(Study.open("s")).state.definition.where == ("temp < 100",)


def test_results_by_name(call):
    call(*NEW)
    call("ask", "s", "-n", 2)
    call("tell", "s", 0, "yield=71", "cost=-0,4")
    call("tell", "s", 1, "failed", "cost=2")
    assert [(t.value, t.metrics) for t in Study.open("s").trials] == [
        (71, {"yield": 71, "cost": -0.4}),
        (None, {"cost": 2}),
    ]


def test_status_and_the_screen_name_the_best_that_obeys_the_limits(call):
    study = Study({"x": Real(0, 1)}, where=["x >= 0.5"], path="s")
    study.add({"x": 0.1}, -10)
    assert "No result obeys the limits yet" in call("status", "s").stdout
    assert json.loads(call("status", "s", "--json", "--explain").stdout)["recommended"] is None
    study.add({"x": 0.7}, 5)
    for flags in [], ["--explain"]:
        said = call("status", "s", *flags).stdout
        assert "Best: value 5" in said and "value -10, in trial 0, does not count" in said and "'x >= 0.5'" in said
    status = json.loads(call("status", "s", "--json").stdout)
    assert (status["best"]["value"], [trial["feasible"] for trial in status["trials"]]) == (5, [False, True])
    assert re.search(r"Best value +5 ", call("open", "s").stdout)


SINGLE = [
    (name, option.opts[0], getattr(option.type, "choices", ["1"])[0])
    for name, verb in group.commands.items()
    for option in verb.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


@pytest.mark.parametrize(("verb", "option", "value"), SINGLE)
def test_no_option_is_dropped_in_silence(call, tmp_path, verb, option, value):
    done = call(verb, option, value, option, value, "s")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"{option} is given 2 times" in done.stderr


def test_opposite_flags_are_refused(call):
    assert "--minimize or --maximize is given 2 times" in call("learn", "--minimize", "--maximize").stderr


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


def test_the_summary_tells_a_gain_from_noise():
    def claims_a_gain(seed, effect):
        rng = np.random.default_rng(seed)
        study = Study({"x": Real(0, 1), "y": Real(0, 1)}, seed=seed, metric="walltime")
        store_of(study).journal.append(Asked(0, {"x": 0.9, "y": 0.5}, "start"))
        study.optimize(lambda params: 1 + effect * params["x"] + 0.03 * rng.exponential(), 20)
        return "within the noise" not in "\n".join(conclusion(Answer(store_of(study).state)))

    without, with_effect = (sum(claims_a_gain(seed, effect) for seed in range(6)) for effect in (0, 1))
    assert without == 0 and with_effect >= 4


def test_a_cold_first_run_is_no_gain():
    study, rng = Study({"x": Real(0, 1)}, seed=0, metric="walltime"), np.random.default_rng(0)
    store_of(study).journal.append(Asked(0, {"x": 0.5}, "start"))
    study.tell(0, 1.5)
    study.optimize(lambda params: 1 + 0.003 * rng.exponential(), 20)
    assert "within the noise" in "\n".join(conclusion(Answer(store_of(study).state)))


def test_status_loads_neither_textual_nor_scipy(call):
    call("run", "-p", "x=0..1", "--minimize", "y", "-n", 1, "--study", "s", "--", "echo", "{x}")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "botui", "status", "s"], capture_output=True, text=True
    )
    assert "Best" in done.stdout and "scipy" not in done.stderr and "textual" not in done.stderr


@pytest.mark.parametrize("verb", group.commands)
def test_a_verb_is_listed_and_its_help_fits_and_has_every_option_once_and_an_example(call, verb):
    assert f"\n  {verb} " in call("--help").stdout
    whole = call(verb, "--help").stdout
    text = whole.partition("Example")[2]
    assert max(map(len, whole.splitlines())) <= 80
    assert f"botui {verb} " in text
    listed = re.findall(r"^  (-[-\w]+)", text, re.MULTILINE)
    flags = [param.opts[0] for param in group.commands[verb].params if param.opts[0].startswith("-")]
    assert sorted(listed) == sorted([*flags, "-h"])


@pytest.mark.parametrize("name", ["z.toml", "z.TOML", "z.csv", "z.xlsm"])
def test_a_study_is_not_named_as_a_sweep_or_a_table(call, tmp_path, name):
    done = call("new", name, *NEW[2:])
    assert done.returncode == 2 and "name it z.jsonl" in done.stderr and not list(tmp_path.iterdir())


def test_a_sweep_stands_for_its_study(call, tmp_path):
    (tmp_path / "s.toml").write_text('command = "echo y={x}"\nminimize = "y"\n[parameters]\nx = "0..1"\n')
    Study({"x": Real(0, 1)}, metric="y", path="s.botui.jsonl")
    for verb, *rest in ["ask"], ["tell", 0, 5], ["new", "--update", "-p", "x=0..2"]:
        assert call(verb, "s.toml", *rest).returncode == 0
    study = Study.open("s.botui.jsonl")
    assert (study.best.value, store_of(study).state.space) == (5, {"x": Real(0, 2)})
    assert "name it s.jsonl" in call("new", "s.toml", *NEW[2:]).stderr


def test_a_study_is_one_whatever_its_name(call):
    Study({"x": Real(0, 1)}, path="z.toml")
    for verb, *rest in ["ask"], ["tell", 0, 5], ["new", "--update", "-p", "x=0..2"], ["status"], ["predict", "x=1"]:
        assert call(verb, "z.toml", *rest).returncode == 0

"""`--from` with Optuna's table, and with another study."""

import math
import shutil
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.core.events import Told
from tests.stores import store_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPTUNA = (FIXTURES / "optuna.csv").read_text()  # as Optuna 5.1 and pandas wrote it
SPACE = [
    "rate=1e-4..1:log",
    "solver=adam,sgd",
    "warmup=0..9:int when solver == 'sgd'",
    "depth=None,4,8",
    "bias=True,False",
]
TWO = 'number,values_0,values_1,params_x,system_attrs_constraints,state\n0,1.5,70,0.5,"(-1e-05, 2.0)",COMPLETE\n'


@pytest.fixture
def take(call, caplog):
    def run(text, *goals, space=SPACE):
        Path("t.csv").write_text(text)
        start = ["--update"] if Path("s").exists() else [*(f"-p{spec}" for spec in space), *goals]
        return call("new", "s", *start, "--from", "t.csv").stderr + caplog.text

    return run


def endings(path="s"):
    return [trial.state if trial.value is None else trial.value for trial in Study.open(path).trials]


@pytest.mark.parametrize(
    "text",
    [
        OPTUNA,
        "".join(line.partition(",")[2] for line in OPTUNA.splitlines(keepends=True)),
        OPTUNA.replace(",value,", ",value_loss,"),
        OPTUNA.replace("params_", "").replace(",value,", ",loss,").replace(",state", ",status"),
    ],
    ids=["as written", "no index", "named value", "renamed columns"],
)
def test_optunas_table(take, text):
    remarks = take(text, "--minimize", "loss")
    assert endings() == [0.3319, 0.4129, "stopped", "failed", 1.8316, "failed", 0.9378, "pending"]
    first, _, pruned, _, with_warmup, *_ = Study.open("s").trials
    assert first.params == {"rate": 0.004656804637919571, "solver": "adam", "depth": "None", "bias": "False"}
    assert (first.duration, first.metrics["memory"], pruned.metrics) == (0.000918, 100, {})
    assert (with_warmup.params["warmup"], with_warmup.params["depth"]) == (3, "4")
    assert "Left out rows 8, 11" in remarks and '--require "excess <= 0"' in remarks
    before = Path("s").read_bytes()
    assert "8 rows in the study already" in take(text) and Path("s").read_bytes() == before


def test_a_running_trial_is_followed_to_its_end(take):
    take(OPTUNA, "--minimize", "loss")
    assert "1 row filled in" in take(OPTUNA.replace("RUNNING", "PRUNED"))
    assert endings()[7:] == ["stopped"]


def test_values_without_names_go_by_the_order_of_the_objectives(take):
    assert "rename the column that holds loss" in take(TWO, "--minimize", "loss", space=["x=0..1"])
    assert "values_0 as loss and values_1 as speed" in take(
        TWO, "--minimize=loss", "--maximize=speed", space=["x=0..1"]
    )
    assert Study.open("s").trials[0].metrics == {"loss": 1.5, "speed": 70, "constraint0": -1e-5, "constraint1": 2}


@pytest.fixture
def other(call):
    space = {"solver": Choice(["adam", "sgd"]), "momentum": Real(0, 1, when="solver == 'sgd'")}
    study = Study(space, path="other", seed=0)
    store_of(study).drop([study.ask()])
    for _ in range(5):
        study.ask()
    store_of(study).journal.append(
        Told(1, {"value": 0.5, "size": 3}, duration=2.5, steps=(1, 2), values=(0.9, 0.5)),
        Told(2, failure="timeout", reason="too slow"),
        Told(3, reason="hopeless", stopped=2, steps=(1, 2), values=(0.1, None)),
        Told(4, {"value": 0.01}),
    )
    study.ignore(4)
    return study


def facts(study):
    curves = ([None if math.isnan(value) else value for value in trial.curve] for trial in study.trials)
    rest = ((t.params, t.state, t.value, t.failure, t.reason, t.stopped, t.duration, t.ignored) for t in study.trials)
    return list(zip(curves, rest, strict=True))


def test_another_study_comes_whole_and_once(call, other):
    call("new", "s", "-psolver=adam,sgd", "-pmomentum=0..1 when solver == 'sgd'", "--minimize=loss", "--from=other")
    assert facts(Study.open("s")) == facts(other)
    other.tell(5, 0.7)
    assert "1 row filled in, 4 rows in the study already" in call("new", "s", "--update", "--from=other").stderr
    assert facts(Study.open("s")) == facts(other)


def test_a_study_takes_nothing_from_itself_or_its_export(call, other):
    before = facts(other)
    Path("t.csv").write_text(call("export", "other").stdout)
    remarks = call("new", "other", "--update", "--from=other", "--from=t.csv").stderr
    assert remarks.count("5 rows in the study already") == 2 and facts(other) == before


@pytest.mark.parametrize("name", ["killed", "script"])
def test_a_study_of_version_1_is_read_and_left_as_it_is(call, name):
    shutil.copy(source := FIXTURES / "version-1" / f"{name}.jsonl", "old")
    old = Study.open("old")
    Study(
        store_of(old).state.space,
        path="s",
        objectives={goal.metric: goal.direction for goal in store_of(old).state.definition.objectives},
    )
    call("new", "s", "--update", "--from=old")
    assert facts(Study.open("s")) == facts(old) and Path("old").read_bytes() == source.read_bytes()

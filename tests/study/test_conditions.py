"""Parameters that apply only `when` a condition holds: in Python, and in the engine."""

import inspect
import json
from itertools import product

import numpy as np
import pytest

from botui import Choice, Exhausted, Integer, Real, Study
from botui.core.errors import BotuiError
from botui.core.space.constraints import parse_constraint
from botui.core.space.settings import applicable_rows, as_columns, drop_inapplicable
from botui.engine.space.encoding import Encoding
from tests.stores import store_of

MODELS = {  # children before their parents
    "degree": Integer(2, 4, when="kernel == 'poly'"),
    "gamma": Choice([0.1, 1], when="kernel != 'linear'"),
    "kernel": Choice(["linear", "rbf", "poly"], when="model == 'svc'"),
    "depth": Choice([None, 3, 9], when="model in ('tree', 'forest')"),
    "prune": Choice([False, True], when="depth > 5 or model == 'bayes'"),
    "model": Choice(["svc", "tree", "forest", "bayes", "dummy"]),
}
SOLVERS = {"solver": Choice(["adam", "sgd"]), "rate": Real(0, 1), "momentum": Real(0, 1, when="solver == 'sgd'")}


def by_hand(degree, gamma, kernel, depth, prune, model):
    params = {"model": model}
    if model == "svc":
        params |= {"kernel": kernel} | {"linear": {}, "rbf": {"gamma": gamma}}.get(
            kernel, {"gamma": gamma, "degree": degree}
        )
    if model in ("tree", "forest"):
        params["depth"] = depth
    if params.get("depth") == 9 or model == "bayes":
        params["prune"] = prune
    return params


GRID = [
    dict(zip(MODELS, each, strict=True)) for each in product([2, 3, 4], *(p.options for p in list(MODELS.values())[1:]))
]
SETTINGS = {frozenset(by_hand(**each).items()) for each in GRID}


def loss(params):
    return (params["rate"] - 0.3) ** 2 + ((params["momentum"] - 0.8) ** 2 if "momentum" in params else 0.1)


def test_every_kind_takes_when():
    assert all("when" in inspect.signature(kind).parameters for kind in (Real, Integer, Choice))


def test_settings_and_columns_agree_with_plain_ifs():
    applies = applicable_rows(MODELS, as_columns(MODELS, GRID))
    for row, params in enumerate(GRID):
        assert drop_inapplicable(MODELS, params) == by_hand(**params)
        assert {name for name in MODELS if applies[name][row]} == by_hand(**params).keys()


@pytest.mark.parametrize("among", [None, GRID])
def test_a_finite_space_runs_out_after_each_setting_once(among):
    study = Study(MODELS, seed=0)
    assert Encoding(MODELS).size == len(SETTINGS) == 20
    asked = [study.ask(among).params for _ in SETTINGS]
    assert {frozenset(params.items()) for params in asked} == SETTINGS
    with pytest.raises(Exhausted):
        study.ask(among)


@pytest.mark.parametrize(
    ("whens", "message"),
    [
        ({"x": "modle == 'a'"}, "'modle' is unknown; did you mean 'model'"),
        ({"x": "model == 'c'"}, "'c' is no option of 'model'"),
        ({"x": "model in (a, b)"}, "put the option in quotation marks"),
        ({"x": "x > 0.5"}, "Whether 'x' applies depends on itself"),
        ({"x": "y > 0.5", "y": "x > 0.5"}, "depends on '.', which depends on"),
        ({"x": "n > 1000"}, "'x' would never apply"),
        ({"x": "n == 2.5"}, "'x' would never apply"),
        ({"x": "model == 'a'", "y": "x > 0.5 and model == 'b'"}, "'y' would never apply"),
        ({"x": "model"}, "must be a comparison"),
        ({"x": "1 < 2"}, "names no parameter"),
        ({"x": True}, "must be some text"),
    ],
)
def test_a_wrong_condition_is_refused_and_leaves_no_file(tmp_path, whens, message):
    with pytest.raises(BotuiError, match=message):
        ranges = {name: Real(0, 1, when=whens.get(name)) for name in "xy"}
        Study({"model": Choice(["a", "b"]), "n": Integer(1, 1000), **ranges}, path=tmp_path / "s.jsonl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(3))
def test_the_first_trials_take_every_branch_however_rare(seed):
    space = {
        "model": Choice(list("abcdefg")),
        **{name: Real(0, 1, when=f"model == '{name}'") for name in "abcdef"},
        "n": Integer(1, 1000, when="0.7001 < a < 0.7002"),
        "rare": Real(0, 1, when="n == 777"),
    }
    study = Study(space, seed=seed)
    study.optimize(lambda params: sum(value for value in params.values() if not isinstance(value, str)), 9)
    assert len({tuple(trial.params) for trial in study.trials}) == 9


def test_the_search_finds_the_better_branch_and_its_optimum():
    study = Study(SOLVERS, seed=0)
    study.optimize(loss, 25)
    assert all(("momentum" in trial.params) == (trial.params["solver"] == "sgd") for trial in study.trials)
    assert study.best.value < 0.01
    sweep = as_columns(SOLVERS, [{"solver": "adam", "rate": 0.3, "momentum": each} for each in (0, 0.4, 1)])
    expected = study.predict({"solver": "adam", "rate": 0.3})["value"].mean
    assert store_of(study).model.of("value").predict(sweep).mean == pytest.approx([expected] * 3)


def test_a_value_that_does_not_apply_is_left_out_and_one_that_does_is_needed():
    study = Study(SOLVERS)
    for idle in (0.5, None, np.nan):
        assert study.add({"solver": "adam", "rate": 0.1, "momentum": idle}, 1).params == {"solver": "adam", "rate": 0.1}
    with pytest.raises(BotuiError, match="'momentum' has no value; give one, since it applies when solver == 'sgd'"):
        study.add({"solver": "sgd", "rate": 0.1}, 1)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("b >= 0.9", True),
        ("not b < 0.9", True),
        ("b <= a - 5", True),
        ("kind == 'x'", True),
        ("a + b <= 0.4", False),
        ("2 * (a + 3 * b) == 1", True),
        ("log(a - 1) + b <= 9", False),
        ("n == 2 and b > 0", False),
    ],
)
def test_a_limit_skips_what_does_not_apply_but_still_limits_a_sum(text, holds):
    space = {
        "n": Integer(1, 2),
        "a": Real(0, 1),
        "b": Real(0, 1, when="n > 1"),
        "kind": Choice(["x"], when="n > 1"),
    }
    assert parse_constraint(text, space).holds(as_columns(space, [{"n": 1, "a": 0.5}])).tolist() == [holds]


def test_a_mixture_adds_up_with_or_without_an_ingredient():
    space = {"n": Integer(2, 3), "a": Real(0, 1), "b": Real(0, 1), "c": Real(0, 1, when="n == 3")}
    study = Study(space, where=["a + b + c == 1"], seed=0)
    study.optimize(lambda params: (params["a"] - 0.2) ** 2 + params.get("c", 0.3), 9)
    assert {trial.params["n"] for trial in study.trials} == {2, 3}
    assert [sum(t.params.values()) - t.params["n"] for t in study.trials] == pytest.approx([1] * 9)


def test_a_condition_can_be_added_and_taken_away_again(tmp_path):
    path, plain = tmp_path / "s.jsonl", SOLVERS | {"momentum": Real(0, 1)}
    full = {"solver": "adam", "rate": 0.1, "momentum": 0.7}
    Study(plain, path=path).add(full, 1)
    assert "needs" not in path.read_text()
    assert Study(SOLVERS, path=path).trials[0].params == {"solver": "adam", "rate": 0.1}
    assert Study(plain, path=path).trials[0].params == full
    Study(SOLVERS, path=path).add(full, 2)
    saved = path.read_text()
    assert saved.count('"needs"') == 1
    with pytest.raises(BotuiError, match="has no value of momentum in trial 1, so momentum must keep its `when`"):
        Study(plain, path=path)
    assert path.read_text() == saved


def test_a_study_may_leave_a_branch(tmp_path):
    Study(SOLVERS, seed=0, path=tmp_path / "s.jsonl").optimize(loss, 6)
    study = Study(SOLVERS | {"solver": Choice(["adam"])}, path=tmp_path / "s.jsonl")
    study.optimize(loss, 8)
    assert [list(trial.params) for trial in study.trials[6:]] == [["solver", "rate"]] * 2


def test_the_file_names_the_feature_first_and_survives_a_tear_after_that(tmp_path):
    path = tmp_path / "s.jsonl"
    Study(SOLVERS, path=path)
    header, needs, defined = path.read_text().splitlines(keepends=True)
    assert json.loads(needs) == {"event": "needs", "features": ["when"]}
    path.write_text(header + needs + defined[:20])
    asked = Study(SOLVERS, path=path).ask()
    assert Study.open(path).trials == [asked]

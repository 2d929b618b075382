"""Resuming a saved study with other parameters, limits or goals."""

import sys

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.errors import BotuiError
from tests.stores import state_of, store_of
from tests.study.studies import ids, with_results

SPACE = {"x": Real(0, 1), "n": Integer(1, 8), "kind": Choice(["a", "b", None])}


def loss(params):
    return (params["x"] - 0.3) ** 2 + abs(params["n"] - 5) / 10 + (params["kind"] != "b")


def test_resuming_takes_new_ranges_but_no_new_meaning(tmp_path):
    path = tmp_path / "s"
    Study(SPACE, path=path).optimize(loss, 8)
    wider = Study(SPACE | {"x": Real(-1, 2), "kind": Choice(["b", "c"])}, path=path)
    wider.optimize(loss, 12)
    assert {trial.params["kind"] for trial in wider.trials[8:]} <= {"b", "c"} and len(wider.trials) == 12
    before = path.read_bytes()
    for space, direction in [
        (SPACE, "maximize"),
        ({"x": Real(0, 1)}, "minimize"),
        (SPACE | {"kind": Real(0, 1)}, "minimize"),
    ]:
        with pytest.raises(BotuiError, match="fresh start"):
            Study(space, direction, path=path)
    assert path.read_bytes() == before


def test_an_interrupted_trial_is_not_run_once_it_is_forbidden(tmp_path):
    with pytest.raises(SystemExit):
        Study({"x": Choice([0.8])}, path=tmp_path / "s").optimize(sys.exit, 1)
    study = Study({"x": Choice([0.1, 0.8])}, where=["x < 0.5"], path=tmp_path / "s")
    study.optimize(lambda params: params["x"], 2)
    assert [trial.value for trial in study.trials] == [0.1]


def test_a_trial_that_breaks_a_limit_is_neither_best_nor_recommended(tmp_path):
    space = {"x": Real(0, 1)}
    Study(space, path=tmp_path / "s", seed=0).optimize(lambda params: params["x"], 8)
    study = Study(space, where=["x >= 0.4"], path=tmp_path / "s")
    assert study.add({"x": 0.1}, -5).feasible is False
    allowed = min(trial.value for trial in study.trials if trial.params["x"] >= 0.4)
    assert study.best.value == allowed and study.recommended.params["x"] >= 0.4
    assert [study.best.feasible, study.ask().feasible, study.add({"x": 0.5}, None).feasible] == [True, None, False]
    assert Study(space, where=["x > 0.9999"], path=tmp_path / "s").recommended is None
    assert Study(space, where=[], path=tmp_path / "s").best.value == -5


def test_a_parameter_that_goes_takes_only_its_own_limits_with_it(tmp_path):
    Study(dict.fromkeys("abc", Real(0, 1)), where=["a + b <= 0.1", "c <= a"], path=tmp_path / "s")
    study = Study(dict.fromkeys("ab", Real(0, 1)), path=tmp_path / "s")
    assert state_of(study).definition.where == ("a + b <= 0.1",)


def test_a_limit_outlives_the_option_that_it_names(tmp_path):
    space, where = {"depth": Choice([None, 4, 8]), "x": Real(0, 1)}, ["depth != None or x <= 0.5"]
    Study(space, where=where, path=tmp_path / "s", seed=0).optimize(lambda params: params["x"], 6)
    study = Study(space | {"depth": Choice([4, 8])}, path=tmp_path / "s")
    study.optimize(lambda params: params["x"], 9)
    assert None in {t.params["depth"] for t in study.trials[:6]} - {t.params["depth"] for t in study.trials[6:]}
    assert study.predict({"depth": None, "x": 0.3})["value"].mean == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("gone", ["auto", None])
@pytest.mark.parametrize("measured", [(16, 32), (16, 64)])
@pytest.mark.parametrize("ignored", [False, True])
def test_a_trial_without_a_result_may_keep_an_option_that_has_left_some_numbers(tmp_path, gone, measured, ignored):
    study = Study({"d": Choice([gone, 16, 32, 64]), "x": Real(0, 1)}, seed=0, path=tmp_path / "s")
    for index in range(6):
        study.add({"d": measured[index % 2], "x": index / 6}, index)
    trial = study.ask([{"d": gone, "x": 0.5}])
    if ignored:
        study.ignore(study.tell(trial, 3))
    study = Study({"d": Choice([16, 32]), "x": Real(0, 1)}, path=tmp_path / "s")
    assert study.ask().params["d"] in (16, 32)
    assert np.isfinite(study.predict(trial.params)["value"].mean)


LINE, SQUARE = {"x": Real(0, 1)}, {"x": Real(0, 1), "y": Real(0, 1)}


BOTH = {"a": "minimize", "b": "minimize"}


def test_a_saved_study_takes_new_goals_on_what_it_recorded(tmp_path):
    path = tmp_path / "study.jsonl"
    with_results([{"a": 1, "b": 3, "c": 0}, {"a": 2, "b": 1, "c": 5}], metric="a", path=path)
    assert "needs" not in path.read_text()
    assert ids(Study(LINE, objectives=BOTH, path=path).front) == [0, 1]
    assert ids(Study(LINE, require=["c <= 1"], path=path).front) == [0]
    assert Study(LINE, objectives={"b": "minimize"}, require=[], path=path).best.value == 1
    assert path.read_text().count('"features":["outcomes"]') == 1
    saved = path.read_text()
    with pytest.raises(BotuiError, match="recorded a, b and c but no d"):
        Study(LINE, require=["d <= 1"], path=path)
    with pytest.raises(BotuiError, match="is to minimize b, not to maximize b"):
        Study(LINE, "maximize", path=path)
    assert path.read_text() == saved


@pytest.mark.parametrize(
    "goals",
    [
        {"objectives": {"a": "maximize", "b": "minimize"}},
        {"objectives": {"a": 7}, "require": ["b <= 1"]},
        {"require": ["a >= 1"]},
        {"direction": "maximize", "metric": "a"},
    ],
)
def test_goals_that_are_not_given_again_hold(tmp_path, goals):
    study = Study(LINE, path=tmp_path / "s", **goals)
    defined = state_of(study).definition
    assert store_of(Study(LINE, path=tmp_path / "s")).state.definition == defined
    study.add({"x": 0}, {"a": 1, "b": 1})
    assert store_of(Study(LINE, path=tmp_path / "s")).state.definition == defined


def test_a_metric_keeps_its_direction_and_another_direction_is_refused(tmp_path):
    with_results([1], direction="maximize", metric="a", path=tmp_path / "s")
    assert store_of(Study(LINE, metric="a", path=tmp_path / "s")).state.definition.goals_in_words == "maximize a"
    with pytest.raises(BotuiError, match="is to maximize a, not to minimize a"):
        Study(LINE, "minimize", path=tmp_path / "s")

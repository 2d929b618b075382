"""Several objectives, targets and requirements, from Python."""

import json
import math

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.errors import BotuiError
from botui.core.goals import parse_requirement
from botui.report.status import status_json
from tests.stores import state_of, store_of
from tests.study.studies import ids, with_results

LINE, SQUARE = {"x": Real(0, 1)}, {"x": Real(0, 1), "y": Real(0, 1)}


BOTH = {"a": "minimize", "b": "minimize"}


@pytest.mark.parametrize(
    ("text", "metric", "low", "high"),
    [
        ("purity >= 98", "purity", 98, math.inf),
        ("4e3>=memory", "memory", -math.inf, 4000),
        ("6.5 <= pH <= 7.5", "pH", 6.5, 7.5),
        ("7.5 ≥ pH ≥ −6.5", "pH", -6.5, 7.5),
        ("val/loss < 1", "val/loss", -math.inf, 1 - 2**-53),
        ("Yield (%) > 0", "Yield (%)", 5e-324, math.inf),
        ("`a + b <= c` == 1", "a + b <= c", 1, 1),
        ("2-butanol <= 3", "2-butanol", -math.inf, 3),
    ],
)
def test_a_requirement_as_people_write_it(text, metric, low, high):
    found = parse_requirement(text)
    assert (found.metric, found.low, found.high) == (metric, low, high)


@pytest.mark.parametrize(
    ("goals", "cause"),
    [
        ({"require": ["purity 98"]}, "compare one outcome with numbers"),
        ({"require": ["a <= b"]}, "compare one outcome with numbers"),
        ({"require": ["a + b <= 3"]}, "compare one outcome with numbers"),
        ({"require": ["a >= 1 and b <= 2"]}, "compare one outcome with numbers"),
        ({"require": ["a <= nan"]}, "compare one outcome with numbers"),
        ({"require": ["a >= 98%"]}, "'98%' is no plain number"),
        ({"require": ["a <= 4,000"]}, "'4,000' is no plain number"),
        ({"require": ["a != 3"]}, "not with !="),
        ({"require": ["a >= 5", "a >= 0", "a <= 4"]}, "No value of a meets 'a >= 5' and 'a <= 4'"),
        ({"require": ["a > 5", "a <= 5"]}, "No value of a"),
        ({"require": ["8 <= pH <= 6"]}, "No value of pH meets '8 <= pH <= 6'"),
        ({"require": ["x <= 0.5"]}, "--where"),
        ({"objectives": BOTH, "where": ["b <= 0.5"]}, "--require"),
        ({"objectives": {"x": "minimize"}}, "'x' is a parameter"),
        ({"objectives": {"a": "up"}}, "'minimize', 'maximize' or a number"),
        ({"objectives": {"a": True}}, "'minimize', 'maximize' or a number"),
        ({"objectives": {"a": math.nan}}, "finite number"),
        ({"objectives": ["a"]}, "as a dict"),
        ({"objectives": {}}, "needs an objective or a requirement"),
        ({"objectives": BOTH, "direction": "maximize"}, "not both"),
        ({"objectives": dict.fromkeys("abcdefg", "minimize")}, "6 objectives at most, not 7"),
        ({"require": [f"a <= {n}" for n in range(21)]}, "20 requirements at most, not 21"),
        ({"objectives": {"a": 300}, "require": ["a <= 200"]}, "target"),
    ],
)
def test_bad_goals_are_refused_before_any_file_is_made(goals, cause, tmp_path):
    with pytest.raises(BotuiError, match=cause):
        Study(LINE, path=tmp_path / "study.jsonl", **goals)
    assert not list(tmp_path.iterdir())


def test_a_parameter_may_be_called_value():
    study = Study({"value": Real(0, 1)})
    assert study.tell(study.ask(), 3).value == 3


def test_the_front_holds_the_whole_feasible_trials_that_none_dominates():
    rows = [(3, 1, 0), (2, 2, 0), (2, 3, 0), (0, 0, 9), (0, None, 0), (0, 0, None), (1, 3, 0)]
    study = with_results([dict(zip("abc", row, strict=True)) for row in rows], objectives=BOTH, require=["c <= 1"])
    assert ids(study.front) == [6, 1, 0]
    assert [trial.feasible for trial in study.trials] == [True, True, True, False, True, None, True]
    status = json.loads(json.dumps(status_json(store_of(study).answer)))
    assert (status["best"], status["front"]) == (None, [6, 1, 0])
    for name in "best", "recommended":
        with pytest.raises(BotuiError, match="`front`"):
            getattr(study, name)


def test_an_infeasible_trial_is_never_best():
    study = with_results([{"a": -10, "c": 2}, {"a": 5, "c": 0}], objectives={"a": "minimize"}, require=["c <= 1"])
    assert study.best.value == study.recommended.value == study.front[0].value == 5


def test_the_nearest_miss_owes_nothing_to_units():
    rows = [{"a": 9e6, "b": 0.0}, {"a": 2e6, "b": 0.0011}, {"a": 0, "b": 0.009}]
    study = with_results(rows, require=["a <= 1e6", "b <= 0.001"])
    assert (study.best, study.recommended, study.front, state_of(study).nearest_miss.id) == (None, None, [], 1)


def test_with_requirements_alone_the_best_has_the_most_room():
    study = with_results([6.5, 6.9, 7.4, 8], require=["6.5 <= pH <= 7.5"])
    assert (study.best.id, ids(study.front)) == (1, [0, 1, 2])


def test_the_trial_that_is_told_says_whether_it_is_feasible():
    study = Study(LINE, objectives=BOTH, require=["c <= 1"])
    trial, seen = study.ask(), []
    for result in {"a": 1}, {"c": 0}, {"c": 2}:
        study.tell(trial, result)
        seen.append(trial.feasible)
    assert seen == [None, True, False]


def test_one_result_gives_an_even_band():
    found = with_results([71], objectives={"yield": "maximize"}).predict({"x": 0.9})["yield"]
    assert found.mean == pytest.approx(71) == (found.low + found.high) / 2


def test_results_may_come_one_at_a_time():
    study = Study(LINE, objectives=BOTH)
    trial = study.tell(study.ask(), {"a": 1, "epochs": 14})
    assert (trial.state, study.front) == ("done", [])
    assert study.tell(trial, {"b": 2}).metrics == {"a": 1, "epochs": 14, "b": 2}
    assert ids(study.front) == [0]


@pytest.mark.parametrize(
    ("result", "state"),
    [(None, "failed"), (math.nan, "failed"), ({"a": math.nan, "b": None}, "failed"), ({"a": math.nan, "b": 1}, "done")],
)
def test_a_trial_fails_if_it_gives_no_objective(result, state):
    study = Study(LINE, objectives=BOTH)
    assert study.tell(study.ask(), result).state == state


@pytest.mark.parametrize(("result", "cause"), [(3.0, "Give each result its name"), ({"z": 1}, "z but none of")])
def test_a_result_that_fits_no_outcome_is_refused(result, cause):
    study = Study(LINE, objectives=BOTH)
    with pytest.raises(BotuiError, match=cause):
        study.tell(study.ask(), result)
    assert study.trials[0].state == "pending"


def test_an_outcome_that_is_never_told_gets_one_warning(caplog):
    study = Study(LINE, objectives={"loss": "minimize"}, require=["memory <= 4"])
    for _ in range(5):
        study.tell(study.ask(), {"loss": 1, "mem": 2})
    assert caplog.messages == ["The first 3 results have loss and mem, but no memory."]


def test_rows_that_lack_one_objective_inform_the_other():
    xs = np.linspace(0, 1, 9)
    study = with_results([{"a": np.sin(9 * x)} | ({} if x > 0.7 else {"b": -x}) for x in xs], objectives=BOTH)
    assert study.predict({"x": 0.875})["a"].mean == pytest.approx(np.sin(9 * 0.875), abs=0.05)
    assert max(ids(study.front)) < 6


@pytest.mark.parametrize("second", [lambda x: 1.0, lambda x: x])
def test_constant_objectives_leave_a_front_and_asking_goes_on(second):
    study = Study(LINE, objectives=BOTH, seed=0)
    study.optimize(lambda params: {"a": 1.0, "b": second(params["x"])}, 10)
    assert study.front and len({trial.params["x"] for trial in study.trials}) == 10


def test_a_target_is_met_and_the_outcome_itself_is_predicted():
    study = with_results([0, 25, 50, 75, 100], objectives={"y": 40})
    assert study.ask().params["x"] == pytest.approx(0.4, abs=0.01)
    assert study.predict({"x": 0.1})["y"].mean == pytest.approx(10, abs=1)
    assert study.best.value == study.recommended.value == 50


def test_units_change_nothing():
    def tried(a_unit, b_unit):
        study = Study(SQUARE, objectives=BOTH, seed=1)
        study.optimize(lambda p: {"a": a_unit * (p["x"] + p["y"] ** 2), "b": b_unit * (1 - p["x"]) ** 2}, 9)
        return [list(trial.params.values()) for trial in study.trials], ids(study.front)

    (points, front), (rescaled_points, rescaled_front) = tried(1, 1), tried(2**20, 2**-10)
    assert front == rescaled_front
    np.testing.assert_allclose(points, rescaled_points, atol=1e-3)


def test_a_resumed_study_proposes_what_an_uninterrupted_one_would(tmp_path):
    def measure(params):
        return {"a": params["x"], "b": (1 - params["x"]) ** 2 + params["y"], "c": params["x"] * params["y"]}

    goals = {"objectives": BOTH, "require": ["c >= 0.05"], "seed": 2}
    whole = Study(SQUARE, **goals)
    whole.optimize(measure, 11)
    for total in 7, 9, 11:
        Study(SQUARE, path=tmp_path / "study.jsonl", **goals).optimize(measure, total)
    assert [each.params for each in Study.open(tmp_path / "study.jsonl").trials] == [
        each.params for each in whole.trials
    ]


def test_goals_work_with_options_conditions_mixtures_failures_and_batches():
    shares = dict.fromkeys("uvw", Integer(0, 100))
    space = shares | {"kind": Choice(["plain", "boosted"]), "boost": Real(0, 1, when="kind == 'boosted'")}
    goals = {"objectives": {"yield": "maximize", "cost": "minimize", "pH": 7}, "require": ["purity >= 20"]}
    study = Study(space, where=["u + v + w == 100"], seed=0, **goals)
    for _ in range(6):
        for trial in [study.ask() for _ in range(4)]:
            u, v, w, boost = *(trial.params[name] for name in shares), trial.params.get("boost", 0)
            assert u + v + w == 100 and ("boost" in trial.params) == (trial.params["kind"] == "boosted")
            result = {"yield": u + 20 * boost, "cost": u**2 + 900 * boost, "pH": 5 + v / 10, "purity": w}
            study.tell(trial, None if u > 70 else result)
    assert len(study.front) >= 8 and min(abs(trial.metrics["pH"] - 7) for trial in study.front) < 0.15

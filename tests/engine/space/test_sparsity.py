"""Limits with `count()`, and limits that only the trials show to be possible. Both are checked in plain Python."""

import json
import math

import pytest

from botui import BotuiError, Choice, Exhausted, Integer, Real, Study

pytestmark = pytest.mark.filterwarnings("error")


def ingredients(count, parameter):
    return {f"x{index}": parameter for index in range(count)}


def used(params, first=0, last=100):
    return sum(params.get(f"x{index}", 0) != 0 for index in range(first, last))


def total(params):
    return sum(params.values())


def spelled(limit, space):
    """The limit with COUNT, SUM and SIGNS written out over all the ingredients."""
    names = [name for name in space if name.startswith("x")]
    limit = limit.replace("COUNT", f"count({', '.join(names)})").replace("SUM", " + ".join(names))
    return limit.replace("SIGNS", " + ".join(f"sign({name})" for name in names))


TEN, PERCENTS = ingredients(10, Real(0, 1)), ingredients(30, Real(0, 100))
CASES = {
    "at most": (TEN, ["COUNT <= 3"], lambda p: used(p) <= 3),
    "fewer than": (TEN, ["3 > COUNT"], lambda p: used(p) < 3),
    "exactly": (TEN, ["COUNT == 3"], lambda p: used(p) == 3),
    "at least": (ingredients(30, Integer(0, 1)), ["COUNT >= 28"], lambda p: used(p) >= 28),
    "chained": (ingredients(30, Real(0, 2, step=0.5)), ["2 <= COUNT < 4"], lambda p: 2 <= used(p) < 4),
    "levels": (ingredients(12, Choice([5, 0, 0.5, -1])), ["COUNT == 2"], lambda p: used(p) == 2),
    "zero in the middle": (ingredients(12, Real(-0.3, 0.8)), ["COUNT <= 2"], lambda p: used(p) <= 2),
    "never zero": (TEN | {"x0": Real(1, 9, log=True)}, ["COUNT <= 2"], lambda p: used(p, 1) <= 1),
    "overlapping": (
        PERCENTS,
        ["COUNT <= 3 and count(x0, x1) == 1", "count(x2, x3, x4) >= 2"],
        lambda p: used(p) == 3 and used(p, 0, 2) == 1 and used(p, 2, 5) == 2,
    ),
    "either family": (
        TEN,
        ["count(x0, x1, x2, x3) == 0 or count(x4, x5, x6, x7) == 0"],
        lambda p: not (used(p, 0, 4) and used(p, 4, 8)),
    ),
    "sums as families": (TEN, ["count(x0 + x1, x2 + x3) <= 1"], lambda p: not (used(p, 0, 2) and used(p, 2, 4))),
    "fixed charge": (TEN, ["SUM + 2 * COUNT <= 7"], lambda p: total(p) + 2 * used(p) <= 7),
    "mixture": (PERCENTS, ["COUNT == 4", "SUM == 100"], lambda p: used(p) == 4 and math.isclose(total(p), 100)),
    "stepped mixture": (
        ingredients(60, Integer(0, 40, step=5)),
        ["COUNT <= 3", "SUM == 100"],
        lambda p: used(p) == 3 and total(p) == 100,
    ),
    "mixture with musts": (
        PERCENTS,
        ["COUNT <= 4", "SUM == 100", "x5 >= 1", "x6 >= 30", "x7 + x8 >= 2"],
        lambda p: used(p) <= 4 and math.isclose(total(p), 100) and p["x5"] >= 1 and p["x6"] >= 30 and used(p, 7, 9),
    ),
    "conditional": (
        TEN | ingredients(5, Real(0, 1, when="base == 'oil'")) | {"base": Choice(["oil", "water"])},
        ["COUNT == 2"],
        lambda p: used(p) == 2 and ("x0" in p) == (p["base"] == "oil"),
    ),
    "switches": (
        {f"x{i}": Real(1, 2, when=f"on{i} == True") for i in range(25)}
        | {f"on{i}": Choice([True, False]) for i in range(25)},
        ["COUNT <= 2"],
        lambda p: used(p) <= 2,
    ),
    "awkward names": (
        {"salt (g)": Real(0, 1), "a-b": Real(0, 1), "count": Real(0, 1)},
        ["count(salt (g), `a-b`, count) == 1", "count <= 0.5"],
        lambda p: list(p.values()).count(0) == 2 and p["count"] <= 0.5,
    ),
}


def distance(params):
    return sum((value - index % 3) ** 2 for index, value in enumerate(params.values()) if not isinstance(value, str))


@pytest.mark.parametrize(("space", "where", "obeys"), CASES.values(), ids=CASES)
def test_proposals_obey_alone_and_in_batches(space, where, obeys):
    study = Study(space, where=[spelled(limit, space) for limit in where], seed=0, exact=True)
    study.optimize(distance, 8)
    settings = [trial.params for trial in study.trials] + [study.ask().params for _ in range(4)]
    assert all(map(obeys, settings))
    assert len({tuple(params.items()) for params in settings}) == 12
    assert not any(0 < abs(value) < 1e-9 for p in settings for value in p.values() if isinstance(value, float))


@pytest.mark.parametrize("low", [0, -0.7])
def test_the_search_swaps_ingredients_and_refines_their_amounts(low):
    space, best = ingredients(8, Real(low, 1)), {"x5": 0.4, "x7": 0.7}
    study = Study(space, where=spelled("COUNT <= 2", space), seed=0)
    study.add(dict.fromkeys(space, 0) | {"x0": 0.5, "x1": 0.5}, 1.15)
    study.optimize(lambda p: sum((p[name] - best.get(name, 0)) ** 2 for name in p), 45)
    assert {name: value for name, value in study.best.params.items() if value} == pytest.approx(best, abs=0.03)


def test_every_sparse_setting_of_a_huge_grid_is_tried():
    space = ingredients(20, Integer(0, 1))
    study = Study(space, where=spelled("COUNT <= 1", space), seed=0, exact=True)
    for _ in range(21):
        trial = study.ask()
        study.tell(trial, distance(trial.params))
    with pytest.raises(Exhausted):
        study.ask()


def test_a_given_amount_is_one_of_the_count():
    study = Study(TEN, where=spelled("COUNT <= 2", TEN), seed=0)
    study.enqueue({"x3": 0.01, "x4": 0})
    params = study.ask().params
    assert (params["x3"], params["x4"], used(params)) == (0.01, 0, 2)
    with pytest.raises(BotuiError, match="No setting with"):
        study.enqueue({"x0": 1, "x1": 1, "x2": 1})


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("count() <= 1", "count needs the names to count"),
        ("count(x0, base) <= 1", "'base' has options"),
        ("count(x0, x1)", "must be a comparison"),
        ("count(x0, x1) > 2", "No setting in the ranges obeys"),
        ("cont(x0, x1) <= 1", "did you mean 'count'"),
        ("count <= 1", "the name 'count' is unknown"),
    ],
)
def test_a_bad_count_is_refused(where, message):
    with pytest.raises(BotuiError, match=message):
        Study(TEN | {"base": Choice(["oil", "water"])}, where=where)


def test_a_name_that_looks_like_a_count_is_still_that_name():
    study = Study({"cells": Real(1, 2), "count (cells)": Real(0, 100)}, where="count (cells) >= 90", seed=0)
    assert study.ask().params["count (cells)"] >= 90


@pytest.mark.parametrize(
    ("where", "when", "is_needed"),
    [("count(a, count) < 2", None, True), ((), "count(a, count) == 2", True), ("count < 1", "count > 0", False)],
)
def test_a_file_says_that_it_needs_count(tmp_path, where, when, is_needed):
    path = tmp_path / "study.botui.jsonl"
    space = {"a": Integer(0, 1), "count": Integer(0, 1), "b": Real(0, 1, when=when)}
    Study(space, where=where, path=path).ask()
    lines = map(json.loads, path.read_text().splitlines())
    assert any("count" in line.get("features", ()) for line in lines) == is_needed


def test_a_condition_may_count():
    study = Study({"a": Real(0, 1), "b": Real(0, 1, when="a > 0.5"), "time": Real(1, 2, when="count(a, b) == 1")})
    for a, b, has_time in (0, 1, False), (0.2, 1, True), (0.7, 0, True), (0.7, 1, False):
        assert ("time" in study.add({"a": a, "b": b, "time": 1}, 0).params) == has_time


HIDDEN = {
    "signs": (["SIGNS == 3"], lambda p: used(p) == 3),
    "signs and a total": (["SIGNS == 3", "SUM == 1"], lambda p: used(p) == 3 and math.isclose(total(p), 1)),
    "a narrow step": (["floor(x0 * 1e6) == 200000"], lambda p: math.floor(p["x0"] * 1e6) == 200000),
}


@pytest.mark.parametrize(("where", "obeys"), HIDDEN.values(), ids=HIDDEN)
def test_a_limit_that_a_trial_obeys_is_possible(tmp_path, where, obeys):
    path, space = tmp_path / "study.botui.jsonl", TEN | {"x1": Real(0, 3)}
    Study(space, path=path, seed=0).add(dict.fromkeys(space, 0) | {"x0": 0.2000005, "x1": 0.2999995, "x2": 0.5}, 1)
    study = Study(space, path=path, where=[spelled(limit, space) for limit in where], exact=True)
    study.enqueue({"x9": 0})
    study.optimize(distance, 7)
    assert all(obeys(trial.params) for trial in study.trials)
    assert len({tuple(trial.params.values()) for trial in study.trials}) >= 7

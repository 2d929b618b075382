"""Fixing or narrowing an input keeps every result as it was measured, and costs the search nothing."""

import math

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.definition import Change
from tests.benchmarks import problems
from tests.stores import store_of

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = {"a": Real(0, 1), "b": Real(0, 1)}


def valley(params):
    return (params["a"] - params["b"]) ** 2 + (params["b"] - 0.1) ** 2


def narrowed(space, loss, change, trials, seed):
    """The least loss of the trials that come after the change."""
    study = Study(space, seed=seed)
    study.optimize(loss, trials)
    before = study.trials
    store_of(study).define(change)
    study.optimize(loss, 2 * trials)
    assert [(t.params, t.value) for t in study.trials[:trials]] == [(t.params, t.value) for t in before]
    return min(trial.value for trial in study.trials[trials:])


@pytest.mark.parametrize(
    "change", [Change({"b": Real(0.5, 1)}), Change(where=("b >= 0.5",)), Change({"b": Choice([0.5])})]
)
def test_the_new_optimum_is_found_as_closely_as_by_a_fresh_study(change):
    """A fresh study of 20 trials gets within 10⁻⁸."""
    gaps = [narrowed(SQUARE, valley, change, 20, seed) - 0.16 for seed in range(3)]
    assert min(gaps) > -1e-12 and np.median(gaps) < 1e-8


def test_the_old_optimums_cusp_does_not_roughen_the_model():
    def cone(params):
        return math.dist(params.values(), (0.4, 0.2, 0.6))

    gaps = [narrowed(problems.cube(3), cone, Change({"x1": Real(0.6, 1)}), 25, seed) - 0.4 for seed in range(3)]
    assert np.median(gaps) < 1e-6


def test_a_range_may_shrink_a_thousandfold():
    def loss(params):
        return math.log1p((math.log10(1 + 9000 * params["a"]) - 0.4) ** 2 + (params["b"] - 0.3) ** 2)

    assert np.median([narrowed(SQUARE, loss, Change({"a": Real(0, 0.001)}), 20, seed) for seed in range(3)]) < 1e-4


@pytest.mark.parametrize(
    ("wide", "narrow", "limit"),
    [
        (Real(0, 8), Real(3, 4), "3 <= a <= 4"),
        (Real(1, 8, log=True), Real(1, 2, log=True), "a <= 2"),
        (Integer(0, 8), Choice([3]), "a == 3"),
        (Choice([1, 2, 4, 8]), Choice([2, 4]), "2 <= a <= 4"),
        (Choice([1, 2, 4, 8, None]), Choice([2, 4]), "a == 2 or a == 4"),
    ],
)
def test_predictions_hardly_depend_on_how_the_search_is_narrowed(wide, narrow, limit):
    study = Study({"a": wide, "b": Real(0, 1)}, seed=0)
    study.optimize(lambda params: math.log1p(params["a"] or 0) + params["b"] ** 2, 16)
    settings = [trial.params | {"b": 0.45} for trial in study.trials]
    before = [study.predict(params)["value"].mean for params in settings]
    for change in Change(where=(limit,)), Change({"a": narrow}, where=()):
        store_of(study).define(change)
        assert [study.predict(params)["value"].mean for params in settings] == pytest.approx(before, abs=0.15)


@pytest.mark.parametrize("stray", [1e3, 1e200])
def test_a_mistyped_setting_squeezes_neither_search_nor_predictions(stray):
    study = Study(SQUARE, seed=0)
    study.add({"a": stray, "b": 0.5}, 0.3)
    study.optimize(valley, 21)
    assert study.best.value < 1e-4
    assert study.predict({"a": 0.3, "b": 0.2})["value"].mean == pytest.approx(0.02, abs=0.01)

"""The importances of parameters, and their average effects."""

import math

import numpy as np
import pytest

from botui import Real, Study
from tests.stores import store_of


def measured(function, count, direction="minimize"):
    study = Study(dict.fromkeys("abc", Real(-math.pi, math.pi)), direction, seed=0)
    for point in np.random.default_rng(0).uniform(-math.pi, math.pi, (count, 3)):
        study.add(dict(zip("abc", point, strict=True)), function(*point))
    return study


def test_the_total_effects_of_ishigami():
    study = measured(lambda a, b, c: math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a), 200)
    totals = [effect.total for effect in store_of(study).model.of("value").effects.values()]
    assert totals == pytest.approx([0.558, 0.442, 0.244], abs=0.08)


def test_a_sole_parameter_has_all_the_importance():
    study = Study({"x": Real(0, 1)}, seed=0)
    study.optimize(lambda params: math.sin(9 * params["x"]), 8)
    assert store_of(study).model.of("value").effects["x"].total == 1


def test_average_effects_are_in_the_users_units():
    effects = store_of(measured(lambda a, b, c: 100 + 5 * a + b, 30, "maximize")).model.of("value").effects
    np.testing.assert_allclose(effects["a"].average, 100 + 5 * np.array(effects["a"].values), atol=0.3)
    assert effects["c"].total < 0.001


def test_importances_are_those_of_the_predictions_that_users_see():
    model = store_of(measured(lambda a, b, c: math.exp(-3 * a) + b * b + 3 * c, 25)).model
    grid = dict(zip("abc", np.meshgrid(*[np.linspace(-3.04, 3.04, 30)] * 3, indexing="ij"), strict=True))
    seen = model.of("value").predict({name: each.ravel() for name, each in grid.items()}).mean.reshape(30, 30, 30)
    totals = [seen.var(axis=axis).mean() / seen.var() for axis in range(3)]
    assert [effect.total for effect in model.of("value").effects.values()] == pytest.approx(totals, abs=0.06)
    chart = model.of("value").effects["a"]
    assert np.interp(-2.2, chart.values, chart.average) == pytest.approx(seen[4].mean(), rel=0.2)

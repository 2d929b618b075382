"""What the engine tells users about a model."""

import math

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.space.settings import as_columns
from botui.study.analysis.model import Model
from tests.stores import store_of


def measured(function, count, direction="minimize"):
    study = Study(dict.fromkeys("abc", Real(-math.pi, math.pi)), direction, seed=0)
    for point in np.random.default_rng(0).uniform(-math.pi, math.pi, (count, 3)):
        study.add(dict(zip("abc", point, strict=True)), function(*point))
    return study


def test_the_total_effects_of_ishigami():
    study = measured(lambda a, b, c: math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a), 200)
    totals = [effect.total for effect in Model(store_of(study).state).of("value").effects.values()]
    assert totals == pytest.approx([0.558, 0.442, 0.244], abs=0.08)


def test_a_sole_parameter_has_all_the_importance():
    study = Study({"x": Real(0, 1)}, seed=0)
    study.optimize(lambda params: math.sin(9 * params["x"]), 8)
    assert Model(store_of(study).state).of("value").effects["x"].total == 1


def test_the_acquisition_is_in_the_users_units():
    study = measured(lambda a, b, c: 1e6 * (a * a + math.sin(b) + c / 3), 40)
    model, best = Model(store_of(study).state), study.best.value
    point = as_columns(store_of(study).state.space, [study.ask().params])
    gain = np.maximum(best - model.of("value").draw(point, 4000, np.random.default_rng(0)), 0).mean()
    assert gain / 3 < model.acquisition(point)[0] < gain * 3


def test_average_effects_are_in_the_users_units():
    effects = Model(store_of(measured(lambda a, b, c: 100 + 5 * a + b, 30, "maximize")).state).of("value").effects
    np.testing.assert_allclose(effects["a"].average, 100 + 5 * np.array(effects["a"].values), atol=0.3)
    assert effects["c"].total < 0.001


def test_importances_are_those_of_the_predictions_that_users_see():
    model = Model(store_of(measured(lambda a, b, c: math.exp(-3 * a) + b * b + 3 * c, 25)).state)
    grid = dict(zip("abc", np.meshgrid(*[np.linspace(-3.04, 3.04, 30)] * 3, indexing="ij"), strict=True))
    seen = model.of("value").predict({name: each.ravel() for name, each in grid.items()}).mean.reshape(30, 30, 30)
    totals = [seen.var(axis=axis).mean() / seen.var() for axis in range(3)]
    assert [effect.total for effect in model.of("value").effects.values()] == pytest.approx(totals, abs=0.06)
    chart = model.of("value").effects["a"]
    assert np.interp(-2.2, chart.values, chart.average) == pytest.approx(seen[4].mean(), rel=0.2)


def test_the_check_tells_a_signal_from_noise():
    rng = np.random.default_rng(1)
    signal = Model(store_of(measured(lambda a, b, c: a * a + b + rng.normal(0, 0.3), 60)).state)
    assert signal.of("value").validation.grade == "good" and not signal.of("value").surprise
    assert Model(store_of(measured(lambda *_: rng.normal(), 60)).state).of("value").validation.grade == "poor"


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_the_check_points_at_a_typo(direction):
    rng = np.random.default_rng(1)
    study = measured(lambda a, b, c: 50 + 5 * a - b * b + rng.normal(), 40, direction)
    study.tell(17, 10 * study.trials[17].value)
    assert store_of(study).model.of("value").surprise.trial.id == 17


def test_predictions_far_from_the_data_lean_neither_way():
    study = Study({"name": Choice([f"option {i}" for i in range(21)])}, "maximize", seed=0)
    for i, value in enumerate(np.random.default_rng(0).normal(50, 10, 20)):
        study.add({"name": f"option {i}"}, value)
    assert study.predict({"name": "option 20"})["value"].mean == pytest.approx(
        np.mean([trial.value for trial in study.trials]), abs=3
    )

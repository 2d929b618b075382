"""What the fitted models show a user: predictions, and the acquisition."""

import math

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.space.settings import as_columns
from tests.stores import store_of


def measured(function, count, direction="minimize"):
    study = Study(dict.fromkeys("abc", Real(-math.pi, math.pi)), direction, seed=0)
    for point in np.random.default_rng(0).uniform(-math.pi, math.pi, (count, 3)):
        study.add(dict(zip("abc", point, strict=True)), function(*point))
    return study


def test_the_acquisition_is_in_the_users_units():
    study = measured(lambda a, b, c: 1e6 * (a * a + math.sin(b) + c / 3), 40)
    model, best = store_of(study).model, study.best.value
    point = as_columns(store_of(study).state.space, [study.ask().params])
    gain = np.maximum(best - model.of("value").draw(point, 4000, np.random.default_rng(0)), 0).mean()
    assert gain / 3 < model.acquisition(point)[0] < gain * 3


def test_predictions_far_from_the_data_lean_neither_way():
    study = Study({"name": Choice([f"option {i}" for i in range(21)])}, "maximize", seed=0)
    for i, value in enumerate(np.random.default_rng(0).normal(50, 10, 20)):
        study.add({"name": f"option {i}"}, value)
    assert study.predict({"name": "option 20"})["value"].mean == pytest.approx(
        np.mean([trial.value for trial in study.trials]), abs=3
    )

"""The check of the model: its grades, and the results that surprise it."""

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


def test_the_check_tells_a_signal_from_noise():
    rng = np.random.default_rng(1)
    signal = store_of(measured(lambda a, b, c: a * a + b + rng.normal(0, 0.3), 60)).model
    assert signal.of("value").validation.grade == "good" and not signal.of("value").surprising_result
    assert store_of(measured(lambda *_: rng.normal(), 60)).model.of("value").validation.grade == "poor"


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_the_check_points_at_a_typo(direction):
    rng = np.random.default_rng(1)
    study = measured(lambda a, b, c: 50 + 5 * a - b * b + rng.normal(), 40, direction)
    study.tell(17, 10 * study.trials[17].value)
    assert store_of(study).model.of("value").surprising_result.trial.id == 17

"""The noise model: outliers keep their place, replicates are believed, and bands hold the mean of many repeats."""

import numpy as np
import pytest

from botui import Integer, Real, Study

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def plain(seed, noise, count=30):
    """A size that makes no difference, but for one value that is yet to be measured."""
    study, rng = Study({"size": Integer(1, 4096)}, seed=seed), np.random.default_rng(seed)

    def measure(params):
        return (0.3 if params["size"] == 1024 else 1 + 0.1 * np.sin(params["size"] / 700)) * rng.normal(1, noise)

    for size in rng.choice(np.r_[1:1024, 1025:4097], count, replace=False).tolist():
        study.add({"size": size}, measure({"size": size}))
    return study, measure


@pytest.mark.parametrize(("noise", "count"), [(0.01, 30), (0.001, 30), (0, 30), (0.01, 400)])
def test_replicates_that_agree_are_believed(noise, count):
    study, measure = plain(0, noise, count)
    for _ in range(5):
        study.add({"size": 1024}, measure({"size": 1024}))
    predicted = study.predict({"size": 1024})["value"]
    assert predicted.mean == pytest.approx(0.3, abs=0.01) and predicted.high < 0.45
    assert study.recommended.params == {"size": 1024}


def test_bad_replicates_that_agree_are_believed_too():
    study, _ = plain(0, 0.01, 100)
    for value in 3.01, 2.98, 3.0:
        study.add({"size": 1024}, value)
    assert study.predict({"size": 1024})["value"].mean == pytest.approx(3, abs=0.05)
    assert study.predict({"size": 1100})["value"].mean < 1.3


@pytest.mark.parametrize("seed", range(3))
def test_a_surprising_best_is_measured_again_and_then_recommended(seed):
    study, measure = plain(seed, 0)
    study.add({"size": 1024}, 0.3)
    study.optimize(measure, 34)
    assert study.trials[31].params == study.recommended.params == {"size": 1024}


def test_a_surprising_best_that_does_not_repeat_is_not_recommended():
    study, measure = plain(0, 0.01)
    study.add({"size": 700}, 0.1)
    study.optimize(measure, 33)
    assert study.trials[31].params == study.best.params == {"size": 700}
    assert study.recommended.params["size"] > 2500


def hill(x, y):
    return 20 + 60 * np.exp(-4 * ((x - 0.6) ** 2 + (y - 0.4) ** 2))


NOISES = {  # a result from the height of the hill, and what many of them average to
    "a tenth are zero": (lambda f, rng: (f + rng.normal(0, 2)) * (rng.random() > 0.1), lambda f: 0.9 * f),
    "a fifth are 30 lower": (lambda f, rng: f + rng.normal() - 30 * (rng.random() < 0.2), lambda f: f - 6),
    "a tenth are halved": (lambda f, rng: (f + rng.normal()) / (1 + (rng.random() < 0.1)), lambda f: 0.95 * f),
    "one of two values": (lambda f, rng: f + rng.choice([-5, 5]), lambda f: f),
    "Student's t": (lambda f, rng: f + 2 * rng.standard_t(2), lambda f: f),
    "log-normal": (lambda f, rng: f - rng.lognormal(0, 1.2), lambda f: f - np.exp(0.72)),
}


def coverage(name, direction, seed, count=200):
    (measure, average), rng = NOISES[name], np.random.default_rng(seed)
    study = Study(SQUARE, direction, seed=seed)
    for x, y in rng.random((count, 2)):
        study.add({"x": x, "y": y}, measure(hill(x, y), rng))
    bands = [(study.predict({"x": x, "y": y})["value"], average(hill(x, y))) for x, y in rng.random((40, 2))]
    return np.mean([band.low <= truth <= band.high for band, truth in bands])


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("name", NOISES)
def test_bands_hold_the_average_of_noise_that_is_not_gaussian(name, direction):
    assert np.mean([coverage(name, direction, seed) for seed in range(4)]) >= 0.88


def test_one_typo_moves_no_other_prediction():
    study, rng = Study(SQUARE, seed=0), np.random.default_rng(0)
    for x, y in rng.random((40, 2)):
        study.add({"x": x, "y": y}, hill(x, y) + rng.normal())
    before = study.predict({"x": 0.5, "y": 0.5})["value"]
    study.add({"x": 0.52, "y": 0.5}, 1e6)
    after = study.predict({"x": 0.5, "y": 0.5})["value"]
    assert (after.low, after.high) == pytest.approx((before.low, before.high), abs=1)
    assert study.predict({"x": 0.52, "y": 0.5})["value"].high == 1e6  # it has been measured, and may be true


def test_a_penalty_is_predicted_in_its_region_and_nowhere_else():
    study = Study(SQUARE, seed=0)
    for x, y in np.random.default_rng(0).random((80, 2)):
        study.add({"x": x, "y": y}, 1e9 if x < 0.4 else hill(x, y))
    inside, outside = (study.predict({"x": x, "y": 0.5})["value"] for x in (0.15, 0.8))
    assert inside.mean == pytest.approx(1e9) and outside.mean == pytest.approx(hill(0.8, 0.5), abs=1)


def test_bands_stay_on_the_scale_of_the_results():
    for seed in range(10):
        study = Study({"x": Real(0, 1)}, seed=seed)
        study.optimize(lambda params: (params["x"] - 0.3) ** 2, 15)
        assert max(study.predict({"x": x})["value"].high for x in np.linspace(0, 1, 41)) < 5


def test_a_few_good_results_on_a_plateau_are_no_outliers():
    study = Study(SQUARE, seed=0)
    for x, y in np.random.default_rng(0).random((120, 2)):
        study.add({"x": x, "y": y}, min((x - 0.3) ** 2 + (y - 0.6) ** 2, 0.02))
    assert study.predict({"x": 0.3, "y": 0.6})["value"].mean < 0.005
    assert study.predict({"x": 0.8, "y": 0.2})["value"].mean == pytest.approx(0.02, abs=0.002)

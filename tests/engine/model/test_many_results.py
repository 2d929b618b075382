"""Thousands of noisy results, and what is an outlier among them."""

import numpy as np
import pytest

from botui import Real, Study
from botui.core.events import Told
from botui.engine.numerics import numerics
from botui.report.sentences import model_verdict
from botui.study import imports
from botui.study.rows import ImportedRow
from tests.stores import store_of

pytestmark = pytest.mark.filterwarnings("error")


def study_of(x, results, direction="maximize"):
    study = Study(dict.fromkeys("abc"[: x.shape[1]], Real(0, 1)), direction, seed=0)
    settings = (dict(zip("abc", row, strict=False)) for row in x.tolist())
    rows = zip(settings, results.tolist(), strict=True)
    imports.add_rows_as_trials(
        store_of(study), (ImportedRow(n, params, Told(0, {"value": value})) for n, (params, value) in enumerate(rows))
    )
    return study


def hill(a):
    return 80 - 100 * (a - 0.5) ** 2


@numerics()
def outliers_of(study):
    return len(store_of(study).model.of("value").surrogate.outliers)


def noisy_rows(count, seed, probes):
    """The predicted top, how often a band holds the truth, the top's half band, the regret, and if that band holds."""
    rng = np.random.default_rng(seed)
    x = rng.random((count, 3))
    study = study_of(x, rng.normal(hill(x[:, 0]), 5))
    settings = dict(zip("abc", rng.random((3, probes)), strict=True))
    predicted, truth = store_of(study).model.of("value").predict(settings), hill(settings["a"])
    top = study.predict(dict.fromkeys("abc", 0.5))["value"]
    covered = np.mean((predicted.low <= truth) & (truth <= predicted.high))
    lost = 80 - hill(study.recommended.params["a"])
    return top.mean, covered, (top.high - top.low) / 2, lost, top.low <= 80 <= top.high


def test_more_noisy_rows_give_truer_predictions_narrower_bands_and_a_better_recommendation():
    few, many = (np.mean([noisy_rows(count, seed, 50) for seed in range(5)], axis=0) for count in (250, 10_000))
    assert many[0] == pytest.approx(80, abs=0.4) and many[1] >= 0.9
    assert many[2] < few[2] / 2 and many[3] < few[3]


@pytest.mark.parametrize(
    "noisy",
    [
        lambda rng, mean: rng.normal(mean, 5).round(),
        lambda rng, mean: 90 - (90 - mean) * rng.lognormal(-0.125, 0.5, len(mean)),
        lambda rng, mean: 100.0 * (rng.random(len(mean)) < mean / 100),
    ],
    ids=["whole numbers", "skewed", "pass or fail"],
)
def test_thousands_of_replicates_are_predicted_at_their_mean(noisy):
    x = np.linspace(0.1, 0.9, 5).repeat(800)[:, None]
    results = noisy(np.random.default_rng(0), hill(x[:, 0]))
    study = study_of(x, results)
    predicted = [study.predict({"a": a})["value"].mean for a in np.unique(x)]
    assert predicted == pytest.approx(results.reshape(5, -1).mean(axis=1), abs=1.2)
    assert store_of(study).model.of("value").validation.inside.mean() > 0.9


def test_a_large_study_is_not_moved_by_a_crash():
    x = np.random.default_rng(0).random((2000, 2))
    results = hill(x[:, 0])
    results[[3, 700, 1900]] = -1e5
    study = study_of(x, results)
    assert outliers_of(study) == 3
    assert study.predict({"a": x[3, 0], "b": x[3, 1]})["value"].mean == pytest.approx(hill(x[3, 0]), abs=0.1)


def test_a_large_study_is_not_moved_by_crashes_that_lie_side_by_side_and_says_so():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x, crashed = rng.random((2000, 2)), rng.random(2000) < 0.06
        model = store_of(study_of(x, np.where(crashed, -1e4, rng.normal(hill(x[:, 0]), 1)))).model
        assert model.of("value").predict(dict(zip("ab", x.T, strict=True))).mean == pytest.approx(hill(x[:, 0]), abs=1)
        assert f"sees {crashed.sum()} outliers" in model_verdict(model.of("value").validation)


def test_a_steady_setting_keeps_its_mean_beside_an_erratic_one():
    rng, x = np.random.default_rng(0), np.repeat([0.0, 1.0], 1000)[:, None]
    study = study_of(x, np.append(82 - rng.exponential(14, 1000), rng.normal(72, 1, 1000)))
    erratic, steady = (study.predict({"a": a})["value"].mean for a in (0, 1))
    assert (erratic, steady) == (pytest.approx(68, abs=1.5), pytest.approx(72, abs=0.3))
    assert study.recommended.params == {"a": 1}


def test_noise_that_grows_with_the_result_keeps_its_tail():
    rng = np.random.default_rng(0)
    x = rng.random((10_000, 2))
    study = study_of(x, np.exp(8 * (x[:, 0] - 0.3) ** 2) * rng.lognormal(-0.125, 0.5, len(x)), "minimize")
    assert outliers_of(study) < 10
    assert study.predict({"a": 0.9, "b": 0.5})["value"].mean == pytest.approx(np.exp(8 * 0.6**2), rel=0.06)


def test_failures_among_replicates_count_towards_their_mean():
    x = np.linspace(0, 1, 10).repeat(20)[:, None]
    for seed in range(10):
        results = np.random.default_rng(seed).normal(hill(x[:, 0]), 1)
        results[::5] = 0
        predicted = store_of(study_of(x, results)).model.of("value").predict({"a": x[:, 0]})
        assert predicted.mean == pytest.approx(0.8 * hill(x[:, 0]), abs=8)
        assert np.all((predicted.low < 0.8 * hill(x[:, 0])) & (0.8 * hill(x[:, 0]) < predicted.high))


@pytest.mark.parametrize("count", [80, 400])
def test_the_order_of_the_rows_changes_nothing(count):
    rng = np.random.default_rng(0)
    x = (0.5 + rng.uniform(-0.5, 0.5, (count, 2)) * np.geomspace(1, 0.003, count)[:, None]).clip(
        0, 1
    )  # as a search goes
    results = np.sum(np.abs(x - 0.5) ** 0.5 + np.sin(40 * x) ** 2 / 20, axis=1)
    orders = np.arange(count), np.argsort(results), np.argsort(-results)
    studies = [study_of(x[order], results[order], "minimize") for order in orders]
    assert [outliers_of(study) for study in studies] == [0, 0, 0]
    assert len({study.predict({"a": 0.4, "b": 0.7})["value"] for study in studies}) == 1
    assert len({tuple(study.ask().params.values()) for study in studies}) == 1


@pytest.mark.parametrize("effect", [0, 1, 20])
@pytest.mark.parametrize("repeats", [2, 4, 10])
def test_ordinary_replicates_are_never_outliers(effect, repeats):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.random((12, 2)).repeat(repeats, axis=0)
        assert outliers_of(study_of(x, rng.normal(effect * x[:, 0], 1).round(1))) == 0

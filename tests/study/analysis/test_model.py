"""An outcome's model: its cross-validation, its importances, and the natural bounds of its predictions."""

import math

import numpy as np
import pytest

from botui import Choice, Real
from botui.core.space.settings import as_columns
from botui.engine.model.gp import GP
from botui.engine.model.surrogate import Bounds, Prediction, evident_bounds
from botui.report import summary
from botui.study.analysis.advice import range_hints
from tests.stores import store_of
from tests.study.studies import PLANE, sampled_at_random, study_of_rows, value_model


def test_a_crowd_of_trials_says_little_of_the_rest_of_the_ranges():
    def rows(width):
        return [(a, b, math.sin(9 * a) * b) for a, b in np.random.default_rng(0).uniform(2, 2 + width, (50, 2))]

    crowded, spread = (value_model(study_of_rows(PLANE, rows(width))).validation for width in (0.05, 1))
    assert np.corrcoef(crowded.results, crowded.predicted.mean)[0, 1] > 0.99
    assert crowded.grade != "good" and spread.grade == "good"


@pytest.mark.parametrize("noise", [0, 0.05])
def test_replicates_are_left_out_together(noise):
    rng = np.random.default_rng(0)
    rows = [(a, b, y + noise * rng.normal()) for a, b, y in rng.uniform(2, 3, (12, 3)) for _ in range(3)]
    study = study_of_rows(PLANE, rows)
    model = store_of(study).model
    assert model.of("value").validation.grade == "poor"
    fitted = model.policy.surrogates["value"]
    gp, others = fitted.gp, fitted.order[fitted.order > 2]
    rest = GP.prior(gp.kernel, gp.noise, gp.prior_mean)
    mean = rest.given(fitted.x[others], fitted.warp.losses(fitted.results[others])).mean(fitted.x[:3])
    np.testing.assert_allclose(model.of("value").validation.predicted.mean[:3], fitted.warp.results(mean), rtol=1e-3)


def test_ranges_narrow_to_the_truth_as_results_come_in():
    few, many = (
        value_model(sampled_at_random(PLANE, lambda a, b: 2 * a + math.sin(3 * b), n)).effects["a"] for n in (6, 60)
    )
    b = np.linspace(2, 3, 1001)
    truth = (4 / 12) / (4 / 12 + np.sin(3 * b).var())
    assert many.low < truth < many.high and many.high - many.low < min(few.high - few.low, 0.15)


def test_a_space_that_is_measured_in_full_leaves_little_unknown():
    rows = [(a, b, 3.0 * (a == "x") + (b == "x")) for a in "xy" for b in "xy" for _ in range(2)]
    effect = value_model(study_of_rows(dict.fromkeys("ab", Choice(["x", "y"])), rows)).effects["a"]
    assert 0.8 < effect.low < 0.9 < effect.high < 1


def test_a_fixed_parameter_has_no_share_and_leaves_it_all_to_the_other():
    effects = value_model(
        sampled_at_random({"a": Real(0, 1), "b": Choice([3])}, lambda a, b: math.sin(30 * a), 8)
    ).effects
    assert effects["b"].high == pytest.approx(0, abs=0.01) and effects["a"].low == pytest.approx(1, abs=0.01)


def test_a_conditional_parameter_is_averaged_where_it_applies():
    space = {"solver": Choice(["adam", "sgd"]), "momentum": Real(0, 2, when="solver == 'sgd'")}
    study = sampled_at_random(space, lambda solver, momentum=None: 1 if momentum is None else 4 + momentum, 30)
    model = store_of(study).model
    effect = model.of("value").effects["momentum"]
    np.testing.assert_allclose(effect.average, 4 + np.array(effect.values), atol=0.15)
    assert range_hints(store_of(study).answer, "value") == {} and summary.importance_table(
        store_of(study).answer, "value"
    )


def test_results_that_huddle_in_one_corner_show_no_trend_over_the_rest():
    huddled = np.random.default_rng(0).uniform(2, 2.2, (25, 2))
    study = study_of_rows(PLANE, [(a, b, a + b) for a, b in huddled])
    assert store_of(study).model.of("value").validation.grade == "local"


BOUNDED = {
    "impurity": (lambda x: 8 * math.exp(-7 * x) + 0.02, "minimize", 0, math.inf),
    "yield": (lambda x: 99.8 - 70 * math.exp(-7 * x), "maximize", 0, 100),
    "accuracy": (lambda x: 0.998 - 0.7 * math.exp(-7 * x), "maximize", 0, 1),
    "log-likelihood": (lambda x: -8 * math.exp(-7 * x) - 0.02, "maximize", -math.inf, 0),
}


@pytest.mark.parametrize(("function", "direction", "low", "high"), BOUNDED.values(), ids=BOUNDED)
def test_no_prediction_passes_a_plain_bound(function, direction, low, high):
    space = {"x": Real(0, 1), "y": Real(0, 1)}
    points = [(0, 0.5), (0.1, 0.1), (0.2, 0.9), (0.3, 0.4), (0.45, 0.6), (0.6, 0.2), (0.7, 0.5)]
    study = study_of_rows(space, [(x, y, function(x)) for x, y in points], direction)
    model, grid = value_model(study), as_columns(space, [{"x": x, "y": 1} for x in np.linspace(0, 1, 30)])
    predicted, check, why = model.predict(grid), model.validation.predicted, study.ask().why
    estimate, drawn = (
        study.predict({"x": 1, "y": 1})["value"],
        model.draw(grid, 50, np.random.default_rng(0)),
    )
    seen = [predicted.low, predicted.high, check.low, check.high, model.effects["x"].average, drawn.ravel()]
    seen = np.concatenate([*seen, [why.low, why.high, estimate.low, estimate.high]])
    assert low <= seen.min() and seen.max() <= high and {low, high} & {seen.min(), seen.max()}


@pytest.mark.parametrize(("function", "beyond"), [(lambda x: 50 - 80 * x, -30), (lambda x: 40 + 90 * x, 130)])
def test_a_trend_that_has_yet_to_cross_a_round_number_is_not_cut(function, beyond):
    study = study_of_rows({"x": Real(0, 1)}, [(x, function(x)) for x in np.linspace(0, 0.55, 10)])
    estimate = study.predict({"x": 1})["value"]
    assert not 0 <= estimate.mean <= 100 and abs(estimate.mean - beyond) < 25


def test_a_share_of_a_whole_is_never_predicted_below_zero():
    accuracies, sure_of_less = np.array([0.96, 0.96, 0.57, 0.16, 0.1]), Prediction(*np.array([[-3], [-30], [-0.6]]))
    assert evident_bounds(accuracies, sure_of_less) == Bounds(0, 1)
    assert evident_bounds(3 * accuracies, sure_of_less) == Bounds()


def test_one_result_past_a_bound_lifts_it():
    study = study_of_rows({"x": Real(0, 1)}, [(x, 99.8 - 70 * math.exp(-7 * x)) for x in np.linspace(0, 0.7, 8)])
    assert value_model(study).bounds.high == 100
    study.add({"x": 0.9}, 100.5)
    assert value_model(study).bounds.high == math.inf

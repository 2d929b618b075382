"""The fit of the hyperparameters, against scipy and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from botui.engine.model.hyperparameters import Fit, TrainingData, most_probable
from botui.engine.model.priors import regression_prior
from botui.engine.space.distances import DescriptorDistance
from tests.engine.samples import RANGES, differences


def data(categorical):
    x = np.random.default_rng(1).random((30, len(categorical)))
    x = np.where(categorical, np.floor(3 * x), x)
    results = np.exp(np.sin(3 * x[:, 0]) + x[:, 1] - x[:, 2])
    return TrainingData(
        x, results - results.min(), categorical, 0.8, regression_prior(categorical, np.zeros_like(categorical))
    )


def test_the_cost_is_minus_the_log_posterior():
    given = data(RANGES)

    def log_posterior(theta):
        fit = Fit(given, theta)
        density = multivariate_normal(given.prior.mean, np.linalg.inv(given.prior.precision)).logpdf(theta)
        return fit.gp.log_likelihood - np.log(given.positive_regrets + fit.shift).sum() + density

    one, other = given.prior.mean, given.prior.mean + 0.2
    assert Fit(given, one).cost - Fit(given, other).cost == pytest.approx(log_posterior(other) - log_posterior(one))


@pytest.mark.parametrize("categorical", [RANGES, np.array([False, True, False, False]), np.zeros(12, bool)])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_the_gradient_of_the_fit(categorical, spread):
    given = data(categorical)
    theta = given.prior.mean + np.random.default_rng(3).normal(0, spread, len(given.prior.mean))
    expected = differences(lambda each: Fit(given, each).cost, theta, 1e-5)
    np.testing.assert_allclose(Fit(given, theta).derivatives()[0], expected, rtol=1e-4, atol=1e-5)


def test_the_gradient_of_a_fit_with_descriptor_distances():
    plain, rng = data(categorical := np.array([False, True, False, True])), np.random.default_rng(3)
    distances = tuple(DescriptorDistance(column, rng.random((3, 2)), np.full(3, 2.0)) for column in (1, 1, 3, 3))
    given = replace(
        plain,
        column_distances=distances,
        prior=regression_prior(categorical, np.zeros(4, bool), {1: (3, 2), 3: (3, 2)}),
    )
    theta = given.prior.mean + rng.normal(0, 0.3, len(given.prior.mean))
    expected = differences(lambda each: Fit(given, each).cost, theta, 1e-5)
    np.testing.assert_allclose(Fit(given, theta).derivatives()[0], expected, rtol=1e-4, atol=1e-5)


def test_the_fit_gets_as_low_as_scipy_does():
    given = data(RANGES)
    bounds = list(zip(given.prior.low, given.prior.high, strict=True))
    oracle = minimize(lambda theta: Fit(given, theta).cost, given.prior.mean, bounds=bounds)
    assert most_probable(Fit(given, given.prior.mean)).cost < oracle.fun + 0.5


def test_the_likeliest_prior_mean_is_that_of_scipy():
    fit = Fit(given := data(RANGES), given.prior.mean)
    gp = fit.gp
    oracle = minimize(lambda mean: -gp.with_prior(mean[0], gp.kernel.variance).log_likelihood, [0.0])
    assert fit.likeliest_prior()[0] == pytest.approx(oracle.x[0], abs=1e-4)

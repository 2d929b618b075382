"""The numbers against independent oracles: scikit-learn, mpmath and finite differences."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from botui.engine import numerics
from botui.engine.acquire.terms import Acquisition, Improvement, NoiseDiscount, Requirement
from botui.engine.model.gp import GP, InducingPoints
from botui.engine.model.hyperparameters import Data, Fit, most_probable, prior
from botui.engine.model.kernels import NAMED, OPTION_GAP, Blend, Kernel, Likeness, squared_distances
from botui.engine.model.warp import Warp
from botui.engine.numerics import cholesky, whitener

SCALES, RANGES = np.array([0.3, 0.8, 1.5]), np.zeros(3, bool)
X, AT = np.random.default_rng(0).random((2, 25, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2]


def differences(function, x, step=1e-6):
    """Central differences along the last axis."""
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(x.shape[-1])], axis=-1)


def process(correlation, x=X, y=Y):
    return GP.prior(Kernel(correlation, np.diag(SCALES**-2), 1.7, RANGES), 0.01, 0.4).given(x, y)


def data(categorical):
    x = np.random.default_rng(1).random((30, len(categorical)))
    x = np.where(categorical, np.floor(3 * x), x)
    results = np.exp(np.sin(3 * x[:, 0]) + x[:, 1] - x[:, 2])
    return Data(x, results - results.min(), categorical, 0.8, prior(categorical, np.zeros_like(categorical)))


@pytest.mark.parametrize(
    ("correlation", "oracle"),
    [
        (NAMED["rbf"], RBF(SCALES)),
        (NAMED["matern52"], Matern(SCALES, nu=2.5)),
        (NAMED["matern32"], Matern(SCALES, nu=1.5)),
        (NAMED["matern12"], Matern(SCALES, nu=0.5)),
        (Blend(0.2), 0.8 * RBF(SCALES) + 0.2 * Matern(SCALES / 3, nu=2.5)),
    ],
)
def test_the_posterior_agrees_with_scikit_learn(correlation, oracle):
    gp, fitted = (
        process(correlation),
        GaussianProcessRegressor(1.7 * oracle, alpha=0.01, optimizer=None).fit(X, Y - 0.4),
    )
    mean, sd = fitted.predict(AT, return_std=True)
    np.testing.assert_allclose(gp.predict(AT), (mean + 0.4, sd), atol=1e-6)
    np.testing.assert_allclose(gp.mean(X), fitted.predict(X) + 0.4, atol=1e-6)
    assert gp.log_likelihood == pytest.approx(fitted.log_marginal_likelihood_value_, abs=1e-5)


def test_a_rotated_kernel_is_a_plain_one_on_rotated_points():
    turn = np.random.default_rng(2).normal(size=(3, 3))
    np.testing.assert_allclose(Kernel(NAMED["rbf"], turn @ turn.T, 1, RANGES)(X, AT), RBF()(X @ turn, AT @ turn))


def test_grain_is_noise_to_other_settings_and_none_to_its_own():
    oracle = GaussianProcessRegressor(1.7 * 0.9 * RBF(SCALES), alpha=1.7 * 0.1 + 0.01, optimizer=None).fit(X, Y - 0.4)
    gp, (mean, sd) = process(Blend(0, grain=0.1)), oracle.predict(AT, return_std=True)
    np.testing.assert_allclose(gp.predict(AT), (mean + 0.4, np.sqrt(sd**2 + 1.7 * 0.1)))
    assert gp.predict(X)[1].max() < np.sqrt(0.01)


def test_the_likeliest_prior_mean_is_that_of_scipy():
    fit = Fit(given := data(RANGES), given.prior.mean)
    gp = fit.gp
    oracle = minimize(lambda mean: -gp.with_prior(mean[0], gp.kernel.variance).log_likelihood, [0.0])
    assert fit.likeliest_prior()[0] == pytest.approx(oracle.x[0], abs=1e-4)


def test_options_are_equally_far_apart():
    options = np.array([[0.0], [1], [7]])
    squared = squared_distances(options, options, np.array([True]), np.array([[1 / OPTION_GAP]]))
    np.testing.assert_allclose(squared, 1 - np.eye(3))


def test_leave_one_out_agrees_with_leaving_one_out():
    refits = [process(Blend(0.2), np.delete(X, i, 0), np.delete(Y, i)).predict(X[[i]]) for i in range(len(X))]
    mean, sd = np.hstack(refits)
    np.testing.assert_allclose(process(Blend(0.2)).leave_one_out(Y), (mean, np.sqrt(sd**2 + 0.01)))


def test_observations_may_come_in_parts_and_the_prior_may_change_afterwards():
    oracle = GaussianProcessRegressor(3.4 * RBF(SCALES), alpha=0.02, optimizer=None).fit(X, Y + 1)
    mean, sd = oracle.predict(AT, return_std=True)
    gp = process(NAMED["rbf"], X[:10], Y[:10]).given(X[10:], Y[10:]).with_prior(-1, 3.4)
    np.testing.assert_allclose(gp.predict(AT), (mean - 1, sd), atol=1e-8)


@pytest.mark.parametrize("count", [8, 25])
def test_the_sparse_posterior_is_the_exact_one_under_fitcs_covariance(count):
    """Quiñonero-Candela and Rasmussen's form, with dense solves. With every point inducing, it is the exact GP."""
    kernel, z = 1.7 * Matern(SCALES, nu=2.5), X[:count]

    def low_rank(a, b):
        return kernel(a, z) @ np.linalg.solve(kernel(z), kernel(z, b))

    covariance = low_rank(X, X) + np.diag(1.7 - low_rank(X, X).diagonal() + 0.01)
    weights = np.linalg.solve(covariance, low_rank(X, AT)).T
    expected = 2 + weights @ (Y - 2), np.sqrt(1.7 - np.sum(weights * low_rank(AT, X), axis=1))
    inducing = InducingPoints(process(NAMED["matern52"]), z)
    gp = inducing.posterior(inducing.evidence(X[:5], Y[:5]) + inducing.evidence(X[5:], Y[5:]))
    np.testing.assert_allclose(gp.with_prior(2, 1.7).predict(AT), expected, atol=1e-6)


def test_a_large_matrix_is_whitened():
    root = np.random.default_rng(0).normal(size=(101, 200))
    white = whitener(root @ root.T)
    np.testing.assert_allclose(white @ root @ root.T @ white.T, np.eye(101), atol=1e-10)


def test_a_singular_matrix_still_has_a_factor():
    factor = cholesky(np.ones((4, 4)))
    np.testing.assert_allclose(factor @ factor.T, np.ones((4, 4)), atol=1e-8)


@pytest.mark.parametrize("z", [1e6, 40, 3, 1e-9, 0, -1e-9, -1, -5, -29.9, -30.1, -40, -100, -1000, -1e6])
def test_the_normal_tails_agree_with_mpmath(z):
    with mpmath.workdps(60):
        density, cdf = mpmath.npdf(z), mpmath.ncdf(z)
        h = density + z * cdf
        expected = [float(each) for each in (mpmath.log(h), cdf / h, mpmath.log(cdf), density / cdf)]
    at = np.array([float(z)])
    np.testing.assert_allclose(np.ravel([*numerics.log_h(at), *numerics.log_cdf(at)]), expected, rtol=1e-9)


@pytest.mark.parametrize("correlation", [*NAMED.values(), Blend(0.3)])
def test_the_slope_of_a_correlation(correlation):
    squared = np.array([[0.01], [0.5], [4.0]])
    np.testing.assert_allclose(
        correlation(squared)[1], differences(lambda s: correlation(s)[0][:, 0], squared), rtol=1e-6
    )


@pytest.mark.parametrize(
    "terms", [[Improvement(Y.min())], [NoiseDiscount(0.01)], [Requirement(-np.inf, 0.5, 0.01, 0.3)]]
)
def test_the_gradient_of_the_acquisition(terms):
    rotated = Kernel(Blend(0.2), np.array([[9.0, 2, 0], [2, 3, -1], [0, -1, 2]]), 1.7, RANGES)
    acquisition = Acquisition({GP.prior(rotated, 0.01).given(X, Y): terms, process(Blend(0.5)): [Improvement(0)]})
    scores, gradient = acquisition.with_gradient(AT)
    np.testing.assert_allclose(scores, acquisition(AT))
    np.testing.assert_allclose(gradient, differences(acquisition, AT), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("categorical", [RANGES, np.array([False, True, False, False]), np.zeros(12, bool)])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_the_gradient_of_the_fit(categorical, spread):
    given = data(categorical)
    theta = given.prior.mean + np.random.default_rng(3).normal(0, spread, len(given.prior.mean))
    expected = differences(lambda each: Fit(given, each).cost, theta, 1e-5)
    np.testing.assert_allclose(Fit(given, theta).derivatives()[0], expected, rtol=1e-4, atol=1e-5)


def test_the_gradient_of_a_fit_with_likenesses():
    plain, rng = data(categorical := np.array([False, True, False, True])), np.random.default_rng(3)
    likenesses = tuple(Likeness(column, rng.random((3, 2)), np.full(3, 2.0)) for column in (1, 1, 3, 3))
    given = replace(plain, likenesses=likenesses, prior=prior(categorical, np.zeros(4, bool), {1: (3, 2), 3: (3, 2)}))
    theta = given.prior.mean + rng.normal(0, 0.3, len(given.prior.mean))
    expected = differences(lambda each: Fit(given, each).cost, theta, 1e-5)
    np.testing.assert_allclose(Fit(given, theta).derivatives()[0], expected, rtol=1e-4, atol=1e-5)


def test_the_cost_is_minus_the_log_posterior():
    given = data(RANGES)

    def log_posterior(theta):
        fit = Fit(given, theta)
        density = multivariate_normal(given.prior.mean, np.linalg.inv(given.prior.precision)).logpdf(theta)
        return fit.gp.log_likelihood - np.log(given.lifted + fit.shift).sum() + density

    one, other = given.prior.mean, given.prior.mean + 0.2
    assert Fit(given, one).cost - Fit(given, other).cost == pytest.approx(log_posterior(other) - log_posterior(one))


def test_the_fit_gets_as_low_as_scipy_does():
    given = data(RANGES)
    bounds = list(zip(given.prior.low, given.prior.high, strict=True))
    oracle = minimize(lambda theta: Fit(given, theta).cost, given.prior.mean, bounds=bounds)
    assert most_probable(Fit(given, given.prior.mean)).cost < oracle.fun + 0.5


@pytest.mark.parametrize("warp", [Warp(1), Warp(-1, 5.0, 2.0), Warp(1, 3.0, 0.1, 0.01), Warp(-1, 3.0, 10.0, 400.0)])
def test_a_warp_keeps_the_order_and_can_be_undone(warp):
    results = np.array([-50, 0.5, 2.999, 3, 4, 1e6])
    assert np.all(warp.sign * np.diff(warp.losses(results)) > 0)
    np.testing.assert_allclose(warp.results(warp.losses(results)), results)

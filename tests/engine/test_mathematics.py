"""The numbers against independent oracles: scikit-learn, mpmath and finite differences."""

import mpmath
import numpy as np
import pytest
import scipy.special
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from botui.engine import normal
from botui.engine.acquisition import Acquisition
from botui.engine.fit import Data, Fit, QuickGP, most_probable, prior
from botui.engine.gp import GP, cholesky
from botui.engine.kernels import OPTION_GAP, SHAPES, Blend, Kernel
from botui.engine.warp import Warp

SCALES, RANGES = np.array([0.3, 0.8, 1.5]), np.zeros(3, bool)
X, AT = np.random.default_rng(0).random((2, 25, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2]


def differences(function, x, step=1e-6):
    """Central differences along the last axis."""
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(x.shape[-1])], axis=-1)


def process(profile, x=X, y=Y):
    return QuickGP(Kernel(profile, np.diag(SCALES**-2), 1.7, RANGES), 0.01, x, y, prior_mean=0.4)


def data(nominal):
    x = np.random.default_rng(1).random((30, len(nominal)))
    x = np.where(nominal, np.floor(3 * x), x)
    results = np.exp(np.sin(3 * x[:, 0]) + x[:, 1] - x[:, 2])
    return Data(x, results - results.min(), nominal, 0.8, prior(nominal))


@pytest.mark.parametrize(
    ("profile", "oracle"),
    [
        (SHAPES["rbf"], RBF(SCALES)),
        (SHAPES["matern52"], Matern(SCALES, nu=2.5)),
        (SHAPES["matern32"], Matern(SCALES, nu=1.5)),
        (SHAPES["matern12"], Matern(SCALES, nu=0.5)),
        (Blend(0.2), 0.8 * RBF(SCALES) + 0.2 * Matern(SCALES / 3, nu=2.5)),
    ],
)
def test_the_posterior_agrees_with_scikit_learn(profile, oracle):
    gp, fitted = process(profile), GaussianProcessRegressor(1.7 * oracle, alpha=0.01, optimizer=None).fit(X, Y - 0.4)
    mean, sd = fitted.predict(AT, return_std=True)
    np.testing.assert_allclose(gp.predict(AT), (mean + 0.4, sd), atol=1e-6)
    np.testing.assert_allclose(gp.fitted, fitted.predict(X) + 0.4, atol=1e-6)
    assert gp.log_likelihood == pytest.approx(fitted.log_marginal_likelihood_value_, abs=1e-5)


def test_a_turned_metric_is_a_plain_one_on_turned_points():
    turn = np.random.default_rng(2).normal(size=(3, 3))
    np.testing.assert_allclose(Kernel(SHAPES["rbf"], turn @ turn.T, 1, RANGES)(X, AT), RBF()(X @ turn, AT @ turn))


def test_options_are_equally_far_apart():
    options = np.array([[0.0], [1], [7]])
    squared = Kernel(SHAPES["rbf"], np.array([[1 / OPTION_GAP]]), 1, np.array([True])).squared(options, options)
    np.testing.assert_allclose(squared, 1 - np.eye(3))


def test_leave_one_out_agrees_with_leaving_one_out():
    refits = [process(Blend(0.2), np.delete(X, i, 0), np.delete(Y, i)).predict(X[[i]]) for i in range(len(X))]
    mean, sd = np.hstack(refits)
    np.testing.assert_allclose(process(Blend(0.2)).leave_one_out(), (mean, np.sqrt(sd**2 + 0.01)))


def test_a_singular_matrix_still_has_a_factor():
    factor = cholesky(np.ones((4, 4)))
    np.testing.assert_allclose(factor @ factor.T, np.ones((4, 4)), atol=1e-8)


@pytest.mark.parametrize("z", [1e6, 40, 3, 1e-9, 0, -1e-9, -1, -5, -40, -99.9, -100.1, -1000, -1e6])
@pytest.mark.parametrize(("erfcx", "tolerance"), [(scipy.special.erfcx, 1e-10), (normal.erfcx, 1e-9)])
def test_log_h_agrees_with_mpmath(z, erfcx, tolerance):
    with mpmath.workdps(60):
        h = mpmath.npdf(z) + z * mpmath.ncdf(z)
        expected = float(mpmath.log(h)), float(mpmath.ncdf(z) / h)
    np.testing.assert_allclose(np.ravel(normal.log_h(np.array([float(z)]), erfcx)), expected, rtol=tolerance)


@pytest.mark.parametrize("profile", [*SHAPES.values(), Blend(0.3)])
def test_the_slope_of_a_profile(profile):
    squared = np.array([[0.01], [0.5], [4.0]])
    np.testing.assert_allclose(profile(squared)[1], differences(lambda s: profile(s)[0][:, 0], squared), rtol=1e-6)


@pytest.mark.parametrize("failure", [None, process(Blend(0.5), y=np.sign(X[:, 0] - 0.5))])
def test_the_gradient_of_the_acquisition(failure):
    turned = np.array([[9.0, 2, 0], [2, 3, -1], [0, -1, 2]])
    acquisition = Acquisition(GP(Kernel(Blend(0.2), turned, 1.7, RANGES), 0.01, X, Y), Y.min(), failure)
    scores, gradient = acquisition.with_gradient(AT)
    np.testing.assert_allclose(scores, acquisition(AT))
    np.testing.assert_allclose(gradient, differences(acquisition, AT), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("nominal", [RANGES, np.array([False, True, False, False]), np.zeros(12, bool)])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_the_gradient_of_the_fit(nominal, spread):
    given = data(nominal)
    theta = given.prior.mean + np.random.default_rng(3).normal(0, spread, len(given.prior.mean))
    expected = differences(lambda each: Fit(given, each).cost, theta, 1e-5)
    np.testing.assert_allclose(Fit(given, theta).derivatives()[0], expected, rtol=1e-4, atol=1e-5)


def test_the_cost_is_minus_the_log_posterior():
    given = data(RANGES)

    def log_posterior(theta):
        fit = Fit(given, theta)
        density = multivariate_normal(given.prior.mean, np.linalg.inv(given.prior.precision)).logpdf(theta)
        return fit.gp().log_likelihood - np.log(given.lifted + fit.shift).sum() + density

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

"""A process with a trend, against the formulas for explicit basis functions and against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.stats import multivariate_normal

from botui import Real
from botui.engine.model.fitting import SurrogateConfig, training_data
from botui.engine.model.gp import GP, InducingPoints
from botui.engine.model.hyperparameters import Fit
from botui.engine.model.kernels import Kernel, matern52, rbf
from botui.engine.model.trend import Guide, KernelSums, Trend
from botui.engine.space.encoding import Encoding

RNG = np.random.default_rng(0)
RANGES = np.zeros(2, bool)
KERNEL = Kernel(matern52, np.diag([9.0, 4.0]), 0.7, RANGES)
PARTS = [
    KernelSums(Kernel(rbf, np.diag(scales), 1.0, RANGES), RNG.random((6, 2)), RNG.normal(size=(6, count)))
    for scales, count in (([5.0, 8.0], 2), ([3.0, 0.0], 1))
]
TREND = Trend(PARTS, np.array([0.5, -0.2, 1.0]), np.diag([0.4, 0.9, 0.2]), centre=0.3)
X, NEW, Y = RNG.random((12, 2)), RNG.random((5, 2)), RNG.normal(size=12)
PRIOR = GP.prior(KERNEL, noise=0.05, mean=0.4, trend=TREND)


def basis(x):
    return np.hstack([part.kernel(x, part.points) @ part.coefficients for part in PARTS]) - 0.3


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_posterior_is_that_of_explicit_basis_functions(is_sparse):
    """Equations 2.41 of Rasmussen and Williams, which solve for the weights instead of adding to the kernel."""
    inverse = np.linalg.inv(KERNEL(X, X) + 0.05 * np.eye(len(X)))
    prior_precision = np.linalg.inv(0.7 * TREND.covariance)
    weight_covariance = np.linalg.inv(prior_precision + basis(X).T @ inverse @ basis(X))
    weights = weight_covariance @ (basis(X).T @ inverse @ (Y - 0.4) + prior_precision @ TREND.weights)
    gain = KERNEL(NEW, X) @ inverse
    rest = basis(NEW) - gain @ basis(X)
    mean = 0.4 + gain @ (Y - 0.4) + rest @ weights
    variance = np.diag(KERNEL(NEW, NEW) - gain @ KERNEL(X, NEW) + rest @ weight_covariance @ rest.T)

    inducing = InducingPoints(PRIOR, X)
    gp = inducing.posterior(inducing.statistics(X, Y)) if is_sparse else PRIOR.given(X[:5], Y[:5]).given(X[5:], Y[5:])
    assert np.allclose(gp.predict(NEW), [mean, np.sqrt(variance)], atol=1e-6)
    assert np.allclose(gp.mean(NEW), mean, atol=1e-6) and np.allclose(gp.trend_weights, weights, atol=1e-6)


def test_the_gradients_are_those_of_the_predictions():
    gp = PRIOR.given(X, Y)
    _, _, *gradients = gp.predict_with_gradients(NEW)
    for row, point in enumerate(NEW):
        expected = approx_fprime(point, lambda at: np.ravel(gp.predict(at[None])), 1e-7)
        assert np.allclose([gradient[row] for gradient in gradients], expected, atol=1e-4)


def test_the_mean_of_results_at_an_unknown_level_is_that_of_ordinary_kriging():
    inverse = np.linalg.inv(KERNEL(X, X) + 0.05 * np.eye(len(X)))
    level = inverse.sum(axis=0) @ Y / inverse.sum()
    inducing = InducingPoints(GP.prior(KERNEL, noise=0.05), X)
    found = KERNEL(NEW, inducing.points) @ inducing.mean_coefficients(X, Y + 100)
    assert np.allclose(found, KERNEL(NEW, X) @ inverse @ (Y - level), atol=1e-5)


def test_the_fit_takes_the_likeliest_scale_and_its_gradient_is_right():
    features = Encoding({"a": Real(0, 1), "b": Real(0, 1)})
    config = SurrogateConfig(guide=Guide(replace(TREND, centre=0.0), (0, 1, 2), X[:0], X[:0]))
    data = training_data(features, X, Y - Y.min(), config)
    fit = Fit(data, data.prior.start + 0.1)

    def cost(sd):
        mean = fit.losses[data.mean_row] + sd * data.trend.mean(X)
        return -multivariate_normal.logpdf(fit.losses, mean, sd**2 * fit.covariance)

    likeliest = minimize_scalar(cost, bounds=(0.01, 100), options={"xatol": 1e-9})
    assert fit.gp.kernel.variance == pytest.approx(likeliest.x**2, rel=1e-5)
    assert fit.gp.log_likelihood == pytest.approx(-likeliest.fun)
    expected = approx_fprime(fit.theta, lambda theta: Fit(data, theta).cost, 1e-6)
    assert np.allclose(fit.derivatives()[0], expected, atol=1e-3)

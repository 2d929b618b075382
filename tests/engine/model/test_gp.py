"""The kernels and the Gaussian process, against scikit-learn, dense formulas and finite differences."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from botui.engine.model.gp import InducingPoints
from botui.engine.model.kernels import CORRELATIONS, Blend, Kernel
from botui.engine.space.distances import OPTION_GAP, squared_distances
from tests.engine.samples import AT, RANGES, SCALES, X, Y, differences, process


@pytest.mark.parametrize(
    ("correlation", "oracle"),
    [
        (CORRELATIONS["rbf"], RBF(SCALES)),
        (CORRELATIONS["matern52"], Matern(SCALES, nu=2.5)),
        (CORRELATIONS["matern32"], Matern(SCALES, nu=1.5)),
        (CORRELATIONS["matern12"], Matern(SCALES, nu=0.5)),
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
    np.testing.assert_allclose(Kernel(CORRELATIONS["rbf"], turn @ turn.T, 1, RANGES)(X, AT), RBF()(X @ turn, AT @ turn))


def test_a_nugget_is_noise_to_other_settings_and_none_to_its_own():
    oracle = GaussianProcessRegressor(1.7 * 0.9 * RBF(SCALES), alpha=1.7 * 0.1 + 0.01, optimizer=None).fit(X, Y - 0.4)
    gp, (mean, sd) = process(Blend(0, nugget=0.1)), oracle.predict(AT, return_std=True)
    np.testing.assert_allclose(gp.predict(AT), (mean + 0.4, np.sqrt(sd**2 + 1.7 * 0.1)))
    assert gp.predict(X)[1].max() < np.sqrt(0.01)


def test_options_are_equally_far_apart():
    options = np.array([[0.0], [1], [7]])
    squared = squared_distances(options, options, np.array([True]), np.array([[1 / OPTION_GAP]]))
    np.testing.assert_allclose(squared, 1 - np.eye(3))


@pytest.mark.parametrize("correlation", [*CORRELATIONS.values(), Blend(0.3)])
def test_the_slope_of_a_correlation(correlation):
    squared = np.array([[0.01], [0.5], [4.0]])
    np.testing.assert_allclose(
        correlation(squared)[1], differences(lambda s: correlation(s)[0][:, 0], squared), rtol=1e-6
    )


def test_leave_one_out_agrees_with_leaving_one_out():
    refits = [process(Blend(0.2), np.delete(X, i, 0), np.delete(Y, i)).predict(X[[i]]) for i in range(len(X))]
    mean, sd = np.hstack(refits)
    np.testing.assert_allclose(process(Blend(0.2)).leave_one_out(Y), (mean, np.sqrt(sd**2 + 0.01)))


def test_observations_may_come_in_parts_and_the_prior_may_change_afterwards():
    oracle = GaussianProcessRegressor(3.4 * RBF(SCALES), alpha=0.02, optimizer=None).fit(X, Y + 1)
    mean, sd = oracle.predict(AT, return_std=True)
    gp = process(CORRELATIONS["rbf"], X[:10], Y[:10]).given(X[10:], Y[10:]).with_prior(-1, 3.4)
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
    inducing = InducingPoints(process(CORRELATIONS["matern52"]), z)
    gp = inducing.posterior(inducing.statistics(X[:5], Y[:5]) + inducing.statistics(X[5:], Y[5:]))
    np.testing.assert_allclose(gp.with_prior(2, 1.7).predict(AT), expected, atol=1e-6)

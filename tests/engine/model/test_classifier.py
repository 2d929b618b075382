"""The classifier behind the chances of an outcome that passes or fails, against exact answers."""

import numpy as np
import pytest
from scipy import stats

from botui import Real
from botui.engine.model.classifier import _expectation_propagation, _gradient_and_curvature, _prior_process
from botui.engine.model.gp import InducingPoints
from botui.engine.space.encoding import Encoding
from tests.benchmarks.calibration.chances import picks

X, SIDES = np.array([[0.1], [0.3], [0.35], [0.6], [0.9]]), np.array([-1, -1, 1, 1, 1])


def log_evidence(theta):
    """The exact one: the chance that a normal vector lies in one orthant."""
    prior = _prior_process(Encoding({"x": Real(0, 1)}), theta)
    covariance = (prior.kernel(X, X) + np.eye(5)) * np.outer(SIDES, SIDES)
    orthant = stats.multivariate_normal(cov=covariance, seed=0, abseps=1e-7, releps=1e-7)
    return np.log(orthant.cdf(SIDES * prior.prior_mean))


def test_the_posterior_and_its_gradient_agree_with_exact_ones():
    theta, rng = np.array([0.3, 1.5, -1.0]), np.random.default_rng(0)
    prior = _prior_process(Encoding({"x": Real(0, 1)}), theta)
    inducing = InducingPoints(prior, X)
    sites = _expectation_propagation(inducing, X, SIDES, np.zeros((2, 5)))
    posterior = prior.given(X, prior.prior_mean + sites[1] / sites[0], 1 / sites[0])
    at = np.vstack([X, [[0.2], [0.45], [1.0]]])
    drawn = prior.draw(at, 400_000, rng)
    weights = stats.norm.cdf(SIDES * drawn[:, :5]).prod(axis=1)
    mean, sd = posterior.predict(at)
    assert stats.norm.cdf(mean / np.hypot(1, sd)) == pytest.approx(
        weights @ stats.norm.cdf(drawn) / weights.sum(), abs=0.015
    )
    slopes = [(log_evidence(theta + step) - log_evidence(theta - step)) / 0.2 for step in 0.1 * np.eye(3)]
    assert -_gradient_and_curvature(prior, X, sites)[0] == pytest.approx(slopes, abs=0.03)


def test_stated_chances_come_true():
    stated, true, _ = np.array([pick for seed in range(40) for pick in picks(seed)]).T
    for rows in np.array_split(stated.argsort(), 4):  # the benchmark has enough picks for every tenth
        assert true[rows].mean() == pytest.approx(stated[rows].mean(), abs=0.1)

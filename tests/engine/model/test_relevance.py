"""Finding the descriptors that the results follow."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from botui.engine.model.relevance import EFFECT_VARIANCES, descriptor_relevance, single_effect_posterior

pytestmark = pytest.mark.filterwarnings("error")


def test_the_posterior_of_a_single_effect():
    rng = np.random.default_rng(0)
    curves, covariance = rng.standard_normal((2, 8, 3)), np.eye(8) + np.cov(rng.standard_normal((8, 20)))
    losses = 2 * curves[0, :, 1] + rng.standard_normal(8)

    def evidence(more):
        """The log marginal likelihood of the differences, which no mean affects, with the variance integrated out."""
        steps = np.diff(np.eye(8), axis=0)
        matrix = steps @ (covariance + more) @ steps.T
        logs = np.linspace(-5, 6, 40)
        return sum(multivariate_normal(cov=np.exp(log) * matrix).pdf(steps @ losses) for log in logs)

    odds = np.array([[evidence(size * each @ each.T) for each in curves.T] for size in EFFECT_VARIANCES]) / 9
    expected = odds / (odds.sum() + evidence(0))
    np.testing.assert_allclose(single_effect_posterior(curves, losses, covariance), expected, rtol=1e-3)


def test_a_slope_and_a_bend_are_found_among_a_thousand_descriptors():
    rng = np.random.default_rng(0)
    table = rng.standard_normal((60, 1_000))
    weights = descriptor_relevance(table, table[:, 7] + np.abs(table[:, 500]) * 1.5, np.eye(60))
    assert weights[[7, 500]].min() > 10 * np.delete(weights, [7, 500]).max()
    assert descriptor_relevance(table, rng.standard_normal(60), np.eye(60)).max() < 0.5

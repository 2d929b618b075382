"""The acquisitions of a lesson, against their textbook formulas."""

from typing import get_args

import numpy as np
import pytest
from scipy.stats import norm

from botui.core.strategy import AcquisitionName, Strategy
from botui.engine.acquire.classic import ACQUISITIONS
from botui.engine.acquire.grid import EvenGrid
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Kernel, rbf
from botui.engine.model.warp import Warp

GRID = np.linspace(0, 1, 21)[:, None]
STRATEGY = Strategy(kappa=1.5, xi=0.05, grid=len(GRID))
POSTERIOR = GP.prior(Kernel(rbf, np.array([[30.0]]), 1.0, np.array([False])), 0.01).given(
    GRID[[3, 15]], np.r_[0.2, -0.4]
)


def acquisition(name):
    """For a maximised result that is 10 − 2 × its loss."""
    return ACQUISITIONS[name](
        POSTERIOR, Warp(-1, 10.0, 2.0), -0.4, STRATEGY, EvenGrid(len(GRID), 1), np.random.default_rng(0)
    )


def test_every_name_has_an_acquisition():
    assert set(ACQUISITIONS) == set(get_args(AcquisitionName))


def test_values_are_the_textbook_formulas_in_the_users_units():
    mean, sd = POSTERIOR.predict(GRID)
    z = (-0.4 - STRATEGY.xi - mean) / sd
    expected = {
        "ei": 2 * sd * (z * norm.cdf(z) + norm.pdf(z)),
        "pi": norm.cdf(z),
        "ucb": 10 - 2 * mean + 2 * STRATEGY.kappa * sd,
        "thompson": 10 - 2 * POSTERIOR.draw(GRID, 1, np.random.default_rng(0))[0],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(acquisition(name).values(GRID), values, rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("name", ACQUISITIONS)
def test_scores_rank_points_as_values_do(name):
    function = acquisition(name)
    assert np.argsort(function.scores(GRID)).tolist() == np.argsort(function.values(GRID)).tolist()

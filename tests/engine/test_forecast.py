"""The forecast of learning curves, against plain formulas."""

import math

import numpy as np
import pytest
from scipy import stats

from botui.engine import forecast
from botui.engine.early_stopping import student_t_cdf
from botui.engine.forecast import Forecaster, RungRegression, levels_at_rungs, rungs_to

ONE_RANGE = np.array([False])


@pytest.mark.parametrize("t", [-30, -2.5, -0.3, 0, 1, 8])
def test_the_t_distribution(t):
    assert student_t_cdf(t) == pytest.approx(stats.t.cdf(t, 5), abs=1e-12)


@pytest.mark.parametrize("horizon", [1, 2, 3, 10, 52, 10**6])
def test_rungs_rise_to_the_horizon_and_are_few(horizon):
    rungs = rungs_to(horizon)
    assert rungs[-1] == horizon
    assert list(rungs) == sorted(set(rungs))
    assert rungs[0] >= 1
    assert len(rungs) <= 10


def test_a_spike_is_no_level():
    steps, rungs = range(1, 7), (2, 4, 6)
    for spike in 99, math.nan:
        assert levels_at_rungs((steps, [6, 5, 4, spike, 2, 1]), 1, rungs) == (5, 3, 1)
        assert levels_at_rungs((steps[:4], [6, 5, 4, spike]), 1, rungs) == (5,)  # not yet known to be one
    assert levels_at_rungs((steps, [1, 2, 3, -99, 5, 6]), -1, rungs) == (-2, -4, -6)


def test_a_rung_regression_is_a_gaussian_process_with_a_vague_drift():
    rng = np.random.default_rng(0)
    x, z, new = rng.random((12, 1)), rng.normal(size=(12, 3)).cumsum(axis=1) / 5, rng.random((4, 3)) / 3
    inputs = np.vstack([np.column_stack([x, z[:, 1], z[:, 1] - z[:, 0]]), new])
    scaled = inputs / [forecast.SETTING_SCALE, forecast.LEVEL_SCALE, forecast.SLOPE_SCALE]
    r, slope = 5**0.5 * np.linalg.norm(scaled[:, None] - scaled, axis=2), inputs[:, 2]
    weights = 1e4 + np.outer(slope, slope) * (forecast.MOMENTUM_SD / forecast.PRIOR_SD) ** 2
    weights += np.outer(inputs[:, 1], inputs[:, 1]) * (forecast.REVERSION_SD / forecast.PRIOR_SD) ** 2
    k = (1 + r + r**2 / 3) * np.exp(-r) + weights + forecast.NOISE_SHARE * np.eye(16)
    y, inverse = z[:, 2] - z[:, 1] - 0.8 * slope[:12], np.linalg.inv(k[:12, :12])
    s2 = (forecast.PRIOR_SD_WEIGHT * forecast.PRIOR_SD**2 + y @ inverse @ y) / (forecast.PRIOR_SD_WEIGHT + 11)

    mean, variance = RungRegression(x, ONE_RANGE, z, 0.8).predict_change(new[:, :1], new[:, 1], new[:, 2])
    assert mean == pytest.approx(0.8 * slope[12:] + k[12:, :12] @ inverse @ y, abs=1e-4)
    assert variance == pytest.approx(s2 * np.diag(k[12:, 12:] - k[12:, :12] @ inverse @ k[:12, 12:]), rel=1e-2)


def test_a_forecast_learns_that_the_last_shall_be_first_and_narrows():
    def curve(x):
        return [1 - x + 2 * x * share for share in (1, 0.9, 0.6, 0.3, 0.1, 0)]

    x = np.linspace(0, 1, 15)[:, None]
    forecaster = Forecaster.fit(x, ONE_RANGE, [curve(each) for each in x[:, 0]], best=0.0)
    new = np.array([[0.25], [0.75]])
    (mean, sd), (_, later_sd) = (forecaster.predict_final(new, [curve(each)[:n] for each in new[:, 0]]) for n in (2, 5))
    assert forecaster.warp.results(mean) == pytest.approx([0.75, 0.25], abs=0.03)
    assert np.all(later_sd < sd)

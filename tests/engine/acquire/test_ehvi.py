"""Expected hypervolume improvement, against Monte Carlo with moocore, and finite differences."""

import moocore
import numpy as np
import pytest

from botui.core.goals import Objective, Outcome
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.acquire.terms import Acquisition, LogFeasibility
from botui.engine.model.kernels import Blend
from botui.engine.model.warp import Warp
from tests.engine.samples import AT, X, differences, process

LOW = Outcome("a", Objective("a", "minimize")), Warp(1, 2.0, 3.0, shift=0.1)
HIGH = Outcome("b", Objective("b", "maximize")), Warp(-1, 9e6, 2e6, shift=2.0)
PLAIN = Outcome("c", Objective("c", "minimize")), Warp(1, 0.001, 0.002)
TARGET = Outcome("d", Objective("d", target=300.0)), Warp(1, 20.0, 200.0, shift=0.5)
MIRRORED = Outcome("e", Objective("e", target=5.0)), Warp(-1, 8.0, 2.0, shift=1.0)
MIXES = [[TARGET], [MIRRORED], [LOW, HIGH], [PLAIN, TARGET], [LOW, HIGH, PLAIN], [LOW, HIGH, PLAIN, MIRRORED]]


def losses_of(mix, warped):
    return np.column_stack([each.losses(warp.results(row)) for (each, warp), row in zip(mix, warped, strict=True)])


def gain_over_random_points(mix):
    points = losses_of(mix, np.random.default_rng(0).uniform(0, 2.5, (len(mix), 7)))
    reference = points.max(axis=0) + 0.1 * np.ptp(points, axis=0)
    return HypervolumeImprovement.over(points, reference, *zip(*mix, strict=True), reference), points, reference


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize(("mean", "sd"), [(0.9, 0.6), (0.2, 0.5), (1.2, 1.5)])
def test_the_expected_gain_is_the_mean_of_drawn_gains(mix, mean, sd):
    gain, points, reference = gain_over_random_points(mix)
    drawn = losses_of(mix, np.random.default_rng(1).normal(mean, sd, (len(mix), 6_000)))
    if len(mix) == 1:
        gains = np.maximum(points.min() - drawn[:, 0], 0)
    else:
        volume = moocore.Hypervolume(ref=reference)
        gains = np.array([volume(np.vstack([points, each])) for each in drawn]) - volume(points)
    found = np.exp(gain(np.full((len(mix), 1), mean), np.full((len(mix), 1), sd)))[0]
    assert found == pytest.approx(gains.mean(), abs=3.5 * gains.std() / np.sqrt(len(gains)))


@pytest.mark.parametrize("mix", MIXES)
def test_hopeless_points_are_still_ranked(mix):
    gain, means = gain_over_random_points(mix)[0], np.tile([3.0, 4, 6, 20], (len(mix), 1))
    scores = gain(means, np.full(means.shape, 0.01))
    assert np.isfinite(scores).all() and np.all(np.diff(scores) < 0)


@pytest.mark.parametrize("mix", MIXES)
def test_the_gradient_of_the_expected_gain(mix):
    gps = [process(Blend(0.3), X, 1 + np.sin(X @ np.roll([3, 1, -2], index))) for index in range(len(mix))]
    acquisition = Acquisition({gps[0]: [LogFeasibility(0.2, 1.5, 0.01)]}, (gps, gain_over_random_points(mix)[0]))
    scores, gradient = acquisition.with_gradient(AT)
    np.testing.assert_allclose(scores, acquisition(AT))
    np.testing.assert_allclose(gradient, differences(acquisition, AT), rtol=0.01, atol=0.01)

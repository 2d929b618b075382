"""The statistics of a confirmation, against scipy's and against simulated truths."""

import numpy as np
import pytest
from scipy import stats

from tests.benchmarks.calibration.confirm import compared, simulated


@pytest.mark.parametrize(("size", "level"), [(2, 0.95), (3, 0.95), (6, 0.98)])
def test_the_intervals_are_those_of_welchs_test(size, level):
    rng = np.random.default_rng(size)
    samples = [rng.normal(i, 1 + i, 3 + i) for i in range(size)]
    winner, *others = compared(samples).contenders
    for each in others:
        oracle = stats.ttest_ind(samples[each.trial], samples[winner.trial], equal_var=False)
        assert (each.behind.low, each.behind.high) == pytest.approx(oracle.confidence_interval(level))


@pytest.mark.parametrize(
    ("means", "spreads", "each"),
    [([0, 0], [1, 1], 10), ([0] * 4, [1] * 4, 5), ([0, 0, 0, 1], [1, 1, 0.2, 5], 5), ([0, 0.5, 1], [1] * 3, 3)],
)
def test_a_sure_win_is_seldom_false_and_the_intervals_hold_the_truth(means, spreads, each):
    _, false_wins, held = simulated(means, spreads, contests=1_000, trials=each * len(means))
    assert false_wins < 0.065 and held > 0.935

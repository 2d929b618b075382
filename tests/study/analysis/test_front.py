"""The few trials that sum up a front, and its hypervolume."""

import moocore
import numpy as np
import pytest

from botui.report import sentences
from botui.study.analysis.front import hypervolume_history
from tests.stores import store_of
from tests.study.studies import TRADE_OFF, YIELD_AND_COST, study_of_outcomes


def featured(study):
    return [(sentences.featured_heading(pick), pick.trial.id) for pick in store_of(study).answer.featured]


@pytest.mark.parametrize("rows", [[(1e6 * a + 7, b / 1e3) for a, b in TRADE_OFF], [*TRADE_OFF, (90.1, 1e9)]])
def test_neither_a_scale_nor_a_terrible_extreme_moves_the_balanced_choice(rows):
    assert featured(study_of_outcomes(rows, objectives=YIELD_AND_COST))[2] == ("Balanced", 2)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(1, 1), (2, 2)], [("Best yield", 1), ("Best cost", 0)]),
        ([(1, 1), (2, 1)], [("Best yield and cost", 1)]),
        ([(1, 1)] * 3, [("Best yield and cost", 0)]),
        ([(1, None), (None, 1)], []),
    ],
)
def test_a_small_front_has_no_doubles(rows, expected):
    assert featured(study_of_outcomes(rows, objectives=YIELD_AND_COST)) == expected


def test_the_hypervolume_after_each_trial_is_moocores():
    rows = np.random.default_rng(0).random((25, 3))
    state = store_of(study_of_outcomes(rows, objectives=dict.fromkeys("ab", "minimize"), require=["c < 0.6"])).state
    feasible = [rows[:count][rows[:count, 2] < 0.6, :2] for count in range(1, 26)]
    expected = [moocore.hypervolume(each, ref=state.reference_point) if len(each) else 0 for each in feasible]
    assert hypervolume_history(state).volumes == pytest.approx(expected)

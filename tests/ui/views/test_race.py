"""The Race view."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from botui.lessons import LESSONS, run_race
from tests.ui.looking import frame_of


def test_the_race_is_computed_and_can_be_lost():
    hill = LESSONS["hill"]
    curves = run_race(hill)
    assert curves["grid"].scores == pytest.approx(np.maximum.accumulate(1 - 6 * (np.linspace(0, 1, 20) - 0.62) ** 2))
    assert frame_of(LESSONS["peaks"].begin(), LESSONS["peaks"], view="Race").view.remark.heading == "botui wins"
    greedy = replace(LESSONS["peaks"], strategy=structs.replace(hill.strategy, acquisition="ucb", kappa=0))
    assert frame_of(greedy.begin(), greedy, view="Race").view.remark.heading == "botui loses"


def test_scores_that_differ_by_next_to_nothing_tie_and_the_quickest_is_named():
    hill = LESSONS["hill"]
    heading, text = frame_of(hill.begin(), hill, view="Race").view.remark
    assert heading == "A tie" and "Samples needed to come within 0.0038 of the best: botui 4," in text

"""The Progress view."""

import moocore
import numpy as np
import pytest

from botui.ui.draw.layers import GuideLine, Line
from tests.stores import store_of
from tests.ui.looking import frame_of, layer, text_of
from tests.ui.studies import OUTCOME_ROWS, add_curve, falling, study_of_outcomes, training_study


def test_progress_has_the_baseline_and_an_outlook(bowl):
    frame = frame_of(bowl, view="Progress")
    assert layer(frame, GuideLine, "baseline").y == bowl.trials[0].value
    assert layer(frame, Line, "best so far").y[-1] == bowl.best.value
    assert "log scale" in text_of(frame)
    assert "expects the next trial to gain" in frame.view.remark.text


def test_progress_is_the_hypervolume_against_one_reference():
    study = study_of_outcomes(OUTCOME_ROWS)
    frame, losses = frame_of(study, view="Progress"), np.array(OUTCOME_ROWS)[:, :2] * [-1, 1]
    counted = [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3, 5]]
    volumes = [moocore.hypervolume(losses[rows], ref=store_of(study).state.reference_point) for rows in counted]
    assert layer(frame, Line).y[::2] == pytest.approx(volumes)
    assert f"reference point is yield {-store_of(study).state.reference_point[0]:.4g}" in frame.view.remark.text


def test_progress_with_one_objective_counts_only_feasible_trials_and_a_targets_distance():
    frame = frame_of(study_of_outcomes(OUTCOME_ROWS, {"yield": "maximize"}), view="Progress")
    assert list(layer(frame, Line, "best so far").y[::2]) == [20, 50, 60, 60, 70]
    study = study_of_outcomes(OUTCOME_ROWS, {"yield": 42}, [])
    assert list(layer(frame_of(study, view="Progress"), Line, "best so far").y[::2]) == [22, 8, 8, 2, 2, 2]
    assert layer(frame_of(study), GuideLine, "target").y == 42


def test_the_outlook_counts_stopped_trials_as_tries():
    study = training_study()
    for end in 0.9, 0.8, 0.7, 0.6, 0.5, 0.4:
        add_curve(study, falling(end))
    for _ in range(18):
        add_curve(study, falling(2, 4), "stopped")
    assert "The last 12 trials brought under 1%" in frame_of(study, view="Progress").view.remark.text

"""Where Model and Map cut through a space of several parameters, and what they then show."""

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.events import Asked, Started
from botui.core.space.settings import as_columns
from botui.study.analysis.model import Model
from botui.ui.draw.layers import Band, GuideLine, Heat, Line, Marks
from tests.stores import store_of
from tests.ui.looking import acquisition_layer, figure_of, frame_of, layer, text_of
from tests.ui.studies import CONDITIONAL_SPACE, MOMENTUM, SOLVER, conditional_study, record

SPACE = {"a": Real(0, 10), "n": Integer(1, 6), "salt": Choice(["p", "q", "r"])}


def hill(p):
    return (p["a"] - 3) ** 2 + (p["n"] - 4) ** 2 + "pqr".index(p["salt"])


@pytest.fixture
def study():
    study = Study(SPACE, seed=0)
    for i in range(9):
        params = {"a": 0.5 + i, "n": 1 + 5 * i % 6, "salt": "pqr"[i % 3]}
        study.add(params, hill(params))
    study.add(params, hill(params))  # so that no repeat is needed to find out whether results vary
    return study


@pytest.mark.parametrize("pending", [0, 2])
def test_the_next_point_sits_on_the_peak_along_every_parameter(study, pending):
    for _ in range(pending):
        study.ask()
    for index in range(3):
        frame = frame_of(study, x_parameter=index)
        curve, place = acquisition_layer(frame, Band), layer(frame, GuideLine, "next").x
        assert curve.high[curve.x == place] == pytest.approx(np.nanmax(curve.high), rel=0.02)
        assert "(others held at next" in text_of(frame, 52)


def test_the_maps_plane_holds_the_next_point(study):
    frame = frame_of(study, view="Map", x_parameter=1, y_parameter=2, map_layer="acquisition")
    values, params = layer(frame, Heat).values, frame.scene.next_trial.params
    assert values["pqr".index(params["salt"]), params["n"] - 1] == pytest.approx(np.nanmax(values), rel=0.02)
    assert "(others held at next" in text_of(frame, 52)


def test_through_the_best_the_others_are_held_at_it(study):
    frame = frame_of(study, anchor="best")
    mean = layer(frame, Line, "mean")
    settings = as_columns(SPACE, [study.best.params | {"a": a} for a in mean.x])
    assert mean.y == pytest.approx(Model(store_of(study).state).of("value").predict(settings).mean)
    assert "(others held at best" in text_of(frame, 52)


def test_trials_that_the_search_passed_over_make_no_higher_peak():
    study = Study({"n": Integer(1, 8), "m": Integer(1, 2)}, seed=0)
    for total in range(6, 12):
        study.optimize(lambda p: (p["n"] - 3) ** 2 + p["m"], total)
        frame = frame_of(study)
        curve, place = acquisition_layer(frame, Band), layer(frame, GuideLine, "next").x
        assert curve.high[curve.x == place] == pytest.approx(np.nanmax(curve.high), rel=1e-6, abs=0)
    study.optimize(lambda p: 99, 16)
    assert "(others held at best" in text_of(frame_of(study)) and frame_of(study).view.remark.heading == "Done"


def test_a_repeat_is_named_as_one(study):
    record(study, Asked(10, study.best.params))
    assert f"repeats {study.best.id}" in text_of(frame_of(study), 52)


def test_replicates_that_run_together_share_the_peak_of_the_first(study):
    first = study.ask()
    record(study, Asked(11, first.params), Started(11, "runner", 0.0))
    frame = frame_of(study)
    curve = acquisition_layer(frame, Band)
    assert frame.scene.next_trial.id == 11
    assert curve.high[curve.x == first.params["a"]] == pytest.approx(np.nanmax(curve.high), rel=0.02)


def test_a_slice_passes_through_the_best_trial_in_the_users_units(bowl):
    frame = frame_of(bowl, anchor="best")
    mean = layer(frame, Line, "mean")
    assert np.interp([2.5, 3.5], mean.x, mean.y) == pytest.approx([0.26, 0.26], abs=0.15)
    assert len(layer(frame, Marks, "off the slice").x) + len(layer(frame, Marks, "trials").x) == 30
    assert figure_of(frame_of(bowl, x_parameter=1)).x.log


def test_along_a_parameter_that_the_best_lacks_the_slice_moves_and_says_so():
    study = conditional_study()
    frame = frame_of(study, x_parameter=MOMENTUM, anchor="best")
    assert "(others held at trial 5" in text_of(frame, 52)
    assert "momentum applies when solver == 'sgd'" in frame.view.remark.text
    drawn = [*layer(frame, Marks, "trials").x, *layer(frame, Marks, "off the slice").x]
    assert sorted(drawn) == [0.2, 0.7, 0.9] and np.isnan(layer(frame, Marks, "best").x).all()


def test_a_parent_gives_its_children_their_best_values():
    study = conditional_study()
    settings = as_columns(CONDITIONAL_SPACE, [{"solver": "adam", "beta": 0.88}, {"solver": "sgd", "momentum": 0.2}])
    frame = frame_of(study, x_parameter=SOLVER, anchor="best", cursor=(1, 0))
    assert layer(frame, Marks, "mean").y == pytest.approx(
        Model(store_of(study).state).of("value").predict(settings).mean
    )
    assert frame.view.remark.text.startswith("At solver=sgd  momentum=0.2:")

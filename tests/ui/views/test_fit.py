"""The Fit view."""

from botui.lessons import LESSONS
from tests.ui.looking import figure_of, frame_of


def test_each_result_is_drawn_at_its_prediction_from_the_others(bowl):
    frame = frame_of(bowl, view="Fit")
    _, inside, outside = figure_of(frame).layers
    validation = frame.scene.outcome_model(0).validation
    assert sorted([*inside.x, *outside.x]) == sorted(trial.value for trial in bowl.trials)
    assert list(inside.y) == list(validation.predicted.mean[validation.inside])
    assert frame.view.remark.heading == "Verdict"


def test_a_negative_prediction_keeps_the_axes_linear():
    lesson = LESSONS["branin"]
    store = lesson.begin()
    for _ in range(15):
        lesson.step(store)
    frame = frame_of(store, lesson, view="Fit")
    validation = frame.scene.outcome_model(0).validation
    assert validation.results.max() > 50 * validation.results.min() > 0 > validation.predicted.mean.min()
    assert not figure_of(frame).y.log

"""The Fit view."""

from tests.ui.looking import figure_of, frame_of


def test_each_result_is_drawn_at_its_prediction_from_the_others(bowl):
    frame = frame_of(bowl, view="Fit")
    _, inside, outside = figure_of(frame).layers
    validation = frame.scene.outcome_model(0).validation
    assert sorted([*inside.x, *outside.x]) == sorted(trial.value for trial in bowl.trials)
    assert list(inside.y) == list(validation.predicted.mean[validation.inside])
    assert frame.view.remark.heading == "Verdict"

"""Where Model and Map cut through a space of several parameters, and what the picture then shows."""

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.core.events import Asked, Started
from botui.core.space.settings import as_columns
from botui.lessons import LESSONS
from botui.study.analysis.model import Model
from botui.ui.draw.layers import Band, GuideLine, Heat, Line
from botui.ui.draw.text import Glyphs
from tests.stores import store_of
from tests.ui.test_views import frame_of, layer, text_of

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


def acquisition(frame):
    return next(each for each in frame.view.panels[1].figure.layers if isinstance(each, Band))


@pytest.mark.parametrize("pending", [0, 2])
def test_the_next_point_sits_on_the_peak_along_every_parameter(study, pending):
    for _ in range(pending):
        study.ask()
    for across in range(3):
        frame = frame_of(study, across=across)
        curve, place = acquisition(frame), layer(frame, GuideLine, "next").x
        assert curve.high[curve.x == place] == pytest.approx(np.nanmax(curve.high), rel=0.02)
        assert "through next" in text_of(frame, 52)


def test_the_maps_plane_holds_the_next_point(study):
    frame = frame_of(study, view="Map", across=1, up=2, layer="acquisition")
    values, params = layer(frame, Heat).values, frame.scene.upcoming.params
    assert values["pqr".index(params["salt"]), params["n"] - 1] == pytest.approx(np.nanmax(values), rel=0.02)
    assert "through next" in text_of(frame, 52)


def test_through_the_best_the_others_are_held_at_it(study):
    frame = frame_of(study, through="best")
    mean = layer(frame, Line, "mean")
    settings = as_columns(SPACE, [study.best.params | {"a": a} for a in mean.x])
    assert mean.y == pytest.approx(Model(store_of(study).state).of("value").predict(settings).mean)
    assert "through best" in text_of(frame, 52)


def test_trials_that_the_search_passed_over_make_no_higher_peak():
    study = Study({"n": Integer(1, 8), "m": Integer(1, 2)}, seed=0)
    for total in range(6, 12):
        study.optimize(lambda p: (p["n"] - 3) ** 2 + p["m"], total)
        frame = frame_of(study)
        curve, place = acquisition(frame), layer(frame, GuideLine, "next").x
        assert curve.high[curve.x == place] == pytest.approx(np.nanmax(curve.high), rel=1e-6, abs=0)
    study.optimize(lambda p: 99, 16)
    assert "through best" in text_of(frame_of(study)) and frame_of(study).view.remark[0] == "Done"


def test_a_repeat_is_named_as_one(study):
    store_of(study).journal.append(Asked(10, study.best.params))
    assert f"repeats {study.best.id}" in text_of(frame_of(study), 52)


def test_replicates_that_run_together_share_the_peak_of_the_first(study):
    first = study.ask()
    store_of(study).journal.append(Asked(11, first.params), Started(11, "runner", 0.0))
    frame = frame_of(study)
    curve = acquisition(frame)
    assert frame.scene.upcoming.id == 11
    assert curve.high[curve.x == first.params["a"]] == pytest.approx(np.nanmax(curve.high), rel=0.02)


@pytest.mark.parametrize("glyphs", [Glyphs(), Glyphs(False)])
@pytest.mark.parametrize("size", [(52, 13), (88, 21)])
def test_the_true_function_and_the_mean_each_cross_every_column(size, glyphs):
    peaks = LESSONS["peaks"]
    study = peaks.begin()
    for _ in range(4):
        peaks.step(study)
    rows = frame_of(study, peaks, truth=True).view.panels[0].figure.draw(*size, glyphs)
    cells = [[(glyph, span.ink) for span in row for glyph in span.text] for row in rows]
    for ink in "truth", "primary":
        crossed = [
            index
            for index, column in enumerate(zip(*cells, strict=True))
            if any(glyph in "●◆" or ("⠀" < glyph <= "⣿" and ink in inks) for glyph, inks in column)
        ]
        assert len(crossed) > 0.9 * (size[0] - 7) and set(np.diff(crossed)) == {1}

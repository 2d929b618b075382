"""How the views show related studies: how far each agrees, what they suggest, and why the first trials follow them."""

from functools import partial

import numpy as np
import pytest

from botui import Study
from botui.core.definition import Change
from botui.report import sentences
from botui.request.tables import open_table
from botui.tables.sources.related import with_related
from botui.ui.draw.layers import Line, Marks
from botui.ui.draw.text import Glyphs, row_width
from botui.ui.frames.frame import FrameBuilder
from botui.ui.frames.opening import table_session
from botui.ui.screens.study import StudyScreen
from botui.ui.views.related import trusts
from botui.ui.views.shared.scene import ViewState
from tests.ui.driving import showing, using
from tests.ui.looking import figure_of, frame_of, lines_of, session_of, sidebar_text, text_of
from tests.ui.studies import RELATED_SPACE, related_study

LONG_NAME = "[b]a long name, 日本語, of last month's run " * 2


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """The paths of 20 studies. The first is upside down, and all but the first two have long names."""
    folder = tmp_path_factory.mktemp("earlier")
    names = ["opposite", "alike", *(f"{LONG_NAME}{number}" for number in range(18))]
    paths = [folder / f"{name}.botui.jsonl" for name in names]
    for path in paths:
        related_study(path, sign=-1 if path == paths[0] else 1)
    return paths


def test_the_one_that_agrees_comes_first_wherever_they_are_listed(earlier):
    study = related_study(like=earlier[:2])
    alike, opposite = trusts(frame_of(study).scene.outcome_model(0))
    assert alike.agreement.median > 0.5 > -0.5 > opposite.agreement.median and alike.verdict != opposite.verdict
    for view in "Related", "Overview":
        first, second = (line for line in text_of(frame_of(study, view=view), 130).splitlines() if "12 results" in line)
        assert "alike" in first and alike.verdict in first and "opposite" in second and opposite.verdict in second
    in_brief = f"alike {alike.figure}", f"opposite {opposite.figure}"
    assert "  ".join(in_brief) in text_of(frame_of(study, view="Overview"), 80, 20)
    assert all(text in sidebar_text(frame_of(study)) for text in in_brief)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("results", [0, 1, 12])
def test_every_view_draws_twenty_of_them_and_overview_stays_within_its_lines(earlier, results):
    session, builder = session_of(related_study(like=earlier, count=results)), FrameBuilder()
    frames = {view: builder.build(0, session, ViewState(view)) for view in session.views}
    assert all(text_of(frame).strip() for frame in frames.values())
    for width, height in (80, 20), (200, 46):
        rows = frames["Overview"].view.panels[0].draw(width, height, Glyphs())
        (line,) = (line for line in lines_of(rows) if line.startswith(" Related"))
        assert len(rows) == height and set(map(row_width, rows)) == {width} and not line.endswith("…")
        assert ("each of the 20" if results < 2 else " more") in line


def test_an_outcome_that_they_lack_is_said_to_be_lacking(earlier):
    study = Study(RELATED_SPACE, objectives={"loss": "minimize", "cost": "minimize"}, like=earlier[:2])
    assert "has no" not in text_of(frame_of(study, view="Related"))
    assert "each of the 2 has no cost" in text_of(frame_of(study, view="Overview", outcome=1), 80, 20)


async def test_a_click_in_overview_leads_to_the_list_which_scrolls_to_its_end(earlier):
    async with using(related_study(like=earlier), (80, 24)) as user:
        await user.click("agreement with")
        await user.sees("Related studies", "more below")
        assert "│ opposite" not in user.text
        await user.press("pagedown")
        await user.sees("│ opposite")


@pytest.mark.parametrize(
    ("count", "drawn", "label"), [(1, 1, "related"), (3, 3, "related"), (20, 3, "3 of 20 related")]
)
def test_model_draws_what_the_best_of_them_suggest(earlier, count, drawn, label):
    study = related_study(like=earlier[-count:])
    frame = frame_of(study, anchor="best")
    curves = [layer for layer in figure_of(frame).layers if layer.label == label]
    assert len(curves) == drawn and label in text_of(frame, 52)
    for curve in curves:
        assert isinstance(curve, Line) and curve.x[np.argmin(curve.y)] < 0.5 < curve.x[np.argmax(curve.y)]
        assert curve.stroke_on(Glyphs(colour=False)) == "dotted"
    options = [layer for layer in figure_of(frame_of(study, x_parameter=1)).layers if layer.label == label]
    assert len(options) == drawn and all(isinstance(marks, Marks) and marks.y[0] < marks.y[1] for marks in options)
    assert f"~ {label}" in text_of(frame_of(study, x_parameter=2))


def test_the_first_trials_follow_the_related_studies_that_there_were_at_the_time(earlier, tmp_path):
    study = related_study(tmp_path / "s", count=0)
    study.tell(study.ask(), 1)
    assert "distance from earlier trials" in text_of(frame_of(study)) and "Related" not in frame_of(study).views
    study = related_study(tmp_path / "s", count=0, like=earlier[1:3])
    frame = frame_of(study)
    assert "follows the related studies" in frame.view.remark.text
    assert "promise by the related studies" in text_of(frame) and "partly random" not in text_of(frame)
    study.tell(study.ask(), 2)
    reasons = [frame_of(study, view="Trials", selected=trial).view.remark.text for trial in (0, 1)]
    assert "spreads out" in reasons[0] and "follows the related studies" in reasons[1]
    assert "none at that time" in text_of(frame_of(study, view="Related", before_trial=0))
    assert sentences.guidance(frame_of(related_study()).scene.model) == ""


async def test_a_table_shows_its_related_studies_too(earlier, tmp_path):
    table = tmp_path / "runs.csv"
    table.write_text("x,loss\n" + "".join(f"{x},{(x - 0.3) ** 2:.3f}\n" for x in (0.05, 0.21, 0.43, 0.58, 0.77, 0.96)))
    campaign = open_table(str(table), print, minimize=["loss"])
    campaign.store.define(with_related(Change(), campaign.store.state, [str(earlier[1])]))
    async with showing(partial(StudyScreen, table_session(campaign, 2))) as user:
        await user.sees("The next 2 experiments", "─ related")
        await user.click("Related")
        await user.sees("Related studies", "│ alike")

"""What holds for all views: each draws any study, however awkward, and none needs Textual."""

import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study
from botui.ui.draw.text import Glyphs, fit_row, row_width
from botui.ui.frames import bars, sidebar
from botui.ui.frames.frame import FrameBuilder
from botui.ui.help import background_markdown
from botui.ui.screens.navigation import NavigableScreen
from botui.ui.views import VIEWS
from botui.ui.views.shared.scene import ViewState
from tests.ui.looking import frame_of, session_of, text_of
from tests.ui.studies import CONDITIONAL_ROWS, LONG, OUTCOME_ROWS, TWO_OBJECTIVES, conditional_study, study_of_outcomes

AWKWARD_SPACE = {
    LONG: Real(1e-9, 1e3, log=True),
    "salt": Choice(["[Na+].[OH-]", LONG, None]),
    "n": Integer(1, 10**12),
    "block": Choice([256, 64, 1000]),
    "dial": Real(0, 1, step=0.25),
}
AWKWARD_RESULTS = {
    "none": [],
    "one": [3.0],
    "failures": [None] * 7,
    "constant": [7.0] * 8,
    "zeros": [0.0] * 8,
    "decades": [1e-9, 1e-3, None, 5, 1e4, 1e12, 2, 3],
    "offset": [1e12 + i % 3 for i in range(8)],
    "huge": [1e290, -1e290, 3, 4, 5, 6, 7],
}
AWKWARD_GOALS = {
    "no trials": lambda: study_of_outcomes([]),
    "nothing feasible": lambda: study_of_outcomes(OUTCOME_ROWS, require=["purity >= 100"]),
    "an outcome without results": lambda: study_of_outcomes([row[:1] for row in OUTCOME_ROWS]),
    "gaps": lambda: study_of_outcomes([(1, None, 99), (2, 3, None), (None, 1, 99), (3, 3, 99)]),
    "constant": lambda: study_of_outcomes([(5, 0, 98)] * 3),
    "decades": lambda: study_of_outcomes([(10.0**i, 10.0 ** (3 * i), 99) for i in range(-3, 3)]),
    "huge": lambda: study_of_outcomes([(1e150, 1e150, 99), (-1e150, -1e150, 99), (1, 1, 1)]),
    "one objective": lambda: study_of_outcomes(OUTCOME_ROWS, {"yield": "maximize"}),
    "a target": lambda: study_of_outcomes(OUTCOME_ROWS, {"yield": 45}, []),
    "two targets": lambda: study_of_outcomes(OUTCOME_ROWS, {"yield": 45, "cost": 3}, ["2 <= cost <= 5"]),
    "requirements alone": lambda: study_of_outcomes(OUTCOME_ROWS, {}, ["yield > 30", "2 <= cost <= 5"]),
    "a long name": lambda: study_of_outcomes(
        OUTCOME_ROWS, TWO_OBJECTIVES | {LONG.strip(): "minimize"}, [], [*TWO_OBJECTIVES, LONG.strip()]
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("results", AWKWARD_RESULTS)
def test_every_view_draws_every_awkward_study(results):
    study = Study(AWKWARD_SPACE, seed=0, metric=f"{LONG} too")
    for value in AWKWARD_RESULTS[results]:
        study.tell(study.ask(), value)
    session, builder = session_of(study), FrameBuilder()
    view_states = [ViewState(view) for view in session.views]
    view_states += [
        ViewState(view, x_parameter=i, y_parameter=(i + 1) % 5, map_layer="acquisition", cursor=(1, 0), sorted_by=i + 2)
        for i in range(5)
        for view in ("Model", "Map", "Trials")
    ]
    for view_state in view_states:
        frame = builder.build(0, session, view_state)
        for width, height, glyphs in [(52, 13, Glyphs()), (40, 3, Glyphs(False, False))]:
            rows = [row for panel in frame.view.panels for row in panel.draw(width, height, glyphs)]
            assert [row_width(row) for row in rows] == [width] * height * len(frame.view.panels)
            rows += [*sidebar.draw(frame.sections, [], height), *bars.remark_rows(frame.view.remark, width)]
            text = "".join(span.text for row in rows for span in fit_row(row, width))
            assert text.isprintable() and bars.subtitle(frame, width).isprintable()
            assert "nan" not in text.split() and "inf" not in text.split()


def test_values_that_share_their_leading_digits_are_told_apart():
    study = Study({"nm": Real(1549.8, 1550.2), "b": Real(0, 1)}, seed=0)
    for i, nm in enumerate(np.linspace(1549.81, 1550.19, 8)):
        study.add({"nm": nm, "b": i % 3 / 2}, -76432.1 + (nm - 1550.03) ** 2 / 10)
    text = text_of(frame_of(study, view="Trials"))
    assert "1549.864" in text and "-76432.09516" in text
    assert "…" not in text_of(frame_of(study, view="Map"))
    assert "-76432.09" in frame_of(study).view.remark.text


def test_long_names_keep_their_ends_and_their_pickers():
    names = [f"model.encoder.transformer.{end}" for end in ("dropout", "heads")]
    study = Study(dict.fromkeys(names, Real(0, 1)), seed=0, metric=LONG)
    study.tell(study.ask(), 1)
    assert "ropout ›" in text_of(frame_of(study), 52)
    assert all(end in text_of(frame_of(study, view="Map"), 52) for end in ("ropout ›", "heads ›"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AWKWARD_GOALS)
def test_every_view_draws_every_kind_of_study(kind):
    session, builder = session_of(AWKWARD_GOALS[kind]()), FrameBuilder()
    view_states = [ViewState(view, outcome=1) for view in session.views if view != "Importance"]
    view_states += [
        ViewState(session.views[0], cursor=(1, 0), front_axes=(0, 1)),
        ViewState(session.views[0], before_trial=1),
    ]
    for view_state in view_states:
        frame = builder.build(0, session, view_state)
        for width, height, glyphs in [(52, 13, Glyphs()), (40, 3, Glyphs(False, False))]:
            rows = [row for panel in frame.view.panels for row in panel.draw(width, height, glyphs)]
            assert [row_width(row) for row in rows] == [width] * height * len(frame.view.panels)
            rows += [*sidebar.draw(frame.sections, [], 30), *bars.remark_rows(frame.view.remark, width)]
            text = "".join(span.text for row in rows for span in row)
            assert text.isprintable() and bars.subtitle(frame, 200).isprintable()
            assert "nan" not in text.split() and "inf" not in text.split()
    assert "{" not in background_markdown(frame.scene).partition("## Where")[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[], CONDITIONAL_ROWS[:1], CONDITIONAL_ROWS[-1:], CONDITIONAL_ROWS])
def test_every_view_draws_along_every_parameter(rows):
    session, builder = session_of(conditional_study(rows)), FrameBuilder()
    view_states = [ViewState(view) for view in session.views]
    view_states += [
        ViewState("Map", x_parameter=x, y_parameter=y, map_layer="acquisition", cursor=(1, 1))
        for x, y in permutations(range(4), 2)
    ]
    view_states += [ViewState("Model", x_parameter=index, anchor="best", cursor=(0, 0)) for index in range(4)]
    view_states += [ViewState("Trials", sorted_by=column) for column in range(6)]
    for view_state in view_states:
        for panel in builder.build(0, session, view_state).view.panels:
            drawn = panel.draw(52, 13, Glyphs(False))
            assert [row_width(row) for row in drawn] == [52] * 13
            assert "nan" not in "".join(span.text for row in drawn for span in row).split()


def test_every_action_that_a_view_lists_is_one_of_the_screens():
    actions = {action for spec in VIEWS.values() for action in spec.actions}
    assert [action for action in actions if not hasattr(NavigableScreen, f"action_{action}")] == []


def test_no_view_loads_textual_or_is_loaded_before_it_is_shown():
    modules = [f"botui.ui.views.{spec.function.partition(':')[0]}" for spec in VIEWS.values()]

    def loaded_by(*names):
        code = f"import sys, {', '.join(names)}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert "textual" not in loaded_by("botui.ui.start", *modules)
    assert not loaded_by(NavigableScreen.__module__) & set(modules)

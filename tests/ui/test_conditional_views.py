"""Every view and form on parameters that apply only at times."""

from itertools import permutations

import numpy as np
import pytest
from textual import events

from botui import Choice, Real, Study
from botui.core.events import Asked
from botui.core.space.settings import as_columns
from botui.study.analysis.model import Model
from botui.ui import sidebar
from botui.ui.draw.layers import GuideLine, Marks
from botui.ui.draw.text import Glyphs, length
from botui.ui.frame import Framer, Session
from botui.ui.views.scene import ViewState
from tests.stores import public, store_of
from tests.ui.driving import using
from tests.ui.test_views import frame_of, layer, text_of

SPACE = {
    "nesterov": Choice([True, False], when="momentum > 0.5"),
    "solver": Choice(["adam", "sgd"]),
    "momentum": Real(0, 1, when="solver == 'sgd'"),
    "beta": Real(0.8, 1, when="solver == 'adam'"),
}
NESTEROV, SOLVER, MOMENTUM, BETA = range(4)
ROWS = [
    *(({"solver": "adam", "beta": beta}, 1 + 50 * (beta - 0.9) ** 2) for beta in (0.8, 0.84, 0.88, 0.95, 0.99)),
    ({"solver": "sgd", "momentum": 0.2}, 3),
    ({"solver": "sgd", "momentum": 0.7, "nesterov": True}, 4),
    ({"solver": "sgd", "momentum": 0.9, "nesterov": False}, 5),
    ({"solver": "sgd", "momentum": 0.1}, None),
]


def study_of(rows):
    study = Study(SPACE, seed=0)
    for params, result in rows:
        study.add(params, result)
    return study


@pytest.fixture(scope="module")
def study():
    return study_of(ROWS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[], ROWS[:1], ROWS[-1:], ROWS])
def test_every_view_draws_along_every_parameter(rows):
    session, framer = Session("study", store_of(study_of(rows))), Framer()
    view_states = [ViewState(view) for view in session.views]
    view_states += [ViewState("Map", *axes, "acquisition", (1, 1)) for axes in permutations(range(4), 2)]
    view_states += [ViewState("Model", across, through="best", cursor=(0, 0)) for across in range(4)]
    view_states += [ViewState("Trials", sorted_by=column) for column in range(6)]
    for view_state in view_states:
        for panel in framer.build(0, session, view_state).view.panels:
            drawn = panel.draw(52, 13, Glyphs(False))
            assert [length(row) for row in drawn] == [52] * 13
            assert "nan" not in "".join(span.text for row in drawn for span in row).split()


def test_along_a_parameter_that_the_best_lacks_the_slice_moves_and_says_so(study):
    frame = frame_of(study, across=MOMENTUM, through="best")
    assert "through trial 5" in text_of(frame, 52)
    assert "momentum applies when solver == 'sgd'" in frame.view.remark[1]
    drawn = [*layer(frame, Marks, "trials").x, *layer(frame, Marks, "off the slice").x]
    assert sorted(drawn) == [0.2, 0.7, 0.9] and np.isnan(layer(frame, Marks, "best").x).all()


def test_a_parent_gives_its_children_their_best_values(study):
    settings = as_columns(SPACE, [{"solver": "adam", "beta": 0.88}, {"solver": "sgd", "momentum": 0.2}])
    frame = frame_of(study, across=SOLVER, through="best", cursor=(1, 0))
    assert layer(frame, Marks, "mean").y == pytest.approx(
        Model(store_of(study).state).of("value").predict(settings).mean
    )
    assert frame.view.remark[1].startswith("At solver=sgd  momentum=0.2:")


def test_a_map_of_parameters_that_never_meet_says_so(study):
    assert "No result has both" in " ".join(text_of(frame_of(study, view="Map", across=MOMENTUM, up=BETA), 200).split())


def test_on_a_map_a_next_point_without_one_parameter_is_a_line():
    study = study_of(ROWS)
    store_of(study).journal.append(Asked(len(ROWS), {"solver": "adam", "beta": 0.9}))
    assert layer(frame_of(study, view="Map", across=SOLVER, up=MOMENTUM), GuideLine, "next").x == 0


def test_trials_and_the_sidebar_leave_out_what_does_not_apply(study):
    frame = frame_of(study, view="Trials")
    assert [frame.view.panels[0].figure.cell(5, 2 + column).text for column in range(4)] == ["", "sgd", "0.2", ""]
    best = "".join(span.text for row in sidebar.draw(frame.sections[1:2], [], 9) for span in row)
    assert "beta" in best and "momentum" not in best


async def test_the_form_asks_only_for_what_applies_however_fast_it_is_typed(tmp_path):
    async with using(Study(SPACE, path=tmp_path / "s"), size=(80, 24)) as user:
        await user.press("n")
        await user.sees("solver adam,sgd")
        assert "momentum 0" not in user.text
        await user.press(*"adam")
        await user.sees("beta 0.8..1")
        await user.press("enter", *"0.9", "up")
        for key in [*"sgd", "enter", *"0.7", "enter", *"True", "enter", "3", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.until(lambda: public(user.study).trials)
        assert public(user.study).trials[0].params == {"nesterov": True, "solver": "sgd", "momentum": 0.7}

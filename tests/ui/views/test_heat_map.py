"""The Map view."""

import numpy as np
import pytest

from botui.core.events import Asked
from botui.lessons import LESSONS
from botui.ui.draw.layers import GuideLine, Heat
from botui.ui.draw.text import Glyphs
from tests.ui.looking import figure_of, frame_of, layer, text_of
from tests.ui.studies import BETA, CONDITIONAL_ROWS, MOMENTUM, SOLVER, conditional_study, record


def test_the_map_is_lowest_where_the_function_is(bowl):
    values = layer(frame_of(bowl, view="Map"), Heat).values
    row, column = np.divide(np.unravel_index(values.argmin(), values.shape), values.shape)
    assert (column, row) == pytest.approx((0.3, 1), abs=0.05)


def test_a_map_of_parameters_that_never_meet_says_so():
    study = conditional_study()
    assert "No result has both" in " ".join(
        text_of(frame_of(study, view="Map", x_parameter=MOMENTUM, y_parameter=BETA), 200).split()
    )


def test_on_a_map_a_next_point_without_one_parameter_is_a_line():
    study = conditional_study(CONDITIONAL_ROWS)
    record(study, Asked(len(CONDITIONAL_ROWS), {"solver": "adam", "beta": 0.9}))
    assert layer(frame_of(study, view="Map", x_parameter=SOLVER, y_parameter=MOMENTUM), GuideLine, "next").x == 0


def test_the_map_and_the_importances_have_a_shortlist(screening):
    chart = figure_of(frame_of(screening, view="Map", x_parameter=1, y_parameter=0))
    assert len(chart.y.names) == 10 and screening.best.params["ligand"] in chart.y.names
    ranks = figure_of(frame_of(screening, view="Importance")).entries
    ligand = next(rank for rank in ranks if rank.name == "ligand")
    assert set(ligand.chart.x.names) == set(chart.y.names) and "the chart has 10 of 300" in ligand.remarks


def test_marks_lie_on_the_maps_own_colours(bowl):
    rows = figure_of(frame_of(bowl, view="Map")).draw(70, 20, Glyphs())
    papers = [span.paper for row in rows for span in row if set(span.text) & set("●◆◎∘")]
    assert papers and all(paper.startswith("heat") for paper in papers)


def test_the_best_place_is_the_most_vivid_when_minimising():
    lesson = LESSONS["branin"]
    heat = frame_of(lesson.begin(), lesson, view="Map", shows_truth=True).view.panels[0].figure.layers[0]
    assert heat.vividness(heat.values).argmax() == heat.values.argmin()

"""Charts, read as the text that they are drawn as."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui.ui.draw.axis import axis_around
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, GuideLine, Line, Marks
from botui.ui.draw.text import Glyphs, row_width
from tests.ui.draw.reading import UNIT, lines


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(), max_size=8), st.integers(10, 90), st.integers(2, 30), st.booleans(), st.booleans())
def test_any_numbers_fill_the_box_exactly(values, width, height, log, colour):
    x, y = np.arange(len(values), dtype=float), np.array(values)
    layers = (Line(x, y, "a", "thick"), Line(x, y, "a", "dashed"), Marks(x, y, "a", "●"), GuideLine("a", "─", y=0))
    if values:
        layers += (Band(x, y, y[::-1], "b"),)
    chart = Chart(axis_around(x), axis_around(y, log=log), layers)
    assert [row_width(row) for row in chart.draw(width, height, Glyphs(colour, colour))] == [width] * height


def test_a_mark_lands_in_its_cell_and_a_click_finds_it():
    chart = Chart(UNIT, UNIT, (Marks([0.25], [0.75], "a", "●"),))
    ((column, line),) = [(line.index("●"), y) for y, line in enumerate(lines(chart)) if "●" in line]
    assert chart.locate(column, line, 47, 11) == pytest.approx((0.25, 0.75), abs=0.06)
    assert chart.locate(3, 2, 47, 11) is None

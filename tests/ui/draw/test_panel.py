import pytest

from botui.ui.draw.axis import Axis
from botui.ui.draw.chart import Chart
from botui.ui.draw.panel import Panel, side_by_side
from botui.ui.draw.text import Glyphs, Notice, Span, row_width


@pytest.mark.parametrize("boxed", [True, False])
def test_a_panel_in_a_row_is_drawn_and_located_as_it_would_be_alone(boxed):
    chart = Panel([Span("chart")], Chart(Axis(0, 1), Axis(0, 1), ()), has_cursor=True, weight=2)
    words = Panel([Span("words")], Notice("漢字 " * 9))
    grid = side_by_side([words, chart])
    rows = grid.draw(60, 10, Glyphs(), boxed)
    assert grid.has_cursor and [row_width(row) for row in rows] == [60] * 10

    alone = chart.draw(40, 10, Glyphs(), boxed)
    for row, own in zip(rows, alone, strict=True):
        assert "".join(span.text for span in row).endswith("".join(span.text for span in own))
    assert grid.locate(45, 3, 60, 10, boxed) == chart.locate(25, 3, 40, 10, boxed) is not None
    assert grid.locate(5, 3, 60, 10, boxed) is None

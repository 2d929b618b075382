"""Curves, step lines and marks, as plotext draws them inside a chart."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from botui.ui.draw.axis import Axis
from botui.ui.draw.canvas import Canvas
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import GuideLine, Line, Marks, StepLine
from botui.ui.draw.text import Glyphs
from tests.ui.draw.reading import ASCII, UNIT, lines

BRAILLE_BITS = [(0, 3), (0, 2), (0, 1), (1, 3), (1, 2), (1, 1), (0, 0), (1, 0)]  # each bit's dot, across and up
sizes = st.tuples(st.integers(1, 60), st.integers(1, 20))
terminals = st.sampled_from([Glyphs(), Glyphs(colour=False), ASCII])


def painted(*layers, x=UNIT, y=UNIT, size=(20, 5), glyphs=Glyphs()):  # noqa: B008
    """A bare canvas with these layers on it."""
    canvas = Canvas(x, y, *size, glyphs)
    canvas.paint_overlays(list(layers))
    return canvas


def text(canvas):
    return ["".join(line) for line in canvas.glyph]


def dots(canvas):
    """The braille dots that are set, as pairs counted from the lower left."""
    return {
        (2 * column + across, 4 * line + up)
        for (line, column), glyph in np.ndenumerate(canvas.glyph[::-1])
        for bit, (across, up) in enumerate(BRAILLE_BITS)
        if "⠀" <= glyph <= "⣿" and ord(glyph) >> bit & 1
    }


@given(sizes, st.floats(0, 1), st.floats(0, 1), st.sampled_from([UNIT, Axis(-3e5, 7), Axis(1e-6, 50, log=True)]))
def test_a_curve_and_a_mark_land_where_their_values_lie_on_the_axes(size, x_share, y_share, axis):
    shares = np.array([x_share, y_share])
    x, y = axis.value_at(shares[:, None])
    (dot,) = dots(painted(Line(x, y, "a"), x=axis, y=axis, size=size))
    (cell,) = np.argwhere(painted(Marks(x, y, "a", "●"), x=axis, y=axis, size=size).glyph[::-1].T == "●")
    assert np.add(dot, 0.5) == pytest.approx(shares * size * (2, 4), abs=0.5001)
    assert cell + 0.5 == pytest.approx(shares * size, abs=0.5001)


def test_an_undefined_stretch_is_a_gap():
    x = np.linspace(0, 1, 101)
    chart = Chart(UNIT, UNIT, (Line(x, np.where(abs(x - 0.5) < 0.2, np.nan, 0.55), "a"),))
    (drawn,) = (line[7:] for line in lines(chart, glyphs=ASCII) if "+" in line)
    assert re.fullmatch(r"\+{11,13} {13,16}\+{11,13}", drawn.strip())


def test_a_curve_is_cut_where_it_leaves_the_chart_and_does_not_run_along_the_edge():
    peak = dots(painted(Line([0.01, 0.5, 0.99], [0, 2, 0], "a")))
    assert {across for across, up in peak if up == 19} == {10, 29}
    assert not any(10 < across < 29 for across, _ in peak)
    spike = dots(painted(Line([0.26, 0.5, 0.76], [0, 1e300, 0], "a")))
    assert spike == {(across, up) for across in (10, 30) for up in range(20)}


@pytest.mark.parametrize(("stroke", "period", "drawn"), [("dashed", 7, 4), ("dotted", 3, 1), ("thin", 1, 1)])
def test_dashes_are_as_long_on_a_steep_line_as_on_a_flat_one(stroke, period, drawn):
    ends, middle = [0.5 / 40, 39.5 / 40], [20.5 / 40] * 2
    expected = [dot for dot in range(39) if dot % period < drawn]
    flat = dots(painted(Line(ends, middle, "a", stroke), size=(20, 10)))
    steep = dots(painted(Line(middle, ends, "a", stroke), size=(20, 10)))
    assert flat - {(39, 20)} == {(dot, 20) for dot in expected}
    assert steep - {(20, 39)} == {(20, dot) for dot in expected}


def test_a_faint_line_is_dotted_without_colour():
    line = Line([0, 1], [0.5, 0.5], "a", "faint")
    assert len(dots(painted(line))) == 40
    assert len(dots(painted(line, glyphs=Glyphs(colour=False)))) == 14


def test_one_outlier_among_many_points_shows():
    y = np.full(10_000, 0.51)
    y[[3_100, 7_100]] = 0.99, 0.01
    curve = dots(painted(Line(np.linspace(0, 1, len(y)), y, "a")))
    assert {(12, 19), (28, 0)} <= curve
    assert {up for across, up in curve if across not in (11, 12, 13, 27, 28, 29)} == {10}


def test_crossing_curves_both_stay_whole_and_blend_where_they_meet():
    rising, falling = Line([0, 1], [0, 1], "a", "thick"), Line([0, 1], [1, 0], "b")
    canvas = painted(rising, falling)
    assert dots(canvas) == dots(painted(rising)) | dots(painted(falling))
    assert set(canvas.ink.flat) == {"", "a", "b", "b+a"}


def test_marks_cover_curves_which_cover_guide_lines():
    layers = Marks([0.1], [0.5], "a", "●"), Line([0, 0.5], [0.5, 0.5], "b"), GuideLine("c", "─", y=0.5)
    assert text(painted(*layers, size=(5, 1), glyphs=ASCII)) == ["●++──"]
    assert text(painted(GuideLine("c", "─", y=1.1), size=(5, 1))) == ["     "]


def test_a_step_line_turns_its_corners_and_stays_on_the_chart():
    stairs = StepLine([-np.inf, 0.3, 0.3, 0.31, 0.31, 0.9, 0.9], [0.9, 0.9, 0.5, 0.5, 0.3, 0.3, -7], "a")
    assert text(painted(stairs, size=(5, 5))) == ["─╮   ", " │   ", " │   ", " ╰──╮", "    │"]


def test_marks_beyond_an_edge_stay_on_it_as_arrows():
    marks = Marks([-1, np.inf, 0.5, 0.5, 0.5, np.nan], [0.5, 0.5, -1, 1e300, 0.5, 0.1], "a", "●", arrows=True)
    assert text(painted(marks, size=(3, 3))) == [" ▴ ", "◂●▸", " ▾ "]


def test_hundreds_of_layers_keep_their_inks_on_a_canvas_larger_than_the_terminal():
    layers = [Marks([(index + 0.5) / 600], [0.5], str(index), "●") for index in range(600)]
    assert painted(*layers, size=(600, 1)).ink[0].tolist() == [str(index) for index in range(600)]


@pytest.mark.parametrize("high", [1e-300, 1e300, 1.7e308])
def test_a_curve_looks_the_same_at_any_magnitude(high):
    x, y = np.array([0.01, 0.41, 0.99]), np.array([0.11, 0.93, 0.32])
    axis = Axis(0, high)
    assert text(painted(Line(x * high, y * high, "a"), x=axis, y=axis)) == text(painted(Line(x, y, "a")))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=6), st.floats(), st.floats(), sizes, terminals)
@example([(0.5, 0.5)], np.inf, 0.0, (1, 1), ASCII)
def test_no_values_or_limits_make_plotext_raise_or_hang(points, low, high, size, glyphs):
    x, y = np.reshape(points, (-1, 2)).T
    curves = [Line(x, y, "a", stroke) for stroke in ("thick", "dashed", "faint")]
    others = [StepLine(x, y, "a"), Marks(x, y, "a", "●", arrows=True), GuideLine("a", "│", x=low)]
    for axis in Axis(low, high), Axis(low, low), Axis(low, high, log=True):
        painted(*curves, *others, x=axis, size=size, glyphs=glyphs)


def test_threads_do_not_draw_on_each_others_charts():
    def picture(index):
        x = np.linspace(0, 1, 200)
        return text(painted(Line(x, np.sin(index * x) ** 2, "a"), size=(60 + index, 20)))

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(picture, range(40)))
    assert together == [picture(index) for index in range(40)]

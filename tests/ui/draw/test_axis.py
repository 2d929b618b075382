"""Tick labels, read off the drawn chart as a person reads them."""

import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from botui.ui.draw.axis import MIN_LOG_RATIO, Axis, place_ticks, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Heat, Line, Marks
from botui.ui.draw.text import HEAT_SHADES, Glyphs
from tests.ui.draw.reading import UNIT, cell_at, lines

linear = st.builds(
    lambda low, share: Axis(low, low + share * max(abs(low), 1)), st.floats(-1e12, 1e12), st.floats(1e-9, 1e3)
)
whole = st.builds(lambda low, more: Axis(low, low + more, integer=True), st.integers(-999, 999), st.integers(1, 10**6))
log = st.builds(
    lambda low, ratio: Axis(low, low * ratio, log=True), st.floats(1e-12, 1e6), st.floats(MIN_LOG_RATIO, 1e9)
)
axes = linear | whole | log


def x_labels(drawn):
    """The labels of a drawn chart's x axis, by the column of their middle."""
    return {(match.start() + match.end() - 1) // 2: match[0] for match in re.finditer(r"[^\s─└]+", drawn[-1])}


def y_labels(drawn):
    """The labels of a drawn chart's y axis, by their line from the top."""
    return {line: text.partition("┤")[0].strip() for line, text in enumerate(drawn) if "┤" in text}


@given(axes, st.integers(60, 250))
@example(Axis(661, 901373, integer=True), 90)  # with one more label, all would have exponents
def test_x_labels_are_evenly_spaced_and_under_their_values(axis, width):
    labels = x_labels(lines(Chart(axis, UNIT, ()), width))
    assert len(labels) >= 2 and len(set(np.diff(list(labels)))) == 1
    marks = Marks([float(label) for label in labels.values()], [0.5] * len(labels), "a", "●")
    (marked,) = (line for line in lines(Chart(axis, UNIT, (marks,)), width) if "●" in line)
    assert [match.start() for match in re.finditer("●", marked)] == list(labels)


@given(axes, st.integers(4, 70))
def test_y_labels_are_evenly_spaced_and_level_with_their_values(axis, height):
    labels = y_labels(lines(Chart(UNIT, axis, ()), height=height))
    assert len(labels) >= 2 and len(set(np.diff(list(labels)))) == 1
    for line, label in list(labels.items())[:: len(labels) - 1]:
        # Two dots thick, a line takes the middle two of a cell's four only if it runs through the very middle.
        level = Line([0, 1], [float(label)] * 2, "a", "thick")
        assert "⠶⠶⠶" in lines(Chart(UNIT, axis, (level,)), height=height)[line]


@pytest.mark.filterwarnings("error")
@given(axes, st.integers(1, 250), st.booleans())
def test_at_any_size_the_whole_axis_shows_and_takes_most_of_the_room(axis, cells, horizontal):
    ticks = place_ticks(axis, cells, horizontal)
    low, high = ticks.axis.share([axis.low, axis.high])
    assert low > -1e-5 and high < 1 + 1e-5 and (high - low > 0.6 or cells < (50 if horizontal else 6))
    values = [float(label) for label in ticks.labels.values()]
    assert ticks.axis.share(values) * cells - 0.5 == pytest.approx(list(ticks.labels), abs=0.01)


@given(st.integers(1, 300), st.integers(40, 200), st.integers(3, 50))
def test_labels_of_options_are_evenly_spaced_and_at_their_values(count, width, height):
    axis = Axis(-0.5, count - 0.5, names=tuple(map(str, range(count))))
    for chart, read in (Chart(axis, UNIT, ()), x_labels), (Chart(UNIT, axis, ()), y_labels):
        labels = read(lines(chart, width, height))
        assert labels and len(set(np.diff(list(labels)))) <= 1
        for place, label in list(labels.items())[-1:]:
            x, y = ([int(label)], [0.5]) if read is x_labels else ([0.5], [int(label)])
            drawn = lines(Chart(chart.x, chart.y, (Marks(x, y, "a", "●"),)), width, height)
            ((line, column),) = ((i, text.index("●")) for i, text in enumerate(drawn) if "●" in text)
            assert place == (column if read is x_labels else line)


@pytest.mark.parametrize(
    ("axis", "cells", "expected"),
    [
        (Axis(0, 1), 77, "0 0.2 0.4 0.6 0.8 1"),
        (Axis(1e-5, 0.1, log=True), 77, "1e-5 1e-4 1e-3 1e-2 1e-1"),
        (Axis(16, 1024, log=True, integer=True), 77, "16 32 64 128 256 512 1024"),
        (Axis(0, 2, integer=True), 77, "0 1 2"),
        (Axis(-0.3, 0.3), 77, "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
    ],
)
def test_labels_are_round(axis, cells, expected):
    assert " ".join(place_ticks(axis, cells, horizontal=True).labels.values()) == expected


@pytest.mark.parametrize("height", [8, 13, 20, 31])
def test_a_map_and_its_scale_are_level_with_their_labels(height):
    scale = Axis(0, 15)
    heat = Heat(np.linspace(0, 15, 600)[:, None], scale)
    rows = Chart(UNIT, scale, (heat,)).draw(60, height, Glyphs())[:-1]
    labelled = [(row[0].text.strip(" ┤"), cell_at(row, 20)) for row in rows if "┤" in row[0].text]
    labelled += [(row[-1].text, row[-2]) for row in rows if row[-1].text.strip()]
    assert len(labelled) >= 3
    for label, cell in labelled:
        shades = [int(name[4:]) + 0.5 for name in (cell.ink, cell.paper) if name.startswith("heat")]
        assert np.mean(shades) / HEAT_SHADES == pytest.approx(float(label) / 15, abs=0.07)


def test_a_log_scale_is_not_for_a_climb_that_it_would_flatten():
    climb = np.array([1e-8, 1e-3, 0.02, 0.33, 0.6, 0.9, 1.1, 1.39, 1.4])
    assert not spans_decades(climb, -1)
    assert spans_decades(climb, 1) and spans_decades(np.geomspace(1, 1e6, 9), -1)

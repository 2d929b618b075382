"""What the tests of figures share: a plain axis, and a way to read a figure as text."""

from botui.ui.draw.axis import Axis
from botui.ui.draw.text import Glyphs

UNIT = Axis(0, 1)
ASCII = Glyphs(colour=False, unicode=False)


def lines(figure, width=47, height=11, glyphs=Glyphs()):  # noqa: B008
    """The figure's text at this size, without its colours."""
    return ["".join(span.text for span in row) for row in figure.draw(width, height, glyphs)]


def cell_at(row, column):
    """The span that covers this column of a row."""
    return [span for span in row for _ in span.text][column]

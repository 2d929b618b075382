"""Figures that consist only of text."""

from botui.ui.draw.text import TextLines
from tests.ui.draw.reading import lines


def test_output_shows_as_a_terminal_would_leave_it():
    output = "\x1b[1mone\x1b[0m\r\n10%\r50%\r100%\n\x1b]0;title\x07[b]two\n"
    assert lines(TextLines((), output)) == ["one", "100%", "[b]two"]

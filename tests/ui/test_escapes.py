"""Shorter escape codes, against what a terminal emulator makes of the long ones."""

import pyte
from hypothesis import given
from hypothesis import strategies as st
from rich.color import ColorSystem
from rich.style import Style

from botui.ui.escapes import without_repeated_colours

COLOURS = st.sampled_from([None, "red", "color(38)", "color(48)", "#300507", "#260501", "#12141a"])
STYLES = st.builds(Style, color=COLOURS, bgcolor=COLOURS, bold=st.booleans(), reverse=st.booleans())
RUNS = st.builds(
    lambda style, text: style.render(text, color_system=ColorSystem.TRUECOLOR), STYLES, st.text(" a▀", max_size=3)
)


def painted(output):
    """The cells that some output leaves, without the foreground of any plain space."""
    screen = pyte.Screen(40, 6)
    pyte.Stream(screen).feed(output + "end")
    cells = [screen.buffer[y][x] for y in range(6) for x in range(40)]
    return [cell._replace(fg="") if cell.data == " " and not cell.reverse else cell for cell in cells]


@given(st.lists(RUNS | st.sampled_from(["\n", "\x1b[2;5H", "\x1b[?25l"]), max_size=12).map("".join))
def test_the_picture_is_the_same(output):
    assert painted(without_repeated_colours(output)) == painted(output)


def test_a_colour_is_stated_only_where_it_changes_and_shows():
    runs = ("38;5;1;48;5;2", "a"), ("38;5;3;48;5;2", " "), ("38;5;1;48;5;4", "b")
    output = "".join(f"\x1b[{style}m{text}\x1b[0m" for style, text in runs)
    assert without_repeated_colours(output) == "\x1b[38;5;1;48;5;2ma \x1b[48;5;4mb\x1b[0m"

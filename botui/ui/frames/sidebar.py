"""The sidebar's box, which holds some titled sections over a few buttons.

study_sidebar.py and lesson_sidebar.py work out the sections, with the rest of a frame. `draw` fits them into the box
once its height is known.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from rich.cells import cell_len

from botui.ui.draw.text import Row, Span, box_edge, box_sides, left_and_right, shorten

Activity: TypeAlias = Literal["idle", "running", "paused"]  # what a study's runner is doing; "idle" if none is live

WIDTH = 28  # cells, with the box; app.tcss has the same number
INNER_WIDTH = WIDTH - 4  # cells inside the box and its margins
MIN_LABEL_WIDTH = 9  # cells that a label keeps when it gives way to a long value
MIN_LIST_ROWS = 2  # rows that a list keeps when it is cut short, including the one that says so
GAP_BELOW_FROM = 28  # the height in lines from which each section ends with a blank row
GAP_ABOVE_FROM = 44  # the height in lines from which each section also starts with one


@dataclass(frozen=True)
class Section:
    """One titled part of the sidebar."""

    title: str
    rows: list[Row]
    brief: dict[str, str] = field(default_factory=dict)  # the values, by label, that stay when the sidebar is folded
    is_list: bool = False  # whether the section may be cut short on a low screen
    rest_in: str = ""  # the name of the view that has the whole list, to which a cut one points
    shorter: "Section | None" = None  # the same in fewer rows, for a screen on which the sections do not all fit


def draw(sections: list[Section], buttons: list[tuple[str, str]], height: int) -> list[Row]:
    """The sections in one box of this height. The buttons, each a label and an action, go at its foot if they fit."""
    blank = box_sides([], WIDTH)
    above = [blank] if height >= GAP_ABOVE_FROM else []
    below = [blank] if height >= GAP_BELOW_FROM else []
    room = height - 1 - len(sections) * (1 + len(above) + len(below))
    rows: list[Row] = []
    for section in _shorten_lists(_shorter_forms(sections, room), room):
        rows.append(box_edge("├┤" if rows else "╭╮", [Span(section.title, bold=True)], [], WIDTH))
        rows += above + [box_sides(row, WIDTH) for row in section.rows] + below
    compact = [box_sides(row, WIDTH) for row in _button_rows(buttons)]
    spaced = [line for row in compact for line in (blank, row)]
    foot = next((layout for layout in (spaced, compact) if len(rows) + len(layout) < height), [])
    rows += [blank] * height
    return [*rows[: height - 1 - len(foot)], *foot, box_edge("╰╯", [], [], WIDTH)]


def _shorter_forms(sections: list[Section], room: int) -> list[Section]:
    """The sections with as few as possible in their shorter forms, the longest first, to fit this many rows in all."""
    while sum(len(section.rows) for section in sections) > room and any(section.shorter for section in sections):
        longest = max((section for section in sections if section.shorter), key=lambda section: len(section.rows))
        sections = [(section is longest and section.shorter) or section for section in sections]
    return sections


def _shorten_lists(sections: list[Section], room: int) -> list[Section]:
    """The sections with their lists cut to fit this many rows in all. The last gives way first."""
    excess = sum(len(section.rows) for section in sections) - room
    shortened = []
    for section in reversed(sections):
        cut = min(excess, len(section.rows) - MIN_LIST_ROWS) if section.is_list else 0
        if cut > 0:
            excess -= cut
            view = section.rest_in
            more = Span(f"… the rest in {view}", "muted", action=f"show_view('{view}')") if view else Span("…", "muted")
            section = replace(section, rows=[*section.rows[: -cut - 1], [more]])
        shortened.append(section)
    return shortened[::-1]


def _button_rows(buttons: list[tuple[str, str]]) -> list[Row]:
    """Buttons, each given as a label and an action, laid out two to a row."""
    width = (INNER_WIDTH - 2) // 2
    spans = [Span(label.center(width), "text", "surface", action=action) for label, action in buttons]
    pairs = (spans[first : first + 2] for first in range(0, len(spans), 2))
    return [[pair[0], Span("  "), pair[1]] if len(pair) == 2 else pair for pair in pairs]


def labelled(label: str, value: str, ink: str = "text") -> Row:
    """A row with a label at the left and a bold value at the right. If they do not fit, the label gives way first."""
    value = shorten(value, INNER_WIDTH - 1 - min(len(label), MIN_LABEL_WIDTH))
    label = shorten(label, INNER_WIDTH - 1 - cell_len(value))
    return left_and_right([Span(label, "muted")], [Span(" " + value, ink, bold=True)], INNER_WIDTH)


def right_aligned(span: Span) -> Row:
    """A row of the sidebar with only this span, at its right."""
    return left_and_right([], [span], INNER_WIDTH)

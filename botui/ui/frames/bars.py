"""The lines above and below the panels: the title, the folded sidebar and the remark."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.cells import cell_len

from botui.core.files import STUDY_SUFFIX
from botui.core.words import count
from botui.ui.draw.text import Row, Span, row_width, shorten, wrap
from botui.ui.frames.frame import Frame
from botui.ui.terminal import spelled_out
from botui.ui.views.shared.view import Remark

BRAND = " botui"  # the start of the title, which always shows
MIN_TITLE_WIDTH = 15  # cells, in fewer of which the title is only the brand
MAX_NAME_WIDTH = 24  # cells of the session's name in the title


def subtitle(frame: Frame, title_width: int) -> str:
    """What follows `BRAND` in a title of this width: as much as fits of the session's name and goal, or nothing."""
    if title_width < MIN_TITLE_WIDTH:
        return ""
    room = title_width - len(BRAND)
    return next((text for text in _subtitle_candidates(frame, title_width) if cell_len(text) <= room), "")


def _subtitle_candidates(frame: Frame, title_width: int) -> Iterator[str]:
    """The possible subtitles, from the fullest to the briefest."""
    name = frame.session.name.removesuffix(STUDY_SUFFIX)
    definition = frame.scene.state.definition
    yield f" · {shorten(name, MAX_NAME_WIDTH)} · {goal_text(frame)}  "
    if not definition.is_plain:
        counts = {"objective": len(definition.objectives), "requirement": len(definition.require)}
        counted = ", ".join(count(number, noun) for noun, number in counts.items() if number)
        yield f" · {shorten(name, MAX_NAME_WIDTH)} · {counted}  "
    name_width = title_width - len(f"{BRAND} ·  ")
    if cell_len(name) > name_width:
        name = name.partition(".")[0] or name  # a file's suffixes go first
    yield f" · {shorten(name, min(name_width, MAX_NAME_WIDTH))} "


def goal_text(frame: Frame) -> str:
    """The study's objectives and requirements in brief, such as "maximize yield, with cost <= 5".

    A plain lesson gives only its direction.
    """
    definition = frame.scene.state.definition
    if frame.scene.lesson and definition.is_plain:
        return str(definition.objectives[0].direction)
    shortened = (replace(objective, metric=shorten(objective.metric, 20)) for objective in definition.objectives)
    objectives = ", ".join(map(str, shortened))
    requirements = ", ".join(shorten(text, 40) for text in definition.require)
    if not objectives:
        return f"meet {requirements}"
    return f"{objectives}, with {requirements}" if requirements else objectives


def folded_sidebar(frame: Frame, width: int) -> Row:
    """The one line that stands in for the sidebar on a small screen, with as many of its main figures as fit."""
    row: Row = []
    for section in frame.sections:
        for label, value in section.brief.items():
            entry = [Span(f" {spelled_out(label)} " if label else " ", "muted"), Span(f"{value} ", bold=True)]
            if row_width(row + entry) <= width + 1:  # the last space may be cut off
                row += entry
    return row


def remark_rows(remark: Remark, width: int, height: int | None = None) -> list[Row]:
    """A remark wrapped to a width. If the height cuts it short, it ends in "…", since it may be a command to copy."""
    heading, text = map(spelled_out, remark)
    lines = wrap(f"{heading} · {text}" if heading else text, width - 2)
    if height and len(lines) > height:
        lines = [*lines[: height - 1], lines[height - 1] + "…"]
    first, *rest = lines
    first_row = [Span(" " + first[: len(heading)], "next", bold=True), Span(first[len(heading) :])]
    return [first_row, *([Span(" " + line)] for line in rest)]

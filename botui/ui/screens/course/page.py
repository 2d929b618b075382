"""The rows of text around a chapter's charts: the header, and on a large screen the column beside them."""

from botui.ui.draw.text import Row, Span, box_edge, box_sides, left_and_right, row_width, wrap
from botui.ui.frames.bars import BRAND
from botui.ui.views.course import CHAPTERS
from botui.ui.views.course.chapter import DONE
from botui.ui.views.course.prose import Prose
from botui.ui.views.shared.view import Remark

REMARK_LINES = 8  # lines kept for the remark in the column, so that the text below does not move


def header(current: int, done: set[int], width: int) -> Row:
    """The chapter's number and title, and if they fit, a mark for each chapter and Back and Next."""
    left = [
        Span(BRAND, "primary", bold=True),
        Span(f" · {current + 1} of {len(CHAPTERS)} · ", "muted"),
        Span(CHAPTERS[current].title, bold=True),
    ]
    back = Span(" ‹ Back ", "muted" if current else "faint", action="chapter(-1)")
    onward = " Next › " if current + 1 < len(CHAPTERS) else "  New › "
    forward = Span(onward, "truth" if current in done else "muted", bold=current in done, action="chapter(1)")
    marks = [span for index in range(len(CHAPTERS)) for span in (Span(" "), _mark(index, current, done))]
    layouts = [back, *marks, Span(" "), forward], [back, forward]
    right = next((row for row in layouts if row_width(left + row) <= width), [])
    return [span._replace(paper="surface") for span in left_and_right(left, right, width)]


def remark_rows(remark: Remark, width: int) -> list[Row]:
    """The rows of a chapter's task or its result. A remark without a heading is a flashed message, in plain text."""
    if not remark.heading:
        return [[Span(line, "next")] for line in wrap(remark.text, width)]
    heading = Span(remark.heading, "truth" if remark.heading.startswith(DONE) else "next", bold=True)
    return Prose(f"· {remark.text}", heading=heading).rows(width)


def column(current: int, done: set[int], remark: Remark, width: int, height: int) -> list[Row]:
    """A box with the chapter's text and its remark, and as far as they fit its detail and the list of chapters."""
    chapter, inner = CHAPTERS[current], width - 6
    task = remark_rows(remark, inner)
    task += [[]] * (REMARK_LINES - len(task))

    def section(name: str, rows: list[Row], corners: str = "├┤") -> list[Row]:
        edge = box_edge(corners, [Span(name, bold=True)], [], width)
        return [edge, *(box_sides([Span(" "), *row], width) for row in ([], *rows, []))]

    top = section(chapter.title, [*Prose(chapter.text).rows(inner), [], *task], "╭╮")
    top += section("In more depth", Prose(chapter.detail, "muted").rows(inner))
    foot = section("Chapters", [_contents_row(index, current, done) for index in range(len(CHAPTERS))])
    if len(top) + len(foot) >= height:
        foot = []
    top += [box_sides([], width)] * height
    return [*top[: height - 1 - len(foot)], *foot, box_edge("╰╯", [], [], width)]


def _contents_row(index: int, current: int, done: set[int]) -> Row:
    """A chapter's line in the list of chapters. A click on it goes there."""
    mark, is_current = _mark(index, current, done), index == current
    name = f" {index + 1:>2}  {CHAPTERS[index].title}"
    return [mark, Span(name, "text" if is_current else "muted", bold=is_current, action=mark.action)]


def _mark(index: int, current: int, done: set[int]) -> Span:
    """The mark that says whether a chapter is the one on show, done, or still to do. A click on it goes there."""
    glyph, ink = ("◆", "primary") if index == current else ("●", "truth") if index in done else ("·", "muted")
    return Span(glyph, ink, action=f"go_to_chapter({index})")

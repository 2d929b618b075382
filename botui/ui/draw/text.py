"""Rows of styled text, which every figure is drawn as, and the functions that measure, cut and arrange them.

Users' text can go into a span as it is, since nothing here reads markup. Widths are in cells, of which a wide character
takes two. The two figures that consist only of text, `Notice` and `TextLines`, are here too.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from rich.cells import cell_len, chop_cells, set_cell_size

from botui.core.words import last_lines, printable

HEAT_SHADES = 12  # colours in a heat map, which the theme names heat0 to heat11. More would cost bytes at every step
MAX_NOTICE_WIDTH = 60  # cells, at which a notice wraps however wide its pane is


class Span(NamedTuple):
    """A stretch of text in one style."""

    text: str
    ink: str = "text"  # the theme's name for the foreground colour; "a+b" is a blend of two colours
    paper: str = "background"  # the theme's name for the background colour
    bold: bool = False
    action: str = ""  # the Textual action that a click on the text runs


Row: TypeAlias = list[Span]  # one line of the screen, from left to right


@dataclass(frozen=True)
class Glyphs:
    """What the terminal can show. Without rich colour, shape alone has to tell things apart."""

    colour: bool = True  # whether it has 256 colours or more, and block characters to shade with
    unicode: bool = True  # whether it has characters beyond ASCII, such as braille


class Figure(Protocol):
    """Anything that can draw itself as rows of text."""

    def draw(self, width: int, height: int, glyphs: Glyphs, /) -> list[Row]:
        """The figure's rows, from the top, for a space of this many cells. The caller cuts or pads them to fit."""


@dataclass(frozen=True)
class CachedFigure:
    """A figure that is drawn anew only for another size. It may be drawn ahead, on another thread."""

    figure: Figure
    _rows: dict[tuple[int, int, Glyphs], list[Row]] = field(default_factory=dict)

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The figure's rows, which the caller must not change."""
        if (key := (width, height, glyphs)) not in self._rows:
            self._rows[key] = self.figure.draw(*key)
        return self._rows[key]


def row_width(row: Row) -> int:
    """The width of a row, in cells."""
    return sum(cell_len(span.text) for span in row)


def shorten(text: str, width: int) -> str:
    """A name on one line of at most `width` cells. "…" replaces its middle, as long names mostly differ at the ends."""
    text = _one_line(text)
    if cell_len(text) <= width:
        return text
    tail_width = max(width - 1, 0) // 2
    tail = set_cell_size(text[::-1], tail_width)[::-1].lstrip()
    return _truncate(text, width - cell_len(tail)) + tail


def _truncate(text: str, width: int) -> str:
    """The text on one line of at most `width` cells, with "…" in place of an end that does not fit."""
    text = _one_line(text)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def _one_line(text: str) -> str:
    """The text without control codes, and with spaces in place of its tabs and line breaks."""
    return text if text.isprintable() else " ".join(printable(text).expandtabs(1).splitlines())


def fit_row(row: Row, width: int, fill: Span = Span(" ")) -> Row:  # noqa: B008
    """The row at exactly `width` cells: truncated with "…", or padded on the right with `fill`."""
    fitted: Row = []
    room = width
    for span in row:
        if not span.text.isprintable() or cell_len(span.text) > room:
            span = span._replace(text=_truncate(span.text, room))
        fitted.append(span)
        room -= cell_len(span.text)
    return [*fitted, fill._replace(text=fill.text * room)]


def merge_spans(row: Row) -> Row:
    """A row that looks and acts the same in fewer spans, each of which costs some forty bytes to send."""
    merged: Row = []
    for span in row:
        last = merged[-1] if merged else None
        if last and (last.paper, last.action) == (span.paper, span.action):
            if (last.ink, last.bold) == (span.ink, span.bold) or not span.text.strip():
                span = merged.pop()._replace(text=last.text + span.text)
            elif not last.text.strip():  # a blank looks the same in any ink
                span = span._replace(text=merged.pop().text + span.text)
        merged.append(span)
    return merged


def left_and_right(left: Row, right: Row, width: int, fill: Span = Span(" ")) -> Row:  # noqa: B008
    """A row of `width` cells with one part at each end and `fill` between. The left part is truncated first."""
    left_width = max(width - row_width(right), 0)
    return fit_row([*fit_row(left, left_width, fill), *right], width, fill)


def wrap(text: str, width: int) -> list[str]:
    """The text's words in lines of at most `width` cells. A longer word is split, and no words give one empty line."""
    lines = [""]
    for word in printable(text).split():
        for piece in chop_cells(word, max(width, 2)):  # a wide character needs two cells
            if lines[-1] and cell_len(f"{lines[-1]} {piece}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def flow(phrases: list[Row], width: int) -> list[Row]:
    """Phrases in rows of at most `width` cells, two cells apart. Only one that is wider than a row is broken."""
    rows: list[Row] = []
    room = 0  # left in the last row
    for phrase in phrases:
        phrase = [span._replace(text=_one_line(span.text)) for span in phrase]
        if row_width(phrase) > width:
            rows += [[span._replace(text=line)] for span in phrase for line in wrap(span.text, width)]
            room = 0
        elif 2 + row_width(phrase) <= room:
            rows[-1] += [Span("  "), *phrase]
            room -= 2 + row_width(phrase)
        else:
            rows.append(phrase)
            room = width - row_width(phrase)
    return rows


def progress_bar(share: float, width: int, ink: str) -> Row:
    """A progress bar of `width` cells, of which this share is filled."""
    filled = round(min(max(share, 0), 1) * width)
    return [Span("━" * filled, ink), Span("─" * (width - filled), "line")]


def picker(name: str, names: Iterable[str], action: str, max_width: int = 14, ink: str = "primary") -> Row:
    """The control "‹ name ›", whose arrows can be clicked to choose the previous or the next of some names.

    It has room for the longest name, up to `max_width` cells, so that its arrows stay under the pointer. `action` has
    {} where the direction goes, which is -1 or 1.
    """
    back, forward = action.format(-1), action.format(1)
    width = min(max(map(cell_len, [name, *names])), max_width)
    text = shorten(name, width)
    chosen = Span(text.center(width + len(text) - cell_len(text)), ink, bold=True, action=forward)
    return [Span("‹ ", "muted", action=back), chosen, Span(" ›", "muted", action=forward)]


def box_edge(corners: str, left: Row, right: Row, width: int) -> Row:
    """The top or bottom edge of a box, between the two characters of `corners`, with a caption at either end.

    If the captions do not both fit, the right one is dropped, unless it can be clicked: then the left one is truncated.
    """
    left, right = ([Span(" "), *caption, Span(" ")] if caption else [] for caption in (left, right))
    room = width - 4
    has_controls = any(span.action for span in right)
    min_left_width = min(row_width(left), 4) if has_controls else row_width(left)
    if min_left_width + row_width(right) > room:
        right = []
    captions = left_and_right(left, right, room, fill=Span("─", "line"))
    return [Span(corners[0] + "─", "line"), *captions, Span("─" + corners[1], "line")]


def box_sides(row: Row, width: int) -> Row:
    """The row between the left and right sides of a box that is `width` cells wide."""
    return [Span("│ ", "line"), *fit_row(row, width - 4), Span(" │", "line")]


@dataclass(frozen=True)
class Notice:
    """A figure of a few words, for the middle of a pane that has nothing else to show."""

    text: str

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The text, wrapped and centred in both directions."""
        lines = wrap(self.text, min(width, MAX_NOTICE_WIDTH))
        top_margin: list[Row] = [[]] * ((height - len(lines)) // 2)
        return top_margin + [[Span(" " * ((width - cell_len(line)) // 2) + line, "muted")] for line in lines]


@dataclass(frozen=True)
class TextLines:
    """A figure of some paragraphs, followed by the last lines of a command's output."""

    paragraphs: tuple[Span, ...]
    output: str

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The wrapped paragraphs, then as much output as fits. The paragraphs give up to half the height to it."""
        rows = [[span._replace(text=line)] for span in self.paragraphs for line in wrap(span.text, width)]
        output_lines = [
            part for line in last_lines(self.output, height) for part in chop_cells(line.expandtabs(), max(width, 2))
        ]
        output_height = max(height - len(rows), min(len(output_lines), height // 2))
        first_shown = max(len(output_lines) - output_height, 0)
        return rows[: height - output_height] + [[Span(line, "muted")] for line in output_lines[first_shown:]]

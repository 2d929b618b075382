"""Rows of spans: what every figure is drawn as. Users' text goes in as it is, since nothing here reads markup."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

from rich.cells import cell_len, chop_cells, set_cell_size

from botui.core.words import last_lines, printable


class Span(NamedTuple):
    """`ink` and `paper` name colours of the theme. A click runs `action`."""

    text: str
    ink: str = "text"
    paper: str = "background"
    bold: bool = False
    action: str = ""


Row: TypeAlias = list[Span]


@dataclass(frozen=True)
class Glyphs:
    """What the terminal can show. Without rich colour, shape alone has to tell things apart."""

    colour: bool = True  # 256 colours or more, and block characters to shade with
    unicode: bool = True


class Figure(Protocol):
    def draw(self, width: int, height: int, glyphs: Glyphs, /) -> list[Row]: ...


def length(row: Row) -> int:
    return sum(cell_len(span.text) for span in row)


def shorten(text: str, width: int) -> str:
    """A name in at most this many cells. Its middle goes, since long names mostly differ at their ends."""
    text = _one_line(text)
    if cell_len(text) <= width:
        return text
    end = set_cell_size(text[::-1], max(width - 1, 0) // 2)[::-1].lstrip()
    return _cut(text, width - cell_len(end)) + end


def _cut(text: str, width: int) -> str:
    """One line of at most this many cells."""
    text = _one_line(text)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def _one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(printable(text).expandtabs(1).splitlines())


def fit(row: Row, width: int, fill: Span = Span(" ")) -> Row:  # noqa: B008
    """The row, cut or padded to exactly this width."""
    fitted: Row = []
    for span in row:
        if not span.text.isprintable() or cell_len(span.text) > width:
            span = span._replace(text=_cut(span.text, width))
        fitted.append(span)
        width -= cell_len(span.text)
    return [*fitted, fill._replace(text=fill.text * width)]


def apart(left: Row, right: Row, width: int, fill: Span = Span(" ")) -> Row:  # noqa: B008
    """One part at each end. The left part gives way."""
    return fit([*fit(left, max(width - length(right), 0), fill), *right], width, fill)


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for word in printable(text).split():
        for piece in chop_cells(word, max(width, 2)):
            if lines[-1] and cell_len(f"{lines[-1]} {piece}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def bar(share: float, width: int, ink: str) -> Row:
    filled = round(min(max(share, 0), 1) * width)
    return [Span("━" * filled, ink), Span("─" * (width - filled), "line")]


def picker(name: str, action: str, width: int = 14, ink: str = "primary") -> Row:
    """A name between arrows that change it. The action has {} for the direction."""
    back, forward = action.format(-1), action.format(1)
    chosen = Span(shorten(name, width), ink, bold=True, action=forward)
    return [Span("‹ ", "muted", action=back), chosen, Span(" ›", "muted", action=forward)]


def edge(corners: str, left: Row, right: Row, width: int) -> Row:
    """The top or bottom of a box, with a caption at either end."""
    rule = Span("─", "line")
    left, right = ([Span(" "), *part, Span(" ")] if part else [] for part in (left, right))
    needed = min(length(left), 4) if any(span.action for span in right) else length(left)  # a title yields to controls
    if needed + length(right) > width - 4:
        right = []
    return [Span(corners[0] + "─", "line"), *apart(left, right, width - 4, rule), Span("─" + corners[1], "line")]


def sides(row: Row, width: int) -> Row:
    return [Span("│ ", "line"), *fit(row, width - 4), Span(" │", "line")]


@dataclass(frozen=True)
class Notice:
    """A few words in the middle of a pane that has nothing else to show."""

    text: str

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        lines = wrap(self.text, min(width, 60))
        gap: list[Row] = [[]] * ((height - len(lines)) // 2)
        return gap + [[Span(" " * ((width - cell_len(line)) // 2) + line, "muted")] for line in lines]


@dataclass(frozen=True)
class TextLines:
    """Some paragraphs, then as much of the end of some output as fits."""

    paragraphs: tuple[Span, ...]
    output: str

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        rows = [[span._replace(text=line)] for span in self.paragraphs for line in wrap(span.text, width)]
        shown = last_lines(self.output, height)
        lines = [part for line in shown for part in chop_cells(line.expandtabs(), max(width, 2))]
        room = max(height - len(rows), min(len(lines), height // 2))
        return rows[: height - room] + [[Span(line, "muted")] for line in lines[max(len(lines) - room, 0) :]]

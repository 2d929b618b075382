"""A trial's results down the middle, and to either side how a neighbour's differ."""

from dataclasses import dataclass

from rich.cells import cell_len

from botui.ui.draw.text import Glyphs, Row, Span, apart, fit, length, shorten

NAME_WIDTH = 8, 24  # the least to which a name gives way, and the most that it gets


@dataclass(frozen=True)
class Difference:
    text: Span
    share: str = ""  # of the result, which shows where there is room

    def row(self, with_share: bool) -> Row:
        return [self.text, Span(f" ({self.share})" if with_share and self.share else "", "muted")]


@dataclass(frozen=True)
class SideBySideRow:
    name: str
    value: Span
    left: Difference | None
    right: Difference | None


@dataclass(frozen=True)
class SideBySide:
    headings: tuple[Span, Span, Span]
    entries: list[SideBySideRow]

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        changes = [change for entry in self.entries for change in (entry.left, entry.right) if change]
        short, long = (max((length(each.row(share)) for each in changes), default=0) + 2 for share in (False, True))
        values = max(cell_len(entry.value.text) for entry in self.entries) + 1
        names = min(max(cell_len(entry.name) for entry in self.entries), NAME_WIDTH[1])
        names = min(names, max(width - 2 * short - values, NAME_WIDTH[0]))
        middle = max(names + values, min(width // 4, width - 2 * short), length([self.headings[1]]))
        side = max(width - middle, 0) // 2
        gap = [Span(" " * min(max(side - (long if side >= long else short) + 2, 1), 5))]

        def line(left: Row, centre: Row, right: Row) -> Row:
            return [*apart([], left + gap, side), *fit(centre, middle), *fit(gap + right, side)]

        before, own, after = self.headings
        rows = [line([before], [Span(" " * ((middle - length([own])) // 2)), own], [after])]
        for entry in self.entries:
            left, right = (change.row(side >= long) if change else [] for change in (entry.left, entry.right))
            rows.append(line(left, apart([Span(shorten(entry.name, names), "muted")], [entry.value], middle), right))
        return rows

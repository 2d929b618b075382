"""A figure in a box, with its title and legend."""

from dataclasses import dataclass, field

from botui.ui.draw.chart import Chart
from botui.ui.draw.forest import Forest
from botui.ui.draw.text import Figure, Glyphs, Row, edge, fit, length, sides

EDGES = 8  # cells of the top of a box that its corners take, and the spaces around its two texts
SHORTEST_TITLE = 4
LOWEST = 7  # lines of a panel that is worth drawing under another


@dataclass(frozen=True)
class Panel:
    title: Row
    figure: Figure
    corner: Row = field(default_factory=list)  # at the right of the title
    caption: Row = field(default_factory=list)  # the end of the title, which is the last of it to go
    weight: int = 1  # its share of the height
    pointable: bool = False  # whether the cursor can stand on its chart
    lines: int | None = None  # of its figure, if that needs no more than these
    legend: Row = field(default_factory=list)  # of a figure that is no chart
    spare: bool = False  # whether it gives way on a low screen
    under: "Panel | None" = None  # it gets the lines that this one's figure leaves, if those are enough

    def draw(self, width: int, height: int, glyphs: Glyphs, boxed: bool = True) -> list[Row]:
        if not boxed:
            return self.figure.draw(width, height, glyphs)
        rows = self.figure.draw(width - 4, height - 2, glyphs)
        if self.under and (left := height - 2 - len(rows)) >= LOWEST:
            return self._boxed(rows, width, glyphs) + self.under.draw(width, left, glyphs)
        return self._boxed((rows + [[]] * height)[: height - 2], width, glyphs)

    def _boxed(self, rows: list[Row], width: int, glyphs: Glyphs) -> list[Row]:
        legend = self.figure.legend(width - 6, glyphs) if isinstance(self.figure, Chart | Forest) else self.legend
        top, bottom = edge("╭╮", self._title(width), self.corner, width), edge("╰╯", [], legend, width)
        return [top, *(sides(row, width) for row in rows), bottom]

    def _title(self, width: int) -> Row:
        room = width - EDGES - length(self.corner) - length(self.caption)
        if not self.caption or length(self.title) <= room:
            return self.title + self.caption
        if room > SHORTEST_TITLE:
            return fit(self.title, room) + self.caption
        return [self.caption[0]._replace(text=self.caption[0].text.lstrip()), *self.caption[1:]]

    def locate(self, column: int, line: int, width: int, height: int, boxed: bool) -> tuple[float, float] | None:
        if not (self.pointable and isinstance(self.figure, Chart)):
            return None
        return self.figure.locate(column - 2 * boxed, line - boxed, width - 4 * boxed, height - 2 * boxed)

"""A figure in a box, with its title and legend."""

from dataclasses import dataclass, field

from botui.ui.draw.plot import Chart
from botui.ui.draw.text import Figure, Glyphs, Row, edge, sides


@dataclass(frozen=True)
class Panel:
    title: Row
    figure: Figure
    corner: Row = field(default_factory=list)  # at the right of the title
    weight: int = 1  # its share of the height
    pointable: bool = False  # whether the cursor can stand on its chart

    def draw(self, width: int, height: int, glyphs: Glyphs, boxed: bool = True) -> list[Row]:
        if not boxed:
            return self.figure.draw(width, height, glyphs)
        rows = (self.figure.draw(width - 4, height - 2, glyphs) + [[]] * height)[: height - 2]
        legend = self.figure.legend(width - 6, glyphs) if isinstance(self.figure, Chart) else []
        top, bottom = edge("╭╮", self.title, self.corner, width), edge("╰╯", [], legend, width)
        return [top, *(sides(row, width) for row in rows), bottom]

    def locate(self, column: int, line: int, width: int, height: int, boxed: bool) -> tuple[float, float] | None:
        if not (self.pointable and isinstance(self.figure, Chart)):
            return None
        return self.figure.locate(column - 2 * boxed, line - boxed, width - 4 * boxed, height - 2 * boxed)

"""A table that compares a trial with its two neighbours on the Pareto front.

The trial's results run down the middle. To either side stands how a neighbour's results differ from them.
"""

from dataclasses import dataclass

from rich.cells import cell_len

from botui.ui.draw.text import Glyphs, Row, Span, fit_row, left_and_right, row_width, shorten

MIN_NAME_WIDTH = 8  # cells to which an outcome's name may be shortened to make room for the differences
MAX_NAME_WIDTH = 24  # cells for an outcome's name, however wide the table is
MAX_GAP = 5  # cells between the middle column and each side


@dataclass(frozen=True)
class Difference:
    """How a neighbour's result for one outcome differs from the trial's own."""

    text: Span
    share: str = ""  # the difference relative to the result, such as "12%", which shows where there is room

    def row(self, with_share: bool) -> Row:
        """The difference as text, followed by its relative size in brackets if that is asked for and known."""
        return [self.text, Span(f" ({self.share})" if with_share and self.share else "", "muted")]


@dataclass(frozen=True)
class ComparisonRow:
    """One outcome of the comparison: its name, the trial's result, and the difference to each neighbour, if any."""

    name: str
    value: Span
    left: Difference | None
    right: Difference | None


@dataclass(frozen=True)
class Comparison:
    """A figure with a trial's results in the middle column, and the differences to a neighbour on each side."""

    headings: tuple[Span, Span, Span]  # of the left, middle and right columns
    entries: list[ComparisonRow]

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """A row of headings, and a row for each outcome.

        If the width is too small, the percentages in brackets are dropped first, and then the names are shortened.
        """
        short_side = self._side_width(with_share=False)
        long_side = self._side_width(with_share=True)
        value_width = max(cell_len(entry.value.text) for entry in self.entries) + 1
        longest_name = max(cell_len(entry.name) for entry in self.entries)
        name_width = min(longest_name, MAX_NAME_WIDTH, max(width - 2 * short_side - value_width, MIN_NAME_WIDTH))
        left_heading, middle_heading, right_heading = self.headings
        middle_width = max(
            name_width + value_width, min(width // 4, width - 2 * short_side), row_width([middle_heading])
        )
        side_width = max(width - middle_width, 0) // 2
        with_share = side_width >= long_side
        slack = side_width - (long_side if with_share else short_side)
        gap = [Span(" " * min(max(slack + 2, 1), MAX_GAP))]

        def three_columns(left: Row, middle: Row, right: Row) -> Row:
            """One row of the table, with both sides set against the middle."""
            return [
                *left_and_right([], left + gap, side_width),
                *fit_row(middle, middle_width),
                *fit_row(gap + right, side_width),
            ]

        indent = Span(" " * ((middle_width - row_width([middle_heading])) // 2))
        rows = [three_columns([left_heading], [indent, middle_heading], [right_heading])]
        for entry in self.entries:
            left, right = (side.row(with_share) if side else [] for side in (entry.left, entry.right))
            middle = left_and_right([Span(shorten(entry.name, name_width), "muted")], [entry.value], middle_width)
            rows.append(three_columns(left, middle, right))
        return rows

    def _side_width(self, with_share: bool) -> int:
        """The cells that a side column needs for the longest difference and a gap of two."""
        differences = (side for entry in self.entries for side in (entry.left, entry.right) if side)
        return max((row_width(difference.row(with_share)) for difference in differences), default=0) + 2

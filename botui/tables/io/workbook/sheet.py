"""One sheet of a workbook as text, whichever format it came from, and the guards against a sheet that is too large."""

from dataclasses import dataclass, field
from typing import IO, TypeAlias

# The text of a formula that has no saved value. As an empty cell or a 0, it would pass for a result in progress or a
# poor one.
UNCALCULATED = "#UNCALCULATED FORMULA"
MAX_TAGS = 1_000_000  # XML tags in one row, or in all that is no row
MIN_ROW_COST = 8  # in cells, so that a million rows fit, as in a spreadsheet

NumberedRow: TypeAlias = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells


class TooLarge(Exception):
    """A workbook has more cells or XML elements than botui will read."""


@dataclass
class BoundedXml:
    """A stream of XML that refuses to give more tags than could be held in memory."""

    xml: IO[bytes]
    tags_held: int = 0  # the parser sets this to 0 whenever it lets go of the tags that it has read

    def read(self, size: int = 2**16) -> bytes:
        """The next bytes of the stream. Raises `TooLarge` if they bring too many tags."""
        chunk = self.xml.read(size)
        self.tags_held += chunk.count(b"<")
        if self.tags_held > MAX_TAGS:
            raise TooLarge
        return chunk


@dataclass
class Worksheet:
    """A sheet's cells as text, which a reader adds row by row."""

    max_cells: int  # a file of a few bytes can name a cell that is billions away
    name: str = ""
    visible: bool = True
    height: int = 0
    width: int = 0
    cells_listed: int = 0  # how many cells the file has listed so far, empty ones too
    cells: dict[int, list[str]] = field(default_factory=dict)  # by the row's number
    hidden_rows: set[int] = field(default_factory=set)
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # the top row, the bottom row and the column

    def grow_to(self, height: int, width: int) -> None:
        """Make the sheet at least this large. Raises `TooLarge` if it would then span too many cells."""
        self.height, self.width = max(self.height, height), max(self.width, width)
        if self.height * self.width > self.max_cells:
            raise TooLarge

    def count_listed(self, cells: int) -> None:
        """Count the cells that the file lists in one row against `max_cells`, since empty ones take time too."""
        self.cells_listed += max(cells, MIN_ROW_COST)
        if self.cells_listed > self.max_cells:
            raise TooLarge

    def add_row(self, number: int, cells: list[str], hidden: bool) -> None:
        """Keep a row, unless it has no cells."""
        if number in self.cells:
            raise ValueError("a row comes twice")
        if cells:
            self.grow_to(number, len(cells))
            self.cells[number] = cells
            if hidden:
                self.hidden_rows.add(number)

    def rows(self) -> list[NumberedRow]:
        """The rows in order, all equally wide. A cell that is merged downwards holds for each of its rows."""
        for cells in self.cells.values():
            cells += [""] * (self.width - len(cells))
        merged_to = [0] * self.width  # the last merged row, by column; only a damaged file has merges that overlap
        for top, bottom, column in sorted(self.merges):
            if top in self.cells and column < self.width and top > merged_to[column]:
                merged_to[column] = min(bottom, self.height)
                for row in self.cells.keys() & range(top, merged_to[column] + 1):
                    self.cells[row][column] = self.cells[top][column]
        return sorted(self.cells.items())

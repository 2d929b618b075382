"""One sheet of a workbook as text, whichever format it came from."""

from dataclasses import dataclass, field
from typing import IO, TypeAlias

UNCALCULATED = "#UNCALCULATED FORMULA"  # as an empty cell or a 0, it would pass for a result in progress or a poor one
MAX_TAGS = 1_000_000  # in one row, or in all that is no row
ROW_COST = 8  # in cells, so that a million rows fit, as in a spreadsheet

Row: TypeAlias = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells


class TooLarge(Exception):
    """A sheet spans more cells than it has room for."""


@dataclass
class Part:
    """A file of the archive, to be parsed as a stream. It refuses to give more tags than could be held in memory."""

    xml: IO[bytes]
    tags: int = 0  # since the reader last said that it had let go of them

    def read(self, size: int = 2**16) -> bytes:
        chunk = self.xml.read(size)
        self.tags += chunk.count(b"<")
        if self.tags > MAX_TAGS:
            raise TooLarge
        return chunk


@dataclass
class Sheet:
    room: int  # in cells: a file of a few bytes can name a cell that is billions away
    name: str = ""
    visible: bool = True
    height: int = 0
    width: int = 0
    listed: int = 0
    cells: dict[int, list[str]] = field(default_factory=dict)  # by the row's number
    hidden: set[int] = field(default_factory=set)
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # the top row, the bottom row and the column

    def reach(self, height: int, width: int) -> None:
        self.height, self.width = max(self.height, height), max(self.width, width)
        if self.height * self.width > self.room:
            raise TooLarge

    def spend(self, cells: int) -> None:
        """Count the cells that a file lists, since empty ones take time too."""
        self.listed += max(cells, ROW_COST)
        if self.listed > self.room:
            raise TooLarge

    def add(self, row: int, cells: list[str], hidden: bool) -> None:
        if row in self.cells:
            raise ValueError("a row comes twice")
        if cells:
            self.reach(row, len(cells))
            self.cells[row] = cells
            if hidden:
                self.hidden.add(row)

    def rows(self) -> list[Row]:
        """All are equally wide, and a cell that is merged downwards holds for each of its rows."""
        for cells in self.cells.values():
            cells += [""] * (self.width - len(cells))
        merged = [0] * self.width  # down to which row, by column; only a damaged file has merges that overlap
        for top, bottom, column in sorted(self.merges):
            if top in self.cells and column < self.width and top > merged[column]:
                merged[column] = min(bottom, self.height)
                for row in self.cells.keys() & range(top, merged[column] + 1):
                    self.cells[row][column] = self.cells[top][column]
        return sorted(self.cells.items())

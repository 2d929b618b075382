"""Tables and helpers that several files of these tests share."""

import numpy as np
import openpyxl
from msgspec.structs import replace
from odf import opendocument, table, text

from tests.stores import public

# Values for inputs that are unrelated to each other.
X = [30, 45, 110, 72, 58, 91]
_rng = np.random.default_rng(0)
A = _rng.uniform(10, 90, 12).round(1)
B = _rng.uniform(1, 5, 12).round(2)

# One table as values and as plain CSV. Other ways to save it must mean the same.
ROWS = [
    ["solvent", "T (°C)", "loading", "speed", "yield"],
    ["THF", -10, 0.5, 950, 12.5],
    ["Éther", 60, 1.125, 1200, 45],
    ["None", 75, 2.5, 2500, 33.25],
    ["THF", 100, 1, 1800, 61.8],
]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
HEADER, BODY = CLEAN.split("\n", 1)


def sheet(**columns):
    """CSV text with these columns. The column `y` is called "yield", and is made up and put last if it is not given."""
    count = len(next(iter(columns.values())))
    columns.setdefault("y", [i * 7 % 11 + 0.5 for i in range(count)])
    rows = [["yield" if name == "y" else name for name in columns], *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def random_sheet(columns, results=None):
    """CSV text with these columns and then "yield", which is noise unless `results` are given."""
    if results is None:
        results = np.random.default_rng(1).uniform(20, 80, len(next(iter(columns.values())))).round(1)
    return sheet(**columns, y=results)


def trials_of(campaign):
    """A campaign's trials, as a `Study` shows them."""
    return public(campaign.store).trials


def meaning(campaign):
    """A campaign's definition and trials, without the trials' ids, which are the numbers of their rows."""
    state = campaign.store.state
    return state.definition, [replace(trial, id=0) for trial in state.trials.values()]


def xlsx(path, **sheets):
    """Write a workbook with these sheets, each a list of rows, and return its path."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def ods(path, rows, repeat=1):
    """Write an ods file with one sheet, in which each row and cell comes `repeat` times, and return its path."""
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="one")
    for values in rows:
        row = table.TableRow(numberrowsrepeated=repeat)
        for value in values:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            row.addElement(cell := table.TableCell(numbercolumnsrepeated=repeat, **kind))
            cell.addElement(text.P(text=str(value)))
        sheet.addElement(row)
    padding = table.TableRow(numberrowsrepeated=1_000_000)  # as LibreOffice ends a formatted sheet
    padding.addElement(table.TableCell(numbercolumnsrepeated=1024))
    sheet.addElement(padding)
    book.spreadsheet.addElement(sheet)
    book.save(path)
    return path


def cells_of(grid):
    """A grid's rows without their numbers."""
    return [row for _, row in grid.rows]

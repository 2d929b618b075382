"""An input's cells as values: numbers, or options."""

import re
from collections.abc import Iterable

from botui.core.errors import BotuiError
from botui.core.parameters import Integer, Parameter
from botui.core.values import Value
from botui.tables.columns.column import Column
from botui.tables.columns.ranges import ROWS_PER_LEVEL
from botui.tables.columns.table import Table
from botui.tables.files.cells import FORMULA_ERROR, clean, quote, spelling
from botui.tables.files.write import written

CLOCK = re.compile(r"(?:\d+ days?, )?\d+(?::[0-5]\d){1,2}")  # so is the ratio 1:20, hence the column's name
FAILED_FORMULA = "is a formula that has failed or never run; mend it in a spreadsheet, and save the file there"
DURATION = re.compile(r"(?i)time|duration|hold|zeit|dauer|temps|tiempo|:mm|:ss")


def takes_numbers(column: Column, parameter: Parameter | None) -> bool:
    return parameter.ordered if parameter else column.numeric


def values_of(table: Table, column: Column, parameter: Parameter | None) -> list[Value]:
    """As the parameter takes them, if there is one. They may lie outside its range or options."""
    if not parameter:
        _check_kind(table, column)
    if not takes_numbers(column, parameter):
        return _options(table, column, parameter)
    numbers: dict[str, Value] = {}
    listed = {float(str(option)): option for option in parameter.options} if parameter else {}
    for text, value in table.numbers(column).items():
        if not parameter:
            numbers[text] = float(f"{value:.15g}")  # a spreadsheet's 0.1 + 0.2 is the same setting as a typed 0.3
        elif not parameter.can_hold(value):
            raise table.fault(column, text, "cannot lie on a log scale; correct it, or leave out :log")
        elif isinstance(parameter, Integer) and value.is_integer() and abs(value) < 2**63:
            numbers[text] = int(value)
        else:
            numbers[text] = listed.get(value, value)
    return [numbers[text] for text in column.texts]


def _check_kind(table: Table, column: Column) -> None:
    """Refuse to guess between numbers and options where the cells could be either."""
    lettered = [text for text, each in column.numbers.items() if each.unit]
    if column.numeric and re.fullmatch(r"[a-gi-zA-Z]", column.unit) and len(lettered) < len(column.numbers):
        way_out = "put a space before a unit, or list the options with -p"
        raise table.fault(column, lettered[0], f"could be an option or a number with a unit; {way_out}")
    is_clock = all(map(CLOCK.fullmatch, column.counts))
    is_time = is_clock and (DURATION.search(column.name) or all(text.endswith(":00") for text in column.counts))
    if is_time and (rare := [text for text, count in column.counts.items() if count < ROWS_PER_LEVEL]):
        way_out = "write a number such as 90 min, or leave the column out with --ignore"
        raise table.fault(column, rare[0], f"is a time as a clock shows it; {way_out}")


def _options(table: Table, column: Column, choice: Parameter | None) -> list[Value]:
    options = {clean(choice.spell(option)): option for option in choice.options} if choice else {}
    given, used = _by_spelling(options), _by_spelling(column.counts)

    def option(text: str) -> Value:
        matches = [text] if text in options else given.get(spelling(text), [])
        if not matches and FORMULA_ERROR.fullmatch(text):
            raise table.fault(column, text, FAILED_FORMULA)
        if len(matches) > 1:
            raise table.fault(column, text, f"could be {' or '.join(map(quote, matches))}; write one of them")
        if not choice and len(spellings := used[spelling(text)]) > 1:
            rows = (table.listed([i for i, cell in enumerate(column.texts) if cell == each]) for each in spellings[:4])
            both = " and ".join(f"{quote(each)} ({where})" for each, where in zip(spellings, rows, strict=False))
            raise BotuiError(
                f"{table.path}, column {column.name!r}: {both} may be one option or two; correct the table, "
                "or list the options with -p, where one spelling merges them and both keep them apart."
            )
        return options[matches[0]] if matches else text

    exact = {written(choice, each): each for each in choice.options} if choice else {}  # as an export has them
    texts = dict(zip(column.raw, column.texts, strict=True))
    meant = {cell: exact[cell] if cell in exact else option(text) for cell, text in texts.items()}
    return [meant[cell] for cell in column.raw]


def _by_spelling(texts: Iterable[str]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for text in texts:
        groups.setdefault(spelling(text), []).append(text)
    return groups

"""Contexts: columns that are recorded but not chosen, such as the substrate or the humidity.

In the study, a context is a parameter that is fixed at its present value. So the model learns from every row, while
suggestions and the best result are those of the present context.

The present value is remembered, but circumstances change without anyone telling botui. The settings therefore keep a
count of the table's results beside it, and once `results_that_outdate` gives another count, the value is a question.
"""

from collections.abc import Iterable
from dataclasses import replace

from botui.core.errors import BotuiError
from botui.core.space.parameters import Choice
from botui.tables.columns import Table, TableColumn
from botui.tables.infer.ranges import as_levels
from botui.tables.io.cells import clean, parse_cell_number, quote, spelling_key
from botui.tables.results import RowResults


def fixed_parameter(column: TableColumn, text: str) -> Choice:
    """The parameter whose only option is a context's present value, from the text that the user gave for it.

    The value is a number if the column holds numbers. Otherwise it takes the spelling of any cell that it matches.
    """
    text = clean(text)
    number = parse_cell_number(column.apply_notation(text))
    if number and number.unit in ("", column.unit.strip()) and (column.is_numeric or not column.counts):
        return as_levels([number.with_point or number.with_comma or 0.0])
    if column.is_numeric:
        unit = f" in {column.unit.strip()}" if column.unit else ""
        raise BotuiError(f"{column.name!r} holds numbers{unit}, so its context cannot be {quote(text)}; give a number.")
    alike = [cell for cell in column.counts if spelling_key(cell) == spelling_key(text)]
    return Choice([alike[0] if alike and text not in alike else text])


def results_that_outdate(column: TableColumn, text: str, outcomes: Iterable[TableColumn]) -> int:
    """The count of results that, if it changes, shows that a context's remembered value may be out of date.

    A number such as the humidity may change with any new result. A name holds until results come in under another.
    """
    may_differ = [column.is_numeric or spelling_key(cell) != spelling_key(text) for cell in column.texts]
    return sum(int((~outcome.gaps)[may_differ].sum()) for outcome in outcomes)


def with_present_context(results: RowResults, context: dict[str, Choice]) -> Table:
    """The table with the present value in each empty cell of a context, in the rows that have no result yet."""
    table = results.table
    rows = set(results.rows_without_result(results.known_in_advance))
    filled = {}
    for name, parameter in context.items():
        column, text = table.column(name), parameter.format_value(parameter.options[0])
        text = table.number_as_cell(column, text).text if parameter.ordered else text
        cells = [text if row in rows and not column.texts[row] else cell for row, cell in enumerate(column.raw)]
        filled[column] = replace(column, raw=cells)
    return replace(table, columns=[filled.get(column, column) for column in table.columns])

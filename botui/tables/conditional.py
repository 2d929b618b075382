"""A table's rows as settings, where a column with a `when` counts only in the rows that meet it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from botui.core.conditions import conditions_of
from botui.core.goals import Outcome
from botui.core.space import Params, Space, as_columns
from botui.core.values import Value
from botui.core.words import listed
from botui.tables.cells import WAITING, casefold, quote
from botui.tables.outcomes import Results
from botui.tables.table import Column, Table

NOTHING = WAITING | {"0", "none", "na", "n/a", "n.a", "nan"}  # what people write where a column does not apply


def settings_of(
    table: Table,
    space: Space,
    values: Mapping[str, Sequence[Value]],
    outcomes: Mapping[str, Outcome],
    remarks: list[str],
) -> tuple[Table, list[Params]]:
    """The table without rows that are still being planned, and each row's setting.

    `values` are those of the columns that always apply.
    """
    settings = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    if not (conditions := conditions_of(space)):
        return table, settings
    results, planned = Results(table, outcomes).rows, set[int]()
    for name, condition in conditions.items():
        column, filled, idle = table.column(name), list[int](), list[int]()
        applies = condition.holds(as_columns({each: space[each] for each in condition.names}, settings))
        for index, cell in enumerate(column.raw if table.exported else column.texts):
            if not applies[index]:
                idle += [table.rows[index]] * (casefold(cell) not in NOTHING)
            elif cell:
                filled.append(index)
            elif not results[index]:
                planned.add(index)
            else:
                rows, cells = _only(table, column, [index])
                raise rows.fault(cells, "", f"is empty, but the row has a result and {condition.text}; fill it in")
        rows, cells = _only(table, column, filled)
        for index, value in zip(filled, rows.values(cells, space[name]), strict=True):
            settings[index][name] = value
        if idle:
            remarks.append(f"Not used: {quote(name)} in {listed('row', idle)}, since it applies when {condition.text}.")
    if planned:
        remarks.append(
            f"Left out {listed('row', [table.rows[i] for i in sorted(planned)])}: no result, and inputs missing."
        )
    kept = (params for index, params in enumerate(settings) if index not in planned)
    return table.without(planned), [{name: params[name] for name in space if name in params} for params in kept]


def _only(table: Table, column: Column, indices: list[int]) -> tuple[Table, Column]:
    """Some cells of a column, and the table to read them by: it has their rows' numbers, and all its decimal marks."""
    return replace(table, rows=[table.rows[i] for i in indices]), replace(column, raw=[column.raw[i] for i in indices])

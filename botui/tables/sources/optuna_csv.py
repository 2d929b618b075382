"""Reading the table that Optuna's `trials_dataframe().to_csv()` writes.

It is laid out again as one of botui's own exports, so that --from needs nothing more to read it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from botui.core.errors import BotuiError, join_with_and
from botui.core.goals import Outcome
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Space
from botui.tables.columns import Table, TableColumn, unused_names
from botui.tables.io.cells import casefold
from botui.tables.io.write import value_as_cell

# botui's word for each of Optuna's states, and the reason that is recorded for a trial without a result.
STATES = {"complete": "done", "fail": "failed", "pruned": "stopped", "running": "pending", "waiting": "pending"}
REASONS = {"failed": "it failed in Optuna", "stopped": "it was pruned in Optuna"}

# Patterns for the names of Optuna's columns.
PARAMETER_PREFIX = "params[_ ]"
METRIC_PREFIX = "(?:values?|user[_ ]attrs)[_ ]"
CONSTRAINTS_COLUMN = "system_attrs_constraints"
UNNAMED_OBJECTIVE = re.compile(r"(?i)value|values[_ ]\d+")

TIMEDELTA = re.compile(r"(\d+) days? (\d+):(\d\d):(\d\d(?:[.,]\d+)?)")  # a duration as pandas writes it


def parameter_headings(space: Space) -> list[str]:
    """The names that Optuna gives to the columns of these parameters, by which its header is found."""
    return [f"params_{name}" for name in space]


def find_state_column(table: Table, space: Space) -> TableColumn | None:
    """The column with the trials' states if the table is Optuna's, and otherwise None.

    A table with a pruned trial is Optuna's, however its columns have been renamed.
    """
    if _columns_with_prefix(table, PARAMETER_PREFIX) and not all(map(table.find, space)):
        return next(iter(table.find("state")), None)
    inputs = {column for name in space for column in table.find(name)}
    others = [] if table.is_export else [column for column in table.columns if column not in inputs]
    return next((column for column in others if "PRUNED" in column.counts), None)


def as_export(table: Table, state_column: TableColumn, space: Space, outcomes: Mapping[str, Outcome]) -> Table:
    """Optuna's table with the columns of an export: the id, the parameters, the metrics, and how each trial ended."""
    for text in state_column.texts:
        if casefold(text) not in STATES:
            problem = f"is none of Optuna's states, which are {join_with_and([state.upper() for state in STATES])}"
            raise table.cell_error(state_column, text, problem)
    states = [STATES[casefold(text)] for text in state_column.texts]
    blank = [""] * len(states)
    inputs = _input_cells(table, space, states)
    metrics = _metric_cells(table, outcomes)
    # Optuna gives a pruned trial its last step as a value, which is no result.
    results = [
        [cell if state == "done" else "" for cell, state in zip(cells, states, strict=True)]
        for cells in metrics.values()
    ]
    bookkeeping = {
        "id": next((column.raw for column in table.find("number")), blank),
        "duration": next((list(map(_as_seconds, column.texts)) for column in table.find("duration")), blank),
        "state": states,
        "ignored": blank,
        "reason": [REASONS.get(state, "") for state in states],
    }
    names = unused_names([*metrics, *bookkeeping], inputs)
    after_inputs = list(zip(names, [*results, *bookkeeping.values()], strict=True))
    ids = after_inputs.pop(len(metrics))
    columns = [ids, *inputs.items(), *after_inputs]
    return replace(table, columns=[TableColumn(name, index, cells) for index, (name, cells) in enumerate(columns)])


def _input_cells(table: Table, space: Space, states: Sequence[str]) -> dict[str, Sequence[str]]:
    """The cells of each of Optuna's parameters, by name. Raises if one that the study always needs is missing."""
    columns = _columns_with_prefix(table, PARAMETER_PREFIX) or [column for name in space for column in table.find(name)]
    parameters = replace(table, columns=columns)
    inputs = {column.name: column.raw for column in columns}
    for name, parameter in space.items():
        is_unused = parameter.when and not parameters.find(name)  # no trial has taken its branch
        column = TableColumn(name, 0, [""] * len(states)) if is_unused else parameters.column(name)
        inputs[column.name] = _restore_blank_option(column.raw, parameter, states)
    return inputs


def _restore_blank_option(cells: Sequence[str], parameter: Parameter, states: Sequence[str]) -> list[str]:
    """The cells with the option None or "" in place of each empty one, since pandas writes those options as nothing.

    A trial in progress keeps its empty cell, as it may not have got that far.
    """
    blanks = (option for option in parameter.options if casefold(str(option)) in ("none", ""))
    blank = next((value_as_cell(parameter, option) for option in blanks), "")
    return [cell or (blank if state != "pending" else "") for cell, state in zip(cells, states, strict=True)]


def _metric_cells(table: Table, outcomes: Mapping[str, Outcome]) -> dict[str, Sequence[str]]:
    """The cells of Optuna's values, user attributes and constraints, by name and with the study's outcomes first.

    Values that have no names are taken for the study's objectives, in their order.
    """
    unnamed = [column for column in table.columns if UNNAMED_OBJECTIVE.fullmatch(column.name)]
    taken = {column.index for column in unnamed}
    # They are reversed so that a named value wins over a user attribute of the same name.
    named = [column for column in reversed(_columns_with_prefix(table, METRIC_PREFIX)) if column.index not in taken]
    renamed = [column for name in outcomes if name != "duration" for column in table.find(name)]
    constraints = _constraint_columns(table)
    if flags := [f'--require "{column.name} <= 0"' for column in constraints if column.name not in outcomes]:
        table.remarks.append(f"Optuna's constraints count here only with {' '.join(flags)}.")
    columns = {column.name: column for column in [*constraints, *named, *renamed, *unnamed]}

    metrics = replace(table, columns=list(columns.values()))
    objectives = [name for name, outcome in outcomes.items() if outcome.objective]
    missing = [name for name in objectives if not metrics.find(name)]
    if unnamed and missing:
        if len(unnamed) != len(objectives):
            names = join_with_and([column.name for column in unnamed])
            raise BotuiError(
                f"{table.path} has {names}, and the study is to optimise {join_with_and(objectives)}; "
                f"rename the column that holds {missing[0]} to values_{missing[0]}."
            )
        new_names = {column.name: name for column, name in zip(unnamed, objectives, strict=True) if name in missing}
        columns = {new_names.get(name, name): column for name, column in columns.items()}
        if len(unnamed) > 1:
            table.remarks.append(f"Took {join_with_and([f'{old} as {new}' for old, new in new_names.items()])}.")
    wanted = set(map(casefold, outcomes))
    order = sorted(columns, key=lambda name: (casefold(name) not in wanted, columns[name].index))
    return {name: columns[name].raw for name in order}


def _constraint_columns(table: Table) -> list[TableColumn]:
    """A column for each of Optuna's constraints.

    Those of `set_constraint` have names and columns already. Those of a `constraints_func` share a cell, such as
    `(0.5, -1.0)`, and become `constraint0`, `constraint1` and so on.
    """
    columns = _columns_with_prefix(table, CONSTRAINTS_COLUMN + ":")
    for shared in table.find(CONSTRAINTS_COLUMN):
        rows = [re.findall(r"[-+]?(?:\b\d[\d.]*(?:e[-+]?\d+)?|inf)", text) for text in shared.texts]
        for index, cells in enumerate(zip_longest(*rows, fillvalue="")):
            columns.append(replace(shared, name=f"constraint{index}", raw=cells))
    return columns


def _columns_with_prefix(table: Table, prefix: str) -> list[TableColumn]:
    """The columns whose names start with this pattern, each renamed to the rest of its name."""
    matches = ((column, re.fullmatch(f"(?i){prefix}(.+)", column.name)) for column in table.columns)
    return [replace(column, name=match[1]) for column, match in matches if match]


def _as_seconds(duration: str) -> str:
    """The seconds in a duration such as `0 days 00:01:02.5`, as a cell's text, or "" if it is no duration."""
    if not (parts := TIMEDELTA.fullmatch(duration)):
        return ""
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts.groups())
    return f"{((days * 24 + hours) * 60 + minutes) * 60 + seconds:.6f}"

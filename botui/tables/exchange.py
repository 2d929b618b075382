"""A study's trials as a table.

The table of Optuna's `trials_dataframe().to_csv()`, laid out again as an export.

--from: a table, an export, Optuna's table or another study, as rows for a study that has its definition already.
"""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from msgspec import structs

from botui.core.errors import BotuiError, series
from botui.core.goals import UNNAMED, Outcome
from botui.core.space.parameters import Parameter, Real
from botui.core.space.settings import Params, Space, including
from botui.core.space.spec import write_list
from botui.core.state import State
from botui.journal import is_study
from botui.study import ImportedRow, ImportedTable, Store, records, retold
from botui.tables.columns import BOOKKEEPING, Table, TableColumn, load
from botui.tables.io.cells import casefold, clean, guard, quote
from botui.tables.io.write import as_cells, as_csv, written
from botui.tables.rows import MAX_IN_PROGRESS, Results, tidy
from botui.tables.settings import recall
from botui.tables.trials import as_rows, outside, settings_of

ANY_NUMBER = Real(0, 1)  # to spell one by
SPELT = {True: "yes", False: "no", None: ""}


def export(state: State) -> str:
    """Every trial as CSV: the rows of `records.rows`, spelt so that they read back exactly."""
    return as_csv(exported_rows(state))


def exported_rows(state: State) -> Iterator[list[str]]:
    metrics = records.metrics_of(state)
    yield list(map(guard, records.header(state, clean)))
    for record in records.records(state):
        trial = record.trial
        cells = {name: _number(value) for name, value in record.metrics.items()}
        yield [
            str(trial.id),
            *as_cells(state.known_space, trial.params),
            *(cells.get(name, "") for name in metrics),
            *("" if each is None else _number(each) for each in record.last_step),
            *(SPELT[each] for each in record.standing),
            "" if trial.duration is None else _number(trial.duration),
            trial.state,
            "yes" if trial.ignored else "",
            guard(trial.reason or ""),
            guard(write_list(records.failures(state, trial))),
        ]


def _number(value: float) -> str:
    return written(ANY_NUMBER, value)


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each name, with underscores until no other column has it."""
    return records.free_names(names, taken, clean)


STATES = {"complete": "done", "fail": "failed", "pruned": "stopped", "running": "pending", "waiting": "pending"}
REASONS = {"failed": "it failed in Optuna", "stopped": "it was pruned in Optuna"}
PARAMETER = "params[_ ]"
METRIC = "(?:values?|user[_ ]attrs)[_ ]"
CONSTRAINTS = "system_attrs_constraints"
VALUE = re.compile(r"(?i)value|values[_ ]\d+")  # an objective that has no name
DURATION = re.compile(r"(\d+) days? (\d+):(\d\d):(\d\d(?:[.,]\d+)?)")


def header(space: Space) -> list[str]:
    """Names by which to find its first row."""
    return [f"params_{name}" for name in space]


def state_column(table: Table, space: Space) -> TableColumn | None:
    """If the table is Optuna's. One with a pruned trial is, however its columns have been renamed."""
    if _named(table, PARAMETER) and not all(map(table.find, space)):
        return next(iter(table.find("state")), None)
    inputs = {column for name in space for column in table.find(name)}
    others = [] if table.exported else [column for column in table.columns if column not in inputs]
    return next((column for column in others if "PRUNED" in column.counts), None)


def as_export(table: Table, column: TableColumn, space: Space, outcomes: Mapping[str, Outcome]) -> Table:
    """`column` holds the states."""
    for text in column.texts:
        if casefold(text) not in STATES:
            raise table.fault(
                column, text, f"is none of Optuna's states, which are {series([*map(str.upper, STATES)])}"
            )
    states, empty = [STATES[casefold(text)] for text in column.texts], [""] * len(table.rows)

    params = replace(table, columns=_named(table, PARAMETER) or [each for name in space for each in table.find(name)])
    inputs = {column.name: column.raw for column in params.columns}
    for name, parameter in space.items():
        is_unused = parameter.when and not params.find(name)  # no trial has taken its branch
        found = TableColumn(name, 0, empty) if is_unused else params.column(name)
        inputs[found.name] = _spelt(found.raw, parameter, states)

    results = _results(table, outcomes)
    rest = [
        *(_if_complete(cells, states) for cells in results.values()),
        next((column.raw for column in table.find("number")), empty),
        next((list(map(_seconds, column.texts)) for column in table.find("duration")), empty),
        states,
        empty,
        [REASONS.get(state, "") for state in states],
    ]
    names = free_names([*results, "id", "duration", "state", "ignored", "reason"], inputs)
    cells = [*inputs.items(), *zip(names, rest, strict=True)]
    cells.insert(0, cells.pop(len(inputs) + len(results)))
    return replace(table, columns=[TableColumn(name, index, raw) for index, (name, raw) in enumerate(cells)])


def _named(table: Table, prefix: str) -> list[TableColumn]:
    """The columns whose names start so, by the rest of their names."""
    found = ((column, re.fullmatch(f"(?i){prefix}(.+)", column.name)) for column in table.columns)
    return [replace(column, name=match[1]) for column, match in found if match]


def _results(table: Table, outcomes: Mapping[str, Outcome]) -> dict[str, Sequence[str]]:
    """By name, the outcomes first. Values that have no names are the study's objectives, in their order."""
    values = [column for column in table.columns if VALUE.fullmatch(column.name)]
    taken = {column.index for column in values}
    named = [column for column in reversed(_named(table, METRIC)) if column.index not in taken]
    renamed = [column for name in outcomes if name != "duration" for column in table.find(name)]
    constraints = _constraints(table)
    if free := [f'--require "{each.name} <= 0"' for each in constraints if each.name not in outcomes]:
        table.remarks.append(f"Optuna's constraints count here only with {' '.join(free)}.")
    columns = {
        column.name: column for column in [*constraints, *named, *renamed, *values]
    }  # a named value wins over an attribute
    known = replace(table, columns=list(columns.values()))
    objectives = [name for name, outcome in outcomes.items() if outcome.objective]
    missing = [name for name in objectives if not known.find(name)]
    if values and missing:
        if len(values) != len(objectives):
            names = series([column.name for column in values])
            raise BotuiError(
                f"{table.path} has {names}, and the study is to optimise {series(objectives)}; "
                f"rename the column that holds {missing[0]} to values_{missing[0]}."
            )
        meant = {column.name: name for column, name in zip(values, objectives, strict=True) if name in missing}
        columns = {meant.get(name, name): column for name, column in columns.items()}
        if len(values) > 1:
            table.remarks.append(f"Took {series([f'{old} as {new}' for old, new in meant.items()])}.")
    wanted = set(map(casefold, outcomes))
    order = sorted(columns, key=lambda name: (casefold(name) not in wanted, columns[name].index))
    return {name: columns[name].raw for name in order}


def _constraints(table: Table) -> list[TableColumn]:
    """Those of `set_constraint` have names and columns. Those of a `constraints_func` share a cell: (0.5, -1.0)."""
    found = _named(table, CONSTRAINTS + ":")
    for column in table.find(CONSTRAINTS):
        lists = [re.findall(r"[-+]?(?:\b\d[\d.]*(?:e[-+]?\d+)?|inf)", text) for text in column.texts]
        for index, cells in enumerate(zip_longest(*lists, fillvalue="")):
            found.append(replace(column, name=f"constraint{index}", raw=cells))
    return found


def _if_complete(cells: Sequence[str], states: Sequence[str]) -> list[str]:
    """Optuna gives a pruned trial its last step as a value, which is no result."""
    return [cell if state == "done" else "" for cell, state in zip(cells, states, strict=True)]


def _spelt(cells: Sequence[str], parameter: Parameter, states: Sequence[str]) -> Sequence[str]:
    """pandas leaves a cell empty for the options None and "" too. A trial in progress may not have got that far."""
    blank = next((written(parameter, each) for each in parameter.options if casefold(str(each)) in ("none", "")), "")
    return [cell or (blank if state != "pending" else "") for cell, state in zip(cells, states, strict=True)]


def _seconds(duration: str) -> str:
    if not (parts := DURATION.fullmatch(duration)):
        return ""
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts.groups())
    return f"{((days * 24 + hours) * 60 + minutes) * 60 + seconds:.6f}"


def read_source(
    path: str, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params] = ()
) -> ImportedTable:
    """It may have options that only the study's `earlier` settings have. Remarks go to the log."""
    if is_study(path):
        state = Store.open(path).state
        table = _of_study(path, state, outcomes)
        rows = [_in_full(row, state, outcomes) for row in _rows(table, space, outcomes, earlier)]
    else:
        said = recall(path)  # what `suggest` has been told on how to read it
        table = load(path, [*space, *outcomes, *header(space)], said.sheet, said.encoding, said.read)
        if states := state_column(table, space):
            table = as_export(table, states, space, outcomes)
        rows = [replace(row, ignored=None) if states else row for row in _rows(table, space, outcomes, earlier)]
    for remark in table.remarks:
        logging.getLogger("botui").warning("%s: %s", path, remark)
    return ImportedTable(path, str(Path(path).resolve()).encode(errors="replace").decode(), rows)


def _of_study(path: str, state: State, outcomes: Mapping[str, Outcome]) -> Table:
    """Its export. A row's number is the trial's id."""
    names, cells = _named_objective(state, outcomes), enumerate(zip(*exported_rows(state), strict=True))
    columns = [TableColumn(clean(names.get(name, name)), index, raw) for index, (name, *raw) in cells]
    return Table(path, columns, list(state.trials), separator=",").with_failures()


def _in_full(row: ImportedRow, state: State, outcomes: Mapping[str, Outcome]) -> ImportedRow:
    """With what an export leaves out: how the trial ended, and its curve."""
    if not row.told or row.state != (trial := state.trials[row.number]).state:
        return row
    told = retold(trial, metrics=row.told.metrics, lacking=row.told.lacking, forms={}, transcript=())
    first = next(iter(state.outcomes))
    if state.has_curve(trial) and next(iter(outcomes)) == _named_objective(state, outcomes).get(first, first):
        values = tuple(None if math.isnan(value) else value for value in trial.curve)
        told = structs.replace(told, steps=tuple(trial.steps), values=values)
    return replace(row, told=told)


def _named_objective(state: State, outcomes: Mapping[str, Outcome]) -> dict[str, str]:
    """A study from Python may have no name for its one objective, which then goes by that of the importing study."""
    ours, theirs = [each.objective for each in outcomes.values() if each.objective], state.definition.objectives
    is_same = len(ours) == 1 and theirs == (structs.replace(ours[0], metric=UNNAMED),) and UNNAMED not in state.space
    return {UNNAMED: ours[0].metric} if is_same and ours[0].metric not in records.metrics_of(state) else {}


def _rows(table: Table, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params]) -> list[ImportedRow]:
    present = _outcome_columns(table, space, outcomes)
    table = _without_candidates(Results(tidy(table, present, space), present))
    table, _, settings = settings_of(table, including(space, earlier), present, has_read=False)
    results = Results(table, present)
    used = {*map(table.column, space), *results.columns.values()}
    durations = [column for column in table.exported_as("duration")[-1:] if column not in used]
    own = [*durations, *table.exported_as(*records.STANDING, *records.LAST_STEP)]
    others = [column for column in _other_metrics(results, space) if column not in own]
    used.update(others, own, table.bookkeeping)
    if unused := [column.name for column in table.columns if column.counts and column not in used]:
        table.remarks.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(map(quote, unused))}.")
    table.remarks.extend([*outside(table, space, settings), *results.gaps(), *results.units()])
    rows = as_rows(results, settings, others)
    for column in durations:
        seconds = zip(rows, map(table.numbers(column).get, column.texts), strict=True)
        rows = [replace(row, told=row.told and structs.replace(row.told, duration=each)) for row, each in seconds]
    if in_progress := [index for index, row in enumerate(rows) if not row.told]:
        table.remarks.append(f"No result yet in {table.listed(in_progress)}: taken as in progress.")
    return rows


def _outcome_columns(table: Table, space: Space, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """By the name of the column. A table needs one at least, and may get the others later."""
    wanted = dict(zip(free_names(outcomes, space), outcomes.values(), strict=True))
    if not (present := {name: outcome for name, outcome in wanted.items() if table.find(name)}):
        table.column(next(iter(wanted)))  # raises, with the nearest name
    table.remarks.extend(
        f"No column is called {name!r}, so every row lacks it." for name in wanted if name not in present
    )
    return present


def _without_candidates(results: Results) -> Table:
    table = results.table
    if results.untried:
        way_out = "write 'running' in those that have been tried"
        table = table.without(
            results.untried, f"with {results.untried_have}, they look like a list to pick from; {way_out}"
        )
    waiting = Results(table, results.outcomes).waiting()
    is_list = len(waiting) > MAX_IN_PROGRESS and not table.exported
    return table.without(waiting, "too many to be in progress") if is_list else table


def _other_metrics(results: Results, space: Space) -> list[TableColumn]:
    """In an export, what follows the parameters and an outcome. Anything earlier may be a dropped parameter."""
    table, outcomes = results.table, results.columns.values()
    start = max(min(column.index for column in outcomes), *(table.column(name).index for name in space))
    later = [column for column in table.columns[: -len(BOOKKEEPING)] if column.index > start]
    return [column for column in later if column.numeric and column not in outcomes] if table.exported else []

"""A study's trials as a table, and a table as the first trials of a study."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from botui.core.events import MARKED_FAILED, Asked, Event, Ignored, Told
from botui.core.space import Choice, Parameter, Params, Real, Space, Value, allows
from botui.core.state import State
from botui.tables.cells import clean, fold, guard, name_rows, quote
from botui.tables.table import BOOKKEEPING, Column, Result, Table, load
from botui.tables.tidy import complete, tidy
from botui.tables.write import as_csv, written

MOST_IN_PROGRESS = 100


def export(state: State) -> str:
    """Every trial as CSV: id, parameters, the objective, other metrics, state, ignored, reason."""
    metric, trials = state.objective.metric, state.trials.values()
    others = list(dict.fromkeys(name for trial in trials for name in trial.metrics if name != metric))
    header = list(state.space)
    for name in (metric, *others, "id", *BOOKKEEPING):
        header.append(free_name(name, header))
    header.insert(0, header.pop(-1 - len(BOOKKEEPING)))
    rows, number = [list(map(guard, header))], Real(0, 1)
    for trial in trials:
        result = "failed" if trial.state == "failed" else "" if trial.value is None else written(number, trial.value)
        rows.append([
            str(trial.id),
            *(written(parameter, trial.params[name]) for name, parameter in state.space.items()),
            result,
            *(written(number, trial.metrics[name]) if name in trial.metrics else "" for name in others),
            trial.state,
            "yes" if trial.ignored else "",
            guard(trial.reason or ""),
        ])  # fmt: skip
    return as_csv(rows)


def history(path: str, space: Space, metric: str) -> list[Event]:
    """A table's rows as trials with ids from 0. Remarks go to the log."""
    remarks: list[str] = []
    table = load(path, [*space, metric])
    objective = free_name(metric, space)
    table = complete(tidy(table, table.column(objective), remarks, space, space), space, objective, remarks)
    waiting = [index for index, result in enumerate(table.results(table.column(objective))) if result is None]
    if len(waiting) > MOST_IN_PROGRESS and not table.exported:
        remarks.append(f"Left out {name_rows([table.rows[i] for i in waiting])}: too many to be in progress.")
        table = table.without(waiting)
    columns = {name: table.column(name) for name in space}
    values = {name: table.values(columns[name], parameter) for name, parameter in space.items()}
    results = table.results(table.column(objective))
    used = {*columns.values(), table.column(objective)}
    others = _other_metrics(table, used)
    if unused := [c.name for c in table.columns if c.counts and c not in {*used, *others, *_bookkeeping(table)}]:
        remarks.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(map(quote, unused))}.")
    for name, parameter in space.items():
        remarks += outside(table, columns[name], parameter, values[name])
    events = trial_events(table, metric, as_params(values), results, others)
    ended = {event.id for event in events if isinstance(event, Told)}
    if rows := [row for index, row in enumerate(table.rows) if index not in ended]:
        remarks.append(f"No result yet in {name_rows(rows)}: taken as in progress.")
    for remark in remarks:
        logging.getLogger("botui").warning("%s: %s", path, remark)
    return list(events)


def as_params(values: Mapping[str, Sequence[Value]]) -> list[Params]:
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def trial_events(
    table: Table, metric: str, settings: Sequence[Params], results: Sequence[Result], others: Iterable[Column] = ()
) -> list[Asked | Told | Ignored]:
    """Each row as a trial whose id is the row's index."""
    blank = [""] * len(table.rows)
    states, ignored, reasons = [column.raw for column in _bookkeeping(table)[1:]] or [blank] * 3
    measured = {column.name: (table.numbers(column), column.texts) for column in others}
    events: list[Asked | Told | Ignored] = []
    for index, (params, result) in enumerate(zip(settings, results, strict=True)):
        events.append(Asked(index, params, "added"))
        metrics = {name: found[texts[index]] for name, (found, texts) in measured.items() if texts[index] in found}
        if isinstance(result, float):
            events.append(Told(index, {metric: result} | metrics))
        elif result is not None or states[index] == "failed":
            reason = reasons[index][1:] if guard(reasons[index][1:]) == reasons[index] else reasons[index]
            events.append(Told(index, metrics, reason or MARKED_FAILED))
        if fold(ignored[index]) not in ("", "no", "false", "0"):
            events.append(Ignored(index, True))
    return events


def outside(table: Table, column: Column, parameter: Parameter, values: Sequence[Value]) -> list[str]:
    """A remark on the values that a parameter would never propose, if there are any."""
    strays = {text: None for text, value in zip(column.texts, values, strict=True) if not allows(parameter, value)}
    if not strays:
        return []
    listed = ", ".join(map(quote, list(strays)[:3])) + " and others" * (len(strays) > 3)
    kind = "options" if isinstance(parameter, Choice) else "range"
    return [f"Outside the {kind} of {column.name}, so used only as data: {listed} ({table.rows_with(column, strays)})."]


def _bookkeeping(table: Table) -> list[Column]:
    return [table.columns[0], *table.columns[-len(BOOKKEEPING) :]] if table.exported else []


def _other_metrics(table: Table, used: set[Column]) -> list[Column]:
    """In an export, what follows the parameters and the first metric. Anything earlier may be a dropped parameter."""
    last = max(column.index for column in used)
    return [c for c in table.columns[: -len(BOOKKEEPING)] if c.index > last and c.numeric] if table.exported else []


def free_name(name: str, taken: Iterable[str]) -> str:
    """The name, with underscores until no other column has it."""
    names = set(map(clean, taken))
    while clean(name) in names:
        name += "_"
    return name

"""A study's trials as a table, and a table as the first trials of a study."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import MARKED_FAILED, Told
from botui.core.parameters import Integer, Real
from botui.core.space import Params, Space, including
from botui.core.spec import parse_params
from botui.core.state import State
from botui.core.words import listed
from botui.study.rows import Row, Source
from botui.tables.cells import casefold, clean, guard, quote
from botui.tables.conditional import settings_of
from botui.tables.table import BOOKKEEPING, Column, Result, Table, load
from botui.tables.tidy import complete, tidy
from botui.tables.write import as_cells, as_csv, written

MOST_IN_PROGRESS = 100


def export(state: State) -> str:
    """Every trial as CSV: id, parameters, the objective, other metrics, state, ignored, reason."""
    metric, trials = state.first.metric, state.trials.values()
    others = list(dict.fromkeys(name for trial in trials for name in trial.metrics if name != metric))
    header = list(state.space)
    for name in (metric, *others, "id", *BOOKKEEPING):
        header.append(free_name(name, header))
    header.insert(0, header.pop(-1 - len(BOOKKEEPING)))
    rows, number = [list(map(guard, header))], Real(0, 1)
    for trial in trials:
        no_result = "failed" if trial.state == "failed" else ""
        rows.append([
            str(trial.id),
            *as_cells(state.known_space, trial.params),
            written(number, state.result(trial)) if trial.state == "done" else no_result,
            *(written(number, trial.metrics[name]) if name in trial.metrics else "" for name in others),
            trial.state,
            "yes" if trial.ignored else "",
            guard(trial.reason or ""),
        ])  # fmt: skip
    return as_csv(rows)


def read_source(path: str, space: Space, metric: str, earlier: Sequence[Params] = ()) -> Source:
    """A table of --from. It may have options that only the study's `earlier` settings have. Remarks go to the log."""
    remarks: list[str] = []
    table = load(path, [*space, metric])
    objective = free_name(metric, space)
    always = [name for name, parameter in space.items() if not parameter.when]
    table = complete(tidy(table, table.column(objective), remarks, space, space), always, objective, remarks)
    waiting = [index for index, result in enumerate(table.results(table.column(objective))) if result is None]
    if len(waiting) > MOST_IN_PROGRESS and not table.exported:
        remarks.append(f"Left out {listed('row', [table.rows[i] for i in waiting])}: too many to be in progress.")
        table = table.without(waiting)
    known = including(space, earlier)
    values = {name: table.values(table.column(name), known[name]) for name in always}
    table, settings = settings_of(table, known, values, objective, remarks)
    results = table.results(table.column(objective))
    used = {*map(table.column, space), table.column(objective)}
    others = _other_metrics(table, used)
    if unused := [c.name for c in table.columns if c.counts and c not in {*used, *others, *_bookkeeping(table)}]:
        remarks.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(map(quote, unused))}.")
    remarks += outside(table, space, settings)
    rows = as_rows(table, metric, settings, results, others)
    if in_progress := [row.number for row in rows if not row.told]:
        remarks.append(f"No result yet in {listed('row', in_progress)}: taken as in progress.")
    for remark in remarks:
        logging.getLogger("botui").warning("%s: %s", path, remark)
    return Source(path, str(Path(path).resolve()).encode(errors="replace").decode(), rows)


def as_rows(
    table: Table,
    metric: str,
    settings: Sequence[Params],
    results: Sequence[Result],
    others: Iterable[Column] = (),
) -> list[Row]:
    blank = [""] * len(table.rows)
    ids, states, marks, reasons = [column.raw for column in _bookkeeping(table)] or [blank] * 4
    measured = {column.name: (table.numbers(column), column.texts) for column in others}
    rows = []
    for index, (result, params) in enumerate(zip(results, settings, strict=True)):
        metrics = {name: found[texts[index]] for name, (found, texts) in measured.items() if texts[index] in found}
        told = None
        if isinstance(result, float):
            told = Told(0, {metric: result} | metrics)
        elif result is not None or states[index] == "failed":
            reason = reasons[index][1:] if guard(reasons[index][1:]) == reasons[index] else reasons[index]
            told = Told(0, metrics, "marked", reason or MARKED_FAILED)
        ignored = casefold(marks[index]) not in ("", "no", "false", "0") if table.exported else None
        exported_id = int(ids[index]) if ids[index].isdecimal() and len(ids[index]) < 20 else None
        rows.append(Row(table.rows[index], params, told, ignored, exported_id))
    return rows


def typed_params(space: Space, texts: Mapping[str, str]) -> Params:
    """A setting that a user typed for a table, whose names go in any letter case, and whose steps are only a habit."""
    names = {casefold(name): name for name in space}
    respelt = {name if name in space else names.get(casefold(name), name): text for name, text in texts.items()}
    if len(respelt) < len(texts):
        raise BotuiError("One column has two values, in different letter case; keep one.")
    whole = {name: each for name, each in space.items() if isinstance(each, Integer)}
    loose = {name: Real(each.low, each.high, each.log, when=each.when) for name, each in whole.items()}
    return parse_params(space | loose, respelt)


def outside(table: Table, space: Space, settings: Sequence[Params]) -> Iterator[str]:
    """A remark on the values that each parameter would never propose, if there are any."""
    for name, parameter in space.items():
        column = table.column(name)
        if found := [i for i, params in enumerate(settings) if name in params and not parameter.allows(params[name])]:
            strays = list(dict.fromkeys(column.texts[index] for index in found))
            shown = ", ".join(map(quote, strays[:3])) + " and others" * (len(strays) > 3)
            kind, rows = "options" if parameter.options else "range", listed("row", [table.rows[i] for i in found])
            yield f"Outside the {kind} of {column.name}, so used only as data: {shown} ({rows})."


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

"""A study's trials as a table, and a table as the first trials of a study."""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as replace_field
from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Told
from botui.core.goals import UNNAMED, Outcome
from botui.core.parameters import Integer, Real
from botui.core.space import Params, Space, including
from botui.core.spec import parse_params
from botui.core.state import State
from botui.core.trial import Trial
from botui.core.words import listed
from botui.journal import is_study
from botui.study import Study, records
from botui.study.results import retold, vital_outcomes
from botui.study.rows import Row, Source
from botui.tables import optuna
from botui.tables.cells import casefold, clean, guard, quote
from botui.tables.conditional import settings_of
from botui.tables.outcomes import MOST_IN_PROGRESS, Results
from botui.tables.read import Dialect
from botui.tables.table import BOOKKEEPING, Column, Table, load
from botui.tables.tidy import complete, tidy
from botui.tables.write import as_cells, as_csv, written

ANY_NUMBER = Real(0, 1)  # to spell one by
YES_OR_NO = {True: "yes", False: "no", None: ""}


def export(state: State) -> str:
    """Every trial as CSV: the rows of `records.rows`, spelt so that they read back exactly."""
    return as_csv(_exported(state))


def _exported(state: State) -> Iterator[list[str]]:
    metrics, vital = records.metrics_of(state), vital_outcomes(state.definition)
    yield list(map(guard, records.header(state, clean)))
    for record in records.records(state):
        trial = record.trial
        cells = {name: _number(value) for name, value in record.metrics.items()}
        cells |= dict.fromkeys(_failures(trial, vital), "failed")
        yield [
            str(trial.id),
            *as_cells(state.known_space, trial.params),
            *(cells.get(name, "") for name in metrics),
            *(YES_OR_NO[each] for each in record.standing),
            "" if trial.duration is None else _number(trial.duration),
            trial.state,
            "yes" if trial.ignored else "",
            guard(trial.reason or ""),
        ]


def _number(value: float) -> str:
    return written(ANY_NUMBER, value)


def _failures(trial: Trial, vital: Sequence[str]) -> Sequence[str]:
    """The cells that say "failed". A trial that succeeded for earlier goals must not read back as a failure."""
    if trial.state != "done":
        return vital if trial.state == "failed" else ()
    return [name for name in trial.lacking if name not in vital or trial.metrics.keys() & vital]


def read_source(path: str, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params] = ()) -> Source:
    """A file of --from. It may have options that only the study's `earlier` settings have. Remarks go to the log."""
    remarks: list[str] = []
    rows = (_of_study if is_study(path) else _of_file)(path, space, outcomes, earlier, remarks)
    for remark in remarks:
        logging.getLogger("botui").warning("%s: %s", path, remark)
    return Source(path, str(Path(path).resolve()).encode(errors="replace").decode(), rows)


def _of_file(
    path: str, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params], remarks: list[str]
) -> list[Row]:
    table = load(path, [*space, *outcomes, *optuna.header(space)])
    if not (states := optuna.state_column(table, space)):
        return _of_table(table, space, outcomes, earlier, remarks)
    table = optuna.as_export(table, states, space, outcomes, remarks)
    return [replace_field(row, ignored=None) for row in _of_table(table, space, outcomes, earlier, remarks)]


def _of_study(
    path: str, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params], remarks: list[str]
) -> list[Row]:
    """Its export, with what that leaves out: how each trial ended, and its curve. A row's number is the trial's id."""
    state = Study.open(path).state
    names = _named_objective(state, outcomes)
    cells = enumerate(zip(*_exported(state), strict=True))
    columns = [Column(clean(names.get(name, name)), index, raw) for index, (name, *raw) in cells]
    table = Table(path, columns, list(state.trials), len(columns), Dialect(b"", "utf-8", ",", "\n", True), None)
    has_same_curves = list(outcomes)[:1] == [names.get(name, name) for name in state.outcomes][:1]

    def in_full(row: Row) -> Row:
        if not row.told or row.state != (trial := state.trials[row.number]).state:
            return row
        told = retold(trial, metrics=row.told.metrics, lacking=row.told.lacking)
        if has_same_curves and state.has_curve(trial):
            values = tuple(None if math.isnan(value) else value for value in trial.curve)
            told = replace(told, steps=tuple(trial.steps), values=values)
        return replace_field(row, told=told)

    return list(map(in_full, _of_table(table, space, outcomes, earlier, remarks)))


def _named_objective(state: State, outcomes: Mapping[str, Outcome]) -> dict[str, str]:
    """A study from Python may have no name for its one objective, which then goes by that of the importing study."""
    ours, theirs = [each.objective for each in outcomes.values() if each.objective], state.definition.objectives
    is_same = len(ours) == 1 and theirs == (replace(ours[0], metric=UNNAMED),) and UNNAMED not in state.space
    return {UNNAMED: ours[0].metric} if is_same and ours[0].metric not in records.metrics_of(state) else {}


def _of_table(
    table: Table, space: Space, outcomes: Mapping[str, Outcome], earlier: Sequence[Params], remarks: list[str]
) -> list[Row]:
    present = _outcome_columns(table, space, outcomes, remarks)
    always = [name for name, parameter in space.items() if not parameter.when]
    advice = ", or give the parameter a `when` if it does not always apply"
    table = complete(tidy(table, present, remarks, space, space), always, present, remarks, advice)
    table = _without_candidates(Results(table, present), remarks)
    known = including(space, earlier)
    values = {name: table.values(table.column(name), known[name]) for name in always}
    table, settings = settings_of(table, known, values, present, remarks)
    results = Results(table, present)
    used = {*map(table.column, space), *results.columns.values()}
    durations = durations_of(table, used)
    others = [column for column in _other_metrics(results, space) if column not in durations]
    used.update(others, durations, _bookkeeping(table), _standing(table))
    if unused := [column.name for column in table.columns if column.counts and column not in used]:
        remarks.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(map(quote, unused))}.")
    remarks += [*outside(table, space, settings), *results.gaps(), *results.units()]
    rows = as_rows(results, settings, others)
    for column in durations:
        seconds = map(table.numbers(column).get, column.texts)
        rows = [
            replace_field(row, told=row.told and replace(row.told, duration=each))
            for row, each in zip(rows, seconds, strict=True)
        ]
    if in_progress := [row.number for row in rows if not row.told]:
        remarks.append(f"No result yet in {listed('row', in_progress)}: taken as in progress.")
    return rows


def _outcome_columns(
    table: Table, space: Space, outcomes: Mapping[str, Outcome], remarks: list[str]
) -> dict[str, Outcome]:
    """By the name of the column. A table needs one at least, and may get the others later."""
    wanted = dict(zip(free_names(outcomes, space), outcomes.values(), strict=True))
    if not (present := {name: outcome for name, outcome in wanted.items() if table.find(name)}):
        table.column(next(iter(wanted)))  # raises, with the nearest name
    remarks += (f"No column is called {name!r}, so every row lacks it." for name in wanted if name not in present)
    return present


def _without_candidates(results: Results, remarks: list[str]) -> Table:
    table, left_out = results.table, results.untried
    if left_out:
        remarks.append(
            f"Left out {listed('row', [table.rows[i] for i in left_out])}: with {results.untried_have}, they look like "
            "a list to pick from; write 'running' in those that have been tried."
        )
    if len(waiting := results.waiting()) > MOST_IN_PROGRESS and not table.exported:
        remarks.append(f"Left out {listed('row', [table.rows[i] for i in waiting])}: too many to be in progress.")
        left_out = [*left_out, *waiting]
    return table.without(left_out)


def as_rows(results: Results, settings: Sequence[Params], others: Iterable[Column] = ()) -> list[Row]:
    table = results.table
    ids, states, marks, reasons = [column.raw for column in _bookkeeping(table)] or [[""] * len(table.rows)] * 4
    numbers = {column: table.numbers(column) for column in others}
    rows = []
    for index, params in enumerate(settings):
        metrics = {each.name: found[each.texts[index]] for each, found in numbers.items() if each.texts[index] in found}
        told = results.told(index, has_failed=states[index] == "failed")
        if metrics and not told and states[index] == "done":  # it was measured for other goals
            told = Told(0, {})
        reason = reasons[index][1:] if guard(reasons[index][1:]) == reasons[index] else reasons[index]
        if not told and states[index] == "stopped":
            told = Told(0, reason=reason or None, stopped=0)
        elif told and told.failure:
            told = replace(told, metrics=told.metrics | metrics, reason=reason or told.reason)
        elif told and numbers:
            lacking = (each.name for each in numbers if each.texts[index] == "failed")
            told = replace(told, metrics=told.metrics | metrics, lacking=(*told.lacking, *lacking))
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


def durations_of(table: Table, used: Collection[Column]) -> list[Column]:
    """The column of an export that holds them, if it has one."""
    last = table.columns[-len(BOOKKEEPING) - 1 : -len(BOOKKEEPING)] if table.exported else []
    return [column for column in last if casefold(column.name).strip() == "duration" and column not in used]


def _standing(table: Table) -> list[Column]:
    return (
        [c for c in table.columns if casefold(c.name).strip() in records.STANDING and not c.numeric]
        if table.exported
        else []
    )


def _other_metrics(results: Results, space: Space) -> list[Column]:
    """In an export, what follows the parameters and an outcome. Anything earlier may be a dropped parameter."""
    table, outcomes = results.table, results.columns.values()
    start = max(min(column.index for column in outcomes), *(table.column(name).index for name in space))
    later = [column for column in table.columns[: -len(BOOKKEEPING)] if column.index > start]
    return [column for column in later if column.numeric and column not in outcomes] if table.exported else []


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each name, with underscores until no other column has it."""
    return records.free_names(names, taken, clean)

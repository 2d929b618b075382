"""A table and what has been said about it, as a study."""

from dataclasses import dataclass
from typing import Any

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.formula import UnknownName
from botui.core.parameters import Parameter
from botui.core.space import Params, Space
from botui.core.words import listed
from botui.journal import Journal
from botui.study import Study, imports
from botui.study.rows import Row
from botui.tables import infer
from botui.tables.cells import RUNNING, casefold, unmistakable
from botui.tables.conditional import settings_of
from botui.tables.exchange import MOST_IN_PROGRESS, as_rows, outside
from botui.tables.settings import SUFFIX
from botui.tables.space import infer_parameter, infer_space
from botui.tables.survey import Survey
from botui.tables.table import Table
from botui.tables.tidy import complete
from botui.tables.write import written


@dataclass(frozen=True)
class Campaign:
    table: Table
    study: Study
    candidates: dict[int, Params] | None  # by row number
    understood: list[str]  # lines for the user to check

    def as_row(self, params: Params) -> list[str]:
        """A setting as the table itself would write it: in its columns, with its decimal mark and units."""
        table, cells = self.table, [""] * self.table.width
        semicolons = table.dialect is not None and table.dialect.separator == ";"
        for name, value in params.items():
            column, text = table.column(name), written(self.study.state.space[name], value)
            if not isinstance(value, str):
                marks = column.marks or table.marks
                comma = marks == {","} or (semicolons and marks != {"."})
                text = text.replace(".", "," if comma else ".")
                text = unmistakable(text) if len(marks) != 1 and (comma or semicolons) else text
                text += column.unit * all(each.unit for each in column.numbers.values())
            cells[column.index] = text
        return cells


def campaign(found: Survey, seed: int) -> Campaign:
    """A trial's id is its row's number."""
    settings, metric, remarks = found.settings, found.objective.metric, list(found.remarks)
    given = {name: each for name, each in settings.space.items() if name in found.roles.inputs}
    table, rough, measured = _read(found, given, remarks)
    results = table.results(table.column(metric))
    waiting = [index for index, result in enumerate(results) if result is None]
    if len(waiting) > MOST_IN_PROGRESS and not settings.candidates:
        raise BotuiError(
            f"{table.path} has {len(waiting):,} rows without a result, too many to be in progress; "
            "if they are the list to pick from, add --candidates."
        )
    cells = table.column(metric).texts
    unstarted = {index for index in waiting if settings.candidates and casefold(cells[index]) not in RUNNING}
    if settings.candidates and not unstarted:
        remarks.append("No row is left to pick from; --no-candidates looks beyond the list.")

    remarks += outside(table, given, measured)
    space, mixtures = infer_space(rough, measured, settings)
    for each in mixtures:
        if each.strays:
            remarks.append(
                f"Check {listed('row', [table.rows[i] for i in each.strays])}: the total is not {each.total:g}."
            )
    rows = as_rows(table, metric, measured, results)
    change = Change(space, (found.objective,), (*settings.limits, *(each.limit for each in mixtures)), seed)
    study = _study(found, change, rows)
    imports.fill(study, (row for index, row in enumerate(rows) if index not in unstarted))

    candidates = {
        row.number: row.params
        for index, row in enumerate(rows)
        if index in unstarted and all(given[name].allows(row.params[name]) for name in given.keys() & row.params)
    }
    understood = _understood(found, table, study, [i for i in waiting if i not in unstarted], len(unstarted))
    return Campaign(table, study, candidates if settings.candidates else None, [*understood, *remarks])


def _read(found: Survey, given: Space, remarks: list[str]) -> tuple[Table, Space, list[Params]]:
    """The table's experiments, a first parameter for each input, and each row's setting."""
    inputs, metric = found.roles.inputs, found.objective.metric
    always = [name for name in inputs if not (name in given and given[name].when)]
    ways_out = ", give its -p a `when` if it does not apply there, or leave the column out with --ignore"
    table = complete(found.table, always, metric, remarks, ways_out)
    values = {name: _values(table, name, given.get(name)) for name in always}
    rough = {name: given.get(name) or infer_parameter(name, values[name]) for name in inputs}
    try:
        table, settings = settings_of(table, rough, values, metric, remarks)
    except UnknownName as error:
        raise BotuiError(_explained(found, "condition", error)) from None
    return table, rough, settings


def _explained(found: Survey, kind: str, error: BotuiError) -> str:
    if isinstance(error, UnknownName) and (why := found.roles.left_out.get(error.name)):
        return f"A {kind} names {error.name!r}, which is no input ({why}); -p makes it one."
    return str(error)


def _study(found: Survey, change: Change, rows: list[Row]) -> Study:
    study = Study.over(Journal())
    try:
        study.define(change, incoming=rows)
    except BotuiError as error:
        message = _explained(found, "limit", error)
        if found.kept.limits:  # a limit that was typed weeks ago is a riddle, unless one is told where it is kept
            message = f"{message[:-1]} (earlier limits are in {found.table.path}{SUFFIX}){message[-1]}"
        raise BotuiError(message) from None
    return study


def _values(table: Table, name: str, given: Parameter | None) -> list[Any]:
    column = table.column(name)
    values: list[Any] = table.values(column, given)
    if not (given or values):
        raise BotuiError(f"The column {name!r} is empty; give its range or options, as in -p '{name}=20..80'.")
    return infer.denoised(values) if column.numeric and not given else values


def _understood(found: Survey, table: Table, study: Study, waiting: list[int], candidates: int) -> list[str]:
    state = study.state
    counts = [words.count(len(state.done), "result")]
    if state.failed:
        counts.append(f"{len(state.failed):,} failed")
    if ignored := sum(trial.ignored for trial in state.trials.values()):
        counts.append(f"{ignored:,} marked as ignored")
    if found.settings.candidates:
        counts.append(f"{candidates:,} candidates")
    if waiting:
        counts.append(f"{len(waiting)} in progress ({listed('row', [table.rows[i] for i in waiting])})")
    source = table.path + (f", sheet {table.sheet}" if table.sheet else "")
    lines = [f"{source}: {', '.join(counts)}. To {found.objective}, vary:"]
    width = min(max(map(len, state.space)), 24)
    for name, each in state.space.items():
        unit = table.column(name).unit.strip() if each.ordered else ""
        notes = f", in {unit}" * bool(unit) + f", when {each.when}" * bool(each.when)
        notes += " (as given)" * (name in found.settings.space)
        lines.append(f"  {name:<{width}}  {infer.describe(each)}{notes}")
    seen = " (as in your rows; a --where on the same sum overrules it)"
    lines += (f"Limit: {text}{seen * (text not in found.settings.limits)}" for text in state.definition.where)
    reasons: dict[str, list[str]] = {}
    for name, why in found.roles.left_out.items():
        reasons.setdefault(why, []).append(name)
    if left_out := "; ".join(f"{', '.join(names)} ({why})" for why, names in reasons.items()):
        lines.append(f"Not inputs: {left_out}. --inputs or -p overrules this.")
    return lines

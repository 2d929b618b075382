"""A table and what has been said about it, as a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, series
from botui.core.formula import UnknownName
from botui.core.goals import Outcome
from botui.core.parameters import Parameter
from botui.core.space import Params, Space, key_of
from botui.core.words import listed
from botui.engine.problem import Candidates
from botui.journal import Journal
from botui.study import Study, imports
from botui.study.rows import Row
from botui.tables import infer
from botui.tables.cells import unmistakable
from botui.tables.conditional import settings_of
from botui.tables.exchange import as_rows, outside
from botui.tables.outcomes import MOST_IN_PROGRESS, Results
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
    known: dict[int, dict[str, float]]  # by row number, the outcomes of a candidate that are known beforehand
    understood: list[str]  # lines for the user to check

    @property
    def among(self) -> Candidates | None:
        if self.candidates is None:
            return None
        known = {
            key_of(params): self.known[row] for row, params in reversed(self.candidates.items()) if self.known[row]
        }
        return Candidates(list(self.candidates.values()), known)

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
                text = column.with_unit(text) if all(each.unit for each in column.numbers.values()) else text
            cells[column.index] = text
        return cells


def campaign(found: Survey, seed: int) -> Campaign:
    """A trial's id is its row's number."""
    settings, remarks = found.settings, list(found.remarks)
    given = {name: each for name, each in settings.space.items() if name in found.roles.inputs}
    table, rough, measured = _read(found, given, remarks)
    results = Results(table, settings.outcomes)
    waiting = _waiting(results, settings.candidates, remarks)
    unstarted = waiting - results.running if settings.candidates else set()
    remarks += [*results.gaps(waiting), *results.units()]
    remarks += outside(table, given, measured)
    space, mixtures = infer_space(rough, measured, settings)
    for each in mixtures:
        if each.strays:
            remarks.append(
                f"Check {listed('row', [table.rows[i] for i in each.strays])}: the total is not {each.total:g}."
            )
    rows = as_rows(results, measured)
    for index in (each for each in waiting if results.rows[each]):  # what is known beforehand is no result
        rows[index] = replace(rows[index], told=None)
    where = (*settings.limits, *(each.limit for each in mixtures))
    change = structs.replace(settings.change, space=space, where=where, seed=seed)
    study = _study(found, change, rows)
    imports.fill(study, (row for index, row in enumerate(rows) if index not in unstarted))

    known = {rows[index].number: results.numbers(index) for index in sorted(unstarted)}
    if missing := [row for row, numbers in known.items() if not _meets(settings.outcomes, numbers)]:
        remarks.append(f"Not picked: {words.count(len(missing), 'candidate')} known to miss a requirement.")
    allowed = known.keys() - missing
    candidates = {
        row.number: row.params
        for row in rows
        if row.number in allowed and all(given[name].allows(row.params[name]) for name in given.keys() & row.params)
    }
    understood = _understood(found, table, study, sorted(waiting - unstarted), len(unstarted))
    return Campaign(table, study, candidates if settings.candidates else None, known, [*understood, *remarks])


def _waiting(results: Results, candidates: bool | None, remarks: list[str]) -> set[int]:
    """The rows that are in progress or are candidates. A candidate may have outcomes that are known beforehand."""
    path, known = results.table.path, results.beforehand if candidates else []
    waiting = set(results.waiting(known))
    if candidates is None and results.untried:
        raise BotuiError(
            f"{path} has {len(results.untried):,} rows with {results.untried_have}; add --candidates if they are the "
            "list to pick from, or --no-candidates if they have been tried."
        )
    if len(waiting) > MOST_IN_PROGRESS and not candidates:
        raise BotuiError(
            f"{path} has {len(waiting):,} rows without a result, too many to be in progress; "
            "if they are the list to pick from, add --candidates."
        )
    if known:
        remarks.append(
            f"Taken as known beforehand: {series(known)}. A row with no more than that is a candidate, "
            "unless it says 'running'."
        )
    if candidates and waiting <= results.running:
        remarks.append("No row is left to pick from; --no-candidates looks beyond the list.")
    return waiting


def _meets(outcomes: Mapping[str, Outcome], numbers: Mapping[str, float]) -> bool:
    return all(outcomes[name].low <= number <= outcomes[name].high for name, number in numbers.items())


def _read(found: Survey, given: Space, remarks: list[str]) -> tuple[Table, Space, list[Params]]:
    """The table's experiments, a first parameter for each input, and each row's setting."""
    inputs, outcomes = found.roles.inputs, found.settings.outcomes
    always = [name for name in inputs if not (name in given and given[name].when)]
    ways_out = ", give its -p a `when` if it does not apply there, or leave the column out with --ignore"
    table = complete(found.table, always, outcomes, remarks, ways_out)
    values = {name: _values(table, name, given.get(name)) for name in always}
    rough = {name: given.get(name) or infer_parameter(name, values[name]) for name in inputs}
    try:
        table, settings = settings_of(table, rough, values, outcomes, remarks)
    except UnknownName as error:
        raise BotuiError(_explained(found, "condition", error)) from None
    return table, rough, settings


def _explained(found: Survey, kind: str, error: BotuiError) -> str:
    if isinstance(error, UnknownName) and (why := found.roles.left_out.get(error.name)):
        measured = ", and --require takes what an outcome must meet" * (kind == "limit")
        return f"A {kind} names {error.name!r}, which is no input ({why}); -p makes it one{measured}."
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
    lines = [f"{source}: {', '.join(counts)}. To {state.definition.aim}, vary:"]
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

"""A table whose columns have their roles, as a study in memory. A trial's id is its row's number.

What botui has made of a table, in lines for the user to check.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from botui.core import words
from botui.core.errors import BotuiError, series
from botui.core.goals import Outcome
from botui.core.space.expressions import Constraint, Derivations, UnknownName, column_of, in_formula, parse_constraint
from botui.core.space.parameters import Choice, Parameter, Real
from botui.core.space.settings import Key, Params, Space, as_columns, key_of
from botui.core.space.spec import parse_params, parse_typed
from botui.core.space.values import Value
from botui.engine.problem import Candidates
from botui.journal import Journal
from botui.study import ImportedRow, Store, add_rows
from botui.tables import columns, ranges
from botui.tables.columns import Table, TableColumn
from botui.tables.descriptors import described
from botui.tables.io.cells import casefold, copyable, guard
from botui.tables.io.write import Cell, written
from botui.tables.links import MAX_INPUTS, derivations, described_by, filled, never_negative
from botui.tables.ranges import amounts, levels
from botui.tables.roles import ALWAYS, Survey
from botui.tables.rows import Results, Waiting, find_waiting
from botui.tables.trials import as_rows, outside, settings_of


@dataclass(frozen=True)
class Campaign:
    survey: Survey
    table: Table
    store: Store
    totals: list[Constraint]  # those that mixtures have brought
    waiting: Waiting
    among: Candidates | None
    rows: dict[Key, int]  # the number of each candidate's

    @property
    def derived(self) -> Derivations:
        return self.store.state.definition.derived

    @cached_property
    def columns(self) -> Space:
        """All that an experiment fills in, in the table's order: the inputs, and what follows from them."""
        whole = self.store.state.space | {name: each.parameter for name, each in self.derived.items()}
        return {name: whole[name] for name in self.survey.inputs}

    def filled(self, params: Params) -> Params:
        """A setting with the columns that follow from it."""
        whole = filled(self.derived, self.store.state.space, params)
        return {name: whole[name] for name in self.columns if name in whole}

    def computed(self, params: Params) -> dict[str, float]:
        """The outcomes that a formula gives for a setting."""
        whole = filled(self.derived, self.store.state.space, params)
        return {name: whole[name] for name in self.store.state.outcomes if name in whole}

    def as_row(self, params: Params) -> list[Cell]:
        """A setting in the table's own columns. That of a candidate is its whole row."""
        table, cells = self.table, {column.index: Cell("", unit=column.unit.strip()) for column in self._outcomes}
        if number := self.rows.get(key_of(params)):
            row = table.rows.index(number)
            cells |= {
                each.index: _copied(each, row)
                for each in table.columns
                if each.texts[row] and not (each in self._outcomes and each.gaps[row])
            }
        else:
            cells |= {column.index: _copied(column, 0) for column in self._constants}
            for name, value in (self.filled(params) | self.computed(params)).items():
                column, text = table.column(name), written(self.columns.get(name, Real(0, 1)), value)
                cells[column.index] = Cell(text) if isinstance(value, str) else table.cell(column, text)
        return [cells.get(index, Cell("")) for index in range(len(table.header))]

    @cached_property
    def _outcomes(self) -> list[TableColumn]:
        return list(map(self.table.column, self.survey.settings.outcomes))

    @cached_property
    def _constants(self) -> list[TableColumn]:
        """The columns before the results that are the same in every row, such as a fixed time."""
        first_result, roles = min(each.index for each in self._outcomes), self.survey.roles
        earlier = (each for each in self.table.columns if each.index < first_result and not each.gaps.any())
        return [
            each for each in earlier if roles[each.name].why.startswith(ALWAYS) and not columns.is_result(each.name)
        ]

    def typed(self, texts: Mapping[str, str]) -> Params:
        """A setting that a user typed. Letter case and the table's steps do not matter, and --read holds."""
        known = {casefold(name): name for name in self.columns}
        spelt = {name if name in self.columns else known.get(casefold(name), name): texts[name] for name in texts}
        if len(spelt) < len(texts):
            raise BotuiError("One column has two values, in different letter case; keep one.")
        following = {name: spelt.pop(name) for name in self.derived if name in spelt}
        for name, text in spelt.items():
            if name in self.columns and self.columns[name].ordered:
                spelt[name] = self.table.column(name).meaning(text)
        params = parse_params(ranges.unstepped(self.store.state.known_space), spelt)
        whole = self.filled(params)
        for name, value in parse_typed(self.columns, following).items():
            if name in whole and not _agree(value, whole[name]):
                source, due = series(self.derived[name].leaders), self.columns[name].spell(whole[name])
                raise BotuiError(f"{name} follows from {source}, which makes it {due} here; leave it out.")
        return params


def _agree(typed: Value, due: Value) -> bool:
    """But for rounding."""
    if isinstance(typed, int | float) and isinstance(due, int | float):
        return math.isclose(typed, due, rel_tol=0.01)
    return typed == due


def _copied(column: TableColumn, row: int) -> Cell:
    """A cell as the table has it. A workbook gets a number only where the text is one beyond doubt."""
    text = column.texts[row]
    found = column.numbers.get(text)
    values = {found.point, found.comma} - {None} if found and found.unit in ("", "%") and not found.hedge else set()
    is_number = len(values) == 1 and not re.match(r"0\d", text)
    return Cell(text, values.pop(), column.unit.strip()) if is_number else Cell(guard(text))


def campaign(found: Survey, seed: int, count: int, is_preview: bool = False) -> Campaign:
    """`count` is how many experiments are wanted. A preview goes ahead although some columns are in question."""
    if not is_preview:
        found.check_answered()
    with found.explaining(UnknownName):
        return _campaign(found, seed, count)


def _campaign(found: Survey, seed: int, count: int) -> Campaign:
    settings, links, inputs = found.settings, found.links, _varied(found)
    computed = [each for name, each in settings.outcomes.items() if name in links]
    outcomes = {name: each for name, each in settings.outcomes.items() if name not in links}
    if not outcomes:
        way_out = "name a measured result too, or say with --ignore which of the formula's columns you measure"
        raise BotuiError(
            f"{computed[0].metric!r} is computed from the inputs alone, so no experiment tells more; {way_out}."
        )
    table, given = replace(found.table, remarks=[*found.table.remarks]), _given(found, inputs)
    looked_up_by = [link.leaders[0] for link in links.values() if not link.formula and link.leaders[0] in inputs]
    known = given | amounts(table, inputs, given, looked_up_by)
    given = {name: known[name] for name in given}
    table, space, measured = settings_of(table, {name: known.get(name) for name in inputs}, outcomes)
    table.remarks.extend(outside(table, given, measured))

    for leader in (each for each in looked_up_by if each not in given):  # a lookup holds it to its levels
        given[leader] = space[leader] if space[leader].options else levels([row[leader] for row in measured])
    derived = derivations(table, links, space | given, measured)
    space = described_by(derived, space | given)
    derived_inputs = {name: link for name, link in links.items() if name not in settings.outcomes}
    texts = *settings.limits, *never_negative(table, derived_inputs), *_as_limits(computed)
    with found.explaining(BotuiError):
        limits = [parse_constraint(text, space, derived) for text in texts]
    if settings.candidates:
        space, totals = ranges.unstepped(space), list[Constraint]()
    else:
        space, totals = ranges.region(table, space, given, limits, measured, count)

    results = Results(table, outcomes)
    waiting, rows = find_waiting(results, settings.candidates), as_rows(results, measured)
    table.remarks.extend([*results.gaps({*waiting.in_progress, *waiting.unstarted}), *results.units()])
    for index in (index for index in (*waiting.in_progress, *waiting.unstarted) if results.rows[index]):
        rows[index] = replace(rows[index], told=None)  # what is known beforehand is no result
    for outcome in computed:
        values = column_of(outcome.metric, derived, as_columns(space, measured)).tolist()
        rows = [_with_metric(row, outcome.metric, value) for row, value in zip(rows, values, strict=True)]
    store, unstarted = Store(Journal()), set(waiting.unstarted)
    where = tuple(limit.text for limit in (*limits, *totals))
    with found.explaining(BotuiError):
        store.define(
            structs.replace(settings.change, space=space, where=where, seed=seed, derived=derived), incoming=rows
        )
    add_rows(store, (row for index, row in enumerate(rows) if index not in unstarted))
    among, numbers = waiting.candidates(measured, given) if settings.candidates else (None, {})
    return Campaign(found, table, store, totals, waiting, among, numbers)


def _varied(found: Survey) -> list[str]:
    """The columns that are set, and not derived from others."""
    path, inputs = found.table.path, [name for name in found.inputs if name not in found.links]
    if len(inputs) > MAX_INPUTS:
        raise BotuiError(f"{path} has {len(inputs)} inputs and the limit is {MAX_INPUTS}; pick with --inputs.")
    if not inputs:
        example = copyable(next(iter(found.roles), "temperature") + "=20..80")
        way_out = f"name the inputs with --inputs, or give their ranges and options, as in -p {example}"
        raise BotuiError(f"{path} has no column that varies like an input; {way_out}.")
    return inputs


def _as_limits(computed: Sequence[Outcome]) -> Iterator[str]:
    """A requirement on a computed outcome is a limit on the inputs, and so is that its formula has a value."""
    for outcome in computed:
        yield f"abs({in_formula(outcome.metric)}) >= 0"
        ends = (">=", outcome.low), ("<=", outcome.high)
        yield from (f"{in_formula(outcome.metric)} {sign} {end:.15g}" for sign, end in ends if math.isfinite(end))


def _with_metric(row: ImportedRow, name: str, value: float) -> ImportedRow:
    if not (row.told and math.isfinite(value)):
        return row
    return replace(row, told=structs.replace(row.told, metrics=row.told.metrics | {name: float(f"{value:.12g}")}))


def _given(found: Survey, inputs: list[str]) -> Space:
    """The parameters that -p and --describe give."""
    table, settings = found.table, found.settings
    space = {name: each for name, each in settings.space.items() if name in inputs}
    files = {name: str(Path(table.path).parent / file) for name, file in settings.describe.items()}
    for name, path in files.items():
        if settings.describe[name] == found.kept.describe.get(name) and not Path(path).exists():
            anew, none = copyable(f"{name}=FILE"), copyable(f"{name}=")
            raise BotuiError(
                f"{path}, which describes {name}, is gone; give its place with --describe {anew}, "
                f"or go on without it with --describe {none}."
            )
    return described(space, files, {name: table.column(name).counts for name in files}, settings.encoding)


MAX_SHOWN = 20  # options or names on one line


def understood(campaign: Campaign) -> list[str]:
    table, aim = campaign.table, campaign.store.state.definition.aim
    source = table.path + (f", sheet {table.sheet}" if table.sheet else "")
    lines = [f"{source}: {', '.join(_counts(campaign))}. To {aim}, vary:", *_inputs(campaign)]
    lines += (f"Limit: {text}" for text in campaign.survey.settings.limits)
    lines += (
        f"Limit: {each.text} (as in your rows; a --where on the same sum overrules it)" for each in campaign.totals
    )
    links = campaign.survey.links.items()
    if derived := _by_reason(
        (name, f"= {link.text}" if link.formula else f"from {link.leaders[0]}") for name, link in links
    ):
        lines.append(f"Filled in: {derived}. -p varies one on its own.")
    if others := _by_reason((name, role.why) for name, role in campaign.survey.roles.items() if role.kind != "set"):
        lines.append(f"Not inputs: {others}. --inputs or -p overrules this.")
    return [*lines, *table.remarks]


def _counts(campaign: Campaign) -> Iterator[str]:
    state = campaign.store.state
    yield words.count(len(state.done), "result")
    if state.failed:
        yield f"{len(state.failed):,} failed"
    if ignored := sum(trial.ignored for trial in state.trials.values()):
        yield f"{ignored:,} marked as ignored"
    if campaign.among:
        yield f"{len(campaign.waiting.unstarted):,} candidates"
    if rows := campaign.waiting.in_progress:
        yield f"{len(rows)} in progress ({campaign.table.listed(rows)})"


def _inputs(campaign: Campaign) -> Iterator[str]:
    space = campaign.store.state.space
    width = min(max(map(len, space)), 24)
    return (f"  {name:<{width}}  {range_of(campaign, name)}" for name in space)


def range_of(campaign: Campaign, name: str) -> str:
    """What an input may be, in words."""
    each = campaign.store.state.space[name]
    unit = campaign.table.column(name).unit.strip() if each.ordered else ""
    notes = f", in {unit}" * bool(unit) + f", when {each.when}" * bool(each.when)
    if each.descriptors:
        notes += f", described by {words.count(len(each.descriptors.names), 'number')}"
    return f"{_values(each)}{notes}{' (as given)' * (name in campaign.survey.settings.space)}"


def _values(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        return f"{'one of' if parameter.size > 1 else 'always'} {_few(list(map(parameter.spell, parameter.options)))}"
    steps = f" in steps of {parameter.spell(parameter.step)}" if parameter.step else ""
    ends = f"{parameter.spell(parameter.low)} to {parameter.spell(parameter.high)}"
    return ends + steps + ", on a log scale" * parameter.log


def _by_reason(pairs: Iterable[tuple[str, str]]) -> str:
    groups: dict[str, list[str]] = {}
    for name, why in pairs:
        groups.setdefault(why, []).append(name)
    return "; ".join(f"{_few(names)} ({why})" for why, names in groups.items())


def _few(texts: list[str]) -> str:
    more = f" and {len(texts) - MAX_SHOWN:,} more" * (len(texts) > MAX_SHOWN)
    return ("; " if any("," in text for text in texts) else ", ").join(texts[:MAX_SHOWN]) + more

"""A table and what has been said about it, as a study."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Objective
from botui.core.limits import parse_limit
from botui.core.space import Choice, Params, Real, Space
from botui.core.spec import NUMBER, parse_parameter
from botui.study import Study
from botui.tables import infer
from botui.tables.cells import fold, name_rows, unmistakable
from botui.tables.exchange import MOST_IN_PROGRESS, allows, as_params, exported, outside, trial_events
from botui.tables.roles import Roles, roles
from botui.tables.settings import SUFFIX, Settings, in_formula, merged, recall, remember, respelt
from botui.tables.shares import Shares, find_shares
from botui.tables.table import Table, load
from botui.tables.tidy import complete, tidy
from botui.tables.write import written


@dataclass(frozen=True)
class Survey:
    """A table with its columns sorted out, which is as far as one gets before the user confirms the inputs."""

    table: Table
    objective: Objective
    kept: Settings  # as the settings file has them
    settings: Settings
    roles: Roles
    remarks: list[str]

    @property
    def unconfirmed(self) -> bool:
        """Whether this is the first call, and some input is a guess."""
        guessed = not self.settings.inputs and any(name not in self.settings.parameters for name in self.roles.inputs)
        return guessed and self.kept == Settings()

    def remember(self) -> list[str]:
        """Write the settings file if anything has changed, and say what came of it."""
        path = self.table.path
        if self.settings == self.kept or not Path(path).is_file():
            return []
        try:
            remember(path, self.settings)
        except OSError as error:
            cause = error.strerror or error
            return [f"Cannot write {path}{SUFFIX} ({cause}), so give the same options again next time."]
        return [f"Kept for the next round in {path}{SUFFIX}."]

    def confirmed(self, inputs: Sequence[str]) -> "Survey":
        settings = replace(
            self.settings, inputs=tuple(inputs), ignore=tuple(n for n in self.settings.ignore if n not in inputs)
        )
        found = roles(self.table, self.table.column(self.objective.metric), settings)
        left_out = {name: self.roles.left_out.get(name, why) for name, why in found.left_out.items()}
        return Survey(self.table, self.objective, self.kept, settings, Roles(found.inputs, left_out), self.remarks)


@dataclass(frozen=True)
class Campaign:
    table: Table  # a trial's id is its index here
    study: Study
    candidates: dict[int, Params] | None  # by row number
    understood: list[str]  # lines for the user to check

    def as_row(self, params: Params) -> list[str]:
        """A setting as the table itself would write it: in its columns, with its decimal mark and units."""
        table, cells = self.table, [""] * self.table.width
        semicolons = table.dialect is not None and table.dialect.separator == ";"
        for name, parameter in self.study.state.space.items():
            column, value = table.column(name), params[name]
            text = written(parameter, value)
            if not isinstance(value, str):
                marks = column.marks or table.marks
                comma = marks == {","} or (semicolons and marks != {"."})
                text = text.replace(".", "," if comma else ".")
                text = unmistakable(text) if len(marks) != 1 and (comma or semicolons) else text
                if column.numbers and all(each.unit for each in column.numbers.values()):
                    text += re.sub(r"^.*?\d(?= ?[^\d.,' ])", "", next(iter(column.numbers)))
            cells[column.index] = text
        return cells


def survey(path: str, said: Settings) -> Survey:
    kept = recall(path)
    objective = said.objective or kept.objective
    if objective is None:
        raise BotuiError("Say which column holds the result, with --maximize COLUMN or --minimize COLUMN.")
    table, remarks = load(path, [objective.metric], said.sheet or kept.sheet), list[str]()
    objective = replace(objective, metric=table.column(objective.metric).name)
    for name in said.ignore:
        _ = table.find(name) or table.column(name)  # a misspelt one is an error now, but not once it is deleted
    new = respelt(said, table)
    try:
        old = respelt(replace(kept, inputs=()) if said.inputs else kept, table)
    except BotuiError as error:
        raise BotuiError(f"{path}{SUFFIX} no longer fits the table, so edit or delete it: {error}") from None
    former = [column.name for column in table.find(kept.objective.metric)] if kept.objective else []
    settings = merged(old, new, objective, former)
    remarks += (f"The limit {text} is replaced." for text in old.where if text not in settings.where)
    if not exported(table):
        table = tidy(table, table.column(objective.metric), remarks)
    found = roles(table, table.column(objective.metric), settings)
    settings = replace(settings, ignore=(*settings.ignore, *found.results))
    return Survey(table, objective, kept, settings, found, remarks)


def campaign(found: Survey, seed: int) -> Campaign:
    settings, metric, remarks = found.settings, found.objective.metric, list(found.remarks)
    table = complete(found.table, found.roles.inputs, metric, remarks, ", or leave the column out with --ignore")
    results = table.results(table.column(metric))
    waiting = [index for index, result in enumerate(results) if result is None]
    if len(waiting) > MOST_IN_PROGRESS and not settings.candidates:
        raise BotuiError(
            f"{table.path} has {len(waiting):,} rows without a result, too many to be in progress; "
            "if they are the list to pick from, add --candidates."
        )
    if settings.candidates and not waiting:
        remarks.append("No row is left to pick from; --no-candidates looks beyond the list.")

    given = {name: parse_parameter(text) for name, text in settings.parameters.items() if name in found.roles.inputs}
    values: dict[str, list[Any]] = {}
    for name in found.roles.inputs:
        column = table.column(name)
        values[name] = table.values(column, given.get(name))
        if name in given:
            remarks += outside(table, column, given[name], values[name])
        elif not values[name]:
            raise BotuiError(f"The column {name!r} is empty; give its range or options, as in -p '{name}=20..80'.")
        elif column.numeric:
            values[name] = infer.denoised(values[name])
    space, mixtures = _space(values, given, found)
    for each in mixtures:
        if each.strays:
            remarks.append(f"Check {name_rows([table.rows[i] for i in each.strays])}: the total is not {each.total:g}.")

    limits = [*settings.where, *(each.limit for each in mixtures)]
    study = _study(space, limits, found, seed)
    rows = as_params(values)
    events, candidates = trial_events(table, metric, rows, results), None
    if settings.candidates:
        listed = set(waiting)
        events = [event for event in events if getattr(event, "id", None) not in listed]
        candidates = {table.rows[i]: rows[i] for i in waiting if all(allows(p, rows[i][n]) for n, p in given.items())}
    study.journal.append(*events)
    return Campaign(table, study, candidates, [*_understood(found, table, study, waiting), *remarks])


def _space(values: dict[str, list[Any]], given: Space, found: Survey) -> tuple[Space, list[Shares]]:
    numbers = {name: each for name, each in values.items() if not any(isinstance(value, str) for value in each)}
    numbers = {name: list(map(float, each)) for name, each in numbers.items() if getattr(given.get(name), "ordered", 1)}
    space: Space = {}
    for name, each in values.items():
        try:
            space[name] = given.get(name) or (
                infer.levels(each) or infer.span(each)
                if name in numbers
                else Choice(sorted(set(map(str, each)), key=fold))
            )
        except BotuiError as error:
            raise BotuiError(f"Cannot use the column {name!r}, so leave it out with --ignore: {error}") from None
    if found.settings.candidates:  # they are taken as they are, so they need neither steps nor totals
        return space, []

    mixtures = find_shares(numbers)
    for mixture in mixtures:
        fixed = mixture.exact and all(isinstance(space[name], Choice) for name in mixture.names)
        space |= {n: Real(min(numbers[n]), max(numbers[n])) for n in mixture.names if n not in given and not fixed}
    free = {name: each for name, each in space.items() if isinstance(each, Real) and each.step is None}
    places = {name: infer.precision(each, numbers[name], name in given) for name, each in free.items()}
    sums = {frozenset(re.split(r"\s*\+\s*", re.split("[<>=]", text)[0].strip())) for text in found.settings.where}
    mixtures = [each for each in mixtures if frozenset(map(in_formula, each.names)) not in sums]
    for text in (*found.settings.where, *(each.limit for each in mixtures)):
        if "==" in text:  # its terms need one grid, with the total on it
            names = [name for name in _limit_names(text, space, found) if name in places]
            total = re.search(rf"==\s*({NUMBER})\s*$", text)
            finest = max([infer.decimals(float(total[1])) if total else 0, *(places[name] for name in names)])
            places |= dict.fromkeys(names, finest)
    return space | {name: infer.stepped(each, places[name]) for name, each in free.items()}, mixtures


def _limit_names(text: str, space: Space, found: Survey) -> list[str]:
    try:
        return list(parse_limit(text, space).formula.aliases.values())
    except BotuiError as error:
        raise _blamed(error, found) from None


def _study(space: Space, limits: list[str], found: Survey, seed: int) -> Study:
    try:
        return Study(space, found.objective.direction, seed=seed, where=limits, metric=found.objective.metric)
    except BotuiError as error:
        raise _blamed(error, found) from None


def _blamed(error: BotuiError, found: Survey) -> BotuiError:
    """A limit that was typed weeks ago is a riddle, unless the message says where it is kept."""
    return BotuiError(f"{error} (Earlier limits are in {found.table.path}{SUFFIX}.)") if found.kept.where else error


def _understood(found: Survey, table: Table, study: Study, waiting: list[int]) -> list[str]:
    state = study.state
    counts = [f"{len(state.done):,} result{'s' * (len(state.done) != 1)}"]
    if state.failed:
        counts.append(f"{len(state.failed):,} failed")
    if ignored := sum(trial.ignored for trial in state.trials.values()):
        counts.append(f"{ignored:,} marked as ignored")
    if found.settings.candidates:
        counts.append(f"{len(waiting):,} candidates")
    elif waiting:
        counts.append(f"{len(waiting)} in progress ({name_rows([table.rows[i] for i in waiting])})")
    source = table.path + (f", sheet {table.sheet}" if table.sheet else "")
    lines = [f"{source}: {', '.join(counts)}. To {found.objective.direction} {found.objective.metric}, vary:"]
    width = min(max(map(len, state.space)), 24)
    for name, parameter in state.space.items():
        lines.append(
            f"  {name:<{width}}  {infer.describe(parameter)}{' (as given)' * (name in found.settings.parameters)}"
        )
    lines += (f"Limit: {text}" for text in state.definition.where)
    if left_out := "; ".join(f"{name} ({why})" for name, why in found.roles.left_out.items()):
        lines.append(f"Not inputs: {left_out}.")
    return lines

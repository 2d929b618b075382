"""Columns that only keep the books: row numbers, codes, dates, notes and constants.

Whether each column is set, measured or a label: as the user has said, by a few plain rules, or else a question.

A table read in the light of what has been said about it, now and in earlier rounds.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import structs

from botui.core.definition import Definition
from botui.core.errors import BotuiError, series
from botui.core.space.expressions import UnknownName, names_in
from botui.core.space.spec import write_list, write_parameter
from botui.study import records
from botui.tables import columns, links
from botui.tables.columns import Table, TableColumn, distinct_rows, load
from botui.tables.io.cells import casefold, copyable, quote
from botui.tables.io.files import read_bytes
from botui.tables.io.workbook.sheet import UNCALCULATED
from botui.tables.links import Link, find_links
from botui.tables.ranges import infer_parameter
from botui.tables.rows import Results, tidy
from botui.tables.settings import SUFFIX, ColumnKind, TableSettings, input_in_requirement, recall

DAY = r"(?:0?[1-9]|[12]\d|3[01])"
NAMED_MONTH = r"(?:jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yi]|ju[nli]|aug|ago|aoû|sep|o[ck]t|nov|d[eéi][cz])"
MONTH = rf"(?:0?[1-9]|1[0-2]|{NAMED_MONTH}\w*)"
DATE = re.compile(  # neither 10/10/80 nor 1-octanol is one; the last form is a logged duration
    rf"(?:(?:19|20)\d\d[-/.]{MONTH}[-/.]{DAY}|(?:{DAY}[-/. ]{MONTH}|{MONTH}[-/. ]{DAY},?)[-/. ](?:19\d|20\d|[0-3])\d)"
    rf"(?:[ T]\d.*)?|{DAY}-{NAMED_MONTH}\w?\.?|{DAY}\.{MONTH}\.|.*\d:\d\d:\d\d\.\d+",
    re.IGNORECASE,
)
ALWAYS = "always "  # how the reason begins that a constant is no input
FEWEST_NUMBERED = 6  # rows, below which a setting may well go up by one in each


def bookkeeping(column: TableColumn) -> str | None:
    """Why a column is a label by its name or its cells, whatever the other columns hold."""
    name, counts = (
        "" if columns.has_unit(column.name) else columns.stem(column.name),
        column.counts,
    )  # sample (mg) is set
    is_numbered = len(counts) == counts.total() and all(re.search(r"\d", text) for text in counts)
    if columns.NOTES.fullmatch(name):
        return "notes or bookkeeping"
    if sum(len(text) < 50 and bool(DATE.fullmatch(text)) for text in counts) > len(counts) / 2:
        return "a date"
    if columns.LABEL.fullmatch(name) and len(counts) >= counts.total() / 2:
        return "a row number or label"
    if (
        is_numbered
        and columns.ENDS_IN_A_LABEL.fullmatch(name)
        and (not column.numeric or name.endswith((" id", " order")))
    ):
        return "a row number or label"
    if len(counts) == 1 and (counts.total() > 1 or len(column.texts) == 1):
        return f"{ALWAYS}{quote(next(iter(counts)))}"
    return None


def numbers_the_rows(column: TableColumn) -> bool:
    """Whether its cells count up by one, but for a deleted row here and there: 1, 2, 3 or AB-001, AB-002, AB-003."""
    if column.numeric:
        numbers = column.floats[~np.isnan(column.floats)].tolist()
        is_quantity = column.unit or columns.has_unit(column.name) or columns.is_condition(column.name)
        if is_quantity or not all(map(float.is_integer, numbers)):
            return False
    else:
        codes = [re.fullmatch(r"(?=(?:\D*\d){3})\D.{0,40}?(\d{1,9})[a-zA-Z]?", text[:50]) for text in column.counts]
        numbers = [int(code[1]) for code in codes if code] if all(codes) else []
    steps = [after - before for before, after in pairwise(sorted(numbers))]
    is_long = len(numbers) >= (FEWEST_NUMBERED if column.numeric and column.named else 2)
    return is_long and len(numbers) == column.counts.total() and 0 not in steps and steps.count(1) >= 0.8 * len(steps)


class Role(NamedTuple):
    kind: ColumnKind | None  # None is a question
    why: str = ""


SAID = {"set": Role("set"), "measured": Role("measured", "measured"), "label": Role("label", "ignored")}
BY_NAME = Role("measured", "named like a result")
SAME_GAPS = Role("measured", "a result: it is empty where the objective is")
UNFILLED = Role("label", "empty; if it is an input, give its range or options with -p")
FEWEST_NAMED = 4  # experiments, below which any text may differ in each


def propose(table: Table, settings: TableSettings) -> dict[str, Role]:
    """A role for each column but the outcomes. The first rule that speaks of a column decides, and the rest are set."""
    entered = {name: each for name, each in settings.outcomes.items() if name not in settings.compute}
    results = Results(table, entered or settings.outcomes)
    goals, waiting = list(map(table.column, settings.outcomes)), results.waiting(results.beforehand)
    columns = [column for column in table.columns if column not in goals]
    roles = {column: _by_itself(table, column, settings, len(waiting) < len(table.rows)) for column in columns}
    _check_twins(table, [*goals, *(column for column in columns if not roles[column])])

    def inputs() -> list[TableColumn]:
        return [column for column in columns if (roles[column] or SAID["set"]).kind == "set"]

    measured = [*goals, *(column for column, role in roles.items() if role == BY_NAME)]
    waiting = waiting or [row for row, cells in enumerate(results.rows) if set(cells.values()) == {"failed"}]
    planned = [row for row in waiting if not all(each.gaps[row] for each in inputs())]  # not merely numbered ahead
    for column in (each for each in columns if not roles[each]):
        passed = [each for each in measured if inputs()[0].index < each.index < column.index]
        roles[column] = _by_its_place(table, column, passed, planned, waiting)
    for column in (each for each in columns if not roles[each]):
        if len(inputs()) > 1:  # the only input is beyond suspicion
            roles[column] = _if_it_names_rows(column, inputs(), column is table.columns[0], bool(settings.candidates))
    for goal in (each for each in goals if each.name not in settings.compute):
        for column in links.sources_of(goal, inputs()):
            roles[column] = roles[column] or Role(None, f"{goal.name} seems worked out from it")
    return {column.name: roles[column] or SAID["set"] for column in columns}


def _by_itself(table: Table, column: TableColumn, settings: TableSettings, has_results: bool) -> Role | None:
    """By what the user has said of a column, its name and its cells."""
    if kind := settings.kinds.get(column.name):
        return SAID[kind]
    if column.name in settings.compute:
        return SAID["set"]
    if column in table.exported_as("duration")[-1:]:
        return Role("measured", "how long the trial took")
    if column in table.exported_as(*records.STANDING, *records.LAST_STEP):
        return Role("label", "notes or bookkeeping")
    if why := bookkeeping(column):
        return Role("label", why)
    if settings.lists_inputs:
        return Role("label", "not among the inputs")
    if not column.counts:
        return Role("label", "empty") if has_results else UNFILLED
    return BY_NAME if column.numeric and columns.is_result(column.name) else None


def _by_its_place(
    table: Table, column: TableColumn, passed: Sequence[TableColumn], planned: list[int], waiting: list[int]
) -> Role | None:
    """Inputs come before the results, and are filled in before them. `passed` are the results to a column's left."""
    if planned and column.gaps[planned].all():
        is_otherwise_filled = column.numeric and not np.delete(column.gaps, waiting).any()
        if passed or (is_otherwise_filled and len(planned) > 1):
            return SAME_GAPS
        if is_otherwise_filled:  # in one row, an input may have been forgotten
            return Role(None, f"empty in {table.listed(planned)}, like the result")
    is_option = not column.gaps.any() and column.distinct <= len(column.texts) / 2
    if passed:
        is_notes = not (column.numeric or is_option)
        return Role("label", "text after the result") if is_notes else Role(None, f"comes after {passed[0].name}")
    if not column.named and not numbers_the_rows(column):
        return Role(None, "has no name") if column.numeric else Role("label", "no name")
    return None


def _if_it_names_rows(
    column: TableColumn, inputs: Sequence[TableColumn], is_first: bool, are_candidates: bool
) -> Role | None:
    """A column that is different in every experiment may be a label, or a screen with one row for each option."""
    if numbers_the_rows(column):
        return Role("label", "numbers the rows") if is_first or not column.numeric else Role(None, "counts the rows")
    if column.numeric or column.distinct < max(FEWEST_NAMED, 0.9 * len(distinct_rows(inputs))):
        return None
    return Role("label", "names the candidates") if are_candidates else Role(None, "differs in every experiment")


def _check_twins(table: Table, columns: Sequence[TableColumn]) -> None:
    seen: dict[str, TableColumn] = {}
    for column in columns:
        twin = seen.setdefault(casefold(column.name) if len(column.name) > 2 else column.name, column)  # T is not t
        if twin is not column:
            raise table.twins(sorted([twin, column], key=lambda each: each.index))


def check_measured(table: Table, settings: TableSettings, fresh: Iterable[str]) -> None:
    """Raise if a newly required column stands among the inputs like one of them, so that --where may be meant."""
    like_inputs = [c for c in table.columns if c.counts and not (bookkeeping(c) or columns.is_result(c.name))]
    for name in fresh:
        column, outcome = table.column(name), settings.outcomes[name]
        first_other = min((table.column(each).index for each in settings.outcomes if each != name), default=-1)
        if outcome.objective or column not in like_inputs or column.index > first_other or column.gaps.any():
            continue
        if columns.is_condition(name) or any(column.index < each.index < first_other for each in like_inputs):
            raise input_in_requirement(outcome, "looks like an input")


LONGEST_HINT = 200  # characters


@dataclass(frozen=True)
class Survey:
    """A table with a role proposed for each column, which is as far as one gets without the user."""

    source: Table  # as its file has it
    table: Table  # with the cells that --compute fills in
    kept: TableSettings  # as the settings file has them
    settings: TableSettings
    roles: dict[str, Role]
    links: dict[str, Link]  # of the derived columns, and of the outcomes that are computed from the inputs alone

    @classmethod
    def of(cls, source: Table, kept: TableSettings, settings: TableSettings) -> "Survey":
        table, stated = links.worked_out(replace(source, remarks=[*source.remarks]), settings)
        roles = propose(table, settings)
        for name, link in list(stated.items()):
            is_known = (each in stated or _is_chosen(roles.get(each)) for each in link.leaders)
            if not all(is_known):
                del stated[name]
                roles |= {name: Role("measured", "computed from results")} if name in roles else {}
        # Gaps will close, and then no longer show what these columns are.
        by_gaps = {name: role.kind for name, role in roles.items() if role.kind and role in (SAME_GAPS, UNFILLED)}
        inputs = [table.column(name) for name, role in roles.items() if role.kind == "set"]
        return cls(source, table, kept, settings.with_kinds(by_gaps), roles, find_links(inputs, settings, stated))

    @property
    def inputs(self) -> list[str]:
        """The columns that are set, the derived ones among them."""
        return self._named("set")

    @cached_property
    def questions(self) -> dict[str, str]:
        """The columns that only the user can settle, each with the reason."""
        found = {name: self.roles[name].why for name in self._named(None)}
        for name, link in self.links.items():
            if link.departures and name not in self.settings.compute:
                found[name] = f"is {link.text} except in {self.table.listed(link.departures)}"
            elif link.is_broken:
                found[name] = f"is {link.text} in your rows, and has a -p"
            elif not link.is_certain:
                found[name] = f"may be {link.text}, but the rows are too few to tell"
        return found

    @property
    def is_unconfirmed(self) -> bool:
        """Whether a column is in question, or one would be varied that the user has not seen or spoken of."""
        return bool(self.questions) or not {*self.settings.kinds, *self.links} >= {*self.inputs}

    def after(self, said: TableSettings) -> "Survey":
        """The same table, once the user has said something more."""
        return Survey.of(self.source, self.kept, said.respelt(self.table).after(self.settings))

    def accepted(self) -> "Survey":
        """With the roles as the user's own word, so that later rows do not change them. A constant may yet vary."""
        varying = (
            name
            for name in self.roles
            if len(self.table.find(name)) == 1 and (name in self.inputs or self.table.column(name).distinct > 1)
        )
        kinds = {
            name: kind for name in varying if (kind := self.roles[name].kind) and name not in self.settings.compute
        }
        return replace(self, settings=self.settings.with_kinds(kinds))

    def check_answered(self) -> None:
        """Raise one message with all the questions, and the options that answer them."""
        sentences = [self._role_question(doubts)] if (doubts := self._named(None)) else []
        sentences += (self._link_question(name, why) for name, why in self.questions.items() if name not in doubts)
        if sentences:
            raise BotuiError("\n".join(sentences))

    def spec_of(self, name: str) -> str:
        """What -p would take for the values that a column has."""
        column = self.table.column(name)
        values = [each for each in column.keys if isinstance(each, float if column.numeric else str)]
        return write_parameter(infer_parameter(name, values))

    @contextmanager
    def explaining(self, kind: type[BotuiError]) -> Iterator[None]:
        """Add to an error in a limit or a condition what the table knows of its cause."""
        try:
            yield
        except kind as error:
            message = self._why_unknown(error) if isinstance(error, UnknownName) else str(error)
            if self.kept.limits:  # a limit that was typed weeks ago is a riddle, unless one is told where it is kept
                message = f"{message[:-1]} (earlier limits are in {self.table.path}{SUFFIX}){message[-1]}"
            raise BotuiError(message) from None

    def _why_unknown(self, error: UnknownName) -> str:
        start = f"In {error.text!r}, {error.name!r} is"
        if error.name in self.settings.outcomes:
            return f"{start} an outcome and no input; require it with --require."
        if role := self.roles.get(error.name):
            why = role.why or "it follows from another"
            return f"{start} no input ({why}); -p makes it one{self._require(error.name)}."
        return str(error)

    def _link_question(self, name: str, why: str) -> str:
        compute = f"--compute {copyable(f'{name} = {self.links[name].text}')}"
        if self.links[name].is_broken:
            return (
                f"{self.table.path}: {name!r} {why}; limit it with --where and {compute} instead, "
                "or give those columns a -p too, if all are to be varied on their own."
            )
        spec = copyable(f"{name}={self.spec_of(name)}")
        return (
            f"{self.table.path}: {name!r} {why}; add {compute} to have "
            f"it filled in so, or -p {spec if len(spec) < LONGEST_HINT else 'with its options'} to vary it on its own, "
            f"or --ignore {copyable(write_list([name]))}."
        )

    def _role_question(self, doubts: list[str]) -> str:
        alike = groupby(doubts, lambda name: self.roles[name].why)
        columns = series([f"{', '.join(map(repr, group))} ({why})" for why, group in alike])
        if any(map(self._require, doubts)):
            way_out = f"if you set it, list it in --inputs{''.join(map(self._require, doubts))}"
        else:
            everything = [name for name, role in self.roles.items() if role.kind in ("set", None)]
            ignore, inputs = copyable(write_list(doubts)), copyable(write_list(everything))
            way_out = f"add --ignore {ignore} if botui is not to vary {'any of them' if doubts[1:] else 'it'}, or else "
            way_out += f"--inputs {inputs}{', less those that it is not to vary' * bool(doubts[1:])}"
        are = "are set, measured or labels" if doubts[1:] else "is set, measured or a label"
        return f"{self.table.path} does not show whether {columns} {are}; {way_out}."

    def _require(self, name: str) -> str:
        """The way out for a limit on what may be a result."""
        limits = [text for text in self.settings.limits if name in names_in(text)]
        return f", and if you measure {name}, give {limits[0]!r} with --require" if limits else ""

    def _named(self, kind: ColumnKind | None) -> list[str]:
        return [name for name, role in self.roles.items() if role.kind == kind]


def survey(path: str, said: TableSettings) -> Survey:
    kept = recall(path)
    if not (outcomes := TableSettings(said.change.after(kept.change)).outcomes):
        read_bytes(path)  # a misspelt name has no settings either, and is then the cause to name
        raise BotuiError(
            "Say which column holds the result, with --maximize COLUMN or --minimize COLUMN, or with --target or "
            "--require."
        )
    formulas = {name: text for name, text in (kept.compute | said.compute).items() if text}
    in_header = [*outcomes, *(name for text in formulas.values() for name in names_in(text))]
    table = load(path, in_header, said.sheet or kept.sheet, said.encoding or kept.encoding, kept.read | said.read)
    table = links.with_columns(table, [*kept.compute, *said.compute])
    for name in said.named("label"):
        _ = table.find(name) or table.column(name)  # a misspelt one is an error now, but not once it is deleted
    new = said.respelt(table)
    try:
        old = _not_replaced(kept, said).respelt(table)
    except BotuiError as error:
        raise BotuiError(f"{path}{SUFFIX} no longer fits the table, so edit or delete it: {error}") from None
    old = old.with_kinds({column.name: "measured" for name in kept.outcomes for column in table.find(name)})
    settings = new.after(old)
    table = tidy(table, settings.outcomes, settings.space)
    table = replace(
        table, columns=[c for c in table.columns if c.index < len(table.header) or c.name in settings.compute]
    )
    _check_calculated(table, settings)
    if not settings.lists_inputs:
        check_measured(table, settings, [name for name in new.outcomes if name not in (*old.kinds, *settings.compute)])
    fate = "replaced" if settings.limits else "lifted"
    table.remarks.extend(f"The limit {text} is {fate}." for text in old.limits if text not in settings.limits)
    before, now = _definition(kept), _definition(settings)
    if before.outcomes and not before.same_goals(now) and not _definition(old).same_goals(now):
        table.remarks.append(f"The aim has changed: it was to {before.aim}.")
    return Survey.of(table, kept, settings)


def _is_chosen(role: Role | None) -> bool:
    """Whether a column's value is known before an experiment is run: it is set, or the same in every row."""
    return bool(role and (role.kind == "set" or role.why.startswith(ALWAYS)))


def _check_calculated(table: Table, settings: TableSettings) -> None:
    """A formula without a value would pass for an option or a constant."""
    needed = (*settings.outcomes, *settings.named("set"), *settings.space)
    for column in table.columns:
        is_open = not settings.lists_inputs and column.name not in settings.kinds
        if (is_open or column.name in needed) and UNCALCULATED in column.raw:
            way_out = "recalculate the file in a spreadsheet (Ctrl+Shift+F9 in LibreOffice), and save it there"
            raise table.fault(column, UNCALCULATED, f"has no saved value; {way_out}", subject="the formula")


def _not_replaced(kept: TableSettings, said: TableSettings) -> TableSettings:
    """What is said anew need not fit the table in its earlier form."""
    goals = {name: None for name in ("objectives", "require") if getattr(said.change, name) is not None}
    lists_inputs = kept.lists_inputs and not said.lists_inputs
    return replace(kept, change=structs.replace(kept.change, **goals), lists_inputs=lists_inputs)


def _definition(settings: TableSettings) -> Definition:
    return Definition({}, settings.change.objectives or (), 0, require=settings.change.require or ())

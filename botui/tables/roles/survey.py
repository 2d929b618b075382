"""A table read in the light of what has been said about it, now and in earlier rounds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from msgspec import structs

from botui.core.definition import Definition
from botui.core.errors import BotuiError, series
from botui.core.formula import UnknownName, names_in
from botui.core.spec import write_list, write_parameter
from botui.tables.columns.clutter import tidy
from botui.tables.columns.ranges import infer_parameter
from botui.tables.columns.table import Table, load
from botui.tables.files.cells import copyable
from botui.tables.files.text import read_bytes
from botui.tables.files.workbook.sheet import UNCALCULATED
from botui.tables.memory import SUFFIX, recall
from botui.tables.roles import computed
from botui.tables.roles.formulas import Link
from botui.tables.roles.labels import ALWAYS
from botui.tables.roles.links import find_links
from botui.tables.roles.rules import SAME_GAPS, UNFILLED, Role, check_measured, propose
from botui.tables.settings import Kind, Settings

LONGEST_HINT = 200  # characters


@dataclass(frozen=True)
class Survey:
    """A table with a role proposed for each column, which is as far as one gets without the user."""

    source: Table  # as its file has it
    table: Table  # with the cells that --compute fills in
    kept: Settings  # as the settings file has them
    settings: Settings
    roles: dict[str, Role]
    links: dict[str, Link]  # of the derived columns, and of the outcomes that are computed from the inputs alone

    @classmethod
    def of(cls, source: Table, kept: Settings, settings: Settings) -> "Survey":
        table, stated = computed.worked_out(replace(source, remarks=[*source.remarks]), settings)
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

    def after(self, said: Settings) -> "Survey":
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

    def _named(self, kind: Kind | None) -> list[str]:
        return [name for name, role in self.roles.items() if role.kind == kind]


def survey(path: str, said: Settings) -> Survey:
    kept = recall(path)
    if not (outcomes := Settings(said.change.after(kept.change)).outcomes):
        read_bytes(path)  # a misspelt name has no settings either, and is then the cause to name
        raise BotuiError(
            "Say which column holds the result, with --maximize COLUMN or --minimize COLUMN, or with --target or "
            "--require."
        )
    formulas = {name: text for name, text in (kept.compute | said.compute).items() if text}
    in_header = [*outcomes, *(name for text in formulas.values() for name in names_in(text))]
    table = load(path, in_header, said.sheet or kept.sheet, said.encoding or kept.encoding, kept.read | said.read)
    table = computed.with_columns(table, [*kept.compute, *said.compute])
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


def _check_calculated(table: Table, settings: Settings) -> None:
    """A formula without a value would pass for an option or a constant."""
    needed = (*settings.outcomes, *settings.named("set"), *settings.space)
    for column in table.columns:
        is_open = not settings.lists_inputs and column.name not in settings.kinds
        if (is_open or column.name in needed) and UNCALCULATED in column.raw:
            way_out = "recalculate the file in a spreadsheet (Ctrl+Shift+F9 in LibreOffice), and save it there"
            raise table.fault(column, UNCALCULATED, f"has no saved value; {way_out}", subject="the formula")


def _not_replaced(kept: Settings, said: Settings) -> Settings:
    """What is said anew need not fit the table in its earlier form."""
    goals = {name: None for name in ("objectives", "require") if getattr(said.change, name) is not None}
    lists_inputs = kept.lists_inputs and not said.lists_inputs
    return replace(kept, change=structs.replace(kept.change, **goals), lists_inputs=lists_inputs)


def _definition(settings: Settings) -> Definition:
    return Definition({}, settings.change.objectives or (), 0, require=settings.change.require or ())

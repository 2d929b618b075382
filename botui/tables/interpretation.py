"""A table read in the light of what the user has said about it, now and in earlier rounds.

This is as far as botui gets without the user: each column has a proposed role, and what is in doubt is a question.
On a terminal, the user answers in a review of the columns. Elsewhere, one error lists the options that would answer.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from msgspec import structs

from botui.core.definition import Definition
from botui.core.errors import BotuiError, join_with_and
from botui.core.files import SETTINGS_SUFFIX
from botui.core.space.expressions import UnknownName, names_in
from botui.core.space.parameters import Choice
from botui.core.space.spec import write_list, write_parameter
from botui.tables.columns import Table
from botui.tables.context import fixed_parameter, results_that_outdate
from botui.tables.derived import DerivedColumn, compute_columns, with_empty_columns
from botui.tables.infer.extra_rows import keep_experiments
from botui.tables.infer.ranges import infer_parameter
from botui.tables.infer.relations import find_derived_columns
from botui.tables.infer.roles import (
    EMPTY_LIKE_THE_RESULT,
    EMPTY_SO_FAR,
    TEXT_AFTER_THE_RESULT,
    Role,
    check_required_are_measured,
    propose_roles,
)
from botui.tables.io.cells import shell_quote
from botui.tables.io.files import is_same_file, read_bytes
from botui.tables.io.workbook.sheet import UNCALCULATED
from botui.tables.joined import check_in_every_part, check_not_doubled, join, load_parts
from botui.tables.settings import ColumnKind, TableSettings, load_settings, settings_keeper

MAX_SPEC_LENGTH = 200  # characters; a longer value for -p is not spelt out in a question


def interpret_table(paths: Sequence[str], said: TableSettings) -> "Interpretation":
    """Read a table and its settings file, lay the settings just `said` over the saved ones, and propose roles.

    The table may be in several files. It gains its computed columns, and keeps only the rows that are experiments.
    Settings that do not fit it raise a BotuiError.
    """
    path = settings_keeper(paths)
    saved = load_settings(path)
    parts = _load_with_computed_columns(paths, said, saved)
    table = join(path, parts)
    for name in said.columns_of_kind("label"):
        if not table.find(name):
            table.column(name)  # raises: a misspelt name is an error now, but a column that is deleted later is not

    new = said.respelt_for(table)
    try:
        old = _without_replaced(saved, said).respelt_for(table)
    except BotuiError as error:
        raise BotuiError(f"{path}{SETTINGS_SUFFIX} no longer fits the table, so edit or delete it: {error}") from None
    # A column that is no longer an outcome must not become an input.
    old = old.with_kinds({column.name: "measured" for name in saved.outcomes for column in table.find(name)})
    settings = new.applied_to(old)

    table = join(path, [keep_experiments(part, settings.outcomes, settings.space) for part in parts])
    check_not_doubled(table, [name for name in settings.outcomes if name not in settings.compute])
    unused = [other for other in paths if Path(other + SETTINGS_SUFFIX).is_file() and not is_same_file(other, path)]
    table.remarks.extend(f"The settings beside {path} hold, and not those beside {other}." for other in unused)
    in_file_or_computed = [c for c in table.columns if c.index < len(table.header) or c.name in settings.compute]
    table = replace(table, columns=in_file_or_computed)
    _check_calculated(table, settings)
    if not settings.lists_inputs:
        new_outcomes = [name for name in new.outcomes if name not in (*old.kinds, *settings.compute)]
        check_required_are_measured(table, settings, new_outcomes)

    fate = "replaced" if settings.constraints else "lifted"
    table.remarks.extend(f"The limit {text} is {fate}." for text in old.constraints if text not in settings.constraints)
    before, now = _goals_of(saved), _goals_of(settings)
    if before.outcomes and not before.same_goals(now) and not _goals_of(old).same_goals(now):
        table.remarks.append(f"The aim has changed: it was to {before.goals_in_words}.")
    return Interpretation.of(table, saved, settings)


@dataclass(frozen=True)
class Interpretation:
    """What botui takes a table to mean: a role for each column, the derived columns, and the open questions."""

    uncomputed_table: Table  # the file's experiments, without computed cells
    table: Table  # the same rows, with the cells that --compute fills in
    saved_settings: TableSettings  # the settings as their file has them
    settings: TableSettings  # the settings that hold now
    roles: dict[str, Role]  # by name, for each column but the outcomes'
    derived: dict[str, DerivedColumn]  # by name: the derived inputs, and the outcomes computed from inputs alone
    context: dict[str, Choice]  # by name, each context that has a value, as a parameter that is fixed at that

    @classmethod
    def of(cls, source: Table, saved: TableSettings, settings: TableSettings) -> "Interpretation":
        """Work out the computed cells, the roles and the derived columns of a table under some settings."""
        table, stated = compute_columns(replace(source, remarks=[*source.remarks]), settings)
        roles = propose_roles(table, settings)
        for name, column in list(stated.items()):
            if not all(term in stated or _is_known_in_advance(roles.get(term)) for term in column.sources):
                del stated[name]
                if name in roles:
                    roles[name] = Role("measured", "computed from results")
        # A column may go with a named context, as a substrate's weight does. With numbers that is more likely chance.
        named_contexts = [name for name in settings.context if not table.column(name).is_numeric]
        inputs = [table.column(name) for name, role in roles.items() if role.kind == "set" or name in named_contexts]
        derived = find_derived_columns(inputs, settings, stated)
        # A role that was inferred from empty cells goes into the settings, since that evidence goes once they are full.
        by_gaps = {
            name: role.kind
            for name, role in roles.items()
            if role.kind and role in (EMPTY_LIKE_THE_RESULT, EMPTY_SO_FAR)
        }
        # A column that a part lacks has gaps, and may have moved to the end, so neither shows that it is no input.
        unproven = EMPTY_LIKE_THE_RESULT, TEXT_AFTER_THE_RESULT
        needed = (name for name, role in roles.items() if role.kind in ("set", "context", None) or role in unproven)
        check_in_every_part(table, [name for name in (*settings.outcomes, *needed) if name not in derived])
        as_of = _context_as_of(table, settings) | settings.context_as_of
        context = {name: fixed_parameter(table.column(name), text) for name, text in settings.context.items() if text}
        settings = replace(settings.with_kinds(by_gaps), context_as_of=as_of)
        return cls(source, table, saved, settings, roles, derived, context)

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that are set, the derived ones among them."""
        return self._columns_of_kind("set")

    @property
    def inputs_and_contexts(self) -> list[str]:
        """The names of the columns that a suggestion fills in, in the table's order."""
        return self._columns_of_kind("set", "context")

    @cached_property
    def questions(self) -> dict[str, str]:
        """The columns that only the user can settle, each with the reason."""
        questions = {name: self.roles[name].why for name in self._columns_of_kind(None)}
        as_of_now = _context_as_of(self.table, self.settings)
        for name, text in self.settings.context.items():
            if not text:
                questions[name] = "is a context, and has no value for this round"
            elif as_of_now[f"{name}={text}"] != self.settings.context_as_of[f"{name}={text}"]:
                questions[name] = f"was {text} before the latest results, and may have changed"
        for name, derived in self.derived.items():
            if derived.departures and name not in self.settings.compute:
                questions[name] = f"is {derived.text} except in {self.table.name_rows(derived.departures)}"
            elif derived.is_also_varied:
                questions[name] = f"is {derived.text} in your rows, and has a -p"
            elif not derived.is_certain:
                questions[name] = f"may be {derived.text}, but the rows are too few to tell"
        return questions

    @property
    def needs_review(self) -> bool:
        """Whether a column is in question, or one would be varied that the user has not seen or spoken of."""
        return bool(self.questions) or any(n not in self.settings.kinds and n not in self.derived for n in self.inputs)

    def corrected_by(self, said: TableSettings) -> "Interpretation":
        """The same table interpreted again, with some more settings laid over the present ones."""
        return Interpretation.of(
            self.uncomputed_table, self.saved_settings, said.respelt_for(self.table).applied_to(self.settings)
        )

    def accepted(self) -> "Interpretation":
        """A copy in which the roles count as stated by the user, so that later rows do not change them.

        A column that is no input and has only one value so far is left open, since it may yet vary.
        """
        kinds = {}
        for name, role in self.roles.items():
            if not role.kind or name in self.settings.compute or len(self.table.find(name)) != 1:
                continue
            if role.kind == "set" or self.table.column(name).distinct_count > 1:
                kinds[name] = role.kind
        return replace(self, settings=self.settings.with_kinds(kinds))

    def check_answered(self) -> None:
        """Raise one error with all the open questions and the options that answer them, if there are any."""
        doubtful = self._columns_of_kind(None)
        sentences = [self._role_question(doubtful)] if doubtful else []
        for name, why in self.questions.items():
            if (text := self.settings.context.get(name)) is not None:
                option = "--context " + shell_quote(f"{name}={text or 'VALUE'}")
                sentences.append(f"{self.table.path}: {name!r} {why}; give its value now, as in {option}.")
            elif name not in doubtful:
                sentences.append(self._derived_question(name, why))
        if sentences:
            raise BotuiError("\n".join(sentences))

    def inferred_spec(self, name: str) -> str:
        """The range or options that a column's values suggest, written as -p takes them."""
        column = self.table.column(name)
        values = [key for key in column.keys if isinstance(key, float if column.is_numeric else str)]
        return write_parameter(infer_parameter(name, values))

    @contextmanager
    def explaining_errors(self, kind: type[BotuiError]) -> Iterator[None]:
        """Add to an error of this kind, in an input constraint or a condition, what the table knows of its cause."""
        try:
            yield
        except kind as error:
            message = self._explain_unknown_name(error) if isinstance(error, UnknownName) else str(error)
            if self.saved_settings.constraints:  # the user may have forgotten them, so say where they are saved
                message = f"{message[:-1]} (earlier limits are in {self.table.path}{SETTINGS_SUFFIX}){message[-1]}"
            raise BotuiError(message) from None

    def _explain_unknown_name(self, error: UnknownName) -> str:
        """The message for a name in an expression that is no input. If it is a column, it says what that is instead."""
        start = f"In {error.text!r}, {error.name!r} is"
        if error.name in self.settings.outcomes:
            return f"{start} an outcome and no input; require it with --require."
        if role := self.roles.get(error.name):
            why = role.why or "it follows from another"
            return f"{start} no input ({why}); -p makes it one{self._require_hint(error.name)}."
        return str(error)

    def _derived_question(self, name: str, why: str) -> str:
        """The sentence that asks whether a column is derived, with the option to copy for each answer."""
        start = f"{self.table.path}: {name!r} {why}"
        compute = f"--compute {shell_quote(f'{name} = {self.derived[name].text}')}"
        if self.derived[name].is_also_varied:
            return (
                f"{start}; limit it with --where and {compute} instead, "
                "or give those columns a -p too, if all are to be varied on their own."
            )
        spec = shell_quote(f"{name}={self.inferred_spec(name)}")
        vary = f"-p {spec if len(spec) < MAX_SPEC_LENGTH else 'with its options'}"
        ignore = f"--ignore {shell_quote(write_list([name]))}"
        return f"{start}; add {compute} to have it filled in so, or {vary} to vary it on its own, or {ignore}."

    def _role_question(self, doubtful: list[str]) -> str:
        """The sentence that asks whether some columns are set, with the option to copy for each answer."""
        by_reason = groupby(doubtful, lambda name: self.roles[name].why)
        columns = join_with_and([f"{', '.join(map(repr, group))} ({why})" for why, group in by_reason])
        are_several = len(doubtful) > 1
        possible_inputs = [name for name, role in self.roles.items() if role.kind in ("set", None)]
        ignore = f"--ignore {shell_quote(write_list(doubtful))}"
        inputs = f"--inputs {shell_quote(write_list(possible_inputs))}"
        if hints := "".join(map(self._require_hint, doubtful)):
            way_out = f"if you set it, list it in --inputs{hints}"
        elif are_several:
            way_out = (
                f"add {ignore} if botui is not to vary any of them, or else {inputs}, less those that it is not to vary"
            )
        else:
            way_out = f"add {ignore} if botui is not to vary it, or else {inputs}"
        are = "are set, measured or labels" if are_several else "is set, measured or a label"
        return f"{self.table.path} does not show whether {columns} {are}; {way_out}."

    def _require_hint(self, name: str) -> str:
        """A clause that offers --require for an input constraint that names this column, or "" if none does."""
        constraints = [text for text in self.settings.constraints if name in names_in(text)]
        return f", and if you measure {name}, give {constraints[0]!r} with --require" if constraints else ""

    def _columns_of_kind(self, *kinds: ColumnKind | None) -> list[str]:
        """The names of the columns whose role is of one of these kinds. None gives those in question."""
        return [name for name, role in self.roles.items() if role.kind in kinds]


def _context_as_of(table: Table, settings: TableSettings) -> dict[str, int]:
    """What `TableSettings.context_as_of` would be if every context were given its value now."""
    outcomes = list(map(table.column, settings.outcomes))
    return {
        f"{name}={text}": results_that_outdate(table.column(name), text, outcomes)
        for name, text in settings.context.items()
    }


def _load_with_computed_columns(paths: Sequence[str], said: TableSettings, saved: TableSettings) -> list[Table]:
    """Read a table's parts as the new and the saved settings say, with an empty column for each that is computed."""
    outcomes = TableSettings(said.change.applied_to(saved.change)).outcomes
    if not outcomes:
        read_bytes(paths[0])  # a misspelt file name has no settings either, and is then the cause to name
        raise BotuiError(
            "Say which column holds the result, with --maximize COLUMN or --minimize COLUMN, or with --target or "
            "--require."
        )
    formulas = (saved.compute | said.compute).values()
    parts = load_parts(
        paths,
        names=[*outcomes, *(name for formula in formulas for name in names_in(formula))],
        sheets=said.sheets or saved.sheets,
        encoding=said.encoding or saved.encoding,
        notation=saved.read | said.read,
    )
    return [with_empty_columns(part, [*saved.compute, *said.compute]) for part in parts]


def _without_replaced(saved: TableSettings, said: TableSettings) -> TableSettings:
    """The saved settings without the goals and the list of inputs that the new settings replace.

    What is replaced need no longer fit the table.
    """
    goals = {name: None for name in ("objectives", "require") if getattr(said.change, name) is not None}
    lists_inputs = saved.lists_inputs and not said.lists_inputs
    return replace(saved, change=structs.replace(saved.change, **goals), lists_inputs=lists_inputs)


def _check_calculated(table: Table, settings: TableSettings) -> None:
    """Raise if a column that may be used has a workbook formula without a saved value.

    Such a cell would otherwise pass for an option or a constant.
    """
    needed = (*settings.outcomes, *settings.columns_of_kind("set"), *settings.space, *settings.context)
    for column in table.columns:
        is_undecided = not settings.lists_inputs and column.name not in settings.kinds
        if (is_undecided or column.name in needed) and UNCALCULATED in column.raw:
            way_out = "recalculate the file in a spreadsheet (Ctrl+Shift+F9 in LibreOffice), and save it there"
            raise table.cell_error(column, UNCALCULATED, f"has no saved value; {way_out}", subject="the formula")


def _goals_of(settings: TableSettings) -> Definition:
    """A definition with only the settings' objectives and requirements, by which to compare and describe them."""
    return Definition({}, objectives=settings.change.objectives or (), seed=0, require=settings.change.require or ())


def _is_known_in_advance(role: Role | None) -> bool:
    """Whether a column's value is known before an experiment is run: it is set, a context, or a constant."""
    return bool(role and (role.kind in ("set", "context") or role.is_constant))

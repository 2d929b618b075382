"""Derived columns, which botui fills in from other columns and never varies.

A derived column has a formula, such as `cement + slag`, or is a lookup, as a solvent's CAS number is. The user states
some with --compute, and `infer.relations` finds others. This module checks them against the rows, computes their
cells, and turns them into the study's `Derivation` values, which input constraints may name.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

from botui.core.arrays import Array, present
from botui.core.errors import BotuiError
from botui.core.space.descriptors import Descriptors
from botui.core.space.expressions import (
    TOKEN,
    Derivation,
    Derivations,
    UnknownName,
    backticked,
    derived_column,
    descriptor_lookup,
    names_in,
    parse_arithmetic,
)
from botui.core.space.parameters import Choice, Real
from botui.core.space.settings import Params, Space, as_columns
from botui.core.space.values import Value
from botui.tables.columns import Table, TableColumn
from botui.tables.io.cells import FAILED_WORDS, casefold, count_decimals
from botui.tables.settings import TableSettings

RELATIVE_TOLERANCE = 0.02  # of a column's spread: by how much it may miss its formula, as weighed amounts do

_OptionT = TypeVar("_OptionT")
_ValueT = TypeVar("_ValueT")


@dataclass(frozen=True)
class DerivedColumn:
    """How a column follows from others: by a formula, or else by lookup of the option in its one source column."""

    sources: tuple[str, ...]  # the names of the columns that it is derived from
    formula: str | None = None  # None for a lookup
    departures: tuple[int, ...] = ()  # the indices of the rows in which the formula or lookup does not hold
    is_also_varied: bool = (
        False  # whether the user has given it a range, and none of its sources can be derived instead
    )
    is_certain: bool = True  # False for a lookup in which too few options recur to rule out a coincidence

    @property
    def text(self) -> str:
        """The formula or the lookup, as --compute takes it."""
        return self.formula.replace("`", "") if self.formula else f"lookup({self.sources[0]})"


# Checking a formula or a lookup against the rows


def check_formula(column: TableColumn, formula: str, columns: Sequence[TableColumn]) -> DerivedColumn:
    """The column as derived by a formula over some of `columns`, with the rows that depart from the formula.

    A row in which one of the cells is empty does not depart.
    """
    terms = {term.name: term.floats for term in columns if term.name in names_in(formula)}
    expected = parse_arithmetic(formula, terms).evaluate(terms or {"": column.floats})  # a constant needs the shape
    departures = np.flatnonzero(np.abs(expected - column.floats) > tolerances(column))
    return DerivedColumn(tuple(terms), formula, departures=tuple(departures.tolist()))


def check_lookup(column: TableColumn, key: TableColumn) -> DerivedColumn:
    """The column as a lookup by `key`, with the rows that do not have the commonest value for the key's option."""
    pairs = list(zip(key.keys, column.keys, strict=True))
    usual = commonest_values(Counter(pair for pair in pairs if None not in pair))
    departures = (
        row for row, (option, value) in enumerate(pairs) if value is not None and value != usual.get(option, value)
    )
    return DerivedColumn((key.name,), departures=tuple(departures))


def tolerances(column: TableColumn) -> Array:
    """By how much each cell may miss a formula: 1.5 times its rounding error, but from 2% to 10% of the spread.

    The spread is the column's interquartile range, or its whole range if that is 0.
    """
    values = np.sort(column.floats[~np.isnan(column.floats)])
    if not len(values):
        return column.rounding_errors
    quartiles = values[[len(values) // 4, len(values) * 3 // 4]]
    if not (spread := np.ptp(quartiles) or np.ptp(values)):
        return column.rounding_errors
    return np.clip(1.5 * column.rounding_errors, RELATIVE_TOLERANCE * spread, 5 * RELATIVE_TOLERANCE * spread)


def commonest_values(pairs: Counter[tuple[_OptionT, _ValueT]]) -> dict[_OptionT, _ValueT]:
    """Each option's commonest value, from counts of (option, value) pairs. A tie goes to the first counted."""
    return dict(pair for pair, _ in reversed(pairs.most_common()))


# The columns of --compute


def with_empty_columns(table: Table, names: Iterable[str]) -> Table:
    """The table with an empty column, past its last, for each of these names that it lacks."""
    missing = {casefold(name): name for name in names if not table.find(name)}
    added = [
        TableColumn(name, index, [""] * len(table.row_numbers))
        for index, name in enumerate(missing.values(), start=len(table.header))
    ]
    return replace(table, columns=[*table.columns, *added])


def compute_columns(table: Table, settings: TableSettings) -> tuple[Table, dict[str, DerivedColumn]]:
    """The table with the cells that the formulas of --compute fill in, and how each of those columns is derived.

    Each derived column comes after those that its formula names. A remark names any rows that depart from it.
    """
    names_used = {name: sorted(names_in(text)) for name, text in settings.compute.items()}
    try:
        order = [name for name in TopologicalSorter(names_used).static_order() if name in names_used]
    except CycleError as error:
        raise BotuiError(f"{error.args[1][0]!r} is computed from itself; name other columns in its formula.") from None
    derived = {}
    for name in order:
        column, text = table.column(name), settings.compute[name]
        terms = [term for term in table.columns if term.name in names_used[name]]
        if lookup := re.fullmatch(r"lookup ?\(`?(.+?)`?\)", text):
            derived[name] = check_lookup(column, key=table.column(lookup[1]))
        elif words := [term.name for term in terms if term.counts and not term.is_numeric]:
            raise BotuiError(f"In {text!r}, {words[0]!r} has options and no numbers; name a column of numbers instead.")
        else:
            try:
                derived[name] = check_formula(column, text, terms)
                table = _fill_column(table, column, derived[name], is_outcome=name in settings.outcomes)
            except UnknownName:  # the name may be in a table of descriptors, which has not been read yet
                maybe_descriptors = names_used[name] if settings.describe else []
                parse_arithmetic(text, [*(other.name for other in table.columns), *maybe_descriptors])  # or raises
                derived[name] = DerivedColumn(tuple(term.name for term in terms), text)
        if rows := derived[name].departures:
            table.remarks.append(
                f"Check {table.name_rows(rows)}: {name} is not {derived[name].text} there, and the formula counts."
            )
    return table, derived


def _fill_column(table: Table, column: TableColumn, derived: DerivedColumn, is_outcome: bool) -> Table:
    """The table with a formula's value in a column's empty cells, or in all the cells of an outcome's column.

    Where one of the formula's terms says "failed", so does the column.
    """
    terms = list(map(table.column, derived.sources))
    if not terms:
        raise BotuiError(f"The formula of {column.name!r} names no column; write one such as a + b.")
    formula = parse_arithmetic(derived.formula or "", derived.sources)
    values = formula.evaluate({term.name: table.values(term) for term in terms})

    cells = list(column.raw)
    for row, value in enumerate(values.tolist()):
        if column.texts[row] and not is_outcome:
            continue
        if math.isfinite(value):
            cells[row] = table.number_as_cell(column, f"{value:.12g}").text
        elif any(casefold(term.texts[row]) in FAILED_WORDS for term in terms):
            cells[row] = "failed"
    return replace(table, columns=[replace(column, raw=cells) if other is column else other for other in table.columns])


# Derived columns in the study


def as_derivations(
    table: Table, derived: Mapping[str, DerivedColumn], space: Space, settings: Sequence[Params]
) -> dict[str, Derivation]:
    """The derived columns as the study's `Derivation` values, with one more for each descriptor that a formula names.

    `settings` has each row's setting.
    """
    derivations = {}
    known = [*space, *derived]
    descriptors = [
        name for parameter in space.values() if parameter.descriptors for name in parameter.descriptors.names
    ]
    for name, column in derived.items():
        if not column.formula:
            derivations[name] = _derive_by_lookup(table, name, column.sources[0], space, settings)
            continue
        constants = [table.column(source) for source in column.sources if source not in known]
        formula = _substitute_constants(column.formula, constants)
        terms = tuple(parse_arithmetic(formula, [*known, *descriptors]).aliases.values())
        if not terms:
            raise BotuiError(f"The formula of {name!r} names no input; write one such as a + b.")
        derivations |= {term: descriptor_lookup(formula, term, space) for term in terms if term not in known}
        derivations[name] = Derivation(terms, Real(0, 1), formula, _decimals_to_write(table, name))
    return derivations


def with_derived_values(derivations: Derivations, space: Space, params: Params) -> Params:
    """A setting together with each derived value that is known for it. A formula's value is rounded for writing."""
    complete = dict(params)
    setting = as_columns(space, [params])
    for name, derived in derivations.items():
        values = derived_column(name, derivations, setting)
        if present(values)[0]:
            value = values.item()
            # + 0.0 turns -0.0 to 0.0.
            complete[name] = round(value, derived.decimals) + 0.0 if derived.formula else value
    return complete


def non_negativity_constraints(table: Table, derived: Mapping[str, DerivedColumn]) -> Iterator[str]:
    """The input constraint `name >= 0` for each column that is what is left of a total, and has never been negative."""
    for name in derived:
        column = table.column(name)
        if " - " in (derived[name].formula or "") and column.counts and not (column.floats < 0).any():
            yield f"{backticked(name)} >= 0"


def with_lookups_as_descriptors(derivations: Derivations, space: Space) -> Space:
    """The space with numeric lookups added as descriptors of their key, as a cone angle describes a ligand.

    Only an unordered choice that has no descriptors yet gets them.
    """
    described = {}
    for name, choice in space.items():
        if choice.is_range or choice.ordered or choice.descriptors:
            continue
        descriptors = {}
        for descriptor_name, derived in derivations.items():
            if derived.sources == (name,):
                numbers = {option: value for option, value in derived.lookup.items() if not isinstance(value, str)}
                if len(set(numbers.values())) > 1:
                    descriptors[descriptor_name] = numbers
        if descriptors:
            options = list(dict.fromkeys(option for numbers in descriptors.values() for option in numbers))
            matrix = np.array([[numbers.get(option, np.nan) for numbers in descriptors.values()] for option in options])
            described[name] = choice.with_descriptors(Descriptors.from_matrix(options, list(descriptors), matrix))
    return space | described


def _substitute_constants(formula: str, constants: Sequence[TableColumn]) -> str:
    """The formula with the one value of each of these constant columns in place of the column's name."""
    values = {column.name: f"({np.nanmax(column.floats)})" for column in constants}
    return TOKEN.sub(lambda token: values.get(token[1] or token[2], token[0]), formula)


def _decimals_to_write(table: Table, name: str) -> int:
    """How many decimals a formula's values get in this column.

    They get those that the cells have, up to six digits of the column's range, and enough to show a thousandth of it.
    """
    values = list(table.parse_numbers(table.column(name)).values()) or [0.0, 1.0]
    magnitude = math.floor(math.log10(max(values) - min(values) or abs(values[0]) or 1))
    in_cells = max(map(count_decimals, values[:200]))
    return max(3 - magnitude, min(in_cells, 5 - magnitude))


def _derive_by_lookup(table: Table, name: str, key: str, space: Space, settings: Sequence[Params]) -> Derivation:
    """The `Derivation` value that gives, for each option of the parameter `key`, the commonest cell of a column."""
    if key not in space:
        raise BotuiError(f"{name!r} is to be looked up by {key!r}, which is not varied; name a column that is.")
    column = table.column(name)
    numbers = table.parse_numbers(column) if column.is_numeric else {}
    cells = {row: numbers.get(text, text) for row, text in enumerate(column.texts) if not column.gaps[row]}
    pairs: Counter[tuple[Value, Value]] = Counter(
        (settings[row][key], cell) for row, cell in cells.items() if key in settings[row]
    )
    lookup = commonest_values(pairs)
    descriptors = space[key].descriptors
    if descriptors and name in descriptors.names:  # they cover the untried options too
        lookup = descriptors.column(name) | lookup
    parameter = Choice([next(iter(lookup.values()), "")]).with_options(lookup.values())
    return Derivation((key,), parameter, pairs=tuple(lookup.items()))

"""Derived columns: they are filled in and never varied, and their numbers describe the options that they go with."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from botui.core.arrays import present
from botui.core.derived import Derivations, Derived, column_of
from botui.core.descriptors import Descriptors
from botui.core.errors import BotuiError
from botui.core.formula import TOKEN, in_formula, parse_arithmetic
from botui.core.limits import descriptor
from botui.core.parameters import Choice, Real
from botui.core.space import Params, Space, as_columns
from botui.core.values import Value
from botui.tables.columns.column import Column
from botui.tables.columns.table import Table
from botui.tables.files.cells import decimals
from botui.tables.roles.formulas import Link
from botui.tables.roles.links import usual_values


def derivations(table: Table, links: Mapping[str, Link], space: Space, rows: Sequence[Params]) -> dict[str, Derived]:
    """The derived columns, and the descriptors that their formulas name. `rows` has each row's setting."""
    found = {}
    described = [name for each in space.values() if each.descriptors for name in each.descriptors.names]
    for name, link in links.items():
        if not link.formula:
            found[name] = _by_lookup(table, name, link.leaders[0], space, rows)
            continue
        text = _with_constants(
            link.formula, [table.column(each) for each in link.leaders if each not in (*space, *links)]
        )
        terms = tuple(parse_arithmetic(text, [*space, *links, *described]).aliases.values())
        if not terms:
            raise BotuiError(f"The formula of {name!r} names no input; write one such as a + b.")
        found |= {each: descriptor(text, each, space) for each in terms if each not in (*space, *links)}
        found[name] = _by_formula(table, name, terms, text)
    return found


def filled(derived: Derivations, space: Space, params: Params) -> Params:
    """The setting with each derived value that is known for it."""
    whole, settings = dict(params), as_columns(space, [params])
    for name, each in derived.items():
        if present(column := column_of(name, derived, settings))[0]:
            value = column.item()
            whole[name] = round(value, each.places) + 0.0 if each.formula else value
    return whole


def never_negative(table: Table, links: Mapping[str, Link]) -> Iterator[str]:
    """A limit on what is left of a total, if that has never been below zero."""
    for name, link in links.items():
        column = table.column(name)
        if " - " in (link.formula or "") and column.counts and not (column.floats < 0).any():
            yield f"{in_formula(name)} >= 0"


def described_by(derived: Derivations, space: Space) -> Space:
    """Each choice that has no descriptors, with the numbers that follow from its options."""
    found = {}
    for name, choice in space.items():
        own = {key: each.lookup for key, each in derived.items() if each.leaders == (name,)}
        numbers = {key: {option: v for option, v in own[key].items() if not isinstance(v, str)} for key in own}
        numbers = {key: values for key, values in numbers.items() if len(set(values.values())) > 1}
        if numbers and isinstance(choice, Choice) and not (choice.ordered or choice.descriptors):
            options = list({option: None for values in numbers.values() for option in values})
            matrix = np.array([[values.get(option, np.nan) for values in numbers.values()] for option in options])
            found[name] = choice.described(Descriptors.of(options, list(numbers), matrix))
    return space | found


def _with_constants(formula: str, constants: Sequence[Column]) -> str:
    """A formula with the one value of each of these columns in place of its name."""
    values = {each.name: f"({np.nanmax(each.floats)})" for each in constants}
    return TOKEN.sub(lambda token: values.get(token[1] or token[2], token[0]), formula)


def _by_formula(table: Table, name: str, terms: tuple[str, ...], formula: str) -> Derived:
    """A column that a formula gives.

    Its values get the decimals that its cells have, up to six digits, and enough to show a thousandth of its range.
    """
    values = list(table.numbers(table.column(name)).values()) or [0.0, 1.0]
    leading = math.floor(math.log10(max(values) - min(values) or abs(values[0]) or 1))
    places = max(3 - leading, min(max(map(decimals, values[:200])), 5 - leading))
    return Derived(terms, Real(0, 1), formula, places)


def _by_lookup(table: Table, name: str, key: str, space: Space, rows: Sequence[Params]) -> Derived:
    if key not in space:
        raise BotuiError(f"{name!r} is to be looked up by {key!r}, which is not varied; name a column that is.")
    column = table.column(name)
    numbers = table.numbers(column) if column.numeric else {}
    cells = {index: numbers.get(text, text) for index, text in enumerate(column.texts) if not column.gaps[index]}
    pairs = Counter[tuple[Value, Value]](
        (rows[index][key], cell) for index, cell in cells.items() if key in rows[index]
    )
    lookup = usual_values(pairs)
    if (described := space[key].descriptors) and name in described.names:  # it has the untried options too
        lookup = described.column(name) | lookup
    values = Choice([next(iter(lookup.values()), "")]).including(lookup.values())
    return Derived((key,), values, pairs=tuple(lookup.items()))

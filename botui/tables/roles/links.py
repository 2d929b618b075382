"""Which inputs are derived from others: by a formula, or by lookup, as a CAS number is from a solvent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from botui.core.formula import names_in
from botui.core.parameters import MOST_OPTIONS
from botui.tables.columns import names
from botui.tables.columns.column import Column, distinct_rows
from botui.tables.columns.ranges import MOST_LEVELS
from botui.tables.columns.shares import find_shares
from botui.tables.roles.formulas import CERTAIN, MOST_DEPARTING, Link, find_formula, is_coded, luck
from botui.tables.settings import Settings

MOST_INPUTS = 50
LIKELY = 0.05  # how rarely luck may make a lookup hold in which each option has a value of its own

Option = TypeVar("Option")
Cell = TypeVar("Cell")


def find_links(inputs: Sequence[Column], settings: Settings, stated: Mapping[str, Link]) -> dict[str, Link]:
    """By the derived column's name. Of columns that go together, the later one is derived, or else their total.

    A column that has a range or options from the user is never derived, so that another of its link may be.
    The links that the user has `stated` come first.
    """
    limited = names_in(" ".join(settings.limits)) if settings.candidates else ()  # candidates are picked whole anyway
    free = {*settings.given, *limited}
    columns = [each for each in inputs if not (each.name in settings.space and settings.space[each.name].when)]
    links, order = dict(stated), {each.name: each.index for each in inputs}
    rows = distinct_rows(inputs) if inputs else []  # replicates say nothing more on how the columns go together

    def terms_for(column: Column) -> list[Column]:
        return [each for each in columns if column.name not in _behind(each.name, links)]

    def precedence(column: Column) -> tuple[bool, bool, int, int]:
        """What the user varies leads, and then the text with the most options. One that comes once may be a slip."""
        recurring = 0 if column.numeric else column.distinct - min(2, [*column.counts.values()].count(1))
        return column.name not in free, column.numeric, -recurring, column.index

    def look_up(by_numbers: bool) -> None:
        keys = [c for c in sorted(columns, key=precedence) if c.numeric == by_numbers and _has_options(c, settings)]
        for column in sorted(columns, key=precedence, reverse=True):
            if column.name in {*links, *free, *(link.leaders[0] for link in links.values() if not link.formula)}:
                continue
            usable = (key for key in keys if key is not column and key.name not in links)
            if found := [link for key in usable if (link := _lookup(column, key, rows))]:
                keep(column, min(found, key=lambda link: (not link.is_certain, len(link.departures))))

    def keep(column: Column, link: Link) -> None:
        if link.is_certain or not (
            column.name in settings.kinds or settings.candidates
        ):  # to say that it is set settles a doubt
            links[column.name] = link

    look_up(by_numbers=False)
    numbers = [each for each in columns if each.numeric and each.name not in links]
    shares = {
        name
        for each in find_shares({c.name: np.nan_to_num(c.floats) for c in numbers})
        if not each.sums
        for name in each.names
    }
    varied: dict[str, Link] = {}  # links whose derived column the user varies. One that rows depart from is then none
    in_turn = sorted(numbers, key=lambda each: (each.name not in free, not is_coded(each), -each.index))
    for column in [*in_turn, *(each for each in in_turn if each.name in shares)]:
        if column.name in links or settings.candidates or len(numbers) > 2 * MOST_INPUTS:
            continue
        terms = [each for each in terms_for(column) if each.numeric][: 2 * MOST_INPUTS]
        totals = [each for each in terms if each.name in free]
        if not (link := find_formula(column, terms, totals, np.array(rows, int))):
            continue
        members = frozenset([column.name, *link.leaders])
        if members <= shares and shares.isdisjoint(links):  # a limit keeps their total, and each within its range
            continue
        if column.name in free:
            varied[column.name] = link
        elif not any(each.departures and members == {name, *each.leaders} for name, each in varied.items()):
            keep(column, link)
    for name, link in varied.items():
        if not (link.departures or free >= {*link.leaders} or any(name in each.leaders for each in links.values())):
            links[name] = replace(link, is_broken=True)
    look_up(by_numbers=True)  # last, since a lookup cannot go between a number's levels
    return dict(sorted(links.items(), key=lambda item: order.get(item[0], len(order))))


def _behind(name: str, links: Mapping[str, Link]) -> set[str]:
    """A column, and all that it is derived from."""
    return {name}.union(*(_behind(leader, links) for leader in (links[name].leaders if name in links else ())))


def _has_options(column: Column, settings: Settings) -> bool:
    """Whether a column has few enough distinct values to key a lookup."""
    if column.name in settings.space:
        return bool(settings.space[column.name].options)
    return column.distinct <= (min(MOST_LEVELS, len(column.texts) / 1.5) if column.numeric else MOST_OPTIONS)


def _lookup(column: Column, key: Column, rows: Sequence[int]) -> Link | None:
    """The link, if a column keeps to one value for each of the key's options, more closely than luck would make it.

    Where too few options recur to tell, it is uncertain if each has a value of its own.
    """
    pairs = Counter(pair for row in rows[:1_000] if None not in (pair := (key.keys[row], column.keys[row])))
    usual = usual_values(pairs)
    repeats, slips = pairs.total() - len(usual), pairs.total() - sum(pairs[pair] for pair in usual.items())
    if slips > MOST_DEPARTING * repeats or column.distinct < 2:
        return None
    counts = Counter(value for _, value in pairs.elements()).values()
    two_agree = sum(count * (count - 1) for count in counts) / max(pairs.total() * (pairs.total() - 1), 1)
    chance, is_one_to_one = luck(two_agree, repeats, slips), len(counts) - slips == len(usual) > 1 and not key.numeric
    if chance < CERTAIN or (is_one_to_one and chance < LIKELY and not names.is_condition(column.name)):
        return Link((key.name,), departures=departures(column, key))
    return Link((key.name,), is_certain=False) if is_one_to_one and not slips and pairs.total() > 3 else None


def usual_values(pairs: Counter[tuple[Option, Cell]]) -> dict[Option, Cell]:
    """Each option's commonest value, from counts of (option, value) pairs. A tie goes to the first counted."""
    return dict(pair for pair, _ in reversed(pairs.most_common()))


def departures(column: Column, key: Column) -> tuple[int, ...]:
    """The rows in which a column does not have the value that is usual for the key's option."""
    pairs = list(zip(key.keys, column.keys, strict=True))
    usual = usual_values(Counter(pair for pair in pairs if None not in pair))
    return tuple(
        row for row, (option, value) in enumerate(pairs) if value is not None and value != usual.get(option, value)
    )

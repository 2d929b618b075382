"""--compute: columns whose cells are worked out from other columns, and which the table itself need not have."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from botui.core.errors import BotuiError
from botui.core.formula import UnknownName, names_in, parse_arithmetic
from botui.tables.columns.column import Column
from botui.tables.columns.table import Table
from botui.tables.files.cells import FAILED, casefold
from botui.tables.roles.formulas import Link, checked
from botui.tables.roles.links import departures
from botui.tables.settings import Settings


def with_columns(table: Table, names: Iterable[str]) -> Table:
    """The table with an empty column, past its last, for each of these names that it lacks."""
    new = enumerate({casefold(name): name for name in names if not table.find(name)}.values(), len(table.header))
    return replace(table, columns=[*table.columns, *(Column(name, at, [""] * len(table.rows)) for at, name in new)])


def worked_out(table: Table, settings: Settings) -> tuple[Table, dict[str, Link]]:
    """The table with its computed cells, and each computed column's link, after those that its formula names."""
    graph = {name: sorted(names_in(text)) for name, text in settings.compute.items()}
    try:
        order = [name for name in TopologicalSorter(graph).static_order() if name in graph]
    except CycleError as error:
        raise BotuiError(f"{error.args[1][0]!r} is computed from itself; name other columns in its formula.") from None
    links = {}
    for name in order:
        column, text = table.column(name), settings.compute[name]
        terms = [each for each in table.columns if each.name in graph[name]]
        if lookup := re.fullmatch(r"lookup ?\(`?(.+?)`?\)", text):
            key = table.column(lookup[1])
            links[name] = Link((key.name,), departures=departures(column, key))
        elif words := [each.name for each in terms if each.counts and not each.numeric]:
            raise BotuiError(f"In {text!r}, {words[0]!r} has options and no numbers; name a column of numbers instead.")
        else:
            try:
                links[name] = checked(column, text, terms)
                table = _filled(table, column, links[name], is_outcome=name in settings.outcomes)
            except UnknownName:  # which a table of descriptors may have
                parse_arithmetic(text, [*(each.name for each in table.columns), *graph[name] * bool(settings.describe)])
                links[name] = Link(tuple(each.name for each in terms), text)
        if rows := links[name].departures:
            table.remarks.append(
                f"Check {table.listed(rows)}: {name} is not {links[name].text} there, and the formula counts."
            )
    return table, links


def _filled(table: Table, column: Column, link: Link, is_outcome: bool) -> Table:
    """With a formula's value in a column's empty cells, or in all of an outcome's. A row fails where a term has."""
    terms = list(map(table.column, link.leaders))
    if not terms:
        raise BotuiError(f"The formula of {column.name!r} names no column; write one such as a + b.")
    values = parse_arithmetic(link.formula or "", link.leaders).evaluate(
        {each.name: table.values(each) for each in terms}
    )

    def cell(row: int, value: float) -> str:
        if math.isfinite(value):
            return table.cell(column, f"{value:.12g}").text
        return "failed" if any(casefold(each.texts[row]) in FAILED for each in terms) else column.raw[row]

    cells = [cell(i, v) if is_outcome or not column.texts[i] else column.raw[i] for i, v in enumerate(values.tolist())]
    return replace(table, columns=[replace(each, raw=cells) if each is column else each for each in table.columns])

"""Finding that a column is other columns in another unit, or their plain sum, product or ratio.

Which inputs are derived from others: by a formula, or by lookup, as a CAS number is from a solvent.

--compute: columns whose cells are worked out from other columns, and which the table itself need not have.

Derived columns: they are filled in and never varied, and their numbers describe the options that they go with.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, compress, permutations
from typing import TypeVar

import numpy as np

from botui.core.arrays import Array, Rows, present
from botui.core.errors import BotuiError
from botui.core.space.descriptors import Descriptors
from botui.core.space.expressions import (
    TOKEN,
    Derivations,
    Derived,
    UnknownName,
    column_of,
    descriptor,
    in_formula,
    names_in,
    parse_arithmetic,
)
from botui.core.space.parameters import MAX_OPTIONS, Choice, Real
from botui.core.space.settings import Params, Space, as_columns
from botui.core.space.values import Value
from botui.tables import columns
from botui.tables.columns import Table, TableColumn, distinct_rows
from botui.tables.io.cells import FAILED, casefold, decimals
from botui.tables.ranges import MAX_LEVELS, find_shares, subsets
from botui.tables.settings import TableSettings

SAMPLE = 40  # experiments, in which a formula is sought before it is checked in all rows
TOLERANCE = 0.02  # of its spread: by how much a column may miss its formula, as weighing does, beyond rounding
MAX_COMBINED = 12  # columns, up to which a product or a ratio may have a sum as one term
MAX_DEPARTING = 0.25  # of the rows
CERTAIN = 1e-3  # how rarely luck may make a link hold, for it to be proposed


@dataclass(frozen=True)
class Link:
    """How a derived column follows from its `leaders`: by a formula, or else by lookup of its one leader's option."""

    leaders: tuple[str, ...]
    formula: str | None = None
    departures: tuple[int, ...] = ()  # the rows in which it does not hold
    is_broken: bool = False  # whether the user varies the column, and none of its leaders can be derived instead
    is_certain: bool = True  # or else too few options recur to rule out luck

    @property
    def text(self) -> str:
        """As --compute takes it."""
        return self.formula.replace("`", "") if self.formula else f"lookup({self.leaders[0]})"


def luck(chance: float, proofs: int, departures: int) -> float:
    """The chance that all but some of so many rows would agree with a link, if each did so only by this chance."""
    proofs, departures = min(proofs, 1000), departures * 1000 // max(proofs, 1000)
    return math.comb(proofs, departures) * chance ** (proofs - departures) if proofs > departures else 1


@np.errstate(all="ignore")
def find_formula(
    column: TableColumn, terms: Sequence[TableColumn], totals: Sequence[TableColumn], experiments: Rows
) -> Link | None:
    """The formula that fits most rows, and of those the plainest. The column may be what is left of one of `totals`."""
    rows = np.random.default_rng(0).permutation(experiments[~np.isnan(column.floats[experiments])])[:SAMPLE]
    y, tolerance = column.floats[rows], _tolerance(column)[rows]
    if not terms or len(set(y)) < 2:
        return None
    twins = [
        each for each in terms if columns.are_namesakes(column.name, each.name) or is_coded(column) != is_coded(each)
    ]
    if len(set(y)) == len(y) and _is_stepped(y):
        terms = twins  # a setting that is raised step by step is in proportion to any other that is
    agree = max(np.mean(np.abs(y - y[:, None]) <= tolerance) - 1 / len(y), 2 * TOLERANCE)
    candidates = [(text, 0.0) for each in twins for text in _weighted(column, [each], _in_line(column, each, rows))]
    candidates += _plain(column, terms, totals, rows)
    fitted = *_weighted(column, terms, rows), *_long_product(column, terms, rows)
    candidates += [(text, agree ** -(len(terms) + 1)) for text in fitted]
    found = []
    for text, tries in candidates:
        link = checked(column, text, [*terms, *totals])
        chance = tries * luck(agree, len(rows), len({*link.departures} & {*rows.tolist()}))
        # To vary a total that some rows depart from is to say that it is none.
        allowed = 0 if " - " in text else MAX_DEPARTING * len(column.texts)
        if chance < CERTAIN and len(link.departures) <= allowed:
            found.append(link)
    return min(found, key=lambda link: len(link.departures), default=None)


def checked(column: TableColumn, formula: str, columns: Sequence[TableColumn]) -> Link:
    """A formula with the rows that depart from it. Those in which a cell is empty do not."""
    terms = {each.name: each.floats for each in columns if each.name in names_in(formula)}
    due = parse_arithmetic(formula, terms).evaluate(terms or {"": column.floats})
    return Link(tuple(terms), formula, tuple(np.flatnonzero(np.abs(due - column.floats) > _tolerance(column)).tolist()))


@np.errstate(all="ignore")
def sources_of(result: TableColumn, inputs: Sequence[TableColumn]) -> list[TableColumn]:
    """The columns that a result is the mean, the sum or a multiple of, if that leaves some input."""
    numeric, rows = [each for each in inputs if each.numeric], np.flatnonzero(~np.isnan(result.floats))[:SAMPLE]
    y = result.floats[rows]
    for start, end in combinations(range(len(numeric) + 1), 2) if len(set(y)) > 5 else ():
        parts = numeric[start:end]
        total = np.sum([each.floats[rows] for each in parts], axis=0)
        for factor in (1, 1 / len(parts)) if parts[1:] else (total @ y / (total @ total),):
            slack = min(1.5 * (result.rounding + abs(factor) * parts[0].rounding), TOLERANCE * np.ptp(y))
            is_setting = _is_stepped(total) or any(columns.is_condition(each.name) for each in parts)
            if len(parts) < len(inputs) and not is_setting and np.all(np.abs(factor * total - y) <= slack):
                return parts
    return []


def is_coded(column: TableColumn) -> bool:
    """Whether a column has the coded levels of a design, which run from -1 to 1 or a little further."""
    least, greatest = np.nanmin(column.floats, initial=0), np.nanmax(column.floats, initial=0)
    return len(column.texts) >= 4 and bool(0 < greatest == -least < 3)


def _plain(
    column: TableColumn, terms: Sequence[TableColumn], totals: Sequence[TableColumn], rows: Rows
) -> Iterator[tuple[str, float]]:
    """The sum that fits most rows, and likewise the multiple, product or ratio. Each has the number that were tried."""
    y, tolerance = column.floats[rows], _tolerance(column)[rows]
    for total in None, *totals:
        parts = [each for each in terms if each is not total]
        if len(parts) > (total is None):
            x = np.nan_to_num([each.floats[rows] for each in parts])
            sum_due = total.floats[rows] - y if total else y
            chosen = np.vstack([np.eye(len(parts), dtype=bool)[: len(parts) * bool(total)], subsets(x.T, sum_due)])
            best = chosen[(np.abs(chosen @ x - sum_due) <= tolerance).sum(axis=1).argmax()]
            spelt = [in_formula(each.name) for each in compress(parts, best)]
            yield " - ".join([in_formula(total.name), *spelt]) if total else " + ".join(spelt), len(chosen)
    cells = {in_formula(each.name): each.floats[rows] for each in terms}
    shapes = {f"* {a}": cells[a] for a in cells} | {f"/ {a}": 1 / cells[a] for a in cells}
    shapes |= {f"* log10({a})": np.log10(cells[a]) for a in cells}
    shapes |= {f"* {a} * {b}": cells[a] * cells[b] for a, b in combinations(cells, 2)}
    shapes |= {f"* {a} / {b}": cells[a] / cells[b] for a, b in permutations(cells, 2)}
    for a in cells if len(cells) <= MAX_COMBINED else ():
        runs = (list(cells)[start:end] for start, end in combinations(range(len(cells) + 1), 2) if end - start > 2)
        sums = [*combinations(cells, 2), *runs]
        shapes |= {f"* {a} / ({' + '.join(parts)})": cells[a] / sum(map(cells.__getitem__, parts)) for parts in sums}
        shapes |= {f"* {a} * ({' + '.join(parts)})": cells[a] * sum(map(cells.__getitem__, parts)) for parts in sums}
    if shapes:
        values = np.array(list(shapes.values()))
        ratios = np.sort(np.where(y == 0, np.nan, y / values), axis=1)  # NaN goes last
        factors = ratios[np.arange(len(ratios)), np.isfinite(ratios).sum(axis=1) // 2 % len(y)]
        best = (np.abs(factors[:, None] * values - y) <= tolerance).sum(axis=1).argmax()
        fits = np.abs(factors[best] * values[best] - y) <= tolerance
        (factor,) = _roundest(values[best][fits, None], y[fits], column.roundings[rows][fits])
        yield f"{factor} {list(shapes)[best]}".removeprefix("1 * "), len(shapes) / TOLERANCE / 2


def _weighted(column: TableColumn, terms: Sequence[TableColumn], rows: Rows) -> Iterator[str]:
    """A constant plus multiples of some terms, if that gives every row but for rounding, as 273.15 + celsius does."""
    rows = rows[np.all([np.abs(each.floats[rows]) < 1e100 for each in (column, *terms)], axis=0)]
    x, y = np.column_stack([np.ones(len(rows)), *(each.floats[rows] for each in terms)]), column.floats[rows]
    if not terms or len(rows) <= len(terms):
        return
    rounding = np.minimum(1.5 * column.roundings[rows], _tolerance(column)[rows])
    if np.all(np.abs(x @ np.linalg.lstsq(x / rounding[:, None], y / rounding)[0] - y) <= rounding):
        spelt = zip(_roundest(x, y, rounding), ["", *(f" * {in_formula(each.name)}" for each in terms)], strict=True)
        text = " + ".join(f"{weight}{term}".removeprefix("1 * ") for weight, term in spelt if weight != "0")
        yield from [text.replace("+ -", "- ")] * bool(names_in(text))


def _in_line(column: TableColumn, twin: TableColumn, rows: Rows) -> Rows:
    """The rows in which one quantity agrees in its two units. A slip or two lie off the line through the others."""
    x, y = twin.floats[rows], column.floats[rows]
    slopes = (y - y[:, None]) / (x - x[:, None])
    if not (columns.are_namesakes(column.name, twin.name) and np.isfinite(slopes).any()):
        return rows
    offsets = y - np.median(slopes[np.isfinite(slopes)]) * x
    is_slip = np.abs(offsets - np.nanmedian(offsets)) > 3 * _tolerance(column)[rows]
    return rows[~is_slip] if is_slip.mean() <= MAX_DEPARTING else rows


def _long_product(column: TableColumn, terms: Sequence[TableColumn], rows: Rows) -> Iterator[str]:
    """A product or ratio of any number of terms, if their logs give the column's with whole weights."""
    rows = rows[column.floats[rows] > 0]
    terms = [each for each in terms if np.all((each.floats[rows] > 0) & (each.floats[rows] < 1e100))]
    if 0 < len(terms) < len(rows) - 1:
        x, y = np.log([each.floats[rows] for each in terms]).T, column.floats[rows]
        powers = np.linalg.lstsq(np.column_stack([x, np.ones(len(y))]), np.log(y))[0][:-1].round().astype(int)
        if 0 < np.abs(powers).max() <= 3 and np.isfinite(product := np.exp(x @ powers)).all():
            (factor,) = _roundest(product[:, None], y, column.roundings[rows])
            parts = (
                f" {'*/'[int(n < 0)]} {in_formula(each.name)}" * abs(n)
                for n, each in sorted(zip(powers, terms, strict=True), key=lambda pair: -pair[0])
            )
            yield (factor + "".join(parts)).removeprefix("1 * ")


def _roundest(x: Array, y: Array, rounding: Array) -> list[str]:
    """Weights w with x w = y, each with the fewest digits that fit as well as rounding allows, as 0, 2.5 or 1/60."""
    settled: dict[int, tuple[str, float]] = {}
    x, y = x / rounding[:, None], y / rounding

    def fitted(fixed: dict[int, tuple[str, float]]) -> tuple[Array, float]:
        weights, free = np.zeros(x.shape[1]), [index for index in range(x.shape[1]) if index not in fixed]
        weights[list(fixed)] = [value for _, value in fixed.values()]
        weights[free] = np.linalg.lstsq(x[:, free], y - x @ weights)[0]
        return weights, np.max(np.abs(x @ weights - y), initial=0)

    best = fitted({})[1] + 1e-11 * np.abs(y).max(initial=0)
    allowed = np.clip(1, 1.5 * best, 10 * best)  # so cells that are exact give exact weights
    for index in reversed(range(x.shape[1])):
        weight = fitted(settled)[0][index]
        options = [("0", 0.0)]
        for digits in range(1, 13):
            direct, inverse = (float(f"{each:.{digits}g}") for each in (weight, 1 / (weight or 1)))
            options.append((f"{direct:.12g}", direct))
            if 1 < inverse < 1e15:
                options.append((f"1 / {inverse:.12g}", 1 / inverse))
        settled[index] = next((each for each in options if fitted(settled | {index: each})[1] <= allowed), options[-1])
    return [settled[index][0] for index in range(x.shape[1])]


def _is_stepped(values: Array) -> bool:
    """Whether the different values lie at even steps, as a setting's do and no reading's."""
    return len(set(values)) > 2 and bool(np.allclose(np.diff(np.unique(values), 2), 0))


def _tolerance(column: TableColumn) -> Array:
    """By how much each cell may miss a formula: by its rounding, unless that is coarse, or by a share of the spread."""
    values = np.sort(column.floats[~np.isnan(column.floats)])
    spread = (np.ptp(values[[len(values) // 4, len(values) * 3 // 4]]) or np.ptp(values)) if len(values) else 0
    return np.clip(1.5 * column.roundings, TOLERANCE * spread, 5 * TOLERANCE * spread) if spread else column.roundings


MAX_INPUTS = 50
LIKELY = 0.05  # how rarely luck may make a lookup hold in which each option has a value of its own

Option = TypeVar("Option")
Cell = TypeVar("Cell")


def find_links(inputs: Sequence[TableColumn], settings: TableSettings, stated: Mapping[str, Link]) -> dict[str, Link]:
    """By the derived column's name. Of columns that go together, the later one is derived, or else their total.

    A column that has a range or options from the user is never derived, so that another of its link may be.
    The links that the user has `stated` come first.
    """
    limited = names_in(" ".join(settings.limits)) if settings.candidates else ()  # candidates are picked whole anyway
    free = {*settings.given, *limited}
    columns = [each for each in inputs if not (each.name in settings.space and settings.space[each.name].when)]
    links, order = dict(stated), {each.name: each.index for each in inputs}
    rows = distinct_rows(inputs) if inputs else []  # replicates say nothing more on how the columns go together

    def terms_for(column: TableColumn) -> list[TableColumn]:
        return [each for each in columns if column.name not in _behind(each.name, links)]

    def precedence(column: TableColumn) -> tuple[bool, bool, int, int]:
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

    def keep(column: TableColumn, link: Link) -> None:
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
        if column.name in links or settings.candidates or len(numbers) > 2 * MAX_INPUTS:
            continue
        terms = [each for each in terms_for(column) if each.numeric][: 2 * MAX_INPUTS]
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


def _has_options(column: TableColumn, settings: TableSettings) -> bool:
    """Whether a column has few enough distinct values to key a lookup."""
    if column.name in settings.space:
        return bool(settings.space[column.name].options)
    return column.distinct <= (min(MAX_LEVELS, len(column.texts) / 1.5) if column.numeric else MAX_OPTIONS)


def _lookup(column: TableColumn, key: TableColumn, rows: Sequence[int]) -> Link | None:
    """The link, if a column keeps to one value for each of the key's options, more closely than luck would make it.

    Where too few options recur to tell, it is uncertain if each has a value of its own.
    """
    pairs = Counter(pair for row in rows[:1_000] if None not in (pair := (key.keys[row], column.keys[row])))
    usual = usual_values(pairs)
    repeats, slips = pairs.total() - len(usual), pairs.total() - sum(pairs[pair] for pair in usual.items())
    if slips > MAX_DEPARTING * repeats or column.distinct < 2:
        return None
    counts = Counter(value for _, value in pairs.elements()).values()
    two_agree = sum(count * (count - 1) for count in counts) / max(pairs.total() * (pairs.total() - 1), 1)
    chance, is_one_to_one = luck(two_agree, repeats, slips), len(counts) - slips == len(usual) > 1 and not key.numeric
    if chance < CERTAIN or (is_one_to_one and chance < LIKELY and not columns.is_condition(column.name)):
        return Link((key.name,), departures=departures(column, key))
    return Link((key.name,), is_certain=False) if is_one_to_one and not slips and pairs.total() > 3 else None


def usual_values(pairs: Counter[tuple[Option, Cell]]) -> dict[Option, Cell]:
    """Each option's commonest value, from counts of (option, value) pairs. A tie goes to the first counted."""
    return dict(pair for pair, _ in reversed(pairs.most_common()))


def departures(column: TableColumn, key: TableColumn) -> tuple[int, ...]:
    """The rows in which a column does not have the value that is usual for the key's option."""
    pairs = list(zip(key.keys, column.keys, strict=True))
    usual = usual_values(Counter(pair for pair in pairs if None not in pair))
    return tuple(
        row for row, (option, value) in enumerate(pairs) if value is not None and value != usual.get(option, value)
    )


def with_columns(table: Table, names: Iterable[str]) -> Table:
    """The table with an empty column, past its last, for each of these names that it lacks."""
    new = enumerate({casefold(name): name for name in names if not table.find(name)}.values(), len(table.header))
    return replace(
        table, columns=[*table.columns, *(TableColumn(name, at, [""] * len(table.rows)) for at, name in new)]
    )


def worked_out(table: Table, settings: TableSettings) -> tuple[Table, dict[str, Link]]:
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


def _filled(table: Table, column: TableColumn, link: Link, is_outcome: bool) -> Table:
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


def _with_constants(formula: str, constants: Sequence[TableColumn]) -> str:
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

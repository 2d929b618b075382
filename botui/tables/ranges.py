"""A column's parameter, from its values: options, a few levels, or a range.

Inputs that add to the same total in every row, as the parts of a mixture do, or to nearly the same.

The region to search: the inputs' ranges at the lab's precision, and the totals that they keep to.

The amount of something that may be left out, as a loading is where the ligand is `none`.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from statistics import median
from typing import Any

import numpy as np
from msgspec import structs

from botui.core.arrays import Array, Mask
from botui.core.errors import BotuiError, series
from botui.core.space.expressions import MIXTURE_SLACK, Constraint, in_formula, parse_constraint
from botui.core.space.parameters import Choice, Integer, Parameter, Real
from botui.core.space.settings import Params, Space, as_columns, key_of
from botui.core.space.spec import NUMBER
from botui.core.space.values import LARGEST_INTEGER
from botui.engine.space.encoding import MAX_LISTED, Encoding
from botui.tables import columns
from botui.tables.columns import Table, TableColumn, is_condition
from botui.tables.io.cells import NOTHING, casefold, copyable, decimals

MAX_LEVELS, ROWS_PER_LEVEL = 8, 3


def infer_parameter(name: str, values: Sequence[Any], settings: Iterable[object] = ()) -> Parameter:
    """A column's options, levels or range. `settings` has each row's, so that replicates do not pass for levels."""
    if not values:
        raise BotuiError(
            f"The column {name!r} is empty; give its range or options, as in -p {copyable(name + '=20..80')}."
        )
    counts = Counter(values)
    if not isinstance(values[0], str):
        if len(counts) > MAX_LEVELS:
            return span_of(values)
        uses = Counter(value for value, _ in set(zip(values, settings, strict=False)))
        recur = min(counts.values()) >= ROWS_PER_LEVEL and min(uses.values(), default=2) > 1
        return levels(values) if recur or len(counts) == 1 else span_of(values)
    try:
        return Choice(sorted(counts, key=lambda option: (casefold(option), option)))
    except BotuiError as error:
        raise BotuiError(f"Cannot use the column {name!r}, so leave it out with --ignore: {error}") from None


def levels(values: Collection[float]) -> Choice:
    return Choice([int(value) if value.is_integer() and abs(value) < 1e15 else value for value in sorted(set(values))])


def span_of(values: Sequence[float]) -> Real:
    """From the least to the greatest, on a log scale if they cover decades and crowd at the low end."""
    low, high = min(values), max(values)
    return Real(low, high, log=low > 0 and high >= 50 * low and median(values) < 0.25 * high)


EVERY_SUBSET = 14  # with more columns, only likely subsets are tried
SAMPLE = 200  # rows
EXACT = 1e-9  # of a total: what arithmetic in floats may miss it by
NEARLY = 0.05  # of their median, within which sums are nearly the same
CHANCE = 0.01  # how rarely luck may keep them so close
MANY = 8  # different rows, in which sums no longer agree by luck


@dataclass(frozen=True)
class Shares:
    names: tuple[str, ...]
    total: float
    exact: bool
    strays: list[int]  # the indices of rows that miss the total by more than rounding
    sums: tuple[float, float] | None = None  # the least and the greatest, where the total is only nearly the same

    @property
    def limit(self) -> str:
        added = " + ".join(map(in_formula, self.names))
        if self.sums:
            return f"{self.sums[0]:.12g} <= {added} <= {self.sums[1]:.12g}"
        return f"{added} == {self.total:.12g}"

    def is_summed_in(self, limit: str) -> bool:
        sides = ({term.strip() for term in side.split("+")} for side in re.split("[<>=]", limit))
        return set(map(in_formula, self.names)) in sides


def find_shares(columns: Mapping[str, Array]) -> list[Shares]:
    left = {
        name: values for name, values in columns.items() if len(values) and 0 <= values.min() < values.max() < 1e100
    }
    left = {name: values for name, values in left.items() if not is_condition(name)}
    found = []
    while len(left) > 1 and (shares := _best(list(left), np.array(list(left.values())).T)):
        found.append(shares)
        left = {name: values for name, values in left.items() if name not in shares.names}
    return found


def _best(names: list[str], table: Array) -> Shares | None:
    """Subsets are sought in `x`, a sample of the table's different rows."""
    x = np.unique(table[:: len(table) // 5000 + 1], axis=0)
    x = x[:: len(x) // SAMPLE + 1]
    chosen = subsets(x, np.ones(len(x)))
    sums = np.sort(chosen @ x.T, axis=1)
    return _with_total(names, table, x, chosen, sums) or _nearly(names, table, x, chosen, sums)


def _with_total(names: list[str], table: Array, x: Array, subsets: Mask, sums: Array) -> Shares | None:
    """The subset whose sums keep closest to one total, if that is more than luck."""
    middle, spare = sums[:, len(x) // 2], _slips(len(x))
    likely = np.flatnonzero((sums[:, -1 - spare] - sums[:, spare] <= 0.05 * middle) & (middle > 0))
    for index in sorted(likely, key=lambda i: round(np.abs(sums[i] / middle[i] - 1).mean(), 9))[:200]:
        members = subsets[index]
        whole = next((total for total in (1.0, 100.0) if abs(middle[index] - total) <= MIXTURE_SLACK * total), None)
        total = whole or float(f"{middle[index]:.10g}")
        misses = np.abs(table @ members - total)
        fits = misses <= total * (EXACT + (_slack(x[:, members], total) if whole else 0))
        if np.sum(~fits) > _slips(len(table)):
            continue
        is_exact, recipes = bool(misses.max() <= total * EXACT), np.unique(table[fits][:, members], axis=0)
        # The less a total is to be expected, the more different recipes it takes to rule out luck.
        fewest = 4 if not whole else 2 if is_exact and len(table) > 3 else 3
        varies = np.sort(np.ptp(recipes, axis=0))[-2] > 4 * (np.quantile(misses[fits], 0.9) + total * EXACT)
        if varies and len(recipes) >= fewest:
            return Shares(tuple(compress(names, members)), total, is_exact, np.flatnonzero(~fits).tolist())
    return None


def _nearly(names: list[str], table: Array, x: Array, subsets: Mask, sums: Array) -> Shares | None:
    """The subset whose sums are nearly the same, and vary far less than those of unrelated columns would."""
    rows, middle = len(x), sums[:, len(x) // 2, None]
    is_near = np.abs(sums - middle) <= NEARLY * middle
    ratios = np.std(sums, axis=1, where=is_near) / np.sqrt(subsets @ x.var(axis=0) + 1e-300)
    ratios[(~is_near).sum(axis=1) > (rows + 4) // 10] = np.inf
    # A sample's standard deviation is r times the true one, or less, with a chance below (r √e)^(rows − 1).
    if rows < MANY or len(subsets) * min(ratios.min() * math.sqrt(math.e), 1) ** (rows - 1) > CHANCE:
        return None
    members, total = subsets[ratios.argmin()], float(middle[ratios.argmin(), 0])
    added = table @ members
    fits = np.abs(added - total) <= NEARLY * total
    span = added[fits].min(), added[fits].max()
    return Shares(tuple(compress(names, members)), total, False, np.flatnonzero(~fits).tolist(), span)


def _slips(rows: int) -> int:
    """How many rows may miss a total: one from 6 rows on, and a quarter of them from 8 on."""
    return rows // 4 if rows >= MANY else int(rows >= 6)


def _slack(parts: Array, total: float) -> float:
    """With few rows, only rounding may excuse a miss of 1 or 100. With more, so may a balance that is a little off."""
    if len(parts) >= MANY:
        return MIXTURE_SLACK
    rounding = sum(0.49 * 10.0 ** -max(map(decimals, column)) for column in parts.T)
    return float(np.clip(rounding / total, 0.005, MIXTURE_SLACK))


def subsets(x: Array, total: Array) -> Mask:
    """Sets of two columns or more that may add to a total: a row for each set, and a column for each of x."""
    count = x.shape[1]
    place = np.arange(count)
    if count <= EVERY_SUBSET:
        found = (np.arange(2**count)[:, None] >> place & 1).astype(bool)
    else:  # neighbours, and the columns that a regression on the total gives a weight of one
        weights = np.linalg.lstsq(x, total)[0]
        runs = [(start <= place) & (place <= end) for end in place for start in range(end)]
        found = np.array([*runs, *(np.abs(weights - each) < 0.2 * each for each in weights)])
    return found[found.sum(axis=1) > 1]


FINEST = 4  # digits after the leading one of a range's width; no lab sets a dial more finely


def unstepped(space: Space) -> Space:
    """For settings that are taken as they come."""
    ranges = {name: each for name, each in space.items() if not isinstance(each, Choice)}
    return space | {name: Real(each.low, each.high, each.log, when=each.when) for name, each in ranges.items()}


def region(
    table: Table, space: Space, given: Space, limits: Sequence[Constraint], rows: Sequence[Params], count: int
) -> tuple[Space, list[Constraint]]:
    """The parameters to search, with their precision, and the totals of the mixtures among them.

    Levels that leave fewer than `count` untried settings give way to ranges.
    """
    numbers = {name: np.array([row.get(name, 0) for row in rows], float) for name in space if space[name].ordered}
    space, totals = dict(space), []
    for mixture in find_shares(numbers):
        least, most = np.sum([space[name].decode(np.array([0.0, 1.0])) for name in mixture.names], axis=0)
        if mixture.sums and (least > mixture.sums[1] or most < mixture.sums[0]):
            continue  # the user's own ranges leave those sums behind
        if not (mixture.exact and all(space[name].options for name in mixture.names)):  # levels may miss the total
            space |= {name: _whole_range(name, space[name], rows) for name in mixture.names if name not in given}
        if not any(mixture.is_summed_in(limit.text) for limit in limits):
            totals.append(parse_constraint(mixture.limit, space))
            if mixture.strays:
                fault = "unlike the others" if mixture.sums else f"not {mixture.total:g}"
                table.remarks.append(f"Check {table.listed(mixture.strays)}: the total is {fault}.")
    if (between := _between_levels(space, given)) and _untried(space, [*limits, *totals], rows) < count:
        table.remarks.append(
            f"Too few settings are left at the levels of {series(list(between))}, so those between count too."
        )
        space |= between
    return _with_precision(space, rows, given, [*limits, *totals]), totals


def _whole_range(name: str, parameter: Parameter, rows: Sequence[Params]) -> Parameter:
    """In place of levels or a log scale."""
    values = [float(row[name]) for row in rows if name in row]
    return Real(min(values), max(values), when=parameter.when) if len(set(values)) > 1 else parameter


def _untried(space: Space, limits: Sequence[Constraint], rows: Sequence[Params]) -> float:
    """How many settings the levels and options leave within the limits."""
    grid = Encoding(space)
    if grid.size > MAX_LISTED:
        return math.inf
    tried = list({key_of(row): row for row in rows if all(space[name].allows(row[name]) for name in row)}.values())
    if not limits:
        return grid.size - len(tried)
    every, done = (
        np.all([limit.holds(columns) for limit in limits], axis=0).sum()
        for columns in (grid.decode(grid.every_point()), as_columns(space, tried))
    )
    return float(every - done)


def _between_levels(space: Space, fixed: Collection[str]) -> Space:
    """Ranges in place of the levels that are not `fixed`. Whole numbers stay whole, and others get finer."""
    ranges: Space = {}
    for name, each in space.items():
        if name not in fixed and each.ordered and len(each.options) > 1:
            values = [float(str(option)) for option in each.options]
            span = structs.replace(span_of(values), when=each.when)
            ranges[name] = _stepped(span, _precision(span, values, said=any(map(decimals, values))))
    return {name: each for name, each in ranges.items() if each.size > space[name].size}


def _with_precision(
    space: Space, rows: Sequence[Params], given: Collection[str], limits: Sequence[Constraint]
) -> Space:
    """Each range that has no steps gets those of the decimals in its cells."""
    free = {name: each for name, each in space.items() if isinstance(each, Real) and each.step is None}
    numbers = {name: [float(row[name]) for row in rows if name in row] for name in free}
    places = {name: _precision(each, numbers[name], name in given) for name, each in free.items()}
    for limit in limits:
        if "==" in limit.text:  # its terms need one grid, with the total on it
            names = limit.names & places.keys()
            total = re.search(rf"==\s*({NUMBER})\s*$", limit.text)
            finest = max([decimals(float(total[1])) if total else 0, *(places[name] for name in names)])
            places |= dict.fromkeys(names, finest)
    return space | {name: _stepped(each, places[name]) for name, each in free.items()}


def _precision(parameter: Real, values: Sequence[float], said: bool) -> int:
    """How many decimals a suggestion gets. A range that the user gave is never cut down to a handful of settings."""
    width = parameter.low if parameter.log else parameter.high - parameter.low
    leading = -math.floor(math.log10(width))
    used = sorted(map(decimals, values[:: len(values) // 2000 + 1]))
    usual = used[len(used) * 9 // 10] if used else -math.inf  # one reading of 0.498 does not set the precision
    if usual > leading + FINEST:
        chosen = leading + FINEST
    elif used and (parameter.log or Decimal(f"{width:.12g}").scaleb(int(usual)) > 10):
        chosen = int(max(usual, leading) if parameter.log else usual)
    elif said:
        chosen = leading + (1 if parameter.log or used else 2)
    else:
        chosen = min(used[-1], leading + FINEST)
    ends = (decimals(parameter.low), decimals(parameter.high)) if said or parameter.log else ()
    places = max(0, chosen, *(end for end in ends if said or end <= leading + FINEST))
    low, high = _ends(parameter, places)
    overshoot = max(parameter.low - low / 10**places, high / 10**places - parameter.high) if places < 300 else 0
    return places + (overshoot > 0.01 * width)


def _ends(parameter: Real, places: int) -> tuple[int, int]:
    """A range's ends in units of this decimal place, rounded outwards so that every row lies within them."""
    low, high = (Decimal(f"{end:.15g}").scaleb(places) for end in (parameter.low, parameter.high))
    return math.floor(low), math.ceil(high)


def _stepped(parameter: Real, places: int) -> Real | Integer:
    """The range with steps of this decimal place."""
    first, last = _ends(parameter, places)
    if not 0 < last - first < 1e12 or max(-first, last) > LARGEST_INTEGER / 10:
        return parameter
    if places == 0:
        return Integer(first, last, parameter.log, when=parameter.when)
    least, greatest, step = (float(f"{digits}e-{places}") for digits in (first, last, 1))
    return Real(least, greatest, parameter.log, step, parameter.when)


def amounts(table: Table, inputs: Sequence[str], given: Space, unconditional: Collection[str]) -> Space:
    """Those of the inputs that are amounts, each with the condition that there is something to have an amount of."""
    columns = list(map(table.column, inputs))
    left_out = {each: _left_out(each) for each in columns if not each.numeric and _nones(each)}
    found: Space = {}
    for column in (each for each in columns if each.numeric and each.name not in unconditional):
        owners = [each for each, rows in left_out.items() if _is_amount_of(column, each, rows)]
        said = given.get(column.name)
        keeps_zeros = said and said.allows(0) and not column.gaps.any()
        if not owners or keeps_zeros or (said and said.when):
            continue
        owner = min(owners, key=lambda each: (abs(each.index - column.index), each.index))
        values = table.numbers(column)
        if used := [values[text] for text in compress(column.texts, ~left_out[owner]) if text in values]:
            when = " and ".join(f"{in_formula(owner.name)} != {text!r}" for text in _nones(owner))
            found[column.name] = structs.replace(said or infer_parameter(column.name, used), when=when)
    return found


def _is_amount_of(column: TableColumn, option: TableColumn, left_out: Mask) -> bool:
    """Whether it is 0 or empty wherever the option is none, and not by luck, as a baseline's zeros are."""
    is_zero = column.floats == 0
    if not (is_zero | column.gaps)[left_out].all():
        return False
    if set(columns.stem(option.name).split()) < set(columns.stem(column.name).split()):  # as `ligand loading` is
        return True
    if columns.is_condition(column.name):
        return False
    is_blank_beside_it = abs(column.index - option.index) == 1 and column.gaps[left_out].any()
    return bool(is_blank_beside_it or left_out.sum() > max(1, is_zero[~left_out].sum()))


def _nones(option: TableColumn) -> list[str]:
    return [text for text in option.counts if casefold(text) in NOTHING]


def _left_out(option: TableColumn) -> Mask:
    nones = set(_nones(option))
    return np.array([text in nones for text in option.texts])

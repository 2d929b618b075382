"""The region to search: the inputs' ranges at the lab's precision, and the totals that they keep to."""

import math
import re
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np
from msgspec import structs

from botui.core.errors import series
from botui.core.limits import Limit, parse_limit
from botui.core.parameters import Choice, Integer, Parameter, Real
from botui.core.space import Params, Space, as_columns, key_of
from botui.core.spec import NUMBER
from botui.core.values import LARGEST_INTEGER
from botui.engine.encoding import MOST_LISTED, Encoding
from botui.tables.columns.ranges import span_of
from botui.tables.columns.shares import find_shares
from botui.tables.columns.table import Table
from botui.tables.files.cells import decimals

FINEST = 4  # digits after the leading one of a range's width; no lab sets a dial more finely


def unstepped(space: Space) -> Space:
    """For settings that are taken as they come."""
    ranges = {name: each for name, each in space.items() if not isinstance(each, Choice)}
    return space | {name: Real(each.low, each.high, each.log, when=each.when) for name, each in ranges.items()}


def region(
    table: Table, space: Space, given: Space, limits: Sequence[Limit], rows: Sequence[Params], count: int
) -> tuple[Space, list[Limit]]:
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
            totals.append(parse_limit(mixture.limit, space))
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


def _untried(space: Space, limits: Sequence[Limit], rows: Sequence[Params]) -> float:
    """How many settings the levels and options leave within the limits."""
    grid = Encoding(space)
    if grid.size > MOST_LISTED:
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


def _with_precision(space: Space, rows: Sequence[Params], given: Collection[str], limits: Sequence[Limit]) -> Space:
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

"""What each input may be in a suggestion: one of some options, one of a few levels, or a number in a range.

`infer_parameter` looks at one column's values, and `conditional_amounts` finds the amounts that do not always apply.
`search_region` then looks at all the inputs together. It adds the totals of mixtures, opens up levels that are used up,
and gives each range the steps in which the lab works.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import compress
from statistics import median
from typing import Any

import numpy as np
from msgspec import structs

from botui.core.arrays import Mask
from botui.core.errors import BotuiError, join_with_and
from botui.core.space.constraints import Constraint, parse_constraint
from botui.core.space.expressions import backticked
from botui.core.space.parameters import Choice, Integer, Parameter, Real
from botui.core.space.settings import Params, Space, as_columns, can_propose, setting_key
from botui.core.space.spec import NUMBER
from botui.core.space.values import LARGEST_INTEGER
from botui.engine.numerics import numerics
from botui.engine.space.encoding import MAX_LISTED, Encoding
from botui.engine.space.region import Region
from botui.tables.columns import Table, TableColumn
from botui.tables.infer.mixtures import find_mixtures
from botui.tables.infer.names import is_process_variable, stem
from botui.tables.io.cells import NOT_APPLICABLE_WORDS, casefold, count_decimals, shell_quote

MAX_LEVELS = 8  # a column with more different numbers is a range
MIN_ROWS_PER_LEVEL = 3  # a column with a rarer number is a range
MAX_STEP_DIGITS = 4  # digits after the leading one of a range's width; no lab sets a dial more finely


# One column's parameter


def infer_parameter(name: str, values: Sequence[Any], settings: Iterable[object] = ()) -> Parameter:
    """The parameter for a column's values: options if they are text, and otherwise levels or a range.

    `settings` has a key for each row's whole setting. A level must occur in two different settings, so that the
    replicates of one experiment do not pass for a level.
    """
    if not values:
        raise BotuiError(
            f"The column {name!r} is empty; give its range or options, as in -p {shell_quote(name + '=20..80')}."
        )
    counts = Counter(values)
    if isinstance(values[0], str):
        try:
            return Choice(sorted(counts, key=lambda option: (casefold(option), option)))
        except BotuiError as error:
            raise BotuiError(f"Cannot use the column {name!r}, so leave it out with --ignore: {error}") from None
    if len(counts) > MAX_LEVELS:
        return _range_of(values)
    settings_per_value = Counter(value for value, _ in set(zip(values, settings, strict=False)))
    all_recur = min(counts.values()) >= MIN_ROWS_PER_LEVEL and min(settings_per_value.values(), default=2) > 1
    return as_levels(values) if all_recur or len(counts) == 1 else _range_of(values)


def as_levels(values: Collection[float]) -> Choice:
    """A choice among the different numbers, in ascending order. Whole numbers become integers."""
    return Choice([int(value) if value.is_integer() and abs(value) < 1e15 else value for value in sorted(set(values))])


def _range_of(values: Sequence[float]) -> Real:
    """The range from the least value to the greatest, on a log scale if they cover decades and crowd at the low end."""
    low, high = min(values), max(values)
    return Real(low, high, log=low > 0 and high >= 50 * low and median(values) < 0.25 * high)


# Amounts of something that may be left out


def conditional_amounts(table: Table, inputs: Sequence[str], given: Space, unconditional: Collection[str]) -> Space:
    """The parameters of the inputs that are amounts of an optional ingredient, each with the condition that it is used.

    For example, a loading gets `when="ligand != 'none'"` if it is 0 or empty wherever the ligand is `none`. The inputs
    that are named in `unconditional` never get one. Nor does a `given` parameter that has a condition already, or that
    allows 0 and has no gaps.
    """
    columns = list(map(table.column, inputs))
    optional = [column for column in columns if not column.is_numeric and _words_for_none(column)]
    unused_rows = {ingredient: _rows_with_none(ingredient) for ingredient in optional}
    amounts: Space = {}
    for column in columns:
        if not column.is_numeric or column.name in unconditional:
            continue
        ingredients = [other for other in optional if _is_amount_of(column, other, unused_rows[other])]
        parameter = given.get(column.name)
        if not ingredients or (
            parameter and (parameter.when or (parameter.contains_value(0) and not column.gaps.any()))
        ):
            continue
        nearest = min(ingredients, key=lambda other: (abs(other.index - column.index), other.index))
        numbers = table.parse_numbers(column)
        if used := [numbers[text] for text in compress(column.texts, ~unused_rows[nearest]) if text in numbers]:
            when = " and ".join(f"{backticked(nearest.name)} != {text!r}" for text in _words_for_none(nearest))
            amounts[column.name] = structs.replace(parameter or infer_parameter(column.name, used), when=when)
    return amounts


def _is_amount_of(column: TableColumn, ingredient: TableColumn, unused_rows: Mask) -> bool:
    """Whether a column is the amount of an ingredient, being 0 or empty in all the rows in which that is unused.

    A few zeros may fall there by chance, as a baseline's do, so its name, its place or their number must bear it out.
    """
    is_zero = column.floats == 0
    if not (is_zero | column.gaps)[unused_rows].all():
        return False
    if set(stem(ingredient.name).split()) < set(stem(column.name).split()):  # as `ligand` is in `ligand loading`
        return True
    if is_process_variable(column.name):
        return False
    is_blank_beside_it = abs(column.index - ingredient.index) == 1 and column.gaps[unused_rows].any()
    return bool(is_blank_beside_it or unused_rows.sum() > max(1, is_zero[~unused_rows].sum()))


def _words_for_none(column: TableColumn) -> list[str]:
    """The options in a column that mean that nothing was used, such as `none` and `-`."""
    return [text for text in column.counts if casefold(text) in NOT_APPLICABLE_WORDS]


def _rows_with_none(column: TableColumn) -> Mask:
    """Which rows have an option that means that nothing was used."""
    words = set(_words_for_none(column))
    return np.array([text in words for text in column.texts])


# All the inputs together


@numerics()
def search_region(
    table: Table, space: Space, given: Space, constraints: Sequence[Constraint], settings: Sequence[Params], count: int
) -> tuple[Space, list[Constraint]]:
    """The parameters to search, each range with its step, and the input constraints that keep the mixtures' totals.

    `settings` has each row's setting, and `constraints` are the other input constraints. Levels that leave fewer than
    `count` untried settings give way to ranges, unless they are `given`.
    """
    space, totals = _with_mixtures(table, space, given, constraints, settings)
    constraints = [*constraints, *totals]
    ranges = _levels_as_ranges(space, given)
    if ranges and _count_untried(space, constraints, settings) < count:
        table.remarks.append(
            f"Too few settings are left at the levels of {join_with_and(list(ranges))}, so those between count too."
        )
        space |= ranges
    stepped = _with_inferred_steps(space, settings, given, constraints)
    if constraints and stepped != space and Region(Encoding(stepped), constraints, settings).is_empty():
        # The usual steps may pass over the only rows that obey the constraints.
        obeying = list(compress(settings, can_propose(space, constraints, as_columns(space, settings))))
        stepped = _with_inferred_steps(space, settings, given, constraints, on_steps=obeying[:1])
    return stepped, totals


def without_steps(space: Space) -> Space:
    """The space with every range continuous, for settings that are taken as they come, such as candidates."""
    return space | {
        name: Real(parameter.low, parameter.high, log=parameter.log, when=parameter.when)
        for name, parameter in space.items()
        if parameter.is_range
    }


def _with_mixtures(
    table: Table, space: Space, given: Space, constraints: Sequence[Constraint], settings: Sequence[Params]
) -> tuple[Space, list[Constraint]]:
    """The space with a linear range for each part of a mixture, and an input constraint for each mixture's total.

    A total gets no constraint if one of the user's `constraints` is on the same sum.
    """
    numbers = {name: np.array([row.get(name, 0) for row in settings], float) for name in space if space[name].ordered}
    space = dict(space)
    totals = []
    counts = [count.names for constraint in constraints for count in constraint.counts]
    for mixture in find_mixtures(numbers):
        # An ingredient that no row has used yet is a part of the mixture with whose parts it is counted.
        counted = {name for names in counts if not names.isdisjoint(mixture.names) for name in names}
        unused = [name for name in numbers if name in counted and not numbers[name].any()]
        mixture = replace(mixture, names=(*mixture.names, *unused))
        least, most = np.sum([space[name].decode(np.array([0.0, 1.0])) for name in mixture.names], axis=0)
        if mixture.sum_range and (least > mixture.sum_range[1] or most < mixture.sum_range[0]):
            continue  # the user's own ranges leave those sums behind
        if not (mixture.is_exact and all(space[name].options for name in mixture.names)):  # levels may miss the total
            space |= {name: _linear_range(name, space[name], settings) for name in mixture.names if name not in given}
        if not any(mixture.is_summed_in(constraint.text) for constraint in constraints):
            totals.append(parse_constraint(mixture.constraint_text, space))
            if mixture.stray_rows:
                fault = "unlike the others" if mixture.sum_range else f"not {mixture.total:g}"
                table.remarks.append(f"Check {table.name_rows(mixture.stray_rows)}: the total is {fault}.")
    return space, totals


def _linear_range(name: str, parameter: Parameter, settings: Sequence[Params]) -> Parameter:
    """The plain range of an input's values, in place of levels or a log scale, unless it has only one value."""
    values = [float(row[name]) for row in settings if name in row]
    return Real(min(values), max(values), when=parameter.when) if len(set(values)) > 1 else parameter


def _count_untried(space: Space, constraints: Sequence[Constraint], settings: Sequence[Params]) -> float:
    """How many settings of the space meet the constraints and are untried, or infinity if they cannot be listed."""
    encoding = Encoding(space)
    if encoding.size > MAX_LISTED:
        return math.inf
    inside = (row for row in settings if all(space[name].contains_value(row[name]) for name in row))
    tried = list({setting_key(row): row for row in inside}.values())
    if not constraints:
        return encoding.size - len(tried)
    feasible, feasible_and_tried = (
        np.all([constraint.holds(columns) for constraint in constraints], axis=0).sum()
        for columns in (encoding.decode(encoding.every_point()), as_columns(space, tried))
    )
    return float(feasible - feasible_and_tried)


def _levels_as_ranges(space: Space, given: Collection[str]) -> Space:
    """A range for each set of levels that is not `given`, if the range has more values.

    Whole numbers stay whole, and other levels get finer steps.
    """
    ranges: Space = {}
    for name, parameter in space.items():
        if name not in given and parameter.ordered and len(parameter.options) > 1:
            levels = [float(str(option)) for option in parameter.options]
            span = structs.replace(_range_of(levels), when=parameter.when)
            decimals = _step_decimals(span, levels, needs_fine_steps=any(map(count_decimals, levels)))
            ranges[name] = _with_step(span, decimals)
    return {name: parameter for name, parameter in ranges.items() if parameter.size > space[name].size}


def _with_inferred_steps(
    space: Space,
    settings: Sequence[Params],
    given: Collection[str],
    constraints: Sequence[Constraint],
    on_steps: Sequence[Params] = (),
) -> Space:
    """The space in which each range that had no step has one, going by the decimals in its cells.

    The steps are made fine enough for the settings `on_steps` to lie on them.
    """
    ranges = {name: p for name, p in space.items() if p.is_continuous}
    decimals = {}
    for name, parameter in ranges.items():
        values = [float(row[name]) for row in settings if name in row]
        usual = _step_decimals(parameter, values, needs_fine_steps=name in given)
        decimals[name] = max([usual, *(count_decimals(float(row[name])) for row in on_steps if name in row)])
    for constraint in constraints:
        if (
            "==" in constraint.text and constraint.clauses_without_counts
        ):  # its terms need one grid, with the total on it
            terms = constraint.names & decimals.keys()
            total = re.search(rf"==\s*({NUMBER})\s*$", constraint.text)
            finest = max([count_decimals(float(total[1])) if total else 0, *(decimals[name] for name in terms)])
            decimals |= dict.fromkeys(terms, finest)
    return space | {name: _with_step(parameter, decimals[name]) for name, parameter in ranges.items()}


def _step_decimals(parameter: Real, values: Sequence[float], needs_fine_steps: bool) -> int:
    """How many decimals a range's suggestions get: as a rule, as many as its `values` usually have.

    With `needs_fine_steps`, as for a range that the user gave, the range keeps its exact ends, and is never cut down
    to a handful of settings.
    """
    width = parameter.low if parameter.log else parameter.high - parameter.low
    leading = -math.floor(math.log10(width))  # the decimal place of the width's first digit
    finest = leading + MAX_STEP_DIGITS
    seen = sorted(map(count_decimals, values[:: len(values) // 2000 + 1]))
    usual = seen[len(seen) * 9 // 10] if seen else None  # one reading of 0.498 does not set the precision
    if usual is not None and usual > finest:
        decimals = finest
    elif usual is not None and parameter.log:
        decimals = max(usual, leading)
    elif usual is not None and Decimal(f"{width:.12g}").scaleb(usual) > 10:  # which is the number of steps
        decimals = usual
    elif needs_fine_steps:
        decimals = leading + (1 if parameter.log or seen else 2)
    else:
        decimals = min(seen[-1], finest)

    decimals = max(0, decimals)
    for end in map(count_decimals, (parameter.low, parameter.high)):
        if needs_fine_steps or (parameter.log and end <= finest):
            decimals = max(decimals, end)

    # One more decimal is added if rounding the ends outwards would widen the range noticeably.
    low, high = _ends_in_steps(parameter, decimals)
    overshoot = max(parameter.low - low / 10**decimals, high / 10**decimals - parameter.high) if decimals < 300 else 0
    return decimals + 1 if overshoot > 0.01 * width else decimals


def _ends_in_steps(parameter: Real, decimals: int) -> tuple[int, int]:
    """A range's ends in units of this decimal place, rounded outwards so that every row lies within them."""
    low, high = (Decimal(f"{end:.15g}").scaleb(decimals) for end in (parameter.low, parameter.high))
    return math.floor(low), math.ceil(high)


def _with_step(parameter: Real, decimals: int) -> Real | Integer:
    """The range with a step of one unit in this decimal place, or unchanged if floats could not count such steps."""
    first, last = _ends_in_steps(parameter, decimals)
    if not 0 < last - first < 1e12 or max(-first, last) > LARGEST_INTEGER / 10:
        return parameter
    if decimals == 0:
        return Integer(first, last, log=parameter.log, when=parameter.when)
    low, high, step = (float(f"{units}e-{decimals}") for units in (first, last, 1))
    return Real(low, high, log=parameter.log, step=step, when=parameter.when)

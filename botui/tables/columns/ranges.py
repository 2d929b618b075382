"""A column's parameter, from its values: options, a few levels, or a range."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import median
from typing import Any

from botui.core.errors import BotuiError
from botui.core.parameters import Choice, Parameter, Real
from botui.tables.files.cells import casefold, copyable

MOST_LEVELS, ROWS_PER_LEVEL = 8, 3


def infer_parameter(name: str, values: Sequence[Any], settings: Iterable[object] = ()) -> Parameter:
    """A column's options, levels or range. `settings` has each row's, so that replicates do not pass for levels."""
    if not values:
        raise BotuiError(
            f"The column {name!r} is empty; give its range or options, as in -p {copyable(name + '=20..80')}."
        )
    counts = Counter(values)
    if not isinstance(values[0], str):
        if len(counts) > MOST_LEVELS:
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

"""Axes: where a value falls.

An axis laid over a row or column of cells.

A label can only stand in the middle of a cell. So the axis is widened a little, until round values lie a whole number
of cells apart and each in the middle of one. Then the labels are evenly spaced, and level with their values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from botui.core.arrays import Array

LEAST_RATIO = 4  # between the ends of a log axis. Within less, round values cannot be evenly spaced on it


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    whole: bool = False  # label whole numbers only
    names: tuple[str, ...] = ()  # the labels of 0, 1, 2, ..., on an axis of options

    def share(self, values: ArrayLike) -> Array:
        """0 at the low end and 1 at the high end. On a log axis, zero and less lie far below."""
        with np.errstate(all="ignore"):
            low, high = self._scaled([self.low, self.high])
            return (self._scaled(values) - low) / (high - low)

    def value(self, share: Array) -> Array:
        low, high = self._scaled([self.low, self.high])
        scaled = low + share * (high - low)
        return np.exp(np.clip(scaled, -690, 700)) if self.log else scaled

    def _scaled(self, values: ArrayLike) -> Array:
        return np.log(np.maximum(values, 1e-305)) if self.log else np.asarray(values, float)


def around(*series: ArrayLike, log: bool = False, margin: float = 0.05) -> Axis:
    """An axis that holds every finite value, with a little room at each end."""
    values = np.concatenate([np.ravel(np.asarray(each, float)) for each in series])
    values = values[(np.abs(values) < 1e300) & ((values > 1e-290) | (not log))]
    if not len(values):
        return Axis(0, 1)
    low, high = float(values.min()), float(values.max())
    if high - low <= max(1e-12 * abs(high), 1e-290):
        room = abs(high) / 10 if abs(high) > 1e-280 else 1.0
        return Axis(low - room, high + room)
    log = log and high >= LEAST_RATIO * low
    ends = Axis(low, high, log).value(np.array([-margin, 1 + margin]))
    return Axis(float(ends[0]), float(ends[1]), log)


def spans_decades(values: Array, sign: int) -> bool:
    """Whether these read better on a log scale, which spreads out the low end: the one that matters when minimising."""
    return bool(len(values) > 1 and 0 < (50 if sign > 0 else 1e4) * values.min() < values.max())


ROUND_STEPS = {1: 0, 5: 0, 2: 0, 2.5: 0.06, 4: 0.1, 3: 0.12}  # each with its cost, as a share of the cells left empty
DOUBLING = 0.1  # the cost of labels that double or treble, on a log axis
DENSITY = 0.12  # of labels that are e times as far apart as is wished, or as near
FEW_LABELS = 0.8  # of a single label; it falls with the square of their number
ROOMY = 8  # lines, from which on no two labels touch
NAME_WIDTH = 4  # cells from one option's label to the next, at least
SLACK = 1e-6  # of a cell or a step, for rounding errors


@dataclass(frozen=True)
class Ticks:
    axis: Axis  # from the outer edge of the first cell to that of the last
    labels: dict[int, str]  # by cell, from the low end
    gap: int  # cells from one label to the next


class _Series(NamedTuple):
    """Values that are evenly spaced on an axis. The first is the lowest of them that lies on it."""

    first: float
    step: float  # on a log axis, a factor
    cost: float

    def values(self, axis: Axis, count: int) -> Array:
        indices: Array = np.arange(count, dtype=float)
        if axis.log:
            return self.first * self.step**indices
        return (round(self.first / self.step) + indices) * self.step


class _Layout(NamedTuple):
    cost: float
    series: _Series
    places: range  # the cells of the labels
    labels: list[str]  # if their widths have shaped it


@lru_cache(maxsize=64)
def ticks(axis: Axis, cells: int, across: bool) -> Ticks:
    """Labels that run `across` the screen take several cells each, and those that run up it take one."""
    if axis.names:
        return _of_options(axis, cells, across)
    wished = min(max(cells / 4, 7), 14) if across else max(cells / 8, min(cells / 3, 3), 1)
    with np.errstate(all="ignore"):
        series = _ratios(axis, cells / wished) if axis.log else _multiples(axis, cells / wished)
        layouts = [layout for each in series if (layout := _layout(axis, each, cells, across, wished))]
        if not layouts:
            return Ticks(axis, {}, cells)
        best = min(layouts, key=lambda layout: layout.cost)
        labels = best.labels or _labels(best.series.values(axis, len(best.places)))
        return _placed(axis, best.series.values(axis, 2), best.places, labels, cells)


def _of_options(axis: Axis, cells: int, across: bool) -> Ticks:
    count, room = len(axis.names), max(cells - 2 * across, 1)  # a label at either end needs a cell beside it
    stride = math.ceil(count * min(NAME_WIDTH if across else 1, room) / room)  # options from one label to the next
    gap = room * stride // count
    first = int((cells - (count - 1) * gap / stride) / 2)
    names = list(axis.names[::stride])
    return _placed(axis, np.array([0, stride]), range(first, cells, gap)[: len(names)], names, cells)


def _placed(axis: Axis, first_two: Array, places: range, labels: list[str], cells: int) -> Ticks:
    start, second = axis.share(first_two)
    edges = np.array([0, cells]) - (places.start + 0.5)
    low, high = axis.value(start + edges * (second - start) / places.step).tolist()
    return Ticks(replace(axis, low=low, high=high), dict(zip(places, labels, strict=True)), places.step)


def _layout(axis: Axis, series: _Series, cells: int, across: bool, wished: float) -> _Layout | None:
    """A series at the widest gap with which the whole axis fits."""
    start, second = axis.share(series.values(axis, 2)).tolist()
    if not (start <= 1 + SLACK and 0 < second - start < math.inf):
        return None
    below, above = start / (second - start), (1 - start) / (second - start)  # in steps, from the first label
    count = int(above + SLACK) + 1
    labels = _labels(series.values(axis, count + 1)) if across else []  # one more may fit past the high end
    widths = [len(label) for label in labels] or [1] * (count + 1)
    lead_in = (widths[0] - 1) // 2 + (across and series.first < 0)  # a minus sign must not touch the axis's corner
    least_gap = max(widths) + 3 if across else 1 + (cells >= ROOMY)
    for gap in range(int(cells / (below + above) + SLACK), least_gap - 1, -1):
        first = max(math.ceil(below * gap - 0.5 - SLACK), lead_in)
        shown = sum(first + index * gap + width // 2 < cells for index, width in enumerate(widths))
        if first + 0.5 + above * gap <= cells + SLACK and shown >= count:
            empty = 1 - (below + above) * gap / cells
            cost = series.cost + empty + DENSITY * abs(math.log(gap / wished)) + FEW_LABELS / shown**2
            return _Layout(cost, series, range(first, cells, gap)[:shown], labels[:shown])
    return None


def _multiples(axis: Axis, count: float) -> Iterator[_Series]:
    """Round steps, of which the axis holds about `count`."""
    power = math.floor(math.log10(max((axis.high - axis.low) / count, axis.whole)))
    for unit in 10.0 ** np.arange(power - 1, power + 2):
        for factor, cost in ROUND_STEPS.items():
            step = float(factor * unit)
            if not axis.whole or step.is_integer():
                yield _Series(math.ceil(axis.low / step - SLACK) * step, step, cost)


def _ratios(axis: Axis, count: float) -> Iterator[_Series]:
    """Powers of ten; or within a few decades, multiples of the first round value."""
    low = math.log10(axis.low)
    decades = math.log10(axis.high) - math.log10(axis.low)
    for stride in range(max(int(decades / count / 2), 1), min(int(2 * decades / count) + 2, 100)):
        yield _Series(10.0 ** math.ceil(low - SLACK), 10.0**stride, 0)
    is_round = float(f"{axis.low:.3g}") == axis.low
    if decades < (3.5 if axis.whole and is_round else 2):  # 16, 32, 64 read well for longer than 0.2, 0.4, 0.8
        rounded = (digit * 10.0 ** math.floor(low) for digit in (2, 3, 5, 10))
        first = axis.low if is_round else next(value for value in rounded if value >= axis.low)
        yield from (_Series(first, factor, DOUBLING) for factor in (2, 3, 4))


def _labels(values: Array) -> list[str]:
    """All plain, or all with an exponent if that is shorter."""
    rounded = [float(f"{value:.15g}") + 0.0 for value in values]
    plain = [np.format_float_positional(value, trim="-") for value in rounded]
    if max(map(len, plain)) <= 6:
        return plain
    short = [np.format_float_scientific(value, trim="-", exp_digits=1).replace("e+", "e") for value in rounded]
    short = [label if value else "0" for label, value in zip(short, rounded, strict=True)]
    return min(plain, short, key=lambda labels: max(map(len, labels)))

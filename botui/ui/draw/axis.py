"""Axes: where a value falls."""

from dataclasses import dataclass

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

"""Axes: where a value falls, and which round values to label."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from botui.core.arrays import Array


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

    def ticks(self, most: int) -> dict[float, str]:
        """About this many labels, by their share."""
        if self.names:
            stride = math.ceil(len(self.names) / max(most, 1))
            return {float(self.share(i)): self.names[i] for i in range(0, len(self.names), stride)}
        values = self._powers(most) if self.log and self.high >= 10 * self.low else self._multiples(most)
        labels = next(
            (labels for digits in range(1, 18) if (labels := _labels(values, digits))), list(map(repr, values))
        )
        return dict(zip(self.share(values).tolist(), labels, strict=True))

    def _multiples(self, most: int) -> list[float]:
        rough = max((self.high - self.low) / max(most, 2), self.whole)
        unit = 10.0 ** math.floor(math.log10(rough))
        steps = [unit * factor for factor in (10, 5, 2, 1, 0.5, 0.2) if unit * factor >= self.whole]
        counts = {s: range(math.ceil(self.low / s - 1e-9), math.floor(self.high / s + 1e-9) + 1) for s in steps}
        # The finest step that is not too fine, or a finer one if that would leave a single label.
        finest = min(step for step in steps if step >= rough * 0.9)
        step = next((step for step in steps if step <= finest and len(counts[step]) > 1), finest)
        return [count * step for count in counts[step]]

    def _powers(self, most: int) -> list[float]:
        first, last = math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))
        for factors in ((1, 2, 5), (1, 3), (1,)):
            values = [factor * 10.0**power for power in range(first, last + 1) for factor in factors]
            values = [value for value in values if self.low * 0.999 <= value <= self.high * 1.001]
            if len(values) <= most + 1:
                return values
        return values[:: math.ceil(len(values) / max(most, 2))]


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
    ends = Axis(low, high, log).value(np.array([-margin, 1 + margin]))
    return Axis(float(ends[0]), float(ends[1]), log)


def spans_decades(values: Array, sign: int) -> bool:
    """Whether these read better on a log scale, which spreads out the low end: the one that matters when minimising."""
    return bool(len(values) > 1 and 0 < (50 if sign > 0 else 1e4) * values.min() < values.max())


def _labels(values: list[float], digits: int) -> list[str]:
    """The values with this many significant digits, if that loses nothing."""
    rounded = [float(f"{value:.{digits}g}") for value in values]
    if any(abs(new - old) > 1e-14 * abs(old) for new, old in zip(rounded, values, strict=True)):
        return []
    plain = [np.format_float_positional(value + 0.0, trim="-") for value in rounded]
    short = [np.format_float_scientific(value, trim="-", exp_digits=1).replace("e+", "e") for value in rounded]
    if max(map(len, plain), default=0) <= max(6, *map(len, short), 0):
        return plain
    return [label if value else "0" for label, value in zip(short, rounded, strict=True)]

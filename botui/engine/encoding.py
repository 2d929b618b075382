"""Params as points and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from botui.core.space import Choice, Integer, Parameter, Params, Real, Space

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]

FARTHEST = 100.0  # how many widths outside its range a value can seem; the model learns nothing from further off


@dataclass(frozen=True)
class Encoding:
    space: Space

    @cached_property
    def nominal(self) -> Mask:
        """Which columns hold unordered options."""
        return np.array([isinstance(p, Choice) and not p.ordered for p in self.space.values()])

    @cached_property
    def levels(self) -> Array:
        """How many values each parameter can take."""
        return np.array([_levels(p) for p in self.space.values()])

    @cached_property
    def smooth(self) -> Mask:
        """Which columns have so many values that a search can treat them as continuous."""
        return (self.levels > 30) & ~self.nominal

    @cached_property
    def coarse(self) -> Mask:
        """Which columns have no more than a low, a middle and a high value."""
        return self.levels <= 3

    def encode(self, settings: Sequence[Params]) -> Array:
        """Values outside a range land outside [0, 1], and an option that the space lacks is -1."""
        if not settings:
            return np.zeros((0, len(self.space)))
        return np.column_stack([_place(p, [each[name] for each in settings]) for name, p in self.space.items()])

    def columns(self, x: Array, rounded: bool = True) -> dict[str, NDArray[Any]]:
        """The nearest allowed values of each parameter, in the user's units, or the values between its steps."""
        return {name: _values(p, u, rounded) for (name, p), u in zip(self.space.items(), x.T, strict=True)}

    def decode(self, point: Array) -> Params:
        return {name: _plain(self.space[name], column[0]) for name, column in self.columns(point[None]).items()}

    def snap(self, x: Array) -> Array:
        """The nearest allowed points."""
        snapped = np.clip(x, 0, 1)
        for column, parameter in enumerate(self.space.values()):
            if self.nominal[column]:
                snapped[:, column] = np.clip(np.rint(x[:, column]), 0, self.levels[column] - 1)
            elif self.levels[column] < math.inf:
                snapped[:, column] = _place(parameter, _values(parameter, x[:, column]))
        return snapped

    def spread(self, cube: Array) -> Array:
        """Allowed points from points of the unit cube, so that a uniform sample stays about uniform."""
        counts = np.minimum(self.levels, 1e18)
        # Rounding alone would give the first and last level half the share of the others.
        widened = (cube * counts - 0.5) / np.maximum(counts - 1, 1)
        return self.snap(np.where(self.nominal, np.floor(cube * counts), widened))

    def stepped(self, x: Array, steps: Array) -> Array:
        """Points moved by some steps, or shares of a step, along each parameter that has steps or ordered options."""
        moved = x.copy()
        for column, parameter in enumerate(self.space.values()):
            if isinstance(parameter, Choice):
                moved[:, column] += steps[:, column] * parameter.ordered / max(len(parameter.options) - 1, 1)
            elif parameter.step:
                values = _values(parameter, x[:, column], rounded=False) + steps[:, column] * parameter.step
                moved[:, column] = _place(parameter, np.maximum(values, parameter.low))
        return self.snap(moved)

    def everything(self) -> Array:
        """Every point of a finite space."""
        steps = np.arange(self.levels.prod())[:, None] // (self.levels.cumprod() / self.levels) % self.levels
        return self.stepped(steps * self.nominal, steps)


def _levels(parameter: Parameter) -> float:
    if isinstance(parameter, Choice):
        return float(len(parameter.options))
    return ((parameter.high - parameter.low) / parameter.step + 1e-9) // 1 + 1 if parameter.step else math.inf


def _place(parameter: Parameter, values: Any) -> Array:
    if isinstance(parameter, Choice):
        if not parameter.ordered:
            index = {option: i for i, option in enumerate(parameter.options)}
            return np.array([index.get(value, -1) for value in values], float)
        levels = np.sort(np.array(parameter.options, float))
        return np.interp(np.array(values, float), levels, np.linspace(0, 1, len(levels)))
    scale: Any = np.log if parameter.log else np.asarray
    low, high = scale(float(parameter.low)), scale(float(parameter.high))
    width = (high - low) or 1e-300  # the logs of two close numbers can be equal
    return np.clip(scale(np.array(values, float)) - low, -FARTHEST * width, FARTHEST * width) / width


def _values(parameter: Parameter, u: Array, rounded: bool = True) -> NDArray[Any]:
    if isinstance(parameter, Choice):
        last = len(parameter.options) - 1
        if not parameter.ordered:
            return np.array(parameter.options, object)[np.clip(np.rint(u), 0, last).astype(int)]
        levels = np.sort(np.array(parameter.options, float))
        return np.interp(np.rint(u * last) if rounded else u * last, np.arange(last + 1), levels)
    low, high, step, u = float(parameter.low), float(parameter.high), parameter.step, u.clip(0, 1)
    values = low ** (1 - u) * high**u if parameter.log else np.where(u == 1, high, low + u * (high - low))
    if step and rounded:
        values = low + step * np.minimum(np.rint((values - low) / step), _levels(parameter) - 1)
        places = max(_places(low), _places(step))
        if 0 < places <= 22 and max(-low, high) * 10.0**places < 2**53:  # so that three steps of 0.1 are 0.3
            values = values.round(places)
    return values.clip(low, high)


@lru_cache
def _places(number: float) -> int:
    return -int(Decimal(repr(number).removesuffix(".0")).as_tuple().exponent)


def _plain(parameter: Parameter, value: Any) -> Any:
    if isinstance(parameter, Real | Integer):
        return int(value) if isinstance(parameter, Integer) else float(value) + 0.0  # which turns −0.0 into 0.0
    if parameter.ordered:  # compared as floats, which may have lost the last digits of a huge integer
        return min(parameter.options, key=lambda option: abs(option - value))
    return value

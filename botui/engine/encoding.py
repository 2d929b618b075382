"""Params as points and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from botui.core.space import Choice, Integer, Parameter, Params, Space

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Encoding:
    space: Space

    @cached_property
    def nominal(self) -> NDArray[np.bool_]:
        """Which columns hold unordered options."""
        return np.array([isinstance(p, Choice) and not p.ordered for p in self.space.values()])

    def encode(self, settings: Sequence[Params]) -> Array:
        """Values outside a range land outside [0, 1], and an option that the space lacks is -1."""
        return np.column_stack([_place(p, [each[name] for each in settings]) for name, p in self.space.items()])

    def columns(self, x: Array) -> dict[str, NDArray[Any]]:
        """The nearest allowed values of each parameter, in the user's units."""
        return {name: _values(p, u) for (name, p), u in zip(self.space.items(), x.T, strict=True)}

    def decode(self, point: Array) -> Params:
        return {name: _plain(self.space[name], column[0]) for name, column in self.columns(point[None]).items()}

    def snap(self, x: Array) -> Array:
        """The nearest allowed points."""
        return np.column_stack([_place(self.space[name], column) for name, column in self.columns(x).items()])

    def spread(self, cube: Array) -> Array:
        """Allowed points from points of the unit cube, so that a uniform sample stays about uniform."""
        counts = np.array([len(p.options) if isinstance(p, Choice) else 1 for p in self.space.values()])
        return self.snap(np.where(self.nominal, np.floor(cube * counts), cube))


def _place(parameter: Parameter, values: Any) -> Array:
    if isinstance(parameter, Choice):
        if not parameter.ordered:
            index = {option: i for i, option in enumerate(parameter.options)}
            return np.array([index.get(value, -1) for value in values], float)
        levels = np.sort(np.array(parameter.options, float))
        return np.asarray(np.interp(np.array(values, float), levels, np.linspace(0, 1, len(levels))))
    scale: Any = np.log if parameter.log else np.asarray
    low, high = scale(float(parameter.low)), scale(float(parameter.high))
    return np.asarray((scale(np.array(values, float)) - low) / (high - low))


def _values(parameter: Parameter, u: Array) -> NDArray[Any]:
    if isinstance(parameter, Choice):
        last = len(parameter.options) - 1
        if parameter.ordered:
            return np.sort(np.array(parameter.options, float))[np.rint(np.clip(u, 0, 1) * last).astype(int)]
        return np.array(parameter.options, object)[np.clip(np.rint(u), 0, last).astype(int)]
    low, high, step, u = float(parameter.low), float(parameter.high), parameter.step, np.clip(u, 0, 1)
    values = np.where(u == 1, high, low * (high / low) ** u if parameter.log else low + u * (high - low))
    if step:
        return np.asarray(low + step * np.minimum(np.rint((values - low) / step), np.floor((high - low) / step + 1e-9)))
    return np.clip(values, low, high)


def _plain(parameter: Parameter, value: Any) -> Any:
    if isinstance(parameter, Choice):
        return parameter.options[parameter.options.index(value)]
    if isinstance(parameter, Integer):
        return int(value)
    if parameter.step:  # in decimal, so that three steps of 0.1 are 0.3
        steps = round((value - parameter.low) / parameter.step)
        value = min(Decimal(repr(parameter.low)) + steps * Decimal(repr(parameter.step)), Decimal(parameter.high))
    return float(value)

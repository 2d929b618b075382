"""A parameter laid along an axis, on its own scale and in the user's units."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from botui.core.arrays import ABSENT, Array
from botui.core.space.parameters import Choice, Integer, Parameter
from botui.core.space.values import Value, is_number
from botui.core.trials import TrialRecord
from botui.ui.draw.axis import LEAST_RATIO, Axis

FEW = 12  # up to this many settings are drawn one by one, as options are
EDGE = 0.01  # of an axis: a value this little beyond its end is still drawn, on the end


@dataclass(frozen=True)
class Ruler:
    name: str
    parameter: Parameter
    only: tuple[Value, ...] = ()  # the options to show, if not all

    @cached_property
    def levels(self) -> list[Any]:
        """Every setting, if they are drawn one by one."""
        p = self.parameter
        if isinstance(p, Choice):
            return sorted(p.options, key=float) if p.ordered else list(self.only or p.options)
        if not p.step or (p.high - p.low) / p.step >= FEW:
            return []
        return list(dict.fromkeys(self._allowed(p.low + p.step * np.arange(FEW, dtype=float))))

    @cached_property
    def axis(self) -> Axis:
        p = self.parameter
        if self.levels or isinstance(p, Choice):
            return Axis(-0.5, len(self.levels) - 0.5, names=tuple(p.spell(level) for level in self.levels))
        return Axis(p.low, p.high, p.log and p.high >= LEAST_RATIO * p.low, whole=isinstance(p, Integer))

    @property
    def names(self) -> int:
        """How many options it has that are no numbers. Numbers have an order, so most can go without a label."""
        return 0 if self.parameter.ordered else int(self.parameter.size)

    @property
    def share_shown(self) -> str:
        """In words, unless that is all."""
        return f"{len(self.only)} of {self.parameter.size:,.0f}" if self.only else ""

    def at(self, shares: Array) -> list[Any]:
        """The settings at these shares of the axis."""
        if self.levels:
            return [self.levels[min(int(share * len(self.levels)), len(self.levels) - 1)] for share in shares]
        return self._allowed(self.axis.value(shares))

    def settings(self, count: int, *also: Any) -> list[Any]:
        """Enough settings to draw a curve through."""
        return self.levels or sorted({*self.at(np.linspace(0, 1, count)), *filter(self.parameter.allows, also)})

    def cells(self, most: int) -> list[Any]:
        """The settings in the middle of equal parts of the axis."""
        count = min(len(self.levels) or most, most)
        return self.at((np.arange(count) + 0.5) / count)

    def place(self, values: Iterable[Any]) -> Array:
        """Where values lie on the axis. NaN for those that lie off it, which its edge would misplace."""
        if not self.parameter.ordered:
            index = {level: i for i, level in enumerate(self.levels)}
            return np.array([index.get(value, np.nan) for value in values], float)
        numbers = np.array([value if is_number(value) else np.nan for value in values], float)
        if not self.levels:
            return np.where(np.abs(self.axis.share(numbers) - 0.5) < 0.5 + EDGE, numbers, np.nan)
        places = np.interp(numbers, self.levels, np.arange(len(self.levels)))
        return np.where((self.levels[0] <= numbers) & (numbers <= self.levels[-1]), places, np.nan)

    def of(self, trials: Iterable[TrialRecord]) -> Array:
        """NaN too for a trial to which the parameter does not apply."""
        return self.place(trial.params.get(self.name, ABSENT) for trial in trials)

    def _allowed(self, values: Array) -> list[Any]:
        p = self.parameter
        return [p.plain(value) for value in p.decode(p.encode(values))] if p.step else values.tolist()

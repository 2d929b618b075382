"""Optuna's distributions as parameters. Values travel as the floats in which Optuna stores them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from botui.core.errors import BotuiError
from botui.core.space.parameters import MAX_OPTIONS, Choice, Integer, Parameter, Real
from botui.core.space.values import Value


class Drawn(NamedTuple):
    """A value that a trial has asked for."""

    distribution: BaseDistribution
    value: float | None  # None until it is chosen


Setting: TypeAlias = Mapping[str, Drawn]  # by name, in the order in which the objective asked


@dataclass(frozen=True)
class Axis:
    """A name with a distribution, as the engine searches it."""

    name: str
    distribution: BaseDistribution
    parameter: Parameter

    def value(self, stored: float) -> Value:
        return self.parameter.options[self._distinct.index(int(stored))] if self._distinct else stored

    def stored(self, value: Value) -> float:
        if self._distinct:
            return self._distinct[self.parameter.options.index(value)]
        return float(value)  # type: ignore[arg-type]

    @cached_property
    def _distinct(self) -> list[int]:
        return _distinct(self.distribution) if isinstance(self.distribution, CategoricalDistribution) else []


def parameter_of(distribution: BaseDistribution) -> Parameter | None:
    """None for one that is past botui's limits."""
    with suppress(BotuiError):
        match distribution:
            case CategoricalDistribution() if len(distribution.choices) <= MAX_OPTIONS:
                return _choice(distribution)
            case IntDistribution() | FloatDistribution() if distribution.single():
                return Choice([distribution.low])
            case IntDistribution():
                return Integer(distribution.low, distribution.high, distribution.log, distribution.step)
            case FloatDistribution():
                return Real(distribution.low, distribution.high, distribution.log, distribution.step)
    return None


def stored(distribution: BaseDistribution, value: object) -> float | None:
    """None if the distribution has no place for it."""
    with suppress(ValueError, TypeError):
        return distribution.to_internal_repr(value)
    return None


def _choice(distribution: CategoricalDistribution) -> Choice:
    """Numbers keep their order. Any other options, which may be NaN or objects, go by their places in the list."""
    places = _distinct(distribution)
    with suppress(BotuiError):
        if (choice := Choice([distribution.choices[place] for place in places])).ordered:
            return choice
    return Choice(list(map(str, places)))


def _distinct(distribution: CategoricalDistribution) -> list[int]:
    """Optuna stores the first of equal options, such as 1 and True, so only that one can be run and truly recorded."""
    return list(dict.fromkeys(int(distribution.to_internal_repr(each)) for each in distribution.choices))

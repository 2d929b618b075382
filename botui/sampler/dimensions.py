"""Optuna's distributions as botui's parameters.

Throughout the sampler, values travel in Optuna's *internal* representation: a float that is the number itself, or the
index of a categorical choice.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from botui.core.errors import BotuiError
from botui.core.space.parameters import MAX_OPTIONS, Choice, Integer, Parameter, Real
from botui.core.space.values import Value


@dataclass(frozen=True)
class Dimension:
    """One of the objective's names with one distribution, and the parameter by which the engine searches it."""

    name: str
    distribution: BaseDistribution
    parameter: Parameter

    def from_internal(self, internal: float) -> Value:
        """The parameter's value for Optuna's internal one. Raises `ValueError` for an index that is not an option's."""
        return self.parameter.options[self._choice_indices.index(int(internal))] if self._choice_indices else internal

    def to_internal(self, value: Value) -> float:
        """Optuna's internal value for one of the parameter's."""
        if self._choice_indices:
            return self._choice_indices[self.parameter.options.index(value)]
        return float(value)  # type: ignore[arg-type]

    @cached_property
    def _choice_indices(self) -> list[int]:
        """Optuna's index for each of the parameter's options. There are none unless it is categorical."""
        return _distinct_indices(self.distribution) if isinstance(self.distribution, CategoricalDistribution) else []


def parameter_of(distribution: BaseDistribution) -> Parameter | None:
    """The parameter that has a distribution's values, or None if it is beyond botui's limits."""
    with suppress(BotuiError):
        match distribution:
            case CategoricalDistribution() if len(distribution.choices) <= MAX_OPTIONS:
                return _choice_of(distribution)
            case IntDistribution() | FloatDistribution() if distribution.single():
                return Choice([distribution.low])
            case IntDistribution():
                return Integer(distribution.low, distribution.high, distribution.log, distribution.step)
            case FloatDistribution():
                return Real(distribution.low, distribution.high, distribution.log, distribution.step)
    return None


def internal_value(distribution: BaseDistribution, value: object) -> float | None:
    """Optuna's internal representation of a user's value, or None if the distribution has none for it."""
    with suppress(ValueError, TypeError):
        return distribution.to_internal_repr(value)
    return None


def range_of(distribution: BaseDistribution) -> tuple[float | None, ...]:
    """A distribution's low, high and step, which are all that Optuna allows to change for one name."""
    return tuple(getattr(distribution, field, None) for field in ("low", "high", "step"))


def _choice_of(distribution: CategoricalDistribution) -> Choice:
    """A categorical distribution as a choice: of numbers, which are ordered, or else of its indices as text.

    Indices serve for any options at all, including NaN and arbitrary objects.
    """
    indices = _distinct_indices(distribution)
    with suppress(BotuiError):
        if (choice := Choice([distribution.choices[index] for index in indices])).ordered:
            return choice
    return Choice(list(map(str, indices)))


def _distinct_indices(distribution: CategoricalDistribution) -> list[int]:
    """The index of the first of each set of equal choices, such as 1 and True. Optuna can record only that one."""
    return list(dict.fromkeys(int(distribution.to_internal_repr(choice)) for choice in distribution.choices))

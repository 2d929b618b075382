"""The kinds of parameter. Each checks and spells its values, and maps them to a coordinate and back.

A coordinate runs from 0 to 1 over a range or over ordered options. For unordered options it is the index.
With `when`, a parameter applies only to the settings that meet that condition.
"""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from botui.core.arrays import Array, Column, Mask
from botui.core.errors import BotuiError, nearest
from botui.core.space.descriptors import Descriptors
from botui.core.space.values import Value, as_integer, as_name, as_number, as_option, is_number

MAX_OPTIONS = 2_000
FARTHEST = 1e6  # coordinates end here, far past any length scale, so that their squares stay finite


class Range(Struct, frozen=True, omit_defaults=True, dict=True):
    """What Real and Integer share."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    when: str | None = None

    ordered: ClassVar[bool] = True
    options: ClassVar[tuple[Value, ...]] = ()
    descriptors: ClassVar[None] = None
    rounding: ClassVar[float] = 1e-9  # of a step, by which a value may miss one, as 3 × 0.1 misses 0.3

    def __post_init__(self) -> None:
        for field in ("low", "high") if self.step is None else ("low", "high", "step"):
            force_setattr(self, field, self._number(getattr(self, field), f"A range's {field}"))
        force_setattr(self, "log", bool(self.log))
        force_setattr(self, "when", _condition(self.when))
        span = f"{self.spell(self.low)}..{self.spell(self.high)}"
        if self.low > self.high:
            raise BotuiError(f"The range {span} is reversed; put the lower end first.")
        if self.low == self.high:
            raise BotuiError(f"The range {span} is empty; widen it, or give the one value as an option.")
        if self.log and self.low <= 0:
            raise BotuiError(f"The range {span} reaches zero, which a log scale cannot; start it above zero.")
        if self.step is not None and not 0 < self.step <= (self.high - self.low) * (1 + 1e-9):
            raise BotuiError(f"The step {self.step:g} must be above zero and fit in the range {span}.")

    @property
    def size(self) -> float:
        """How many values it can take."""
        return ((self.high - self.low) / self.step + 1e-9) // 1 + 1 if self.step else math.inf

    def allows(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def contains(self, values: Column) -> Mask:
        return (self.low <= values) & (values <= self.high)

    def offers(self, values: Column) -> Mask:
        """Which values may be proposed: those within the range that lie on a step."""
        if not self.step:
            return self.contains(values)
        return self.contains(values) & (np.abs(values - self._nearest_steps(values)) <= self.rounding * self.step)

    def can_hold(self, value: Any) -> bool:
        """Whether an earlier result at this value has a place on the scale, if outside the range."""
        return is_number(value) and (value > 0 or not self.log)

    def checked(self, name: str, value: object) -> Value:
        """The value as a plain one. It may lie outside the range."""
        number = self._number(value, f"The value of {name!r}")
        if not self.can_hold(number):
            raise BotuiError(f"The value of {name!r} must be above zero on a log scale, not {number:g}.")
        return number

    def spell(self, value: Value) -> str:
        """A value in full, as a command or a table receives it."""
        return _spelt(value)

    def including(self, values: Iterable[Value]) -> "Parameter":
        """A parameter for which `checked` takes these values too, as that of a range does already."""
        return self  # type: ignore[return-value]

    def column(self, values: Sequence[Value] | Column) -> Column:
        return np.array(values, float)

    def encode(self, values: Any) -> Array:
        """Values outside the range land outside [0, 1]."""
        low, high, scaled = (self._scaled(_on_a_scale(each)) for each in (self.low, self.high, values))
        width = (high - low) or 1e-300  # the logs of two close numbers can be equal
        return np.clip(scaled - low, -FARTHEST * width, FARTHEST * width) / width

    def decode(self, coordinates: Array, rounded: bool = True) -> Column:
        """The nearest allowed values, or if not `rounded`, those between the steps too."""
        low, high, share = float(self.low), float(self.high), coordinates.clip(0, 1)
        if self.log:
            values = low ** (1 - share) * high**share
        else:
            values = np.where(share == 1, high, low + share * (high - low))
        return self._nearest_steps(values) if self.step and rounded else values.clip(low, high)

    def plain(self, decoded: float) -> Value:
        """A decoded value as a user gets it."""
        return self._number(decoded + 0.0, "A value")  # the sum turns −0.0 into 0.0

    def moved(self, coordinates: Array, steps: Array) -> Array:
        """By some steps, or shares of a step. Without steps, it stays."""
        if not self.step:
            return coordinates
        return self.encode(np.maximum(self.decode(coordinates, rounded=False) + steps * self.step, self.low))

    def _number(self, value: object, subject: str) -> float:
        return as_number(value, subject)

    def _nearest_steps(self, values: Array) -> Array:
        assert self.step
        low, high = float(self.low), float(self.high)
        steps = np.rint((values.clip(low, high) - low) / self.step)
        values = low + self.step * np.minimum(steps, self.size - 1)
        values = values.round(self._decimals) if self._decimals else values  # three steps of 0.1 are 0.3
        return values.clip(low, high)

    def _scaled(self, values: Array) -> Array:
        return np.log(np.maximum(values, math.ulp(0))) if self.log else values

    @cached_property
    def _decimals(self) -> int:
        """The decimal places of its values, or 0 where rounding to them would not be exact in floats."""
        places = max(-int(Decimal(_spelt(each)).as_tuple().exponent) for each in (float(self.low), self.step))
        exact = 0 < places <= 22 and max(-self.low, self.high) * 10.0**places < 2**53
        return places if exact else 0


class Real(Range, frozen=True, tag="real"):
    """A number from `low` to `high`, ends included; with `step`, only low, low + step, and so on."""


class Integer(Range, frozen=True, tag="integer"):
    """A whole number from `low` to `high`, ends included."""

    low: int
    high: int
    log: bool = False
    step: int = 1
    when: str | None = None

    rounding: ClassVar[float] = 0

    def __post_init__(self) -> None:
        self._number(self.step, "A range's step")  # None would make it continuous
        super().__post_init__()

    def _number(self, value: object, subject: str) -> int:
        return as_integer(value, subject)


class Choice(Struct, frozen=True, omit_defaults=True, dict=True, tag="choice"):
    """One of some options, which are ordered if all are numbers. `spellings` keeps numbers as the user typed them.

    A dict gives each option its descriptors: `Choice({"PPh3": {"angle": 145}, "PCy3": {"angle": 170}})`. Numbers that
    are described are only names, and have no order.
    """

    options: Sequence[Value]
    spellings: tuple[str, ...] = ()
    when: str | None = None
    descriptors: Descriptors | None = None

    log: ClassVar[bool] = False
    step: ClassVar[None] = None

    if TYPE_CHECKING:

        def __init__(
            self,
            options: Sequence[Value] | Mapping[Any, Mapping[Any, object]],
            spellings: tuple[str, ...] = (),
            when: str | None = None,
            descriptors: Descriptors | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        if isinstance(self.options, str | bytes | set | frozenset) or not hasattr(self.options, "__len__"):
            raise BotuiError(f"A choice takes a list of options, not {self.options!r}.")
        if not 0 < len(self.options) <= MAX_OPTIONS:
            raise BotuiError(f"A choice needs 1 to {MAX_OPTIONS:,} options, not {len(self.options):,}.")
        options: dict[Value, None] = {}
        for option in map(as_option, self.options):
            if option in options:
                raise BotuiError(f"The option {option!r} is repeated; list it once.")
            options[option] = None
        if isinstance(self.options, Mapping):
            force_setattr(self, "descriptors", Descriptors.of_rows(self.options))
        if not isinstance(self.descriptors, Descriptors | None):
            raise BotuiError("Give descriptors with their options, as in Choice({'PPh3': {'angle': 145}, ...}).")
        force_setattr(self, "options", tuple(options))
        force_setattr(self, "spellings", tuple(self.spellings))
        force_setattr(self, "when", _condition(self.when))

    @cached_property
    def ordered(self) -> bool:
        return not self.descriptors and all(map(is_number, self.options))

    @property
    def size(self) -> float:
        return float(len(self.options))

    def allows(self, value: Value) -> bool:
        return value in self._index

    def contains(self, values: Column) -> Mask:
        return np.fromiter(map(self._index.__contains__, values), bool)

    def offers(self, values: Column) -> Mask:
        return self.contains(values)

    def can_hold(self, value: Value) -> bool:
        return True

    def checked(self, name: str, value: object) -> Value:
        """The option that equals the value. Among numbers, any other number will do too."""
        option = as_option(value)
        if self.allows(option):
            return self.options[self._index[option]]
        if self.ordered and is_number(option):
            return option
        texts = {str(each): each for each in self.options}
        if str(option) in texts:
            raise BotuiError(f"{value!r} is no option of {name!r}; give it as {texts[str(option)]!r}.")
        raise BotuiError(f"{value!r} is no option of {name!r}; {nearest(str(value), texts)}")

    def spell(self, value: Value) -> str:
        index = self._index.get(value, len(self.options))
        return self.spellings[index] if index < len(self.spellings) else _spelt(value)

    def described(self, descriptors: Descriptors | None) -> "Choice":
        """An option that has no row among them is unlike every other."""
        return replace(self, descriptors=descriptors)

    def including(self, values: Iterable[Value]) -> "Choice":
        """With any of these values that it lacks as further options, in an order that does not depend on theirs."""
        others = sorted(set(values).difference(self.options), key=repr)
        if not others:
            return self
        wider = copy.copy(self)  # the constructor's limit is on options to search, and these are only known
        force_setattr(wider, "options", (*self.options, *others))
        wider.__dict__.clear()
        return wider

    def column(self, values: Sequence[Value] | Column) -> Column:
        return np.fromiter(values, object, len(values))  # np.array would make rows of tuples

    def encode(self, values: Any) -> Array:
        """Ordered options lie evenly by rank, and other numbers in line with them. An unknown option is -1."""
        if not self.ordered:
            return np.array([self._index.get(value, -1) for value in values], float)
        numbers, levels = _on_a_scale(values), self._levels
        beyond = numbers - numbers.clip(levels[0], levels[-1])
        width = float(levels[-1] - levels[0]) or abs(levels[0]) or 1.0
        within = np.interp(numbers, levels, np.linspace(0, 1, len(levels)))
        return within + beyond.clip(-FARTHEST * width, FARTHEST * width) / width

    def decode(self, coordinates: Array, rounded: bool = True) -> Column:
        last = len(self.options) - 1
        if not self.ordered:
            return self.column(self.options)[np.clip(np.rint(coordinates), 0, last).astype(int)]
        ranks = coordinates * last
        return np.interp(np.rint(ranks) if rounded else ranks, np.arange(last + 1), self._levels)

    def plain(self, decoded: Any) -> Value:
        """Numbers were decoded as floats, which may have lost the last digits of a huge integer."""
        return min(self.options, key=lambda option: abs(option - decoded)) if self.ordered else decoded

    def moved(self, coordinates: Array, steps: Array) -> Array:
        return coordinates + steps / max(len(self.options) - 1, 1) if self.ordered else coordinates

    @cached_property
    def _index(self) -> dict[Value, int]:
        return {option: index for index, option in enumerate(self.options)}

    @cached_property
    def _levels(self) -> Array:
        return np.sort(np.array(self.options, float))


Parameter: TypeAlias = Real | Integer | Choice


def _on_a_scale(values: Any) -> Array:
    """As floats. A former option that is no number, such as "auto", is unlike all of them, and so infinitely far."""
    options = np.fromiter(values, object, len(values)) if isinstance(values, list) else np.asarray(values)
    if options.dtype.kind in "fiu":
        return options.astype(float, copy=False)
    return np.array([each if is_number(each) else math.inf for each in options.flat], float).reshape(options.shape)


def _condition(when: object) -> str | None:
    return None if when is None else as_name(when, "A condition, such as when='layers > 2',").strip()


def _spelt(value: Value) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

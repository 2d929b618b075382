"""The kinds of parameter: `Real`, `Integer` and `Choice`.

A parameter checks and formats its values, and maps them to a *coordinate* and back. The engine sees only coordinates.
A coordinate runs from 0 to 1 over a range or over ordered options. For unordered options it is the option's index.

`ParameterKind` says, member by member, what a kind must provide, and the union `Parameter` lists the kinds.
"""

import copy
import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias

import numpy as np
from msgspec import Struct, StructMeta
from msgspec.structs import force_setattr, replace

from botui.core.arrays import Array, Column, Mask
from botui.core.errors import BotuiError, did_you_mean
from botui.core.space.descriptors import Descriptors
from botui.core.space.values import Value, as_integer, as_name, as_number, as_option, is_number

MAX_OPTIONS = 2_000
MAX_COORDINATE = 1e6  # coordinates are clipped to ± this, far past any length scale, so that their squares stay finite
STEP_TOLERANCE = 1e-9  # the share of a step by which a float may miss one, as 3 × 0.1 misses 0.3


class ParameterKind(Protocol):
    """What every kind of parameter provides. The rest of botui asks these members, and not a parameter's class.

    A kind is also a frozen msgspec Struct, whose `tag` is its `type` in a study's file.
    """

    @property
    def when(self) -> str | None:
        """The condition under which the parameter applies to a setting, or None if it always does."""

    @property
    def is_range(self) -> bool:
        """Whether it spans numbers, and so also has `low` and `high`. Otherwise it lists `options`."""

    @property
    def is_integer(self) -> bool:
        """Whether it is a range of whole numbers, which users get as ints."""

    @property
    def is_continuous(self) -> bool:
        """Whether it is a range without steps, so that any number between its ends may be proposed."""

    @property
    def ordered(self) -> bool:
        """Whether its values are numbers along a scale. Otherwise the model treats it as categorical."""

    @property
    def log(self) -> bool:
        """Whether its coordinate follows the logarithm of its value."""

    @property
    def step(self) -> float | None:
        """The distance between neighbouring values of a range, or None if it has no steps."""

    @property
    def size(self) -> float:
        """How many values may be proposed, which is infinite if it is continuous."""

    @property
    def options(self) -> Sequence[Value]:
        """The values that it lists. A range lists none."""

    @property
    def descriptors(self) -> Descriptors | None:
        """The numbers that describe its options, if it has any."""

    def contains_value(self, value: Value) -> bool:
        """Whether one value lies within the range, on a step or not, or is one of the options."""

    def contains(self, values: Column) -> Mask:
        """Which values of a column lie within the range, on a step or not, or are among the options."""

    def can_propose(self, values: Column) -> Mask:
        """Which values of a column the search could propose: those that it contains and that lie on a step."""

    def can_encode(self, value: Value) -> bool:
        """Whether the model can place an earlier result at this value, even if that is outside the range or options."""

    def check_value(self, name: str, value: object) -> Value:
        """A user's value in the parameter's own type, or else a BotuiError about the parameter `name`.

        A number may lie outside the range, since results from elsewhere do.
        """

    def format_value(self, value: Value) -> str:
        """A value as text, in full, as a command or a table receives it."""

    def with_options(self, values: Iterable[Value]) -> "Parameter":
        """A parameter like this one that also accepts these values of earlier trials, such as former options."""

    def as_column(self, values: Sequence[Value] | Column) -> Column:
        """Values as a numpy array, of floats or of objects. NaN marks where the parameter does not apply."""

    def encode(self, values: Any) -> Array:
        """The coordinate of each value. Numbers beyond the ends land outside [0, 1]."""

    def decode(self, coordinates: Array, rounded: bool = True) -> Column:
        """The nearest value that may be proposed to each coordinate. Unless `rounded`, it may lie between steps."""

    def as_python_value(self, decoded: Any) -> Value:
        """One item of a decoded column as the Python value that a user gets."""

    def move_by_steps(self, coordinates: Array, steps: Array) -> Array:
        """Coordinates moved by some steps, or shares of a step. Without steps or an order, they stay as they are."""


class PublicStructMeta(StructMeta):
    """The metaclass of the Structs that users see, which keeps `help()` to a docstring, a signature and the fields."""

    def __dir__(cls) -> list[str]:
        """The names that `help()` shows: the fields, and not the methods, which are for botui's own use."""
        return list(cls.__struct_fields__)

    @property
    def __signature__(cls) -> inspect.Signature:
        """The constructor's signature without annotations, which give only the stored types of what it accepts."""
        arguments = super().__signature__.parameters.values()
        return inspect.Signature([argument.replace(annotation=argument.empty) for argument in arguments])


class Range(Struct, frozen=True, omit_defaults=True, dict=True, metaclass=PublicStructMeta):
    """The base of `Real` and `Integer`: numbers from `low` to `high`, on a linear or log scale, perhaps in steps."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    when: str | None = None

    is_range: ClassVar[Literal[True]] = True  # a Literal, so that testing it narrows a `Parameter` for mypy
    ordered: ClassVar[bool] = True
    options: ClassVar[tuple[Value, ...]] = ()
    descriptors: ClassVar[None] = None
    _step_tolerance: ClassVar[float] = STEP_TOLERANCE

    def __post_init__(self) -> None:
        """Turn the arguments into plain values, and refuse a range that cannot be searched."""
        for field in ("low", "high") if self.step is None else ("low", "high", "step"):
            force_setattr(self, field, self._as_number(getattr(self, field), f"A range's {field}"))
        force_setattr(self, "log", bool(self.log))
        force_setattr(self, "when", _checked_when(self.when))
        span = f"{self.format_value(self.low)}..{self.format_value(self.high)}"
        if self.low > self.high:
            raise BotuiError(f"The range {span} is reversed; put the lower end first.")
        if self.low == self.high:
            raise BotuiError(f"The range {span} is empty; widen it, or give the one value as an option.")
        if self.log and self.low <= 0:
            raise BotuiError(f"The range {span} reaches zero, which a log scale cannot; start it above zero.")
        if self.step is not None and not 0 < self.step <= (self.high - self.low) * (1 + STEP_TOLERANCE):
            raise BotuiError(f"The step {self.step:g} must be above zero and fit in the range {span}.")

    @property
    def size(self) -> float:
        """How many values lie on the steps, ⌊(high − low) / step⌋ + 1, or infinity if there is no step."""
        return ((self.high - self.low) / self.step + STEP_TOLERANCE) // 1 + 1 if self.step else math.inf

    def contains_value(self, value: Value) -> bool:
        """Whether one value is a number from `low` to `high`, on a step or not."""
        return isinstance(value, int | float) and self.low <= value <= self.high

    def contains(self, values: Column) -> Mask:
        """Which values of a column lie from `low` to `high`, on a step or not."""
        return (self.low <= values) & (values <= self.high)

    def can_propose(self, values: Column) -> Mask:
        """Which values of a column the search could propose: those within the range that lie on a step."""
        if not self.step:
            return self.contains(values)
        is_on_step = np.abs(values - self._nearest_steps(values)) <= self._step_tolerance * self.step
        return self.contains(values) & is_on_step

    def can_encode(self, value: Any) -> bool:
        """Whether a value has a place on the scale, within the range or not: any number, but above 0 on a log scale."""
        return is_number(value) and (value > 0 or not self.log)

    def check_value(self, name: str, value: object) -> Value:
        """A user's value as a plain number, which may lie outside the range, or else a BotuiError about `name`.

        On a log scale it must be above zero.
        """
        number = self._as_number(value, f"The value of {name!r}")
        if not self.can_encode(number):
            raise BotuiError(f"The value of {name!r} must be above zero on a log scale, not {number:g}.")
        return number

    def format_value(self, value: Value) -> str:
        """A value as text, with all its digits, as a command or a table receives it."""
        return _as_text(value)

    def with_options(self, values: Iterable[Value]) -> "Parameter":
        """The range itself, since it accepts earlier values beyond its ends without being widened."""
        return self  # type: ignore[return-value]

    def as_column(self, values: Sequence[Value] | Column) -> Column:
        """Values as an array of floats."""
        return np.array(values, float)

    def encode(self, values: Any) -> Array:
        """The coordinate of each value x: (x − low) / (high − low), or the same in logarithms on a log scale."""
        low, high, scaled = (self._scaled(_as_floats(numbers)) for numbers in (self.low, self.high, values))
        width = (high - low) or 1e-300  # the logs of two close numbers can be equal
        return np.clip(scaled - low, -MAX_COORDINATE * width, MAX_COORDINATE * width) / width

    def decode(self, coordinates: Array, rounded: bool = True) -> Column:
        """The value at each coordinate, clipped to the range, and if `rounded`, moved to the nearest step."""
        low, high = float(self.low), float(self.high)
        share = coordinates.clip(0, 1)
        if self.log:
            values = low ** (1 - share) * high**share
        else:
            values = np.where(share == 1, high, low + share * (high - low))
            if low < 0 < high:  # rounding would turn an ingredient that is left out into 1e-17 of it
                values[np.abs(values) <= 4 * math.ulp(low)] = 0
        return self._nearest_steps(values) if self.step and rounded else values.clip(low, high)

    def as_python_value(self, decoded: float) -> Value:
        """One decoded value as the float or int that a user gets."""
        return self._as_number(decoded + 0.0, "A value")  # the sum turns −0.0 into 0.0

    def move_by_steps(self, coordinates: Array, steps: Array) -> Array:
        """Coordinates moved by some steps, or shares of a step, but not below `low`. Without a step, they stay."""
        if not self.step:
            return coordinates
        return self.encode(np.maximum(self.decode(coordinates, rounded=False) + steps * self.step, self.low))

    def _as_number(self, value: object, subject: str) -> float:
        """A value in the type of this range's numbers, or else a BotuiError whose message starts with `subject`."""
        return as_number(value, subject)

    def _nearest_steps(self, values: Array) -> Array:
        """Each value rounded to the nearest low + k × step within the range."""
        assert self.step
        low, high = float(self.low), float(self.high)
        steps = np.rint((values.clip(low, high) - low) / self.step)
        values = low + self.step * np.minimum(steps, self.size - 1)
        values = values.round(self._decimals) if self._decimals else values  # three steps of 0.1 are 0.3
        return values.clip(low, high)

    def _scaled(self, values: Array) -> Array:
        """The logarithms of values on a log scale, and otherwise the values themselves."""
        return np.log(np.maximum(values, math.ulp(0))) if self.log else values

    @cached_property
    def _decimals(self) -> int:
        """The decimal places of the values on the steps, or 0 where rounding to them would not be exact in floats."""
        places = max(-int(Decimal(_as_text(number)).as_tuple().exponent) for number in (float(self.low), self.step))
        is_exact = 0 < places <= 22 and max(-self.low, self.high) * 10.0**places < 2**53  # floats hold 10²² exactly
        return places if is_exact else 0


class Real(Range, frozen=True, tag="real"):
    """A parameter that takes any number from `low` to `high`, ends included.

    Args:
        low: The least value.
        high: The greatest value, which must be above `low`.
        log: Whether to search on a log scale, which suits a range of several orders of magnitude. `low` must then be
            above zero.
        step: If it is given, only low, low + step, low + 2 × step and so on are proposed.
        when: A condition on other parameters, such as "solver == 'sgd'". Where it is false, this parameter is absent
            from a trial's `params`.

    Example:
        >>> from botui import Real, Study
        >>> study = Study({"rate": Real(1e-5, 1e-1, log=True), "dropout": Real(0, 0.5, step=0.25)})
        >>> params = study.ask().params
        >>> 1e-5 <= params["rate"] <= 1e-1 and params["dropout"] in (0, 0.25, 0.5)
        True
    """

    is_integer: ClassVar[bool] = False

    @property
    def is_continuous(self) -> bool:
        """Whether the range has no step, so that any number between its ends may be proposed."""
        return self.step is None


class Integer(Range, frozen=True, tag="integer"):
    """A parameter that takes a whole number from `low` to `high`, ends included. Both must lie within ±2^53.

    Args:
        low: The least value.
        high: The greatest value, which must be above `low`.
        log: Whether to search on a log scale, which suits a range of several orders of magnitude. `low` must then be
            above zero.
        step: Only low, low + step, low + 2 × step and so on are proposed.
        when: A condition on other parameters, such as "layers > 2". Where it is false, this parameter is absent from a
            trial's `params`.

    Example:
        >>> from botui import Integer, Study
        >>> study = Study({"layers": Integer(1, 2), "second_width": Integer(16, 64, step=16, when="layers == 2")})
        >>> study.add({"layers": 1, "second_width": 32}, 0.5).params
        {'layers': 1}
    """

    low: int
    high: int
    log: bool = False
    step: int = 1
    when: str | None = None

    is_integer: ClassVar[bool] = True
    is_continuous: ClassVar[Literal[False]] = False
    _step_tolerance: ClassVar[float] = 0

    def __post_init__(self) -> None:
        self._as_number(self.step, "A range's step")  # None would make it continuous
        super().__post_init__()

    def _as_number(self, value: object, subject: str) -> int:
        """A whole number as an int, or else a BotuiError whose message starts with `subject`."""
        return as_integer(value, subject)


class Choice(Struct, frozen=True, omit_defaults=True, dict=True, tag="choice", metaclass=PublicStructMeta):
    """A parameter that takes one of a list of options.

    Args:
        options: A list of 1 to 2,000 different options. Each is text, a number, a bool, None, or a tuple of those,
            nested two deep at most. If all are numbers, the search uses their order.

            A dict instead gives each option a dict of descriptors: numbers by which an untried option is compared with
            those that were tried. `DataFrame.to_dict("index")` makes such a dict. Text that spells a number is that
            number, and any other entry counts as missing. At least one descriptor must differ between the options.
            Described options have no order, even if they are numbers.
        spellings: The text by which a command or a table receives each option, such as "1e3" for 1000.0. botui sets
            this for numbers that were typed on the command line, and you need not.
        when: A condition on other parameters, such as "model == 'svc'". Where it is false, this parameter is absent
            from a trial's `params`. Give it by keyword.
        descriptors: The table that botui makes from a dict of options. Give that dict, and leave this out.

    Example:
        >>> from botui import Choice, Study
        >>> ligands = {"PPh3": {"angle": 145}, "PCy3": {"angle": 170}, "PtBu3": {"angle": 182}}
        >>> space = {"solvent": Choice(["THF", "DMF"]), "ligand": Choice(ligands)}
        >>> space["ligand"].options
        ('PPh3', 'PCy3', 'PtBu3')
        >>> Study(space).ask().params["solvent"] in ("THF", "DMF")
        True
    """

    options: Sequence[Value]
    spellings: tuple[str, ...] = ()
    when: str | None = None
    descriptors: Descriptors | None = None

    is_range: ClassVar[Literal[False]] = False
    is_integer: ClassVar[bool] = False
    is_continuous: ClassVar[Literal[False]] = False
    log: ClassVar[bool] = False
    step: ClassVar[None] = None

    if TYPE_CHECKING:  # type checkers would otherwise take the stored type of `options` for the only one accepted

        def __init__(
            self,
            options: Sequence[Value] | Mapping[Any, Mapping[Any, object]],
            spellings: tuple[str, ...] = (),
            when: str | None = None,
            descriptors: Descriptors | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        """Check the options and turn them into a tuple of plain values. A dict of options also gives descriptors."""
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
            force_setattr(self, "descriptors", Descriptors.from_rows(self.options))
        if not isinstance(self.descriptors, Descriptors | None):
            raise BotuiError("Give descriptors with their options, as in Choice({'PPh3': {'angle': 145}, ...}).")
        force_setattr(self, "options", tuple(options))
        force_setattr(self, "spellings", tuple(self.spellings))
        force_setattr(self, "when", _checked_when(self.when))

    @cached_property
    def ordered(self) -> bool:
        """Whether the options are all numbers, and so have an order. Numbers that have descriptors are only names."""
        return not self.descriptors and all(map(is_number, self.options))

    @property
    def size(self) -> float:
        """How many options there are."""
        return float(len(self.options))

    def contains_value(self, value: Value) -> bool:
        """Whether one value is among the options."""
        return value in self._index

    def contains(self, values: Column) -> Mask:
        """Which values of a column are among the options."""
        return np.fromiter(map(self._index.__contains__, values), bool)

    def can_propose(self, values: Column) -> Mask:
        """Which values of a column the search could propose, which for a choice is every option."""
        return self.contains(values)

    def can_encode(self, value: Value) -> bool:
        """Always true, since any earlier value can stay in the model as a further option."""
        return True

    def check_value(self, name: str, value: object) -> Value:
        """The option that equals a user's value, or else a BotuiError about `name`. Ordered options take any number."""
        option = as_option(value)
        if self.contains_value(option):
            return self.options[self._index[option]]
        if self.ordered and is_number(option):
            return option
        option_by_text = {str(known): known for known in self.options}
        if str(option) in option_by_text:
            raise BotuiError(f"{value!r} is no option of {name!r}; give it as {option_by_text[str(option)]!r}.")
        raise BotuiError(f"{value!r} is no option of {name!r}; {did_you_mean(str(value), option_by_text)}")

    def format_value(self, value: Value) -> str:
        """A value as text, as a command or a table receives it. A number that the user typed keeps that spelling."""
        index = self._index.get(value, len(self.options))
        return self.spellings[index] if index < len(self.spellings) else _as_text(value)

    def with_descriptors(self, descriptors: Descriptors | None) -> "Choice":
        """A copy with these descriptors, or with none. An option that has no row in them is unlike every other."""
        return replace(self, descriptors=descriptors)

    def with_options(self, values: Iterable[Value]) -> "Choice":
        """The choice with these values as further options, if it lacks any. Their order does not affect the result."""
        new_options = sorted(set(values).difference(self.options), key=repr)
        if not new_options:
            return self
        wider = copy.copy(self)  # the constructor's limit is on options to search, and these are only known
        force_setattr(wider, "options", (*self.options, *new_options))
        wider.__dict__.clear()  # the cached properties were those of the old options
        return wider

    def as_column(self, values: Sequence[Value] | Column) -> Column:
        """Values as an array of objects."""
        return np.fromiter(values, object, len(values))  # np.array would make rows of tuples

    def encode(self, values: Any) -> Array:
        """The coordinate of each value. For unordered options that is the index, or -1 for an unknown value.

        Ordered options lie evenly from 0 to 1, by rank. Other numbers are interpolated between them, or extrapolated.
        """
        if not self.ordered:
            return np.array([self._index.get(value, -1) for value in values], float)
        numbers = _as_floats(values)
        levels = self._sorted_options
        beyond = numbers - numbers.clip(levels[0], levels[-1])
        width = float(levels[-1] - levels[0]) or abs(levels[0]) or 1.0
        within = np.interp(numbers, levels, np.linspace(0, 1, len(levels)))
        return within + beyond.clip(-MAX_COORDINATE * width, MAX_COORDINATE * width) / width

    def decode(self, coordinates: Array, rounded: bool = True) -> Column:
        """The nearest option to each coordinate. Ordered options come as floats, interpolated unless `rounded`."""
        last = len(self.options) - 1
        if not self.ordered:
            return self.as_column(self.options)[np.clip(np.rint(coordinates), 0, last).astype(int)]
        ranks = coordinates * last
        return np.interp(np.rint(ranks) if rounded else ranks, np.arange(last + 1), self._sorted_options)

    def as_python_value(self, decoded: Any) -> Value:
        """The option that a decoded value stands for. Of numbers it is the nearest, since a float may lose digits."""
        return min(self.options, key=lambda option: abs(option - decoded)) if self.ordered else decoded

    def move_by_steps(self, coordinates: Array, steps: Array) -> Array:
        """Coordinates moved by some ranks, or shares of a rank, among ordered options. Unordered ones stay."""
        return coordinates + steps / max(len(self.options) - 1, 1) if self.ordered else coordinates

    @cached_property
    def _index(self) -> dict[Value, int]:
        """Each option's position in `options`."""
        return {option: index for index, option in enumerate(self.options)}

    @cached_property
    def _sorted_options(self) -> Array:
        return np.sort(np.array(self.options, float))


# The list of the kinds. A study's file is decoded by it, and a space may hold only these.
Parameter: TypeAlias = Real | Integer | Choice


def check_parameter(name: object, parameter: object) -> ParameterKind:
    """Return what a user gave as the parameter `name`, or raise a BotuiError if it is of none of the kinds."""
    if not isinstance(parameter, Parameter):
        raise BotuiError(f"The parameter {name!r} must be a Real, an Integer or a Choice, not {parameter!r}.")
    return parameter  # mypy checks here that every kind provides all of the protocol


def _checked_when(when: object) -> str | None:
    """A user's `when` as plain text, or None. It is parsed later, once the other parameters are known."""
    return None if when is None else as_name(when, "A condition, such as when='layers > 2',").strip()


def _as_floats(values: Any) -> Array:
    """Values as floats. A former option that is no number, such as "auto", is unlike them all, and so is infinite."""
    array = np.fromiter(values, object, len(values)) if isinstance(values, list) else np.asarray(values)
    if array.dtype.kind in "fiu":
        return array.astype(float, copy=False)
    return np.array([value if is_number(value) else math.inf for value in array.flat], float).reshape(array.shape)


def _as_text(value: Value) -> str:
    """A value as text. A float keeps all its digits, but 35.0 becomes 35."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

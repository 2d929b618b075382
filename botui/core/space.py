"""Parameters and their values."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from numbers import Real as Number
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from botui.core.errors import BotuiError, nearest

Value: TypeAlias = bool | int | float | str | None
Params: TypeAlias = dict[str, Any]

MOST_PARAMETERS = 100
MOST_OPTIONS = 2_000
LARGEST_INTEGER = 2**53  # the model computes in floats, which hold every whole number up to here


class Real(Struct, frozen=True, omit_defaults=True, tag="real"):
    """A number from `low` to `high`, ends included; with `step`, only low, low + step, and so on."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        for field in ("low", "high") if self.step is None else ("low", "high", "step"):
            force_setattr(self, field, _number(getattr(self, field), f"A range's {field}"))
        _check_range(self)


class Integer(Struct, frozen=True, omit_defaults=True, tag="integer"):
    """A whole number from `low` to `high`, ends included."""

    low: int
    high: int
    log: bool = False
    step: int = 1

    def __post_init__(self) -> None:
        for field in ("low", "high", "step"):
            force_setattr(self, field, _whole(getattr(self, field), f"An integer range's {field}"))
        _check_range(self)


class Choice(Struct, frozen=True, omit_defaults=True, tag="choice"):
    """One of some options, which are ordered if all are numbers. `spellings` keeps numbers as the user typed them."""

    options: Sequence[Value]
    spellings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.options, str | bytes | set | frozenset) or not hasattr(self.options, "__len__"):
            raise BotuiError(f"A choice takes a list of options, not {self.options!r}.")
        if not 0 < len(self.options) <= MOST_OPTIONS:
            raise BotuiError(f"A choice needs 1 to {MOST_OPTIONS:,} options, not {len(self.options):,}.")
        options: dict[Value, None] = {}
        for option in map(_option, self.options):
            if option in options:
                raise BotuiError(f"The option {option!r} is repeated; list it once.")
            options[option] = None
        force_setattr(self, "options", tuple(options))

    @property
    def ordered(self) -> bool:
        return all(map(is_number, self.options))


Parameter: TypeAlias = Real | Integer | Choice
Space: TypeAlias = dict[str, Parameter]


def is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def allows(parameter: Parameter, value: Value) -> bool:
    if isinstance(parameter, Choice):
        return value in parameter.options
    return isinstance(value, int | float) and parameter.low <= value <= parameter.high


def check_space(space: Mapping[str, Parameter]) -> None:
    if not isinstance(space, Mapping):
        raise BotuiError("Give the parameters as a dict of names, such as {'x': Real(0, 1)}.")
    if not 0 < len(space) <= MOST_PARAMETERS:
        raise BotuiError(f"A study needs 1 to {MOST_PARAMETERS} parameters, not {len(space):,}.")
    for name, parameter in space.items():
        if not isinstance(name, str) or not name.strip():
            raise BotuiError(f"A parameter's name must be some text, not {name!r}.")
        if not isinstance(parameter, Parameter):
            raise BotuiError(f"The parameter {name!r} must be a Real, an Integer or a Choice, not {parameter!r}.")


def check_params(space: Space, params: Mapping[str, object]) -> Params:
    """The params as plain values in the space's order. Numbers may lie outside their ranges."""
    if not isinstance(params, Mapping):
        raise BotuiError(f"Give the settings as a dict of parameter names and values, not {params!r}.")
    for name in params:
        if name not in space:
            raise BotuiError(f"There is no parameter {name!r}; {nearest(str(name), space)}")
    if missing := [name for name in space if name not in params]:
        raise BotuiError(f"The parameter {missing[0]!r} has no value; give one for every parameter.")
    return {name: _value(name, parameter, params[name]) for name, parameter in space.items()}


def spell(parameter: Parameter, value: Value) -> str:
    """A value in full, as a command or a table receives it."""
    if isinstance(parameter, Choice) and parameter.spellings and value in parameter.options:
        return parameter.spellings[parameter.options.index(value)]
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _value(name: str, parameter: Parameter, value: object) -> Value:
    subject = f"The value of {name!r}"
    if isinstance(parameter, Choice):
        option = _option(value)
        if option in parameter.options:
            return parameter.options[parameter.options.index(option)]
        if parameter.ordered and is_number(option):
            return option
        raise BotuiError(f"{value!r} is no option of {name!r}; {nearest(str(value), map(str, parameter.options))}")
    number = _whole(value, subject) if isinstance(parameter, Integer) else _number(value, subject)
    if parameter.log and number <= 0:
        raise BotuiError(f"{subject} must be above zero on a log scale, not {number:g}.")
    return number


def _number(value: Any, subject: str) -> float:
    if not is_number(value) or not -1e300 < value < 1e300:
        raise BotuiError(f"{subject} must be a finite number, not {value!r}.")
    return float(value)


def _whole(value: Any, subject: str) -> int:
    if not _number(value, subject).is_integer() or abs(value) > LARGEST_INTEGER:
        raise BotuiError(f"{subject} must be a whole number within ±2^53, not {value!r}.")
    return int(value)


def _option(value: Any) -> Value:
    if hasattr(value, "item") and not getattr(value, "shape", ()):  # a numpy scalar
        value = value.item()
    if value is None or type(value) in (bool, str):
        return value
    if not is_number(value):
        raise BotuiError(f"An option must be text, a number, True, False or None, not {value!r}; give it a name.")
    return int(value) if isinstance(value, Integral) else _number(value, "An option")


def _check_range(parameter: Real | Integer) -> None:
    force_setattr(parameter, "log", bool(parameter.log))
    span = f"{spell(parameter, parameter.low)}..{spell(parameter, parameter.high)}"
    if parameter.low > parameter.high:
        raise BotuiError(f"The range {span} is reversed; put the lower end first.")
    if parameter.low == parameter.high:
        raise BotuiError(f"The range {span} is empty; widen it, or give the one value as an option.")
    if parameter.log and parameter.low <= 0:
        raise BotuiError(f"The range {span} reaches zero, which a log scale cannot; start it above zero.")
    if parameter.step is not None and not 0 < parameter.step <= (parameter.high - parameter.low) * (1 + 1e-9):
        raise BotuiError(f"The step {parameter.step:g} must be above zero and fit in the range {span}.")

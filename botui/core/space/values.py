"""Checks that turn what a user's program passes in into plain values, which a study's file can hold."""

from numbers import Integral, Real
from typing import Any, TypeAlias

from botui.core.errors import BotuiError

Scalar: TypeAlias = bool | int | float | str | None
Value: TypeAlias = Scalar | tuple[Scalar | tuple[Scalar, ...], ...]  # an option may be a tuple, or a tuple of tuples

LARGEST_INTEGER = 2**53  # the model computes in floats, which hold every whole number up to here
DEEPEST_TUPLE = 2
NUMBERS = (float, int, Real)  # the last would do, but is slow to check


def is_number(value: object) -> bool:
    return isinstance(value, NUMBERS) and not isinstance(value, bool)


def as_number(value: Any, subject: str) -> float:
    if is_number(value) and abs(plain := _unboxed(value)) < 1e300:
        return float(plain)
    raise BotuiError(f"{subject} must be a finite number, not {value!r}.")


def as_whole(value: Any, subject: str) -> int:
    if not as_number(value, subject).is_integer() or abs(value) > LARGEST_INTEGER:
        raise BotuiError(f"{subject} must be a whole number within ±2^53, not {value!r}.")
    return int(value)


def as_option(value: Any, depth: int = 0) -> Value:
    value = _unboxed(value)
    if value is None or type(value) in (bool, str):
        return value
    if isinstance(value, tuple):
        if depth == DEEPEST_TUPLE:
            raise BotuiError(f"An option may nest tuples {DEEPEST_TUPLE} deep at most.")
        return tuple(as_option(each, depth + 1) for each in value)  # type: ignore[misc]
    if not is_number(value):
        kinds = "text, a number, True, False, None or a tuple of those"
        raise BotuiError(f"An option must be {kinds}, not {value!r}; give it a name.")
    number = as_number(value, "An option")
    return int(value) if isinstance(value, Integral) else number


def as_name(name: object, subject: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise BotuiError(f"{subject} must be some text, not {name!r}.")
    return str.__str__(name)  # plain text, also of numpy's strings and of enums


def _unboxed(value: Any) -> Any:
    is_numpy_scalar = hasattr(value, "item") and not getattr(value, "shape", ())
    return value.item() if is_numpy_scalar else value

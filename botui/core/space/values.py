"""Checks that turn what a user's program passes in into plain Python values, which a study's file can hold.

Each check raises a BotuiError for a value that will not do. Its `subject` starts the message, as in "A range's low".
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeAlias

from botui.core.errors import BotuiError

Scalar: TypeAlias = bool | int | float | str | None
Value: TypeAlias = Scalar | tuple[Scalar | tuple[Scalar, ...], ...]  # an option may be a tuple, or a tuple of tuples

MAX_MAGNITUDE = 1e300  # a number this large counts as infinite
LARGEST_INTEGER = 2**53  # the model computes in floats, which hold every whole number up to here
MAX_TUPLE_DEPTH = 2  # levels of tuples in an option, as `Value` allows
NUMBER_TYPES = (float, int, Real)  # the last alone would do, but is slow to check
# The words for a pass or a fail, in lower case. `fail` is left out, since it may mean that there is no result.
PASS_FAIL_WORDS = {"yes": True, "true": True, "pass": True, "no": False, "false": False}


def is_number(value: object) -> bool:
    """Whether a value is a real number, of Python's or numpy's. A bool is not, and NaN is."""
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, bool)


def as_number(value: Any, subject: str) -> float:
    """A finite number as a float. Anything else raises a BotuiError whose message starts with `subject`."""
    if is_number(value) and abs(number := _from_numpy(value)) < MAX_MAGNITUDE:
        return float(number)
    raise BotuiError(f"{subject} must be a finite number, not {value!r}.")


def as_integer(value: Any, subject: str) -> int:
    """A whole number, such as 4 or 4.0, as an int. Anything else raises a BotuiError that starts with `subject`."""
    if not as_number(value, subject).is_integer() or abs(value) > LARGEST_INTEGER:
        raise BotuiError(f"{subject} must be a whole number within ±2^53, not {value!r}.")
    return int(value)


def as_option(value: Any, depth: int = 0) -> Value:
    """An option of a choice as plain text, a number, a bool, None or a tuple of those. Anything else is an error.

    `depth` counts the tuples that enclose the value.
    """
    value = _from_numpy(value)
    if value is None or type(value) in (bool, str):
        return value
    if isinstance(value, tuple):
        if depth == MAX_TUPLE_DEPTH:
            raise BotuiError(f"An option may nest tuples {MAX_TUPLE_DEPTH} deep at most.")
        return tuple(as_option(item, depth + 1) for item in value)  # type: ignore[misc]
    if not is_number(value):
        kinds = "text, a number, True, False, None or a tuple of those"
        raise BotuiError(f"An option must be {kinds}, not {value!r}; give it a name.")
    number = as_number(value, "An option")
    return int(value) if isinstance(value, Integral) else number


def as_name(name: object, subject: str) -> str:
    """Text that is not blank, as a plain str. Anything else raises a BotuiError whose message starts with `subject`."""
    if not isinstance(name, str) or not name.strip():
        raise BotuiError(f"{subject} must be some text, not {name!r}.")
    return str.__str__(name)  # this gives the plain text of numpy's strings and of enums too


def _from_numpy(value: Any) -> Any:
    """A numpy scalar as the Python value that it holds. Any other value is returned as it is."""
    is_numpy_scalar = hasattr(value, "item") and not getattr(value, "shape", ())
    return value.item() if is_numpy_scalar else value


def natural_ceiling(is_plausible: Callable[[float], bool]) -> float | None:
    """The natural top of a quantity: 1 for a share or 100 for a percentage, whichever `is_plausible` accepts first."""
    return next(filter(is_plausible, (1.0, 100.0)), None)

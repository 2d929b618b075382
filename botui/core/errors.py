"""The errors that a user can cause, and phrases for their messages.

Each message is one sentence, which gives the cause and the way out.
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

MAX_NAMES_LISTED = 20  # in the hint about an unknown name


class BotuiError(ValueError):
    """The error that botui raises for a wrong call or unusable input.

    Bad input leaves a study unchanged. Any other exception that starts in botui's own code is a bug in botui.

    Args:
        message: One sentence that gives the cause and the way out. `str(error)` returns it.

    Example:
        >>> from botui import BotuiError, Real
        >>> try:
        ...     Real(2, 1)
        ... except BotuiError as error:
        ...     print(error)
        The range 2..1 is reversed; put the lower end first.
    """

    def __init__(self, message: str = "") -> None:
        """Make the error from its one-sentence message."""
        super().__init__(message)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the message and the attributes, so that a subclass with other arguments can leave a worker process."""
        return _error_with_args, (type(self), self.args), vars(self)


def _error_with_args(kind: type[BotuiError], args: tuple[object, ...]) -> BotuiError:
    """An error of some class with these `args`, made without calling the class's `__init__`."""
    return kind.__new__(kind, *args)


class Exhausted(BotuiError):
    """The error that `Study.ask` raises when nothing new is left: every allowed setting or candidate has been tried.

    Args:
        message: One sentence that says what has run out. `str(error)` returns it.

    Example:
        >>> from botui import Choice, Exhausted, Study
        >>> study = Study({"solver": Choice(["adam", "sgd"])})
        >>> trials = [study.ask(), study.ask()]
        >>> try:
        ...     study.ask()
        ... except Exhausted as error:
        ...     print(error)
        Every allowed setting has been tried.
    """


def join_with_and(items: Sequence[str]) -> str:
    """Items joined as in a sentence: `a`, or `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def closest_name(name: str, known: Iterable[str]) -> str | None:
    """The known name of which `name` is most likely a misspelling, ignoring case, or None if none is close."""
    by_folded_case = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded_case, 1)
    return by_folded_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: `did you mean 'rate'?`, or else `choose from a, b, c.`"""
    names = list(known)
    if matches := get_close_matches(name, names):
        return f"did you mean {' or '.join(map(repr, matches))}?"
    more = " and more" if len(names) > MAX_NAMES_LISTED else ""
    return f"choose from {', '.join(names[:MAX_NAMES_LISTED])}{more}."

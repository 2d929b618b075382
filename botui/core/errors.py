"""The errors that a user can cause. Each message is one sentence, with the cause and the way out."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class BotuiError(ValueError):
    """A wrong call or unusable input. Any other exception is a bug in botui."""


class Exhausted(BotuiError):
    """Every setting of a finite space has been tried."""


def series(items: Sequence[str]) -> str:
    """`a`, or `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def similar(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one may be a misspelling of."""
    spellings = {each.casefold(): each for each in known}
    return next(map(spellings.get, get_close_matches(name.casefold(), spellings, 1)), None)


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: what was probably meant, or else what there is."""
    names = list(known)
    if close := get_close_matches(name, names):
        return f"did you mean {' or '.join(map(repr, close))}?"
    return f"choose from {', '.join(names[:20])}{' and more' * (len(names) > 20)}."

"""A workbook's stored numbers as text.

A cell's format decides only whether it is a number, a percentage, a date or a time. A number keeps all its digits,
however few the format shows.
"""

import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from botui.tables.io.cells import unambiguous

BUILT_IN_FORMATS = {  # by the id that xlsx gives them; only the kind of each matters
    **dict.fromkeys([9, 10], "0%"),
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), *range(45, 48)], "h:mm"),
}

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_CONDITION = re.compile(r"\[([<>]=?|=)(-?\d*\.?\d+)\]")
_DECORATION = re.compile(
    r"""
      "[^"]*" | \\.                     # text, in which a per cent sign multiplies nothing
    | [_*].                             # padding
    | \[ (?![<>=]|[hms]+\]) [^][]* \]   # a colour or a locale, but no condition or elapsed time
    | (?<=s) \.0+                       # fractions of a second
    """,
    re.VERBOSE,
)
_KINDS = {  # the first pattern that a section has decides
    "per cent": "%",
    "number": "[0#?]|general",
    "date": "[dy]|mmm",
    "time": "[hms]",
}


class _Section(NamedTuple):
    """One of the parts of a format that semicolons divide. It applies where `compare(value, threshold)` holds."""

    kind: str  # a key of `_KINDS`
    compare: Callable[[float, float], bool]
    threshold: float


@lru_cache(10_000)
def format_stored(stored: str, code: str, epoch: datetime) -> str:
    """The text for a number that an xlsx cell stores, as the kind of thing that its format makes of it.

    `code` is the format, such as `0.0" mol %"`, or `[<1]0%;0.0` with its two sections. A date is stored as the days
    since `epoch`.
    """
    value = float(stored)
    sections = _parse_sections(code)
    kind = next((section for section in sections if section.compare(value, section.threshold)), sections[-1]).kind
    if kind == "number":
        return format_number(value)
    if kind == "per cent":
        return format_per_cent(value)
    try:
        seconds = round(value * 86_400)
        return format_clock(seconds) if kind == "time" else format_date(epoch + timedelta(seconds=seconds))
    except OverflowError:
        return "###"  # as a spreadsheet shows it


@lru_cache(10_000)
def format_number(value: float) -> str:
    """A number with all its digits, written so that its decimals cannot pass for thousands."""
    return unambiguous(repr(value).removesuffix(".0"))


def format_per_cent(value: float) -> str:
    """A fraction as a percentage: 0.85 is `85%`."""
    return unambiguous(f"{value * 100:.15g}") + "%"


def format_clock(seconds: int) -> str:
    """A time or a duration as `h:mm:ss`."""
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def format_date(moment: datetime) -> str:
    """A moment as `yyyy-mm-dd`, followed by its time unless that is midnight."""
    return str(moment).removesuffix(" 00:00:00")


@lru_cache(1_000)
def _parse_sections(code: str) -> list[_Section]:
    """The sections of an xlsx format that show the value.

    A section without a condition is for what is not negative, unless it is the last.
    """
    sections = []
    for section in _DECORATION.sub("", code.lower()).split(";")[:3]:  # a fourth is for text
        condition = _CONDITION.search(section)
        sign, threshold = condition.groups() if condition else (">=", "0")
        if kinds := [kind for kind, pattern in _KINDS.items() if re.search(pattern, _CONDITION.sub("", section))]:
            sections.append(_Section(kinds[0], _COMPARISONS[sign], float(threshold)))
    return sections or _parse_sections("general")

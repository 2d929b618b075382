"""A workbook's number as text: with all its digits, as the kind of thing that its format makes of it."""

import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from botui.tables.io.cells import unmistakable

BUILT_IN_FORMATS = {  # only the kind of each matters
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
    kind: str
    compare: Callable[[float, float], bool]
    limit: float


@lru_cache(10_000)
def shown(stored: str, code: str, epoch: datetime) -> str:
    """`code` is an xlsx format, such as `0.0" mol %"`, or `[<1]0%;0.0` with its two sections."""
    value, sections = float(stored), _sections(code)
    kind = next((each for each in sections if each.compare(value, each.limit)), sections[-1]).kind
    if kind == "number":
        return plain(value)
    if kind == "per cent":
        return per_cent(value)
    try:
        seconds = round(value * 86_400)
        return clock(seconds) if kind == "time" else date(epoch + timedelta(seconds=seconds))
    except OverflowError:
        return "###"  # as a spreadsheet shows it


@lru_cache(10_000)
def plain(value: float) -> str:
    return unmistakable(repr(value).removesuffix(".0"))


def per_cent(value: float) -> str:
    return unmistakable(f"{value * 100:.15g}") + "%"


def clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def date(moment: datetime) -> str:
    return str(moment).removesuffix(" 00:00:00")


@lru_cache(1_000)
def _sections(code: str) -> list[_Section]:
    """Those that show the value. One without a condition is for what is not negative, unless it is the last."""
    sections = []
    for section in _DECORATION.sub("", code.lower()).split(";")[:3]:  # a fourth is for text
        sign, limit = condition.groups() if (condition := _CONDITION.search(section)) else (">=", "0")
        if kinds := [kind for kind, pattern in _KINDS.items() if re.search(pattern, _CONDITION.sub("", section))]:
            sections.append(_Section(kinds[0], _COMPARISONS[sign], float(limit)))
    return sections or _sections("general")

"""Parsing a value as a command prints it: a number with its unit, or something else in their place.

A number that is only the start of its value, as in `55/100` or `0,31`, is never taken for the value. Such a value is
*garbled*, and its text is kept for the message that the user gets.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from botui.core.goals import PASS_FAIL_UNIT
from botui.core.space.values import PASS_FAIL_WORDS
from botui.core.words import printable

MAX_VALUE_CHARS = 60  # kept of a unit, or of a value that is no number
MAX_EXCERPT_CHARS = 200  # kept of the line that a value was read from

GROUPED_NUMBER = r"[1-9]\d{0,2}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?"  # 1,234,567 or 1_000
NOT_FINITE = r"(?i:nan|inf(?:inity)?|null|nil|none|n/?a|undefined)\b|∞|\*{3,}"  # stars are Fortran's overflow
EXPONENT = r"(?:[eE][-+]?|[dD][-+])\d+"  # Fortran writes 1.5D-03
NUMBER = rf"[-+]?(?:{GROUPED_NUMBER}|(?:\d+(?:\.\d*)?|\.\d+)(?:{EXPONENT})?|{NOT_FINITE})"
# What a language may print before a single number, as in "0.3", tensor([0.3]) or np.float64(0.3).
WRAPPER = r"""["']?(?:(?:(?:tf\.)?[tT]ensor|[aA]rray|np\.\w+|Decimal|Some)\()?(?:\[{1,4} ?(?=[^\s,\]]+ ?\]))?"""

TIME_UNIT = r"(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|h|hrs?|hours?|days?"
# The words that are always a unit after a number.
KNOWN_UNIT = rf"{TIME_UNIT}|(?:[kKMGT]i?|[a-z]{{4}})?(?:b|bps|bits?|[bB]ytes?)|[kcm]?[mg]|[kM]?Hz|k|thousand|[mb]illion"
# Patterns within a unit, each with the spelling that replaces it, in the order in which they are applied.
UNIT_SPELLINGS = {
    "sec(ond)?s?": "s",
    "min(ute)?s?": "min",
    "h(ou)?rs?": "h",
    "days": "day",
    "nano": "n",
    "micro|^u(?=s)|μ": "µ",
    "milli(?!on)": "m",
    "^K": "k",
}
# A symbol or a word after a number, which may be its unit. The name of the next metric, or of a file, is not one.
SUFFIX = r" ?(?:[%‰$€£]|[°/]?[^\W\d_]++(?:[/·][^\W\d_]++)*+(?!\w|[-.]\w|\s*[:=])(?:/\w+)?)"

# What may show a number to be only the start of a value.
CONTINUATION = "|".join(
    [
        r"(?:[:.,-]| ?/ ?| ?(?:->|→) ?)\d[\d./]*(?![\d.]*%\|)",  # 1:23, 0,31, 3-5, 55/100, 0.5 -> 0.3
        rf" ?(?:{TIME_UNIT})(?:\d++(?!\s*[:=])| \d[\d.]* ?(?:{TIME_UNIT})\b)",  # 2m3, 1min 5s
        r" \d{3}(?![\d.])| ?[x×*] ?10(?:\^|\*\*|[-⁻])\S+|#[A-Z]+|x\d\w*",  # 1 234, 3 x 10^-3, 1.#INF, 0x1F
        r"(?:[ ,]+-?\d+(?:\.\d+)?){2,}+ *$|, -?\d+\.\d+ *$",  # a list
        r" ?[*/+-]{1,2} ?\(",  # a formula, in the source that a warning quotes
    ]
)
VALUE = re.compile(rf"{WRAPPER}({NUMBER})(?:({CONTINUATION})|({SUFFIX}))?")
# A word such as yes or false, if nothing follows it but a separator or the next metric.
TRUTH = re.compile(
    rf"""(?i)["']?(?:np\.)?({"|".join(PASS_FAIL_WORDS)}|fail)_?["']?\s*(?:$|[,;|)}}]|\s[\w./-]+ ?[:=])"""
)
PLAIN_WORD = re.compile(r" [A-Z]?[a-z]+")
MORE_WORDS = re.compile(r" [-+.]?\w")


class PrintedValue(NamedTuple):
    """A metric's value in one line of output, as text."""

    number: str = ""  # empty if the value does not even begin as a number
    unit: str = ""
    garbled: str = ""  # the whole value, if it is no plain number
    line: str = ""  # the line that the value was read from, or the part of a long line around it

    @property
    def value(self) -> float:
        """The value as a float, or NaN if it is no plain number."""
        try:
            return math.nan if self.garbled else float(self.number.lower().replace(",", "").replace("d", "e"))
        except ValueError:
            return math.nan

    @property
    def is_number(self) -> bool:
        """Whether the value is a plain number, which may be NaN or infinite."""
        return bool(self.number) and not self.garbled

    def as_pass_or_fail(self) -> "PrintedValue":
        """Return the value with 1 or 0 in place of a word such as yes or false. Any other value is unchanged."""
        if not (match := TRUTH.match(self.garbled)):
            return self
        has_passed = PASS_FAIL_WORDS.get(match[1].lower(), False)
        return PrintedValue(str(int(has_passed)), PASS_FAIL_UNIT, line=self.line)


def parse_value(line: str, start: int = 0) -> PrintedValue:
    """Parse the value that begins at the index `start` of a line."""
    excerpt = _excerpt(line, start)
    if not (match := VALUE.match(line, start)):
        return PrintedValue(garbled=line[start : start + MAX_VALUE_CHARS].strip() or excerpt, line=excerpt)
    number, continuation, suffix = match.groups()
    if continuation and _continues_number(number, continuation):
        return PrintedValue(number, garbled=line[match.start(1) : match.end()][:MAX_VALUE_CHARS], line=excerpt)
    return PrintedValue(number, _unit_of(match) if suffix else "", line=excerpt)


def parse_span(line: str, start: int, end: int) -> PrintedValue:
    """Parse the value that a user's pattern has marked in a line, with any exponent and unit that follow the span."""
    if exponent := re.match(EXPONENT, line[end : end + MAX_VALUE_CHARS]):  # [\d.]+ must not make 1.2 of 1.2e-05
        end += exponent.end()
    marked = line[start:end].strip()
    alone = parse_value(marked)
    in_context = parse_value(marked + line[end : end + MAX_VALUE_CHARS])
    unit = in_context.unit if marked == in_context.number else alone.unit
    return alone._replace(unit=unit, line=_excerpt(line, start))


def _excerpt(line: str, index: int) -> str:
    """Return a line fit for printing. Of a long line, that is the part around `index`, with an ellipsis at each cut."""
    start = max(min(index - MAX_EXCERPT_CHARS // 2, len(line) - MAX_EXCERPT_CHARS), 0)
    end = start + MAX_EXCERPT_CHARS
    before = "…" if start > 0 else ""
    after = "…" if end < len(line) else ""
    return before + printable(line[start:end]).strip() + after


def _unit_of(match: re.Match[str]) -> str:
    """Return the unit in a match of `VALUE` that has a suffix, or "" if the suffix is just the next word.

    Any symbol is a unit, and so is a known unit. Another plain word is one only if it ends its phrase, and is short or
    counts things.
    """
    number, suffix = match[1], match[3]
    if PLAIN_WORD.fullmatch(suffix) and not re.fullmatch(KNOWN_UNIT, suffix[1:]):
        may_be_unit = len(suffix) <= 4 or suffix.endswith("s") or number == "1"
        if not may_be_unit or MORE_WORDS.match(match.string, match.end()):
            return ""
    return _standard_spelling(suffix.strip())


@lru_cache
def _standard_spelling(unit: str) -> str:
    """Return a unit in its short spelling, so that `1 sec` and `12 seconds` have the same unit."""
    for long, short in UNIT_SPELLINGS.items():
        unit = re.sub(long, short, unit)
    return unit[:MAX_VALUE_CHARS]


def _continues_number(number: str, continuation: str) -> bool:
    """Whether the text that `CONTINUATION` matched after a number is part of the same value.

    A comma or a space only separates two values, unless the number could be the first group of a longer one.
    """
    if re.fullmatch(r",\d+", continuation):
        return bool(re.fullmatch(r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})", number))
    if re.fullmatch(r" \d+", continuation):
        return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}", number))
    return True

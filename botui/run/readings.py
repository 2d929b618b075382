"""A value as a command prints it: a number and its unit, or something else in their place."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

LONGEST = 60  # characters that are kept of a value that is no number

GROUPED = r"[1-9]\d{0,2}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?"
NOT_FINITE = r"(?i:nan|inf(?:inity)?|null|nil|none|n/?a|undefined)\b|∞|\*{3,}"  # stars are Fortran's overflow
EXPONENT = r"(?:[eE][-+]?|[dD][-+])\d+"
NUMBER = rf"[-+]?(?:{GROUPED}|(?:\d+(?:\.\d*)?|\.\d+)(?:{EXPONENT})?|{NOT_FINITE})"
WRAPPER = r"""["']?(?:(?:(?:tf\.)?[tT]ensor|[aA]rray|np\.\w+|Decimal|Some)\()?(?:\[{1,4} ?(?=[^\s,\]]+ ?\]))?"""

TIME = r"(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|h|hrs?|hours?|days?"
SPELT_UNIT = rf"{TIME}|(?:[kKMGT]i?|[a-z]{{4}})?(?:b|bps|bits?|[bB]ytes?)|[kcm]?[mg]|[kM]?Hz|k|thousand|[mb]illion"
SPELLINGS = {"sec(ond)?s?": "s", "min(ute)?s?": "min", "h(ou)?rs?": "h", "days": "day"}
SPELLINGS |= {"nano": "n", "micro|^u(?=s)|μ": "µ", "milli(?!on)": "m", "^K": "k"}
# What follows a number, unless that is the name of the next one, or of a file.
SUFFIX = r" ?(?:[%‰$€£]|[°/]?[^\W\d_]++(?:[/·][^\W\d_]++)*+(?!\w|[-.]\w|\s*[:=])(?:/\w+)?)"

# What may show a number to be only the start of a value.
REST = "|".join(
    [
        r"(?:[:.,-]| ?/ ?| ?(?:->|→) ?)\d[\d./]*(?![\d.]*%\|)",  # 1:23, 0,31, 3-5, 55/100, 0.5 -> 0.3
        rf" ?(?:{TIME})(?:\d++(?!\s*[:=])| \d[\d.]* ?(?:{TIME})\b)",  # 2m3, 1min 5s
        r" \d{3}(?![\d.])| ?[x×*] ?10(?:\^|\*\*|[-⁻])\S+|#[A-Z]+|x\d\w*",  # 1 234, 3 x 10^-3, 1.#INF, 0x1F
        r"(?:[ ,]+-?\d+(?:\.\d+)?){2,}+ *$|, -?\d+\.\d+ *$",  # a list
    ]
)
VALUE = re.compile(rf"{WRAPPER}({NUMBER})(?:({REST})|({SUFFIX}))?")
PLAIN_WORD = re.compile(r" [A-Z]?[a-z]+")
MORE_WORDS = re.compile(r" [-+.]?\w")


class Reading(NamedTuple):
    number: str = ""  # none, if the value does not even begin as a number
    unit: str = ""
    garbled: str = ""  # all of the value, if it was no plain number
    line: str = ""  # that it was read from

    @property
    def value(self) -> float:
        try:
            return math.nan if self.garbled else float(self.number.lower().replace(",", "").replace("d", "e"))
        except ValueError:
            return math.nan

    def agrees_with(self, other: "Reading") -> bool:
        """Whether the two are one value, of which one may be rounded to two places or more."""
        places = min(len(each.number.partition(".")[2]) for each in (self, other))
        if places < 2 or "e" in (self.number + other.number).lower():
            return repr(self.value) == repr(other.value)
        return round(self.value, places) == round(other.value, places)


def read(text: str, start: int = 0, line: str = "") -> Reading | None:
    """The value that begins here, if it begins as a number."""
    if not (match := VALUE.match(text, start)):
        return None
    number, rest, suffix = match.groups()
    if rest and _goes_on(number, rest):
        return Reading(number, "", text[match.start(1) : match.end()][:LONGEST], line)
    return Reading(number, _unit(match) if suffix else "", "", line)


def unit_after(number: str, text: str) -> str:
    match = VALUE.match(number + text)
    return _unit(match) if match and match[1] == number and match[3] else ""


def _unit(match: re.Match[str]) -> str:
    """Any symbol is a unit. So is a plain word that ends its phrase, if it is short or counts things."""
    number, suffix = match[1], match[3]
    if PLAIN_WORD.fullmatch(suffix) and not re.fullmatch(SPELT_UNIT, suffix[1:]):
        may_be_unit = len(suffix) <= 4 or suffix.endswith("s") or number == "1"
        if not may_be_unit or MORE_WORDS.match(match.string, match.end()):
            return ""
    return _spelling(suffix.strip())


@lru_cache
def _spelling(unit: str) -> str:
    """The same for 1 sec and 12 seconds."""
    for long, short in SPELLINGS.items():
        unit = re.sub(long, short, unit)
    return unit[:LONGEST]


def _goes_on(number: str, rest: str) -> bool:
    """A comma or a space only separates, unless the number could be the first group of a longer one."""
    if re.fullmatch(r",\d+", rest):
        return bool(re.fullmatch(r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})", number))
    if re.fullmatch(r" \d+", rest):
        return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}", number))
    return True

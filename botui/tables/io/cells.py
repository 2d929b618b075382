"""What the text of one cell means: a number with its unit, a word for a missing result, or an option."""

import math
import re
import shlex
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from botui.core.space.spec import parse_number
from botui.core.words import printable

# Words with a fixed meaning, as `casefold` gives them.
RUNNING_WORDS = frozenset({"in progress", "running"})  # the experiment has been started
PENDING_WORDS = RUNNING_WORDS | {"", "-", "--", "pending", "planned", "tbd", "todo"}  # the result is still to come
FAILED_WORDS = frozenset({"failed", "fail", "failure", "nan", "inf", "-inf"})
NO_RESULT_WORDS = PENDING_WORDS | FAILED_WORDS
NOT_APPLICABLE_WORDS = PENDING_WORDS | {"0", "none", "na", "n/a", "n.a", "nan"}  # the column does not apply to the row

UNIT = re.compile(  # the units and currencies that are recognised in any column
    r"(?:mol|wt|vol|at)?\.? ?%|[°º] ?[CF]?|℃|K|h|hrs?|hours?|min|m?s|sec|days?|eq(?:uiv)?\.?|rpm|ppm|psi|atm|m?bar"
    r"|[kM]?Pa|[mµμunk]?(?:M|mol|[gLlmVW])(?:/(?:m?[Ll]|min|h|s))?|cm|mA|k?Hz|[$€£¥]"
)
UNIT_IN_BRACKETS = re.compile(rf"[(\[](?:{UNIT.pattern})[)\]]$")  # at the end of a column's name
# What a spreadsheet shows for a formula that has failed, such as #DIV/0! or Err:502.
FORMULA_ERROR = re.compile(r"#(?:[^\W\d_][\w/ ]*[!?]|N/[AD]|NV|¡.+!|¿.+\?)|(?:Err|Fehler) ?: ?\d{3}")

_FORMULA_START = re.compile(r"'*[=+\-@\s]")  # text that a spreadsheet would evaluate, or trim first
_TO_ASCII = str.maketrans("−–—‐‑‘’“”．，％＋－", "-----''\"\".,%+-")  # noqa: RUF001
_DROP_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u00ad"))
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.(?:[0-9]{1,2}|[0-9]{4,30}))?")  # three decimals could be thousands
_PRICE = re.compile(r"^([-+]?)([$€£¥]) ?(.+)")
_DIGITS_AND_UNIT = re.compile(r"([-+]?[\d.,](?:[\d.,]|[ '](?=\d))*(?:[eE][-+]?\d+)?) ?(.*)")
_QUALIFIERS = {"<": "<", "<=": "<", "≤": "<", ">": ">", ">=": ">", "≥": ">", "~": "~", "≈": "~", "ca.": "~"}
_QUALIFIED = re.compile(r"([<>]=?|[≤≥~≈]|ca\.) ?(.+)")
_WITH_ERROR = re.compile(r"(.+?) ?(?:±|\+/-|\+-) ?[\d.,]+(?:[eE][-+]?\d+)? ?(.*)")
# A number whose decimal mark is {0}, and whose thousands may be parted by {1}, an apostrophe or a space.
_GROUPED_DIGITS = r"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{1}' ]\d{{3}})+)(?:[{0}]\d*)?|[{0}]\d+)(?:[eE][-+]?\d+)?"
_DIGITS_BY_MARK = {mark: re.compile(_GROUPED_DIGITS.format(mark, other)) for mark, other in (".,", ",.")}


class CellNumber(NamedTuple):
    """A cell's number, read once with a decimal point and once with a decimal comma.

    A reading that is impossible is None, so `1,234` has two values and `1,5` has one.
    """

    with_point: float | None
    with_comma: float | None
    unit: str = ""
    qualifier: str = ""  # "<", ">", "~" or "±", where the number is not all that the cell says

    @property
    def decimal_mark(self) -> str:
        """The decimal mark that this cell must have been written with, or "" if either is possible."""
        if self.with_comma is None:
            return "."
        return "," if self.with_point is None else ""


def clean(cell: str) -> str:
    """A cell's text as its writer saw it: without stray spaces or invisible codes, and with one form of each accent.

    The apostrophe that `escape_formula` adds is taken off.
    """
    if cell.startswith("'") and _FORMULA_START.match(cell):
        cell = cell[1:]
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", printable(cell.replace("\r", " ")).translate(_DROP_INVISIBLE))
    return " ".join(cell.split())


def casefold(text: str) -> str:
    """The text in a form for loose comparison, which ignores letter case, typography, underscores and a final stop."""
    text = unicodedata.normalize("NFKC", clean(text)).translate(_TO_ASCII).casefold()
    return text.replace("_", " ").rstrip(".")


def name_key(name: str) -> str:
    """A key that is equal for two spellings of a column's name. Letter case counts only in the shortest: T is not t."""
    return casefold(name) if len(name) > 2 else name


def spelling_key(text: str) -> object:
    """A key that is equal for two spellings of one value, such as `DMF` and `dmf`, or `0,5` and `0.50`."""
    number = parse_cell_number(text)
    if not number or number.unit or number.qualifier:
        return casefold(text)
    return number.with_comma if number.with_point is None else number.with_point


def parse_cell_number(text: str) -> CellNumber | None:
    """The number at the start of a cleaned cell, with whatever follows as its unit. A currency may come first."""
    if plain := _PLAIN_NUMBER.fullmatch(text):  # most cells, several times faster
        value = float(text)
        return CellNumber(value, None if plain[1] else value)
    text = text.translate(_TO_ASCII)
    qualifier = unit_after_error = ""
    if qualified := _QUALIFIED.fullmatch(text):
        qualifier, text = _QUALIFIERS[qualified[1]], qualified[2]
    elif with_error := _WITH_ERROR.fullmatch(text):
        qualifier = "±"
        text, unit_after_error = with_error.groups()
    if not (parts := _DIGITS_AND_UNIT.fullmatch(_PRICE.sub(r"\1\3\2", text))):
        return None
    digits, unit = parts.groups()
    with_point, with_comma = _parse_digits(digits, "."), _parse_digits(digits, ",")
    if with_point is None and with_comma is None:
        return None
    return CellNumber(with_point, with_comma, unit or unit_after_error, qualifier)


def _parse_digits(digits: str, decimal_mark: str) -> float | None:
    """The value of some digits if they have this decimal mark, or None if they cannot have it or are vast."""
    if not _DIGITS_BY_MARK[decimal_mark].fullmatch(digits):
        return None
    value = float(re.sub("[,' ]" if decimal_mark == "." else "[.' ]", "", digits).replace(",", "."))
    return value if abs(value) < 1e300 else None


def is_number(text: str) -> bool:
    """Whether a cleaned cell is a number, either bare or with a unit that `UNIT` lists."""
    number = parse_cell_number(text)
    return number is not None and (not number.unit or bool(UNIT.fullmatch(number.unit)))


def count_decimals(value: float) -> int:
    """How many decimals it takes to write a number, to 12 significant digits. NaN and infinity take none."""
    return max(0, -int(Decimal(f"{value:.12g}").as_tuple().exponent)) if math.isfinite(value) else 0


def unambiguous(digits: str) -> str:
    """A number's text with a zero added if its decimals could pass for thousands: `1.234` becomes `1.2340`."""
    return digits + "0" if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", digits) else digits


def escape_formula(text: str) -> str:
    """The text with an apostrophe before it if a spreadsheet would take it for a formula. Numbers stay as they are."""
    is_plain_number = text == text.lstrip() and parse_number(text) is not None
    return "'" + text if _FORMULA_START.match(text) and not is_plain_number else text


def shell_quote(text: str) -> str:
    """The text as one argument that a user can copy from a message into a shell.

    Double quotation marks work in every shell, Windows' too, if nothing in them is special.
    """
    if re.search(r'["`\\]|!(?!=)|\$[^) ]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.=-]+", text) else f'"{text}"'


def quote(text: str) -> str:
    """A cell's text in quotation marks for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")

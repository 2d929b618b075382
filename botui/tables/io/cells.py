"""What the text of one cell means."""

import math
import re
import shlex
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from botui.core.space.spec import parse_number
from botui.core.words import printable

RUNNING = frozenset({"in progress", "running"})
WAITING = RUNNING | {"", "-", "--", "pending", "planned", "tbd", "todo"}
FAILED = frozenset({"failed", "fail", "failure", "nan", "inf", "-inf"})
ABSENT = WAITING | FAILED
NOTHING = WAITING | {"0", "none", "na", "n/a", "n.a", "nan"}  # what people write where a column does not apply
UNIT = re.compile(
    r"(?:mol|wt|vol|at)?\.? ?%|[°º] ?[CF]?|℃|K|h|hrs?|hours?|min|m?s|sec|days?|eq(?:uiv)?\.?|rpm|ppm|psi|atm|m?bar"
    r"|[kM]?Pa|[mµμunk]?(?:M|mol|[gLlmVW])(?:/(?:m?[Ll]|min|h|s))?|cm|mA|k?Hz|[$€£¥]"
)
FORMULA = re.compile(r"'*[=+\-@\s]")  # what a spreadsheet would evaluate, or trim first
# What a spreadsheet shows for a formula that has failed, such as #DIV/0! or Err:502.
FORMULA_ERROR = re.compile(r"#(?:[^\W\d_][\w/ ]*[!?]|N/[AD]|NV|¡.+!|¿.+\?)|(?:Err|Fehler) ?: ?\d{3}")

_TYPED = str.maketrans("−–—‐‑‘’“”．，％＋－", "-----''\"\".,%+-")  # noqa: RUF001
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u00ad"))
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.(?:[0-9]{1,2}|[0-9]{4,30}))?")
_PRICE = re.compile(r"^([-+]?)([$€£¥]) ?(.+)")
_SPLIT = re.compile(r"([-+]?[\d.,](?:[\d.,]|[ '](?=\d))*(?:[eE][-+]?\d+)?) ?(.*)")
_HEDGES = {"<": "<", "<=": "<", "≤": "<", ">": ">", ">=": ">", "≥": ">", "~": "~", "≈": "~", "ca.": "~"}
_HEDGED = re.compile(r"([<>]=?|[≤≥~≈]|ca\.) ?(.+)")
_WITH_ERROR = re.compile(r"(.+?) ?(?:±|\+/-|\+-) ?[\d.,]+(?:[eE][-+]?\d+)? ?(.*)")
_GROUPED = r"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{1}' ]\d{{3}})+)(?:[{0}]\d*)?|[{0}]\d+)(?:[eE][-+]?\d+)?"
_FORMS = {mark: re.compile(_GROUPED.format(mark, other)) for mark, other in (".,", ",.")}


class Number(NamedTuple):
    """A cell read with a decimal point and with a decimal comma. `1,234` has two values and `1,5` has one."""

    point: float | None
    comma: float | None
    unit: str = ""
    hedge: str = ""  # "<", ">", "~" or "±", where the number is not all that the cell says

    @property
    def mark(self) -> str:
        """The decimal mark that this cell proves, if any."""
        return "." if self.comma is None else "," if self.point is None else ""


def clean(cell: str) -> str:
    """The text as its writer saw it: no stray spaces or codes, one form of each accent, and no `guard`."""
    if cell.startswith("'") and FORMULA.match(cell):
        cell = cell[1:]
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", printable(cell.replace("\r", " ")).translate(_INVISIBLE))
    return " ".join(cell.split())


def casefold(text: str) -> str:
    """The same for spellings that a reader would take for one word."""
    text = unicodedata.normalize("NFKC", clean(text)).translate(_TYPED).casefold()
    return text.replace("_", " ").rstrip(".")


def guard(text: str) -> str:
    """Text that a spreadsheet will not take for a formula. Numbers stay numbers."""
    harmless = text == text.lstrip() and parse_number(text) is not None
    return "'" + text if FORMULA.match(text) and not harmless else text


def number(text: str) -> Number | None:
    """The number at the start of clean text, with whatever follows as its unit. A currency may come first."""
    if plain := _PLAIN.fullmatch(text):  # most cells, several times faster
        value = float(text)
        return Number(value, None if plain[1] else value)
    text, hedge, last_unit = text.translate(_TYPED), "", ""
    if hedged := _HEDGED.fullmatch(text):
        hedge, text = _HEDGES[hedged[1]], hedged[2]
    elif with_error := _WITH_ERROR.fullmatch(text):
        hedge, text, last_unit = "±", with_error[1], with_error[2]
    if not (parts := _SPLIT.fullmatch(_PRICE.sub(r"\1\3\2", text))):
        return None
    point, comma = _read(parts[1], "."), _read(parts[1], ",")
    return None if point is None and comma is None else Number(point, comma, parts[2] or last_unit, hedge)


def is_number(text: str) -> bool:
    found = number(text)
    return found is not None and (not found.unit or bool(UNIT.fullmatch(found.unit)))


def unmistakable(text: str) -> str:
    """`1.234` as `1.2340`, which nobody reads as a thousand."""
    return text + "0" if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text) else text


def spelling(text: str) -> object:
    """The same for texts that stand for one thing, as `DMF` and `dmf` do, or `0,5` and `0.50`."""
    found = number(text)
    if not found or found.unit or found.hedge:
        return casefold(text)
    return found.comma if found.point is None else found.point


def decimals(value: float) -> int:
    return max(0, -int(Decimal(f"{value:.12g}").as_tuple().exponent)) if math.isfinite(value) else 0


def copyable(text: str) -> str:
    """As an argument. Double quotation marks work in every shell, Windows' too, if nothing in them is special."""
    if re.search(r'["`\\]|!(?!=)|\$[^) ]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.=-]+", text) else f'"{text}"'


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _read(digits: str, mark: str) -> float | None:
    if not _FORMS[mark].fullmatch(digits):
        return None
    value = float(re.sub("[,' ]" if mark == "." else "[.' ]", "", digits).replace(",", "."))
    return value if abs(value) < 1e300 else None

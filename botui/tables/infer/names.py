"""What a column's name suggests about it.

docs/reference/tables.md gives examples from these lists. A name that they lack is no reason to add to them, since the
user can say what any column is.
"""

import re
from functools import lru_cache

from botui.tables.io.cells import UNIT, UNIT_IN_BRACKETS, casefold

# These four patterns are for a name's `stem`.
RESULT = re.compile(  # but the purity of a solvent or the ee of a catalyst is set
    r"(?:objective|yield|conversion|selectivity) .+|conv|(?:(?:train|val|test) )?acc"
    r"|(?!(?:feed|initial|starting|substrate|solvent|reagent|catalyst|ligand|gas) )"
    r"(?:.+ )?(?:yield|yld|conversion|selectivity|(?:im)?purity|ee|ton|tof|accuracy|loss|auc|r?mse|runtime|walltime)"
)
NOTES = re.compile(  # with the columns that botui prints beside a suggestion
    r"(?:\w+ )?(?:notes?|comments?|remarks?|observations?|date|timestamp)|description|operator|chemist|author|initials"
    r"|status|priority|round|rep|replicate(?: no| number)?|(?:random )?seed|predicted .+|uncertainty(?: .+)?|chance|why"
)
LABEL = re.compile(
    r"(?:(?:new|run|entry|expt?|experiment|trial|test|sample|row|reaction|rxn|vial|well|notebook|page"
    r"|unnamed|id|index|idx|no|nr|num|number|name|code|label|#|0) ?)+"
)
ENDS_IN_A_LABEL = re.compile(r".+ (?:id|no|name|code|order)")

_UNIT_AT_THE_END = re.compile(rf"(?<=\w)[ _,/]+(?:{UNIT.pattern}|[CK])$")


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """The words of a name in lower case, without its unit: `Time (min)` and `time_h` are both `time`."""
    without_brackets = re.sub(r"\(.*?\)|\[.*?\]", "", name).strip()
    without_unit = _UNIT_AT_THE_END.sub("", without_brackets)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", without_unit)  # RunOrder is two words, and pH is one
    return " ".join(re.findall(r"\w+|#", casefold(spaced)))


def has_unit(name: str) -> bool:
    """Whether a name ends in a known unit in brackets, as `sample (mg)` does."""
    return bool(UNIT_IN_BRACKETS.search(name))


def is_result(name: str) -> bool:
    """Whether a name is that of something that is usually measured, such as a yield or a loss."""
    return bool(RESULT.fullmatch(stem(name)))


def is_process_variable(name: str) -> bool:
    """Whether a name is that of a temperature, a time, a pH, a speed or a pressure, which is no amount of anything."""
    return bool(re.search(r"^(?:temp|temperature|time|ph)\b(?!.*%)|°c|\((?:h|min|rpm|bar)\)", casefold(name)))


def are_same_quantity(one: str, other: str) -> bool:
    """Whether two names are the same but for their units. Letter case counts in a single letter: T is not t."""
    return stem(one) == stem(other) and (len(stem(one)) > 1 or one[0] == other[0])

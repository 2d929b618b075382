"""What a column's name says. docs/tables.md prints these lists; a name that they lack is no reason to add to them."""

import re
from functools import lru_cache

from botui.tables.files.cells import UNIT, casefold

RESULT = re.compile(
    r"(?:objective|yield|conversion|selectivity) .+|conv|(?:(?:train|val|test) )?acc"
    r"|(?!(?:feed|initial|starting|substrate|solvent|reagent|catalyst|ligand|gas) )"
    r"(?:.+ )?(?:yield|yld|conversion|selectivity|(?:im)?purity|ee|ton|tof|accuracy|loss|auc|r?mse|runtime|walltime)"
)
NOTES = re.compile(
    r"(?:\w+ )?(?:notes?|comments?|remarks?|observations?|date|timestamp)|description|operator|chemist|author|initials"
    r"|status|priority|round|rep|replicate(?: no| number)?|(?:random )?seed|predicted .+|uncertainty(?: .+)?|chance|why"
)
LABEL = re.compile(
    r"(?:(?:new|run|entry|expt?|experiment|trial|test|sample|row|reaction|rxn|vial|well|notebook|page"
    r"|unnamed|id|index|idx|no|nr|num|number|name|code|label|#|0) ?)+"
)
ENDS_IN_A_LABEL = re.compile(r".+ (?:id|no|name|code|order)")
UNIT_IN_BRACKETS = re.compile(rf"[(\[](?:{UNIT.pattern})[)\]]$")
UNIT_AT_THE_END = re.compile(rf"(?<=\w)[ _,/]+(?:{UNIT.pattern}|[CK])$")


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """The words of a name, without its unit: `Time (min)` and `time_h` are both `time`."""
    name = UNIT_AT_THE_END.sub("", re.sub(r"\(.*?\)|\[.*?\]", "", name).strip())
    return " ".join(re.findall(r"\w+|#", casefold(re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name))))


def has_unit(name: str) -> bool:
    return bool(UNIT_IN_BRACKETS.search(name))


def is_result(name: str) -> bool:
    return bool(RESULT.fullmatch(stem(name)))


def is_condition(name: str) -> bool:
    """Whether a name is that of a temperature, a time or a pH, which is no amount of anything."""
    return bool(re.search(r"^(?:temp|temperature|time|ph)\b(?!.*%)|°c|\((?:h|min|rpm|bar)\)", casefold(name)))


def are_namesakes(one: str, other: str) -> bool:
    """Whether two names are the same but for their units. T is not t."""
    return stem(one) == stem(other) and (len(stem(one)) > 1 or one[0] == other[0])

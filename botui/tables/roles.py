"""Which columns are inputs, and why the others are not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

from botui.core.errors import BotuiError
from botui.tables.cells import FAILED, WAITING, fold, quote
from botui.tables.settings import Settings
from botui.tables.table import Column, Table

MOST_INPUTS = 50

NOTES = re.compile(
    r"(?:\w+ )?(?:notes?|comments?|remarks?|observations?)|description|operator|chemist|author|initials|status"
    r"|priority|round|replicate|predicted .+|uncertainty|why"
)
LABEL_WORDS = r"new|run|entry|expt?|experiment|trial|test|sample|row|reaction|rxn|vial|well|notebook|page|unnamed"
LABEL = re.compile(rf"(?:(?:{LABEL_WORDS}|id|index|idx|no|nr|num|number|name|code|label|order|#|0) ?)+|.+ id")
OUTCOME = re.compile(r"objective .+|(?:.+ )?(?:yield|yld|conversion|selectivity|purity|ee|ton|tof|accuracy|loss)")
DAY, MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2]|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)"
DATE = re.compile(
    rf"(?:(?:19|20)\d\d[-/.]{MONTH}[-/.]{DAY}|(?:{DAY}[-/. ]{MONTH}|{MONTH}[-/. ]{DAY},?)[-/. ](?:19|20)?\d\d)"
    r"(?:[ T]\d.*)?",
    re.IGNORECASE,
)
SAME_GAPS = "a result: it is empty where the objective is"
UNFILLED = "empty; if it is an input, give its range or options with -p"


@dataclass(frozen=True)
class Roles:
    inputs: list[str]
    left_out: dict[str, str]  # each with the reason

    @property
    def results(self) -> list[str]:
        """Columns known by their gaps. Those will close, so this is worth remembering."""
        return [name for name, why in self.left_out.items() if why in (SAME_GAPS, UNFILLED)]


def roles(table: Table, objective: Column, settings: Settings) -> Roles:
    others = [column for column in table.columns if column is not objective]
    why = {column: "ignored" for column in others if column.name in settings.ignore}
    if settings.inputs:
        why |= {c: "not among the inputs" for c in others if c not in why and c.name not in settings.inputs}
    else:
        why |= _guess(table, objective, [column for column in others if column not in why], settings)
    inputs = [column.name for column in others if column not in why]
    if len(inputs) > MOST_INPUTS:
        raise BotuiError(
            f"{table.path} has {len(inputs)} inputs and the limit is {MOST_INPUTS}; pick some with --inputs."
        )
    if not inputs:
        example = next((column.name for column in others if column.named), "temperature")
        raise BotuiError(
            f"{table.path} has no column that varies like an input; name the inputs with --inputs, "
            f"or give their ranges and options, as in -p {quote(example + '=20..80')}."
        )
    return Roles(inputs, {column.name: why[column] for column in others if column in why})


def _guess(table: Table, objective: Column, columns: list[Column], settings: Settings) -> dict[Column, str]:
    results = table.results(objective)
    started = any(result is not None for result in results)
    unsaid = [column for column in columns if column.name not in settings.parameters]
    why = {c: reason for c in unsaid if (reason := _bookkeeping(c, c is table.columns[0], started))}

    # A row that holds nothing but its number is a gap in every column, and tells them nothing apart.
    live = [column for column in columns if column not in why]
    gaps = [i for i, result in enumerate(results) if result is None and not all(_is_gap(c, i) for c in live)]
    gaps = gaps or [index for index, result in enumerate(results) if result == "failed"]
    why |= {c: SAME_GAPS for c in unsaid if c not in why and gaps and all(_is_gap(c, i) for i in gaps)}

    seen: dict[str, Column] = {}
    inputs_before = any(column.index < objective.index for column in columns if column not in why)
    for column in (column for column in unsaid if column not in why):
        twin = seen.setdefault(fold(column.name) if len(column.name) > 2 else column.name, column)  # T is not t
        if twin is not column or fold(column.name) == fold(objective.name):
            raise table.twins([twin, column] if twin is not column else [objective, column])
    for column in (column for column in unsaid if column not in why):
        after = inputs_before and column.index > objective.index
        if column.numeric and (after or not column.named):
            place = f"comes after {objective.name!r}" if column.named else "has no name"
            raise BotuiError(
                f"{table.path}: {column.name!r} {place}, so it could be an input or a second result; "
                f"name the inputs with --inputs, or leave it out with --ignore {quote(column.name)}."
            )
        if after or not column.named:
            why[column] = "text after the result" if column.named else "no name"
        elif column.numeric and OUTCOME.fullmatch(_words(column)):
            why[column] = "named like a result"
    if not settings.candidates:  # a candidate brings its own descriptors, but a free choice could contradict them
        live = [column for column in columns if column not in why]
        why |= {column: f"follows from {option.name}" for column, option in _descriptors(live) if column in unsaid}
    return why


def _descriptors(columns: list[Column]) -> Iterator[tuple[Column, Column]]:
    """Numbers that only describe an option, as a cone angle does a ligand, each with that option's column."""
    options = [column for column in columns if not column.numeric and len(column.counts) >= 4]
    settings = len(set(zip(*(column.texts for column in columns), strict=True))) if options else 0
    for option, column in product(options[:MOST_INPUTS], columns):
        if column.numeric and 4 <= len(column.counts) <= len(option.counts) <= settings - 6:
            first: dict[str, str] = {}
            if all(first.setdefault(key, text) == text for key, text in zip(option.texts, column.texts, strict=True)):
                yield column, option


def _bookkeeping(column: Column, first: bool, started: bool) -> str | None:
    """Why this column is no input, whatever the others hold."""
    name, counts = _words(column), column.counts
    filled = counts.total()
    if NOTES.fullmatch(name):
        return "notes"
    if (
        re.search(r"\b(?:date|datum|timestamp)\b", name)
        or sum(bool(DATE.fullmatch(t)) for t in counts) > len(counts) / 2
    ):
        return "a date"
    if LABEL.fullmatch(name) and len(counts) >= filled * (1 if name.endswith(" id") else 0.5):
        return "a row number or label"
    if not counts:
        return "empty" if started else UNFILLED
    if len(counts) == 1 and (filled > 1 or len(column.texts) == 1):
        return f"always {quote(next(iter(counts)))}"
    if column.numeric:
        return "a row number" if _counts_up(column, first) else None
    if len(counts) < filled * 0.9:
        return None
    if sum(text.count(" ") for text in counts) >= 2.5 * len(counts):
        return "notes"
    stems = {re.sub(r"\d+", "", text) for text in counts}
    serial = len(stems) == 1 and all(re.search(r"\d{3}|0\d", text) for text in counts)
    return "a label: it differs in every row" if filled > 2 and (serial or (first and filled > 50)) else None


def _counts_up(column: Column, first: bool) -> bool:
    """Whole numbers that rise by one, but for a deleted row here and there. It takes fewer in the first column."""
    values = [each.point for each in map(column.numbers.get, column.texts) if each and each.point is not None]
    if len(set(values)) < max(len(values), 2) or not all(each.is_integer() for each in values):
        return False
    if first and not column.named:
        return True
    if len(values) >= 30:  # a long table may have been sorted by its result
        values.sort()
    steps, from_one = [after - before for before, after in pairwise(values)], values[0] in (0, 1)
    enough = len(values) >= 5 - from_one if first else from_one and len(values) >= 12
    return enough and min(steps) > 0 and steps.count(1) >= 0.8 * len(steps)


def _is_gap(column: Column, index: int) -> bool:
    """Among options, `-` and `NA` are options. Among numbers, a slip such as `12..5` is no gap."""
    text = fold(column.texts[index])
    if column.numeric:
        return text in WAITING or text in FAILED or text in ("na", "n/a", "nan", "nd", "n.d")
    return (text in WAITING or text in FAILED) and not text.startswith("-")


def _words(column: Column) -> str:
    """The name without its unit and punctuation."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", column.name)
    return " ".join(re.findall(r"\w+|#", re.sub(r"\(.*?\)|\[.*?\]", "", fold(name))))

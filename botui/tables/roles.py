"""Which columns are inputs, and why the others are not."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from botui.core.errors import BotuiError
from botui.core.formula import TOKEN
from botui.tables.cells import ABSENT, UNIT, casefold, quote
from botui.tables.computed import result_columns
from botui.tables.exchange import durations_of
from botui.tables.outcomes import Results
from botui.tables.settings import Settings, input_in_requirement
from botui.tables.table import Column, Table

MOST_INPUTS = 50

NOTES = re.compile(
    r"(?:\w+ )?(?:notes?|comments?|remarks?|observations?)|description|operator|chemist|author|initials|status"
    r"|priority|round|rep|replicate|(?:random )?seed|predicted .+|uncertainty(?: .+)?|chance|why"
)
LABEL = re.compile(
    r"(?:(?:new|run|entry|expt?|experiment|versuch|essai|trial|test|sample|row|reaction|rxn|vial|well|notebook|page"
    r"|unnamed|id|index|idx|no|nr|num|number|name|code|label|#|0) ?)+"
)
OUTCOME = re.compile(
    r"(?:objective|yield|conversion|selectivity) .+|conv|(?:(?:train|val|test) )?acc"
    r"|(?!(?:feed|initial|starting|substrate|solvent|reagent|catalyst|ligand|gas) )"
    r"(?:.+ )?(?:yield|yld|conversion|selectivity|(?:im)?purity|ee|ton|tof|accuracy|loss|auc|r?mse|runtime|walltime)"
)
SETTING = re.compile(  # whatever such a column's cells look like
    r"(?:.+ )?(?:ph|dose|time|temp|temperature|pressure|equiv|eq|equivalents|loading|conc|concentration|ratio|speed"
    r"|current|voltage|power|size|depth|width|layers|cycles|coats|passes|epochs|threads|hours|days|level|rate|flow"
    r"|ligand|catalyst|cat|base|solvent|additive|reagent|substrate|enzyme|strain|polymer|material)(?: h| min| s| c)?"
)
DAY = r"(?:0?[1-9]|[12]\d|3[01])"
NAMED_MONTH = r"(?:jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yi]|ju[nli]|aug|ago|aoû|sep|o[ck]t|nov|d[eéi][cz])"
MONTH = rf"(?:0?[1-9]|1[0-2]|{NAMED_MONTH}\w*)"
DATE = re.compile(  # neither 10/10/80 nor 1-octanol is one; the last form is a logged duration
    rf"(?:(?:19|20)\d\d[-/.]{MONTH}[-/.]{DAY}|(?:{DAY}[-/. ]{MONTH}|{MONTH}[-/. ]{DAY},?)[-/. ](?:19\d|20\d|[0-3])\d)"
    rf"(?:[ T]\d.*)?|{DAY}-{NAMED_MONTH}\w?\.?|{DAY}\.{MONTH}\.|.*\d:\d\d:\d\d\.\d+",
    re.IGNORECASE,
)
HAS_UNIT = re.compile(rf"[(\[](?:{UNIT.pattern})[)\]]$")
A_LABEL = "a label: it differs in every row"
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


def roles(table: Table, settings: Settings) -> Roles:
    results = Results(table, settings.outcomes)
    others = [column for column in table.columns if column not in results.columns.values()]
    why = {column: "ignored" for column in others if column.name in settings.ignore}
    if settings.inputs:
        why |= {c: "not among the inputs" for c in others if c not in why and c.name not in settings.inputs}
    else:
        why |= _guess(results, [column for column in others if column not in why], settings)
    inputs = [column.name for column in others if column not in why]
    if len(inputs) > MOST_INPUTS:
        raise BotuiError(f"{table.path} has {len(inputs)} inputs and the limit is {MOST_INPUTS}; pick with --inputs.")
    if not inputs:
        example = next((column.name for column in others if column.named), "temperature")
        raise BotuiError(
            f"{table.path} has no column that varies like an input; name the inputs with --inputs, "
            f"or give their ranges and options, as in -p {quote(example + '=20..80')}."
        )
    return Roles(inputs, {column.name: why[column] for column in others if column in why})


def check_measured(table: Table, settings: Settings, fresh: Iterable[str]) -> None:
    """That no newly required column stands among the inputs like one of them, where --where may be meant."""
    for name in fresh:
        column, outcome = table.column(name), settings.outcomes[name]
        first_other = min((table.column(each).index for each in settings.outcomes if each != name), default=-1)
        is_filled = column.counts and not any(_is_gap(column, index) for index in range(len(table.rows)))
        if outcome.objective or column.index > first_other or not is_filled or not _may_be_input(column):
            continue
        if _is_setting(column) or any(column.index < c.index < first_other and _may_be_input(c) for c in table.columns):
            raise input_in_requirement(outcome, "looks like an input", ", or name the inputs with --inputs")


def _may_be_input(column: Column) -> bool:
    return not (_bookkeeping(column, started=True) or OUTCOME.fullmatch(_words(column)))


def _guess(results: Results, columns: list[Column], settings: Settings) -> dict[Column, str]:
    """Why each of these columns is no input, for those that are none."""
    table, outcomes = results.table, list(results.columns.values())
    started = len(results.waiting(results.beforehand)) < len(table.rows)
    unsaid = [column for column in columns if column.name not in settings.space]
    why = {c: reason for c in unsaid if (reason := _bookkeeping(c, started))}
    why |= {c: "how long the trial took" for c in durations_of(table, outcomes) if c in unsaid}
    live = [column for column in columns if column not in why]
    plain = [c for c in unsaid if len(live) > 1 and c in live and not _is_setting(c)]
    why |= {c: "a row number" for c in plain if _counts_up(c, c is table.columns[0])}
    why |= {c: A_LABEL for c in plain if _is_numbered(c)}
    for outcome in outcomes:
        why |= {c: how for c, how in result_columns([c for c in live if c not in why], outcome).items() if c in plain}

    live = [column for column in columns if column not in why]
    why |= dict.fromkeys(_with_same_gaps(results, live, unsaid), SAME_GAPS)
    live = [column for column in live if column not in why]
    closing = [each for each in outcomes if live and each.index > live[0].index]  # those that follow some input
    seen = {casefold(each.name): each for each in outcomes}
    for column in (each for each in live if each in unsaid):
        twin = seen.setdefault(casefold(column.name) if len(column.name) > 2 else column.name, column)  # T is not t
        if twin is not column:
            raise table.twins([twin, column])
        passed = [each for each in closing if each.index < column.index]
        is_between = 0 < len(passed) < len(closing)
        if (column.numeric and (passed or not column.named)) or (is_between and column.named):
            raise _in_doubt(
                table, column, f"comes after {passed[0].name!r}" if column.named else "has no name", settings
            )
        if passed or not column.named:
            why[column] = "text after the result" if column.named else "no name"
        elif column.numeric and OUTCOME.fullmatch(_words(column)):
            why[column] = "named like a result"
    return why


def _with_same_gaps(results: Results, live: Sequence[Column], unsaid: Collection[Column]) -> Iterator[Column]:
    """The columns that are empty in every row that has no result."""
    table, known = results.table, results.beforehand
    start = min(column.index for name, column in results.columns.items() if name not in known)
    # A row that holds nothing but its number is a gap in every column, and tells them nothing apart.
    waiting = [index for index in results.waiting(known) if not all(_is_gap(c, index) for c in live)]
    failed = [index for index, row in enumerate(results.rows) if "failed" in row.values()]
    measured = sorted(set(range(len(table.rows))).difference(results.waiting(known), failed))
    for column in (each for each in live if each in unsaid):
        gaps = waiting or (failed if column.numeric else [])
        if not (gaps and all(_is_gap(column, index) for index in gaps)):
            continue
        if column.index < start and any(_is_gap(column, index) for index in measured):
            continue  # it may be an additive, left blank for none
        if len(gaps) == 1 and any(not _is_gap(c, gaps[0]) for c in live if column.index < c.index < start):
            raise BotuiError(
                f"{table.path}, row {table.rows[gaps[0]]}: {column.name!r} is empty, like the result; fill "
                f"it in if it is an input, or leave it out with --ignore {quote(column.name)}."
            )
        yield column


def _in_doubt(table: Table, column: Column, place: str, settings: Settings) -> BotuiError:
    way_out = f"name the inputs with --inputs, or leave it out with --ignore {quote(column.name)}"
    for text in settings.limits:
        if any(column.name in token.groups() for token in TOKEN.finditer(text)):
            way_out = f"if you measure it, give {text!r} with --require, and if you set it, list it in --inputs"
    return BotuiError(f"{table.path}: {column.name!r} {place}, so it could be an input or a second result; {way_out}.")


def _bookkeeping(column: Column, started: bool) -> str | None:
    """Why this column is no input, whatever the others hold."""
    name, counts = "" if HAS_UNIT.search(column.name) else _words(column), column.counts  # as `sample (mg)` has
    filled, dates = counts.total(), sum(bool(DATE.fullmatch(text)) for text in counts if len(text) < 50)
    if NOTES.fullmatch(name):
        return "notes or bookkeeping"
    if re.search(r"\b(?:date|datum|fecha|timestamp)\b", name) or dates > len(counts) / 2:
        return "a date"
    unique = len(counts) / filled if filled else 1
    if (LABEL.fullmatch(name) and unique >= 0.5) or (name.endswith((" id", " order")) and unique == 1):
        return "a row number or label"
    if not counts:
        return "empty" if started else UNFILLED
    if len(counts) == 1 and (filled > 1 or len(column.texts) == 1):
        return f"always {quote(next(iter(counts)))}"
    if column.numeric or unique < 0.9:
        return None
    if sum(len(re.findall(r" [^\W\d]{2}", text)) for text in counts) >= (2.5 if filled > 7 else 4) * len(counts):
        return "notes"
    return A_LABEL if _is_serial(counts) or (column.index == 0 and filled > 50) else None


def _is_serial(texts: Collection[str]) -> bool:
    """Codes such as AB-001 or JS-1-23, but not L01 or PEG400, which are options."""
    digits = [re.sub(r"\D", "", text) for text in texts if text[0].isalpha()]
    if len(digits) < 3 or min(map(len, digits)) < 3 or len({re.sub(r"\d+", "0", text) for text in texts}) > 1:
        return False
    return min(digits)[0] == "0" or max(map(float, digits)) - min(map(float, digits)) < 3 * len(digits)


def _is_setting(column: Column) -> bool:
    return bool(SETTING.fullmatch(casefold(column.name)) or SETTING.fullmatch(_words(column)))


def _is_numbered(column: Column) -> bool:
    """B1, B2, B3 or JS-41A, JS-41B, for longer than anyone would try each option once while all else varies too."""
    codes = [re.fullmatch(r"([^\W\d]\D*)(\d{1,9})[a-zA-Z]?", text) for text in column.counts]
    if len(codes) < max(8, column.counts.total()) or len({code and code[1] for code in codes}) > 1:
        return False
    numbers = [int(code[2]) for code in codes if code]
    return bool(numbers) and max(numbers) - min(numbers) < 3 * len(numbers)


def _counts_up(column: Column, first: bool) -> bool:
    """Whole numbers that rise by one, but for a deleted row here and there, for longer than a scan of a setting."""
    values = [each.point for each in map(column.numbers.get, column.texts) if each and each.point is not None]
    if not column.numeric or len(set(values)) < max(len(values), 2) or not all(each.is_integer() for each in values):
        return False
    if len(values) >= 30:  # a long table may have been sorted by its result
        values.sort()
    steps, from_one = [after - before for before, after in pairwise(values)], values[0] in (0, 1)
    enough = len(values) >= (6 if from_one else 10) if first else from_one and len(values) >= 12
    rising = min(steps) > 0 and steps.count(1) >= 0.8 * len(steps)
    return (first and not column.named) or (enough and rising and not HAS_UNIT.search(column.name))


def _is_gap(column: Column, index: int) -> bool:
    """Among options, `-` and `NA` are options. Among numbers, a slip such as `12..5` is no gap."""
    text = casefold(column.texts[index])
    if column.numeric:
        return text in ABSENT or text in ("na", "n/a", "nd", "n.d")
    return text in ABSENT and not text.startswith("-")


def _words(column: Column) -> str:
    """The name without its unit and punctuation."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", column.name)
    return " ".join(re.findall(r"\w+|#", re.sub(r"\(.*?\)|\[.*?\]", "", casefold(name))))

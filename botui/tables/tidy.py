"""Rows that are not experiments. Each one that is left out gets a remark."""

import re
from collections.abc import Collection, Mapping, Sequence

from botui.core.errors import BotuiError
from botui.core.goals import Outcome
from botui.core.space import Space
from botui.core.words import listed
from botui.tables.cells import FAILED, REASON, UNIT, WAITING, casefold, is_number
from botui.tables.computed import statistic_rows
from botui.tables.outcomes import Results
from botui.tables.table import Column, Table

FOOTNOTE = re.compile(r"(?i)[*#†]|\[\w\]|notes?\b|[\w ]+: ")
LAB_WORDS = re.compile(r"r\.?t|ambient|reflux|overnight|o/n|neat|none|auto|default|traces?|n\.?[dr]|no reaction|quant")


def tidy(
    table: Table, outcomes: Mapping[str, Outcome], remarks: list[str], given: Space, inputs: Collection[str] = ()
) -> Table:
    """The table without its units, repeated headers, totals and lines of text. A sole input's option stays."""
    if table.exported:
        return table
    results = list(map(table.column, outcomes))
    _refuse_predictions(table, results, any(each.requirements for each in outcomes.values()))
    found: dict[str, list[int]] = {}
    header = [casefold(column.name) if column.named else "" for column in table.columns]
    filled = [column for column in table.columns if column.counts]
    sole = [column.texts for column in map(table.column, inputs) if len(inputs) == 1 and not column.numeric]
    options = {casefold(str(option)) for parameter in given.values() for option in parameter.options}
    statistics = {index for column in results for index in statistic_rows(filled, column, options)}
    has_conditions = any(parameter.when for parameter in given.values())
    measured = {index for column in results for index, text in enumerate(column.texts) if text in column.numbers}
    for index in range(len(table.rows)):
        if index in statistics:
            why = "a total or another statistic"
        elif index in measured:
            continue
        elif [casefold(column.texts[index]) for column in table.columns] == header:
            why = "the header again"
        elif index < 2 and _is_units(filled, index):
            why = "units or a second header"
        elif has_conditions and _has_option(filled, index, options):
            continue  # nothing else may apply to it
        elif not (sole and sole[0][index]) and _is_footnote(filled, results, index):
            why = "only a line of text"
        else:
            continue
        found.setdefault(why, []).append(index)
    remarks += (f"Left out {listed('row', [table.rows[i] for i in rows])}: {why}." for why, rows in found.items())
    return table.without([index for rows in found.values() for index in rows])


def complete(
    table: Table, inputs: Collection[str], outcomes: Mapping[str, Outcome], remarks: list[str], advice: str = ""
) -> Table:
    """The table without rows that are still being planned. A result whose settings are missing is an error."""
    results, dropped = Results(table, outcomes).rows, set()
    for column in map(table.column, inputs):
        for index in (index for index, text in enumerate(column.raw if table.exported else column.texts) if not text):
            if results[index]:
                rest = table.without(range(index))
                problem = f"is empty, but the row has a result; fill it in (with 0 or 'none' if none was used){advice}"
                raise rest.fault(rest.column(column.name), "", problem)
            dropped.add(index)
    if dropped:
        rows = listed("row", [table.rows[i] for i in sorted(dropped)])
        remarks.append(f"Left out {rows}: no result, and inputs missing.")
    return table.without(dropped)


def _has_option(columns: Sequence[Column], index: int, options: Collection[str]) -> bool:
    return any(each.counts[each.texts[index]] > 1 or casefold(each.texts[index]) in options for each in columns)


def _is_units(columns: Sequence[Column], index: int) -> bool:
    """Words above numbers. A first experiment at `rt` whose result is `trace` looks alike."""
    words = {column: column.texts[index] for column in columns if casefold(column.texts[index]) not in WAITING}
    above = [column for column in words if column.numeric]
    if not words or any(casefold(words[c]) in FAILED or LAB_WORDS.fullmatch(casefold(words[c])) for c in above):
        return False
    if len(above) > 2 and all(words[column][0].isalpha() for column in above):
        return True
    if any(
        re.match(r"[<>~≈≤≥ ]*[-+.]?\d(?!/\D)", t) or casefold(t) in FAILED or c.counts[t] > 1 for c, t in words.items()
    ):
        return False
    units = {column for column, text in words.items() if UNIT.fullmatch(text) or re.fullmatch(r"\(.*\)|\[.*\]", text)}
    return len(above) > 1 or len(words) in (len(above), len(units)) or not units.isdisjoint(above)


def _is_footnote(columns: Sequence[Column], results: Sequence[Column], index: int) -> bool:
    """A lone cell of text, or a sentence that its commas have spread over several."""
    cells = {column: column.texts[index] for column in columns if column.texts[index]}
    first = next(iter(cells), None)
    if first is None or is_number(cells[first]) or any(casefold(c.texts[index]) in FAILED for c in results):
        return False
    if len(cells) == 1:
        return len(columns) > 2 and first not in results
    sentence = cells[first].count(" ") > 1 and (first.numeric or FOOTNOTE.match(cells[first]))
    return bool(sentence) and all(column.counts[text] == 1 for column, text in cells.items())


def _refuse_predictions(table: Table, results: Sequence[Column], has_chance: bool) -> None:
    """Where a suggestion is pasted whole, its prediction lands under the first outcome and would pass for a result."""
    first = min(results, key=lambda column: column.index)
    to_why = 2 * len(results) + has_chance  # a prediction and its uncertainty for each
    for column in (c for c in table.columns if c.index == first.index + to_why and casefold(c.name) != "why"):
        for index, (text, result) in enumerate(zip(column.texts, first.texts, strict=True)):
            if REASON.fullmatch(text) and result in first.numbers:
                raise BotuiError(
                    f"{table.path}, row {table.rows[index]}: {result} under {first.name!r} may be botui's own "
                    f"prediction, pasted with {text!r}; clear it unless it was measured, and all that came with it."
                )

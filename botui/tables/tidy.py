"""Rows that are not experiments. Each one that is left out gets a remark."""

import math
import re
from collections.abc import Collection, Sequence

from botui.tables.cells import FAILED, UNIT, WAITING, fold, is_number, name_rows
from botui.tables.table import Column, Table

SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum|mean|average|avg):?", re.IGNORECASE)


def tidy(table: Table, objective: Column, remarks: list[str]) -> Table:
    """The table without its units, repeated headers, totals and lines of text."""
    if table.exported:
        return table
    found: dict[str, list[int]] = {}
    header = [fold(column.name) if column.named else "" for column in table.columns]
    filled = [column for column in table.columns if column.counts]
    for index, cells in enumerate(zip(*(column.texts for column in filled), strict=True)):
        result, first = objective.texts[index], next(filter(None, cells), "")
        if result in objective.numbers and not SUMMARY.fullmatch(first):
            continue
        if [fold(column.texts[index]) for column in table.columns] == header:
            why = "the header again"
        elif index < 2 and _is_units(filled, index):
            why = "units or a second header"
        elif SUMMARY.fullmatch(first) and _is_summary(filled[cells.index(first)], objective, index):
            why = "a total"
        elif not result and len(cells) > 2 and cells.count("") == len(cells) - 1 and not is_number(first):
            why = "only a line of text"
        else:
            continue
        found.setdefault(why, []).append(index)
    remarks += (f"Left out {name_rows([table.rows[i] for i in rows])}: {why}." for why, rows in found.items())
    return table.without([index for rows in found.values() for index in rows])


def complete(table: Table, inputs: Collection[str], objective: str, remarks: list[str], advice: str = "") -> Table:
    """The table without rows that are still being planned. A result whose settings are missing is an error."""
    results, dropped = table.results(table.column(objective)), set()
    for column in map(table.column, inputs):
        for index in (index for index, text in enumerate(column.raw if table.exported else column.texts) if not text):
            if results[index] is not None:
                rest = table.without(range(index))
                problem = f"is empty, but the row has a result; fill it in (with 0 or 'none' if none was used){advice}"
                raise rest.fault(rest.column(column.name), "", problem)
            dropped.add(index)
    if dropped:
        remarks.append(
            f"Left out {name_rows([table.rows[i] for i in sorted(dropped)])}: no result, and inputs missing."
        )
    return table.without(dropped)


def _is_units(columns: Sequence[Column], index: int) -> bool:
    """Words above numbers. A first experiment whose result is `trace` looks alike, but for its options."""
    words = {column: column.texts[index] for column in columns if fold(column.texts[index]) not in WAITING}
    above = [column for column in words if column.numeric]
    if len(above) > 2 and all(words[column][0].isalpha() and fold(words[column]) not in FAILED for column in above):
        return True
    if not words or any(re.match(r"[<>~≈≤≥ ]*[-+.]?\d(?!/\D)", t) or fold(t) in FAILED for t in words.values()):
        return False
    if all(UNIT.fullmatch(text) or re.fullmatch(r"\(.*\)|\[.*\]", text) for text in words.values()):
        return all(column.counts[text] == 1 for column, text in words.items())
    if any(column.counts[text] > 1 for column, text in words.items()):
        return False
    return len(above) > 1 or len(above) == len(words) or any(UNIT.fullmatch(words[column]) for column in above)


def _is_summary(labels: Column, objective: Column, index: int) -> bool:
    """`mean` and `sum` are options in some tables, so such a row must be one of a kind and do the arithmetic."""
    label = labels.texts[index]
    if labels.counts[label] > 1 or index < 2:
        return False
    if labels.numeric or "total" in label.lower():
        return True
    found = map(objective.numbers.get, objective.texts[: index + 1])
    values = [each.point or each.comma or 0.0 for each in found if each]
    if objective.texts[index] not in objective.numbers or len(values) < 3:
        return False
    *above, value = values
    return any(math.isclose(value, sum(above) / count, rel_tol=2e-3) for count in (1, len(above)))

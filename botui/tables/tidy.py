"""Rows that are not experiments. Each one that is left out gets a remark."""

import re
from collections.abc import Collection, Sequence

from botui.tables.cells import FAILED, UNIT, WAITING, fold, is_number, name_rows
from botui.tables.infer import decimals
from botui.tables.table import Column, Table

SUMMARY = re.compile(r"(?i)(?:(?:grand )?totals?|sum|mean|average|avg|sd|stde?v|(m(?:in|ax)(?:imum)?|best)):?")
LAB_WORDS = re.compile(r"r\.?t|ambient|reflux|overnight|o/n|neat|none|auto|default|traces?|n\.?[dr]|no reaction|quant")


def tidy(table: Table, objective: Column, remarks: list[str], inputs: Collection[str] = ()) -> Table:
    """The table without its units, repeated headers, totals and lines of text. A sole input's option stays."""
    if table.exported:
        return table
    found: dict[str, list[int]] = {}
    header = [fold(column.name) if column.named else "" for column in table.columns]
    filled = [column for column in table.columns if column.counts]
    sole = [column.texts for column in map(table.column, inputs) if len(inputs) == 1 and not column.numeric]
    for index, cells in enumerate(zip(*(column.texts for column in filled), strict=True)):
        result, first = objective.texts[index], next(filter(None, cells), "")
        if result in objective.numbers and not SUMMARY.fullmatch(first):
            continue
        if [fold(column.texts[index]) for column in table.columns] == header:
            why = "the header again"
        elif index < 2 and _is_units(filled, index):
            why = "units or a second header"
        elif SUMMARY.fullmatch(first) and _is_summary(filled, filled[cells.index(first)], index):
            why = "a total"
        elif len(cells) - 1 == cells.count("") > 1 and not (result or is_number(first) or (sole and sole[0][index])):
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
        rows = name_rows([table.rows[i] for i in sorted(dropped)])
        remarks.append(f"Left out {rows}: no result, and inputs missing.")
    return table.without(dropped)


def _is_units(columns: Sequence[Column], index: int) -> bool:
    """Words above numbers. A first experiment at `rt` whose result is `trace` looks alike."""
    words = {column: column.texts[index] for column in columns if fold(column.texts[index]) not in WAITING}
    above = [column for column in words if column.numeric]
    if not words or any(fold(words[c]) in FAILED or LAB_WORDS.fullmatch(fold(words[c])) for c in above):
        return False
    if len(above) > 2 and all(words[column][0].isalpha() for column in above):
        return True
    if any(re.match(r"[<>~≈≤≥ ]*[-+.]?\d(?!/\D)", t) or fold(t) in FAILED or c.counts[t] > 1 for c, t in words.items()):
        return False
    units = {column for column, text in words.items() if UNIT.fullmatch(text) or re.fullmatch(r"\(.*\)|\[.*\]", text)}
    return len(above) > 1 or len(words) in (len(above), len(units)) or not units.isdisjoint(above)


def _is_summary(columns: Sequence[Column], labels: Column, index: int) -> bool:
    """`mean`, `max` and `total` are settings in some tables, so such a row must be one of a kind and do the sums."""
    label = SUMMARY.fullmatch(labels.texts[index])
    if not label or labels.counts[label[0]] > 1 or index < 2:
        return False
    if labels.numeric and not label[1]:
        return True
    rows = [i for i in range(index) if not SUMMARY.fullmatch(labels.texts[i])] + [index]
    fits = []
    for column in (column for column in columns if column.numeric and column.texts[index] in column.numbers):
        found = filter(None, (column.numbers.get(column.texts[i]) for i in rows))
        *above, value = ((each.comma if "," in column.marks else None) or each.point or 0.0 for each in found)
        sums = [] if not above else [min(above), max(above)] if label[1] else [sum(above), sum(above) / len(above)]
        fits.append(any(abs(value - each) <= 0.51 * 10.0 ** -decimals(value) for each in sums))
    return all(fits) and (bool(fits) or "total" in label[0].lower()) and (labels.numeric or not label[1])

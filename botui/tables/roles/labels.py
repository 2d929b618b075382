"""Columns that only keep the books: row numbers, codes, dates, notes and constants."""

import re
from itertools import pairwise

import numpy as np

from botui.tables.columns import names
from botui.tables.columns.column import Column
from botui.tables.files.cells import quote

DAY = r"(?:0?[1-9]|[12]\d|3[01])"
NAMED_MONTH = r"(?:jan|ene|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yi]|ju[nli]|aug|ago|aoû|sep|o[ck]t|nov|d[eéi][cz])"
MONTH = rf"(?:0?[1-9]|1[0-2]|{NAMED_MONTH}\w*)"
DATE = re.compile(  # neither 10/10/80 nor 1-octanol is one; the last form is a logged duration
    rf"(?:(?:19|20)\d\d[-/.]{MONTH}[-/.]{DAY}|(?:{DAY}[-/. ]{MONTH}|{MONTH}[-/. ]{DAY},?)[-/. ](?:19\d|20\d|[0-3])\d)"
    rf"(?:[ T]\d.*)?|{DAY}-{NAMED_MONTH}\w?\.?|{DAY}\.{MONTH}\.|.*\d:\d\d:\d\d\.\d+",
    re.IGNORECASE,
)
ALWAYS = "always "  # how the reason begins that a constant is no input
FEWEST_NUMBERED = 6  # rows, below which a setting may well go up by one in each


def bookkeeping(column: Column) -> str | None:
    """Why a column is a label by its name or its cells, whatever the other columns hold."""
    name, counts = "" if names.has_unit(column.name) else names.stem(column.name), column.counts  # sample (mg) is set
    is_numbered = len(counts) == counts.total() and all(re.search(r"\d", text) for text in counts)
    if names.NOTES.fullmatch(name):
        return "notes or bookkeeping"
    if sum(len(text) < 50 and bool(DATE.fullmatch(text)) for text in counts) > len(counts) / 2:
        return "a date"
    if names.LABEL.fullmatch(name) and len(counts) >= counts.total() / 2:
        return "a row number or label"
    if (
        is_numbered
        and names.ENDS_IN_A_LABEL.fullmatch(name)
        and (not column.numeric or name.endswith((" id", " order")))
    ):
        return "a row number or label"
    if len(counts) == 1 and (counts.total() > 1 or len(column.texts) == 1):
        return f"{ALWAYS}{quote(next(iter(counts)))}"
    return None


def numbers_the_rows(column: Column) -> bool:
    """Whether its cells count up by one, but for a deleted row here and there: 1, 2, 3 or AB-001, AB-002, AB-003."""
    if column.numeric:
        numbers = column.floats[~np.isnan(column.floats)].tolist()
        is_quantity = column.unit or names.has_unit(column.name) or names.is_condition(column.name)
        if is_quantity or not all(map(float.is_integer, numbers)):
            return False
    else:
        codes = [re.fullmatch(r"(?=(?:\D*\d){3})\D.{0,40}?(\d{1,9})[a-zA-Z]?", text[:50]) for text in column.counts]
        numbers = [int(code[1]) for code in codes if code] if all(codes) else []
    steps = [after - before for before, after in pairwise(sorted(numbers))]
    is_long = len(numbers) >= (FEWEST_NUMBERED if column.numeric and column.named else 2)
    return is_long and len(numbers) == column.counts.total() and 0 not in steps and steps.count(1) >= 0.8 * len(steps)

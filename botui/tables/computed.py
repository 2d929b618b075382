"""Rows and columns that a spreadsheet has worked out from the others, known by their arithmetic."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from botui.tables.cells import WAITING, casefold
from botui.tables.infer import decimals
from botui.tables.table import Column

Statistic: TypeAlias = Callable[[NDArray[np.float64]], float | np.floating]

SUM = r"(?:grand |sub)?total[es]?|sum(?:me|a)?|somme|gesamt"
EXTREME = r"m(?:in|ax)(?:imum)?|best|worst|highest|lowest"
STATISTICS: dict[str, list[Statistic]] = {  # by the labels that they go under
    SUM: [np.sum],
    EXTREME: [np.min, np.max],
    r"mean|average|avg|mittelwert|moyenne|promedio": [np.mean],
    r"median": [np.median],
    r"count": [len],
    r"sd|std?\.? ?dev\w*|std|standard deviation|stabw": [np.std, partial(np.std, ddof=1)],
    r"sem|standard error": [lambda values: np.std(values, ddof=1) / math.sqrt(len(values))],
}
LABEL = re.compile(rf"(?:{'|'.join(STATISTICS)})\b")
SAMPLE = 200  # rows


def statistic_rows(columns: Sequence[Column], objective: Column, options: Collection[str]) -> set[int]:
    """The rows that sum up the experiments above them. One that begins with one of `options` is an experiment."""
    found, results = set[int](), objective.floats
    count, total, squares = 0, 0.0, 0.0
    for index, cells in enumerate(zip(*(column.texts for column in columns), strict=True)):
        result, first = float(results[index]), next((i for i, cell in enumerate(cells) if cell), 0)
        label = (
            columns[first] if columns[first].counts[cells[first]] == 1 and LABEL.match(casefold(cells[first])) else None
        )
        suspect = label or index - 1 in found
        if not suspect and count > 2 and objective.counts[objective.texts[index]] == 1:  # spares a long table the sums
            spread = math.sqrt(max(0, squares - total * total / count) / (count - 1))
            suspect = any(_rounds_to(each, result) for each in (total, total / count, spread))
        suspect = suspect and index > 1 and casefold(cells[first]) not in options
        if suspect and _is_statistic(columns, objective, index, label, found):
            found.add(index)
        elif not math.isnan(result):
            count, total, squares = count + 1, total + result, squares + result * result
    return found


def _is_statistic(
    columns: Sequence[Column], objective: Column, index: int, label: Column | None, found: set[int]
) -> bool:
    """`mean` can be an option, a centre point is a mean, and two doses given together are a sum: chance must be out."""
    words = [c for c in columns if c.texts[index] not in c.numbers and casefold(c.texts[index]) not in WAITING]
    if any(column.counts[column.texts[index]] > 1 and column.texts[index][0] != "#" for column in words):
        return False  # it uses an option, where #DIV/0! would be a mean of text
    named = (
        next(kind for kind in STATISTICS if re.match(rf"(?:{kind})\b", casefold(label.texts[index]))) if label else None
    )
    if label and label.numeric and named != EXTREME:
        return True
    numbers = [column for column in columns if column.numeric and column.texts[index] in column.numbers]
    if not numbers:
        return named == SUM
    above = {column: np.delete(column.floats[:index], list(found)) for column in numbers}
    above = {column: values[~np.isnan(values)] for column, values in above.items()}
    if min(map(len, above.values())) < 2:
        return False
    fits = {
        kind
        for kind, statistics in STATISTICS.items()
        for statistic in statistics
        if all(_rounds_to(statistic(values), column.floats[index]) for column, values in above.items())
    }
    follows, finer = index - 1 in found, 0
    if objective in above:
        finer = decimals(objective.floats[index]) - max(map(decimals, above[objective][-SAMPLE:]))
    if label and named == EXTREME:
        return named in fits and (follows or index > 4 or label.numeric)
    if label:
        return named in fits or finer > 1  # its formula may have missed the latest rows
    unfinished = any(all(column.texts[index - 2 : index]) and not column.texts[index] for column in columns)
    if objective not in above or not (unfinished or len(numbers) > 1):
        return False
    vast = all(column.floats[index] > 2 * values.max() for column, values in above.items())
    return bool(fits) and (finer > 0 or follows or (SUM in fits and (unfinished or vast)))


def result_columns(columns: Sequence[Column], objective: Column) -> dict[Column, str]:
    """Repeats whose mean is the objective, and the objective in other units. Some column is always left."""
    rows = np.flatnonzero(~np.isnan(objective.floats))[:SAMPLE]
    results, numeric = objective.floats[rows], [column for column in columns if column.numeric]
    if len(set(results)) < 4:
        return {}
    found = {c: "a multiple of the result" for c in numeric if _is_multiple(c.floats[rows], results)}
    values, slack = np.ma.masked_invalid([column.floats[rows] for column in numeric]), _slack(results)
    for first, last in combinations(range(len(numeric)), 2):
        if (abs(values[first : last + 1].mean(axis=0).filled(np.inf) - results) <= slack).all():
            found |= dict.fromkeys(numeric[first : last + 1], "repeats, whose mean is the result")
    return found if len(found) < len(columns) else {}


def _is_multiple(values: NDArray[np.float64], results: NDArray[np.float64]) -> bool:
    """A setting may be in proportion to its result too, but settings mostly lie at even steps."""
    steps = np.diff(np.unique(values))
    if np.isnan(values).any() or len(steps) < 5 or np.isclose(np.median(steps), steps.min(), atol=0):
        return False
    factor = values @ results / (results @ results)
    slack = _slack(values) + abs(factor) * _slack(results)
    return bool(slack < 0.02 * np.ptp(values) and (abs(values - factor * results) <= 1.5 * slack).all())


def _slack(values: Sequence[float] | NDArray[np.float64]) -> float:
    """How far rounding may have moved these values."""
    return 0.51 * 10.0 ** -min(max(map(decimals, values)), 9)


def _rounds_to(exact: float | np.floating, shown: float) -> bool:
    """0.8 may be 0.80 with its zero dropped, so one digit alone proves little."""
    return bool(abs(exact - shown) <= min(1, 0.02 * abs(shown)) and abs(exact - shown) <= _slack([shown]))

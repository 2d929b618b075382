"""Rows that are no experiments: a header again, units, statistics and lines of text. Each gets a remark.

A table's outcome columns, read together: what became of each row.

The rows that have no result yet: experiments in progress, or with --candidates, a list to pick from.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np

from botui.core import words
from botui.core.arrays import Array
from botui.core.errors import BotuiError, series
from botui.core.events import MARKED_FAILED, Told
from botui.core.goals import YES_OR_NO, Outcome
from botui.core.space.settings import Key, Params, Space, key_of
from botui.engine.problem import Candidates
from botui.tables.columns import Table, TableColumn
from botui.tables.io.cells import ABSENT, FAILED, RUNNING, UNIT, WAITING, casefold, decimals, is_number

Statistic: TypeAlias = Callable[[Array], float | np.floating]

STATISTICS: dict[str, list[Statistic]] = {  # by the labels that they go under
    r"(?:grand |sub)?total[es]?|sum(?:me|a)?|somme|gesamt": [np.sum],
    r"mean|average|avg|mittelwert|moyenne|promedio": [np.mean],
    r"sd|std?\.? ?dev\w*|std|standard deviation|stabw": [np.std, partial(np.std, ddof=1)],
    r"sem|standard error": [lambda values: np.std(values, ddof=1) / math.sqrt(len(values))],
    r"median": [np.median],
    r"count": [len],
    r"m(?:in|ax)(?:imum)?|best|worst|highest|lowest": [np.min, np.max],
}
STATISTIC = re.compile("|".join(rf"({label})\b" for label in STATISTICS))
UNLABELLED: list[Statistic] = [
    np.sum,
    np.mean,
    partial(np.std, ddof=1),
]  # any experiment may be the median or the maximum
REASON = re.compile(r"(?:refines|explores|seeks|repeats) .+|explores|spreads out")  # the `why` of a suggestion
FOOTNOTE = re.compile(r"(?i)[*#†]|\[\w\]|notes?\b|[\w ]+: ")
DITTO = {'"', "''", "〃", "″", "“", "”", "„", '-"-', "-//-", "ditto"}
NOTATION = re.compile(r"r\.?t|ambient|reflux|overnight|o/n|neat|none|traces?|n\.?[dr]|no reaction|quant")


def tidy(table: Table, outcomes: Mapping[str, Outcome], given: Space) -> Table:
    """The table without its clutter. A row that has an option of the `given` parameters is an experiment."""
    if table.exported:
        return table
    _refuse_predictions(table, outcomes)
    table = replace(table, columns=list(map(_without_dittos, table.columns)))
    filled, results = [column for column in table.columns if column.counts], list(map(table.column, outcomes))
    options = {casefold(str(option)) for parameter in given.values() for option in parameter.options}
    rows = _Rows(filled, results, options)
    why = {index: "a total or another statistic" for column in results for index in rows.statistics(column)}
    for index in np.flatnonzero(np.isnan([column.floats for column in results]).all(axis=0)).tolist():
        if all(casefold(column.texts[index]) == casefold(column.name) * column.named for column in table.columns):
            why[index] = "the header again"
        elif index < 2 and rows.is_units(index):
            why[index] = "units or a second header"
        elif rows.is_text(index):
            why[index] = "only a line of text"
    for reason in dict.fromkeys(why.values()):
        table.remarks.append(f"Left out {table.listed(sorted(i for i in why if why[i] == reason))}: {reason}.")
    return table.only([index for index in range(len(table.rows)) if index not in why])


@dataclass(frozen=True)
class _Rows:
    columns: Sequence[TableColumn]
    results: Sequence[TableColumn]
    options: Collection[str]

    def is_units(self, index: int) -> bool:
        """Words above numbers. A first experiment at `rt` whose result is `trace` looks alike."""
        words = {column: text for column, text in self._cells(index).items() if casefold(text) not in WAITING}
        above = [casefold(text) for column, text in words.items() if column.numeric]
        if not words or any(text in column.numbers or re.match(r"\d(?!/\D)", text) for column, text in words.items()):
            return False  # but 1/min is a unit
        if any(word in FAILED or NOTATION.fullmatch(word) for word in above):
            return False
        units = [text for text in words.values() if UNIT.fullmatch(text) or re.fullmatch(r"\(.*\)|\[.*\]", text)]
        is_plain = bool(units) or len(above) > 1 or len(above) == len(words)
        return len(above) > 2 or (is_plain and not self._has_option(index))

    def is_text(self, index: int) -> bool:
        """A lone cell where a footnote starts, or a sentence that its commas have spread over several."""
        cells = self._cells(index)
        if not cells or self._has_option(index) or any(casefold(each.texts[index]) in FAILED for each in self.results):
            return False
        first, text = next(iter(cells.items()))
        if text in first.numbers or is_number(text) or first in self.results:
            return False
        is_sentence = text.count(" ") > 1 and (first.numeric or bool(FOOTNOTE.match(text)))
        is_wide = len(self.columns) - len(self.results) > 1
        return is_sentence or (len(cells) == 1 and is_wide and (first.numeric or first is self.columns[0]))

    def statistics(self, result: TableColumn) -> set[int]:
        """The rows that sum up those above them. Running sums find the suspects, which keeps a long table quick."""
        labelled = {index for column in self.columns for index in _labelled(column)}
        found, count, total = set[int](), 0, 0.0
        for index, value in enumerate(result.floats.tolist()):
            sums_up = count > 2 and (_rounds_to(total, value) or _rounds_to(total / count, value))
            is_suspect = sums_up or index in labelled or index - 1 in found
            if count > 1 and is_suspect and self._is_statistic(index, result, found):
                found.add(index)
            elif not math.isnan(value):
                count, total = count + 1, total + value
        return found

    def _is_statistic(self, index: int, result: TableColumn, found: set[int]) -> bool:
        """It takes two of three signs: its label, its arithmetic, and a shape that no experiment has.

        One is not enough, since `mean` can be an option, and a centre point is a mean.
        """
        cells = self._cells(index)
        label = STATISTIC.match(casefold(next(iter(cells.values()))))
        is_odd = index - 1 in found or self._is_odd(index, result)
        if self._has_option(index) or not (label or is_odd):
            return False
        if label and is_odd:
            return True
        numbers = [column for column, text in cells.items() if column.numeric and text in column.numbers]
        above = {column: np.delete(column.floats[:index], list(found)) for column in numbers}
        above = {column: values[~np.isnan(values)] for column, values in above.items()}
        statistics = list(STATISTICS.values())[label.lastindex - 1] if label and label.lastindex else UNLABELLED
        if min(map(len, above.values()), default=0) < (5 if np.max in statistics else 2):  # few rows tie too easily
            return False
        return any(all(_rounds_to(each(above[c]), c.floats[index]) for c in numbers) for each in statistics)

    def _is_odd(self, index: int, result: TableColumn) -> bool:
        """Whether it differs in form from the rows just above: by a gap, a word among numbers, its digits or size."""
        recent = slice(max(index - 20, 0), index)
        for column in self.columns:
            text = column.texts[index]
            is_word = column.numeric and text not in column.numbers and casefold(text) not in ABSENT
            if is_word or (not text and column not in self.results and all(column.texts[index - 2 : index])):
                return True
        numeric = [column for column in self.columns if column.numeric]
        is_vast = len(numeric) > 1 and all((c.floats[index] > 2 * c.floats[recent]).all() for c in numeric)
        return is_vast or decimals(result.floats[index]) > 1 + max(map(decimals, result.floats[recent]))

    def _has_option(self, index: int) -> bool:
        """One that is given, or that another row has too. #DIV/0! is what a spreadsheet makes of a mean of options."""
        return any(
            casefold(text) in self.options or (column.counts[text] > 1 and not text.startswith("#"))
            for column, text in self._cells(index).items()
            if not column.numeric and column not in self.results and casefold(text) not in WAITING
        )

    def _cells(self, index: int) -> dict[TableColumn, str]:
        return {column: column.texts[index] for column in self.columns if column.texts[index]}


def _labelled(column: TableColumn) -> list[int]:
    labels = {text for text in column.counts.keys() - column.numbers if STATISTIC.match(casefold(text))}
    return [index for index, text in enumerate(column.texts) if text in labels] if labels else []


def _rounds_to(exact: float | np.floating, shown: float) -> bool:
    """0.8 may be 0.80 with its zero dropped, so it must be within 2% as well."""
    miss = abs(exact - shown)
    return bool(miss <= min(1, 0.02 * abs(shown)) and miss <= 0.51 * 10.0 ** -min(decimals(shown), 9))


def _without_dittos(column: TableColumn) -> TableColumn:
    """With the cell above in place of each ditto mark."""
    if not (marks := {cell for cell in set(column.raw[1:]) if cell.strip().lower() in DITTO}):
        return column
    cells = [column.raw[0]]
    for cell in column.raw[1:]:
        cells.append(cells[-1] if cell in marks else cell)
    return replace(column, raw=cells)


def _refuse_predictions(table: Table, outcomes: Mapping[str, Outcome]) -> None:
    """Where a suggestion is pasted whole, its prediction lands under the first outcome and would pass for a result."""
    first = min(map(table.column, outcomes), key=lambda column: column.index)
    to_why = 2 * len(outcomes) + any(each.requirements for each in outcomes.values())  # past the bands and the chance
    for column in (each for each in table.columns if each.index == first.index + to_why and each.name != "why"):
        for index, (text, result) in enumerate(zip(column.texts, first.texts, strict=True)):
            if REASON.fullmatch(text) and result in first.numbers:
                raise BotuiError(
                    f"{table.path}, row {table.rows[index]}: {result} under {first.name!r} may be botui's own "
                    f"prediction, pasted with {text!r}; clear it unless it was measured, and all that came with it."
                )


Result: TypeAlias = float | Literal["failed"]

MAX_IN_PROGRESS = 100


@dataclass(frozen=True)
class Results:
    """Rows go by their indices."""

    table: Table
    outcomes: Mapping[str, Outcome]  # by the name of the column

    @cached_property
    def columns(self) -> dict[str, TableColumn]:
        """By metric."""
        return {outcome.metric: self.table.column(name) for name, outcome in self.outcomes.items()}

    @cached_property
    def rows(self) -> list[dict[str, Result]]:
        """The cells that hold a number or say "failed", by metric."""
        cells = zip(*map(self._cells, self.outcomes.values()), strict=True)
        return [{name: each for name, each in zip(self.columns, row, strict=True) if each is not None} for row in cells]

    @cached_property
    def running(self) -> set[int]:
        marks = {column: {t for t in column.counts if casefold(t) in RUNNING} for column in self.columns.values()}
        return {index for column, said in marks.items() for index, text in enumerate(column.texts) if text in said}

    @cached_property
    def beforehand(self) -> list[str]:
        """Outcomes that look known in advance, as a price is: nine in ten of the unfinished rows have them."""
        unfinished = [
            row
            for index, row in enumerate(self.rows)
            if len(row) < len(self.columns) and index not in self.running and "failed" not in row.values()
        ]
        usual = [name for name in self.columns if 10 * sum(name in row for row in unfinished) >= 9 * len(unfinished)]
        return usual if len(usual) < len(self.columns) else []

    def waiting(self, known: Collection[str] = ()) -> list[int]:
        """The rows that hold no result, but for those that are `known` beforehand."""
        rows = enumerate(self.rows)
        return [index for index, row in rows if all(name in known and cell != "failed" for name, cell in row.items())]

    @cached_property
    def untried(self) -> list[int]:
        """Rows that have some outcome, and yet look like a list to pick from: they are many, and most of the table."""
        rows = [index for index in self.waiting(self.beforehand) if self.rows[index] and index not in self.running]
        return rows if len(rows) > max(MAX_IN_PROGRESS, len(self.rows) / 2) and not self.table.exported else []

    @property
    def untried_have(self) -> str:
        """Such as "cost but no yield"."""
        return f"{series(self.beforehand)} but no {' or '.join(n for n in self.columns if n not in self.beforehand)}"

    def numbers(self, index: int) -> dict[str, float]:
        return {name: each for name, each in self.rows[index].items() if isinstance(each, float)}

    def told(self, index: int, has_failed: bool = False) -> Told | None:
        """None while it is in progress. As for `tell`, it has failed if an objective has and no other has a number."""
        row, numbers = self.rows[index], self.numbers(index)
        objectives = [cell for name, cell in row.items() if name in self._objectives]
        if self._objectives and (objectives or has_failed):
            succeeded = any(cell != "failed" for cell in objectives)
        else:
            succeeded = bool(numbers)
        if succeeded:
            units = {name: YES_OR_NO for name in numbers if self.columns[name].truths}
            return Told(0, numbers, units=units, lacking=tuple(name for name in row if name not in numbers))
        return Told(0, numbers, "marked", MARKED_FAILED) if row or has_failed else None

    def gaps(self, skipped: Collection[int] = ()) -> Iterator[str]:
        """A remark on each outcome that some rows lack, although they have given another."""
        if len(self.columns) == 1:
            return
        partial = [i for i in range(len(self.rows)) if i not in skipped and (told := self.told(i)) and not told.failure]
        for name in self.columns:
            for cell, what in (None, "is missing"), ("failed", "failed"):
                if rows := [index for index in partial if self.rows[index].get(name) == cell]:
                    place = (
                        self.table.listed(rows) if len(rows) == 1 else f"{len(rows):,} rows ({self.table.listed(rows)})"
                    )
                    yield f"In {place}, {name} {what}; the other results there still count."

    def units(self) -> Iterator[str]:
        """A remark on each target and threshold whose column has a unit in its cells."""
        for outcome in self.outcomes.values():
            column = self.columns[outcome.metric]
            ends = (round(end, 300) for end in (outcome.low, outcome.high))  # `> 0` starts at the next float
            numbers = list(dict.fromkeys(n for n in (outcome.target, *ends) if n is not None and math.isfinite(n)))
            if column.unit and numbers:
                meanings = series([_meaning(each, column) for each in numbers])
                yield f"The cells of {outcome.metric} are in {column.unit.strip()}, so {meanings}."

    def _cells(self, outcome: Outcome) -> list[Result | None]:
        """None is an experiment in progress. A word is NaN: a result that `trials` will ask about."""
        column = self.columns[outcome.metric]
        values: dict[str, Result | None] = {text: float(truth) for text, truth in column.truths.items()}
        values |= {text: 0.0 for text in column.counts if outcome.is_pass_fail and casefold(text) == "fail"}
        for text, value in self.table.numbers(column).items():
            if refusal := outcome.refusal(value):
                raise BotuiError(f"{self.table.path}, row {self.table.rows[column.texts.index(text)]}: {refusal}.")
            beyond = math.nextafter(value, {"<": -math.inf, ">": math.inf}.get(column.numbers[text].hedge, value))
            values[text] = beyond if beyond in (outcome.low, outcome.high) else value  # >99 meets `purity > 99`
        for text in {"", *column.counts} - values.keys():
            values[text] = None if casefold(text) in WAITING else "failed" if casefold(text) in FAILED else math.nan
        return [values[text] for text in column.texts]

    @cached_property
    def _objectives(self) -> set[str]:
        return {outcome.metric for outcome in self.outcomes.values() if outcome.objective}


def _meaning(number: float, column: TableColumn) -> str:
    text, could_be_a_share = f"{number:.12g}", "%" in column.unit and 0 < abs(number) <= 1
    return f"{text} means {column.with_unit(text)}" + f" (not {100 * number:.12g}{column.unit})" * could_be_a_share


@dataclass(frozen=True)
class Waiting:
    """Rows go by their indices."""

    results: Results
    in_progress: list[int]
    unstarted: list[int]

    def candidates(self, settings: Sequence[Params], given: Space) -> tuple[Candidates, dict[Key, int]]:
        """Those that lie within what is `given` and are not known to miss a requirement, and each one's row number."""
        table, outcomes = self.results.table, self.results.outcomes
        known = {index: self.results.numbers(index) for index in self.unstarted}
        hopeful = [i for i in known if not any(outcomes[name].missed_by(cell) for name, cell in known[i].items())]
        if missing := len(known) - len(hopeful):
            table.remarks.append(f"Not picked: {words.count(missing, 'candidate')} known to miss a requirement.")
        allowed = [
            i for i in hopeful if all(given[name].allows(settings[i][name]) for name in given.keys() & settings[i])
        ]
        first = {key_of(settings[index]): index for index in reversed(allowed)}
        prices = {key: known[index] for key, index in first.items() if known[index]}
        return Candidates([settings[i] for i in allowed], prices), {key: table.rows[i] for key, i in first.items()}


def find_waiting(results: Results, are_candidates: bool | None) -> Waiting:
    """A candidate may have outcomes that are known beforehand, such as its price."""
    table, known = results.table, results.beforehand if are_candidates else []
    rows = results.waiting(known)
    if are_candidates is None and results.untried:
        raise BotuiError(
            f"{table.path} has {len(results.untried):,} rows with {results.untried_have}; add --candidates if they are "
            "the list to pick from, or --no-candidates if they have been tried."
        )
    if not are_candidates:
        if len(rows) > MAX_IN_PROGRESS:
            raise BotuiError(
                f"{table.path} has {len(rows):,} rows without a result, too many to be in progress; "
                "if they are the list to pick from, add --candidates."
            )
        return Waiting(results, rows, [])
    if known:
        table.remarks.append(
            f"Taken as known beforehand: {series(known)}. A row with no more than that is a candidate, "
            "unless it says 'running'."
        )
    if not (unstarted := [index for index in rows if index not in results.running]):
        table.remarks.append("No row is left to pick from; --no-candidates looks beyond the list.")
    return Waiting(results, [index for index in rows if index in results.running], unstarted)

"""What became of each row of a table, as its outcomes' columns tell.

`RowResults` reads those columns together. A row that has no result yet is an experiment in progress, or with
--candidates, one of a list to pick from. `find_pending_rows` tells which.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from botui.core import words
from botui.core.errors import BotuiError, join_with_and
from botui.core.events import MARKED_FAILED, Told
from botui.core.goals import PASS_FAIL_UNIT, Outcome
from botui.core.space.settings import Params, SettingKey, Space, setting_key
from botui.engine.problem import Candidates
from botui.tables.columns import Table, TableColumn
from botui.tables.io.cells import FAILED_WORDS, PENDING_WORDS, RUNNING_WORDS, casefold

MAX_IN_PROGRESS = 100  # rows; more than this without a result are rather a list of candidates

CellResult: TypeAlias = float | Literal["failed"]


@dataclass(frozen=True)
class RowResults:
    """The results in each row of a table. Rows go by their indices."""

    table: Table
    outcomes: Mapping[str, Outcome]  # by the name of the column, which may differ from the metric's

    @cached_property
    def columns(self) -> dict[str, TableColumn]:
        """Each outcome's column, by metric."""
        return {outcome.metric: self.table.column(name) for name, outcome in self.outcomes.items()}

    @cached_property
    def rows(self) -> list[dict[str, CellResult]]:
        """Each row's results by metric: a number, or "failed". A result that is still to come is left out."""
        rows = zip(*map(self._read_column, self.outcomes.values()), strict=True)
        return [{name: cell for name, cell in zip(self.columns, row, strict=True) if cell is not None} for row in rows]

    def numbers(self, index: int) -> dict[str, float]:
        """The results in one row that are numbers, by metric."""
        return {name: cell for name, cell in self.rows[index].items() if isinstance(cell, float)}

    def as_told(self, index: int, has_failed: bool = False) -> Told | None:
        """The event that ends a row's trial, or None while it is in progress. The event's id means nothing.

        As for `Study.tell`, the trial has failed if an objective has and no other objective has a number.
        `has_failed` is for an export's row whose state is "failed", and whose cells may be empty.
        """
        row, numbers = self.rows[index], self.numbers(index)
        objectives = [cell for name, cell in row.items() if name in self._objective_metrics]
        if self._objective_metrics and (objectives or has_failed):
            succeeded = any(cell != "failed" for cell in objectives)
        else:
            succeeded = bool(numbers)
        if succeeded:
            units = {name: PASS_FAIL_UNIT for name in numbers if self.columns[name].pass_fail_words}
            return Told(0, numbers, units=units, lacking=tuple(name for name in row if name not in numbers))
        return Told(0, numbers, failure="marked", reason=MARKED_FAILED) if row or has_failed else None

    def rows_without_result(self, known_in_advance: Collection[str] = ()) -> list[int]:
        """The rows that hold no result, other than numbers for the metrics that are `known_in_advance`."""
        return [
            index
            for index, row in enumerate(self.rows)
            if all(name in known_in_advance and cell != "failed" for name, cell in row.items())
        ]

    @cached_property
    def running_rows(self) -> set[int]:
        """The rows that say "running" or "in progress" under some outcome."""
        rows: set[int] = set()
        for column in self.columns.values():
            marks = {text for text in column.counts if casefold(text) in RUNNING_WORDS}
            rows.update(index for index, text in enumerate(column.texts) if text in marks)
        return rows

    @cached_property
    def known_in_advance(self) -> list[str]:
        """The metrics that nine in ten unfinished rows have, and so seem known before an experiment, as a price is."""
        unfinished = [
            row
            for index, row in enumerate(self.rows)
            if len(row) < len(self.columns) and index not in self.running_rows and "failed" not in row.values()
        ]
        usual = [name for name in self.columns if 10 * sum(name in row for row in unfinished) >= 9 * len(unfinished)]
        return usual if len(usual) < len(self.columns) else []

    @cached_property
    def likely_candidates(self) -> list[int]:
        """The rows that have only outcomes known in advance, if they are so many as to look like a list to pick from.

        They must be too many to be in progress, and most of the table. An export never has any.
        """
        without_result = self.rows_without_result(self.known_in_advance)
        rows = [index for index in without_result if self.rows[index] and index not in self.running_rows]
        return rows if len(rows) > max(MAX_IN_PROGRESS, len(self.rows) / 2) and not self.table.is_export else []

    def describe_likely_candidates(self) -> str:
        """Which outcomes the likely candidates have and lack, such as "cost but no yield"."""
        lacking = (name for name in self.columns if name not in self.known_in_advance)
        return f"{join_with_and(self.known_in_advance)} but no {' or '.join(lacking)}"

    def gap_remarks(self, skipped: Collection[int] = ()) -> Iterator[str]:
        """A remark on each outcome that is missing or failed in rows that gave another, the `skipped` rows aside."""
        if len(self.columns) == 1:
            return
        endings = {index: self.as_told(index) for index in range(len(self.rows)) if index not in skipped}
        succeeded = [index for index, told in endings.items() if told and not told.failure]
        for name in self.columns:
            for cell, what in (None, "is missing"), ("failed", "failed"):
                if rows := [index for index in succeeded if self.rows[index].get(name) == cell]:
                    named = self.table.name_rows(rows)
                    place = named if len(rows) == 1 else f"{len(rows):,} rows ({named})"
                    yield f"In {place}, {name} {what}; the other results there still count."

    def unit_remarks(self) -> Iterator[str]:
        """A remark on what each target and threshold means, where the outcome's cells have a unit."""
        for outcome in self.outcomes.values():
            column = self.columns[outcome.metric]
            ends = (round(end, 300) for end in (outcome.low, outcome.high))  # `> 0` starts at the next float
            numbers = dict.fromkeys(n for n in (outcome.target, *ends) if n is not None and math.isfinite(n))
            if column.unit and numbers:
                meanings = join_with_and([_explain_in_unit(number, column) for number in numbers])
                yield f"The cells of {outcome.metric} are in {column.unit.strip()}, so {meanings}."

    def _read_column(self, outcome: Outcome) -> list[CellResult | None]:
        """Each row's result for one outcome, or None where it is still to come.

        An unknown word is NaN for now. `trials.read_inputs` raises one error for all such words.
        """
        column = self.columns[outcome.metric]
        results: dict[str, CellResult | None] = {text: float(passed) for text, passed in column.pass_fail_words.items()}
        if outcome.is_pass_fail:
            results |= {text: 0.0 for text in column.counts if casefold(text) == "fail"}
        for text, value in self.table.parse_numbers(column).items():
            if refusal := outcome.pass_fail_error(value):
                raise BotuiError(f"{self.table.place(self.table.first_row_number(column, text))}: {refusal}.")
            # `purity > 99` starts at the float after 99, and a cell `>99` must meet it.
            direction = {"<": -math.inf, ">": math.inf}.get(column.numbers[text].qualifier, value)
            just_beyond = math.nextafter(value, direction)
            results[text] = just_beyond if just_beyond in (outcome.low, outcome.high) else value
        for text in {"", *column.counts} - results.keys():
            if casefold(text) in PENDING_WORDS:
                results[text] = None
            else:
                results[text] = "failed" if casefold(text) in FAILED_WORDS else math.nan
        return [results[text] for text in column.texts]

    @cached_property
    def _objective_metrics(self) -> set[str]:
        return {outcome.metric for outcome in self.outcomes.values() if outcome.objective}


def _explain_in_unit(number: float, column: TableColumn) -> str:
    """What a number of a goal means in a column's unit, such as "0.98 means 0.98% (not 98%)"."""
    digits = f"{number:.12g}"
    could_be_a_fraction = "%" in column.unit and 0 < abs(number) <= 1
    warning = f" (not {100 * number:.12g}{column.unit})" if could_be_a_fraction else ""
    return f"{digits} means {column.with_unit(digits)}{warning}"


@dataclass(frozen=True)
class PendingRows:
    """The indices of a table's rows that have no result yet."""

    results: RowResults
    in_progress: list[int]
    unstarted: list[int]  # the rows to pick from, of which there are none without --candidates

    def as_candidates(self, settings: Sequence[Params], given: Space) -> tuple[Candidates, dict[SettingKey, int]]:
        """The unstarted rows as candidates for the search, and the number of the first row with each one's setting.

        `settings` has each row's setting. A row is left out if it lies outside the `given` parameters, or is known to
        miss a requirement. A remark that counts the latter is added to the table.
        """
        table, outcomes = self.results.table, self.results.outcomes
        known = {row: self.results.numbers(row) for row in self.unstarted}
        hopeful = [
            row
            for row in known
            if not any(outcomes[name].requirements_missed_by(value) for name, value in known[row].items())
        ]
        if missing := len(known) - len(hopeful):
            table.remarks.append(f"Not picked: {words.count(missing, 'candidate')} known to miss a requirement.")
        allowed = [
            row
            for row in hopeful
            if all(given[name].contains_value(settings[row][name]) for name in given.keys() & settings[row])
        ]
        first_rows = {setting_key(settings[row]): row for row in reversed(allowed)}
        candidates = Candidates(
            [settings[row] for row in allowed], {key: known[row] for key, row in first_rows.items() if known[row]}
        )
        return candidates, {key: table.row_numbers[row] for key, row in first_rows.items()}


def find_pending_rows(results: RowResults, are_candidates: bool | None) -> PendingRows:
    """Sort the rows without a result into experiments in progress and candidates to pick from.

    `are_candidates` is the user's --candidates or --no-candidates, and None if they gave neither. A candidate may have
    outcomes that are known in advance, such as its price. Raises if the rows look like candidates, and the user has
    not said that they are.
    """
    table = results.table
    known = results.known_in_advance if are_candidates else []
    rows = results.rows_without_result(known)
    if are_candidates is None and results.likely_candidates:
        raise BotuiError(
            f"{table.path} has {len(results.likely_candidates):,} rows with {results.describe_likely_candidates()}; "
            "add --candidates if they are the list to pick from, or --no-candidates if they have been tried."
        )
    if not are_candidates:
        if len(rows) > MAX_IN_PROGRESS:
            raise BotuiError(
                f"{table.path} has {len(rows):,} rows without a result, too many to be in progress; "
                "if they are the list to pick from, add --candidates."
            )
        return PendingRows(results, in_progress=rows, unstarted=[])
    if known:
        table.remarks.append(
            f"Taken as known beforehand: {join_with_and(known)}. A row with no more than that is a candidate, "
            "unless it says 'running'."
        )
    unstarted = [row for row in rows if row not in results.running_rows]
    if not unstarted:
        table.remarks.append("No row is left to pick from; --no-candidates looks beyond the list.")
    return PendingRows(results, in_progress=[row for row in rows if row in results.running_rows], unstarted=unstarted)

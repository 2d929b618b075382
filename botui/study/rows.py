"""The rows of a table that is imported into a study, and which of the study's trials each row stands for.

`botui.tables` reads files into these rows. `RowMatching` pairs them with trials, and imports.py acts on that.
"""

import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec.structs import replace

from botui.core.definition import Definition
from botui.core.events import Asked, Event, Ignored, Told
from botui.core.space.settings import Params, SettingKey, setting_key
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study.results import valid_metrics

# The user's answer when a table's rows have changed or gone: they correct their trials, or they are all new results.
ImportResolution: TypeAlias = Literal["corrected", "new-batch"]

NO_ROW = ""  # the digest of a trial whose row has left its table, or whose table's name has gone to a new batch
SHOWN_DIGITS = range(6, 18)  # a spreadsheet saves a number as it shows it, to six significant digits at the least


@dataclass(frozen=True)
class ImportedRow:
    """One row of a table as an experiment: its setting, and its result if it has one."""

    number: int  # the row's number, as a spreadsheet counts
    params: Params
    told: Told | None  # the row's result, whose id means nothing. None while the experiment is in progress
    ignored: bool | None = None  # whether to leave the result out. None if the table does not say
    exported_id: int | None = None  # the trial id that the row carries, if the table looks like an export

    @property
    def state(self) -> str:
        """The state that the row's trial would have: "pending", "stopped", "failed" or "done"."""
        if not self.told:
            return "pending"
        if self.told.stopped is not None:
            return "stopped"
        return "failed" if self.told.failure else "done"

    @property
    def digest(self) -> str:
        """A checksum of the row's result. The study stores it, to notice a change when the table comes again."""
        outcome = self.told and (bool(self.told.failure), sorted(self.told.metrics.items()))
        lacking = self.told.lacking if self.told else ()
        stopped = ("stopped",) if self.state == "stopped" else ()
        return f"{zlib.crc32(repr((outcome, self.ignored, *lacking, *stopped)).encode()):08x}"

    def new_trial_events(self, trial_id: int) -> Iterator[Event]:
        """The events that add this row to a study as a new trial."""
        yield Asked(trial_id, self.params, origin="added")
        if self.told:
            yield replace(self.told, id=trial_id)
        if self.ignored:
            yield Ignored(trial_id, True)

    def corrections(self, trial: TrialRecord, definition: Definition) -> list[Event]:
        """The events that would make a trial agree with this row, which are none if it agrees already.

        An empty cell erases no result, since the table may only be behind.
        """
        told = self.told and self._merged_result(self.told, trial, definition)
        events: list[Event] = [told] if told else []
        if self.ignored not in (None, trial.ignored):
            events.append(Ignored(trial.id, bool(self.ignored)))
        return events

    def _merged_result(self, told: Told, trial: TrialRecord, definition: Definition) -> Told | None:
        """The event that lays this row's result, `told`, over a trial's, or None if that would change nothing."""
        earlier = valid_metrics(trial, definition) if self.state == "done" else trial.metrics
        kept = {name: value for name, value in earlier.items() if name not in told.lacking}
        metrics = kept | {name: cell for name, cell in told.metrics.items() if not _cell_shows(cell, kept.get(name))}
        lacking = tuple(name for name in dict.fromkeys([*trial.lacking, *told.lacking]) if name not in metrics)
        if (metrics, lacking, self.state) == (trial.metrics, trial.lacking, trial.state):
            return None
        return replace(
            told,
            id=trial.id,
            metrics=metrics,
            lacking=lacking,
            duration=told.duration if trial.duration is None else trial.duration,
            exit_status=trial.exit_status,
            output=trial.output,
        )


@dataclass(frozen=True)
class ImportedTable:
    """A table whose rows are to become a study's trials."""

    name: str  # the table's path as the user gave it, for messages
    key: str  # what the study knows the table by, which is the same however the file is reached
    rows: list[ImportedRow]
    resolution: ImportResolution | None = None  # what the user says of rows that have changed or gone


Experiment: TypeAlias = TrialRecord | ImportedRow


@dataclass(frozen=True)
class RowMatching:
    """Works out which of a study's trials each row of a table stands for, so that a second import doubles nothing."""

    state: State
    histories: dict[int, list[TrialRecord]]  # by trial id, every version that the trial has had
    table: ImportedTable
    is_new_batch: bool = False  # whether the user has said that every row is a new result

    @cached_property
    def trial_by_row(self) -> dict[int, TrialRecord]:
        """By row number, the trial that the row stands for. A new row has none, and no trial has two rows.

        The surest kinds of match go first:

        1. The table is an export of this study, and the row has the trial's id.
        2. The row is unchanged since the trial was imported from it.
        3. The two have the same setting and result.
        4. The two have the same setting, and one only has outcomes that the other has yet to get.
        5. The two have the same setting, and the trial came from an earlier version of this table.
        6. The two have the same setting, and the trial is pending.

        In a new batch even an equal result is a new one, so only the last kind applies.
        """
        trials = self.state.trials.values()
        matches: dict[int, TrialRecord] = {}
        if not self.is_new_batch:
            matches |= self._matches_by_exported_id
            self._match_by(self._setting_and_digest, (trial for trial in trials if trial.id in self.digests), matches)
            rowless_last = sorted(trials, key=lambda trial: self.digests.get(trial.id) == NO_ROW)
            self._match_by(self._setting_and_result, rowless_last, matches)
            self._match_compatible(matches)
            self._match_by(_setting, self.trials_of_earlier_version, matches)
        self._match_by(_setting, (trial for trial in trials if trial.state == "pending"), matches)
        return matches

    @property
    def digests(self) -> dict[int, str]:
        """By trial id, the digest of its row when this table was last imported."""
        return self.state.imports.get(self.table.key, {})

    @property
    def is_own_export(self) -> bool:
        """Whether the table is an export of this very study."""
        return bool(self._matches_by_exported_id)

    @cached_property
    def trials_of_earlier_version(self) -> list[TrialRecord]:
        """The trials that came from this same table, as it was before.

        That is the table of the same name, or else one most of whose results are here, as in a renamed copy.
        """
        trials, imports = self.state.trials, self.state.imports
        trials_by_table = {
            key: [trials[trial_id] for trial_id, digest in digests.items() if trial_id in trials and digest != NO_ROW]
            for key, digests in imports.items()
        }
        if of_same_name := trials_by_table.get(self.table.key):
            return of_same_name

        # Version 1 of the file format noted no table's name, so its imported trials count as one more table.
        noted_ids = {trial_id for digests in imports.values() for trial_id in digests}
        unnamed = [trial for trial in trials.values() if trial.origin == "added" and trial.id not in noted_ids]
        for imported in (*trials_by_table.values(), unnamed):
            still_here = [trial for trial in imported if any(self._compatible_rows(trial))]
            if self._have_most_results(still_here, imported):
                return imported
        return []

    def shows_some_version(self, row: ImportedRow, trial: TrialRecord) -> bool:
        """Whether a row agrees with a trial as it is now, or as it was at some time."""
        return any(not row.corrections(version, self.state.definition) for version in self.histories[trial.id])

    def _match_by(
        self, key: Callable[[Experiment], Hashable], trials: Iterable[TrialRecord], matches: dict[int, TrialRecord]
    ) -> None:
        """Add to `matches` each unmatched row, with the first unmatched one of `trials` that has the same `key`."""
        matched_ids = {trial.id for trial in matches.values()}
        unmatched = defaultdict[Hashable, deque[TrialRecord]](deque)
        for trial in trials:
            if trial.id not in matched_ids:
                unmatched[key(trial)].append(trial)
        for row in self.table.rows:
            if row.number not in matches and (queue := unmatched.get(key(row))):
                matches[row.number] = queue.popleft()

    def _match_compatible(self, matches: dict[int, TrialRecord]) -> None:
        """Add to `matches` the pairs in which the row or the trial has outcomes that the other has yet to get."""
        matched_ids = {trial.id for trial in matches.values()}
        for trial in self.state.trials.values():
            if trial.id in matched_ids:
                continue
            if row := next((row for row in self._compatible_rows(trial) if row.number not in matches), None):
                matches[row.number] = trial

    def _compatible_rows(self, trial: TrialRecord) -> Iterator[ImportedRow]:
        """The rows with a trial's setting that hold all the outcomes that it has, or once had, and contradict none.

        It is not enough to share one outcome: a replicate that is still in progress may have the same price.
        """
        present = self._outcome_values(trial)
        versions = list(filter(None, map(self._outcome_values, self.histories[trial.id])))
        for row in self._rows_by_setting.get(_setting(trial), ()):
            cells = self._outcome_values(row)
            holds_a_version = any(version.items() <= cells.items() for version in versions)
            if holds_a_version and all(cells.get(name, value) == value for name, value in present.items()):
                yield row

    @cached_property
    def _rows_by_setting(self) -> dict[SettingKey, list[ImportedRow]]:
        groups = defaultdict(list)
        for row in self.table.rows:
            groups[_setting(row)].append(row)
        return groups

    @cached_property
    def _matches_by_exported_id(self) -> dict[int, TrialRecord]:
        """By row number, the trial that the row's id names, if the table is an export of this study. Otherwise empty.

        It is one if most of the ids that name a trial here name one with the row's setting, and most results agree too.
        The settings alone do not tell, since another study with the same seed begins with the same ones.
        """
        trials = self.state.trials
        pairs = [(row, trials[row.exported_id]) for row in self.table.rows if row.exported_id in trials]
        # In reverse, so that of a row that was copied, the first stays.
        same_setting = {trial.id: (row, trial) for row, trial in reversed(pairs) if _shows_setting(row, trial)}
        with_results = [(row, trial) for row, trial in same_setting.values() if row.told and trial.state == "done"]
        agreeing = [
            trial for row, trial in with_results if trial.id in self.digests or self.shows_some_version(row, trial)
        ]
        results_agree = not with_results or self._have_most_results(agreeing, [trial for _, trial in with_results])
        is_own_export = 2 * len(same_setting) > len(pairs) and results_agree
        return {row.number: trial for row, trial in same_setting.values()} if is_own_export else {}

    def _have_most_results(self, some: list[TrialRecord], trials: list[TrialRecord]) -> bool:
        """Whether `some` of the `trials` account for over half of their distinct results.

        Equal results count once, since the replicates in an unrelated table may also agree in many a yield of 0.
        """

        def count_distinct(group: list[TrialRecord]) -> int:
            return len({tuple(self._outcome_values(trial).items()) for trial in group} - {()})

        return 2 * count_distinct(some) > count_distinct(trials)

    def _setting_and_digest(self, experiment: Experiment) -> Hashable:
        """A key that a trial shares with the row that it was imported from, while that row is unchanged."""
        digest = experiment.digest if isinstance(experiment, ImportedRow) else self.digests[experiment.id]
        return _setting(experiment), digest

    def _setting_and_result(self, experiment: Experiment) -> Hashable:
        """A key that a trial and a row share if they have the same setting, state and outcomes."""
        return _setting(experiment), experiment.state, tuple(self._outcome_values(experiment).items())

    def _outcome_values(self, experiment: Experiment) -> dict[str, float]:
        """The values that a trial or a row has of the study's outcomes. It has none unless it is done."""
        result = experiment.told if isinstance(experiment, ImportedRow) else experiment
        metrics = result.metrics if result and experiment.state == "done" else {}
        return {name: metrics[name] for name in self.state.outcomes if name in metrics}


def _setting(experiment: Experiment) -> SettingKey:
    """The setting of a trial or a row, as a key."""
    return setting_key(experiment.params)


def _shows_setting(row: ImportedRow, trial: TrialRecord) -> bool:
    """Whether a row holds a trial's setting, perhaps as a spreadsheet has rounded it."""
    if row.params.keys() != trial.params.keys():
        return False
    return all(_cell_shows(row.params[name], value) for name, value in trial.params.items())


def _cell_shows(cell: object, value: object) -> bool:
    """Whether a cell holds this value, perhaps as a spreadsheet has rounded it."""
    return cell == value or (isinstance(value, float) and any(cell == float(f"{value:.{n}g}") for n in SHOWN_DIGITS))

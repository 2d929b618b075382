"""Which trial each row of a table stands for, if any.

A table's rows as a study's trials. When a table comes again, nothing is doubled, and nothing is changed unasked.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, series
from botui.core.events import Event, Ignored, Imported, Told
from botui.core.space.settings import key_of
from botui.core.state import State, histories
from botui.core.trials import TrialRecord
from botui.study.results import valid_metrics
from botui.study.rows import GONE, ImportedRow, ImportedTable, shows
from botui.study.store import Store


@dataclass(frozen=True)
class Matching:
    state: State
    histories: dict[int, list[TrialRecord]]
    source: ImportedTable
    is_new_batch: bool = False  # whether the user has said that no row corrects a trial

    @property
    def digests(self) -> dict[int, str]:
        """By trial, what its row held when this table last came."""
        return self.state.imports.get(self.source.key, {})

    @cached_property
    def trials(self) -> dict[int, TrialRecord]:
        """By row number. The surest kinds of match go first."""
        matches, every_trial = {} if self.is_new_batch else dict(self._own_export), self.state.trials.values()

        def pair_off(trials: Iterable[TrialRecord], key: Callable[[TrialRecord | ImportedRow], Hashable]) -> None:
            taken, waiting = {trial.id for trial in matches.values()}, defaultdict[Hashable, deque[TrialRecord]](deque)
            for trial in trials:
                if trial.id not in taken:
                    waiting[key(trial)].append(trial)
            for row in self.source.rows:
                if row.number not in matches and (queue := waiting.get(key(row))):
                    matches[row.number] = queue.popleft()

        if not self.is_new_batch:  # in which even an equal result is a new one
            pair_off((trial for trial in every_trial if trial.id in self.digests), self._reading)
            pair_off(sorted(every_trial, key=lambda trial: self.digests.get(trial.id) == GONE), self._result)
            self._pair_agreeing(matches)
            pair_off(self.earlier_version, setting)
        pair_off((trial for trial in every_trial if trial.state == "pending"), setting)
        return matches

    @cached_property
    def earlier_version(self) -> list[TrialRecord]:
        """The trials that came from this same table, as it was before.

        That is the table of the same name, or else one most of whose results are here, as in a renamed copy.
        """
        state = self.state
        tables = {
            key: [state.trials[each] for each, digest in digests.items() if each in state.trials and digest != GONE]
            for key, digests in state.imports.items()
        }
        if same_name := tables.get(self.source.key):
            return same_name

        noted = {each for digests in state.imports.values() for each in digests}
        unnamed = [trial for trial in state.trials.values() if trial.origin == "added" and trial.id not in noted]
        for trials in (*tables.values(), unnamed):  # format version 1 noted no table's name
            if self._are_most([trial for trial in trials if any(self._agreeing(trial))], trials):
                return trials
        return []

    def once_was(self, trial: TrialRecord, row: ImportedRow) -> bool:
        """Whether a row shows a trial as it is, or as it has been."""
        return any(not row.corrections(version, self.state.definition) for version in self.histories[trial.id])

    def _pair_agreeing(self, matches: dict[int, TrialRecord]) -> None:
        """Add the pairs in which the row or the trial has outcomes that the other has yet to get."""
        taken = {trial.id for trial in matches.values()}
        for trial in (each for each in self.state.trials.values() if each.id not in taken):
            if row := next((row for row in self._agreeing(trial) if row.number not in matches), None):
                matches[row.number] = trial

    def _agreeing(self, trial: TrialRecord) -> Iterator[ImportedRow]:
        """The rows of its setting that hold all the outcomes that it has, or once had, and contradict none.

        It is not enough to share one: a replicate that is still in progress may have the same price.
        """
        now, versions = self._outcomes(trial), list(filter(None, map(self._outcomes, self.histories[trial.id])))
        for row in self._rows_by_setting.get(setting(trial), ()):
            cells = self._outcomes(row)
            if any(each.items() <= cells.items() for each in versions) and all(
                cells.get(name, value) == value for name, value in now.items()
            ):
                yield row

    @cached_property
    def _rows_by_setting(self) -> dict[Hashable, list[ImportedRow]]:
        groups = defaultdict(list)
        for row in self.source.rows:
            groups[setting(row)].append(row)
        return groups

    @property
    def is_own_export(self) -> bool:
        return bool(self._own_export)

    @cached_property
    def _own_export(self) -> dict[int, TrialRecord]:
        """If most ids name trials of this study with just these settings and results, the rows are those trials.

        The settings alone do not tell, since another study with the same seed begins with the same ones.
        """
        trials = self.state.trials
        named = [(row, trials[row.exported_id]) for row in self.source.rows if row.exported_id in trials]
        alike = {
            trial.id: (row, trial)
            for row, trial in reversed(named)  # of a row that was copied, the first
            if row.params.keys() == trial.params.keys()
            and all(shows(row.params[name], value) for name, value in trial.params.items())
        }
        compared = [(row, trial) for row, trial in alike.values() if row.told and trial.state == "done"]
        agreeing = [trial for row, trial in compared if trial.id in self.digests or self.once_was(trial, row)]
        results_agree = not compared or self._are_most(agreeing, [trial for _, trial in compared])
        is_own = 2 * len(alike) > len(named) and results_agree
        return {row.number: trial for row, trial in alike.values()} if is_own else {}

    def _are_most(self, some: list[TrialRecord], of: list[TrialRecord]) -> bool:
        """By distinct results, since replicates too may agree in many a yield of 0."""
        part, whole = ({tuple(self._outcomes(trial).items()) for trial in trials} - {()} for trials in (some, of))
        return 2 * len(part) > len(whole)

    def _reading(self, each: TrialRecord | ImportedRow) -> Hashable:
        return setting(each), each.digest if isinstance(each, ImportedRow) else self.digests[each.id]

    def _result(self, each: TrialRecord | ImportedRow) -> Hashable:
        """The setting, with what became of it."""
        return setting(each), each.state, tuple(self._outcomes(each).items())

    def _outcomes(self, each: TrialRecord | ImportedRow) -> dict[str, float]:
        told = each.told if isinstance(each, ImportedRow) else each
        metrics = told.metrics if told and each.state == "done" else {}
        return {name: metrics[name] for name in self.state.outcomes if name in metrics}


def setting(each: TrialRecord | ImportedRow) -> Hashable:
    return key_of(each.params)


@dataclass(frozen=True)
class ImportReport:
    """What a table did to a study."""

    source: ImportedTable
    added: list[ImportedRow] = field(default_factory=list)
    replicates: list[ImportedRow] = field(
        default_factory=list
    )  # those of the added whose settings the study had already
    known: list[ImportedRow] = field(default_factory=list)  # those that the study had
    outdated: list[ImportedRow] = field(default_factory=list)  # those of the known whose trials have been changed since
    filled: list[ImportedRow] = field(default_factory=list)  # those that give a trial results that it lacked
    corrected: list[tuple[ImportedRow, TrialRecord]] = field(
        default_factory=list
    )  # each with its trial as it was before
    gone: list[TrialRecord] = field(default_factory=list)  # those whose rows have left the table


def add_rows(store: Store, rows: Iterable[ImportedRow]) -> None:
    """Make a new study of a table. A trial's id is its row's number."""
    store.journal.append(*(event for row in rows for event in row.as_trial(row.number)))


def define_from(store: Store, change: Change, sources: Sequence[ImportedTable]) -> list[ImportReport]:
    """Begin or revise a study, and take in some tables."""
    store.define(change, incoming=[row for source in sources for row in source.rows])
    return [import_table(store, source) for source in sources]


def import_table(store: Store, source: ImportedTable) -> ImportReport:
    """Rows that were added or filled in are taken. Rows that changed or went are an error, unless `source` answers."""
    with store.journal.locked():
        state = store.state
        matching = Matching(state, histories(store.journal.events, state), source)
        changes, events, digests = _compared(matching)
        has_changed = bool(changes.corrected or changes.gone)
        if has_changed and not source.resolution:
            raise _question(changes)
        if source.resolution == "new-batch" and (has_changed or not matching.digests):  # but not the same batch again
            changes, events, digests = _compared(replace(matching, is_new_batch=True))
        if changed := {each: digest for each, digest in digests.items() if matching.digests.get(each) != digest}:
            successes = (each for each in events if isinstance(each, Told) and each.metrics and not each.failure)
            if any(state.outcomes.keys().isdisjoint(each.metrics) for each in successes):
                store.journal.append(*store.journal.announcing("outcomes"))
            store.journal.append(*events, Imported(source.key, changed))
    settings = set(map(setting, state.done))
    return replace(changes, replicates=[row for row in changes.added if setting(row) in settings])


def _compared(matching: Matching) -> tuple[ImportReport, list[Event], dict[int, str]]:
    """What a table would do to a study, the events that do it, and the new digest of each trial's row."""
    changes, next_id = ImportReport(matching.source), matching.state.next_id
    events: list[Event] = []
    digests: dict[int, str] = {}
    for row in matching.source.rows:
        if trial := matching.trials.get(row.number):
            events += _follow(matching, row, trial, changes)
            digests[trial.id] = row.digest
        else:
            events += row.as_trial(next_id)
            digests[next_id], next_id = row.digest, next_id + 1
            changes.added.append(row)
    for trial in matching.earlier_version:
        if trial.id in digests or trial.origin != "added":
            continue
        if matching.is_new_batch:  # the trial stands, and no longer belongs to a file of this name
            digests |= {trial.id: GONE} if trial.id in matching.digests else {}
        elif matching.digests.get(trial.id) != GONE and (trial.id in matching.digests or not matching.is_own_export):
            events.append(Ignored(trial.id, True))
            digests[trial.id] = GONE
            changes.gone.append(trial)
    return changes, events, digests


def _follow(matching: Matching, row: ImportedRow, trial: TrialRecord, changes: ImportReport) -> list[Event]:
    """The events that bring a trial up to its row, noted in `changes`. A `tell` or `ignore` that is newer stands."""
    last_digest = matching.digests.get(trial.id)
    if is_back := last_digest == GONE:
        row = replace(row, ignored=bool(row.ignored))
    corrections = [] if last_digest == row.digest else row.corrections(trial, matching.state.definition)
    if corrections and last_digest is None and matching.once_was(trial, row):
        changes.outdated.append(row)
    elif corrections:
        if all(
            is_back if isinstance(each, Ignored) else _fills_in(each, trial, matching.state) for each in corrections
        ):
            changes.filled.append(row)
        else:
            changes.corrected.append((row, trial))
        return corrections
    changes.known.append(row)
    return []


def _fills_in(event: Event, trial: TrialRecord, state: State) -> bool:
    """Whether an event leaves all that is known of a trial as it is."""
    assert isinstance(event, Told)
    same_end = trial.state == ("failed" if event.failure else "stopped" if event.stopped is not None else "done")
    keeps_results = valid_metrics(trial, state.definition).items() <= event.metrics.items()
    return trial.state == "pending" or (same_end and keeps_results and {*trial.lacking} <= {*event.lacking})


def _question(changes: ImportReport) -> BotuiError:
    rows, gone = [row.number for row, _ in changes.corrected], [trial.id for trial in changes.gone]
    facts = [f"{words.listed('row', rows)} changed"] * bool(rows)
    facts += [f"no row is left for {words.listed('trial', gone)}"] * bool(gone)
    return BotuiError(
        f"The study has had the results of {changes.source.name} before, and since then {series(facts)}; "
        "add --corrected if the table corrects those results, or --new-batch if its rows are new ones and those stand."
    )

"""Imports a table's rows as a study's trials. When a table comes again, nothing is doubled or changed unasked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, join_with_and
from botui.core.events import Event, Ignored, Imported, Told
from botui.core.space.settings import setting_key
from botui.core.state import State, trial_histories
from botui.core.trials import TrialRecord
from botui.study.results import valid_metrics
from botui.study.rows import NO_ROW, ImportedRow, ImportedTable, RowMatching
from botui.study.store import Store


@dataclass(frozen=True)
class ImportReport:
    """What importing a table did to a study. Each row is in just one of `added`, `known`, `filled` and `corrected`."""

    table: ImportedTable
    added: list[ImportedRow] = field(default_factory=list)  # the rows that became new trials
    replicates: list[ImportedRow] = field(default_factory=list)  # the added rows whose settings had results already
    known: list[ImportedRow] = field(default_factory=list)  # the rows that the study had, and that changed nothing
    outdated: list[ImportedRow] = field(default_factory=list)  # the known rows whose trials have been changed since
    filled: list[ImportedRow] = field(default_factory=list)  # the rows that gave a trial results that it did not have
    # The rows that changed what was known of a trial, each with that trial as it was before.
    corrected: list[tuple[ImportedRow, TrialRecord]] = field(default_factory=list)
    gone: list[TrialRecord] = field(default_factory=list)  # the trials whose rows have left the table


def define_and_import(store: Store, change: Change, sources: Sequence[ImportedTable]) -> list[ImportReport]:
    """Begin or revise a study's definition, and then import some tables. Returns a report for each table."""
    store.define(change, incoming=[row for table in sources for row in table.rows])
    return [import_table(store, table) for table in sources]


def add_rows_as_trials(store: Store, rows: Iterable[ImportedRow]) -> None:
    """Fill a new study with a table's rows. Each trial's id is its row's number."""
    store.journal.append(*(event for row in rows for event in row.new_trial_events(row.number)))


def import_table(store: Store, table: ImportedTable) -> ImportReport:
    """Take a table's new rows and newly filled results into a study.

    If rows have changed or gone since the study had them, this raises `BotuiError` and takes nothing, unless the
    table's `resolution` says what that means.
    """
    with store.journal.locked():
        state = store.state
        matching = RowMatching(state, trial_histories(store.journal.events, state), table)
        report, events, digests = _plan_import(matching)
        has_changed = bool(report.corrected or report.gone)
        if has_changed and not table.resolution:
            raise _changed_table_error(report)
        is_same_batch_again = matching.digests and not has_changed
        if table.resolution == "new-batch" and not is_same_batch_again:
            report, events, digests = _plan_import(replace(matching, is_new_batch=True))
        new_digests = {trial_id: new for trial_id, new in digests.items() if matching.digests.get(trial_id) != new}
        if new_digests:
            successes = (event for event in events if isinstance(event, Told) and event.metrics and not event.failure)
            if any(state.outcomes.keys().isdisjoint(told.metrics) for told in successes):
                store.journal.append(*store.journal.needs_events("outcomes"))
            store.journal.append(*events, Imported(table.key, new_digests))
    measured_before = {setting_key(trial.params) for trial in state.done}
    return replace(report, replicates=[row for row in report.added if setting_key(row.params) in measured_before])


def _plan_import(matching: RowMatching) -> tuple[ImportReport, list[Event], dict[int, str]]:
    """What importing a table would do: the report, the events that do it, and by trial id the digest of its row."""
    report = ImportReport(matching.table)
    events: list[Event] = []
    digests: dict[int, str] = {}
    next_id = matching.state.next_id
    for row in matching.table.rows:
        if trial := matching.trial_by_row.get(row.number):
            events += _plan_update(matching, row, trial, report)
            digests[trial.id] = row.digest
        else:
            events += row.new_trial_events(next_id)
            digests[next_id] = row.digest
            next_id += 1
            report.added.append(row)

    for trial in matching.trials_of_earlier_version:
        if trial.id in digests or trial.origin != "added":
            continue
        came_under_this_name = trial.id in matching.digests
        if matching.is_new_batch:
            if came_under_this_name:  # the trial stands, but no longer belongs to a file of this name
                digests[trial.id] = NO_ROW
        elif matching.digests.get(trial.id) != NO_ROW and (came_under_this_name or not matching.is_own_export):
            events.append(Ignored(trial.id, True))
            digests[trial.id] = NO_ROW
            report.gone.append(trial)
    return report, events, digests


def _plan_update(matching: RowMatching, row: ImportedRow, trial: TrialRecord, report: ImportReport) -> list[Event]:
    """The events that bring a trial into line with its row. The row is also entered in `report`.

    A `tell` or an `ignore` that is newer than the row stands.
    """
    last_digest = matching.digests.get(trial.id)
    has_returned = last_digest == NO_ROW
    if has_returned:  # the trial was ignored when its row went, and now counts again unless the row says otherwise
        row = replace(row, ignored=bool(row.ignored))
    events = [] if last_digest == row.digest else row.corrections(trial, matching.state.definition)
    if not events:
        report.known.append(row)
        return []
    if last_digest is None and matching.shows_some_version(row, trial):
        report.known.append(row)
        report.outdated.append(row)
        return []
    if all(
        _only_fills_in(event, trial, matching.state) if isinstance(event, Told) else has_returned for event in events
    ):
        report.filled.append(row)
    else:
        report.corrected.append((row, trial))
    return events


def _only_fills_in(told: Told, trial: TrialRecord, state: State) -> bool:
    """Whether a result only adds to what is known of a trial, and contradicts none of it."""
    if trial.state == "pending":
        return True
    new_state = "failed" if told.failure else "stopped" if told.stopped is not None else "done"
    keeps_results = valid_metrics(trial, state.definition).items() <= told.metrics.items()
    return trial.state == new_state and keeps_results and set(trial.lacking) <= set(told.lacking)


def _changed_table_error(report: ImportReport) -> BotuiError:
    """The error that asks whether rows that have changed or gone are corrections or a new batch."""
    facts = []
    if report.corrected:
        facts.append(f"{words.numbered('row', [row.number for row, _ in report.corrected])} changed")
    if report.gone:
        facts.append(f"no row is left for {words.numbered('trial', [trial.id for trial in report.gone])}")
    return BotuiError(
        f"The study has had the results of {report.table.name} before, and since then {join_with_and(facts)}; "
        "add --corrected if the table corrects those results, or --new-batch if its rows are new ones and those stand."
    )

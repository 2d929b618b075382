"""A table's rows as a study's trials. When a table comes again, nothing is doubled, and nothing is changed unasked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, series
from botui.core.events import Event, Ignored, Imported, Told
from botui.core.fold import histories
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.matching import Matching, setting
from botui.study.results import valid_metrics
from botui.study.rows import GONE, Row, Source
from botui.study.study import Study


@dataclass(frozen=True)
class Changes:
    """What a table did to a study."""

    source: Source
    added: list[Row] = field(default_factory=list)
    replicates: list[Row] = field(default_factory=list)  # those of the added whose settings the study had already
    known: list[Row] = field(default_factory=list)  # those that the study had
    outdated: list[Row] = field(default_factory=list)  # those of the known whose trials have been changed since
    filled: list[Row] = field(default_factory=list)  # those that give a trial results that it lacked
    corrected: list[tuple[Row, Trial]] = field(default_factory=list)  # each with its trial as it was before
    gone: list[Trial] = field(default_factory=list)  # those whose rows have left the table


def fill(study: Study, rows: Iterable[Row]) -> None:
    """Make a new study of a table. A trial's id is its row's number."""
    study.journal.append(*(event for row in rows for event in row.as_trial(row.number)))


def define_from(study: Study, change: Change, sources: Sequence[Source]) -> list[Changes]:
    """Begin or revise a study, and take in some tables."""
    study.define(change, incoming=[row for source in sources for row in source.rows])
    return [take_in(study, source) for source in sources]


def take_in(study: Study, source: Source) -> Changes:
    """Rows that were added or filled in are taken. Rows that changed or went are an error, unless `source` answers."""
    with study.journal.locked():
        state = study.state
        matching = Matching(state, histories(study.journal.events, state), source)
        changes, events, digests = _compared(matching)
        has_changed = bool(changes.corrected or changes.gone)
        if has_changed and not source.answer:
            raise _question(changes)
        if source.answer == "new-batch" and (has_changed or not matching.digests):  # but not the same batch again
            changes, events, digests = _compared(replace(matching, is_new_batch=True))
        if changed := {each: digest for each, digest in digests.items() if matching.digests.get(each) != digest}:
            successes = (each for each in events if isinstance(each, Told) and each.metrics and not each.failure)
            if any(state.outcomes.keys().isdisjoint(each.metrics) for each in successes):
                study.journal.append(*study.journal.announcing("outcomes"))
            study.journal.append(*events, Imported(source.key, changed))
    settings = set(map(setting, state.done))
    return replace(changes, replicates=[row for row in changes.added if setting(row) in settings])


def _compared(matching: Matching) -> tuple[Changes, list[Event], dict[int, str]]:
    """What a table would do to a study, the events that do it, and the new digest of each trial's row."""
    changes, next_id = Changes(matching.source), matching.state.next_id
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


def _follow(matching: Matching, row: Row, trial: Trial, changes: Changes) -> list[Event]:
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


def _fills_in(event: Event, trial: Trial, state: State) -> bool:
    """Whether an event leaves all that is known of a trial as it is."""
    assert isinstance(event, Told)
    same_end = trial.state == ("failed" if event.failure else "stopped" if event.stopped is not None else "done")
    keeps_results = valid_metrics(trial, state.definition).items() <= event.metrics.items()
    return trial.state == "pending" or (same_end and keeps_results and {*trial.lacking} <= {*event.lacking})


def _question(changes: Changes) -> BotuiError:
    rows, gone = [row.number for row, _ in changes.corrected], [trial.id for trial in changes.gone]
    facts = [f"{words.listed('row', rows)} changed"] * bool(rows)
    facts += [f"no row is left for {words.listed('trial', gone)}"] * bool(gone)
    return BotuiError(
        f"The study has had the results of {changes.source.name} before, and since then {series(facts)}; "
        "add --corrected if the table corrects those results, or --new-batch if its rows are new ones and those stand."
    )

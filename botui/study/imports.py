"""A table's rows as a study's trials. When a table comes again, the study follows it, and nothing is doubled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from botui.core.definition import Change
from botui.core.events import Event, Ignored, Imported, Told
from botui.core.fold import histories
from botui.core.trial import Trial
from botui.study.matching import Matching, setting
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
    with study.journal.locked():
        state, changes = study.state, Changes(source)
        matching, next_id = Matching(state, histories(study.journal.events, state), source), state.next_id
        events: list[Event] = []
        digests: dict[int, str] = {}
        for row in source.rows:
            if trial := matching.trials.get(row.number):
                events += _follow(matching, row, trial, changes)
                digests[trial.id] = row.digest
            else:
                events += row.as_trial(next_id)
                digests[next_id], next_id = row.digest, next_id + 1
                changes.added.append(row)
        for trial in matching.earlier_version:
            if matching.digests.get(trial.id, GONE) != GONE and trial.id not in digests and trial.origin == "added":
                events.append(Ignored(trial.id, True))
                digests[trial.id] = GONE
                changes.gone.append(trial)
        if changed := {each: digest for each, digest in digests.items() if matching.digests.get(each) != digest}:
            successes = (each for each in events if isinstance(each, Told) and each.metrics and not each.failure)
            if any(state.outcomes.keys().isdisjoint(each.metrics) for each in successes):
                study.journal.append(*study.journal.announcing("outcomes"))
            study.journal.append(*events, Imported(source.key, changed))
    settings = set(map(setting, state.done))
    return replace(changes, replicates=[row for row in changes.added if setting(row) in settings])


def _follow(matching: Matching, row: Row, trial: Trial, changes: Changes) -> list[Event]:
    """The events that bring a trial up to its row, noted in `changes`. A `tell` or `ignore` that is newer stands."""
    last_digest = matching.digests.get(trial.id)
    if last_digest == GONE:
        row = replace(row, ignored=bool(row.ignored))
    corrections = [] if last_digest == row.digest else row.corrections(trial, matching.state.definition)
    if corrections and last_digest is None and matching.once_was(trial, row):
        changes.outdated.append(row)
    elif corrections:
        changes.corrected.append((row, trial))
        return corrections
    changes.known.append(row)
    return []

"""A table's rows as a study's trials. When a table comes again, the study follows it, and nothing is doubled."""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.events import Asked, Event, Ignored, Imported, Told
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.study import Study

GONE = ""  # the digest of a row that has left its table
SHOWN_DIGITS = range(6, 18)  # a spreadsheet saves a number as it shows it, to six digits at the least


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts
    params: Params
    told: Told | None  # whose id means nothing. None while the experiment is in progress
    ignored: bool | None = None  # None where the table has no say in that
    exported_id: int | None = None

    @property
    def digest(self) -> str:
        outcome = self.told and (bool(self.told.failure), sorted(self.told.metrics.items()))
        return f"{zlib.crc32(repr((outcome, self.ignored)).encode()):08x}"

    def as_trial(self, trial_id: int) -> Iterator[Event]:
        yield Asked(trial_id, self.params, "added")
        if self.told:
            yield replace(self.told, id=trial_id)
        if self.ignored:
            yield Ignored(trial_id, True)


@dataclass(frozen=True)
class Source:
    name: str  # as the user gave it
    key: str  # the same however the file is reached
    rows: list[Row]


@dataclass(frozen=True)
class Changes:
    """What a table did to a study."""

    source: Source
    added: list[Row] = field(default_factory=list)
    known: list[Row] = field(default_factory=list)  # those that the study had just so
    corrected: list[tuple[Row, Trial]] = field(default_factory=list)  # each with its trial as it was before
    gone: list[Trial] = field(default_factory=list)  # those whose rows have left the table


def fill(study: Study, rows: Iterable[Row]) -> None:
    """Make a new study of a table. A trial's id is its row's number."""
    study.journal.append(*(event for row in rows for event in row.as_trial(row.number)))


def define_from(study: Study, change: Change, sources: Sequence[Source]) -> list[Changes]:
    """Begin or revise a study, and take in some tables."""
    study.define(change, incoming=[row.params for source in sources for row in source.rows])
    return [take_in(study, source) for source in sources]


def take_in(study: Study, source: Source) -> Changes:
    with study.journal.locked():
        state, changes = study.state, Changes(source)
        digests, earlier = state.imports.get(source.key, {}), _earlier_version(state, source)
        matches, next_id = _match(state, source.rows, earlier, digests), state.next_id
        events: list[Event] = []
        new_digests: dict[int, str] = {}
        for row in source.rows:
            if not (trial := matches.get(row.number)):
                events += row.as_trial(next_id)
                new_digests[next_id], next_id = row.digest, next_id + 1
                changes.added.append(row)
            elif digests.get(trial.id) == row.digest:  # so that a later `tell` or `ignore` stands
                changes.known.append(row)
            else:
                new_digests[trial.id] = row.digest
                events += (corrections := list(_corrections(trial, row, is_back=digests.get(trial.id) == GONE)))
                if corrections:
                    changes.corrected.append((row, trial))
                else:
                    changes.known.append(row)
        matched = {trial.id for trial in matches.values()}
        for trial in earlier:
            if digests.get(trial.id, GONE) != GONE and trial.id not in matched and trial.origin == "added":
                new_digests[trial.id] = GONE
                events.append(Ignored(trial.id, True))
                changes.gone.append(trial)
        if new_digests:
            study.journal.append(*events, Imported(source.key, new_digests))
    return changes


def _earlier_version(state: State, source: Source) -> list[Trial]:
    """The trials that came from this same table, as it was before.

    Under the same name, that is a table most of whose settings are still here; or else the name has been used again
    for new experiments. Under another name, most of its results must be here too; or else these are replicates.
    """

    tables = {
        key: [state.trials[each] for each, digest in digests.items() if each in state.trials and digest != GONE]
        for key, digests in state.imports.items()
    }
    same_name = tables.get(source.key, [])
    if 2 * (Counter(map(_setting, same_name)) & Counter(map(_setting, source.rows))).total() > len(same_name):
        return same_name

    here = {_result(row, state.objective.metric) for row in source.rows}

    def mostly_here(trials: list[Trial]) -> bool:
        """By distinct results, since replicates too may agree in many a yield of 0."""
        done = [trial for trial in trials if trial.state == "done"]
        agreeing = [trial for trial in done if _result(trial, state.objective.metric) in here]
        return 2 * len(set(state.results(agreeing))) > len(set(state.results(done)))

    noted = {each for digests in state.imports.values() for each in digests}
    unnamed = [trial for trial in state.trials.values() if trial.origin == "added" and trial.id not in noted]
    return next(filter(mostly_here, [*tables.values(), unnamed]), [])  # format version 1 noted no table's name


def _match(state: State, rows: Sequence[Row], earlier: list[Trial], digests: dict[int, str]) -> dict[int, Trial]:
    """The trial that each row stands for, by row number. The surest kinds of match go first."""
    matches = _own_export(state, rows)

    def pair_off(trials: Iterable[Trial], key: Callable[[Trial | Row], Hashable]) -> None:
        taken, waiting = {trial.id for trial in matches.values()}, defaultdict[Hashable, deque[Trial]](deque)
        for trial in trials:
            if trial.id not in taken:
                waiting[key(trial)].append(trial)
        for row in rows:
            if row.number not in matches and (queue := waiting.get(key(row))):
                matches[row.number] = queue.popleft()

    def reading(each: Trial | Row) -> Hashable:
        return _setting(each), each.digest if isinstance(each, Row) else digests[each.id]

    pair_off((trial for trial in state.trials.values() if trial.id in digests), reading)
    pair_off(state.trials.values(), lambda each: _result(each, state.objective.metric))
    pair_off(earlier, _setting)
    pair_off((trial for trial in state.trials.values() if trial.state == "pending"), _setting)
    return matches


def _own_export(state: State, rows: Sequence[Row]) -> dict[int, Trial]:
    """If most ids name trials of this study with just these settings, the rows are those trials."""
    named = [(row, state.trials[row.exported_id]) for row in rows if row.exported_id in state.trials]
    agreeing = {
        trial.id: (row, trial)
        for row, trial in reversed(named)  # of a row that was copied, the first
        if all(_shows(row.params[name], value) for name, value in trial.params.items())
    }
    return {row.number: trial for row, trial in agreeing.values()} if 2 * len(agreeing) > len(named) else {}


def _corrections(trial: Trial, row: Row, is_back: bool) -> Iterator[Event]:
    """An empty cell erases no result: the table may only be behind."""
    if row.told:
        differing = {name: new for name, new in row.told.metrics.items() if not _shows(new, trial.metrics.get(name))}
        if differing or trial.state != ("failed" if row.told.failure else "done"):
            facts = {"duration": trial.duration, "exit_status": trial.exit_status, "output": trial.output}
            yield replace(row.told, id=trial.id, metrics=trial.metrics | differing, **facts)
    ignored = bool(row.ignored) if is_back else row.ignored
    if ignored not in (None, trial.ignored):
        yield Ignored(trial.id, bool(ignored))


def _setting(each: Trial | Row) -> Hashable:
    return tuple(each.params.values())


def _result(each: Trial | Row, metric: str) -> Hashable:
    """The setting, with what became of it."""
    outcome = each.told if isinstance(each, Row) else None if each.state == "pending" else each
    return _setting(each), outcome and ("failed" if outcome.failure else outcome.metrics.get(metric))


def _shows(cell: object, value: object) -> bool:
    """Whether a cell holds this value, perhaps as a spreadsheet has rounded it."""
    return cell == value or (isinstance(value, float) and any(cell == float(f"{value:.{n}g}") for n in SHOWN_DIGITS))

"""Which trial each row of a table stands for, if any."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from botui.core.space import key_of
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.rows import GONE, Row, Source, shows


@dataclass(frozen=True)
class Matching:
    state: State
    histories: dict[int, list[Trial]]
    source: Source
    is_new_batch: bool = False  # whether the user has said that no row corrects a trial

    @property
    def digests(self) -> dict[int, str]:
        """By trial, what its row held when this table last came."""
        return self.state.imports.get(self.source.key, {})

    @cached_property
    def trials(self) -> dict[int, Trial]:
        """By row number. The surest kinds of match go first."""
        matches, every_trial = {} if self.is_new_batch else dict(self._own_export), self.state.trials.values()

        def pair_off(trials: Iterable[Trial], key: Callable[[Trial | Row], Hashable]) -> None:
            taken, waiting = {trial.id for trial in matches.values()}, defaultdict[Hashable, deque[Trial]](deque)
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
    def earlier_version(self) -> list[Trial]:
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

    def once_was(self, trial: Trial, row: Row) -> bool:
        """Whether a row shows a trial as it is, or as it has been."""
        return any(not row.corrections(version, self.state.definition) for version in self.histories[trial.id])

    def _pair_agreeing(self, matches: dict[int, Trial]) -> None:
        """Add the pairs in which the row or the trial has outcomes that the other has yet to get."""
        taken = {trial.id for trial in matches.values()}
        for trial in (each for each in self.state.trials.values() if each.id not in taken):
            if row := next((row for row in self._agreeing(trial) if row.number not in matches), None):
                matches[row.number] = trial

    def _agreeing(self, trial: Trial) -> Iterator[Row]:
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
    def _rows_by_setting(self) -> dict[Hashable, list[Row]]:
        groups = defaultdict(list)
        for row in self.source.rows:
            groups[setting(row)].append(row)
        return groups

    @property
    def is_own_export(self) -> bool:
        return bool(self._own_export)

    @cached_property
    def _own_export(self) -> dict[int, Trial]:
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

    def _are_most(self, some: list[Trial], of: list[Trial]) -> bool:
        """By distinct results, since replicates too may agree in many a yield of 0."""
        part, whole = ({tuple(self._outcomes(trial).items()) for trial in trials} - {()} for trials in (some, of))
        return 2 * len(part) > len(whole)

    def _reading(self, each: Trial | Row) -> Hashable:
        return setting(each), each.digest if isinstance(each, Row) else self.digests[each.id]

    def _result(self, each: Trial | Row) -> Hashable:
        """The setting, with what became of it."""
        return setting(each), each.state, tuple(self._outcomes(each).items())

    def _outcomes(self, each: Trial | Row) -> dict[str, float]:
        told = each.told if isinstance(each, Row) else each
        metrics = told.metrics if told and each.state == "done" else {}
        return {name: metrics[name] for name in self.state.outcomes if name in metrics}


def setting(each: Trial | Row) -> Hashable:
    return key_of(each.params)

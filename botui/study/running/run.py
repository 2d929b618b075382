"""A study's run: its command, its budget, and the trials that runners take. Any process may steer it.

Which setting a run measures again: for `--repeat`, or because nothing new is left to try.
"""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import (
    UNLIMITED,
    Asked,
    Budget,
    Command,
    Enqueued,
    Ignored,
    Interrupted,
    Reported,
    Started,
    Stopped,
    Told,
)
from botui.core.space.settings import Params, is_complete, key_of, retyped
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.engine.numerics import log_h
from botui.engine.repeats import CHECKS
from botui.journal.runners import describe
from botui.study import problem
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import first_by_setting
from botui.study.results import retold
from botui.study.running import budget
from botui.study.store import Store

ENCORE = 10  # trials more, when a finished run is told to go on
NO_BUDGET = Budget(0, 0)

TrialSource: TypeAlias = Callable[[State], Asked]  # gives the next trial in the search's place, or raises `Exhausted`


class Busy(BotuiError):
    """Another runner has the study."""


class TimeUp(Exhausted):
    """The run has had its time."""


@dataclass(frozen=True)
class RunControl:
    store: Store

    def check_idle(self) -> None:
        if live := self.store.runners.live():
            ways_out = "watch it with botui open, or end it with botui stop"
            raise Busy(f"This study is being run already, by {describe(live[0])}; {ways_out}.")

    def measure_with(self, command: Command) -> None:
        journal = self.store.journal
        has_seed = "seed" not in self.store.state.space and any("{seed}" in word for word in command.argv)
        uses = {"repeats": command.repeat > 1 or has_seed, "reading": bool(command.result or command.answers)}
        journal.append(*(needs for feature in uses if uses[feature] for needs in journal.announcing(feature)), command)

    def start_from(self, params: Params) -> None:
        """Have the user's own settings tried first, unless they have been, for the present outcomes.

        Some values alone are enqueued, once. Whole settings are the baseline, so they are run even against a limit.
        """
        with self.store.journal.locked():
            state, journal = self.store.state, self.store.journal
            if not is_complete(state.space, params):
                if (enqueued := Enqueued(problem.checked(state, params))) not in journal.events:
                    journal.append(enqueued)
                return
            self._try_first(params)
            is_waiting = any(trial.origin == "start" and trial.params == params for trial in self.store.state.pending)
            if is_waiting and (constraints := state.definition.violated_constraints(params)):
                message = "The starting settings %s break the limit %r, and will be run all the same."
                logging.getLogger("botui").warning(message, words.settings(state.space, params), constraints[0])

    def _try_first(self, params: Params) -> None:
        state = self.store.state
        same = (trial for trial in state.trials.values() if trial.origin == "start" and trial.params == params)
        if all(trial.has_gap(state.outcomes) for trial in same):
            self.store.journal.append(Asked(state.next_id, params, "start"))

    def set_aside(self, trials: Sequence[TrialRecord]) -> None:
        """Those of a false start. What one has measured stays, and what it lacks is no longer its setting's fault."""
        self.store.drop(trial for trial in trials if trial.state != "done")
        if pardons := [retold(trial, lacking=(), unread={}) for trial in trials if trial.state == "done"]:
            self.store.journal.append(*pardons)

    def run_again(self, ids: Collection[int]) -> None:
        """Take back the results of some trials, which then run again under the same ids."""
        if ids:
            journal = self.store.journal
            journal.append(*journal.announcing("reruns"), *map(Interrupted, ids))

    def amend(self, told: Told) -> None:
        """Replace what was read from the output of a trial that has ended. One that had a question counts again."""
        trial, journal = self.store.state.trials[told.id], self.store.journal
        if trial.transcript and trial.runner:
            journal.append(Started(trial.id, trial.runner, trial.started or 0.0))  # which clears its curve
            journal.append(Ignored(trial.id, bool(told.transcript)))
        journal.append(told)

    def aim_for(self, total: int | None, seconds: float | None = None) -> None:
        """So many trials in all, or so much time from now, whichever ends first."""
        total = UNLIMITED if total is None else total
        deadline = None if seconds is None else time.time() + seconds
        self.store.journal.append(Budget(total, total, seconds=seconds, deadline=deadline))

    def borrow(self, trials: int) -> None:
        """Make way for a contest of so many trials. What the search has left is on file, in case that is killed."""
        state = self.store.state
        total, old = state.ended + trials, state.budget or NO_BUDGET
        reserved = UNLIMITED if old.is_open_ended else max(old.total - state.ended, 0)
        self.store.journal.append(Budget(total, total, reserved, old.seconds))

    def give_back(self) -> None:
        """If a contest is over, or was killed, drop its unfinished trials and let the search have its own again."""
        with self.store.journal.locked():
            state = self.store.state
            if (old := state.budget) and old.reserved is not None and not self.store.runners.live():
                self.store.drop(trial for trial in state.pending if trial.origin == "confirm")
                total = min(state.ended + old.reserved, UNLIMITED)
                self.store.journal.append(Budget(total, total, seconds=old.seconds))

    def allow(self, more: int) -> None:
        """Let this many more trials start than already may, so that the total grows if need be. Zero pauses."""
        with self.store.journal.locked():
            self.give_back()
            state, live = self.store.state, self.store.runners.live()
            started = state.ended + sum(trial.runner in live for trial in state.pending)
            old = _remaining(state) if more else state.budget or NO_BUDGET
            granted = max(started, old.allowed) if live and more else started
            allowed = min(granted + more, UNLIMITED)
            self.store.journal.append(replace(old, total=max(old.total, allowed), allowed=allowed))

    def play(self) -> None:
        """Go on to the total; or once that is reached, a little further."""
        with self.store.journal.locked():
            self.give_back()
            state = self.store.state
            old = _remaining(state)
            total = old.total if state.ended < old.total else state.ended + ENCORE
            self.store.journal.append(replace(old, total=total, allowed=total))

    def carry_on(self) -> None:
        """Clear the reason why the run stopped, and leave its budget as it is."""
        with self.store.journal.locked():
            self.store.journal.append(self.store.state.budget or NO_BUDGET)

    def halt(self, why: Stopped) -> None:
        self.store.journal.append(why)

    def take_back(self, trials: Iterable[TrialRecord]) -> None:
        """Undo or reset, and pause, or the runner would fill the gap. The user's own settings are tried anew."""
        with self.store.journal.locked():
            dropped = list(trials)
            self.store.drop(dropped)
            for trial in dropped:
                if trial.origin == "start" and trial.runner and self.store.state.may_run(trial):
                    self._try_first(trial.params)
            if self.store.state.command:
                self.allow(0)

    def claim(self, runner: str, budget: Budget, plan: TrialSource | None = None) -> TrialRecord | None:
        """Start the next trial, if the budget has room. Without a `plan`, those that a dead runner left go first."""
        with self.store.journal.locked():
            state, live = self.store.state, self.store.runners.live()
            pending = [trial for trial in state.trials.values() if trial.state == "pending"]
            if state.ended + sum(trial.runner in live for trial in pending) >= budget.allowed:
                return None
            if budget.seconds and budget.deadline and time.time() >= budget.deadline:
                raise TimeUp(f"The time limit of {words.duration(budget.seconds)} is reached.")
            for_runners = (trial for trial in state.pending if trial.runner or trial.origin == "start")
            waiting = [trial for trial in for_runners if trial.runner not in live]
            if waiting and not plan:
                self.store.journal.append(started := Started(waiting[0].id, runner, time.time()))
            else:
                asked = plan(state) if plan else next_trial(self.store.answer)
                self.store.journal.append(asked, started := Started(asked.id, runner, time.time()))
            trial = self.store.state.trials[started.id]
        return replace(trial, params=retyped(state.space, trial.params))

    def begin_anew(self, trial_id: int) -> bool:
        """Clear the curve of a running trial for another try. False if its outcome is no longer wanted."""
        with self.store.journal.locked():
            state = self.store.state
            if not (state.awaits(trial_id) and (runner := state.trials[trial_id].runner)):
                return False
            self.store.journal.append(Started(trial_id, runner, time.time()))
            return True

    def record(self, event: Reported | Told) -> None:
        """Unless the trial was dropped, or told by hand, as it ran."""
        with self.store.journal.locked():
            if self.store.state.awaits(event.id):
                self.store.journal.append(event)


def undoable_trials(state: State) -> list[TrialRecord]:
    """The trials that can be taken back: all but the user's own settings, while those wait for their turn."""
    return [trial for trial in state.trials.values() if trial.origin != "start" or trial.runner]


def remark_on_set_aside(trials: Iterable[TrialRecord]) -> None:
    if count := sum(trial.state == "failed" for trial in trials):
        message = "The last run ended in nothing but failures; %d set aside, to start from before them."
        logging.getLogger("botui").warning(message, count)


def _remaining(state: State) -> Budget:
    """The budget that goes on. Once its time is up, nothing is left of it."""
    return Budget(state.ended, state.ended) if budget.is_overtime(state) else state.budget or NO_BUDGET


def next_trial(answer: Answer) -> Asked:
    """A replicate that is owed, or else the model's proposal. Raises `Exhausted` if there is neither.

    The trials from before `--repeat` was raised get their replicates only once nothing new is left. So do the
    settings that were run before one of the outcomes could be had, and those that were stopped early, once the
    command stops none. After that, the rest of the budget goes to the leaders, if results vary.
    """
    state = answer.state
    taken = [trial for trial in state.trials.values() if trial.runner and not trial.ignored]
    starts = [trial for trial in taken if trial.origin == "start"]
    proposed = [trial for trial in taken if trial.origin in ("proposed", "enqueued")]
    if state.repeat > 1 and (asked := _replicate(state, [*proposed[-1:], *starts])):
        return asked
    try:
        return answer.full_model.propose()
    except Exhausted:
        unfinished = [trial for trial in proposed if trial.state != "stopped"] + _to_finish(state)
        if asked := _replicate(state, proposed) or _completion(state, unfinished) or _leader(answer):
            return asked
        raise


def _leader(answer: Answer) -> Asked | None:
    """A leading setting to measure again, unless results are exact. While that is not known, the best two get a turn.

    With one objective it is the one with the highest knowledge gradient, by each setting's own mean.
    """
    state = answer.state
    trials = [trial for trial in first_by_setting(state.eligible).values() if state.may_run(trial)]
    counts = np.array([state.tally[key_of(trial.params)] for trial in trials])
    is_check_due = state.noisy is None and 1 in counts and len(state.trials) - len(state.tally) < len(CHECKS)
    if state.definition.strategy or len(trials) < 2 or not (state.noisy or is_check_due):
        return None
    if not (measured := state.objective):
        picked = {key_of(pick.trial.params) for pick in answer.picks}
        is_behind = np.array([bool(state.noisy) and key_of(each.params) not in picked for each in trials])
        row = np.lexsort([counts, is_behind])[0]
        return Asked(state.next_id, trials[row].params)
    groups = [measured.replicates(trial) for trial in trials]
    losses = measured.outcome.losses(np.array([each.mean for each in groups]))
    if not (spreads := [each.spread for each in groups if each.differ]):
        return Asked(state.next_id, trials[np.lexsort([losses, counts])[0]].params)
    first, second = np.sort(losses)[:2]
    gaps, moves = np.where(losses == first, second - first, losses - first), 1 / np.sqrt(counts * (counts + 1))
    gains = np.log(moves) + log_h(-gaps / (moves * np.mean(spreads)))[0]
    return Asked(state.next_id, trials[int(gains.argmax())].params)


def _to_finish(state: State) -> list[TrialRecord]:
    """The stopped trials: first those that lasted longest, and of those the best."""
    if not state.command or state.command.stop_early:
        return []
    sign = state.objective.outcome.sign if state.objective else 0

    def rank(trial: TrialRecord) -> tuple[int, float]:
        has_value = state.has_curve(trial) and not math.isnan(trial.curve[-1])
        return (-trial.steps[-1], sign * trial.curve[-1]) if has_value else (0, 0)

    return sorted(state.stopped_early, key=rank)


def _completion(state: State, trials: Iterable[TrialRecord]) -> Asked | None:
    """Of the first of these whose setting has gaps or was stopped, in all its trials."""
    whole = (trial for trial in state.trials.values() if trial.state != "stopped" and not trial.has_gap(state.outcomes))
    settled = {key_of(trial.params) for trial in whole}
    owed = (trial for trial in trials if key_of(trial.params) not in settled and state.may_run(trial))
    return next((Asked(state.next_id, trial.params) for trial in owed), None)


def _replicate(state: State, trials: Iterable[TrialRecord]) -> Asked | None:
    """Of the first of these that is short of them. A setting that has done nothing but fail or stop gets no more."""
    hopeless = {key_of(trial.params) for trial in (*state.failed, *state.stopped_early)}
    hopeless -= {key_of(trial.params) for trial in state.done}
    for trial in trials:
        key = key_of(trial.params)
        is_owed = state.tally[key] < state.repeat and key not in hopeless
        if is_owed and state.may_run(trial):
            return Asked(state.next_id, trial.params, trial.origin)
    return None

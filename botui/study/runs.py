"""A study's run: its command, its budget, and the trials that runners take. Any process may steer it."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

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
from botui.core.space import Params, retyped
from botui.core.state import State
from botui.core.trial import Trial
from botui.journal.runners import describe
from botui.study import pace, queue, repeats
from botui.study.results import retold
from botui.study.study import Study

ENCORE = 10  # trials more, when a finished run is told to go on
NO_BUDGET = Budget(0, 0)

Plan: TypeAlias = Callable[[State], Asked]  # gives the next trial in the search's place, or raises `Exhausted`


class Busy(BotuiError):
    """Another runner has the study."""


class TimeUp(Exhausted):
    """The run has had its time."""


@dataclass(frozen=True)
class Run:
    study: Study

    def check_idle(self) -> None:
        if live := self.study.runners.live():
            ways_out = "watch it with botui open, or end it with botui stop"
            raise Busy(f"This study is being run already, by {describe(live[0])}; {ways_out}.")

    def measure_with(self, command: Command) -> None:
        journal = self.study.journal
        has_seed = "seed" not in self.study.state.space and any("{seed}" in word for word in command.argv)
        uses = {"repeats": command.repeat > 1 or has_seed, "reading": bool(command.result or command.answers)}
        journal.append(*(needs for feature in uses if uses[feature] for needs in journal.announcing(feature)), command)

    def start_from(self, params: Params) -> None:
        """Have the user's own settings tried first, unless they have been, for the present outcomes.

        Some values alone are enqueued, once. Whole settings are the baseline, so they are run even against a limit.
        """
        with self.study.journal.locked():
            state, journal = self.study.state, self.study.journal
            if not queue.is_whole(state.space, params):
                if (enqueued := Enqueued(queue.checked(state, params))) not in journal.events:
                    journal.append(enqueued)
                return
            self._try_first(params)
            is_waiting = any(trial.origin == "start" and trial.params == params for trial in self.study.state.pending)
            if is_waiting and (limits := state.definition.forbidding(params)):
                message = "The starting settings %s break the limit %r, and will be run all the same."
                logging.getLogger("botui").warning(message, words.settings(state.space, params), limits[0])

    def _try_first(self, params: Params) -> None:
        state = self.study.state
        same = (trial for trial in state.trials.values() if trial.origin == "start" and trial.params == params)
        if all(trial.has_gap(state.outcomes) for trial in same):
            self.study.journal.append(Asked(state.next_id, params, "start"))

    def set_aside(self, trials: Sequence[Trial]) -> None:
        """Those of a false start. What one has measured stays, and what it lacks is no longer its setting's fault."""
        self.study.drop(trial for trial in trials if trial.state != "done")
        if pardons := [retold(trial, lacking=(), unread={}) for trial in trials if trial.state == "done"]:
            self.study.journal.append(*pardons)

    def run_again(self, ids: Collection[int]) -> None:
        """Take back the results of some trials, which then run again under the same ids."""
        if ids:
            journal = self.study.journal
            journal.append(*journal.announcing("reruns"), *map(Interrupted, ids))

    def amend(self, told: Told) -> None:
        """Replace what was read from the output of a trial that has ended. One that had a question counts again."""
        trial, journal = self.study.state.trials[told.id], self.study.journal
        if trial.transcript and trial.runner:
            journal.append(Started(trial.id, trial.runner, trial.started or 0.0))  # which clears its curve
            journal.append(Ignored(trial.id, bool(told.transcript)))
        journal.append(told)

    def aim_for(self, total: int | None, seconds: float | None = None) -> None:
        """So many trials in all, or so much time from now, whichever ends first."""
        total = UNLIMITED if total is None else total
        deadline = None if seconds is None else time.time() + seconds
        self.study.journal.append(Budget(total, total, seconds=seconds, deadline=deadline))

    def borrow(self, trials: int) -> None:
        """Make way for a contest of so many trials. What the search has left is on file, in case that is killed."""
        state = self.study.state
        total, old = state.ended + trials, state.budget or NO_BUDGET
        reserved = UNLIMITED if old.is_open_ended else max(old.total - state.ended, 0)
        self.study.journal.append(Budget(total, total, reserved, old.seconds))

    def give_back(self) -> None:
        """If a contest is over, or was killed, drop its unfinished trials and let the search have its own again."""
        with self.study.journal.locked():
            state = self.study.state
            if (old := state.budget) and old.reserved is not None and not self.study.runners.live():
                self.study.drop(trial for trial in state.pending if trial.origin == "confirm")
                total = min(state.ended + old.reserved, UNLIMITED)
                self.study.journal.append(Budget(total, total, seconds=old.seconds))

    def allow(self, more: int) -> None:
        """Let this many more trials start than already may, so that the total grows if need be. Zero pauses."""
        with self.study.journal.locked():
            self.give_back()
            state, live = self.study.state, self.study.runners.live()
            started = state.ended + sum(trial.runner in live for trial in state.pending)
            old = _remaining(state) if more else state.budget or NO_BUDGET
            granted = max(started, old.allowed) if live and more else started
            allowed = min(granted + more, UNLIMITED)
            self.study.journal.append(replace(old, total=max(old.total, allowed), allowed=allowed))

    def play(self) -> None:
        """Go on to the total; or once that is reached, a little further."""
        with self.study.journal.locked():
            self.give_back()
            state = self.study.state
            old = _remaining(state)
            total = old.total if state.ended < old.total else state.ended + ENCORE
            self.study.journal.append(replace(old, total=total, allowed=total))

    def carry_on(self) -> None:
        """Clear the reason why the run stopped, and leave its budget as it is."""
        with self.study.journal.locked():
            self.study.journal.append(self.study.state.budget or NO_BUDGET)

    def halt(self, why: Stopped) -> None:
        self.study.journal.append(why)

    def take_back(self, trials: Iterable[Trial]) -> None:
        """Undo or reset, and pause, or the runner would fill the gap. The user's own settings are tried anew."""
        with self.study.journal.locked():
            dropped = list(trials)
            self.study.drop(dropped)
            for trial in dropped:
                if trial.origin == "start" and trial.runner and self.study.state.may_run(trial):
                    self._try_first(trial.params)
            if self.study.state.command:
                self.allow(0)

    def claim(self, runner: str, budget: Budget, plan: Plan | None = None) -> Trial | None:
        """Start the next trial, if the budget has room. Without a `plan`, those that a dead runner left go first."""
        with self.study.journal.locked():
            state, live = self.study.state, self.study.runners.live()
            pending = [trial for trial in state.trials.values() if trial.state == "pending"]
            if state.ended + sum(trial.runner in live for trial in pending) >= budget.allowed:
                return None
            if budget.seconds and budget.deadline and time.time() >= budget.deadline:
                raise TimeUp(f"The time limit of {words.duration(budget.seconds)} is reached.")
            for_runners = (trial for trial in state.pending if trial.runner or trial.origin == "start")
            waiting = [trial for trial in for_runners if trial.runner not in live]
            if waiting and not plan:
                self.study.journal.append(started := Started(waiting[0].id, runner, time.time()))
            else:
                asked = plan(state) if plan else repeats.next_trial(self.study.model)
                self.study.journal.append(asked, started := Started(asked.id, runner, time.time()))
            trial = self.study.state.trials[started.id]
        return replace(trial, params=retyped(state.space, trial.params))

    def begin_anew(self, trial_id: int) -> bool:
        """Clear the curve of a running trial for another try. False if its outcome is no longer wanted."""
        with self.study.journal.locked():
            state = self.study.state
            if not (state.awaits(trial_id) and (runner := state.trials[trial_id].runner)):
                return False
            self.study.journal.append(Started(trial_id, runner, time.time()))
            return True

    def record(self, event: Reported | Told) -> None:
        """Unless the trial was dropped, or told by hand, as it ran."""
        with self.study.journal.locked():
            if self.study.state.awaits(event.id):
                self.study.journal.append(event)


def begun(state: State) -> list[Trial]:
    """The trials that can be taken back: all but the user's own settings, while those wait for their turn."""
    return [trial for trial in state.trials.values() if trial.origin != "start" or trial.runner]


def remark_on_set_aside(trials: Iterable[Trial]) -> None:
    if count := sum(trial.state == "failed" for trial in trials):
        message = "The last run ended in nothing but failures; %d set aside, to start from before them."
        logging.getLogger("botui").warning(message, count)


def _remaining(state: State) -> Budget:
    """The budget that goes on. Once its time is up, nothing is left of it."""
    return Budget(state.ended, state.ended) if pace.is_overtime(state) else state.budget or NO_BUDGET

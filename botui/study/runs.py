"""A study's run: its command, its budget, and the trials that runners take. Any process may steer it."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Asked, Budget, Command, Started, Stopped, Told
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.journal.runners import describe
from botui.study import repeats
from botui.study.results import retold
from botui.study.study import Study

ENCORE = 10  # trials more, when a finished run is told to go on

Plan: TypeAlias = Callable[[State], Asked]  # gives the next trial in the search's place, or raises `Exhausted`


class Busy(BotuiError):
    """Another runner has the study."""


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
        journal.append(*(journal.announcing("repeats") if command.repeat > 1 or has_seed else ()), command)

    def start_from(self, params: Params) -> None:
        """Have the user's own settings tried first, unless they have been, for the present outcomes."""
        with self.study.journal.locked():
            state = self.study.state
            same = (trial for trial in state.trials.values() if trial.origin == "start" and trial.params == params)
            if all(trial.has_gap(state.outcomes) for trial in same):
                self.study.journal.append(Asked(state.next_id, params, "start"))

    def set_aside(self, trials: Sequence[Trial]) -> None:
        """Those of a false start. What one has measured stays, and what it lacks is no longer its setting's fault."""
        self.study.drop(trial for trial in trials if trial.state != "done")
        if pardons := [retold(trial, lacking=(), unread={}) for trial in trials if trial.state == "done"]:
            self.study.journal.append(*pardons)

    def aim_for(self, total: int) -> None:
        self.study.journal.append(Budget(total, total))

    def borrow(self, trials: int) -> None:
        """Make way for a contest of so many trials. What the search has left is on file, in case that is killed."""
        state = self.study.state
        total = state.ended + trials
        self.study.journal.append(Budget(total, total, reserved=max(_total(state) - state.ended, 0)))

    def give_back(self) -> None:
        """If a contest is over, or was killed, drop its unfinished trials and let the search have its own again."""
        with self.study.journal.locked():
            state = self.study.state
            if (reserved := _reserved(state)) is not None and not self.study.runners.live():
                self.study.drop(trial for trial in state.pending if trial.origin == "confirm")
                self.aim_for(state.ended + reserved)

    def allow(self, more: int) -> None:
        """Let this many more trials start than already may, so that the total grows if need be. Zero pauses."""
        with self.study.journal.locked():
            self.give_back()
            state, live = self.study.state, self.study.runners.live()
            started = state.ended + sum(trial.runner in live for trial in state.pending)
            promised = state.budget.allowed if state.budget and live and more else 0
            allowed = max(started, promised) + more
            self.study.journal.append(Budget(max(_total(state), allowed), allowed, _reserved(state)))

    def play(self) -> None:
        """Go on to the total; or once that is reached, a little further."""
        with self.study.journal.locked():
            self.give_back()
            state = self.study.state
            total = _total(state) if state.ended < _total(state) else state.ended + ENCORE
            self.study.journal.append(Budget(total, total, _reserved(state)))

    def halt(self, why: Stopped) -> None:
        self.study.journal.append(why)

    def take_back(self, trials: Iterable[Trial]) -> None:
        """Undo or reset, and pause, or the runner would fill the gap. The user's own settings are tried anew."""
        with self.study.journal.locked():
            dropped = list(trials)
            self.study.drop(dropped)
            for trial in dropped:
                if trial.origin == "start" and trial.runner:
                    self.start_from(trial.params)
            if self.study.state.command:
                self.allow(0)

    def claim(self, runner: str, allowed: int, plan: Plan | None = None) -> Trial | None:
        """Start the next trial, if the budget has room. Without a `plan`, those that a dead runner left go first."""
        with self.study.journal.locked():
            state, live = self.study.state, self.study.runners.live()
            pending = [trial for trial in state.trials.values() if trial.state == "pending"]
            if state.ended + sum(trial.runner in live for trial in pending) >= allowed:
                return None
            for_runners = (trial for trial in state.pending if trial.runner or trial.origin == "start")
            left = None if plan else next((trial for trial in for_runners if trial.runner not in live), None)
            asked = [] if left else [plan(state) if plan else repeats.next_trial(self.study.model)]
            started = Started(left.id if left else state.next_id, runner, time.time())
            self.study.journal.append(*asked, started)
            trial = self.study.state.trials[started.id]
        return replace(trial, params=dict(trial.params))

    def record(self, outcome: Told) -> None:
        """Unless the trial was dropped, or told by hand, as it ran."""
        with self.study.journal.locked():
            if self.study.state.awaits(outcome.id):
                self.study.journal.append(outcome)


def begun(state: State) -> list[Trial]:
    """The trials that can be taken back: all but the user's own settings, while those wait for their turn."""
    return [trial for trial in state.trials.values() if trial.origin != "start" or trial.runner]


def remark_on_set_aside(trials: Iterable[Trial]) -> None:
    if count := sum(trial.state == "failed" for trial in trials):
        message = "The last run ended in nothing but failures; %d set aside, to start from before them."
        logging.getLogger("botui").warning(message, count)


def _total(state: State) -> int:
    return state.budget.total if state.budget else 0


def _reserved(state: State) -> int | None:
    return state.budget.reserved if state.budget else None

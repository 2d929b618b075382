"""A study at one moment, and the questions that can be put to it without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec.structs import asdict, replace

from botui.core.arrays import Array, Mask
from botui.core.definition import WALLTIME, Definition, Objective
from botui.core.events import Budget, Command, Fits, Stopped
from botui.core.replicates import Replicates
from botui.core.space import Key, Params, Space, including, key_of
from botui.core.trial import JudgedTrial, Trial


@dataclass(frozen=True)
class State:
    definition: Definition
    trials: dict[int, Trial] = field(default_factory=dict)
    next_id: int = 0
    turn: int = 0  # how many trials there have ever been. A table's ids skip, and this does not
    fits: Fits = field(default_factory=dict)
    imports: dict[str, dict[int, str]] = field(default_factory=dict)  # by table, the digest of each trial's row
    unused: dict[int, Params] = field(default_factory=dict)  # by trial, the values that a later `when` has set aside
    tally: dict[Key, int] = field(default_factory=dict)  # by setting, the number of its next replicate
    command: Command | None = None
    budget: Budget | None = None
    stopped: Stopped | None = None

    @property
    def space(self) -> Space:
        return self.definition.space

    @property
    def objective(self) -> Objective:
        return self.definition.objective

    @property
    def repeat(self) -> int:
        """How many times the runner measures each setting."""
        return self.command.repeat if self.command else 1

    @cached_property
    def known_space(self) -> Space:
        """The space, with the options that only earlier trials have."""
        return including(self.space, [trial.params for trial in self.trials.values()])

    @cached_property
    def done(self) -> list[Trial]:
        return self._counted("done")

    @cached_property
    def failed(self) -> list[Trial]:
        return self._counted("failed")

    @cached_property
    def pending(self) -> list[Trial]:
        return self._counted("pending")

    @cached_property
    def ended(self) -> int:
        """How much of a budget is spent."""
        return sum(trial.state != "pending" for trial in self.trials.values())

    @property
    def spent(self) -> bool:
        """Whether there is a budget, and none of it is left."""
        return self.budget is not None and self.ended >= self.budget.total

    @property
    def paused(self) -> bool:
        return self.budget is not None and self.budget.allowed < self.budget.total

    def as_asked(self, trial: Trial) -> Params:
        """A trial's params, with those that no longer apply."""
        return trial.params | self.unused.get(trial.id, {})

    def awaits(self, trial_id: int) -> bool:
        """Whether a trial's outcome is still wanted. It may have been dropped, or told by hand, as it ran."""
        return trial_id in self.trials and self.trials[trial_id].state == "pending"

    def result(self, trial: Trial) -> float:
        """The objective of a trial that is done."""
        return trial.metrics[self.objective.metric]

    def results(self, trials: Sequence[Trial]) -> Array:
        metric = self.objective.metric
        return np.array([trial.metrics[metric] for trial in trials], float)

    def value(self, trial: Trial) -> float | None:
        """The objective of any trial. One that failed has none, whatever it printed first."""
        return self.result(trial) if trial.state == "done" else None

    def loss(self, trial: Trial) -> float:
        """The objective of a trial that is done, turned so that lower is better."""
        return self.objective.sign * self.result(trial)

    def feasibility(self, trials: Sequence[Trial]) -> list[bool | None]:
        """Whether each trial succeeded within the limits; None for one that is pending and still may."""
        obeyed = self.definition.obeyed_by([trial.params for trial in trials]).tolist()
        by_state = {"done": True, "pending": None, "failed": False}
        return [obeys and by_state[trial.state] for trial, obeys in zip(trials, obeyed, strict=True)]

    @cached_property
    def is_feasible(self) -> Mask:
        """For each trial that is done."""
        return np.array(self.feasibility(self.done), bool)

    @cached_property
    def feasible(self) -> list[Trial]:
        """The trials that may be named as an answer."""
        return list(compress(self.done, self.is_feasible))

    @cached_property
    def best(self) -> Trial | None:
        return self._best_of(self.feasible)

    @cached_property
    def incumbent(self) -> Trial | None:
        """The best trial that the search could still propose. `best` may lie outside the present ranges."""
        if not self.best or self.definition.in_ranges(self.best.params):
            return self.best
        return self._best_of([trial for trial in self.feasible if self.definition.in_ranges(trial.params)])

    @cached_property
    def passed_over(self) -> Trial | None:
        """The trial with the best result of all, if it breaks a limit and so is not `best`."""
        top = self._best_of(self.done)
        return top if top and (not self.best or self.loss(top) < self.loss(self.best)) else None

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest result."""
        results = self.results(self.done)
        return (float(results.min()), float(results.max())) if self.done else (0.0, 0.0)

    def replicates(self, trial: Trial) -> Replicates:
        """Of a trial that is done, itself included."""
        trials = self._done_by_setting.get(key_of(trial.params), [trial])
        return Replicates(trials, self.results(trials))

    def repeats(self, trial: Trial) -> Trial | None:
        """The first trial of the same setting, if that is an earlier one. This one need not be in the study yet."""
        first = self._first_by_setting.get(key_of(trial.params), trial)
        return first if first.id < trial.id else None

    @cached_property
    def noisy(self) -> bool | None:
        """Whether results vary from run to run, if that is known.

        One setting that repeats exactly is no proof: it may be chance, a yield of 0 both times, or a row pasted twice.
        """
        repeated = [trials for trials in self._done_by_setting.values() if len(trials) > 1]
        if self.objective.metric == WALLTIME or any(self.replicates(trials[0]).differ for trials in repeated):
            return True
        return False if len(repeated) > 1 else None

    def judged(self, trials: Sequence[Trial]) -> list[JudgedTrial]:
        """Copies to hand out. Callers do change what they are given, as in `params.pop("rate")`."""
        copies = (replace(trial, params=dict(trial.params), metrics=dict(trial.metrics)) for trial in trials)
        return [
            JudgedTrial(**asdict(trial), value=self.value(trial), feasible=feasible)
            for trial, feasible in zip(copies, self.feasibility(trials), strict=True)
        ]

    @cached_property
    def _done_by_setting(self) -> dict[Key, list[Trial]]:
        groups: dict[Key, list[Trial]] = {}
        for trial in self.done if self._has_repeats else ():
            groups.setdefault(key_of(trial.params), []).append(trial)
        return groups

    @cached_property
    def _first_by_setting(self) -> dict[Key, Trial]:
        return {key_of(trial.params): trial for trial in reversed(self.trials.values())}

    @property
    def _has_repeats(self) -> bool:
        """Saves a large study without any from grouping its trials at every step."""
        return len(self.tally) < len(self.trials)

    def _best_of(self, trials: list[Trial]) -> Trial | None:
        return trials[np.argmin(self.objective.sign * self.results(trials))] if trials else None

    def _counted(self, state: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.state == state and not trial.ignored]

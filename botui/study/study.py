"""A study: every method reads the present state, or appends events to it."""

import math
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from numbers import Integral
from typing import Any, Self

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import MARKED_FAILED, Asked, Defined, Direction, Dropped, Event, Ignored, Objective, Told
from botui.core.space import Parameter, Params, check_params, check_space
from botui.core.state import State, Trial
from botui.journal import FileJournal, Journal
from botui.study.definition import admits, check_limits, resumed


class Study:
    """A search for the best settings of some parameters. With `path`, it is kept on disk and resumed from there.

    A resumed study keeps its seed, limits and metric unless others are given.
    """

    def __init__(
        self,
        space: Mapping[str, Parameter],
        direction: Direction = "minimize",
        *,
        seed: int | None = None,
        where: Iterable[str] | None = None,
        path: str | os.PathLike[str] | None = None,
        metric: str | None = None,
    ) -> None:
        check_space(space)
        if direction not in ("minimize", "maximize"):
            raise BotuiError(f"The direction must be 'minimize' or 'maximize', not {direction!r}.")
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**63):
            raise BotuiError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
        if not isinstance(metric, str | None):
            raise BotuiError(f"The metric's name must be text, not {metric!r}.")
        self.journal = Journal() if path is None else FileJournal(path)
        limits = None if where is None else tuple(filter(None, [where] if isinstance(where, str) else where))

        def definition(old: State | None) -> Defined:
            objective = Objective(metric or (old.objective.metric if old else "value"), direction)
            drawn = old.definition.seed if old else secrets.randbits(32)
            kept = old.definition.where if old and old.space.keys() == space.keys() else ()  # a limit may be for safety
            new = Defined(
                dict(space), (objective,), drawn if seed is None else int(seed), kept if limits is None else limits
            )
            return resumed(old, new, path) if old and old.trials else new

        check_limits(definition(self.journal.read()))  # before the lock, so that a wrong call leaves no files
        with self.journal.locked():
            old = self.journal.read()
            if old is None or old.definition != definition(old):
                self.journal.append(new := definition(old))
                interrupted = (t for t in self.state.pending if t.runner and t.origin == "proposed")
                if forbidden := [trial for trial in interrupted if not admits(new, trial.params)]:
                    self.drop(forbidden)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a file. Nothing is written until it is changed."""
        journal = FileJournal(path)
        if journal.read() is None:
            raise BotuiError(f"There is no study at {journal.name}; check the name, or start one there.")
        return cls.over(journal)

    @classmethod
    def over(cls, journal: Journal) -> Self:
        """The study whose events a journal already holds."""
        study = cls.__new__(cls)
        study.journal = journal
        return study

    @property
    def state(self) -> State:
        """The present state, with whatever other processes have written."""
        state = self.journal.read()
        if state is None:
            raise BotuiError(f"The study in {self.journal.path} has been emptied by another program.")
        return state

    @property
    def trials(self) -> list[Trial]:
        return [_copy(trial) for trial in self.state.trials.values()]

    @property
    def best(self) -> Trial | None:
        """The trial with the best measured value."""
        best = self.state.best
        return best and _copy(best)

    @property
    def recommended(self) -> Trial | None:
        """The measured trial that the model rates best. Under noise, `best` is often just the luckiest."""
        from botui.engine.propose import recommend

        trial = recommend(self.state)
        return trial and _copy(trial)

    def ask(self, among: Sequence[Params] | None = None) -> Trial:
        """The next setting to try, if need be from a list of candidates. Raises `Exhausted` if none is left."""
        with self.journal.locked():
            asked = propose(self.state, among)
            self.journal.append(asked)
            return self._trial(asked.id)

    def tell(self, trial: Trial | int, value: float | None) -> Trial:
        """Record or correct a trial's result. None, NaN and infinity mean that it failed."""
        with self.journal.locked():
            old, metric = self._trial(trial), self.state.objective.metric
            new = told(old.id, metric, value)
            metrics = {name: kept for name, kept in old.metrics.items() if name != metric} | new.metrics
            self.journal.append(Told(old.id, metrics, new.reason, old.duration, old.exit_status, old.output))
            return self._trial(old.id)

    def add(self, params: Mapping[str, object], value: float | None) -> Trial:
        """Record a result that was measured elsewhere. It may lie outside the ranges."""
        with self.journal.locked():
            state = self.state
            asked = Asked(state.next_id, check_params(state.space, params), "added")
            self.journal.append(asked, told(asked.id, state.objective.metric, value))
            return self._trial(asked.id)

    def take_in(self, history: Sequence[Event]) -> None:
        """Append the trials of a table, whose ids count from 0. Those that the study took in before are skipped."""
        with self.journal.locked():
            state = self.state
            added = [trial for trial in state.trials.values() if trial.origin == "added"]
            known = Counter(frozenset(trial.params.items()) for trial in added)
            ids: dict[int, int] = {}
            for asked in (event for event in history if isinstance(event, Asked)):
                known[key := frozenset(asked.params.items())] -= 1
                if known[key] < 0:
                    ids[asked.id] = state.next_id + len(ids)
            events = (event for event in history if isinstance(event, Asked | Told | Ignored))
            self.journal.append(*(replace(event, id=ids[event.id]) for event in events if event.id in ids))

    def ignore(self, trial: Trial | int, ignored: bool = True) -> None:
        """Leave a trial out of the model and of `best`, or take it back in."""
        self.journal.append(Ignored(self._trial(trial).id, bool(ignored)))

    def drop(self, trials: Iterable[Trial | int]) -> None:
        """Undo some trials. They stay in the study's history, and their ids are not used again."""
        state = self.state
        self.journal.append(Dropped(tuple(_find(state, trial).id for trial in trials)))

    def optimize(
        self, objective: Callable[[Params], float | None], trials: int, executor: Executor | None = None, jobs: int = 1
    ) -> None:
        """Call `objective(params)`, `jobs` at a time, until the study has this many ended trials."""
        from botui.study.loop import optimize

        optimize(self, objective, trials, executor, jobs)

    def _trial(self, trial: Trial | int) -> Trial:
        return _copy(_find(self.state, trial))


def propose(state: State, among: Sequence[Params] | None = None) -> Asked:
    """The event for the engine's next proposal."""
    from botui.engine import suggest  # scipy is slow to import, and reading a study needs none of it

    if odd := [params for params in among or () if not isinstance(params, dict) or params.keys() != state.space.keys()]:
        raise BotuiError(f"A candidate must be a dict of {', '.join(state.space)}, not {odd[0]!r}.")
    proposal = suggest(state, among)
    return Asked(state.next_id, proposal.params, why=proposal.why, warm=proposal.warm)


def told(trial_id: int, metric: str, value: Any) -> Told:
    """The event for a result that a user gave. Anything with `__float__` will do, such as a tensor."""
    try:
        number = math.nan if value is None else None if isinstance(value, str | bytes) else float(value)
    except OverflowError:
        number = math.inf
    except (TypeError, ValueError):
        number = None
    if number is None:
        raise BotuiError(f"A result must be a number, or None for a failure, not {value!r}.")
    if math.isfinite(number):
        return Told(trial_id, {metric: number})
    return Told(trial_id, reason=MARKED_FAILED if value is None else f"the result was {number}")


def _find(state: State, trial: Trial | int) -> Trial:
    key = trial.id if isinstance(trial, Trial) else trial
    if not isinstance(key, Integral) or isinstance(key, bool) or key not in state.trials:
        raise BotuiError(f"This study has no trial {key!r}; give one that `ask` returned, or its id.")
    return state.trials[key]


def _copy(trial: Trial) -> Trial:
    """Callers do change what they are given, as in `params.pop("rate")`."""
    return replace(trial, params=dict(trial.params), metrics=dict(trial.metrics))

"""A study: every method reads the present state, or appends events to it."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Self

from botui.core.errors import BotuiError
from botui.core.goals import Direction
from botui.core.space.parameters import Parameter
from botui.core.space.settings import check_params
from botui.core.trials import Trial, TrialRecord
from botui.engine.model.surrogate import Estimate
from botui.engine.problem import Candidates
from botui.journal import FileJournal, Journal
from botui.study import arguments, records
from botui.study.analysis.answer import Answer
from botui.study.analysis.confirmation import Confirmation
from botui.study.results import Function, Result
from botui.study.running import functions
from botui.study.store import Store


class Study:
    """A search for the best settings of some parameters. With `path`, it is kept on disk and resumed from there.

    A resumed study keeps its seed, limits, goals and descriptors unless others are given.
    It may gain parameters, if `earlier` gives the value that each had in its trials so far.
    `exact=True` says that a setting always gives the same result, so that no trial is spent on finding that out.
    """

    def __init__(
        self,
        space: Mapping[str, Parameter],
        direction: Direction | None = None,
        *,
        objectives: Mapping[str, Direction | float] | None = None,
        require: Iterable[str] | None = None,
        seed: int | None = None,
        where: Iterable[str] | None = None,
        path: str | os.PathLike[str] | None = None,
        metric: str | None = None,
        earlier: Mapping[str, object] | None = None,
        exact: bool | None = None,
    ) -> None:
        self._store = Store(Journal() if path is None else FileJournal(path))
        old = state.definition if (state := self._store.journal.read()) else None
        said = direction, metric, objectives, require, where, seed, earlier, exact
        self._store.define(arguments.change_of(old, space, *said))

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a file. Nothing is written until it is changed."""
        study = cls.__new__(cls)
        study._store = Store.open(path)
        return study

    @property
    def trials(self) -> list[Trial]:
        state = self._store.state
        return state.public_trials(list(state.trials.values()))

    @property
    def front(self) -> list[Trial]:
        """The feasible trials that no other dominates, from the best in the first objective to the worst."""
        state = self._store.state
        return state.public_trials(state.front)

    @property
    def best(self) -> Trial | None:
        """The feasible trial with the best measured value."""
        answer = self._single_answer("best")
        return answer.state.public_trials([answer.best])[0] if answer.best else None

    @property
    def recommended(self) -> Trial | None:
        """The measured trial that the model rates best. Under noise, `best` is often just the luckiest."""
        answer = self._single_answer("recommended")
        return answer.state.public_trials([answer.recommended])[0] if answer.recommended else None

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each trial, with the columns of `botui export`: `pandas.DataFrame(study.rows())`."""
        return records.rows(self._store.state)

    def __repr__(self) -> str:
        return records.describe(self._store.state, self._store.journal.name if self._store.journal.path else None)

    def predict(self, params: Mapping[str, object]) -> dict[str, Estimate]:
        """What the model expects of each outcome at a setting, which may lie outside the ranges."""
        answer = self._store.answer
        return answer.model.estimates(check_params(answer.state.known_space, params))

    def ask(self, among: Iterable[Mapping[str, object]] | None = None) -> Trial:
        """The next setting to try, if need be from some candidates. Raises `Exhausted` if none is left."""
        return self._judged(self._store.ask(None if among is None else self._candidates(among)))

    def enqueue(self, params: Mapping[str, object]) -> None:
        """Have a setting tried next, after those enqueued before it. The search chooses the values that it lacks."""
        self._store.enqueue(params)

    def report(self, trial: TrialRecord | int, value: Result) -> bool:
        """Add a step, such as an epoch's loss, to a trial's curve. False means that the trial is now "stopped"."""
        with self._store.journal.locked():
            old = self._find(trial)
            now = self._store.report(old.id, value)
            if isinstance(trial, Trial) and now is not old:
                trial.updated(self._judged(now))
        return now.state == "pending"

    def tell(self, trial: TrialRecord | int, value: Result) -> Trial:
        """Record or correct a trial's result: a number, or a dict of metrics. None, NaN and infinity mean failed.

        A trial from `ask` is brought up to date, and is what comes back.
        """
        with self._store.journal.locked():
            now = self._judged(self._store.tell(self._find(trial).id, value))
        return trial.updated(now) if isinstance(trial, Trial) else now

    def add(self, params: Mapping[str, object], value: Result) -> Trial:
        """Record a result that was measured elsewhere. It may lie outside the ranges."""
        return self._judged(self._store.add(params, value))

    def ignore(self, trial: TrialRecord | int, ignored: bool = True) -> None:
        """Leave a trial out of the model and of `best`, or take it back in."""
        self._store.ignore(self._find(trial).id, bool(ignored))

    def optimize(
        self,
        objective: Function,
        trials: int | None = None,
        executor: Executor | None = None,
        jobs: int = 1,
        *,
        timeout: float | None = None,
    ) -> None:
        """Call `objective(params)`, `jobs` at a time, until the study has this many ended trials, or for some seconds.

        An objective that yields its value after each epoch is stopped early if it is hopeless.
        """
        functions.optimize(self._store, objective, trials, executor, jobs, timeout)

    def confirm(
        self, objective: Function, trials: int = 20, executor: Executor | None = None, jobs: int = 1
    ) -> Confirmation:
        """Measure the leading settings again, in turns, in this many new trials, and compare them by those alone."""
        return functions.confirm(self._store, objective, trials, executor, jobs)

    def _candidates(self, among: Iterable[Mapping[str, object]]) -> Candidates:
        if not isinstance(among, Iterable) or isinstance(among, str | bytes | Mapping):
            raise BotuiError(f"Give the candidates as a list of dicts, not {among!r}.")
        space, checked = self._store.state.space, []
        for index, params in enumerate(among):
            try:
                checked.append(check_params(space, params))
            except BotuiError as error:
                raise BotuiError(f"The candidate at index {index}: {error}") from None
        return Candidates(checked)

    def _single_answer(self, name: str) -> Answer:
        """The answer, for the property `name`, which has no meaning with several objectives."""
        answer = self._store.answer
        if answer.state.has_trade_off:
            raise BotuiError(f"With several objectives no one trial is {name}; choose from `front` instead.")
        return answer

    def _judged(self, trial: TrialRecord) -> Trial:
        return self._store.state.public_trials([trial])[0]

    def _find(self, trial: TrialRecord | int) -> TrialRecord:
        own = self._store.find(trial.id if isinstance(trial, TrialRecord) else trial)
        if isinstance(trial, Trial) and not trial.may_be_of(self._store.state.as_asked(own)):
            raise BotuiError(f"Trial {own.id} is from another study; give it to that one, or use `add` for this one.")
        return own

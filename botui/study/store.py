"""The store behind a study: its journal of events, and the operations that append to it."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Self, TypeVar

from msgspec.structs import replace

from botui.core.definition import Change, Definition
from botui.core.errors import BotuiError
from botui.core.events import Asked, Dropped, Enqueued, Ignored, Told
from botui.core.space.settings import check_params, conditions_of, sparing_descriptors
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.core.trials import TrialRecord
from botui.engine.problem import Candidates
from botui.journal import FileJournal, Journal, Runners, runners_of
from botui.study import curves, problem, revision
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from botui.study.results import Result, corrected, never_told, step_value, told
from botui.study.rows import ImportedRow

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner

T = TypeVar("T")


class Store:
    """A study as botui's own commands and screens use it. `botui.Study` is the public face of one.

    Every method reads the present state from the journal, or appends events to it, so that several processes can
    share one study. If the journal has no events yet, `define` must come first.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._last_answer: Answer | None = None
        self._reporters: dict[
            int, curves.CurveReporter
        ] = {}  # by trial; they count steps that are too dense to be saved
        self._pruners: dict[int, Pruner | None] = {}  # by trial
        self._pruners_basis: object = None  # the definition and count of ended trials that those were made for

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a file. Nothing is written until it is changed."""
        journal = FileJournal(path)
        if journal.read() is None:
            raise BotuiError(f"There is no study at {journal.name}; check the name, or start one there.")
        return cls(journal)

    @classmethod
    def given(cls, definition: Definition) -> Self:
        """A study in memory, whose definition needs no checks."""
        study = cls(Journal())
        study.journal.append(definition)
        return study

    @property
    def state(self) -> State:
        """The present state, with whatever other processes have written."""
        state = self.journal.read()
        if state is None:
            raise BotuiError(f"The study in {self.journal.name} has been emptied by another program.")
        return state

    @property
    def answer(self) -> Answer:
        """The answer for the present state. It is kept, so that many predictions or proposals cost one fit."""
        state, answer = self.state, self._last_answer
        if answer is None or answer.state is not state:
            answer = self._last_answer = Answer(state, earlier=answer)
        return answer

    @property
    def model(self) -> Model:
        """The model of the present state, which proposes the next trial."""
        return self.answer.full_model

    @cached_property
    def runners(self) -> Runners:
        return runners_of(self.journal)

    def all_or_nothing(self, change: Callable[["Store"], T]) -> T:
        """Make several changes to a draft, and keep them only if none raises."""
        return self.journal.all_or_nothing(lambda draft: change(Store(draft)))

    def define(self, change: Change, incoming: Sequence[ImportedRow] = ()) -> None:
        """Begin the study or revise it. A trial that waits for a runner goes, if it may no longer be run."""

        def revise(draft: Journal) -> None:
            old = draft.read()
            new = revision.revised(old, change, draft.name, incoming)
            if old and old.definition == new:
                return
            has_new_goals = bool(old and old.trials and not new.same_goals(old.definition))
            uses = {
                "when": bool(conditions_of(new.space)),
                "outcomes": has_new_goals or not new.is_plain,
                "descriptors": any(each.descriptors for each in new.space.values()),
                "exact": new.exact,
                "pass-fail": any(each.is_pass_fail for each in new.outcomes.values()),
                "tuples": any(isinstance(option, tuple) for each in new.space.values() for option in each.options),
            }
            saved = replace(new, space=sparing_descriptors(new.space, old.space)) if old else new
            draft.append(*(needs for feature in uses if uses[feature] for needs in draft.announcing(feature)), saved)
            study = Store(draft)
            waiting = [trial for trial in study.state.pending if trial.runner or trial.origin == "start"]
            study.drop(trial for trial in waiting if not study.state.may_run(trial))

        self.journal.all_or_nothing(revise)

    def use(self, strategy: Strategy) -> None:
        """Change a lesson's model."""
        with self.journal.locked():
            self.journal.append(replace(self.state.definition, strategy=strategy))

    def ask(self, among: Candidates | None = None) -> TrialRecord:
        """Add the next proposal as a pending trial. Raises `Exhausted` if no setting is left."""
        with self.journal.locked():
            self.journal.append(asked := self.model.propose(among))
            return self.state.trials[asked.id]

    def enqueue(self, params: Mapping[str, object]) -> None:
        """Have a setting tried next, after those enqueued before it. The search chooses the values that it lacks."""
        with self.journal.locked():
            self.journal.append(Enqueued(problem.checked(self.state, params)))

    def report(self, trial_id: int, value: Result) -> TrialRecord:
        """Add a step to a trial's curve, and stop the trial if it is hopeless. Returns the trial as it then is."""
        with self.journal.locked():
            old, definition = self.find(trial_id), self.state.definition
            curves.check_stoppable(definition)
            if old.state not in ("pending", "stopped"):
                raise BotuiError(f"Trial {old.id} has been told its result, so it takes no more steps.")
            reporter = self._reporter(old)
            reporter.pruner = self.pruner(old) if old.state == "pending" else None
            reporter.add(step_value(definition, value))
            if reporter.is_hopeless:
                self.journal.append(self._reporters.pop(old.id).cut_short(Told(old.id)))
            elif news := reporter.news():
                self.journal.append(news)
            return self.state.trials[old.id]

    def tell(self, trial_id: int, value: Result) -> TrialRecord:
        """Record or correct a trial's result. Returns the trial as it then is."""
        with self.journal.locked():
            old = self.find(trial_id)
            self.journal.append(self._reporter(old).finished(corrected(old, self.state.definition, value)))
            del self._reporters[old.id]
            if old.state == "pending" and (doubt := never_told(self.state)):
                logging.getLogger("botui").warning(doubt)
            return self.state.trials[old.id]

    def add(self, params: Mapping[str, object], value: Result) -> TrialRecord:
        """Record a result that was measured elsewhere, as a new trial."""
        with self.journal.locked():
            state = self.state
            asked = Asked(state.next_id, check_params(state.space, params), "added")
            self.journal.append(asked, told(asked.id, state.definition, value))
            return self.state.trials[asked.id]

    def ignore(self, trial_id: int, ignored: bool = True) -> None:
        """Leave a trial out of the model and the answer, or take it back in."""
        self.journal.append(Ignored(self.find(trial_id).id, ignored))

    def drop(self, trials: Iterable[TrialRecord]) -> None:
        """Undo some trials. They stay in the study's history, and their ids are not used again."""
        state = self.state
        if ids := tuple(_find(state, trial.id).id for trial in trials):
            self.journal.append(Dropped(ids))

    def find(self, trial_id: object) -> TrialRecord:
        """The trial with this id, which may be anything that a user gave. Raises `BotuiError` if there is none."""
        return _find(self.state, trial_id)

    def pruner(self, trial: TrialRecord) -> "Pruner | None":
        """The pruner for a pending trial's curve. It is kept until another trial ends."""
        with self.journal.locked():
            state = self.state
            if self._pruners_basis != (basis := (state.definition, state.ended)):
                self._pruners_basis, self._pruners = basis, {}
            if trial.id not in self._pruners:
                self._pruners[trial.id] = self.model.pruner(trial)
            return self._pruners[trial.id]

    def _reporter(self, trial: TrialRecord) -> curves.CurveReporter:
        known = self._reporters.get(trial.id)
        if not known or known.sent != (trial.steps[-1] if trial.steps else 0):  # another process has reported
            self._reporters[trial.id] = curves.CurveReporter.resuming(trial)
        return self._reporters[trial.id]


def _find(state: State, trial_id: object) -> TrialRecord:
    if not isinstance(trial_id, Integral) or isinstance(trial_id, bool) or trial_id not in state.trials:
        raise BotuiError(f"This study has no trial {trial_id!r}; give one that `ask` returned, or its id.")
    return state.trials[int(trial_id)]

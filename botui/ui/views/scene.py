"""What every view starts from: the study at one moment, and how the user is looking at it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from botui.core.arrays import Array
from botui.core.errors import Exhausted
from botui.core.space.settings import as_columns
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.lessons import Lesson
from botui.report import sentences
from botui.study import primary_outcomes
from botui.study.analysis import Answer, Model, OutcomeModel
from botui.ui.batch import Batch
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, picker
from botui.ui.views.bundle import Bundle, Curve


@dataclass(frozen=True)
class ViewState:
    """The user's choices, none of which changes the study."""

    view: str = "Model"
    across: int = 0  # the parameter on the x axis
    up: int = 1  # and on the map's y axis
    layer: Literal["mean", "uncertainty", "acquisition"] = "mean"
    cursor: tuple[float, float] | None = None  # as shares of the two axes
    through: Literal["next", "best"] = "next"  # where the other parameters are held
    past: int | None = None  # look at the moment when this trial was proposed
    truth: bool = False
    draws: bool = False
    selected: int | None = None  # a trial's id; None stays on the top row
    picked: int = 0  # of a table's next experiments, the index of the one that the charts point to
    sorted_by: int = 0
    descending: bool = True
    scroll: int = 0
    column: int | None = None  # of Trials, the one in view; None stays with the one that is sorted by
    outcome: int = 0  # the one that is shown, where a view shows one
    plane: tuple[int, int] = (1, 0)  # the outcomes across and up the front
    estimated: bool = False  # whether the front goes by the model's estimates of results that vary
    whole: bool = False  # whether Curves shows every value, however far out

    @property
    def axes(self) -> int:
        """How many parameters a slice runs along."""
        return 2 if self.view == "Map" else 1


class Highlight(NamedTuple):
    trial: TrialRecord
    name: str  # such as "best", "balanced" or "nearest miss"


@dataclass(frozen=True)
class Scene:
    """One state, with whatever is costly to work out from it. It is kept while only running trials' curves grow."""

    state: State
    before: Callable[[int], State]  # the state from which the trial of this id was proposed
    lesson: Lesson | None = None
    path: Path | None = None
    chosen: TrialRecord | None = None  # in the past: the trial that came next
    live: bool = False  # whether a runner is
    present: Callable[[], State] | None = None  # reads the study as it is now, unless the scene is of the past
    batch: Batch | None = None  # a table's next experiments
    picked: int = 0  # the index of the one that is `upcoming`
    fitted: Answer | None = None  # the answer of this state, if there is one already

    def showing(self, batch: Batch | None, picked: int) -> "Scene":
        """With one experiment of a batch as the upcoming one, which costs no fit."""
        is_same = batch is self.batch and picked == self.picked
        return self if is_same else replace(self, batch=batch, picked=picked, fitted=self.answer)

    def name(self, metric: str) -> str:
        return f"{metric}({', '.join(self.state.space)})" if self.lesson else metric

    def outcome(self, index: int) -> OutcomeModel:
        """The count goes round, since the study may have had fewer outcomes in the past."""
        metrics = list(self.state.outcomes)
        return self.model.of(metrics[index % len(metrics)])

    def picker(self, index: int) -> Row:
        """For a title: the outcome's name, if there are others to change to."""
        name = self.name(self.outcome(index).measured.outcome.metric)
        return picker(name, "outcome({})") if len(self.state.outcomes) > 1 else []

    @cached_property
    def other_metrics(self) -> list[str]:
        """Those without a role."""
        found: dict[str, float] = {}
        for trial in self.state.trials.values():
            found |= trial.metrics
        return [name for name in found if name not in self.state.outcomes]

    @cached_property
    def running(self) -> list[TrialRecord]:
        return [trial for trial in self.state.pending if trial.runner]

    def growing(self) -> list[TrialRecord]:
        """The pending trials that have begun, with their curves as they are now."""
        now = self.present().trials if self.present and self.state.pending else {}
        pairs = ((trial, now.get(trial.id, trial)) for trial in self.state.pending)
        return [structs.replace(old, steps=new.steps, curve=new.curve) for old, new in pairs if old.runner or new.curve]

    @cached_property
    def curves(self) -> Bundle:
        """Of the trials that have ended."""
        state = self.state
        ended = (trial for trial in state.trials.values() if trial.state != "pending" and not trial.ignored)
        outcome = state.outcomes[primary_outcomes(state.definition)[0]]
        return Bundle(outcome, [Curve.of(trial) for trial in ended if state.has_curve(trial)])

    @cached_property
    def at_hand(self) -> TrialRecord | None:
        """The trial whose result comes next, if it is known: the newest that runs, or the oldest that waits."""
        waiting = [trial for trial in self.state.pending if trial.origin in ("proposed", "enqueued")]
        return self.chosen or next(iter(self.running[::-1] + waiting), None)

    @cached_property
    def answer(self) -> Answer:
        return self.fitted or Answer(self.state)

    @property
    def model(self) -> Model:
        return self.answer.full_model

    @cached_property
    def highlight(self) -> Highlight | None:
        """The one trial of the answer that the charts mark, whatever the goals."""
        if self.answer.assessment:
            return Highlight(self.answer.assessment.trial, "recommended" if self.answer.assessment.estimate else "best")
        if self.answer.picks:
            pick = max(self.answer.picks, key=lambda each: each.balanced)
            return Highlight(
                pick.trial, "balanced" if pick.balanced else "front" if pick.best_in else sentences.role(pick)
            )
        return Highlight(miss, "nearest miss") if (miss := self.answer.nearest_miss) else None

    @cached_property
    def chooser(self) -> Model:
        """The model whose acquisition chose `upcoming`, as it was then: results may have come in since.

        If the ranges or options have changed too, it cannot score those that the charts show, and the present one does.
        """
        if self.experiments:
            assert self.batch
            return self.batch.chooser(self.picked)
        if not self.at_hand or self.at_hand.origin != "proposed" or self.chosen:
            return self.model
        first = self.state.original_of(self.at_hand)  # while that is pending too, the two were chosen as one
        then = self.before((first if first and first.state == "pending" else self.at_hand).id)
        return Model(then) if then.space == self.state.space else self.model

    @property
    def experiments(self) -> list[TrialRecord]:
        """Those of a table's next batch, once it is made. The past has none."""
        return self.batch.trials if self.batch and not self.chosen else []

    def expected(self, metric: str) -> Array:
        """The mean of an outcome at each of those."""
        settings = as_columns(self.state.space, [trial.params for trial in self.experiments])
        return self.model.of(metric).predict(settings).mean if self.experiments else np.empty(0)

    @cached_property
    def upcoming(self) -> TrialRecord | None:
        """The trial that the charts point to: the one at hand, or else the one that would be proposed now."""
        if self.batch and not self.chosen:
            return self.experiments[self.picked] if self.experiments else None
        if self.at_hand:
            return self.at_hand
        try:
            asked = self.model.propose()
        except Exhausted:
            return None
        return TrialRecord(asked.id, asked.params, origin=asked.origin, why=asked.why)

    @property
    def why(self) -> tuple[str, str]:
        """The remark on `upcoming`."""
        if not self.upcoming:
            is_coming = self.batch and not self.batch.advice
            return ("Next", "Working it out…") if is_coming else ("Done", "There is nothing new left to try.")
        if self.lesson and not self.state.trials and self.upcoming.origin == "proposed":
            return "Why here", "Without a sample, the model knows no input from another, so this one is random."
        if not self.experiments:
            return "Why here", sentences.why(self.state, self.upcoming)
        heading = f"Why experiment {self.picked + 1}"
        if self.repeated and not self.state.original_of(self.upcoming):
            return heading, f"This repeats {self.repeated}, so that its result rests on more than one measurement."
        return heading, sentences.why(self.state, self.upcoming)

    @property
    def next_name(self) -> str:
        """What titles and legends call `upcoming`."""
        return f"next {self.picked + 1}" if len(self.experiments) > 1 else "next"

    @cached_property
    def repeated(self) -> str:
        """The name of the trial that `upcoming` measures again, if it does."""
        batch = self.batch if self.experiments else None
        if not (self.upcoming and (first := (batch or self).state.original_of(self.upcoming))):
            return ""
        if batch and (number := batch.number(first)):
            return f"experiment {number}"
        return f"row {first.id}" if self.batch else str(first.id)


@dataclass(frozen=True)
class Walk:
    """A cursor that stands on trials, which go by their ids."""

    ids: list[int]  # from left to right
    focus: int  # where it stands, which may be off the walk
    neighbours: tuple[int | None, int | None]
    nearest: Callable[[tuple[float, float]], int]  # to a place, as shares of the two axes


@dataclass(frozen=True)
class View:
    panels: list[Panel]
    remark: tuple[str, str]  # a heading and a sentence, under the panels
    home: tuple[float, float] = (0.5, 0.5)  # where the cursor first appears
    stride: tuple[float, float] = (0.01, 0.02)  # how far a key moves it
    order: list[int] = field(default_factory=list)  # the trials that the arrow keys step through
    descends: list[bool] = field(default_factory=list)  # for each column of a table, how it is sorted at first
    walk: Walk | None = None
    scrolls: int = 0  # how far a figure may be scrolled, at most

"""What every view starts from: the study at one moment, and how the user is looking at it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from botui.core.errors import Exhausted
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.lessons import Lesson
from botui.study.findings import Lead, lead
from botui.study.model import Model
from botui.ui.draw.panel import Panel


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
    sorted_by: int = 0
    descending: bool = True
    scroll: int = 0

    @property
    def axes(self) -> int:
        """How many parameters a slice runs along."""
        return 2 if self.view == "Map" else 1


@dataclass(frozen=True)
class Scene:
    """One state, with whatever is costly to work out from it kept until the state changes."""

    state: State
    before: Callable[[int], State]  # the state from which the trial of this id was proposed
    lesson: Lesson | None = None
    among: Sequence[Params] | None = None
    path: Path | None = None
    chosen: Trial | None = None  # in the past: the trial that came next
    live: bool = False  # whether a runner is

    @property
    def metric(self) -> str:
        return f"f({', '.join(self.state.space)})" if self.lesson else self.state.first.metric

    @cached_property
    def running(self) -> list[Trial]:
        return [trial for trial in self.state.pending if trial.runner]

    @cached_property
    def at_hand(self) -> Trial | None:
        """The trial whose result comes next, if it is known: the newest that runs, or the oldest that waits."""
        waiting = [trial for trial in self.state.pending if trial.origin == "proposed"]
        return self.chosen or next(iter(self.running[::-1] + waiting), None)

    @cached_property
    def model(self) -> Model:
        return Model(self.state)

    @cached_property
    def lead(self) -> Lead | None:
        """The setting to name as the answer. A lesson goes by its best sample, as its formulas do."""
        if self.lesson and (best := self.state.best):
            return Lead(best, self.state.replicates(best), None)
        return lead(self.model)

    @property
    def lead_name(self) -> str:
        return "recommended" if self.lead and self.lead.estimate else "best"

    @cached_property
    def chooser(self) -> Model:
        """The model whose acquisition chose `upcoming`, as it was then: results may have come in since.

        If the ranges or options have changed too, it cannot score those that the charts show, and the present one does.
        """
        if not self.at_hand or self.at_hand.origin != "proposed" or self.chosen:
            return self.model
        first = self.state.repeats(self.at_hand)  # while that is pending too, the two were chosen as one
        then = self.before((first if first and first.state == "pending" else self.at_hand).id)
        return Model(then) if then.space == self.state.space else self.model

    @cached_property
    def upcoming(self) -> Trial | None:
        """The trial that the charts point to: the one at hand, or else the one that would be proposed now."""
        if self.at_hand:
            return self.at_hand
        try:
            asked = self.model.propose(self.among)
        except Exhausted:
            return None
        return Trial(asked.id, asked.params, why=asked.why)


@dataclass(frozen=True)
class View:
    panels: list[Panel]
    remark: tuple[str, str]  # a heading and a sentence, under the panels
    home: tuple[float, float] = (0.5, 0.5)  # where the cursor first appears
    stride: tuple[float, float] = (0.01, 0.02)  # how far a key moves it
    order: list[int] = field(default_factory=list)  # the trials that the arrow keys step through

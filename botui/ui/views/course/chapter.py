"""What a chapter of the course consists of, and what its functions are given to look at."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.engine.numerics import cdf
from botui.lessons import FIRST_METRIC, Lesson
from botui.ui.draw.panel import Panel
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import CENTRE, Remark, View

TO_DO, DONE = "Your turn", "Done"  # the headings of a chapter's remark
FOUND_SHARE = 0.99  # a result that is this share of the true top counts as having found it


class CurvePoint(NamedTuple):
    """An input and a height, such as a sample and its result."""

    x: float
    y: float

    def __str__(self) -> str:
        return f"{decimal(self.y)}, at x = {decimal(self.x)}"


class Belief(NamedTuple):
    """The posterior's normal distribution at one input, with the best result so far and the EI over it."""

    mean: float
    sd: float
    best: float
    expected_improvement: float

    @property
    def improvement_probability(self) -> float:
        """The probability of a result above the best."""
        return float(cdf(np.array([(self.mean - self.best) / self.sd]))[0])


@dataclass(frozen=True)
class Attempt:
    """What the learner has done in one chapter, and the numbers that chapters quote. It maximises on 0 ≤ x ≤ 1."""

    scene: Scene
    view_state: ViewState
    presses: int = 0  # how many curves the learner has drawn from the prior, or how many ticks the races have run

    @property
    def lesson(self) -> Lesson:
        """The chapter's lesson, with the settings that the learner has chosen."""
        assert self.scene.lesson
        return self.scene.lesson

    @property
    def strategy(self) -> Strategy:
        """The model's length scale, noise and acquisition function."""
        return self.lesson.strategy

    @property
    def cursor(self) -> float:
        """The input at the cursor."""
        return (self.view_state.cursor or CENTRE)[0]

    @cached_property
    def samples(self) -> list[CurvePoint]:
        """Every sample, oldest first."""
        return [CurvePoint(trial.params["x"], trial.metrics[FIRST_METRIC]) for trial in self.scene.state.done]

    @property
    def steps(self) -> list[CurvePoint]:
        """The samples after those that the lesson starts with."""
        return self.samples[len(self.lesson.starts) :]

    @property
    def best(self) -> CurvePoint:
        """The sample with the highest result. There must be one."""
        return max(self.samples, key=lambda sample: sample.y)

    @cached_property
    def x(self) -> Array:
        """The inputs of the lesson's grid."""
        return self.lesson.on_grid()[0]["x"]

    @cached_property
    def truth(self) -> Array:
        """The true curve, on the grid."""
        return self.lesson.true_values({"x": self.x})

    @property
    def top(self) -> CurvePoint:
        """The highest point of the true curve."""
        return self.peak_of(self.truth)

    @property
    def has_found_top(self) -> bool:
        """Whether the best sample is as good as the true top, or very nearly."""
        return self.best.y >= FOUND_SHARE * self.top.y

    @cached_property
    def posterior(self) -> tuple[Array, Array]:
        """The model's μ and σ on the grid."""
        predicted = self.scene.model.of(FIRST_METRIC).predict({"x": self.x})
        return predicted.mean, predicted.sd

    @cached_property
    def scores(self) -> Array:
        """The acquisition function on the grid."""
        return self.scene.model.acquisition({"x": self.x})

    @cached_property
    def before_last_sample(self) -> "Attempt":
        """The attempt as it was just before its latest sample."""
        return attempt_at(self.lesson, self.scene.state_before(self.scene.state.done[-1].id))

    def peak_of(self, curve: Array) -> CurvePoint:
        """The highest point of a curve that is given on the grid."""
        return CurvePoint(float(self.x[curve.argmax()]), float(curve.max()))

    def belief_at(self, x: float) -> Belief:
        """The posterior at an input. Its expected improvement holds only if the strategy uses EI."""
        model = self.scene.model
        setting = {"x": np.array([x])}
        predicted = model.of(FIRST_METRIC).predict(setting)
        best = self.best.y if self.samples else 0.0
        return Belief(float(predicted.mean[0]), float(predicted.sd[0]), best, float(model.acquisition(setting)[0]))


def attempt_at(lesson: Lesson, state: State) -> Attempt:
    """An attempt at a lesson that is in this state, without a cursor or a history."""
    return Attempt(Scene(state, lambda trial_id: state, lesson), ViewState())


class ChapterDial(NamedTuple):
    """The one setting of the model that a chapter lets the learner change."""

    field: str  # of `Strategy`
    label: str
    action: str  # the screen's action that turns it, without its argument
    stops: tuple[float, ...]  # few, so that each press makes a difference that shows


@dataclass(frozen=True, eq=False)
class Chapter:
    """A few sentences and one thing to do. In its texts, *stars* mark a new term and `backticks` a key.

    Attributes:
        title: What the header calls it.
        text: The sentences above the charts, which fit four lines of an 80-column screen.
        detail: The formula or the small print, for a large screen and for the help page.
        lesson: Its function, its first samples and its model.
        panels: Gives the charts for what the learner has done so far.
        remark: Gives what is left to do, under the heading `TO_DO`, or else what happened, under `DONE`.
        actions: The screen's actions that it needs, as their bindings spell them.
        dial: The setting that the learner may change, if there is one.
        max_steps: How many samples the learner may add.
    """

    title: str
    text: str
    detail: str
    lesson: Lesson
    panels: Callable[[Attempt], list[Panel]]
    remark: Callable[[Attempt], Remark]
    actions: tuple[str, ...]
    dial: ChapterDial | None = None
    max_steps: int = 20

    @property
    def action_names(self) -> set[str]:
        """Its `actions` without their arguments."""
        return {action.partition("(")[0] for action in self.actions}

    def view(self, scene: Scene, view_state: ViewState, presses: int) -> View:
        """The chapter's panels and remark at one moment."""
        attempt = Attempt(scene, view_state, presses)
        return View(self.panels(attempt), self.remark(attempt))


def decimal(value: float) -> str:
    """A number as the course shows it: with two decimal places, and never as -0.00."""
    return f"{round(value, 2) + 0.0:.2f}"


def prediction_and_result(attempt: Attempt) -> str:
    """A clause on the latest sample: "x = 0.30 the model predicted 0.80, give or take 0.20, and got 0.91"."""
    sample = attempt.samples[-1]
    belief = attempt.before_last_sample.belief_at(sample.x)
    return (
        f"x = {decimal(sample.x)} the model predicted {decimal(belief.mean)}, give or take {decimal(2 * belief.sd)}, "
        f"and got {decimal(sample.y)}"
    )

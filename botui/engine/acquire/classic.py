"""The textbook acquisition functions for one objective, among which a lesson chooses.

To add one, subclass `ClassicAcquisition`, enter it in `ACQUISITIONS`, and add its name to `AcquisitionName`. The screen
and the command line take everything else from those.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from botui.core.arrays import Array
from botui.core.strategy import AcquisitionName, Strategy
from botui.engine.acquire.grid import EvenGrid
from botui.engine.model.gp import GP
from botui.engine.model.warp import Warp
from botui.engine.numerics import cdf, log_cdf, log_h

EXACT_NOISE = 1e-6  # n² for exact results, only to keep the Cholesky factor stable


@dataclass(frozen=True)
class ClassicAcquisition(ABC):
    """An acquisition function on a lesson's grid. The process models losses, so lower is better for it."""

    label: ClassVar[str]  # the short name on the screen's switch
    title: ClassVar[str]  # the name above the chart
    summary: ClassVar[str]  # where it samples, as words to follow "It samples"
    exploration: ClassVar[Literal["xi", "kappa"] | None]  # the field of `Strategy` that makes it explore more, if any
    is_result: ClassVar[bool]  # whether its values are results of the function, and so are negated when minimising

    gp: GP
    warp: Warp  # between the process's losses and the user's units
    best_loss: float  # the least loss so far
    strategy: Strategy  # has ξ and κ
    grid: EvenGrid
    rng: np.random.Generator

    @abstractmethod
    def scores(self, x: Array) -> Array:
        """A score for each point that ranks the points as the acquisition does, but is safe from underflow."""

    def values(self, x: Array) -> Array:
        """The acquisition at each point, as charts show it. By default a score is minus a loss, in the user's units."""
        return -self.warp.sign * self.warp.results(-self.scores(x))

    def log_values(self, x: Array) -> Array:
        """The logarithm of the acquisition at each point, safe from underflow. Not for one that `is_result`."""
        raise NotImplementedError


class ExpectedImprovement(ClassicAcquisition):
    """EI = σ · (z Φ(z) + φ(z)), where z = (best − ξ − μ) / σ."""

    label = "EI"
    title = "expected improvement"
    summary = "where the gain on the best so far is largest on average"
    exploration = "xi"
    is_result = False

    def scores(self, x: Array) -> Array:
        """The logarithm of the expected improvement at each point."""
        mean, sd = self.gp.predict(x)
        return np.log(sd) + log_h((self.best_loss - self.strategy.xi - mean) / sd)[0]

    def values(self, x: Array) -> Array:
        """The expected improvement at each point, in the user's units."""
        return np.exp(self.scores(x)) * self.warp.scale

    def log_values(self, x: Array) -> Array:
        """The logarithm of the expected improvement at each point, in the user's units."""
        return self.scores(x) + np.log(self.warp.scale)


class ProbabilityOfImprovement(ClassicAcquisition):
    """PI = Φ(z), where z = (best − ξ − μ) / σ."""

    label = "PI"
    title = "probability of improvement"
    summary = "where any gain on the best so far is likeliest, however small"
    exploration = "xi"
    is_result = False

    def scores(self, x: Array) -> Array:
        """The z-score of an improvement at each point."""
        mean, sd = self.gp.predict(x)
        return (self.best_loss - self.strategy.xi - mean) / sd

    def values(self, x: Array) -> Array:
        """The probability of an improvement at each point."""
        return cdf(self.scores(x))

    def log_values(self, x: Array) -> Array:
        """The logarithm of the probability of an improvement at each point."""
        return log_cdf(self.scores(x))[0]


class UpperConfidenceBound(ClassicAcquisition):
    """UCB = κσ − μ: the good end of a band of κ standard deviations, with its sign turned so that higher is better."""

    label = "UCB"
    title = "upper confidence bound"
    summary = "where the model's hopeful guess, κσ past its mean, is best"
    exploration = "kappa"
    is_result = True

    def scores(self, x: Array) -> Array:
        """Minus the loss at the good end of each point's band."""
        mean, sd = self.gp.predict(x)
        return self.strategy.kappa * sd - mean


class ThompsonSampling(ClassicAcquisition):
    """Thompson sampling: draw one function from the posterior, and go where that function is best."""

    label = "Thompson"
    title = "Thompson sample"
    summary = "at the best place of one plausible function, drawn at random"
    exploration = None
    is_result = True

    def scores(self, x: Array) -> Array:
        """Minus the drawn function's loss at the grid point nearest to each point.

        On a grid that is too large to draw whole, the function is the posterior mean given the points that were drawn.
        """
        if not self.grid.is_scored_whole:
            return -self._given_draw.mean(x)
        return -self._drawn_losses.reshape([self.grid.size] * self.grid.inputs)[tuple(self.grid.cells(x).T)]

    @cached_property
    def _drawn_losses(self) -> Array:
        """One function from the posterior, at the grid's `points`."""
        return self.gp.draw(self.grid.points, 1, self.rng)[0]

    @cached_property
    def _given_draw(self) -> GP:
        """The posterior that also knows the drawn losses, without noise."""
        return replace(self.gp, noise=EXACT_NOISE).given(self.grid.points, self._drawn_losses)


ACQUISITIONS: dict[AcquisitionName, type[ClassicAcquisition]] = {
    "ei": ExpectedImprovement,
    "ucb": UpperConfidenceBound,
    "pi": ProbabilityOfImprovement,
    "thompson": ThompsonSampling,
}

"""What a fitted search and a lesson have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.space.settings import can_propose
from botui.engine.acquire.incumbents import Incumbents
from botui.engine.model.surrogate import Surrogate
from botui.engine.problem import FAILURE, Problem, Proposal
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features
from botui.engine.space.region import Region

BLIND_GUESSES = 512


class Policy(ABC):
    """Models of a problem's outcomes, and a way to choose by them. Nothing is worked out until it is asked for."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.observations = problem, problem.observations

    @cached_property
    def features(self) -> Features:
        ended = self.observations.has(FAILURE)
        settings = {name: column[ended] for name, column in self.observations.settings.items()}
        return Features.covering(Encoding(self.problem.space), settings)

    @cached_property
    def x(self) -> Array:
        """The features of every trial."""
        return self.features.encode(self.observations.settings)

    @cached_property
    def uniform_sample(self) -> Array:
        """The features of blind guesses: settings from all over the search region, or failing that the trials'."""
        u = Region(self.features.searched, self.problem.constraints).sample(BLIND_GUESSES, np.random.default_rng(0))
        return self.features.of_points(u) if len(u) else self.x

    @property
    def chooser(self) -> "Policy":
        """The policy whose models choose among the settings of the region, and so predict there."""
        return self

    @property
    def is_optimistic(self) -> bool:
        """Whether the acquisition hopes for more from untried places than the objective's model expects."""
        return False

    def hope(self, x: Array) -> float | None:
        """If it is optimistic, the good end of the one objective's ±2σ band at a point, as the acquisition takes it."""
        return None

    def covers(self, settings: Columns) -> Mask:
        """Which settings lie in the search region."""
        region = Region(self.features.searched, self.problem.constraints)
        return region.encoding.contains(settings) & region.obeyed_by(settings)

    def reachable(self, outcome: str) -> Mask:
        """Which of an outcome's results lie in the search region."""
        return self._in_region[self.observations.has(outcome)]

    def contenders(self, outcome: str) -> Rows:
        """Which of an outcome's results a proposal is to beat."""
        return self.surrogates[outcome].contenders(self.incumbents.feasible[self.observations.has(outcome)])

    @cached_property
    def incumbents(self) -> Incumbents:
        return Incumbents(self.problem, self.surrogates, self.x, self._in_region, lambda: self.uniform_sample)

    @cached_property
    def repeatable(self) -> Mask:
        """Which trials succeeded at a setting that may still be proposed."""
        problem = self.problem
        return self.observations.allowed & can_propose(problem.space, problem.constraints, self.observations.settings)

    @cached_property
    def _in_region(self) -> Mask:
        return self.observations.allowed & self.features.searched.contains(self.observations.settings)

    @property
    @abstractmethod
    def modelled(self) -> bool:
        """Whether the models choose the next point. If not, it only fills the space."""

    @property
    @abstractmethod
    def surrogates(self) -> Mapping[str, Surrogate]:
        """By outcome, for those that have a model yet. A surrogate's rows are the trials that have its outcome."""

    @abstractmethod
    def unwarped(self, outcome: str) -> Surrogate:
        """A model of an outcome in which variances are those of the user's units."""

    @abstractmethod
    def suggest(self) -> Proposal:
        """The next setting. Raises `Exhausted` if none is left."""

    @abstractmethod
    def acquisition(self, settings: Columns) -> Array:
        """What `suggest` maximises, on the scale that charts show."""

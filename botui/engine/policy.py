"""What a fitted search and a lesson have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.space import Params
from botui.engine.encoding import Encoding
from botui.engine.features import Features
from botui.engine.problem import FAILURE, Problem, Proposal
from botui.engine.region import Region
from botui.engine.surrogate import BAND, Surrogate

ABOUT_AS_GOOD = 0.25  # of a standard deviation
BLIND_GUESSES = 512


class Expectation(NamedTuple):
    """What the objective's model expects of a point, beside its best so far, in the user's units."""

    exploits: bool  # whether its mean is what speaks for it, and not its uncertainty
    mean: float
    low: float
    high: float
    best: float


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
    def blind(self) -> Array:
        """The features of blind guesses: settings from all over the search region, or failing that the trials'."""
        u = Region(self.features.searched, self.problem.limits).sample(BLIND_GUESSES, np.random.default_rng(0))
        return self.features.of_points(u) if len(u) else self.x

    def reachable(self, outcome: str) -> Mask:
        """Which of an outcome's results lie in the search region."""
        return self._in_region[self.observations.has(outcome)]

    def expectation(self, point: Array) -> Expectation:
        """What is expected of a point, and whether it exploits or explores.

        It exploits if its mean falls short of the best by little beside the spread of the results; and either by little
        beside its σ too, or with a band so narrow that there is nothing to explore.
        """
        objective = self.surrogates[self.problem.objective]
        contenders = objective.x[objective.contenders(self.reachable(self.problem.objective))]
        means, sds = objective.gp.predict(np.vstack([point, contenders]))
        best = 1 + int(means[1:].argmin())
        shortfall, spread, sd = means[0] - means[best], means[1:].std(), sds[0]
        exploits = shortfall < ABOUT_AS_GOOD * spread and (shortfall < ABOUT_AS_GOOD * sd or 2 * BAND * sd < spread)
        both = objective.predict(np.vstack([point, contenders[best - 1]]))
        return Expectation(bool(exploits), *map(float, (both.mean[0], both.low[0], both.high[0], both.mean[1])))

    @cached_property
    def _in_region(self) -> Mask:
        return self.observations.feasible & self.features.searched.contains(self.observations.settings)

    @property
    @abstractmethod
    def modelled(self) -> bool:
        """Whether the models choose the next point. If not, it only fills the space."""

    @property
    @abstractmethod
    def surrogates(self) -> Mapping[str, Surrogate]:
        """By outcome, for those that have a model yet. A surrogate's rows are the trials that have its outcome."""

    @abstractmethod
    def unwarped(self) -> Surrogate:
        """A model of the objective in which variances are those of the user's units."""

    @abstractmethod
    def suggest(self, among: Sequence[Params] | None = None) -> Proposal:
        """The next setting, if need be from a list. Raises `Exhausted` if none is left."""

    @abstractmethod
    def acquisition(self, settings: Columns) -> Array:
        """What `suggest` maximises, on the scale that charts show."""

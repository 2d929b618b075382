"""What a real study's search and a lesson have in common.

`Models` is what is believed about a problem, and serves predictions and charts. A `Policy` adds a way to choose the
next trial. `Search` and `Textbook` are the two policies.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.fits import OutcomeKey
from botui.engine.acquire.incumbents import Incumbents
from botui.engine.model.surrogate import Surrogate
from botui.engine.model.trend import Guide
from botui.engine.problem import Problem, Proposal
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features
from botui.engine.space.region import Region

UNIFORM_SAMPLE_SIZE = 512  # points that stand for the whole search region


class Models(ABC):
    """The surrogates of a problem's outcomes, with their features and search region. Each is computed on first use."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.observations = problem.observations

    @property
    @abstractmethod
    def surrogates(self) -> Mapping[OutcomeKey, Surrogate]:
        """The surrogate of each outcome that has one yet. A surrogate's rows are the trials that have its outcome."""

    @property
    @abstractmethod
    def uses_surrogates(self) -> bool:
        """Whether the surrogates choose the next trial. If they do not, a space-filling design does."""

    @abstractmethod
    def unwarped(self, metric: str) -> Surrogate:
        """A surrogate of the outcome without a log warp, so that its variances are those of the user's units."""

    @cached_property
    def features(self) -> Features:
        """The encoding that the surrogates see, which covers the search region and every trial that has ended."""
        ended = self.observations.ended
        settings = {name: column[ended] for name, column in self.observations.settings.items()}
        return Features.covering(Encoding(self.problem.space), settings)

    @cached_property
    def x(self) -> Array:
        """The features of every trial."""
        return self.features.encode(self.observations.settings)

    @cached_property
    def region(self) -> Region:
        """The search region: the present ranges and options, within the input constraints."""
        return Region(self.features.searched, self.problem.constraints, self.observations.params)

    @cached_property
    def uniform_sample(self) -> Array:
        """The features of a fixed random sample from all over the search region, or the trials' if none is found."""
        u = self.region.sample(UNIFORM_SAMPLE_SIZE, np.random.default_rng(0))
        return self.features.of_points(u) if len(u) else self.x

    def covers(self, settings: Columns) -> Mask:
        """Which settings lie in the search region."""
        return self.region.encoding.contains(settings) & self.region.obeys_constraints(settings)

    @cached_property
    def in_region(self) -> Mask:
        """Which trials are done and lie in the search region."""
        return self.observations.admissible & self.region.encoding.contains(self.observations.settings)

    def results_in_region(self, metric: str) -> Mask:
        """Which of an outcome's results come from trials that are done and lie in the search region."""
        return self.in_region[self.observations.has(metric)]

    @cached_property
    def incumbents(self) -> Incumbents:
        """The trials that a proposal is to beat. Asking for them fits the surrogates."""
        return Incumbents(self.problem, self.surrogates, self.x, self.in_region, lambda: self.uniform_sample)

    @property
    def guides(self) -> Mapping[OutcomeKey, Guide]:
        """What related studies say of each outcome: by default, nothing."""
        return {}

    @property
    def guided_trials(self) -> int:
        """How many of the first trials related studies may choose, while no surrogate does."""
        return 0

    @property
    def region_models(self) -> "Models":
        """The models that choose among the search region's settings, and predict there: by default, these."""
        return self

    @property
    def is_optimistic(self) -> bool:
        """Whether the acquisition hopes for more from untried places than the objective's surrogate expects."""
        return False

    def optimistic_bound(self, x: Array) -> float | None:
        """The good end of the objective's ±2σ band at one point, as the acquisition sees it. None without optimism."""
        return None


class Policy(Models):
    """The models of a problem, and a way to choose the next trial by them."""

    @abstractmethod
    def suggest(self) -> Proposal:
        """Choose the next setting to try. Raises `Exhausted` if none is left."""

    @abstractmethod
    def acquisition(self, settings: Columns) -> Array:
        """The function that `suggest` maximises, at some settings and on the scale that charts show."""

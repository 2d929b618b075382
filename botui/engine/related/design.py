"""The initial design of a study that has related studies: expected improvement under the prior alone.

The search first offers it the related studies' winners, and then the whole region. The trials so far count as observed
at their prior means, so each next one goes where another study did best, or spreads out among the promising settings.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine.acquire.score import MAX_BELIEVED, kriging_believer
from botui.engine.acquire.terms import Acquisition, LogExpectedImprovement, LogFeasibility, Term
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.priors import RANGE_LENGTH_SCALE
from botui.engine.related.knowledge import Knowledge, scores_of
from botui.engine.space.distances import ZERO_DISTANCE, squared_distances

MISS_SCORE = float(scores_of(np.array([0.0, 1.0]))[1])  # the score of a trial that missed; any other scores 0
MISS_SD = MISS_SCORE / 6  # the uncertainty of that score, with which a sure miss has one chance in a thousand


@dataclass(frozen=True)
class GuidedDesign:
    """Scores settings by what was known before the first trial. The search uses it as it would a `Scorer`."""

    knowledge: Knowledge
    tried: Array  # the features of every trial so far

    @cached_property
    def acquisition(self) -> Acquisition:
        """The sum of ln EI over the objectives, and the log chance of neither failing nor missing a requirement."""
        categorical = self.knowledge.features.categorical
        kernel = Kernel(matern52, np.diag(self.length_scales**-2.0), 1.0, categorical)
        tried = self.tried[-MAX_BELIEVED:]
        terms: dict[GP, list[Term]] = {}
        for guide in self.knowledge.losses:
            trend = guide.trend.centred_on(guide.leaders)
            gp = kriging_believer(GP.prior(kernel, noise=0.0, trend=trend), tried)
            incumbent = gp.mean(tried).min() if len(tried) else trend.mean(guide.leaders).max() + 1
            terms[gp] = [LogExpectedImprovement(float(incumbent))]
        if misses := self.knowledge.misses:
            trend = replace(misses.trend, covariance=0 * misses.trend.covariance)
            gp = GP.prior(replace(kernel, variance=MISS_SD**2), noise=0.0, trend=trend)
            terms[gp] = [LogFeasibility(-np.inf, MISS_SCORE / 2, noise=0.0)]
        return Acquisition(terms)

    @cached_property
    def length_scales(self) -> Array:
        """The usual length scale along each feature, since no result says otherwise."""
        d = len(self.knowledge.features.space)
        return np.full(d, RANGE_LENGTH_SCALE * d**0.5)

    @property
    def winners(self) -> Array:
        """The features of each related study's best setting, unless a trial has had it already, but for rounding."""
        winners = np.vstack([guide.winners for guide in self.knowledge.losses])
        distances = squared_distances(winners, self.tried, self.knowledge.features.categorical)
        return winners[distances.min(axis=1, initial=np.inf) > ZERO_DISTANCE]

    @property
    def leaders(self) -> Array:
        """The features of the trials to beat, of which there are none yet."""
        return self.tried[:0]

    def scores(self, x: Array, known: Mapping[str, Array]) -> Array:
        """The log acquisition at each point. Results that are `known` in advance make no difference to it."""
        return self.acquisition(x)

    def values(self, x: Array) -> Array:
        """The acquisition at each point as charts show it."""
        return np.exp(self.acquisition(x))

    def is_crowded(self, x: Array) -> Mask:
        """Which points crowd a pending trial: none, since the prior's variance keeps the trials apart."""
        return np.zeros(len(x), bool)

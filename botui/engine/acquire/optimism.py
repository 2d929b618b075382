"""Optimism: how much the search hopes for from places where it has not been. This heuristic is botui's own.

Around an optimum inside the ranges, the corners are bad. Nearly all of a large space is corner, so a search that hopes
for much there never gets to refine. But real jobs mostly do best with some parameters at an end, and then their other
corners deserve a look. The best setting so far shows which kind of job this is.

Optimism acts on the acquisition through the prior mean, a factor on σ, and the risk of failure that it accepts.
"""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.space.encoding import Encoding

END_MARGIN = 0.02  # share of a range within which a value counts as lying at its end
FULL_OPTIMISM_SHARE = 0.25  # the share of the parameters' relevance that must lie at an end for full optimism
RESULTS_BEFORE_FADING = 3  # for each degree of freedom; after as many again, optimism is gone
MAX_TRIABLE_OPTIONS = 25  # a choice with descriptors and more options caps optimism, which would chase its oddest
UNTRIABLE_SD_GAIN = 0.6  # added to the factor on σ where only descriptors judge the options, which they can get wrong

# Each of these pairs is a value without optimism, and a value with full optimism.
PRIOR_MEAN_QUANTILES = 0.98, 0.0
MIN_SUCCESS_Z_SCORES = 0.3, -0.3


@dataclass(frozen=True)
class Optimism:
    """A degree of optimism, and what follows from it for the acquisition."""

    level: float  # from 0 to 1
    pruning_factor: float = 1.0  # above 1 where bad trials are stopped early, since a long shot then costs less
    untriable_share: float = 0.0  # the share of a described choice's options that are too many to try

    @classmethod
    def at(cls, best: Array, encoding: Encoding, length_scales: Array, results: int, effort: float) -> "Optimism":
        """The optimism at the `best` point so far, after a number of `results` that took `effort` complete trials.

        It grows with the share of the relevance 1/ℓ² held by parameters that lie at an end of their range there. An
        unordered option counts as an end. It fades to 0 as `effort` grows.
        """
        varies = encoding.sizes > 1
        relevance = (varies & encoding.applies(best[None])[0]) / length_scales**2
        at_end = encoding.categorical | (np.minimum(best, 1 - best) < END_MARGIN)
        share_at_end = relevance @ at_end / (relevance.sum() or 1)

        degrees_of_freedom = np.where(encoding.categorical, encoding.sizes - 1, varies).sum()
        unfaded = np.clip(2 - effort / (RESULTS_BEFORE_FADING * max(degrees_of_freedom, 1)), 0, 1)
        triable = MAX_TRIABLE_OPTIONS / encoding.sizes[list(encoding.described)].max(initial=MAX_TRIABLE_OPTIONS)
        level = min(share_at_end / FULL_OPTIMISM_SHARE, triable) * unfaded
        return cls(float(level), pruning_factor=(results / effort) ** 0.5, untriable_share=1 - triable)

    @property
    def prior_mean_quantile(self) -> float:
        """The quantile of the losses to expect far from all trials: from nearly the worst to the best."""
        return self._interpolate(*PRIOR_MEAN_QUANTILES)

    @property
    def sd_factor(self) -> float:
        """The factor by which the acquisition inflates σ."""
        return 1 + self.level * self.pruning_factor + self.untriable_share * UNTRIABLE_SD_GAIN

    @property
    def min_success_z(self) -> float:
        """The least chance of success that the search accepts, as a z-score: from 62% down to 38%."""
        return self._interpolate(*MIN_SUCCESS_Z_SCORES)

    def _interpolate(self, without_optimism: float, with_full_optimism: float) -> float:
        """The value that lies between two extremes at this level of optimism."""
        return without_optimism + self.level * (with_full_optimism - without_optimism)

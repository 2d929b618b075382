"""The hyperparameters θ of a surrogate, and what is believed about them before any result.

For a regression,

    θ = (ln n²/s², ln shift, logit rough, logit nugget, the free entries of Θ, ln ℓ of each column distance)

The kernel's matrix of inverse squared length scales is M = exp(−2Θ). So the diagonal of the symmetric matrix Θ holds
ln ℓ for each feature, and the other entries rotate the axes to follow a slanted valley.

For a classifier, θ = (the probit of the base rate, ln s², ln ℓ for each feature).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask, Rows

NOISE, SHIFT, ROUGH, NUGGET, FIRST_SCALE = range(5)  # indices in a regression's θ; the last is that of Θ's first entry
MAX_ROTATED = 10  # ordered parameters; with more, there are too many pairs to learn from a modest budget
DECIMALS = 3  # to which θ is rounded, since the study's file holds it for every trial

# The usual length scales for one parameter. With d parameters they are √d times as long, since distances grow by that.
RANGE_LENGTH_SCALE = 0.27
OPTION_LENGTH_SCALE = 0.18
SHARED_SD = 0.6  # the sd of a term that all ln ℓ share, since length scales tend to be long or short together

# A described choice divides the weight 1/ℓ² of a plain one among its options' names and two descriptor distances.
OVERALL_WEIGHT = 0.55  # the share of the distance in all descriptors, if descriptors told everything
RELEVANT_WEIGHT = 0.4  # the share of the distance in the relevant descriptors, if descriptors told everything
DESCRIPTORS_FOR_HALF_WEIGHT = 10  # so many descriptors leave half of the weight to the names
MIN_NAME_WEIGHT = 0.07  # the share that the names keep, however many descriptors there are
SHORT_LIST_OPTIONS = 12  # with fewer options than this, the descriptors weigh less
SHORT_LIST_EXPONENT = 0.8  # the power of the number of options by which they then weigh less
MIN_DESCRIBED_DIMENSIONS = 3  # the least d in a described choice's length scale: its options vary in several ways


class TruncatedNormal(NamedTuple):
    """The prior of one entry of θ: a normal distribution that is cut off at `low` and `high`."""

    mean: float
    sd: float
    low: float
    high: float


@dataclass(frozen=True)
class Prior:
    """A multivariate normal distribution over θ, within bounds."""

    mean: Array
    precision: Array  # the inverse of the covariance
    low: Array
    high: Array
    pairs: tuple[Rows, Rows]  # the row and the column in Θ of each entry of θ[scales]

    @property
    def start(self) -> Array:
        """The prior mean brought within the bounds, from which a fresh fit can start."""
        return self.mean.clip(self.low, self.high)

    @property
    def scales(self) -> slice:
        """The part of a regression's θ that holds the free entries of Θ."""
        return slice(FIRST_SCALE, FIRST_SCALE + len(self.pairs[0]))

    @property
    def column_distances(self) -> slice:
        """The part of a regression's θ that holds ln ℓ of each column distance."""
        return slice(self.scales.stop, None)

    def with_entry(self, index: int, mean: float, sd: float) -> "Prior":
        """The prior with another mean and sd for one entry of θ."""
        means, covariance = self.mean.copy(), np.linalg.inv(self.precision)
        means[index], covariance[index, index] = mean, sd**2
        return replace(self, mean=means, precision=np.linalg.inv(covariance))

    def fixed(self, index: int, value: float) -> "Prior":
        """The prior with one entry of θ held at a value."""
        low, high = self.low.copy(), self.high.copy()
        low[index] = high[index] = value
        return replace(self, low=low, high=high)

    def fixed_at_minimum(self, index: int) -> "Prior":
        """The prior with one entry of θ held at its lower bound."""
        return self.fixed(index, self.low[index])

    def rounded(self, theta: Array) -> Array:
        """θ clipped to the bounds, and rounded as the study's file will hold it."""
        return theta.clip(self.low, self.high).round(DECIMALS)


def regression_prior(
    categorical: Mask, coarse: Mask, described: Mapping[int, tuple[int, int]] | None = None, stepped: int = 0
) -> Prior:
    """The prior over a regression's θ.

    `categorical` and `coarse` have an entry for each feature. `described` maps each column that has descriptor
    distances to its numbers of options and of descriptors. `stepped` is the number of columns with a level distance.
    """
    d = len(categorical)
    ordered = np.flatnonzero(~categorical)
    rotated_count = len(ordered) if len(ordered) <= MAX_ROTATED else 0
    first, second = np.nonzero(~np.tri(rotated_count, dtype=bool))
    pairs = np.append(np.arange(d), ordered[first]), np.append(np.arange(d), ordered[second])

    feature_scales = [_length_scale_prior(d, categorical[column], coarse[column]) for column in range(d)]
    distance_scales = []
    for column, (options, descriptors) in (described or {}).items():
        feature_scales[column], overall, relevant = _described_choice_priors(d, options, descriptors)
        distance_scales += [overall, relevant]
    option_scale = _length_scale_prior(d, categorical=True, coarse=False)
    distance_scales += [TruncatedNormal(mean=option_scale.mean + 1, sd=0.8, low=-5, high=6)] * stepped

    entries = [
        TruncatedNormal(mean=-6, sd=4, low=-23, high=2),  # noise: from 10⁻¹⁰ of s², as good as exact, to 7 times s²
        TruncatedNormal(mean=0.5, sd=5, low=-9, high=6),  # shift: from a plain logarithm to no warp
        TruncatedNormal(mean=-2, sd=3, low=-16, high=5),  # roughness
        TruncatedNormal(mean=-9, sd=4, low=-30, high=2),  # nugget
        *feature_scales,
        *(TruncatedNormal(mean=0, sd=1 / d, low=-3, high=3) for _ in first),  # rotations
        *distance_scales,
    ]
    length_scales = np.r_[FIRST_SCALE : FIRST_SCALE + d, FIRST_SCALE + len(pairs[0]) : len(entries)]
    return _joint_prior(entries, length_scales, pairs)


def classifier_prior(categorical: Mask, coarse: Mask) -> Prior:
    """The prior over a classifier's θ, given which features are `categorical` and which are `coarse`.

    The base rate leans towards the worse value, since a search pushes towards the side where a requirement fails.
    """
    d = len(categorical)
    scales = [_length_scale_prior(d, categorical[column], coarse[column]) for column in range(d)]
    entries = [
        TruncatedNormal(mean=0.2, sd=0.4, low=-3, high=3),  # the probit of the base rate
        TruncatedNormal(mean=1.5, sd=1.3, low=-4, high=8),  # ln s²
        *(scale._replace(mean=scale.mean + 0.5, sd=0.6 * scale.sd) for scale in scales),
    ]
    return _joint_prior(entries, np.arange(2, 2 + d), (np.arange(d), np.arange(d)))


def _joint_prior(entries: list[TruncatedNormal], length_scales: Rows, pairs: tuple[Rows, Rows]) -> Prior:
    """The joint prior of entries that are independent, except that those at `length_scales` share a common term."""
    mean, sd, low, high = np.array(entries, float).T
    covariance = np.diag(sd**2)
    covariance[np.ix_(length_scales, length_scales)] += SHARED_SD**2
    return Prior(mean.round(DECIMALS), np.linalg.inv(covariance), low, high, pairs)


def _length_scale_prior(d: int, categorical: bool, coarse: bool) -> TruncatedNormal:
    """The prior of ln ℓ for one of `d` features.

    Results say little about the scale of options, so its prior is firm. A coarse range can show no fine detail.
    """
    if categorical:
        return TruncatedNormal(mean=math.log(OPTION_LENGTH_SCALE * math.sqrt(d)), sd=0.4, low=-5, high=6)
    usual = RANGE_LENGTH_SCALE * math.sqrt(d) * (2 if coarse else 1)
    return TruncatedNormal(mean=math.log(usual), sd=1, low=-5, high=6)


def _described_choice_priors(d: int, options: int, descriptors: int) -> list[TruncatedNormal]:
    """The priors of a described choice's three ln ℓ: for its names, all its descriptors, and the relevant ones.

    A few descriptors leave much untold, so on a short list no option is to be written off for its descriptors alone.
    """
    untold = DESCRIPTORS_FOR_HALF_WEIGHT / (DESCRIPTORS_FOR_HALF_WEIGHT + descriptors)
    name_weight = max(untold * min(2 * SHORT_LIST_OPTIONS / options, 1), MIN_NAME_WEIGHT)
    descriptor_weight = (1 - name_weight) * min(options / SHORT_LIST_OPTIONS, 1) ** SHORT_LIST_EXPONENT
    usual = OPTION_LENGTH_SCALE * math.sqrt(max(d, MIN_DESCRIBED_DIMENSIONS))
    weights = name_weight, OVERALL_WEIGHT * descriptor_weight, RELEVANT_WEIGHT * descriptor_weight
    return [TruncatedNormal(mean=math.log(usual / math.sqrt(weight)), sd=0.55, low=-5, high=6) for weight in weights]

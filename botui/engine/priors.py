"""What is believed about the hyperparameters θ before any result.

θ = (ln n²/s², ln shift, logit rough, logit grain, entries of Θ). The kernel's matrix of inverse squared length scales
is M = exp(−2Θ). So the diagonal of Θ holds ln ℓ, and the rest of it rotates the axes to lie along a valley.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask, Rows

NOISE, SHIFT, ROUGH, GRAIN, SCALES = 0, 1, 2, 3, slice(4, None)  # places in θ
MOST_ROTATED = 10  # ranges; with more, there are too many pairs to learn from a modest budget
DECIMALS = 3  # of θ, which the study's file holds for every trial

LENGTH, OPTION_LENGTH = 0.27, 0.18  # the usual ℓ, times the root of the number of parameters: distances grow by that
SHARED_SD = 0.6  # of ln ℓ: length scales tend to be long or short together


class Normal(NamedTuple):
    """Cut off below and above."""

    mean: float
    sd: float
    low: float
    high: float


@dataclass(frozen=True)
class Prior:
    """A normal distribution over θ, within bounds."""

    mean: Array
    precision: Array
    low: Array
    high: Array
    pairs: tuple[Rows, Rows]  # the row and column in Θ of each entry of θ[SCALES]

    def bounded(self, place: int, low: float, high: float) -> "Prior":
        """With other bounds on one entry."""
        lows, highs = self.low.copy(), self.high.copy()
        lows[place], highs[place] = low, high
        return replace(self, low=lows, high=highs)

    def least(self, place: int) -> "Prior":
        """With one entry held at its lower bound."""
        return self.bounded(place, self.low[place], self.low[place])


def prior(categorical: Mask, coarse: Mask) -> Prior:
    d, ranges = len(categorical), np.flatnonzero(~categorical)
    first, second = np.nonzero(~np.tri(len(ranges) if len(ranges) <= MOST_ROTATED else 0, dtype=bool))
    pairs = np.append(np.arange(d), ranges[first]), np.append(np.arange(d), ranges[second])
    entries = [
        Normal(mean=-6, sd=4, low=-23, high=2),  # noise: from 10⁻¹⁰ of s², which is as good as exact, to 7 times s²
        Normal(mean=0.5, sd=5, low=-9, high=6),  # shift: from a plain logarithm to no warp
        Normal(mean=-2, sd=3, low=-16, high=5),  # roughness
        Normal(mean=-9, sd=4, low=-30, high=2),  # grain
        *(_length_scale(d, *kind) for kind in zip(categorical, coarse, strict=True)),
        *(Normal(mean=0, sd=1 / d, low=-3, high=3) for _ in first),  # rotations
    ]
    mean, sd, low, high = np.array(entries, float).T
    covariance = np.diag(sd**2)
    covariance[SCALES, SCALES][:d, :d] += SHARED_SD**2
    return Prior(mean.round(DECIMALS), np.linalg.inv(covariance), low, high, pairs)


def _length_scale(d: int, categorical: bool, coarse: bool) -> Normal:
    """Options say little about their scale, so its prior is firm. A range of a few levels can show no fine detail."""
    if categorical:
        return Normal(mean=math.log(OPTION_LENGTH * math.sqrt(d)), sd=0.4, low=-5, high=6)
    return Normal(mean=math.log(LENGTH * math.sqrt(d) * (2 if coarse else 1)), sd=1, low=-5, high=6)

"""Learning curves as arrays, and the range of their values that is worth showing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.core.trials import TrialRecord

MAX_MEDIAN_GAPS = 12  # how far from the best final value a chart reaches, in median distances from that value
MAX_MAGNITUDE = 1e290  # values are clipped to this size, so that no distance between two overflows


class PlottedCurve(NamedTuple):
    """One trial's learning curve, as arrays to plot."""

    trial: TrialRecord
    steps: Array
    values: Array  # NaN leaves a gap

    @classmethod
    def of(cls, trial: TrialRecord) -> "PlottedCurve":
        """The curve that a trial has reported so far."""
        values = np.array(trial.curve, float).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return cls(trial, np.array(trial.steps, float), values)


@dataclass(frozen=True)
class CurveSet:
    """Some trials' learning curves of one outcome."""

    outcome: Outcome
    curves: Sequence[PlottedCurve]

    @cached_property
    def last_steps(self) -> Array:
        """The step at which each curve ends."""
        return np.array([curve.steps[-1] for curve in self.curves], float)

    @cached_property
    def last_values(self) -> Array:
        """The value at which each curve ends."""
        return np.array([curve.values[-1] for curve in self.curves], float)

    @cached_property
    def values(self) -> Array:
        """Every value of every curve, in one flat array."""
        return np.concatenate([[], *(curve.values for curve in self.curves)])

    @cached_property
    def values_near_best(self) -> Array:
        """The values that lie within `MAX_MEDIAN_GAPS` median distances of the best final value.

        The median is over the steps of the better half of the curves. So neither the first steps nor trials that
        diverge can flatten the part of a chart in which good trials differ.
        """
        losses = self.outcome.losses(self.last_values)
        ranked = np.argsort(losses)[: np.isfinite(losses).sum()]
        if not len(ranked):
            return self.values
        better_half = [self.curves[row] for row in ranked[: (len(ranked) + 1) // 2]]
        best = self.last_values[ranked[0]]
        gaps = np.abs(np.concatenate([curve.values for curve in better_half]) - best)
        # A long curve is stored thinned, so each value is weighted by the number of steps that it stands for.
        weights = np.concatenate([np.diff(curve.steps, prepend=0) for curve in better_half])
        differs = gaps > 0
        if not differs.any():
            return self.values
        median_gap = _weighted_median(gaps[differs], weights[differs])
        return self.values[np.abs(self.values - best) <= MAX_MEDIAN_GAPS * median_gap]


def _weighted_median(values: Array, weights: Array) -> float:
    """The lowest value at or below which at least half of the total weight lies."""
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order][np.searchsorted(cumulative, cumulative[-1] / 2)]

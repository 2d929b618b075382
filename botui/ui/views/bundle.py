"""Learning curves as arrays, and the part of them that a chart should frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.core.trials import TrialRecord

REACH = 12  # of a chart from the best end, in distances of a typical step from that
LARGEST = 1e290  # so that no distance overflows


class Curve(NamedTuple):
    trial: TrialRecord
    steps: Array
    values: Array  # NaN is a gap

    @classmethod
    def of(cls, trial: TrialRecord) -> "Curve":
        return cls(trial, np.array(trial.steps, float), np.array(trial.curve, float).clip(-LARGEST, LARGEST))


@dataclass(frozen=True)
class Bundle:
    outcome: Outcome
    curves: Sequence[Curve]

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The last step of each curve, and its value there."""
        steps, values = np.reshape([(each.steps[-1], each.values[-1]) for each in self.curves], (-1, 2)).T
        return steps, values

    @cached_property
    def values(self) -> Array:
        return np.concatenate([[], *(each.values for each in self.curves)])

    @cached_property
    def core(self) -> Array:
        """The values that are not far from where the best curve ends, by the measure of the better curves.

        So neither first steps nor trials that diverge can flatten the part in which trials are told apart.
        """
        losses = self.outcome.losses(self.ends[1])
        ranked = np.argsort(losses)[: np.isfinite(losses).sum()]
        if not len(ranked):
            return self.values
        better = [self.curves[row] for row in ranked[: (len(ranked) + 1) // 2]]
        best = self.ends[1][ranked[0]]
        gaps = np.abs(np.concatenate([each.values for each in better]) - best)
        spans = np.concatenate([np.diff(each.steps, prepend=0) for each in better])  # a thinned step stands for many
        if not (apart := gaps > 0).any():
            return self.values
        order = np.argsort(gaps[apart])
        passed = np.cumsum(spans[apart][order])
        typical = gaps[apart][order][np.searchsorted(passed, passed[-1] / 2)]
        return self.values[np.abs(self.values - best) <= REACH * typical]


def joined(curves: Sequence[Curve]) -> tuple[Array, Array]:
    """As one line with gaps, which is drawn much faster than many."""
    steps = np.concatenate([[], *(np.append(each.steps, np.nan) for each in curves)])
    return steps, np.concatenate([[], *(np.append(each.values, np.nan) for each in curves)])

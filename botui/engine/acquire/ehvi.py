"""Expected hypervolume improvement, in the user's units, for objectives whose models are independent.

The space that the front leaves undominated is cut into boxes, and each box gives a product of its sides:

    EHVI = Σ over boxes of Π over objectives of ∫ P(loss < t) dt, from the box's low end to its high end

Past what a blind guess gives, a further loss counts for less and less. So a setting that is terrible in one objective
gains little by being slightly better in another, however far off the reference point is.

A target's loss is the distance from it. With a target as the only objective, this is the EI of that distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.goals import Outcome
from botui.core.pareto import Boxes, nondominated
from botui.engine.model.warp import Warp
from botui.engine.numerics import log_difference, log_h

MAX_BOXES = 400  # the largest ones. Two or three objectives seldom have more
KNOT_GAP = 0.2  # of a warped loss. Between knots the warp counts as straight, which is good to about 1%
MAX_KNOTS = 40
LEAST_LEAD = 0.02  # of the way from the best loss to the reference point
NUDGE = 1e-4  # of σ, for derivatives
NEAREST = 1e-9  # of the results' scale: a result that is nearer to its target has not quite hit it, so there is a box


@dataclass(frozen=True)
class Side:
    """One objective, with its losses cut into cells at some knots."""

    outcome: Outcome
    warp: Warp
    knots: Array  # rising losses. The first is the least that there is: −∞, or 0 for a target
    widths: Array  # what each cell counts for

    @classmethod
    def through(cls, outcome: Outcome, warp: Warp, levels: Array, best: float, lead: float) -> "Side":
        """With knots at these losses, and more where the warp or the discount bends. That starts at best + lead."""
        target, finite = outcome.target, levels[np.isfinite(levels)]
        ends = outcome.sign * finite if target is None else np.append(target - finite, target + finite)
        top = float(warp.losses(ends).max())
        bent = np.linspace(0, top, min(int(top / KNOT_GAP) + 2, MAX_KNOTS)) if warp.shift and top > 0 else np.zeros(0)
        bent = np.append(outcome.losses(warp.results(bent)), best + lead * 2 ** np.arange(0, 8, 0.5))
        knots = np.union1d(levels, np.minimum(bent, finite.max()))
        past = np.maximum(knots - best - lead, 0)
        return cls(outcome, warp, knots, np.diff(np.minimum(knots, best + lead)) + lead * np.diff(past / (lead + past)))

    def log_integrals(self, mean: Array, sd: Array) -> Array:
        """ln ∫ P(loss < t) dt up to each knot, a row for each point."""
        mean, sd, log_widths, target = mean[:, None], sd[:, None], np.log(self.widths + 1e-300), self.outcome.target
        if target is None:
            z = (self.warp.losses(self.outcome.sign * self.knots[1:]) - mean) / sd
            log_hs = log_h(z)[0]
            straight_part = np.log(self.warp.unit * sd) + log_hs[:, :1]
            cells = np.hstack([straight_part, log_widths[1:] + _log_mean_cdf(z, log_hs)])
        else:  # P(|y − T| < t) = Φ(z above) − Φ(z below), mirrored so that both lie in the precise, lower tail
            zs = [(self.warp.losses(target + side * self.knots) - mean) / sd for side in (1, -1)]
            zs = [np.where(z[:, :1] > 0, -z, z) for z in zs]
            above, below = (_log_mean_cdf(z, log_h(z)[0]) for z in zs)
            cells = log_widths + log_difference(above, below)
        return np.hstack([np.full(mean.shape, -np.inf), np.logaddexp.accumulate(cells, axis=1)])


@dataclass(frozen=True)
class HypervolumeImprovement:
    """ln EHVI. Its means and sds have a row for each objective."""

    sides: list[Side]
    corners: list[tuple[Rows, Rows]]  # for each objective, the knots at which each box begins and ends

    @classmethod
    def over(
        cls, front: Array, reference: Array, outcomes: Sequence[Outcome], warps: Sequence[Warp], typical: Array
    ) -> "HypervolumeImprovement":
        """Given the losses of the points to improve on, and those of a blind guess."""
        least = np.array([-np.inf if each.target is None else 0 for each in outcomes])
        tiny = NEAREST * np.array([warp.scale for warp in warps])
        front, reference = np.maximum(front, least + tiny), np.maximum(reference, least + 2 * tiny)
        best = np.vstack([front, np.nextafter(reference - tiny, -np.inf)]).min(axis=0)
        boxes, floor = Boxes(least[None], reference[None]), best - (reference - best) / 10
        for point in np.unique(front[nondominated(front)], axis=0):  # sorted, which makes far fewer boxes
            boxes = boxes.without(point)[0].largest(MAX_BOXES, floor)
        leads = np.maximum(typical - best, LEAST_LEAD * (reference - best))
        levels = np.vstack([least, boxes.low, boxes.high]).T
        sides = list(map(Side.through, outcomes, warps, levels, best, leads))
        ends = zip(sides, boxes.low.T, boxes.high.T, strict=True)
        corners = [(np.searchsorted(side.knots, low), np.searchsorted(side.knots, high)) for side, low, high in ends]
        return cls(sides, corners)

    def __call__(self, means: Array, sds: Array) -> Array:
        return _log_sum(sum(map(self._log_sides, range(len(self.sides)), means, sds), np.zeros(1)))

    def with_derivatives(self, means: Array, sds: Array) -> tuple[Array, Array, Array]:
        """And those by each μ and each σ: the boxes' own, by forward differences, weighted by the boxes' shares."""
        nudges = NUDGE * sds
        logs = np.array([
            np.split(self._log_sides(index, np.r_[mean, mean + nudge, mean], np.r_[sd, sd, sd + nudge]), 3)
            for index, (mean, sd, nudge) in enumerate(zip(means, sds, nudges, strict=True))
        ])  # fmt: skip
        log_boxes = logs[:, 0].sum(axis=0)
        value = _log_sum(log_boxes)
        shares = np.exp(log_boxes - value[:, None])
        by_mean, by_sd = (np.sum(shares * (logs[:, each] - logs[:, 0]), axis=2) / nudges for each in (1, 2))
        return value, by_mean, by_sd

    def _log_sides(self, index: int, mean: Array, sd: Array) -> Array:
        """Of one objective: a row for each point, and a column for each box."""
        integrals, (low, high) = self.sides[index].log_integrals(mean, sd), self.corners[index]
        return log_difference(integrals[:, high], integrals[:, low])


def _log_mean_cdf(z: Array, log_hs: Array) -> Array:
    """ln of the mean of Φ between neighbouring columns of z, since h is the integral of Φ."""
    return np.minimum(log_difference(log_hs[:, 1:], log_hs[:, :-1]) - np.log(np.abs(np.diff(z)) + 1e-300), 0)


def _log_sum(logs: Array) -> Array:
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))

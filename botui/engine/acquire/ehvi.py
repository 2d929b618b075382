"""Expected hypervolume improvement (EHVI; Emmerich et al. 2006), for objectives whose surrogates are independent.

The space that the Pareto front leaves undominated is cut into boxes, and each box contributes a product of its sides:

    EHVI = Σ over boxes of Π over objectives of ∫ P(loss < t) dt, from the box's low end to its high end

Losses here are in the user's units, and are not warped. A target's loss is the distance from it, so with a target as
the only objective this is the expected improvement of that distance.

Past the loss of a typical setting, a further loss counts for less and less. So a setting that is terrible in one
objective gains little by being slightly better in another, however far off the reference point is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.goals import Outcome
from botui.core.pareto import Boxes, nondominated
from botui.engine.model.warp import Warp
from botui.engine.numerics import log_difference, log_h

MAX_BOXES = 400  # only the largest are kept; two or three objectives seldom have more
KNOT_SPACING = 0.2  # in warped loss; between knots the warp counts as straight, which is good to about 1%
MAX_WARP_KNOTS = 40
MIN_UNDISCOUNTED_SHARE = 0.02  # of the way from the best loss to the reference point, before any discount starts
DIFFERENCE_STEP = 1e-4  # share of σ, for finite differences
MIN_TARGET_DISTANCE = 1e-9  # share of the results' scale; no result counts as nearer its target, so that a box is left


@dataclass(frozen=True)
class ObjectiveIntegral:
    """The integral ∫ P(loss < t) dt along one objective, as a sum over the cells between some knots."""

    outcome: Outcome
    warp: Warp
    knots: Array  # rising losses; the first is the least possible: −∞, or 0 for a target
    widths: Array  # each cell's width, after the discount on very bad losses

    @classmethod
    def through(
        cls, outcome: Outcome, warp: Warp, box_ends: Array, best: float, undiscounted: float
    ) -> "ObjectiveIntegral":
        """The integral with knots at the losses `box_ends`, and more wherever the warp or the discount bends.

        The discount starts at the loss `best + undiscounted`, and all losses past it count for `undiscounted` at most.
        """
        target, finite = outcome.target, box_ends[np.isfinite(box_ends)]
        results = outcome.sign * finite if target is None else np.append(target - finite, target + finite)
        top = float(warp.losses(results).max())
        count = min(int(top / KNOT_SPACING) + 2, MAX_WARP_KNOTS) if warp.shift and top > 0 else 0
        warp_knots = outcome.losses(warp.results(np.linspace(0, top, count)))
        discount_knots = best + undiscounted * 2 ** np.arange(0, 8, 0.5)
        knots = np.union1d(box_ends, np.minimum(np.append(warp_knots, discount_knots), finite.max()))

        excess = np.maximum(knots - best - undiscounted, 0)
        plain_widths = np.diff(np.minimum(knots, best + undiscounted))
        return cls(outcome, warp, knots, plain_widths + undiscounted * np.diff(excess / (undiscounted + excess)))

    def log_up_to_knots(self, mean: Array, sd: Array) -> Array:
        """The log of the integral up to each knot (columns), for points with this μ and σ of warped loss (rows)."""
        mean, sd = mean[:, None], sd[:, None]
        log_widths = np.log(self.widths + 1e-300)
        target = self.outcome.target
        if target is None:
            z = (self.warp.losses(self.outcome.sign * self.knots[1:]) - mean) / sd
            log_hs = log_h(z)[0]
            unbounded_cell = np.log(self.warp.unit * sd) + log_hs[:, :1]  # plain EI, since the warp is straight there
            cells = np.hstack([unbounded_cell, log_widths[1:] + _log_mean_cdf(z, log_hs)])
        else:  # P(|y − T| < t) = Φ(z above) − Φ(z below), mirrored so that both lie in the precise, lower tail
            zs = [(self.warp.losses(target + side * self.knots) - mean) / sd for side in (1, -1)]
            zs = [np.where(z[:, :1] > 0, -z, z) for z in zs]
            above, below = (_log_mean_cdf(z, log_h(z)[0]) for z in zs)
            cells = log_widths + log_difference(above, below)
        return np.hstack([np.full(mean.shape, -np.inf), np.logaddexp.accumulate(cells, axis=1)])


@dataclass(frozen=True)
class HypervolumeImprovement:
    """The logarithm of the expected hypervolume improvement over one Pareto front."""

    integrals: list[ObjectiveIntegral]  # one for each objective
    box_knots: list[tuple[Rows, Rows]]  # for each objective, the knots at which each box begins and ends

    @classmethod
    def over(
        cls, front: Array, reference: Array, outcomes: Sequence[Outcome], warps: Sequence[Warp], typical: Array
    ) -> "HypervolumeImprovement":
        """The improvement over a `front` of losses, a row for each point, up to the `reference` point.

        `typical` has the losses of a typical setting, past which the discount starts.
        """
        least = np.array([-np.inf if outcome.target is None else 0 for outcome in outcomes])
        tiny = MIN_TARGET_DISTANCE * np.array([warp.scale for warp in warps])
        front = np.maximum(front, least + tiny)
        reference = np.maximum(reference, least + 2 * tiny)
        best = np.vstack([front, np.nextafter(reference - tiny, -np.inf)]).min(axis=0)

        boxes = Boxes(least[None], reference[None])
        floor = best - (reference - best) / 10  # boxes without a lower end are compared by their size above this
        for point in np.unique(front[nondominated(front)], axis=0):  # sorted, which makes far fewer boxes
            boxes = boxes.without(point)[0].largest(MAX_BOXES, floor)

        undiscounted = np.maximum(typical - best, MIN_UNDISCOUNTED_SHARE * (reference - best))
        box_ends = np.vstack([least, boxes.low, boxes.high]).T
        integrals = list(map(ObjectiveIntegral.through, outcomes, warps, box_ends, best, undiscounted))
        box_knots = [
            (np.searchsorted(integral.knots, low), np.searchsorted(integral.knots, high))
            for integral, low, high in zip(integrals, boxes.low.T, boxes.high.T, strict=True)
        ]
        return cls(integrals, box_knots)

    def __call__(self, means: Array, sds: Array) -> Array:
        """ln EHVI at some points, given their μ and σ with a row for each objective and a column for each point."""
        log_boxes = sum(map(self._log_box_sides, range(len(self.integrals)), means, sds), np.zeros(1))
        return _log_sum_exp(log_boxes)

    def with_derivatives(self, means: Array, sds: Array) -> tuple[Array, Array, Array]:
        """ln EHVI at some points, and its derivatives by each objective's μ and by each objective's σ.

        A derivative is the mean of the boxes' own, taken by forward differences and weighted by the boxes' shares.
        """
        steps = DIFFERENCE_STEP * sds
        sides = np.array([
            np.split(self._log_box_sides(index, np.r_[mean, mean + step, mean], np.r_[sd, sd, sd + step]), 3)
            for index, (mean, sd, step) in enumerate(zip(means, sds, steps, strict=True))
        ])  # fmt: skip
        here, with_higher_mean, with_higher_sd = sides[:, 0], sides[:, 1], sides[:, 2]
        log_boxes = here.sum(axis=0)
        value = _log_sum_exp(log_boxes)
        shares = np.exp(log_boxes - value[:, None])
        by_mean = np.sum(shares * (with_higher_mean - here), axis=2) / steps
        by_sd = np.sum(shares * (with_higher_sd - here), axis=2) / steps
        return value, by_mean, by_sd

    def _log_box_sides(self, objective: int, mean: Array, sd: Array) -> Array:
        """The log of one objective's integral across each box (columns), for each point (rows)."""
        up_to_knots = self.integrals[objective].log_up_to_knots(mean, sd)
        low, high = self.box_knots[objective]
        return log_difference(up_to_knots[:, high], up_to_knots[:, low])


def _log_mean_cdf(z: Array, log_hs: Array) -> Array:
    """The log of the mean of Φ between neighbouring columns of z, given ln h(z). h is the integral of Φ."""
    return np.minimum(log_difference(log_hs[:, 1:], log_hs[:, :-1]) - np.log(np.abs(np.diff(z)) + 1e-300), 0)


def _log_sum_exp(logs: Array) -> Array:
    """The log of the sum of the exponentials in each row, without overflow or underflow."""
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))

"""Leaving a basin that has nothing more to give, to look for a deeper one."""

from dataclasses import replace

import numpy as np

from botui.engine.encoding import Array, Mask
from botui.engine.fit import Fit, most_probable
from botui.engine.gp import GP
from botui.engine.warp import from_best

FLOOR, HILL = 1e-4, 2e-4  # as shares of the depth: how level a basin's floor is, and the least rise that ends a basin
BEHIND = 0.05  # a basin that is not the deepest needs no polish: its floor is this share of what it lacks
MOST_SPENT = 6
FEWEST_LEFT = 4  # results that a fit of their own needs
SLACK = 1e-3  # the least n² / s² of a process with filled basins, which has to absorb their rims


def elsewhere(fit: Fit) -> GP:
    """The process for the search. If some basins are spent, it is fitted to the rest, and takes them to be filled."""
    gp = fit.gp()
    spent = _spent(gp)
    if not spent.any():
        return gp
    filled, rest = gp.x[spent], replace(gp, x=gp.x[~spent], y=gp.y[~spent])
    if len(rest.y) >= FEWEST_LEFT and np.ptp(rest.y):
        data = replace(fit.data, x=rest.x, u=from_best(1, rest.y).losses(rest.y))
        rest = most_probable(Fit(data, data.prior.mean)).gp()
    rest = replace(rest, noise=max(rest.noise, SLACK * rest.kernel.variance))
    return rest.given(filled, np.full(len(filled), rest.prior_mean))


def _spent(gp: GP) -> Mask:
    """The points of each basin that has d + 3 trials on its floor, from the deepest up to the first that has not."""
    heights, spent = gp.fitted, np.zeros(len(gp.y), bool)
    depth = gp.prior_mean - heights.min()
    for _ in range(MOST_SPENT if depth > 0 else 0):
        left = np.where(spent, np.inf, heights)
        floor = FLOOR * depth + BEHIND * (left.min() - heights.min())
        if np.sum(left < left.min() + floor) < gp.x.shape[1] + 3:
            break
        spent |= _drains(gp, gp.x[left.argmin()], HILL * depth)
    return spent


def _drains(gp: GP, bottom: Array, hill: float) -> Mask:
    """The observed points from which μ falls all the way to the bottom, with no hill between."""
    shares = np.linspace(0, 1, 7)[:, None, None]
    paths = gp.x + np.where(gp.kernel.nominal, shares > 0.5, shares) * (bottom - gp.x)
    heights = gp.predict(paths.reshape(-1, len(bottom)))[0].reshape(len(shares), -1)
    return np.max(heights - np.minimum.accumulate(heights), axis=0) <= hill

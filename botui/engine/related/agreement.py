"""How far each related study agrees with this one, as a surrogate now believes, and what each one suggests."""

from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array
from botui.engine.model.surrogate import Surrogate
from botui.engine.model.trend import Guide
from botui.engine.numerics import ranks

POINTS = 200  # over which the functions are compared
DRAWN_FUNCTIONS = 200


class Agreement(NamedTuple):
    """The rank correlation, over the search region, between a related study's results and this study's."""

    low: float  # the 10% quantile of its posterior
    median: float
    high: float  # the 90% quantile


def agreements(surrogate: Surrogate, guide: Guide, uniform_sample: Array) -> dict[int, Agreement]:
    """The agreement of each of a guide's studies, by its index."""
    x = uniform_sample[:POINTS]
    drawn = surrogate.warp.sign * surrogate.gp.draw(x, DRAWN_FUNCTIONS, np.random.default_rng(0))
    functions = np.vstack([drawn, guide.trend.basis(x).T])
    correlations = np.nan_to_num(np.atleast_2d(np.corrcoef([ranks(values) for values in functions])))
    correlations = correlations[len(drawn) :, : len(drawn)]
    quantiles = np.quantile(correlations, [0.1, 0.5, 0.9], axis=1).T.tolist()
    return {study: Agreement(*row) for study, row in zip(guide.studies, quantiles, strict=True)}


def suggested_results(surrogate: Surrogate, guide: Guide, x: Array, uniform_sample: Array) -> dict[int, Array]:
    """What each of a guide's studies suggests at some points, by its index, on the scale of the surrogate's results.

    Only the shape is the related study's. Its level is that of the trials so far, and its spread over the region is
    that of the surrogate's mean.
    """
    gp, trend = surrogate.gp, guide.trend.centred_on(surrogate.x)
    stretch = np.nan_to_num(gp.mean(uniform_sample).std() / trend.basis(uniform_sample).std(axis=0), posinf=0)
    losses = gp.mean(surrogate.x).mean() + surrogate.warp.sign * stretch * trend.basis(x)
    return dict(zip(guide.studies, surrogate.warp.results(losses).T, strict=True))

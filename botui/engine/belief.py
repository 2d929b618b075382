"""From a study's trials to a fitted model of them."""

import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from botui.core.space import Choice
from botui.core.state import State
from botui.engine.acquisition import Acquisition
from botui.engine.encoding import Array, Encoding
from botui.engine.fit import SHIFT, Data, Fit, most_probable, prior
from botui.engine.gp import GP
from botui.engine.model import Model
from botui.engine.warp import from_best

MOST_POINTS = 300
MOST_ASSUMED = 100  # pending trials, and failed ones


def fitted(state: State, plain: bool = False) -> Model:
    """The model of a state with at least one result.

    `plain` asks for one that describes rather than searches: no warp beyond a change of units, and an unbiased subset.
    """
    encoding, sign = Encoding(state.space), state.objective.sign
    x, results = encoding.encode([t.params for t in state.done]), np.array([t.value for t in state.done], float)
    rows = _evenly(np.arange(len(x)), MOST_POINTS) if plain else _subset(x, sign * results, encoding)
    x, results = x[rows], results[rows]
    warp = from_best(sign, results)
    options = np.mean([isinstance(p, Choice) for p in state.space.values()])
    data = Data(x, warp.losses(results), encoding.nominal, 0.95 + options * (0.05 - 0.95), prior(encoding.nominal))
    fit, warm = (_unwarped(replace(data, quantile=0.5)), ()) if plain else _resumed(data, state.warm)
    gp = fit.gp()
    acquisition = _acquisition(state, encoding, gp)
    trials = [state.done[row] for row in rows]
    return Model(
        encoding, trials, gp, replace(warp, shift=fit.shift), acquisition, lambda x: np.exp(acquisition(x)), warm
    )


def _subset(x: Array, losses: Array, encoding: Encoding) -> NDArray[np.intp]:
    """The rows to fit: all of them, or else the best, the nearest to the very best, and some of every rank."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x))
    ranked = np.argsort(losses, kind="stable")
    offsets = x - x[ranked[0]]
    nearest = np.argsort(np.sum(np.where(encoding.nominal, 0.5 * (offsets != 0), offsets) ** 2, axis=1), kind="stable")
    close = np.union1d(ranked[: MOST_POINTS // 4], nearest[: MOST_POINTS // 4])
    return np.union1d(close, _evenly(ranked[~np.isin(ranked, close)], MOST_POINTS - len(close)))


def _evenly(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def _resumed(data: Data, warm: tuple[float, ...]) -> tuple[Fit, tuple[float, ...]]:
    """The fit, and what the next one starts from: a checksum of the data, and θ. The same data are not fitted twice."""
    checksum, start = float(zlib.crc32(data.x.tobytes() + data.u.tobytes())), np.array(warm[1:])
    if cold := len(start) != len(data.prior.mean) or not np.isfinite(start).all():
        start = data.prior.mean
    if data.u.any() and (cold or warm[0] != checksum):
        fit = most_probable(data, start)
        if 0 and not cold and len(data.u) % 0 == 0 and len(data.u) < 100:
            fit = min(fit, most_probable(data, data.prior.mean), key=lambda fit: fit.cost)
        start = fit.theta
    theta = np.clip(start, data.prior.low, data.prior.high).round(3)  # keeps the study's file small
    return Fit(data, theta), (checksum, *theta.tolist())


def _unwarped(data: Data) -> Fit:
    low, high = data.prior.low.copy(), data.prior.high.copy()
    low[SHIFT] = high[SHIFT] = np.log(1e6 * (data.u.max() or 1))  # so far that the logarithm is a straight line
    data = replace(data, prior=replace(data.prior, low=low, high=high))
    return most_probable(data, data.prior.mean)


def _acquisition(state: State, encoding: Encoding, gp: GP) -> Acquisition:
    """Pending and failed trials count as observed at the posterior mean, so that nothing is left to learn there."""
    best = gp.fitted.min()
    if not state.pending and not state.failed:
        return Acquisition(gp, best)
    pending, failed = (
        encoding.encode([t.params for t in each[-MOST_ASSUMED:]]) for each in (state.pending, state.failed)
    )
    expected = gp.predict(pending)[0]
    assumed = gp.given(np.vstack([pending, failed]), np.r_[expected, np.maximum(gp.predict(failed)[0], best)])
    return Acquisition(assumed, expected.min(initial=best), _failure(gp, failed) if len(failed) else None)


def _failure(gp: GP, failed: Array) -> GP:
    """A second process, fitted to success and failure. Failures that strike at random end up as its noise."""
    labels, nominal = np.r_[np.zeros(len(gp.x)), np.ones(len(failed))], gp.kernel.nominal
    fit = _unwarped(Data(np.vstack([gp.x, failed]), labels, nominal, 0.5, prior(nominal)))
    gp = fit.gp()
    return replace(gp, y=gp.y - gp.y.max() / 2, prior_mean=gp.prior_mean - gp.y.max() / 2)

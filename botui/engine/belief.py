"""From a study's trials to a fitted model of them, and to what the search hopes for."""

import zlib
from dataclasses import replace

import numpy as np

from botui.core.state import State
from botui.engine import basins, screening
from botui.engine.acquisition import Acquisition
from botui.engine.encoding import Array, Encoding
from botui.engine.fit import NOISE, SHIFT, Data, Fit, most_probable, prior
from botui.engine.gp import GP
from botui.engine.model import Model
from botui.engine.warp import from_best

MOST_ASSUMED = 200  # the latest pending trials that count, and likewise failed ones
PESSIMISM = 0.98  # where the search has not been, it expects this quantile of the losses
BOLDNESS = 2  # among options, it takes σ to be this many times as large


def fitted(state: State, plain: bool = False) -> Model:
    """The model of a state with at least one result.

    `plain` asks for one that describes rather than searches: no warp beyond a change of units, and an unbiased subset.
    """
    encoding, sign, done = Encoding(state.space), state.objective.sign, state.done
    x, results = encoding.encode([trial.params for trial in done]), np.array([trial.value for trial in done], float)
    rows = screening.evenly(np.arange(len(x))) if plain else screening.telling(x, sign * results, encoding.nominal)
    wild = screening.wild(x[rows], from_best(sign, results[rows]).losses(results[rows]), encoding.nominal)
    kept, aside = rows[~wild], rows[wild]

    warp, quantile = from_best(sign, results[kept]), 0.5 if plain else PESSIMISM * (1 - _hope(encoding))
    beliefs = prior(encoding.nominal, encoding.coarse)
    data = Data(x[kept], warp.losses(results[kept]), encoding.nominal, quantile, beliefs)
    fit, warm = (_unwarped(data), ()) if plain else _resumed(data, state.warm)

    score = _acquisition(state, encoding, fit, x[aside])
    trials, warp = [done[row] for row in (*kept, *aside)], replace(warp, shift=fit.shift)
    return Model(encoding, trials, fit.gp(neutral=True), warp, score, lambda at: warp.unit * np.exp(score(at)), warm)


def _hope(encoding: Encoding) -> float:
    """0 in a space with ranges, and up to 1 in a screen of options and a few levels.

    Expecting the worst keeps a search out of the many empty corners of ranges. Options have no corners, and one that
    has not been tried deserves the benefit of the doubt.
    """
    if encoding.smooth.any() or not encoding.nominal.any():
        return 0.0
    return float(np.mean(encoding.nominal | encoding.coarse) ** 2)


def _resumed(data: Data, warm: tuple[float, ...]) -> tuple[Fit, tuple[float, ...]]:
    """The fit, and what the next one starts from: a checksum of the data, and θ. The same data are not fitted twice."""
    checksum = float(zlib.crc32(data.x.tobytes() + data.u.tobytes()))
    if len(warm) != 1 + len(data.prior.mean):
        warm = (-1, *data.prior.mean)
    fit = Fit(data, np.clip(warm[1:], data.prior.low, data.prior.high))
    if warm[0] != checksum:
        fit = most_probable(fit)
    return fit, (checksum, *fit.theta.tolist())


def _unwarped(data: Data, least_noise: float = 1e-10) -> Fit:
    low, high = data.prior.low.copy(), data.prior.high.copy()
    low[NOISE] = np.log(least_noise)
    low[SHIFT] = high[SHIFT] = round(np.log(1e6 * (data.u.max() or 1)))  # so far that the logarithm is a straight line
    data = replace(data, prior=replace(data.prior, low=low, high=high))
    return most_probable(Fit(data, data.prior.mean.clip(low, high)))


def _acquisition(state: State, encoding: Encoding, fit: Fit, wild: Array) -> Acquisition:
    pending, failed = (
        encoding.encode([trial.params for trial in each[-MOST_ASSUMED:]]) for each in (state.pending, state.failed)
    )
    # Every fourth trial goes on refining the best, however spent its basin is.
    gp = basins.elsewhere(fit) if encoding.smooth.any() and state.next_id % 4 else fit.gp()
    if hope := _hope(encoding):
        gp = gp.amplified((1 + hope * (BOLDNESS - 1)) ** 2)
    # Pending and wild trials count as observed at the posterior mean, so that nothing is left to learn there.
    assumed = gp.expecting(np.vstack([pending, wild]))
    # Among ranges, each further trial of a batch has only to beat the next best, or all but one would go to corners.
    rank = 0 if hope else min(len(pending), len(gp.y) // 2)
    return Acquisition(assumed, np.sort(gp.fitted)[rank], _failure(gp, failed) if len(failed) else None)


def _failure(gp: GP, failed: Array) -> GP:
    """A second process, fitted to success and failure. Failures that strike at random end up as its noise."""
    labels, nominal = np.append(np.zeros(len(gp.x)), np.ones(len(failed))), gp.kernel.nominal
    failure = _unwarped(Data(np.vstack([gp.x, failed]), labels, nominal, 0.5, prior(nominal)), least_noise=0.05).gp()
    middle = failure.y.max() / 2
    return replace(failure, y=failure.y - middle, prior_mean=failure.prior_mean - middle)

"""How much each parameter matters to a surrogate's predictions, over the whole of the present ranges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.encoding import Encoding
from botui.engine.features import Features
from botui.engine.surrogate import Surrogate

SAMPLES = 2048  # for the indices
STOPS, AVERAGED = 24, 64  # for an average effect: places along the parameter, and settings of the others at each
DRAWS, DRAWN_AT = 16, 96  # for a range: functions from each posterior, and the settings at which they are drawn
TAILS = 0.025, 0.975
VAGUE = 0.5  # a range wider than this says neither that a parameter matters nor that it does not


@dataclass(frozen=True)
class Effect:
    """What one parameter does to the predicted result."""

    total: float  # total-effect Sobol index: the share of the variance that goes if this parameter is fixed
    low: float  # the range of indices that the results leave open
    high: float
    values: list[object]  # settings along the parameter
    average: Array  # the result at each, averaged over the other parameters

    @property
    def vague(self) -> bool:
        """Whether too little is known to quote `total`."""
        return self.high - self.low > VAGUE


def effects(surrogate: Surrogate, features: Features, rivals: Sequence[Surrogate]) -> dict[str, Effect]:
    """The indices are those of the surrogate's mean. Their ranges are of functions drawn from it and its rivals."""
    encoding, d, rng = features.searched, len(features.space), np.random.default_rng(0)

    def mean(u: Array) -> Array:
        return surrogate.gp.mean(features.of_points(u))

    first, second, others = (latin_hypercube(encoding, count, rng) for count in (SAMPLES, SAMPLES, AVERAGED))
    base, columns = mean(first), np.eye(d, dtype=bool)
    totals = _whole(np.array([_jansen(base, mean(np.where(this, second, first))) for this in columns]))
    drawn = np.vstack([_drawn_indices(each, features, rng) for each in (surrogate, *rivals)])
    lows, highs = np.quantile(drawn, TAILS, axis=0)

    diagonal, found = encoding.from_cube(np.tile(np.linspace(0, 1, STOPS)[:, None], d)), {}
    for column, name in enumerate(encoding.space):
        stops = diagonal[np.unique(diagonal[:, column], return_index=True)[1]]
        along = np.where(columns[column], stops[:, None], others).reshape(-1, d)
        average = surrogate.warp.results(mean(along).reshape(len(stops), -1).mean(axis=1))
        values, total = [encoding.params(stop)[name] for stop in stops], float(totals[column])
        found[name] = Effect(total, min(float(lows[column]), total), max(float(highs[column]), total), values, average)
    return found


def latin_hypercube(encoding: Encoding, count: int, rng: np.random.Generator) -> Array:
    cells = rng.permuted(np.tile(np.arange(count), (len(encoding.space), 1)), axis=1).T
    return encoding.from_cube((cells + 0.5) / count)


def _drawn_indices(surrogate: Surrogate, features: Features, rng: np.random.Generator) -> Array:
    """A row for each function drawn, and a column for each parameter."""
    first, second = (latin_hypercube(features.searched, DRAWN_AT, rng) for _ in range(2))
    indices = []
    for this in np.eye(len(features.space), dtype=bool):
        pairs = features.of_points(np.vstack([first, np.where(this, second, first)]))
        indices.append(_jansen(*np.hsplit(surrogate.draw(pairs, DRAWS, rng), 2)))
    return np.minimum(np.transpose(indices), 1)


def _jansen(base: Array, changed: Array) -> Array:
    """Half the mean square change when one parameter alone is drawn anew, over the variance. Along the last axis."""
    return np.nan_to_num(np.mean((base - changed) ** 2, axis=-1) / (2 * base.var(axis=-1)))


def _whole(totals: Array) -> Array:
    """Only sampling error leaves an index above 1, or their sum below it."""
    totals = np.minimum(totals, 1)
    return totals / (min(totals.sum(), 1.0) or 1.0)

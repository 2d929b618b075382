"""How much each parameter matters to a surrogate's predictions, over the whole of the present ranges."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.model.surrogate import Surrogate
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

SAMPLES = 2048  # for the indices
STOPS, AVERAGED = 24, 64  # for an average effect: places along the parameter, and settings of the others at each
DRAWS, DRAWN_AT = 64, 96  # for a range: functions from the posterior, and the settings at which they are drawn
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


def effects(surrogate: Surrogate, unwarped: Surrogate, features: Features, unknown: Array) -> dict[str, Effect]:
    """The indices are those of the surrogate's predictions, in the user's units.

    Their ranges take in those of functions drawn from an `unwarped` model, since a warp stretches a few draws so far
    that they would have nearly all the variance.

    All such functions share the fitted length scales, which may be wrong. So each parameter's `unknown` share of the
    variance is taken from it for the low end of its range, and given to it for the high end.
    """
    encoding, d, rng = features.searched, len(features.space), np.random.default_rng(0)

    def regrets(u: Array) -> Array:
        """In units that no square overflows."""
        return surrogate.warp.regrets(surrogate.gp.mean(features.of_points(u)))

    first, second, others = (_latin_hypercube(encoding, count, rng) for count in (SAMPLES, SAMPLES, AVERAGED))
    totals, _ = _indices(regrets, first, second)
    centres, errors = _indices(lambda u: unwarped.gp.mean(features.of_points(u)), first, second)
    below, above = np.quantile(_deviations(unwarped, features, rng), TAILS, axis=0)
    lows, highs = np.clip([centres + below - 2 * errors, centres + above + 2 * errors], 0, 1)
    highs = np.maximum(highs, centres) * (1 - unknown) + unknown * _room(encoding, first)
    lows = np.maximum(lows * (1 - unknown), 1 - (highs.sum() - highs))  # the indices add up to 1 or more

    diagonal, found = encoding.from_cube(np.tile(np.linspace(0, 1, STOPS)[:, None], d)), {}
    for column, (name, parameter) in enumerate(encoding.space.items()):
        stops = np.unique(diagonal[:, column])
        along = np.where(
            np.arange(d) == column, stops[:, None, None], _where_it_applies(encoding, column, others, first)
        )
        means = regrets(along.reshape(-1, d)).reshape(len(stops), -1).mean(axis=1)
        average = surrogate.warp.linear.results(means)
        values: list[object] = [parameter.plain(value) for value in parameter.decode(stops)]
        low, total, high = (float(each[column]) for each in (lows, totals, highs))
        found[name] = Effect(total, min(low, total), max(high, total), values, average)
    return found


def _indices(function: Callable[[Array], Array], first: Array, second: Array) -> tuple[Array, Array]:
    """The total-effect index of each parameter, and its standard error."""
    base = function(first)
    changed = np.array([function(np.where(this, second, first)) for this in np.eye(first.shape[1], dtype=bool)])
    return _whole(_jansen(base, changed)), _sampling_error(base, changed)


def _latin_hypercube(encoding: Encoding, count: int, rng: np.random.Generator) -> Array:
    cells = rng.permuted(np.tile(np.arange(count), (len(encoding.space), 1)), axis=1).T
    return encoding.from_cube((cells + 0.5) / count)


def _deviations(surrogate: Surrogate, features: Features, rng: np.random.Generator) -> Array:
    """The indices of drawn functions, a row each, less those of the mean at the same few settings."""
    first, second = (_latin_hypercube(features.searched, DRAWN_AT, rng) for _ in range(2))
    deviations = []
    for this in np.eye(len(features.space), dtype=bool):
        pairs = features.of_points(np.vstack([first, np.where(this, second, first)]))
        drawn, mean = surrogate.gp.draw(pairs, DRAWS, rng), surrogate.gp.mean(pairs)
        deviations.append(_jansen(*np.hsplit(drawn, 2)) - _jansen(*np.hsplit(mean, 2)))
    return np.transpose(deviations)


def _room(encoding: Encoding, u: Array) -> Array:
    """1 for each parameter that can matter at all, and 0 for one that is fixed or as good as never applies."""
    return np.asarray((encoding.sizes > 1) & encoding.applies(u).any(axis=0), float)


def _where_it_applies(encoding: Encoding, column: int, few: Array, many: Array) -> Array:
    """Settings over which to average a parameter's effect, which those without the parameter would water down."""
    applying = many[encoding.applies(many)[:, column]] if encoding.conditional[column] else few
    return applying[: len(few)] if len(applying) else few


def _jansen(base: Array, changed: Array) -> Array:
    """Half the mean square change when one parameter alone is drawn anew, over the variance. Along the last axis."""
    return np.minimum(np.nan_to_num(np.mean((base - changed) ** 2, axis=-1) / (2 * base.var(axis=-1))), 1)


def _sampling_error(base: Array, changed: Array) -> Array:
    """The standard error of each index, as of any ratio of two means."""
    influences = (base - changed) ** 2 / 2 - _jansen(base, changed)[:, None] * (base - base.mean()) ** 2
    return np.nan_to_num(influences.std(axis=1) / (base.var() * np.sqrt(len(base))))


def _whole(totals: Array) -> Array:
    """Only sampling error leaves the sum of the indices below 1."""
    return totals / (min(float(totals.sum()), 1.0) or 1.0)

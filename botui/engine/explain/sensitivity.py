"""How much each parameter matters to a surrogate's predictions, over the whole of the present ranges.

A parameter's importance is its total-effect Sobol index: the share of the predicted variance that would vanish if it
were fixed. It is estimated by Jansen's formula, from pairs of settings that differ in that parameter alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.engine.model.surrogate import Surrogate
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

INDEX_SAMPLES = 2048  # pairs of settings from which an index is estimated
CURVE_POINTS = 24  # values along a parameter at which its average effect is given
AVERAGED_SETTINGS = 64  # settings of the other parameters, over which that effect is averaged
DRAWN_FUNCTIONS = 64  # functions from the posterior, from which an index's range is estimated
DRAWN_SAMPLES = 96  # pairs of settings at which those functions are drawn
RANGE_QUANTILES = 0.025, 0.975
MAX_INFORMATIVE_RANGE = 0.5  # a wider range of an index says neither that a parameter matters nor that it does not


@dataclass(frozen=True)
class Effect:
    """What one parameter does to the predicted result."""

    total: float  # the total-effect Sobol index: the share of the variance that goes if this parameter is fixed
    low: float  # the least index that the results leave open
    high: float  # the greatest index that the results leave open
    values: list[object]  # values of the parameter, along its range or options
    average: Array  # the predicted result at each of `values`, averaged over the other parameters

    @property
    def is_vague(self) -> bool:
        """Whether the range of the index is too wide for `total` to be worth quoting."""
        return self.high - self.low > MAX_INFORMATIVE_RANGE


def effects(surrogate: Surrogate, unwarped: Surrogate, features: Features, unknown: Array) -> dict[str, Effect]:
    """The effect of each parameter on a surrogate's predictions in the user's units, by name.

    The range of an index comes from functions drawn from the `unwarped` surrogate of the same outcome, since a warp
    stretches a few draws so far that they would have nearly all the variance.

    All such functions share the fitted length scales, which may be wrong. So each parameter's `unknown` share of the
    variance is taken from it for the low end of its range, and given to it for the high end.
    """
    encoding, d = features.searched, len(features.space)
    rng = np.random.default_rng(0)
    first, second, background = (
        _latin_hypercube(encoding, count, rng) for count in (INDEX_SAMPLES, INDEX_SAMPLES, AVERAGED_SETTINGS)
    )

    def regrets(u: Array) -> Array:
        """The predicted results as regrets, which are linear in the user's units and safe to square."""
        return surrogate.warp.regrets(surrogate.gp.mean(features.of_points(u)))

    totals, _ = _total_indices(regrets, first, second)
    centres, errors = _total_indices(lambda u: unwarped.gp.mean(features.of_points(u)), first, second)
    below, above = np.quantile(_drawn_index_deviations(unwarped, features, rng), RANGE_QUANTILES, axis=0)
    lows, highs = np.clip([centres + below - 2 * errors, centres + above + 2 * errors], 0, 1)
    can_matter = (encoding.sizes > 1) & encoding.applies(first).any(axis=0)
    highs = np.maximum(highs, centres) * (1 - unknown) + unknown * can_matter
    lows = np.maximum(lows * (1 - unknown), 1 - (highs.sum() - highs))  # the indices add up to 1 or more

    diagonal = encoding.from_cube(np.tile(np.linspace(0, 1, CURVE_POINTS)[:, None], d))
    by_name = {}
    for column, (name, parameter) in enumerate(encoding.space.items()):
        coordinates = np.unique(diagonal[:, column])
        others = _background_for(encoding, column, background, pool=first)
        u = np.where(np.arange(d) == column, coordinates[:, None, None], others)
        mean_regrets = regrets(u.reshape(-1, d)).reshape(len(coordinates), -1).mean(axis=1)
        total = float(totals[column])
        by_name[name] = Effect(
            total=total,
            low=min(float(lows[column]), total),
            high=max(float(highs[column]), total),
            values=[parameter.as_python_value(value) for value in parameter.decode(coordinates)],
            average=surrogate.warp.linear.results(mean_regrets),
        )
    return by_name


def _total_indices(function: Callable[[Array], Array], first: Array, second: Array) -> tuple[Array, Array]:
    """Each parameter's total-effect index for a function, and its standard error, from two independent samples."""
    base = function(first)
    changed = np.array([function(np.where(column, second, first)) for column in np.eye(first.shape[1], dtype=bool)])
    indices = _jansen_index(base, changed)
    influences = (base - changed) ** 2 / 2 - indices[:, None] * (
        base - base.mean()
    ) ** 2  # as for any ratio of two means
    errors = np.nan_to_num(influences.std(axis=1) / (base.var() * np.sqrt(len(base))))
    return indices / (min(float(indices.sum()), 1.0) or 1.0), errors  # only sampling error leaves the sum below 1


def _jansen_index(base: Array, changed: Array) -> Array:
    """Jansen's estimate of a total-effect index, along the last axis.

    It is half the mean square change in a function when one parameter alone is drawn anew, over the function's
    variance.
    """
    return np.minimum(np.nan_to_num(np.mean((base - changed) ** 2, axis=-1) / (2 * base.var(axis=-1))), 1)


def _drawn_index_deviations(surrogate: Surrogate, features: Features, rng: np.random.Generator) -> Array:
    """The indices of functions drawn from the posterior, less those of its mean, with a row for each draw."""
    first, second = (_latin_hypercube(features.searched, DRAWN_SAMPLES, rng) for _ in range(2))
    deviations = []
    for column in np.eye(len(features.space), dtype=bool):
        pairs = features.of_points(np.vstack([first, np.where(column, second, first)]))
        drawn, mean = surrogate.gp.draw(pairs, DRAWN_FUNCTIONS, rng), surrogate.gp.mean(pairs)
        deviations.append(_jansen_index(*np.hsplit(drawn, 2)) - _jansen_index(*np.hsplit(mean, 2)))
    return np.transpose(deviations)


def _latin_hypercube(encoding: Encoding, count: int, rng: np.random.Generator) -> Array:
    """A Latin hypercube sample of `count` points: each parameter's range is cut into as many cells, each used once."""
    cells = rng.permuted(np.tile(np.arange(count), (len(encoding.space), 1)), axis=1).T
    return encoding.from_cube((cells + 0.5) / count)


def _background_for(encoding: Encoding, column: int, background: Array, pool: Array) -> Array:
    """The points over which to average a parameter's effect: the `background`, unless the parameter is conditional.

    Then they are points of the `pool` to which it applies, if there are any, since others would water its effect down.
    """
    applying = pool[encoding.applies(pool)[:, column]] if encoding.conditional[column] else background
    return applying[: len(background)] if len(applying) else background

"""How much each parameter matters to a surrogate's predictions, over the whole of the present ranges."""

from dataclasses import dataclass, replace

import numpy as np

from botui.core.arrays import Array
from botui.engine.features import Features
from botui.engine.surrogate import Surrogate

SAMPLES = 2048  # for the indices
STOPS, AVERAGED = 24, 64  # for an average effect: places along the parameter, and settings of the others at each


@dataclass(frozen=True)
class Effect:
    """What one parameter does to the predicted result."""

    total: float  # total-effect Sobol index: the share of the variance that goes if this parameter is fixed
    values: list[object]  # settings along the parameter
    average: Array  # the result at each, averaged over the other parameters


def effects(surrogate: Surrogate, features: Features) -> dict[str, Effect]:
    """Jansen's estimator: half the mean square change when one parameter alone is drawn anew, over the variance."""
    encoding, d, rng = features.searched, len(features.space), np.random.default_rng(0)

    def mean(u: Array) -> Array:
        return surrogate.gp.mean(features.of_points(u))

    def latin_hypercube(count: int) -> Array:
        cells = rng.permuted(np.tile(np.arange(count), (d, 1)), axis=1).T
        return encoding.from_cube((cells + 0.5) / count)

    first, second, others = latin_hypercube(SAMPLES), latin_hypercube(SAMPLES), latin_hypercube(AVERAGED)
    diagonal = encoding.from_cube(np.tile(np.linspace(0, 1, STOPS)[:, None], d))
    base, found = mean(first), {}
    for column, name in enumerate(encoding.space):
        this = np.arange(d) == column
        total = np.mean((base - mean(np.where(this, second, first))) ** 2) / (2 * base.var() or 1.0)
        stops = diagonal[np.unique(diagonal[:, column], return_index=True)[1]]
        average = mean(np.where(this, stops[:, None], others).reshape(-1, d)).reshape(len(stops), -1).mean(axis=1)
        values = [encoding.params(stop)[name] for stop in stops]
        found[name] = Effect(min(float(total), 1.0), values, surrogate.warp.results(average))
    whole = min(sum(effect.total for effect in found.values()), 1.0) or 1.0  # only sampling error leaves it below 1
    return {name: replace(effect, total=effect.total / whole) for name, effect in found.items()}

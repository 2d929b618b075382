"""The space-filling design: where to go while there is no model to ask."""

import numpy as np

from botui.core.arrays import Array, Columns, present
from botui.engine.model.gp import MAX_EXACT
from botui.engine.model.kernels import OPTION_GAP
from botui.engine.space import region as branches
from botui.engine.space.encoding import Encoding
from botui.engine.space.region import Region

SIZE = 4  # trials before the model takes over. More gave worse results, also with many parameters
CANDIDATES = 64
FIRST_MARGIN = 0.45  # the first point is near the middle, where users put their best guess
NEAR, FAR = 0.05, 0.5  # along one parameter, less than the first is as bad as none, and more than the second no better


def candidates(region: Region, tried: int, rng: np.random.Generator) -> Array:
    return region.sample(CANDIDATES, rng, 0 if tried else FIRST_MARGIN)


def on_new_branches(region: Region, tried: Columns, rng: np.random.Generator) -> Array:
    """Candidates that take as many as can be of the branches that no trial has. There are none once all are taken."""
    encoding, space = region.encoding, region.encoding.space
    nowhere = np.zeros((0, len(space)))
    if not encoding.conditional.any():
        return nowhere
    forks = branches.forks(space)
    if not len(new := np.flatnonzero(branches.novelty(space, forks, tried))):
        return nowhere
    # Parents are set only if chance takes no new branch, since the forks' values lie on the conditions' very edges.
    by_chance = candidates(region, len(next(iter(tried.values()))), rng)
    steered = encoding.from_cube(rng.random((CANDIDATES, len(space))))
    rows = rng.choice(new, CANDIDATES)
    for column, (name, parameter) in enumerate(space.items()):
        if name in forks:
            values = forks[name][rows]
            steered[present(values), column] = parameter.encode(values[present(values)])
    for u in by_chance, region.settle(steered, rng):
        novelty = branches.novelty(space, encoding.decode(u), tried)
        if novelty.any():
            return u[novelty == novelty.max()]
    return nowhere


def space_filling(x: Array, tried: Array, features: Encoding) -> Array:
    """The maximum projection criterion, as a distance: it is large where every parameter differs from every trial."""
    if not len(tried):
        return np.ones(len(x))
    tried = tried[-MAX_EXACT:]
    log_closeness = np.zeros((len(x), len(tried)))
    for column, (new, old, values) in enumerate(zip(x.T, tried.T, features.sizes, strict=True)):
        if column in features.described:  # to seek more than their usual distance would only find the oddest
            gaps = np.minimum(features.described[column].overall(x, tried) / OPTION_GAP, 1) ** 0.5
        elif features.categorical[column]:
            gaps = new[:, None] != old
        else:
            gaps = np.minimum(np.abs(new[:, None] - old), FAR)
        log_closeness -= 2 * np.log(gaps + max(1 / values, NEAR))
    return np.exp(-np.logaddexp.reduce(log_closeness, axis=1) / (2 * x.shape[1]))

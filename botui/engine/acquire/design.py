"""The initial design: where to go while there is no surrogate to ask.

Each trial is the one among some random candidates that fills the space best. Untried branches of a conditional space
come first.
"""

import numpy as np

from botui.core.arrays import Array, Columns, present
from botui.engine.model.gp import MAX_EXACT
from botui.engine.space.branches import count_untried_branches, parent_settings
from botui.engine.space.distances import OPTION_GAP
from botui.engine.space.encoding import Encoding
from botui.engine.space.region import Region

INITIAL_TRIALS = 4  # before the surrogates take over; more gave worse results, even with many parameters
CANDIDATE_COUNT = 64
FIRST_TRIAL_MARGIN = 0.45  # share of a range: the first trial is near the middle, where users put their best guess
MIN_GAP = 0.05  # share of a range; a smaller gap from a trial along one parameter is about as bad as none
MAX_GAP = 0.5  # share of a range; a larger gap is no better


def random_candidates(region: Region, trial_count: int, rng: np.random.Generator) -> Array:
    """Random points from all over the region, or from near its middle if there is no trial yet."""
    return region.sample(CANDIDATE_COUNT, rng, margin=0 if trial_count else FIRST_TRIAL_MARGIN)


def candidates_on_untried_branches(region: Region, tried: Columns, rng: np.random.Generator) -> Array:
    """Points of the region that take as many as possible of the branches that no `tried` setting takes.

    There are none once every branch has been taken, or if the space has no conditions.
    """
    encoding, space = region.encoding, region.encoding.space
    no_points = np.zeros((0, len(space)))
    if not encoding.conditional.any():
        return no_points
    parents = parent_settings(space)
    untried_rows = np.flatnonzero(count_untried_branches(space, parents, tried))
    if not len(untried_rows):
        return no_points

    by_chance = random_candidates(region, len(next(iter(tried.values()))), rng)
    steered = encoding.from_cube(rng.random((CANDIDATE_COUNT, len(space))))
    rows = rng.choice(untried_rows, CANDIDATE_COUNT)
    for column, (name, parameter) in enumerate(space.items()):
        if name in parents:
            values = parents[name][rows]
            steered[present(values), column] = parameter.encode(values[present(values)])
    # The steered points are only a fallback, since their parents' values lie on the very edges of the conditions.
    for u in by_chance, region.repair(steered, rng):
        counts = count_untried_branches(space, encoding.decode(u), tried)
        if counts.any():
            return u[counts == counts.max()]
    return no_points


def space_filling_score(x: Array, tried: Array, features: Encoding) -> Array:
    """A score for each point that is high where every one of its parameters differs from every `tried` point's.

    This is the maximum projection criterion (Joseph et al. 2015) as a distance: (Σ over trials of Π over the d
    parameters of gap⁻²) to the power −1/2d.
    """
    if not len(tried):
        return np.ones(len(x))
    tried = tried[-MAX_EXACT:]
    log_closeness = np.zeros((len(x), len(tried)))
    for column, (new, old, size) in enumerate(zip(x.T, tried.T, features.sizes, strict=True)):
        if column in features.described:  # to seek more than the options' usual distance would only find the oddest
            gaps = np.minimum(features.described[column].overall_distance(x, tried) / OPTION_GAP, 1) ** 0.5
        elif features.categorical[column]:
            gaps = new[:, None] != old
        else:
            gaps = np.minimum(np.abs(new[:, None] - old), MAX_GAP)
        log_closeness -= 2 * np.log(gaps + max(1 / size, MIN_GAP))
    return np.exp(-np.logaddexp.reduce(log_closeness, axis=1) / (2 * x.shape[1]))

"""The three reasons to measure a setting again.

A surprising best result may be a glitch. A replicate shows whether results are noisy at all. And under noise, a new
setting may be so close to a tried one that a true replicate tells more.
"""

import numpy as np

from botui.core.arrays import Mask
from botui.core.space.settings import Params, as_columns, can_propose, setting_key
from botui.engine.acquire.incumbents import Incumbents
from botui.engine.problem import Problem
from botui.engine.space.distances import squared_distances
from botui.engine.space.features import Features

# The numbers of results at which a check for noise is due; coarse results can agree once by chance.
NOISE_CHECKS = (
    12,
    14,
)
TWIN_DISTANCE = 1e-3  # times n²/s²: a squared distance, in ranges, over which a result changes far less than its noise


def surprising_best(incumbents: Incumbents) -> Params | None:
    """The setting of a best result that the others cannot explain, if it can be tried again and has not been yet.

    Such a result is a discovery, or else a glitch. It needs no check if the user has said that results are exact.
    """
    problem, observations = incumbents.problem, incumbents.observations
    if problem.exact:
        return None
    for name in incumbents.outcomes:
        if (result := incumbents.surrogates[name].surprising_best) is not None:
            row = observations.rows(name)[result]
            if _is_repeatable(problem)[row] and observations.tried[setting_key(observations.params[row])] == 1:
                return observations.params[row]
    return None


def is_noise_check_due(problem: Problem) -> bool:
    """Whether some outcome's noise is still unknown, and there have been fewer replicates than checks are due."""
    observations = problem.observations
    results = np.count_nonzero(observations.has(next(iter(problem.outcomes))) & ~observations.stopped)
    checks_due = np.searchsorted(NOISE_CHECKS, results, "right")
    replicates = observations.count - len(observations.tried)
    return None in problem.noisy.values() and bool(replicates < checks_due)


def noise_check(incumbents: Incumbents) -> Params | None:
    """The setting to measure again to see whether results vary: the best in the first outcome that has no replicate.

    A feasible setting is preferred, and above all one whose result differs from those already checked. Results that
    were entered from elsewhere are left alone: they could differ for other reasons, and cost a lab a day.
    """
    problem, observations = incumbents.problem, incumbents.observations
    outcome = next(iter(problem.outcomes.values()))
    losses = outcome.losses(observations.outcomes[outcome.metric])
    measured = np.flatnonzero(observations.has(outcome.metric) & ~observations.stopped)
    replicated = [row for row in measured.tolist() if observations.tried[setting_key(observations.params[row])] > 1]
    rows = np.setdiff1d(measured[_is_repeatable(problem)[measured] & ~observations.entered[measured]], replicated)
    if not len(rows):
        return None
    has_checked_result = np.isin(losses[rows], losses[replicated])
    ranking = np.lexsort([losses[rows], ~incumbents.feasible[rows], has_checked_result])
    return observations.params[rows[ranking[0]]]


def indistinguishable_trial(incumbents: Incumbents, features: Features, new: Params) -> Params | None:
    """A tried setting so close to the `new` one that noise hides the difference, if results are noisy.

    A true replicate tells as much as the new setting would, and shows the noise as well.
    """
    problem = incumbents.problem
    if not any(problem.noisy.values()):
        return None
    rows = np.flatnonzero(_is_repeatable(problem))
    point = features.encode(as_columns(problem.space, [new]))
    squared = squared_distances(point, incumbents.x[rows], features.categorical, np.eye(len(features.categorical)))[0]
    gps = [incumbents.surrogates[name].gp for name in incumbents.outcomes]
    noise_share = min(1, *(gp.noise / gp.kernel.variance for gp in gps))
    if squared.min(initial=np.inf) < TWIN_DISTANCE * noise_share:
        return problem.observations.params[rows[squared.argmin()]]
    return None


def _is_repeatable(problem: Problem) -> Mask:
    """Which trials are done, at a setting that may still be proposed."""
    observations = problem.observations
    return observations.admissible & can_propose(problem.space, problem.constraints, observations.settings)

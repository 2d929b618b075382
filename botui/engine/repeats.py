"""Measuring a setting again, to find out whether results vary."""

import numpy as np

from botui.core.space import Params, key_of
from botui.engine.policy import Policy

CHECKS = 12, 18  # the numbers of results at which a check is due. Coarse results can agree once by chance


def check(policy: Policy) -> Params | None:
    """The setting to measure again, if a check is due: the best with a result that no check has had.

    Results that were entered from elsewhere are left alone. They could differ for other reasons, and cost a lab a day.
    """
    problem, observations = policy.problem, policy.observations
    rows = np.flatnonzero(observations.has(problem.objective))
    due, made = np.searchsorted(CHECKS, len(rows), "right"), observations.count - len(observations.tried)
    if problem.noisy is not None or made >= due:
        return None
    losses = problem.sign * observations.outcomes[problem.objective]
    repeated = [row for row in rows.tolist() if observations.tried[key_of(observations.params[row])] > 1]
    rows = np.setdiff1d(rows[policy.reachable(problem.objective) & ~observations.entered[rows]], repeated)
    if not len(rows):
        return None
    return observations.params[rows[np.lexsort([losses[rows], np.isin(losses[rows], losses[repeated])])[0]]]

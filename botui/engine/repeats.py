"""Measuring a setting again, to find out whether results vary, or because they do."""

import numpy as np

from botui.core.space.settings import Params, as_columns, key_of
from botui.engine.model.kernels import squared_distances
from botui.engine.policy import Policy

CHECKS = 12, 14  # the numbers of results at which a check is due. Coarse results can agree once by chance
TWIN = 1e-3  # of n²/s²: a squared distance, in ranges, over which a result changes by far less than its noise


def check(policy: Policy) -> Params | None:
    """The setting to measure again, if a check is due: the best with a result that no check has had.

    Results that were entered from elsewhere are left alone. They could differ for other reasons, and cost a lab a day.
    """
    problem, observations = policy.problem, policy.observations
    first = next(iter(problem.outcomes.values()))
    rows = np.flatnonzero(observations.has(first.metric) & ~observations.stopped)
    due, made = np.searchsorted(CHECKS, len(rows), "right"), observations.count - len(observations.tried)
    if None not in problem.noisy.values() or made >= due:
        return None
    losses = first.losses(observations.outcomes[first.metric])
    repeated = [row for row in rows.tolist() if observations.tried[key_of(observations.params[row])] > 1]
    rows = np.setdiff1d(rows[policy.repeatable[rows] & ~observations.entered[rows]], repeated)
    if not len(rows):
        return None
    is_checked = np.isin(losses[rows], losses[repeated])
    return observations.params[rows[np.lexsort([losses[rows], ~policy.incumbents.feasible[rows], is_checked])[0]]]


def surprise(policy: Policy) -> Params | None:
    """The setting of a best result that its neighbours cannot explain. It is a discovery, or else a glitch."""
    observations = policy.observations
    for name in policy.incumbents.outcomes if policy.modelled and not policy.problem.exact else ():
        if (found := policy.surrogates[name].surprising_best) is not None:
            row = observations.rows(name)[found]
            if policy.repeatable[row] and observations.tried[key_of(observations.params[row])] == 1:
                return observations.params[row]
    return None


def twin(policy: Policy, new: Params) -> Params | None:
    """A tried setting that noise leaves no way to tell from a new one. A true repeat of it shows the noise as well."""
    if not (any(policy.problem.noisy.values()) and policy.modelled):
        return None
    rows = np.flatnonzero(policy.repeatable)
    gps = [policy.surrogates[name].gp for name in policy.incumbents.outcomes]
    point, categorical = policy.features.encode(as_columns(policy.problem.space, [new])), policy.features.categorical
    squared = squared_distances(point, policy.x[rows], categorical, np.eye(len(categorical)))[0]
    if not squared.min(initial=np.inf) < TWIN * min(1, *(gp.noise / gp.kernel.variance for gp in gps)):
        return None
    return policy.observations.params[rows[squared.argmin()]]

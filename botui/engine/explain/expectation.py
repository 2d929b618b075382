"""What the models expect of a proposal, and which outcome speaks for it."""

from typing import Literal, NamedTuple

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.goals import Outcome
from botui.engine.model.surrogate import BAND, Prediction, Surrogate
from botui.engine.policy import Policy

ABOUT_AS_GOOD = 0.25  # of a standard deviation
CLEAR_LEAD = 0.5  # standard deviations, where the two terms of EI are equal: z Φ(z) = φ(z)


class Expectation(NamedTuple):
    winner: Literal["mean", "uncertainty", "requirement"]
    outcome: str  # the one that decided
    predicted: Prediction  # at the point, and at the rival
    rival: int  # the row of the trial that the point is to beat
    chances: dict[str, float]  # that each required outcome meets its requirements


def expectation(policy: Policy, point: Array) -> Expectation:
    chances = {
        name: float(policy.surrogates[name].chance(outcome, point[None])[0])
        for name, outcome in policy.problem.outcomes.items()
        if outcome.requirements and name in policy.surrogates
    }
    incumbents, winner = policy.incumbents, None
    if policy.problem.objective and not incumbents.required:
        outcome, rival = policy.problem.objective, _best_fitted(policy, policy.problem.objective)
    elif len(incumbents.objectives) == 1:
        outcome, rival = incumbents.objectives[0], _best_fitted(policy, incumbents.objectives[0])
    elif incumbents.objectives:
        outcome, rival = _greatest_gain(policy, point)
    else:
        outcome = min(incumbents.required, key=lambda each: chances[each.metric])
        rival, winner = int(incumbents.leaders[0]), "requirement"
    surrogate, both = policy.surrogates[outcome.metric], np.vstack([point, policy.x[rival]])
    predicted = surrogate.predict(both)
    if winner:
        return Expectation("requirement", outcome.metric, predicted, rival, chances)
    exploits = _exploits(outcome, surrogate, both, policy.contenders(outcome.metric))
    return Expectation("mean" if exploits else "uncertainty", outcome.metric, predicted, rival, chances)


def _best_fitted(policy: Policy, objective: Outcome) -> int:
    surrogate, rows = policy.surrogates[objective.metric], policy.contenders(objective.metric)
    best = rows[_losses(objective, surrogate, surrogate.gp.mean(surrogate.x[rows])).argmin()]
    return int(policy.observations.rows(objective.metric)[best])


def _greatest_gain(policy: Policy, point: Array) -> tuple[Outcome, int]:
    """The trial of the front that comes nearest to dominating the point at its best, and where it falls short."""
    incumbents = policy.incumbents
    if not len(incumbents.front):
        return incumbents.objectives[0], _best_fitted(policy, incumbents.objectives[0])
    hopes = []
    for objective in incumbents.objectives:
        band = policy.surrogates[objective.metric].predict(point[None])
        ends = np.append(band.low, band.high)
        hopes.append(objective.losses(ends if objective.target is None else np.clip([objective.target], *ends)).min())
    front = incumbents.losses[incumbents.front]
    gains = np.nan_to_num((front - hopes) / (incumbents.reference - front.min(axis=0)))
    nearest = gains.max(axis=1).argmin()
    return incumbents.objectives[int(gains[nearest].argmax())], int(incumbents.front[nearest])


def _exploits(objective: Outcome, surrogate: Surrogate, both: Array, contenders: Rows) -> bool:
    """Whether a point's mean speaks for it, against its rival, and not its uncertainty.

    It does if its lead makes most of the expected improvement. Otherwise, a point with a σ wider than the results'
    spread is all but unknown. Any other must fall short of the rival by little beside that spread; and either by
    little beside its σ too, or with a band so narrow that there is nothing to explore.
    """
    means, sds = surrogate.gp.predict(np.vstack([both, surrogate.x[contenders]]))
    losses = _losses(objective, surrogate, means)
    shortfall, spread, sd = losses[0] - losses[1], losses[2:].std(), sds[0]
    if sd > spread:
        return bool(-shortfall > CLEAR_LEAD * sd)
    return bool(shortfall < ABOUT_AS_GOOD * spread and (shortfall < ABOUT_AS_GOOD * sd or 2 * BAND * sd < spread))


def _losses(objective: Outcome, surrogate: Surrogate, warped: Array) -> Array:
    return warped if objective.target is None else np.abs(warped - surrogate.warp.losses(np.array(objective.target)))

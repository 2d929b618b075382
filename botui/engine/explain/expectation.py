"""The reason for a proposal: what the surrogates expect of it, and whether its mean or its uncertainty won."""

from typing import Literal, NamedTuple

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.goals import Outcome
from botui.engine.model.surrogate import BAND_SDS, Prediction, Surrogate
from botui.engine.policy import Models

SMALL_SHORTFALL = 0.25  # standard deviations by which a point may be worse than its rival, and still be about as good
CLEAR_LEAD = 0.5  # standard deviations of lead, at which the two terms of EI are about equal: z Φ(z) = φ(z)


class Expectation(NamedTuple):
    """What the surrogates expect of a proposal, compared with its rival: the trial that it is to beat."""

    winner: Literal["mean", "uncertainty", "requirement"]  # what spoke for the proposal
    outcome: str  # the metric that decided
    predicted: Prediction  # that metric at two points: the proposal, and the rival
    rival: int  # the rival's row among the trials
    chances: dict[str, float]  # for each required outcome, the probability that the proposal meets its requirements


def expectation(models: Models, point: Array) -> Expectation:
    """Explain the proposal whose features are `point`, by the models that chose it."""
    problem, incumbents = models.problem, models.incumbents
    chances = {
        name: float(models.surrogates[name].chance(outcome, point[None])[0])
        for name, outcome in problem.outcomes.items()
        if outcome.requirements and name in models.surrogates
    }
    is_for_requirement = False
    if problem.objective and not incumbents.required:
        outcome, rival = problem.objective, _best_fitted_trial(models, problem.objective)
    elif len(incumbents.objectives) == 1:
        outcome, rival = incumbents.objectives[0], _best_fitted_trial(models, incumbents.objectives[0])
    elif incumbents.objectives:
        outcome, rival = _deciding_objective_and_rival(models, point)
    else:
        is_for_requirement = True
        outcome = min(incumbents.required, key=lambda required: chances[required.metric])
        rival = int(incumbents.leaders[0])

    surrogate = models.surrogates[outcome.metric]
    point_and_rival = np.vstack([point, models.x[rival]])
    predicted = surrogate.predict(point_and_rival)
    if is_for_requirement:
        return Expectation("requirement", outcome.metric, predicted, rival, chances)
    exploits = _is_exploitation(outcome, surrogate, point_and_rival, incumbents.contenders(outcome.metric))
    return Expectation("mean" if exploits else "uncertainty", outcome.metric, predicted, rival, chances)


def _best_fitted_trial(models: Models, objective: Outcome) -> int:
    """The row of an objective's incumbent: the contending trial with the best posterior mean."""
    surrogate = models.surrogates[objective.metric]
    contenders = models.incumbents.contenders(objective.metric)
    losses = _warped_losses(objective, surrogate, surrogate.gp.mean(surrogate.x[contenders]))
    return int(models.observations.rows(objective.metric)[contenders[losses.argmin()]])


def _deciding_objective_and_rival(models: Models, point: Array) -> tuple[Outcome, int]:
    """The objective and the trial of the Pareto front that best explain a proposal with several objectives.

    The trial is the one that comes nearest to dominating the best that the point's bands allow. The objective is the
    one in which the point could gain most on that trial.
    """
    incumbents = models.incumbents
    if not len(incumbents.front):
        return incumbents.objectives[0], _best_fitted_trial(models, incumbents.objectives[0])
    best_cases = []
    for objective in incumbents.objectives:
        band = models.surrogates[objective.metric].predict(point[None])
        ends = np.append(band.low, band.high)
        results = ends if objective.target is None else np.clip([objective.target], *ends)
        best_cases.append(objective.losses(results).min())
    front = incumbents.losses[incumbents.front]
    gains = np.nan_to_num((front - best_cases) / (incumbents.reference - front.min(axis=0)))
    nearest = gains.max(axis=1).argmin()
    return incumbents.objectives[int(gains[nearest].argmax())], int(incumbents.front[nearest])


def _is_exploitation(objective: Outcome, surrogate: Surrogate, point_and_rival: Array, contenders: Rows) -> bool:
    """Whether a point's mean speaks for it against its rival, and not its uncertainty.

    A point whose σ is wider than the spread of the `contenders` is all but unknown, so it needs a lead that makes most
    of its expected improvement. Any other must fall short of the rival by little beside that spread. It must also
    either fall short by little beside its σ, or have a band so narrow that there is nothing to explore.
    """
    means, sds = surrogate.gp.predict(np.vstack([point_and_rival, surrogate.x[contenders]]))
    losses = _warped_losses(objective, surrogate, means)
    shortfall = losses[0] - losses[1]
    sd, spread = sds[0], losses[2:].std()
    if sd > spread:
        return bool(-shortfall > CLEAR_LEAD * sd)
    has_narrow_band = 2 * BAND_SDS * sd < spread
    return bool(shortfall < SMALL_SHORTFALL * spread and (shortfall < SMALL_SHORTFALL * sd or has_narrow_band))


def _warped_losses(objective: Outcome, surrogate: Surrogate, means: Array) -> Array:
    """A process's means as losses of the objective: as they are, or as distances from its warped target."""
    return means if objective.target is None else np.abs(means - surrogate.warp.losses(np.array(objective.target)))

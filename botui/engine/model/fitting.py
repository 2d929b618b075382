"""From an outcome's results to its surrogate: fit the hyperparameters and the noise, and condition on every result.

How each outcome is modelled, by its role and by the values that it takes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.goals import Outcome
from botui.engine.model import noise
from botui.engine.model.classifier import fit_classifier
from botui.engine.model.gp import GP, InducingPoints, subsample
from botui.engine.model.hyperparameters import GRAIN, MAX_STEPS, NOISE, SHIFT, Data, Fit, most_probable, prior
from botui.engine.model.kernels import Levels, Likeness
from botui.engine.model.regression import Regression, Settings
from botui.engine.model.surrogate import Surrogate, checksum_of, in_no_order
from botui.engine.model.warp import Probit, from_best
from botui.engine.problem import Problem
from botui.engine.space.descriptors import relevance
from botui.engine.space.encoding import Encoding

NO_WARP = 1e6  # times the largest regret: with such a shift, the logarithm is a straight line
ROUGH_STEPS = 5  # of the fit by names alone, against which descriptors are judged


@dataclass(frozen=True)
class Recipe:
    """How an outcome is modelled."""

    sign: int = 1  # -1 if its high values are the good ones
    levels: tuple[float, float] | None = None  # its lower and higher value, if it takes only two
    quantile: float = 0.5  # of the losses: the prior mean under which θ is fitted
    warped: bool = True
    noisy: bool | None = None  # whether results vary from run to run, if that is known
    steps: int = MAX_STEPS  # of a refit to a subsample, whose θ one more result hardly moves


class Inputs(NamedTuple):
    """What decides a fit. Each array has a row for each result."""

    x: Array
    results: Array
    reachable: Mask  # a large study is modelled in most detail around the best of these
    worse: Array  # the results, with any guesses one σ worse. Guesses count in full for θ, and with their doubt after
    recipe: Recipe
    warm: tuple[float, ...] = ()

    def of_rows(self, rows: Mask) -> "Inputs":
        return Inputs(self.x[rows], self.results[rows], self.reachable[rows], self.worse[rows], self.recipe)

    def equals(self, other: "Inputs") -> bool:
        return self[4:] == other[4:] and all(map(np.array_equal, self[:4], other[:4]))


def fit_surrogate(features: Encoding, inputs: Inputs) -> Surrogate:
    if not (levels := inputs.recipe.levels):
        return _regression(features, inputs)
    sign = inputs.recipe.sign
    warp = Probit(sign, centre=levels[sign < 0], scale=levels[1] - levels[0])
    return fit_classifier(features, inputs.x, inputs.results, warp, inputs.warm)


def _regression(features: Encoding, inputs: Inputs) -> Regression:
    """The warp is centred on the best result that no replicate contradicts, and its like there are trusted."""
    x, results, reachable, worse, recipe, warm = inputs
    settings, order = Settings.among(x), in_no_order(x, results)
    medians = settings.upper_medians(recipe.sign * results)
    warp = from_best(recipe.sign, recipe.sign * medians)
    regrets = warp.losses(results)
    is_trusted = (settings.of_row == medians.argmin()) & (np.abs(regrets) < 1)

    best = np.lexsort([medians[settings.of_row[order]], ~reachable[order]])[0]
    sample = order[subsample(x[order], features.categorical, int(best))]
    # Replicates say nothing of θ unless some differ, and equal ones would reward an ever smaller n² and s².
    judged = sample if recipe.noisy else sample[np.sort(np.unique(settings.of_row[sample], return_index=True)[1])]
    data = _data(features, x[judged], regrets[judged], recipe)
    if features.described:
        data = _data(features, data.x, data.regrets, recipe, _likenesses(features, data))
    is_outlier = np.zeros(len(x), bool)
    fit, is_outlier[judged], warm = _fit(data, is_trusted[judged], warm, recipe, is_subsample=len(sample) < len(x))
    if is_outlier.any():
        fit = Fit(data.without(is_outlier[judged]), fit.theta)
    fitted = judged[~is_outlier[judged]]
    if len(others := np.setdiff1d(order, judged)):
        known = int(is_outlier.sum() * len(x) / len(judged))
        is_outlier[others] = noise.are_outliers(fit, x[others], regrets[others], known, len(x)) & ~is_trusted[others]

    if data.regrets.any():
        warp = replace(warp, shift=fit.shift, worst=float(regrets[~is_outlier].max()))
    gp, losses = fit.gp, warp.losses(results)
    variances = (warp.losses(worse) - losses) ** 2
    variances[is_outlier] = (losses[is_outlier] - gp.mean(x[is_outlier])) ** 2
    if len(sample) < len(x):
        inducing = InducingPoints(gp, x[sample])
        gp = inducing.posterior(inducing.evidence(x[order], losses[order], variances[order]))
    elif len(fitted) < len(x) or variances.any():
        gp = GP.prior(gp.kernel, gp.noise, gp.prior_mean).given(x[order], losses[order], variances[order])
    return Regression(
        gp.with_prior(*fit.likeliest_prior()),
        warp,
        x,
        results,
        sample,
        warm=warm,
        features=features,
        settings=settings,
        fit=fit,
        fitted=fitted,
        order=order,
        own_variances=variances,
        is_outlier=is_outlier,
        is_trusted=settings.of_row == medians.argmin(),
        is_exact=recipe.noisy is False,
        refit=lambda rows: _regression(features, inputs.of_rows(rows)),
    )


def _data(features: Encoding, x: Array, regrets: Array, recipe: Recipe, likenesses: tuple[Likeness, ...] = ()) -> Data:
    described = {each.column: features.described[each.column].shape for each in likenesses}
    stepped = tuple(map(Levels, np.flatnonzero(features.stepped).tolist()))
    beliefs = prior(features.categorical, features.coarse, described, len(stepped))
    # Only replicates tell grain from noise. Short of proof either way, it counts as noise, which is the safer error.
    if recipe.noisy is False:
        beliefs = beliefs.least(NOISE)
    elif not recipe.noisy or len(Settings.among(x).keys) == len(x):
        beliefs = beliefs.least(GRAIN)
    if not recipe.warped:
        log_shift = round(np.log(NO_WARP * (regrets.max() or 1)))
        beliefs = beliefs.bounded(SHIFT, log_shift, log_shift)
    return Data(x, regrets, features.categorical, recipe.quantile, beliefs, (*likenesses, *stepped))


def _likenesses(features: Encoding, data: Data) -> tuple[Likeness, ...]:
    """For each described choice: in all its descriptors, and in those that explain what its names leave open."""
    by_names = most_probable(Fit(replace(data, quantile=0.5), data.prior.start), ROUGH_STEPS)
    gp, found = by_names.gp, []
    covariance = (gp.kernel(data.x, data.x) + gp.noise * np.eye(len(data.x))) / gp.kernel.variance
    for each in features.described.values():
        found += [each.overall, each.weighted(relevance(each.values(data.x), by_names.losses, covariance))]
    return tuple(found)


def _fit(
    data: Data, trusted: Mask, warm: tuple[float, ...], recipe: Recipe, is_subsample: bool
) -> tuple[Fit, Mask, tuple[float, ...]]:
    """The fit, the outliers and the next start. It starts from the last θ, and the same data are not fitted twice."""
    prior, checksum = data.prior, checksum_of(data.x, data.regrets, data.unlikeness)
    is_warm = len(warm) == 1 + len(prior.mean)
    fit = Fit(data, np.clip(warm[1:] if is_warm else prior.mean, prior.low, prior.high))
    if is_warm and warm[0] == checksum:
        return fit, noise.outliers(fit, trusted), warm
    fit, is_outlier = noise.robust_fit(fit, trusted, recipe.steps if is_warm and is_subsample else MAX_STEPS)
    return fit, is_outlier, (checksum, *fit.theta.tolist())


FAILURES = Recipe(levels=(0.0, 1.0))
COSTS = Recipe(warped=False)


def recipe_for(problem: Problem, outcome: Outcome, quantile: float) -> Recipe:
    """The warp compresses the bad results, or where neither way is better, the longer tail."""
    results = problem.observations.results(outcome.metric)
    if levels := _two_levels(outcome, results):
        return Recipe(1 if np.less_equal(*outcome.losses(np.array(levels))) else -1, levels)
    steps = -(-MAX_STEPS // len(problem.outcomes))  # the outcomes share the work of a large refit
    recipe = Recipe(outcome.sign, quantile=quantile, noisy=problem.noisy.get(outcome.metric), steps=steps)
    if outcome.direction:
        return recipe
    least, median, greatest = np.quantile(results / 2, [0, 0.5, 1])
    return replace(recipe, sign=1 if greatest - median >= median - least else -1, quantile=0.5)


def _two_levels(outcome: Outcome, results: Array) -> tuple[float, float] | None:
    """The values of an outcome that passes or fails: 0 and 1, or any two that recur and that a requirement parts."""
    values = np.unique(results)
    levels = np.array([0.0, 1.0]) if np.isin(values, [0, 1]).all() else values
    if len(levels) != 2:
        return None
    is_parted, recurs = outcome.meets(levels).sum() == 1, len(results) > len(values)
    is_binary = levels is not values and (is_parted or (len(values) == 2 and recurs))
    return (float(levels[0]), float(levels[1])) if is_binary or (is_parted and recurs) else None

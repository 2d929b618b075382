"""Finding outliers: results that the others cannot explain, and that get a noise variance of their own.

This is the relevance pursuit of Ament et al. (2024). Results are set aside one at a time, the least likely first, and
the set that makes all the results most probable is kept. Under the prior, an outlier is rare and may be of any size.

A result that is better than expected may be the edge of a narrow optimum. So it is an outlier only if a replicate
contradicts it, which leaves its regret below 0.
"""

import math

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.hyperparameters import Fit, TrainingData, most_probable
from botui.engine.model.warp import log_warped
from botui.engine.numerics import constant_part, whitener

OUTLIER_PENALTY = 6.0  # minus the log of the prior odds that a study has an outlier of about one given size
MAX_OUTLIER_SHARE = 0.25  # of the results, not counting those that are tied for the worst
MIN_ORDINARY_RESULTS = 5  # distinct results; with no more than this, nothing shows what is ordinary


def robust_fit(start: Fit, trusted: Mask, steps: int) -> tuple[Fit, Mask]:
    """Fit θ and find the outliers together, and return all the data under that θ, and which rows are outliers.

    A model that is fitted with an outlier takes it for noise or detail. So outliers are sought under the `start` and
    again under each better fit. No `trusted` row is an outlier, and each fit takes at most `steps` Newton steps.
    """
    data = start.data
    best = most_probable(start, steps)
    least_cost = _total_cost(best, data, np.zeros(len(data.x), bool))
    judge = start
    tried_sets = set()
    while True:
        is_outlier = find_outliers(judge, trusted)
        if is_outlier.any() and is_outlier.tobytes() not in tried_sets:
            tried_sets.add(is_outlier.tobytes())
            rival = most_probable(Fit(data.without(is_outlier), judge.theta), steps)
            cost = _total_cost(rival, data, is_outlier)
            if cost < least_cost:
                best, least_cost = Fit(data, rival.theta), cost
        if judge is best:
            return best, is_outlier
        judge = best


def find_outliers(fit: Fit, trusted: Mask) -> Mask:
    """The most probable set of outliers among a fit's results, under its hyperparameters.

    The `trusted` rows take no part: they are not outliers, and they make no outliers of their neighbours.
    """
    is_outlier = np.zeros(len(trusted), bool)
    rows = np.flatnonzero(~trusted)
    regrets = fit.data.regrets[rows]
    if len(np.unique(regrets)) > MIN_ORDINARY_RESULTS:
        pursuits = [_pursue(fit, rows, start=np.zeros(len(rows), bool))]
        # Results that tie for the worst, as a penalty's do, vouch for one another if they are judged singly.
        is_worst = regrets == regrets.max()
        if is_worst.sum() > 1:
            pursuits.append(_pursue(fit, rows, start=is_worst))
        _, is_outlier[rows] = min(pursuits, key=lambda pursuit: pursuit[0])
    return is_outlier


def find_outliers_outside(fit: Fit, x: Array, regrets: Array, known: int, total: int) -> Mask:
    """Which of some results that had no part in a fit are outliers, if about `known` of the study's `total` are."""
    mean, sd = fit.gp.predict(x)
    variance = sd**2 + fit.gp.noise
    misses = log_warped(regrets, fit.shift) - mean
    log_density = -(misses**2 / variance + np.log(2 * np.pi * variance)) / 2 - np.log(regrets.clip(0) + fit.shift)
    return (_log_odds(regrets, log_density, known, total) > 0) & ((misses > 0) | (regrets < 0))


def outlier_log_odds(fit: Fit) -> Array:
    """The log odds that each of a fit's results is an outlier, judged by all the other results."""
    data, count = fit.data, len(fit.losses)
    if count <= MIN_ORDINARY_RESULTS:
        return np.full(count, -np.inf)
    log_density = _leave_one_out_log_density(_precision_without_mean(fit.whitener), fit.detrended, count)
    return _log_odds(data.regrets, log_density - np.log(data.positive_regrets + fit.shift), 0, count)


def _log_odds(regrets: Array, log_density: Array, known: Rows | int, total: int) -> Array:
    """The log odds that each result is an outlier, when `known` others among a `total` of results are outliers.

    `log_density` is each result's log density if it is ordinary.
    """
    return np.log((known + 1) / (total - known)) - OUTLIER_PENALTY - np.log1p(np.abs(regrets)) - log_density


def _pursue(fit: Fit, rows: Rows, start: Mask) -> tuple[float, Mask]:
    """Set aside more and more of some `rows`, beginning with `start`, and return the least cost and its outliers.

    The greedy path goes on past the first rise in cost, since many outliers hide one another.
    """
    data, total, known = fit.data, len(rows), int(start.sum())
    rest = rows[~start]
    whiten = whitener(fit.covariance[np.ix_(rest, rest)])
    precision = _precision_without_mean(whiten)
    losses = fit.detrended[rest] - np.median(fit.detrended[rest])
    regrets = data.regrets[rest]
    log_jacobians = -np.log(data.positive_regrets[rest] + fit.shift)

    variance = float(np.maximum(losses @ precision @ losses / len(rest), np.finfo(float).tiny))
    log_likelihood = np.log(whiten.diagonal()).sum() - len(rest) * np.log(2 * np.pi * np.e * variance) / 2
    costs = [_cost_of_outliers(data.regrets[rows[start]], total) - log_likelihood - log_jacobians.sum()]

    path: list[int] = []
    for _ in range(min(round(MAX_OUTLIER_SHARE * len(rest)), len(np.unique(regrets)) - MIN_ORDINARY_RESULTS)):
        log_density = _leave_one_out_log_density(precision, losses, len(rest) - len(path)) + log_jacobians
        odds = _log_odds(regrets, log_density, known + len(path), total)
        odds[path] = -np.inf
        odds[(precision @ losses < 0) & (regrets >= 0)] = -np.inf  # better than expected, and not contradicted
        row = int(np.fmax(odds, -np.inf).argmax())
        path.append(row)
        costs.append(costs[-1] - odds[row])
        precision = precision - np.outer(precision[row], precision[row] / precision[row, row])  # without that row
        losses[row] = 0.0

    length = int(np.fmin(costs, np.inf).argmin())
    is_outlier = start.copy()
    is_outlier[np.flatnonzero(~start)[path[:length]]] = True
    return costs[length], is_outlier


def _precision_without_mean(whiten: Array) -> Array:
    """The inverse covariance that goes with a whitener, for values whose mean is not known."""
    whiten = whiten - constant_part(whiten)
    return whiten.T @ whiten


def _leave_one_out_log_density(precision: Array, losses: Array, count: int) -> Array:
    """The log density of each of `count` losses given the rest. It is Student's t, since the variance is not known."""
    weights, diagonal = precision @ losses, precision.diagonal()
    freedom = count - 2
    misfit = max(float(weights @ losses), np.finfo(float).tiny)
    share_left = np.maximum(1 - weights**2 / diagonal / misfit, np.finfo(float).eps)
    constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    return constant + (np.log(diagonal / (np.pi * misfit)) + freedom * np.log(share_left)) / 2


def _total_cost(fit: Fit, data: TrainingData, is_outlier: Mask) -> float:
    """Minus the log probability of all the `data`, given a `fit` to those that are not outliers."""
    of_outliers = _cost_of_outliers(data.regrets[is_outlier], len(is_outlier))
    return float(fit.cost) + len(fit.losses) * math.log(2 * math.pi * math.e) / 2 + of_outliers


def _cost_of_outliers(regrets: Array, total: int) -> float:
    """Minus the log prior odds that a `total` of results includes outliers with these regrets."""
    return -float(_log_odds(regrets, np.zeros(len(regrets)), np.arange(len(regrets)), total).sum())

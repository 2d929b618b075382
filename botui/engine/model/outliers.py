"""The noise model: Gaussian noise for most results, and a variance of its own for each outlier.

This is the relevance pursuit of Ament et al. (2024). Results are set apart one at a time, the least likely first, and
the set that makes all the results most probable is kept. Beforehand an outlier is rare, and may be of any size.

A result that is better than expected may be the edge of a narrow optimum. So it is an outlier only if a replicate
contradicts it, which leaves its regret below 0.
"""

import math

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.hyperparameters import Data, Fit, most_probable
from botui.engine.model.warp import log_warped
from botui.engine.numerics import whitener

RARITY = 6.0  # minus the log of the prior odds that a study has an outlier of about one given size
MAX_OUTLIERS = 0.25  # as a share of the results, not counting those that are tied for the worst
FEWEST_ORDINARY = 5  # different results, short of which nothing shows what is ordinary


def robust_fit(start: Fit, trusted: Mask, steps: int) -> tuple[Fit, Mask]:
    """All the data under the most probable hyperparameters, and the outliers that those were fitted without.

    Fitted with an outlier, a model takes it for noise or detail. So outliers are sought both before and after a fit.
    No `trusted` row is one.
    """
    judge, data, best = start, start.data, most_probable(start, steps)
    least_cost, tried = _total_cost(best, data, np.zeros(len(data.x), bool)), set()
    while True:
        is_outlier = outliers(judge, trusted)
        if is_outlier.any() and is_outlier.tobytes() not in tried:
            tried.add(is_outlier.tobytes())
            rival = most_probable(Fit(data.without(is_outlier), judge.theta), steps)
            if (cost := _total_cost(rival, data, is_outlier)) < least_cost:
                best, least_cost = Fit(data, rival.theta), cost
        if judge is best:
            return best, is_outlier
        judge = best


def outliers(fit: Fit, trusted: Mask) -> Mask:
    """The most probable set of outliers under one fit's hyperparameters.

    The `trusted` rows take no part: they are no outliers, and make none of their neighbours.
    Results that are tied for the worst, as those of a penalty are, vouch for one another if they are judged singly.
    So the pursuit also starts from all of them at once.
    """
    found, rows = np.zeros(len(trusted), bool), np.flatnonzero(~trusted)
    if len(np.unique(fit.data.regrets[rows])) > FEWEST_ORDINARY:
        is_worst = fit.data.regrets[rows] == fit.data.regrets[rows].max()
        starts = [found[rows], *[is_worst] * bool(is_worst.sum() > 1)]
        found[rows] = min((_pursued(fit, rows, start) for start in starts), key=lambda each: each[0])[1]
    return found


def are_outliers(fit: Fit, x: Array, regrets: Array, known: int, total: int) -> Mask:
    """For results that had no part in a fit, in a study of `total` that has about `known` outliers."""
    mean, sd = fit.gp.predict(x)
    variance = sd**2 + fit.gp.noise
    misses = log_warped(regrets, fit.shift) - mean
    log_density = -(misses**2 / variance + np.log(2 * np.pi * variance)) / 2 - np.log(regrets.clip(0) + fit.shift)
    return (log_odds(regrets, log_density, known, total) > 0) & ((misses > 0) | (regrets < 0))


def log_odds(regrets: Array, log_density: Array, known: Rows | int, total: int) -> Array:
    """The log odds that each result is an outlier, when `known` of `total` other results are outliers.

    `log_density` is each result's log density if it is ordinary.
    """
    return np.log((known + 1) / (total - known)) - RARITY - np.log1p(np.abs(regrets)) - log_density


def log_odds_of_each(fit: Fit) -> Array:
    """The log odds that each of a fit's results is an outlier, judged by all the other results."""
    data, count = fit.data, len(fit.losses)
    if count <= FEWEST_ORDINARY:
        return np.full(count, -np.inf)
    density = _left_out(_precision(fit.whitener), fit.losses, count)
    return log_odds(data.regrets, density - np.log(data.lifted + fit.shift), 0, count)


def _pursued(fit: Fit, rows: Rows, start: Mask) -> tuple[float, Mask]:
    """Among some rows, the best set on the greedy path from `start`, and its cost.

    The path goes on past the first rise in cost, since many outliers hide one another.
    """
    data, total, known, rest = fit.data, len(rows), int(start.sum()), rows[~start]
    whiten = whitener(fit.covariance[np.ix_(rest, rest)])
    precision, losses = _precision(whiten), fit.losses[rest] - np.median(fit.losses[rest])
    regrets, log_slopes = data.regrets[rest], -np.log(data.lifted[rest] + fit.shift)
    variance = float(np.maximum(losses @ precision @ losses / len(rest), np.finfo(float).tiny))
    log_likelihood = np.log(whiten.diagonal()).sum() - len(rest) * np.log(2 * np.pi * np.e * variance) / 2
    costs = [_cost_of_outliers(data.regrets[rows[start]], total) - log_likelihood - log_slopes.sum()]
    path: list[int] = []
    for left in len(rest) - np.arange(min(round(MAX_OUTLIERS * len(rest)), len(np.unique(regrets)) - FEWEST_ORDINARY)):
        odds = log_odds(regrets, _left_out(precision, losses, int(left)) + log_slopes, known + len(path), total)
        odds[path] = -np.inf
        odds[(precision @ losses < 0) & (regrets >= 0)] = -np.inf
        row = int(np.fmax(odds, -np.inf).argmax())
        path.append(row)
        costs.append(costs[-1] - odds[row])
        precision = precision - np.outer(precision[row], precision[row] / precision[row, row])
        losses[row] = 0.0
    found, length = start.copy(), int(np.fmin(costs, np.inf).argmin())
    found[np.flatnonzero(~start)[path[:length]]] = True
    return costs[length], found


def _precision(whiten: Array) -> Array:
    """The inverse covariance that goes with a whitener, where the mean is not known."""
    ones = whiten.sum(axis=1)
    whiten = whiten - np.outer(ones, ones @ whiten) / (ones @ ones)
    return whiten.T @ whiten


def _left_out(precision: Array, losses: Array, count: int) -> Array:
    """The log density of each of `count` losses given the rest. It is Student's t, since the variance is not known."""
    weights, diagonal, freedom = precision @ losses, precision.diagonal(), count - 2
    misfit = max(float(weights @ losses), np.finfo(float).tiny)
    share_left = np.maximum(1 - weights**2 / diagonal / misfit, np.finfo(float).eps)
    constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    return constant + (np.log(diagonal / (np.pi * misfit)) + freedom * np.log(share_left)) / 2


def _total_cost(fit: Fit, data: Data, is_outlier: Mask) -> float:
    """Minus the log probability of all the `data`, given a fit to those that are not outliers."""
    of_outliers = _cost_of_outliers(data.regrets[is_outlier], len(is_outlier))
    return float(fit.cost) + len(fit.losses) * math.log(2 * math.pi * math.e) / 2 + of_outliers


def _cost_of_outliers(regrets: Array, total: int) -> float:
    return -float(log_odds(regrets, np.zeros(len(regrets)), np.arange(len(regrets)), total).sum())

"""Finding conditions that nobody declared: parameters with no effect, such as an SVM's degree under an RBF kernel.

Two trials that differ and yet give exactly equal results suggest that the parameters in which they differ are inactive,
either everywhere or under an option that both share. Such a rule is kept if it makes the results more probable, by the
marginal likelihood of a plain Gaussian process on their ranks.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine.model.gp import GP, MAX_EXACT
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.priors import RANGE_LENGTH_SCALE
from botui.engine.numerics import row_keys
from botui.engine.problem import Problem
from botui.engine.space.features import EVERYWHERE, Features, InactiveRule, where_inactive

MAX_TESTED = 24  # sets of rules, and likewise pairs of settings that share one result


def with_inactive_rules(features: Features, problem: Problem) -> Features:
    """The features, with the rules for inactive parameters that the problem's latest results support.

    Only results that repeat exactly can show a parameter to be inactive, so a noisy problem gets no rules.
    """
    observations = problem.observations
    losses = np.column_stack(
        [outcome.losses(observations.outcomes[name]) for name, outcome in problem.outcomes.items()]
    )
    rows = np.flatnonzero(~np.isnan(losses).any(axis=1) & ~observations.stopped)[-MAX_EXACT:]
    has_ties = len(np.unique(losses[rows, 0])) < len(rows)
    if any(problem.noisy.values()) or not has_ties:
        return features
    x = features.encode({name: column[rows] for name, column in observations.settings.items()})
    x, firsts = np.unique(x, axis=0, return_index=True)
    rules = _most_probable_rules(x, losses[rows[firsts]], features.categorical, features.neutral)
    return replace(features, inactive=rules)


def _most_probable_rules(x: Array, losses: Array, categorical: Mask, neutral: Array) -> frozenset[InactiveRule]:
    """The best set of rules that a greedy search finds, for distinct settings `x` and their `losses` in each outcome.

    Under a rule, an inactive feature takes its `neutral` value.
    """
    rules: frozenset[InactiveRule] = frozenset()
    levels, ranks, counts = np.unique(losses, axis=0, return_inverse=True, return_counts=True)
    ranks = ranks.ravel()
    halves = np.unique(levels[:, 0] / 2)  # so that no difference overflows
    if len(halves) <= 2:  # passes and fails tie in any case
        return rules

    d = x.shape[1]
    kernel = Kernel(matern52, np.eye(d) / (d * (2 * RANGE_LENGTH_SCALE) ** 2), 1.0, categorical)
    noise = (np.diff(halves).min() / np.ptp(halves)) ** 2  # coarse results tie by chance, so their ties count less
    prior = GP.prior(kernel, noise)
    y = np.log(ranks / len(counts) + 0.1)  # this spreads out the good results, as the warp does

    def log_posterior(rules: frozenset[InactiveRule]) -> float:
        """The log posterior of a set of rules, up to a constant. It is −∞ if they merge unequal results."""
        merged = np.where(where_inactive(rules, x), neutral, x)
        if len(np.unique(row_keys(merged))) < len(np.unique(row_keys(np.column_stack([merged, y])))):
            return -np.inf
        gp = prior.given(merged, y - y.mean())
        log_likelihood = np.log(gp.whitener.diagonal()).sum() - len(x) * np.log(gp.residuals @ gp.residuals) / 2
        return float(log_likelihood - len(rules) * np.log(d * (1 + categorical.sum())))  # each rule is equally likely

    # Ties for the worst result are left out. They are more likely on a plateau, where every parameter seems inactive.
    tied_ranks = np.flatnonzero(counts[:-1] > 1)
    ties = [pair for rank in tied_ranks for pair in islice(combinations(x[ranks == rank], 2), MAX_TESTED)]
    scores = {rules: log_posterior(rules)} if ties else {}
    for pair in sorted(ties, key=lambda pair: np.sum(pair[0] != pair[1])):  # the most alike first
        if len(scores) > MAX_TESTED:
            break
        rivals = {rules | more for more in _rules_that_merge(np.array(pair), rules, categorical)} - scores.keys()
        scores |= {rival: log_posterior(rival) for rival in sorted(rivals, key=sorted)}
        rules = max(scores, key=scores.__getitem__)
    return rules


def _rules_that_merge(
    pair: Array, rules: frozenset[InactiveRule], categorical: Mask
) -> Iterator[frozenset[InactiveRule]]:
    """Yield each set of further rules which, added to `rules`, would make a `pair` of settings the same."""
    differs = (pair[0] != pair[1]) & ~where_inactive(rules, pair).all(axis=0)
    if differs.any():
        shared_options = np.flatnonzero(categorical & (pair[0] == pair[1])).tolist()
        for parent, option in [(EVERYWHERE, 0.0), *((parent, float(pair[0, parent])) for parent in shared_options)]:
            yield frozenset(InactiveRule(column, parent, option) for column in np.flatnonzero(differs).tolist())

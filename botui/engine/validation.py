"""Cross-validation: each result against its prediction from the others, and what that says of the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine import sparse
from botui.engine.surrogate import Prediction, Surrogate

Grade: TypeAlias = Literal["too early", "constant", "poor", "rough", "overconfident", "good"]

FEWEST = 6  # results below which neither a check nor an importance means anything
FOLDS = 5  # for a sparse posterior, where leaving out one at a time is not numerically safe
TREND, DETAIL = 0.4, 0.8  # the rank correlations from which a model has the one, and the other too
COVERED = 0.8  # the least share of results that an honest band holds


@dataclass(frozen=True)
class Validation:
    results: Array
    predicted: Prediction  # its band includes the noise
    outliers: int = 0  # how many of the results the model leaves out

    @property
    def misses(self) -> Array:
        return np.abs(self.results - self.predicted.mean)

    @property
    def inside(self) -> Mask:
        """Which results fall in their ±2σ band."""
        return (self.predicted.low <= self.results) & (self.results <= self.predicted.high)

    @cached_property
    def grade(self) -> Grade:
        if len(self.results) < FEWEST:
            return "too early"
        if self.results.min() == self.results.max():
            return "constant"
        agreement = _rank_correlation(self.results, self.predicted.mean)
        if agreement < DETAIL:
            return "poor" if agreement < TREND else "rough"
        return "good" if self.inside.mean() >= COVERED else "overconfident"

    def stands_out(self, gain: float, noisy: bool) -> bool:
        """Whether a measured gain is more than noise could give.

        A model can explain pure noise as a very rough exact function, so its bands are not taken at their word. The
        gain must pass what predictions typically miss by, and by more the less they explain. If they explain little of
        results that are known to be `noisy`, no gain counts: one cold start could make it.
        """
        if len(self.results) < FEWEST:
            return False
        unit = np.abs(self.results).max() or 1.0  # so that no square overflows
        unexplained = np.mean(np.minimum(self.misses / unit, 1e100) ** 2) / ((self.results / unit).var() or 1.0)
        if unexplained < 0.3:
            typical_misses = 3
        elif unexplained <= 0.6:
            typical_misses = 8
        elif not noisy:
            typical_misses = 25
        else:
            return False
        return bool(gain > typical_misses * np.median(self.misses))


def cross_validate(surrogate: Surrogate) -> Validation:
    """The hyperparameters stay as they were fitted to all results."""
    gp, x, kept = surrogate.gp, surrogate.x, surrogate.kept
    losses, moments = surrogate.warp.losses(surrogate.results), np.zeros((2, len(x)))
    held_out = [(np.setdiff1d(np.arange(len(x)), kept), gp)]  # the posterior has not seen the outliers
    if len(surrogate.sample) == len(kept):  # an exact posterior
        moments[:, kept] = gp.leave_one_out(losses[kept])
    else:
        inducing, folds = sparse.InducingPoints(gp, gp.x), np.array_split(kept, FOLDS)
        evidence = np.array([inducing.evidence(x[rows], losses[rows]) for rows in folds])
        for index, rows in enumerate(folds):
            held_out.append((rows, inducing.posterior(np.delete(evidence, index, axis=0).sum(axis=0))))
    for rows, posterior in held_out:
        mean, sd = posterior.predict(x[rows])
        moments[:, rows] = mean, np.sqrt(sd**2 + gp.noise)
    return Validation(surrogate.results, surrogate.predict_results(*moments), len(x) - len(kept))


def _rank_correlation(a: Array, b: Array) -> float:
    """Spearman's. Equal values share their mean rank."""
    ranks = [np.searchsorted(np.sort(each), each) + np.searchsorted(np.sort(each), each, "right") for each in (a, b)]
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0

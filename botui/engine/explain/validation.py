"""How a study's results lie in its search region, as judged by blind guesses from all over that.

Cross-validation: each result against its prediction from the others, and what that says of the model.

A search crowds its trials around the best, where each is easily told from its neighbours. So the model is judged at
blind guesses from all over the search region, and a result counts for as many of them as lie nearest to it.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.classifier import Classifier
from botui.engine.model.gp import GP, InducingPoints
from botui.engine.model.kernels import Kernel
from botui.engine.model.regression import Regression
from botui.engine.model.surrogate import FOLDS, Bounds, Estimate, Prediction, Surrogate
from botui.engine.numerics import blocks, numerics

MIN_RESULTS_PER_OPTION = 5  # results of an option, below which it has hardly been tried


@dataclass(frozen=True)
class Coverage:
    settings: int  # how many different ones have a result
    weights: Array  # each result's share of the guesses: those nearest to it, divided among replicates
    untried: float  # the share of the guesses that have no result
    hardly_tried: Array  # for each parameter, the share that are untried and whose option has few results

    @classmethod
    def of(cls, x: Array, uniform_sample: Array, kernel: Kernel) -> "Coverage":
        categorical, metric = kernel.categorical, _even(kernel)
        if not len(x):
            return cls(0, np.zeros(0), 1.0, categorical.astype(float))
        places, place_of, counts = np.unique(x, axis=0, return_inverse=True, return_counts=True)
        distances = (metric.squared_distances(uniform_sample[rows], places) for rows in blocks(len(uniform_sample)))
        nearest = np.concatenate([each.argmin(axis=1) for each in distances])
        shares = np.bincount(nearest, minlength=len(places)) / len(uniform_sample)
        untried, hardly_tried = ~np.isclose(uniform_sample, places[nearest]).all(axis=1), np.zeros(len(categorical))
        for column in np.flatnonzero(categorical):
            options, results = np.unique(x[:, column], return_counts=True)
            hardly_tried[column] = np.mean(
                untried & ~np.isin(uniform_sample[:, column], options[results >= MIN_RESULTS_PER_OPTION])
            )
        hardly_tried *= metric.inverse_squared_scales.diagonal()  # descriptors stand in for results, as far as they go
        return cls(len(places), (shares / counts)[place_of.ravel()], float(untried.mean()), hardly_tried)

    @property
    def effective(self) -> float:
        """How many evenly spread results these are worth: Kish's effective sample size."""
        return min(float(1 / (self.weights @ self.weights)), self.settings)


def _even(kernel: Kernel) -> Kernel:
    """With a length scale of 1 along every feature. Described options keep the shares of their names and likenesses."""
    relevances = kernel.relevances
    names = np.diag(kernel.inverse_squared_scales.diagonal() / relevances)
    likenesses = {each: weight / relevances[each.column] for each, weight in kernel.likenesses.items()}
    return replace(kernel, inverse_squared_scales=names, likenesses=likenesses)


Grade: TypeAlias = Literal["too early", "constant", "poor", "local", "patchy", "rough", "overconfident", "good"]

MIN_RESULTS = 6  # results below which neither a check nor an importance means anything
BY_CHANCE = 3  # standard errors of a correlation. Two would do, had the hyperparameters not seen every result
TREND, DETAIL = 0.5, 0.8  # the shares of the variance that a model explains once it has the one, and the other too
WIDESPREAD = 10  # results from all over the region, short of which a model is not said to predict well
COVERED = 0.8  # the least share of results that an honest band holds
BADLY = 1 / 3  # of the span of the results: a miss beyond this and beyond its band is a blunder
STRAYS = 0.01  # the share of blunders that the tail of ordinary noise may give


@dataclass(frozen=True)
class Validation:
    results: Array
    predicted: Prediction  # from the other settings' results. Its band includes the noise
    singly: Prediction  # the same with the help of a result's replicates, which shows up a typo but flatters a model
    noise: Array  # the sd of that at each result, unless results are exact and it is only detail that the model lacks
    coverage: Coverage
    uniform_sample: Prediction  # at the blind guesses
    outliers: int = 0  # how many of the results have a noise variance of their own

    @property
    def misses(self) -> Array:
        return np.abs(self.results - self.predicted.mean)

    @property
    def inside(self) -> Mask:
        """Which results fall in their ±2σ band."""
        return (self.predicted.low <= self.results) & (self.results <= self.predicted.high)

    @property
    def blunders(self) -> Mask:
        return ~self.inside & (self.misses > BADLY * np.ptp(self.results))

    @cached_property
    def grade(self) -> Grade:
        if len(self.results) < MIN_RESULTS:
            return "too early"
        if self.results.min() == self.results.max():
            return "constant"
        if not self.beats_chance:
            return "poor"
        if self.blunders.mean() > STRAYS:
            return "patchy"
        if self.unknown > 1 - TREND or self.coverage.effective < MIN_RESULTS:
            return "local"
        lacking = max(self._doubt, self._share(self.misses), self.coverage.hardly_tried.max())
        if lacking > 1 - DETAIL or self.coverage.effective < WIDESPREAD:
            return "rough"
        return "good" if self.inside.mean() >= COVERED else "overconfident"

    @cached_property
    def beats_chance(self) -> bool:
        """Whether the predictions follow the results more closely than luck would, by Fisher's z.

        By rank or by value: noise shuffles the ranks of the many results near the best, and one extreme sways values.
        """
        if self.coverage.settings < MIN_RESULTS:
            return False
        pairs = np.array([self.results, self.predicted.mean])
        agreement = max(_correlation(pairs), _correlation(np.array([_ranks(each) for each in pairs])))
        return bool(agreement > np.tanh(BY_CHANCE / np.sqrt(self.coverage.settings - 3)))

    @property
    def has_trend(self) -> bool:
        return self.grade in ("rough", "overconfident", "good")

    @property
    def unknown(self) -> float:
        """The share of the function's variance that the model lacks: by its own bands, or by its misses if more.

        Even without a miss, n evenly spread results leave about 1/n of the region that may be unlike them all.
        """
        missed = min(self._share(self.misses) - self._share(self.noise), 1) if self.beats_chance else 1
        return max(self._doubt, max(missed, 1 / self.coverage.effective) * self.coverage.untried)

    @numerics()
    def without(self, row: int) -> Estimate:
        """What the other results say of the mean at one's setting: its band, less the noise."""
        mean, low, high = astuple(self.singly.row(row))
        share = float(np.sqrt(np.fmax(1 - (self.noise[row] / self.singly.sd[row]) ** 2, 0)))
        return Estimate(mean, mean - share * (mean - low), mean + share * (high - mean))

    @cached_property
    @numerics()
    def _doubt(self) -> float:
        """The share of the variance over the region that lies within the model's bands."""
        unit = np.ptp(self.results)
        within, between = np.mean((self.uniform_sample.sd / unit) ** 2), np.var(self.uniform_sample.mean / unit)
        return float(np.nan_to_num(within / (within + between), nan=1.0))

    @numerics()
    def _share(self, errors: Array) -> float:
        """The mean square of errors over the region, as a share of the results' variance there."""
        results, errors = (each / np.ptp(self.results) for each in (self.results, errors))  # or squares could overflow
        weights = self.coverage.weights
        return float(np.nan_to_num(weights @ errors**2 / (weights @ (results - weights @ results) ** 2), nan=1.0))


def cross_validate(
    surrogate: Surrogate, uniform_sample: Array, bounds: Bounds, exact: bool, checked: Mask
) -> Validation:
    """Of the `checked` rows. `uniform_sample` has the blind guesses.

    The hyperparameters stay as they were fitted to all, unless the surrogate has refits.
    """
    gp, (singly, by_setting) = surrogate.gp, _left_out(surrogate)
    mean, sd = by_setting[:, checked]
    return Validation(
        surrogate.results[checked],
        bounds.hold(surrogate.predict_results(mean, sd)),
        bounds.hold(surrogate.predict_results(*singly[:, checked])),
        surrogate.predict_results(mean, np.full(len(mean), 0.0 if exact else np.sqrt(gp.noise))).sd,
        Coverage.of(surrogate.x[checked], uniform_sample, gp.kernel),
        bounds.hold(surrogate.predict_results(*gp.predict(uniform_sample))),
        int(checked[surrogate.outliers].sum()),
    )


def _left_out(surrogate: Surrogate) -> tuple[Array, Array]:
    """The mean and sd of each loss, noise included: given all other results, and given those of other settings."""
    if isinstance(surrogate, Classifier):
        return surrogate.left_out, surrogate.left_out
    gp, x, is_exact = surrogate.gp, surrogate.x, len(surrogate.sample) == len(surrogate.x)
    order, variances = np.arange(len(x)), np.zeros(len(x))
    if isinstance(surrogate, Regression):
        order, variances = surrogate.order, surrogate.own_variances
    losses, singly, held_out = surrogate.warp.losses(surrogate.results), np.zeros((2, len(x))), []
    if is_exact:
        singly[:, order] = gp.leave_one_out(losses[order])
    else:  # for a sparse posterior, leaving out one at a time is not numerically safe
        inducing, folds = InducingPoints(gp, gp.x), np.array_split(order, FOLDS)
        evidence = np.array([inducing.evidence(x[rows], losses[rows], variances[rows]) for rows in folds])
        for index, rows in enumerate(folds):
            held_out.append((rows, inducing.posterior(np.delete(evidence, index, axis=0).sum(axis=0))))
    by_setting = singly.copy()
    for rows in _replicates(x[order]) if is_exact else ():
        by_setting[:, order[rows]] = _leave_out(gp, losses[order], rows)
    # An outlier hardly moves the posterior, and its own variance is no part of the band that it is to be held against.
    for rows, posterior in (*held_out, (surrogate.outliers, gp)):
        mean, sd = posterior.predict(x[rows])
        singly[:, rows] = by_setting[:, rows] = mean, np.sqrt(sd**2 + gp.noise)
    for rows, other in surrogate.refits():
        mean, sd = other.gp.predict(x[rows])
        sd = np.sqrt(sd**2 + other.gp.noise)
        low, middle, high = surrogate.warp.losses(other.warp.results(np.array([mean - sd, mean, mean + sd])))
        by_setting[:, rows] = middle, (high - low) / 2
    return singly, by_setting


def _replicates(x: Array) -> list[Rows]:
    """The rows of each setting that has several."""
    _, place_of, counts = np.unique(x, axis=0, return_inverse=True, return_counts=True)
    return [np.flatnonzero(place_of == place) for place in np.flatnonzero(counts > 1)]


def _leave_out(gp: GP, y: Array, rows: Rows) -> tuple[Array, Array]:
    """The mean and sd of some observations given the rest. Their covariance is the inverse of their block of K⁻¹."""
    columns = gp.whitener[:, rows]
    inverse = np.linalg.pinv(columns)  # so that the block's condition number is not squared
    return y[rows] - inverse @ gp.residuals, np.linalg.norm(inverse, axis=1)


def _correlation(pairs: Array) -> float:
    spans = np.ptp(pairs, axis=1, keepdims=True)
    return float(np.corrcoef(pairs / spans)[0, 1]) if spans.all() else 0.0


def _ranks(values: Array) -> Array:
    """Equal values share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2

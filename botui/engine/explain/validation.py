"""Cross-validation: each result against its prediction from the others, and the grade that this earns the surrogate.

A search crowds its trials around the best, where each is easily predicted from its neighbours. So each result is
weighted by the share of a uniform sample of the search region that lies nearest to it. The grades are defined in
docs/reference/method.md, under "The check of the model".
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine.model.classifier import Classifier
from botui.engine.model.gp import GP, InducingPoints
from botui.engine.model.kernels import Kernel
from botui.engine.model.regression import Regression, ReplicateGroups
from botui.engine.model.surrogate import FOLDS, Bounds, Estimate, Prediction, Surrogate
from botui.engine.numerics import blocks, numerics, ranks

Grade: TypeAlias = Literal["too early", "constant", "poor", "local", "patchy", "rough", "overconfident", "good"]

MIN_RESULTS = 6  # with fewer results, neither a check nor an importance means anything
MIN_RESULTS_PER_OPTION = 5  # an option with fewer results has hardly been tried
MIN_CORRELATION_Z = 3  # standard errors above chance; two would do, had the hyperparameters not seen every result
TREND_SHARE = 0.5  # the share of the variance that a surrogate explains once it has the trend
DETAIL_SHARE = 0.8  # the share of the variance that it explains once it has the detail too
MIN_WIDESPREAD_RESULTS = 10  # effective results from all over the region, before a surrogate is said to predict well
MIN_BAND_COVERAGE = 0.8  # the least share of the results that honest bands hold
BLUNDER_SHARE = 1 / 3  # of the span of the results; a miss beyond this, and beyond its band, is a blunder
MAX_BLUNDER_RATE = 0.01  # the share of blunders that the tail of ordinary noise may give


@dataclass(frozen=True)
class Coverage:
    """How well some results cover the search region, as judged by a uniform sample of it."""

    settings: int  # how many different settings have a result
    weights: Array  # each result's share of the sample: the points nearest to its setting, divided among replicates
    untried: float  # the share of the sample whose setting has no result
    hardly_tried: (
        Array  # for each parameter, the share of the sample that is untried and has an option with few results
    )

    @classmethod
    def of(cls, x: Array, uniform_sample: Array, kernel: Kernel) -> "Coverage":
        """The coverage by results with features `x`. The `kernel` says how described options lie apart."""
        categorical = kernel.categorical
        if not len(x):
            return cls(settings=0, weights=np.zeros(0), untried=1.0, hardly_tried=categorical.astype(float))
        metric = _with_unit_scales(kernel)
        settings, setting_of_row, counts = np.unique(x, axis=0, return_inverse=True, return_counts=True)
        nearest = np.concatenate(
            [
                metric.squared_distances(uniform_sample[rows], settings).argmin(axis=1)
                for rows in blocks(len(uniform_sample))
            ]
        )
        shares = np.bincount(nearest, minlength=len(settings)) / len(uniform_sample)
        is_untried = ~np.isclose(uniform_sample, settings[nearest]).all(axis=1)

        hardly_tried = np.zeros(len(categorical))
        for column in np.flatnonzero(categorical):
            options, results = np.unique(x[:, column], return_counts=True)
            is_well_tried = np.isin(uniform_sample[:, column], options[results >= MIN_RESULTS_PER_OPTION])
            hardly_tried[column] = np.mean(is_untried & ~is_well_tried)
        hardly_tried *= metric.inverse_squared_scales.diagonal()  # descriptors make up for results, as far as they go
        return cls(len(settings), (shares / counts)[setting_of_row.ravel()], float(is_untried.mean()), hardly_tried)

    @property
    def effective_size(self) -> float:
        """How many evenly spread results these are worth: Kish's effective sample size, or the settings if fewer."""
        return min(float(1 / (self.weights @ self.weights)), self.settings)


@dataclass(frozen=True)
class Validation:
    """The outcome of cross-validating one surrogate. Arrays have a row for each result that was checked."""

    results: Array
    predicted: Prediction  # each result from the results of other settings; the band includes the noise
    predicted_with_replicates: (
        Prediction  # each result from all others, replicates included, which shows up a typo but flatters a model
    )
    noise: Array  # the sd of the noise at each result, or 0 if results are exact and the model merely lacks detail
    coverage: Coverage
    uniform_sample: Prediction  # the surrogate's predictions over a uniform sample of the search region
    outliers: int = 0  # how many of the results have a noise variance of their own

    @cached_property
    def grade(self) -> Grade:
        """How far the surrogate can be trusted, as the first of the grades that applies."""
        if len(self.results) < MIN_RESULTS:
            return "too early"
        if self.results.min() == self.results.max():
            return "constant"
        if not self.beats_chance:
            return "poor"
        if self.blunders.mean() > MAX_BLUNDER_RATE:
            return "patchy"
        if self.unexplained_share > 1 - TREND_SHARE or self.coverage.effective_size < MIN_RESULTS:
            return "local"
        lacking = max(self._share_within_bands, self._share_of_variance(self.misses), self.coverage.hardly_tried.max())
        if lacking > 1 - DETAIL_SHARE or self.coverage.effective_size < MIN_WIDESPREAD_RESULTS:
            return "rough"
        return "good" if self.inside.mean() >= MIN_BAND_COVERAGE else "overconfident"

    @property
    def has_trend(self) -> bool:
        """Whether the grade says that the surrogate has at least the trend over the whole region."""
        return self.grade in ("rough", "overconfident", "good")

    @property
    def misses(self) -> Array:
        """The absolute error of each result's prediction."""
        return np.abs(self.results - self.predicted.mean)

    @property
    def inside(self) -> Mask:
        """Which results fall in their ±2σ band."""
        return (self.predicted.low <= self.results) & (self.results <= self.predicted.high)

    @property
    def blunders(self) -> Mask:
        """Which results lie outside their band, and are missed by a large share of the results' span."""
        return ~self.inside & (self.misses > BLUNDER_SHARE * np.ptp(self.results))

    @cached_property
    def beats_chance(self) -> bool:
        """Whether the predictions correlate with the results more closely than luck would, by Fisher's z.

        Either values or ranks may correlate: noise shuffles the ranks of the many results near the best, and one
        extreme result sways values.
        """
        if self.coverage.settings < MIN_RESULTS:
            return False
        pairs = np.array([self.results, self.predicted.mean])
        agreement = max(_correlation(pairs), _correlation(np.array([ranks(row) for row in pairs])))
        return bool(agreement > np.tanh(MIN_CORRELATION_Z / np.sqrt(self.coverage.settings - 3)))

    @property
    def unexplained_share(self) -> float:
        """The unexplained share of the variance, by the surrogate's bands or its misses, whichever is more.

        Even without a miss, n evenly spread results leave about 1/n of the region that may be unlike them all.
        """
        missed = 1.0
        if self.beats_chance:
            missed = min(self._share_of_variance(self.misses) - self._share_of_variance(self.noise), 1)
        return max(self._share_within_bands, max(missed, 1 / self.coverage.effective_size) * self.coverage.untried)

    @numerics()
    def estimate_without(self, row: int) -> Estimate:
        """The mean at one result's setting as estimated from all the other results. Its band excludes the noise."""
        mean, low, high = astuple(self.predicted_with_replicates.row(row))
        share = float(np.sqrt(np.fmax(1 - (self.noise[row] / self.predicted_with_replicates.sd[row]) ** 2, 0)))
        return Estimate(mean, mean - share * (mean - low), mean + share * (high - mean))

    @cached_property
    @numerics()
    def _share_within_bands(self) -> float:
        """The share of the variance over the region that lies within the surrogate's bands, and not in its mean."""
        unit = np.ptp(self.results)
        within = np.mean((self.uniform_sample.sd / unit) ** 2)
        between = np.var(self.uniform_sample.mean / unit)
        return float(np.nan_to_num(within / (within + between), nan=1.0))

    @numerics()
    def _share_of_variance(self, errors: Array) -> float:
        """The mean square of some errors over the region, as a share of the results' variance there."""
        unit = np.ptp(self.results)  # or squares could overflow
        results, errors = self.results / unit, errors / unit
        weights = self.coverage.weights
        return float(np.nan_to_num(weights @ errors**2 / (weights @ (results - weights @ results) ** 2), nan=1.0))


def cross_validate(
    surrogate: Surrogate, uniform_sample: Array, bounds: Bounds, exact: bool, checked: Mask
) -> Validation:
    """Predict each of a surrogate's `checked` results from the others, clipping the predictions to `bounds`.

    `uniform_sample` has features from all over the search region, and `exact` says that results have no noise. The
    hyperparameters stay as they were fitted to all results, unless the surrogate has `fold_refits`.
    """
    gp = surrogate.gp
    by_result, by_setting = _held_out_moments(surrogate)
    mean, sd = by_setting[:, checked]
    noise_sd = np.full(len(mean), 0.0 if exact else np.sqrt(gp.noise))
    return Validation(
        results=surrogate.results[checked],
        predicted=bounds.clip_prediction(surrogate.predict_results(mean, sd)),
        predicted_with_replicates=bounds.clip_prediction(surrogate.predict_results(*by_result[:, checked])),
        noise=surrogate.predict_results(mean, noise_sd).sd,
        coverage=Coverage.of(surrogate.x[checked], uniform_sample, gp.kernel),
        uniform_sample=bounds.clip_prediction(surrogate.predict_results(*gp.predict(uniform_sample))),
        outliers=int(checked[surrogate.outliers].sum()),
    )


def _held_out_moments(surrogate: Surrogate) -> tuple[Array, Array]:
    """Two predictions of each warped loss: with only that result held out, and with its whole setting held out.

    Each has two rows: the mean, and the sd including the noise.
    """
    if isinstance(surrogate, Classifier):
        return surrogate.left_out, surrogate.left_out
    gp, x = surrogate.gp, surrogate.x
    losses = surrogate.warp.losses(surrogate.results)
    order, extra_noise = np.arange(len(x)), np.zeros(len(x))
    if isinstance(surrogate, Regression):
        order, extra_noise = surrogate.order, surrogate.extra_noise

    by_result = np.zeros((2, len(x)))
    if len(surrogate.sample) == len(x):
        by_result[:, order] = gp.leave_one_out(losses[order])
        by_setting = by_result.copy()
        groups = ReplicateGroups.of(x[order])
        for group in np.flatnonzero(groups.counts > 1):
            rows = np.flatnonzero(groups.of_row == group)
            by_setting[:, order[rows]] = _leave_group_out(gp, losses[order], rows)
    else:  # for a sparse posterior, leaving out one at a time is not numerically safe
        inducing, folds = InducingPoints(gp, gp.x), np.array_split(order, FOLDS)
        statistics = np.array([inducing.statistics(x[rows], losses[rows], extra_noise[rows]) for rows in folds])
        for fold, rows in enumerate(folds):
            posterior = inducing.posterior(np.delete(statistics, fold, axis=0).sum(axis=0))
            by_result[:, rows] = _predict_with_noise(posterior, x[rows])
        by_setting = by_result.copy()

    # An outlier hardly moves the posterior, and its own variance is no part of the band that it is to be held against.
    outliers = surrogate.outliers
    by_result[:, outliers] = by_setting[:, outliers] = _predict_with_noise(gp, x[outliers])

    for rows, refit in surrogate.fold_refits():  # each has a warp of its own
        mean, sd = _predict_with_noise(refit.gp, x[rows])
        low, middle, high = surrogate.warp.losses(refit.warp.results(np.array([mean - sd, mean, mean + sd])))
        by_setting[:, rows] = middle, (high - low) / 2
    return by_result, by_setting


def _predict_with_noise(gp: GP, x: Array) -> tuple[Array, Array]:
    """The mean and sd of a new observation at each point."""
    mean, sd = gp.predict(x)
    return mean, np.sqrt(sd**2 + gp.noise)


def _leave_group_out(gp: GP, y: Array, rows: Rows) -> tuple[Array, Array]:
    """The mean and sd of some observations given the rest. Their covariance is the inverse of their block of K⁻¹."""
    inverse = np.linalg.pinv(gp.whitener[:, rows])  # so that the block's condition number is not squared
    return y[rows] - inverse @ gp.residuals, np.linalg.norm(inverse, axis=1)


def _with_unit_scales(kernel: Kernel) -> Kernel:
    """The kernel with a length scale of 1 along every feature, and no rotation.

    A described choice keeps the shares that its names and its descriptor distances have of its weight.
    """
    relevances = kernel.relevances
    scales = np.diag(kernel.inverse_squared_scales.diagonal() / relevances)
    distances = {distance: weight / relevances[distance.column] for distance, weight in kernel.column_distances.items()}
    return replace(kernel, inverse_squared_scales=scales, column_distances=distances)


def _correlation(pairs: Array) -> float:
    """Pearson's correlation between the two rows of `pairs`, or 0 if either is constant."""
    spans = np.ptp(pairs, axis=1, keepdims=True)
    return float(np.corrcoef(pairs / spans)[0, 1]) if spans.all() else 0.0

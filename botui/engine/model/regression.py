"""The surrogate of a numeric outcome in a real study.

Its predictions start from the Gaussian process, and correct it in four ways: σ is widened for the uncertainty in θ, a
log warp's median is lifted to the mean, replicates that contradict the process are believed, and outliers that recur
count towards the mean. The acquisition uses the process itself, through `acquisition_gp`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome
from botui.engine.model.classifier import Classifier, fit_classifier
from botui.engine.model.gp import GP
from botui.engine.model.hyperparameters import Fit
from botui.engine.model.outliers import outlier_log_odds
from botui.engine.model.surrogate import BAND_OFFSETS, BAND_SDS, FOLDS, Prediction, Surrogate
from botui.engine.model.warp import Probit
from botui.engine.numerics import row_keys
from botui.engine.space.encoding import Encoding

# The number of results at which σ is widened by half; with very few, it is doubled. The value was tuned on the measured
# jobs and checked on other seeds (docs/reference/figures.md, Bands).
HALF_WIDENING_RESULTS = 200
CRASH_CODE_FACTOR = 10  # an outlier this many times as large as any ordinary result is a crash code, not a measurement


@dataclass(frozen=True)
class ReplicateGroups:
    """Some rows of features, grouped by setting. The replicates of a setting form one group."""

    keys: Array  # a key for each group, sorted
    of_row: Rows  # each row's group
    counts: Rows  # each group's number of rows

    @classmethod
    def of(cls, x: Array) -> "ReplicateGroups":
        """Group the rows of `x` that are exactly equal."""
        return cls(*np.unique(row_keys(x), return_inverse=True, return_counts=True))

    @property
    def has_replicates(self) -> bool:
        """Whether some setting has more than one row."""
        return len(self.keys) < len(self.of_row)

    def means(self, values: Array | Mask) -> Array:
        """The mean of each group's values, given a value for each row."""
        return np.bincount(self.of_row, values / self.counts[self.of_row]).astype(float)

    def upper_medians(self, values: Array) -> Array:
        """The median of each group's values. Where there are two middle values, it is the higher one."""
        return values[np.lexsort([values, self.of_row])][self.counts.cumsum() - (self.counts + 1) // 2]

    def look_up(self, x: Array, values: Array) -> Array:
        """The value of each point's group, given a value for each group. A point that is in no group gets NaN."""
        keys = row_keys(x)
        groups = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[groups] == keys, values[groups], np.nan)


@dataclass(frozen=True, kw_only=True)
class Regression(Surrogate):
    """A surrogate for a numeric outcome, with fitted hyperparameters, replicates and outliers."""

    features: Encoding
    groups: ReplicateGroups  # the results, grouped by setting
    fit: Fit  # the hyperparameters, with the data of `fitted_rows`
    fitted_rows: Rows  # the sample without its outliers, and without replicates unless results are noisy
    order: Rows  # the canonical shuffle of all the results, in which the posterior takes them
    extra_noise: Array  # the variance that each result adds to n², for being an outlier or being imputed
    is_outlier: Mask
    is_at_best: Mask  # the results of the setting with the best median
    is_exact: bool  # whether results are known to repeat exactly
    refit: Callable[[Mask], Surrogate]  # fits the same kind of surrogate to some of the results

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean and widened sd of the loss at each point. Replicates that contradict the process pull it to them."""
        mean, sd = self.gp.predict(x)
        mean = mean + self._median_to_mean(x)
        weight, replicate_mean, replicate_variance = self._replicate_evidence(x, mean)
        variance = (1 - weight) ** 2 * sd**2 + weight * replicate_variance
        return mean + weight * (replicate_mean - mean), self._widening * np.sqrt(variance)

    def predict(self, x: Array) -> Prediction:
        """The average result of many replicates at each point, with its band, allowing for outliers.

        One outlier is a mistake, and only stretches the band at its own setting. Several are how the job behaves, so
        they count towards the average: in the region where they cluster, or else everywhere at their overall rate.
        """
        ordinary = super().predict(x)
        lone_outliers = self.groups.look_up(x, self._lone_outliers)
        mean, low, high = ordinary.mean, np.fmin(ordinary.low, lone_outliers), np.fmax(ordinary.high, lone_outliers)
        if not self._outliers_recur:
            return Prediction(mean, low, high)

        chance = self._outlier_chance(x)
        outlier_mean, outlier_sd = self._outlier_moments(mean)
        # A setting is either in the outliers' region or not; if that is in doubt, its band covers both cases.
        if self._outliers_cluster:
            is_in_region = Probit(1).losses(chance) + BAND_OFFSETS > 0
            lows = np.where(is_in_region, outlier_mean - BAND_SDS * outlier_sd, low)
            highs = np.where(is_in_region, outlier_mean + BAND_SDS * outlier_sd, high)
            return Prediction(np.where(is_in_region[0], outlier_mean, mean), lows.min(axis=0), highs.max(axis=0))
        centre = mean + chance * (outlier_mean - mean)
        error = BAND_SDS * self._widening * np.sqrt(chance / len(self.x)) * np.hypot(outlier_mean - mean, outlier_sd)
        return Prediction(centre, centre - np.hypot(mean - low, error), centre + np.hypot(high - mean, error))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """`count` functions drawn from the posterior, each as a row of mean results at the points."""
        return self.warp.results(self.gp.draw(x, count, rng) + self._median_to_mean(x))

    def chance(self, outcome: Outcome, x: Array) -> Array:
        """The probability that a single result at each point meets the requirements, allowing for outliers."""
        ordinary = super().chance(outcome, x)
        if not self._outliers_recur:
            return ordinary
        outlier_mean, _ = self._outlier_moments(self.fitted_results(outcome, x))
        return ordinary + self._outlier_chance(x) * (outcome.meets(outlier_mean) - ordinary)

    def acquisition_gp(self, quantile: float, sd_factor: float) -> GP:
        """The posterior with a `quantile` of the losses as its prior mean, and with σ times `sd_factor`."""
        mean, variance = self.fit.prior_at(quantile)
        return self.gp.with_prior(mean, sd_factor**2 * variance)

    @property
    def outliers(self) -> Rows:
        """The results that have a noise variance of their own, since the others cannot explain them."""
        return np.flatnonzero(self.is_outlier)

    @cached_property
    def surprising_best(self) -> int | None:
        """The row of the best result, if the others cannot explain it and it is believed for want of a replicate."""
        positions = np.flatnonzero(self.is_at_best[self.fitted_rows])
        if self.is_at_best.sum() > 1 or not len(positions) or outlier_log_odds(self.fit)[positions[0]] <= 0:
            return None
        return int(self.fitted_rows[positions[0]])

    @cached_property
    def bad_outlier_classifier(self) -> Classifier | None:
        """A classifier for where results are far worse than expected, as crashes are. None with fewer than two such."""
        if self._is_bad_outlier.sum() < 2:
            return None
        return fit_classifier(self.features, self.x, self._is_bad_outlier.astype(float), Probit(1))

    def fold_refits(self) -> Iterator[tuple[Rows, Surrogate]]:
        """Folds of the rows, each with a surrogate fitted without it, if some options have descriptors.

        Among hundreds of descriptors some follow any results, so a fair check must choose them without the results that
        it predicts. A setting's replicates stay in one fold.
        """
        if self.features.described and len(self.groups.keys) >= FOLDS:
            for fold in range(FOLDS):
                is_held_out = self.groups.of_row % FOLDS == fold
                yield np.flatnonzero(is_held_out), self.refit(~is_held_out)

    @property
    def _widening(self) -> float:
        """The factor on σ in predictions.

        The posterior takes one θ for the truth, and a search goes just where that is too hopeful.
        """
        return 1 + HALF_WIDENING_RESULTS / (HALF_WIDENING_RESULTS + len(self.x))

    def _median_to_mean(self, x: Array) -> Array:
        """The loss of the mean result less the median loss, at each point: v/2 for log-normal noise of variance v."""
        if not self.warp.shift or self.is_exact:
            return np.zeros(len(x))
        return np.maximum(self._noise_variance_gp.mean(x), 0) / 2

    @cached_property
    def _noise_variance_gp(self) -> GP:
        """A process for the local noise variance v(x), fitted to squared residuals.

        Using one n² everywhere would lift the means of steady settings too.
        """
        x = self.x[self.fitted_rows]
        squares = (self.fit.losses - self.gp.mean(x)) ** 2
        return GP.prior(self.gp.kernel, self.gp.noise, squares.mean()).given(x, squares)

    def _replicate_evidence(self, x: Array, expected: Array) -> tuple[Array, Array, Array]:
        """For each point, the weight to give its own replicates, their mean loss, and the variance of that mean.

        The weight is 0 while the `expected` loss lies within the replicates' band, and tends to 1 far outside it.
        """
        if not (self.groups.has_replicates or self.is_exact):
            return np.zeros(len(x)), expected, np.zeros(len(x))
        mean, variance = (self.groups.look_up(x, moment) for moment in self._group_moments)
        weight = np.where(variance == 0, 1, 1 - BAND_SDS**2 * variance / (mean - expected) ** 2)
        return np.nan_to_num(weight).clip(0, 1), np.nan_to_num(mean), np.nan_to_num(variance)

    @cached_property
    def _group_moments(self) -> tuple[Array, Array]:
        """The loss of each setting's mean result, and its variance.

        For exact results the variance is 0, or NaN if the result is imputed. Otherwise it is NaN for a single result.
        """
        groups, counts = self.groups, self.groups.counts
        means = self.warp.losses(groups.means(self.results))
        if self.is_exact:
            is_imputed = groups.means((self.extra_noise > 0) & ~self.is_outlier) > 0
            return means, np.where(is_imputed, np.nan, 0.0)
        # A few replicates can agree by chance. So the variance pooled over all settings counts as one more of them, and
        # the fitted n² as one more term of the pool.
        losses = self.warp.losses(self.results)
        squares = (losses - groups.means(losses)[groups.of_row]) ** 2
        pooled = min((squares.sum() + self.gp.noise) / (len(losses) - len(counts) + 1), self.gp.noise)
        variances = (groups.means(squares) + pooled / counts) / counts
        return means, np.where(counts > 1, variances, np.nan)

    @cached_property
    def _lone_outliers(self) -> Array:
        """For each setting, its result if that is a single outlier, and otherwise NaN. It may yet be true."""
        is_lone = (self.groups.counts == 1) & (self.groups.means(self.is_outlier) > 0)
        return np.where(is_lone, self.groups.means(self.results), np.nan)

    @cached_property
    def _is_bad_outlier(self) -> Mask:
        """Which results are outliers for being worse than expected. Any others are better than the trusted best."""
        return self.is_outlier & (self.warp.losses(self.results) > 0)

    @cached_property
    def _outliers_cluster(self) -> bool:
        """Whether bad outliers strike in a region of the space, and not at random."""
        return self.bad_outlier_classifier is not None and self.bad_outlier_classifier.beats_base_rate

    @cached_property
    def _is_counted_outlier(self) -> Mask:
        """Which outliers count towards predictions: the bad ones if they cluster, and otherwise all but crash codes."""
        if self._outliers_cluster:
            return self._is_bad_outlier
        largest_ordinary = np.abs(self.results[~self.is_outlier]).max()
        return self.is_outlier & (np.abs(self.results) / CRASH_CODE_FACTOR <= largest_ordinary)

    @property
    def _outliers_recur(self) -> bool:
        """Whether there are enough outliers to count towards predictions."""
        return bool(self._is_counted_outlier.sum() >= 2)

    def _outlier_chance(self, x: Array) -> Array:
        """The probability that a result at each point is an outlier: by its place if they cluster, or else their rate.

        It falls to 0 at a setting whose replicates are believed, since their mean already includes any outliers.
        """
        chance = np.full(len(x), self._is_counted_outlier.mean())
        if self.bad_outlier_classifier and self._outliers_cluster:
            observed = self.groups.look_up(x, self.groups.means(self._is_bad_outlier))
            chance = np.where(np.isnan(observed), self.bad_outlier_classifier.predict(x).mean, observed)
        replicate_weight, _, _ = self._replicate_evidence(x, self.gp.mean(x))
        return chance * (1 - replicate_weight)

    def _outlier_moments(self, ordinary: Array) -> tuple[Array, float]:
        """The mean and sd of an outlier's result, at points where these results are `ordinary`.

        An outlier is either one value, such as a yield of 0, or one offset from the ordinary result, whichever fits the
        outliers so far better.
        """
        rows = self._is_counted_outlier
        results = self.results[rows]
        offsets = results - self.warp.results(self.gp.mean(self.x[rows]))
        if offsets.std() < results.std():
            return ordinary + offsets.mean(), float(offsets.std())
        return np.full(len(ordinary), results.mean()), float(results.std())

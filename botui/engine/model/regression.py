"""The model of a numeric outcome in a real study: the process, the replicates of each setting, and the outliers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome
from botui.engine.model import noise
from botui.engine.model.classifier import Classifier, fit_classifier
from botui.engine.model.gp import GP
from botui.engine.model.hyperparameters import Fit
from botui.engine.model.surrogate import BAND, FOLDS, SPREAD, Prediction, Surrogate, as_bytes
from botui.engine.model.warp import Probit
from botui.engine.space.encoding import Encoding

SETTLED = 200  # results, at which σ is taken to be half as large again. With few, it is doubled
OFF_SCALE = 10  # an outlier this many times as large as any other result is a code for a crash, and no measurement


@dataclass(frozen=True)
class Settings:
    """The distinct settings among some rows of features."""

    keys: Array  # sorted
    of_row: Rows
    counts: Rows

    @classmethod
    def among(cls, x: Array) -> "Settings":
        return cls(*np.unique(as_bytes(x), return_inverse=True, return_counts=True))

    def means(self, values: Array | Mask) -> Array:
        return np.bincount(self.of_row, values / self.counts[self.of_row]).astype(float)

    def upper_medians(self, values: Array) -> Array:
        """The median of each setting's values. Where there are two middle values, it is the higher one."""
        return values[np.lexsort([values, self.of_row])][self.counts.cumsum() - (self.counts + 1) // 2]

    def at(self, x: Array, values: Array) -> Array:
        """Look up each point in `values`, which has one entry per setting. An untried point gets NaN."""
        keys = as_bytes(x)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, values[places], np.nan)


@dataclass(frozen=True, kw_only=True)
class Regression(Surrogate):
    features: Encoding
    settings: Settings
    fit: Fit  # of the hyperparameters, to the rows `fitted`
    fitted: Rows  # the sample, less its outliers, and less replicates that only repeat a result
    order: Rows  # of all rows in the posterior
    own_variances: Array  # what each result adds to the noise that all share, as an outlier or as a guess
    is_outlier: Mask
    is_trusted: Mask  # the results of the best setting, none of which counts as an outlier
    is_exact: bool
    refit: Callable[[Mask], Surrogate]  # the same kind of model, of some of the rows

    def moments(self, x: Array) -> tuple[Array, Array]:
        """Where a setting's replicates contradict the process, the mean goes over to theirs."""
        mean, sd = self.gp.predict(x)
        mean = mean + self._lift(x)
        weight, own_mean, own_variance = self._replicates(x, mean)
        variance = (1 - weight) ** 2 * sd**2 + weight * own_variance
        return mean + weight * (own_mean - mean), self.widening * np.sqrt(variance)

    def predict(self, x: Array) -> Prediction:
        """One outlier is a mistake. Several are how the job behaves, and so belong to what its repeats average to."""
        usual, lone = super().predict(x), self.settings.at(x, self._lone_outliers)
        mean, low, high = usual.mean, np.fmin(usual.low, lone), np.fmax(usual.high, lone)
        if self._is_recurring.sum() < 2:
            return Prediction(mean, low, high)
        chance, (outlying, spread) = self._outlier_chance(x), self._outlying_results(mean)
        if self._is_regional:  # a setting is then either in the region or not
            either = Probit(1).losses(chance) + SPREAD > 0
            lows, highs = (
                np.where(either, outlying - BAND * spread, low),
                np.where(either, outlying + BAND * spread, high),
            )
            return Prediction(np.where(either[0], outlying, mean), lows.min(axis=0), highs.max(axis=0))
        error = BAND * self.widening * np.sqrt(chance / len(self.x)) * np.hypot(outlying - mean, spread)
        centre = mean + chance * (outlying - mean)
        return Prediction(centre, centre - np.hypot(mean - low, error), centre + np.hypot(high - mean, error))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.warp.results(self.gp.draw(x, count, rng) + self._lift(x))

    def chance(self, outcome: Outcome, x: Array) -> Array:
        usual = super().chance(outcome, x)
        if self._is_recurring.sum() < 2:
            return usual
        outlying, _ = self._outlying_results(self.rating(outcome, x))
        return usual + self._outlier_chance(x) * (outcome.meets(outlying) - usual)

    def leaning(self, quantile: float, boldness: float) -> GP:
        mean, variance = self.fit.prior_at(quantile)
        return self.gp.with_prior(mean, boldness**2 * variance)

    @property
    def widening(self) -> float:
        """The factor on σ. The posterior takes one θ for the truth, and a search goes where that is too hopeful."""
        return 1 + SETTLED / (SETTLED + len(self.x))

    @property
    def outliers(self) -> Rows:
        return np.flatnonzero(self.is_outlier)

    @cached_property
    def surprising_best(self) -> int | None:
        places = np.flatnonzero(self.is_trusted[self.fitted])
        if self.is_trusted.sum() > 1 or not len(places) or noise.log_odds_of_each(self.fit)[places[0]] <= 0:
            return None
        return int(self.fitted[places[0]])

    @cached_property
    def mishaps(self) -> Classifier | None:
        """Where results come out far worse than the process expects, as crashes and penalties do, if several have."""
        if self._is_mishap.sum() < 2:
            return None
        return fit_classifier(self.features, self.x, self._is_mishap.astype(float), Probit(1))

    def refits(self) -> Iterator[tuple[Rows, Surrogate]]:
        """Among hundreds of descriptors, some follow any results. Replicates stay in one fold."""
        if self.features.described and len(self.settings.keys) >= FOLDS:
            for seen in self.settings.of_row % FOLDS != np.arange(FOLDS)[:, None]:
                yield np.flatnonzero(~seen), self.refit(seen)

    @cached_property
    def _is_mishap(self) -> Mask:
        """The outliers that are worse than expected. Any others are better than the best that can be trusted."""
        return self.is_outlier & (self.warp.losses(self.results) > 0)

    @cached_property
    def _is_regional(self) -> bool:
        """Whether the place tells where mishaps strike."""
        return self.mishaps is not None and self.mishaps.beats_base_rate

    @cached_property
    def _is_recurring(self) -> Mask:
        """The outliers that predictions allow for."""
        if self._is_regional:
            return self._is_mishap
        return self.is_outlier & (np.abs(self.results) / OFF_SCALE <= np.abs(self.results[~self.is_outlier]).max())

    def _outlier_chance(self, x: Array) -> Array:
        """By the place, if that tells anything, or else at the rate so far. Replicates that are believed have none."""
        chance = np.full(len(x), self._is_recurring.mean())
        if self.mishaps and self._is_regional:
            seen = self.settings.at(x, self.settings.means(self._is_mishap))
            chance = np.where(np.isnan(seen), self.mishaps.predict(x).mean, seen)
        return chance * (1 - self._replicates(x, self.gp.mean(x))[0])

    def _outlying_results(self, usual: Array) -> tuple[Array, float]:
        """The mean and sd of an outlier where these results are usual.

        It is one value, such as a yield of 0, or one step from the usual result: whichever fits those so far better.
        """
        rows = self._is_recurring
        results = self.results[rows]
        steps = results - self.warp.results(self.gp.mean(self.x[rows]))
        if steps.std() < results.std():
            return usual + steps.mean(), float(steps.std())
        return np.full(len(usual), results.mean()), float(results.std())

    def _replicates(self, x: Array, expected: Array) -> tuple[Array, Array, Array]:
        """The weight of each point's own results, and their mean loss and its variance. It is 0 within their band."""
        if len(self.settings.keys) == len(self.x) and not self.is_exact:
            return np.zeros(len(x)), expected, np.zeros(len(x))
        mean, variance = (self.settings.at(x, each) for each in self._own_moments)
        weight = np.where(variance == 0, 1, 1 - BAND**2 * variance / (mean - expected) ** 2)
        return np.nan_to_num(weight).clip(0, 1), np.nan_to_num(mean), np.nan_to_num(variance)

    @cached_property
    def _own_moments(self) -> tuple[Array, Array]:
        """The loss of each setting's mean result, and its variance, which is NaN for a guess or a single result.

        A few replicates can agree by chance. So the noise of all settings counts as one more of them, and the noise
        that was fitted as one more of those.
        """
        settings, counts, losses = self.settings, self.settings.counts, self.warp.losses(self.results)
        squares = (losses - settings.means(losses)[settings.of_row]) ** 2
        pooled = min((squares.sum() + self.gp.noise) / (len(losses) - len(counts) + 1), self.gp.noise)
        variances = (settings.means(squares) + pooled / counts) / counts
        means = self.warp.losses(settings.means(self.results))
        if self.is_exact:
            is_guess = settings.means((self.own_variances > 0) & ~self.is_outlier) > 0
            return means, np.where(is_guess, np.nan, 0.0)
        return means, np.where(settings.counts > 1, variances, np.nan)

    @cached_property
    def _lone_outliers(self) -> Array:
        """For each setting whose only result is an outlier, that result. It may be true, so the band takes it in."""
        settings = self.settings
        is_lone = (settings.counts == 1) & (settings.means(self.is_outlier) > 0)
        return np.where(is_lone, settings.means(self.results), np.nan)

    def _lift(self, x: Array) -> Array:
        """From the median to the mean. Noise of variance v in a logarithm lifts the mean by v/2, as in a log-normal."""
        if not self.warp.shift or self.is_exact:
            return np.zeros(len(x))
        return np.maximum(self._scatter.mean(x), 0) / 2

    @cached_property
    def _scatter(self) -> GP:
        """v(x): the fit's squared residuals, smoothed. One n² for all would lift steady settings too."""
        x = self.x[self.fitted]
        squares = (self.fit.losses - self.gp.mean(x)) ** 2
        return GP.prior(self.gp.kernel, self.gp.noise, squares.mean()).given(x, squares)

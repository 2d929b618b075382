"""The model of one outcome: a Gaussian process on warped results, and how it is fitted."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine import sparse
from botui.engine.encoding import Encoding
from botui.engine.gp import GP
from botui.engine.hyperparameters import Data, Fit, most_probable
from botui.engine.outliers import outliers
from botui.engine.priors import NOISE, SHIFT, prior
from botui.engine.warp import Warp, from_best

BAND = 2  # standard deviations to either side
SPREAD = np.array([[0], [-BAND], [BAND]])
NO_WARP = 1e6  # times the largest regret: with such a shift, the logarithm is a straight line


@dataclass(frozen=True)
class Prediction:
    """μ and the band μ ± 2σ, carried back through the warp, which can leave the band lopsided."""

    mean: Array
    low: Array
    high: Array

    @property
    def sd(self) -> Array:
        return (self.high - self.low) / (2 * BAND)


@dataclass(frozen=True)
class Surrogate:
    gp: GP  # its prior mean leans neither way, so its predictions are those that users see
    warp: Warp
    x: Array  # a row for each result
    results: Array
    kept: Rows  # those that the posterior is given, in its order: all but the outliers
    sample: Rows  # those that the hyperparameters are fitted to: all that are kept, or a subsample

    def predict(self, x: Array) -> Prediction:
        return self.predict_means(*self.gp.predict(x))

    def predict_means(self, mean: Array, sd: Array) -> Prediction:
        """What many repeats average to, from μ and σ."""
        return _band(self.warp.mean_results(mean + SPREAD * sd, self.gp.noise))

    def predict_results(self, mean: Array, sd: Array) -> Prediction:
        """Single results, from the mean and sd of their losses, noise included."""
        return _band(self.warp.results(mean + SPREAD * sd))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.warp.mean_results(self.gp.draw(x, count, rng), self.gp.noise)

    def contenders(self, reachable: Mask) -> Array:
        """The features of the results that a proposal is to beat: those it can still reach, or without any, all."""
        rows = self.sample[reachable[self.sample]]
        return self.x[rows if len(rows) else self.sample]

    def best_of(self, allowed: Mask) -> int:
        """The allowed row with the best posterior mean. No outlier is, while there is another."""
        rows = self.kept[allowed[self.kept]] if allowed[self.kept].any() else np.flatnonzero(allowed)
        return int(rows[self.gp.mean(self.x[rows]).argmin()])


@dataclass(frozen=True)
class Fitted(Surrogate):
    fit: Fit
    warm: tuple[float, ...]  # what the next fit starts from: a checksum of the data, and θ

    @property
    def leaning_gp(self) -> GP:
        """The posterior under the prior mean of its recipe."""
        return self.gp.with_prior(self.fit.gp.prior_mean, self.fit.gp.kernel.variance)


@dataclass(frozen=True)
class Recipe:
    """How an outcome is modelled."""

    sign: int = 1  # -1 if its high values are the good ones
    quantile: float = 0.5  # of the losses: the prior mean under which θ is fitted
    warped: bool = True
    robust: bool = True  # whether outliers are left out
    least_noise: float = 0.0  # as a share of s²


def fit_surrogate(
    features: Encoding, x: Array, results: Array, recipe: Recipe, reachable: Mask, warm: tuple[float, ...] = ()
) -> Fitted:
    """A large study is modelled in most detail around the best `reachable` result."""

    def sample_of(rows: Rows) -> Rows:
        best = np.lexsort([recipe.sign * results[rows], ~reachable[rows]])[0]
        return sparse.subsample(x[rows], features.categorical, int(best))

    kept = _in_no_order(x, results)
    sample = sample_of(kept)
    if recipe.robust:
        regrets = from_best(recipe.sign, results).losses(results[kept])
        if (left_out := outliers(x[kept], regrets, features.categorical, sample)).any():
            kept = kept[~left_out]
            sample = sample_of(kept)
    sample = kept[sample]

    warp = from_best(recipe.sign, results[kept])
    fit, warm = _fit(_data(features, x[sample], warp.losses(results[sample]), recipe), warm)
    warp, gp = replace(warp, shift=fit.shift), fit.gp
    if len(sample) < len(kept):
        inducing = sparse.InducingPoints(gp, x[sample])
        gp = inducing.posterior(inducing.evidence(x[kept], warp.losses(results[kept])))
    return Fitted(gp.with_prior(*fit.likeliest_prior()), warp, x, results, kept, sample, fit, warm)


def _band(results: Array) -> Prediction:
    """From the rows of `SPREAD`. When maximising, the lower loss is the higher result."""
    return Prediction(results[0], results[1:].min(axis=0), results[1:].max(axis=0))


def _in_no_order(x: Array, results: Array) -> Rows:
    """The rows in an order that owes nothing to the one they came in, nor to which of some replicates was luckier."""
    rows = np.column_stack([x, results])
    as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    return np.random.default_rng(0).permutation(np.argsort(as_bytes))


def _data(features: Encoding, x: Array, regrets: Array, recipe: Recipe) -> Data:
    beliefs = prior(features.categorical, features.coarse)
    if recipe.least_noise:
        beliefs = beliefs.bounded(NOISE, np.log(recipe.least_noise), beliefs.high[NOISE])
    if not recipe.warped:
        log_shift = round(np.log(NO_WARP * (regrets.max() or 1)))
        beliefs = beliefs.bounded(SHIFT, log_shift, log_shift)
    return Data(x, regrets, features.categorical, recipe.quantile, beliefs)


def _fit(data: Data, warm: tuple[float, ...]) -> tuple[Fit, tuple[float, ...]]:
    """From the last θ, if it has the right length. The same data are not fitted twice."""
    checksum = float(zlib.crc32(data.x.tobytes() + data.regrets.tobytes()))
    last_checksum, *theta = warm if len(warm) == 1 + len(data.prior.mean) else (-1.0, *data.prior.mean)
    fit = Fit(data, np.clip(theta, data.prior.low, data.prior.high))
    if last_checksum != checksum:
        fit = most_probable(fit)
    return fit, (checksum, *fit.theta.tolist())

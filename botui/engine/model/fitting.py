"""From an outcome's results to its surrogate.

`config_for` decides how an outcome is modelled, by its role and the values that it takes. `fit_surrogate` then fits the
hyperparameters, finds the outliers, and conditions on every result.
"""

from dataclasses import dataclass, replace

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.fits import WarmStart
from botui.core.goals import Outcome
from botui.engine.model.classifier import fit_classifier
from botui.engine.model.gp import GP, InducingPoints, subsample
from botui.engine.model.hyperparameters import MAX_NEWTON_STEPS, Fit, TrainingData, most_probable
from botui.engine.model.outliers import find_outliers, find_outliers_outside, robust_fit
from botui.engine.model.priors import NOISE, NUGGET, ROUGH, SHIFT, regression_prior
from botui.engine.model.regression import Regression, ReplicateGroups
from botui.engine.model.relevance import descriptor_relevance
from botui.engine.model.surrogate import Surrogate, canonical_shuffle, checksum_of
from botui.engine.model.trend import Guide, Trend
from botui.engine.model.warp import Probit, linear_warp_from_best
from botui.engine.problem import Problem
from botui.engine.space.distances import DescriptorDistance, LevelDistance
from botui.engine.space.encoding import Encoding

LINEAR_SHIFT = 1e6  # times the largest regret: with such a shift, the warp's logarithm is a straight line
PILOT_FIT_STEPS = 5  # Newton steps in the fit without descriptors, against which descriptors are judged
# The mean and sd of logit rough, for what related studies leave unexplained: they take the smooth part with them.
ROUGHNESS_BESIDE_RELATED = 0.0, 1.0


@dataclass(frozen=True)
class SurrogateConfig:
    """How an outcome is modelled."""

    sign: int = 1  # -1 if the outcome's high values are the good ones
    two_values: tuple[float, float] | None = None  # the lower and the higher value, if the outcome needs a classifier
    quantile: float = 0.5  # the quantile of the losses that is the prior mean while θ is fitted
    warped: bool = True  # whether a logarithm may compress the bad results
    noisy: bool | None = None  # whether results vary from run to run, or None if that is not known
    refit_steps: int = MAX_NEWTON_STEPS  # Newton steps in a warm refit to a subsample, which one result hardly moves
    guide: Guide | None = None  # what was known beforehand of the results

    @property
    def trend(self) -> Trend | None:
        """The guide's trend, turned so that it rises with the losses."""
        return self.guide.trend.scaled(self.sign) if self.guide else None


FAILURE_CONFIG = SurrogateConfig(two_values=(0.0, 1.0))
COST_CONFIG = SurrogateConfig(warped=False)


@dataclass(frozen=True)
class FitInputs:
    """What decides a surrogate, apart from the encoding of its features. Each array has a row for each result."""

    x: Array
    results: Array
    pessimistic: Array  # the results with any imputed ones made one σ worse, which gives their uncertainty
    is_focus: Mask  # a large study is modelled in most detail around the best of these results
    config: SurrogateConfig
    warm_start: WarmStart = ()

    def of_rows(self, rows: Mask) -> "FitInputs":
        """The inputs for some of the results, without the warm start, which has seen the others."""
        return FitInputs(self.x[rows], self.results[rows], self.pessimistic[rows], self.is_focus[rows], self.config)

    def equals(self, other: "FitInputs") -> bool:
        """Whether the other inputs are the same in every field, and so would give the same surrogate."""
        return (
            (self.config, self.warm_start) == (other.config, other.warm_start)
            and np.array_equal(self.x, other.x)
            and np.array_equal(self.results, other.results)
            and np.array_equal(self.pessimistic, other.pessimistic)
            and np.array_equal(self.is_focus, other.is_focus)
        )


def config_for(problem: Problem, outcome: Outcome, quantile: float) -> SurrogateConfig:
    """How to model one of a problem's outcomes. `quantile` sets the prior mean if the outcome has a direction.

    An outcome that passes or fails gets a classifier. Otherwise the warp compresses the bad results or, where neither
    way is better, the longer tail.
    """
    results = problem.observations.results(outcome.metric)
    if two_values := _pass_fail_values(outcome, results):
        loss_of_lower, loss_of_higher = outcome.losses(np.array(two_values))
        return SurrogateConfig(sign=1 if loss_of_lower <= loss_of_higher else -1, two_values=two_values)
    noisy = problem.noisy.get(outcome.metric)
    refit_steps = -(-MAX_NEWTON_STEPS // len(problem.outcomes))  # the outcomes share the work of a large refit
    if outcome.direction:
        return SurrogateConfig(sign=outcome.sign, quantile=quantile, noisy=noisy, refit_steps=refit_steps)
    least, median, greatest = np.quantile(results / 2, [0, 0.5, 1])  # halved, so that no difference overflows
    return SurrogateConfig(sign=1 if greatest - median >= median - least else -1, noisy=noisy, refit_steps=refit_steps)


def _pass_fail_values(outcome: Outcome, results: Array) -> tuple[float, float] | None:
    """The lower and the higher value of an outcome that passes or fails, or None if it is numeric.

    The values are 0 and 1, or any two that recur and lie on opposite sides of a requirement.
    """
    values = np.unique(results)
    recur = len(values) == 2 and len(results) > 2
    if np.isin(values, [0, 1]).all():
        is_split_by_requirement = outcome.meets(np.array([0.0, 1.0])).sum() == 1
        return (0.0, 1.0) if is_split_by_requirement or recur else None
    if recur and outcome.meets(values).sum() == 1:
        return float(values[0]), float(values[1])
    return None


def fit_surrogate(features: Encoding, inputs: FitInputs) -> Surrogate:
    """Fit a classifier if the inputs' configuration has two values, and otherwise a regression."""
    config = inputs.config
    if not config.two_values:
        return _fit_regression(features, inputs)
    lower, higher = config.two_values
    warp = Probit(config.sign, centre=lower if config.sign > 0 else higher, scale=higher - lower)
    trend = config.trend and config.trend.centred_on(inputs.x)
    return fit_classifier(features, inputs.x, inputs.results, warp, inputs.warm_start, trend)


def _fit_regression(features: Encoding, inputs: FitInputs) -> Regression:
    """Fit the surrogate of a numeric outcome."""
    x, results, config = inputs.x, inputs.results, inputs.config
    groups = ReplicateGroups.of(x)
    order = canonical_shuffle(x, results)

    # A regret is how much worse a result is than the best setting's median, where 1 is a typical setting's regret.
    # Results of the best setting whose regret is within ±1 are trusted: they are never taken for outliers.
    medians = groups.upper_medians(config.sign * results)
    warp = linear_warp_from_best(config.sign, config.sign * medians)
    regrets = warp.losses(results)
    is_at_best = groups.of_row == medians.argmin()
    is_trusted = is_at_best & (np.abs(regrets) < 1)

    # Choose the rows to fit θ to. Replicates say nothing of θ unless some differ, and equal ones would reward an ever
    # smaller n² and s².
    centre = np.lexsort([medians[groups.of_row[order]], ~inputs.is_focus[order]])[0]
    sample = order[subsample(x[order], features.categorical, int(centre))]
    is_sparse = len(sample) < len(x)
    training = sample if config.noisy else _first_of_each_setting(sample, groups)

    # Fit θ and find the outliers among those rows. Imputed results count in full here.
    data = training_data(features, x[training], regrets[training], config)
    is_outlier = np.zeros(len(x), bool)
    warm_steps = config.refit_steps if is_sparse else MAX_NEWTON_STEPS
    fit, is_outlier[training], warm_start = _fit_from_warm_start(
        data, is_trusted[training], inputs.warm_start, warm_steps
    )
    if is_outlier.any():
        fit = Fit(data.without(is_outlier[training]), fit.theta)
    fitted_rows = training[~is_outlier[training]]

    # Judge the remaining rows by that fit.
    if len(others := np.setdiff1d(order, training)):
        expected_outliers = int(is_outlier.sum() * len(x) / len(training))
        is_unexplained = find_outliers_outside(fit, x[others], regrets[others], expected_outliers, len(x))
        is_outlier[others] = is_unexplained & ~is_trusted[others]

    # Condition on every result. An imputed one adds its variance to the noise, and an outlier its squared miss.
    if data.regrets.any():
        warp = replace(warp, shift=fit.shift, worst=float(regrets[~is_outlier].max()))
    gp = fit.gp
    losses = warp.losses(results)
    extra_noise = (warp.losses(inputs.pessimistic) - losses) ** 2
    extra_noise[is_outlier] = (losses[is_outlier] - gp.mean(x[is_outlier])) ** 2
    if is_sparse:
        inducing = InducingPoints(gp, x[sample])
        gp = inducing.posterior(inducing.statistics(x[order], losses[order], extra_noise[order]))
    elif len(fitted_rows) < len(x) or extra_noise.any():
        gp = GP.prior(gp.kernel, gp.noise, gp.prior_mean, gp.trend).given(x[order], losses[order], extra_noise[order])

    return Regression(
        gp=gp.with_prior(*fit.likeliest_prior()),
        warp=warp,
        x=x,
        results=results,
        sample=sample,
        warm_start=warm_start,
        features=features,
        groups=groups,
        fit=fit,
        fitted_rows=fitted_rows,
        order=order,
        extra_noise=extra_noise,
        is_outlier=is_outlier,
        is_at_best=is_at_best,
        is_exact=config.noisy is False,
        refit=lambda rows: _fit_regression(features, inputs.of_rows(rows)),
    )


def _first_of_each_setting(rows: Rows, groups: ReplicateGroups) -> Rows:
    """The rows in their order, without any whose setting has come before."""
    _, firsts = np.unique(groups.of_row[rows], return_index=True)
    return rows[np.sort(firsts)]


def training_data(features: Encoding, x: Array, regrets: Array, config: SurrogateConfig) -> TrainingData:
    """The data for a fit of θ, with the distances between any described options, and with what a guide adds."""
    data = _data_with_prior(features, x, regrets, config)
    if features.described:
        data = _data_with_prior(features, x, regrets, config, _descriptor_distances(features, data))
    if trend := config.trend:
        return replace(data, prior=data.prior.with_entry(ROUGH, *ROUGHNESS_BESIDE_RELATED), trend=trend.centred_on(x))
    return data


def _data_with_prior(
    features: Encoding,
    x: Array,
    regrets: Array,
    config: SurrogateConfig,
    distances: tuple[DescriptorDistance, ...] = (),
) -> TrainingData:
    """The data for a fit of θ, with a prior that switches off whichever of noise, nugget and warp does not apply."""
    described = {distance.column: features.described[distance.column].shape for distance in distances}
    level_distances = tuple(map(LevelDistance, np.flatnonzero(features.stepped).tolist()))
    prior = regression_prior(features.categorical, features.coarse, described, len(level_distances))
    # Only replicates tell a nugget from noise. Short of proof either way, it counts as noise, which is the safer error.
    if config.noisy is False:
        prior = prior.fixed_at_minimum(NOISE)
    elif not (config.noisy and ReplicateGroups.of(x).has_replicates):
        prior = prior.fixed_at_minimum(NUGGET)
    if not config.warped:
        prior = prior.fixed(SHIFT, round(np.log(LINEAR_SHIFT * (regrets.max() or 1))))
    return TrainingData(x, regrets, features.categorical, config.quantile, prior, (*distances, *level_distances))


def _descriptor_distances(features: Encoding, data: TrainingData) -> tuple[DescriptorDistance, ...]:
    """Two distances for each described choice: in all its descriptors, and in those that the results seem to follow.

    The relevant descriptors are those that explain what a quick fit by the options' names alone leaves open.
    """
    pilot = most_probable(Fit(replace(data, quantile=0.5), data.prior.start), PILOT_FIT_STEPS)
    gp = pilot.gp
    covariance = (gp.kernel(data.x, data.x) + gp.noise * np.eye(len(data.x))) / gp.kernel.variance
    distances = []
    for described in features.described.values():
        weights = descriptor_relevance(described.descriptors_at(data.x), pilot.losses, covariance)
        distances += [described.overall_distance, described.weighted_distance(weights)]
    return tuple(distances)


def _fit_from_warm_start(
    data: TrainingData, trusted: Mask, warm_start: WarmStart, warm_steps: int
) -> tuple[Fit, Mask, WarmStart]:
    """Fit θ robustly, and return the fit, which rows are outliers, and the warm start for next time.

    From a `warm_start`, the fit takes at most `warm_steps` steps, and none if the data have not changed since.
    """
    prior = data.prior
    checksum = checksum_of(data.x, data.regrets, data.distance_matrices)
    is_warm = len(warm_start) == 1 + len(prior.mean)
    start = Fit(data, np.clip(warm_start[1:] if is_warm else prior.mean, prior.low, prior.high))
    if is_warm and warm_start[0] == checksum:
        return start, find_outliers(start, trusted), warm_start
    fit, is_outlier = robust_fit(start, trusted, warm_steps if is_warm else MAX_NEWTON_STEPS)
    return fit, is_outlier, (checksum, *fit.theta.tolist())

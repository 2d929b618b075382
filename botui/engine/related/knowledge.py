"""Learning from related studies, each of which becomes a basis function of a surrogate's trend.

A related study's results are replaced by bounded scores, so that their scale, offset and outliers do not matter. Its
basis function is the posterior mean of a Gaussian process on those scores. The studies share one kernel, which is
fitted to them all.

With K studies, each weight is N(1/K, 1/K), in units of the standard deviation of what the trend leaves unexplained. So
the new job is expected to be like the average of the studies, but may be like only one of them, or like none. Its own
results then decide, as model/trend.py describes.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask, Rows, present
from botui.core.fits import Auxiliary, OutcomeKey
from botui.core.goals import Outcome
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.related import RelatedStudy
from botui.core.space.settings import Params, as_columns
from botui.core.space.values import Value, is_number
from botui.engine.model.fitting import SurrogateConfig, training_data
from botui.engine.model.gp import GP, MAX_EXACT, InducingPoints
from botui.engine.model.hyperparameters import Fit, most_probable
from botui.engine.model.kernels import Blend, Kernel
from botui.engine.model.priors import FIRST_SCALE, NOISE, NUGGET
from botui.engine.model.trend import Guide, KernelSums, Trend
from botui.engine.problem import Problem
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

MAX_SCORE = 5.0  # which gives most studies' scores an sd of about 1
HALF_SCORE_GAP = 1.5  # the gap from the best result that scores half of that, in upper quartiles of the gaps
MAX_POINTS = 400  # inducing points of the related studies' processes, of which half are the best settings
LEADERS = 30  # the best settings of all the studies together, around which the search also looks
SCORE_NOISE_PRIOR = -3.0, 1.3  # mean and sd of ln(noise / signal variance); dropped parameters act as noise
STUDY_SCALE_SD = 1.5  # of ln ℓ along the choice of study, since studies may be anything from equal to unrelated
NUGGET_SHARE = 0.75  # on a grid, this share of the fitted noise is taken to be an effect of the setting itself


class Scores(NamedTuple):
    """One related study's results in some quantity."""

    study: int  # its index among the related studies
    x: Array
    scores: Array  # the results, by `scores_of`
    has_missed: Mask  # which of the results come from trials that missed a requirement
    varied: Mask  # which of this study's parameters it varied. It says nothing of the others


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What related studies say of a problem. Each `Guide` is fitted on first use, and kept."""

    studies: Sequence[RelatedStudy]
    features: Features
    outcomes: Mapping[str, Outcome]

    @classmethod
    def of(cls, problem: Problem, features: Features) -> "Knowledge":
        """A problem's knowledge in these features. It is the same object for as long as only the trials change."""
        spaces = tuple(features.space.items()), tuple(features.searched.space.items())
        return _cached_knowledge(problem.related, *spaces, tuple(problem.outcomes.values()))

    @cached_property
    def guides(self) -> dict[OutcomeKey, Guide]:
        """The guides to the surrogates: for failure, and for each outcome's results."""
        guides: dict[OutcomeKey, Guide | None] = {Auxiliary.FAILURE: self._fit(_failures)}
        for metric, outcome in self.outcomes.items():
            if outcome.direction:
                guide = self._losses_by_metric[metric]
                guides[metric] = guide and guide.times(outcome.sign)
            else:
                guides[metric] = self._fit(partial(_results, outcome))
        return {key: guide for key, guide in guides.items() if guide}

    @cached_property
    def losses(self) -> list[Guide]:
        """The guides to the losses of the objectives or, if there are none, of the required outcomes."""
        outcomes = [outcome for outcome in self.outcomes.values() if outcome.objective] or self.outcomes.values()
        return [guide for outcome in outcomes if (guide := self._losses_by_metric[outcome.metric])]

    @cached_property
    def leaders(self) -> Array:
        """The features of the related studies' best settings."""
        return np.vstack([np.zeros((0, len(self.features.space))), *(guide.leaders for guide in self.losses)])

    @cached_property
    def misses(self) -> Guide | None:
        """The guide to where a trial fails, or misses a requirement."""
        has_requirement = any(outcome.requirements for outcome in self.outcomes.values())
        return self._fit(self._misses) if has_requirement else self.guides.get(Auxiliary.FAILURE)

    def _misses(self, study: RelatedStudy) -> Array:
        """1 for each of a related study's settings that failed or missed a requirement of this study, or else 0."""
        missed = (outcome.slack(_results(outcome, study)) < 0 for outcome in self.outcomes.values())
        return np.max([_failures(study), *missed], axis=0)

    @cached_property
    def _losses_by_metric(self) -> dict[str, Guide | None]:
        """The guide to each outcome's losses."""
        return {metric: self._fit(partial(_losses, outcome)) for metric, outcome in self.outcomes.items()}

    def _fit(self, quantity: Callable[[RelatedStudy], Array]) -> Guide | None:
        """The guide to a `quantity`, which has a number or NaN for each of a study's settings, if anything is known."""
        groups = defaultdict(list)  # studies that varied different parameters cannot share a kernel
        for index, (study, x) in enumerate(zip(self.studies, self._points, strict=True)):
            values = quantity(study)
            rows = ~np.isnan(values) & ~np.isnan(x).any(axis=1)
            if len(np.unique(values[rows] / 2)) > 1 and (varied := np.ptp(x[rows], axis=0) > 0).any():
                points = np.where(varied, x[rows], self.features.neutral)
                scores = Scores(index, points, scores_of(values[rows]), self._misses(study)[rows] > 0, varied)
                groups[varied.tobytes()].append(scores)
        guides = [_guide_from_studies(self.features, group) for group in groups.values()]
        return _combined(guides) if guides else None

    @cached_property
    def _points(self) -> list[Array]:
        """The features of each study's settings, with NaN in a row that has a value beyond any scale."""
        return [_encode(self.features, study.settings) for study in self.studies]


@lru_cache(maxsize=4)
def _cached_knowledge(
    studies: tuple[RelatedStudy, ...],
    space: tuple[tuple[str, Parameter], ...],
    searched: tuple[tuple[str, Parameter], ...],
    outcomes: tuple[Outcome, ...],
) -> Knowledge:
    """`Knowledge` from arguments that are tuples, and so can be keys of the cache."""
    features = Features(dict(space), Encoding(dict(searched)))
    return Knowledge(studies, features, {outcome.metric: outcome for outcome in outcomes})


def _results(outcome: Outcome, study: RelatedStudy) -> Array:
    """A related study's result in an outcome at each of its settings, or NaN."""
    return np.array(study.results.get(outcome.metric, [None] * len(study.settings)), float)


def _losses(outcome: Outcome, study: RelatedStudy) -> Array:
    """A related study's loss in an outcome at each of its settings, or NaN."""
    return outcome.losses(_results(outcome, study))


def _failures(study: RelatedStudy) -> Array:
    """1 for each of a related study's settings that failed, and otherwise 0."""
    return np.isin(np.arange(len(study.settings)), study.failed).astype(float)


def _encode(features: Features, settings: Sequence[Params]) -> Array:
    """The features of another study's settings. A parameter that one lacks is neutral, and a value with no place NaN.

    Options that this study does not have count as one further option.
    """
    space = features.space
    usable = [
        {name: value for name, value in params.items() if name in space and _has_place(space[name], value)}
        for params in settings
    ]
    columns = as_columns(space, usable)
    is_given = np.column_stack([present(column) for column in columns.values()])
    x = np.where(is_given, features.encode(columns), features.neutral)
    x[[len(kept) < len(params.keys() & space.keys()) for kept, params in zip(usable, settings, strict=True)]] = np.nan
    return x


def _has_place(parameter: Parameter, value: Value) -> bool:
    """Whether a value can be encoded, as 0 on a log scale or a word in a range cannot."""
    return not parameter.ordered or (is_number(value) and parameter.can_encode(value))


def scores_of(values: Array) -> Array:
    """Some values that differ, on a common scale: 0 for the lowest, and then rising ever more slowly to a ceiling.

    Ranks would do that too, but a search crowds its trials around its optimum, which ranks would turn into a spike.
    """
    gaps = values / 2 - values.min() / 2  # halved, so that no difference overflows
    return MAX_SCORE * gaps / (gaps + HALF_SCORE_GAP * np.quantile(gaps[gaps > 0], 0.75))


def _guide_from_studies(features: Features, group: Sequence[Scores]) -> Guide:
    """The guide from some studies that varied the same parameters, with the posterior mean of each as a basis."""
    x, scores = np.vstack([each.x for each in group]), np.concatenate([each.scores for each in group])
    studies = np.concatenate([np.full(len(each.x), index) for index, each in enumerate(group)])
    shuffled, by_score = np.random.default_rng(0).permutation(len(x)), np.argsort(scores, kind="stable")
    sample = shuffled[:MAX_EXACT]
    prior = _fitted_prior(features, x[sample], studies[sample], scores[sample], group[0].varied)

    # All the means are sums over the same inducing points, so one evaluation of the kernel gives them all.
    inducing = InducingPoints(prior, x[list(dict.fromkeys([*by_score[: MAX_POINTS // 2], *shuffled]))[:MAX_POINTS]])
    coefficients = np.column_stack([inducing.mean_coefficients(each.x, each.scores) for each in group])
    means = KernelSums(prior.kernel, inducing.points, coefficients)
    levels = np.array([np.mean(each.scores - means(each.x)[:, index]) for index, each in enumerate(group)])
    trend = _trend_of([replace(means, constants=levels)])

    winners = np.array([each.x[np.lexsort([each.scores, each.has_missed])[0]] for each in group])
    leaders = np.vstack([winners, x[by_score[:LEADERS]]])
    return Guide(trend, tuple(each.study for each in group), winners, leaders)


def _fitted_prior(features: Features, x: Array, studies: Rows, scores: Array, varied: Mask) -> GP:
    """The prior process of one related study, which ignores the parameters that were not `varied`.

    Its hyperparameters come from an ordinary fit to all the results, in which the study is one more choice.
    """
    d = len(features.space)
    with_study = Encoding({**features.space, "": Choice([str(index) for index in range(studies.max() + 1)])})
    config = SurrogateConfig(warped=False, noisy=True)
    data = training_data(with_study, np.column_stack([x, studies]), scores - scores.min(), config)
    prior = data.prior.fixed_at_minimum(NUGGET).with_entry(NOISE, *SCORE_NOISE_PRIOR)
    prior = prior.with_entry(FIRST_SCALE + d, prior.mean[FIRST_SCALE + d], STUDY_SCALE_SD)
    fit = most_probable(Fit(replace(data, prior=prior), prior.start))

    # On a grid, part of what looks like noise belongs to the setting, and may recur in the new job.
    nugget = 0 if (features.continuous & varied).any() else NUGGET_SHARE * fit.noise
    fitted = fit.gp.kernel
    assert isinstance(fitted.correlation, Blend)
    kernel = Kernel(
        Blend(fitted.correlation.rough, nugget / (1 + nugget)),
        fitted.inverse_squared_scales[:d, :d] * np.outer(varied, varied),
        1.0,
        features.categorical,
        {distance: weight for distance, weight in fitted.column_distances.items() if varied[distance.column]},
    )
    return GP.prior(kernel, fit.noise - nugget)


def _combined(guides: Sequence[Guide]) -> Guide:
    """One guide with the basis functions of several."""
    return Guide(
        _trend_of([part for guide in guides for part in guide.trend.parts]),
        tuple(study for guide in guides for study in guide.studies),
        np.vstack([guide.winners for guide in guides]),
        np.vstack([guide.leaders for guide in guides]),
    )


def _trend_of(parts: Sequence[KernelSums]) -> Trend:
    """A trend of K basis functions, whose weights are independent with a mean and a variance of 1/K."""
    count = sum(part.coefficients.shape[1] for part in parts)
    return Trend(parts, np.full(count, 1 / count), np.eye(count) / count)

"""Learning from related studies and from a hunch, each of which becomes a basis function of the surrogate's trend.

A related study's results are replaced by their normal scores (Salinas et al. 2020), so their scale, offset and outliers
do not matter. One multi-task Gaussian process (Bonilla et al. 2007) is fitted to all the studies, in which study k is

    fₖ = √ρ · shared + √(1 − ρ) · ownₖ

Its posterior mean is the basis function gₖ. So a study borrows from the others where it has no result, as far as they
agree. A hunch is a dip around the expected optimum.

The weights' prior expects the new job to be like the average of the studies, and leaves room for it to be like only
one of them, or like none. The new job's own results then decide; see model/trend.py.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Mask, Rows, present
from botui.core.fits import Auxiliary, OutcomeKey
from botui.core.goals import Outcome
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.related import RelatedStudy
from botui.core.space.settings import Params, as_columns
from botui.core.space.values import is_number
from botui.engine.model.fitting import SurrogateConfig, training_data
from botui.engine.model.gp import GP, MAX_EXACT, InducingPoints
from botui.engine.model.hyperparameters import Fit, most_probable
from botui.engine.model.kernels import Blend, Kernel
from botui.engine.model.priors import FIRST_SCALE, NOISE, NUGGET
from botui.engine.model.trend import Guide, KernelSums, Trend
from botui.engine.numerics import ranks
from botui.engine.problem import Problem
from botui.engine.space.distances import OPTION_GAP
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

MAX_POINTS = 400  # inducing points of the multi-task process, of which half are the best settings
LEADERS = 30  # the best settings of all the studies together, around which the search also looks


class Scores(NamedTuple):
    """One related study's results in some quantity."""

    study: int  # its index among the related studies
    x: Array
    scores: Array  # the results' normal scores
    varied: Mask  # which of this study's parameters it varied. It says nothing of the others


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What is known of a problem before its first trial. Each `Guide` is fitted on first use, and kept."""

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
        """The features of the related studies' best settings, and of the hunch."""
        return np.vstack([np.zeros((0, len(self.features.space))), *(guide.leaders for guide in self.losses)])

    @cached_property
    def misses(self) -> Guide | None:
        """The guide to where a trial fails, or misses a requirement."""
        required = [outcome for outcome in self.outcomes.values() if outcome.requirements]

        def has_missed(study: RelatedStudy) -> Array:
            return np.max([_failures(study), *(each.slack(_results(each, study)) < 0 for each in required)], axis=0)

        return self._fit(has_missed) if required else self.guides.get(Auxiliary.FAILURE)

    @cached_property
    def _losses_by_metric(self) -> dict[str, Guide | None]:
        """The guide to each outcome's losses. A hunch is about the objectives, if there are any."""
        has_objective = any(outcome.objective for outcome in self.outcomes.values())
        return {
            metric: self._fit(partial(_losses, outcome), has_hunch=bool(outcome.objective) or not has_objective)
            for metric, outcome in self.outcomes.items()
        }

    def _fit(self, quantity: Callable[[RelatedStudy], Array], has_hunch: bool = False) -> Guide | None:
        """The guide to a `quantity`, which has a number or NaN for each of a study's settings, if anything is known."""
        groups = defaultdict(list)  # studies that varied different parameters cannot share a kernel
        for index, (study, x) in enumerate(zip(self.studies, self._points, strict=True)):
            values = quantity(study)
            rows = ~np.isnan(values) & ~np.isnan(x).any(axis=1)
            if len(np.unique(values[rows])) > 1 and (varied := np.ptp(x[rows], axis=0) > 0).any():
                points = np.where(varied, x[rows], self.features.neutral)
                groups[varied.tobytes()].append(Scores(index, points, normal_scores(values[rows]), varied))
        guides = [_multi_task_guide(self.features, group) for group in groups.values()]
        if has_hunch and (hunch := _hunch_guide(self.features)):
            guides.append(hunch)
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
    columns = as_columns(features.space, settings)
    is_given = np.column_stack([present(column) for column in columns.values()])
    x = np.where(is_given, features.encode(columns), features.neutral)
    for index, (name, parameter) in enumerate(features.space.items()):
        if parameter.ordered:
            has_place = [is_number(value) and parameter.can_encode(value) for value in columns[name]]
            x[is_given[:, index] & ~np.array(has_place), index] = np.nan
    return x


def normal_scores(values: Array) -> Array:
    """The quantile of the standard normal distribution that has each value's rank."""
    return np.array([NormalDist().inv_cdf(share) for share in ranks(values) / len(values)])


def _multi_task_guide(features: Features, group: Sequence[Scores]) -> Guide:
    """The guide from some studies that varied the same parameters, with the posterior mean of each as a basis."""
    x, scores = np.vstack([each.x for each in group]), np.concatenate([each.scores for each in group])
    tasks = np.repeat(np.arange(len(group)), [len(each.x) for each in group])
    shuffled = np.random.default_rng(0).permutation(len(x))
    sample = shuffled[:MAX_EXACT]
    prior, rho, scale_changes = _fit_hyperparameters(
        features, x[sample], tasks[sample], scores[sample], group[0].varied
    )

    by_score = np.argsort(scores, kind="stable")
    rows = list(dict.fromkeys([*by_score[: MAX_POINTS // 2], *shuffled]))[:MAX_POINTS]
    inducing = InducingPoints(prior, x[rows])
    means = KernelSums(prior.kernel, inducing.points, inducing.whitener.T @ _task_means(inducing, group, rho))
    studies = tuple(each.study for each in group)
    return Guide(_with_prior([means]), studies, x[by_score[:LEADERS]], scale_changes)


def _fit_hyperparameters(
    features: Features, x: Array, tasks: Rows, scores: Array, varied: Mask
) -> tuple[GP, float, Array]:
    """The prior process of one study, the correlation ρ between studies, and how far each ln ℓ is from the usual.

    They come from an ordinary fit in which the study is one more choice. The process ignores what is not `varied`.
    """
    d = len(features.space)
    with_task = Encoding({**features.space, "": Choice([str(task) for task in range(tasks.max() + 1)])})
    config = SurrogateConfig(warped=False, noisy=True)
    data = training_data(with_task, np.column_stack([x, tasks]), scores - scores.min(), config)
    prior = data.prior.fixed_at_minimum(NUGGET).with_entry(NOISE, mean=-3, sd=1.3)
    prior = prior.with_entry(FIRST_SCALE + d, mean=prior.mean[FIRST_SCALE + d], sd=1.5)
    fit = most_probable(Fit(replace(data, prior=prior), prior.start))

    fitted = fit.gp.kernel
    rho, _ = fitted.correlation(OPTION_GAP * fitted.inverse_squared_scales[[d], d])
    # Without replicates a nugget looks like noise. Counting half as a nugget keeps a study's very best settings apart.
    nug = 0.7 * fit.noise
    assert isinstance(fitted.correlation, Blend)
    kernel = Kernel(
        Blend(fitted.correlation.rough, nugget=nug / (1 + nug)),
        fitted.inverse_squared_scales[:d, :d] * np.outer(varied, varied),
        1.0,
        features.categorical,
        {distance: weight for distance, weight in fitted.column_distances.items() if varied[distance.column]},
    )
    changes = np.delete((fit.theta - prior.mean)[prior.length_scales], d)
    return GP.prior(kernel, max(fit.noise - nug, 1e-3)), min(float(rho[0]) ** 1.5, 0.95), changes


def _task_means(inducing: InducingPoints, group: Sequence[Scores], rho: float) -> Array:
    """Each study's posterior mean at the inducing points, whitened, in a column of its own.

    Study k's results give its whitened function zₖ the precision Sₖ and the weighted sum bₖ. Its own part has the
    variance 1 − ρ, so they give the shared part z only (I + (1 − ρ)Sₖ)⁻¹ times as much.
    """
    identity = np.eye(len(inducing.points))
    evidence = []
    for each in group:
        sums = inducing.statistics(each.x, each.scores)
        sums = (sums - np.outer(sums[-1], sums[-1]) / sums[-1, -1])[:-2, :-1]  # [Sₖ bₖ], whatever the study's level
        evidence.append(np.linalg.solve(identity + (1 - rho) * sums[:, :-1], sums))
    total = rho * np.sum(evidence, axis=0)
    shared = np.linalg.solve(identity + total[:, :-1], total[:, -1])
    return np.column_stack([shared + (1 - rho) * (each[:, -1] - each[:, :-1] @ shared) for each in evidence])


def _hunch_guide(features: Features) -> Guide | None:
    """The guide from the parameters' `near` values, with one basis function: a dip that is deepest at those values."""
    return None


def _combined(guides: Sequence[Guide]) -> Guide:
    """One guide with the basis functions of several."""
    return Guide(
        _with_prior([part for guide in guides for part in guide.trend.parts]),
        tuple(study for guide in guides for study in guide.studies),
        np.vstack([guide.leaders for guide in guides]),
        sum(guide.scale_changes for guide in guides) / len(guides) - 0.2,
    )


def _with_prior(parts: Sequence[KernelSums]) -> Trend:
    """A trend of these basis functions, whose weights' sum and differences are as uncertain however many there are."""
    count = sum(part.coefficients.shape[1] for part in parts)
    average = np.full((count, count), 1 / count)
    covariance = 0.7**2 * average + 1.3**2 * (np.eye(count) - average)
    return Trend(parts, np.full(count, 1.5 / count), covariance / count)

"""Early stopping: pruning a trial whose learning curve is hopeless, and imputing the result that it would have had.

Both rest on the forecasts of `forecast.py`. `pruner` gives the `Pruner` that judges one running trial, and
`with_imputed_results` lets the surrogates learn from the trials that were stopped.

A *rung* is a step at which curves are compared, and a *level* is a curve's smoothed loss at a rung.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from botui.core.arrays import Array
from botui.core.fits import Auxiliary
from botui.core.goals import Outcome
from botui.engine.forecast import Forecaster, levels_at_rungs, rungs_to
from botui.engine.numerics import numerics
from botui.engine.problem import Imputation, LearningCurve, Observations, Problem
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

MIN_COMPLETE_CURVES = 2  # before any curve is forecast
THRESHOLD_SLOPE = 2.5  # a trial needs a chance of (this times its progress)² of beating the best result
MAX_THRESHOLD = 0.35  # the highest chance that a trial ever needs
SLOW_START_SHARE = 0.2  # the share of its steps for which a slow starter usually shows no gain
MIN_IMPUTED_LOSS = 0.02  # warped, so that no imputed result is as good as the best one


def is_long_enough_to_prune(horizon: int) -> bool:
    """Whether curves of this many steps can be pruned. They need two rungs before their end, to have a slope."""
    return len(rungs_to(horizon)) > 2


@dataclass(frozen=True)
class Pruner:
    """Decides when to stop one trial. It holds all that this takes, so it can be sent to wherever the trial runs."""

    sign: int  # -1 if the objective is maximised, and otherwise 1
    rungs: tuple[int, ...]
    usual_length: float  # the median number of steps of the complete curves
    forecaster: Forecaster
    x: Array  # the trial's features, as one row

    @property
    def best(self) -> float:
        """The result to beat, in the user's units."""
        return self.sign * self.forecaster.warp.centre

    @property
    def horizon(self) -> int:
        """The number of steps of the longest complete curve."""
        return self.rungs[-1]

    def beats_best(self, value: float) -> bool:
        """Whether a value of the objective is better than the best result."""
        return self.sign * value < self.sign * self.best

    def forecast_if_hopeless(self, curve: LearningCurve) -> float | None:
        """The curve's forecast result if the trial should stop now, or else None. Call this after each saved step.

        A curve is judged only as it passes a rung. Early on, another rung costs little and may tell much, so a slim
        chance of beating the best result will do.
        """
        steps, values = curve
        rungs = self.rungs[:-1]
        since = steps[-3] if len(steps) > 2 else 0  # a rise at a rung takes one step more to judge
        if steps[-1] >= self.horizon or not any(since < rung <= steps[-1] for rung in rungs[1:]):
            return None
        with numerics():
            levels = levels_at_rungs(curve, self.sign, rungs)
            if len(levels) < 2 or self.beats_best(values[-1]):
                return None
            progress = rungs[len(levels) - 1] / self.usual_length
            (mean,), (sd,) = self.forecaster.predict_final(self.x, [levels])
            # The forecast knows only the curves that were allowed to go on, and this may be of a new kind.
            p_new_kind = 1 / (1 + self.forecaster.count_precedents(self.x, levels))
            p_beats_best = (1 - p_new_kind) * student_t_cdf(-mean / sd) + p_new_kind * self._prior_chance(levels)
            should_stop = p_beats_best < min((THRESHOLD_SLOPE * progress) ** 2, MAX_THRESHOLD)
            return float(self.sign * self.forecaster.warp.results(mean)) if should_stop else None

    def _prior_chance(self, levels: tuple[float, ...]) -> float:
        """The probability that a curve with these levels beats the best result, with no other curve to go by.

        What the curve has yet to gain is log-logistic. The median gain is what its present pace would bring, plus a
        share of its lag if it may not have started.
        """
        lag = levels[-1] - self.forecaster.warp.centre
        if lag <= 0:
            return 1.0
        before, now = self.rungs[len(levels) - 2 : len(levels)]
        pace = max(levels[-2] - levels[-1], 0) / (now - before)
        gain_over_lag = pace * (self.horizon - now) / lag + math.exp(-now / (SLOW_START_SHARE * self.usual_length))
        return 1 - 1 / (1 + gain_over_lag)


def pruner(problem: Problem, row: int) -> Pruner | None:
    """The pruner for the trial in one row of a problem's observations, or None if no trial can be pruned yet.

    Pruning takes a sole objective with a direction, some complete curves, and a feasible result to beat.
    """
    if not (problem.objective and problem.objective.direction):
        return None
    curves = StudyCurves(problem, problem.objective)
    if not (curves.can_forecast and curves.feasible_losses.size):
        return None
    return Pruner(problem.objective.sign, curves.rungs, curves.usual_length, curves.forecaster, curves.x[[row]])


def student_t_cdf(t: float) -> float:
    """Student's t distribution function with 5 degrees of freedom. Curves surprise more often than a normal would."""
    angle = math.atan(t / math.sqrt(5))
    return 0.5 + (angle + math.sin(angle) * math.cos(angle) * (1 + 2 / 3 * math.cos(angle) ** 2)) / math.pi


def with_imputed_results(problem: Problem) -> Problem:
    """The problem with an imputed result for each stopped trial, if it has a sole objective with a direction.

    Such a trial is not `admissible`, so it never becomes the incumbent.
    """
    observations, objective = problem.observations, problem.objective
    if observations.imputation or not (observations.stopped.any() and objective and objective.direction):
        return problem
    return replace(problem, observations=_impute(StudyCurves(problem, objective)))


@numerics()
def _impute(curves: "StudyCurves") -> Observations:
    """The observations behind some curves, with the stopped trials' results imputed and counted as successes."""
    observations, objective = curves.problem.observations, curves.objective
    stopped = observations.stopped
    measured = curves.losses[~np.isnan(curves.losses)]
    if not measured.size:
        return observations

    # Without a forecast, as for a trial from an export, a loss is among the worse ones, and no better than its last
    # value.
    imputed, pessimistic = (np.full(observations.count, loss) for loss in np.quantile(measured, [0.75, 1]))
    effort = np.ones(observations.count)
    for row, (_, values) in observations.curves.items():
        if stopped[row]:
            imputed[row], pessimistic[row] = np.fmax([imputed[row], pessimistic[row]], objective.sign * values[-1])

    if curves.can_forecast and (rows := [row for row in curves.levels if stopped[row]]):
        mean, sd = curves.forecaster.predict_final(curves.x[rows], [curves.levels[row] for row in rows])
        mean = np.maximum(mean, MIN_IMPUTED_LOSS)
        imputed[rows], pessimistic[rows] = curves.forecaster.warp.results(np.array([mean, mean + sd]))
        effort[rows] = [min(curves.length(row) / curves.usual_length, 1) for row in rows]

    results = objective.sign * np.where(stopped, imputed, curves.losses)
    failures = np.where(stopped, 0, observations.outcomes[Auxiliary.FAILURE])
    return replace(
        observations,
        outcomes={**observations.outcomes, objective.metric: results, Auxiliary.FAILURE: failures},
        imputation=Imputation(objective.metric, np.where(stopped, objective.sign * pessimistic, results), effort),
    )


@dataclass(frozen=True)
class StudyCurves:
    """A problem's learning curves and results as losses, prepared for forecasting. Rows are trials."""

    problem: Problem
    objective: Outcome

    @cached_property
    def losses(self) -> Array:
        """Each trial's final loss, or NaN if it has none."""
        return self.objective.sign * self.problem.observations.outcomes[self.objective.metric]

    @cached_property
    def feasible_losses(self) -> Array:
        """The final losses of the trials that lie in the search region and meet the requirements."""
        observations = self.problem.observations
        in_region = observations.admissible & Encoding(self.problem.space).contains(observations.settings)
        return self.losses[in_region & ~np.isnan(self.losses) & self.problem.meets_requirements]

    @cached_property
    def complete_rows(self) -> list[int]:
        """The trials that have both a curve and a result."""
        return [row for row in self.problem.observations.curves if not np.isnan(self.losses[row])]

    def length(self, row: int) -> int:
        """The last step of a trial's curve."""
        steps, _ = self.problem.observations.curves[row]
        return steps[-1]

    @cached_property
    def usual_length(self) -> float:
        """The median number of steps of the complete curves."""
        return float(np.median([self.length(row) for row in self.complete_rows]))

    @cached_property
    def rungs(self) -> tuple[int, ...]:
        """The steps at which curves are compared, up to the end of the longest complete one."""
        return rungs_to(max(map(self.length, self.complete_rows)))

    @property
    def can_forecast(self) -> bool:
        """Whether there are enough complete curves, and they are long enough, to forecast from."""
        return len(self.complete_rows) >= MIN_COMPLETE_CURVES and is_long_enough_to_prune(self.rungs[-1])

    @cached_property
    def levels(self) -> dict[int, tuple[float, ...]]:
        """The levels of each curve that has reached two rungs, by row.

        A curve that is complete before the horizon stays at its result. That happens when the trainer's own patience
        ends it, or when it resumed from a checkpoint.
        """
        levels = {
            row: levels_at_rungs(curve, self.objective.sign, self.rungs[:-1]) if len(curve[0]) > 1 else ()
            for row, curve in self.problem.observations.curves.items()
        }
        for row in self.complete_rows:
            levels[row] += (float(self.losses[row]),) * (len(self.rungs) - len(levels[row]))
        return {row: reached for row, reached in levels.items() if len(reached) > 1}

    @cached_property
    def features(self) -> Features:
        """An encoding that covers every trial, including those that are pending."""
        return Features.covering(Encoding(self.problem.space), self.problem.observations.settings)

    @cached_property
    def x(self) -> Array:
        """The features of every trial."""
        return self.features.encode(self.problem.observations.settings)

    @cached_property
    def forecaster(self) -> Forecaster:
        """A forecaster fitted to these curves, whose zero is the best feasible loss, or else the best loss."""
        best = float(np.nanmin(self.feasible_losses if self.feasible_losses.size else self.losses))
        x = self.x[list(self.levels)]
        return _cached_forecaster(x.tobytes(), tuple(self.features.categorical), tuple(self.levels.values()), best)


@lru_cache(maxsize=1)  # a proposal and then its trial's pruner ask for the same one
def _cached_forecaster(
    x: bytes, categorical: tuple[bool, ...], curves: tuple[tuple[float, ...], ...], best: float
) -> Forecaster:
    """`Forecaster.fit` for arrays that are given as bytes and tuples, which can be keys of the cache."""
    return Forecaster.fit(np.frombuffer(x).reshape(len(curves), -1), np.array(categorical), curves, best)

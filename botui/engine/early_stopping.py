"""A learning curve as a few numbers: its level at each rung. Rungs are steps that lie evenly on a log scale.

Where unfinished learning curves are headed, from how the study's other curves went on.

With zₖ a curve's warped level at rung k, and x its trial's settings, each stretch between rungs has its own regression:

    zₖ₊₁ − zₖ = drift + momentum · (zₖ − zₖ₋₁) + reversion · zₖ + g(x, zₖ, zₖ − zₖ₋₁) + ε

Here g is a Gaussian process. A forecast is the chain of these from a curve's last rung to the horizon. So no shape is
assumed, a stopped curve informs every stretch that it has run, and a curve that ends early stays at its result.

A study's learning curves, ready to forecast from.

Whether a trial is worth finishing: one test of its forecast's chance of beating the best result.

What the models take the results of stopped trials to be.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.goals import Outcome
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.warp import Warp
from botui.engine.numerics import numerics, whitener
from botui.engine.problem import FAILURE, Curve, Guesses, Observations, Problem
from botui.engine.space.encoding import Encoding
from botui.engine.space.features import Features

RATIO = 1.5  # of a rung to the one before
SPAN = 20  # the first rung is at most this many times shorter than the horizon
WINDOW = 0.15  # the share of the steps up to a rung that make its level
WORST = 1e300  # the loss of a value that is not finite


def rungs_to(horizon: int) -> tuple[int, ...]:
    """The last is the horizon."""
    rungs = [horizon]
    while rungs[0] > max(horizon / SPAN, 1):
        rungs.insert(0, min(round(rungs[0] / RATIO), rungs[0] - 1))
    return tuple(rungs)


def can_judge(horizon: int) -> bool:
    """Whether curves of this length have two rungs before their end, which a slope takes."""
    return len(rungs_to(horizon)) > 2


def levels(curve: Curve, sign: int, rungs: tuple[int, ...]) -> tuple[float, ...]:
    """As losses, at the rungs that a curve has reached: the mean of the better half of its latest values."""
    return _levels(tuple(curve[0]), tuple(curve[1]), sign, rungs)


@lru_cache(maxsize=1_000)  # every proposal goes through all curves
def _levels(steps: tuple[int, ...], values: tuple[float, ...], sign: int, rungs: tuple[int, ...]) -> tuple[float, ...]:
    losses = _without_spikes([sign * value for value in values])
    found = []
    for rung in rungs[: bisect_right(rungs, steps[len(losses) - 1])]:
        end = bisect_left(steps, rung) + 1
        start = max(min(bisect_right(steps, (1 - WINDOW) * rung), end - 2), 0)  # two values at the least
        better = sorted(losses[start:end])[: (end - start + 1) // 2]
        found.append(sum(better) / len(better))
    return tuple(found)


def _without_spikes(given: Sequence[float]) -> list[float]:
    """A loss above both its neighbours counts as their mean. A last one that rises may be such, and is left out."""
    losses = np.nan_to_num(given, nan=WORST).clip(-WORST, WORST)
    before, middle, after = losses[:-2], losses[1:-1], losses[2:]
    smoothed = losses.copy()
    smoothed[1:-1] = np.where(middle > np.maximum(before, after), (before + after) / 2, middle)
    ends_in_rise = len(losses) > 1 and losses[-1] > losses[-2]
    return smoothed[: len(losses) - ends_in_rise].tolist()


# A study has too few whole curves to fit these to. They gave the best forecasts over many training jobs.
SHIFT = 0.45  # of the warp, in distances from the best result to the lower quartile of the curves that end worse
SETTING_SCALE, LEVEL_SCALE, SLOPE_SCALE = 0.33, 1.5, 0.35  # the length scales of g
NOISE = 0.025  # the variance of ε, as a share of that of g
USUAL_SD, USUAL_WEIGHT = 0.15, 2  # the prior on the sd of g, and how many curves it is worth
MOMENTUM, MOMENTUM_SD = 0.8, 0.5
REVERSION_SD = 0.5  # by reversion, the curves that trail at one rung can overtake the others by the next

FIRST_FEW = 10  # curves, which come from all over the space
FINEST, DIVERGED = 0.01, 20  # the least unit of the warp, and the highest level, in usual distances of a curve's start
LATEST = 100  # curves in one regression


class Stretch:
    """The regression from one rung to the next, by universal kriging."""

    def __init__(self, x: Array, categorical: Mask, z: Array, usual_momentum: float) -> None:
        """`z` has a row for each setting, with its levels at the rung before, at this one and at the next."""
        (before, level, after), (count, d) = z.T, x.shape
        scales = np.append(np.full(d, SETTING_SCALE * d**0.5), [LEVEL_SCALE, SLOPE_SCALE])
        self._kernel = Kernel(matern52, np.diag(scales**-2), 1.0, np.append(categorical, [False, False]))
        slope = level - before
        self._inputs = np.column_stack([x, level, slope])
        self._whitener = whitener(self._kernel(self._inputs, self._inputs) + NOISE * np.eye(count))

        self._features = self._whitener @ np.column_stack([np.ones(count), slope, level])
        surprises = self._whitener @ (after - level - usual_momentum * slope)
        precision = np.diag([0, (USUAL_SD / MOMENTUM_SD) ** 2, (USUAL_SD / REVERSION_SD) ** 2])
        self._doubt = np.linalg.inv(self._features.T @ self._features + precision)  # the weights' covariance, over s²
        weights = self._doubt @ self._features.T @ surprises
        self.drift, self.momentum, self.reversion = weights[0], usual_momentum + weights[1], weights[2]

        self._residuals = surprises - self._features @ weights
        misfit = self._residuals @ self._residuals + weights @ precision @ weights
        self._variance = (USUAL_WEIGHT * USUAL_SD**2 + misfit) / (USUAL_WEIGHT + count - 1)  # s²

    def change(self, x: Array, level: Array, slope: Array) -> tuple[Array, Array]:
        """The mean and variance of zₖ₊₁ − zₖ."""
        v = self._whitener @ self._kernel(self._inputs, np.column_stack([x, level, slope]))
        unexplained = np.column_stack([np.ones(len(x)), slope, level]) - v.T @ self._features
        share = 1 + NOISE - np.sum(v**2, axis=0) + np.sum(unexplained @ self._doubt * unexplained, axis=1)
        trend = self.drift + self.momentum * slope + self.reversion * level
        return trend + self._residuals @ v, self._variance * share


@dataclass(frozen=True)
class Chain:
    warp: Warp  # of losses. It puts the best result at 0
    ceiling: float  # of the levels
    x: Array  # the features of the curves that it was fitted to
    z: Array  # their warped levels. NaN is past a curve's end
    stretches: list[Stretch]  # from the second rung on, since a slope takes two

    @classmethod
    def fitted(cls, x: Array, categorical: Mask, curves: Sequence[Sequence[float]], best: float) -> "Chain":
        """To the levels of some curves. Those that are whole end with their result."""
        losses = np.full((len(curves), max(map(len, curves))), np.nan)
        for row, levels in zip(losses, curves, strict=True):
            row[: len(levels)] = levels
        firsts = [abs(levels[0] - best) for levels in curves[:FIRST_FEW] if levels[0] < WORST]
        untrained = float(np.median(firsts or [0])) or abs(best) or 1.0  # how far a curve usually starts from the best
        regrets = [levels[-1] - best for levels in curves if best < levels[-1] < WORST]
        warp = Warp(1, best, max(float(np.quantile(regrets or [untrained], 0.25)), FINEST * untrained), SHIFT)
        ceiling = best + DIVERGED * untrained
        z, stretches = warp.losses(np.minimum(losses, ceiling)), []
        for rung in range(1, z.shape[1] - 1):
            rows = np.flatnonzero(~np.isnan(z[:, rung + 1]))[-LATEST:]
            momentum = MOMENTUM if rung > 1 else 0  # the first steps of a training are like no others
            stretches.append(Stretch(x[rows], categorical, z[rows, rung - 1 : rung + 2], momentum))
        return cls(warp, ceiling, x, z, stretches)

    def precedents(self, x: Array, curve: Sequence[float]) -> float:
        """How many curves have gone on from where this one is. Each counts by how alike it was, and how far it went.

        Settings differ in units of the whole curves' spread. So none is a precedent for a new number of epochs.
        """
        offsets = self.z[:, len(curve) - 2 : len(curve)] - self.warp.losses(np.minimum(curve[-2:], self.ceiling))
        spreads = np.ptp(self.x[~np.isnan(self.z[:, -1])], axis=0) + np.finfo(float).eps
        squared = np.sum((offsets / SLOPE_SCALE) ** 2, axis=1) + np.mean(((self.x - x) / spreads) ** 2, axis=1)
        return float(np.nan_to_num(np.exp(-squared / 2)) @ np.mean(~np.isnan(self.z[:, len(curve) :]), axis=1))

    def final(self, x: Array, curves: Sequence[Sequence[float]]) -> tuple[Array, Array]:
        """The mean and sd of each setting's warped result, from its levels at two rungs or more."""
        reached = np.array([len(levels) - 1 for levels in curves])
        before, level = self.warp.losses(np.minimum([levels[-2:] for levels in curves], self.ceiling)).T
        slope = level - before
        covariances = np.zeros((len(x), 2, 2))  # of level and slope
        for rung, stretch in enumerate(self.stretches, 1):
            if (due := reached <= rung).any():
                slope[due], variance = stretch.change(x[due], level[due], slope[due])
                level[due] += slope[due]
                jacobian = np.array([[1 + stretch.reversion, stretch.momentum], [stretch.reversion, stretch.momentum]])
                covariances[due] = jacobian @ covariances[due] @ jacobian.T + variance[:, None, None]
        return level, np.sqrt(covariances[:, 0, 0])


MIN_COMPLETE_CURVES = 2  # curves, before any is forecast


@dataclass(frozen=True)
class Curves:
    """A problem's curves and results, as losses."""

    problem: Problem
    objective: Outcome

    @cached_property
    def losses(self) -> Array:
        return self.objective.sign * self.problem.observations.outcomes[self.objective.metric]

    @cached_property
    def feasible_losses(self) -> Array:
        observations = self.problem.observations
        is_within = Encoding(self.problem.space).contains(observations.settings)
        return self.losses[observations.allowed & is_within & ~np.isnan(self.losses) & self.problem.meets_requirements]

    @cached_property
    def best(self) -> float:
        return float(np.nanmin(self.feasible_losses if self.feasible_losses.size else self.losses))

    @cached_property
    def whole(self) -> list[int]:
        """The rows of the curves that have a result."""
        return [row for row in self.problem.observations.curves if not np.isnan(self.losses[row])]

    @cached_property
    def lengths(self) -> list[int]:
        """Of the whole curves."""
        return [self.problem.observations.curves[row][0][-1] for row in self.whole]

    @property
    def usual_length(self) -> float:
        return float(np.median(self.lengths))

    @cached_property
    def rungs(self) -> tuple[int, ...]:
        return rungs_to(max(self.lengths))

    @property
    def can_forecast(self) -> bool:
        return len(self.whole) >= MIN_COMPLETE_CURVES and can_judge(max(self.lengths))

    @cached_property
    def levels(self) -> dict[int, tuple[float, ...]]:
        """By row, of those that have a slope. A curve that was whole before the horizon stays at its result."""
        curves = self.problem.observations.curves
        sign, rungs = self.objective.sign, self.rungs[:-1]
        found = {row: levels(curve, sign, rungs) if len(curve[0]) > 1 else () for row, curve in curves.items()}
        for row in self.whole:
            found[row] += (float(self.losses[row]),) * (len(self.rungs) - len(found[row]))
        return {row: each for row, each in found.items() if len(each) > 1}

    @cached_property
    def features(self) -> Features:
        return Features.covering(Encoding(self.problem.space), self.problem.observations.settings)

    @cached_property
    def x(self) -> Array:
        return self.features.encode(self.problem.observations.settings)

    @cached_property
    def chain(self) -> Chain:
        x, curves = self.x[list(self.levels)].tobytes(), tuple(self.levels.values())
        return _chain(x, tuple(self.features.categorical), curves, self.best)


@lru_cache(maxsize=1)
def _chain(x: bytes, categorical: tuple[bool, ...], curves: tuple[tuple[float, ...], ...], best: float) -> Chain:
    """It is kept, since a proposal and then its trial's referee ask for the same one."""
    return Chain.fitted(np.frombuffer(x).reshape(len(curves), -1), np.array(categorical), curves, best)


# The chance that a trial needs grows with the square of its progress, up to a ceiling.
THRESHOLD_SLOPE, MAX_THRESHOLD = 2.5, 0.35
SLOW_START = 0.2  # the share of its steps for which a slow starter usually shows no gain


@dataclass(frozen=True)
class Pruner:
    """All that it takes to judge one trial's curve, wherever that runs. Levels are losses."""

    sign: int
    rungs: tuple[int, ...]
    usual_length: float  # the median number of steps of the whole curves
    chain: Chain
    x: Array  # one row: the trial's features

    @property
    def best(self) -> float:
        """The result to beat."""
        return self.sign * self.chain.warp.centre

    @property
    def horizon(self) -> int:
        """The steps of the longest whole curve."""
        return self.rungs[-1]

    def is_beaten_by(self, value: float) -> bool:
        return self.sign * value < self.sign * self.best

    def verdict(self, curve: Curve) -> float | None:
        """The result that the curve is headed for, if that is hopeless. Call this after each step that is saved.

        Early on, another rung costs little and may tell much, so a slim chance of beating the best will do.
        """
        steps, rungs = curve[0], self.rungs[:-1]
        since = steps[-3] if len(steps) > 2 else 0  # a rise at a rung takes one step more to judge
        if steps[-1] >= self.horizon or not any(since < rung <= steps[-1] for rung in rungs[1:]):
            return None
        with numerics():
            reached = levels(curve, self.sign, rungs)
            if len(reached) < 2 or self.is_beaten_by(curve[1][-1]):
                return None
            progress = rungs[len(reached) - 1] / self.usual_length
            (mean,), (sd,) = self.chain.final(self.x, [reached])
            # The forecast knows only the curves that were allowed to go on, and this may be of a new kind.
            p_new_kind = 1 / (1 + self.chain.precedents(self.x, reached))
            p_beats_best = (1 - p_new_kind) * _student_t_cdf(-mean / sd) + p_new_kind * self._prior_chance(reached)
            should_stop = p_beats_best < min((THRESHOLD_SLOPE * progress) ** 2, MAX_THRESHOLD)
            return float(self.sign * self.chain.warp.results(mean)) if should_stop else None

    def _prior_chance(self, reached: tuple[float, ...]) -> float:
        """The probability that a learning curve beats the best result, with no other curve to go by.

        What the curve has yet to gain is log-logistic. The median gain is what its present pace would bring,
        plus a share of its lag if it may not have started.
        """
        before, now = self.rungs[len(reached) - 2 : len(reached)]
        lag, pace = reached[-1] - self.chain.warp.centre, max(reached[-2] - reached[-1], 0) / (now - before)
        if lag <= 0:
            return 1.0
        share = pace * (self.horizon - now) / lag + math.exp(-now / (SLOW_START * self.usual_length))
        return 1 - 1 / (1 + share)


def pruner(problem: Problem, row: int) -> Pruner | None:
    """For the trial in a row. There is none until some curves are whole, and a feasible result is there to beat."""
    if not (problem.objective and problem.objective.direction):
        return None
    curves = Curves(problem, problem.objective)
    if not (curves.can_forecast and curves.feasible_losses.size):
        return None
    return Pruner(problem.objective.sign, curves.rungs, curves.usual_length, curves.chain, curves.x[[row]])


def _student_t_cdf(t: float) -> float:
    """With 5 degrees of freedom, since curves surprise more often than a normal distribution would."""
    angle = math.atan(t / math.sqrt(5))
    return 0.5 + (angle + math.sin(angle) * math.cos(angle) * (1 + 2 / 3 * math.cos(angle) ** 2)) / math.pi


LEAST_REGRET = 0.02  # warped. No guess is as good as the best result


def with_guesses(problem: Problem) -> Observations:
    """The observations, with a guess at the result of each stopped trial. None of those is `allowed` to lead.

    Without a forecast, as for one from an export, it is among the worse results, and no better than its last value.
    """
    observations, objective = problem.observations, problem.objective
    if observations.guesses or not (observations.stopped.any() and objective and objective.direction):
        return observations
    return _guessed(Curves(problem, objective))


@numerics()
def _guessed(curves: Curves) -> Observations:
    observations, objective = curves.problem.observations, curves.objective
    if not (known := curves.losses[~np.isnan(curves.losses)]).size:
        return observations
    guesses, worse = (np.full(observations.count, each) for each in np.quantile(known, [0.75, 1]))
    effort = np.ones(observations.count)
    for row in (row for row in observations.curves if observations.stopped[row]):
        last = objective.sign * observations.curves[row][1][-1]
        guesses[row], worse[row] = np.fmax([guesses[row], worse[row]], last)
    if curves.can_forecast and (rows := [row for row in curves.levels if observations.stopped[row]]):
        mean, sd = curves.chain.final(curves.x[rows], [curves.levels[row] for row in rows])
        mean = np.maximum(mean, LEAST_REGRET)
        guesses[rows], worse[rows] = curves.chain.warp.results(np.array([mean, mean + sd]))
        effort[rows] = [min(observations.curves[row][0][-1] / curves.usual_length, 1) for row in rows]
    results = objective.sign * np.where(observations.stopped, guesses, curves.losses)
    failures = np.where(observations.stopped, 0, observations.outcomes[FAILURE])
    return replace(
        observations,
        outcomes={**observations.outcomes, objective.metric: results, FAILURE: failures},
        guesses=Guesses(objective.metric, np.where(observations.stopped, objective.sign * worse, results), effort),
    )

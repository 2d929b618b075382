"""Whether a trial is worth finishing, and what the search takes the result of a stopped one to be."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.engine.encoding import Encoding
from botui.engine.features import Features
from botui.engine.forecast import Chain
from botui.engine.linalg import numerics
from botui.engine.problem import FAILURE, Curve, Guesses, Observations, Problem
from botui.engine.rungs import levels, rungs_to

FEWEST_WHOLE = 2  # curves, before any is stopped
HASTE, LIKELY = 1.8, 0.4  # after a share s of its steps, a trial needs a chance of (HASTE · s)², or of LIKELY at most
SLOW_START = 0.25  # the share of its steps for which a winner may trail all others
PRECEDENTS = 2
LEAST_REGRET = 0.02  # warped. No guess is as good as the best result


@dataclass(frozen=True)
class Referee:
    """All that it takes to judge one trial's curve, wherever that runs."""

    sign: int
    rungs: tuple[int, ...]
    chain: Chain
    x: Array  # one row: the trial's features

    @property
    def best(self) -> float:
        """The result to beat."""
        return self.sign * self.chain.warp.centre

    @property
    def horizon(self) -> int:
        """The steps of a whole curve."""
        return self.rungs[-1]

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
            if len(reached) < 2 or self._may_be_late(reached):
                return None
            (mean,), (sd,) = self.chain.final(self.x, [reached])
            share = rungs[len(reached) - 1] / self.horizon
            is_hopeless = _student(-mean / sd) < min((HASTE * share) ** 2, LIKELY)
            return float(self.sign * self.chain.warp.results(mean)) if is_hopeless else None

    def _may_be_late(self, reached: tuple[float, ...]) -> bool:
        """Whether a curve is young, or at its present pace would win, and too few like it have been seen to go on.

        Without this, slow starters would all be stopped, and so no forecast would ever learn of them.
        """
        rung, mature = len(reached) - 1, bisect_left(self.rungs, SLOW_START * self.horizon)
        pace = (reached[-1] - reached[-2]) / (self.rungs[rung] - self.rungs[rung - 1])
        would_win = reached[-1] + pace * (self.horizon - self.rungs[rung]) < self.chain.warp.centre
        return (rung < mature or would_win) and self.chain.precedents(reached, max(mature, rung + 1)) < PRECEDENTS


def referee(problem: Problem, row: int) -> Referee | None:
    """For the trial in a row. There is none until some curves are whole, and a feasible result is there to beat."""
    if not (problem.objective and problem.objective.direction):
        return None
    curves = _Curves(problem, problem.objective)
    if not (curves.can_forecast and curves.feasible_losses.size):
        return None
    return Referee(problem.objective.sign, curves.rungs, curves.chain, curves.x[[row]])


def with_guesses(problem: Problem) -> Observations:
    """The observations, with a guess at the result of each stopped trial. None of those is `allowed` to lead.

    One that has no curve to go by, as from another optimiser, is taken to be among the worse results.
    """
    observations, objective = problem.observations, problem.objective
    if observations.guesses or not (observations.stopped.any() and objective and objective.direction):
        return observations
    curves = _Curves(problem, objective)
    if not (known := curves.losses[~np.isnan(curves.losses)]).size:
        return observations
    guesses, worse = (np.full(observations.count, each) for each in np.quantile(known, [0.75, 1]))
    effort = np.ones(observations.count)
    if curves.can_forecast and (rows := [row for row in curves.levels if observations.stopped[row]]):
        mean, sd = curves.chain.final(curves.x[rows], [curves.levels[row] for row in rows])
        mean = np.maximum(mean, LEAST_REGRET)
        guesses[rows], worse[rows] = curves.chain.warp.results(np.array([mean, mean + sd]))
        effort[rows] = [min(observations.curves[row][0][-1] / curves.rungs[-1], 1) for row in rows]
    results = objective.sign * np.where(observations.stopped, guesses, curves.losses)
    failures = np.where(observations.stopped, 0, observations.outcomes[FAILURE])
    return replace(
        observations,
        outcomes={**observations.outcomes, objective.metric: results, FAILURE: failures},
        guesses=Guesses(objective.metric, np.where(observations.stopped, objective.sign * worse, results), effort),
    )


@dataclass(frozen=True)
class _Curves:
    """A problem's curves and results, as losses."""

    problem: Problem
    objective: Outcome

    @cached_property
    def losses(self) -> Array:
        return self.objective.sign * self.problem.observations.outcomes[self.objective.metric]

    @cached_property
    def feasible_losses(self) -> Array:
        observations, required = self.problem.observations, self.problem.outcomes.values()
        met = [each.meets(observations.outcomes[each.metric]) for each in required if each.requirements]
        is_within = Encoding(self.problem.space).contains(observations.settings)
        return self.losses[np.all([observations.allowed, is_within, ~np.isnan(self.losses), *met], axis=0)]

    @cached_property
    def whole(self) -> list[int]:
        """The rows of the curves that have a result."""
        return [row for row in self.problem.observations.curves if not np.isnan(self.losses[row])]

    @cached_property
    def rungs(self) -> tuple[int, ...]:
        lengths = sorted(self.problem.observations.curves[row][0][-1] for row in self.whole)
        return rungs_to(lengths[(len(lengths) - 1) // 2])

    @property
    def can_forecast(self) -> bool:
        return len(self.whole) >= FEWEST_WHOLE and len(self.rungs) > 2

    @cached_property
    def levels(self) -> dict[int, tuple[float, ...]]:
        """By row, of those that have a slope. A curve that was whole before the horizon stays at its result."""
        curves = self.problem.observations.curves
        found = {row: levels(curve, self.objective.sign, self.rungs[:-1]) for row, curve in curves.items()}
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
        best = float(np.nanmin(self.feasible_losses if self.feasible_losses.size else self.losses))
        return Chain.fitted(self.x[list(self.levels)], self.features.categorical, list(self.levels.values()), best)


def _student(t: float) -> float:
    """The distribution function of Student's t with 5 degrees of freedom. Curves surprise more often than a normal."""
    angle = math.atan(t / math.sqrt(5))
    return 0.5 + (angle + math.sin(angle) * math.cos(angle) * (1 + 2 / 3 * math.cos(angle) ** 2)) / math.pi

"""Whether a trial is worth finishing."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from botui.core.arrays import Array
from botui.engine.curves import Curves
from botui.engine.forecast import Chain
from botui.engine.linalg import numerics
from botui.engine.problem import Curve, Problem
from botui.engine.rungs import levels

HASTE, LIKELY = 2.5, 0.35  # after a share s of its steps, a trial needs a chance of (HASTE · s)², or of LIKELY at most
PROMISING = 1  # how near to the best a trial was expected to come, in the unit of the forecast's warp

# A curve with fewer precedents than this has the benefit of the doubt. It may trail all others for a share of its
# steps, come back from some times as far behind as any has yet, and keep its pace for some horizons.
PRECEDENTS = 2
SLOW_START, COMEBACK, STAMINA = 0.25, 2, 4


@dataclass(frozen=True)
class Referee:
    """All that it takes to judge one trial's curve, wherever that runs. Levels are losses."""

    sign: int
    rungs: tuple[int, ...]
    chain: Chain
    leader: Array  # the levels of the best curve
    comebacks: Array  # by rung
    x: Array  # one row: the trial's features
    is_usual: bool  # whether it will end at the horizon
    is_promising: bool  # by its settings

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
        if self.is_beaten_by(curve[1][-1]):
            return None
        with numerics():
            reached = levels(curve, self.sign, rungs)
            rung = len(reached) - 1
            if rung < 1 or self._is_ahead(reached) or self._may_be_late(reached):
                return None
            if self.is_promising and self._would_win_by(self.horizon, reached):
                return None
            (mean,), (sd,) = self.chain.final(self.x, [reached])
            is_hopeless = _student(-mean / sd) < min((HASTE * rungs[rung] / self.horizon) ** 2, LIKELY)
            return float(self.sign * self.chain.warp.results(mean)) if is_hopeless else None

    def _is_ahead(self, reached: tuple[float, ...]) -> bool:
        """Of the best curve, and by at least half as much as at the rung before."""
        before, now = reached[-2:] - self.leader[len(reached) - 2 : len(reached)]
        return bool(now <= min(before / 2, 0))

    def _may_be_late(self, reached: tuple[float, ...]) -> bool:
        """Whether a curve might yet win, and too few like it have been seen to go on for a forecast to rule that out.

        Without this, slow starters would all be stopped, and so no forecast would ever learn of them.
        """
        rung, mature = len(reached) - 1, bisect_left(self.rungs, SLOW_START * self.horizon)
        if self.is_usual and self.chain.precedents(reached, max(mature, rung + 1)) >= PRECEDENTS:
            return False
        is_within_reach = reached[-1] - self.leader[rung] < COMEBACK * self.comebacks[rung]
        return bool(rung < mature or is_within_reach or self._would_win_by(STAMINA * self.horizon, reached))

    def _would_win_by(self, step: int, reached: tuple[float, ...]) -> bool:
        """If it kept its present pace. Few curves do, but those that start slowly and end best are among them."""
        before, now = self.rungs[len(reached) - 2 : len(reached)]
        pace = (reached[-1] - reached[-2]) / (now - before)
        return reached[-1] + pace * (step - now) < self.chain.warp.centre


def referee(problem: Problem, row: int, expected: float | None) -> Referee | None:
    """For the trial in a row, whose result the model `expected` when it proposed it.

    There is none until some curves are whole, and a feasible result is there to beat.
    """
    if not (problem.objective and problem.objective.direction):
        return None
    curves, sign = Curves(problem, problem.objective), problem.objective.sign
    if not (curves.can_forecast and curves.feasible_losses.size):
        return None
    x, is_usual = curves.x[[row]], curves.is_usual(row)
    is_promising = expected is not None and sign * expected - curves.best < PROMISING * curves.chain.warp.scale
    return Referee(sign, curves.rungs, curves.chain, curves.leader, curves.comebacks, x, is_usual, is_promising)


def _student(t: float) -> float:
    """The distribution function of Student's t with 5 degrees of freedom. Curves surprise more often than a normal."""
    angle = math.atan(t / math.sqrt(5))
    return 0.5 + (angle + math.sin(angle) * math.cos(angle) * (1 + 2 / 3 * math.cos(angle) ** 2)) / math.pi

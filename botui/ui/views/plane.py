"""The trials in the plane of two outcomes: the axes that frame them, and the edge that none gets past."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome
from botui.core.pareto import nondominated
from botui.core.state import State
from botui.core.trials import TrialRecord, column
from botui.study.analysis import first_by_setting
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.views import goals

FAR_OUT = 3  # interquartile ranges past a quartile, as Tukey has it
SQUASH = 2  # times the extent of the rest: a far-out result that is no further than this squashes nothing
CONTEXT = 8  # of an outcome's best results, the feasible first, so many are in view beside the front
CROWDED = 0.25  # of an axis: if half of the results lie below this, a log scale spreads them out
REACH = 0.7  # of the extent of what must be in view: how far past it an axis goes to take in more


@dataclass(frozen=True)
class Plane:
    """A row for each trial that is done and has both outcomes."""

    state: State
    across: Outcome
    up: Outcome

    @cached_property
    def trials(self) -> list[TrialRecord]:
        return [trial for trial in self.state.of(self.across.metric).trials if self.up.metric in trial.metrics]

    @cached_property
    def x(self) -> Array:
        return column(self.trials, self.across.metric)

    @cached_property
    def y(self) -> Array:
        return column(self.trials, self.up.metric)

    @cached_property
    def rows(self) -> dict[int, int]:
        """By trial id."""
        return {trial.id: row for row, trial in enumerate(self.trials)}

    @cached_property
    def is_feasible(self) -> Mask:
        return self.among(self.state.feasible)

    @cached_property
    def is_on_front(self) -> Mask:
        return self.among(self.state.front)

    @cached_property
    def edge(self) -> Rows:
        """The feasible trials that none beats in these two outcomes. Of a wider front, that is only a part."""
        return self._edge_of(self.is_on_front if self.state.has_trade_off else self.is_feasible)

    @cached_property
    def loose_edge(self) -> Rows:
        """The same if these two outcomes had no requirements, which shows what those cost."""
        allowed = self.state.definition.results_obey_constraints([trial.params for trial in self.trials])
        for metric, outcome in self.state.outcomes.items():
            if outcome.requirements and outcome not in (self.across, self.up):
                allowed &= outcome.meets(column(self.trials, metric))
        return self._edge_of(allowed)

    @cached_property
    def walk(self) -> Rows:
        """The trials that the cursor steps through, from left to right: the front, or else what there is of one."""
        rows = np.flatnonzero(self.is_on_front)
        if not (self.state.has_trade_off and len(rows)):
            rows = np.unique(np.concatenate([rows, self.edge, self.loose_edge]))
        if not len(rows):
            rows = np.arange(len(self.trials))
        if not self.state.noisy:  # a step to a repeat would go nowhere
            rows = rows[self.among(first_by_setting([self.trials[row] for row in rows]).values())[rows]]
        return rows[np.lexsort([self.y[rows], self.x[rows]])]

    def among(self, trials: Iterable[TrialRecord]) -> Mask:
        return np.isin(list(self.rows), [trial.id for trial in trials])

    def stairs(self, edge: Rows) -> list[tuple[Array, Array]]:
        """The corners of the line between what an edge beats and the rest. It has a mirror image beyond a target."""
        x, y = self._losses[edge].T
        return list(product(results_at(self.across, np.repeat(x, 2)[1:]), results_at(self.up, np.repeat(y, 2)[:-1])))

    def axes(self, leading: Rows, also: tuple[list[float], list[float]]) -> tuple[Axis, Axis]:
        """They frame the leading trials, and take in the others and `also` where that squashes nothing."""
        return self._axis(self.across, self.x, leading, also[0]), self._axis(self.up, self.y, leading, also[1])

    def _axis(self, outcome: Outcome, results: Array, leading: Rows, also: list[float]) -> Axis:
        context = np.lexsort([outcome.losses(results), ~self.is_feasible])[:CONTEXT]
        return _framing(outcome, results, results[np.append(leading, context)], also)

    @cached_property
    def _losses(self) -> Array:
        return np.column_stack([self.across.losses(self.x), self.up.losses(self.y)])

    def _edge_of(self, allowed: Mask) -> Rows:
        """From the best across to the best up. There is none without an objective, or without a better way in each."""
        pair = (self.across, self.up)
        rows = np.flatnonzero(allowed)
        if not any(each.objective for each in pair) or not all(each.objective or each.direction for each in pair):
            return rows[:0]
        rows = rows[nondominated(self._losses[rows])]
        return rows[self._losses[rows, 0].argsort()]


def results_at(outcome: Outcome, losses: Array) -> list[Array]:
    """The results that have these losses: a target has them on either side."""
    return [outcome.sign * losses] if outcome.target is None else [outcome.target - losses, outcome.target + losses]


def _framing(outcome: Outcome, results: Array, shown: Array, also: list[float]) -> Axis:
    """It holds the results that are to be `shown`, but for a terrible one that would squash the rest."""
    wanted = goals.sought(outcome, results)
    scale = around(results, wanted, log=spans_decades(np.append(results, wanted), outcome.sign))
    shares = scale.share(shown)
    losses = outcome.losses(shown)
    is_extreme = _is_far_out(shares, shares) & _is_far_out(shares, scale.share(results)) & (losses > np.median(losses))
    bearable = around(shown[~is_extreme], wanted, log=scale.log, margin=SQUASH)
    core = np.append(shown[~is_extreme | (np.abs(bearable.share(shown) - 0.5) <= 0.5)], wanted)
    is_crowded = core.min() > 0 and around(core, margin=0).share(np.median(core)) < CROWDED
    reach, rest = (
        around(core, log=bool(scale.log or is_crowded), margin=REACH),
        np.r_[results, goals.thresholds(outcome), also],
    )
    return around(core, rest[(reach.low <= rest) & (rest <= reach.high)], log=reach.log, margin=0.06)


def _is_far_out(values: Array, among: Array) -> Mask:
    """The quartiles are taken inwards, so that among a few values an extreme one does not set its own fence."""
    low, high = np.quantile(among, 0.25, method="higher"), np.quantile(among, 0.75, method="lower")
    return np.asarray((high > low) & (np.abs(values - values.clip(low, high)) > FAR_OUT * (high - low)))

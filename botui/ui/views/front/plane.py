"""The geometry of the Front view: the trials as points in the plane of two outcomes, their front there, and its axes.

With three objectives or more, the front *in the plane* is only a part of the study's Pareto front, since a trial that
is dominated in these two outcomes may lead in another.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome
from botui.core.pareto import nondominated
from botui.core.state import State
from botui.core.trials import TrialRecord, result_column
from botui.study.analysis import first_by_setting
from botui.ui.draw.axis import Axis, axis_around, spans_decades
from botui.ui.views.shared import goals

CONTEXT_RESULTS = 8  # this many of an outcome's best results, the feasible first, are kept in view beside the front
OUTLIER_IQRS = 3  # interquartile ranges past a quartile, from which a value is "far out" (Tukey's outer fence)
OUTLIER_MARGIN = 2  # an outlier stays in view if it lies within this many times the extent of the other results
OPTIONAL_MARGIN = 0.7  # how far an axis stretches to take in optional values, as a share of the extent of the others
CROWDED_SHARE = 0.25  # if half of the results lie below this share of an axis, a log scale spreads them out


@dataclass(frozen=True)
class OutcomePlane:
    """The trials that are done and have both of two outcomes, as points. A *row* is an index into `trials`."""

    state: State
    x_outcome: Outcome
    y_outcome: Outcome

    @property
    def outcomes(self) -> tuple[Outcome, Outcome]:
        """The outcomes on the x axis and the y axis."""
        return self.x_outcome, self.y_outcome

    @cached_property
    def trials(self) -> list[TrialRecord]:
        """The trials that have a result in both outcomes."""
        with_x = self.state.measurements(self.x_outcome.metric).trials
        return [trial for trial in with_x if self.y_outcome.metric in trial.metrics]

    @cached_property
    def x(self) -> Array:
        """Each trial's result in the outcome on the x axis."""
        return result_column(self.trials, self.x_outcome.metric)

    @cached_property
    def y(self) -> Array:
        """Each trial's result in the outcome on the y axis."""
        return result_column(self.trials, self.y_outcome.metric)

    @cached_property
    def row_by_id(self) -> dict[int, int]:
        """Each trial's row, by the trial's id."""
        return {trial.id: row for row, trial in enumerate(self.trials)}

    @cached_property
    def is_feasible(self) -> Mask:
        """Whether each trial is known to be feasible."""
        return self._is_among(self.state.feasible)

    @cached_property
    def is_on_study_front(self) -> Mask:
        """Whether each trial is on the study's Pareto front, which goes by all of its objectives."""
        return self._is_among(self.state.front)

    @cached_property
    def front_rows(self) -> Rows:
        """The rows of the front in this plane: the feasible trials that none dominates in these two outcomes."""
        return self._nondominated_rows(self.is_on_study_front if self.state.has_trade_off else self.is_feasible)

    @cached_property
    def relaxed_front_rows(self) -> Rows:
        """The rows of the front that the plane would have if its two outcomes had no requirements.

        Drawn beside the real front, it shows what those requirements cost.
        """
        is_allowed = self.state.definition.results_obey_constraints([trial.params for trial in self.trials])
        for metric, outcome in self.state.outcomes.items():
            if outcome.requirements and outcome not in self.outcomes:
                is_allowed &= outcome.meets(result_column(self.trials, metric))
        return self._nondominated_rows(is_allowed)

    @cached_property
    def cursor_rows(self) -> Rows:
        """The rows that the cursor steps through, from left to right.

        They are the study's front. Without a trade-off or a feasible trial, the two fronts in the plane are added, and
        if those are empty too, every trial is. Unless results are noisy, a repeated setting has only its first row.
        """
        rows = np.flatnonzero(self.is_on_study_front)
        if not (self.state.has_trade_off and len(rows)):
            rows = np.unique(np.concatenate([rows, self.front_rows, self.relaxed_front_rows]))
        if not len(rows):
            rows = np.arange(len(self.trials))
        if not self.state.noisy:  # an exact repeat lies on its original, so a step to it would go nowhere
            originals = first_by_setting([self.trials[row] for row in rows]).values()
            rows = rows[self._is_among(originals)[rows]]
        return rows[np.lexsort([self.y[rows], self.x[rows]])]

    def staircases(self, front_rows: Rows) -> list[tuple[Array, Array]]:
        """The x and y of the corners of the line that bounds what a front dominates (its attainment surface).

        There is one such line, and a mirror image of it beyond each target.
        """
        x_losses, y_losses = self._losses[front_rows].T
        xs = results_with_losses(self.x_outcome, np.repeat(x_losses, 2)[1:])
        ys = results_with_losses(self.y_outcome, np.repeat(y_losses, 2)[:-1])
        return list(product(xs, ys))

    def axes(self, essential_rows: Rows, optional_x: Array, optional_y: Array) -> tuple[Axis, Axis]:
        """Axes that frame the essential rows and the best few results, and other values if those squash nothing."""

        def axis(outcome: Outcome, results: Array, optional: Array) -> Axis:
            """The axis for one of the two outcomes."""
            best_rows = np.lexsort([outcome.losses(results), ~self.is_feasible])[:CONTEXT_RESULTS]
            return _robust_axis(outcome, results, results[np.append(essential_rows, best_rows)], optional)

        return axis(self.x_outcome, self.x, optional_x), axis(self.y_outcome, self.y, optional_y)

    def _is_among(self, trials: Iterable[TrialRecord]) -> Mask:
        """Whether each trial of the plane is one of these."""
        return np.isin(list(self.row_by_id), [trial.id for trial in trials])

    @cached_property
    def _losses(self) -> Array:
        """The two results of each trial as losses, where lower is better, with a row for each trial."""
        return np.column_stack([self.x_outcome.losses(self.x), self.y_outcome.losses(self.y)])

    def _nondominated_rows(self, is_candidate: Mask) -> Rows:
        """The rows of the candidates that no other candidate dominates, from the best in x to the best in y.

        There are none unless one outcome is an objective, and each has a way that is better.
        """
        rows = np.flatnonzero(is_candidate)
        has_objective = any(outcome.objective for outcome in self.outcomes)
        if not (has_objective and all(outcome.objective or outcome.direction for outcome in self.outcomes)):
            return rows[:0]
        rows = rows[nondominated(self._losses[rows])]
        return rows[self._losses[rows, 0].argsort()]


def results_with_losses(outcome: Outcome, losses: Array) -> list[Array]:
    """The results that have these losses: one array, or two for an outcome with a target, one on each side of it."""
    return [outcome.sign * losses] if outcome.target is None else [outcome.target - losses, outcome.target + losses]


def _robust_axis(outcome: Outcome, results: Array, essential: Array, optional: Array) -> Axis:
    """An axis that holds the `essential` results, apart from any so bad that it would squash the rest.

    It also holds the other results, the outcome's thresholds and the `optional` values, where those lie near enough.
    """
    goal_values = goals.essential_values(outcome, results)
    full = axis_around(results, goal_values, log=spans_decades(np.append(results, goal_values), outcome.sign))
    shares, losses = full.share(essential), outcome.losses(essential)
    is_outlier = _is_far_out(shares, shares) & _is_far_out(shares, full.share(results)) & (losses > np.median(losses))
    tolerated = axis_around(essential[~is_outlier], goal_values, log=full.log, margin=OUTLIER_MARGIN)
    is_tolerated = np.abs(tolerated.share(essential) - 0.5) <= 0.5
    kept = np.append(essential[~is_outlier | is_tolerated], goal_values)

    is_crowded = kept.min() > 0 and axis_around(kept, margin=0).share(np.median(kept)) < CROWDED_SHARE
    widest = axis_around(kept, log=bool(full.log or is_crowded), margin=OPTIONAL_MARGIN)
    others = np.r_[results, goals.thresholds(outcome), optional]
    return axis_around(kept, others[(widest.low <= others) & (others <= widest.high)], log=widest.log, margin=0.06)


def _is_far_out(values: Array, sample: Array) -> Mask:
    """Whether each value lies more than `OUTLIER_IQRS` interquartile ranges outside the quartiles of a sample.

    The quartiles are rounded inwards, so that in a small sample an extreme value does not set its own fence.
    """
    low, high = np.quantile(sample, 0.25, method="higher"), np.quantile(sample, 0.75, method="lower")
    return np.asarray((high > low) & (np.abs(values - values.clip(low, high)) > OUTLIER_IQRS * (high - low)))

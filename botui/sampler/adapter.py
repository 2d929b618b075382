"""The way from Optuna's trials to the engine's arrays."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from botui.core.arrays import Array, Mask
from botui.core.events import is_kept
from botui.core.goals import MAX_OBJECTIVES, MAX_REQUIREMENTS, Objective, Outcome, outcomes_of
from botui.core.space.settings import Key, Params, as_columns, fixing, key_of
from botui.core.trials import ROUNDING
from botui.engine.problem import FAILURE, Curve, Observations, Problem
from botui.sampler.axes import Setting, stored
from botui.sampler.branches import Branches
from botui.sampler.plans import ATTRIBUTE, Plan, enqueued, setting_of


@dataclass(frozen=True)
class History:
    """A study's other trials, as one trial that asks for a value sees them."""

    others: Sequence[FrozenTrial]
    directions: Sequence[StudyDirection]
    asking: Setting

    @cached_property
    def branches(self) -> Branches:
        """A trial that failed, or was pruned before its first report, may have ended before it asked for everything."""
        whole = [trial.state == TrialState.COMPLETE or bool(trial.intermediate_values) for trial in self.others]
        return Branches([*map(setting_of, self.others), self.asking], np.array([*whole, False]))

    def problem(self, seed: int, turn: int, fixed: Mapping[str, object]) -> Problem:
        """For a proposal that keeps the values so far, and those that the user has `fixed`."""
        branches, space = self.branches, self.branches.space
        known = self._stored(fixed) | {name: each.value for name, each in self.asking.items()}
        given = {
            key: axis.value(value)
            for key, axis in branches.axes.items()
            if (value := known.get(axis.name)) is not None and axis.parameter.size > 1 and abs(value) < 1e300
        }
        plans = map(Plan.of, reversed(self.others))
        return Problem(
            fixing(space, given),
            [],
            self._outcomes,
            self._observations,
            seed,
            turn,
            next((plan.fits for plan in plans if plan.fits), {}),
            noisy={name: self._is_noisy(name) for name in self._outcomes},
            given=frozenset(key for key in branches.params(known) if key in given and space[key].when),
        )

    def news(self, later: Sequence[FrozenTrial]) -> list[Params]:
        """The settings that trials have got since."""
        known = {trial.number: params for trial, params in self._rows}
        ended = {trial.number for trial in self.others if trial.state.is_finished()}
        now = {trial.number: self._params(trial) for trial in later if trial.number not in ended}
        return [params for number, params in now.items() if params != known.get(number, {})]

    def _params(self, trial: FrozenTrial) -> Params:
        """What a trial has, and what it was to get if it has not run its course."""
        stored = {name: each.value for name, each in setting_of(trial).items()}
        if trial.state == TrialState.COMPLETE:
            return self.branches.params(stored)
        return self.branches.params({**Plan.of(trial).values, **self._stored(enqueued(trial)), **stored})

    def _stored(self, values: Mapping[str, object]) -> dict[str, float | None]:
        axes = self.branches.axes.values()
        return {axis.name: stored(axis.distribution, values[axis.name]) for axis in axes if axis.name in values}

    @cached_property
    def _rows(self) -> list[tuple[FrozenTrial, Params]]:
        return [(trial, params) for trial in self.others if (params := self._params(trial))]

    @cached_property
    def _trials(self) -> list[FrozenTrial]:
        return [trial for trial, _ in self._rows]

    @cached_property
    def _keys(self) -> list[Key]:
        return [key_of(params) for _, params in self._rows]

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        objectives = [
            Objective(f"objective{index}", "maximize" if direction == StudyDirection.MAXIMIZE else "minimize")
            for index, direction in enumerate(self.directions[:MAX_OBJECTIVES])
        ]
        return outcomes_of(objectives, [f"constraint{index} <= 0" for index in range(len(self._constraints))])

    @cached_property
    def _done(self) -> Mask:
        return np.array([trial.state == TrialState.COMPLETE for trial in self._trials], bool)

    @cached_property
    def _constraints(self) -> list[Array]:
        """Optuna counts one that a trial leaves out as met. Those past the limit count as one, by their worst."""
        said = [trial.constraints if done else {} for trial, done in zip(self._trials, self._done, strict=True)]
        columns = []
        for name in dict.fromkeys(name for each in said for name in each):
            values = np.array([each.get(name, np.nan) for each in said], float)
            is_known = np.logical_or.accumulate(~np.isnan(values))  # trials from before it was added say nothing of it
            is_met = self._done & is_known & ~(values > -np.inf)
            columns.append(np.where(is_met, values[np.isfinite(values)].min(initial=0), values))
        if len(columns) > MAX_REQUIREMENTS:
            columns[MAX_REQUIREMENTS - 1 :] = [np.fmax.reduce(columns[MAX_REQUIREMENTS - 1 :])]
        return columns

    @cached_property
    def _observations(self) -> Observations:
        """An infinite value is a failure. So is being pruned before any report, the usual way to refuse a setting."""
        trials, done, count = self._trials, self._done, min(len(self.directions), MAX_OBJECTIVES)
        values = [trial.values[:count] if trial.state == TrialState.COMPLETE else [np.nan] * count for trial in trials]
        results = np.vstack([np.array(values, float).reshape(-1, count).T, *self._constraints])
        pending = np.array([not trial.state.is_finished() for trial in trials], bool)
        stopped = np.array(
            [each.state == TrialState.PRUNED and bool(each.intermediate_values) for each in trials], bool
        )
        succeeded = np.isfinite(results[:count]).any(axis=0)
        worked = {key for key, has_worked in zip(self._keys, succeeded, strict=True) if has_worked}
        is_fluke = ~succeeded & np.array([key in worked for key in self._keys], bool)
        failure = np.where(pending | stopped | is_fluke, np.nan, ~done | np.isinf(results).any(axis=0))
        finite = np.where(succeeded & np.isfinite(results), results, np.nan)
        params = [self.branches.filled(params) for _, params in self._rows]
        return Observations(
            params=params,
            settings=as_columns(self.branches.space, params),
            outcomes={FAILURE: failure, **dict(zip(self._outcomes, finite, strict=True))},
            allowed=succeeded,
            pending=pending,
            entered=np.array([not (ATTRIBUTE in trial.system_attrs or enqueued(trial)) for trial in trials], bool),
            tried=Counter(self._keys),
            stopped=stopped,
            curves=_curves(
                {row: trials[row].intermediate_values for row in np.flatnonzero(succeeded | stopped).tolist()}
            ),
        )

    def _is_noisy(self, outcome: str) -> bool | None:
        results, rows = self._observations.outcomes[outcome], defaultdict(list)
        for row in self._observations.rows(outcome):
            rows[self._keys[row]].append(row)
        repeats = [results[each] for each in rows.values() if len(each) > 1]
        differ = [not np.allclose(each, each[0], rtol=ROUNDING, atol=0) for each in repeats]
        return any(differ) or (False if len(differ) > 1 else None)


def _curves(reports: Mapping[int, Mapping[int, float]]) -> dict[int, Curve]:
    """Steps that count from 0 are moved up by one, and long curves are thinned as a study's are."""
    shift = any(0 in each for each in reports.values())
    curves: dict[int, Curve] = {}
    for row, values in reports.items():
        if steps := [step for place, step in enumerate(sorted(values), 1) if is_kept(place) or place == len(values)]:
            finite = [values[step] if math.isfinite(values[step]) else math.nan for step in steps]
            curves[row] = [step + shift for step in steps], finite
    return curves

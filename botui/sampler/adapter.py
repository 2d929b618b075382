"""From Optuna's trials to the engine's `Problem`."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from botui.core.arrays import Array, Mask
from botui.core.events import is_step_saved
from botui.core.fits import Auxiliary, OutcomeKey
from botui.core.goals import MAX_OBJECTIVES, MAX_REQUIREMENTS, Objective, Outcome, outcomes_of
from botui.core.space.settings import Params, SettingKey, as_columns, setting_key, with_fixed_values
from botui.core.trials import is_noisy
from botui.engine.problem import LearningCurve, Observations, Problem
from botui.journal.fits import decode_fits
from botui.sampler.branches import InferredSpace
from botui.sampler.dimensions import internal_value
from botui.sampler.internals import enqueued_values
from botui.sampler.plans import PLAN_ATTRIBUTE, Plan, SuggestCalls, calls_of


@dataclass(frozen=True)
class History:
    """An Optuna study as one trial sees it at the moment when it asks for a value."""

    others: Sequence[FrozenTrial]  # every other trial of the study
    directions: Sequence[StudyDirection]
    calls: SuggestCalls  # the asking trial's own, of which the last has no value yet

    @cached_property
    def inferred(self) -> InferredSpace:
        """The space that the trials' calls imply."""
        # A trial that failed, or was pruned before its first report, may have ended before it asked for everything.
        asked_for_all = [trial.state == TrialState.COMPLETE or bool(trial.intermediate_values) for trial in self.others]
        return InferredSpace([*map(calls_of, self.others), self.calls], np.array([*asked_for_all, False]))

    def problem(self, seed: int, turn: int, fixed: Mapping[str, object]) -> Problem:
        """The problem of planning the rest of the asking trial, keeping its values so far and the `fixed` ones."""
        space = self.inferred.space
        known = self._internal_values(fixed) | {name: call.value for name, call in self.calls.items()}
        given = {}
        for key, dimension in self.inferred.dimensions.items():
            value = known.get(dimension.name)
            if value is not None and dimension.parameter.size > 1 and abs(value) < 1e300:
                given[key] = dimension.from_internal(value)
        plans = map(Plan.of, reversed(self.others))
        latest_fits = next((plan.fits for plan in plans if plan.fits), {})
        return Problem(
            space=with_fixed_values(space, given),
            constraints=[],
            outcomes=self._outcomes,
            observations=self._observations,
            seed=seed,
            turn=turn,
            warm_starts=decode_fits(latest_fits, self._outcomes),
            noisy={metric: self._is_noisy(metric) for metric in self._outcomes},
            given=frozenset(key for key in self.inferred.params(known) if key in given and space[key].when),
        )

    def new_settings(self, later: Sequence[FrozenTrial]) -> list[Params]:
        """The settings that other trials have got or planned since this history, given a `later` list of the trials."""
        before = {trial.number: params for trial, params in self._trials_with_params}
        ended = {trial.number for trial in self.others if trial.state.is_finished()}
        now = {trial.number: self._params(trial) for trial in later if trial.number not in ended}
        return [params for number, params in now.items() if params != before.get(number, {})]

    def _params(self, trial: FrozenTrial) -> Params:
        """A trial's setting: the values that it has and, unless it is complete, those that it was going to get."""
        values = {name: call.value for name, call in calls_of(trial).items()}
        if trial.state == TrialState.COMPLETE:
            return self.inferred.params(values)
        return self.inferred.params(
            {**Plan.of(trial).values, **self._internal_values(enqueued_values(trial)), **values}
        )

    def _internal_values(self, values: Mapping[str, object]) -> dict[str, float | None]:
        """A user's values by name in Optuna's internal representation, for the names that the space has."""
        return {
            dimension.name: internal_value(dimension.distribution, values[dimension.name])
            for dimension in self.inferred.dimensions.values()
            if dimension.name in values
        }

    @cached_property
    def _trials_with_params(self) -> list[tuple[FrozenTrial, Params]]:
        """The rows of the observations: each other trial that has a value in the space, with its setting."""
        return [(trial, params) for trial in self.others if (params := self._params(trial))]

    @cached_property
    def _trials(self) -> list[FrozenTrial]:
        """The trial in each row of the observations."""
        return [trial for trial, _ in self._trials_with_params]

    @cached_property
    def _setting_keys(self) -> list[SettingKey]:
        """The key of the setting in each row of the observations."""
        return [setting_key(params) for _, params in self._trials_with_params]

    @cached_property
    def _is_complete(self) -> Mask:
        """Which rows of the observations are trials in Optuna's state COMPLETE."""
        return np.array([trial.state == TrialState.COMPLETE for trial in self._trials], bool)

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        """The study's objectives, as far as botui's limit, and a requirement of at most 0 for each constraint."""
        objectives = [
            Objective(f"objective{index}", "maximize" if direction == StudyDirection.MAXIMIZE else "minimize")
            for index, direction in enumerate(self.directions[:MAX_OBJECTIVES])
        ]
        return outcomes_of(objectives, [f"constraint{index} <= 0" for index in range(len(self._constraint_columns))])

    @cached_property
    def _constraint_columns(self) -> list[Array]:
        """Each constraint's value in each row. Constraints past botui's limit are merged into one, by their worst.

        Optuna counts a constraint that a trial leaves out as met, so such a trial gets the best value seen, or else 0.
        """
        complete = self._is_complete
        reports = [
            trial.constraints if is_complete else {} for trial, is_complete in zip(self._trials, complete, strict=True)
        ]
        columns = []
        for name in dict.fromkeys(name for report in reports for name in report):
            values = np.array([report.get(name, np.nan) for report in reports], float)
            exists = np.logical_or.accumulate(~np.isnan(values))  # trials from before it was added say nothing of it
            is_met_without_value = complete & exists & ~(values > -np.inf)
            columns.append(np.where(is_met_without_value, values[np.isfinite(values)].min(initial=0), values))
        if len(columns) > MAX_REQUIREMENTS:
            columns[MAX_REQUIREMENTS - 1 :] = [np.fmax.reduce(columns[MAX_REQUIREMENTS - 1 :])]
        return columns

    @cached_property
    def _observations(self) -> Observations:
        """The other trials as arrays.

        An infinite value counts as a failure. So does being pruned before any report, which is the usual way to refuse
        a setting. A trial that fails does not count against a setting that has worked in another trial.
        """
        trials, keys = self._trials, self._setting_keys
        count = min(len(self.directions), MAX_OBJECTIVES)
        values = [trial.values[:count] if trial.state == TrialState.COMPLETE else [np.nan] * count for trial in trials]
        results = np.vstack([np.array(values, float).reshape(-1, count).T, *self._constraint_columns])

        succeeded = np.isfinite(results[:count]).any(axis=0)
        pending = np.array([not trial.state.is_finished() for trial in trials], bool)
        stopped = np.array(
            [trial.state == TrialState.PRUNED and bool(trial.intermediate_values) for trial in trials], bool
        )
        working_settings = {key for key, has_worked in zip(keys, succeeded, strict=True) if has_worked}
        is_fluke = ~succeeded & np.array([key in working_settings for key in keys], bool)
        failed = ~self._is_complete | np.isinf(results).any(axis=0)

        outcomes: dict[OutcomeKey, Array] = {Auxiliary.FAILURE: np.where(pending | stopped | is_fluke, np.nan, failed)}
        outcomes.update(zip(self._outcomes, np.where(succeeded & np.isfinite(results), results, np.nan), strict=True))
        params = [self.inferred.filled(params) for _, params in self._trials_with_params]
        reports = {row: trials[row].intermediate_values for row in np.flatnonzero(succeeded | stopped).tolist()}
        return Observations(
            params=params,
            settings=as_columns(self.inferred.space, params),
            outcomes=outcomes,
            admissible=succeeded,
            pending=pending,
            entered=np.array(
                [not (PLAN_ATTRIBUTE in trial.system_attrs or enqueued_values(trial)) for trial in trials], bool
            ),
            stopped=stopped,
            tried=Counter(keys),
            curves=_learning_curves(reports),
        )

    def _is_noisy(self, metric: str) -> bool | None:
        """Whether a metric's results vary between trials of one setting, or None if that is not known yet."""
        results = self._observations.outcomes[metric]
        rows_by_setting = defaultdict(list)
        for row in self._observations.rows(metric):
            rows_by_setting[self._setting_keys[row]].append(row)
        return is_noisy(results[rows] for rows in rows_by_setting.values() if len(rows) > 1)


def _learning_curves(reports: Mapping[int, Mapping[int, float]]) -> dict[int, LearningCurve]:
    """The learning curves of trials from their intermediate values, both by row.

    Steps that count from 0 are moved up by one, and long curves are thinned as a botui study's are.
    """
    shift = 1 if any(0 in report for report in reports.values()) else 0
    curves: dict[int, LearningCurve] = {}
    for row, report in reports.items():
        steps = [step for place, step in enumerate(sorted(report), 1) if is_step_saved(place) or place == len(report)]
        if steps:
            values = [report[step] if math.isfinite(report[step]) else math.nan for step in steps]
            curves[row] = [step + shift for step in steps], values
    return curves

"""The trials that a proposal is to beat: which are feasible, which are on the Pareto front, and which lead."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.fits import OutcomeKey
from botui.core.goals import Outcome, least_scaled_slack
from botui.core.pareto import nondominated, reference_point
from botui.engine.model.surrogate import Surrogate
from botui.engine.problem import Candidates, Observations, Problem

# How far the search's reference point lies past the one that users see, in interquartile ranges of the losses that are
# predicted over the region.
REFERENCE_MARGIN = 0.7


@dataclass(frozen=True)
class Incumbents:
    """How a problem's trials stand against its goals. Masks and rows refer to trials.

    Where an outcome is known to be noisy, fitted values take the place of its results, which may be luck.
    """

    problem: Problem
    surrogates: Mapping[OutcomeKey, Surrogate]
    x: Array  # the features of every trial
    in_region: Mask  # the admissible trials that lie within the present ranges and options
    uniform_sample: Callable[[], Array]  # gives the features of points from all over the region, if they are needed

    @property
    def observations(self) -> Observations:
        """The problem's trials."""
        return self.problem.observations

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """The outcomes that can guide the search. One whose results are all the same says nothing about where to go."""
        return {name: outcome for name, outcome in self.problem.outcomes.items() if self.observations.varies(name)}

    @cached_property
    def required(self) -> list[Outcome]:
        """The guiding outcomes that have requirements."""
        return [outcome for outcome in self.outcomes.values() if outcome.requirements]

    @cached_property
    def objectives(self) -> list[Outcome]:
        """The objectives to improve now. Until some trial is feasible there are none, and only requirements count.

        A context that has no result yet goes by the other contexts' trials, since a humidity may be new every time.
        """
        met_elsewhere = self.problem.other_context & self.problem.meets_requirements
        if self.required and not (self.feasible if self.in_region.any() else met_elsewhere).any():
            return []
        return [outcome for outcome in self.outcomes.values() if outcome.objective]

    @property
    def sole_objective(self) -> Outcome | None:
        """The objective to improve now, if there is exactly one and it is minimised or maximised (not a target)."""
        return self.objectives[0] if len(self.objectives) == 1 and self.objectives[0].direction else None

    @cached_property
    def feasible(self) -> Mask:
        """Which trials lie within the search region and meet every requirement."""
        met = [outcome.meets(self._denoised[outcome.metric]) for outcome in self.required]
        return np.all([self.in_region, *met], axis=0)

    @cached_property
    def losses(self) -> Array:
        """Each trial's losses in the user's units, with a column for each objective."""
        return np.column_stack([outcome.losses(self._denoised[outcome.metric]) for outcome in self.objectives])

    @cached_property
    def front(self) -> Rows:
        """The Pareto set: the feasible trials that have every objective, and that no other such trial dominates."""
        rows = np.flatnonzero(self.feasible & ~np.isnan(self.losses).any(axis=1))
        return rows[nondominated(self.losses[rows])]

    @cached_property
    def leaders(self) -> Rows:
        """The trials around which to look for a proposal: the Pareto set if there is one.

        Otherwise they are all that succeeded, with those in the region first, and then those with the most slack.
        """
        if self.objectives and len(self.front):
            return self.front
        rows = np.flatnonzero(self.observations.succeeded)
        slack = least_scaled_slack(self.required, self._denoised)[rows] if self.required else np.zeros(len(rows))
        return rows[np.lexsort([-slack, ~self.in_region[rows]])]

    def contenders(self, metric: str) -> Rows:
        """The results of one outcome that can be its incumbent, as rows of its surrogate."""
        return self.surrogates[metric].contenders(self.feasible[self.observations.has(metric)])

    @cached_property
    def reference(self) -> Array:
        """The reference point of the hypervolume that the search improves, as a loss for each objective.

        It lies well past the front, or the search would never look beyond the front's ends, but within the
        requirements.
        """
        columns = [column[~np.isnan(column)] for column in self.losses.T]
        front = self.losses[self.front] if len(self.front) else np.array([[column.max() for column in columns]])
        worst_allowed = [outcome.losses(np.array([outcome.low, outcome.high])).max() for outcome in self.objectives]
        spreads = np.ptp(np.quantile(self._losses_over_region, [0.25, 0.75], axis=1), axis=0)
        return np.minimum(reference_point(front, columns) + REFERENCE_MARGIN * spreads, worst_allowed)

    @property
    def typical_losses(self) -> Array:
        """The median of each objective's predicted loss over the search region."""
        return np.median(self._losses_over_region, axis=1)

    @cached_property
    def awaited(self) -> Mask:
        """Which trials may still bring a result.

        They are the pending trials, and the study's own that lack an outcome which no later trial has. An older gap may
        never be filled.
        """
        observations = self.observations
        awaited = observations.pending.copy()
        is_own_success = observations.succeeded & ~observations.entered
        for name in self.outcomes:
            since = observations.rows(name)[-1] + 1
            awaited[since:] |= is_own_success[since:]
        return awaited

    @property
    def awaited_losses(self) -> Array:
        """The losses that the awaited trials are expected to have, for those that are expected to be feasible."""
        settings = list(compress(self.observations.params, self.awaited))
        among = self.problem.among or Candidates([])
        results = {}
        for name in self.outcomes:
            measured = self._denoised[name][self.awaited]
            sources = [measured, among.known_results(name, settings), self._fitted_results(name, self.x[self.awaited])]
            results[name] = np.select(list(~np.isnan(sources)), sources)  # from the first source that has a value
        losses = np.column_stack([outcome.losses(results[outcome.metric]) for outcome in self.objectives])
        return losses[np.all([outcome.meets(results[name]) for name, outcome in self.outcomes.items()], axis=0)]

    @cached_property
    def _denoised(self) -> dict[str, Array]:
        """Each guiding outcome's result for every trial, or its fitted value if the outcome is noisy. NaN is a gap."""
        columns = {}
        for name in self.outcomes:
            columns[name] = self.observations.outcomes[name].copy()
            if self.problem.noisy.get(name):
                columns[name][self.observations.has(name)] = self._fitted_results(name, self.surrogates[name].x)
        return columns

    @cached_property
    def _losses_over_region(self) -> Array:
        """The predicted losses at a uniform sample of the region, with a row for each objective."""
        x = self.uniform_sample()
        return np.array([outcome.losses(self._fitted_results(outcome.metric, x)) for outcome in self.objectives])

    def _fitted_results(self, metric: str, x: Array) -> Array:
        """An outcome's fitted result at each point."""
        return self.surrogates[metric].fitted_results(self.outcomes[metric], x)

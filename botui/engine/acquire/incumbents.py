"""How the trials stand by the goals: which are feasible, which are on the front, and which lead."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.core.goals import Outcome, room
from botui.core.pareto import nondominated, reference_point
from botui.engine.model.surrogate import Surrogate
from botui.engine.problem import FAILURE, Candidates, Observations, Problem

REACH = 0.7  # interquartile ranges of blind guesses, by which the search looks past the reference point that users see


@dataclass(frozen=True)
class Incumbents:
    """Rows are trials. Where an outcome is known to vary, fitted values stand in for its results, which may be luck."""

    problem: Problem
    surrogates: Mapping[str, Surrogate]
    x: Array
    in_region: Mask
    uniform_sample: Callable[[], Array]  # gives the features of blind guesses

    @property
    def observations(self) -> Observations:
        return self.problem.observations

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Those that the search can go by. One whose results are all the same says nothing about where to go."""
        return {name: each for name, each in self.problem.outcomes.items() if self.observations.varies(name)}

    @cached_property
    def required(self) -> list[Outcome]:
        return [each for each in self.outcomes.values() if each.requirements]

    @cached_property
    def objectives(self) -> list[Outcome]:
        """Those to improve now. Until something is feasible there are none, and only the requirements count."""
        if self.required and not self.feasible.any():
            return []
        return [each for each in self.outcomes.values() if each.objective]

    @property
    def sole_objective(self) -> Outcome | None:
        """If there is just one, to make small or large."""
        return self.objectives[0] if len(self.objectives) == 1 and self.objectives[0].direction else None

    @cached_property
    def feasible(self) -> Mask:
        """The trials within the search region that meet every requirement."""
        return np.all([self.in_region, *(each.meets(self._values[each.metric]) for each in self.required)], axis=0)

    @cached_property
    def losses(self) -> Array:
        """A column for each objective, in the user's units."""
        return np.column_stack([each.losses(self._values[each.metric]) for each in self.objectives])

    @cached_property
    def front(self) -> Rows:
        rows = np.flatnonzero(self.feasible & ~np.isnan(self.losses).any(axis=1))
        return rows[nondominated(self.losses[rows])]

    @cached_property
    def reference(self) -> Array:
        """Well past the front so far, or the search would never look beyond its ends; but within the requirements."""
        results = [column[~np.isnan(column)] for column in self.losses.T]
        front = self.losses[self.front] if len(self.front) else np.array([[each.max() for each in results]])
        worst_allowed = [each.losses(np.array([each.low, each.high])).max() for each in self.objectives]
        spreads = np.ptp(np.quantile(self._blind_losses, [0.25, 0.75], axis=1), axis=0)
        return np.minimum(reference_point(front, results) + REACH * spreads, worst_allowed)

    @property
    def typical(self) -> Array:
        """The losses that a blind guess is expected to have."""
        return np.median(self._blind_losses, axis=1)

    @cached_property
    def _blind_losses(self) -> Array:
        x = self.uniform_sample()
        return np.array([each.losses(self._expected(each.metric, x)) for each in self.objectives])

    @cached_property
    def leaders(self) -> Rows:
        """The trials around which to look: the front, or without one those with the most room, or else any."""
        if self.objectives and len(self.front):
            return self.front
        ended = np.flatnonzero(self.observations.outcomes[FAILURE] == 0)
        shares = room(self.required, self._values)[ended] if self.required else np.zeros(len(ended))
        return ended[np.lexsort([-shares, ~self.in_region[ended]])]

    @cached_property
    def awaited(self) -> Mask:
        """Pending trials, and the study's own that lack an outcome which no later one has. Older gaps may stay."""
        observations, awaited = self.observations, self.observations.pending.copy()
        is_own = (observations.outcomes[FAILURE] == 0) & ~observations.entered
        for name in self.outcomes:
            since = observations.rows(name)[-1] + 1
            awaited[since:] |= is_own[since:]
        return awaited

    @property
    def believed(self) -> Array:
        """The losses of the awaited trials, if they turn out as expected and are then feasible."""
        settings, x = list(compress(self.observations.params, self.awaited)), self.x[self.awaited]
        among, values = self.problem.among or Candidates([]), {}
        for name in self.outcomes:
            sources = [
                self._values[name][self.awaited],
                among.column(name, settings),
                self._expected(name, x),
            ]
            values[name] = np.select(list(~np.isnan(sources)), sources)
        losses = np.column_stack([each.losses(values[each.metric]) for each in self.objectives])
        return losses[np.all([each.meets(values[each.metric]) for each in self.outcomes.values()], axis=0)]

    @cached_property
    def _values(self) -> dict[str, Array]:
        values = {}
        for name in self.outcomes:
            values[name], surrogate = self.observations.outcomes[name].copy(), self.surrogates[name]
            if self.problem.noisy.get(name):
                values[name][self.observations.has(name)] = self._expected(name, surrogate.x)
        return values

    def _expected(self, name: str, x: Array) -> Array:
        return self.surrogates[name].rating(self.outcomes[name], x)

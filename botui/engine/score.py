"""What a real study's search maximises: the named terms, on the objective as the search takes it to be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask, Rows
from botui.engine import basins
from botui.engine.acquisition import Acquisition, Improvement, NoiseDiscount, Requirement, Term
from botui.engine.batch import crowded, kriging_believer, lowered_incumbent
from botui.engine.fitting import Fitted
from botui.engine.gp import GP
from botui.engine.optimism import Optimism

MOST_BELIEVED = 200  # pending trials, and likewise outliers


@dataclass(frozen=True)
class Score:
    objective: Fitted
    failures: Fitted | None
    pending: Array
    optimism: Optimism
    may_restart: bool

    @cached_property
    def acquisition(self) -> Acquisition:
        margin = self.optimism.margin * float(self._contenders_losses.std())
        terms: dict[GP, list[Term]] = {self.gp: [Improvement(self._incumbent - margin), NoiseDiscount(self.gp.noise)]}
        if self.failures:
            gp, halfway = self.failures.leaning_gp, float(self.failures.warp.losses(np.array(0.5)))
            terms[gp] = [Requirement(halfway, gp.noise, self.optimism.edge)]
        return Acquisition(terms)

    @cached_property
    def gp(self) -> GP:
        """It is not what users are told: its prior mean leans, and it may be bolder, or have left a basin."""
        objective = self.objective
        restarted = basins.elsewhere(objective.fit, objective.reachable[objective.fitted]) if self.may_restart else None
        gp = restarted or objective.leaning_gp
        gp = gp.with_prior(gp.prior_mean, self.optimism.boldness**2 * gp.kernel.variance)
        # Pending trials and outliers have no result to go by, but are not to be tried again as if they were unknown.
        outliers = np.delete(objective.x, objective.kept, axis=0)
        return kriging_believer(gp, np.vstack([self.pending[-MOST_BELIEVED:], outliers[-MOST_BELIEVED:]]))

    @property
    def leaders(self) -> Array:
        """The features of the results to beat, best first."""
        return self.objective.x[self.leading_rows]

    @property
    def leading_rows(self) -> Rows:
        return self._contenders[np.argsort(self._contenders_losses)]

    def crowded(self, x: Array) -> Mask:
        return crowded(x, self.pending[-MOST_BELIEVED:], self.objective.gp.kernel, self.leaders)

    def in_units(self, x: Array) -> Array:
        """Out of logs, and in the objective's units. Crowded points come last, so they show as 0."""
        return np.where(self.crowded(x), 0, self.objective.warp.unit * np.exp(self.acquisition(x)))

    @cached_property
    def _contenders(self) -> Rows:
        return self.objective.contenders(self.objective.reachable)

    @cached_property
    def _contenders_losses(self) -> Array:
        return self.gp.mean(self.objective.x[self._contenders])

    @property
    def _incumbent(self) -> float:
        """The loss to improve on. While the region has no result of its own, anything is an improvement."""
        losses = np.sort(self._contenders_losses)
        if not self.objective.reachable.any():
            return float(losses[-1])
        return lowered_incumbent(losses, round(len(self.pending) * (1 - self.optimism.level)))

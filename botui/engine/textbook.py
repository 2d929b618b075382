"""The lessons' policy, exactly as a textbook has it: mean zero, a given kernel, and the best input of a grid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Rows
from botui.core.errors import Exhausted
from botui.core.space import Params
from botui.core.strategy import Strategy
from botui.engine import kernels
from botui.engine.acquisition import Improvement
from botui.engine.gp import GP
from botui.engine.normal import log_cdf
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Problem, Proposal
from botui.engine.surrogate import Surrogate
from botui.engine.warp import Warp

JITTER = 1e-6  # n² for exact results, only to keep the factor stable
UNIT_SCALE = 0.01, 10  # the sizes of results for which s² = 1 and mean zero make sense
TIE = 1e-13  # scores this close, for their size, differ only by rounding


class Textbook(Policy):
    def __init__(self, problem: Problem, strategy: Strategy) -> None:
        super().__init__(problem)
        self.strategy = strategy
        self._done = self.observations.has(problem.objective)
        self._results = self.observations.results(problem.objective)
        self._grid_shape = [strategy.grid] * len(problem.space)

    def suggest(self, among: Sequence[Params] | None = None) -> Proposal:
        """The eligible grid input with the highest score, and the lowest such input on a tie."""
        if not self.observations.has(FAILURE).any():
            return Proposal(self.features.searched.params(self.problem.rng().choice(self.grid)))
        spent = self.observations.failed if self.strategy.noise else self.observations.failed | self._done
        eligible = np.delete(self.grid, self._grid_rows(self.x[spent]), axis=0)
        if not len(eligible):
            raise Exhausted("Every input of the grid has been sampled.")
        scores = self._score(eligible)
        first_best = np.argmax(np.isclose(scores, scores.max(), rtol=TIE, atol=0))
        return Proposal(self.features.searched.params(eligible[first_best]))

    @property
    def modelled(self) -> bool:
        return True

    @cached_property
    def surrogates(self) -> dict[str, Surrogate]:
        x, strategy, warp = self.x[self._done], self.strategy, self._warp
        widths = np.ptp(list(self.features.searched.decode(self.grid[[0, -1]]).values()), axis=1)
        scales = np.diag((widths / strategy.length_scale) ** 2)
        kernel = kernels.Kernel(kernels.NAMED[strategy.kernel], scales, strategy.variance, self.features.categorical)
        gp = GP.prior(kernel, (strategy.noise / warp.scale) ** 2 or JITTER).given(x, warp.losses(self._results))
        every_row = np.arange(len(x))
        return {
            self.problem.objective: Surrogate(gp, warp, x, self._results, kept=every_row, sample=every_row, widening=1)
        }

    def unwarped(self) -> Surrogate:
        return self.surrogates[self.problem.objective]

    def acquisition(self, settings: Columns) -> Array:
        x = self.features.encode(settings)
        match self.strategy.acquisition:
            case "ei":
                return np.exp(self._score(x)) * self._warp.scale
            case "pi":
                return np.exp(log_cdf(self._score(x))[0])
        return -self.problem.sign * self._warp.results(-self._score(x))

    @cached_property
    def grid(self) -> Array:
        axes = np.meshgrid(*(np.linspace(0, 1, size) for size in self._grid_shape), indexing="ij")
        return np.column_stack([axis.ravel() for axis in axes])

    @property
    def standardises(self) -> bool:
        size = np.abs(self._results).max(initial=0)
        return bool(size and not UNIT_SCALE[0] <= size <= UNIT_SCALE[1])

    def likeliest_length_scale(self, low: float, high: float) -> float:
        """The ℓ between two bounds with the highest marginal likelihood, by a scan that is refined twice."""
        gp, losses = self.unwarped().gp, self._warp.losses(self._results)

        def likelihood(scale: float) -> float:
            scales = gp.kernel.inverse_squared_scales * (self.strategy.length_scale / scale) ** 2
            return (
                GP.prior(replace(gp.kernel, inverse_squared_scales=scales), gp.noise).given(gp.x, losses).log_likelihood
            )

        for count in (33, 9, 9):
            scan = np.geomspace(low, high, count)
            top = int(np.argmax([likelihood(scale) for scale in scan]))
            low, high = scan[max(top - 1, 0)], scan[min(top + 1, count - 1)]
        return float(scan[top])

    def _score(self, x: Array) -> Array:
        """In the order of the acquisition, but safe from underflow."""
        if self.strategy.acquisition == "thompson":
            cells = np.rint(x * (self.strategy.grid - 1)).astype(int)
            return -self._drawn[tuple(cells.T)]
        mean, sd = self._chooser.predict(x)
        if self.strategy.acquisition == "ucb":
            return self.strategy.kappa * sd - mean
        incumbent = min(self._warp.losses(self._results), default=0.0) - self.strategy.xi
        return Improvement(incumbent)(mean, sd)[0] if self.strategy.acquisition == "ei" else (incumbent - mean) / sd

    @cached_property
    def _warp(self) -> Warp:
        if not self.standardises:
            return Warp(self.problem.sign)
        size = np.abs(self._results).max()
        shares = self._results / size  # or their squares could overflow
        return Warp(self.problem.sign, float(size * shares.mean()), float(size * (shares.std() or 1.0)))

    @cached_property
    def _chooser(self) -> GP:
        """For choosing, a failure counts as the worst observation. Otherwise σ would never fall there."""
        failed, worst = self.x[self.observations.failed], max(self._warp.losses(self._results), default=0.0)
        return self.unwarped().gp.given(failed, np.full(len(failed), worst))

    @cached_property
    def _drawn(self) -> Array:
        return self._chooser.draw(self.grid, 1, self.problem.rng()).reshape(self._grid_shape)

    def _grid_rows(self, x: Array) -> Rows:
        """Of those points that lie on the grid."""
        cells = x * (self.strategy.grid - 1)
        on_grid = np.all(np.abs(cells - np.rint(cells)) < 1e-6, axis=1)
        return np.asarray(np.ravel_multi_index(tuple(np.rint(cells[on_grid]).astype(int).T), self._grid_shape))

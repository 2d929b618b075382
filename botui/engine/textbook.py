"""The lessons' policy, exactly as a textbook has it: mean zero, a given kernel, and the best input of a grid."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Rows
from botui.core.errors import Exhausted
from botui.core.goals import Outcome
from botui.core.pareto import nondominated, reference_point
from botui.core.strategy import Strategy
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.acquire.terms import Acquisition, Improvement
from botui.engine.model import kernels
from botui.engine.model.gp import GP
from botui.engine.model.surrogate import Surrogate
from botui.engine.model.warp import Warp
from botui.engine.numerics import log_cdf
from botui.engine.policy import Policy
from botui.engine.problem import FAILURE, Problem, Proposal

JITTER = 1e-6  # n² for exact results, only to keep the factor stable
UNIT_SCALE = 0.01, 10  # the sizes of results for which s² = 1 and mean zero make sense
TIE = 1e-13  # scores this close, for their size, differ only by rounding


class Textbook(Policy):
    def __init__(self, problem: Problem, strategy: Strategy) -> None:
        super().__init__(problem)
        self.strategy = strategy
        self._objective = next(iter(problem.outcomes.values()))  # the only one, or else the score is the EHVI
        self._done = self.observations.has(self._objective.metric)
        self._grid_shape = [strategy.grid] * len(problem.space)

    def suggest(self) -> Proposal:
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
        return {name: self._surrogate(outcome) for name, outcome in self.problem.outcomes.items()}

    def unwarped(self, outcome: str) -> Surrogate:
        return self.surrogates[outcome]

    def acquisition(self, settings: Columns) -> Array:
        x = self.features.encode(settings)
        if not self.problem.objective:
            return np.exp(self._score(x))
        match self.strategy.acquisition:
            case "ei":
                return np.exp(self._score(x)) * self._warp.scale
            case "pi":
                return np.exp(log_cdf(self._score(x))[0])
        return -self._objective.sign * self._warp.results(-self._score(x))

    @cached_property
    def grid(self) -> Array:
        axes = np.meshgrid(*(np.linspace(0, 1, size) for size in self._grid_shape), indexing="ij")
        return np.column_stack([axis.ravel() for axis in axes])

    @property
    def standardises(self) -> bool:
        return any(_is_off_scale(surrogate.results) for surrogate in self.surrogates.values())

    def likeliest_length_scale(self, low: float, high: float) -> float:
        """The ℓ between two bounds with the highest marginal likelihood, by a scan that is refined twice."""
        gps = {name: surrogate.gp for name, surrogate in self.surrogates.items()}

        def likelihood(scale: float) -> float:
            total = 0.0
            for name, gp in gps.items():
                scales = gp.kernel.inverse_squared_scales * (self.strategy.length_scale / scale) ** 2
                prior = GP.prior(replace(gp.kernel, inverse_squared_scales=scales), gp.noise)
                total += prior.given(gp.x, self._losses(name)).log_likelihood
            return total

        for count in (33, 9, 9):
            scan = np.geomspace(low, high, count)
            top = int(np.argmax([likelihood(scale) for scale in scan]))
            low, high = scan[max(top - 1, 0)], scan[min(top + 1, count - 1)]
        return float(scan[top])

    def _score(self, x: Array) -> Array:
        """In the order of the acquisition, but safe from underflow."""
        if not self.problem.objective:
            return self._expected_hypervolume(x)
        if self.strategy.acquisition == "thompson":
            cells = np.rint(x * (self.strategy.grid - 1)).astype(int)
            return -self._drawn[tuple(cells.T)]
        mean, sd = self._chooser(self._objective.metric).predict(x)
        if self.strategy.acquisition == "ucb":
            return self.strategy.kappa * sd - mean
        incumbent = min(self._losses(self._objective.metric), default=0.0) - self.strategy.xi
        return Improvement(incumbent)(mean, sd)[0] if self.strategy.acquisition == "ei" else (incumbent - mean) / sd

    @cached_property
    def _expected_hypervolume(self) -> Acquisition:
        """Over the samples' own front, up to the reference point that the screen states."""
        outcomes = list(self.problem.outcomes.values())
        losses = np.column_stack([each.losses(self.observations.results(each.metric)) for each in outcomes])
        reference = (
            reference_point(losses[nondominated(losses)], list(losses.T)) if len(losses) else np.zeros(len(outcomes))
        )
        warps = [self.surrogates[each.metric].warp for each in outcomes]
        gain = HypervolumeImprovement.over(losses, reference, outcomes, warps, typical=reference)
        return Acquisition({}, ([self._chooser(each.metric) for each in outcomes], gain))

    def _surrogate(self, outcome: Outcome) -> Surrogate:
        x, results, strategy = self.x[self._done], self.observations.results(outcome.metric), self.strategy
        warp = _standardised(outcome.sign, results) if _is_off_scale(results) else Warp(outcome.sign)
        widths = np.ptp(list(self.features.searched.decode(self.grid[[0, -1]]).values()), axis=1)
        scales = np.diag((widths / strategy.length_scale) ** 2)
        kernel = kernels.Kernel(kernels.NAMED[strategy.kernel], scales, strategy.variance, self.features.categorical)
        gp = GP.prior(kernel, (strategy.noise / warp.scale) ** 2 or JITTER).given(x, warp.losses(results))
        return Surrogate(gp, warp, x, results, sample=np.arange(len(x)))

    @property
    def _warp(self) -> Warp:
        return self.surrogates[self._objective.metric].warp

    def _losses(self, outcome: str) -> Array:
        return self.surrogates[outcome].warp.losses(self.surrogates[outcome].results)

    def _chooser(self, outcome: str) -> GP:
        """For choosing, a failure counts as the worst observation. Otherwise σ would never fall there."""
        failed, worst = self.x[self.observations.failed], max(self._losses(outcome), default=0.0)
        return self.surrogates[outcome].gp.given(failed, np.full(len(failed), worst))

    @cached_property
    def _drawn(self) -> Array:
        return self._chooser(self._objective.metric).draw(self.grid, 1, self.problem.rng()).reshape(self._grid_shape)

    def _grid_rows(self, x: Array) -> Rows:
        """Of those points that lie on the grid."""
        cells = x * (self.strategy.grid - 1)
        on_grid = np.all(np.abs(cells - np.rint(cells)) < 1e-6, axis=1)
        return np.asarray(np.ravel_multi_index(tuple(np.rint(cells[on_grid]).astype(int).T), self._grid_shape))


def _is_off_scale(results: Array) -> bool:
    size = np.abs(results).max(initial=0)
    return bool(size and not UNIT_SCALE[0] <= size <= UNIT_SCALE[1])


def _standardised(sign: int, results: Array) -> Warp:
    size = np.abs(results).max()
    shares = results / size  # or their squares could overflow
    return Warp(sign, float(size * shares.mean()), float(size * (shares.std() or 1.0)))

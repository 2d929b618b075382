"""The policy of a lesson, as a textbook has it: a prior mean of zero, a given kernel, and the best point of a grid."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.errors import Exhausted
from botui.core.fits import OutcomeKey
from botui.core.goals import Outcome
from botui.core.pareto import nondominated, reference_point
from botui.core.strategy import Strategy
from botui.engine.acquire.classic import ACQUISITIONS, EXACT_NOISE, ClassicAcquisition
from botui.engine.acquire.ehvi import HypervolumeImprovement
from botui.engine.acquire.grid import EvenGrid
from botui.engine.acquire.terms import Acquisition
from botui.engine.model.gp import GP
from botui.engine.model.kernels import CORRELATIONS, Kernel
from botui.engine.model.surrogate import BAND_SDS, Surrogate
from botui.engine.model.warp import Warp
from botui.engine.policy import Policy
from botui.engine.problem import Problem, Proposal

UNIT_SCALE = 0.01, 10  # the least and the greatest size of results for which s² = 1 and a mean of zero make sense
NEGLIGIBLE_ACQUISITION = 1e-6  # an acquisition below this, for results of unit size, is all but zero
SURPRISE_SDS = 3  # a result this many standard deviations from its prediction is far outside the ±2σ band


class Textbook(Policy):
    """Bayesian optimisation on a grid, with the kernel, noise and acquisition of a `Strategy`. Nothing is fitted."""

    def __init__(self, problem: Problem, strategy: Strategy) -> None:
        super().__init__(problem)
        self.strategy = strategy
        self._has_result = self.observations.has(next(iter(problem.outcomes)))
        self.grid = EvenGrid(strategy.grid, len(problem.space), problem.seed)

    def suggest(self) -> Proposal:
        """Choose the eligible grid point with the highest acquisition, or the first such on a tie.

        Until a trial has ended, the choice is random. Raises `Exhausted` if no point is eligible.
        """
        encoding = self.features.searched
        if not self.observations.ended.any():
            return Proposal(encoding.params(self.problem.rng().choice(self.grid.points)))
        if self.grid.is_scored_whole and self._is_excluded(self.grid.points).all():
            raise Exhausted("Every input of the grid has been sampled.")
        score = self._classic.scores if self._classic else self._log_ehvi
        peak = self.grid.peak(lambda x: np.where(self._is_excluded(x), -np.inf, score(x)), near=self.x)
        return Proposal(encoding.params(peak))

    def may_sample(self, settings: Columns) -> Mask:
        """Which of some settings are not ruled out by an earlier sample."""
        return ~self._is_excluded(self.features.encode(settings))

    def acquisition(self, settings: Columns) -> Array:
        """The strategy's acquisition at some settings or, with several objectives, the EHVI."""
        x = self.features.encode(settings)
        return self._classic.values(x) if self._classic else np.exp(self._log_ehvi(x))

    def magnified_acquisition(self, settings: Columns) -> Array | None:
        """The acquisition at some settings divided by its peak among them, or None unless that peak is all but zero.

        Late in a search, EI can be 1e-400 at best, which no float holds. Settings that may not be sampled get NaN.
        """
        x, is_eligible = self.features.encode(settings), self.may_sample(settings)
        if (self._classic and self._classic.is_result) or not is_eligible.any():
            return None
        logs = np.where(is_eligible, self._classic.log_values(x) if self._classic else self._log_ehvi(x), np.nan)
        unit = next(iter(self.surrogates.values())).warp.scale
        log_peak = np.nanmax(logs)
        return np.exp(logs - log_peak) if -np.inf < log_peak < np.log(NEGLIGIBLE_ACQUISITION * unit) else None

    def best_confidence_bound(self) -> float:
        """The best result that the objective's ±2σ band reaches at any eligible point of the grid."""
        assert self.problem.objective
        metric = self.problem.objective.metric
        gp = self._gp_with_failures(metric)

        def bounds(x: Array) -> Array:
            """Minus the loss at the good end of each point's band."""
            mean, sd = gp.predict(x)
            return np.where(self._is_excluded(x), -np.inf, BAND_SDS * sd - mean)

        return float(self.surrogates[metric].warp.results(-bounds(self.grid.peak(bounds, near=self.x)[None]))[0])

    @property
    def is_surprised(self) -> bool:
        """Whether some outcome's latest result is far from what the present kernel predicts from the earlier ones."""
        for name in self.problem.outcomes:
            gp, losses = self.surrogates[name].gp, self._losses(name)
            mean, sd = GP.prior(gp.kernel, gp.noise).given(gp.x[:-1], losses[:-1]).predict(gp.x[-1:])
            if abs(losses[-1] - mean[0]) > SURPRISE_SDS * np.sqrt(sd[0] ** 2 + gp.noise):
                return True
        return False

    @property
    def uses_surrogates(self) -> bool:
        """Always true, since a lesson has a surrogate even before its first sample: the prior."""
        return True

    @cached_property
    def surrogates(self) -> dict[OutcomeKey, Surrogate]:
        """Each outcome's posterior under the strategy's kernel and noise."""
        return {name: self._surrogate(outcome) for name, outcome in self.problem.outcomes.items()}

    def unwarped(self, metric: str) -> Surrogate:
        """The outcome's surrogate, which in a lesson never has a log warp."""
        return self.surrogates[metric]

    @property
    def standardises(self) -> bool:
        """Whether some outcome's results are so large or so small that they are standardised before modelling."""
        return any(is_off_scale(surrogate.results) for surrogate in self.surrogates.values())

    def likeliest_length_scale(self, low: float, high: float) -> float:
        """The length scale between `low` and `high` with the highest marginal likelihood of all outcomes."""

        def log_likelihood(length_scale: float) -> float:
            """The log marginal likelihood of all outcomes under this length scale."""
            total = 0.0
            for name in self.problem.outcomes:
                gp = self.surrogates[name].gp
                scales = gp.kernel.inverse_squared_scales * (self.strategy.length_scale / length_scale) ** 2
                prior = GP.prior(replace(gp.kernel, inverse_squared_scales=scales), gp.noise)
                total += prior.given(gp.x, self._losses(name)).log_likelihood
            return total

        return _maximise_on_log_scale(log_likelihood, low, high)

    @cached_property
    def _classic(self) -> ClassicAcquisition | None:
        """The strategy's acquisition on the objective, or None if there are several objectives."""
        if not self.problem.objective:
            return None
        metric = self.problem.objective.metric
        return ACQUISITIONS[self.strategy.acquisition](
            gp=self._gp_with_failures(metric),
            warp=self.surrogates[metric].warp,
            best_loss=min(self._losses(metric), default=0.0),
            strategy=self.strategy,
            grid=self.grid,
            rng=self.problem.rng(),
        )

    @cached_property
    def _log_ehvi(self) -> Acquisition:
        """ln EHVI over the samples' own Pareto front, up to the reference point that the screen states."""
        outcomes = list(self.problem.outcomes.values())
        losses = np.column_stack([outcome.losses(self.observations.results(outcome.metric)) for outcome in outcomes])
        reference = np.zeros(len(outcomes))
        if len(losses):
            reference = reference_point(losses[nondominated(losses)], list(losses.T))
        warps = [self.surrogates[outcome.metric].warp for outcome in outcomes]
        improvement = HypervolumeImprovement.over(losses, reference, outcomes, warps, typical=reference)
        return Acquisition({}, joint=([self._gp_with_failures(outcome.metric) for outcome in outcomes], improvement))

    def _surrogate(self, outcome: Outcome) -> Surrogate:
        """One outcome's posterior under the strategy's kernel and noise."""
        strategy = self.strategy
        x, results = self.x[self._has_result], self.observations.results(outcome.metric)
        warp = _standardising_warp(outcome.sign, results) if is_off_scale(results) else Warp(outcome.sign)
        corners = np.outer([0.0, 1.0], np.ones(self.grid.inputs))
        widths = np.ptp(list(self.features.searched.decode(corners).values()), axis=1)
        kernel = Kernel(
            correlation=CORRELATIONS[strategy.kernel],
            inverse_squared_scales=np.diag((widths / strategy.length_scale) ** 2),  # ℓ is in the units of the inputs
            variance=strategy.variance,
            categorical=self.features.categorical,
        )
        noise = (strategy.noise / warp.scale) ** 2 or EXACT_NOISE
        gp = GP.prior(kernel, noise).given(x, warp.losses(results))
        return Surrogate(gp, warp, x, results, sample=np.arange(len(x)))

    def _losses(self, metric: str) -> Array:
        """An outcome's results as the losses that its process sees."""
        surrogate = self.surrogates[metric]
        return surrogate.warp.losses(surrogate.results)

    def _gp_with_failures(self, metric: str) -> GP:
        """An outcome's posterior in which each failure counts as the worst result, or σ would never fall there."""
        failed = self.x[self.observations.failed]
        worst = max(self._losses(metric), default=0.0)
        return self.surrogates[metric].gp.given(failed, np.full(len(failed), worst))

    def _is_excluded(self, x: Array) -> Mask:
        """Which points may not be chosen: those that have failed, and without noise any sampled one."""
        excluded = self.observations.failed if self.strategy.noise else self.observations.failed | self._has_result
        return self.grid.is_among(x, self.x[excluded])


def _maximise_on_log_scale(function: Callable[[float], float], low: float, high: float) -> float:
    """The argument between `low` and `high` at which a function is highest, by a scan that is refined twice."""
    for count in (33, 9, 9):
        scan = np.geomspace(low, high, count)
        top = int(np.argmax([function(argument) for argument in scan]))
        low, high = scan[max(top - 1, 0)], scan[min(top + 1, count - 1)]
    return float(scan[top])


def is_off_scale(results: Array) -> bool:
    """Whether the largest result is too large or too small for a process with a variance of about 1."""
    size = np.abs(results).max(initial=0)
    return bool(size and not UNIT_SCALE[0] <= size <= UNIT_SCALE[1])


def _standardising_warp(sign: int, results: Array) -> Warp:
    """The linear warp that gives these results a mean of 0 and, unless they are all equal, a variance of 1."""
    size = np.abs(results).max()
    shares = results / size  # or their squares could overflow
    return Warp(sign, centre=float(size * shares.mean()), scale=float(size * (shares.std() or 1.0)))

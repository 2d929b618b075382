"""What is believed about the objective, in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botui.core.events import Why
from botui.core.space import Params
from botui.core.state import Trial
from botui.engine.encoding import Array, Encoding
from botui.engine.gp import GP
from botui.engine.warp import Warp


@dataclass(frozen=True)
class Proposal:
    params: Params
    why: Why | None = None  # None while the search spreads out, before there is a model to ask
    warm: tuple[float, ...] = ()


@dataclass(frozen=True)
class Prediction:
    """μ and the band μ ± 2σ, carried back through the warp, which can leave the band lopsided."""

    mean: Array
    low: Array
    high: Array

    @property
    def sd(self) -> Array:
        return (self.high - self.low) / 4


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    trials: list[Trial]  # the results behind the rows of gp.x, then wild ones; a subset in a large study
    gp: GP
    warp: Warp
    score: Callable[[Array], Array]  # ranks points: the next proposal maximises it
    acquisition: Callable[[Array], Array]  # the same order, on the scale that charts show
    warm: tuple[float, ...] = ()

    @property
    def recommended(self) -> Trial | None:
        """The measured trial that this model rates best."""
        return self.trials[np.argmin(self.gp.fitted)] if self.trials else None

    def predict(self, x: Array) -> Prediction:
        return self._in_units(*self.gp.predict(x))

    def leave_one_out(self) -> Prediction:
        """Each of `trials` as predicted from the others. This band includes the noise."""
        mean, sd = self.gp.predict(self.encoding.encode([trial.params for trial in self.trials[len(self.gp.x) :]]))
        return self._in_units(*np.hstack([self.gp.leave_one_out(), (mean, np.sqrt(sd**2 + self.gp.noise))]))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return self.warp.results(self.gp.draw(x, count, rng))

    def why(self, point: Array) -> Why | None:
        """The mean won if the point is expected to be about as good as the best result; else the uncertainty did."""
        if not self.trials:
            return None
        mean, sd = self.gp.predict(point[None])
        fitted = self.gp.fitted
        short = mean[0] - fitted.min()  # and where even the band falls short, uncertainty cannot have been the draw
        promising = short < 0.25 * min(fitted.std(), sd[0]) or 2 * sd[0] < short < 0.25 * fitted.std()
        expected, best = self._in_units(mean, sd), self.warp.results(fitted.min(keepdims=True))
        numbers = (float(each[0]) for each in (expected.mean, expected.low, expected.high, best))
        return Why("mean" if promising else "uncertainty", *numbers)

    def _in_units(self, mean: Array, sd: Array) -> Prediction:
        ends = self.warp.results(mean - 2 * sd), self.warp.results(mean + 2 * sd)
        return Prediction(self.warp.results(mean), np.minimum(*ends), np.maximum(*ends))

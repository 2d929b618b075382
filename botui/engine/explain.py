"""How far a model can be trusted, and what it says about each parameter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.events import Defined, Objective
from botui.core.state import State, Trial
from botui.engine import learn, textbook
from botui.engine.encoding import Array, Mask
from botui.engine.model import Model, Prediction

FEWEST = 6  # results below which neither a check nor an importance means anything
SAMPLES = 2048


@dataclass(frozen=True)
class Check:
    """Each result against its prediction from all the others."""

    model: Model
    results: Array
    predicted: Prediction

    @property
    def trials(self) -> list[Trial]:
        return self.model.trials

    @property
    def misses(self) -> Array:
        return np.abs(self.results - self.predicted.mean)

    @property
    def inside(self) -> Mask:
        """Which results fall in their ±2σ band."""
        return (self.predicted.low <= self.results) & (self.results <= self.predicted.high)

    @cached_property
    def agreement(self) -> float:
        """The rank correlation of predictions and results; 0 where it would mean nothing."""
        if len(self.results) < FEWEST or np.ptp(self.results) == 0:
            return 0.0
        ranks = np.array([_ranks(self.results), _ranks(self.predicted.mean)])
        return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks[1]) else 0.0

    @cached_property
    def suspect(self) -> int | None:
        """The index of a result that looks like a typo, above all a slip of the decimal point.

        Fitted with a wild result, a model widens its bands to excuse it. So the worst miss faces one fitted without it.
        """
        worst = int(np.argmax(self.misses)) if len(self.trials) >= FEWEST else None
        if worst is None or np.ptp(others := np.delete(self.results, worst)) == 0:
            return None
        value, encoding = self.results[worst], self.model.encoding
        objective = Objective("value", "minimize" if self.model.warp.sign > 0 else "maximize")
        rest = {trial.id: trial for index, trial in enumerate(self.trials) if index != worst}
        judge = learn(State(Defined(encoding.space, (objective,), 0), rest, warm=self.model.warm)) or self.model
        expected = judge.predict(encoding.encode([self.trials[worst].params]))
        miss = abs(value - expected.mean[0])
        next_miss = check(judge).misses.max()
        mended = min(abs(value * factor - expected.mean[0]) for factor in (0.01, 0.1, 10, 100))
        beyond = max(value - others.max(), others.min() - value) / np.ptp(others)

        # Where most results are near zero, one that stands out is likelier a discovery, so it must stand out more.
        even, many = np.median(np.abs(others)) > 0.45 * np.abs(others).max(), len(others) >= 19
        margin = (1.5 if even else 3.5) if many else (4 if even else np.inf)
        slipped = mended < miss / 4 and miss > margin * next_miss
        if 0 <= value <= 100:  # it may be a percentage
            wild = slipped or (even and beyond > 10)
        else:
            wild = slipped or beyond > (1 if others.min() >= 0 and 10 < others.max() <= 100 else 4)
        return worst if wild and miss > 4 * expected.sd[0] else None

    @property
    def verdict(self) -> str:
        count, inside = len(self.trials), self.inside.sum()
        if count < FEWEST:
            return f"Too early to judge the model: it has {count} result{'s' * (count != 1)} and needs {FEWEST}."
        if np.ptp(self.results) == 0:
            return "Every result is the same, so there is nothing for the model to predict yet."
        if self.agreement < 0.4:
            trust = "The model cannot predict these results yet, so take its proposals as exploration"
        elif self.agreement < 0.8:
            trust = "The model has the trend but not the detail"
        else:
            trust = "The model predicts well" + (", but is too sure of itself" if inside < 0.8 * count else "")
        typical, worst = (float(f"{miss:.2g}") for miss in (np.median(self.misses), self.misses.max()))
        return (
            f"{trust}: left out in turn, {inside} of {count} results fall inside their ±2σ band, "
            f"and a typical prediction is off by {typical:g} (the worst by {worst:g})."
        )


def check(model: Model) -> Check:
    return Check(model, np.array([trial.value for trial in model.trials], float), model.leave_one_out())


@dataclass(frozen=True)
class Effect:
    """What one parameter does to the predicted result."""

    total: float  # total-effect Sobol index: the share of the variance that goes if this parameter is fixed
    values: list[object]  # settings along the parameter
    average: Array  # the result at each, averaged over the other parameters


def effects(state: State) -> dict[str, Effect]:
    """Jansen's estimator over the whole space, on a model that keeps the user's units. Empty if it is too early."""
    if len(state.done) < FEWEST or len({trial.value for trial in state.done}) == 1:
        return {}
    from botui.engine.belief import fitted

    strategy, rng = state.definition.strategy, np.random.default_rng(0)
    model = textbook.given(state, strategy) if strategy else fitted(state, plain=True)
    encoding, count = model.encoding, len(state.space)

    def mean(x: Array) -> Array:
        return model.gp.predict(x)[0]

    def sample(size: int) -> Array:  # a Latin hypercube
        return encoding.spread((rng.permuted(np.tile(np.arange(size), (count, 1)), axis=1).T + 0.5) / size)

    a, b, few = sample(SAMPLES), sample(SAMPLES), sample(64)
    base, found = mean(a), {}
    for column, name in enumerate(state.space):
        swapped = np.arange(count) == column
        total = np.mean((base - mean(np.where(swapped, b, a))) ** 2) / (2 * base.var() or 1.0)
        line = encoding.spread(np.tile(np.linspace(0, 1, 24)[:, None], count))
        line = line[np.unique(line[:, column], return_index=True)[1]]
        average = mean(np.where(swapped, line[:, None], few).reshape(-1, count)).reshape(len(line), -1).mean(axis=1)
        values = [encoding.decode(point)[name] for point in line]
        found[name] = Effect(min(float(total), 1.0), values, model.warp.results(average))
    whole = min(sum(effect.total for effect in found.values()), 1.0) or 1.0  # only sampling error leaves it below 1
    return {name: replace(effect, total=effect.total / whole) for name, effect in found.items()}


def _ranks(values: Array) -> Array:
    """Equal values share their mean rank."""
    ordered = np.sort(values)
    return np.asarray((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2)

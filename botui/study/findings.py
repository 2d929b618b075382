"""What can be concluded from a study and its model, as numbers. `botui/sentences/` words them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from botui.core.arrays import Array
from botui.core.parameters import Integer, Parameter, Range
from botui.core.replicates import Replicates
from botui.core.space import Params, as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.core.values import Value
from botui.engine.coverage import FEW
from botui.engine.surrogate import Estimate
from botui.engine.validation import FEWEST
from botui.study.model import Model

FIRST_FEW = 5  # results, whose median is where the study began
NEGLIGIBLE = 0.01  # of the gain so far
PATIENCE = 10  # results without a gain, at the least, before a stop is advised
DRAWS, RIVALS = 1_000, 128  # functions from the posterior, and the blind guesses at which they may beat the best
STEP = 0.1  # of a range: how far to either side of its end the trend is followed
SURE = 0.9  # the share of drawn functions that must bear out a hint
SLIGHT = 0.001  # of the span of the results: a smaller gain over a step is no trend


@dataclass(frozen=True)
class Lead:
    """The setting to name as the answer."""

    trial: Trial
    replicates: Replicates
    estimate: Estimate | None  # where results vary, what the model expects its repeats to average

    @property
    def value(self) -> float:
        return self.estimate.mean if self.estimate else self.replicates.mean


@dataclass(frozen=True)
class Comparison:
    reference: Lead  # the user's own settings, or else the median trial
    gain: float  # over the reference
    sure: bool  # whether the gain is more than noise could give


@dataclass(frozen=True)
class Progress:
    recent: int  # how many results make up the later half
    gained: float  # their share of the gain since the first few
    foresees: bool  # whether the model knows enough of the whole region to say what is left
    left: float  # the gain that it sees, as a share of that so far

    @property
    def stalled(self) -> bool:
        return self.gained < NEGLIGIBLE

    @property
    def stop(self) -> bool:
        """Neither is enough alone: a search can stall and then leap, and a model can be blind to a gain."""
        return self.stalled and self.foresees and self.left < NEGLIGIBLE


@dataclass(frozen=True)
class Outlook:
    expected: float  # the gain of the next trial
    progress: Progress | None  # None while it is too early to tell


@dataclass(frozen=True)
class Hint:
    """Results improve towards an end of a range, and the best setting is there."""

    end: Literal["low", "high"]
    wider: bool  # whether a wider range may do better. It cannot past a natural end, or past a limit


def lead(model: Model) -> Lead | None:
    """The best result, or where results are known to vary the model's pick. Only then is the model fitted."""
    state = model.state
    if not state.best:
        return None
    if _goes_by_estimates(state):
        return _allowing_for_luck(model, _rated(model, model.recommended or state.best))
    if state.noisy:
        return _rated(model, min(state.feasible, key=lambda trial: state.first.sign * state.replicates(trial).mean))
    return _rated(model, state.best)


def compare(model: Model, chosen: Lead) -> Comparison:
    """Where results vary, both sides are estimates: the best of many results is lucky, and a gain by it too large."""
    state, sign = model.state, model.state.first.sign
    starts = [trial for trial in state.done if trial.origin == "start"]
    trial = starts[-1] if starts else state.done[np.argsort(_losses(model), kind="stable")[len(state.done) // 2]]
    reference = _rated(model, trial)
    gain = sign * (reference.value - chosen.value)
    if not (chosen.estimate and reference.estimate):
        return Comparison(reference, gain, sure=state.noisy is False)
    apart = chosen.estimate.high < reference.estimate.low or reference.estimate.high < chosen.estimate.low
    # A model can explain pure noise as a very rough exact function, so its bands alone are not taken at their word.
    replicated = min(chosen.replicates.count, reference.replicates.count) > 1
    return Comparison(reference, gain, sure=apart and (replicated or model.validation.beats_chance))


def outlook(model: Model, upcoming: Params) -> Outlook | None:
    """How much has been gained of late, and how much is left. None if it is too early."""
    state, recent = model.state, len(model.state.done) // 2
    if len(state.done) < FEWEST or not state.incumbent:
        return None
    losses = _losses(model)
    allowed = np.where(model.policy.reachable(state.first.metric), losses, np.inf)
    best = int(allowed.argmin())
    x = np.vstack([model.features_of([state.done[best].params, upcoming]), model.policy.blind[:RIVALS]])
    drawn = state.first.sign * model.draw_at(x, DRAWS, np.random.default_rng(0))
    gains = np.maximum(drawn[:, :1] - drawn[:, 1:], 0)
    expected, left = float(gains[:, 0].mean()), float(gains.max(axis=1).mean())
    made = float(np.median(losses[:FIRST_FEW]) - losses[best])
    if recent < PATIENCE or made <= 0:
        return Outlook(expected, None)
    gained = min(float(allowed[:-recent].min() - losses[best]) / made, 1.0)
    return Outlook(expected, Progress(recent, gained, model.validation.has_trend, left / made))


def hints(model: Model) -> dict[str, Hint]:
    """By parameter. An idle one often sits at an end too, so the model must be fairly sure of each step's gain."""
    state, found = model.state, {}
    if not (chosen := lead(model)) or state.definition.strategy or not model.validation.beats_chance:
        return {}
    params, least_gain = chosen.trial.params, SLIGHT * np.ptp(state.extremes)
    for name, value in params.items():
        if not (steps := _across_end(state.space[name], value)):
            continue
        path = [params | {name: each} for each in steps]
        drawn = state.first.sign * model.draw(as_columns(state.space, path), DRAWS, np.random.default_rng(0))
        up_to, beyond = np.mean(-np.diff(drawn) > least_gain, axis=0) >= SURE
        if up_to:
            is_open = not state.space[name].allows(steps[-1]) and not state.definition.broken_by(path[-1])
            found[name] = Hint("high" if value > steps[0] else "low", wider=bool(beyond) and is_open)
    return found


def hardly_tried(state: State, name: str) -> dict[Value, int]:
    """The options of a parameter that have few results, and how many, the fewest first."""
    parameter = state.space[name]
    if parameter.ordered or parameter.size == 1:
        return {}
    counts = Counter(trial.params[name] for trial in state.done if name in trial.params)
    fewest_first = sorted(parameter.options, key=counts.__getitem__)
    return {option: counts[option] for option in fewest_first if counts[option] < FEW}


def _goes_by_estimates(state: State) -> bool:
    return bool(state.noisy) and len(state.done) >= FEWEST


def _rated(model: Model, trial: Trial) -> Lead:
    state = model.state
    estimate = model.estimates(trial.params)[state.first.metric] if _goes_by_estimates(state) else None
    return Lead(trial, state.replicates(trial), estimate)


def _allowing_for_luck(model: Model, pick: Lead) -> Lead:
    """A pick owes its place partly to luck, so its band also takes in what is expected without its best result."""
    state, estimate = model.state, pick.estimate
    assert estimate
    without = model.validation.without(state.done.index(min(pick.replicates.trials, key=state.loss)))
    low, high = min(estimate.low, without.low), max(estimate.high, without.high)
    return replace(pick, estimate=Estimate(estimate.mean, low, high))


def _losses(model: Model) -> Array:
    """Of the trials that are done: by their results, or where those vary by the model's estimates."""
    state = model.state
    if _goes_by_estimates(state):
        return state.first.sign * model.predict(as_columns(state.space, [each.params for each in state.done])).mean
    return state.first.sign * state.results(state.done)


def _across_end(parameter: Parameter, value: float) -> tuple[float, float, float] | None:
    """A step inside the range, the value, and a step outside or to a natural end; if the value is at an end."""
    if not isinstance(parameter, Range) or not parameter.allows(value):
        return None
    low, high = parameter.decode(np.array([0.0, 1.0])).tolist()  # the last step may fall short of `high`
    at, step = float(parameter.encode(value)), max(STEP, 1 / (parameter.size - 1))
    if STEP / 10 < at < parameter.encode(high) - STEP / 10:
        return None
    end, inside = (low, at + step) if at < 0.5 else (high, at - step)
    within = float(parameter.decode(np.array([inside]))[0])
    beyond = float(np.clip(end * (end / within) if parameter.log else 2 * end - within, *_natural_ends(parameter)))
    return within, value, beyond


def _natural_ends(parameter: Range) -> tuple[float, float]:
    """An amount ends at 0, a count at 1, a share at 1, and a percentage that starts at 0 at 100."""
    if parameter.low < 0:
        return -np.inf, 0 if parameter.high <= 0 else np.inf
    least = min(parameter.low, 1) if isinstance(parameter, Integer) else 0
    if parameter.high <= 1 and not parameter.log:
        return least, 1
    return least, 100 if (parameter.low, parameter.high) == (0, 100) else np.inf

"""What can be concluded from a study and its model, as numbers. `botui/sentences.py` words them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from botui.core.replicates import Replicates
from botui.core.space import Params, as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.core.values import Value
from botui.engine.surrogate import Estimate
from botui.engine.validation import FEWEST
from botui.study.model import Model

AT_END = 0.005  # of a range
FIRST_FEW = 5  # results, whose median is where the study began
NEGLIGIBLE = 0.001  # of the gain so far
DRAWS = 4_000
FEW = 5  # trials of an option, below which it has hardly been tried


@dataclass(frozen=True)
class Lead:
    """The setting to name as the answer."""

    trial: Trial
    replicates: Replicates
    estimate: Estimate | None  # where results vary, what the model expects its repeats to average


@dataclass(frozen=True)
class Conclusion:
    chosen: Trial  # the settings to use
    alternative: Trial  # the model's pick if the best result is chosen, and the other way round
    noisy: bool
    reference: Trial  # the user's own settings, or else the median trial
    gain: float  # over the reference
    sure: bool  # whether the gain is more than noise could give


@dataclass(frozen=True)
class Outlook:
    expected: float  # the gain of the next trial
    made: float  # the gain since the first few

    @property
    def negligible(self) -> bool:
        return self.expected < NEGLIGIBLE * self.made


def lead(model: Model) -> Lead | None:
    """The best result, or where results are known to vary the model's pick. Only then is the model fitted."""
    state = model.state
    if not (trial := model.recommended if state.noisy else state.best):
        return None
    estimate = model.estimates(trial.params)[state.objective.metric] if state.noisy else None
    return Lead(trial, state.replicates(trial), estimate)


def conclude(model: Model) -> Conclusion | None:
    """The model cannot tell noise from a rough function. So its pick leads only where results are known to vary."""
    state = model.state
    if not (state.best and model.recommended):
        return None
    noisy = bool(state.noisy)
    chosen, alternative = (model.recommended, state.best) if noisy else (state.best, model.recommended)
    starts = [trial for trial in state.done if trial.origin == "start"]
    reference = starts[-1] if starts else sorted(state.done, key=state.loss)[len(state.done) // 2]
    gain = state.loss(reference) - state.loss(chosen)
    return Conclusion(chosen, alternative, noisy, reference, gain, model.validation.stands_out(gain, noisy))


def outlook(model: Model, upcoming: Params) -> Outlook | None:
    """How much has been gained, and how much is left. None if it is too early."""
    state = model.state
    if len(state.done) < FEWEST or not state.incumbent:
        return None
    draws = model.draw(as_columns(state.space, [state.incumbent.params, upcoming]), DRAWS, np.random.default_rng(0))
    gains = np.maximum(state.objective.sign * (draws[:, 0] - draws[:, 1]), 0)
    began = float(np.median(state.results(state.done[:FIRST_FEW])))
    return Outlook(float(gains.mean()), abs(began - state.result(state.incumbent)))


def at_ends(state: State) -> dict[str, str]:
    """The ranges whose best value is at their "low" or "high" end, where a wider range might do better."""
    if not state.best:
        return {}
    places = {name: each.encode(state.best.params[name]) for name, each in state.space.items() if not each.options}
    return {name: "low" if at < 0.5 else "high" for name, at in places.items() if not AT_END < at < 1 - AT_END}


def hints(model: Model) -> dict[str, str]:
    """The ranges that may do better if they reached past their "low" or "high" end."""
    return at_ends(model.state)


def hardly_tried(state: State, name: str) -> dict[Value, int]:
    """The options of a parameter that have few results, and how many, the fewest first."""
    parameter = state.space[name]
    if parameter.ordered or parameter.size == 1:
        return {}
    counts = Counter(trial.params[name] for trial in state.done if name in trial.params)
    return {
        option: counts[option] for option in sorted(parameter.options, key=counts.__getitem__) if counts[option] < FEW
    }

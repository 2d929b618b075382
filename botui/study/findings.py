"""What can be concluded from a study and its model, as numbers. `botui/sentences.py` words them."""

from dataclasses import dataclass

import numpy as np

from botui.core.space import Params, as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine.validation import FEWEST
from botui.study.model import Model

AT_END = 0.005  # of a range
FIRST_FEW = 5  # results, whose median is where the study began
NEGLIGIBLE = 0.001  # of the gain so far
DRAWS = 4_000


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

"""What a user wants to know when deciding whether to go on: how much has been gained, and how much is left."""

from dataclasses import dataclass

import numpy as np

from botui.core.events import Objective
from botui.core.space import Choice, Params
from botui.core.state import State, Trial
from botui.engine import explain
from botui.engine.encoding import Encoding
from botui.engine.model import Model


@dataclass(frozen=True)
class Gain:
    amount: float  # in the objective's units; above zero is better
    within_noise: bool


def expected_gain(model: Model, objective: Objective, best: Params, upcoming: Params) -> float:
    """Expected improvement of one setting over another, in the objective's units."""
    draws = model.draw(model.encoding.encode([best, upcoming]), 4000, np.random.default_rng(0))
    return float(np.mean(np.maximum(objective.sign * (draws[:, 0] - draws[:, 1]), 0)))


def gain(model: Model, objective: Objective, chosen: Trial, reference: Trial, noisy: bool) -> Gain:
    """How much better one trial measured than another, and whether the model can tell them apart.

    A model can explain pure noise as a very rough exact function. So results that are known to be `noisy` must
    also be predictable from one another, and differ by more than such predictions miss.
    """
    amount = objective.sign * ((reference.value or 0.0) - (chosen.value or 0.0))
    predicted = model.predict(model.encoding.encode([reference.params, chosen.params]))
    believed = objective.sign * (predicted.mean[0] - predicted.mean[1])
    doubt = 2 * float(np.hypot(*predicted.sd))
    if noisy:
        check = explain.check(model)
        doubt = max(doubt, 4 * check.error) if check.agreement > 0.6 else np.inf
    return Gain(amount, bool(min(believed, amount) <= doubt))


def at_ends(state: State) -> dict[str, str]:
    """The ranges whose best value is at their "low" or "high" end, where a wider range might do better."""
    if not state.best:
        return {}
    places = zip(state.space.items(), Encoding(state.space).encode([state.best.params])[0], strict=True)
    return {
        name: "low" if place < 0.5 else "high"
        for (name, parameter), place in places
        if not isinstance(parameter, Choice) and not 0.005 < place < 0.995
    }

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
    """How much better one trial measured than another, and whether that could be noise.

    A model can explain pure noise as a very rough exact function. So where results are known to be `noisy`, its
    bands are not taken at their word: the gain must pass what leave-one-out predictions typically miss by, and
    dwarf that if those predictions explain little.
    """
    amount = objective.sign * ((reference.value or 0.0) - (chosen.value or 0.0))
    if not noisy:
        predicted = model.predict(model.encoding.encode([reference.params, chosen.params]))
        return Gain(amount, bool(amount <= 2 * np.hypot(*predicted.sd)))
    if len(model.trials) < explain.FEWEST:
        return Gain(amount, True)
    results = np.array([trial.value for trial in model.trials], float)
    misses = np.abs(results - model.leave_one_out().mean)
    explained = np.mean(misses**2) < 0.7 * results.var()
    return Gain(amount, bool(amount <= (3 if explained else 12) * np.median(misses)))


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

"""What a user wants to know when deciding whether to go on: how much has been gained, and how much is left."""

import numpy as np

from botui.core.events import Objective
from botui.core.space import Choice, Params
from botui.core.state import State
from botui.engine import explain
from botui.engine.encoding import Encoding
from botui.engine.model import Model


def expected_gain(model: Model, objective: Objective, best: Params, upcoming: Params) -> float:
    """Expected improvement of one setting over another, in the objective's units."""
    draws = model.draw(model.encoding.encode([best, upcoming]), 4000, np.random.default_rng(0))
    return float(np.mean(np.maximum(objective.sign * (draws[:, 0] - draws[:, 1]), 0)))


def stands_out(model: Model, gain: float, noisy: bool) -> bool:
    """Whether a measured gain is more than noise could give.

    A model can explain pure noise as a very rough exact function, so its bands are not taken at their word. The gain
    must pass what leave-one-out predictions typically miss by, and by more the less those predictions explain.
    If they explain little of results that are known to be `noisy`, no gain counts: one cold start could make it.
    """
    if len(model.trials) < explain.FEWEST:
        return False
    check = explain.check(model)
    results, misses = check.results, check.misses
    unit = np.abs(results).max() or 1.0  # so that no square overflows
    unexplained = np.mean(np.minimum(misses / unit, 1e100) ** 2) / ((results / unit).var() or 1.0)
    if unexplained > 0.6:
        return not noisy and bool(gain > 25 * np.median(misses))
    return bool(gain > (3 if unexplained < 0.3 else 8) * np.median(misses))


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

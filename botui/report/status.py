"""A state as the JSON that `status --json` and `learn --json` print."""

import math
from typing import Any

import msgspec

from botui.core.state import State


def status_json(state: State) -> dict[str, Any]:
    trials = {trial.id: msgspec.to_builtins(trial) for trial in state.public_trials(list(state.trials.values()))}
    for trial in trials.values():
        trial["curve"] = [None if math.isnan(value) else value for value in trial["curve"]]  # JSON has no NaN
    objective = state.objective.outcome if state.objective else None
    return {
        "direction": objective.direction if objective else None,
        "metric": objective.metric if objective else None,
        "objectives": {each.metric: each.direction or each.target for each in state.definition.objectives},
        "require": list(state.definition.require),
        "best": trials[state.best.id] if state.best else None,
        "front": [trial.id for trial in state.front],
        "trials": list(trials.values()),
    }

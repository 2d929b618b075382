"""A state as the JSON that `status --json` and `learn --json` print."""

from typing import Any

import msgspec

from botui.core.state import State


def status(state: State) -> dict[str, Any]:
    trials = {trial.id: msgspec.to_builtins(trial) for trial in state.judged(list(state.trials.values()))}
    return {
        "direction": state.objective.direction,
        "metric": state.objective.metric,
        "best": trials[state.best.id] if state.best else None,
        "trials": list(trials.values()),
    }

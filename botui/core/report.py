"""A state as the JSON that `status --json` and `learn --json` print."""

from typing import Any

import msgspec

from botui.core.state import State


def status(state: State) -> dict[str, Any]:
    return {
        "direction": state.objective.direction,
        "metric": state.objective.metric,
        "best": msgspec.to_builtins(state.best),
        "trials": msgspec.to_builtins(list(state.trials.values())),
    }

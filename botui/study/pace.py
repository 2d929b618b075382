"""How long a run has left."""

import time

from botui.core.state import State


def time_left(state: State) -> float | None:
    """Seconds, from the recent trials' durations. None until one has ended."""
    durations = [trial.duration for trial in state.trials.values() if trial.duration is not None][-50:]
    if not durations or not state.budget:
        return None
    usual, left = sum(durations) / len(durations), max(state.budget.total - state.ended, 0)
    spent = sum(min(time.time() - trial.started, usual) for trial in state.pending if trial.started)
    jobs = state.command.jobs if state.command else len(state.pending)
    return max(usual * left - spent, 0) / max(min(jobs, left), 1)

"""The one policy for giving up on a run whose trials fail whatever their settings, and for starting it again."""

from itertools import takewhile

from botui.core.errors import BotuiError
from botui.core.space import key_of
from botui.core.state import State
from botui.core.trial import Trial

HOPELESS = 15  # failures, with no success, after which the fault is probably not in the settings
SILENT = 3  # clean exits without the metric, with no success, after which its name is probably wrong
BROKEN = 25  # failures in a row, after which a command that used to work probably no longer does


class GaveUp(BotuiError):
    def __init__(self, message: str, failures: list[Trial]) -> None:
        super().__init__(message)
        self.failures = failures  # those that say nothing about their settings


def proven(state: State) -> bool:
    """Whether a runner has had a success. Results from elsewhere say nothing of its health."""
    return any(trial.runner for trial in state.done)


def diagnose(state: State) -> GaveUp | None:
    """Why the run should not go on, if it should not."""
    ended = (trial for trial in reversed(state.trials.values()) if trial.runner and trial.state != "pending")
    streak = list(takewhile(lambda trial: trial.state == "failed", ended))  # the newest first
    if not streak:
        return None
    unstarted, silent = ([trial for trial in streak if trial.failure == kind] for kind in ("no-start", "no-metric"))
    if unstarted and state.command and "{" not in state.command.argv[0]:  # or else another setting may start
        return GaveUp(f"{unstarted[0].reason}.", unstarted)
    if proven(state):
        if state.command and _settings(streak) >= BROKEN:
            return GaveUp(f"The last {len(streak)} trials all failed; the last reason was: {streak[0].reason}.", streak)
    elif _settings(silent) >= SILENT:
        printed = ", ".join(dict.fromkeys(name for trial in silent for name in trial.metrics))
        advice = f"it did print {printed}" if printed else f"print a line such as {state.first.metric}: 0.31"
        return GaveUp(f"In {len(silent)} clean runs {silent[0].reason}; {advice}.", streak)
    elif _settings(streak) >= HOPELESS:
        return GaveUp(
            f"{len(streak)} trials failed and none succeeded; the last reason was: {streak[0].reason}.", streak
        )
    return None


def _settings(trials: list[Trial]) -> int:
    """How many differ. One setting's failures count once, however often it is repeated."""
    return len({key_of(trial.params) for trial in trials})


def false_start(state: State, over: bool) -> list[Trial]:
    """The trials to set aside before a run starts again: a typo or a broken machine would mislead the model.

    After a run that had successes, those are the failures that it gave up on. After one without any, they are all its
    trials, if it gave up or is `over` in another way, and was not merely interrupted.
    """
    trouble = diagnose(state)
    if proven(state):
        return trouble.failures if trouble else []
    of_the_run = [trial for trial in state.trials.values() if trial.runner or trial.origin == "start"]
    return [trial for trial in of_the_run if trial.state != "done"] if trouble or over else []

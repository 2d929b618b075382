"""When to end a run early, because its trials fail, or cannot be compared, whatever their settings."""

from itertools import takewhile

from botui.core.errors import BotuiError
from botui.core.state import State, Trial
from botui.run.process import NO_METRIC
from botui.study.loop import hopeless, proven

SILENT = 3  # clean exits without the metric, with no success, after which its name is probably wrong
BROKEN = 25  # failures in a row, after which something that used to work probably no longer does


class GaveUp(BotuiError):
    pass


def streak(state: State) -> list[Trial]:
    """The failures since the last success."""
    ended = (trial for trial in reversed(state.trials.values()) if trial.runner and trial.state != "pending")
    return list(takewhile(lambda trial: trial.state == "failed", ended))


def gave_up(state: State) -> str | None:
    """Why the run should not go on, if it should not."""
    failures = streak(state)
    silent = [trial for trial in failures if (trial.reason or "").startswith(NO_METRIC)]
    if len(silent) >= SILENT and not proven(state):
        seen = ", ".join(dict.fromkeys(name for trial in silent for name in trial.metrics))
        advice = f"print a line such as {state.objective.metric}: 0.31"
        return f"In {len(silent)} clean runs {silent[0].reason}; {f'it did print {seen}' if seen else advice}."
    if hopeless(state, len(failures)):
        return f"{len(failures)} trials failed and none succeeded; the last reason was: {failures[0].reason}."
    if len(failures) >= BROKEN:
        return f"The last {len(failures)} trials all failed; the last reason was: {failures[0].reason}."
    return None


def unit_clash(state: State, trial: Trial) -> str | None:
    """Why a result cannot be compared with the earlier ones, if it cannot."""
    if trial.unit is None or not trial.value:  # zero is zero in any unit
        return None
    others = [each for each in state.done if each.value and each.unit not in (None, trial.unit)]
    if not others:
        return None
    then, now = (f"in {each.unit}" if each.unit else "without a unit" for each in (others[0], trial))
    ids = ", ".join(str(each.id) for each in others[:8]) + " and more" * (len(others) > 8)
    return (
        f"{state.objective.metric} came {now} in trial {trial.id}, but {then} before ({ids}); print it in one unit, "
        "and if that is a new one, convert the earlier results with botui tell or give another --study."
    )

"""Results that a command printed in different units, and so cannot be compared."""

from botui.core import words
from botui.core.state import State
from botui.core.trial import Trial


def clash(state: State, trial: Trial) -> str | None:
    """Why a result cannot be compared with the earlier ones, if it cannot."""
    if trial.unit is None or not state.value(trial):  # zero is zero in any unit
        return None
    others = [each for each in state.done if each.unit not in (None, trial.unit) and state.result(each)]
    if not others:
        return None
    then, now = (f"in {each.unit}" if each.unit else "without a unit" for each in (others[0], trial))
    earlier = words.listed("trial", [each.id for each in others])
    return (
        f"{state.first.metric} came {now} in trial {trial.id}, but {then} before ({earlier}); print it in one "
        "unit, and if that is a new one, convert the earlier results with botui tell or give another --study."
    )

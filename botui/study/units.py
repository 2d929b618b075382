"""Results that a command printed in different units, and so cannot be compared."""

from collections.abc import Iterable

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.state import State
from botui.core.trial import Trial


def clash(state: State, trial: Trial) -> str | None:
    """Why a new trial cannot be compared with the earlier ones, if it cannot."""
    if difference := next(filter(None, (_difference(state, trial, metric) for metric in state.outcomes)), None):
        return (
            f"{difference}; print it in one unit, and if that is a new one, convert the earlier results with "
            "botui tell or give another --study."
        )
    return None


def check_uniform(state: State, metrics: Iterable[str]) -> None:
    """Before some metrics become outcomes."""
    for metric in metrics:
        last = next((trial for trial in reversed(state.done) if _unit(trial, metric) is not None), None)
        if last and (difference := _difference(state, last, metric)):
            raise BotuiError(f"{difference}; convert the results to one unit with botui tell first.")


def _difference(state: State, trial: Trial, metric: str) -> str | None:
    if (unit := _unit(trial, metric)) is None:
        return None
    if not (others := [each for each in state.done if _unit(each, metric) not in (None, unit)]):
        return None
    then, now = (f"in {each}" if each else "without a unit" for each in (_unit(others[0], metric), unit))
    earlier = words.listed("trial", [each.id for each in others])
    return f"{metric} came {now} in trial {trial.id}, but {then} before ({earlier})"


def _unit(trial: Trial, metric: str) -> str | None:
    """None where any unit would do: for a result that was told by hand, for none at all, and for zero."""
    return trial.units.get(metric) if trial.state == "done" and trial.metrics.get(metric) else None

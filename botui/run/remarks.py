"""What a run tells its user about the curves that the command prints."""

import numpy as np

from botui.core import words
from botui.core.events import Reported, Told
from botui.core.state import State
from botui.core.trial import Trial
from botui.study import Study, health

PLAINLY = 0.03  # the share of the best value, and of the curve's range, by which the last value is plainly worse


def last_is_not_best(state: State, trial: Trial) -> str | None:
    """A remark if a trial's result is the end of a curve that was plainly better before, and nobody asked for that."""
    if not (state.command and not state.command.result and trial.state == "done" and state.has_curve(trial)):
        return None
    outcome = state.outcomes[state.definition.objectives[0].metric]
    form, curve = trial.forms.get(outcome.metric), np.array(trial.curve)
    if curve[-1] != trial.metrics.get(outcome.metric) or (form and form.result != form.curve):
        return None
    curve = curve[np.isfinite(curve)]
    losses = outcome.losses(curve)
    best = curve[losses.argmin()]
    if losses[-1] - losses.min() <= PLAINLY * max(abs(best), np.ptp(curve)):
        return None
    return (
        f"Trial {trial.id} ended at {outcome.metric} {words.number(curve[-1])}, which is its result, but its best was "
        f"{words.number(best)}. To take that, run this again with --result best; for folds, with --result mean."
    )


def lack_of_curves(study: Study) -> str | None:
    """Why a run that is to stop trials early stops none."""
    state = study.state
    if not (state.command and state.command.stop_early and health.proven(state)):
        return None
    metric = state.definition.objectives[0].metric
    curves = [trial for trial in state.trials.values() if trial.runner and state.has_curve(trial)]
    if not curves:
        return f"The command printed {metric} only once, so no trial can be stopped early; print it after each epoch."
    news = (event for event in reversed(study.journal.events) if isinstance(event, Reported | Told) and event.steps)
    first_heard = {event.id: event.steps[-1] for event in news}
    if all(trial.state != "stopped" and _came_at_once(trial, first_heard[trial.id]) for trial in curves):
        return (
            f"The command's steps of {metric} came all at once, so no trial can be stopped early; "
            "if a program holds its output back, as grep does, put stdbuf -oL before it."
        )
    return None


def _came_at_once(trial: Trial, first_heard: int) -> bool:
    """Whether the first news of a trial, which went up to the step `first_heard`, had its whole curve."""
    if first_heard <= 2:  # the first news always waits for a second step
        return False
    earlier_steps = trial.steps[:-1]  # the last may be a summary that comes by another way
    return not earlier_steps or first_heard >= earlier_steps[-1]

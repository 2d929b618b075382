"""What the command line prints of a study: the line for each trial, and how a run ends."""

import shlex

from botui import sentences
from botui.core import words
from botui.core.state import State
from botui.core.trial import Trial
from botui.run.command import fill
from botui.study.findings import conclude
from botui.study.model import Model


def line(state: State, trial: Trial) -> str:
    progress = f"{state.ended}/{state.budget.total}" if state.budget else state.ended
    parts = [f"[{progress}] trial {trial.id}", words.settings(state.space, trial.params)]
    if trial.duration is not None:
        parts.append(words.duration(trial.duration))
    if trial.state == "failed":
        parts.append(f"failed, {trial.reason}")
    else:
        parts.append(sentences.measured(state, trial) + (" (best)" if trial == state.best else ""))
    return "  ".join(parts)


def best(state: State) -> list[str]:
    """What can be said without a model."""
    lines = _settings(state, state.best, "Best") if state.best else []
    if state.best and state.noisy:
        lines.append("Results vary, so that may be luck; --explain gives the settings that the model rates best.")
    return lines + sentences.passed_over(state)


def conclusion(model: Model) -> list[str]:
    """The settings to use, and how much they gain."""
    state, found = model.state, conclude(model)
    if not found:
        return sentences.passed_over(state)
    lines = _settings(state, found.chosen, "Recommended" if found.noisy else "Best")
    lines += sentences.comparison(state, found)
    lines += [f"Your starting settings failed: {trial.reason}." for trial in state.failed if trial.origin == "start"]
    if words.result(state, found.chosen) != words.result(state, found.alternative):
        heading = "Best measured, perhaps by luck" if found.noisy else "Recommended instead, if results vary"
        lines += _settings(state, found.alternative, heading)
    return lines + sentences.passed_over(state)


def _settings(state: State, trial: Trial, heading: str) -> list[str]:
    """A trial's result and settings, and the command line that reproduces it."""
    lines = [f"{heading}: {sentences.measured(state, trial)}, in trial {trial.id}"]
    lines.append(f"  {words.settings(state.space, trial.params)}")
    if state.command:
        lines.append(f"  {shlex.join(fill(state.command.argv, state.space, trial))}")
    return lines + sentences.out_of_reach(state, trial.params)

"""A study in words: the line for each trial, and how a run ends."""

import shlex

from botui.core import words
from botui.core.state import State, Trial


def counts(state: State) -> str:
    parts = {"done": state.done, "failed": state.failed, "pending": state.pending}
    parts["ignored"] = [trial for trial in state.trials.values() if trial.ignored]
    listed = ", ".join(f"{len(trials)} {name}" for name, trials in parts.items() if trials)
    return f"{len(state.trials)} trial{'s' * (len(state.trials) != 1)}" + f": {listed}" * bool(listed)


def line(state: State, trial: Trial) -> str:
    total = f"/{state.budget.total}" if state.budget else ""
    measured = f"{state.objective.metric} {words.result(state, trial)}" + " (best)" * (trial == state.best)
    outcome = f"failed, {trial.reason}" if trial.state == "failed" else measured
    took = "" if trial.duration is None else f"  {words.duration(trial.duration)}"
    return f"[{state.ended}{total}] trial {trial.id}  {words.settings(state.space, trial.params)}{took}  {outcome}"


def settings(state: State, trial: Trial, heading: str) -> list[str]:
    """A trial's result and settings, and the command line that reproduces it."""
    lines = [f"{heading}: {state.objective.metric} {words.result(state, trial)}, in trial {trial.id}"]
    lines.append(f"  {words.settings(state.space, trial.params)}")
    if state.command:
        from botui.run.command import fill

        lines.append(f"  {shlex.join(fill(state.command.argv, state.space, trial))}")
    return lines


def varies(state: State) -> bool:
    """Whether results are known to vary from run to run."""
    from botui.run.process import WALLTIME

    settings_seen = {tuple(trial.params.values()) for trial in state.done}
    results_seen = {(*trial.params.values(), trial.value) for trial in state.done}
    return state.objective.metric == WALLTIME or len(results_seen) > len(settings_seen)


def conclusion(state: State) -> list[str]:
    """The settings to use, and how much they gain.

    The model cannot tell noise from a rough function. So its pick leads only where results are known to vary.
    """
    from botui.engine import learn, outlook
    from botui.study.definition import admits

    model, best = learn(state), state.best
    if not (model and best and (rated := model.recommended)):
        return []
    noisy = varies(state)
    chosen = rated if noisy else best
    lines = settings(state, chosen, "Recommended" if noisy else "Best")
    if not admits(state.definition, chosen.params):
        lines.append("These settings lie outside the present ranges or limits.")

    reference, name = _reference(state)
    gain = state.objective.sign * ((reference.value or 0.0) - (chosen.value or 0.0))
    if gain > 0:
        share = f" ({words.number(100 * gain / abs(reference.value), 3)}%)" if reference.value else ""
        doubt = ", but the gain is within the noise" + " if results vary from run to run" * (not noisy)
        doubt *= not outlook.stands_out(model, gain, noisy)
        lines.append(
            f"That is {words.number(gain)}{share} better than {name}, at {words.result(state, reference)}{doubt}."
        )
    elif noisy or reference.origin == "start":
        doubt = ": any gain is within the noise" * noisy
        lines.append(f"That is no better than {name}, at {words.result(state, reference)}{doubt}.")
    lines += [f"Your starting settings failed: {trial.reason}." for trial in state.failed if trial.origin == "start"]
    if words.result(state, rated) != words.result(state, best):
        other = (best, "Best measured, perhaps by luck") if noisy else (rated, "Recommended instead, if results vary")
        lines += settings(state, *other)
    return lines


def _reference(state: State) -> tuple[Trial, str]:
    if starts := [trial for trial in state.done if trial.origin == "start"]:
        return starts[-1], "your starting settings"
    ranked = sorted(state.done, key=lambda trial: state.objective.sign * (trial.value or 0.0))
    return ranked[len(ranked) // 2], "the median trial"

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
    measured = f"{state.objective.metric} {words.result(trial)}" + " (best)" * (trial == state.best)
    outcome = f"failed, {trial.reason}" if trial.state == "failed" else measured
    took = "" if trial.duration is None else f"  {words.duration(trial.duration)}"
    return f"[{state.ended}{total}] trial {trial.id}  {words.settings(state.space, trial.params)}{took}  {outcome}"


def settings(state: State, trial: Trial, heading: str) -> list[str]:
    """A trial's result and settings, and the command line that reproduces it."""
    lines = [f"{heading}: {state.objective.metric} {words.result(trial)}, in trial {trial.id}"]
    lines.append(f"  {words.settings(state.space, trial.params)}")
    if state.command:
        from botui.run.command import fill

        lines.append(f"  {shlex.join(fill(state.command.argv, state.space, trial))}")
    return lines


def conclusion(state: State) -> list[str]:
    """The recommended settings, and how much they gain."""
    from botui.engine import learn, outlook, recommend
    from botui.run.process import WALLTIME

    chosen, model, best = recommend(state), learn(state), state.best
    if not (chosen and model and best):
        return []
    lines = settings(state, chosen, "Best" if chosen.value == best.value else "Recommended")
    starts = [trial for trial in state.trials.values() if trial.origin == "start"]
    ranked = sorted(state.done, key=lambda trial: state.objective.sign * (trial.value or 0.0))
    baseline = starts[-1] if starts and starts[-1] in ranked else None
    reference, name = (
        (baseline, "your starting settings") if baseline else (ranked[len(ranked) // 2], "the median trial")
    )
    gain = outlook.gain(model, state.objective, chosen, reference, noisy=state.objective.metric == WALLTIME)
    if starts and starts[-1].state == "failed":
        lines.append(f"Your starting settings failed: {starts[-1].reason}.")
    if gain.amount > 0:
        share = f" ({words.number(100 * gain.amount / abs(reference.value), 3)}%)" if reference.value else ""
        doubt = ", but the gain is within the noise" * gain.within_noise
        lines.append(
            f"That is {words.number(gain.amount)}{share} better than {name}, at {words.result(reference)}{doubt}."
        )
    elif baseline or state.objective.metric == WALLTIME:
        lines.append(f"Nothing did better than {name}, at {words.result(reference)}: any gain is within the noise.")
    if chosen.value != best.value:
        lines += settings(state, best, "Best measured, perhaps by luck")
    return lines

"""A run in words: how far it has come, the trials that it stopped early, and where it read a result."""

from botui.core import words
from botui.core.state import State
from botui.core.trial import Trial
from botui.study import pace
from botui.study.savings import savings


def progress(state: State) -> str:
    """Such as "12 of 50", or "12 trials, with 3 h 5 min left"."""
    total, left = pace.total(state), pace.until_deadline(state)
    trials = words.count(state.ended, "trial") if total is None else f"{state.ended} of {total}"
    if left is None:
        return trials
    return f"{trials}, with {'at most ' * (total is not None)}{words.clock(left)} left"


def stop(trial: Trial) -> str:
    """What follows "stopped early": the reason, or as much as is known."""
    return f": {trial.reason}" if trial.reason else f", at step {trial.stopped:,}" if trial.stopped else ""


def saved(state: State) -> list[str]:
    """What stopping early has saved, if it has. Nobody knows how long those trials would have run, so it says so."""
    if not ((found := savings(state)) and found.spared):
        return []
    steps, share = words.count(int(float(f"{found.spared:.2g}")), "step"), found.spared / (found.spared + found.run)
    return [
        f"Stopping {words.count(found.trials, 'trial')} early saved about {steps}, or {share:.0%} of all, "
        f"if {'it' if found.trials == 1 else 'each'} would have run to step {found.horizon:,}."
    ]


def source(metric: str, line: str) -> str:
    return f"{metric} was read from the line: {line}"

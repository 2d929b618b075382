"""How a study stands, in the lines that `botui status` prints and that follow the screen of a study by hand."""

from botui.core import words
from botui.core.state import State
from botui.report import sentences, summary
from botui.study import Store
from botui.study.running import seconds_until_deadline, trial_total


def status_lines(store: Store, file: str, explain: bool = False) -> list[str]:
    """A study's goals, progress, answer and pending trials. `explain` adds what matters, and how far to trust that."""
    is_running = bool(store.runners.live())
    answer = store.answer
    state = answer.state
    lines = [f"{file}, to {state.definition.goals_in_words}. {sentences.trial_counts(state)}."]
    if is_running and state.budget:
        lines.append(f"{'Paused' if state.paused else 'Running'}, at {_progress_phrase(state)}.")
    if state.stopped:
        lines.append(state.stopped.reason)
    if explain:
        lines += [*summary.conclusion(answer, file), *summary.explanation_lines(answer)]
    else:
        lines += summary.short_conclusion(answer, file)
    return [*lines, *summary.pending_lines(state)]


def _progress_phrase(state: State) -> str:
    """How far a run has come, such as "12 of 50" or "2 trials, with 8 h 0 min left"."""
    total, seconds_left = trial_total(state), seconds_until_deadline(state)
    trials = words.count(state.ended_count, "trial") if total is None else f"{state.ended_count} of {total}"
    if seconds_left is None:
        return trials
    return f"{trials}, with {'' if total is None else 'at most '}{words.timer(seconds_left)} left"

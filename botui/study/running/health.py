"""The one policy for giving up on a run whose trials fail whatever their settings, and for starting it again."""

import re
import shlex
from collections.abc import Iterable
from itertools import product, takewhile

from botui.core import words
from botui.core.errors import BotuiError, similar
from botui.core.goals import WALLTIME
from botui.core.space.settings import key_of
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study.results import MAX_NAMED, PRINTED, RETURNED, SILENT, omission

HOPELESS = 15  # failures, with no success, after which the fault is probably not in the settings
BROKEN = 25  # failures in a row, after which a command that used to work probably no longer does


class GaveUp(BotuiError):
    def __init__(self, message: str, failures: list[TrialRecord]) -> None:
        super().__init__(message)
        self.failures = failures  # those that say nothing about their settings. Some may lack only an outcome


def has_run_successfully(state: State) -> bool:
    """Whether a runner has had a success. Results from elsewhere say nothing of its health."""
    return any(trial.runner for trial in state.done)


def diagnose(state: State) -> GaveUp | None:
    """Why the run should not go on, if it should not."""
    return _failing(state) or never_given(state, SILENT) or _lacking(state)


def never_given(state: State, least: int = 1) -> GaveUp | None:
    """The trouble with outcomes that so many clean runs have left out, and none has given."""
    clean = [trial for trial in _ended(state) if trial.state == "done" or trial.failure == "no-metric"]
    absent = [name for name in state.outcomes if not any(name in trial.metrics for trial in clean)]
    silent = [trial for trial in clean if _unread(trial, absent)]
    if _settings(silent) < least:
        return None
    is_command, unread = silent[0].exit_status is not None, _unread(silent[0], absent)
    runs = words.count(len(silent), "clean run")
    cause = omission(PRINTED if is_command else RETURNED, unread)
    return GaveUp(f"In {runs} {cause}; {_advice(state, silent, unread, is_command)}", silent)


def pattern_advice(trials: list[TrialRecord], names: Iterable[str]) -> str | None:
    """For a name that some output has before a number, with no sign between them."""
    for name, trial in product(names, trials):
        if found := re.search(rf"(?<![\w/.-]){re.escape(name)}[ \t]+[-+.]?\d[\w.+-]*", trial.output):
            pattern = shlex.quote(name + "=" + re.escape(name).replace("\\ ", " ") + r"\s+([-+.\d]+)")
            return f"it did print {found[0]!r}, which --pattern {pattern} reads."
    return None


def _unread(trial: TrialRecord, names: list[str]) -> dict[str, str]:
    """Those of some outcomes. Older files do not say which, since they have only one."""
    unread = trial.unread or dict.fromkeys(names if trial.failure == "no-metric" else (), "")
    return {name: text for name, text in unread.items() if name in names}


def _advice(state: State, silent: list[TrialRecord], unread: dict[str, str], is_command: bool) -> str:
    """What there was instead, or else how to give a result; and what may have been meant."""
    timed = [WALLTIME] if is_command else []
    given = list(dict.fromkeys(name for trial in silent for name in trial.metrics if name not in timed))
    if garbled := next(filter(unread.get, unread), None):
        return f"print a line such as {garbled}: {_example(state, garbled)}, or pick the number with --pattern."
    if advice := pattern_advice(silent, unread):
        return advice
    if given:
        names = ", ".join(given[:MAX_NAMED]) + (" and more" if given[MAX_NAMED:] else "")
        advice = f"it did {'print' if is_command else 'return'} {names}"
    elif is_command:
        name = next(iter(unread))
        advice = f"print a line such as {name}: {_example(state, name)}"
    else:
        examples = {name: each.is_pass_fail or 0.31 for name, each in state.outcomes.items()}
        advice = f"return a dict such as {examples}"
    guesses = dict.fromkeys(filter(None, (similar(name, given + timed) for name in unread)))
    return f"{advice} (did you mean {' and '.join(map(repr, guesses))}?)." if guesses else f"{advice}."


def _failing(state: State) -> GaveUp | None:
    streak = list(takewhile(lambda trial: trial.state == "failed", _ended(state)))
    if not streak:
        return None
    unstarted = [trial for trial in streak if trial.failure == "no-start"]
    if unstarted and state.command and "{" not in state.command.argv[0]:  # or else another setting may start
        return GaveUp(f"{unstarted[0].reason}.", unstarted)
    last = f"the last reason was: {streak[0].reason}"
    if not has_run_successfully(state) and _settings(streak) >= HOPELESS:
        return GaveUp(f"{len(streak)} trials failed and none succeeded; {last}.", streak)
    if state.command and _settings(streak) >= BROKEN:
        return GaveUp(f"The last {len(streak)} trials all failed; {last}.", streak)
    return None


def _lacking(state: State) -> GaveUp | None:
    """To lack the same outcome again and again counts as failing does."""
    ended = _ended(state)
    for name in state.outcomes:
        since_last = _since_last(ended, name)
        has_come = len(since_last) < len(ended)
        if has_come and not state.command:
            continue  # as in `_failing`, only a command is given up on once it has worked
        streak = [trial for trial in since_last if name in trial.lacking]
        if _settings(streak) >= (BROKEN if has_come else HOPELESS):
            return GaveUp(f"The last {len(streak)} clean runs gave no finite number for {name}.", streak)
    return None


def _since_last(newest_first: list[TrialRecord], metric: str) -> list[TrialRecord]:
    """Those after the last that gave a metric, or all if none did."""
    return list(takewhile(lambda trial: metric not in trial.metrics, newest_first))


def _ended(state: State) -> list[TrialRecord]:
    """The runners' trials, the newest first. One that raised a question has stopped its run already."""
    ran = (trial for trial in reversed(state.trials.values()) if trial.runner and trial.state != "pending")
    return [trial for trial in ran if not trial.transcript]


def _settings(trials: list[TrialRecord]) -> int:
    """How many differ. One setting's failures count once, however often it is repeated."""
    return len({key_of(trial.params) for trial in trials})


def false_start(state: State, over: bool) -> list[TrialRecord]:
    """The trials to set aside before a run starts again: a typo or a broken machine would mislead the model.

    After a run that had successes, those are the failures that it gave up on. After one without any, they are all its
    trials, if it gave up or is `over` in another way, and was not merely interrupted.
    One that raised a question stays.
    """
    trouble = diagnose(state) or (never_given(state) if over else None)
    if has_run_successfully(state):
        return trouble.failures if trouble else []
    is_renamed = any(trial.unread.keys() - state.outcomes for trial in state.failed)
    if not (trouble or over or is_renamed):
        return []
    of_the_run = (trial for trial in state.trials.values() if trial.runner or trial.origin == "start")
    return [trial for trial in of_the_run if trial.state != "done" and not trial.transcript]


def _example(state: State, metric: str) -> str:
    """A value that a command could print."""
    return "yes" if metric in state.outcomes and state.outcomes[metric].is_pass_fail else "0.31"

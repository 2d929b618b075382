"""A run as plain lines: what is about to run, each trial as it ends, and the result."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from botui.cli import options
from botui.core.errors import Exhausted
from botui.core.trials import TrialRecord
from botui.core.words import last_lines, printable
from botui.report import sentences, summary
from botui.run import control
from botui.run.command import described
from botui.study import Store
from botui.study.analysis import Answer
from botui.study.running import GaveUp, diagnose, has_run_successfully, never_given, pattern_advice, progress_bar

SHOWN_LINES = 15  # of a failed trial's output


def announce(store: Store) -> None:
    """Say what is about to run."""
    if command := store.state.command:
        cluster = f", on the Dask cluster at {command.dask}" if command.dask else ""
        options.remark([f"The command: {described(command)}", f"It runs in {command.folder}{cluster}."])


@contextmanager
def progress(store: Store) -> Iterator[Callable[[TrialRecord], object]]:
    """A plain line for each trial, and on a terminal a bar under them."""
    with progress_bar(store) as update:
        yield lambda trial: update(printable(summary.line(store.state, trial)))


def run(store: Store, path: str) -> int:
    """Gives the exit status."""
    from botui.run import runner  # it needs POSIX, and `after_screen` does not

    state = store.state
    control.forget_remarks(store)
    if state.spent and not state.in_question:
        _say(f"{path} has {state.ended} ended trials already, and -n is the total; raise it to go on.")
    else:
        _say(f"Resuming {path} after {state.ended} trials." if state.ended else f"Saving to {path}.")
    try:
        with progress(store) as report:
            runner.run(store, report)
    except Exhausted as end:
        _say(str(end))
    except GaveUp as error:
        return _conclude(store, path, str(error))
    except runner.RunInterrupted as end:
        _say("Stopped. The same command line resumes the study.")
        status = _conclude(store, path) if store.state.done else 1
        return 128 + end.number if end.number else status
    return _conclude(store, path)


def after_screen(store: Store, path: str) -> int:
    """Say how the run stands that a screen has shown, and give the exit status."""
    for remark in control.remarks(store):
        _say(remark)
    if store.runners.live():
        name = shlex.quote(path)
        _say(f"The run goes on. Watch it with: botui open {name}\nEnd it with: botui stop {name}")
        return 0
    stopped = store.state.stopped
    trouble = str(diagnose(store.state) or "")
    cause = stopped.reason if stopped else control.last_words(store)
    if stopped and (stopped.finished or stopped.requested):
        _say(stopped.reason)
    elif cause and cause != trouble:
        _say(f"botui: {cause}")
        return 2
    return _conclude(store, path, trouble)


def _conclude(store: Store, path: str, trouble: str = "") -> int:
    """Print the result, or what went wrong, and give the exit status."""
    state = store.state
    if not trouble and has_run_successfully(state):
        trouble = str(never_given(state) or "")  # the run may have been too short to give up
    if state.done and not trouble:
        lines = [f"{sentences.counts(state)}. Saved in {path}.", *summary.conclusion(Answer(state), path)]
        click.echo(printable("\n".join(lines)))
        return 0
    if flawed := [trial for trial in state.trials.values() if trial.state == "failed" or trial.lacking]:
        last = flawed[-1]
        if any(lines := last_lines(last.output, SHOWN_LINES)):
            _say("\n  ".join([f"The output of trial {last.id} ended:", *lines]))
        _say(f"botui: {trouble or _no_success(last)}")
    return 1


def _no_success(last: TrialRecord) -> str:
    parts = [f"No trial succeeded; the last reason was: {last.reason}."]
    if last.metrics:
        parts.append(f"The metrics that it printed: {', '.join(last.metrics)}.")
    if advice := pattern_advice([last], last.unread):
        parts.append(f"However, {advice}")
    return " ".join(parts)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)

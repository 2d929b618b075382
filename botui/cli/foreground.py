"""A run as plain lines: what is about to run, each trial as it ends, and the result."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from botui import sentences
from botui.cli import options, summary
from botui.core.errors import Exhausted
from botui.core.trial import Trial
from botui.core.words import last_lines, printable
from botui.run import control
from botui.run.command import described
from botui.study import Study, health
from botui.study.model import Model
from botui.study.progress import bar

SHOWN_LINES = 15  # of a failed trial's output


def announce(study: Study) -> None:
    """Say what is about to run."""
    if command := study.state.command:
        cluster = f", on the Dask cluster at {command.dask}" if command.dask else ""
        options.remark([f"The command: {described(command)}", f"It runs in {command.folder}{cluster}."])


@contextmanager
def progress(study: Study) -> Iterator[Callable[[Trial], object]]:
    """A plain line for each trial, and on a terminal a bar under them."""
    with bar(study) as update:
        yield lambda trial: update(printable(summary.line(study.state, trial)))


def run(study: Study, path: str) -> int:
    """Gives the exit status."""
    from botui.run import runner  # it needs POSIX, and `after_screen` does not

    state = study.state
    control.forget_remarks(study)
    if state.spent and not state.in_question:
        _say(f"{path} has {state.ended} ended trials already, and -n is the total; raise it to go on.")
    else:
        _say(f"Resuming {path} after {state.ended} trials." if state.ended else f"Saving to {path}.")
    try:
        with progress(study) as report:
            runner.run(study, report)
    except Exhausted as end:
        _say(str(end))
    except health.GaveUp as error:
        return _conclude(study, path, str(error))
    except runner.Interrupted as end:
        _say("Stopped. The same command line resumes the study.")
        status = _conclude(study, path) if study.state.done else 1
        return 128 + end.number if end.number else status
    return _conclude(study, path)


def after_screen(study: Study, path: str) -> int:
    """Say how the run stands that a screen has shown, and give the exit status."""
    for remark in control.remarks(study):
        _say(remark)
    if study.runners.live():
        name = shlex.quote(path)
        _say(f"The run goes on. Watch it with: botui open {name}\nEnd it with: botui stop {name}")
        return 0
    stopped = study.state.stopped
    trouble = str(health.diagnose(study.state) or "")
    cause = stopped.reason if stopped else control.last_words(study)
    if stopped and (stopped.finished or stopped.requested):
        _say(stopped.reason)
    elif cause and cause != trouble:
        _say(f"botui: {cause}")
        return 2
    return _conclude(study, path, trouble)


def _conclude(study: Study, path: str, trouble: str = "") -> int:
    """Print the result, or what went wrong, and give the exit status."""
    state = study.state
    if not trouble and health.proven(state):
        trouble = str(health.never_given(state) or "")  # the run may have been too short to give up
    if state.done and not trouble:
        lines = [f"{sentences.counts(state)}. Saved in {path}.", *summary.conclusion(Model(state), path)]
        click.echo(printable("\n".join(lines)))
        return 0
    if flawed := [trial for trial in state.trials.values() if trial.state == "failed" or trial.lacking]:
        last = flawed[-1]
        if any(lines := last_lines(last.output, SHOWN_LINES)):
            _say("\n  ".join([f"The output of trial {last.id} ended:", *lines]))
        _say(f"botui: {trouble or _no_success(last)}")
    return 1


def _no_success(last: Trial) -> str:
    parts = [f"No trial succeeded; the last reason was: {last.reason}."]
    if last.metrics:
        parts.append(f"The metrics that it printed: {', '.join(last.metrics)}.")
    if advice := health.pattern_advice([last], last.unread):
        parts.append(f"However, {advice}")
    return " ".join(parts)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)

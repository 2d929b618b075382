"""`botui run` and `botui stop`: a command as the objective."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options
from botui.core.errors import BotuiError, Exhausted

if TYPE_CHECKING:
    from botui.core.space import Params, Space
    from botui.core.trial import Trial
    from botui.study import Study

SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@click.command(cls=options.Verb, short_help="Tune a command.", context_settings={"allow_interspersed_args": False})
@options.specs
@options.goals("METRIC")
@click.option(
    "-n", "--trials", "total", type=options.Whole(1, 10**6), metavar="TOTAL", help="Trials in all; 50 at first."
)
@click.option(
    "-j", "--jobs", type=options.Whole(1, 1000), metavar="JOBS", help="Trials at once; 1, or the cluster's threads."
)
@click.option(
    "--repeat",
    type=options.Whole(1, 1000),
    default=1,
    metavar="N",
    help="Run each setting N times. {seed} in the command counts them from 0.",
)
@click.option("--study", "path", metavar="FILE", help="The study's file; by default it is named after the command.")
@options.seed
@click.option("--timeout", metavar="TIME", help="End a trial after this long: 90s, 5m, 2h.")
@click.option("--time", metavar="TIME", help="Start no trial after this long: 8h.")
@click.option("--stop-early", is_flag=True, help="End the trials whose learning curves are hopeless.")
@click.option("--pattern", "patterns", multiple=True, metavar="METRIC=REGEX", help="Where a metric is printed.")
@click.option("--headless", is_flag=True, help="Stay in the foreground and open no screen.")
@click.option("--resume", is_flag=True, help="Go on although the goals, the command or its script have changed.")
@options.where
@click.option(
    "--start",
    "starts",
    multiple=True,
    metavar="NAME=VALUE,...",
    help="Your present settings: tried first, and compared with at the end. May repeat.",
)
@options.tables
@click.option("--dask", metavar="ADDRESS", help="Run the trials on this dask.distributed cluster.")
@click.argument("argv", nargs=-1, metavar="-- COMMAND {name}...")
def run(headless: bool, path: str | None, argv: tuple[str, ...], **choices: Any) -> None:
    """Run COMMAND again and again with {name} filled in, to find the best settings.

    A metric is the last "METRIC: 0.31" or "METRIC=0.31" that it prints, or walltime. With several objectives, it
    finds the best trade-offs between them. The same command line again resumes the study.

    \b
    Examples:
      botui run -p rate=1e-5..1e-1:log --minimize loss -n 40 -- python train.py {rate}
      botui run -p level=0..9:int --minimize size --minimize walltime \\
          -- sh -c 'xz -c -{level} data | wc -c'
    """
    from botui.run import control, prepare

    path, headless = path or prepare.default_path(argv, choices["resume"]), headless or not options.has_terminal()
    study = _prepare(path, argv, attach=not headless, **choices)
    if headless:
        sys.exit(_run_here(study, path))
    from botui.ui.frame import Session
    from botui.ui.start import start

    control.launch(study)
    start(Session(Path(path).name, study), has_terminal=True, trusted=True)
    sys.exit(after_screen(study, path))


@click.command(cls=options.Verb, short_help="Stop a run.")
@click.argument("file")
def stop(file: str) -> None:
    """End the runner of a study, and its running trials. They are run again when the study resumes.

    \b
    Example:
      botui stop train.botui.jsonl
    """
    from botui.run import control
    from botui.study import Study

    stopped = control.stop(Study.open(file))
    click.echo(f"Stopped the run of {file}." if stopped else f"Nothing is running {file}.", err=True)


def after_screen(study: "Study", path: str) -> int:
    from botui.study import health

    if study.runners.live():
        name = shlex.quote(path)
        click.echo(f"The run goes on. Watch it with: botui open {name}\nEnd it with: botui stop {name}", err=True)
        return 0
    stopped, trouble = study.state.stopped, health.diagnose(study.state)
    if stopped and stopped.reason != str(trouble):
        click.echo(stopped.reason, err=True)
    return _conclude(study, path, str(trouble or ""))


def _prepare(
    path: str,
    argv: tuple[str, ...],
    total: int | None,
    jobs: int | None,
    repeat: int,
    timeout: str | None,
    time: str | None,
    stop_early: bool,
    patterns: tuple[str, ...],
    starts: tuple[str, ...],
    tables: tuple[str, ...],
    dask: str | None,
    resume: bool,
    attach: bool,
    **flags: Any,
) -> "Study":
    from msgspec.structs import replace

    from botui import sentences
    from botui.core.events import Command
    from botui.core.spec import parse_pairs
    from botui.journal import FileJournal
    from botui.run import cluster, command, output
    from botui.run.prepare import Request, prepare
    from botui.study import Study

    change = replace(options.change(**flags), whole_space=True)
    options.check_whole(change)
    command.check(argv, change.space, local=not dask)
    seconds = _seconds(timeout) if timeout is not None else None
    allowed = _seconds(time) if time is not None else None
    for name, regex in (regexes := parse_pairs(patterns)).items():
        output.check_pattern(name, regex)
    present = [_settings(change.space, text) for text in starts]
    study = Study.over(FileJournal(path))
    old = study.journal.read()
    sources = options.sources(tables, old, change)
    if dask:
        with cluster.connect(dask) as (_, threads):
            jobs = jobs or threads
        if not threads:
            click.echo("The cluster has no workers yet, so the trials will wait; -j sets how many at once.", err=True)
    given = Command(
        argv, str(Path.cwd()), jobs or 1, seconds, dask, repeat=repeat, stop_early=stop_early, patterns=regexes
    )
    for changes in prepare(study, Request(change, given, total, present, sources, resume, attach, allowed)):
        options.remark(sentences.imported(study.state, changes))
    options.remark_on_change(old, study.state, change)
    return study


def _seconds(text: str) -> float:
    part = r"(\d{1,9}\.?\d*|\.\d+) ?(ms|min|s|m|h|d|$) ?"
    if re.fullmatch(f"(?:{part})+", text) and (
        total := sum(float(n) * SECONDS[unit] for n, unit in re.findall(part, text))
    ):
        return float(total)
    raise BotuiError(f"Cannot read the time {text!r}; write a time above zero, such as 90s, 5m or 1h30m.")


def _settings(space: "Space", text: str) -> "Params":
    from botui.core.spec import parse_pairs, parse_params

    items = re.findall(r'(?:[^,"]|"[^"]*")+', text)  # between commas that are not in quotation marks
    try:
        return parse_params(space, parse_pairs(item.replace('"', "") for item in items))
    except BotuiError as error:
        raise BotuiError(f"--start: {error}") from None


def _run_here(study: "Study", path: str) -> int:
    from botui.run import runner
    from botui.study.health import GaveUp

    state = study.state
    if state.spent:
        click.echo(f"{path} has {state.ended} ended trials already, and -n is the total; raise it to go on.", err=True)
    else:
        click.echo(f"Resuming {path} after {state.ended} trials." if state.ended else f"Saving to {path}.", err=True)
    try:
        with progress(study) as report:
            runner.run(study, report)
    except Exhausted as end:
        click.echo(end, err=True)
    except GaveUp as error:
        return _conclude(study, path, str(error))
    except runner.Interrupted as end:
        click.echo("Stopped. The same command line resumes the study.", err=True)
        status = _conclude(study, path) if study.state.done else 1
        return 128 + end.number if end.number else status
    return _conclude(study, path)


@contextmanager
def progress(study: "Study") -> Iterator[Callable[["Trial"], object]]:
    """A plain line for each trial, and on a terminal a bar under them."""
    from botui.cli import summary
    from botui.core import words
    from botui.study.progress import bar

    with bar(study) as update:
        yield lambda trial: update(words.printable(summary.line(study.state, trial)))


def _conclude(study: "Study", path: str, trouble: str = "") -> int:
    """Print the result, or what went wrong, and give the exit status."""
    from botui import sentences
    from botui.cli import summary
    from botui.core.words import last_lines, printable
    from botui.study import health
    from botui.study.model import Model

    state = study.state
    if health.proven(state):
        trouble = trouble or str(health.never_given(state) or "")  # the run may have been too short to give up
    flawed = [trial for trial in state.trials.values() if trial.state == "failed" or trial.lacking]
    if flawed and (trouble or not state.done):
        last = flawed[-1]
        if any(output := last_lines(last.output, 15)):
            click.echo("\n  ".join([f"The output of trial {last.id} ended:", *output]), err=True)
        seen = f" The metrics that it printed: {', '.join(last.metrics)}." if last.metrics else ""
        click.echo(
            printable(f"botui: {trouble or f'No trial succeeded; the last reason was: {last.reason}.{seen}'}"), err=True
        )
    if state.done and not trouble:
        click.echo(
            printable(
                "\n".join([f"{sentences.counts(state)}. Saved in {path}.", *summary.conclusion(Model(state), path)])
            )
        )
    return 0 if state.done and not trouble else 1

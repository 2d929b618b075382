"""`botui run` and `botui stop`: a command as the objective."""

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
    from botui.cli.spelling import Spelling
    from botui.core.trial import Trial
    from botui.study import Study

FILE = "botui.file"  # in click's context: the sweep or the study that was named
HEADINGS = {"specs": "What to find", "total": "How long", "templates": "The command", "path": "The study"}


class _Run(options.Verb):
    """Options end at the command's first word, but go on after a file's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (word := self._first_word(ctx, args)) is not None and _is_file(args[word]):
            ctx.meta[FILE], args = args[word], [*args[:word], *args[word + 1 :]]
            if (word := self._first_word(ctx, args)) is not None:
                raise click.UsageError(
                    f"{args[word]} follows {ctx.meta[FILE]}; give one file, and any command after --."
                )
        return super().parse_args(ctx, args)

    def _first_word(self, ctx: click.Context, args: list[str]) -> int | None:
        """Where the first is that belongs to no option, unless -- comes before it."""
        words = self.make_parser(ctx).parse_args(list(args))[0].get("argv")
        index = len(args) - len(words) if isinstance(words, tuple) else len(args)
        return index if index < len(args) and args[index - 1 : index] != ["--"] else None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: list[tuple[str, list[tuple[str, str]]]] = []
        for param in self.get_params(ctx):
            if param.name in HEADINGS:
                sections.append((HEADINGS[param.name], []))
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                sections[-1][1].append(row)
        for heading, rows in sections:
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)


def _is_file(word: str) -> bool:
    """Whether it is a sweep or a study, and so no program."""
    from botui.journal import is_study

    return Path(word).suffix.lower() in (".toml", ".jsonl") or is_study(word)


@click.command(cls=_Run, short_help="Tune a command.", context_settings={"allow_interspersed_args": False})
@options.specs
@options.goals("METRIC")
@options.where
@click.option(
    "--start",
    "starts",
    multiple=True,
    metavar="NAME=VALUE,...",
    help="Settings to try first. A whole one is compared with at the end. May repeat.",
)
@click.option(
    "-n", "--trials", "total", type=options.Whole(1, 10**6), metavar="TOTAL", help="Trials in all; 50 at first."
)
@click.option("--time", metavar="TIME", help="Start no trial after this long, such as 8h.")
@click.option("--timeout", metavar="TIME", help="End a trial after this long: 90s, 5m, 2h.")
@click.option("--stop-early/--no-stop-early", help="End the trials whose learning curves are hopeless.")
@click.option(
    "--repeat", type=options.Whole(1, 1000), metavar="N", help="Run each setting N times; {seed} counts them from 0."
)
@click.option(
    "--template",
    "templates",
    multiple=True,
    metavar="FILE",
    help="Fill in a copy for each trial; that of app.yaml.in is {app.yaml}.",
)
@click.option("--env", multiple=True, metavar="NAME=TEXT", help="Set a variable, such as 'GPU={slot}'.")
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    metavar="METRIC=REGEX",
    help="Find a metric by this. These three may repeat.",
)
@click.option(
    "-j",
    "--jobs",
    type=options.Whole(1, 1000),
    metavar="JOBS",
    help="Trials at once, each with its {slot}; 1, or the cluster's threads.",
)
@click.option("--dask", metavar="ADDRESS", help="Run the trials on this dask.distributed cluster.")
@click.option("--study", "path", metavar="FILE", help="Its file; by default named after the command or the sweep.")
@options.tables
@options.earlier
@click.option("--resume", is_flag=True, help="Go on although the goals, the command or its script have changed.")
@options.seed
@click.option("--headless", is_flag=True, help="Stay in the foreground and open no screen.")
@click.argument("argv", nargs=-1, metavar="[SWEEP.toml | STUDY] [-- COMMAND {name}...]")
@click.pass_context
def run(context: click.Context, /, **flags: Any) -> None:
    """Run COMMAND again and again with {name} filled in, to find the best settings.

    A metric is the last "METRIC: 0.31" or "METRIC=0.31" that it prints, or walltime. With several objectives, it
    finds the best trade-offs between them. The same command line again resumes the study.

    The options and the command may come from a TOML file, or from a study. Flags override either.

    \b
    Examples:
      botui run -p rate=1e-5..1e-1:log --minimize loss -n 40 -- python train.py {rate}
      botui run -p level=0..9:int --minimize size --minimize walltime \\
          -- sh -c 'xz -c -{level} data | wc -c'
      botui run sweep.toml --time 8h
      botui run train.botui.jsonl -n 200
    """
    from botui.cli.request import prepared
    from botui.run import control

    spelling, is_unseen = _spelling(context, flags)
    headless = spelling.said.get("headless") or not options.has_terminal()
    study = prepared(spelling, attach=not headless)
    path = study.journal.name
    if is_unseen:
        announce(study)
    if headless:
        sys.exit(_run_here(study, path))
    from botui.ui.frame import Session
    from botui.ui.start import start

    control.launch(study)
    start(Session(Path(path).name, study), has_terminal=True, trusted=True)
    sys.exit(after_screen(study, path))


def _spelling(context: click.Context, flags: dict[str, Any]) -> "tuple[Spelling, bool]":
    """All that was said, and whether some of it is from a study, where the user may never have seen it."""
    from botui.cli.spelling import Spelling
    from botui.study import Study

    typed, file = context.meta[options.TYPED], context.meta.get(FILE)
    spelling = Spelling.of_options({name: flags[name] for name in flags if name in typed and flags[name] != ()}, typed)
    if not file:
        return spelling, False
    if Path(file).suffix.lower() == ".toml":
        from botui.cli import sweep

        return spelling.over(sweep.read(file, context.command.params)), False
    if "path" in spelling.said:
        raise BotuiError(f"{file} is the study, so leave out --study; or copy it, and run the copy.")
    return spelling.over(Spelling.of_study(Study.open(file).state, file)), True


def announce(study: "Study") -> None:
    """Say what is about to run."""
    from botui.run.command import described

    if command := study.state.command:
        cluster = f", on the Dask cluster at {command.dask}" if command.dask else ""
        options.remark([f"The command: {described(command)}", f"It runs in {command.folder}{cluster}."])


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
    from botui.core.words import printable
    from botui.run import control, relay
    from botui.study import health

    if remark := relay.lack_of_curves(study):
        click.echo(remark, err=True)
    if study.runners.live():
        name = shlex.quote(path)
        click.echo(f"The run goes on. Watch it with: botui open {name}\nEnd it with: botui stop {name}", err=True)
        return 0
    stopped, trouble = study.state.stopped, health.diagnose(study.state)
    is_untold = stopped and stopped.reason != str(trouble)
    if stopped and is_untold and (stopped.finished or stopped.requested):
        click.echo(stopped.reason, err=True)
    elif fault := stopped.reason if stopped and is_untold else control.last_words(study):
        click.echo(f"botui: {printable(fault)}", err=True)
        return 2
    return _conclude(study, path, str(trouble or ""))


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
        seen += f" However, {advice}" if (advice := health.pattern_advice([last], last.unread)) else ""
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

"""`botui run` and `botui stop`: a command as the objective.

`botui confirm`: measure a run's leading settings again.
"""

import json
import shutil
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options
from botui.core.errors import BotuiError, Exhausted

if TYPE_CHECKING:
    from botui.cli.request import Spelling
    from botui.core.state import State

SWEEP = ".toml"
FILE = "botui.file"  # in click's context: the sweep or the study that was named
SECTIONS = {
    "What to find": ["specs", *options.GOALS, "where", "starts", "describe"],
    "How long": ["total", "time", "timeout", "jobs", "stop_early", "repeat", "exact"],
    "The study": ["path", "resume", "tables", *options.ANSWERS, "earlier"],
    "The command": ["patterns", "result", "env", "templates", "dask"],
}


class _Run(options.Verb):
    """Options end at the command's first word, but go on after a file's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = self._first_word(ctx, args)
        if at is not None and _is_file(args[at]):
            file = args[at]
            args = [*args[:at], *args[at + 1 :]]
            if (at := self._first_word(ctx, args)) is not None:
                raise click.UsageError(f"{args[at]} follows {file}; give one file, and any command after --.")
            ctx.meta[FILE] = file
        elif at is not None and "--" in args[at:] and not shutil.which(args[at]):
            raise click.UsageError(f"{args[at]!r} belongs to no option; give the option again for each value.")
        return super().parse_args(ctx, args)

    def _first_word(self, ctx: click.Context, args: list[str]) -> int | None:
        """Where the first is that belongs to no option, unless -- comes before it."""
        words = self.make_parser(ctx).parse_args(list(args))[0].get("argv")
        index = len(args) - len(words) if isinstance(words, tuple) else len(args)
        return index if index < len(args) and args[index - 1 : index] != ["--"] else None


def _is_file(word: str) -> bool:
    """Whether it is a sweep or a study, and so no program."""
    from botui.journal import is_study

    return _is_sweep(word) or Path(word).suffix.lower() == ".jsonl" or is_study(word)


def _is_sweep(word: str) -> bool:
    """A study is known by what it holds, whatever its name."""
    from botui.journal import is_study

    return Path(word).suffix.lower() == SWEEP and not is_study(word)


@click.command(
    cls=_Run,
    sections=SECTIONS,
    short_help="Run a command again and again, to find its best settings.",
    context_settings={"allow_interspersed_args": False},
)
@options.specs
@options.goals("METRIC")
@options.where
@options.describe
@click.option(
    "--start",
    "starts",
    multiple=True,
    metavar="NAME=VALUE,...",
    help="Settings to try first, and to compare the best with.",
)
@click.option("-n", "--trials", "total", type=options.Whole(1, 10**6), metavar="TOTAL", help="Trials in all (50).")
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
    help='Find a metric in output that has no "METRIC: 0.31".',
)
@click.option(
    "--result",
    type=click.Choice(["last", "best", "mean"]),
    metavar="last|best|mean",
    help="Which value of a curve is its result (last).",
)
@click.option(
    "-j",
    "--jobs",
    type=options.Whole(1, 1000),
    metavar="JOBS",
    help="Trials at once (1), each with its {slot}.",
)
@click.option("--dask", metavar="ADDRESS", help="Run the trials on this Dask cluster.")
@click.option("--study", "path", metavar="FILE", help="Its file (named after the command or the sweep).")
@options.tables
@options.earlier
@click.option("--resume", is_flag=True, help="Go on although the goals, the command or its script have changed.")
@options.seed
@options.exact
@click.option("--headless", is_flag=True, help="Stay in the foreground and open no screen.")
@click.argument("argv", nargs=-1, metavar="[SWEEP.toml | STUDY] [-- COMMAND {name}...]")
@click.pass_context
def run(context: click.Context, /, **flags: Any) -> None:
    """Run COMMAND again and again with {name} filled in, to find the best settings.

    A metric is a "METRIC: 0.31" or "METRIC=0.31" that it prints, or walltime; if several lines could be meant, botui
    asks. With several objectives, it finds the best trade-offs. The same command line again resumes the study.

    The options and the command may come from a TOML file, or from a study. Flags override either.

    \b
    Examples:
      botui run -p rate=1e-5..1:log --minimize loss -- python train.py {rate}
      botui run -p level=0..9:int --minimize size --minimize walltime \\
          -- sh -c 'xz -c -{level} data | wc -c'
      botui run sweep.toml --time 8h
      botui run train.botui.jsonl -n 200
    """
    from botui.cli import foreground
    from botui.cli.request import prepared
    from botui.run import control

    spelling, is_unseen = _spelling(context, flags)
    headless = spelling.said.get("headless") or not options.has_terminal()
    store = prepared(spelling, attach=not headless)
    path = store.journal.name
    if is_unseen:
        foreground.announce(store)
    if headless:
        sys.exit(foreground.run(store, path))
    from botui.ui.frame import Session
    from botui.ui.start import start

    control.launch(store)
    start(Session(Path(path).name, store), has_terminal=True, trusted=True)
    sys.exit(foreground.after_screen(store, path))


def _spelling(context: click.Context, flags: dict[str, Any]) -> "tuple[Spelling, bool]":
    """All that was said, and whether some of it is from a study, where the user may never have seen it."""
    from botui.cli.request import Spelling
    from botui.study import Store

    typed = context.meta[options.TYPED]
    file = context.meta.get(FILE)
    spelling = Spelling.of_options({name: flags[name] for name in flags if name in typed and flags[name] != ()}, typed)
    if not file:
        return spelling.described({}), False
    if _is_sweep(file):
        from botui.cli import sweep

        return spelling.over(sweep.read(file, run.params)).described({}), False
    if "path" in spelling.said:
        raise BotuiError(f"{file} is the study, so leave out --study; or copy it, and run the copy.")
    state = Store.open(file).state
    return spelling.described(state.space).over(Spelling.of_study(state, file)), True


def study_of(file: str) -> str:
    """A sweep stands for the study that it is saved to."""
    if not _is_sweep(file):
        return file
    from botui.cli import sweep

    return sweep.read(file, run.params).said["path"] or file


def folder_of(file: str, state: "State") -> str:
    """Where the command of a sweep or a study runs."""
    from botui.cli import sweep
    from botui.cli.request import Spelling

    return (sweep.read(file, run.params) if _is_sweep(file) else Spelling.of_study(state, file)).said["folder"]


study_file = click.argument("file", callback=lambda context, param, file: study_of(file))


@click.command(cls=options.Verb, short_help="Stop a run.")
@study_file
def stop(file: str) -> None:
    """End the runner of a study, and its running trials. They are run again when the study resumes.

    \b
    Example:
      botui stop train.botui.jsonl
    """
    from botui.run import control
    from botui.study import Store

    stopped = control.stop(Store.open(file))
    click.echo(f"Stopped the run of {file}." if stopped else f"Nothing is running {file}.", err=True)


if TYPE_CHECKING:
    from botui.study import Store
    from botui.study.running import ConfirmationPlan


@click.command(cls=options.Verb, short_help="Measure a run's leading settings again, and say which wins.")
@click.argument("file")
@click.option(
    "-n", "--trials", "total", type=options.Whole(1, 10**4), default=20, metavar="N", help="New trials in all (20)."
)
@click.option("--json", "as_json", is_flag=True, help="Print the contenders and the verdict, as JSON.")
def confirm(file: str, total: int, as_json: bool) -> None:
    """Run the command of a study again, at its leading settings and those of --start, in turns.

    The best of many noisy results is partly luck. This judges by the new results alone, and saves them as trials.
    With several objectives it measures the ends of the front and a balanced choice, and names no winner.

    \b
    Example:
      botui confirm train.botui.jsonl -n 20
    """
    from botui.cli import foreground
    from botui.core.words import printable
    from botui.report import confirmation
    from botui.study import Store
    from botui.study.running import confirming

    given, file = file, study_of(file)
    store = Store.open(file)
    _place_command(store, given)
    with confirming(store, total) as held:
        options.remark(confirmation.opening(store.state, held))
        foreground.announce(store)
        status = _measure(store, held)
    state = store.state
    found = held.result(state)
    has_results = any(each.outcomes for each in found.contenders)
    if as_json:
        winner = found.winner and asdict(found.winner)
        click.echo(json.dumps({"winner": winner, "sure": found.sure} | asdict(found)))
    elif has_results:
        click.echo(printable("\n".join(confirmation.closing(state, held, found, file))))
    failed = [trial for trial in held.trials(state) if trial.state == "failed"]
    if failed and not has_results:
        options.remark([f"botui: No trial succeeded; the last reason was: {failed[-1].reason}."])
    sys.exit(status or (0 if has_results else 1))


def _place_command(store: "Store", file: str) -> None:
    """Have the study's command run in the folder where `botui run FILE` would run it, if it still measures the same."""
    from msgspec.structs import replace

    from botui.run import files, prepare
    from botui.study.running import RunControl

    with store.journal.locked():
        RunControl(store).check_idle()
        if not (command := store.state.command):
            raise BotuiError(f"{file} has no command to run; in Python, call study.confirm(objective, 20).")
        folder = folder_of(file, store.state)
        prepare.check_folder(command, folder, store.journal.name)
        files.refuse_edits(files.edited(command, folder))
        if folder != command.folder:
            RunControl(store).measure_with(replace(command, folder=folder))


def _measure(store: "Store", held: "ConfirmationPlan") -> int:
    """Gives the exit status of an early end, or 0."""
    from botui.cli import foreground
    from botui.run import runner
    from botui.study.running import GaveUp

    try:
        with foreground.progress(store) as report, suppress(Exhausted):
            runner.run(store, report, held.next_trial)
    except GaveUp as error:
        options.remark([f"botui: {error}"])
        return 1
    except runner.RunInterrupted as end:
        options.remark(["Stopped. The trials that ended are saved."])
        return 128 + end.number if end.number else 0
    return 0

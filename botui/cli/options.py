"""Options that several verbs share, and the flags' spelling of a change to a study."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import click

from botui.core.errors import BotuiError

if TYPE_CHECKING:
    from botui.core.definition import Change
    from botui.core.state import State
    from botui.study.rows import Source

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Verb(click.Command):
    """Of an option that is given twice, click would keep the last in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            plain_flag = isinstance(option, click.Option) and option.is_flag and not option.secondary_opts
            if times > 1 and not (option.multiple or plain_flag or ctx.resilient_parsing):
                name = " or ".join([option.opts[0], *option.secondary_opts[:1]])
                raise click.UsageError(f"{name} is given {times} times, and only one can count; keep that one.")
        return super().parse_args(ctx, args)


class Whole(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # generic only in newer clicks
    """Like click's IntRange, which would print its bounds all over the help."""

    name = "whole number"

    def __init__(self, least: int, most: int) -> None:
        self.least, self.most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not self.least <= (number := click.INT.convert(value, param, ctx)) <= self.most:
            self.fail(f"it must be from {self.least:,} to {self.most:,}, not {number:,}.", param, ctx)
        return number


specs = click.option(
    "-p",
    "--param",
    "specs",
    multiple=True,
    metavar="SPEC",
    help="A parameter: x=0..1, n=1..8:int, rate=1e-5..1e-1:log, temp=30..110:step=5 or solver=adam,sgd. "
    "It may end in a condition: \"momentum=0..1 when solver == 'sgd'\".",
)
where = click.option("--where", multiple=True, metavar="LIMIT", help="A limit on the inputs, such as 'a + b <= 4'.")
seed = click.option("--seed", type=Whole(0, 2**63 - 1), metavar="N", help="Makes the proposals repeatable.")
tables = click.option(
    "--from", "tables", multiple=True, metavar="TABLE", help="Take in the results in this table. May repeat."
)


def goals(noun: str) -> Callable[[Handler], Handler]:
    """--minimize, --maximize, --target and --require."""
    kind = noun.lower()
    each = (
        click.option("--minimize", "--minimise", multiple=True, metavar=noun, help=f"A {kind} to make small."),
        click.option("--maximize", "--maximise", multiple=True, metavar=noun, help=f"A {kind} to make large."),
        click.option("--target", multiple=True, metavar=f"{noun}=N", help=f"A {kind} to bring close to a number."),
        click.option(
            "--require",
            multiple=True,
            metavar="TEXT",
            help=f"What a {kind} must meet, such as 'purity >= 98'. These four may repeat, in any mix.",
        ),
    )
    return lambda handler: reduce(lambda wrapped, option: option(wrapped), reversed(each), handler)


def change(
    specs: Sequence[str] = (),
    minimize: Sequence[str] = (),
    maximize: Sequence[str] = (),
    target: Sequence[str] = (),
    require: Sequence[str] = (),
    where: Sequence[str] = (),
    seed: int | None = None,
) -> "Change":
    """What -p, the goals, --where and --seed say. `--where ''` says that there are no limits, and `--require` alike."""
    from botui.core.definition import Change
    from botui.core.goals import objectives_of, parse_target
    from botui.core.spec import parse_space

    for name in *minimize, *maximize:
        if name.startswith("-") or not name.strip():
            raise BotuiError(f"--minimize and --maximize need the result's name after them, not {name!r}.")
    objectives = (*objectives_of(minimize, maximize), *map(parse_target, target))
    limits, requirements = (tuple(filter(None, texts)) if texts else None for texts in (where, require))
    return Change(parse_space(specs), objectives or None, limits, seed, requirements)


def check_whole(said: "Change") -> None:
    """That enough is said for a new study."""
    if not said.space:
        raise BotuiError("Say what to vary with -p, as in -p rate=1e-5..1e-1:log or -p solver=adam,sgd.")
    if not (said.objectives or said.require):
        raise BotuiError("Say what to optimise with --minimize NAME or --maximize NAME, or with --target or --require.")


def sources(paths: Iterable[str], old: "State | None", said: "Change") -> "list[Source]":
    """The tables of --from, read in the light of the study as it is about to be."""
    if not paths:
        return []
    from botui.tables import read_source

    whole = said.after(old.definition) if old else said
    assert whole.objectives
    earlier = [trial.params for trial in old.trials.values()] if old else []
    return [read_source(path, whole.space, whole.objectives[0].metric, earlier) for path in paths]


def remark_on_limits(state: "State", said: "Change") -> None:
    if said.where is None and (kept := state.definition.where):
        remark([f"Still limited to {' and '.join(map(repr, kept))}; --where '' lifts that."])


def remark(lines: Iterable[str]) -> None:
    """On standard error, and on a terminal in lines that fit."""
    import shutil
    import textwrap

    from botui.core.words import printable

    width = shutil.get_terminal_size().columns
    for line in map(printable, lines):
        wrapped = textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False)
        click.echo(wrapped if sys.stderr.isatty() else line, err=True)


def has_terminal() -> bool:
    """Whether a screen can open. With its input at end of file, Textual would spin for ever."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"

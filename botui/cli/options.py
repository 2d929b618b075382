"""Options that several verbs share, and the flags' spelling of a change to a study."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import click

from botui.core.errors import BotuiError, series

if TYPE_CHECKING:
    from botui.core.definition import Change
    from botui.core.goals import Objective
    from botui.core.state import State
    from botui.study.rows import Source

Handler = TypeVar("Handler", bound=Callable[..., Any])

TYPED = "botui.typed"  # in click's context: the options' names, once for each use


class Verb(click.Command):
    """Of an option that is given twice, click would keep the last in silence. It would forget their order too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        ctx.meta[TYPED] = [option.name for option in typed]
        for option, times in Counter(typed).items():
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
earlier = click.option(
    "--earlier",
    multiple=True,
    metavar="NAME=VALUE",
    help="Add a parameter to a study, whose trials so far had this value. May repeat.",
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
    order: Sequence[str] | None = None,
) -> "Change":
    """What -p, the goals, --where and --seed say. `--where ''` says that there are none, and so for the goals.

    `order` has the options' names, once for each use, if they were not typed.
    """
    from botui.core.definition import Change
    from botui.core.spec import parse_space

    limits, requirements = (tuple(filter(None, texts)) if texts else None for texts in (where, require))
    if order is None and (context := click.get_current_context(silent=True)):
        order = context.meta[TYPED]
    objectives = _objectives(minimize, maximize, target, order)
    return Change(parse_space(specs), objectives, limits, seed, requirements)


def _objectives(
    minimize: Sequence[str], maximize: Sequence[str], target: Sequence[str], order: Sequence[str] | None
) -> "tuple[Objective, ...] | None":
    """In the order in which they were typed."""
    from botui.core.goals import Objective, parse_target

    if not any(texts := [*minimize, *maximize, *target]):
        return () if texts else None
    for name in *minimize, *maximize:
        if name.startswith("-") or not name.strip():
            raise BotuiError(f"--minimize and --maximize need the result's name after them, not {name!r}.")
    by_option = {
        "minimize": (Objective(name, "minimize") for name in minimize),
        "maximize": (Objective(name, "maximize") for name in maximize),
        "target": (parse_target(text) for text in target),
    }
    if order is None:
        return tuple(each for objectives in by_option.values() for each in objectives)
    return tuple(next(by_option[name]) for name in order if name in by_option)


def check_whole(said: "Change") -> None:
    """That enough is said for a new study."""
    if not said.space:
        raise BotuiError(
            "Say what to vary with -p, as in -p rate=1e-5..1e-1:log, or under [parameters] in a .toml file."
        )
    if not (said.objectives or said.require):
        raise BotuiError("Say what to optimise with --minimize NAME or --maximize NAME, or with --target or --require.")


def sources(paths: Sequence[str], old: "State | None", said: "Change") -> "list[Source]":
    """The tables of --from, read in the light of the study as it is about to be."""
    if not paths:
        return []
    from botui.core.goals import outcomes_of
    from botui.tables import read_source

    whole = said.after(old.definition) if old else said
    outcomes = outcomes_of(whole.objectives or (), whole.require or ())
    earlier = [trial.params for trial in old.trials.values()] if old else []
    return [read_source(path, whole.space, outcomes, earlier) for path in paths]


def remark_on_change(old: "State | None", state: "State", said: "Change") -> None:
    """On new goals, and on what holds although it was not said again."""
    now, lines = state.definition, []
    if old and not now.same_goals(old.definition):
        lines.append(f"The study is now to {now.aim}; it was to {old.definition.aim}.")
    if said.objectives is None and said.require is not None and now.objectives:
        lines.append(f"Still to {series(list(map(str, now.objectives)))}; --minimize '' leaves no objective.")
    if said.require is None and now.require:
        lines.append(f"Still requiring {' and '.join(map(repr, now.require))}; --require '' lifts that.")
    if said.where is None and now.where:
        lines.append(f"Still limited to {' and '.join(map(repr, now.where))}; --where '' lifts that.")
    remark(lines)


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

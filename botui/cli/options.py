"""Options that several verbs share, and the flags' spelling of a change to a study.

`botui --help`: the verbs, by what a user has come to do.
"""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from botui.core.errors import BotuiError

if TYPE_CHECKING:
    from botui.core.definition import Change
    from botui.core.goals import Objective

Handler = TypeVar("Handler", bound=Callable[..., Any])

TYPED = "botui.typed"  # in click's context: the options' names, once for each use
OTHER_SPELLING = re.compile(r", --\w+ise\b")  # which works, but would crowd --help
WIDEST_TERM = 22  # in --help; a longer one has a line to itself
ANSWERS = ("corrected", "new_batch")  # the parameters that hold for one call alone, and are never kept
GOALS = ("minimize", "maximize", "target", "require")  # the parameters of `goals`


class Verb(click.Command):
    """`sections` has the headings of --help, each with its options' parameter names. The rest come last."""

    def __init__(self, *args: Any, sections: Mapping[str, Sequence[str]] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections = sections or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rows = {flag.name: row for flag in flags if (row := flag.get_help_record(ctx))}
        rows = {name: (OTHER_SPELLING.sub("", term), text) for name, (term, text) in rows.items()}
        sections = {title: [rows.pop(name) for name in names] for title, names in self.sections.items()}
        sections["Other options" if sections else "Options"] = list(rows.values())
        write_sections(formatter, sections)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Of an option that is given twice, click would keep the last in silence. It would forget their order too."""
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        ctx.meta[TYPED] = [option.name for option in typed]
        for option, times in Counter(typed).items():
            plain_flag = isinstance(option, click.Option) and option.is_flag and not option.secondary_opts
            if times > 1 and not (option.multiple or plain_flag or ctx.resilient_parsing):
                name = " or ".join([option.opts[0], *option.secondary_opts[:1]])
                raise click.UsageError(f"{name} is given {times} times, and only one can count; keep that one.")
        return super().parse_args(ctx, args)


def write_sections(formatter: click.HelpFormatter, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """Terms and their meanings under headings, all in the same two columns."""
    width = max(len(term) for rows in sections.values() for term, _ in rows if len(term) <= WIDEST_TERM)
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl([(term.ljust(width), text) for term, text in rows], col_max=width)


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
where = click.option("--where", multiple=True, metavar="LIMIT", help='A limit on the inputs, such as "a + b <= 4".')
describe = click.option(
    "--describe",
    multiple=True,
    metavar="NAME=FILE",
    help="A table with a row of numbers for each option of NAME, by which untried options are judged.",
)
seed = click.option("--seed", type=Whole(0, 2**63 - 1), metavar="N", help="Makes the proposals repeatable.")
exact = click.option(
    "--exact/--no-exact", default=None, help="Results repeat exactly, so spend no trial on finding out."
)
earlier = click.option(
    "--earlier",
    multiple=True,
    metavar="NAME=VALUE",
    help="Add a parameter to a study, whose trials so far had this value.",
)


def together(*options: Callable[[Handler], Handler]) -> Callable[[Handler], Handler]:
    """Several options as one decorator, in their order in --help."""

    def decorate(handler: Handler) -> Handler:
        for option in reversed(options):
            handler = option(handler)
        return handler

    return decorate


tables = together(
    click.option("--from", "tables", multiple=True, metavar="TABLE", help="Take in the results of a table or a study."),
    click.option("--corrected", is_flag=True, help="Rows of --from that have changed or gone are corrections."),
    click.option("--new-batch", is_flag=True, help="Its rows are new results, and the earlier ones stand."),
)


def goals(noun: str) -> Callable[[Handler], Handler]:
    """--minimize, --maximize, --target and --require."""
    kind = noun.lower()
    return together(
        click.option("--minimize", "--minimise", multiple=True, metavar=noun, help=f"A {kind} to make small."),
        click.option("--maximize", "--maximise", multiple=True, metavar=noun, help=f"A {kind} to make large."),
        click.option("--target", multiple=True, metavar=f"{noun}=N", help=f"A {kind} to bring close to a number."),
        click.option(
            "--require",
            multiple=True,
            metavar="TEXT",
            help=f'What a {kind} must meet, such as "purity >= 98", or only the name of a yes or no. '
            "These four may repeat, in any mix.",
        ),
    )


def change(
    specs: Sequence[str] = (),
    minimize: Sequence[str] = (),
    maximize: Sequence[str] = (),
    target: Sequence[str] = (),
    require: Sequence[str] = (),
    where: Sequence[str] = (),
    seed: int | None = None,
    exact: bool | None = None,
    order: Sequence[str] | None = None,
) -> "Change":
    """What -p, the goals, --where, --seed and --exact say. `--where=""` says that there are none, and so for the goals.

    `order` has the options' names, once for each use, if they were not typed.
    """
    from botui.core.definition import Change
    from botui.core.space.spec import parse_space

    limits, requirements = (tuple(filter(None, texts)) if texts else None for texts in (where, require))
    if order is None and (context := click.get_current_context(silent=True)):
        order = context.meta[TYPED]
    objectives = _objectives(minimize, maximize, target, order)
    return Change(parse_space(specs), objectives, limits, seed, requirements, exact=exact)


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
    return all(map(_is_terminal, streams)) and os.environ.get("TERM") != "dumb"


def _is_terminal(stream: Any) -> bool:
    """On Windows NUL passes for one too. Python opens that as a file, and a console in a way of its own."""
    if not (stream and stream.isatty()):
        return False
    return sys.platform != "win32" or not isinstance(getattr(stream.buffer, "raw", stream.buffer), io.FileIO)


JOURNEYS = {
    "Learn": ["learn"],
    "Plan experiments from a table": ["suggest"],
    "Tune a command": ["run", "stop", "confirm"],
    "Enter results yourself, or from a program": ["new", "ask", "tell"],
    "Look at the results": ["open", "status", "recommend", "predict", "export"],
}


class Journeys(click.Group):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {
            title: [(name, self.commands[name].short_help or "") for name in names] for title, names in JOURNEYS.items()
        }
        sections["Options"] = [row for param in self.get_params(ctx) if (row := param.get_help_record(ctx))]
        write_sections(formatter, sections)

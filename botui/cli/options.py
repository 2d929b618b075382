"""Options that several verbs share."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from botui.core.errors import BotuiError

if TYPE_CHECKING:
    from botui.core.events import Event, Objective
    from botui.core.space import Space
    from botui.study import Study

Verb = TypeVar("Verb", bound=Callable[..., Any])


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
    help="A parameter: x=0..1, n=1..8:int, rate=1e-5..1e-1:log, temp=30..110:step=5 or solver=adam,sgd.",
)
where = click.option("--where", multiple=True, metavar="LIMIT", help="A limit on the inputs, such as 'a + b <= 4'.")
seed = click.option("--seed", type=Whole(0, 2**63 - 1), metavar="N", help="Makes the proposals repeatable.")
source = click.option("--from", "source", metavar="TABLE", help="Begin with the results in this table.")


def goal(noun: str) -> Callable[[Verb], Verb]:
    """--minimize and --maximize, which `objective` reads."""
    lowest = click.option("--minimize", "--minimise", metavar=noun, help=f"The {noun.lower()} to make small.")
    highest = click.option("--maximize", "--maximise", metavar=noun, help=f"The {noun.lower()} to make large.")
    return lambda verb: lowest(highest(verb))


def objective(minimize: str | None, maximize: str | None) -> "Objective":
    from botui.core.events import Objective

    if (minimize or maximize or "").startswith("-"):
        raise BotuiError(f"--minimize and --maximize need the result's name after them, not {minimize or maximize!r}.")
    if minimize and not maximize:
        return Objective(minimize, "minimize")
    if maximize and not minimize:
        return Objective(maximize, "maximize")
    raise BotuiError("Say what to optimise with one of --minimize NAME and --maximize NAME.")


def space(specs: tuple[str, ...]) -> "Space":
    from botui.core.spec import parse_space

    if not specs:
        raise BotuiError("Say what to vary with -p, as in -p rate=1e-5..1e-1:log or -p solver=adam,sgd.")
    return parse_space(specs)


def history(source: str | None, space: "Space", metric: str) -> "list[Event]":
    if source is None:
        return []
    from botui import tables

    return tables.history(source, space, metric)


def note_kept_limits(study: "Study", given: tuple[str, ...]) -> None:
    if not given and (kept := study.state.definition.where):
        click.echo(f"Still limited to {' and '.join(map(repr, kept))}; --where '' lifts that.", err=True)


def has_terminal() -> bool:
    """Whether a screen can open. With its input at end of file, Textual would spin for ever."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"

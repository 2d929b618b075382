"""`botui learn`: a lesson on the screen, as plain text or as JSON."""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, get_args

import click

from botui.cli.parsing import Verb
from botui.cli.screen import print_after_screen
from botui.cli.terminal import has_terminal
from botui.core.errors import BotuiError, Exhausted
from botui.core.strategy import AcquisitionName, KernelName
from botui.request import options
from botui.request.options import BoundedInt, option_order

if TYPE_CHECKING:
    from botui.core.space.parameters import Real
    from botui.core.state import State
    from botui.core.strategy import AcquisitionName, KernelName
    from botui.lessons import Lesson

FORMULA_PREFIX = re.compile(r"^\s*(y|f|f\(x\))\s*=(?!=)\s*")  # such as "y = ", which a textbook writes first
RANGE_SEPARATOR = re.compile(r"(?<!\.)\.\.(?!\.)")  # exactly two dots


class StrategyFlags(TypedDict):
    """The options that override the `Strategy` fields of the same names. One that was not given is None."""

    noise: float | None
    acquisition: "AcquisitionName | None"
    kernel: "KernelName | None"
    kappa: float | None
    xi: float | None
    length_scale: float | None


@click.command(cls=Verb, short_help="Learn the method, step by step.")
@click.argument("name", default="peaks")
@click.option("--formula", metavar="F", help='Your own function of x, such as "sin(3*x) + x^2".')
@click.option("--range", "span", metavar="LOW..HIGH", help="The range of x.")
@click.option(
    "--minimize/--maximize", "--minimise/--maximise", default=None, help="Look for the lowest or highest value."
)
@click.option("--noise", type=float, metavar="SD", help="Add Gaussian noise to every sample.")
@options.seed
@click.option("--acquisition", type=click.Choice(get_args(AcquisitionName), case_sensitive=False))
@click.option("--kernel", type=click.Choice(get_args(KernelName), case_sensitive=False))
@click.option("--kappa", type=float, metavar="K", help="UCB's weight on the uncertainty.")
@click.option("--xi", type=float, metavar="X", help="The least improvement that EI and PI count.")
@click.option("--length-scale", type=float, metavar="L", help="How far a sample's influence reaches, in units of x.")
@click.option("--steps", type=BoundedInt(0, 1000), default=0, metavar="N", help="Take N steps first.")
@click.option("--json", "as_json", is_flag=True, help="Print the samples and curves as JSON and open no screen.")
def learn(
    name: str,
    formula: str | None,
    span: str | None,
    minimize: bool | None,
    seed: int | None,
    steps: int,
    as_json: bool,
    **strategy: Unpack[StrategyFlags],
) -> None:
    """Open a lesson: peaks (the default), hill, waves, forrester, needle, noisy, branin, hartmann or tradeoff.

    The name "course" opens a guided course instead.

    \b
    Examples:
      botui learn course
      botui learn --formula "sin(3*x) + x^2" --range -2..2 --minimize
    """
    if name == "course":
        _open_course()
        return
    from botui import lessons

    lesson = replace(lessons.find_lesson(name), seed=seed or 0)
    lesson = _with_function(lesson, formula, span, minimize)
    lesson = _with_strategy(lesson, strategy, name)
    store = lesson.begin()
    try:
        for _ in range(steps):
            lesson.step(store)
    except Exhausted as end:
        click.echo(end, err=True)
    if as_json:
        click.echo(json.dumps(_lesson_json(store.state)))
        return
    from botui.ui.frames.frame import Session
    from botui.ui.start import start

    print_after_screen(start(Session(lesson.name, store, lesson), has_terminal()))


def _open_course() -> None:
    """Show the guided course, which needs a terminal and takes no options."""
    from botui.ui.start import start_course

    if set(option_order() or ()) - {"name"}:
        raise BotuiError("The course sets its own functions and models, so leave the options out.")
    if not has_terminal():
        raise BotuiError("The course needs a terminal, since each chapter has something to do.")
    print_after_screen(start_course())


def _with_function(lesson: "Lesson", formula: str | None, span: str | None, minimize: bool | None) -> "Lesson":
    """A lesson with the user's own formula, range of x and direction, as far as those were given."""
    if formula is not None:
        lesson = lesson.with_range(next(iter(lesson.space.values())))  # this refuses a lesson with several inputs
        lesson = replace(lesson, name="formula", formula=FORMULA_PREFIX.sub("", formula), moral="")
    if span is not None:
        lesson = lesson.with_range(_parse_range(span))
    if minimize is not None:
        lesson = replace(lesson, direction="minimize" if minimize else "maximize")
    return lesson


def _with_strategy(lesson: "Lesson", flags: StrategyFlags, name: str) -> "Lesson":
    """A lesson with the user's settings of its model and acquisition, once checked. `name` is the lesson's as typed."""
    given: dict[str, Any] = {field: value for field, value in flags.items() if value is not None}
    if lesson.second_formula and (given.keys() & {"kappa", "xi"} or given.get("acquisition", "ei") != "ei"):
        raise BotuiError(
            f"The lesson {name} goes by the expected hypervolume improvement, so --acquisition, --kappa and --xi "
            "do not apply to it."
        )
    if not 1e-9 <= given.get("length_scale", lesson.width) / lesson.width <= 1e9:
        raise BotuiError(
            f"The length scale must be above zero and near the range's size, not {given['length_scale']:g}."
        )
    for field in ("noise", "kappa", "xi"):
        if not 0 <= given.get(field, 0) <= 1e100:
            raise BotuiError(f"--{field} must be a finite number, zero or more, not {given[field]:g}.")
    return lesson.with_strategy(**given)


def _parse_range(text: str) -> "Real":
    """The range of --range, whose ends may be arithmetic, as in `0..2*pi`."""
    import numpy as np

    from botui.core.space.expressions import parse_arithmetic
    from botui.core.space.parameters import Real

    one_row = {"": np.zeros(1)}  # a formula is evaluated for each row of some columns, even if it names none
    try:
        low, high = (parse_arithmetic(end, ()).evaluate(one_row)[0] for end in RANGE_SEPARATOR.split(text))
    except ValueError:  # which a BotuiError is too
        raise BotuiError(f"Cannot read the range {text!r}; write it as in --range 0..6.5 or 0..2*pi.") from None
    return Real(float(low), float(high))


def _lesson_json(state: "State") -> dict[str, Any]:
    """What `learn --json` prints: the study's status, the next sample, and the posterior and acquisition on the grid.

    With two objectives it also has the hypervolume and its reference point.
    """
    from botui.lessons import textbook_policy
    from botui.report.status import trials_json
    from botui.study.analysis import Model, hypervolume_history

    model = Model(state)
    policy = textbook_policy(model)
    grid = dict(policy.features.searched.decode(policy.grid.points))
    curves = dict(grid)
    for metric in state.outcomes:
        posterior = model.of(metric).predict(grid)
        suffix = f" {metric}" if state.has_trade_off else ""
        curves |= {f"mean{suffix}": posterior.mean, f"sd{suffix}": posterior.sd}
    curves["acquisition"] = model.acquisition(grid)
    try:
        next_sample = model.propose().params
    except Exhausted:
        next_sample = None

    document = trials_json(state)
    if state.has_trade_off and state.reference_point is not None:
        losses = zip(state.outcomes.items(), state.reference_point.tolist(), strict=True)
        document["reference"] = {metric: outcome.sign * loss for (metric, outcome), loss in losses}
        document["hypervolume"] = float(hypervolume_history(state).volumes[-1])
    return document | {
        "next": next_sample,
        "standardised": policy.standardises,
        "curves": {name: curve.tolist() for name, curve in curves.items()},
    }

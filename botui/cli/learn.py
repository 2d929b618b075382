"""`botui learn`: a lesson on the screen, as plain text or as JSON."""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options
from botui.core.errors import BotuiError, Exhausted

if TYPE_CHECKING:
    from botui.core.space.parameters import Real
    from botui.core.state import State
    from botui.lessons import Lesson


@click.command(cls=options.Verb, short_help="Learn the method, step by step.")
@click.argument("name", default="peaks")
@click.option("--formula", metavar="F", help='Your own function of x, such as "sin(3*x) + x^2".')
@click.option("--range", "span", metavar="LOW..HIGH", help="The range of x.")
@click.option(
    "--minimize/--maximize", "--minimise/--maximise", default=None, help="Look for the lowest or highest value."
)
@click.option("--noise", type=float, metavar="SD", help="Add Gaussian noise to every sample.")
@options.seed
@click.option("--acquisition", type=click.Choice(["ei", "ucb", "pi", "thompson"], case_sensitive=False))
@click.option("--kernel", type=click.Choice(["rbf", "matern52", "matern32", "matern12"], case_sensitive=False))
@click.option("--kappa", type=float, metavar="K", help="UCB's weight on the uncertainty.")
@click.option("--xi", type=float, metavar="X", help="The least improvement that EI and PI count.")
@click.option("--length-scale", type=float, metavar="L", help="How far a sample's influence reaches, in units of x.")
@click.option("--steps", type=options.Whole(0, 1000), default=0, metavar="N", help="Take N steps first.")
@click.option("--json", "as_json", is_flag=True, help="Print the samples and curves as JSON and open no screen.")
def learn(steps: int, as_json: bool, **choices: Any) -> None:
    """Open a lesson: peaks (the default), hill, waves, forrester, needle, noisy, branin or tradeoff.

    \b
    Example:
      botui learn --formula "sin(3*x) + x^2" --range -2..2 --minimize
    """
    lesson = _lesson(**choices)
    study = lesson.begin()
    try:
        for _ in range(steps):
            lesson.step(study)
    except Exhausted as end:
        click.echo(end, err=True)
    if as_json:
        click.echo(json.dumps(_as_json(study.state)))
        return
    from botui.ui.frame import Session
    from botui.ui.start import start

    start(Session(lesson.name, study, lesson), options.has_terminal())


def _lesson(
    name: str, formula: str | None, span: str | None, minimize: bool | None, seed: int | None, **settings: Any
) -> "Lesson":
    from msgspec import structs

    from botui import lessons

    lesson = replace(lessons.find(name), seed=seed or 0)
    if formula is not None:
        formula = re.sub(r"^\s*(y|f|f\(x\))\s*=(?!=)\s*", "", formula)
        lesson = replace(lesson.over(lesson.space["x"]), name="formula", formula=formula, moral="")
    if span is not None:
        lesson = lesson.over(_span(span))
    if minimize is not None:
        lesson = replace(lesson, direction="minimize" if minimize else "maximize")
    given = {key: value for key, value in settings.items() if value is not None}
    if lesson.second and (given.keys() & {"kappa", "xi"} or given.get("acquisition", "ei") != "ei"):
        raise BotuiError(
            f"The lesson {name} goes by the expected hypervolume improvement, so --acquisition, --kappa and --xi "
            "do not apply to it."
        )
    if not 1e-9 <= given.get("length_scale", lesson.width) / lesson.width <= 1e9:
        raise BotuiError(
            f"The length scale must be above zero and near the range's size, not {given['length_scale']:g}."
        )
    for key in ("noise", "kappa", "xi"):
        if not 0 <= given.get(key, 0) <= 1e100:
            raise BotuiError(f"--{key} must be a finite number, zero or more, not {given[key]:g}.")
    return replace(lesson, strategy=structs.replace(lesson.strategy, **given))


def _span(text: str) -> "Real":
    import numpy as np

    from botui.core.space.expressions import parse_arithmetic
    from botui.core.space.parameters import Real

    try:
        low, high = (
            parse_arithmetic(end, ()).evaluate({"": np.zeros(1)})[0] for end in re.split(r"(?<!\.)\.\.(?!\.)", text)
        )
    except ValueError:  # which a BotuiError is too
        raise BotuiError(f"Cannot read the range {text!r}; write it as in --range 0..6.5 or 0..2*pi.") from None
    return Real(float(low), float(high))


def _as_json(state: "State") -> dict[str, Any]:
    from botui.lessons import textbook
    from botui.report.status import status_json
    from botui.study.analysis import Model, hypervolume_history

    model = Model(state)
    grid = dict(textbook(model).features.searched.decode(textbook(model).grid))
    curves = dict(grid)
    for metric in state.outcomes:
        predicted = model.of(metric).predict(grid)
        which = f" {metric}" if state.has_trade_off else ""
        curves |= {f"mean{which}": predicted.mean, f"sd{which}": predicted.sd}
    curves["acquisition"] = model.acquisition(grid)
    try:
        upcoming = model.propose().params
    except Exhausted:
        upcoming = None
    front: dict[str, Any] = {}
    if state.has_trade_off and state.reference is not None:
        corner = zip(state.outcomes.items(), state.reference.tolist(), strict=True)
        front["reference"] = {metric: outcome.sign * loss for (metric, outcome), loss in corner}
        front["hypervolume"] = float(hypervolume_history(state).volumes[-1])
    return (
        status_json(state)
        | front
        | {
            "next": upcoming,
            "standardised": textbook(model).standardises,
            "curves": {name: curve.tolist() for name, curve in curves.items()},
        }
    )

"""`botui new`, `ask`, `tell` and `status`: a study by hand, or from any other program."""

import json
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options
from botui.core.errors import BotuiError, Exhausted

if TYPE_CHECKING:
    from botui.core.state import State


@click.command(short_help="Start a study whose results you will enter.")
@click.argument("file")
@options.specs
@options.goal("METRIC")
@options.where
@options.source
@options.seed
@click.option("--update", is_flag=True, help="Change the ranges, options and limits of an existing study.")
def new(
    file: str,
    specs: tuple[str, ...],
    minimize: str | None,
    maximize: str | None,
    source: str | None,
    where: tuple[str, ...],
    update: bool,
    **rest: Any,
) -> None:
    """Make a study in FILE. Go on with botui open, or with ask and tell.

    \b
    Example:
      botui new bake.jsonl -p temp=160..240:step=5 -p flour=wheat,rye --maximize taste
    """
    from botui.core.spec import parse_space
    from botui.journal import FileJournal
    from botui.study import Study

    old = FileJournal(file).read()
    if old and not update:
        raise BotuiError(f"{file} holds a study already; choose another name, or change its ranges with --update.")
    space = old.space | parse_space(specs) if old else options.space(specs)
    objective = old.objective if old and not (minimize or maximize) else options.objective(minimize, maximize)
    history = options.history(source, space, objective.metric)
    study = Study(space, objective.direction, path=file, metric=objective.metric, where=where or None, **rest)
    options.note_kept_limits(study, where)
    study.take_in(history)
    earlier = f", with {len(study.trials)} earlier trials" * bool(study.trials)
    click.echo(f"{file} is ready{earlier}. Go on with botui open, or with botui ask and botui tell.", err=True)


@click.command(short_help="Get the next settings to try.")
@click.argument("file")
@click.option("-n", "count", type=options.Whole(1, 1000), default=1, metavar="N", help="How many; each is different.")
def ask(file: str, count: int) -> None:
    """Print the next trials, one JSON object a line.

    \b
    Example:
      botui ask bake.jsonl -n 3
    """
    from botui.study import Study

    study = Study.open(file)
    for given in range(count):
        try:
            trial = study.ask()
        except Exhausted as end:
            if not given:
                raise
            click.echo(end, err=True)
            return
        click.echo(json.dumps({"id": trial.id, "params": trial.params}))


@click.command(short_help="Enter or correct a result.", context_settings={"ignore_unknown_options": True})
@click.argument("file")
@click.argument("trial", type=int, metavar="ID")
@click.argument("value")
def tell(file: str, trial: int, value: str) -> None:
    """Record the result of trial ID: a number, or "failed". Telling again corrects it.

    \b
    Example:
      botui tell bake.jsonl 0 7.5
    """
    from botui.core.spec import parse_result
    from botui.study import Study

    Study.open(file).tell(trial, parse_result(value))


@click.command(short_help="Show a study's best result so far.")
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print every trial, as JSON.")
@click.option(
    "--explain", is_flag=True, help="Fit the model: how much each parameter matters, and how far to trust it."
)
def status(file: str, as_json: bool, explain: bool) -> None:
    """Show how a study stands. This changes nothing, and is safe while it runs.

    \b
    Example:
      botui status train.botui.jsonl --explain
    """
    from botui.cli import summary
    from botui.core import report, words
    from botui.study import Study

    study = Study.open(file)
    running, state = bool(study.journal.runners()), study.state
    explained = _explanation(state) if explain else {}
    if as_json:
        click.echo(json.dumps(report.status(state) | {"running": running} | explained))
        return
    goal = f"{state.objective.direction} {state.objective.metric}"
    lines = [f"{file}, to {goal}. {summary.counts(state)}."]
    if running and state.budget:
        lines.append(f"{'Paused' if state.paused else 'Running'}, at {state.ended} of {state.budget.total}.")
    lines += [state.stopped.reason] if state.stopped else []
    if state.best:
        lines += summary.conclusion(state) if explain else summary.settings(state, state.best, "Best")
        if not explain and summary.varies(state):
            lines.append("Results vary, so that may be luck; --explain gives the settings that the model rates best.")
    if explained:
        shares = sorted(explained["importance"].items(), key=lambda item: -item[1])
        lines += ["Importance (total effect):"] * bool(shares) + [f"  {share:4.0%}  {name}" for name, share in shares]
        lines.append(explained["verdict"])
    click.echo(words.printable("\n".join(lines)))


def _explanation(state: "State") -> dict[str, Any]:
    from botui.engine import explain, learn

    model = learn(state)
    chosen = model.recommended if model else None
    return {
        "importance": {name: effect.total for name, effect in explain.effects(state).items()},
        "verdict": explain.check(model).verdict if model else "There are no results to fit a model to yet.",
        "recommended": chosen.id if chosen else None,
    }

"""`botui new`, `ask`, `tell` and `status`: a study by hand, or from any other program."""

import json
from typing import Any

import click

from botui.cli import options
from botui.core.errors import BotuiError, Exhausted


@click.command(cls=options.Verb, short_help="Start a study whose results you will enter.")
@click.argument("file")
@options.specs
@options.goals("METRIC")
@options.where
@options.tables
@options.seed
@click.option("--update", is_flag=True, help="Change the ranges, options and limits of an existing study.")
def new(file: str, tables: tuple[str, ...], update: bool, **flags: Any) -> None:
    """Make a study in FILE. Go on with botui open, or with ask and tell.

    \b
    Example:
      botui new bake.jsonl -p temp=160..240:step=5 -p flour=wheat,rye --maximize taste
    """
    from botui import sentences
    from botui.core import words
    from botui.journal import FileJournal
    from botui.study import Study, imports

    study, change = Study.over(FileJournal(file)), options.change(**flags)
    if not (old := study.journal.read()):
        options.check_whole(change)
    elif not update:
        raise BotuiError(f"{file} holds a study already; choose another name, or change its ranges with --update.")
    sources = options.sources(tables, old, change)
    for changes in study.all_or_nothing(lambda draft: imports.define_from(draft, change, sources)):
        options.remark(sentences.imported(study.state, changes))
    options.remark_on_limits(study.state, change)
    earlier = f", with {words.count(len(study.state.trials), 'earlier trial')}" if study.state.trials else ""
    click.echo(f"{file} is ready{earlier}. Go on with botui open, or with botui ask and botui tell.", err=True)


@click.command(cls=options.Verb, short_help="Get the next settings to try.")
@click.argument("file")
@click.option("-n", "count", type=options.Whole(1, 1000), default=1, metavar="N", help="How many (1).")
def ask(file: str, count: int) -> None:
    """Print the next trials, one JSON object a line. A remark says if one repeats an earlier setting, and why.

    \b
    Example:
      botui ask bake.jsonl -n 3
    """
    from botui import sentences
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
        if study.state.repeats(trial):
            options.remark([f"Trial {trial.id}: {sentences.why(study.state, trial)}"])


@click.command(
    cls=options.Verb, short_help="Enter or correct a result.", context_settings={"ignore_unknown_options": True}
)
@click.argument("file")
@click.argument("trial", type=int, metavar="ID")
@click.argument("results", nargs=-1, required=True, metavar="VALUE [NAME=VALUE]...")
def tell(file: str, trial: int, results: tuple[str, ...]) -> None:
    """Record the result of trial ID: a number, or "failed". Telling again corrects it.

    Results may go by their names, and any others than the objective are kept with the trial.

    \b
    Examples:
      botui tell bake.jsonl 0 7.5
      botui tell bake.jsonl 1 taste=8 height=11.5
    """
    from botui.core.spec import parse_pairs, parse_result
    from botui.study import Study

    study = Study.open(file)
    objective = study.state.first.metric
    texts = parse_pairs(item if "=" in item else f"{objective}={item}" for item in results)
    study.tell(trial, {name: parse_result(text) for name, text in texts.items()})


@click.command(cls=options.Verb, short_help="Show a study's best result so far.")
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
    from botui import sentences
    from botui.cli import summary
    from botui.core import report, words
    from botui.study import Study
    from botui.study.model import Model

    study = Study.open(file)
    running, state = bool(study.runners.live()), study.state
    model = Model(state)
    if as_json:
        explained = summary.explained(model) if explain else {}
        click.echo(json.dumps(report.status(state) | {"running": running} | explained))
        return
    lines = [f"{file}, to {state.definition.aim}. {sentences.counts(state)}."]
    if running and state.budget:
        lines.append(f"{'Paused' if state.paused else 'Running'}, at {state.ended} of {state.budget.total}.")
    if state.stopped:
        lines.append(state.stopped.reason)
    lines += [*summary.conclusion(model, file), *summary.explanation(model)] if explain else summary.best(state)
    click.echo(words.printable("\n".join(lines)))

"""`botui new`, `ask`, `tell` and `status`: a study by hand, or from any other program."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import look, options, run
from botui.core.errors import BotuiError, Exhausted, series, similar

if TYPE_CHECKING:
    from botui.core.state import State


@click.command(
    cls=options.Verb,
    short_help="Start a study whose results you will enter.",
    sections={
        "What to find": ["specs", *options.GOALS, "where", "describe"],
        "Earlier results": ["tables", *options.ANSWERS, "update", "earlier"],
    },
)
@click.argument("file")
@options.specs
@options.goals("METRIC")
@options.where
@options.describe
@options.tables
@options.earlier
@options.seed
@options.exact
@click.option("--update", is_flag=True, help="Change the ranges, options, limits or goals of an existing study.")
def new(
    file: str,
    tables: Sequence[str],
    describe: Sequence[str],
    earlier: Sequence[str],
    update: bool,
    corrected: bool,
    new_batch: bool,
    **flags: Any,
) -> None:
    """Make a study in FILE. Go on with botui open, or with ask and tell.

    \b
    Examples:
      botui new bake.jsonl -p temp=160..240 -p flour=wheat,rye --maximize taste
      botui new bake.jsonl --update --require "height >= 9"
    """
    from msgspec.structs import replace

    from botui.cli import changes
    from botui.core import words
    from botui.core.space.spec import parse_pairs, parse_typed
    from botui.journal import FileJournal, is_study
    from botui.run.metrics.questions import redefine
    from botui.study import Conflict, Store

    if update and Path(file).exists():
        file = run.study_of(file)
    if not is_study(file):
        _check_name(Path(file))
    store, change = Store(FileJournal(file)), replace(options.change(**flags), confirmed=update)
    if (old := store.journal.read()) and not update:
        raise BotuiError(f"{file} holds a study already; add --update to change it, or choose another name.")
    kept = old.space if old else {}
    space = changes.described(change.space, parse_pairs(describe), kept)
    change = replace(change, space=changes.recognised(space, old))
    changes.check_described(change.space, kept)
    if not old:
        if update and not (change.space and (change.objectives or change.require)):
            raise BotuiError(f"There is no study at {file} to update; check the name.")
        changes.check_whole(change)
    change = replace(change, earlier=parse_typed(kept | change.space, parse_pairs(earlier)))
    sources = changes.sources(tables, old, change, corrected, new_batch)
    try:
        brought = store.all_or_nothing(lambda draft: redefine(draft, change, sources))
    except Conflict as conflict:
        raise BotuiError(conflict.worded("add --update to change that", "choose another name")) from None
    changes.remark(old, store.state, change, brought)
    so_far = f", with {words.count(len(store.state.trials), 'earlier trial')}" if store.state.trials else ""
    click.echo(f"{file} is ready{so_far}. Go on with botui open, or with botui ask and botui tell.", err=True)


def _check_name(path: Path) -> None:
    """That other verbs will not take a new study for another kind of file."""
    if (suffix := path.suffix.lower()) in look.TABLES:
        raise BotuiError(f"A study is no table, so name it {path.with_suffix('.jsonl')}; or use botui suggest.")
    if suffix == run.SWEEP:
        raise BotuiError(f"A study is no sweep, so name it {path.with_suffix('.jsonl')}; or use botui run.")


@click.command(cls=options.Verb, short_help="Get the next settings to try.")
@run.study_file
@click.option("-n", "count", type=options.Whole(1, 1000), default=1, metavar="N", help="How many (1).")
def ask(file: str, count: int) -> None:
    """Print the next trials, one JSON object a line. A remark says if one repeats an earlier setting, and why.

    \b
    Example:
      botui ask bake.jsonl -n 3
    """
    from botui.report import sentences
    from botui.study import Store

    store = Store.open(file)
    for given in range(count):
        try:
            trial = store.ask()
        except Exhausted as end:
            if not given:
                raise
            click.echo(end, err=True)
            return
        click.echo(json.dumps({"id": trial.id, "params": trial.params}))
        if store.state.original_of(trial):
            options.remark([f"Trial {trial.id}: {sentences.why(store.state, trial)}"])


@click.command(
    cls=options.Verb, short_help="Enter or correct a result.", context_settings={"ignore_unknown_options": True}
)
@run.study_file
@click.argument("trial", type=int, metavar="ID")
@click.argument("results", nargs=-1, required=True, metavar="VALUE | NAME=VALUE...")
def tell(file: str, trial: int, results: tuple[str, ...]) -> None:
    """Record the result of trial ID: a number, yes or no, or "failed". Telling again corrects it.

    With several outcomes, give each its name; they may come one at a time. Any other metrics are kept with the trial.

    \b
    Examples:
      botui tell bake.jsonl 0 7.5
      botui tell bake.jsonl 1 taste=8 height=11.5
      botui tell bake.jsonl 2 failed
    """
    from botui.study import Store

    store = Store.open(file)
    before = store.state
    given = _results(before, results)
    known = before.trials[trial].metrics if trial in before.trials else {}
    misspelt = _misspelt(before, given)
    for name, meant in misspelt.items():
        if meant not in known:
            raise BotuiError(f"The study has no outcome {name!r}, and trial {trial} has no {meant}; did you mean that?")
    told = store.tell(trial, given)
    mistaken = misspelt | {name: "the setting" for name in given if name in before.space.keys() - before.outcomes}
    options.remark(f"{name!r} is kept as another metric, and does not correct {mistaken[name]}." for name in mistaken)
    if told.state == "stopped":
        options.remark([f"Trial {trial} stays stopped, since that is only the last value of its curve."])
    if told.state != "done":
        return
    if before.trials[trial].state == "stopped":
        options.remark([f"Trial {trial} was stopped early, and now counts as finished with this result."])
    if gaps := [name for name in before.outcomes if name not in told.metrics and name not in told.lacking]:
        others = [repr(name) for name in given if name not in before.outcomes]
        aside = f"; the study has no goal for {series(others)}" if others else ""
        options.remark([f"Trial {trial} still lacks {series(gaps)}{aside}."])


def _results(state: "State", items: tuple[str, ...]) -> dict[str, float | None]:
    """A bare number is the one objective's, and a bare "failed" is that of all."""
    from botui.core.space.spec import parse_pairs, parse_result
    from botui.study import FAILED, name_results

    texts = parse_pairs(item for item in items if "=" in item)
    given: dict[str, float | None] = {}
    for name, text in texts.items():
        given[name] = FAILED if (number := parse_result(text)) is None else number
    for item in (item for item in items if "=" not in item):
        for name, value in name_results(state.definition, parse_result(item)).items():
            if name in given:
                raise BotuiError(f"{name!r} is given twice, since a bare {item} stands for it too; name each result.")
            given[name] = value
    for name in (name for name, value in given.items() if isinstance(value, bool) and name in state.outcomes):
        if state.of(name).has_other_numbers:
            raise BotuiError(f"The results of {name} are numbers, so give a number or the word failed, not yes or no.")
    return given


def _misspelt(state: "State", given: dict[str, float | None]) -> dict[str, str]:
    """The names that are new to the study and much like an outcome that is not given, each with that outcome."""
    recorded = {*state.outcomes, *(name for trial in state.trials.values() for name in trial.metrics)}
    left_out = [name for name in state.outcomes if name not in given]
    return {name: meant for name in given if name not in recorded and (meant := similar(name, left_out))}


@click.command(cls=options.Verb, short_help="Show a study's best result so far, or its front.")
@run.study_file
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
    from botui.core import words
    from botui.report import sentences, summary
    from botui.report.status import status_json
    from botui.study import Store

    store = Store.open(file)
    running, answer = bool(store.runners.live()), store.answer
    state = answer.state
    if as_json:
        explained = summary.explained(answer.full_model) if explain else {}
        pick = answer.recommended
        options.remark(map(sentences.disagreement, answer.disagreements))
        click.echo(
            json.dumps(status_json(state) | {"recommended": pick.id if pick else None, "running": running} | explained)
        )
        return
    lines = [f"{file}, to {state.definition.aim}. {sentences.counts(state)}."]
    if running and state.budget:
        lines.append(f"{'Paused' if state.paused else 'Running'}, at {_progress(state)}.")
    if state.stopped:
        lines.append(state.stopped.reason)
    lines += (
        [*summary.conclusion(answer, file), *summary.explanation(answer)] if explain else summary.best(answer, file)
    )
    lines += summary.awaited(state)
    click.echo(words.printable("\n".join(lines)))


def _progress(state: "State") -> str:
    from botui.core import words
    from botui.study.running import trial_total, until_deadline

    total, left = trial_total(state), until_deadline(state)
    trials = words.count(state.ended, "trial") if total is None else f"{state.ended} of {total}"
    if left is None:
        return trials
    return f"{trials}, with {'' if total is None else 'at most '}{words.clock(left)} left"

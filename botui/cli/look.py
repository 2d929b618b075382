"""`botui open` and `botui predict`: looking at a study or a table, which changes neither.

`botui recommend`: the settings to use, in a form that a deployment can read.
"""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from botui.cli import options, run, tables
from botui.core.errors import BotuiError, series

if TYPE_CHECKING:
    from botui.study import Store
    from botui.tables.campaign import Campaign

TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
PLAIN_TEXT = ".txt"  # it says nothing of a file, so it will do for a study as for a table


@click.command(
    "open",
    cls=options.Verb,
    short_help="Watch a study, or look at a table.",
    sections={"The next round": ("count",), **tables.SECTIONS},
)
@run.study_file
@click.option("-n", "count", type=options.Whole(1, 100), metavar="N", help="How many experiments to show (5).")
@tables.table_options
def open_(file: str, **choices: Any) -> None:
    """Show FILE on the screen: a study, running or not, or a table with the experiments that suggest gives.

    The options are for tables.

    \b
    Examples:
      botui open train.botui.jsonl
      botui open results.xlsx --maximize yield
    """
    from botui.ui.frame import Session
    from botui.ui.start import start

    store, campaign = study_or_table(file, choices)
    if campaign:
        _show_table(Path(file).name, campaign, choices["count"] or tables.COUNT)
        return
    start(Session(Path(file).name, store), options.has_terminal())
    if store.state.command and options.has_terminal():
        from botui.cli import foreground

        foreground.after_screen(store, file)


def _show_table(name: str, campaign: "Campaign", count: int) -> None:
    """The screen, and then the batch as text, which stays in the terminal."""
    from botui.ui.batch import Batch
    from botui.ui.frame import Session
    from botui.ui.start import start
    from botui.ui.views.experiments import as_text

    batch = Batch(campaign, count)
    table = batch.table()
    start(Session(name, table, batch=batch if options.has_terminal() else batch.made), options.has_terminal())
    if batch.is_made and (advice := batch.made.advice):
        options.remark(advice.remarks)
        click.echo(as_text(advice), nl=False)


@click.command(cls=options.Verb, short_help="Predict the results of a setting.")
@run.study_file
@click.argument("settings", nargs=-1, metavar="NAME=VALUE...")
@click.option("--json", "as_json", is_flag=True, help="Print each outcome's mean, low and high, as JSON.")
@tables.table_options
def predict(file: str, settings: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Print what the model of FILE, a study or a table, expects a setting to give.

    Each outcome has its ±2σ band, and the requirements their chance of being met. Give a value for every parameter
    that applies. The options other than --json are for tables.

    \b
    Examples:
      botui predict train.botui.jsonl rate=0.01 solver=adam
      botui predict results.xlsx temp=70 time=4 --maximize yield
    """
    from botui.core import words
    from botui.core.space.settings import as_columns
    from botui.core.space.spec import parse_pairs, parse_params
    from botui.report import sentences, summary

    texts, (store, campaign) = parse_pairs(settings), study_or_table(file, choices)
    state = store.state
    params = campaign.typed(texts) if campaign else parse_params(state.known_space, texts)
    answer = store.answer
    model = answer.model
    options.remark(map(sentences.disagreement, answer.disagreements))
    estimates = model.estimates(params)
    options.remark([*sentences.out_of_reach(state, params), *map(partial(summary.verdict, model), state.outcomes)])
    chance = model.chance(as_columns(state.space, [params])) if (require := state.definition.require) else None
    odds = [] if chance is None else [f"The chance of meeting {series(require)} is {sentences.chance(chance[0])}."]
    if as_json:
        options.remark(odds)
        click.echo(json.dumps({name: asdict(estimate) for name, estimate in estimates.items()}))
        return
    for name, each in estimates.items():
        mean, low, high, _ = words.estimate(each.mean, each.low, each.high)
        if state.of(name).is_pass_fail:
            mean, low, high = (
                f"yes, with a chance of {sentences.chance(each.mean)}",
                f"{each.low:.0%}",
                f"{each.high:.0%}",
            )
        click.echo(words.printable(f"{name}: {mean} (±2σ: {low} to {high})"))
    for line in odds:
        click.echo(words.printable(line))


def study_or_table(file: str, choices: dict[str, Any]) -> "tuple[Store, Campaign | None]":
    from botui.journal import is_study
    from botui.study import Store

    given = {name: value for name, value in choices.items() if value is not None and value != ()}
    if not is_study(file) and (given or Path(file).suffix.lower() in (*TABLES, PLAIN_TEXT)):
        campaign = tables.open_table(file, **given)
        return campaign.store, campaign
    if given:
        raise BotuiError(f"{file} is a study, which knows its own parameters and goal; leave the options out.")
    return Store.open(file), None


if TYPE_CHECKING:
    from botui.core.trials import TrialRecord
    from botui.study.analysis import Answer, Model


@click.command(cls=options.Verb, short_help="Give the settings to use, as JSON or as a file.", sections=tables.SECTIONS)
@run.study_file
@click.option("-o", "output", metavar="FILE", help="Write them to a .json, .toml, .yaml or .env file.")
@click.option("--trial", type=options.Whole(0, 2**63 - 1), metavar="N", help="Give those of this trial, as of a front.")
@tables.table_options
def recommend(file: str, output: str | None, trial: int | None, **choices: Any) -> None:
    """Print the recommended settings of FILE, a study or a table, as one JSON object.

    They are those that the summary and the screen name. With several objectives, choose one of the front with --trial.
    The options other than -o and --trial are for tables.

    \b
    Examples:
      botui recommend train.botui.jsonl
      botui recommend train.botui.jsonl -o best.toml
    """
    from botui.cli import deployment
    from botui.core.space.settings import retyped
    from botui.report import sentences

    store, campaign = study_or_table(file, choices)
    answer, noun = store.answer, "row" if campaign else "trial"
    model, state = answer.full_model, answer.state
    chosen = _recommended(answer, file, noun) if trial is None else _named(model, trial, file, noun)
    params = retyped(state.space, chosen.params)
    if output is not None:
        deployment.write(Path(output), state.known_space, params)
    else:
        click.echo(json.dumps(params))
    place = f"{noun} {chosen.id}, with {sentences.rated(model if trial is not None else answer.model, chosen)}"
    remarks = [f"Wrote the settings of {place}, to {output}."] if output else []
    if fault := sentences.misses(state, chosen):
        remarks.append(f"{noun.capitalize()} {chosen.id} {fault}.")
    elif trial is None and not answer.picks:
        remarks += sentences.standing(answer, noun)[:1]
    for metric in () if state.definition.exact else chosen.metrics.keys() & state.outcomes:
        if (found := model.of(metric).surprise) and found.trial.id == chosen.id:
            remarks.append(sentences.surprise(state.of(metric), found, noun))
    options.remark(
        [*remarks, *sentences.out_of_reach(state, params), *map(sentences.disagreement, answer.disagreements)]
    )


def _recommended(answer: "Answer", file: str, noun: str) -> "TrialRecord":
    from botui.report import sentences

    if answer.recommended:
        return answer.recommended
    if answer.picks:
        picks = series([f"{pick.trial.id} ({sentences.role(pick)})" for pick in answer.picks])
        raise BotuiError(
            f"With several objectives no one {noun} is best; choose with --trial, for instance among {picks}."
        )
    lack = "result that has every objective and keeps to the limits and requirements" if answer.state.done else "result"
    raise BotuiError(f"{file} has no {lack} yet, so there is nothing to recommend.")


def _named(model: "Model", number: int, file: str, noun: str) -> "TrialRecord":
    if not (trial := model.state.trials.get(number)):
        raise BotuiError(f"{file} has no {noun} {number}.")
    if trial.state != "done" or trial.ignored:
        cause = "is ignored" if trial.ignored else f"has no result ({trial.state})"
        raise BotuiError(f"{noun.capitalize()} {number} {cause}; choose another.")
    return trial

"""`botui open`, `status`, `recommend`, `predict` and `export`: looking at the results.

Each takes a study, and `open`, `recommend` and `predict` also take a table, which becomes a study in memory.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from botui.cli.parsing import Verb
from botui.cli.terminal import has_terminal, print_csv, print_remarks, print_result
from botui.cli.verbs.run import study_argument
from botui.core.errors import BotuiError, join_with_and
from botui.request import tables
from botui.request.options import MAX_INT64, BoundedInt

if TYPE_CHECKING:
    from botui.core.state import State
    from botui.core.trials import TrialRecord
    from botui.engine.model.surrogate import Estimate
    from botui.study.analysis import Answer
    from botui.tables.campaign import Campaign


@click.command(
    "open",
    cls=Verb,
    short_help="Watch a study, or look at a table.",
    sections={"The next round": ("count",), **tables.HELP_SECTIONS},
)
@study_argument
@click.option(
    "-n", "count", type=BoundedInt(1, tables.MAX_BATCH_SIZE), metavar="N", help="How many experiments to show (5)."
)
@tables.table_options
def open_(file: str, count: int | None, **flags: Unpack[tables.TableFlags]) -> None:
    """Show FILE on the screen: a study, running or not, or a table with the experiments that suggest gives.

    The options are for tables.

    \b
    Examples:
      botui open train.botui.jsonl
      botui open results.xlsx --maximize yield
    """
    from botui.ui.frames.frame import Session
    from botui.ui.start import start

    store, campaign = tables.open_study_or_table(file, flags, print_remarks, count)
    if campaign:
        _show_campaign(Path(file).name, campaign, count or tables.DEFAULT_BATCH_SIZE)
        return
    start(Session(Path(file).name, store), has_terminal())
    if store.state.command and has_terminal():
        from botui.cli import foreground

        foreground.report_after_screen(store, file)


def _show_campaign(title: str, campaign: "Campaign", count: int) -> None:
    """Show a table and its next `count` experiments on the screen. Then print those, so that they stay in view."""
    from botui.ui.frames.frame import Session
    from botui.ui.start import start
    from botui.ui.views.next_experiments import experiments_as_text
    from botui.ui.views.shared.batch import Batch

    batch = Batch(campaign, count)
    store = batch.store_copy()
    # The screen works the batch out in the background, but plain text is printed once, and so needs it first.
    start(Session(title, store, batch=batch if has_terminal() else batch.proposed), has_terminal())
    if batch.is_proposed and (advice := batch.proposed.advice):
        print_remarks(advice.remarks)
        click.echo(experiments_as_text(advice), nl=False)


@click.command(cls=Verb, short_help="Show a study's best result so far, or its front.")
@study_argument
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
    from botui.report import sentences, summary
    from botui.report.status import status_json
    from botui.study import Store

    store = Store.open(file)
    is_running = bool(store.runners.live())
    answer = store.answer
    state = answer.state
    if as_json:
        explained = summary.explanation_json(answer.full_model) if explain else {}
        print_remarks(map(sentences.disagreement_warning, answer.disagreements))
        click.echo(json.dumps(status_json(answer) | {"running": is_running} | explained))
        return
    lines = [f"{file}, to {state.definition.goals_in_words}. {sentences.trial_counts(state)}."]
    if is_running and state.budget:
        lines.append(f"{'Paused' if state.paused else 'Running'}, at {_progress_phrase(state)}.")
    if state.stopped:
        lines.append(state.stopped.reason)
    if explain:
        lines += [*summary.conclusion(answer, file), *summary.explanation_lines(answer)]
    else:
        lines += summary.short_conclusion(answer, file)
    print_result([*lines, *summary.pending_lines(state)])


def _progress_phrase(state: "State") -> str:
    """How far a run has come, such as "12 of 50" or "2 trials, with 8 h 0 min left"."""
    from botui.core import words
    from botui.study.running import seconds_until_deadline, trial_total

    total, seconds_left = trial_total(state), seconds_until_deadline(state)
    trials = words.count(state.ended_count, "trial") if total is None else f"{state.ended_count} of {total}"
    if seconds_left is None:
        return trials
    return f"{trials}, with {'' if total is None else 'at most '}{words.timer(seconds_left)} left"


@click.command(cls=Verb, short_help="Give the settings to use, as JSON or as a file.", sections=tables.HELP_SECTIONS)
@study_argument
@click.option("-o", "output", metavar="FILE", help="Write them to a .json, .toml, .yaml or .env file.")
@click.option("--trial", type=BoundedInt(0, MAX_INT64), metavar="N", help="Give those of this trial, as of a front.")
@tables.table_options
def recommend(file: str, output: str | None, trial: int | None, **flags: Unpack[tables.TableFlags]) -> None:
    """Print the recommended settings of FILE, a study or a table, as one JSON object.

    They are those that the summary and the screen name. With several objectives, choose one of the front with --trial.
    The options other than -o and --trial are for tables.

    \b
    Examples:
      botui recommend train.botui.jsonl
      botui recommend train.botui.jsonl -o best.toml
    """
    from botui.cli.deployment import write_settings
    from botui.core.space.settings import with_current_types
    from botui.report import sentences

    store, campaign = tables.open_study_or_table(file, flags, print_remarks)
    noun = "row" if campaign else "trial"
    answer = store.answer
    model, state = answer.full_model, answer.state
    is_recommended = trial is None
    chosen = (
        _recommended_trial(answer, file, noun) if trial is None else _finished_trial(model.state, trial, file, noun)
    )
    params = with_current_types(state.space, chosen.params)
    remarks = []
    if output is not None:
        write_settings(Path(output), state.known_space, params)
        rating = (
            _outcomes_as_summarised(answer, chosen) if is_recommended else sentences.average_outcomes(model, chosen)
        )
        remarks.append(f"Wrote the settings of {noun} {chosen.id}, with {rating}, to {output}.")
    else:
        click.echo(json.dumps(params))

    if shortfall := sentences.unmet_requirements(state, chosen):
        remarks.append(f"{noun.capitalize()} {chosen.id} {shortfall}.")
    elif is_recommended and not answer.featured:
        remarks += sentences.goals_status(answer, noun)[:1]
    if not state.definition.exact:
        for metric in (name for name in state.outcomes if name in chosen.metrics):
            surprise = model.of(metric).surprising_result
            if surprise and surprise.trial.id == chosen.id:
                remarks.append(sentences.surprise_warning(state.measurements(metric), surprise, noun))
    remarks += sentences.out_of_range_remark(state, params)
    remarks += map(sentences.disagreement_warning, answer.disagreements)
    print_remarks(remarks)


def _recommended_trial(answer: "Answer", file: str, noun: str) -> "TrialRecord":
    """The one trial that a study recommends. If there is none, the error says why, and calls a trial a `noun`."""
    from botui.report import sentences

    if answer.recommended:
        return answer.recommended
    if answer.featured:
        picks = join_with_and([f"{pick.trial.id} ({sentences.featured_role(pick)})" for pick in answer.featured])
        raise BotuiError(
            f"With several objectives no one {noun} is best; choose with --trial, for instance among {picks}."
        )
    lack = "result that has every objective and keeps to the limits and requirements" if answer.state.done else "result"
    raise BotuiError(f"{file} has no {lack} yet, so there is nothing to recommend.")


def _outcomes_as_summarised(answer: "Answer", recommended: "TrialRecord") -> str:
    """The recommended trial's outcomes as the summary's headline gives them, or their averages if it has none."""
    from botui.report import sentences

    model = answer.model
    if model.state.objective and answer.assessment:
        _, outcomes, _ = sentences.full_headline(model, model.state.objective, answer.assessment)
        return outcomes
    return sentences.average_outcomes(model, recommended)


def _finished_trial(state: "State", trial_id: int, file: str, noun: str) -> "TrialRecord":
    """The trial that --trial names, which must have a result and not be ignored. An error calls it a `noun`."""
    if not (trial := state.trials.get(trial_id)):
        raise BotuiError(f"{file} has no {noun} {trial_id}.")
    if trial.state != "done" or trial.ignored:
        cause = "is ignored" if trial.ignored else f"has no result ({trial.state})"
        raise BotuiError(f"{noun.capitalize()} {trial_id} {cause}; choose another.")
    return trial


@click.command(cls=Verb, short_help="Predict the results of a setting.")
@study_argument
@click.argument("settings", nargs=-1, metavar="NAME=VALUE...")
@click.option("--json", "as_json", is_flag=True, help="Print each outcome's mean, low and high, as JSON.")
@tables.table_options
def predict(file: str, settings: tuple[str, ...], as_json: bool, **flags: Unpack[tables.TableFlags]) -> None:
    """Print what the model of FILE, a study or a table, expects a setting to give.

    Each outcome has its ±2σ band, and the requirements their chance of being met. Give a value for every parameter
    that applies. The options other than --json are for tables.

    \b
    Examples:
      botui predict train.botui.jsonl rate=0.01 solver=adam
      botui predict results.xlsx temp=70 time=4 --maximize yield
    """
    from botui.core.space.settings import as_columns
    from botui.core.space.spec import parse_pairs, parse_params
    from botui.report import sentences, summary

    texts = parse_pairs(settings)
    store, campaign = tables.open_study_or_table(file, flags, print_remarks)
    state = store.state
    params = campaign.parse_setting(texts) if campaign else parse_params(state.known_space, texts)
    answer = store.answer
    model = answer.model
    print_remarks(map(sentences.disagreement_warning, answer.disagreements))
    estimates = model.estimates(params)
    print_remarks(
        [
            *sentences.out_of_range_remark(state, params),
            *(summary.outcome_verdict(model, name) for name in state.outcomes),
        ]
    )
    chance_lines = []
    if require := state.definition.require:
        chances = model.feasibility_chance(as_columns(state.space, [params]))
        if chances is not None:
            chance_lines.append(
                f"The chance of meeting {join_with_and(require)} is {sentences.chance_as_percent(chances[0])}."
            )
    if as_json:
        print_remarks(chance_lines)
        click.echo(json.dumps({name: asdict(estimate) for name, estimate in estimates.items()}))
        return
    for line in [*(_estimate_line(state, name, estimate) for name, estimate in estimates.items()), *chance_lines]:
        print_result([line])


def _estimate_line(state: "State", metric: str, estimate: "Estimate") -> str:
    """One outcome's prediction with its ±2σ band. For an outcome that is pass or fail, these are chances of a pass."""
    from botui.core import words
    from botui.report import sentences

    if state.measurements(metric).is_pass_fail:
        mean = f"yes, with a chance of {sentences.chance_as_percent(estimate.mean)}"
        low, high = f"{estimate.low:.0%}", f"{estimate.high:.0%}"
    else:
        mean, low, high, _ = words.estimate(estimate.mean, estimate.low, estimate.high)
    return f"{metric}: {mean} (±2σ: {low} to {high})"


@click.command(cls=Verb, short_help="Print a study's trials as CSV.")
@study_argument
def export(file: str) -> None:
    """Print every trial of a study as CSV, which a spreadsheet opens and --from reads.

    \b
    Example:
      botui export tune.jsonl > trials.csv
    """
    from botui.study import Store
    from botui.tables import export as trials_as_csv

    text = trials_as_csv(Store.open(file).state)
    needs_mark = sys.platform == "win32" and not (text.isascii() or sys.stdout.isatty())  # for Excel to see UTF-8
    print_csv("\N{BYTE ORDER MARK}" + text if needs_mark else text)

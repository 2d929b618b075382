"""Reading finished trials' output again, so that all of a study's results are read by the same rules.

The rules change when the user answers a question, gives another `--result`, or makes an outcome of another metric. What
is left of a trial's output is its log, which may have been cut, and the transcript of a trial that raised a question.
"""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Command, Told
from botui.core.goals import WALLTIME, outcomes_of
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.run.metrics import logs
from botui.run.metrics.output import TRUNCATION_MARK, OutputReader, ReadingRules, best_step
from botui.study import CurveReporter, ImportedTable, ImportReport, Store, define_and_import, restated_event
from botui.study.running import RunControl


def redefine_and_reread(
    draft: Store, change: Change, sources: Sequence[ImportedTable], command: Command | None = None
) -> list[ImportReport]:
    """Define or revise a study that may have run a command, import some tables, and return what each table brought.

    A metric that becomes an outcome is first sought in the earlier trials' output, as `command` would seek it. That is
    the study's own command by default. Under `--result best`, new goals may also move each trial's best step.
    """
    old = draft.journal.read()
    if old and (command := command or old.command):
        revised = change.applied_to(old.definition)
        definition = replace(old.definition, objectives=revised.objectives or (), require=revised.require or ())
        if new_outcomes := outcomes_of(definition.objectives, definition.require).keys() - old.outcomes.keys():
            known = ReadingRules.of(old, command)
            _reread_metrics(draft, ReadingRules(definition, known.patterns, known.result, known.forms), new_outcomes)
    reports = define_and_import(draft, change, sources)
    if old and old.command and old.command.result == "best":
        before, now = ReadingRules.of(old, old.command), ReadingRules.of(draft.state, old.command)
        if before.best_step_outcome != now.best_step_outcome:
            _reduce_curves_again(draft, now)
    return reports


def reread_for_new_command(store: Store, old: Command | None) -> None:
    """Read the earlier trials again by the answers and the `--result` that the study's command has gained over `old`.

    Trials whose questions can now be answered get their results too.
    """
    command = store.state.command
    assert command
    if old and (answered := [metric for metric, form in command.answers.items() if old.answers.get(metric) != form]):
        _reread_metrics(store, ReadingRules.of(store.state, command), answered, has_new_answer=True)
    if old and (old.result or "last") != (command.result or "last"):
        _reduce_curves_again(store, ReadingRules.of(store.state, command))
    _resolve_questions(store, ReadingRules.of(store.state, command))


def _reread_metrics(store: Store, rules: ReadingRules, metrics: Collection[str], has_new_answer: bool = False) -> None:
    """Read some metrics anew in each finished trial that has no form recorded for them.

    With `has_new_answer`, they are also read anew in any other trial whose output the answer fits. Where only the end
    of a trial's output is left, that can give a last value but no best or mean. A last value that is missing from it
    stays as it was recorded.
    """
    for trial in _finished_command_trials(store.state):
        whole_output = _whole_output(store, trial)
        # The first line of an output's end may have been cut.
        told = _replay_text(rules, trial, whole_output or trial.output.partition("\n")[2])
        names = [name for name in metrics if name not in trial.forms]
        if has_new_answer:
            names += [name for name in metrics if name in told.metrics and (whole_output or name in rules.patterns)]
        if whole_output is None and rules.result in (None, "last"):
            names = [name for name in names if name in told.lines or name == WALLTIME]
        elif whole_output is None:
            told = replace(told, metrics={name: value for name, value in told.metrics.items() if name == WALLTIME})
        _replace_metrics(store, trial, told, names)


def _reduce_curves_again(store: Store, rules: ReadingRules) -> None:
    """Give each finished trial the last, best or mean value of its curves, as `rules.result` now asks.

    The values come from the trial's output, or else from its saved curve. Raises `BotuiError` if neither is complete.
    """
    state = store.state
    for trial in _finished_command_trials(state):
        metrics = [name for name in rules.printed_outcomes if name in trial.lines and name in trial.metrics]
        told = _replay_text(rules, trial, _whole_output(store, trial) or "")
        has_every_step = len(trial.steps) == max(trial.steps, default=0)  # a long curve is saved thinned
        if metrics == [rules.curve_metric] and not told.lines and has_every_step:
            (metric,) = metrics
            curve = np.array(trial.curve if state.has_curve(trial) else [trial.metrics[metric]])
            best = curve[best_step(state.outcomes[metric], curve)]
            value = float({"best": best, "mean": curve.mean(), "last": curve[-1]}[rules.result or "last"])
            told = restated_event(trial, metrics={metric: value} if np.isfinite(value) else {})
        if any(metric not in told.metrics for metric in metrics):
            cause = f"What is kept of trial {trial.id} does not give the {rules.result} of its curve"
            raise BotuiError(f"{cause}; give another --study with this --result.")
        _replace_metrics(store, trial, told, told.metrics.keys() - {WALLTIME})


def _resolve_questions(store: Store, rules: ReadingRules) -> None:
    """Give its result to each trial whose question `rules` can now answer.

    The result comes from the trial's transcript, or else from its log. If neither has it, the trial is to run again.
    """
    for trial in store.state.awaiting_line_choice:
        is_truncated = trial.transcript[0] == TRUNCATION_MARK
        reporter = CurveReporter(trial.id)
        output = replay_transcript(rules, trial, None if is_truncated else reporter)
        told = output.told(trial.id, trial.duration or 0.0)
        if told.transcript:  # its question is still open
            continue
        if told.failure == "no-metric" or (is_truncated and rules.result in ("best", "mean")):
            reporter = CurveReporter(trial.id)
            told = _replay_text(rules, trial, _whole_output(store, trial) or "", reporter)
        if told.failure == "no-metric":
            logging.getLogger("botui").warning("Trial %d runs again: what is kept of it lacks its result.", trial.id)
            RunControl(store).run_again([trial.id])
            continue
        other_metrics = {name: value for name, value in trial.metrics.items() if name not in rules.definition.outcomes}
        told = replace(
            told,
            metrics=other_metrics | told.metrics,
            units=trial.units | told.units,
            duration=trial.duration,
            exit_status=trial.exit_status,
            output=trial.output,
        )
        RunControl(store).amend(reporter.with_rest_of_curve(told))


def replay_transcript(rules: ReadingRules, trial: TrialRecord, reporter: CurveReporter | None = None) -> OutputReader:
    """Read the transcript of a trial that raised a question as if it were being printed. `reporter` gets the curve."""
    output = OutputReader(rules, (reporter or CurveReporter(trial.id)).extend)
    for line in trial.transcript:
        if line != TRUNCATION_MARK:
            output.feed(line[2:].encode() + b"\n", stdout=line[0] == "1")
    return output


def _replay_text(rules: ReadingRules, trial: TrialRecord, text: str, reporter: CurveReporter | None = None) -> Told:
    """Read some kept output of a trial, and return what it says. `reporter` gets the curve.

    The text has both streams in one, so the forms that it shows are not reliable, and are left out.
    """
    output = OutputReader(rules, (reporter or CurveReporter(trial.id)).extend)
    output.feed(text.encode() + b"\n", stdout=True)
    output.feed(b"", stdout=True)
    return replace(output.told(trial.id, trial.duration or 0.0), forms={})


def _replace_metrics(store: Store, trial: TrialRecord, told: Told, names: Collection[str]) -> None:
    """Amend a trial, so that the metrics in `names` are as `told` has them, or are gone if it lacks them.

    A result that was told by hand stands, and is known by having no unit. No trial is left without any metric.
    """
    replaced = {name for name in names if name in trial.units or name not in trial.metrics}
    old = {field: getattr(trial, field) for field in ("metrics", "units", "lines")}
    new = {}
    for field, by_metric in old.items():
        kept = {name: value for name, value in by_metric.items() if name not in replaced}
        new[field] = kept | {name: value for name, value in getattr(told, field).items() if name in replaced}
    if new["metrics"] and new != old:
        RunControl(store).amend(restated_event(trial, **new))


def _whole_output(store: Store, trial: TrialRecord) -> str | None:
    """Return all that a trial printed, or None if some of it has been cut."""
    return logs.whole_output(Path(store.journal.name), trial)


def _finished_command_trials(state: State) -> list[TrialRecord]:
    """Return the successful trials that a command has measured, ignored ones included."""
    return [trial for trial in state.trials.values() if trial.state == "done" and trial.exit_status is not None]

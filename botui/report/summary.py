"""What the command line prints of a study: the line for each trial, and how a run ends."""

import shlex
from pathlib import Path
from typing import Any

from botui.core import words
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.run.command import shell_line
from botui.study.analysis import Answer, Model, OutcomeModel, first_by_setting, gain_of
from botui.study.running import can_confirm, trial_total

MAX_AWAITED = 10  # pending trials that are shown with their settings


def line(state: State, trial: TrialRecord) -> str:
    """With the first result of each outcome comes the line that it was read from, so that a wrong one is noticed."""
    progress = state.ended if (total := trial_total(state)) is None else f"{state.ended}/{total}"
    parts = [f"[{progress}] trial {trial.id}", words.settings(state.space, trial.params)]
    if first := state.original_of(trial):
        parts.append(f"(repeats trial {first.id})")
    if trial.duration is not None:
        parts.append(words.duration(trial.duration))
    if trial.state == "failed":
        parts.append(str(trial.reason) if trial.transcript else f"failed, {trial.reason}")
    elif trial.state == "stopped":
        parts.append(f"stopped early{sentences.stop(trial)}")
    else:
        parts.append(sentences.measured(state, trial) + _mark(state, trial))
    sources = (sentences.source(name, text) for name, text in trial.lines.items() if _is_first(state, trial, name))
    return "\n  ".join(["  ".join(parts), *sources])


def best(answer: Answer, file: str = "FILE") -> list[str]:
    """The settings to use, or to choose from."""
    return _answer(answer, file) + _left_out(answer)


def conclusion(answer: Answer, file: str = "FILE") -> list[str]:
    """The settings to use, and how much they gain."""
    model, state, chosen = answer.model, answer.model.state, answer.assessment
    lines = _answer(answer, file)
    start = sentences.start(model)
    if chosen and state.objective:
        found = gain_of(model.of(state.objective.outcome.metric), chosen)
        lines += sentences.comparison(state.objective, found) if found.gain > 0 or not start else []
    lines += start
    lines += [f"Your starting settings failed: {trial.reason}." for trial in state.failed if trial.origin == "start"]
    if chosen and state.best and not answer.has_best_result:
        lines += [sentences.luckiest(state, state.best), *_settings(state, state.best, file)]
    if state.eligible and state.noisy is None:
        lines.append(_doubt(state, file))
    return lines + _left_out(answer)


def awaited(state: State) -> list[str]:
    """The trials that were asked for by hand, and have yet to be told."""
    trials = [trial for trial in state.pending if not (trial.runner or state.command)]
    shown, more = trials[:MAX_AWAITED], [trial.id for trial in trials[MAX_AWAITED:]]
    lines = [f"Trial {trial.id} is pending: {words.settings(state.space, trial.params)}" for trial in shown]
    return [*lines, f"Also pending: {words.listed('trial', more)}."] if more else lines


def explanation(answer: Answer) -> list[str]:
    """For each outcome, how much each parameter matters, and how far to trust its model."""
    model = answer.full_model
    return [line for metric in model.state.outcomes for line in (*importances(answer, metric), verdict(model, metric))]


def verdict(model: Model, metric: str) -> str:
    """With the outcome's name, if there are several."""
    return (f"For {metric}: " if len(model.state.outcomes) > 1 else "") + _verdict(model.of(metric))


def explained(model: Model) -> dict[str, Any]:
    """The same for JSON. The one objective's figures are at the top, and with other goals each outcome's are below."""
    state = model.state
    outcomes = {}
    for metric in state.outcomes:
        effects = model.of(metric).effects
        outcomes[metric] = {
            "importance": {name: effect.total for name, effect in effects.items()},
            "importance_range": {name: [effect.low, effect.high] for name, effect in effects.items()},
            "verdict": _verdict(model.of(metric)),
        }
    nothing = dict.fromkeys(["importance", "importance_range", "verdict"])
    top = outcomes[state.objective.outcome.metric] if state.objective else nothing
    return top if state.definition.is_plain else top | {"outcomes": outcomes}


def importances(answer: Answer, metric: str) -> list[str]:
    """Each parameter's, the greatest first, with its range and any remarks."""
    if not (effects := answer.full_model.of(metric).effects):
        return []
    caveats = sentences.caveats(answer, metric)
    shares = {name: sentences.share(effects[name]) for name in sorted(effects, key=lambda name: -effects[name].total)}
    width = max(map(len, shares.values()))
    names = {name: name.ljust(min(max(map(len, shares)), 24)) for name in shares}
    rows = (f"  {shares[name]:>{width}}  {names[name]}  {'; '.join(caveats[name])}".rstrip() for name in shares)
    return [f"Importance{f' for {metric}' if len(answer.state.outcomes) > 1 else ''} (total effect):", *rows]


def _verdict(model: OutcomeModel) -> str:
    if not model.exists:
        return "There are no results to fit a model to yet."
    return sentences.verdict(model.validation, stopped=len(model.state.stopped_early))


def _is_first(state: State, trial: TrialRecord, metric: str) -> bool:
    """Whether it is the only result so far that was read from a line."""
    return trial.state == "done" and not any(metric in each.lines for each in state.done if each.id != trial.id)


def _mark(state: State, trial: TrialRecord) -> str:
    """How a trial stands as it ends, by the results as they were measured."""
    if trial.state != "done":
        return ""
    notes = [sentences.misses(state, trial)] if state.unmet(trial) else []
    if not state.objectives and trial in state.feasible:
        notes.append("meets the requirements")
    if repeats := _repeats(state, trial):
        notes += repeats
    elif state.has_trade_off and trial in state.front:
        notes.append("on the front")
    elif state.objective and trial == state.best:
        notes.append("best")
    return f" ({'; '.join(notes)})" if notes else ""


def _repeats(state: State, trial: TrialRecord) -> list[str]:
    """What the trial's setting has given so far, in each outcome that varies."""
    notes = []
    for metric in state.outcomes:
        results = state.of(metric)
        if results.noisy and metric in trial.metrics and (replicates := results.replicates(trial)).count > 1:
            name = f"{metric}: " if len(state.outcomes) > 1 else ""
            notes.append(name + sentences.replicated(results, replicates))
    return notes


def _answer(answer: Answer, file: str) -> list[str]:
    model, state = answer.model, answer.model.state
    lines = sentences.standing(answer)
    if state.objective and (chosen := answer.assessment):
        heading, results, place = sentences.lead_in_full(model, state.objective, chosen)
        return [*lines, f"{heading}: {results}, {place}", *_settings(state, chosen.trial, file)]
    for headed, trial in sentences.front(answer):
        lines += [headed, *_settings(state, trial, file)]
    return lines + (_settings(state, answer.nearest_miss, file) if answer.nearest_miss else [])


def _left_out(answer: Answer) -> list[str]:
    remarks = sentences.forgone, sentences.passed_over, sentences.gaps, sentences.saved
    return [
        *map(sentences.disagreement, answer.disagreements),
        *(line for say in remarks for line in say(answer.state)),
    ]


def _doubt(state: State, file: str) -> str:
    """That it is not known whether results vary, and how to find out."""
    can_run = state.command and can_confirm(state)
    check = f"`botui confirm {shlex.quote(file)}` measures" if can_run else "to find out, measure"
    repeated = len(first_by_setting(state.done)) < len(state.done)
    known = "Only one setting has repeated exactly" if repeated else "No setting has been measured twice"
    return f"{known}, so results may vary; {check} the leaders again."


def _settings(state: State, trial: TrialRecord, file: str) -> list[str]:
    """A trial's settings, and the command line that reproduces it."""
    lines = [f"  {words.settings(state.space, trial.params)}"]
    if state.command:
        lines.append(f"  {shell_line(state.command, state.space, trial, Path(file))}")
    return lines + sentences.out_of_reach(state, trial.params)

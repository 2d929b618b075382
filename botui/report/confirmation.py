"""What is said of a confirmation, before it measures the leading settings again and afterwards."""

from pathlib import Path

from botui.core import words
from botui.core.space.settings import setting_key
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.report import sentences
from botui.run.command import shell_line
from botui.study.analysis import Confirmation, Contender, ContenderRole, Sample, first_by_setting
from botui.study.running import ConfirmationPlan

ROLE_PHRASES: dict[ContenderRole, str] = {
    "recommended": "the model's pick",
    "best": "the best measured",
    "start": "your starting settings",
    "runner-up": "a runner-up",
    "end": "an end of the front",
    "balanced": "the balanced choice",
    "roomiest": "the one with the most room",
}


def opening_lines(state: State, plan: ConfirmationPlan) -> list[str]:
    """The lines before a confirmation: what is about to be measured, and why any expected trial takes no part."""
    count = len(plan.contenders)
    settings = f"{count} settings again, in turns," if count > 1 else "1 setting again,"
    lines = [f"Measuring {settings} in {plan.total:,} trials."]
    for trial in plan.left_out:
        broken = state.definition.violated_constraints(trial.params)
        cause = f"breaks the limit {broken[0]!r}" if broken else "lies outside the present ranges, steps or options"
        lines.append(f"Trial {trial.id} takes no part, since it {cause}.")
    return lines


def closing_lines(state: State, plan: ConfirmationPlan, confirmation: Confirmation, file: str) -> list[str]:
    """The lines after a confirmation that has some result: each contender's figures, in order, and the verdict."""
    trial_count = len(plan.trials(state))
    if confirmation.exact:
        lines = [f"Results repeat exactly, so {trial_count:,} trials were enough."]
    else:
        lines = [f"By the {words.count(trial_count, 'new trial')} alone:"]
    for place, contender in enumerate(confirmation.contenders, 1):
        roles = " and ".join(ROLE_PHRASES[role] for role in contender.roles)
        notes = [*_result_notes(state, contender), _requirements_note(state, contender), _gap_note(contender)]
        lines.append(f"{place}. Trial {contender.trial}, {roles}")
        lines.append(f"   {words.assignments(state.space, contender.params)}")
        lines.append(f"   {'; '.join(filter(None, notes))}")
        if not state.objective:
            lines += _command_line(state, contender, file, indent="   ")
    lines += _verdict(state, confirmation, more="a larger -n")
    winner = confirmation.winner if state.objective else None
    return lines + _command_line(state, winner, file, indent="  ") if winner else lines


def latest_verdict(state: State) -> list[str]:
    """The verdict of the study's latest confirmation, from its trials alone. Empty if the search has gone on since."""
    latest = [trial for trial in state.trials.values() if trial.id >= state.confirmation_from]
    if not any(trial.state == "done" for trial in latest) or any(trial.origin != "confirm" for trial in latest):
        return []
    first_trials = first_by_setting([*state.eligible, *state.trials.values()])
    starts = {setting_key(trial.params) for trial in state.done if trial.origin == "start"}
    contenders = [
        Contender(trial.params, first_trials[key].id, roles=("start",) if key in starts else ())
        for key, trial in first_by_setting(latest).items()
    ]
    plan = ConfirmationPlan(contenders, first_id=state.confirmation_from, total=len(latest), left_out=[])
    measured = f"{words.count(len(contenders), 'setting')} measured again in {words.count(len(latest), 'trial')}."
    return [measured, *_verdict(state, plan.result(state), more="a longer confirmation")]


def _verdict(state: State, confirmation: Confirmation, more: str) -> list[str]:
    """The sentences on what a confirmation has shown. `more` names the way to a surer verdict."""
    if not state.objective:
        return _verdict_without_winner(state, confirmation)
    if not confirmation.winner:
        lack = "meets the requirements on average" if state.definition.require else "has a result"
        return [f"None wins, since none {lack}."]
    return [_sure_verdict(confirmation) if confirmation.sure else _unsure_verdict(confirmation, more)]


def _command_line(state: State, contender: Contender, file: str, indent: str) -> list[str]:
    """The command that runs a contender's setting, as one line, or none if the study has no command."""
    trial = state.trials.get(contender.trial)
    return [indent + shell_line(state.command, state.space, trial, Path(file))] if state.command and trial else []


def _result_notes(state: State, contender: Contender) -> list[str]:
    """Notes on a contender's mean and spread in each outcome, and on how many results and failures it had."""
    figures = [_mean_and_spread(state.measurements(metric), sample) for metric, sample in contender.outcomes.items()]
    counts = [sample.count for sample in contender.outcomes.values()] or [0]
    tally = words.count(max(counts), "result")
    if min(counts) < max(counts):
        tally = f"{min(counts):,} to {tally}"
    if contender.failures:
        tally += f", {words.count(contender.failures, 'failure')}"
    return [*figures, tally] if len(figures) > 1 else [", ".join([*figures, tally])]


def _mean_and_spread(results: Measurements, sample: Sample) -> str:
    """A sample of one outcome in words, such as "loss 0.3142, sd 0.012"."""
    mean = sentences.outcome_with_figure(results, words.outcome_value(results, sample.mean, 4 if sample.spread else 6))
    return f"{mean}, sd {words.number(sample.spread, 2)}" if sample.spread else mean


def _requirements_note(state: State, contender: Contender) -> str:
    """A note on how often a contender met the requirements, or "" if there are none or it has no results."""
    if not (state.definition.require and contender.outcomes):
        return ""
    if not (tries := contender.met + contender.missed):
        return "not known to meet the requirements"
    note = f"met the requirements in {contender.met:,} of {tries:,}"
    return f"{note}, but not on average" if contender.met and not contender.feasible else note


def _gap_note(contender: Contender) -> str:
    """A note on how far a feasible contender is behind the winner, or "" if that is not known."""
    if not (gap := contender.behind) or not contender.feasible:
        return ""
    if gap.low == gap.high:
        return f"behind by {words.number(gap.mean)}" if gap.mean else "level"
    mean, low, high, _ = words.estimate(gap.mean, gap.low, gap.high)
    return f"behind by {mean} (95%: {low} to {high})"


def _sure_verdict(confirmation: Confirmation) -> str:
    """The sentence that names the winner of a confirmation that is sure, and says on what grounds."""
    winner, *others = confirmation.contenders
    name = f"Trial {winner.trial}"
    if not others:
        return f"{name} had no rival."
    if not any(other.count for other in others):
        return f"{name} wins, since the others only failed."
    if not any(other.feasible for other in others):
        return f"{name} wins, since no other meets the requirements."
    if winner.met and not confirmation.exact:
        return f"{name} wins: it met the requirements every time, and each other is surely behind or never did."
    return f"{name} wins." if confirmation.exact else f"{name} wins, with 95% confidence."


def _unsure_verdict(confirmation: Confirmation, more: str) -> str:
    """The sentence that names the contender in the lead, and says why it is no sure winner."""
    winner, *others = confirmation.contenders
    name = f"Trial {winner.trial}"
    if winner.failures:
        tries = winner.count + winner.failures
        return f"{name} leads, but failed in {winner.failures:,} of its {tries:,} trials, so it is no sure winner."
    if winner.missed:
        tries = winner.met + winner.missed
        return f"{name} leads, but missed a requirement in {winner.missed:,} of {tries:,}, so it is no sure winner."

    unbeaten = [other for other in others if not other.beaten]
    rivals = words.numbered("trial", [other.trial for other in unbeaten])
    if all(other.count and not other.feasible for other in unbeaten):
        return f"{name} leads, since it meets the requirements on average, unlike {rivals}; {more} would tell more."
    if all(other.behind and other.behind.low == other.behind.high == 0 for other in unbeaten):
        return f"{name} ties with {rivals}."
    if not all(other.behind for other in unbeaten):
        return f"{name} leads, but there are too few results to compare it with {rivals}."
    at_most = words.number(max(-other.behind.low for other in unbeaten if other.behind), 2)
    verdict = f"Too close to call: trial {winner.trial} leads, but {rivals} may be better, by up to {at_most}."
    if starts := [other for other in others if "start" in other.roles]:
        beats_start = all(start.beaten for start in starts)
        verdict += f" {name} {'beats' if beats_start else 'is not shown to beat'} your starting settings."
    return f"{verdict} {more.capitalize()} would tell more."


def _verdict_without_winner(state: State, confirmation: Confirmation) -> list[str]:
    """Without one objective: which contenders meet the requirements by their new means, and which others dominate."""
    trials = {}
    for contender in sorted(confirmation.contenders, key=lambda contender: contender.trial):
        if means := {metric: sample.mean for metric, sample in contender.outcomes.items()}:
            trials[contender.trial] = TrialRecord(contender.trial, contender.params, state="done", metrics=means)
    by_means = State(state.definition, trials)
    lines = []
    if state.definition.require:
        lines.append(f"On average, the requirements are met by {_trials_or_none(by_means.feasible)}.")
    if state.has_trade_off and len(by_means.eligible) > 1:
        if dominated := [trial for trial in by_means.eligible if trial not in by_means.front]:
            lines.append(f"By their means, another of these beats {_trials_or_none(dominated)}.")
        else:
            lines.append("By their means, none of these beats another outright.")
    return lines


def _trials_or_none(trials: list[TrialRecord]) -> str:
    """Some trials by their ids, such as "trials 4, 9", or the word "none"."""
    return words.numbered("trial", sorted(trial.id for trial in trials)) if trials else "none"

"""What `botui confirm` prints."""

from pathlib import Path

from botui.core import words
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.report import sentences
from botui.run.command import shell_line
from botui.study.analysis import Confirmation, Contender, ContenderRole, Sample
from botui.study.running import ConfirmationPlan

ROLES: dict[ContenderRole, str] = {
    "recommended": "the model's pick",
    "best": "the best measured",
    "start": "your starting settings",
    "runner-up": "a runner-up",
    "end": "an end of the front",
    "balanced": "the balanced choice",
    "roomiest": "the one with the most room",
}


def opening(state: State, contest: ConfirmationPlan) -> list[str]:
    settings = f"{len(contest.contenders)} settings again, in turns," if contest.contenders[1:] else "1 setting again,"
    lines = [f"Measuring {settings} in {contest.total:,} trials."]
    for trial in contest.left_out:
        broken = state.definition.violated_constraints(trial.params)
        cause = f"breaks the limit {broken[0]!r}" if broken else "lies outside the present ranges, steps or options"
        lines.append(f"Trial {trial.id} takes no part, since it {cause}.")
    return lines


def closing(state: State, contest: ConfirmationPlan, found: Confirmation, file: str) -> list[str]:
    """The standings, and the verdict. There must be a result."""
    made = len(contest.trials(state))
    if found.exact:
        lines = [f"Results repeat exactly, so {made:,} trials were enough."]
    else:
        lines = [f"By the {words.count(made, 'new trial')} alone:"]
    for place, each in enumerate(found.contenders, 1):
        lines.append(f"{place}. Trial {each.trial}, {' and '.join(ROLES[role] for role in each.roles)}")
        lines.append(f"   {words.settings(state.space, each.params)}")
        remarks = [*_results(state, each), _record(state, each), _behind(each)]
        lines.append(f"   {'; '.join(filter(None, remarks))}")
        lines += [] if state.objective else _command(state, each, file, "   ")
    if not state.objective:
        return [*lines, *_without_winner(state, found)]
    if not found.winner:
        lack = "meets the requirements on average" if state.definition.require else "has a result"
        return [*lines, f"None wins, since none {lack}."]
    return [*lines, _verdict(found), *_command(state, found.winner, file, "  ")]


def _command(state: State, contender: Contender, file: str, indent: str) -> list[str]:
    trial = state.trials.get(contender.trial)
    return [indent + shell_line(state.command, state.space, trial, Path(file))] if state.command and trial else []


def _results(state: State, contender: Contender) -> list[str]:
    """Each outcome's mean and spread, and how many results and failures there were."""
    parts = [_sample(state.of(metric), sample) for metric, sample in contender.outcomes.items()]
    counts = sorted({sample.count for sample in contender.outcomes.values()}) or [0]
    tally = (f"{counts[0]:,} to " if counts[1:] else "") + words.count(counts[-1], "result")
    tally += f", {words.count(contender.failures, 'failure')}" if contender.failures else ""
    return [*parts, tally] if parts[1:] else [", ".join([*parts, tally])]


def _sample(results: Measurements, sample: Sample) -> str:
    mean = sentences.named(results, words.amount(results, sample.mean, 4 if sample.spread else 6))
    return f"{mean}, sd {words.number(sample.spread, 2)}" if sample.spread else mean


def _record(state: State, contender: Contender) -> str:
    """How it did by the requirements."""
    if not (state.definition.require and contender.outcomes):
        return ""
    if not (tries := contender.met + contender.missed):
        return "not known to meet the requirements"
    record = f"met the requirements in {contender.met:,} of {tries:,}"
    return f"{record}, but not on average" if contender.met and not contender.feasible else record


def _without_winner(state: State, found: Confirmation) -> list[str]:
    """Which settings meet the requirements by their new means, and which of those are still on the front."""
    means = {
        each.trial: TrialRecord(
            each.trial, each.params, "done", {name: own.mean for name, own in each.outcomes.items()}
        )
        for each in found.contenders
        if each.outcomes
    }
    fresh = State(state.definition, dict(sorted(means.items())))
    lines = []
    if state.definition.require:
        lines.append(f"On average, the requirements are met by {_trials(fresh.feasible)}.")
    if state.has_trade_off and fresh.eligible[1:]:
        beaten = [trial for trial in fresh.eligible if trial not in fresh.front]
        verdict = f"another of these beats {_trials(beaten)}" if beaten else "none of these beats another outright"
        lines.append(f"By their means, {verdict}.")
    return lines


def _trials(trials: list[TrialRecord]) -> str:
    return words.listed("trial", sorted(trial.id for trial in trials)) if trials else "none"


def _behind(contender: Contender) -> str:
    if not (gap := contender.behind) or not contender.feasible:
        return ""
    if gap.low == gap.high:
        return f"behind by {words.number(gap.mean)}" if gap.mean else "level"
    mean, low, high, _ = words.estimate(gap.mean, gap.low, gap.high)
    return f"behind by {mean} (95%: {low} to {high})"


def _verdict(found: Confirmation) -> str:
    winner, *others = found.contenders
    name = f"Trial {winner.trial}"
    close = [each for each in others if not each.beaten]
    if found.sure:
        if not others:
            return f"{name} had no rival."
        if not any(each.count for each in others):
            return f"{name} wins, since the others only failed."
        if not any(each.feasible for each in others):
            return f"{name} wins, since no other meets the requirements."
        if winner.met and not found.exact:
            return f"{name} wins: it met the requirements every time, and each other is surely behind or never did."
        return f"{name} wins." if found.exact else f"{name} wins, with 95% confidence."
    if winner.failures:
        tries = winner.count + winner.failures
        return f"{name} leads, but failed in {winner.failures:,} of its {tries:,} trials, so it is no sure winner."
    if winner.missed:
        tries = winner.met + winner.missed
        return f"{name} leads, but missed a requirement in {winner.missed:,} of {tries:,}, so it is no sure winner."
    rivals = words.listed("trial", [each.trial for each in close])
    if not any(each.feasible or not each.count for each in close):
        return (
            f"{name} leads, since it meets the requirements on average, unlike {rivals}; a larger -n would tell more."
        )
    if all(each.behind and each.behind.low == each.behind.high == 0 for each in close):
        return f"{name} ties with {rivals}."
    if not all(each.behind for each in close):
        return f"{name} leads, but there are too few results to compare it with {rivals}."
    at_worst = words.number(max(-each.behind.low for each in close if each.behind), 2)
    verdict = f"Too close to call: trial {winner.trial} leads, but {rivals} may be better, by up to {at_worst}."
    if starts := [each for each in others if "start" in each.roles]:
        beaten = all(each.beaten for each in starts)
        verdict += f" {name} {'beats' if beaten else 'is not shown to beat'} your starting settings."
    return f"{verdict} A larger -n would tell more."

"""What `botui confirm` prints."""

import shlex

from botui.core import words
from botui.core.state import State
from botui.run.command import fill
from botui.study.comparison import Confirmation, Contender, Role
from botui.study.contest import Contest

ROLES: dict[Role, str] = {
    "recommended": "the model's pick",
    "best": "the best measured",
    "start": "your starting settings",
    "runner-up": "a runner-up",
}


def opening(state: State, contest: Contest) -> list[str]:
    lines = [f"Measuring {len(contest.contenders)} settings again, in turns, in {contest.total:,} trials."]
    for trial in contest.left_out:
        broken = state.definition.broken_by(trial.params)
        cause = f"breaks the limit {broken[0]!r}" if broken else "lies outside the present ranges or options"
        lines.append(f"Trial {trial.id} takes no part, since it {cause}.")
    return lines


def closing(state: State, contest: Contest, found: Confirmation) -> list[str]:
    """The standings, and the verdict. There must be a winner."""
    made = len(contest.trials(state))
    if found.exact:
        lines = [f"Results repeat exactly, so {made:,} trials were enough."]
    else:
        lines = [f"By the {words.count(made, 'new trial')} alone:"]
    for place, each in enumerate(found.contenders, 1):
        lines.append(f"{place}. Trial {each.trial}, {' and '.join(ROLES[role] for role in each.roles)}")
        lines.append(f"   {words.settings(state.space, each.params)}")
        lines.append(f"   {'; '.join(filter(None, [_results(state, each), _behind(each, found.exact)]))}")
    lines.append(_verdict(found))
    if state.command and (trial := state.trials.get(found.contenders[0].trial)):
        lines.append(f"  {shlex.join(fill(state.command.argv, state.space, trial))}")
    return lines


def _results(state: State, contender: Contender) -> str:
    parts = []
    if contender.mean is not None:
        mean = words.measure(state, contender.mean, 4 if contender.spread else 6)
        parts.append(f"{state.first.metric} {mean}")
        parts += [f"sd {words.number(contender.spread, 2)}"] if contender.spread else []
    parts.append(words.count(contender.count, "result"))
    parts += [words.count(contender.failures, "failure")] if contender.failures else []
    return ", ".join(parts)


def _behind(contender: Contender, exact: bool) -> str:
    if not (gap := contender.behind):
        return ""
    if exact:
        return f"behind by {words.number(gap.mean)}" if gap.mean else "level"
    mean, low, high, _ = words.estimate(gap.mean, gap.low, gap.high)
    return f"behind by {mean} (95%: {low} to {high})"


def _verdict(found: Confirmation) -> str:
    winner, *others = found.contenders
    name, close = f"Trial {winner.trial}", [each for each in others if not each.beaten]
    if found.sure:
        if not any(each.count for each in others):
            return f"{name} wins, since the others only failed."
        return f"{name} wins." if found.exact else f"{name} wins, with 95% confidence."
    if winner.failures:
        tries = winner.count + winner.failures
        return f"{name} leads, but failed in {winner.failures:,} of its {tries:,} trials, so it is no sure winner."
    rivals = words.listed("trial", [each.trial for each in close])
    if found.exact:
        return f"{name} ties with {rivals}."
    if not all(each.behind for each in close):
        return f"{name} leads, but there are too few results to compare it with {rivals}."
    at_worst = words.number(max(-each.behind.low for each in close if each.behind), 2)
    verdict = f"Too close to call: trial {winner.trial} leads, but {rivals} may be better, by up to {at_worst}."
    if starts := [each for each in others if "start" in each.roles]:
        beaten = all(each.beaten for each in starts)
        verdict += f" {name} {'beats' if beaten else 'is not shown to beat'} your starting settings."
    return f"{verdict} A larger -n would tell more."

"""A study in words, the same on the command line and on the screen. The numbers and decisions come from elsewhere."""

import numpy as np

from botui.core import words
from botui.core.replicates import Replicates
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine.sensitivity import Effect
from botui.engine.validation import FEWEST, Grade, Validation
from botui.study.findings import NEGLIGIBLE, Conclusion, Lead, Outlook, hardly_tried, hints
from botui.study.imports import Changes
from botui.study.model import Model

TRUST: dict[Grade, str] = {
    "poor": "The model cannot predict these results yet, so take its proposals as exploration",
    "rough": "The model has the trend but not the detail",
    "overconfident": "The model predicts well, but is too sure of itself",
    "good": "The model predicts well",
}
MOST_CORRECTIONS = 10  # that are told one by one


def counts(state: State) -> str:
    kinds = {"done": state.done, "failed": state.failed, "pending": state.pending}
    kinds["ignored"] = [trial for trial in state.trials.values() if trial.ignored]
    total = words.count(len(state.trials), "trial")
    parts = [f"{len(trials):,} {kind}" for kind, trials in kinds.items() if trials]
    return f"{total}: {', '.join(parts)}" if parts else total


def measured(state: State, trial: Trial) -> str:
    return f"{state.objective.metric} {words.result(state, trial)}"


def lead(state: State, found: Lead) -> tuple[str, str, list[str]]:
    """The setting to lead with: a heading, its result in a few characters, and short notes on that result.

    Such as ("Best", "0.9666", []), or ("Recommended", "about 81", ["±2σ: 72 to 89", "3 results, mean 81, sd 1"]).
    """
    if not found.estimate:
        return (
            "Best",
            words.result(state, found.trial),
            [replicated(state, found.replicates)] * (found.replicates.count > 1),
        )
    mean, low, high, _ = words.estimate(found.estimate.mean, found.estimate.low, found.estimate.high)
    return "Recommended", f"about {mean}", [f"±2σ: {low} to {high}", replicated(state, found.replicates)]


def replicated(state: State, replicates: Replicates) -> str:
    """What one setting has given."""
    if replicates.count == 1:
        return f"1 result, {words.measure(state, replicates.mean)}"
    if not replicates.differ:
        return f"{replicates.count:,} equal results"
    mean, spread = words.measure(state, replicates.mean), words.number(replicates.spread, 2)
    return f"{replicates.count:,} results, mean {mean}, sd {spread}"


def share(effect: Effect) -> str:
    """An importance with its range, or the range alone if too little is known."""
    span = f"{100 * effect.low:.0f} to {effect.high:.0%}"
    return span if effect.vague else f"{effect.total:.0%} ({span})"


def caveats(model: Model) -> dict[str, list[str]]:
    """Short remarks beside each parameter's importance, the weightiest first."""
    ends, found = hints(model), {}
    for name, effect in model.effects.items():
        found[name] = [f"may do better past the {ends[name]} end"] if name in ends else []
        found[name] += _hardly_tried(model.state, name) + ["too little is known"] * effect.vague
    return found


def importances(model: Model) -> str:
    """How to read them, or why there are none."""
    if not model.effects:
        return f"Importances need {FEWEST} results that are not all the same."
    meaning = "Each one's share of the variance over the whole ranges, interactions included"
    if model.validation.grade == "good":
        return f"{meaning}."
    return f"{meaning}. The model is not sure of these, so quote the ranges."


def _hardly_tried(state: State, name: str) -> list[str]:
    counts = hardly_tried(state, name)
    if len(counts) > 2:
        return [f"{len(counts):,} options: {words.count(max(counts.values()), 'trial')} or fewer"]
    spelt = {words.setting(state.space, name, option): count for option, count in counts.items()}
    return [f"{option}: only {words.count(n, 'trial')}" if n else f"{option}: no result" for option, n in spelt.items()]


def verdict(check: Validation) -> str:
    count = len(check.results)
    if check.grade == "too early":
        return f"Too early to judge the model: it has {words.count(count, 'result')} and needs {FEWEST}."
    if check.grade == "constant":
        return "Every result is the same, so there is nothing for the model to predict yet."
    typical, worst = (float(f"{miss:.2g}") for miss in (np.median(check.misses), check.misses.max()))
    outliers = f" The model leaves out {words.count(check.outliers, 'outlier')}." if check.outliers else ""
    return (
        f"{TRUST[check.grade]}: left out in turn, {check.inside.sum():,} of {count:,} results fall inside their ±2σ "
        f"band, and a typical prediction is off by {typical:g} (the worst by {worst:g}).{outliers}"
    )


def why(state: State, trial: Trial) -> str:
    """Why a trial was, or will be, tried."""
    expected, is_lesson = trial.why, state.definition.strategy is not None
    if trial.origin == "start":
        return "These are your present settings, not proposed by the model."
    if trial.origin == "added" and is_lesson:
        return "This input was set by the lesson or by you, not by the model."
    if trial.origin == "added":
        return "This experiment was entered, not proposed by the model."
    if not expected:
        return "It is too early to lean on a model, so the search spreads out."
    place = f"at {words.settings(state.space, trial.params, 3)}" if len(trial.params) == 1 else "there"
    figures = expected.mean, expected.best, expected.low if state.objective.sign > 0 else expected.high
    mean, best, hope = (words.measure(state, each, 3 if is_lesson else 4) for each in figures)
    if expected.winner == "mean":
        return f"The mean won: {place} the model expects {mean}, perhaps even {hope}, against its best of {best}."
    within_reach = expected.low <= expected.best <= expected.high
    reach = f"but 2σ reaches {hope}" if within_reach else f"and 2σ reaches only {hope}: a long shot"
    return f"Uncertainty won: {place} the model expects {mean}, against its best of {best}, {reach}."


def outlook(found: Outlook | None) -> str:
    if not found:
        return "It is too early to say how much there is to gain."
    expectation = f"The model expects the next trial to gain {words.number(found.expected, 2)}"
    if not found.made:
        return f"{expectation}; nothing has been gained so far."
    if found.negligible:
        share, advice = f"under {NEGLIGIBLE:.1%}", "a fair moment to stop, if the Fit view trusts the model"
    else:
        share, advice = f"{found.expected / found.made:.1%}", "worth going on"
    return f"{expectation}, {share} of the gain since the first few: {advice}."


def comparison(state: State, found: Conclusion) -> list[str]:
    """How the chosen settings do beside the user's own, or the median trial. Empty if that would say nothing."""
    is_start = found.reference.origin == "start"
    name = "your starting settings" if is_start else "the median trial"
    reference = f"{name}, at {words.result(state, found.reference)}"
    if found.gain <= 0:
        if found.noisy:
            return [f"That is no better than {reference}: any gain is within the noise."]
        return [f"That is no better than {reference}."] if is_start else []
    gain = words.number(found.gain)
    if baseline := abs(state.result(found.reference)):
        gain += f" ({words.number(100 * found.gain / baseline, 3)}%)"
    if found.sure:
        return [f"That is {gain} better than {reference}."]
    condition = "" if found.noisy else " if results vary from run to run"
    return [f"That is {gain} better than {reference}, but the gain is within the noise{condition}."]


def out_of_reach(state: State, params: Params) -> list[str]:
    """A remark on settings that the search would not propose, if these are such."""
    if broken := state.definition.broken_by(params):
        return [f"These settings break the limit {broken[0]!r}."]
    return [] if state.definition.in_ranges(params) else ["These settings lie outside the present ranges or options."]


def passed_over(state: State, noun: str = "trial") -> list[str]:
    """A remark on a better result than `best` that breaks a limit, if there is one."""
    if not (trial := state.passed_over):
        return []
    result, limit = f"{measured(state, trial)}, in {noun} {trial.id}", state.definition.broken_by(trial.params)[0]
    if state.best:
        return [f"A better result, {result}, does not count, since it breaks the limit {limit!r}."]
    return [f"No result obeys the limits yet: the top one, {result}, breaks {limit!r}."]


def imported(state: State, changes: Changes) -> list[str]:
    """What a table did to a study, given the state after it."""
    kinds = {
        "added": len(changes.added),
        "corrected": len(changes.corrected),
        "in the study already": len(changes.known),
    }
    tally = [f"{words.count(rows, 'row')} {kind}" for kind, rows in kinds.items() if rows]
    lines = [f"{', '.join(tally) or 'no rows'}."]
    if rows := [row.number for row in changes.replicates]:
        lines.append(f"added as replicates, beside earlier results of the same settings: {words.listed('row', rows)}.")
    if rows := [row.number for row in changes.outdated]:
        lines.append(f"changed in the study since, which stands: {words.listed('row', rows)}.")
    for row, before in changes.corrected[:MOST_CORRECTIONS]:
        lines.append(f"row {row.number} corrects trial {before.id}: {_differences(state, before)}.")
    if more := [trial.id for _, trial in changes.corrected[MOST_CORRECTIONS:]]:
        lines.append(f"corrected likewise: {words.listed('trial', more)}.")
    if changes.gone:
        lines.append(f"no longer in the table, so now ignored: {words.listed('trial', [t.id for t in changes.gone])}.")
    return [f"{changes.source.name}: {line}" for line in lines]


def _differences(state: State, before: Trial) -> str:
    def facts(trial: Trial) -> dict[str, str]:
        shown = {name: f"{value:.12g}" for name, value in trial.metrics.items()}
        if trial.state != "done":
            shown[state.objective.metric] = trial.state
        return shown | {"it": "ignored" if trial.ignored else "counted"}

    old, new = facts(before), facts(state.trials[before.id])
    return ", ".join(
        f"{name} was {old.get(name, 'missing')} and is {now}" for name, now in new.items() if old.get(name) != now
    )

"""How a study stands: its trials, the setting to use, and what that gains."""

from pathlib import Path

from botui.core import words
from botui.core.space.settings import Params, in_ranges
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.report.sentences.results import about, measured, misses, off_target, place, rated, replicated
from botui.study.analysis import Assessment, Disagreement, Gain, Model


def counts(state: State) -> str:
    kinds = {"done": state.done, "stopped early": state.stopped_early, "failed": state.failed, "pending": state.pending}
    kinds["ignored"] = [trial for trial in state.trials.values() if trial.ignored]
    total = words.count(len(state.trials), "trial")
    parts = [f"{len(trials):,} {kind}" for kind, trials in kinds.items() if trials]
    return f"{total}: {', '.join(parts)}" if parts else total


def lead(objective: Measurements, found: Assessment) -> tuple[str, str, list[str]]:
    """The setting to lead with: a heading, its result in a few characters, and short notes on that result.

    Such as ("Best", "0.9666", []), or ("Recommended", "about 81", ["±2σ: 72 to 89", "3 results, mean 81, sd 1"]).
    """
    value = _value(objective, found)
    notes = off_target(objective, float(value.removeprefix("about "))) if value[-1].isdigit() else []
    if found.estimate:
        _, low, high, _ = words.estimate(found.estimate.mean, found.estimate.low, found.estimate.high)
        return "Recommended", value, [*notes, f"±2σ: {low} to {high}", replicated(objective, found.replicates)]
    notes += [replicated(objective, found.replicates)] if found.replicates.count > 1 else []
    return "Best", value, [*notes, "results vary, so it may be luck"] if objective.noisy else notes


def lead_in_full(model: Model, objective: Measurements, found: Assessment, noun: str = "trial") -> tuple[str, str, str]:
    """Its heading, all its outcomes, and where it was measured."""
    metric, (heading, value, notes) = objective.outcome.metric, lead(objective, found)
    result = f"{metric} {value} ({'; '.join(notes)})" if notes else f"{metric} {value}"
    results = ", ".join(filter(None, [result, rated(model, found.trial, but=metric)]))
    return heading, results, place(model, found.trial, [trial.id for trial in found.replicates.trials], noun)


def luckiest(state: State, trial: TrialRecord, noun: str = "trial") -> str:
    """The best single result in the one objective, where results vary and another setting leads."""
    assert state.objective
    replicates = state.objective.replicates(trial)
    aside = f" (one of {replicated(state.objective, replicates)})" if replicates.count > 1 else ""
    doubt = ", perhaps by luck" if replicates.differ or replicates.count == 1 or state.definition.require else ""
    return f"Best single result{doubt}: {measured(state, trial)}{aside}, in {noun} {trial.id}"


def comparison(objective: Measurements, found: Gain) -> list[str]:
    """How the lead does beside the user's own settings, or the median trial. Empty if that would say nothing."""
    is_start, noisy = found.reference.trial.origin == "start", objective.noisy
    reference = f"{'your starting settings' if is_start else _median(found)}, at {_value(objective, found.reference)}"
    if noisy and not found.sure:
        return [f"That may be no better than {reference}: any gain is within the noise."]
    if found.gain <= 0:
        return [f"That is no better than {reference}."] if is_start else []
    gain = words.number(found.gain, 2 if noisy else 4)
    if objective.outcome.target is not None:
        gain += " nearer the target"
    elif baseline := abs(found.reference.value):
        gain += f" ({words.number(100 * found.gain / baseline, 2 if noisy else 3)}%) better"
    else:
        gain += " better"
    if noisy:
        return [f"By the model's estimates, that is {gain} than {reference}."]
    return [f"{'That' if found.sure else 'As measured, that'} is {gain} than {reference}."]


def _median(found: Gain) -> str:
    if found.among_feasible:
        return "the median feasible trial"
    return "the median finished trial" if found.among_finished else "the median trial"


def out_of_reach(state: State, params: Params) -> list[str]:
    """A remark on settings that the search would not propose, if these are such."""
    if broken := state.definition.violated_constraints(params, measured=True):
        return [f"These settings break the limit {broken[0]!r}."]
    return [] if in_ranges(state.space, params) else ["These settings lie outside the present ranges or options."]


def disagreement(found: Disagreement) -> str:
    side = "higher" if found.gap > 0 else "lower"
    return (
        f"The results from {Path(found.table).name} disagree with this study's own: at like settings, "
        f"{found.metric} is about {words.number(abs(found.gap), 2)} {side} here. So the recommendation and predictions "
        "leave them out. They still steer the search; for a search without them, start a new study."
    )


def passed_over(state: State, noun: str = "trial") -> list[str]:
    """A remark on a better result than `best` that breaks a limit, if there is one."""
    if not (trial := state.passed_over):
        return []
    result, limit = (
        f"{measured(state, trial)}, in {noun} {trial.id}",
        state.definition.violated_constraints(trial.params, measured=True)[0],
    )
    if state.best:
        return [f"A better result, {result}, does not count, since it breaks the limit {limit!r}."]
    if state.definition.results_obey_constraints([each.params for each in state.done]).any():
        return [f"The top result, {result}, does not count, since it breaks the limit {limit!r}."]
    return [f"No result obeys the limits yet: the top one, {result}, breaks {limit!r}."]


def forgone(state: State, noun: str = "trial") -> list[str]:
    """A remark on the top result in the one objective, if only a requirement keeps it from being `best`."""
    if not (state.objective and state.best and state.definition.require):
        return []
    top = state.objective.best_of(
        state.definition.results_obey_constraints([trial.params for trial in state.objective.trials])
    )
    if not top or state.losses([top]) >= state.losses([state.best]):
        return []
    return [f"A better result, {measured(state, top)}, in {noun} {top.id}, {misses(state, top)}."]


def _value(objective: Measurements, found: Assessment) -> str:
    return about(found.estimate) if found.estimate else words.result(objective, found.value)

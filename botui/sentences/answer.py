"""How a study stands: its trials, the setting to use, and what that gains."""

from botui.core import words
from botui.core.replicates import Replicates
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.findings import Comparison, Lead


def counts(state: State) -> str:
    kinds = {"done": state.done, "failed": state.failed, "pending": state.pending}
    kinds["ignored"] = [trial for trial in state.trials.values() if trial.ignored]
    total = words.count(len(state.trials), "trial")
    parts = [f"{len(trials):,} {kind}" for kind, trials in kinds.items() if trials]
    return f"{total}: {', '.join(parts)}" if parts else total


def measured(state: State, trial: Trial) -> str:
    return f"{state.first.metric} {words.result(state, trial)}"


def lead(state: State, found: Lead) -> tuple[str, str, list[str]]:
    """The setting to lead with: a heading, its result in a few characters, and short notes on that result.

    Such as ("Best", "0.9666", []), or ("Recommended", "about 81", ["±2σ: 72 to 89", "3 results, mean 81, sd 1"]).
    """
    if found.estimate:
        _, low, high, _ = words.estimate(found.estimate.mean, found.estimate.low, found.estimate.high)
        return "Recommended", _value(state, found), [f"±2σ: {low} to {high}", replicated(state, found.replicates)]
    notes = [replicated(state, found.replicates)] if found.replicates.count > 1 else []
    return "Best", _value(state, found), [*notes, "results vary, so it may be luck"] if state.noisy else notes


def replicated(state: State, replicates: Replicates) -> str:
    """What one setting has given."""
    if replicates.count == 1:
        return f"1 result, {words.measure(state, replicates.mean)}"
    if not replicates.differ:
        return f"{replicates.count:,} equal results"
    mean, spread = words.measure(state, replicates.mean), words.number(replicates.spread, 2)
    return f"{replicates.count:,} results, mean {mean}, sd {spread}"


def luckiest(state: State, trial: Trial, noun: str = "trial") -> str:
    """The best single result, where results vary and another setting leads."""
    replicates = state.replicates(trial)
    aside = f" (one of {replicated(state, replicates)})" if replicates.count > 1 else ""
    doubt = ", perhaps by luck" if replicates.differ or replicates.count == 1 else ""
    return f"Best single result{doubt}: {measured(state, trial)}{aside}, in {noun} {trial.id}"


def comparison(state: State, found: Comparison) -> list[str]:
    """How the lead does beside the user's own settings, or the median trial. Empty if that would say nothing."""
    is_start = found.reference.trial.origin == "start"
    reference = f"{'your starting settings' if is_start else 'the median trial'}, at {_value(state, found.reference)}"
    if state.noisy and not found.sure:
        return [f"That may be no better than {reference}: any gain is within the noise."]
    if found.gain <= 0:
        return [f"That is no better than {reference}."] if is_start else []
    gain = words.number(found.gain, 2 if state.noisy else 4)
    if baseline := abs(found.reference.value):
        gain += f" ({words.number(100 * found.gain / baseline, 2 if state.noisy else 3)}%)"
    if state.noisy:
        return [f"By the model's estimates, that is {gain} better than {reference}."]
    return [f"{'That' if found.sure else 'As measured, that'} is {gain} better than {reference}."]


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


def _value(state: State, found: Lead) -> str:
    if not found.estimate:
        return words.measure(state, found.value, 6)
    return f"about {words.estimate(found.estimate.mean, found.estimate.low, found.estimate.high)[0]}"

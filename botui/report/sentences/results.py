"""A trial's results in words: as measured, as rated, and beside those of another."""

from collections.abc import Sequence

from botui.core import words
from botui.core.errors import series
from botui.core.goals import Outcome
from botui.core.space.settings import as_columns, key_of
from botui.core.state import State
from botui.core.trials import Measurements, Replicates, TrialRecord
from botui.engine.model.surrogate import Estimate
from botui.study.analysis import Model, first_by_setting, goes_by_estimates, step_gains, surely_meets


def measured(state: State, trial: TrialRecord) -> str:
    """Every outcome, such as "yield 71, viscosity 297 (3 below the target), cost missing"."""
    return ", ".join(named(state.of(metric), words.outcome(state.of(metric), trial)) for metric in state.outcomes)


def rated(model: Model, trial: TrialRecord, but: str | None = None) -> str:
    """The same of a trial's setting. An outcome that varies is "about" its estimate, or else its mean."""
    own, parts = first_by_setting(model.denoised.done)[key_of(trial.params)], []
    for metric in (each for each in model.state.outcomes if each != but):
        results, figure = model.state.of(metric), words.outcome(model.denoised.of(metric), own)
        if goes_by_estimates(results) and metric in own.metrics:
            value, band = own.metrics[metric], model.of(metric).estimate(trial.params)
            figure = about(Estimate(value, value - (band.mean - band.low), value + (band.high - band.mean)))
        parts.append(named(results, figure))
    return ", ".join(parts)


def about(estimate: Estimate) -> str:
    return f"about {words.estimate(estimate.mean, estimate.low, estimate.high)[0]}"


def off_target(results: Measurements, value: float) -> list[str]:
    """How far a value lies from the outcome's target, if it has one."""
    if (target := results.outcome.target) is None:
        return []
    side = "above" if value > target else "below"
    return ["on target" if value == target else f"{words.number(abs(value - target))} {side} the target"]


def replicated(results: Measurements, replicates: Replicates) -> str:
    """What one setting has given."""
    if results.is_pass_fail:
        return f"yes in {replicates.results.sum():,.0f} of {words.count(replicates.count, 'result')}"
    if replicates.count == 1:
        return f"1 result, {words.amount(results, replicates.mean)}"
    if not replicates.differ:
        return f"{replicates.count:,} equal results"
    mean, spread = words.amount(results, replicates.mean), words.number(replicates.spread, 2)
    return f"{replicates.count:,} results, mean {mean}, sd {spread}"


def misses(state: State, trial: TrialRecord) -> str:
    """What keeps a trial that is done from meeting the requirements, such as "misses purity >= 98"; or nothing."""
    if unmet := state.unmet(trial):
        return f"misses {series([each.text for each in unmet])}"
    gaps = [metric for metric, each in state.outcomes.items() if each.requirements and metric not in trial.metrics]
    return f"lacks {series(gaps)}" if gaps else ""


def place(model: Model, trial: TrialRecord, ids: Sequence[int], noun: str = "trial") -> str:
    """Where a setting was measured, such as "in trials 4, 9", and how reliably it meets the requirements."""
    return f"in {words.listed(noun, ids)}" + "".join(f" ({note})" for note in reliability(model, trial, noun))


def reliability(model: Model, trial: TrialRecord, noun: str = "trial") -> list[str]:
    """Where a required outcome varies: how often a setting met the requirements, and whether that may be luck."""
    state = model.state
    varying = [metric for metric, each in state.outcomes.items() if each.requirements and state.of(metric).noisy]
    if not varying:
        return []
    own = state.feasibility([each for each in state.done if each.params == trial.params])
    notes = [f"met the requirements in {own.count(True):,} of {words.count(len(own) - own.count(None), noun)}"]
    chances = model.chance(as_columns(state.space, [trial.params]))
    if chances is not None and all(goes_by_estimates(state.of(metric)) for metric in varying):
        notes.append(f"a chance of {chance(float(chances[0]))} next time")
    if unsure := [metric for metric in varying if not surely_meets(model.of(metric), trial)]:
        notes.append(f"{series(unsure)} may miss on average")
    return ["; ".join(notes)]


def chance(probability: float) -> str:
    """A model is never certain, so this is never 0% or 100%."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def step(state: State, start: TrialRecord, end: TrialRecord) -> str:
    """What `end` does beside `start`, such as "gains 3.2 in yield, and costs 0.4 more in cost"."""
    changes = step_gains(state, start, end)
    gains = [_change(state.outcomes[metric], gain) for metric, gain in changes.items() if gain > 0]
    costs = [_change(state.outcomes[metric], gain) for metric, gain in changes.items() if gain < 0]
    if not changes:
        return "has no objective to compare"
    return ", and ".join(series(each) for each in (gains, costs) if each) or f"is level in {series(list(changes))}"


def _change(outcome: Outcome, gain: float) -> str:
    size, metric = words.number(abs(gain), 3), outcome.metric
    if outcome.target is not None:
        return f"moves {metric} {size} {'nearer' if gain > 0 else 'further from'} its target"
    if outcome.direction == "maximize":
        return f"{'gains' if gain > 0 else 'loses'} {size} in {metric}"
    return f"saves {size} in {metric}" if gain > 0 else f"costs {size} more in {metric}"


def named(results: Measurements, figure: str) -> str:
    """An outcome and its figure. A distance from the target goes by the figure as shown, so that they add up."""
    has_number = figure[-1].isdigit()
    notes = off_target(results, float(figure.removeprefix("about "))) if has_number else []
    return " ".join([results.outcome.metric, figure, *(f"({note})" for note in notes)])

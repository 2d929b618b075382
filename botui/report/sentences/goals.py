"""How a study stands by its goals: what meets the requirements, and the front to choose from."""

from botui.core import words
from botui.core.errors import series
from botui.core.space.settings import key_of
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report.sentences.results import measured, misses, place, rated, step
from botui.study.analysis import (
    Answer,
    Model,
    Pick,
    assess,
    dominating,
    first_by_setting,
    goes_by_estimates,
    told_apart,
)


def standing(answer: Answer, noun: str = "trial") -> list[str]:
    """What goes before `front`: how many trials meet the requirements and are on the front, or that none does."""
    state, believed = answer.model.state, answer.model.denoised
    if state.definition.require and not state.feasible:
        return _nearest_miss(state, noun) if state.done else []
    if state.definition.require and not believed.feasible:
        return _only_by_luck(answer, noun)
    lines, unit = [], noun if len(believed.done) == len(state.done) else "setting"
    if state.definition.require:
        met = len(believed.feasible)
        varies = any(each.requirements and state.of(metric).noisy for metric, each in state.outcomes.items())
        meet = f"{'meets' if met == 1 else 'meet'} the requirements{' on average' if varies else ''}"
        lines.append(f"{met:,} of {words.count(len(believed.done), unit)} {meet}.")
    if state.has_trade_off and believed.front:
        lines.append(f"The front has {words.count(len(believed.front), unit)}{_basis(state)}.")
    elif state.has_trade_off and state.done and not believed.feasible:
        lines.append("No result obeys the limits yet.")
    elif state.objectives and believed.feasible and not believed.front:
        feasible = "feasible " if len(believed.feasible) < len(believed.done) else ""
        lines.append(f"No {feasible}{noun} has {series([each.metric for each in state.definition.objectives])} yet.")
    return [" ".join(lines)] if lines else []


def front(answer: Answer, noun: str = "trial") -> list[tuple[str, TrialRecord]]:
    """The short front: a line for each pick, such as "Best yield: yield 93, cost 0.4, in trial 7", and its trial."""
    model, lines = answer.model, []
    for pick in answer.picks:
        ids = [each.id for each in model.state.done if each.params == pick.trial.params]
        line = f"{heading(pick)}: {rated(model, pick.trial)}, {place(model, pick.trial, ids, noun)}"
        lines.append((line, pick.trial))
    return lines


def heading(pick: Pick) -> str:
    if not pick.best_in:
        return "Balanced" if pick.balanced else "Most room" if pick.roomiest else "Recommended"
    return f"Best {series(pick.best_in)}{', and balanced' if pick.balanced else ''}"


def role(pick: Pick) -> str:
    """A pick's heading with a lower-case first letter, for use inside a sentence."""
    return heading(pick)[0].lower() + heading(pick)[1:]


def _nearest_miss(state: State, noun: str) -> list[str]:
    """That no result meets the requirements, and which comes nearest."""
    within = (
        ""
        if state.definition.results_obey_constraints([each.params for each in state.done]).all()
        else " within the limits"
    )
    if not (trial := state.nearest_miss):
        return [f"No {noun} meets the requirements yet: none{within} has every outcome that they name."]
    return [
        f"No {noun}{within} meets the requirements yet.",
        f"Nearest miss: {measured(state, trial)}, in {noun} {trial.id}, which {misses(state, trial)}.",
    ]


def start(model: Model) -> list[str]:
    """How the user's own settings stand by the requirements, and beside the front."""
    believed = model.denoised
    starts = [trial for trial in model.state.done if trial.origin == "start"]
    if not starts:
        return []
    own = first_by_setting(believed.done)[key_of(starts[-1].params)]
    settings = f"Your starting settings, at {rated(model, own)},"
    if fault := misses(believed, own):
        return [f"{settings} do not qualify: trial {own.id} {fault}."]
    if not believed.has_trade_off:
        return [] if believed.objective else [f"{settings} meet the requirements."]
    if own in believed.front:
        return [f"{settings} are on the front."]
    if not (better := dominating(believed, own)):
        return []
    return [
        f"{settings} are beaten by trial {better.id}, which {step(believed, own, better)}.",
        *_unsure(model, own, better),
    ]


def gaps(state: State, noun: str = "trial") -> list[str]:
    """How many of the trials that are done lack each outcome, if any does."""
    counts = {metric: len(state.done) - len(state.of(metric).trials) for metric in state.outcomes}
    parts = [f"{words.count(n, noun)} {'lacks' if n == 1 else 'lack'} {metric}" for metric, n in counts.items() if n]
    return [f"{series(parts)}."] if parts else []


def reference(state: State) -> str:
    """The point up to which the hypervolume is measured, such as "yield 12 and viscosity 300 ± 40"; or nothing."""
    if state.reference is None:
        return ""
    parts = []
    for each, loss in zip(state.objectives, state.reference.tolist(), strict=True):
        if (target := each.outcome.target) is None:
            parts.append(f"{each.outcome.metric} {words.amount(each, each.outcome.sign * loss)}")
        else:
            parts.append(f"{each.outcome.metric} {target:.12g} ± {words.number(loss)}")
    return series(parts)


def _basis(state: State) -> str:
    """What stands in for the results of the objectives that vary."""
    if not (varying := [each for each in state.objectives if each.noisy]):
        return ""
    names, verb = series([each.outcome.metric for each in varying]), "varies" if len(varying) == 1 else "vary"
    if all(map(goes_by_estimates, varying)):
        return f", by the model's estimates of {names}, which {verb}"
    return f", perhaps by luck, since {names} {verb}"


def _unsure(model: Model, *pair: TrialRecord) -> list[str]:
    """A remark on the objectives that vary, and in which two settings cannot be told apart."""
    varying = [model.of(each.outcome.metric) for each in model.state.objectives if each.noisy]
    close = [each for each in varying if not told_apart(each, *(assess(each, trial) for trial in pair))]
    names = series([each.measured.outcome.metric for each in close])
    return [f"The difference in {names} is within the noise."] if close else []


def _only_by_luck(answer: Answer, noun: str) -> list[str]:
    model = answer.model
    lucky = words.listed(noun, [trial.id for trial in model.state.feasible])
    lines = [f"No setting meets the requirements on average yet: {lucky} may have met them by luck."]
    if trial := answer.nearest_miss:
        fault = misses(model.denoised, first_by_setting(model.denoised.done)[key_of(trial.params)])
        lines.append(f"Nearest miss: {rated(model, trial)}, in {noun} {trial.id}, which {fault}.")
    return lines

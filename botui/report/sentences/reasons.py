"""Why a trial was, or will be, tried."""

from typing import NamedTuple

import numpy as np

from botui.core import words
from botui.core.errors import series
from botui.core.events import Rationale
from botui.core.goals import Outcome
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.report.sentences.results import chance

EXTRA_DIGITS = 3  # at most, to tell figures apart. Those that still read the same are called the same
ALL_BUT_SURE = 0.99  # a chance of meeting the requirements above which they go unmentioned


class Figures(NamedTuple):
    mean: str
    hope: str  # the good end of the band, or its nearest to a target
    best: str


def why(state: State, trial: TrialRecord) -> str:
    is_lesson, first = state.definition.strategy is not None, state.original_of(trial)
    if trial.origin == "start":
        return "These are your present settings, not proposed by the model."
    if trial.origin == "added" and is_lesson:
        return "This input was set by the lesson or by you, not by the model."
    if trial.origin == "added":
        return "This experiment was entered, not proposed by the model."
    if trial.origin == "enqueued" and trial.why:
        return f"You gave some of these values, and the model chose the rest. {_reason(state, trial, trial.why)}"
    if trial.origin == "enqueued":
        return "You asked for this trial, so the model had no say in it."
    if first and not is_lesson:
        return f"This repeats trial {first.id}, {_aim_of_repeat(state, trial)}."
    if not trial.why:
        return "It is too early to lean on a model, so the search spreads out."
    reason = _reason(state, trial, trial.why)
    return f"{reason} It repeats sample {first.id}." if first else reason


def _reason(state: State, trial: TrialRecord, expected: Rationale) -> str:
    then, results = state.definition_for(trial), state.objective
    if expected.outcome:
        results = state.of(expected.outcome) if expected.outcome in state.outcomes else None
    if not (results and then.same_goals(state.definition)):
        return f"This was proposed before the goals changed, when the aim was to {then.aim}."
    place = f"at {words.settings(state.space, trial.params, 3)}" if len(trial.params) == 1 else "there"
    if expected.winner == "requirement":
        return _for_requirements(state, trial, expected, results, place)
    figures, topic = _figures(results, expected, 3 if state.definition.strategy else 4), _topic(state, results.outcome)
    if _best_counts(state, trial, expected, results):
        rival = _rival(state, expected, figures.best)
        reason = _against(rival, figures, results.outcome, topic, place, exploits=expected.winner == "mean")
        if expected.hope is not None and results.outcome.sign * (expected.best - expected.hope) > 0:
            hope = words.amount(results, expected.hope)
            reason = f"Optimism won{topic}: {place} the model expects {figures.mean}, against {rival}, but "
            reason += f"the search still hopes for more from untried places: {hope} here."
    else:
        promising = f"Among the allowed settings this looks most promising{topic}"
        reason = f"{promising}: {place} the model expects {_hoping(figures)}."
    return reason + _risk(state, expected)


def _against(rival: str, figures: Figures, outcome: Outcome, topic: str, place: str, exploits: bool) -> str:
    """It goes by the figures as they are shown, so that a reader finds it borne out by them."""
    mean, hope, best = outcome.losses(np.array(figures, float))
    expects = f"{place} the model expects {figures.mean}"
    if not exploits and 0 < best - mean < mean - hope:
        return f"Uncertainty won{topic}: {expects}, little better than {rival}, but 2σ reaches {figures.hope}."
    if mean < best:
        return f"The mean won{topic}: {place} the model expects {_hoping(figures)}, against {rival}."
    if hope >= best:
        limit = "" if hope == mean else f", and {figures.hope} at best"
        return f"No gain is expected{topic}, so this tests the model: {expects}{limit}, against {rival}."
    if exploits and mean - best <= best - hope:
        same = f"the same as {rival.removesuffix(f' of {figures.best}')}"
        level = same if float(figures.mean) == float(figures.best) else f"close to {rival}"
        return f"The mean won{topic}: {expects}, {level}, and 2σ reaches {figures.hope}."
    return f"Uncertainty won{topic}: {expects}, against {rival}, but 2σ reaches {figures.hope}."


def _for_requirements(state: State, trial: TrialRecord, expected: Rationale, results: Measurements, place: str) -> str:
    needed = series([each.text for each in results.outcome.requirements])
    cause = "" if any(each.id < trial.id for each in state.feasible) else "Nothing is feasible yet, so "
    mean, low, high, _ = words.estimate(expected.mean, expected.low, expected.high)
    band = "" if low == high else f" ({low} to {high})"
    which = "it" if len(state.definition.require) == 1 else "all"
    odds = "" if expected.chance is None else f" Chance of meeting {which}: {chance(expected.chance)}."
    return f"{cause or 'The requirement '}{needed} decided: {place} the model expects {mean}{band}.{odds}"


def _topic(state: State, outcome: Outcome) -> str:
    """The objective that decided, unless it goes without saying."""
    if outcome.target is not None:
        return f" for {outcome.metric} near {outcome.target:.12g}"
    return "" if state.definition.is_plain else f" in {outcome.metric}"


def _rival(state: State, expected: Rationale, figure: str) -> str:
    """What the proposal was to beat, by the model's figure for it."""
    if not state.has_trade_off:
        return f"its best of {figure}"
    noun = "sample" if state.definition.strategy else "trial"
    return f"{noun} {expected.rival}'s {figure}" if expected.rival in state.trials else f"a dropped {noun}'s {figure}"


def _risk(state: State, expected: Rationale) -> str:
    """The chance of meeting the requirements, and the hardest of them, unless they are all but sure."""
    if expected.chance is None or expected.chance > ALL_BUT_SURE or expected.hardest not in state.outcomes:
        return ""
    hardest = state.outcomes[expected.hardest]
    if len(hardest.requirements) == len(state.definition.require):
        return f" Chance of {series(state.definition.require)}: {chance(expected.chance)}."
    return f" Feasible: {chance(expected.chance)}, with {hardest.metric} most at risk."


def _hoping(figures: Figures) -> str:
    return figures.mean if figures.hope == figures.mean else f"{figures.mean}, perhaps even {figures.hope}"


def _figures(results: Measurements, expected: Rationale, digits: int) -> Figures:
    """With as few more digits as tell the most of them apart."""
    outcome = results.outcome
    ideal = -outcome.sign * np.inf if outcome.target is None else outcome.target
    values = expected.mean, min(max(ideal, expected.low), expected.high), expected.best
    spellings = (
        Figures(*(words.amount(results, value, digits + extra) for value in values))
        for extra in range(EXTRA_DIGITS + 1)
    )
    return max(spellings, key=lambda figures: len(set(map(float, figures))))


def _aim_of_repeat(state: State, trial: TrialRecord) -> str:
    if trial.origin == "confirm":
        return "to confirm which of the leaders wins"
    if trial.why and trial.why.checks_surprise:
        return "since that result is far better than the others would suggest"
    if 0 < trial.replicate < state.repeat:
        return f"since each setting is measured {state.repeat:,} times"
    then = State(state.definition, {each.id: each for each in state.done if each.id < trial.id})
    return "to tell the leaders apart" if then.noisy else "to find out whether results vary"


def _best_counts(state: State, trial: TrialRecord, expected: Rationale, results: Measurements) -> bool:
    """Whether the best that a trial was to beat obeys the limits: they may be newer, or no result may have met them."""
    if expected.rival is not None:
        rival = state.trials.get(expected.rival)
        return not (rival and state.definition.violated_constraints(rival.params, measured=True))
    if results.is_feasible.all():
        return True
    earlier = np.array([each.id < trial.id for each in results.trials])
    allowed, overall = (results.losses[rows].min(initial=np.inf) for rows in (earlier & results.is_feasible, earlier))
    cited = results.outcome.sign * expected.best
    return bool(allowed < np.inf and abs(cited - allowed) <= abs(cited - overall))

"""Why a trial was, or will be, tried."""

from typing import NamedTuple

import numpy as np

from botui.core import words
from botui.core.events import Why
from botui.core.state import State
from botui.core.trial import Trial

EXTRA_DIGITS = 3  # at most, to tell figures apart. Those that still read the same are called the same


class Figures(NamedTuple):
    mean: str
    hope: str  # the good end of the band
    best: str


def why(state: State, trial: Trial) -> str:
    is_lesson, first = state.definition.strategy is not None, state.repeats(trial)
    if trial.origin == "start":
        return "These are your present settings, not proposed by the model."
    if trial.origin == "added" and is_lesson:
        return "This input was set by the lesson or by you, not by the model."
    if trial.origin == "added":
        return "This experiment was entered, not proposed by the model."
    if first and not is_lesson:
        return f"This repeats trial {first.id}, {_aim_of_repeat(state, trial)}."
    if not trial.why:
        return "It is too early to lean on a model, so the search spreads out."
    place = f"at {words.settings(state.space, trial.params, 3)}" if len(trial.params) == 1 else "there"
    figures = _figures(state, trial.why, 3 if is_lesson else 4)
    if _best_counts(state, trial, trial.why.best):
        reason = _against_best(figures, place, state.first.sign, trial.why.winner == "mean")
    else:
        reason = f"Among the allowed settings this looks most promising: {place} the model expects {_hoping(figures)}."
    return f"{reason} It repeats sample {first.id}." if first else reason


def _against_best(figures: Figures, place: str, sign: int, exploits: bool) -> str:
    """It goes by the figures as they are shown, so that a reader finds it borne out by them."""
    mean, hope, best = (sign * float(each) for each in figures)
    expects = f"{place} the model expects {figures.mean}"
    if mean < best:
        return f"The mean won: {place} the model expects {_hoping(figures)}, against its best of {figures.best}."
    if hope >= best:
        limit = "" if hope == mean else f", and {figures.hope} at best"
        return f"No gain is expected, so this tests the model: {expects}{limit}, against its best of {figures.best}."
    if exploits and mean - best <= best - hope:
        level = "the same as its best" if mean == best else f"close to its best of {figures.best}"
        return f"The mean won: {expects}, {level}, and 2σ reaches {figures.hope}."
    return f"Uncertainty won: {expects}, against its best of {figures.best}, but 2σ reaches {figures.hope}."


def _hoping(figures: Figures) -> str:
    return figures.mean if figures.hope == figures.mean else f"{figures.mean}, perhaps even {figures.hope}"


def _figures(state: State, expected: Why, digits: int) -> Figures:
    """With as few more digits as tell the most of them apart."""
    values = expected.mean, expected.low if state.first.sign > 0 else expected.high, expected.best
    spellings = (
        Figures(*(words.measure(state, value, digits + extra) for value in values)) for extra in range(EXTRA_DIGITS + 1)
    )
    return max(spellings, key=lambda figures: len(set(map(float, figures))))


def _aim_of_repeat(state: State, trial: Trial) -> str:
    if trial.origin == "confirm":
        return "to confirm which of the leaders wins"
    if 0 < trial.replicate < state.repeat:
        return f"since each setting is measured {state.repeat:,} times"
    then = State(state.definition, {each.id: each for each in state.done if each.id < trial.id})
    return "to tell the leaders apart" if then.noisy else "to find out whether results vary"


def _best_counts(state: State, trial: Trial, best: float) -> bool:
    """Whether the best that a trial was to beat obeys the limits: they may be newer, or no result may have met them."""
    if state.is_feasible.all():
        return True
    earlier = np.array([each.id < trial.id for each in state.done])
    losses = state.first.sign * state.results(state.done)
    allowed, overall = (losses[rows].min(initial=np.inf) for rows in (earlier & state.is_feasible, earlier))
    cited = state.first.sign * best
    return bool(allowed < np.inf and abs(cited - allowed) <= abs(cited - overall))

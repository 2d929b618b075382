"""What the model has learnt, and how far to trust it. docs/trust.md says how often each sentence is wrong."""

from collections import Counter

import numpy as np

from botui.core import words
from botui.core.trials import Measurements
from botui.engine.explain.sensitivity import Effect
from botui.engine.explain.validation import MIN_RESULTS, Grade, Validation
from botui.report.sentences.results import chance
from botui.study.analysis import (
    NEGLIGIBLE,
    Answer,
    FrontOutlook,
    Hint,
    OutcomeModel,
    Outlook,
    Progress,
    RequirementsOutlook,
    Surprise,
    hardly_tried,
    hints,
)

TRUST: dict[Grade, str] = {
    "poor": "The model knows too little to predict these results, so take its proposals as exploration",
    "patchy": "The model follows most results, but knows too little to foresee them all",
    "local": "The model follows the results so far, but knows too little about the rest of the ranges",
    "rough": "The model has the trend, but may lack the detail",
    "overconfident": "The model has the trend, but is too sure of the detail",
    "good": "The model predicts well",
}
MAX_NAMED = 2  # options that have hardly been tried
MATTERS = 0.1  # a parameter with this share of the variance at the least is said to, however wide its range


def verdict(check: Validation, brief: bool = False, stopped: int = 0) -> str:
    """Trials that were `stopped` early have no result to check the model by."""
    count = len(check.results)
    unchecked = f" The {words.count(stopped, 'stopped trial')} cannot be checked." if stopped else ""
    if check.grade == "too early":
        return (
            f"Too early to judge the model: it has {words.count(count, 'result')} and needs {MIN_RESULTS}.{unchecked}"
        )
    if check.grade == "constant":
        return "Every result is the same, so there is nothing for the model to predict yet."
    typical, worst = (float(f"{miss:.2g}") for miss in (np.median(check.misses), check.misses.max()))
    if brief:
        return f"{TRUST[check.grade]} (typically off by {typical:g})."
    blunder = ""
    if check.grade == "patchy":
        row = np.argmax(check.misses * check.blunders)
        result, predicted = (words.number(each[row]) for each in (check.results, check.predicted.mean))
        blunder = f" It predicted {result} as {predicted}."
    outliers = f" The model sees {words.count(check.outliers, 'outlier')}." if check.outliers else ""
    return (
        f"{TRUST[check.grade]}: left out in turn, {check.inside.sum():,} of {count:,} results fall inside their ±2σ "
        f"band, and a typical prediction is off by {typical:g} (the worst by {worst:g}).{blunder}{outliers}{unchecked}"
    )


def surprise(results: Measurements, found: Surprise, noun: str) -> str:
    """A remark on the results that the others cannot explain."""
    place, expected = f"{noun} {found.trial.id}", float(words.number(found.expected, 2))
    lead = f"Check {place} for a typo" if found.may_be_typo else f"{place.capitalize()} stands out, so measure it again"
    facts = f"{results.outcome.metric} is {words.outcome(results, found.trial)}"
    others = f" Check {words.listed(noun, [each.id for each in found.others])} too." if found.others else ""
    return f"{lead}: {facts}, where the other {noun}s suggest about {expected:g}.{others}"


def outlook(found: Outlook | FrontOutlook | RequirementsOutlook | None) -> str:
    if not found:
        return "It is too early to say how much there is to gain."
    if isinstance(found, FrontOutlook):
        return _of_front(found)
    if isinstance(found, RequirementsOutlook):
        return _of_requirements(found)
    expectation = f"The model expects the next trial to gain {words.number(found.expected, 2)}."
    if not found.progress:
        return f"{expectation} Too little is known to say how much more is left."
    noun = "trials" if found.progress.has_stopped else "results"
    return f"{expectation} The last {found.progress.recent:,} {noun} {_advice(found.progress)}."


def _of_front(found: FrontOutlook) -> str:
    results = f"The last {found.recent:,} results brought"
    if found.gained < NEGLIGIBLE:
        return f"{results} under {NEGLIGIBLE:.0%} of the hypervolume: the front has settled, though it may yet leap."
    return f"{results} {found.gained:.0%} of the hypervolume: the front is still growing."


def _of_requirements(found: RequirementsOutlook) -> str:
    if not found.met:
        return f"No setting meets the requirements yet. The model gives the next a chance of {chance(found.chance)}."
    if found.chance < 1:
        return f"A setting meets the requirements on average. One trial of it has a chance of {chance(found.chance)}."
    return "The requirements have been met, so more trials can only find more room or other ways."


def _advice(progress: Progress) -> str:
    if not progress.stalled:
        return f"brought {progress.gained:.0%} of the gain so far: too soon to call the search done"
    stall = f"brought under {NEGLIGIBLE:.0%} of the gain so far"
    if progress.stop:
        return f"{stall}, and it sees no more than that left: a fair moment to stop"
    return f"{stall}, but it {'sees room for more' if progress.foresees else 'knows too little to rule out more'}"


def share(effect: Effect) -> str:
    """An importance with its range, or the range alone if too little is known."""
    low, total, high = (f"{100 * each:.0f}" for each in (effect.low, effect.total, effect.high))
    if effect.vague:
        return f"{low} to {high}%"
    return f"{total}%" if low == high else f"{total}% ({low} to {high}%)"


def caveats(answer: Answer, metric: str) -> dict[str, list[str]]:
    """Short remarks beside each parameter's importance for an outcome, the weightiest first."""
    model = answer.full_model
    ends, effects, found = hints(answer, metric), model.of(metric).effects, {}
    for name, effect in effects.items():
        found[name] = [_hint(ends[name])] if name in ends else []
        found[name] += _hardly_tried(model.of(metric), name)
        if effect.vague:
            leader = max(effects, key=lambda each: (effects[each].low, effects[each].total))
            sure = "it matters most" if name == leader else "it matters"
            found[name].append(sure if effect.low >= MATTERS else "too little is known")
    return found


def importances(model: OutcomeModel) -> str:
    """How to read them, or why there are none."""
    if not model.effects:
        return f"Importances need {MIN_RESULTS} results that are not all the same."
    meaning = "Each one's share of the variance over the whole ranges, interactions included"
    if any(effect.vague for effect in model.effects.values()):
        return f"{meaning}. Where a range is wide, it stands alone."
    return f"{meaning}, with the range that the results leave open."


def _hint(hint: Hint) -> str:
    return f"may do better past the {hint.end} end" if hint.wider else f"best at the {hint.end} end"


def _hardly_tried(model: OutcomeModel, name: str) -> list[str]:
    counts = hardly_tried(model, name)
    stopped = Counter(trial.params[name] for trial in model.state.stopped_early if name in trial.params)
    if len(counts) > MAX_NAMED:
        noun, most = "finished trial" if stopped.keys() & counts else "trial", max(counts.values())
        return [f"{len(counts):,} options: {f'{words.count(most, noun)} or fewer' if most else 'no result'}"]
    space = model.state.space
    return [f"{words.setting(space, name, option)}: {_tries(n, stopped[option])}" for option, n in counts.items()]


def _tries(results: int, stopped: int) -> str:
    if stopped:
        return f"{results or 'none'} finished, {stopped:,} stopped early"
    return f"only {words.count(results, 'trial')}" if results else "no result"

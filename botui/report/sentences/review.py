"""How a campaign stands: its best rows, and how far to trust its models and its results."""

from collections.abc import Container, Iterator

from botui.core import words
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.report import sentences
from botui.study.analysis import Answer, Assessment, Model


def remarks(answer: Answer, known: Container[str]) -> list[str]:
    """Outcomes that are `known` beforehand are not predicted, so their models need no check."""
    if not (model := answer.model).exists:
        return ["There are no results yet, so these experiments spread out over the ranges."]
    state = model.state
    checks = (line for metric in state.outcomes if metric not in known for line in _checks(model, metric))
    return [*_answer(answer), *sentences.forgone(state, "row"), *sentences.passed_over(state, "row"), *checks]


def _answer(answer: Answer) -> Iterator[str]:
    """The best row, or a short front, or the nearest miss."""
    state = answer.state
    yield from sentences.standing(answer, "row")
    if state.objective and (chosen := answer.assessment):
        yield from _best(answer, state.objective, chosen)
        return
    for headed, trial in sentences.front(answer, "row"):
        yield from _located(state, headed, trial)


def _best(answer: Answer, objective: Measurements, chosen: Assessment) -> Iterator[str]:
    state, (_, results, place) = answer.state, sentences.lead_in_full(answer.model, objective, chosen, "row")
    yield from _located(state, f"Best so far: {results} {place}", chosen.trial)
    if answer.best and not answer.has_best_result:
        yield f"{sentences.luckiest(state, answer.best, 'row')}."


def _located(state: State, line: str, trial: TrialRecord) -> list[str]:
    return [f"{line}, at {words.settings(state.space, trial.params)}.", *sentences.out_of_reach(state, trial.params)]


def _checks(model: Model, metric: str) -> Iterator[str]:
    if not model.of(metric).exists:
        yield f"For {metric}: There are no results to predict from yet."
        return
    check, several = model.of(metric).validation, len(model.state.outcomes) > 1
    yield f"For {metric}: {sentences.verdict(check, brief=True)}" if several else sentences.verdict(check)
    if found := model.of(metric).surprise:
        yield sentences.surprise(model.state.of(metric), found, "row")

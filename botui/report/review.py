"""What `botui suggest` says of a table's results: its best rows, and how far to trust its models and its cells."""

from collections.abc import Container

from botui.core import words
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study.analysis import Answer, Model


def review_lines(answer: Answer, known: Container[str], noun: str) -> list[str]:
    """The lines on a table's results: the best rows, better ones that do not count, and a check of each model.

    The outcomes that are `known` beforehand, such as a price, are not predicted, so their models need no check.
    `noun` is the table's word for a row, which knows the file of each if there are several.
    """
    model, state = answer.model, answer.model.state
    if not model.exists:
        plan = "start from what did best elsewhere" if state.related else "spread out over the ranges"
        return [f"There are no results yet, so these experiments {plan}."]
    lines = [
        *sentences.goals_status(answer, noun),
        *_best_row_lines(answer, noun),
        *([sentences.carried_over_line(model, answer.carried_over, noun)] if answer.carried_over else []),
        *sentences.better_but_misses_requirement(state, noun),
        *sentences.better_but_breaks_limit(state, noun),
    ]
    for metric in state.outcomes:
        if metric not in known:
            lines += _model_check_lines(model, metric, noun)
    return lines + sentences.related_trust(answer.full_model)


def _best_row_lines(answer: Answer, noun: str) -> list[str]:
    """The lines that name the recommended row or, without one objective, the few rows to choose from."""
    state = answer.state
    if not (state.objective and (assessment := answer.assessment)):
        featured = sentences.featured_lines(answer, noun)
        return [line for text, trial in featured for line in _with_setting(state, text, trial)]
    _, outcomes, place = sentences.full_headline(answer.model, state.objective, assessment, noun)
    lines = _with_setting(state, f"Best so far: {outcomes} {place}", assessment.trial)
    if answer.best and not answer.recommends_best_result:
        lines.append(f"{sentences.best_single_result(state, answer.best, noun)}.")
    return lines


def _with_setting(state: State, text: str, trial: TrialRecord) -> list[str]:
    """A text about a row, ended with the row's setting, and a remark if the search would no longer propose that."""
    return [
        f"{text}, at {words.assignments(state.space, trial.params)}.",
        *sentences.out_of_range_remark(state, trial.params),
    ]


def _model_check_lines(model: Model, metric: str, noun: str) -> list[str]:
    """The verdict on one outcome's model, and a warning about any result that the model cannot explain."""
    outcome_model = model.of(metric)
    if not outcome_model.exists:
        return [f"For {metric}: There are no results to predict from yet."]
    if len(model.state.outcomes) > 1:
        lines = [f"For {metric}: {sentences.model_verdict(outcome_model.validation, brief=True)}"]
    else:
        lines = [sentences.model_verdict(outcome_model.validation)]
    if surprising := outcome_model.surprising_result:
        lines.append(sentences.surprise_warning(model.state.measurements(metric), surprising, noun))
    return lines

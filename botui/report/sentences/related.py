"""Sentences on the related studies that guide a search: what was taken from each, and how far each is trusted."""

from botui.core import words
from botui.core.errors import join_with_and
from botui.core.state import State
from botui.study.analysis import Agreement, Model

CLEAR_CORRELATION = 0.4  # a rank correlation from which a related study is of clear use


def related_summary(state: State) -> list[str]:
    """A line on what a study has taken from each of its related studies, and what that lacks."""
    lines = []
    for study in state.related:
        shared = {name for params in study.settings for name in params}
        lacking = [name for name in (*state.space, *state.outcomes) if name not in shared and name not in study.results]
        taken = [f"{ours} = {theirs}" for ours, theirs in study.renamed.items()]
        line = f"{study.name} guides the search with {words.count(len(study.settings), 'result')}"
        line += f", where {join_with_and(taken)}" * bool(taken)
        lines.append(line + f"; it says nothing of {join_with_and(lacking)}" * bool(lacking) + ".")
    return lines or ["No related study guides the search any more."]


def related_trust(model: Model) -> list[str]:
    """A line for each related study, on how far this study's results have shown that it can be trusted."""
    state = model.state
    lines = []
    for index, study in enumerate(state.related):
        verdicts = [
            agreement_verdict(model.of(metric).agreements.get(index)) + f" in {metric}" * (len(state.outcomes) > 1)
            for metric in state.outcomes
            if metric in study.results
        ]
        unused = "was read for other goals, and is not used until you give it with --like again"
        lines.append(f"{study.name} {'; '.join(verdicts) or unused}.")
    return lines


def agreement_verdict(agreement: Agreement | None, brief: bool = False) -> str:
    """What a related study's agreement comes to, as words to follow its name. None is for too few results to tell.

    A `brief` verdict is for a list, which shows the figures and says what the studies are compared with.
    """
    if not agreement:
        return "is taken on trust until there are more results"
    if agreement.low > CLEAR_CORRELATION:
        finding, preposition, use = "agrees", "with", "is followed"
    elif agreement.high < -CLEAR_CORRELATION:
        finding, preposition, use = "runs opposite", "to", "is read upside down"
    elif agreement.high < CLEAR_CORRELATION:
        finding, preposition, use = "agrees little", "with", "counts for little"
    else:
        finding, preposition, use = "may agree", "with", "is followed in part"
    if brief:
        return f"{finding}, and {use}"
    figures = f"rank correlation {agreement.low:z.1f} to {agreement.high:z.1f}"
    return f"{finding} {preposition} this study, and {use} ({figures})"

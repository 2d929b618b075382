"""`confirm`: the leading settings and the user's own are measured again, in turns.

Only the new results are compared. The earlier ones chose the leaders, so they flatter them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from botui.core import words
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked
from botui.core.space.settings import as_columns, key_of
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.study.analysis.answer import Answer
from botui.study.analysis.confirmation import MIN_ROUNDS, Confirmation, Contender, ContenderRole, compare, remeasured
from botui.study.analysis.front import Pick, picks_of
from botui.study.analysis.model import Model, first_by_setting
from botui.study.running.run import RunControl
from botui.study.store import Store

USUAL_ROUNDS = 5  # runners-up take part only if every contender still gets this many trials
USUAL_TOTAL = 20  # trials, unless the user gives another number
MAX_FILLED = 6  # contenders, up to which runners-up are added


@dataclass(frozen=True)
class ConfirmationPlan:
    contenders: list[Contender]
    first_id: int  # of its trials
    total: int
    left_out: list[TrialRecord]  # that would have taken part, but for the present ranges, steps and limits

    def next_trial(self, state: State) -> Asked:
        """Each round starts one contender later than the last, so that drift favours none. Raises `Exhausted`."""
        trials, size = self.trials(state), len(self.contenders)
        if len(trials) >= self.total or self._is_settled(state):
            raise Exhausted("The contenders have all been measured.")
        round_, place = divmod(len(trials), size)
        return Asked(state.next_id, self.contenders[(round_ + place) % size].params, "confirm")

    def trials(self, state: State) -> list[TrialRecord]:
        return [trial for trial in state.trials.values() if trial.origin == "confirm" and trial.id >= self.first_id]

    def result(self, state: State) -> Confirmation:
        trials = [trial for trial in self.trials(state) if not trial.ignored]
        measured = [remeasured(state, each, trials) for each in self.contenders]
        is_exact = self._is_settled(state) and any(each.outcomes for each in measured)
        if not (objective := state.objective):
            return Confirmation(measured, is_exact)
        found = compare(measured, objective.outcome, None if is_exact else _noise(objective, measured))
        return replace(found, exact=is_exact)

    def _is_settled(self, state: State) -> bool:
        """Whether the first rounds show that more would add nothing: results repeat exactly, or there are none."""
        first = self.trials(state)[: MIN_ROUNDS * len(self.contenders)]
        outcomes = [trial.state for trial in first]
        if len(first) < MIN_ROUNDS * len(self.contenders) or "pending" in outcomes:
            return False
        return set(outcomes) == {"failed"} or state.noisy is False


@contextmanager
def confirming(store: Store, total: int) -> Iterator[ConfirmationPlan]:
    """A contest of so many trials, and the budget for them. Afterwards the search has as many left as before."""
    run = RunControl(store)
    with store.journal.locked():
        run.check_idle()
        found = _drawn_up(store.answer, total)
        run.give_back()  # what a killed contest had borrowed
        store.journal.append(*store.journal.announcing("repeats"))
        run.borrow(total)
    try:
        yield found
    finally:
        run.give_back()


def can_confirm(state: State) -> bool:
    """Whether a contest of the usual size can be drawn up. This takes no model."""
    most = len(first_by_setting(_starts(state))) + len(state.objectives) + 1  # with the ends, and a balanced choice
    return not _shortage(state) and MIN_ROUNDS * most <= USUAL_TOTAL


def _drawn_up(answer: Answer, total: int) -> ConfirmationPlan:
    """Those that must take part; then, as there is room, the best measured and the runners-up."""
    model, state = answer.model, answer.model.state
    if shortage := _shortage(state):
        raise BotuiError(shortage)
    named, ranked = _leaders(answer) if state.objective else (_of_the_front(model), [])
    wanted = [trial for trials in named.values() for trial in trials]
    needed = [trial for role, trials in named.items() if role != "best" for trial in trials]
    everyone = first_by_setting([*wanted, *_told_apart(state, wanted, ranked)])
    size = _size(total, len(first_by_setting(needed)), len(first_by_setting(wanted)), len(everyone))
    contenders, first = [], first_by_setting(state.eligible)  # the trial by which the answer names a setting
    for key, trial in list(everyone.items())[:size]:
        roles = tuple(role for role, trials in named.items() if key in first_by_setting(trials))
        contenders.append(Contender(dict(trial.params), first.get(key, trial).id, roles or ("runner-up",)))
    left_out = [trial for key, trial in first_by_setting(_barred(answer)).items() if key not in everyone]
    return ConfirmationPlan(contenders, state.next_id, total, left_out)


def _size(total: int, needed: int, wanted: int, available: int) -> int:
    """How many settings share so many trials, given how many must take part, have a role, and could take part."""
    fewest = max(needed, min(available, 2))  # it takes two to compare
    if total < MIN_ROUNDS * fewest:
        raise BotuiError(
            f"Confirming {words.count(fewest, 'setting')} takes {MIN_ROUNDS * fewest} trials at the least, "
            f"not {total}; {USUAL_ROUNDS * fewest} would tell more."
        )
    with_roles = min(wanted, total // MIN_ROUNDS)
    with_runners_up = min(MAX_FILLED, total // USUAL_ROUNDS)
    return max(fewest, with_roles, with_runners_up)


def _barred(answer: Answer) -> list[TrialRecord]:
    """The trials that a user would expect to take part, and whose settings may no longer be proposed."""
    state = answer.model.state
    starts = [trial for trial in state.done if trial.origin == "start"]
    answers = [state.passed_over, state.best, answer.recommended, *(pick.trial for pick in answer.picks)]
    return [trial for trial in (*starts, *answers) if trial and not state.definition.can_propose([trial.params])[0]]


def _shortage(state: State) -> str | None:
    """Why too few settings could take part. With other goals than one plain objective, one is worth checking alone."""
    if not state.definition.is_plain:
        unmet = "Confirming needs a result that has every outcome, and is within the ranges, limits and requirements"
        return None if _eligible(state) else f"{unmet}; run more trials first."
    if (count := len(first_by_setting([*_eligible(state), *_starts(state)]))) > 1:
        return None
    return (
        "Confirming compares settings that have results within the ranges, steps and limits, "
        f"and this study has {count}; run more trials first."
    )


def _starts(state: State) -> list[TrialRecord]:
    return [trial for trial in state.done if trial.origin == "start" and state.may_run(trial)]


def _eligible(state: State) -> list[TrialRecord]:
    """A trial of each setting that has been an answer, and that the search could still propose."""
    trials = list(first_by_setting(state.eligible).values())
    return list(compress(trials, state.definition.can_propose([trial.params for trial in trials])))


def _leaders(answer: Answer) -> tuple[dict[ContenderRole, list[TrialRecord]], list[TrialRecord]]:
    """With one objective: those that have a role, and every eligible setting, the best first."""
    state, ranked = answer.model.state, _by_the_model(answer.model)
    picks = [
        trial
        for trial in (answer.recommended, *ranked[:1])
        if trial and state.definition.can_propose([trial.params])[0]
    ]
    measured = state.objectives[0]
    may_run = state.definition.can_propose([trial.params for trial in measured.trials])
    best = measured.best_of(measured.is_feasible & may_run)
    return {"recommended": picks[:1], "start": _starts(state), "best": [best] if best else []}, ranked


def _of_the_front(model: Model) -> dict[ContenderRole, list[TrialRecord]]:
    """The short front of the eligible settings: by their ratings, or if none rates as feasible, by their results."""
    state, eligible = model.state, first_by_setting(_eligible(model.state))
    barred = {trial.id for trial in model.denoised.eligible if key_of(trial.params) not in eligible}
    rated = [
        trial for trial in model.denoised.done if trial.id not in barred
    ]  # the infeasible bear on what is balanced
    picks = _picks_among(state, rated) or _picks_among(state, eligible.values())
    return {
        "end": [pick.trial for pick in picks if pick.best_in],
        "balanced": [pick.trial for pick in picks if pick.balanced],
        "roomiest": [] if state.objectives else [pick.trial for pick in picks],
        "start": _starts(state),
    }


def _picks_among(state: State, trials: Iterable[TrialRecord]) -> list[Pick]:
    return picks_of(State(state.definition, {trial.id: trial for trial in trials}))


def _by_the_model(model: Model) -> list[TrialRecord]:
    """The eligible settings by the one objective, with those last that miss a requirement on average."""
    state, trials, objective = model.state, _eligible(model.state), model.state.objectives[0]
    if not trials:
        return []
    losses, rated = state.losses(trials)[:, 0], first_by_setting(model.denoised.feasible)
    if objective.noisy is not False:
        expected = model.of(objective.outcome.metric).predict(as_columns(state.space, [each.params for each in trials]))
        losses = objective.outcome.losses(expected.mean)
    has_missed = np.array([key_of(each.params) not in rated for each in trials])
    return [trials[row] for row in np.lexsort([losses, has_missed])]


def _told_apart(state: State, named: list[TrialRecord], ranked: list[TrialRecord]) -> list[TrialRecord]:
    """With those last whose settings read just as an earlier one's, since no contest would part the two."""
    first: dict[str, TrialRecord] = {}
    for trial in *named, *ranked:
        first.setdefault(words.settings(state.space, trial.params), trial)
    return [*first.values(), *ranked]


def _noise(objective: Measurements, measured: list[Contender]) -> float | None:
    """The least spread among the contenders, or without any, the greatest in the study. None if it has none."""
    if spreads := [each.spread for each in measured if each.spread]:
        return min(spreads)
    if objective.noisy is False and all(each.count >= MIN_ROUNDS for each in measured):
        return None
    return max((objective.replicates(trial).spread for trial in objective.trials if trial.replicate), default=0.0)

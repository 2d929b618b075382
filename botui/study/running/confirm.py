"""Plans a confirmation: which settings are measured again, and in what order.

The contenders are the leading settings and the user's own. They take turns, and only their new results are compared,
since the earlier ones chose them and so flatter them. The statistics are in `botui.study.analysis.confirmation`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from botui.core import words
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked
from botui.core.space.settings import as_columns, setting_key
from botui.core.state import State
from botui.core.trials import Measurements, TrialRecord
from botui.study.analysis.answer import Answer
from botui.study.analysis.confirmation import (
    MIN_ROUNDS,
    Confirmation,
    Contender,
    ContenderRole,
    rank_contenders,
    with_results,
)
from botui.study.analysis.front import FeaturedTrial, featured_trials
from botui.study.analysis.model import Model, first_by_setting
from botui.study.running.control import RunControl
from botui.study.store import Store

CONFIRMATION_TRIALS = 20  # in a confirmation, unless the user gives another number
PREFERRED_ROUNDS = 5  # runners-up take part only if every contender still gets this many trials
MAX_WITH_RUNNERS_UP = 6  # the number of contenders up to which runners-up are added

TrialsByRole: TypeAlias = dict[ContenderRole, list[TrialRecord]]


@dataclass(frozen=True)
class ConfirmationPlan:
    """The contenders of one confirmation. It hands out their trials in turn, and then compares the results."""

    contenders: list[Contender]  # without any results yet
    first_id: int  # the id of the confirmation's first trial
    total: int  # how many trials the contenders share
    left_out: list[TrialRecord]  # trials that would have taken part, but for the present ranges, steps and limits

    def next_trial(self, state: State) -> Asked:
        """The next trial to run. Raises `Exhausted` once all have been handed out, or more would add nothing.

        Each round starts one contender later than the last, so that a drift in the results favours none.
        """
        started = len(self.trials(state))
        if started >= self.total or self._is_settled(state):
            raise Exhausted("The contenders have all been measured.")
        round_number, turn = divmod(started, len(self.contenders))
        contender = self.contenders[(round_number + turn) % len(self.contenders)]
        return Asked(state.next_id, contender.params, origin="confirm")

    def trials(self, state: State) -> list[TrialRecord]:
        """The trials that this confirmation has started so far."""
        return [trial for trial in state.trials.values() if trial.origin == "confirm" and trial.id >= self.first_id]

    def result(self, state: State) -> Confirmation:
        """The comparison of the contenders by this confirmation's trials so far."""
        trials = [trial for trial in self.trials(state) if not trial.ignored]
        contenders = [with_results(state, contender, trials) for contender in self.contenders]
        is_exact = self._is_settled(state) and any(contender.outcomes for contender in contenders)
        if not (objective := state.objective):
            return Confirmation(contenders, is_exact)
        noise = None if is_exact else _fallback_spread(objective, contenders)
        return replace(rank_contenders(contenders, objective.outcome, noise), exact=is_exact)

    def _is_settled(self, state: State) -> bool:
        """Whether the first rounds show that more would add nothing: results repeat exactly, or every trial failed."""
        needed = MIN_ROUNDS * len(self.contenders)
        states = [trial.state for trial in self.trials(state)[:needed]]
        if len(states) < needed or "pending" in states:
            return False
        return set(states) == {"failed"} or state.noisy is False


@contextmanager
def confirming(store: Store, total: int) -> Iterator[ConfirmationPlan]:
    """Plan a confirmation of `total` trials, and give the study a budget for them while the block runs.

    Afterwards the search has as many trials left as before. Raises `BotuiError` if no confirmation can be planned, and
    `Busy` if the study is being run.
    """
    control = RunControl(store)
    with store.journal.locked():
        control.check_idle()
        plan = _plan_confirmation(store.answer, total)
        control.end_confirmation()  # in case an earlier confirmation was killed
        store.journal.append(*store.journal.needs_events("repeats"))
        control.begin_confirmation(total)
    try:
        yield plan
    finally:
        control.end_confirmation()


def can_confirm(state: State) -> bool:
    """Whether a confirmation with the default number of trials can surely be planned. This fits no model."""
    # At most the starting settings, the front's end in each objective and a balanced choice must take part.
    most_required = len(first_by_setting(_starting_trials(state))) + len(state.objectives) + 1
    return not _why_too_few(state) and MIN_ROUNDS * most_required <= CONFIRMATION_TRIALS


def _plan_confirmation(answer: Answer, total: int) -> ConfirmationPlan:
    """Choose the contenders: those that must take part, and then, as there is room, the best result and runners-up."""
    model, state = answer.model, answer.model.state
    if cause := _why_too_few(state):
        raise BotuiError(cause)
    ranked = _ranked_settings(model) if state.objective else []
    by_role = _roles_by_objective(answer, ranked) if state.objective else _roles_by_front(model)
    with_role = [trial for trials in by_role.values() for trial in trials]
    required = [trial for role, trials in by_role.items() if role != "best" for trial in trials]
    candidates = first_by_setting([*with_role, *_lookalikes_last(state, with_role, ranked)])
    count = _contender_count(
        total,
        required=len(first_by_setting(required)),
        with_role=len(first_by_setting(with_role)),
        available=len(candidates),
    )

    first_trials = first_by_setting(state.eligible)  # the answer names a setting by its first trial, and so does this
    contenders = []
    for key, trial in list(candidates.items())[:count]:
        roles = tuple(role for role, trials in by_role.items() if key in first_by_setting(trials))
        contenders.append(Contender(dict(trial.params), first_trials.get(key, trial).id, roles or ("runner-up",)))
    left_out = [trial for key, trial in first_by_setting(_expected_but_barred(answer)).items() if key not in candidates]
    return ConfirmationPlan(contenders, first_id=state.next_id, total=total, left_out=left_out)


def _why_too_few(state: State) -> str | None:
    """A message if too few settings could take part in a confirmation, and otherwise None.

    It takes two to compare in one plain objective. With other goals, one setting is worth checking alone.
    """
    if not state.definition.is_plain:
        needs = "Confirming needs a result that has every outcome, and is within the ranges, limits and requirements"
        return None if _eligible_settings(state) else f"{needs}; run more trials first."
    count = len(first_by_setting([*_eligible_settings(state), *_starting_trials(state)]))
    if count > 1:
        return None
    return (
        "Confirming compares settings that have results within the ranges, steps and limits, "
        f"and this study has {count}; run more trials first."
    )


def _contender_count(total: int, required: int, with_role: int, available: int) -> int:
    """The most settings that are to share `total` trials, given how many must take part, have a role, and could.

    Raises `BotuiError` if the trials are too few for those that must.
    """
    fewest = max(required, min(available, 2))  # it takes two to compare
    if total < MIN_ROUNDS * fewest:
        raise BotuiError(
            f"Confirming {words.count(fewest, 'setting')} takes {MIN_ROUNDS * fewest} trials at the least, "
            f"not {total}; {PREFERRED_ROUNDS * fewest} would tell more."
        )
    room_for_roles = min(with_role, total // MIN_ROUNDS)
    room_for_runners_up = min(MAX_WITH_RUNNERS_UP, total // PREFERRED_ROUNDS)
    return max(fewest, room_for_roles, room_for_runners_up)


def _roles_by_objective(answer: Answer, ranked: list[TrialRecord]) -> TrialsByRole:
    """The trials that have a role, in a study with one objective whose eligible settings are `ranked` best first.

    If the recommended setting may no longer be proposed, the best that may takes its role.
    """
    state = answer.model.state
    recommended = [trial for trial in (answer.recommended, *ranked[:1]) if trial and _can_propose(state, trial)]
    results = state.objectives[0]
    can_propose = state.definition.can_propose([trial.params for trial in results.trials])
    best = results.best_among(results.is_feasible & can_propose)
    return {"recommended": recommended[:1], "start": _starting_trials(state), "best": [best] if best else []}


def _roles_by_front(model: Model) -> TrialsByRole:
    """The trials that have a role, in a study with several objectives or none: those that sum up its front.

    The front is that of the eligible settings, by their averages, or by their results if none is feasible on average.
    """
    state = model.state
    eligible = first_by_setting(_eligible_settings(state))
    barred_ids = {trial.id for trial in model.denoised.eligible if setting_key(trial.params) not in eligible}
    # The infeasible trials stay in, since they bear on which choice is balanced.
    averaged = [trial for trial in model.denoised.done if trial.id not in barred_ids]
    featured = _featured_among(state, averaged) or _featured_among(state, eligible.values())
    return {
        "end": [each.trial for each in featured if each.best_in],
        "balanced": [each.trial for each in featured if each.balanced],
        "roomiest": [] if state.objectives else [each.trial for each in featured],
        "start": _starting_trials(state),
    }


def _featured_among(state: State, trials: Iterable[TrialRecord]) -> list[FeaturedTrial]:
    """The trials that would sum up the study's front if it had only these."""
    return featured_trials(State(state.definition, {trial.id: trial for trial in trials}))


def _ranked_settings(model: Model) -> list[TrialRecord]:
    """A trial of each eligible setting, best first in the one objective, and those infeasible on average last.

    The model's predictions rank them, unless results are known to be exact. Settings that the search could no longer
    propose are left out.
    """
    state, results = model.state, model.state.objectives[0]
    trials = _eligible_settings(state)
    if not trials:
        return []
    feasible_on_average = first_by_setting(model.denoised.feasible)
    if results.noisy is False:
        losses = state.losses(trials)[:, 0]
    else:
        settings = as_columns(state.space, [trial.params for trial in trials])
        losses = results.outcome.losses(model.of(results.outcome.metric).predict(settings).mean)
    is_infeasible = np.array([setting_key(trial.params) not in feasible_on_average for trial in trials])
    return [trials[row] for row in np.lexsort([losses, is_infeasible])]


def _lookalikes_last(state: State, with_role: list[TrialRecord], ranked: list[TrialRecord]) -> list[TrialRecord]:
    """The trials in an order in which a setting that prints just like an earlier one first comes after all the others.

    No confirmation would tell two such settings apart. A trial may come twice in the list.
    """
    first_by_text: dict[str, TrialRecord] = {}
    for trial in *with_role, *ranked:
        first_by_text.setdefault(words.assignments(state.space, trial.params), trial)
    return [*first_by_text.values(), *ranked]


def _eligible_settings(state: State) -> list[TrialRecord]:
    """A trial of each setting that has been feasible with every objective, and that the search could still propose."""
    trials = list(first_by_setting(state.eligible).values())
    return list(compress(trials, state.definition.can_propose([trial.params for trial in trials])))


def _starting_trials(state: State) -> list[TrialRecord]:
    """The successful trials of the user's starting settings that may be run again."""
    return [trial for trial in state.done if trial.origin == "start" and state.may_run(trial)]


def _expected_but_barred(answer: Answer) -> list[TrialRecord]:
    """The trials that a user would expect to take part, but whose settings may no longer be proposed."""
    state = answer.model.state
    starts = [trial for trial in state.done if trial.origin == "start"]
    answers = [
        state.best_breaking_constraints,
        state.best,
        answer.recommended,
        *(featured.trial for featured in answer.featured),
    ]
    return [trial for trial in (*starts, *answers) if trial and not _can_propose(state, trial)]


def _can_propose(state: State, trial: TrialRecord) -> bool:
    """Whether the search could still propose a trial's setting, under the present ranges, steps and limits."""
    return bool(state.definition.can_propose([trial.params])[0])


def _fallback_spread(results: Measurements, contenders: list[Contender]) -> float | None:
    """The standard deviation to assume for a contender whose own results agree by chance. None if results are exact.

    It is the least that any contender shows, or if none shows any, the greatest of any setting in the study.
    """
    if spreads := [contender.spread for contender in contenders if contender.spread]:
        return min(spreads)
    if results.noisy is False and all(contender.count >= MIN_ROUNDS for contender in contenders):
        return None
    return max((results.replicates(trial).spread for trial in results.trials if trial.replicate), default=0.0)

"""`confirm`: the leading settings and the user's own are measured again, in turns.

Only the new results are compared. The earlier ones chose the leaders, so they flatter them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from botui.core import words
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Asked
from botui.core.replicates import Replicates
from botui.core.space import Key, as_columns, key_of
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.comparison import Confirmation, Contender, Role, compare
from botui.study.model import Model
from botui.study.runs import Run
from botui.study.study import Study

FEWEST_ROUNDS = 2  # one result has no spread
USUAL_ROUNDS = 5  # runners-up take part only if every contender still gets this many trials
MOST_FILLED = 6  # contenders, up to which runners-up are added


@dataclass(frozen=True)
class Contest:
    contenders: list[Contender]
    first_id: int  # of its trials
    total: int
    left_out: list[Trial]  # that would have taken part, but for the present ranges and limits

    def next_trial(self, state: State) -> Asked:
        """Each round starts one contender later than the last, so that drift favours none. Raises `Exhausted`."""
        trials, size = self.trials(state), len(self.contenders)
        if len(trials) >= self.total or self._is_settled(state):
            raise Exhausted("The contenders have all been measured.")
        round_, place = divmod(len(trials), size)
        return Asked(state.next_id, self.contenders[(round_ + place) % size].params, "confirm")

    def trials(self, state: State) -> list[Trial]:
        return [trial for trial in state.trials.values() if trial.origin == "confirm" and trial.id >= self.first_id]

    def result(self, state: State) -> Confirmation:
        trials = [trial for trial in self.trials(state) if not trial.ignored]
        measured = [_measured(state, each, trials) for each in self.contenders]
        return compare(measured, state.first.sign, self._noise(state, measured))

    def _noise(self, state: State, measured: list[Contender]) -> float | None:
        """The least spread among the contenders, or without any, the greatest in the study. None if it has none."""
        if spreads := [each.spread for each in measured if each.spread]:
            return min(spreads)
        if self._is_settled(state) and any(each.count for each in measured):
            return None
        return max((state.replicates(trial).spread for trial in state.done if trial.replicate), default=0.0)

    def _is_settled(self, state: State) -> bool:
        """Whether the first rounds show that more would add nothing: results repeat exactly, or there are none."""
        first = self.trials(state)[: FEWEST_ROUNDS * len(self.contenders)]
        outcomes = [trial.state for trial in first]
        if len(first) < FEWEST_ROUNDS * len(self.contenders) or "pending" in outcomes:
            return False
        return set(outcomes) == {"failed"} or state.noisy is False


@contextmanager
def contest(study: Study, total: int) -> Iterator[Contest]:
    """A contest of so many trials, and the budget for them. Afterwards the search has as many left as before."""
    run = Run(study)
    with study.journal.locked():
        run.check_idle()
        found = _drawn_up(study.model, total)
        run.give_back()  # what a killed contest had borrowed
        study.journal.append(*study.journal.announcing("repeats"))
        run.borrow(total)
    try:
        yield found
    finally:
        run.give_back()


def _drawn_up(model: Model, total: int) -> Contest:
    """The model's pick and the user's own settings; then, as there is room, the best measured and the runners-up."""
    state, definition = model.state, model.state.definition
    starts = [trial for trial in state.done if trial.origin == "start"]
    obeying = [trial for trial in starts if not definition.broken_by(trial.params)]
    ranked = _by_the_model(model)
    picks = [trial for trial in (model.recommended, *ranked[:1]) if trial and definition.allows(trial.params)]
    named: dict[Role, list[Trial]] = {
        "recommended": picks[:1],
        "start": obeying,
        "best": [state.incumbent] if state.incumbent else [],
    }
    runners_up = _told_apart(state, [trial for trials in named.values() for trial in trials], ranked)
    needed, wanted, everyone = (
        _distinct(trials)
        for trials in (
            [*picks[:1], *obeying],
            [trial for trials in named.values() for trial in trials],
            [trial for trials in (*named.values(), runners_up) for trial in trials],
        )
    )
    if len(everyone) < 2:
        raise BotuiError(
            f"Confirming compares settings that have results within the ranges and limits, and this study has "
            f"{len(everyone)}; run more trials first."
        )
    fewest = max(len(needed), 2)
    if total < FEWEST_ROUNDS * fewest:
        raise BotuiError(
            f"Confirming {fewest} settings takes {FEWEST_ROUNDS * fewest} trials at the least, not {total}; "
            f"{USUAL_ROUNDS * fewest} would tell more."
        )
    size = max(fewest, min(len(wanted), total // FEWEST_ROUNDS), min(total // USUAL_ROUNDS, MOST_FILLED))
    contenders = []
    for key, trial in list(everyone.items())[:size]:
        roles = tuple(role for role, trials in named.items() if key in _distinct(trials))
        contenders.append(Contender(dict(trial.params), trial.id, roles or ("runner-up",)))
    notable = _distinct([trial for trial in (*starts, state.passed_over, state.best, model.recommended) if trial])
    return Contest(contenders, state.next_id, total, [trial for key, trial in notable.items() if key not in everyone])


def _by_the_model(model: Model) -> list[Trial]:
    """A trial of each setting that the search could still propose, the best first."""
    state = model.state
    trials = [trial for trial in _distinct(state.feasible).values() if state.definition.in_ranges(trial.params)]
    if state.noisy is False or not trials:
        return sorted(trials, key=state.loss)
    expected = model.predict(as_columns(state.space, [trial.params for trial in trials])).mean
    return [trials[row] for row in np.argsort(state.first.sign * expected, kind="stable")]


def _told_apart(state: State, named: list[Trial], ranked: list[Trial]) -> list[Trial]:
    """With those last whose settings read just as an earlier one's, since no contest would part the two."""
    first: dict[str, Trial] = {}
    for trial in *named, *ranked:
        first.setdefault(words.settings(state.space, trial.params), trial)
    return [*first.values(), *ranked]


def _distinct(trials: list[Trial]) -> dict[Key, Trial]:
    """The first of each setting."""
    first: dict[Key, Trial] = {}
    for trial in trials:
        first.setdefault(key_of(trial.params), trial)
    return first


def _measured(state: State, contender: Contender, trials: list[Trial]) -> Contender:
    own = [trial for trial in trials if trial.params == contender.params]
    done, failures = [trial for trial in own if trial.state == "done"], sum(trial.state == "failed" for trial in own)
    fresh = Replicates(done, state.results(done))
    mean, spread = fresh.mean if done else None, fresh.spread if fresh.count > 1 else None
    return replace(contender, count=fresh.count, mean=mean, spread=spread, failures=failures)

"""Which of some settings is best and how surely, from fresh measurements of each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from botui.core.goals import Outcome
from botui.core.space.settings import Key, Params, key_of
from botui.core.state import State
from botui.core.trials import Replicates, TrialRecord, column
from botui.engine.model.surrogate import Estimate

ContenderRole: TypeAlias = Literal["recommended", "best", "start", "runner-up", "end", "balanced", "roomiest"]

RISK = 0.05  # of saying that a contender is behind the winner when it is not
MIN_ROUNDS = 2  # one result has no spread


@dataclass(frozen=True)
class Sample:
    """What a setting gave in one outcome."""

    count: int
    mean: float
    spread: float | None  # the standard deviation, if there are several results


@dataclass(frozen=True)
class Contender:
    """A setting, and what it gave when it was measured again."""

    params: Params
    trial: int  # the id of an earlier trial of it
    roles: tuple[ContenderRole, ...]  # why it takes part
    count: int = 0  # of results. This and the next two are of the one objective
    mean: float | None = None
    spread: float | None = None  # their standard deviation, if there are several
    failures: int = 0
    behind: Estimate | None = None  # how much worse than the winner it is, with a 95% interval
    outcomes: dict[str, Sample] = field(default_factory=dict)  # those of which it has results
    met: int = 0  # how many of its trials met the requirements
    missed: int = 0  # and how many missed one
    feasible: bool = True  # whether its means meet them. If not, it cannot win

    @property
    def beaten(self) -> bool:
        """Whether it is surely worse than the winner, or has only failed, or only missed a requirement."""
        if self.missed > 1 and not (self.met or self.feasible):
            return True
        return self.behind.low > 0 if self.behind else self.failures > 1 and not self.count


@dataclass(frozen=True)
class Confirmation:
    contenders: list[Contender]  # the best first, if there is one objective
    exact: bool  # whether results repeat exactly

    @property
    def winner(self) -> Contender | None:
        """The one with the best mean, of those that meet the requirements. There is none without one objective."""
        first = self.contenders[0]
        return first if first.count and first.feasible else None

    @property
    def sure(self) -> bool:
        """Whether the winner has beaten every other. Not if it has also failed, or missed a requirement."""
        winner, others = self.winner, self.contenders[1:]
        return winner is not None and not (winner.failures or winner.missed) and all(each.beaten for each in others)


def compare(contenders: Sequence[Contender], objective: Outcome, noise: float | None) -> Confirmation:
    """Rank them, and say how far each is behind the first.

    `noise` is None if results repeat exactly. Or else it stands in for a spread that is zero only by chance, as that
    of a few coarse results can be.
    """
    winner, *others = sorted(
        contenders, key=lambda each: (each.mean is None, not each.feasible, _loss(each, objective))
    )
    # Any of the others could have come first by luck, so they share the risk.
    tail = RISK / max(len(others), 2)
    others = [replace(each, behind=_behind(each, winner, objective, tail, noise)) for each in others]
    return Confirmation([winner, *others], exact=noise is None)


def confirmed(state: State) -> TrialRecord | None:
    """A trial of the setting that won the latest `confirm` by its new results, unless the search has gone on since."""
    fresh = [trial for trial in state.trials.values() if trial.id >= state.confirmation_from]
    if not (fresh and state.objective and all(trial.origin == "confirm" for trial in fresh)):
        return None
    groups: dict[Key, list[TrialRecord]] = {}
    for trial in (each for each in fresh if each.state != "pending" and not each.ignored):
        groups.setdefault(key_of(trial.params), []).append(trial)
    if min(map(len, groups.values()), default=0) < MIN_ROUNDS:
        return None
    contenders = [remeasured(state, Contender(own[0].params, own[0].id, ()), own) for own in groups.values()]
    winner = compare(contenders, state.objective.outcome, None).winner
    return (
        state.trials[winner.trial]
        if winner and not state.definition.violated_constraints(winner.params, measured=True)
        else None
    )


def remeasured(state: State, contender: Contender, trials: list[TrialRecord]) -> Contender:
    """A contender with what those of the trials that have its setting gave."""
    own = [trial for trial in trials if trial.params == contender.params]
    done = [trial for trial in own if trial.state == "done"]
    outcomes = {metric: sample for metric in state.outcomes if (sample := _sample(done, metric))}
    required = [each for each in state.outcomes.values() if each.requirements]
    verdicts = state.feasibility(done) if required else []
    return replace(
        contender,
        **asdict(sample) if state.objective and (sample := outcomes.get(state.objective.outcome.metric)) else {},
        failures=sum(trial.state == "failed" for trial in own),
        outcomes=outcomes,
        met=verdicts.count(True),
        missed=verdicts.count(False),
        feasible=all(each.metric in outcomes and each.meets(np.array(outcomes[each.metric].mean)) for each in required),
    )


def _sample(trials: list[TrialRecord], metric: str) -> Sample | None:
    having = [trial for trial in trials if metric in trial.metrics]
    fresh = Replicates(having, column(having, metric))
    return Sample(fresh.count, fresh.mean, fresh.spread if fresh.count > 1 else None) if having else None


def _loss(contender: Contender, objective: Outcome) -> float:
    return float(objective.losses(np.array(contender.mean or 0.0)))


def _behind(
    other: Contender, winner: Contender, objective: Outcome, tail: float, noise: float | None
) -> Estimate | None:
    """Welch's interval, which lets the two have different spreads: gap ± t·√(s₁²/n₁ + s₂²/n₂)."""
    from scipy.special import stdtrit  # slow to import

    if other.mean is None or winner.mean is None or not winner.feasible:
        return None
    gap, counts = _loss(other, objective) - _loss(winner, objective), np.array([other.count, winner.count])
    if noise is None:
        return Estimate(gap, gap, gap)
    if counts.min() < 2:
        return None
    errors = np.array([other.spread or noise, winner.spread or noise]) / np.sqrt(counts)
    if not (error := np.hypot(*errors)):
        return None
    freedom = 1 / np.sum((errors / error) ** 4 / (counts - 1))
    margin = float(stdtrit(freedom, 1 - tail) * error)
    return Estimate(gap, gap - margin, gap + margin)

"""The statistics of a confirmation: which of some settings is best, and how surely, by fresh measurements of each.

`Confirmation`, `Contender` and `Sample` are public. `botui.study.running.confirm` chooses the settings and runs them.
"""

from __future__ import annotations  # so that `help` shows the types as they are written, without their modules

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from botui.core.goals import Outcome
from botui.core.space.settings import SettingKey, setting_key
from botui.core.state import State
from botui.core.trials import Replicates, TrialRecord, result_column
from botui.engine.model.surrogate import Estimate

ContenderRole: TypeAlias = Literal["recommended", "best", "start", "runner-up", "end", "balanced", "roomiest"]

SIGNIFICANCE = 0.05  # the risk of saying that some contender is behind the winner when it is not
MIN_ROUNDS = 2  # trials of each contender, since one result has no spread


@dataclass(frozen=True)
class Confirmation:
    """What `Study.confirm` found by measuring the leading settings again. Every figure is of the new trials alone.

    Attributes:
        contenders: A `Contender` for each setting. With one objective, the best comes first.
        exact: Whether results repeated exactly, which ends a confirmation early.

    Examples:
        >>> from botui import Choice, Study
        >>> losses = {"adam": 0.25, "sgd": 0.5}
        >>> study = Study({"solver": Choice(["adam", "sgd"])})
        >>> study.optimize(lambda params: losses[params["solver"]], trials=2)
        >>> confirmation = study.confirm(lambda params: losses[params["solver"]])
        >>> confirmation.winner.params, confirmation.sure, confirmation.exact
        ({'solver': 'adam'}, True, True)
    """

    contenders: list[Contender]
    exact: bool

    @property
    def winner(self) -> Contender | None:
        """The contender with the best mean, of those whose means meet the requirements.

        It is None if there is no such contender, or the study does not have exactly one objective.
        """
        first = self.contenders[0]
        return first if first.count and first.feasible else None

    @property
    def sure(self) -> bool:
        """Whether the winner beat every other with 95% confidence, and never failed or missed a requirement."""
        winner = self.winner
        if winner is None or winner.failures or winner.missed:
            return False
        return all(other.beaten for other in self.contenders[1:])


@dataclass(frozen=True)
class Contender:
    """A setting that took part in a `Confirmation`, and what its new trials gave.

    A figure for which it has too few results is None.

    Attributes:
        params: The setting.
        trial: The id of an earlier trial with this setting.
        roles: Why it took part. With one objective, it was the "recommended" setting, had the "best" single result, or
            was a "runner-up". With several, it was an "end" of the front or the "balanced" choice. With requirements
            alone, it met them with the most room ("roomiest"). The user's starting settings have the role "start".
        count: How many results it has in the one objective.
        mean: The mean of its results in the one objective.
        spread: The standard deviation of its results in the one objective.
        failures: How many of its trials failed.
        behind: How much worse than the winner it is, as an `Estimate` whose `low` and `high` are Welch's 95% interval.
            The interval is wider with four or more contenders. The winner itself has None.
        outcomes: A `Sample` by name for each outcome in which it has results.
        met: How many of its trials met the requirements. It is 0 in a study that has none.
        missed: How many of its trials missed a requirement.
        feasible: Whether its means meet the requirements. If not, it cannot win.

    Examples:
        >>> from botui import Choice, Study
        >>> losses = {"adam": 0.25, "sgd": 0.5}
        >>> study = Study({"solver": Choice(["adam", "sgd"])})
        >>> study.optimize(lambda params: losses[params["solver"]], trials=2)
        >>> winner, loser = study.confirm(lambda params: losses[params["solver"]]).contenders
        >>> loser.params, loser.mean, loser.behind.mean, loser.beaten
        ({'solver': 'sgd'}, 0.5, 0.25, True)
    """

    params: dict[str, Any]
    trial: int
    roles: tuple[ContenderRole, ...]
    count: int = 0
    mean: float | None = None
    spread: float | None = None
    failures: int = 0
    behind: Estimate | None = None
    outcomes: dict[str, Sample] = field(default_factory=dict)
    met: int = 0
    missed: int = 0
    feasible: bool = True

    @property
    def beaten(self) -> bool:
        """Whether it is surely worse than the winner, or in several trials has only failed or missed a requirement."""
        if self.missed > 1 and not (self.met or self.feasible):
            return True
        if self.behind:
            return self.behind.low > 0
        return self.failures > 1 and not self.count


@dataclass(frozen=True)
class Sample:
    """The new results of one `Contender` in one outcome, summed up.

    Attributes:
        count: How many results there are.
        mean: Their mean.
        spread: Their standard deviation, or None for a single result.

    Examples:
        >>> from botui import Choice, Study
        >>> losses = {"adam": 0.25, "sgd": 0.5}
        >>> study = Study({"solver": Choice(["adam", "sgd"])}, metric="loss")
        >>> study.optimize(lambda params: losses[params["solver"]], trials=2)
        >>> study.confirm(lambda params: losses[params["solver"]]).winner.outcomes["loss"]
        Sample(count=2, mean=0.25, spread=0.0)
    """

    count: int
    mean: float
    spread: float | None


def with_results(state: State, contender: Contender, trials: list[TrialRecord]) -> Contender:
    """A contender with its figures filled in, from those of a confirmation's trials that have its setting."""
    replicates = [trial for trial in trials if trial.params == contender.params]
    done = [trial for trial in replicates if trial.state == "done"]
    samples = {metric: sample for metric in state.outcomes if (sample := _sample_of(done, metric))}
    if state.objective and (sample := samples.get(state.objective.outcome.metric)):
        contender = replace(contender, count=sample.count, mean=sample.mean, spread=sample.spread)
    required = [outcome for outcome in state.outcomes.values() if outcome.requirements]
    feasibility = state.feasibility(done) if required else []
    return replace(
        contender,
        failures=sum(trial.state == "failed" for trial in replicates),
        outcomes=samples,
        met=feasibility.count(True),
        missed=feasibility.count(False),
        feasible=all(
            outcome.metric in samples and outcome.meets(np.array(samples[outcome.metric].mean)) for outcome in required
        ),
    )


def rank_contenders(contenders: Sequence[Contender], objective: Outcome, noise: float | None) -> Confirmation:
    """Rank some contenders by their means, the feasible ones first, and work out how far each is behind the first.

    `noise` is None if results repeat exactly. Otherwise it is a standard deviation, which stands in for a spread that
    is zero only by chance, as that of a few coarse results can be.
    """

    def rank(contender: Contender) -> tuple[bool, bool, float]:
        return contender.mean is None, not contender.feasible, _mean_loss(contender, objective)

    first, *others = sorted(contenders, key=rank)
    # Any of the others could have come first by luck, so they share the risk. This is Bonferroni's correction.
    tail = SIGNIFICANCE / max(len(others), 2)
    others = [replace(other, behind=_gap_to_winner(other, first, objective, tail, noise)) for other in others]
    return Confirmation([first, *others], exact=noise is None)


def latest_confirmed_winner(state: State) -> TrialRecord | None:
    """A trial of the setting that won the latest confirmation, unless the search has gone on since.

    There is none before every contender has had `MIN_ROUNDS` trials, or if the winner now breaks an input constraint.
    """
    latest = [trial for trial in state.trials.values() if trial.id >= state.confirmation_from]
    if not (latest and state.objective and all(trial.origin == "confirm" for trial in latest)):
        return None
    by_setting: dict[SettingKey, list[TrialRecord]] = {}
    for trial in latest:
        if trial.state != "pending" and not trial.ignored:
            by_setting.setdefault(setting_key(trial.params), []).append(trial)
    if min(map(len, by_setting.values()), default=0) < MIN_ROUNDS:
        return None
    contenders = [
        with_results(state, Contender(trials[0].params, trials[0].id, roles=()), trials)
        for trials in by_setting.values()
    ]
    winner = rank_contenders(contenders, state.objective.outcome, noise=None).winner
    if not winner or state.definition.violated_constraints(winner.params, measured=True):
        return None
    return state.trials[winner.trial]


def _sample_of(trials: list[TrialRecord], metric: str) -> Sample | None:
    """The summary of some trials' results in one outcome, or None if none of them has it."""
    having = [trial for trial in trials if metric in trial.metrics]
    if not having:
        return None
    replicates = Replicates(having, result_column(having, metric))
    return Sample(replicates.count, replicates.mean, replicates.spread if replicates.count > 1 else None)


def _mean_loss(contender: Contender, objective: Outcome) -> float:
    """A contender's mean, turned so that lower is better. A missing mean counts as a result of 0."""
    return float(objective.losses(np.array(contender.mean or 0.0)))


def _gap_to_winner(
    other: Contender, winner: Contender, objective: Outcome, tail: float, noise: float | None
) -> Estimate | None:
    """How much worse than the winner another contender is, with Welch's interval, or None if results are too few.

    The interval lets the two have different spreads: gap ± t·√(s₁²/n₁ + s₂²/n₂). The quantile t leaves the probability
    `tail` above it, with the Welch–Satterthwaite degrees of freedom. `noise` stands in for a spread of zero. If it is
    None, results are exact and the interval has no width. There is no gap to a winner that is not feasible.
    """
    from scipy.special import stdtrit  # slow to import

    if other.mean is None or winner.mean is None or not winner.feasible:
        return None
    gap = _mean_loss(other, objective) - _mean_loss(winner, objective)
    if noise is None:
        return Estimate(gap, gap, gap)
    counts = np.array([other.count, winner.count])
    if counts.min() < 2:
        return None
    standard_errors = np.array([other.spread or noise, winner.spread or noise]) / np.sqrt(counts)
    gap_error = np.hypot(*standard_errors)
    if not gap_error:
        return None
    degrees_of_freedom = 1 / np.sum((standard_errors / gap_error) ** 4 / (counts - 1))
    margin = float(stdtrit(degrees_of_freedom, 1 - tail) * gap_error)
    return Estimate(gap, gap - margin, gap + margin)

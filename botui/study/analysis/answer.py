"""Results that came with --from, and that are not of the same job as the study's own, to judge by both.

The figures of a setting in one objective, and what it gains, as numbers. `botui/sentences/` words them.

The one answer of a study, which the summary, the screen, Python, JSON and `botui recommend` all give.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from botui.core.arrays import Array
from botui.core.space.settings import Key, as_columns, key_of
from botui.core.state import State
from botui.core.trials import Measurements, Replicates, TrialRecord, column
from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.model.surrogate import Estimate
from botui.engine.numerics import cdf, numerics
from botui.study.analysis import confirmation
from botui.study.analysis.front import Pick, picks_of
from botui.study.analysis.model import Model, OutcomeModel, first_by_setting, goes_by_estimates, restricted_to

if TYPE_CHECKING:
    from botui.study.analysis.model import Model

RISK = 0.1  # a bound on the chance that results of the same job would leave one side of their bands as often
LEAK = 0.1  # the share of results that may lie past one side of a band which is too narrow


@dataclass(frozen=True)
class Disagreement:
    table: str  # its path
    metric: str
    gap: float  # by how much the study's own results are higher, where the two can be compared
    trials: frozenset[int]


def disagreements(model: Model) -> list[Disagreement]:
    """The tables whose model misses the study's own results to one side, while theirs misses its to the other.

    One way alone proves nothing, since a search goes just where the earlier results are wrong.
    """
    state, found = model.state, []
    own = [trial for trial in state.done if trial.origin != "added"] if state.imports else []
    for table, rows in state.imports.items():
        theirs = [trial for trial in state.done if trial.id in rows and trial.origin == "added"]
        for metric in state.outcomes if own and theirs else ():
            gaps = _misses(model, metric, theirs, own)
            if gaps.size and (np.sign(_misses(model, metric, own, theirs)[:1]) == -np.sign(gaps[0])).any():
                found.append(Disagreement(table, metric, float(np.median(gaps)), frozenset(each.id for each in theirs)))
                break
    return found


@numerics()
def _misses(model: Model, metric: str, known: list[TrialRecord], judged: list[TrialRecord]) -> Array:
    """By how much those results miss their predictions that lie past one side of their bands, if too many do."""
    judged = [trial for trial in judged if metric in trial.metrics]
    if LEAK ** len(judged) >= RISK or not (other := Model(restricted_to(model.state, known))).of(metric).exists:
        return np.zeros(0)
    surrogate, results = other.of(metric).surrogate, column(judged, metric)
    mean, sd = surrogate.moments(other.features_of([trial.params for trial in judged]))
    band = surrogate.predict_results(mean, np.sqrt(sd**2 + surrogate.gp.noise))
    is_past = max(results > band.high, results < band.low, key=np.count_nonzero)
    return (results - band.mean)[is_past] if _tail(int(is_past.sum()), len(judged)) < RISK else np.zeros(0)


def _tail(count: int, total: int) -> float:
    """Chernoff's bound on the chance that `count` or more of `total` results leak."""
    share = count / total
    if share <= LEAK:
        return 1.0
    return math.exp(-count * math.log(share / LEAK)) * ((1 - LEAK) / (1 - share or 1)) ** (total - count)


if TYPE_CHECKING:
    from botui.study.analysis.model import OutcomeModel


@dataclass(frozen=True)
class Assessment:
    """The setting to name as the answer."""

    trial: TrialRecord
    replicates: Replicates
    estimate: Estimate | None  # where results vary, what the model expects its repeats to average

    @property
    def value(self) -> float:
        return self.estimate.mean if self.estimate else self.replicates.mean


@dataclass(frozen=True)
class Gain:
    reference: Assessment  # the user's own settings, or else the median trial
    gain: float  # over the reference
    sure: bool  # whether the gain is more than noise could give
    among_feasible: bool  # whether the median leaves out trials that miss a requirement
    among_finished: bool  # and whether it leaves out some that were stopped early


def gain_of(model: OutcomeModel, chosen: Assessment) -> Gain:
    """Where results vary, both sides are estimates: the best of many results is lucky, and a gain by it too large."""
    measured, trials = model.measured, model.measured.trials
    starts = [
        trial
        for trial in trials
        if trial.origin == "start" and not model.state.definition.violated_constraints(trial.params, measured=True)
    ]
    rows = np.flatnonzero(measured.is_feasible | (not model.state.definition.require))
    median = trials[rows[np.argsort(believed_losses(model)[rows], kind="stable")[len(rows) // 2]]]
    reference = assess(model, starts[-1] if starts else median)
    ours = chosen.value if reference.estimate else chosen.replicates.mean  # like with like
    gain = float(np.subtract(*measured.outcome.losses(np.array([reference.value, ours]))))
    sure = told_apart(model, chosen, reference) if chosen.estimate and reference.estimate else measured.noisy is False
    return Gain(reference, gain, sure, len(rows) < len(trials), bool(model.state.stopped_early))


def told_apart(model: OutcomeModel, one: Assessment, other: Assessment) -> bool:
    """Whether two settings differ in an outcome that varies by more than noise could give."""
    if not (one.estimate and other.estimate):
        return False
    ours, theirs = (_band_of_losses(model, each) for each in (one.estimate, other.estimate))
    apart = bool(ours.max() < theirs.min() or theirs.max() < ours.min())
    # A model can explain pure noise as a very rough exact function, so its bands alone are not taken at their word.
    replicated = min(one.replicates.count, other.replicates.count) > 1
    return apart and (replicated or model.validation.beats_chance)


def surely_meets(model: OutcomeModel, trial: TrialRecord) -> bool:
    """Whether the whole band of an outcome that varies meets its requirements, at a setting that has it."""
    if not goes_by_estimates(model.measured) or trial.result(model.measured.outcome.metric) is None:
        return False
    band = allowing_for_luck(model, assess(model, trial)).estimate
    return band is not None and bool(model.measured.outcome.meets(np.array([band.low, band.high])).all())


def believed_losses(model: OutcomeModel) -> Array:
    """Of the trials that have the outcome: by their results, or where those vary by the model's estimates."""
    measured = model.measured
    if not goes_by_estimates(measured):
        return measured.losses
    settings = as_columns(model.state.space, [each.params for each in measured.trials])
    return measured.outcome.losses(model.predict(settings).mean)


def assess(model: OutcomeModel, trial: TrialRecord) -> Assessment:
    estimate = model.estimate(trial.params) if goes_by_estimates(model.measured) else None
    return Assessment(trial, model.measured.replicates(trial), estimate)


def allowing_for_luck(model: OutcomeModel, pick: Assessment) -> Assessment:
    """A pick owes its place partly to luck, so its band also takes in what is expected without its best result."""
    if not (estimate := pick.estimate):
        return pick
    luckiest = pick.replicates.trials[model.measured.outcome.losses(pick.replicates.results).argmin()]
    without = model.validation.without(model.measured.trials.index(luckiest))
    low, high = min(estimate.low, without.low), max(estimate.high, without.high)
    return replace(pick, estimate=Estimate(estimate.mean, low, high))


def _band_of_losses(model: OutcomeModel, estimate: Estimate) -> Array:
    """At the ends of a band, and at its nearest to a target."""
    outcome, ends = model.measured.outcome, [estimate.low, estimate.high]
    return outcome.losses(np.clip(ends if outcome.target is None else [*ends, outcome.target], ends[0], ends[1]))


if TYPE_CHECKING:
    from botui.study.analysis.model import Model


class Answer:
    """What a study has found at one moment: its best result, and the settings that it recommends.

    Python, JSON, the summary and the screen all show this one object. Each part is worked out when it is first read,
    so `best` costs no fit.
    """

    def __init__(self, state: State, earlier: "Answer | None" = None) -> None:
        """An `earlier` answer of the same study lends its surrogates, where the results have not changed."""
        self.state = state
        self.full_model: Model = Model(
            state, earlier.full_model if earlier else None
        )  # of every result; the search uses it

    @property
    def best(self) -> TrialRecord | None:
        """The feasible trial with the best single result. Under noise it is often just the luckiest."""
        return self.state.best

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """The imported tables whose results contradict the study's own."""
        return disagreements(self.full_model)

    @cached_property
    def model(self) -> Model:
        """The model behind the recommendation and predictions. It leaves out the tables in `disagreements`."""
        if not (doubted := {number for each in self.disagreements for number in each.trials}):
            return self.full_model
        return Model(
            restricted_to(self.state, [trial for trial in self.state.trials.values() if trial.id not in doubted])
        )

    @cached_property
    @numerics()
    def recommended(self) -> TrialRecord | None:
        """The first feasible trial of the setting that is believed to be best. A trade-off has none."""
        state = self.model.state
        if not state.best:
            return None
        if state.definition.strategy:  # a lesson goes by its best sample, as its formulas do
            return state.best
        pick = confirmation.confirmed(state) or self._rated_best(state.best)
        return first_by_setting(state.eligible).get(key_of(pick.params), state.trials[pick.id])

    @cached_property
    def assessment(self) -> Assessment | None:
        """The recommended setting with its figures, if there is one objective, and it is feasible on average."""
        measured, pick = self.model.state.objective, self.recommended
        if not (measured and measured.best and pick and self._is_feasible_on_average(pick)):
            return None
        if self.model.state.definition.strategy:
            return Assessment(pick, measured.replicates(pick), None)
        objective = self.model.of(measured.outcome.metric)
        found = assess(objective, pick)
        if measured.noisy is None and not self.has_best_result and _has_enough(measured):
            found = replace(found, estimate=objective.estimate(pick.params))
        return allowing_for_luck(objective, found)

    @property
    def has_best_result(self) -> bool:
        """Whether the recommended setting has given a result as good as any, in the one objective."""
        measured, pick = self.model.state.objective, self.recommended
        if not (measured and measured.best and pick):
            return True
        return measured.best.metrics[measured.outcome.metric] in measured.replicates(pick).results

    @cached_property
    def picks(self) -> list[Pick]:
        """The trials to name: the recommended one, or of a trade-off, the ends of the front and a balanced choice."""
        state, pick = self.model.state, self.recommended
        if state.has_trade_off:
            picks = picks_of(self.model.denoised) if state.eligible else []
            return [replace(each, trial=state.trials[each.trial.id]) for each in picks]
        metrics = tuple(each.metric for each in state.definition.objectives)
        if not (pick and self._is_feasible_on_average(pick)):
            return []
        top = None if metrics else self.model.denoised.best
        return [Pick(pick, metrics, roomiest=top is not None and top.params == pick.params)]

    @cached_property
    def nearest_miss(self) -> TrialRecord | None:
        """While there are no picks: the trial that comes nearest to the requirements, or that met them by luck."""
        state = self.model.state
        miss = None if self.picks else self.recommended or state.nearest_miss or self.model.denoised.nearest_miss
        return state.trials[miss.id] if miss else None

    def _is_feasible_on_average(self, trial: TrialRecord) -> bool:
        return not self.model.state.definition.require or key_of(trial.params) in self._feasible_on_average

    @cached_property
    def _feasible_on_average(self) -> dict[Key, TrialRecord]:
        return first_by_setting(self.model.denoised.feasible)

    def _rated_best(self, best: TrialRecord) -> TrialRecord:
        """By the results if they are exact or few, and otherwise by the models.

        The best that seems to meet a noisy requirement lies right at its edge, and often past it. So if it can be had,
        the estimate must meet it with one σ to spare.
        """
        model, state = self.model, self.model.state
        is_tied = state.objective and not state.objective.has_other_numbers  # every pass is as good as the next
        if (state.noisy is False and not is_tied) or not any(map(_has_enough, map(state.of, state.outcomes))):
            return model.denoised.best or best
        trials = list(first_by_setting(state.eligible).values())
        on_average = [trial for trial in trials if self._is_feasible_on_average(trial)]
        trials = on_average or trials
        if not (on_average and (measured := state.objective)):
            return _likeliest(model, trials, best)
        x, is_safe = model.features_of([trial.params for trial in trials]), np.ones(len(trials), bool)
        for metric, outcome in state.outcomes.items():
            if outcome.requirements and state.of(metric).noisy:
                is_safe &= model.of(metric).surrogate.chance_on_average(outcome, x) >= cdf(np.ones(1))
        rated = measured.outcome.losses(model.of(measured.outcome.metric).surrogate.rating(measured.outcome, x))
        is_known = measured.noisy is False or measured.outcome.metric in state.definition.derived
        return trials[np.lexsort([rated, state.losses(trials)[:, 0] if is_known else rated, ~is_safe])[0]]


def _has_enough(measured: Measurements) -> bool:
    return len(measured.trials) >= MIN_RESULTS


def _likeliest(model: Model, trials: list[TrialRecord], best: TrialRecord) -> TrialRecord:
    """To meet the requirements again. The `best` wins a tie."""
    trials = sorted(trials, key=lambda trial: trial.params != best.params)
    chances = model.chance(as_columns(model.state.space, [trial.params for trial in trials]))
    assert chances is not None
    return trials[int(chances.argmax())]

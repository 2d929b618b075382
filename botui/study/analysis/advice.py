"""What the results say of each parameter's range: an end at which they are best, and options that are hardly tried.

How much a search has gained of late, and whether to go on.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from botui.core.arrays import Mask
from botui.core.space.parameters import Integer, Parameter, Range
from botui.core.space.settings import Params, as_columns, in_ranges
from botui.core.space.values import Value
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.engine.explain.validation import MIN_RESULTS, MIN_RESULTS_PER_OPTION
from botui.engine.numerics import numerics
from botui.study.analysis.answer import Answer, believed_losses
from botui.study.analysis.front import hypervolume_history
from botui.study.analysis.model import Model, OutcomeModel

DRAWS = 1_000  # functions from the posterior
STEP = 0.1  # of a range: how far to either side of its end the trend is followed
SURE = 0.9  # the share of drawn functions that must bear out a hint
SLIGHT = 0.001  # of the span of the results: a smaller gain over a step is no trend
LIKELY = 0.5  # the least chance of meeting the requirements past an end, for a wider range to be advised


@dataclass(frozen=True)
class Hint:
    """Results improve towards an end of a range, and the best setting is there."""

    end: Literal["low", "high"]
    wider: bool  # whether a wider range may do better. Not past a natural end, a limit or a requirement


def hints(answer: Answer, metric: str) -> dict[str, Hint]:
    """By parameter. An idle one often sits at an end too, so the model must be fairly sure of each step's gain."""
    model = answer.full_model
    state, outcome, found = model.state, model.of(metric), {}
    if state.definition.strategy or not (trial := _leader(answer, metric)) or not outcome.validation.beats_chance:
        return {}
    params, least_gain = trial.params, SLIGHT * np.ptp(outcome.measured.extremes)
    for name, value in params.items():
        if not (steps := _across_end(state.space[name], value)):
            continue
        path = [params | {name: each} for each in steps]
        drawn = outcome.draw(as_columns(state.space, path), DRAWS, np.random.default_rng(0))
        up_to, beyond = np.mean(-np.diff(outcome.measured.outcome.losses(drawn)) > least_gain, axis=0) >= SURE
        if up_to:
            is_open = not state.space[name].allows(steps[-1]) and _is_acceptable(model, path[-1])
            found[name] = Hint("high" if value > steps[0] else "low", wider=bool(beyond) and is_open)
    return found


def hardly_tried(model: OutcomeModel, name: str) -> dict[Value, int]:
    """The options of a parameter that have few results, and how many, the fewest first."""
    parameter = model.state.space[name]
    if parameter.ordered or parameter.size == 1:
        return {}
    counts = Counter(trial.params[name] for trial in model.measured.trials if name in trial.params)
    fewest_first = sorted(parameter.options, key=counts.__getitem__)
    return {option: counts[option] for option in fewest_first if counts[option] < MIN_RESULTS_PER_OPTION}


def _leader(answer: Answer, metric: str) -> TrialRecord | None:
    """The trial on which to improve in an outcome: the best in an objective, or the nearest miss of a requirement."""
    model = answer.full_model
    if miss := model.denoised.nearest_miss:
        return miss if any(each.metric == metric for each in model.denoised.unmet(miss)) else None
    return next((pick.trial for pick in answer.picks if metric in pick.best_in), None)


def _is_acceptable(model: Model, params: Params) -> bool:
    """Whether a setting keeps to the limits, and is likely to meet the requirements if any setting has."""
    if model.state.definition.violated_constraints(params, measured=True):
        return False
    chance = model.chance(as_columns(model.state.space, [params]))
    return not model.denoised.feasible or chance is None or bool(chance[0] >= LIKELY)


def _across_end(parameter: Parameter, value: float) -> tuple[float, float, float] | None:
    """A step inside the range, the value, and a step outside or to a natural end; if the value is at an end."""
    if not isinstance(parameter, Range) or not parameter.allows(value):
        return None
    low, high = parameter.decode(np.array([0.0, 1.0])).tolist()  # the last step may fall short of `high`
    at, step = float(parameter.encode(value)), max(STEP, 1 / (parameter.size - 1))
    if STEP / 10 < at < parameter.encode(high) - STEP / 10:
        return None
    end, inside = (low, at + step) if at < 0.5 else (high, at - step)
    within = float(parameter.decode(np.array([inside]))[0])
    mirrored = end * (end / within) if parameter.log else 2 * end - within
    return within, value, float(np.clip(mirrored, *_natural_ends(parameter)))


def _natural_ends(parameter: Range) -> tuple[float, float]:
    """An amount ends at 0, a count at 1, a share at 1, and a percentage that starts at 0 at 100."""
    if parameter.low < 0:
        return -np.inf, 0 if parameter.high <= 0 else np.inf
    least = min(parameter.low, 1) if isinstance(parameter, Integer) else 0
    if parameter.high <= 1 and not parameter.log:
        return least, 1
    return least, 100 if (parameter.low, parameter.high) == (0, 100) else np.inf


FIRST_FEW = 5  # results, whose median is where the study began
NEGLIGIBLE = 0.01  # of the gain so far
PATIENCE = 10  # results without a gain, at the least, before a stop is advised
DRAWS_OUTLOOK, RIVALS = (
    1_000,
    128,
)  # functions from the posterior, and the blind guesses at which they may beat the best


@dataclass(frozen=True)
class Progress:
    recent: int  # how many results, and trials that were stopped early, make up the later half
    gained: float  # their share of the gain since the first few
    foresees: bool  # whether the model knows enough of the whole region to say what is left
    left: float  # the gain that it sees, as a share of that so far
    has_stopped: bool = False  # whether any trial was stopped early

    @property
    def stalled(self) -> bool:
        return self.gained < NEGLIGIBLE

    @property
    def stop(self) -> bool:
        """Neither is enough alone: a search can stall and then leap, and a model can be blind to a gain."""
        return self.stalled and self.foresees and self.left < NEGLIGIBLE


@dataclass(frozen=True)
class Outlook:
    expected: float  # the gain of the next trial
    progress: Progress | None  # None while it is too early to tell


@dataclass(frozen=True)
class FrontOutlook:
    recent: int  # how many results make up the later half
    gained: float  # their share of the hypervolume


@dataclass(frozen=True)
class RequirementsOutlook:
    """That of a search for a setting that meets the requirements."""

    met: bool  # whether one does
    chance: float  # that one trial does: of the setting with the most room, or without one, of the next


@numerics()
def outlook(model: Model, upcoming: Params) -> Outlook | FrontOutlook | RequirementsOutlook | None:
    """None if it is too early."""
    state = model.state
    if min(len(state.of(metric).trials) for metric in state.outcomes) < MIN_RESULTS:
        return None
    if state.definition.require and not (state.objectives and model.denoised.feasible):
        return _of_requirements(model, upcoming)
    if state.objective:
        return (
            _of_objective(model, model.of(state.objective.outcome.metric), upcoming) if _has_incumbent(state) else None
        )
    return _of_front(model)


def _has_incumbent(state: State) -> bool:
    """Whether some feasible result of the one objective lies within the present ranges."""
    trials = compress(state.objectives[0].trials, state.objectives[0].is_feasible)
    return any(in_ranges(state.space, trial.params) for trial in trials)


def _of_objective(model: Model, objective: OutcomeModel, upcoming: Params) -> Outlook | None:
    state, measured = model.state, objective.measured
    required = [model.of(metric) for metric, each in state.outcomes.items() if each.requirements]
    if not (counts := _counting(model, objective)).any():
        return None
    losses = believed_losses(objective)
    allowed = np.where(counts, losses, np.inf)
    best = int(allowed.argmin())
    expected, left = _gains(model, objective, required, measured.trials[best].params, upcoming)

    tried = sorted(trial.id for trial in (*measured.trials, *state.stopped_early))
    recent, first = len(tried) // 2, (losses[counts] if required else losses)[:FIRST_FEW]
    made = float(np.median(first) - losses[best])
    if recent < PATIENCE or made <= 0:
        return Outlook(expected, None)
    earlier = allowed[[trial.id < tried[-recent] for trial in measured.trials]].min(initial=np.inf)
    gained = min(float(earlier - losses[best]) / made, 1.0)
    foresees = all(each.validation.has_trend or each.validation.grade == "constant" for each in (objective, *required))
    return Outlook(expected, Progress(recent, gained, foresees, left / made, bool(state.stopped_early)))


def _counting(model: Model, objective: OutcomeModel) -> Mask:
    """Which results may be the best so far: those that the search can still reach, and that meet any requirements."""
    policy, metric = model.policy, objective.measured.outcome.metric
    if not model.state.definition.require:
        return policy.reachable(metric)[objective.is_result]
    is_believed = policy.incumbents.feasible[policy.observations.has(metric)]
    return (policy.reachable(metric) & is_believed)[objective.is_result] & objective.measured.is_feasible


def _gains(
    model: Model, objective: OutcomeModel, required: list[OutcomeModel], best: Params, upcoming: Params
) -> tuple[float, float]:
    """What the next trial is expected to gain on the best, and what the best of it and some blind guesses is.

    A drawn gain counts only where the drawn outcomes meet the requirements.
    """
    x, rng = (
        np.vstack([model.features_of([best, upcoming]), model.policy.uniform_sample[:RIVALS]]),
        np.random.default_rng(0),
    )
    results = objective.draw_at(x, DRAWS_OUTLOOK, rng)
    drawn = objective.measured.outcome.losses(results)
    gains = np.maximum(drawn[:, :1] - drawn[:, 1:], 0)
    for each in required:
        gains *= each.measured.outcome.meets(results if each is objective else each.draw_at(x, DRAWS_OUTLOOK, rng))[
            :, 1:
        ]
    return float(gains[:, 0].mean()), float(gains.max(axis=1).mean())


def _of_front(model: Model) -> FrontOutlook | None:
    done, rated = model.state.done, model.denoised
    recent, volumes = len(done) // 2, hypervolume_history(rated).volumes
    if recent < PATIENCE or not volumes[-1] > 0:
        return None
    earlier = volumes[[trial.id < done[-recent].id for trial in rated.done]].max(initial=0)
    return FrontOutlook(recent, float(1 - earlier / volumes[-1]))


def _of_requirements(model: Model, upcoming: Params) -> RequirementsOutlook:
    best = model.denoised.best
    chances = model.chance(as_columns(model.state.space, [best.params if best else upcoming]))
    assert chances is not None
    is_certain = best and not model.state.noisy
    return RequirementsOutlook(bool(best), 1.0 if is_certain else float(chances[0]))

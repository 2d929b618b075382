"""The Optuna sampler.

Optuna asks for one value at a time, while the search chooses whole settings. So a trial's first question has a whole
setting planned, and that plan answers the trial's later questions for as long as the trial keeps to it.
"""

import secrets
import threading
import zlib
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import msgspec
import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from botui.core.errors import BotuiError, Exhausted
from botui.core.space.settings import Params, as_columns, setting_key
from botui.engine.acquire.score import CROWDING_DISTANCE
from botui.engine.numerics import numerics
from botui.engine.problem import Proposal
from botui.engine.search import Search, ranked_settings
from botui.journal.fits import encode_fits
from botui.sampler import internals
from botui.sampler.adapter import History
from botui.sampler.dimensions import range_of
from botui.sampler.plans import PLAN_ATTRIBUTE, Plan, SuggestCall, SuggestCalls, calls_of

MAX_PLANNING_ATTEMPTS = 20  # while other processes keep making the same plan at the same moment


class OptunaSampler(BaseSampler):
    """botui's search as a sampler for an Optuna study.

    Example:
        import botui, optuna
        study = optuna.create_study(sampler=botui.OptunaSampler(seed=0))
        study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=15)

    Args:
        seed: A whole number from 0 up, or None for a random one. Random numbers come from the seed and the trial's
            number, so workers may share a seed and need no reseeding.
        constraints_func: A function from a finished trial to its constraint values. Constraints may also be set by
            `trial.set_constraint`. Each is met at zero or below.

    Options that are all numbers count as ordered. In a space without conditions, the same seed and the same first trial
    give the same settings as `botui.Study` does.
    """

    def __init__(
        self, seed: int | None = None, constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None
    ) -> None:
        if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
            raise BotuiError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        if constraints_func is not None and not callable(constraints_func):
            raise BotuiError(f"constraints_func must be a function of the trial, not {constraints_func!r}.")
        self._seed = secrets.randbits(32) if seed is None else int(seed)
        self._constraints_func = constraints_func
        self._planning_lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle the sampler by its arguments, since its lock cannot be pickled."""
        return type(self), (self._seed, self._constraints_func)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """Return an empty space, so that Optuna asks for each value by `sample_independent`.

        Optuna would keep to relative values even after a trial has taken another branch than was planned.
        """
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Choose a value for each name in `search_space`, as if the trial had asked for them in turn."""
        calls = calls_of(trial)
        return {
            name: self._answer(study, trial, calls, name, distribution) for name, distribution in search_space.items()
        }

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Choose the value of one parameter. Despite the name, it is part of a setting that is planned as a whole."""
        return self._answer(study, trial, calls_of(trial), param_name, param_distribution)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        """Store the trial's constraint values, if the sampler has a `constraints_func`."""
        if self._constraints_func:
            internals.save_constraints(study, trial, state, self._constraints_func)

    def _answer(
        self, study: Study, trial: FrozenTrial, calls: dict[str, SuggestCall], name: str, distribution: BaseDistribution
    ) -> Any:
        """Choose the value of one more parameter, and add it to the trial's `calls`.

        The value comes from the trial's plan, or else from a new plan. It is random if the search cannot take the
        parameter.
        """
        calls[name] = SuggestCall(distribution, None)
        stored_trial = internals.reloaded(study, trial)
        value = Plan.of(stored_trial).value_for(name, calls)
        if value is None:
            with self._planning_lock:
                value = self._make_plan(study, stored_trial, calls, name).values.get(name)
        if value is None:
            fallback = RandomSampler(zlib.crc32(repr((self._seed, trial.number, name)).encode()))
            value = distribution.to_internal_repr(fallback.sample_independent(study, trial, name, distribution))
        calls[name] = SuggestCall(distribution, value)
        return distribution.to_external_repr(value)

    @numerics()
    def _make_plan(self, study: Study, trial: FrozenTrial, calls: SuggestCalls, name: str) -> Plan:
        """Plan the rest of a trial's setting and store the plan, or return an empty one if `name` cannot be searched.

        A storage has no lock. So a plan is saved first, and made again if another worker's has come too near meanwhile.
        """
        others = internals.other_trials(study, trial)
        for _ in range(MAX_PLANNING_ATTEMPTS):
            history = History(others, study.directions, calls)
            dimensions = history.inferred.dimensions
            if all(dimension.name != name for dimension in dimensions.values()):
                return Plan()
            search = Search(history.problem(self._seed, trial.number, internals.fixed_values(study, trial)))
            proposal = _suggest_or_repeat(search)
            chosen = [(dimensions[key], value) for key, value in proposal.params.items()]
            plan = Plan(
                values={dimension.name: dimension.to_internal(value) for dimension, value in chosen},
                ranges={dimension.name: range_of(dimension.distribution) for dimension, _ in chosen},
                fits=encode_fits(proposal.warm_starts),
            )
            internals.save_system_attribute(study, trial, PLAN_ATTRIBUTE, msgspec.to_builtins(plan))
            others = internals.other_trials(study, trial)
            if not _is_near_any(search, proposal.params, history.new_settings(others)):
                break
        return plan


def _suggest_or_repeat(search: Search) -> Proposal:
    """The search's proposal or, once every setting has been tried, the best of those that were tried least."""
    try:
        return search.suggest()
    except Exhausted:  # Optuna needs a value in any case
        tried = search.observations.tried
        return Proposal(min(ranked_settings(search), key=lambda params: tried.get(setting_key(params), 0)))


def _is_near_any(search: Search, params: Params, others: Sequence[Params]) -> bool:
    """Whether a setting is close to one of the `others` in every parameter."""
    x = search.features.encode(as_columns(search.problem.space, [params, *others]))
    return bool((np.abs(x[1:] - x[0]) < CROWDING_DISTANCE).all(axis=1).any())

"""Optuna asks for one value at a time. The first question of a trial gets a whole plan made, which answers the rest."""

import secrets
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import msgspec
import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, PartialFixedSampler, RandomSampler
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FrozenTrial, TrialState

from botui.core.errors import BotuiError, Exhausted
from botui.core.space.settings import Params, as_columns, key_of
from botui.engine.acquire.terms import TOO_CLOSE
from botui.engine.numerics import numerics
from botui.engine.problem import Proposal
from botui.engine.search import Search
from botui.sampler.adapter import History
from botui.sampler.axes import Drawn, Setting
from botui.sampler.plans import ATTRIBUTE, Plan, enqueued, setting_of, span

MAX_ATTEMPTS = 20  # at a plan, while other processes keep making the same one at the same moment


class OptunaSampler(BaseSampler):
    """botui's search for an Optuna study: `optuna.create_study(sampler=botui.OptunaSampler(seed=0))`.

    Constraints are those of `trial.set_constraint`, and of `constraints_func(trial)`. Each is met at zero or below.

    Its random numbers come from the seed and the trial's number, so workers may share a seed, and need no reseeding.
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
        self._planning = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._seed, self._constraints_func)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """None, since Optuna would keep to relative values after a trial has taken another branch than planned."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        setting = setting_of(trial)
        return {name: self._draw(study, trial, setting, name, each) for name, each in search_space.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._draw(study, trial, setting_of(trial), param_name, param_distribution)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self._constraints_func:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)

    def _draw(
        self, study: Study, trial: FrozenTrial, setting: dict[str, Drawn], name: str, distribution: BaseDistribution
    ) -> Any:
        """The value of one more parameter, which is added to `setting`. One that the search cannot take is random."""
        setting[name] = Drawn(distribution, None)
        now = study._storage.get_trial(trial._trial_id)
        if (value := Plan.of(now).answer(name, setting)) is None:
            with self._planning:
                value = self._plan(study, now, setting, name).values.get(name)
        if value is None:
            chance = RandomSampler(zlib.crc32(repr((self._seed, trial.number, name)).encode()))
            value = distribution.to_internal_repr(chance.sample_independent(study, trial, name, distribution))
        setting[name] = Drawn(distribution, value)
        return distribution.to_external_repr(value)

    @numerics()
    def _plan(self, study: Study, trial: FrozenTrial, setting: Setting, name: str) -> Plan:
        """A storage has no lock. So a plan is saved first, and made again if another worker's has come too near."""
        others = _others(study, trial)
        for _ in range(MAX_ATTEMPTS):
            history = History(others, study.directions, setting)
            axes = history.branches.axes
            if all(axis.name != name for axis in axes.values()):
                return Plan()
            search = Search(history.problem(self._seed, trial.number, _fixed(study, trial)))
            proposal = _proposal(search)
            chosen = [(axes[key], value) for key, value in proposal.params.items()]
            plan = Plan(
                {axis.name: axis.stored(value) for axis, value in chosen},
                {axis.name: span(axis.distribution) for axis, _ in chosen},
                proposal.fits,
            )
            study._storage.set_trial_system_attr(trial._trial_id, ATTRIBUTE, msgspec.to_builtins(plan))
            others = _others(study, trial)
            if not _is_near(search, proposal.params, history.news(others)):
                break
        return plan


def _others(study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
    """From the storage, since under Hyperband the study shows only the trials of one bracket."""
    trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
    return [each for each in trials if each.number != trial.number]


def _fixed(study: Study, trial: FrozenTrial) -> Mapping[str, object]:
    """The values that this trial will get without the sampler being asked."""
    wrapper = study.sampler
    return {**(wrapper._fixed_params if isinstance(wrapper, PartialFixedSampler) else {}), **enqueued(trial)}


def _proposal(search: Search) -> Proposal:
    """Optuna needs a value even when every setting has been tried. It gets the best of those that were tried least."""
    try:
        return search.suggest()
    except Exhausted:
        return Proposal(min(search.best_first(), key=lambda params: search.observations.tried.get(key_of(params), 0)))


def _is_near(search: Search, params: Params, others: Sequence[Params]) -> bool:
    x = search.features.encode(as_columns(search.problem.space, [params, *others]))
    return bool((np.abs(x[1:] - x[0]) < TOO_CLOSE).all(axis=1).any())

"""Every use of Optuna's private interface, for the things that it gives a sampler no public way to do.

A new major version of Optuna may break these, so check this file before raising the bound in pyproject.toml.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from optuna import Study
from optuna.samplers import PartialFixedSampler
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FrozenTrial, TrialState


def reloaded(study: Study, trial: FrozenTrial) -> FrozenTrial:
    """The trial as the storage has it now, with any attributes that were saved since it was handed to the sampler."""
    return study._storage.get_trial(trial._trial_id)


def other_trials(study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
    """All trials of the study but this one. Under Hyperband, `study.trials` would show only those of one bracket."""
    trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
    return [other for other in trials if other.number != trial.number]


def save_system_attribute(study: Study, trial: FrozenTrial, key: str, value: Any) -> None:
    """Store a JSON value with a trial, where other workers can read it."""
    study._storage.set_trial_system_attr(trial._trial_id, key, value)


def save_constraints(
    study: Study, trial: FrozenTrial, state: TrialState, constraints_func: Callable[[FrozenTrial], Sequence[float]]
) -> None:
    """Store the constraint values of a trial that is complete or pruned, as Optuna's own samplers do."""
    _process_constraints_after_trial(constraints_func, study, trial, state)


def enqueued_values(trial: FrozenTrial) -> Mapping[str, object]:
    """The values that `study.enqueue_trial` gave the trial, by name."""
    return trial.system_attrs.get("fixed_params", {})


def fixed_values(study: Study, trial: FrozenTrial) -> Mapping[str, object]:
    """The values that the trial gets without asking the sampler: a `PartialFixedSampler`'s, and enqueued ones."""
    wrapper = study.sampler
    return {**(wrapper._fixed_params if isinstance(wrapper, PartialFixedSampler) else {}), **enqueued_values(trial)}

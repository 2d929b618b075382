"""A study as the JSON that `botui status --json` and `botui learn --json` print."""

import math
from typing import Any

import msgspec

from botui.core.state import State
from botui.study.analysis import Answer, Model


def status_json(answer: Answer) -> dict[str, Any]:
    """A study's goals, its trials, the id of the recommended one and its related studies, as plain values."""
    recommended = answer.recommended.id if answer.recommended else None
    return trials_json(answer.state) | {"recommended": recommended, "related": _related_json(answer.full_model)}


def _related_json(model: Model) -> list[dict[str, Any]]:
    """Each related study's name, number of results, and agreement by outcome, which is None where it is not known."""
    related = []
    for index, study in enumerate(model.state.related):
        found = {metric: model.of(metric).agreements.get(index) for metric in model.state.outcomes}
        agreement = {metric: each._asdict() if each else None for metric, each in found.items()}
        related.append({"name": study.name, "results": len(study.settings), "agreement": agreement})
    return related


def trials_json(state: State) -> dict[str, Any]:
    """A study's goals and trials, with the best one and the Pareto front, as plain values. It fits no model."""
    trials = {trial.id: msgspec.to_builtins(trial) for trial in state.public_trials(list(state.trials.values()))}
    for trial in trials.values():
        trial["curve"] = [None if math.isnan(value) else value for value in trial["curve"]]  # JSON has no NaN
    objective = state.objective.outcome if state.objective else None
    return {
        "direction": objective.direction if objective else None,
        "metric": objective.metric if objective else None,
        "objectives": {goal.metric: goal.direction or goal.target for goal in state.definition.objectives},
        "require": list(state.definition.require),
        "best": trials[state.best.id] if state.best else None,
        "front": [trial.id for trial in state.front],
        "trials": list(trials.values()),
    }

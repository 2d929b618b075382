"""The one way from a study's state to the engine's arrays."""

import numpy as np

from botui.core.space import as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine.problem import FAILURE, Observations, Problem


def problem_of(state: State) -> Problem:
    definition, objective = state.definition, state.objective
    return Problem(
        definition.space,
        definition.limits,
        objective.metric,
        objective.sign,
        _observations(state),
        definition.seed,
        state.turn // state.repeat,
        state.fits,
        state.repeat,
        state.noisy,
    )


def _observations(state: State) -> Observations:
    """An ignored trial keeps its row, so that its setting is not proposed again, but has no outcome."""
    trials = list(state.trials.values())
    states = np.array([_standing(state, trial) for trial in trials], str)
    outcomes = {FAILURE: np.select([states == "failed", states == "done"], [1.0, 0.0], np.nan)}
    for name in state.definition.outcomes:
        outcomes[name] = np.where(states == "done", [trial.metrics.get(name, np.nan) for trial in trials], np.nan)
    params = [trial.params for trial in trials]
    return Observations(
        params=params,
        settings=as_columns(state.space, params),
        outcomes=outcomes,
        feasible=np.array(state.feasibility(trials), bool),
        pending=states == "pending",
        entered=np.array([trial.origin == "added" for trial in trials], bool),
        tried=state.tally,
    )


def _standing(state: State, trial: Trial) -> str:
    """A repeat that fails says nothing against a setting that has worked. Its output may be in the way, say."""
    is_fluke = trial.state == "failed" and (first := state.repeats(trial)) and first.state == "done"
    return "ignored" if trial.ignored or is_fluke else trial.state

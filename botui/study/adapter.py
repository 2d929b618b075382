"""The one way from a study's state to the engine's arrays."""

import numpy as np

from botui.core.space import Params, as_columns, fixing
from botui.core.state import State
from botui.core.trial import Trial, column
from botui.engine.problem import FAILURE, Candidates, Observations, Problem


def problem_of(state: State, among: Candidates | None = None, given: Params | None = None) -> Problem:
    """For a proposal from some candidates, or with some `given` values."""
    definition = state.definition
    return Problem(
        fixing(definition.space, given) if given else definition.space,
        definition.limits,
        state.outcomes,
        _observations(state),
        definition.seed,
        state.turn // state.repeat,
        state.fits,
        state.repeat,
        {metric: state.of(metric).noisy for metric in state.outcomes},
        among,
        frozenset(given or ()),
    )


def _observations(state: State) -> Observations:
    """An ignored trial keeps its row, so that its setting is not proposed again, but has no outcome.

    One that could not give every outcome informs the others, and yet is a failure that the search is to avoid.
    """
    trials = list(state.trials.values())
    states = np.array([_standing(state, trial) for trial in trials], str)
    is_lacking = np.array([bool(trial.lacking and state.outcomes.keys() & trial.lacking) for trial in trials], bool)
    outcomes = {FAILURE: np.select([states == "failed", states == "done"], [1.0, is_lacking], np.nan)}
    for name in state.outcomes:
        outcomes[name] = np.where(states == "done", column(trials, name), np.nan)
    params = [trial.params for trial in trials]
    return Observations(
        params=params,
        settings=as_columns(state.space, params),
        outcomes=outcomes,
        allowed=(states == "done") & state.definition.obeyed_by(params),
        pending=states == "pending",
        entered=np.array([trial.origin == "added" for trial in trials], bool),
        tried=state.tally,
        stopped=states == "stopped",
        curves={
            row: (trial.steps, trial.curve)
            for row, trial in enumerate(trials)
            if trial.curve and states[row] in ("done", "stopped") and state.has_curve(trial)
        },
    )


def _standing(state: State, trial: Trial) -> str:
    """A repeat that fails says nothing against a setting that has worked. Its output may be in the way, say."""
    is_fluke = trial.state == "failed" and (first := state.repeats(trial)) and first.state == "done"
    return "ignored" if trial.ignored or is_fluke else trial.state

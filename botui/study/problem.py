"""The one way from a study's state to the engine's arrays.

Settings that a user wants tried next, of which only some values may be given.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from botui.core import words
from botui.core.errors import BotuiError, series
from botui.core.events import Fits
from botui.core.space.expressions import column_of
from botui.core.space.settings import Params, applicable, as_columns, check_values, fixing, is_complete
from botui.core.state import State
from botui.core.trials import TrialRecord, column
from botui.engine.numerics import numerics
from botui.engine.problem import COST, FAILURE, Candidates, Observations, Problem, Proposal
from botui.engine.space.encoding import Encoding

OVERHEAD = 0.05  # seconds that a trial takes to propose and to record


def problem_of(state: State, among: Candidates | None = None, given: Params | None = None) -> Problem:
    """For a proposal from some candidates, or with some `given` values."""
    definition, cost_exponent = state.definition, _cost_exponent(state)
    return Problem(
        fixing(definition.space, given) if given else definition.space,
        definition.constraints,
        state.outcomes,
        _observations(state, with_cost=cost_exponent > 0),
        definition.seed,
        state.turn // state.repeat,
        state.fits,
        state.repeat,
        {metric: state.of(metric).noisy for metric in state.outcomes},
        among,
        frozenset(given or ()),
        {name: partial(column_of, name, definition.derived) for name in state.outcomes if name in definition.derived},
        cost_exponent,
        definition.exact,
    )


def _cost_exponent(state: State) -> float:
    """The share of the run's time that was left when its last trial ended. So dear trials get their turn in the end.

    Time is worth nothing if the run's trials will be spent first.
    """
    budget = state.budget
    if not (budget and budget.seconds and budget.deadline):
        return 0.0
    timed = [(trial.started, trial.duration) for trial in state.trials.values() if trial.started and trial.duration]
    if not timed:
        return 0.0
    left, usual = budget.deadline - max(map(sum, timed)), np.mean([duration for _, duration in timed]) + OVERHEAD
    needed = (budget.total - state.ended) * usual / (state.command.jobs if state.command else 1)
    return float(np.clip(left / budget.seconds, 0, 1)) if needed > left else 0.0


def _observations(state: State, with_cost: bool) -> Observations:
    """An ignored trial keeps its row, so that its setting is not proposed again, but has no outcome.

    One that could not give every outcome informs the others, and yet is a failure that the search is to avoid.
    """
    trials = list(state.trials.values())
    states = np.array([_standing(state, trial) for trial in trials], str)
    is_lacking = np.array([bool(trial.lacking and state.outcomes.keys() & trial.lacking) for trial in trials], bool)
    outcomes = {FAILURE: np.select([states == "failed", states == "done"], [1.0, is_lacking], np.nan)}
    for name in state.outcomes:
        outcomes[name] = np.where(states == "done", column(trials, name), np.nan)
    if with_cost:
        seconds = np.array([trial.duration for trial in trials], float)
        outcomes[COST] = np.where(states == "done", np.log(seconds + OVERHEAD), np.nan)
    params = [trial.params for trial in trials]
    return Observations(
        params=params,
        settings=as_columns(state.space, params),
        outcomes=outcomes,
        allowed=(states == "done") & state.definition.results_obey_constraints(params),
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


def _standing(state: State, trial: TrialRecord) -> str:
    """A repeat that fails says nothing against a setting that has worked. Its output may be in the way, say."""
    is_fluke = trial.state == "failed" and (first := state.original_of(trial)) and first.state == "done"
    return "ignored" if trial.ignored or is_fluke else trial.state


def checked(state: State, params: Mapping[str, object]) -> Params:
    """The values as plain ones. They may lie outside the ranges, but not outside the limits."""
    values, definition = check_values(state.space, params), state.definition
    if not is_possible(state, values):
        settings, constraints = words.settings(state.space, values), series(list(map(repr, definition.where)))
        raise BotuiError(f"No setting with {settings} obeys {constraints}; change a value, or loosen a limit.")
    return values


@numerics()
def is_possible(state: State, values: Params) -> bool:
    from botui.engine.space.region import Region  # a lesson's first chart should not wait for it

    try:
        check_values(state.space, values)
    except BotuiError:  # the parameters have changed since
        return False
    if is_complete(state.space, values):
        return not state.definition.violated_constraints(applicable(state.space, values))
    return not Region(Encoding(fixing(state.space, values)), state.definition.constraints).is_empty()


def stored_fits(proposal: Proposal) -> Fits:
    """A proposal's warm starts, as the study keeps them for the next proposal."""
    return proposal.fits

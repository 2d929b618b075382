"""`--repeat`: which setting is to be measured again before the search goes on."""

from collections.abc import Iterable

from botui.core.errors import Exhausted
from botui.core.events import Asked
from botui.core.space import key_of
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.model import Model


def next_trial(model: Model) -> Asked:
    """A replicate that is owed, or else the model's proposal. Raises `Exhausted` if there is neither.

    The trials from before `--repeat` was raised get their replicates only once nothing new is left. So do the
    settings that were run before one of the outcomes could be had.
    """
    state = model.state
    taken = [trial for trial in state.trials.values() if trial.runner and not trial.ignored]
    starts = [trial for trial in taken if trial.origin == "start"]
    proposed = [trial for trial in taken if trial.origin in ("proposed", "enqueued")]
    if state.repeat > 1 and (asked := _replicate(state, [*proposed[-1:], *starts])):
        return asked
    try:
        return model.propose()
    except Exhausted:
        if asked := _replicate(state, proposed) or _completion(state, proposed):
            return asked
        raise


def _completion(state: State, trials: Iterable[Trial]) -> Asked | None:
    """Of the first of these whose setting has gaps in all its trials."""
    settled = {key_of(trial.params) for trial in state.trials.values() if not trial.has_gap(state.outcomes)}
    owed = (trial for trial in trials if key_of(trial.params) not in settled and state.definition.allows(trial.params))
    return next((Asked(state.next_id, trial.params) for trial in owed), None)


def _replicate(state: State, trials: Iterable[Trial]) -> Asked | None:
    """Of the first of these that is short of them. A setting that has done nothing but fail or stop gets no more."""
    hopeless = {key_of(trial.params) for trial in (*state.failed, *state.stopped_early)}
    hopeless -= {key_of(trial.params) for trial in state.done}
    for trial in trials:
        key = key_of(trial.params)
        is_owed = state.tally[key] < state.repeat and key not in hopeless
        if is_owed and (trial.origin == "start" or state.definition.allows(trial.params)):
            return Asked(state.next_id, trial.params, trial.origin)
    return None

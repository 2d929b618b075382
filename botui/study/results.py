"""A result as a user gives it, and the event that records it.

Results that a command printed in different units, and so cannot be compared.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Definition
from botui.core.errors import BotuiError, series
from botui.core.events import MARKED_FAILED, Told
from botui.core.goals import WALLTIME, YES_OR_NO
from botui.core.space.settings import Params
from botui.core.space.values import as_name, is_number
from botui.core.state import State
from botui.core.trials import TrialRecord

Result: TypeAlias = float | Mapping[str, Any] | None
Function: TypeAlias = Callable[[Params], Result | Iterator[Result]]  # an objective, which may yield after each step

MAX_METRICS = 1_000
SILENT = 3  # clean runs without an outcome, and none with it, after which its name is probably wrong
MAX_NAMED = 20  # metrics in a sentence
ROUNDINGS = range(2, 13)  # decimal places
FAILED = float("nan")  # this very NaN is the word "failed", where a user types that for an outcome
PRINTED, RETURNED = "the command printed", "the objective returned"  # the sources of a report


def told(trial_id: int, definition: Definition, result: Result, earlier: Mapping[str, float] | None = None) -> Told:
    """Metrics that are not given keep their `earlier` values.

    None leaves a gap, and NaN or infinity says that the setting cannot give the outcome, which is then lacking.
    A trial that is left with none of the objectives that have been named has failed.
    """
    given = _given(definition, result)
    numbers = {as_name(name, "A metric's name"): _number(name, value) for name, value in given.items()}
    metrics = dict(earlier or {}) | numbers
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    if definition.outcomes.keys().isdisjoint([*numbers, *finite]):
        raise _no_outcome(definition, list(numbers))
    for name in finite.keys() & definition.outcomes.keys():
        if refusal := definition.outcomes[name].refusal(finite[name]):
            raise BotuiError(f"{refusal}.")
    stated = dict(earlier or {}) | given
    lacking = tuple(name for name in definition.outcomes if name not in finite and stated.get(name) is not None)
    if _deciding(definition, metrics) & finite.keys():
        units = {name: YES_OR_NO for name, value in given.items() if isinstance(value, bool | np.bool_)}
        return Told(trial_id, finite, units=units, lacking=lacking)
    if undefined := [metrics[name] for name in lacking if stated[name] is not FAILED]:
        return Told(trial_id, finite, "not-finite", f"the result was {undefined[0]}", lacking=lacking)
    return Told(trial_id, finite, "marked", MARKED_FAILED, lacking=lacking)


def _given(definition: Definition, result: Result) -> dict[str, Any]:
    """By name, and without what is neither an outcome nor a number, such as the path of a checkpoint."""
    given = result if isinstance(result, Mapping) else name_results(definition, result)
    if len(given) > MAX_METRICS:
        raise BotuiError(f"A result may have {MAX_METRICS:,} metrics at most, not {len(given):,}.")
    return {name: value for name, value in given.items() if name in definition.outcomes or _read(value) is not None}


def _deciding(definition: Definition, metrics: Mapping[str, float]) -> set[str]:
    """The outcomes of which one makes a success: the objectives that a result names, or else any.

    A walltime is no success beside others, since even a run that achieves nothing has one.
    """
    named_objectives = metrics.keys() & primary_outcomes(definition)
    deciding = named_objectives or set(definition.outcomes)
    return deciding if deciding == {WALLTIME} else deciding - {WALLTIME}


def told_by_objective(
    trial_id: int, definition: Definition, result: Result, source: str, garbled: Mapping[str, str] | None = None
) -> Told:
    """The last word of a function or a command, so every gap in a success is lacking."""
    if isinstance(result, Mapping):
        given = dict(result)
    else:
        given = {} if _needs_names(definition, result) else name_results(definition, result)
    event = told(trial_id, definition, dict.fromkeys(definition.outcomes) | given)
    lacking = tuple(name for name in definition.outcomes if name not in event.metrics)
    unread = {name: (garbled or {}).get(name, "") for name in lacking if name not in given}
    if not event.failure:
        return replace(event, lacking=lacking, unread=unread)
    gave_no_number = any(name in given and name in lacking for name in primary_outcomes(definition))
    if gave_no_number:  # it was None or not finite, as the event says already
        return replace(event, lacking=())
    return replace(event, failure="no-metric", reason=omission(source, unread), lacking=(), unread=unread)


def omission(source: str, unread: Mapping[str, str]) -> str:
    if name := next(filter(unread.get, unread), None):
        return f"{source} no plain number for {name}, but {unread[name]!r}"
    return f"{source} {series([f'no {name}' for name in unread])}"


def retold(trial: TrialRecord, **changes: Any) -> Told:
    """The event that leaves a trial as it is, but for some changes."""
    kept = set(Told.__struct_fields__) - {"unit", "steps", "values"}
    return Told(**{name: getattr(trial, name) for name in kept} | changes)


def valid_metrics(trial: TrialRecord, definition: Definition) -> dict[str, float]:
    """Those that a correction may build on. What a trial printed of an objective before it failed was no result."""
    void = () if trial.state == "done" else primary_outcomes(definition)
    return {name: value for name, value in trial.metrics.items() if name not in void}


def corrected(trial: TrialRecord, definition: Definition, result: Result) -> Told:
    """What a user tells of a trial. All that is known of the other metrics holds, so the order does not matter."""
    valid = valid_metrics(trial, definition)
    new = told(trial.id, definition, result, dict.fromkeys(trial.lacking, FAILED) | valid)
    if _is_only_a_step(trial, definition, new):
        return retold(trial)
    untouched = {*valid, *trial.lacking}.difference(_given(definition, result))
    for_other_goals = (name for name in trial.lacking if name in untouched and name not in definition.outcomes)
    return replace(
        new,
        duration=trial.duration,
        exit_status=trial.exit_status,
        output=trial.output,
        units={name: unit for name, unit in trial.units.items() if name in untouched} | new.units,
        lines={name: line for name, line in trial.lines.items() if name in untouched},
        forms={name: form for name, form in trial.forms.items() if name in untouched},
        lacking=(*for_other_goals, *new.lacking),
    )


def _is_only_a_step(trial: TrialRecord, definition: Definition, event: Told) -> bool:
    """A loop that breaks when its trial is stopped, and tells its last or best value, has not finished the trial."""
    if not (trial.state == "stopped" and trial.steps and trial.steps[-1] == trial.stopped):
        return False
    value = event.metrics.get(primary_outcomes(definition)[0])
    if value is None:
        return math.isnan(trial.curve[-1])
    return any(round(step, places) == value for step in trial.curve for places in ROUNDINGS) or value in trial.curve


def step_value(definition: Definition, result: Result) -> float:
    """What one step adds to a curve: a number, or that of the first objective among some metrics."""
    name = primary_outcomes(definition)[0]
    if not isinstance(result, Mapping):
        return _number(name, result)
    if name not in result:
        raise BotuiError(f"A step has no {name!r}, which is the study's metric; give that too.")
    return _number(name, result[name])


def primary_outcomes(definition: Definition) -> list[str]:
    """A trial that could give none of these has failed: the objectives, or without any, the required outcomes."""
    return [each.metric for each in definition.objectives] or list(definition.outcomes)


def name_results(definition: Definition, result: Any) -> dict[str, Any]:
    """A bare number is the one objective's, and a bare failure is that of all."""
    if _needs_names(definition, result):
        raise BotuiError(f"Give each result its name, since the study has {series(list(definition.outcomes))}.")
    return dict.fromkeys(primary_outcomes(definition), result)


def _needs_names(definition: Definition, result: Any) -> bool:
    names = primary_outcomes(definition)
    is_failure = result is None or (is_number(result) and not math.isfinite(_number(names[0], result)))
    return len(names) > 1 and not is_failure


def _no_outcome(definition: Definition, given: list[str]) -> BotuiError:
    found, names = f"{', '.join(given[:20])} but " if given else "", list(map(repr, definition.outcomes))
    if len(names) == 1:
        return BotuiError(f"The result has {found}no {names[0]}, which is the study's metric; give that too.")
    return BotuiError(f"The result has {found}none of the study's outcomes, which are {series(names)}.")


def _number(name: str, value: Any) -> float:
    if (number := _read(value)) is None:
        raise BotuiError(f"The result {name!r} must be a number, or None for a failure, not {value!r}.")
    return number


def _read(value: Any) -> float | None:
    """As a number, if it is one. Anything with `__float__` will do, such as a tensor, and None is NaN."""
    if isinstance(value, str | bytes):
        return None
    try:
        return math.nan if value is None else float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, RuntimeError):  # torch raises the last for a tensor of several numbers
        return None


def unit_clash(state: State, trial: TrialRecord) -> str | None:
    """Why a new trial cannot be compared with the earlier ones, if it cannot."""
    if difference := next(filter(None, (_difference(state, trial, metric) for metric in state.outcomes)), None):
        return (
            f"{difference}; print it in one unit, and if that is a new one, convert the earlier results with "
            "botui tell or give another --study."
        )
    return None


def check_uniform(state: State, metrics: Iterable[str]) -> None:
    """Before some metrics become outcomes."""
    for metric in metrics:
        last = next((trial for trial in reversed(state.done) if _unit(trial, metric) is not None), None)
        if last and (difference := _difference(state, last, metric)):
            raise BotuiError(f"{difference}; convert the results to one unit with botui tell first.")


def _difference(state: State, trial: TrialRecord, metric: str) -> str | None:
    if (unit := _unit(trial, metric)) is None:
        return None
    if not (others := [each for each in state.done if not _is_in(unit, each, metric)]):
        return None
    then, now = (f"in {each}" if each else "without a unit" for each in (_unit(others[0], metric), unit))
    earlier = words.listed("trial", [each.id for each in others])
    return f"{metric} came {now} in trial {trial.id}, but {then} before ({earlier})"


def _is_in(unit: str, trial: TrialRecord, metric: str) -> bool:
    if (own := _unit(trial, metric)) is None or _singular(own) == _singular(unit):
        return True
    return not trial.lines and unit.startswith(own) and _is_printed(unit, trial)  # older files noted fewer units


def _is_printed(unit: str, trial: TrialRecord) -> bool:
    return bool(re.search(rf"\d ?{re.escape(unit)}(?!\w)", trial.output))


def _singular(unit: str) -> str:
    return re.sub(r"(?<=[a-z]{3})s\b", "", unit) if len(unit) > 3 else unit


def _unit(trial: TrialRecord, metric: str) -> str | None:
    """None where any unit would do: for a result that was told by hand, for none at all, and for zero."""
    unit = trial.units.get(metric) if trial.state == "done" else None
    return unit if trial.metrics.get(metric) or (unit == YES_OR_NO and metric in trial.lines) else None


def never_told(state: State) -> str | None:
    """A doubt, at the third result, about an outcome that none has had. It is no error: the outcome may come later."""
    if len(state.outcomes) == 1 or len(state.done) != SILENT:
        return None
    absent = [name for name in state.outcomes if not state.of(name).trials]
    given = list(dict.fromkeys(name for trial in state.done for name in trial.metrics))
    return f"The first {SILENT} results have {series(given[:MAX_NAMED])}, but no {series(absent)}." if absent else None

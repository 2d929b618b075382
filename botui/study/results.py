"""A result as a user gives it, and the event that records it."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from botui.core.definition import Definition
from botui.core.errors import BotuiError, series
from botui.core.events import MARKED_FAILED, Told
from botui.core.values import as_name, is_number

Result: TypeAlias = float | Mapping[str, float | None] | None

MOST_METRICS = 1_000


def told(trial_id: int, definition: Definition, result: Result, earlier: Mapping[str, float] | None = None) -> Told:
    """Metrics that are not given keep their `earlier` values.

    None, NaN and infinity leave a gap. If that leaves the trial without any of its objectives, it has failed.
    """
    given = dict(result) if isinstance(result, Mapping) else _named(definition, result)
    if len(given) > MOST_METRICS:
        raise BotuiError(f"A result may have {MOST_METRICS:,} metrics at most, not {len(given):,}.")
    numbers = {as_name(name, "A metric's name"): _number(name, value) for name, value in given.items()}
    metrics = dict(earlier or {}) | numbers
    if metrics.keys().isdisjoint(definition.outcomes):
        raise _no_outcome(definition, list(numbers))
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    undefined = tuple(name for name in definition.outcomes if name not in finite and given.get(name) is not None)
    deciding = metrics.keys() & vital_outcomes(definition) or definition.outcomes.keys()
    if deciding & finite.keys():
        return Told(trial_id, finite, lacking=undefined)
    if undefined:
        return Told(trial_id, finite, "not-finite", f"the result was {metrics[undefined[0]]}")
    return Told(trial_id, finite, "marked", MARKED_FAILED)


def vital_outcomes(definition: Definition) -> list[str]:
    """A trial that could give none of these has failed: the objectives, or without any, the required outcomes."""
    return [each.metric for each in definition.objectives] or list(definition.outcomes)


def _named(definition: Definition, result: Any) -> dict[str, Any]:
    """A bare number is the one objective's, and a bare failure is that of all."""
    names = vital_outcomes(definition)
    is_failure = result is None or (is_number(result) and not math.isfinite(_number(names[0], result)))
    if len(names) > 1 and not is_failure:
        raise BotuiError(f"Give each result its name, since the study has {series(list(definition.outcomes))}.")
    return dict.fromkeys(names, result)


def _no_outcome(definition: Definition, given: list[str]) -> BotuiError:
    found, names = f"{', '.join(given[:20])} but " if given else "", list(map(repr, definition.outcomes))
    if len(names) == 1:
        return BotuiError(f"The result has {found}no {names[0]}, which is the study's metric; give that too.")
    return BotuiError(f"The result has {found}none of the study's outcomes, which are {series(names)}.")


def _number(name: str, value: Any) -> float:
    """Anything with `__float__` will do, such as a tensor."""
    try:
        if not isinstance(value, str | bytes):
            return math.nan if value is None else float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, RuntimeError):  # torch raises the last for a tensor of several numbers
        pass
    raise BotuiError(f"The result {name!r} must be a number, or None for a failure, not {value!r}.")

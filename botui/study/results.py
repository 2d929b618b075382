"""A result as a user gives it, and the event that records it."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from botui.core.errors import BotuiError
from botui.core.events import MARKED_FAILED, Told
from botui.core.values import as_name

Result: TypeAlias = float | Mapping[str, float | None] | None

MOST_METRICS = 1_000


def told(trial_id: int, objective: str, result: Result, earlier: Mapping[str, float] | None = None) -> Told:
    """A bare result is the objective's. Metrics that are not given keep their `earlier` values.

    None, NaN and infinity make a failed trial of the objective, and a gap of any other metric.
    """
    given = dict(result) if isinstance(result, Mapping) else {objective: result}
    if len(given) > MOST_METRICS:
        raise BotuiError(f"A result may have {MOST_METRICS:,} metrics at most, not {len(given):,}.")
    numbers = {as_name(name, "A metric's name"): _number(name, value) for name, value in given.items()}
    metrics = dict(earlier or {}) | numbers
    if objective not in metrics:
        found = f"{', '.join(list(numbers)[:20])} but " if numbers else ""
        raise BotuiError(f"The result has {found}no {objective!r}, which is the study's metric; give that too.")
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    if objective in finite:
        return Told(trial_id, finite)
    if given[objective] is None:
        return Told(trial_id, finite, "marked", MARKED_FAILED)
    return Told(trial_id, finite, "not-finite", f"the result was {metrics[objective]}")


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

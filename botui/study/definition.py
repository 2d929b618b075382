"""A study's definition: checking a new one, and what may change when a study is resumed."""

import numpy as np
from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Defined
from botui.core.limits import parse_limit
from botui.core.space import Parameter, Params, allows, is_number
from botui.core.state import State, fold


def check_limits(definition: Defined) -> None:
    for text in definition.where:
        parse_limit(text, definition.space)
    if definition.where:
        from botui.engine.propose import check_feasible

        check_feasible(fold(None, [definition]))


def admits(definition: Defined, params: Params) -> bool:
    """Whether a setting lies within the ranges and obeys the limits."""
    if not all(allows(parameter, params[name]) for name, parameter in definition.space.items()):
        return False
    columns = {name: np.array([value], float if is_number(value) else object) for name, value in params.items()}
    return all(parse_limit(text, definition.space).holds(columns)[0] for text in definition.where)


def resumed(old: State, new: Defined, path: object) -> Defined:
    """Ranges, options and limits may change between runs. What the results mean may not."""
    was, now = old.objective, new.objectives[0]
    if was != now:
        difference = f"is to {was.direction} {was.metric}, not to {now.direction} {now.metric}"
    elif old.space.keys() != new.space.keys():
        difference = f"has the parameters {', '.join(old.space)}, not {', '.join(new.space)}"
    elif name := next((name for name in new.space if not _can_hold(new.space[name], old, name)), None):
        difference = f"has values of {name} that its new kind or scale cannot hold"
    else:
        return replace(new, space={name: new.space[name] for name in old.space})
    raise BotuiError(f"The study in {path} {difference}; give another file (--study, or path=) for a fresh start.")


def _can_hold(parameter: Parameter, old: State, name: str) -> bool:
    if parameter == old.space[name] or not getattr(parameter, "ordered", True):
        return True
    values = [trial.params[name] for trial in old.trials.values()]
    return all(is_number(value) and (value > 0 or not getattr(parameter, "log", False)) for value in values)

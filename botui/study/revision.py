"""From a change to the definition that follows, if a study with these trials can take it."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

from botui.core.conditions import applicable, conditions_of, in_turn
from botui.core.definition import Change, Definition, Objective
from botui.core.errors import BotuiError
from botui.core.parameters import Parameter
from botui.core.space import Params, Space, check_space, including
from botui.core.state import State
from botui.core.values import as_name
from botui.engine.encoding import Encoding
from botui.engine.linalg import numerics


def from_arguments(
    space: Mapping[str, Parameter], direction: object, metric: object, where: object, seed: object
) -> Change:
    """Python's spelling of a change."""
    parameters = check_space(space)
    if not isinstance(direction, str) or direction not in ("minimize", "maximize"):
        raise BotuiError(f"The direction must be 'minimize' or 'maximize', not {direction!r}.")
    if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**63):
        raise BotuiError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    objective = Objective(as_name(metric, "The metric's name"), "minimize" if direction == "minimize" else "maximize")
    return Change(parameters, (objective,), _limits(where), None if seed is None else int(seed), whole_space=True)


def _limits(where: object) -> tuple[str, ...] | None:
    if where is None:
        return None
    texts = where if isinstance(where, Iterable) and not isinstance(where, str | bytes) else [where]
    return tuple(as_name(text, "A limit, such as 'a + b <= 4',") for text in texts if text not in ("", None))


def revised(old: State | None, change: Change, name: str, incoming: Sequence[Params] = ()) -> Definition:
    """Ranges, options, conditions and limits may change. Once there are trials, what their results mean may not.

    A new limit or condition may name an option that only the study's trials have, or the `incoming` ones.
    """
    whole = change.after(old.definition) if old else change
    seed = secrets.randbits(32) if whole.seed is None else whole.seed
    new = Definition(check_space(whole.space), whole.objectives, seed, whole.where or ())
    if old and old.trials and (difference := _difference(old, new)):
        raise BotuiError(f"The study in {name} {difference}; give another file (--study, or path=) for a fresh start.")
    settings = [*incoming, *(map(old.as_asked, old.trials.values()) if old else ())]
    for each in conditions_of(new.space):
        if not (old and old.trials and old.space[each].when == new.space[each].when):  # a study may leave a branch
            _check_condition(new.space, each, settings)
    if fresh := [limit for limit in new.limits if not old or limit.text not in old.definition.where]:
        known = including(new.space, settings)
        for limit in fresh:
            limit.check_options(known)
    if new.where:
        _check_possible(new)
    return new


def _difference(old: State, new: Definition) -> str | None:
    if old.objective != new.objective:
        return f"is to {old.objective}, not to {new.objective}"
    if old.space.keys() != new.space.keys():
        return f"has the parameters {', '.join(old.space)}, not {', '.join(new.space)}"
    if not (changed := [name for name, parameter in new.space.items() if parameter != old.space[name]]):
        return None
    for trial in old.trials.values():
        asked, params = old.as_asked(trial), Params()
        for name in in_turn(new.space, params):
            if name not in asked:
                return f"has no value of {name} in trial {trial.id}, so {name} must keep its `when`"
            if name in changed and not new.space[name].can_hold(asked[name]):
                return f"has values of {name} that its new kind or scale cannot hold"
            params[name] = asked[name]
    return None


def _check_condition(space: Space, name: str, settings: Sequence[Params]) -> None:
    """That it can hold, if only for one of some earlier settings."""
    from botui.engine.branches import can_apply

    condition = conditions_of(space)[name]
    condition.check_options(including(space, settings))
    if not can_apply(space, name) and not any(name in applicable(space, params) for params in settings):
        raise BotuiError(f"{name!r} would never apply, since no setting in the ranges meets {condition.text!r}.")


@numerics()
def _check_possible(definition: Definition) -> None:
    from botui.engine.region import Region  # a lesson's first chart should not wait for it

    encoding, limits = Encoding(definition.space), definition.limits
    if Region(encoding, limits).is_empty():
        alone = next((limit for limit in limits if Region(encoding, [limit]).is_empty()), None)
        texts = " and ".join(repr(limit.text) for limit in ([alone] if alone else limits))
        raise BotuiError(f"No setting in the ranges obeys {texts}; loosen a limit or widen a range.")

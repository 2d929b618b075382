"""`when`: which parameters apply to a setting.

One that does not apply is absent from `params`, and NaN in a column. A comparison that names it is false.

A space is named parameters, and a setting gives a value to each of them that applies.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import numpy as np

from botui.core.arrays import ABSENT, Columns, Mask, present
from botui.core.errors import BotuiError, nearest
from botui.core.space.descriptors import Descriptors
from botui.core.space.expressions import Constraint, parse_condition
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.values import as_name


def conditions_of(space: Mapping[str, Parameter]) -> dict[str, Constraint]:
    """The condition of each parameter that has one, after those of the parameters that it names."""
    if not any(parameter.when for parameter in space.values()):
        return {}
    return _parsed(tuple(space.items()), tuple(parameter.ordered for parameter in space.values()))


def applying(space: Mapping[str, Parameter], columns: Columns) -> dict[str, Mask]:
    """For each parameter, the rows to which it applies. Only the columns that conditions name are needed."""
    known, everywhere = dict(columns), np.ones(len(next(iter(columns.values()))), bool)
    applies = dict.fromkeys(space, everywhere)
    for name, condition in conditions_of(space).items():
        applies[name] = condition.holds(known)
        if name in known:
            known[name] = np.where(applies[name], known[name], ABSENT)
    return applies


def blanked(space: Mapping[str, Parameter], columns: Columns) -> Columns:
    """The columns, with NaN wherever a parameter does not apply."""
    if not (conditions := conditions_of(space)):
        return columns
    applies = applying(space, columns)
    return {**columns, **{name: np.where(applies[name], columns[name], ABSENT) for name in conditions}}


def applicable(space: Mapping[str, Parameter], params: Mapping[str, Any]) -> dict[str, Any]:
    """A setting without the parameters that do not apply to it, in the space's order."""
    kept: dict[str, Any] = {}
    for name in in_turn(space, kept):
        if name in params:
            kept[name] = params[name]
    return {name: kept[name] for name in space if name in kept}


def in_turn(space: Mapping[str, Parameter], params: Mapping[str, Any]) -> Iterator[str]:
    """The parameters that apply, as the caller fills in `params`: each comes after those that it depends on."""
    conditions = conditions_of(space)
    yield from (name for name in space if name not in conditions)
    for name, condition in conditions.items():
        if _holds(condition, *(params.get(parent, ABSENT) for parent in condition.names)):
            yield name


def parents(space: Mapping[str, Parameter]) -> dict[str, list[str]]:
    """Each parameter that a condition names, with the parameters whose conditions do."""
    conditions = conditions_of(space).items()
    children = {parent: [name for name, condition in conditions if parent in condition.names] for parent in space}
    return {parent: names for parent, names in children.items() if names}


def ancestors(space: Mapping[str, Parameter], name: str) -> set[str]:
    """All that decide whether a parameter applies, directly or not."""
    found = {name}
    for child, condition in reversed(conditions_of(space).items()):
        if child in found:
            found |= condition.names
    return found - {name}


@lru_cache(maxsize=4096, typed=True)
def _holds(condition: Constraint, *values: Any) -> bool:
    """Arrays are slow for a single row, and most settings share the values that decide."""
    columns = {name: np.fromiter([value], object, 1) for name, value in zip(condition.names, values, strict=True)}
    return bool(condition.holds(columns)[0])


@lru_cache(maxsize=256)
def _parsed(parameters: tuple[tuple[str, Parameter], ...], _ordered: tuple[bool, ...]) -> dict[str, Constraint]:
    """`_ordered` keeps the options 0, 1 apart from False, True, which Python takes to be equal."""
    space, conditions = dict(parameters), {}
    for name, parameter in parameters:
        if parameter.when:
            try:
                conditions[name] = parse_condition(parameter.when, space)
            except BotuiError as error:
                error.args = (f"{name}: {error}",)
                raise
    graph = {name: sorted(condition.names) for name, condition in conditions.items()}
    try:
        return {name: conditions[name] for name in TopologicalSorter(graph).static_order() if name in conditions}
    except CycleError as error:
        first, *rest = map(repr, reversed(error.args[1]))
        chain = "itself" if len(rest) == 1 else ", which depends on ".join(rest)
        raise BotuiError(f"Whether {first} applies depends on {chain}; a `when` cannot go round in a circle.") from None


Space: TypeAlias = dict[str, Parameter]
Params: TypeAlias = dict[str, Any]
Key: TypeAlias = tuple[object, ...]

MAX_PARAMETERS = 100


def check_space(space: Mapping[str, Parameter]) -> Space:
    if not isinstance(space, Mapping):
        raise BotuiError("Give the parameters as a dict of names, such as {'x': Real(0, 1)}.")
    if not 0 < len(space) <= MAX_PARAMETERS:
        raise BotuiError(f"A study needs 1 to {MAX_PARAMETERS} parameters, not {len(space):,}.")
    for name, parameter in space.items():
        if not isinstance(parameter, Parameter):
            raise BotuiError(f"The parameter {name!r} must be a Real, an Integer or a Choice, not {parameter!r}.")
    checked = {as_name(name, "A parameter's name"): parameter for name, parameter in space.items()}
    conditions_of(checked)
    return checked


def check_params(space: Space, params: Mapping[str, object]) -> Params:
    """The params that apply, as plain values in the space's order. Numbers may lie outside their ranges."""
    _check_names(space, params)
    checked: Params = {}
    for name in in_turn(space, checked):
        if name not in params:
            way_out = f", since it applies when {space[name].when}" if space[name].when else " for every parameter"
            raise BotuiError(f"The parameter {name!r} has no value; give one{way_out}.")
        checked[name] = space[name].checked(name, params[name])
    return {name: checked[name] for name in space if name in checked}


def check_values(space: Space, params: Mapping[str, object]) -> Params:
    """Likewise, of only some parameters."""
    _check_names(space, params)
    return {name: each.checked(name, params[name]) for name, each in space.items() if name in params}


def _check_names(space: Space, params: Mapping[str, object]) -> None:
    if not isinstance(params, Mapping):
        raise BotuiError(f"Give the settings as a dict of parameter names and values, not {params!r}.")
    for name in params:
        if name not in space:
            raise BotuiError(f"There is no parameter {name!r}; {nearest(str(name), space)}")


def in_ranges(space: Space, params: Params) -> bool:
    """Whether every value lies within its parameter's range or options. Steps and constraints are not checked."""
    return all(space[name].allows(value) for name, value in params.items())


def can_propose(space: Space, constraints: Sequence[Constraint], settings: Columns) -> Mask:
    """Which settings the search could propose, and so may run again: on the steps and options, within the limits."""
    offered = [each.offers(settings[name]) | ~present(settings[name]) for name, each in space.items()]
    return np.all([*offered, *(constraint.holds(settings) for constraint in constraints)], axis=0)


def retyped(space: Space, params: Params) -> Params:
    """An earlier setting in the present types, where it has any: 8.0 is 8 once its parameter is an Integer."""
    typed = dict(params)
    for name, value in params.items():
        with suppress(BotuiError):
            typed[name] = space[name].checked(name, value)
    return typed


def fixing(space: Space, values: Params) -> Space:
    """The space in which some parameters have just one value."""
    return space | {
        name: Choice([value], (), space[name].when, space[name].descriptors) for name, value in values.items()
    }


def keeping_descriptors(space: Space, earlier: Space) -> Space:
    """A choice keeps the descriptors that it had, unless it comes with some that say something new."""
    kept = dict(space)
    for name, choice in space.items():
        old = earlier[name].descriptors if name in earlier else None
        if old and isinstance(choice, Choice) and not _revises(choice, old):
            kept[name] = choice.described(old)
    return kept


def _revises(choice: Choice, old: Descriptors) -> bool:
    if not (new := choice.descriptors):
        return False
    has_lost_a_row = any(option in old.rows and option not in new.rows for option in choice.options)
    return has_lost_a_row or not new.is_excerpt_of(old)


def sparing_descriptors(space: Space, earlier: Space) -> Space:
    """Without the descriptors that `keeping_descriptors` gives back. They may be megabytes, so they are saved once."""
    spared = dict(space)
    for name, choice in space.items():
        if isinstance(choice, Choice) and name in earlier and choice.descriptors == earlier[name].descriptors:
            spared[name] = choice.described(None)
    return spared


def key_of(params: Params) -> Key:
    """A checked setting, in a form that can be looked up."""
    return (*params, *params.values())  # flat, since a pair for each would take four times the memory


def including(space: Space, settings: Sequence[Params]) -> Space:
    """The space, with the options that these settings have and it has not. They may be from before it gained a name."""
    return {name: each.including(params[name] for params in settings if name in params) for name, each in space.items()}


def as_columns(space: Space, settings: Sequence[Params]) -> Columns:
    """A column is NaN where a setting lacks its parameter."""
    return {name: each.column([params.get(name, ABSENT) for params in settings]) for name, each in space.items()}


def is_complete(space: Space, values: Params) -> bool:
    """Whether some values make a whole setting: every parameter that applies has one."""
    known: Params = {}
    for name in in_turn(space, known):
        if name not in values:
            return False
        known[name] = values[name]
    return True

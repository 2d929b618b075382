"""`when`: which parameters apply to a setting.

One that does not apply is absent from `params`, and NaN in a column. A comparison that names it is false.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from botui.core.arrays import ABSENT, Columns, Mask
from botui.core.errors import BotuiError
from botui.core.limits import Limit, parse_condition
from botui.core.parameters import Parameter


def conditions_of(space: Mapping[str, Parameter]) -> dict[str, Limit]:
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
def _holds(condition: Limit, *values: Any) -> bool:
    """Arrays are slow for a single row, and most settings share the values that decide."""
    columns = {name: np.fromiter([value], object, 1) for name, value in zip(condition.names, values, strict=True)}
    return bool(condition.holds(columns)[0])


@lru_cache(maxsize=256)
def _parsed(parameters: tuple[tuple[str, Parameter], ...], _ordered: tuple[bool, ...]) -> dict[str, Limit]:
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

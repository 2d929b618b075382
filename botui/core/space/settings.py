"""Spaces and their settings: how they are checked and converted, and which parameters apply to a setting.

A space is a dict of named parameters, and a setting gives a value to each parameter that applies. A parameter applies
unless it has a condition, `when`, that is false. One that does not apply is absent from `params`, and NaN in a column,
and any comparison that names it in another condition is false.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import numpy as np

from botui.core.arrays import ABSENT, Columns, Mask, present
from botui.core.errors import BotuiError, did_you_mean
from botui.core.space.constraints import Constraint, parse_condition
from botui.core.space.descriptors import Descriptors
from botui.core.space.parameters import Choice, Parameter, check_parameter
from botui.core.space.values import as_name

Space: TypeAlias = dict[str, Parameter]
Params: TypeAlias = dict[str, Any]  # a setting, or a part of one: values by the names of their parameters
SettingKey: TypeAlias = tuple[object, ...]  # a setting in a form that can be hashed

MAX_PARAMETERS = 100


# Checking what users give


def check_space(space: Mapping[str, Parameter]) -> Space:
    """A user's space as a plain dict. It raises a BotuiError if a name, a parameter or a condition will not do."""
    if not isinstance(space, Mapping):
        raise BotuiError("Give the parameters as a dict of names, such as {'x': Real(0, 1)}.")
    if not 0 < len(space) <= MAX_PARAMETERS:
        raise BotuiError(f"A study needs 1 to {MAX_PARAMETERS} parameters, not {len(space):,}.")
    for name, parameter in space.items():
        check_parameter(name, parameter)
    plain_space = {as_name(name, "A parameter's name"): parameter for name, parameter in space.items()}
    conditions_of(plain_space)  # compiling them checks them
    return plain_space


def check_params(space: Space, params: Mapping[str, object]) -> Params:
    """A user's whole setting as plain values in the space's order, without the parameters that do not apply.

    Every parameter that applies needs a value. Numbers may lie outside their ranges.
    """
    _check_names(space, params)
    setting: Params = {}
    for name in applicable_names(space, setting):
        parameter = space[name]
        if name not in params:
            way_out = f", since it applies when {parameter.when}" if parameter.when else " for every parameter"
            raise BotuiError(f"The parameter {name!r} has no value; give one{way_out}.")
        setting[name] = parameter.check_value(name, params[name])
    return {name: setting[name] for name in space if name in setting}


def check_partial_params(space: Space, params: Mapping[str, object]) -> Params:
    """A user's values for any of the parameters, as plain values in the space's order. Conditions are not applied."""
    _check_names(space, params)
    return {name: parameter.check_value(name, params[name]) for name, parameter in space.items() if name in params}


def _check_names(space: Space, params: Mapping[str, object]) -> None:
    """Raise a BotuiError unless `params` is a dict whose keys all name parameters of the space."""
    if not isinstance(params, Mapping):
        raise BotuiError(f"Give the settings as a dict of parameter names and values, not {params!r}.")
    for name in params:
        if name not in space:
            raise BotuiError(f"There is no parameter {name!r}; {did_you_mean(str(name), space)}")


# Testing and converting settings


def is_complete(space: Space, values: Params) -> bool:
    """Whether some values make a whole setting, in which every parameter that applies has one."""
    setting: Params = {}
    for name in applicable_names(space, setting):
        if name not in values:
            return False
        setting[name] = values[name]
    return True


def in_ranges(space: Space, params: Params) -> bool:
    """Whether every value lies within its parameter's range or options. Steps and constraints are not checked."""
    return all(space[name].contains_value(value) for name, value in params.items())


def can_propose(space: Space, constraints: Sequence[Constraint], settings: Columns) -> Mask:
    """Which settings the search could propose: within the ranges, on the steps and options, and within constraints.

    An absent value passes the test of its range or options, and no `when` is checked.
    """
    in_space = [parameter.can_propose(settings[name]) | ~present(settings[name]) for name, parameter in space.items()]
    return np.all([*in_space, *(constraint.holds(settings) for constraint in constraints)], axis=0)


def setting_key(params: Params) -> SettingKey:
    """A hashable key for a setting. Equal settings have equal keys once they are checked, and so in the same order."""
    return (*params, *params.values())  # flat, since a pair for each would take four times the memory


def as_columns(space: Space, settings: Sequence[Params]) -> Columns:
    """Settings as one array for each parameter, with NaN where a setting lacks that parameter."""
    return {
        name: parameter.as_column([params.get(name, ABSENT) for params in settings])
        for name, parameter in space.items()
    }


def with_current_types(space: Space, params: Params) -> Params:
    """An earlier setting in the types of the present space: 8.0 is 8 once its parameter is an Integer.

    A value that its parameter would now refuse is left as it is.
    """
    converted = dict(params)
    for name, value in params.items():
        with suppress(BotuiError):
            converted[name] = space[name].check_value(name, value)
    return converted


# Making one space from another


def with_fixed_values(space: Space, values: Params) -> Space:
    """The space with some parameters fixed, each as a choice whose only option is its given value."""
    return space | {
        name: Choice([value], when=space[name].when, descriptors=space[name].descriptors)
        for name, value in values.items()
    }


def with_options_from(space: Space, settings: Sequence[Params]) -> Space:
    """The space with its choices widened to every value in these settings, which need not have every parameter."""
    return {
        name: parameter.with_options(params[name] for params in settings if name in params)
        for name, parameter in space.items()
    }


def inherit_descriptors(space: Space, earlier: Space) -> Space:
    """The space with each choice's descriptors from an earlier space, unless the choice brings some that differ."""
    inherited = dict(space)
    for name, parameter in space.items():
        old = earlier[name].descriptors if name in earlier else None
        if old and not parameter.is_range and not _revises_descriptors(parameter, old):
            inherited[name] = parameter.with_descriptors(old)
    return inherited


def omit_saved_descriptors(space: Space, earlier: Space) -> Space:
    """The space as it is saved: without descriptors that an earlier space has, since those may take megabytes.

    The fold puts them back, with `inherit_descriptors`.
    """
    saved = dict(space)
    for name, parameter in space.items():
        if not parameter.is_range and name in earlier and parameter.descriptors == earlier[name].descriptors:
            saved[name] = parameter.with_descriptors(None)
    return saved


def _revises_descriptors(choice: Choice, old: Descriptors) -> bool:
    """Whether a choice brings descriptors that differ from the old ones, other than by listing fewer options."""
    new = choice.descriptors
    if not new:
        return False
    has_lost_a_row = any(option in old.row_by_option and option not in new.row_by_option for option in choice.options)
    return has_lost_a_row or not new.is_excerpt_of(old)


# Conditions: which parameters apply


def conditions_of(space: Mapping[str, Parameter]) -> dict[str, Constraint]:
    """The compiled `when` of each parameter that has one. Each comes after those of the parameters that it names."""
    if not any(parameter.when for parameter in space.values()):
        return {}
    return _compile_conditions(tuple(space.items()), tuple(parameter.ordered for parameter in space.values()))


def applicable_rows(space: Mapping[str, Parameter], columns: Columns) -> dict[str, Mask]:
    """For each parameter, the rows to which it applies. Only the columns that conditions name are needed."""
    everywhere = np.ones(len(next(iter(columns.values()))), bool)
    applies = dict.fromkeys(space, everywhere)
    masked = dict(columns)
    for name, condition in conditions_of(space).items():
        applies[name] = condition.holds(masked)
        if name in masked:
            masked[name] = np.where(applies[name], masked[name], ABSENT)
    return applies


def blank_inapplicable(space: Mapping[str, Parameter], columns: Columns) -> Columns:
    """The columns, with NaN wherever a parameter does not apply."""
    conditions = conditions_of(space)
    if not conditions:
        return columns
    applies = applicable_rows(space, columns)
    return {**columns, **{name: np.where(applies[name], columns[name], ABSENT) for name in conditions}}


def drop_inapplicable(space: Mapping[str, Parameter], params: Mapping[str, Any]) -> Params:
    """A setting without the parameters that do not apply to it, in the space's order."""
    setting: Params = {}
    for name in applicable_names(space, setting):
        if name in params:
            setting[name] = params[name]
    return {name: setting[name] for name in space if name in setting}


def applicable_names(space: Mapping[str, Parameter], params: Mapping[str, Any]) -> Iterator[str]:
    """Yield the name of each parameter that applies, after those of the parameters on which its condition depends.

    `params` is read afresh for each condition, so a caller can build a setting by filling it in during the loop.
    """
    conditions = conditions_of(space)
    yield from (name for name in space if name not in conditions)
    for name, condition in conditions.items():
        if _holds_for_values(condition, *(params.get(parent, ABSENT) for parent in condition.names)):
            yield name


def children_by_parent(space: Mapping[str, Parameter]) -> dict[str, list[str]]:
    """For each parameter that a condition names, its children: the parameters whose conditions name it."""
    conditions = conditions_of(space).items()
    children = {parent: [name for name, condition in conditions if parent in condition.names] for parent in space}
    return {parent: names for parent, names in children.items() if names}


def ancestors(space: Mapping[str, Parameter], name: str) -> set[str]:
    """The parameters that decide whether the parameter `name` applies, directly or through other conditions."""
    lineage = {name}
    for child, condition in reversed(conditions_of(space).items()):
        if child in lineage:
            lineage |= condition.names
    return lineage - {name}


@lru_cache(maxsize=4096, typed=True)
def _holds_for_values(condition: Constraint, *values: Any) -> bool:
    """Whether a condition holds for one value of each of its `names`, in that order.

    The answer is cached, since arrays are slow for a single row, and most settings share the values that decide.
    """
    columns = {name: np.fromiter([value], object, 1) for name, value in zip(condition.names, values, strict=True)}
    return bool(condition.holds(columns)[0])


@lru_cache(maxsize=256)
def _compile_conditions(
    parameters: tuple[tuple[str, Parameter], ...], _ordered: tuple[bool, ...]
) -> dict[str, Constraint]:
    """Compile the conditions of a space's items, in topological order. A cycle raises a BotuiError.

    `_ordered` only keys the cache. It keeps the options 0, 1 apart from False, True, which Python takes to be equal.
    """
    space = dict(parameters)
    conditions = {}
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

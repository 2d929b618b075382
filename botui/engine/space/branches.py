"""The branches of a conditional space: the ways in which one parameter, a parent, switches others on and off.

A branch is one parent's set of children that apply. So ten separate switches make 20 branches, and not 1,024.
"""

import ast
from functools import lru_cache

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.space.expressions import parse_expression
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.settings import Space, applicable_rows, children_by_parent, conditions_of
from botui.core.space.values import is_number
from botui.engine.space.encoding import Encoding

GRID_VALUES = 41  # evenly spaced values at which a parent's range is probed, beside those that conditions name
MAX_PARENT_SETTINGS = 2_000  # settings of the parents that are looked through for branches


def count_untried_branches(space: Space, settings: Columns, tried: Columns) -> Array:
    """How many branches each setting takes that none of the `tried` settings does."""
    applies, applied = applicable_rows(space, settings), applicable_rows(space, tried)
    count = np.zeros(len(next(iter(settings.values()))))
    for parent, children in children_by_parent(space).items():
        taken = _branch_keys(applied, children)[applied[parent]]
        count += applies[parent] & ~np.isin(_branch_keys(applies, children), taken)
    return count


def parent_settings(space: Space) -> Columns:
    """Settings of the parents alone that between them take every branch, even one that is rare by chance.

    If the parents have too many settings to list, the result is a random sample, which may miss a branch.
    """
    return _cached_parent_settings(tuple(space.items()))


@lru_cache(maxsize=8)
def _cached_parent_settings(parameters: tuple[tuple[str, Parameter], ...]) -> Columns:
    """`parent_settings` for a space that is given as a tuple of its items, which can be a key of the cache."""
    space = dict(parameters)
    probes = Encoding({name: probing_parameter(space, name) for name in children_by_parent(space)})
    if probes.size <= MAX_PARENT_SETTINGS:
        return probes.decode(probes.every_point())
    return probes.decode(probes.from_cube(np.random.default_rng(0).random((MAX_PARENT_SETTINGS, len(probes.space)))))


def probing_parameter(space: Space, name: str) -> Parameter:
    """A parent reduced to a few values, including each number in its children's conditions and one to each side."""
    parameter = space[name]
    if parameter.options or parameter.size <= GRID_VALUES:
        return parameter
    conditions = [condition for condition in conditions_of(space).values() if name in condition.names]
    trees = [parse_expression(condition.text, space).tree for condition in conditions]
    constants = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    numbers = np.array(list(filter(is_number, constants)), float)
    thresholds = parameter.encode(np.outer([1, -1], numbers)).clip(0, 1)  # a minus sign is no part of a constant
    marks = np.unique(np.append(thresholds, np.linspace(0, 1, GRID_VALUES)))
    values = parameter.decode(np.append(marks, (marks[1:] + marks[:-1]) / 2))
    return Choice(np.unique(values).tolist(), when=parameter.when)


def _branch_keys(applies: dict[str, Mask], children: list[str]) -> Array:
    """For each row, one comparable value that says which of the children apply."""
    bits = np.packbits(np.column_stack([applies[name] for name in children]), axis=1)
    return bits.view(f"S{bits.shape[1]}")[:, 0]

"""The branches of a space with conditions: the ways in which a parameter switches others on and off."""

import ast
from functools import lru_cache

import numpy as np

from botui.core.arrays import Array, Columns, Mask
from botui.core.conditions import ancestors, applying, conditions_of, parents
from botui.core.formula import parse
from botui.core.parameters import Choice, Parameter
from botui.core.space import Space
from botui.core.values import is_number
from botui.engine.encoding import MOST_LISTED, Encoding

PROBES = 41  # values along a range that has more, beside those that the conditions name
MOST_FORKS = 2_000  # settings of the parents that are looked through for branches


def can_apply(space: Space, name: str) -> bool:
    """Whether a parameter's condition holds anywhere. With too many settings to go through, it is taken to."""
    if not space[name].when or applying(space, forks(space))[name].any():
        return True
    deciding = ancestors(space, name)
    probes = Encoding({each: _probes(space, each) for each in space if each in deciding})
    condition = conditions_of(space)[name]
    return probes.size > MOST_LISTED or bool(condition.holds(probes.decode(probes.every_point())).any())


def novelty(space: Space, settings: Columns, tried: Columns) -> Array:
    """How many branches each setting takes that no trial has.

    A branch is one parent's set of children that apply. So ten separate switches have 20 branches, and not 1,024.
    """
    here, there = applying(space, settings), applying(space, tried)
    count = np.zeros(len(next(iter(settings.values()))))
    for parent, children in parents(space).items():
        taken = _patterns(there, children)[there[parent]]
        count += here[parent] & ~np.isin(_patterns(here, children), taken)
    return count


def forks(space: Space) -> Columns:
    """Settings of the parents alone that between them take every branch, however rare it is by chance."""
    return _forks(tuple(space.items()))


@lru_cache(maxsize=8)
def _forks(parameters: tuple[tuple[str, Parameter], ...]) -> Columns:
    space = dict(parameters)
    probes = Encoding({name: _probes(space, name) for name in parents(space)})
    if probes.size <= MOST_FORKS:
        return probes.decode(probes.every_point())
    return probes.decode(probes.from_cube(np.random.default_rng(0).random((MOST_FORKS, len(probes.space)))))


def _patterns(applies: dict[str, Mask], names: list[str]) -> Array:
    """Which of these parameters apply to each row, as one value that can be compared."""
    bits = np.packbits(np.column_stack([applies[name] for name in names]), axis=1)
    return bits.view(f"S{bits.shape[1]}")[:, 0]


def _probes(space: Space, name: str) -> Parameter:
    """A parent with few values, and yet one at each number that its children's conditions name, and to either side."""
    parameter = space[name]
    if parameter.options or parameter.size <= PROBES:
        return parameter
    trees = [parse(each.text, space).tree for each in conditions_of(space).values() if name in each.names]
    constants = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    numbers = np.array(list(filter(is_number, constants)), float)
    marks = np.unique(np.append(parameter.encode(np.outer([1, -1], numbers)).clip(0, 1), np.linspace(0, 1, PROBES)))
    values = parameter.decode(np.append(marks, (marks[1:] + marks[:-1]) / 2))
    return Choice(np.unique(values).tolist(), when=parameter.when)

"""The search region: the points that may be proposed, and how to get to one from a point that may not.

The branches of a space with conditions: the ways in which a parameter switches others on and off.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.space.expressions import Constraint, parse
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.settings import Space, ancestors, applying, conditions_of, parents
from botui.core.space.values import is_number
from botui.engine.space.encoding import MAX_LISTED, Encoding

NUDGE = 1e-7  # for finite differences
MAX_ROUNDS = 15  # of mending
FEW_VALUES = 10  # a parameter with no more has no values to spare for a margin


@dataclass(frozen=True)
class Region:
    encoding: Encoding
    constraints: list[Constraint]

    @property
    def size(self) -> float:
        """How many settings there are, limits aside."""
        return self.encoding.size

    def allows(self, u: Array) -> Mask:
        return self.obeyed_by(self.encoding.decode(u)) if self.constraints else np.ones(len(u), bool)

    def obeyed_by(self, settings: Columns) -> Mask:
        """Which settings obey the limits, wherever they lie."""
        everything = np.ones(len(next(iter(settings.values()))), bool)
        return np.logical_and.reduce([everything, *(constraint.holds(settings) for constraint in self.constraints)])

    def is_empty(self) -> bool:
        if any(len(self.sample(count, np.random.default_rng(0))) for count in (20, 1_000)):
            return False
        return self.size > MAX_LISTED or not self.allows(self.encoding.every_point()).any()

    def sample(self, count: int, rng: np.random.Generator, margin: float = 0.0) -> Array:
        """Up to `count` allowed points from all over the region, if possible `margin` away from the ranges' ends."""
        cube = rng.random((count, len(self.encoding.space)))
        roomy = (self.encoding.sizes > FEW_VALUES) & ~self.encoding.categorical
        u = self.encoding.from_cube(np.where(roomy, margin + cube * (1 - 2 * margin), cube))
        if (outside := ~self.allows(u)).any():
            # Projected points all lie on the border. Those between one and a point beyond it fill the inside.
            border = self.project(u[outside])
            beyond = self.project(border + rng.random((len(border), 1)) * (border - u[outside]))
            u[outside] = border + rng.random((len(border), 1)) * (rng.permutation(beyond) - border) * self._named
        return self.settle(u, rng)

    def settle(self, u: Array, rng: np.random.Generator) -> Array:
        """Allowed, canonical points near these. A point that cannot be mended is left out."""
        snapped = self.encoding.snap(u)
        if not (outside := ~self.allows(snapped)).any():
            return self.encoding.canonical(snapped)
        # Rounded at random, so that many small shares don't all become zero.
        rounded = self.encoding.moved(self.project(u[outside]), rng.uniform(-0.5, 0.5, u[outside].shape))
        snapped[outside] = self._step_inside(self.project(rounded, movable=np.isinf(self.encoding.sizes)), rng)
        return self.encoding.canonical(snapped[self.allows(snapped)])

    def project(self, u: Array, movable: Mask | bool = True) -> Array:
        """The nearest points within the ranges and limits, steps aside: Gauss–Newton on the limits that are broken."""
        u = np.where(self.encoding.categorical, u, u.clip(0, 1))
        if not self.constraints or not np.any(self._named & movable):
            return u
        free = np.tile(self._named & movable, (len(u), 1))
        for rows, gaps, jacobian in self._broken(u, rounded=False):
            target = u[rows] - _least_steps(jacobian * free[rows, :, None], gaps)
            u[rows] = np.where(free[rows], target.clip(0, 1), target)
            free[rows] &= target == u[rows]  # a parameter that hits the end of its range stays there
        return u

    def _step_inside(self, u: Array, rng: np.random.Generator) -> Array:
        """Mend what rounding broke, by the single step up or down that closes the gaps most, again and again."""
        if np.isinf(self.encoding.sizes[self._named]).all():
            return u
        for rows, gaps, jacobian in self._broken(u, rounded=True):
            here, each = u[rows], np.arange(len(rows))
            moves = np.hstack([self.encoding.moved(here, np.full_like(here, way)) - here for way in (1, -1)])
            changes = moves[:, :, None] * np.hstack([jacobian, jacobian])
            tie_breaks = 0.5 * rng.random(moves.shape) * np.abs(moves)
            gaps_left = np.abs(gaps[:, None] + changes).sum(axis=2) + tie_breaks
            picks = np.where(changes.any(axis=2), gaps_left, np.inf).argmin(axis=1)
            here[each, picks % u.shape[1]] += moves[each, picks]
            u[rows] = here
        return self.encoding.snap(u)

    def _broken(self, u: Array, rounded: bool) -> Iterator[tuple[Rows, Array, Array]]:
        """Again and again, as the caller mends u: the rows that break a condition, their gaps, and the gaps' Jacobian.

        A condition that a row once broke stays active, or two of them could push the row back and forth.
        """
        rows, active = np.arange(len(u)), np.zeros((len(u), 1), bool)
        for _ in range(MAX_ROUNDS):
            holds, gaps = self._evaluate(u[rows], rounded)
            broken = ~holds & np.isfinite(gaps)
            left = broken.any(axis=1)
            if not left.any():
                return
            rows, gaps, active = rows[left], gaps[left], (active | broken)[left]
            jacobian = self._jacobian(u[rows]) if self._constant_jacobian is None else self._constant_jacobian
            jacobian = jacobian * active[:, None]
            unit = np.abs(jacobian).max(axis=1)  # each condition in its own units
            unit[unit == 0] = np.inf
            yield rows, np.nan_to_num(gaps / unit).clip(-1e6, 1e6), jacobian / unit[:, None]

    def _jacobian(self, u: Array) -> Array:
        """The gaps' gradients by finite differences, for each point, parameter and condition."""
        directions = np.eye(u.shape[1])[self._named]
        nudges = np.where(u[:, self._named] < 0.5, NUDGE, -NUDGE)[:, :, None]  # inwards
        points = np.hstack([u[:, None], u[:, None] + nudges * directions])
        gaps = self._evaluate(points.reshape(-1, u.shape[1]), rounded=False)[1].reshape(*points.shape[:2], -1)
        return directions.T @ np.nan_to_num((gaps[:, 1:] - gaps[:, :1]) / nudges, posinf=0, neginf=0)

    @cached_property
    def _constant_jacobian(self) -> Array | None:
        """If it is the same everywhere, as a mixture's is."""
        if (self._named & self.encoding.conditional).any():
            return None
        probes = self._jacobian(self.encoding.from_cube(np.random.default_rng(0).random((16, len(self._named)))))
        return probes[0] if probes.any(axis=1).all() and np.allclose(probes, probes[0], rtol=1e-4, atol=0) else None

    def _evaluate(self, u: Array, rounded: bool) -> tuple[Mask, Array]:
        """Whether each point meets each condition of the limits, and by how much it misses."""
        settings = self.encoding.decode(u, rounded)
        evaluations = [condition(settings) for constraint in self.constraints for condition in constraint.conditions]
        return np.transpose([each.holds for each in evaluations]), np.transpose([each.gap for each in evaluations])

    @cached_property
    def _named(self) -> Mask:
        """The ordered parameters that the limits mention."""
        names = {name for constraint in self.constraints for name in constraint.names}
        return np.array([name in names for name in self.encoding.space]) & ~self.encoding.categorical


def _least_steps(jacobian: Array, gaps: Array) -> Array:
    """For each point, the shortest step that closes its gaps, from the smaller of two systems that give the same."""
    _, parameters, conditions = jacobian.shape
    transposed, ridge = jacobian.transpose(0, 2, 1), 1e-10 * np.eye(min(parameters, conditions))
    if parameters < conditions:
        steps = np.linalg.solve(jacobian @ transposed + ridge, jacobian @ gaps[:, :, None])
    else:
        steps = jacobian @ np.linalg.solve(transposed @ jacobian + ridge, gaps[:, :, None])
    return np.asarray(steps[:, :, 0], float)


PROBES = 41  # values along a range that has more, beside those that the conditions name
MAX_FORKS = 2_000  # settings of the parents that are looked through for branches


def can_apply(space: Space, name: str) -> bool:
    """Whether a parameter's condition holds anywhere. With too many settings to go through, it is taken to."""
    if not space[name].when or applying(space, forks(space))[name].any():
        return True
    deciding = ancestors(space, name)
    probes = Encoding({each: _probes(space, each) for each in space if each in deciding})
    condition = conditions_of(space)[name]
    return probes.size > MAX_LISTED or bool(condition.holds(probes.decode(probes.every_point())).any())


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
    if probes.size <= MAX_FORKS:
        return probes.decode(probes.every_point())
    return probes.decode(probes.from_cube(np.random.default_rng(0).random((MAX_FORKS, len(probes.space)))))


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

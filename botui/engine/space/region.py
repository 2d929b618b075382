"""The search region: the points within the present ranges that obey the input constraints (`where` limits).

A point that breaks a constraint is projected onto it, so that mixtures and tight limits do not depend on lucky samples.
Unordered options cannot be moved by a projection, so a constraint on options alone is met by discarding points.
A `count()` is met first, by choosing the ingredients, and the projection then leaves the unused ones at zero.

A constraint consists of clauses, and a clause's *gap* is the amount by which a point misses it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Columns, Mask, Rows
from botui.core.space.constraints import Clause, Constraint
from botui.core.space.settings import Params, Space, ancestors, applicable_rows, as_columns, can_propose, conditions_of
from botui.engine.space.branches import parent_settings, probing_parameter
from botui.engine.space.encoding import MAX_LISTED, Encoding
from botui.engine.space.sparsity import Sparsity

DIFFERENCE_STEP = 1e-7  # share of a range, for finite differences
MAX_REPAIR_ROUNDS = 15  # Gauss–Newton steps, or single steps along a grid, before a point is given up
MAX_VALUES_WITHOUT_MARGIN = 10  # a parameter with no more values than this has none to spare for a sample's margin


@dataclass(frozen=True)
class Region:
    """The points of an encoded space that obey some input constraints."""

    encoding: Encoding
    constraints: list[Constraint]
    known: Sequence[Params] = ()  # the trials' settings, which may show where a region lies that samples miss

    @cached_property
    def sparsity(self) -> Sparsity | None:
        """The counts in the constraints, or None if there are none."""
        counts = [count for constraint in self.constraints for count in constraint.counts]
        return Sparsity(self.encoding, counts) if counts else None

    @property
    def size(self) -> float:
        """How many settings the space has, before the constraints rule any out."""
        return self.encoding.size

    def obeys_constraints(self, settings: Columns) -> Mask:
        """Which settings obey the input constraints, whether or not they lie within the ranges."""
        everything = np.ones(len(next(iter(settings.values()))), bool)
        return np.logical_and.reduce([everything, *(constraint.holds(settings) for constraint in self.constraints)])

    def obeys_constraints_at(self, u: Array) -> Mask:
        """Which points have a setting that obeys the input constraints."""
        return self.obeys_constraints(self.encoding.decode(u)) if self.constraints else np.ones(len(u), bool)

    def is_empty(self) -> bool:
        """Whether no setting obeys the constraints.

        A space that is too large to list is judged by a sample, and by the `known` settings.
        """
        if any(len(self.sample(count, np.random.default_rng(0))) for count in (20, 1_000)):
            return False
        if self.size <= MAX_LISTED:
            return not self.obeys_constraints_at(self.encoding.every_point()).any()
        return not (len(self._footholds) or can_propose(self.encoding.space, self.constraints, self._known).any())

    def sample(self, count: int, rng: np.random.Generator, margin: float = 0.0) -> Array:
        """Up to `count` random points from all over the region, if possible `margin` away from the ranges' ends."""
        cube = rng.random((count, len(self.encoding.space)))
        has_margin = (self.encoding.sizes > MAX_VALUES_WITHOUT_MARGIN) & ~self.encoding.categorical
        u = self.encoding.from_cube(np.where(has_margin, margin + cube * (1 - 2 * margin), cube))
        if self.sparsity:
            u = self.sparsity.thresholded(u, rng.random(u.shape), rng)
        outside = ~self.obeys_constraints_at(u)
        if outside.any():
            # Projected points all lie on the border. Those between one and a point beyond it fill the inside.
            border = self.project(u[outside])
            beyond = self.project(border + rng.random((len(border), 1)) * (border - u[outside]))
            shares = rng.random((len(border), 1))
            # A blend of two points with different ingredients would use them all.
            inwards = shares * ((beyond if self.sparsity else rng.permutation(beyond)) - border)
            u[outside] = border + inwards * self._constrained
        return self.repair(u, rng)

    def walk(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` points of a region that samples miss, by random walks from the points known to lie in it.

        A step changes one parameter. Half of the steps take the difference from another, which keeps a total, and half
        of those exchange the two values. A step that would leave the region is not taken.
        """
        if not len(self._footholds):
            return self._footholds
        encoding, rows = self.encoding, np.arange(count)
        u = rng.choice(self._footholds, count)
        ordered = [(column, p) for column, p in enumerate(encoding.space.values()) if p.ordered]
        for step in range(MAX_REPAIR_ROUNDS):
            first, second = rng.integers(u.shape[1], size=(2, count))
            reach = np.where(encoding.categorical, 1, rng.random((count, 1)) ** step)  # ever more of them are short
            old, drawn = u.copy(), u + reach * (encoding.from_cube(rng.random(u.shape)) - u)
            for column, parameter in ordered:  # totals are of values, and not of coordinates
                old[:, column], drawn[:, column] = parameter.decode(u[:, column]), parameter.decode(drawn[:, column])
            new, kind = old.copy(), rng.integers(4, size=count)
            new[rows, first] = np.where(kind == 0, old[rows, second], drawn[rows, first])
            new[rows, second] -= (kind <= 1) * (new[rows, first] - old[rows, first])
            for column, parameter in ordered:
                new[:, column] = parameter.encode(new[:, column])
            new = encoding.snap(new)
            u = np.where(self.obeys_constraints_at(new)[:, None], new, u)
        return encoding.canonical(u)

    def repair(self, u: Array, rng: np.random.Generator) -> Array:
        """Canonical points of the region that lie near `u`. A point that cannot be brought inside is left out."""
        snapped = self.encoding.snap(self.sparsity.without_traces(u, DIFFERENCE_STEP) if self.sparsity else u)
        outside = ~self.obeys_constraints_at(snapped)
        if not outside.any():
            return self.encoding.canonical(snapped)
        inside = self._sparsified(self.sparsity, snapped[outside], rng) if self.sparsity else self.project(u[outside])
        # Rounding is at random, so that many small shares of a mixture don't all become zero.
        rounded = self.encoding.moved(inside, rng.uniform(-0.5, 0.5, u[outside].shape))
        adjusted = self.project(rounded, movable=np.isinf(self.encoding.sizes))
        snapped[outside] = self._step_inside(adjusted, rng)
        return self.encoding.canonical(snapped[self.obeys_constraints_at(snapped)])

    def project(self, u: Array, movable: Mask | bool = True) -> Array:
        """The nearest points within the ranges and constraints, by Gauss–Newton steps along the `movable` parameters.

        The points may lie between a parameter's steps, and one for which the iteration fails may remain outside.
        Counts are not enforced, but an unused ingredient stays at zero.
        """
        u = np.where(self.encoding.categorical, u, u.clip(0, 1))
        if not self._clauses or not np.any(self._constrained & movable):
            return u
        free = np.tile(self._constrained & movable, (len(u), 1))
        for rows, gaps, jacobian in self._violations(u, rounded=False):
            target = u[rows] - _shortest_steps(jacobian * free[rows, :, None], gaps)
            u[rows] = np.where(free[rows], target.clip(0, 1), target)
            free[rows] &= target == u[rows]  # a parameter that hits the end of its range stays there
        return u

    def _sparsified(self, sparsity: Sparsity, u: Array, rng: np.random.Generator) -> Array:
        """The points without their smallest ingredients, as far as the counts demand, and projected into the region.

        If a point's ingredients cannot meet some constraint, it gets one that the constraint names, and tries again.
        """
        names = np.array([[name in c.names for name in self.encoding.space] for c in self.constraints])
        shares = names / np.maximum(names.sum(axis=1, keepdims=True), 1)  # `a >= 5` tells more than a total does
        rows, priority = np.arange(len(u)), sparsity.amounts(u)
        for attempt in range(MAX_REPAIR_ROUNDS):
            projected = self.project(sparsity.thresholded(u[rows], priority[rows], rng))
            u[rows] = sparsity.without_traces(projected, DIFFERENCE_STEP)
            settings = self.encoding.decode(u[rows], rounded=False)
            broken = np.transpose([~constraint.holds(settings) for constraint in self.constraints])
            wanted = broken @ shares * sparsity.unused(u[rows])
            rows, wanted = rows[wanted.any(axis=1)], wanted[wanted.any(axis=1)]
            if not len(rows):
                break
            added = (wanted * rng.random(wanted.shape)).argmax(axis=1)
            u[rows, added] = sparsity.filled(u[rows], rng)[np.arange(len(rows)), added]
            priority[rows, added] = 2 + attempt  # above every amount, and every earlier addition
        return u

    def _step_inside(self, u: Array, rng: np.random.Generator) -> Array:
        """Mend constraints that rounding broke, by repeatedly taking the one step up or down that closes gaps most."""
        if not self._clauses or np.isinf(self.encoding.sizes[self._constrained]).all():
            return u
        for rows, gaps, jacobian in self._violations(u, rounded=True):
            points, indices = u[rows], np.arange(len(rows))
            moves = np.hstack([self.encoding.moved(points, np.full_like(points, way)) - points for way in (1, -1)])
            changes = moves[:, :, None] * np.hstack([jacobian, jacobian])
            tie_breaks = 0.5 * rng.random(moves.shape) * np.abs(moves)
            gaps_left = np.abs(gaps[:, None] + changes).sum(axis=2) + tie_breaks
            best_moves = np.where(changes.any(axis=2), gaps_left, np.inf).argmin(axis=1)
            points[indices, best_moves % u.shape[1]] += moves[indices, best_moves]
            u[rows] = points
        return self.encoding.snap(u)

    def _violations(self, u: Array, rounded: bool) -> Iterator[tuple[Rows, Array, Array]]:
        """Yield the rows of `u` that break a clause, their gaps and the gaps' Jacobian, until none is left.

        The caller moves those rows in place between rounds. A clause that a row once broke stays active, or two
        clauses could push the row back and forth.
        """
        rows = np.arange(len(u))
        active = np.zeros((len(u), 1), bool)
        for _ in range(MAX_REPAIR_ROUNDS):
            holds, gaps = self._evaluate_clauses(u[rows], rounded)
            broken = ~holds & np.isfinite(gaps)
            is_outside = broken.any(axis=1)
            if not is_outside.any():
                return
            rows, gaps, active = rows[is_outside], gaps[is_outside], (active | broken)[is_outside]
            jacobian = self._jacobian(u[rows]) if self._constant_jacobian is None else self._constant_jacobian
            jacobian = jacobian * active[:, None]
            if self.sparsity:
                jacobian[self.sparsity.unused(u[rows])] = 0
            unit = np.abs(jacobian).max(axis=1)  # each clause in its own units
            unit[unit == 0] = np.inf
            yield rows, np.nan_to_num(gaps / unit).clip(-1e6, 1e6), jacobian / unit[:, None]

    def _jacobian(self, u: Array) -> Array:
        """The gradients of the gaps by finite differences, in an array of shape (points, parameters, clauses)."""
        directions = np.eye(u.shape[1])[self._constrained]
        steps = np.where(u[:, self._constrained] < 0.5, DIFFERENCE_STEP, -DIFFERENCE_STEP)[:, :, None]  # inwards
        points = np.hstack([u[:, None], u[:, None] + steps * directions])
        _, gaps = self._evaluate_clauses(points.reshape(-1, u.shape[1]), rounded=False)
        gaps = gaps.reshape(*points.shape[:2], -1)
        return directions.T @ np.nan_to_num((gaps[:, 1:] - gaps[:, :1]) / steps, posinf=0, neginf=0)

    @cached_property
    def _constant_jacobian(self) -> Array | None:
        """The Jacobian of the gaps if it is the same at random points, as a mixture's is, and otherwise None."""
        if (self._constrained & self.encoding.conditional).any():
            return None
        cube = np.random.default_rng(0).random((16, len(self._constrained)))
        probes = self._jacobian(self.encoding.from_cube(cube))
        is_constant = probes.any(axis=1).all() and np.allclose(probes, probes[0], rtol=1e-4, atol=0)
        return probes[0] if is_constant else None

    def _evaluate_clauses(self, u: Array, rounded: bool) -> tuple[Mask, Array]:
        """Whether each point meets each clause of the constraints, and its gap in each."""
        settings = self.encoding.decode(u, rounded)
        verdicts = [clause(settings) for clause in self._clauses]
        holds = np.transpose([verdict.holds for verdict in verdicts])
        return holds, np.transpose([verdict.residual for verdict in verdicts])

    @cached_property
    def _clauses(self) -> list[Clause]:
        """The clauses onto which points are projected."""
        return [clause for constraint in self.constraints for clause in constraint.clauses_without_counts]

    @cached_property
    def _known(self) -> Columns:
        """The `known` settings as columns, without any value that has no place on its parameter's scale."""
        space = self.encoding.space
        usable = [{n: v for n, v in params.items() if n in space and space[n].can_encode(v)} for params in self.known]
        return as_columns(space, usable)

    @cached_property
    def _footholds(self) -> Array:
        """The points of the region among those nearest to the `known` settings, and the lowest and highest corner."""
        corners = self.encoding.from_cube(np.outer([0, 1], np.ones(len(self.encoding.space))))
        u = np.vstack([self.encoding.snap(np.nan_to_num(self.encoding.encode(self._known))), corners])
        return u[self.obeys_constraints_at(u)]

    @cached_property
    def _constrained(self) -> Mask:
        """Which parameters are ordered and are named by a constraint. Only these move in a projection."""
        names = {name for constraint in self.constraints for name in constraint.names}
        return np.array([name in names for name in self.encoding.space]) & ~self.encoding.categorical


def can_apply(space: Space, name: str) -> bool:
    """Whether a parameter's `when` condition holds anywhere in a space. With too many settings to check, it is True."""
    if not space[name].when or applicable_rows(space, parent_settings(space))[name].any():
        return True
    deciding = ancestors(space, name)
    probes = Encoding({parent: probing_parameter(space, parent) for parent in space if parent in deciding})
    condition = conditions_of(space)[name]
    return probes.size > MAX_LISTED or bool(condition.holds(probes.decode(probes.every_point())).any())


def _shortest_steps(jacobian: Array, gaps: Array) -> Array:
    """The Gauss–Newton step of each point: the shortest that would close its gaps if they were linear."""
    _, parameters, conditions = jacobian.shape
    transposed = jacobian.transpose(0, 2, 1)
    ridge = 1e-10 * np.eye(min(parameters, conditions))
    if parameters < conditions:  # the two systems give the same step, so the smaller is solved
        steps = np.linalg.solve(jacobian @ transposed + ridge, jacobian @ gaps[:, :, None])
    else:
        steps = jacobian @ np.linalg.solve(transposed @ jacobian + ridge, gaps[:, :, None])
    return np.asarray(steps[:, :, 0], float)

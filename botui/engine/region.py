"""The points that a study's limits allow, and how to get to one from a point that they don't."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.limits import Limit
from botui.engine.encoding import Array, Encoding, Mask, Rows

NUDGE = 1e-7  # for finite differences
MOST_ROUNDS = 15


@dataclass(frozen=True)
class Region:
    encoding: Encoding
    limits: list[Limit]

    def allows(self, x: Array) -> Mask:
        return np.logical_and.reduce(self._measure(x)[0], axis=1) if self.limits else np.ones(len(x), bool)

    def sample(self, count: int, rng: np.random.Generator, margin: float = 0.0) -> Array:
        """Up to `count` allowed points from all over the region, if possible `margin` away from the ranges' ends."""
        cube = rng.random((count, len(self.encoding.space)))
        wide = (self.encoding.levels > 10) & ~self.encoding.nominal
        x = self.encoding.spread(np.where(wide, margin + cube * (1 - 2 * margin), cube))
        if (outside := ~self.allows(x)).any():
            # Projected points all lie on the border. Those between one and a point beyond it fill the inside.
            border = self.project(x[outside])
            beyond = self.project(border + rng.random((len(border), 1)) * (border - x[outside]))
            x[outside] = border + rng.random((len(border), 1)) * (rng.permutation(beyond) - border) * self._named
        return self.settle(x, rng)

    def settle(self, x: Array, rng: np.random.Generator) -> Array:
        """Allowed points near these. A point that cannot be mended is left out."""
        snapped = self.encoding.snap(x)
        if (outside := ~self.allows(snapped)).any():
            # Rounded at random, so that many small shares don't all become zero.
            mended = self.encoding.stepped(self.project(x[outside]), rng.uniform(-0.5, 0.5, x[outside].shape))
            snapped[outside] = self._step(self.project(mended, np.isinf(self.encoding.levels)), rng)
            return snapped[self.allows(snapped)]
        return snapped

    def project(self, x: Array, movable: Mask | bool = True) -> Array:
        """The nearest points within the ranges and limits, steps aside: Gauss–Newton on the limits that are broken."""
        x = np.where(self.encoding.nominal, x, x.clip(0, 1))
        if not self.limits or not np.any(self._named & movable):
            return x
        free = np.tile(self._named & movable, (len(x), 1))
        for rows, gaps, slopes in self._broken(x, rounded=False):
            slopes = slopes * free[rows, :, None]
            normal = slopes.transpose(0, 2, 1) @ slopes + 1e-10 * np.eye(gaps.shape[1])
            there = x[rows] - (slopes @ np.linalg.solve(normal, gaps[:, :, None]))[:, :, 0]
            x[rows] = np.where(free[rows], there.clip(0, 1), there)
            free[rows] &= there == x[rows]  # a parameter that hits the end of its range stays there
        return x

    def _step(self, x: Array, rng: np.random.Generator) -> Array:
        """Mend what rounding broke, by the single steps that help most."""
        if np.isinf(self.encoding.levels[self._named]).all():
            return x
        for rows, gaps, slopes in self._broken(x, rounded=True):
            here = x[rows]
            moves = np.hstack([self.encoding.stepped(here, np.full_like(here, way)) - here for way in (1, -1)])
            changes = moves[:, :, None] * np.hstack([slopes, slopes])
            misses = np.abs(gaps[:, None] + changes).sum(axis=2) + 0.5 * rng.random(moves.shape) * np.abs(moves)
            picks = np.where(changes.any(axis=2), misses, np.inf).argmin(axis=1)
            here[np.arange(len(rows)), picks % x.shape[1]] += moves[np.arange(len(rows)), picks]
            x[rows] = here
        return self.encoding.snap(x)

    def _broken(self, x: Array, rounded: bool) -> Iterator[tuple[Rows, Array, Array]]:
        """Again and again, as the caller mends x: the rows that break a condition, their gaps, and the gaps' slopes.

        A condition that a row once broke keeps counting, or two of them could push the row back and forth.
        """
        rows, binding = np.arange(len(x)), np.zeros((len(x), 1), bool)
        for _ in range(MOST_ROUNDS):
            holds, gaps = self._measure(x[rows], rounded)
            broken = ~holds & np.isfinite(gaps)
            left = broken.any(axis=1)
            if not left.any():
                return
            rows, gaps, binding = rows[left], gaps[left], (binding | broken)[left]
            slopes = (self._slopes(x[rows]) if self._linear is None else self._linear) * binding[:, None]
            size = np.abs(slopes).max(axis=1)  # each condition in its own units
            size[size == 0] = np.inf
            yield rows, np.nan_to_num(gaps / size).clip(-1e6, 1e6), slopes / size[:, None]

    def _slopes(self, x: Array) -> Array:
        """By finite differences, for each point, parameter and condition."""
        named = np.eye(x.shape[1])[self._named]
        nudges = np.where(x[:, self._named] < 0.5, NUDGE, -NUDGE)[:, :, None]
        points = np.hstack([x[:, None], x[:, None] + nudges * named])
        gaps = self._measure(points.reshape(-1, x.shape[1]), rounded=False)[1].reshape(*points.shape[:2], -1)
        return named.T @ np.nan_to_num((gaps[:, 1:] - gaps[:, :1]) / nudges, posinf=0, neginf=0)

    @cached_property
    def _linear(self) -> Array | None:
        """The slopes, if they are the same everywhere, as a mixture's are."""
        slopes = self._slopes(self.encoding.spread(np.random.default_rng(0).random((16, len(self._named)))))
        return slopes[0] if slopes.any(axis=1).all() and np.allclose(slopes, slopes[0], rtol=1e-4, atol=0) else None

    def _measure(self, x: Array, rounded: bool = True) -> tuple[Mask, Array]:
        """Whether each point meets each condition of the limits, and by how much it misses."""
        columns = self.encoding.columns(x, rounded)
        holds, gaps = zip(*(condition(columns) for limit in self.limits for condition in limit.conditions), strict=True)
        return np.transpose(holds), np.transpose(gaps)

    @cached_property
    def _named(self) -> Mask:
        """The ranges that the limits mention."""
        names = {name for limit in self.limits for name in limit.formula.aliases.values()}
        return np.array([name in names for name in self.encoding.space]) & ~self.encoding.nominal

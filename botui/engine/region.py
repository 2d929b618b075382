"""The points that a study's limits allow, and how to get to one from a point that they don't."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.limits import Limit
from botui.engine.encoding import Array, Encoding, Mask

NUDGE = 1e-7  # for finite differences
MOST_PROJECTIONS, MOST_STEPS = 20, 30


@dataclass(frozen=True)
class Region:
    encoding: Encoding
    limits: list[Limit]

    def allows(self, x: Array) -> Mask:
        return self._measure(x)[0].all(axis=1) if self.limits else np.ones(len(x), bool)

    def sample(self, count: int, rng: np.random.Generator, margin: float = 0.0) -> Array:
        """Up to `count` allowed points from all over the region, if possible `margin` away from the ranges' ends."""
        cube = rng.random((count, len(self.encoding.space)))
        x = self.encoding.spread(np.where(self.encoding.levels > 10, margin + cube * (1 - 2 * margin), cube))
        x = np.where(self.encoding.nominal, self.encoding.spread(cube), x) if margin else x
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
        if not self.limits or not len(columns := np.flatnonzero(self._named & movable)):
            return x
        rows, nudges = np.arange(len(x)), np.eye(x.shape[1])[columns]
        free, binding = np.ones((len(x), len(columns)), bool), np.zeros_like(self._measure(x[:1])[0].repeat(len(x), 0))
        for _ in range(MOST_PROJECTIONS):
            holds, gaps = self._measure(x[rows], rounded=False)
            broken = ~holds & np.isfinite(gaps)
            binding[rows] |= broken
            rows, gaps = rows[broken.any(axis=1)], gaps[broken.any(axis=1)]
            if not len(rows):
                break
            here = x[rows][:, columns]
            nudge = np.where(here < 0.5, NUDGE, -NUDGE)[:, :, None]
            nudged = self._measure((x[rows, None] + nudge * nudges).reshape(-1, x.shape[1]), rounded=False)[1]
            slopes = (nudged.reshape(len(rows), len(columns), -1) - gaps[:, None]) / nudge
            slopes = np.where(np.isfinite(slopes) & free[rows, :, None] & binding[rows, None], slopes, 0)
            size = np.abs(slopes).max(axis=1)  # each limit in its own units
            slopes, gaps = np.nan_to_num(slopes / size[:, None]), np.where(size > 0, gaps / size, 0).clip(-1e6, 1e6)
            normal = slopes.transpose(0, 2, 1) @ slopes + 1e-10 * np.eye(gaps.shape[1])
            there = here - (slopes @ np.linalg.solve(normal, gaps[:, :, None]))[:, :, 0]
            free[rows] &= (there >= 0) & (there <= 1)
            x[rows[:, None], columns] = there.clip(0, 1)
        return x

    def _step(self, x: Array, rng: np.random.Generator) -> Array:
        """Mend what rounding broke, by the single steps that help most."""
        moves = np.eye(x.shape[1])[self._named & np.isfinite(self.encoding.levels)]
        moves, rows = np.vstack([0 * x[:1], moves, -moves]), np.flatnonzero(~self.allows(x))
        for _ in range(MOST_STEPS if len(moves) > 1 else 0):
            if not len(rows):
                break
            near = self.encoding.stepped(x[rows].repeat(len(moves), axis=0), np.tile(moves, (len(rows), 1)))
            holds, gaps = self._measure(near)
            misses = np.where(holds, 0, np.fmin(np.abs(gaps), 1e100)).sum(axis=1).reshape(len(rows), -1)
            picks = np.argmin(misses * rng.uniform(1, 1.001, misses.shape), axis=1) + len(moves) * np.arange(len(rows))
            x[rows], left = near[picks], misses.ravel()[picks]
            rows = rows[(left > 0) & (left < misses[:, 0])]
        return x

    def _measure(self, x: Array, rounded: bool = True) -> tuple[Mask, Array]:
        """Whether each point meets each condition of the limits, and by how much it misses."""
        columns = self.encoding.columns(x, rounded)
        holds, gaps = zip(*(each for limit in self.limits for each in limit.conditions(columns)), strict=True)
        return np.transpose(holds), np.transpose(gaps)

    @cached_property
    def _named(self) -> Mask:
        """The ranges that the limits mention."""
        names = {name for limit in self.limits for name in limit.formula.aliases.values()}
        return np.array([name in names for name in self.encoding.space]) & ~self.encoding.nominal

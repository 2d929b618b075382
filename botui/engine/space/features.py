"""Conditions that nobody declared: parameters that do nothing with some option, as an SVM's degree with an RBF kernel.

Two trials that differ and yet give equal results suggest that their differences are inactive. Such a rule is kept if
the results are more probable with it, by the marginal likelihood of a plain Gaussian process on their ranks.

What the model sees. It covers every result, however the ranges and options that may be proposed have changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Column, Columns, Mask, present
from botui.core.space.parameters import Choice, Parameter, Real
from botui.core.space.settings import blanked
from botui.engine.model.gp import GP
from botui.engine.model.hyperparameters import LENGTH
from botui.engine.model.kernels import Kernel, matern52
from botui.engine.model.surrogate import as_bytes
from botui.engine.space.encoding import Encoding

MAX_TESTED = 24  # sets of rules


class Inactive(NamedTuple):
    """A column does nothing where the `parent` column has this option, or anywhere if `parent` is -1."""

    column: int
    parent: int
    option: float


def where_inactive(rules: frozenset[Inactive], x: Array) -> Mask:
    found = np.zeros(x.shape, bool)
    for column, parent, option in rules:
        found[:, column] |= True if parent < 0 else x[:, parent] == option
    return found


def inferred(x: Array, losses: Array, categorical: Mask, neutral: Array) -> frozenset[Inactive]:
    """From some distinct settings, and their `losses` in each outcome. An inactive feature becomes `neutral`."""
    levels, ranks, counts = np.unique(losses, axis=0, return_inverse=True, return_counts=True)
    rules: frozenset[Inactive] = frozenset()
    halves = np.unique(levels[:, 0] / 2)  # so that no difference overflows
    if len(halves) <= 2:  # passes and fails tie in any case
        return rules
    d, ranks = x.shape[1], ranks.ravel()
    nugget = (np.diff(halves).min() / np.ptp(halves)) ** 2  # coarse results tie by chance, so their ties count less
    prior = GP.prior(Kernel(matern52, np.eye(d) / (d * (2 * LENGTH) ** 2), 1.0, categorical), nugget)
    y = np.log(ranks / len(counts) + 0.1)  # as the warp does, it spreads the good results out

    def log_posterior(rules: frozenset[Inactive]) -> float:
        """Beforehand, a rule is as likely as any other. One that merges settings whose results differ is false."""
        merged = np.where(where_inactive(rules, x), neutral, x)
        if len(np.unique(as_bytes(merged))) < len(np.unique(as_bytes(np.column_stack([merged, y])))):
            return -np.inf
        gp = prior.given(merged, y - y.mean())
        log_likelihood = np.log(gp.whitener.diagonal()).sum() - len(x) * np.log(gp.residuals @ gp.residuals) / 2
        return float(log_likelihood - len(rules) * np.log(d * (1 + categorical.sum())))

    # Those that tie for the worst are more likely on a plateau, where every parameter seems inactive.
    ties = [
        pair
        for rank in np.flatnonzero(counts[:-1] > 1)
        for pair in islice(combinations(x[ranks == rank], 2), MAX_TESTED)
    ]
    scores = {rules: log_posterior(rules)} if ties else {}
    for pair in sorted(ties, key=lambda pair: np.sum(pair[0] != pair[1])):
        if len(scores) > MAX_TESTED:
            break
        rivals = {rules | each for each in _explanations(np.array(pair), rules, categorical)} - scores.keys()
        scores |= {each: log_posterior(each) for each in sorted(rivals, key=sorted)}
        rules = max(scores, key=scores.__getitem__)
    return rules


def _explanations(pair: Array, rules: frozenset[Inactive], categorical: Mask) -> Iterator[frozenset[Inactive]]:
    """Each set of further rules under which two settings are one."""
    differs = (pair[0] != pair[1]) & ~where_inactive(rules, pair).all(axis=0)
    if differs.any():
        shared = np.flatnonzero(categorical & (pair[0] == pair[1])).tolist()
        for parent, option in [(-1, 0.0), *((parent, float(pair[0, parent])) for parent in shared)]:
            yield frozenset(Inactive(column, parent, option) for column in np.flatnonzero(differs).tolist())


STRAY = 2  # times the span of most values: a value that lies further beyond them is a stray


@dataclass(frozen=True)
class Features(Encoding):
    """The encoding of a space that is wide enough for all results, and the place of the search region within it."""

    searched: Encoding
    inactive: frozenset[Inactive] = frozenset()  # what the results show to do nothing

    @classmethod
    def covering(cls, searched: Encoding, settings: Columns) -> "Features":
        values = {name: column[present(column)] for name, column in settings.items()}
        return cls({name: _covering(parameter, values[name]) for name, parameter in searched.space.items()}, searched)

    def encode(self, settings: Columns) -> Array:
        """Where a parameter does not apply, has no value or is inactive, its feature is `neutral`."""
        x = super().encode(settings)
        if self.searched.conditional.any():
            settings = blanked(self.searched.space, settings)
            x = np.where(np.column_stack([present(settings[name]) for name in self.space]), x, self.neutral)
        return self._without_inactive(x)

    def of_points(self, u: Array) -> Array:
        """The features of points of the search region."""
        x = self._placed(u)
        x = np.where(self.searched.applies(u), x, self.neutral) if self.searched.conditional.any() else x
        return self._without_inactive(x)

    def gradients_of_points(self, u: Array, gradients: Array) -> Array:
        """From gradients along the features. There is none along a parameter that does not apply."""
        return gradients * self.stretch * (self.searched.applies(u) & ~where_inactive(self.inactive, u))

    def nearest_points(self, x: Array) -> Array:
        """Back again, and into the searched ranges."""
        u = x.copy()
        for column, (coordinates, features) in self._knots.items():
            order = np.argsort(features)
            u[:, column] = np.interp(x[:, column], features[order], coordinates[order])
        return u

    def widths_outside(self, x: Array) -> Array:
        """How far each point lies outside the searched ranges, in their widths. Options have no width to count in."""
        widths = np.zeros(len(x))
        for column, parameter in enumerate(self.searched.space.values()):
            if column in self._knots and not parameter.options:
                low, high = self._knots[column][1]
                widths = np.maximum(widths, np.maximum(low - x[:, column], x[:, column] - high) / (high - low))
        return widths

    @cached_property
    def stretch(self) -> Array:
        """dx/du for each parameter: the share of its feature that is searched. It is 0 for one that is fixed."""
        stretch = np.ones(len(self.space))
        for column, (_, features) in self._knots.items():
            stretch[column] = 1 if self.categorical[column] else features[-1] - features[0]
        return stretch

    @cached_property
    def neutral(self) -> Array:
        """The features of parameters that do not apply: the middle of a range, and among options one more.

        So a parameter adds no distance between two trials that both lack it.
        """
        return np.where(self.categorical, self.sizes, self._placed(np.full((1, len(self.space)), 0.5))[0])

    def _without_inactive(self, x: Array) -> Array:
        return np.where(where_inactive(self.inactive, x), self.neutral, x) if self.inactive else x

    def _placed(self, u: Array) -> Array:
        x = u.copy()
        for column, (coordinates, features) in self._knots.items():
            x[:, column] = np.interp(u[:, column], coordinates, features)
        return x

    @cached_property
    def _knots(self) -> dict[int, tuple[Array, Array]]:
        """For each column in which x differs from u, pairs of the two, between which x is linear in u.

        Unordered options keep their indices, since those that are no longer searched come last.
        """
        knots = {}
        for column, (name, parameter) in enumerate(self.searched.space.items()):
            if self.space[name] is not parameter and parameter.ordered:
                u = np.linspace(0, 1, len(parameter.options) or 2)
                knots[column] = u, self.space[name].encode(parameter.decode(u, rounded=not parameter.step))
        return knots


def _covering(parameter: Parameter, values: Column) -> Parameter:
    """A parameter on which each of these values has a place of its own."""
    if parameter.contains(values).all():
        return parameter
    if not isinstance(parameter, Choice):
        return _range_over(values, np.array([parameter.low, parameter.high], float), parameter.log)
    wider = parameter.including(values)
    levels = np.unique(np.array(wider.options, float)) if wider.ordered else np.zeros(0)
    if len(levels) < 2:
        return wider
    # Numbers between or beyond the options have no rank among them, so all go by value, on the more even scale.
    log = levels[0] > 0 and _unevenness(np.log(levels)) < _unevenness(levels)
    return _range_over(values.astype(float), np.array(parameter.options, float), log)


def _range_over(values: Array, searched: Array, log: bool) -> Real:
    """From the least to the greatest of both, but for strays: reaching to a mistyped 1e6 would squeeze all the rest.

    A stray keeps its true place, outside [0, 1].
    """
    scale = np.log if log else np.asarray
    trimmed = len(values) // 10 + 1
    bulk = scale(np.append(np.sort(values)[trimmed:-trimmed], searched))
    beyond = np.abs(scale(values) - scale(values).clip(bulk.min(), bulk.max()))
    covered = np.append(values[beyond <= STRAY * np.ptp(bulk)], searched)
    if covered.min() == covered.max():  # one fixed value, and too few others to tell strays by
        covered = np.append(values, searched)
    return Real(covered.min(), covered.max(), log)


def _unevenness(levels: Array) -> float:
    return float(np.var(np.diff(levels) / np.ptp(levels)))

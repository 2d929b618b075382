"""Described options as points in space, which lie near one another where the options are alike.

Which few of many descriptors the results follow.

The model is a sum of single effects, after Wang et al. 2020. Each effect is a curve along one descriptor, and its
posterior is shared among all that would do. So weights are even while little is known, and overfit far less than a
fitted length scale for each descriptor would.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from botui.core.arrays import Array, Rows
from botui.core.space.descriptors import Descriptors
from botui.core.space.parameters import Choice
from botui.engine.model.kernels import Likeness
from botui.engine.numerics import whitener

COMPONENTS = 24  # the most coordinates of a likeness
TAIL = 2  # typical deviations from the median, past which a descriptor counts by its logarithm
FARTHEST = 4  # after that, so a value counts for no more than 55 typical deviations
POWER_ITERATIONS = 2


@dataclass(frozen=True, eq=False)
class Described:
    """A column of the features whose options have descriptors."""

    column: int
    table: Array  # standardised, with a last row of zeros
    components: Array  # its rows along the principal axes
    rows: Rows  # in those, of each option. The last stands for any option that has none, and for no option at all

    @classmethod
    def of(cls, column: int, choice: Choice) -> "Described":
        assert choice.descriptors
        return cls(column, *_prepared(choice.descriptors), _rows(choice))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of options and of descriptors."""
        return len(self.rows) - 1, self.table.shape[1]

    @cached_property
    def overall(self) -> Likeness:
        """In all descriptors."""
        return self._likeness(self.components[self.rows], 1.0)

    def weighted(self, weights: Array) -> Likeness:
        """In the descriptors that have the most weight. In the rest, all options count as equally unlike.

        Left out, the rest would leave just those that follow the results by chance, and a fit would believe them.
        """
        columns = np.argsort(-weights, kind="stable")[:COMPONENTS]
        points = self.table[np.ix_(self.rows, columns)] * np.sqrt(weights[columns])
        variance = weights[columns].sum()
        return self._likeness(points, variance, rest=weights.sum() - variance)

    def values(self, x: Array) -> Array:
        """The descriptors of each point's option."""
        return self.table[self.rows[x[:, self.column].astype(int)]].astype(float)

    def _likeness(self, points: Array, variance: float, rest: float = 0.0) -> Likeness:
        """An option without descriptors is as far from each other as one drawn at random would be."""
        return Likeness(self.column, points, np.sum(points**2, axis=1) + variance * (self.rows < 0) + rest)


@lru_cache(maxsize=16)
def _rows(choice: Choice) -> Rows:
    assert choice.descriptors
    return np.array([*(choice.descriptors.rows.get(option, -1) for option in choice.options), -1])


@lru_cache(maxsize=8)
def _prepared(descriptors: Descriptors) -> tuple[Array, Array]:
    table = np.pad(_standardised(descriptors.matrix), [(0, 1), (0, 0)])
    return table, _components(table)


def _standardised(matrix: NDArray[np.floating]) -> Array:
    """With a mean of 0 and a variance of 1, after long tails are drawn in. A gap is at the median."""
    offsets = np.nan_to_num(matrix / 2 - _medians(matrix) / 2)  # halved, so that no difference overflows
    typical = _medians(np.where(offsets == 0, np.nan, np.abs(offsets)))
    z = np.nan_to_num(np.arcsinh(offsets / typical / TAIL)).clip(-FARTHEST, FARTHEST)
    z -= z.mean(axis=0)
    return np.nan_to_num(z / z.std(axis=0))


def _medians(matrix: NDArray[np.floating]) -> Array:
    """Of each column, without its gaps, which sort last. It is several times as fast as `np.nanmedian`."""
    ordered, counts = np.sort(matrix.T), np.sum(~np.isnan(matrix), axis=0)
    return ordered[np.arange(len(ordered)), counts // 2]


def _components(table: Array) -> Array:
    """The leading principal components, by the randomised SVD of Halko et al. Their variances add up to 1."""
    basis = table @ np.random.default_rng(0).standard_normal((table.shape[1], COMPONENTS), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis = np.linalg.qr(table @ (table.T @ basis))[0]
    axes, spreads, _ = np.linalg.svd((basis.T @ table).astype(float), full_matrices=False)
    return basis @ axes * spreads * np.sqrt((len(table) - 1) / (spreads @ spreads or 1))


EFFECTS, SWEEPS = 4, 2  # and how many times each is fitted to what the others leave
SIZES = np.array([0.3, 2, 12])  # the variances that an effect may have, in those of the rest
LIKELIEST = 24  # descriptors that stand for an effect while the others are fitted


def relevance(descriptors: Array, losses: Array, covariance: Array) -> Array:
    """A weight for each column of standardised descriptors. Together they are the expected number of effects.

    The `covariance` is that of all else in the losses, up to a factor.
    """
    curves = np.stack([1.2 * np.sin(0.8 * descriptors), 1.5 * np.cos(1.1 * descriptors)])  # a slope and a bend
    chances, variances = np.zeros((2, EFFECTS, descriptors.shape[1]))
    explained = np.zeros((EFFECTS, *covariance.shape))
    for effect in list(range(EFFECTS)) * SWEEPS:
        explained[effect] = 0
        posterior = _single_effect(curves, losses, covariance + explained.sum(axis=0))
        chances[effect], variances[effect] = posterior.sum(axis=0), SIZES @ posterior
        likeliest = np.argsort(-variances[effect])[:LIKELIEST]
        scaled = np.hstack(list(curves[:, :, likeliest] * np.sqrt(variances[effect, likeliest])))
        explained[effect] = scaled @ scaled.T
    weights = np.sqrt(chances.sum(axis=0) * variances.sum(axis=0))  # its chance, times the sd of its effect
    return weights * chances.sum() / (weights.sum() or 1)


def _single_effect(curves: Array, losses: Array, covariance: Array) -> Array:
    """The posterior of each size and descriptor. Beforehand, it is as likely that there is no effect as that there is.

    With whitened losses y, curves Φ and A = I + size · ΦᵀΦ, the Bayes factor is |A|^−½ (1 − R²)^−(n−1)/2, where
    R² = size · yᵀΦ A⁻¹ Φᵀy / yᵀy. A has two rows, so it is inverted by hand, for all descriptors at once.
    """
    whiten = whitener(covariance)
    ones = whiten.sum(axis=1)
    whiten -= np.outer(ones, ones @ whiten) / (ones @ ones)  # the mean is not known
    y, (u, v), sizes = whiten @ losses, whiten @ curves, SIZES[:, None]
    uu, vv, uv = (sizes * np.einsum("ij,ij->j", *pair) for pair in ((u, u), (v, v), (u, v)))
    uy, vy, determinants = y @ u, y @ v, (1 + uu) * (1 + vv) - uv**2
    shares = sizes * ((1 + vv) * uy**2 - 2 * uv * uy * vy + (1 + uu) * vy**2) / determinants / (y @ y or 1)
    log_factors = -(np.log(determinants) + (len(y) - 1) * np.log1p(-np.minimum(shares, 1 - 1e-12))) / 2
    log_odds = log_factors - np.log(log_factors.size)
    return np.exp(log_odds - np.logaddexp.reduce(log_odds.ravel(), initial=0))

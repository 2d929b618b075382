"""Options that have descriptors, as points that lie near one another where the options are alike."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from botui.core.arrays import Array, Rows
from botui.core.space.descriptors import Descriptors
from botui.core.space.parameters import Choice
from botui.engine.space.distances import DescriptorDistance

MAX_COMPONENTS = 24  # principal components or descriptors in one distance
TAIL_START = 2  # typical deviations from the median, past which a descriptor counts by its logarithm
MAX_COMPRESSED = 4  # the bound on a descriptor after that compression, which is reached at 55 typical deviations
POWER_ITERATIONS = 2  # of the randomised SVD


@dataclass(frozen=True, eq=False)
class DescribedColumn:
    """A column of the features whose options have descriptors."""

    column: int
    table: Array  # the standardised descriptors, a row for each described option and a last row of zeros
    components: Array  # the rows of `table` along its leading principal axes
    rows: Rows  # each option's row in `table`, then one for "no option"; -1 wherever there are no descriptors

    @classmethod
    def of(cls, column: int, choice: Choice) -> "DescribedColumn":
        """The column for a choice that has descriptors."""
        assert choice.descriptors
        table, components = _table_and_components(choice.descriptors)
        return cls(column, table, components, _option_rows(choice))

    @property
    def shape(self) -> tuple[int, int]:
        """The number of options and the number of descriptors."""
        return len(self.rows) - 1, self.table.shape[1]

    @cached_property
    def overall_distance(self) -> DescriptorDistance:
        """The distance between options in the leading principal components of all descriptors."""
        return self._distance(self.components[self.rows], 1.0)

    def weighted_distance(self, weights: Array) -> DescriptorDistance:
        """The distance between options in the descriptors that have the most weight.

        In the remaining descriptors, all options count as equally far apart. Dropping them would leave only the
        descriptors that follow the results, perhaps by chance, and a fit would believe those.
        """
        heaviest = np.argsort(-weights, kind="stable")[:MAX_COMPONENTS]
        points = self.table[np.ix_(self.rows, heaviest)] * np.sqrt(weights[heaviest])
        variance = weights[heaviest].sum()
        return self._distance(points, variance, left_out=weights.sum() - variance)

    def descriptors_at(self, x: Array) -> Array:
        """The standardised descriptors of each point's option."""
        return self.table[self.rows[x[:, self.column].astype(int)]].astype(float)

    def _distance(self, points: Array, variance: float, left_out: float = 0.0) -> DescriptorDistance:
        """The distance between options at `points`, whose total variance is `variance`; `left_out` is that of the rest.

        An option without descriptors is as far from the others as one drawn at random would be.
        """
        norms = np.sum(points**2, axis=1) + variance * (self.rows < 0) + left_out
        return DescriptorDistance(self.column, points, norms)


@lru_cache(maxsize=16)
def _option_rows(choice: Choice) -> Rows:
    """Each option's row among the choice's descriptors, or -1 if it has none, and a final -1 for "no option"."""
    assert choice.descriptors
    return np.array([*(choice.descriptors.row_by_option.get(option, -1) for option in choice.options), -1])


@lru_cache(maxsize=8)
def _table_and_components(descriptors: Descriptors) -> tuple[Array, Array]:
    """The standardised descriptors with a row of zeros added, and their principal components."""
    table = np.pad(_standardised(descriptors.matrix), [(0, 1), (0, 0)])
    return table, _principal_components(table)


def _standardised(matrix: NDArray[np.floating]) -> Array:
    """Each column with a mean of 0 and a variance of 1, after compressing long tails. A gap takes the median."""
    offsets = np.nan_to_num(matrix / 2 - _column_medians(matrix) / 2)  # halved, so that no difference overflows
    typical_deviation = _column_medians(np.where(offsets == 0, np.nan, np.abs(offsets)))
    z = np.nan_to_num(np.arcsinh(offsets / typical_deviation / TAIL_START)).clip(-MAX_COMPRESSED, MAX_COMPRESSED)
    z -= z.mean(axis=0)
    return np.nan_to_num(z / z.std(axis=0))


def _column_medians(matrix: NDArray[np.floating]) -> Array:
    """The upper median of each column, ignoring NaN. This is several times as fast as `np.nanmedian`."""
    ordered = np.sort(matrix.T)  # NaN sorts last
    counts = np.sum(~np.isnan(matrix), axis=0)
    return ordered[np.arange(len(ordered)), counts // 2]


def _principal_components(table: Array) -> Array:
    """The leading principal components, scaled so that their variances add up to 1 (randomised SVD; Halko et al.)."""
    basis = table @ np.random.default_rng(0).standard_normal((table.shape[1], MAX_COMPONENTS), np.float32)
    for _ in range(POWER_ITERATIONS):
        basis = np.linalg.qr(table @ (table.T @ basis))[0]
    axes, spreads, _ = np.linalg.svd((basis.T @ table).astype(float), full_matrices=False)
    return basis @ axes * spreads * np.sqrt((len(table) - 1) / (spreads @ spreads or 1))

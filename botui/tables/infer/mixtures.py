"""Finding inputs that add to the same total in every row, as the parts of a mixture do, or to nearly the same.

The search must then keep to that total, so each `Mixture` becomes an input constraint.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.space.constraints import MIXTURE_TOLERANCE
from botui.core.space.expressions import backticked
from botui.core.space.values import natural_ceiling
from botui.tables.infer.names import is_process_variable
from botui.tables.io.cells import count_decimals

MAX_COLUMNS_FOR_ALL_SUBSETS = 14  # with more columns, only likely subsets are tried
SAMPLE_ROWS = 200  # different rows in which subsets are compared, before the best is checked in all rows
FLOAT_ERROR = 1e-9  # the share of a total by which arithmetic in floats may miss it
NEAR_TOLERANCE = 0.05  # the share of their median within which sums are nearly the same
MAX_NEAR_CHANCE = 0.01  # nearly equal sums are believed if a coincidence is no more likely than this
MANY_ROWS = 8  # from this many different rows on, sums no longer agree by coincidence


@dataclass(frozen=True)
class Mixture:
    """Columns whose values add to one total, or whose sums stay within a narrow range."""

    names: tuple[str, ...]
    total: float
    is_exact: bool  # whether every row has the total to the last digit
    stray_rows: list[int]  # the indices of the rows that miss the total by more than is allowed
    sum_range: tuple[float, float] | None = None  # the least and the greatest sum, if they are only nearly the same

    @property
    def constraint_text(self) -> str:
        """The input constraint that keeps to the total, such as `a + b + c == 100`."""
        added = " + ".join(map(backticked, self.names))
        if self.sum_range:
            return f"{self.sum_range[0]:.12g} <= {added} <= {self.sum_range[1]:.12g}"
        return f"{added} == {self.total:.12g}"

    def is_summed_in(self, constraint: str) -> bool:
        """Whether one side of a constraint's text is the sum of just these columns, in any order."""
        sides = ({term.strip() for term in side.split("+")} for side in re.split("[<>=]", constraint))
        return set(map(backticked, self.names)) in sides


def find_mixtures(columns: Mapping[str, Array]) -> list[Mixture]:
    """The mixtures among some columns of numbers, no two of which share a column.

    Only a column that varies, is never negative and is named like an amount of something can be a part of one.
    """
    remaining = {
        name: values
        for name, values in columns.items()
        if len(values) and 0 <= values.min() < values.max() < 1e100 and not is_process_variable(name)
    }
    mixtures = []
    while len(remaining) > 1:
        search = _MixtureSearch(remaining)
        if not (mixture := search.with_constant_total() or search.with_nearly_constant_total()):
            break
        mixtures.append(mixture)
        remaining = {name: values for name, values in remaining.items() if name not in mixture.names}
    return mixtures


def candidate_subsets(x: Array, target: Array) -> Mask:
    """The sets of two or more columns of `x` that are worth trying as terms that add up to `target`, one set a row."""
    count = x.shape[1]
    index = np.arange(count)
    if count <= MAX_COLUMNS_FOR_ALL_SUBSETS:
        subsets = (np.arange(2**count)[:, None] >> index & 1).astype(bool)  # the bits of each number
    else:  # runs of neighbours, and the columns to which a regression on the target gives nearly equal weights
        weights = np.linalg.lstsq(x, target)[0]
        runs = [(start <= index) & (index <= end) for end in index for start in range(end)]
        subsets = np.array([*runs, *(np.abs(weights - weight) < 0.2 * weight for weight in weights)])
    return subsets[subsets.sum(axis=1) > 1]


class _MixtureSearch:
    """The sums of many subsets of some columns in a sample of the rows, and two tests for a mixture among them."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self._names = list(columns)
        self._values = np.array(list(columns.values())).T  # rows × columns
        different = np.unique(self._values[:: len(self._values) // 5000 + 1], axis=0)
        self._sample = different[:: len(different) // SAMPLE_ROWS + 1]
        self._subsets = candidate_subsets(self._sample, np.ones(len(self._sample)))  # subsets × columns
        self._sums = np.sort(self._subsets @ self._sample.T, axis=1)  # subsets × sampled rows, each in ascending order
        self._medians = self._sums[:, len(self._sample) // 2]

    def with_constant_total(self) -> Mixture | None:
        """The subset whose sums keep closest to one total, if that is no coincidence."""
        sums, medians = self._sums, self._medians
        strays = _max_strays(len(self._sample))
        is_narrow = sums[:, -1 - strays] - sums[:, strays] <= 0.05 * medians
        narrow = np.flatnonzero(is_narrow & (medians > 0))
        closest_first = sorted(narrow, key=lambda index: round(np.abs(sums[index] / medians[index] - 1).mean(), 9))
        mixtures = (self._check_total(self._subsets[index], medians[index]) for index in closest_first[:200])
        return next(filter(None, mixtures), None)

    def _check_total(self, members: Mask, median_sum: float) -> Mixture | None:
        """The mixture of these columns, if enough different rows of the whole table have about this sum.

        A total of 1 or 100 may be missed a little. Any other must be exact.
        """
        values = self._values
        natural_total = _natural_total(median_sum)
        total = natural_total or float(f"{median_sum:.10g}")
        slack = _slack_for_natural_total(self._sample[:, members], total) if natural_total else 0
        errors = np.abs(values @ members - total)
        fits = errors <= total * (FLOAT_ERROR + slack)
        if np.sum(~fits) > _max_strays(len(values)):
            return None
        is_exact = bool(errors.max() <= total * FLOAT_ERROR)
        recipes = np.unique(values[fits][:, members], axis=0)
        # The less a total is to be expected, the more different recipes it takes to rule out a coincidence.
        if not natural_total:
            min_recipes = 4
        elif is_exact and len(values) > 3:
            min_recipes = 2
        else:
            min_recipes = 3
        # At least two of the parts must vary by far more than their sum does.
        second_widest_range = np.sort(np.ptp(recipes, axis=0))[-2]
        parts_vary = second_widest_range > 4 * (np.quantile(errors[fits], 0.9) + total * FLOAT_ERROR)
        if not (parts_vary and len(recipes) >= min_recipes):
            return None
        names = tuple(compress(self._names, members))
        return Mixture(names, total, is_exact, stray_rows=np.flatnonzero(~fits).tolist())

    def with_nearly_constant_total(self) -> Mixture | None:
        """The subset whose sums are nearly the same, and vary far less than those of unrelated columns would."""
        rows, medians = len(self._sample), self._medians[:, None]
        is_near = np.abs(self._sums - medians) <= NEAR_TOLERANCE * medians
        sd_if_unrelated = np.sqrt(self._subsets @ self._sample.var(axis=0) + 1e-300)
        ratios = np.std(self._sums, axis=1, where=is_near) / sd_if_unrelated
        ratios[(~is_near).sum(axis=1) > (rows + 4) // 10] = np.inf
        # A sample's standard deviation is r times the true one, or less, with a chance below (r √e)^(rows − 1).
        # That is multiplied by the number of subsets that were tried.
        if rows < MANY_ROWS or len(ratios) * min(ratios.min() * math.sqrt(math.e), 1) ** (rows - 1) > MAX_NEAR_CHANCE:
            return None
        best = ratios.argmin()
        members, total = self._subsets[best], float(self._medians[best])
        sums = self._values @ members
        fits = np.abs(sums - total) <= NEAR_TOLERANCE * total
        return Mixture(
            tuple(compress(self._names, members)),
            total,
            is_exact=False,
            stray_rows=np.flatnonzero(~fits).tolist(),
            sum_range=(sums[fits].min(), sums[fits].max()),
        )


def _natural_total(observed: float) -> float | None:
    """1 or 100, if an observed sum is so close to it that the parts are likely to be fractions or percentages."""
    return natural_ceiling(lambda total: abs(observed - total) <= MIXTURE_TOLERANCE * total)


def _slack_for_natural_total(parts: Array, total: float) -> float:
    """The share of a total of 1 or 100 by which a row may miss it.

    With few rows, only the rounding of the parts excuses a miss. With more, so does a balance that is a little off.
    """
    if len(parts) >= MANY_ROWS:
        return MIXTURE_TOLERANCE
    rounding = sum(0.49 * 10.0 ** -max(map(count_decimals, column)) for column in parts.T)
    return float(np.clip(rounding / total, 0.005, MIXTURE_TOLERANCE))


def _max_strays(rows: int) -> int:
    """How many of so many rows may miss a total: one from 6 rows on, and a quarter of them from 8 on."""
    return rows // 4 if rows >= MANY_ROWS else int(rows >= 6)

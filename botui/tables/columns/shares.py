"""Inputs that add to the same total in every row, as the parts of a mixture do, or to nearly the same."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from botui.core.arrays import Array, Mask
from botui.core.formula import in_formula
from botui.core.limits import MIXTURE_SLACK
from botui.tables.columns.names import is_condition
from botui.tables.files.cells import decimals

EVERY_SUBSET = 14  # with more columns, only likely subsets are tried
SAMPLE = 200  # rows
EXACT = 1e-9  # of a total: what arithmetic in floats may miss it by
NEARLY = 0.05  # of their median, within which sums are nearly the same
CHANCE = 0.01  # how rarely luck may keep them so close
MANY = 8  # different rows, in which sums no longer agree by luck


@dataclass(frozen=True)
class Shares:
    names: tuple[str, ...]
    total: float
    exact: bool
    strays: list[int]  # the indices of rows that miss the total by more than rounding
    sums: tuple[float, float] | None = None  # the least and the greatest, where the total is only nearly the same

    @property
    def limit(self) -> str:
        added = " + ".join(map(in_formula, self.names))
        if self.sums:
            return f"{self.sums[0]:.12g} <= {added} <= {self.sums[1]:.12g}"
        return f"{added} == {self.total:.12g}"

    def is_summed_in(self, limit: str) -> bool:
        sides = ({term.strip() for term in side.split("+")} for side in re.split("[<>=]", limit))
        return set(map(in_formula, self.names)) in sides


def find_shares(columns: Mapping[str, Array]) -> list[Shares]:
    left = {
        name: values for name, values in columns.items() if len(values) and 0 <= values.min() < values.max() < 1e100
    }
    left = {name: values for name, values in left.items() if not is_condition(name)}
    found = []
    while len(left) > 1 and (shares := _best(list(left), np.array(list(left.values())).T)):
        found.append(shares)
        left = {name: values for name, values in left.items() if name not in shares.names}
    return found


def _best(names: list[str], table: Array) -> Shares | None:
    """Subsets are sought in `x`, a sample of the table's different rows."""
    x = np.unique(table[:: len(table) // 5000 + 1], axis=0)
    x = x[:: len(x) // SAMPLE + 1]
    chosen = subsets(x, np.ones(len(x)))
    sums = np.sort(chosen @ x.T, axis=1)
    return _with_total(names, table, x, chosen, sums) or _nearly(names, table, x, chosen, sums)


def _with_total(names: list[str], table: Array, x: Array, subsets: Mask, sums: Array) -> Shares | None:
    """The subset whose sums keep closest to one total, if that is more than luck."""
    middle, spare = sums[:, len(x) // 2], _slips(len(x))
    likely = np.flatnonzero((sums[:, -1 - spare] - sums[:, spare] <= 0.05 * middle) & (middle > 0))
    for index in sorted(likely, key=lambda i: round(np.abs(sums[i] / middle[i] - 1).mean(), 9))[:200]:
        members = subsets[index]
        whole = next((total for total in (1.0, 100.0) if abs(middle[index] - total) <= MIXTURE_SLACK * total), None)
        total = whole or float(f"{middle[index]:.10g}")
        misses = np.abs(table @ members - total)
        fits = misses <= total * (EXACT + (_slack(x[:, members], total) if whole else 0))
        if np.sum(~fits) > _slips(len(table)):
            continue
        is_exact, recipes = bool(misses.max() <= total * EXACT), np.unique(table[fits][:, members], axis=0)
        # The less a total is to be expected, the more different recipes it takes to rule out luck.
        fewest = 4 if not whole else 2 if is_exact and len(table) > 3 else 3
        varies = np.sort(np.ptp(recipes, axis=0))[-2] > 4 * (np.quantile(misses[fits], 0.9) + total * EXACT)
        if varies and len(recipes) >= fewest:
            return Shares(tuple(compress(names, members)), total, is_exact, np.flatnonzero(~fits).tolist())
    return None


def _nearly(names: list[str], table: Array, x: Array, subsets: Mask, sums: Array) -> Shares | None:
    """The subset whose sums are nearly the same, and vary far less than those of unrelated columns would."""
    rows, middle = len(x), sums[:, len(x) // 2, None]
    is_near = np.abs(sums - middle) <= NEARLY * middle
    ratios = np.std(sums, axis=1, where=is_near) / np.sqrt(subsets @ x.var(axis=0) + 1e-300)
    ratios[(~is_near).sum(axis=1) > (rows + 4) // 10] = np.inf
    # A sample's standard deviation is r times the true one, or less, with a chance below (r √e)^(rows − 1).
    if rows < MANY or len(subsets) * min(ratios.min() * math.sqrt(math.e), 1) ** (rows - 1) > CHANCE:
        return None
    members, total = subsets[ratios.argmin()], float(middle[ratios.argmin(), 0])
    added = table @ members
    fits = np.abs(added - total) <= NEARLY * total
    span = added[fits].min(), added[fits].max()
    return Shares(tuple(compress(names, members)), total, False, np.flatnonzero(~fits).tolist(), span)


def _slips(rows: int) -> int:
    """How many rows may miss a total: one from 6 rows on, and a quarter of them from 8 on."""
    return rows // 4 if rows >= MANY else int(rows >= 6)


def _slack(parts: Array, total: float) -> float:
    """With few rows, only rounding may excuse a miss of 1 or 100. With more, so may a balance that is a little off."""
    if len(parts) >= MANY:
        return MIXTURE_SLACK
    rounding = sum(0.49 * 10.0 ** -max(map(decimals, column)) for column in parts.T)
    return float(np.clip(rounding / total, 0.005, MIXTURE_SLACK))


def subsets(x: Array, total: Array) -> Mask:
    """Sets of two columns or more that may add to a total: a row for each set, and a column for each of x."""
    count = x.shape[1]
    place = np.arange(count)
    if count <= EVERY_SUBSET:
        found = (np.arange(2**count)[:, None] >> place & 1).astype(bool)
    else:  # neighbours, and the columns that a regression on the total gives a weight of one
        weights = np.linalg.lstsq(x, total)[0]
        runs = [(start <= place) & (place <= end) for end in place for start in range(end)]
        found = np.array([*runs, *(np.abs(weights - each) < 0.2 * each for each in weights)])
    return found[found.sum(axis=1) > 1]

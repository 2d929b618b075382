"""Inputs that add to the same total in every row, as the parts of a mixture do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botui.core.limits import MIXTURE_SLACK
from botui.tables.cells import casefold
from botui.tables.infer import decimals
from botui.tables.settings import in_formula

EVERY_SUBSET = 14  # with more columns, only likely subsets are tried
SAMPLE = 200
NO_SHARE = re.compile(r"^(?:temp|temperature|time|ph)\b(?!.*%)|°c|\((?:h|min|rpm|bar)\)")


@dataclass(frozen=True)
class Shares:
    names: tuple[str, ...]
    total: float
    exact: bool
    strays: list[int]  # the indices of rows that miss the total by more than rounding

    @property
    def limit(self) -> str:
        return f"{' + '.join(map(in_formula, self.names))} == {self.total:.12g}"


def find_shares(columns: Mapping[str, Sequence[float]]) -> list[Shares]:
    left = {name: values for name, values in columns.items() if values and 0 <= min(values) < max(values) < 1e100}
    left = {name: values for name, values in left.items() if not NO_SHARE.search(casefold(name))}
    found = []
    while len(left) > 1 and (shares := _best(list(left), np.array(list(left.values())).T)):
        found.append(shares)
        left = {name: values for name, values in left.items() if name not in shares.names}
    return found


def _best(names: list[str], table: NDArray[np.float64]) -> Shares | None:
    x = np.unique(table[:: len(table) // 5000 + 1], axis=0)
    x = x[:: len(x) // SAMPLE + 1]
    subsets = _subsets(x)
    sums = np.sort(subsets @ x.T, axis=1)
    middle, spare = sums[:, len(x) // 2], (len(x) + 4) // 10  # a slip in one row of ten does not undo a mixture
    likely = np.flatnonzero((sums[:, -1 - spare] - sums[:, spare] <= 0.05 * middle) & (middle > 0))
    # With few rows, only rounding may excuse a miss. With more, so may a balance that is a little off.
    rounding = np.array([0.49 * 10.0 ** -max(map(decimals, column)) if len(x) < 8 else np.inf for column in x.T])
    for index in sorted(likely, key=lambda i: round(np.abs(sums[i] / middle[i] - 1).mean(), 9))[:200]:
        members = subsets[index]
        whole = next((total for total in (1.0, 100.0) if abs(middle[index] - total) <= MIXTURE_SLACK * total), None)
        total = whole or float(f"{middle[index]:.10g}")
        # Any other total must be met exactly and in more rows, or chance would find one.
        slack = (
            total * (float(np.clip(rounding[members].sum() / total, 0.005, MIXTURE_SLACK)) if whole else 0)
            + total * 1e-9
        )
        misses = np.abs(table @ members - total)
        if np.sum(misses > slack) > (len(table) + 4) // 10:
            continue
        parts = np.unique(table[misses <= slack][:, members], axis=0)
        varied = np.sort(np.ptp(parts, axis=0))[-2] > 4 * np.quantile(misses[misses <= slack], 0.9) + total * 1e-9
        if varied and len(parts) >= (4 if not whole else 3 if len(table) < 4 or misses.max() > total * 1e-9 else 2):
            chosen = tuple(name for name, member in zip(names, members, strict=True) if member)
            return Shares(chosen, total, bool(misses.max() <= total * 1e-9), np.flatnonzero(misses > slack).tolist())
    return None


def _subsets(x: NDArray[np.float64]) -> NDArray[np.bool_]:
    """One a row, each of two columns or more."""
    count = x.shape[1]
    place = np.arange(count)
    if count <= EVERY_SUBSET:
        subsets = (np.arange(2**count)[:, None] >> place & 1).astype(bool)
    else:  # neighbours, and the columns that a regression on the total gives a weight of one
        weights = np.linalg.lstsq(x, np.ones(len(x)))[0]
        runs = [(start <= place) & (place <= end) for end in place for start in range(end)]
        subsets = np.array([*runs, *(np.abs(weights - each) < 0.2 * each for each in weights)])
    return subsets[subsets.sum(axis=1) > 1]

"""Trials that measured the same setting."""

from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.core.trial import Trial

ROUNDING = 1e-9  # of their size, by which equal results may differ: a sum in another order, say


@dataclass(frozen=True)
class Replicates:
    """The trials of one setting that are done, oldest first, and their results."""

    trials: list[Trial]
    results: Array

    @property
    def count(self) -> int:
        return len(self.trials)

    @property
    def mean(self) -> float:
        return float(np.sum(self.results / self.count)) if self.differ else float(self.results[0])

    @property
    def spread(self) -> float:
        """The sample standard deviation, and 0 for a single result."""
        if not self.differ:
            return 0.0
        size = np.abs(self.results).max()  # so that no square overflows
        return float(size * np.std(self.results / size, ddof=1))

    @property
    def differ(self) -> bool:
        return self.count > 1 and not np.allclose(self.results, self.results[0], rtol=ROUNDING, atol=0)

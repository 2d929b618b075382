"""Finds imported tables whose results contradict a study's own, as if they came from a different job."""

import math
from dataclasses import dataclass

import numpy as np

from botui.core.arrays import Array
from botui.core.state import State
from botui.core.trials import TrialRecord, result_column
from botui.engine.numerics import numerics
from botui.study.analysis.model import Model, restricted_to

MISS_RATE = 0.1  # the share of one job's results that may lie past one side of their bands, which can be too narrow
SIGNIFICANCE = 0.1  # a count of such misses is too high if the chance of it, at that rate, is surely below this


@dataclass(frozen=True)
class Disagreement:
    """An imported table whose results contradict the study's own in some outcome."""

    table: str  # the table's path
    metric: str
    gap: float  # by how much the study's own results are higher, where the two can be compared
    trial_ids: frozenset[int]  # the trials that came from the table


def find_disagreements(state: State) -> list[Disagreement]:
    """The imported tables that contradict the study's own results, each with the first outcome in which it does.

    A table disagrees if a model of its results misses the study's own to one side, and a model of the study's own
    misses the table's to the other. One direction alone proves nothing, since a search goes just where the earlier
    results are wrong.
    """
    own = [trial for trial in state.done if trial.origin != "added"] if state.imports else []
    disagreements = []
    for table, digests in state.imports.items():
        imported = [trial for trial in state.done if trial.id in digests and trial.origin == "added"]
        if not (own and imported):
            continue
        for metric in state.outcomes:
            own_errors = _one_sided_errors(state, metric, fitted_to=imported, tested_on=own)
            if not own_errors.size:
                continue
            imported_errors = _one_sided_errors(state, metric, fitted_to=own, tested_on=imported)
            if imported_errors.size and np.sign(imported_errors[0]) == -np.sign(own_errors[0]):
                trial_ids = frozenset(trial.id for trial in imported)
                disagreements.append(Disagreement(table, metric, float(np.median(own_errors)), trial_ids))
                break
    return disagreements


@numerics()
def _one_sided_errors(state: State, metric: str, fitted_to: list[TrialRecord], tested_on: list[TrialRecord]) -> Array:
    """The errors, result minus prediction, of the tested trials that lie past the same side of their ±2σ bands.

    The predictions are those of a model of the trials `fitted_to`. The array is empty unless significantly many miss.
    """
    tested_on = [trial for trial in tested_on if metric in trial.metrics]
    if MISS_RATE ** len(tested_on) >= SIGNIFICANCE:  # too few to tell, even if all of them miss
        return np.zeros(0)
    model = Model(restricted_to(state, fitted_to))
    if not model.of(metric).exists:
        return np.zeros(0)
    surrogate = model.of(metric).surrogate
    results = result_column(tested_on, metric)
    mean, sd = surrogate.moments(model.features_of([trial.params for trial in tested_on]))
    band = surrogate.predict_results(mean, np.sqrt(sd**2 + surrogate.gp.noise))
    is_past = max(results > band.high, results < band.low, key=np.count_nonzero)
    is_significant = _binomial_tail_bound(int(is_past.sum()), len(tested_on)) < SIGNIFICANCE
    return (results - band.mean)[is_past] if is_significant else np.zeros(0)


def _binomial_tail_bound(misses: int, total: int) -> float:
    """Chernoff's bound on the chance that `misses` or more of `total` results miss, if each does with p = `MISS_RATE`.

    For k of n, with q = k/n above p, the bound is (p/q)^k · ((1 − p)/(1 − q))^(n − k).
    """
    share = misses / total
    if share <= MISS_RATE:
        return 1.0
    return math.exp(-misses * math.log(share / MISS_RATE)) * ((1 - MISS_RATE) / (1 - share or 1)) ** (total - misses)

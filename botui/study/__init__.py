"""A study: the layer that joins the journal of events to the engine's arrays.

Users get `botui.Study` (in `botui.api`), a thin public face on a `Store` (store.py). The other packages work with the
`Store` itself, and import only from these five places, as a contract in pyproject.toml enforces:

- `botui.study`, here, for changing a study. Beside the `Store`, that takes turning results into events (results.py),
  reporting learning curves (curves.py), importing tables (rows.py, imports.py), and the error for a change of
  definition that the trials rule out (revision.py).
- `botui.study.analysis`, for what the results say: the `Answer`, the `Model` and the advice.
- `botui.study.running`, for running trials on a budget, and steering a run from any process.
- `botui.study.related`, for matching a related study's names with a study's, and taking in its results.
- `botui.study.records`, for the columns and rows of an export.

Inside the package, problem.py turns a state into the engine's arrays, and batch.py proposes trials that share values.
"""

from botui.study.curves import CurveReporter, why_not_stoppable
from botui.study.imports import ImportReport, add_rows_as_trials, define_and_import
from botui.study.results import (
    FAILED_RESULT,
    Result,
    final_result_event,
    named_results,
    primary_outcomes,
    restated_event,
    unit_mismatch,
    valid_metrics,
)
from botui.study.revision import RevisionConflict
from botui.study.rows import ImportedRow, ImportedTable, ImportResolution
from botui.study.store import Store

__all__ = [
    "FAILED_RESULT",
    "CurveReporter",
    "ImportReport",
    "ImportResolution",
    "ImportedRow",
    "ImportedTable",
    "Result",
    "RevisionConflict",
    "Store",
    "add_rows_as_trials",
    "define_and_import",
    "final_result_event",
    "named_results",
    "primary_outcomes",
    "restated_event",
    "unit_mismatch",
    "valid_metrics",
    "why_not_stoppable",
]

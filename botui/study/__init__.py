"""TODO"""

from botui.study.curves import CurveReporter, why_not_stoppable
from botui.study.imports import ImportReport, add_rows, define_from
from botui.study.results import (
    FAILED,
    PRINTED,
    Result,
    name_results,
    primary_outcomes,
    retold,
    told_by_objective,
    unit_clash,
    valid_metrics,
)
from botui.study.revision import Conflict
from botui.study.rows import ImportedRow, ImportedTable, Resolution
from botui.study.store import Store

__all__ = [
    "FAILED",
    "PRINTED",
    "Conflict",
    "CurveReporter",
    "ImportReport",
    "ImportedRow",
    "ImportedTable",
    "Resolution",
    "Result",
    "Store",
    "add_rows",
    "define_from",
    "name_results",
    "primary_outcomes",
    "retold",
    "told_by_objective",
    "unit_clash",
    "valid_metrics",
    "why_not_stoppable",
]

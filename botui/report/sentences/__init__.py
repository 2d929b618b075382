"""A study in words, the same on the command line and on the screen. The numbers and decisions come from elsewhere."""

from botui.report.sentences.answer import (
    comparison,
    counts,
    disagreement,
    forgone,
    lead,
    lead_in_full,
    luckiest,
    out_of_reach,
    passed_over,
)
from botui.report.sentences.goals import front, gaps, heading, reference, role, standing, start
from botui.report.sentences.reasons import why
from botui.report.sentences.results import chance, measured, misses, named, rated, replicated
from botui.report.sentences.runs import imported, saved, source, stop
from botui.report.sentences.trust import caveats, importances, outlook, share, surprise, verdict

__all__ = [
    "caveats",
    "chance",
    "comparison",
    "counts",
    "disagreement",
    "forgone",
    "front",
    "gaps",
    "heading",
    "importances",
    "imported",
    "lead",
    "lead_in_full",
    "luckiest",
    "measured",
    "misses",
    "named",
    "out_of_reach",
    "outlook",
    "passed_over",
    "rated",
    "reference",
    "replicated",
    "role",
    "saved",
    "share",
    "source",
    "standing",
    "start",
    "stop",
    "surprise",
    "verdict",
    "why",
]

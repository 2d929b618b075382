"""A study in words, the same on the command line and on the screen. The numbers and decisions come from elsewhere."""

from botui.sentences.answer import comparison, counts, lead, luckiest, measured, out_of_reach, passed_over, replicated
from botui.sentences.changes import imported
from botui.sentences.reasons import why
from botui.sentences.trust import caveats, importances, outlook, share, verdict

__all__ = [
    "caveats",
    "comparison",
    "counts",
    "importances",
    "imported",
    "lead",
    "luckiest",
    "measured",
    "out_of_reach",
    "outlook",
    "passed_over",
    "replicated",
    "share",
    "verdict",
    "why",
]

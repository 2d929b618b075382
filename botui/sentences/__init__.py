"""A study in words, the same on the command line and on the screen. The numbers and decisions come from elsewhere."""

from botui.sentences.answer import comparison, counts, forgone, lead, luckiest, out_of_reach, passed_over
from botui.sentences.changes import imported
from botui.sentences.goals import front, gaps, heading, reference, standing, start
from botui.sentences.reasons import why
from botui.sentences.results import chance, measured, misses, named, rated, reliability, replicated, step
from botui.sentences.runs import saved, source, stop
from botui.sentences.trust import caveats, importances, outlook, share, verdict

__all__ = [
    "caveats",
    "chance",
    "comparison",
    "counts",
    "forgone",
    "front",
    "gaps",
    "heading",
    "importances",
    "imported",
    "lead",
    "luckiest",
    "measured",
    "misses",
    "named",
    "out_of_reach",
    "outlook",
    "passed_over",
    "rated",
    "reference",
    "reliability",
    "replicated",
    "saved",
    "share",
    "source",
    "standing",
    "start",
    "step",
    "stop",
    "verdict",
    "why",
]

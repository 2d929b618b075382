"""The phrases and sentences about a study that the command line and the screen share.

Call them through this package, which gathers these modules:

- results.py: one trial's results.
- answer.py: the setting to use, and what it gains.
- goals.py: the requirements and the front.
- reasons.py: why a trial was tried.
- trust.py: how far to trust the model, the importances and the outlook.
- runs.py: stopping early, and where a result was read.
- imports.py: what importing a table did.

A function that returns a list of lines returns an empty one if there is nothing to say. `noun` is what to call a trial,
which is "row" where the trials are a table's rows.
"""

from botui.report.sentences.answer import (
    best_single_result,
    better_but_breaks_limit,
    better_but_misses_requirement,
    counts,
    disagreement,
    full_headline,
    gain_remark,
    lead,
    out_of_reach,
)
from botui.report.sentences.goals import (
    featured_lines,
    heading,
    missing_outcomes_remark,
    reference,
    role,
    standing,
    starting_settings_status,
)
from botui.report.sentences.imports import imported
from botui.report.sentences.reasons import why
from botui.report.sentences.results import chance, measured, misses, outcome_with_figure, rated, replicated
from botui.report.sentences.runs import saved, source, stop
from botui.report.sentences.trust import caveats, importances, outlook, share, surprise, verdict

__all__ = [
    "best_single_result",
    "better_but_breaks_limit",
    "better_but_misses_requirement",
    "caveats",
    "chance",
    "counts",
    "disagreement",
    "featured_lines",
    "full_headline",
    "gain_remark",
    "heading",
    "importances",
    "imported",
    "lead",
    "measured",
    "misses",
    "missing_outcomes_remark",
    "out_of_reach",
    "outcome_with_figure",
    "outlook",
    "rated",
    "reference",
    "replicated",
    "role",
    "saved",
    "share",
    "source",
    "standing",
    "starting_settings_status",
    "stop",
    "surprise",
    "verdict",
    "why",
]

"""TODO"""

from botui.study.running.budget import (
    full_curve_length,
    is_finished,
    is_overtime,
    pruning_savings,
    share_spent,
    time_left,
    trial_total,
    until_deadline,
)
from botui.study.running.confirm import ConfirmationPlan, can_confirm, confirming
from botui.study.running.health import GaveUp, diagnose, false_start, has_run_successfully, never_given, pattern_advice
from botui.study.running.loop import SO_FAR, CurveRelay, Preempted, TransientFailure, run_trials
from botui.study.running.progress import progress_bar
from botui.study.running.run import NO_BUDGET, Busy, RunControl, TrialSource, remark_on_set_aside, undoable_trials

__all__ = [
    "NO_BUDGET",
    "SO_FAR",
    "Busy",
    "ConfirmationPlan",
    "CurveRelay",
    "GaveUp",
    "Preempted",
    "RunControl",
    "TransientFailure",
    "TrialSource",
    "can_confirm",
    "confirming",
    "diagnose",
    "false_start",
    "full_curve_length",
    "has_run_successfully",
    "is_finished",
    "is_overtime",
    "never_given",
    "pattern_advice",
    "progress_bar",
    "pruning_savings",
    "remark_on_set_aside",
    "run_trials",
    "share_spent",
    "time_left",
    "trial_total",
    "undoable_trials",
    "until_deadline",
]

"""TODO"""

from botui.study.analysis.advice import (
    NEGLIGIBLE,
    FrontOutlook,
    Hint,
    Outlook,
    Progress,
    RequirementsOutlook,
    hardly_tried,
    hints,
    outlook,
)
from botui.study.analysis.answer import (
    Answer,
    Assessment,
    Disagreement,
    Gain,
    assess,
    gain_of,
    surely_meets,
    told_apart,
)
from botui.study.analysis.confirmation import Confirmation, Contender, ContenderRole, Sample
from botui.study.analysis.front import Pick, dominating, hypervolume_history, step_gains
from botui.study.analysis.model import Model, OutcomeModel, Surprise, first_by_setting, goes_by_estimates

__all__ = [
    "NEGLIGIBLE",
    "Answer",
    "Assessment",
    "Confirmation",
    "Contender",
    "ContenderRole",
    "Disagreement",
    "FrontOutlook",
    "Gain",
    "Hint",
    "Model",
    "OutcomeModel",
    "Outlook",
    "Pick",
    "Progress",
    "RequirementsOutlook",
    "Sample",
    "Surprise",
    "assess",
    "dominating",
    "first_by_setting",
    "gain_of",
    "goes_by_estimates",
    "hardly_tried",
    "hints",
    "hypervolume_history",
    "outlook",
    "step_gains",
    "surely_meets",
    "told_apart",
]

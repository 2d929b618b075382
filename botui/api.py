"""The public names, gathered from where they are defined. `botui` imports this module when one is first used."""

from botui.core.errors import BotuiError, Exhausted
from botui.core.space.parameters import Choice, Integer, Real
from botui.core.trials import Trial
from botui.engine.model.surrogate import Estimate
from botui.study.analysis.confirmation import Confirmation, Contender, Sample
from botui.study.study import Study

__all__ = [
    "BotuiError",
    "Choice",
    "Confirmation",
    "Contender",
    "Estimate",
    "Exhausted",
    "Integer",
    "Real",
    "Sample",
    "Study",
    "Trial",
]

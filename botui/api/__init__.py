"""The Python interface: `Study` (study.py), the checks of its arguments (arguments.py), and the other public names.

`botui` imports this package when one of the names is first used.
"""

from botui.api.study import Study
from botui.core.errors import BotuiError, Exhausted
from botui.core.space.parameters import Choice, Integer, Real
from botui.core.trials import Trial
from botui.engine.model.surrogate import Estimate
from botui.study.analysis import Confirmation, Contender, Sample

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

"""The names that users import from `botui`."""

from botui.core.errors import Exhausted
from botui.core.parameters import Choice, Integer, Real
from botui.core.trial import JudgedTrial as Trial
from botui.study import Study

__all__ = ["Choice", "Exhausted", "Integer", "Real", "Study", "Trial"]

"""Ask and tell, and the one loop over them. This joins core, engine and journal."""

from botui.core.errors import Exhausted
from botui.core.state import Trial
from botui.study.study import Study

__all__ = ["Exhausted", "Study", "Trial"]

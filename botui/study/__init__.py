"""Ask and tell, and the one loop over them. This joins core, engine and journal, and alone appends events."""

from botui.study.study import Study

__all__ = ["Study"]

"""The runner as a process of its own, which the screen starts and leaves. It reports through the study's file."""

import sys
from contextlib import suppress

from botui.core.errors import BotuiError
from botui.run.runner import Interrupted, run
from botui.study import Study

with suppress(BotuiError, Interrupted):
    run(Study.open(sys.argv[1]))

"""`python -m botui.run STUDY`: the runner as a process of its own, which the screen starts and may leave running.

The runner reports through the study's file. Its warnings, and the reason for an end that it cannot write there, go to
standard error with a prefix, and `control` reads them from the runner's log.
"""

import logging
import sys
import traceback

from botui.core.errors import BotuiError
from botui.run.control import CRASH_PREFIX, WARNING_PREFIX
from botui.run.runner import RunInterrupted, run
from botui.study import Store
from botui.study.running import Busy

logging.basicConfig(format=f"{WARNING_PREFIX}%(message)s")
try:
    run(Store.open(sys.argv[1]))
except (Busy, RunInterrupted):
    pass
except BotuiError as error:
    sys.exit(f"{CRASH_PREFIX}{error}")
except Exception as error:
    traceback.print_exc()
    sys.exit(f"{CRASH_PREFIX}{error!r}, which is a bug in botui.")

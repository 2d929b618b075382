"""The runner as a process of its own, which the screen starts and leaves.

It reports through the study's file, and through its log when that file cannot be written.
"""

import logging
import sys
import traceback

from botui.core.errors import BotuiError
from botui.run.control import DIED, REMARK
from botui.run.runner import RunInterrupted, run
from botui.study import Store
from botui.study.running import Busy

logging.basicConfig(format=f"{REMARK}%(message)s")
try:
    run(Store.open(sys.argv[1]))
except (Busy, RunInterrupted):
    pass
except BotuiError as error:
    sys.exit(f"{DIED}{error}")
except Exception as error:
    traceback.print_exc()
    sys.exit(f"{DIED}{error!r}, which is a bug in botui.")

"""The runner as a process of its own, which the screen starts and leaves.

It reports through the study's file, and through its log when that file cannot be written.
"""

import sys
import traceback

from botui.core.errors import BotuiError
from botui.run.control import DIED
from botui.run.runner import Interrupted, run
from botui.study import Study
from botui.study.runs import Busy

try:
    run(Study.open(sys.argv[1]))
except (Busy, Interrupted):
    pass
except BotuiError as error:
    sys.exit(f"{DIED}{error}")
except Exception as error:
    traceback.print_exc()
    sys.exit(f"{DIED}{error!r}, which is a bug in botui.")

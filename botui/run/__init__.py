"""Tuning a command: each trial runs the user's program with its own values, and reads the results from the output.

`runner` is the loop that starts trials until the budget is spent. For each trial, `command` builds the arguments and
`templates` fills in their placeholders. `process` runs the trial, here or on a Dask `cluster`, `metrics` reads what it
prints, and `reaper` leaves none of its processes behind. `files` notices edits to the files that the command names.

Before a run, `prepare` makes the study ready. During it, `control` steers the runner from another process, such as the
screen's. This is the only package that needs POSIX, but every module loads on Windows, so that a study can be shown
there.
"""

import sys

from botui.core.errors import BotuiError


def check_posix() -> None:
    """Raise `BotuiError` on Windows, which lacks the process groups and signals that running a command takes."""
    if sys.platform == "win32":
        raise BotuiError(
            "A command can be tuned only on Linux or macOS, so on Windows install botui in WSL "
            "(wsl --install) and do this there."
        )

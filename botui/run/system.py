"""Whether this system can run a command."""

import sys

from botui.core.errors import BotuiError


def check_posix() -> None:
    """Raise `BotuiError` on Windows, which lacks the process groups and signals that running a command takes."""
    if sys.platform == "win32":
        raise BotuiError(
            "A command can be tuned only on Linux or macOS, so on Windows install botui in WSL "
            "(wsl --install) and do this there."
        )

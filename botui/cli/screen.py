"""What stays in the terminal once the screen has closed."""

from typing import TYPE_CHECKING

from botui.cli.terminal import has_terminal

if TYPE_CHECKING:
    from botui.ui.frames.frame import Session


def print_after_screen(session: "Session | None") -> None:
    """Print the answer of the last study that the screen showed, so that the user leaves with it."""
    if session and session.store.state.command and has_terminal():
        from botui.cli import foreground

        foreground.report_after_screen(session.store, session.store.journal.name)

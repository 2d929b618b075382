"""What stays in the terminal once the screen has closed."""

from typing import TYPE_CHECKING

import click

from botui.cli.terminal import has_terminal, print_remarks, print_result

if TYPE_CHECKING:
    from botui.ui.frames.frame import Session
    from botui.ui.views.shared.batch import Batch


def print_after_screen(session: "Session | None") -> None:
    """Print the answer of the last study or table that the screen showed, so that the user leaves with it."""
    if not session or session.lesson:
        return
    store = session.store
    if session.batch:
        _print_batch(session.batch)
    elif has_terminal() and store.state.command:
        from botui.cli import foreground

        foreground.report_after_screen(store, store.journal.name)
    elif has_terminal():
        from botui.cli.status import status_lines

        print_result(status_lines(store, store.journal.name))


def _print_batch(batch: "Batch") -> None:
    """Print how a table was understood, and its next experiments if they have been worked out by now."""
    from botui.tables.campaign import describe_campaign
    from botui.ui.views.next_experiments import experiments_as_text

    print_remarks(describe_campaign(batch.campaign))
    if advice := batch.advice or (batch.is_proposed and batch.proposed.advice):
        print_remarks(advice.remarks)
        click.echo(experiments_as_text(advice), nl=False)

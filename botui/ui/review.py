"""The review of a table's columns, shown in place on the terminal before the first suggestions of `botui suggest`."""

from typing import ClassVar

import click
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from botui.tables.interpretation import Interpretation
from botui.ui.screens.new.columns import ColumnReview


def review_columns(interpretation: Interpretation, count: int) -> Interpretation:
    """Show the review, and return the accepted interpretation. Raises `click.Abort` if they give up.

    `count` is the number of experiments that are wanted, on which the ranges may depend.
    """
    if not (accepted := ReviewApp(interpretation, count).run(inline=True)):
        raise click.Abort
    return accepted


class ReviewApp(App[Interpretation]):
    """The review as an inline Textual application. It returns the accepted interpretation, or else None."""

    ENABLE_COMMAND_PALETTE = False
    INLINE_PADDING = 0
    AUTO_FOCUS = "DataTable"
    CSS = "Screen:inline { height: auto; border: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, interpretation: Interpretation, count: int) -> None:
        super().__init__()
        self._review = ColumnReview(interpretation, count, self.exit)

    def compose(self) -> ComposeResult:
        """Show the review alone."""
        yield self._review

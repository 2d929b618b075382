"""A checklist, in place on the terminal, on which the user confirms a table's inputs."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import click
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import SelectionList, Static

from botui.core.words import printable


class Picker(App[list[str]]):
    """Ends with the ticked names, or with None if the user gives up."""

    ENABLE_COMMAND_PALETTE = False
    INLINE_PADDING = 0
    CSS = """
    Screen:inline { height: auto; border: none; }
    SelectionList, SelectionList:focus { height: auto; max-height: 14; border: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", priority=True),
        Binding("escape,q,ctrl+c", "quit", priority=True),
    ]

    def __init__(self, inputs: Sequence[str], left_out: Mapping[str, str]) -> None:
        super().__init__()
        self.choices = [(Text(printable(name)), name, True) for name in inputs]
        self.choices += [(Text(printable(f"{name} ({why})")), name, False) for name, why in left_out.items()]

    def compose(self) -> ComposeResult:
        yield Static("Which columns do you set? Untick any that you measure.")
        yield SelectionList[str](*self.choices)
        yield Static("Arrows move, space ticks, enter accepts, escape cancels.", id="keys")

    def action_accept(self) -> None:
        if ticked := self.query_one(SelectionList).selected:
            self.exit([name for _, name, _ in self.choices if name in ticked])
        else:
            self.query_one("#keys", Static).update("Tick at least one with space, or cancel with escape.")


def pick(inputs: Sequence[str], left_out: Mapping[str, str]) -> list[str]:
    ticked = Picker(inputs, left_out).run(inline=True)
    if ticked is None:
        raise click.Abort
    return ticked

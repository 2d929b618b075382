"""A checklist, in place on the terminal, on which the user confirms a table's inputs."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import click
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList, Static

from botui.core.words import printable


class Picker(App[list[str]]):
    """Ends with the ticked names, or with None if the user gives up.

    Textual's own checklist tells ticked from unticked by colour alone, so the boxes here are text.
    """

    ENABLE_COMMAND_PALETTE = False
    INLINE_PADDING = 0
    CSS = """
    Screen:inline { height: auto; border: none; }
    OptionList, OptionList:focus { height: auto; max-height: 14; border: none; }
    OptionList:focus > .option-list--option-highlighted { text-style: bold underline; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick"),
        Binding("enter", "accept", priority=True),
        Binding("escape,q,ctrl+c", "quit", priority=True),
    ]

    def __init__(self, inputs: Sequence[str], left_out: Mapping[str, str]) -> None:
        super().__init__()
        self.names, self.ticked, self.reasons = [*inputs, *left_out], set(inputs), left_out

    def compose(self) -> ComposeResult:
        yield Static("Which columns do you set? Untick any that you measure.")
        yield OptionList(*map(self._line, self.names))
        yield Static("Arrows move, space ticks, enter accepts, escape cancels.", id="keys")

    def on_option_list_option_selected(self) -> None:
        self.action_tick()

    def action_tick(self) -> None:
        lines = self.query_one(OptionList)
        index = lines.highlighted or 0
        self.ticked ^= {self.names[index]}
        lines.replace_option_prompt_at_index(index, self._line(self.names[index]))

    def action_accept(self) -> None:
        if self.ticked:
            self.exit([name for name in self.names if name in self.ticked])
        else:
            self.query_one("#keys", Static).update("Tick at least one with space, or cancel with escape.")

    def _line(self, name: str) -> Text:
        reason = f" ({self.reasons[name]})" if name in self.reasons else ""
        return Text(printable(f"[{'x' if name in self.ticked else ' '}] {name}{reason}"))


def pick(inputs: Sequence[str], left_out: Mapping[str, str]) -> list[str]:
    ticked = Picker(inputs, left_out).run(inline=True)
    if ticked is None:
        raise click.Abort
    return ticked

"""The dialog that runs a command once, shows its output as it comes, and then asks which number is the result."""

import asyncio
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, OptionList, Static

from botui.core import words
from botui.run.command import escape_unprintable
from botui.run.metrics.picks import MetricPick
from botui.run.prepare.first_run import FirstRun
from botui.ui.screens.dialogs import DIALOG_CSS

REDRAW_SECONDS = 0.25  # between looks at the output
SHOWN_LINES = 200


class RunOnceDialog(ModalScreen[MetricPick | None]):
    """Runs a command in a thread, and is dismissed with the chosen number, or with None. Closing it ends the command.

    `metric` is the name that the user has typed so far, whose lines are listed first.
    """

    CSS_PATH = DIALOG_CSS
    AUTO_FOCUS = "#output"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]
    CSS = """
    RunOnceDialog {
        & > VerticalScroll#box { width: 120; height: 100%; max-height: 40; padding: 0 1; }
        & #line { max-height: 3; text-style: bold; }
        & #output { height: 1fr; min-height: 2; padding: 0 1; background: $surface; scrollbar-size-vertical: 1; }
        & #status { margin-top: 1; color: $primary; }
        & #status.-failed { color: $error; }
        & OptionList, & OptionList:focus {
            display: none; height: auto; max-height: 50%; padding: 0; border: none; background: $background;
            background-tint: transparent; scrollbar-size-vertical: 1;
        }
        & OptionList > .option-list--option-highlighted { text-style: bold underline; }
        & HorizontalGroup { align-horizontal: right; }
        & Button:focus { text-style: bold reverse; }
    }
    """

    def __init__(self, first_run: FirstRun, metric: str) -> None:
        super().__init__()
        self._first_run, self._metric = first_run, metric
        self._picks: list[MetricPick] = []
        self._output = Static(markup=False)
        self._status = Static("Running…", id="status", markup=False)

    def compose(self) -> ComposeResult:
        """Lay out the command, its output, a line on how it is going, and the list of numbers."""
        with VerticalScroll(can_focus=False, id="box") as box:
            box.border_title, box.border_subtitle = "Run once", "esc stops it"
            yield Static(f"$ {escape_unprintable(self._first_run.line)}", id="line", markup=False)
            yield VerticalScroll(self._output, id="output")
            yield self._status
            yield OptionList()
            yield HorizontalGroup(Button("Stop", compact=True))

    def on_mount(self) -> None:
        """Start the command."""
        self.run_worker(self._run())

    def on_unmount(self) -> None:
        """End the command, if it is still running."""
        self._first_run.cancel()

    def on_button_pressed(self) -> None:
        """Close without a choice."""
        self.dismiss()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Close with the chosen number."""
        if self.is_active:  # a second key may arrive before the dialog has closed
            self.dismiss(self._picks[event.option_index])

    async def _run(self) -> None:
        """Follow the command's output to its end, and then show why it failed or what there is to choose from."""
        pane = self.query_one("#output")
        running = asyncio.create_task(asyncio.to_thread(self._first_run.run, self._metric))
        while not running.done():
            await asyncio.wait([running], timeout=REDRAW_SECONDS)
            if (text := "\n".join(words.last_lines(self._first_run.output, SHOWN_LINES))) != self._output.content:
                self._output.update(text)
                pane.scroll_end(animate=False)
        self._picks = running.result()
        self.query_one(Button).label = "Back"
        self.query_one("#box").border_subtitle = (
            "arrows move · enter chooses · esc goes back" if self._picks else "esc goes back"
        )
        if not self._picks:
            self._status.update(words.printable(f"! The command failed: {self._first_run.failure}"))
            self._status.add_class("-failed")
            return
        is_silent = len(self._picks) == 1
        self._status.update(
            "botui can read no number there. Print one as in loss: 0.31, or tune the time:"
            if is_silent
            else "Which number is the result?"
        )
        choices = self.query_one(OptionList)
        choices.add_options(_rows(self._picks))
        choices.display, choices.highlighted = True, 0
        self.set_focus(choices)
        pane.scroll_end(animate=False)


def _rows(picks: list[MetricPick]) -> list[Content]:
    """A row for each number: its name and value, and then its line with any note on which value is taken."""
    heads = [words.printable(f"{pick.metric} {words.number(pick.value)}") for pick in picks]
    width = min(max(map(len, heads)), 30)
    return [
        Content.assemble(
            (head.ljust(width), "bold"),
            "   ",
            words.printable(pick.line),
            (f"  ({pick.note})" if pick.note else "", "dim"),
        )
        for head, pick in zip(heads, picks, strict=True)
    ]

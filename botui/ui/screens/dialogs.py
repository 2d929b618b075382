"""Questions and forms that open over the screen.

They work by keyboard alone: the arrows or Tab move, Enter chooses, and Escape leaves.
"""

import asyncio
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeAlias

from rich.cells import cell_len
from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Button, Input, Label, OptionList, Static

from botui.core.errors import BotuiError
from botui.core.words import printable

Buttons: TypeAlias = dict[str, Callable[..., object] | None]  # each button's function by its label; None only closes
Submit: TypeAlias = Callable[[Callable[[], object]], object]  # has a function called on another thread
FollowUp: TypeAlias = Callable[[], object]  # what is left to do on the UI thread once a dialog has closed

DIALOG_CSS = Path(__file__).with_suffix(".tcss")  # apart from the application's, which the first chart waits for
BRIEF_WAIT = 0.05  # seconds for which a dialog waits for another thread before it says that it is waiting
LABEL_GAP = 3  # cells between the widest label and the fields
MAX_SPACED_FIELDS = 5  # a form with more fields than this has no blank lines between them


class FormField(NamedTuple):
    """One line of a form, into which a value is typed."""

    label: str
    text: str = ""  # what the field holds at first
    hint: str = ""  # shown while the field is empty
    completions: Sequence[str] = ()  # the texts that it offers to complete


class FieldInput(Input):
    """A line to type in, whose cursor does not blink, and which takes every key in the order in which it came."""

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, printable(placeholder), compact=True, select_on_focus=False)
        self.cursor_blink = False

    async def on_key(self, event: events.Key) -> None:
        """Act on an editing key at once. As a binding, Backspace would be overtaken by the letters after it."""
        for binding in Binding.make_bindings(Input.BINDINGS):
            if binding.key == event.key:
                event.stop()
                await self.run_action(binding.action)

    def on_paste(self, event: events.Paste) -> None:
        """Keep all of a pasted text on the one line. Lines that a backslash continues are joined, as in a shell."""
        event.text = printable(re.sub(r"[ \t]*\\?[\r\n]+\s*|\t", " ", event.text.strip("\r\n")))


class Dialog(ModalScreen[None]):
    """A box with some text and buttons. With fields it is a form, and without them a question.

    A button calls its function with the text of each field, and closes the dialog. If the function raises a
    `BotuiError`, the dialog shows the message and stays open as it was typed. In a form, Enter in the last field or
    Ctrl-S in any presses the first button.

    Args:
        heading: The title on the box's border.
        text: What is said above the fields.
        buttons: The buttons, from left to right.
        fields: The fields, from top to bottom.
        fields_needed: Takes the text of each field, and says for each whether to show it. By default all are shown.
        submit: Has a button's function called on another thread, so that no key waits for it. Such a function may
            return a `FollowUp`.
    """

    CSS_PATH = DIALOG_CSS
    DEFAULT_CSS = """
    Dialog .problem.-waiting { color: $secondary; }
    Dialog .field Input > .input--placeholder { text-style: italic; }
    Dialog .field Label.-current { color: $primary; text-style: bold; }
    """

    AUTO_FOCUS = "Input, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        # Priority bindings act before any later key is handed on, so that a burst of typing lands in the right fields.
        Binding("escape", "dismiss", priority=True),
        Binding("enter", "enter", priority=True),
        Binding("ctrl+s", "save", priority=True),
        Binding("down,tab", "next_field", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
        Binding("right", "sideways(1)", priority=True),
        Binding("left", "sideways(-1)", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        text: str,
        buttons: Buttons,
        fields: Sequence[FormField] = (),
        fields_needed: Callable[..., list[bool]] | None = None,
        submit: Submit | None = None,
    ) -> None:
        super().__init__()
        self.heading = heading
        self.text = text
        self.buttons = buttons
        self.fields = fields
        self.fields_needed = fields_needed
        self.submit = submit
        self._is_waiting = False  # whether a button's function is at work on another thread

    def compose(self) -> ComposeResult:
        """Lay out the text and the fields in a box that scrolls, with the buttons fixed at its foot."""
        with VerticalScroll(can_focus=False, classes="dense" if len(self.fields) > MAX_SPACED_FIELDS else "") as box:
            box.border_title = Content(printable(self.heading))
            box.border_subtitle = "ctrl+s saves" if len(self.fields) > 1 else ""
            yield Static(printable(self.text), markup=False)
            widest_label = max((cell_len(printable(field.label)) for field in self.fields), default=0)
            for field in self.fields:
                entry = FieldInput(printable(field.text), field.hint)
                entry.suggester = SuggestFromList(field.completions, case_sensitive=False)
                entry.select_on_focus = True
                label = Label(printable(field.label), markup=False)
                label.styles.max_width = widest_label + LABEL_GAP
                yield Horizontal(label, entry, classes="field")
            buttons = (Button(label, name=label, compact=True) for label in self.buttons)
            yield Vertical(Horizontal(*buttons, id="buttons"), id="foot")

    @property
    def focus_chain(self) -> list[Widget]:
        """The order in which the focus moves: through the fields on show, and then the buttons.

        Textual's own order goes by places on the screen. But the buttons lie over a long form, and a field that has
        only just been shown has no place yet.
        """
        return [*(field.query_one(Input) for field in self.query(".field") if field.display), *self.query(Button)]

    def on_mount(self) -> None:
        """Hide the fields that are not needed at first."""
        self._show_needed_fields()

    def on_descendant_focus(self) -> None:
        """Mark the label of the field that has the focus. With `:focus-within`, the first one stays marked."""
        for field in self.query(".field"):
            field.query_one(Label).set_class(field.query_one(Input) is self.focused, "-current")

    def on_input_changed(self) -> None:
        """Show or hide the fields that depend on what has been typed."""
        self._show_needed_fields()

    def on_key(self, event: events.Key) -> None:
        """In a question, press the first button whose label starts with the letter that was typed."""
        if not self.fields:
            matches = [label for label in self.buttons if label[0].lower() == event.character]
            if matches:
                self._press(matches[0])

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Act on a click on a button."""
        self._press(event.button.name or "")

    def action_sideways(self, direction: int) -> None:
        """Move the focus to the right (1) or the left (−1), except in a field, where the arrows move its cursor."""
        if isinstance(self.focused, Input):
            raise SkipAction
        if direction > 0:
            self.focus_next()
        else:
            self.focus_previous()

    async def action_next_field(self) -> None:
        """Move the focus to the next field that is needed, which may depend on keys that have only just been typed."""
        if self.fields_needed and isinstance(self.focused, Input):
            await wait_for_earlier_keys(self.focused)
            self._show_needed_fields()
        self.focus_next()

    async def action_enter(self) -> None:
        """Handle Enter, which presses the focused button, saves from the last field, or goes on to the next field."""
        if isinstance(self.focused, Button):
            self._press(self.focused.name or "")
        elif self.fields and self.focused and self.focused is self.query(Input).last():
            self.action_save()
        else:
            await self.action_next_field()

    def action_save(self) -> None:
        """Press a form's first button, once the focused field has taken in the keys that were typed before."""
        if self.fields and self.focused:
            self.focused.call_after_refresh(self._press, next(iter(self.buttons)))

    @property
    def _field_texts(self) -> list[str]:
        """What each field holds now, hidden or not. One that was left alone keeps any characters it cannot show."""
        pairs = zip(self.fields, self.query(Input), strict=True)
        return [field.text if entry.value == printable(field.text) else entry.value for field, entry in pairs]

    def _show_needed_fields(self) -> None:
        """Show the fields that `fields_needed` asks for, given what has been typed, and hide the rest."""
        if self.fields_needed:
            for field, is_needed in zip(self.query(".field"), self.fields_needed(*self._field_texts), strict=True):
                field.display = is_needed

    def _press(self, label: str) -> None:
        """Call the function of the button with this label. Then close the dialog, or show the function's error."""
        if self._is_waiting or not self.is_active:  # a second key arrived before the dialog had closed
            return
        function, texts = self.buttons[label], self._field_texts
        outcome: Future[object] = Future()

        def call() -> None:
            try:
                outcome.set_result(function and function(*texts))
            except BotuiError as error:
                outcome.set_exception(error)

        if function and self.submit:
            self.submit(call)
            wait([outcome], BRIEF_WAIT)
        else:
            call()
        if outcome.done():
            self._finish(outcome)
        else:
            self._is_waiting = True
            self._show_under_fields("One moment…", "problem -waiting")
            below = self.app.screen_stack[-2]  # which is still there if the user leaves the dialog meanwhile
            outcome.add_done_callback(lambda _: below.call_later(self._finish, outcome))

    def _finish(self, outcome: "Future[object]") -> None:
        """Act on what a button's function came to: show its error, or else close and do what it has left to do."""
        self._is_waiting = False
        is_open = self in self.app.screen_stack
        if error := outcome.exception():
            if is_open:
                self._show_under_fields(str(error), "problem")
            else:
                self.app.notify(printable(str(error)), severity="warning", markup=False, timeout=8)
            return
        if is_open:
            self.dismiss()
        if self.submit and callable(follow_up := outcome.result()):
            follow_up()

    def _show_under_fields(self, text: str, classes: str) -> None:
        """Show a sentence above the buttons, in the place of any earlier one."""
        self.query(".problem").remove()
        self.query_one("#foot").mount(Static(printable(text), markup=False, classes=classes), before="#buttons")


class Menu(ModalScreen[int | None]):
    """A question whose answers are rows, each a text with a note under it.

    It is dismissed with the index of the chosen row, or with None if the user leaves it.
    """

    CSS_PATH = DIALOG_CSS
    AUTO_FOCUS = "OptionList"
    KEYS = "arrows move · enter chooses · esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, heading: str, text: str, rows: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.heading = heading
        self.text = text
        self.rows = rows

    def compose(self) -> ComposeResult:
        """Lay out the text above the list of answers."""
        with VerticalScroll(can_focus=False) as box:
            box.border_title = Content(printable(self.heading))
            box.border_subtitle = self.KEYS
            yield Static(printable(self.text), markup=False)
            yield OptionList(*map(self._prompt, range(len(self.rows))))

    def _prompt(self, index: int) -> Content:
        """The row with this index, as the list shows it."""
        text, note = self.rows[index]
        return Content.assemble(printable(text), (f"\n  {printable(note)}", "dim"))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Close with the index of the chosen row."""
        self.dismiss(event.option_index)


class TickMenu(Menu):
    """A menu of which any number of rows can be ticked. It keeps their texts in the list `ticked`, as they change.

    Textual's `SelectionList` has one line for a row, and its ticks differ only in colour.
    """

    KEYS = "arrows move · enter ticks · esc when done"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "focused.select")]

    def __init__(self, heading: str, text: str, rows: Sequence[tuple[str, str]], ticked: list[str]) -> None:
        super().__init__(heading, text, rows)
        self.ticked = ticked

    def _prompt(self, index: int) -> Content:
        return Content("[x] " if self.rows[index][0] in self.ticked else "[ ] ") + super()._prompt(index)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Tick the chosen row, or take its tick away, and stay open."""
        event.prevent_default()
        text = self.rows[event.option_index][0]
        (self.ticked.remove if text in self.ticked else self.ticked.append)(text)
        event.option_list.replace_option_prompt_at_index(event.option_index, self._prompt(event.option_index))


async def wait_for_earlier_keys(entry: DOMNode) -> None:
    """Wait until a widget has taken in the keys that were typed before now, which a priority binding overtakes."""
    caught_up = asyncio.Event()
    if entry.call_later(caught_up.set):
        await caught_up.wait()

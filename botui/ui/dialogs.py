"""Questions and forms. They work by keyboard alone: arrows or tab to move, enter to choose, escape to leave."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, TypeAlias

from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Button, Input, Label, OptionList, Static

from botui.core.errors import BotuiError
from botui.core.words import printable

Buttons: TypeAlias = dict[str, Callable[..., object] | None]

ROOMY = 5  # fields, up to which there is a line between them


class Dialog(ModalScreen[None]):
    """Some text, fields with their (label, value, hint), and buttons.

    A button's function gets the fields' texts. If it raises a BotuiError, the dialog says so and stays, as typed.
    Enter in the last field, or Ctrl-S in any, presses the first button. `needed` says from the fields' texts which of
    them to show. A field that has `options`, by its label, offers to complete them.
    """

    AUTO_FOCUS = "Input, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        # These act before any later key is handed on, so that a burst of typing lands in the right fields.
        Binding("enter", "enter", priority=True),
        Binding("ctrl+s", "save", priority=True),
        Binding("down,tab", "onward", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
        Binding("right", "sideways(1)", priority=True),
        Binding("left", "sideways(-1)", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        text: str,
        buttons: Buttons,
        fields: tuple[tuple[str, str, str], ...] = (),
        needed: Callable[..., list[bool]] | None = None,
        options: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self.heading, self.text, self.buttons, self.fields = heading, text, buttons, fields
        self.needed = needed
        self.options = options or {}

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False, classes="dense" if len(self.fields) > ROOMY else "") as box:
            box.border_title = Content(printable(self.heading))
            box.border_subtitle = "ctrl+s saves" if len(self.fields) > 1 else ""
            yield Static(printable(self.text), markup=False)
            for label, value, hint in self.fields:
                suggester = SuggestFromList(self.options.get(label, ()), case_sensitive=False)
                entry = Input(value, printable(hint), suggester=suggester, compact=True)
                yield Horizontal(Label(printable(label), markup=False), entry, classes="field")
            buttons = (Button(label, name=label, compact=True) for label in self.buttons)
            yield Vertical(Horizontal(*buttons, id="buttons"), id="foot")

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        if self.needed:
            for field, needed in zip(self.query(".field"), self.needed(*self._texts), strict=True):
                field.display = needed

    @property
    def focus_chain(self) -> list[Widget]:
        """Textual goes by places on the screen: the buttons lie over a long form, and a field just shown has none."""
        return [*(field.query_one(Input) for field in self.query(".field") if field.display), *self.query(Button)]

    @property
    def _texts(self) -> list[str]:
        return [entry.value for entry in self.query(Input)]

    def on_key(self, event: events.Key) -> None:
        """In a question, a button's first letter presses it."""
        if not self.fields and (
            name := next((name for name in self.buttons if name[0].lower() == event.character), None)
        ):
            self._press(name)

    def action_sideways(self, direction: int) -> None:
        if isinstance(self.focused, Input):
            raise SkipAction  # there the arrows move its cursor
        (self.focus_next if direction > 0 else self.focus_previous)()

    async def action_onward(self) -> None:
        """Which field comes next may depend on keys that this one has yet to take in."""
        focused = self.focused
        taken_in = asyncio.Event()
        if self.needed and isinstance(focused, Input) and focused.call_later(taken_in.set):
            await taken_in.wait()
            self.on_input_changed()
        self.focus_next()

    async def action_enter(self) -> None:
        if isinstance(self.focused, Button):
            self._press(self.focused.name or "")
        elif self.fields and self.focused and self.focused is self.query(Input).last():
            self.action_save()
        else:
            await self.action_onward()

    def action_save(self) -> None:
        if self.fields and self.focused:
            self.focused.call_after_refresh(self._press, next(iter(self.buttons)))  # once it has taken in its keys

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self._press(event.button.name or "")

    def _press(self, name: str) -> None:
        if not self.is_active:  # a second key arrived before the dialog closed
            return
        try:
            if action := self.buttons[name]:
                action(*self._texts)
        except BotuiError as error:
            self.query(".problem").remove()
            problem = Static(printable(str(error)), markup=False, classes="problem")
            self.query_one("#foot").mount(problem, before="#buttons")
        else:
            self.dismiss()


class Menu(ModalScreen[int | None]):
    """A question whose answers are rows, each some text and a note on it. It ends with the chosen row's index."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, heading: str, text: str, rows: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.heading, self.text, self.rows = heading, text, rows

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False) as box:
            box.border_title = Content(printable(self.heading))
            box.border_subtitle = "arrows move · enter chooses · esc decides later"
            yield Static(printable(self.text), markup=False)
            yield OptionList(*(Content.assemble(printable(text), (f"\n  {note}", "dim")) for text, note in self.rows))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)

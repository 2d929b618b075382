"""The parts of a form whose fields are checked as they are typed.

A `CheckedField` is a label, a line to type in or a choice, and under those a note. A `FieldForm` holds such fields and
their buttons, and moves the focus among them so that a burst of typing lands where it is meant to.
"""

from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical, VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Label, RadioButton, RadioSet, Static

from botui.core.words import printable
from botui.ui.screens.dialogs import FieldInput, wait_for_earlier_keys

NoteKind: TypeAlias = Literal["hint", "understood", "problem"]

NOTE_MARKS: dict[NoteKind, str] = {"hint": "", "understood": "→ ", "problem": "! "}  # these need no colour


class FieldOption(RadioButton):
    """One option of a `FieldChoice`, whose mark shows without colour."""

    BUTTON_LEFT = BUTTON_RIGHT = ""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        """The mark before the label, which Textual reads under this name."""
        return "(•)" if self.value else "( )"


class FieldChoice(RadioSet):
    """A few options side by side, of which the arrows choose one. `value` is "" until one is."""

    def __init__(self, options: Sequence[str], chosen: str = "") -> None:
        self._buttons = {option: FieldOption(Content(option), option == chosen, name=option) for option in options}
        super().__init__(*self._buttons.values(), compact=True)
        self._chosen = chosen

    @property
    def value(self) -> str:
        """The option that is chosen."""
        return self._chosen

    @value.setter
    def value(self, option: str) -> None:
        self._chosen = option
        self._buttons[option].value = True

    def on_key(self, event: events.Key) -> None:
        """Choose the option to the left or the right. A space, as among words typed here by mistake, does nothing."""
        options = list(self._buttons)
        at = options.index(self.value) if self.value else 0
        moves = {"left": max(at - 1, 0), "right": min(at + 1, len(options) - 1)}
        if event.key == "space":
            event.stop()
        elif event.key in moves:
            event.stop()
            self.value = options[moves[event.key]]

    def on_radio_set_changed(self, event: RadioSet.Changed) -> None:
        """Note the option that has been clicked."""
        if event.pressed.value:
            self._chosen = event.pressed.name or ""


class CheckedField(VerticalGroup):
    """A labelled line to type in, or with `options` a choice, above a note that its form fills in with `show_note`.

    `beside` is a widget for the end of the line, such as a button.
    """

    DEFAULT_CSS = """
    CheckedField {
        & Label { width: 13; padding-right: 1; color: $secondary; text-wrap: nowrap; text-overflow: ellipsis; }
        & Label.-current { color: $primary; text-style: bold reverse; }
        & FieldInput { width: 1fr; }
        & FieldChoice { layout: horizontal; width: 1fr; height: 1; background: transparent; }
        & FieldChoice:focus { background-tint: transparent; }
        & FieldChoice > FieldOption { width: auto; margin-right: 2; }
        & FieldChoice > FieldOption > .toggle--button { color: $secondary; background: transparent; }
        & FieldChoice > FieldOption.-on > .toggle--button { color: $primary; background: transparent; }
        & FieldChoice > FieldOption.-selected > .toggle--label,
        & FieldChoice:focus > FieldOption.-selected > .toggle--label,
        & FieldChoice:blur > FieldOption.-selected > .toggle--label {
            color: $foreground; background: transparent; text-style: none;
        }
        & .note { padding-left: 13; color: $secondary; }
        & .note.-problem { color: $error; }
    }
    """

    class Edited(Message):
        """Says that the text or the choice of a field has changed."""

    def __init__(
        self,
        label: str,
        text: str = "",
        placeholder: str = "",
        options: Sequence[str] = (),
        beside: Widget | None = None,
    ) -> None:
        super().__init__()
        self.entry = FieldChoice(options, text) if options else FieldInput(text, placeholder)
        self._label = Label(Content(printable(label)))
        self._line = [self._label, self.entry, *([] if beside is None else [beside])]
        self._note = Static(classes="note", markup=False)

    def compose(self) -> ComposeResult:
        """Lay out the line above the note."""
        yield HorizontalGroup(*self._line)
        yield self._note

    @property
    def text(self) -> str:
        """What has been typed or chosen."""
        return self.entry.value

    def show_note(self, text: str, kind: NoteKind = "hint") -> None:
        """Put a sentence under the field: how to fill it in, how it was understood, or what is wrong with it."""
        shown = NOTE_MARKS[kind] + printable(text) if text else ""
        if shown != self._note.content:
            self._note.update(shown)
            self._note.set_class(kind == "problem", "-problem")

    def on_click(self) -> None:
        """Take the focus, also on a click on the label or the note."""
        self.entry.focus()

    def on_descendant_focus(self) -> None:
        """Mark the label, and scroll the note into view too."""
        self._label.add_class("-current")
        self.call_after_refresh(self.scroll_visible, animate=False)

    def on_descendant_blur(self) -> None:
        """Take the mark off the label."""
        self._label.remove_class("-current")

    def on_input_changed(self) -> None:
        """Tell the form of a new text."""
        self.post_message(self.Edited())

    def on_radio_set_changed(self) -> None:
        """Tell the form of a new choice."""
        self.post_message(self.Edited())


class FieldForm(Vertical):
    """A container for fields and buttons, among which Tab, Enter and the arrows move the focus.

    A subclass whose fields depend on what is typed overrides `update_fields`. Await `catch_up` before reading the
    fields in a priority binding's action.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        # Priority bindings act before any later key is handed on, so that a burst of typing lands in the right fields.
        Binding("down,tab", "move_focus(1)", priority=True),
        Binding("up,shift+tab", "move_focus(-1)", priority=True),
        Binding("enter", "enter", priority=True),
    ]

    async def update_fields(self) -> None:
        """Add or remove fields, so that they fit what has been typed."""

    async def catch_up(self) -> None:
        """Wait until the focused field has taken in the keys that were typed before now, and update the fields."""
        if isinstance(focused := self.screen.focused, FieldInput | FieldChoice):
            await wait_for_earlier_keys(focused)
        await self.update_fields()

    async def action_move_focus(self, direction: int) -> None:
        """Focus the next field or button (1), or the previous one (−1).

        Textual's own order goes by places on the screen, and a field that has only just been added has none yet.
        """
        await self.catch_up()
        stops = [
            widget
            for widget in self.query("FieldInput, FieldChoice, Button")
            if widget.focusable and all(node.display for node in widget.ancestors_with_self)
        ]
        at = stops.index(self.screen.focused) if self.screen.focused in stops else -1
        self.screen.set_focus(stops[(at + direction) % len(stops)])

    async def action_enter(self) -> None:
        """Handle Enter, which presses the focused button, or goes on from a field."""
        if isinstance(focused := self.screen.focused, Button):
            focused.press()
        else:
            await self.action_move_focus(1)

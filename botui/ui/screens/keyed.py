"""The base of every full screen, whose keys either act or say why they cannot."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from rich.cells import cell_len
from textual.binding import ActiveBinding, Binding
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer

from botui.core.errors import BotuiError
from botui.core.words import printable
from botui.ui.screens import keys
from botui.ui.theme import Theme

if TYPE_CHECKING:  # Home should not wait for the engine
    from botui.ui.frames.frame import Session

LAST_FOOTER_ACTIONS = "app.command_palette", "help", "quit"  # the footer ends with these, whatever else fits

ScreenFactory: TypeAlias = Callable[[Theme], "KeyedScreen"]


class ShowScreen(Message):
    """Asks the application to put another screen in the place of the one on show."""

    def __init__(self, make_screen: ScreenFactory) -> None:
        super().__init__()
        self.make_screen = make_screen


class KeyedScreen(Screen[None], inherit_bindings=False):
    """A full screen, whose footer, command palette and help page all come from its `BINDINGS`.

    A subclass lists its keys from keys.py, says in `why_not` which actions cannot act at present, and names in
    `footer_actions` those that matter most. It lays out `self.footer`, and calls `update_footer` after a change.
    """

    is_home = False

    def __init_subclass__(cls, **options: Any) -> None:
        """Give a subclass only the bindings that it lists, and after them a fallback to `explain_key` for every key.

        Where no widget takes the focus, every binding has priority, so that each key acts before the next is handed
        on. What is typed ahead for a dialog then goes to the dialog, and is never taken for commands.
        """
        if own := vars(cls).get("BINDINGS"):
            known = [*own, *(binding for bindings in keys.KEYS_BY_PLACE.values() for binding in bindings)]
            names = dict.fromkeys(binding.key for binding in Binding.make_bindings(known))
            bindings = [*own, *(Binding(name, f"explain_key('{name}')") for name in names)]
            cls.BINDINGS = [replace(each, priority=each.priority or cls.AUTO_FOCUS == "") for each in bindings]
        super().__init_subclass__(**{"inherit_bindings": not own, **options})

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.footer = KeysFooter(compact=True, show_command_palette=False)
        self._footer_bindings: list[Binding] = []

    # For subclasses to override

    @property
    def session(self) -> "Session | None":
        """The lesson, study or table that the screen shows, if it shows one."""
        return None

    @property
    def factory(self) -> ScreenFactory:
        """What makes this screen anew, when the user comes back to it."""
        return type(self)

    def why_not(self, action: str) -> str:
        """A sentence on why the named action cannot act at present, or an empty string if it can."""
        return ""

    def footer_actions(self) -> list[str]:
        """The footer's actions with their arguments, the most useful first. It shows those that can act and fit."""
        return []

    def help_markdown(self) -> str:
        """What the help page says above its keys, as Markdown. It must hold no text of the user's."""
        return ""

    def background_markdown(self) -> str:
        """What the help page says below its keys, as Markdown. It must hold no text of the user's."""
        return ""

    def help_title(self) -> str:
        """The name of what the help page is about."""
        return type(self).__name__.removesuffix("Screen")

    def keyless_bindings(self) -> list[Binding]:
        """Further actions for the command palette, each as a binding whose key is only shown."""
        return []

    def flash(self, text: str) -> None:
        """Show a few words for a moment."""
        self.app.clear_notifications()
        self.notify(printable(text), markup=False)

    # For subclasses to call

    def show_error(self, error: BotuiError) -> None:
        """Tell the user why something could not be done, in a notification that replaces any others."""
        self.app.clear_notifications()
        self.notify(printable(str(error)), severity="warning", markup=False, timeout=8)

    async def mount_footer(self) -> None:
        """Put `self.footer` into the container `#footer`, unless the user has left the screen already."""
        for container in self.query("#footer"):
            await container.mount(self.footer)
            self.update_footer()

    def update_footer(self) -> None:
        """Fill the footer with as many of `footer_actions` as can act and fit whole."""
        if not self.footer.is_attached:  # the first picture does not wait for it
            return
        last = self.usable_bindings(LAST_FOOTER_ACTIONS)
        room = self.size.width - sum(map(self._footer_width, last))
        shown = []
        for binding in self.usable_bindings(self.footer_actions()):
            if self._footer_width(binding) <= room:
                room -= self._footer_width(binding)
                shown.append(binding)
        if shown + last != self._footer_bindings:  # rebuilding the footer is too slow to do at every step
            self._footer_bindings = shown + last
            self.refresh_bindings()

    def usable_bindings(self, actions: Sequence[str]) -> list[Binding]:
        """The bindings of those of some actions that can act at present, in the order given."""
        by_action = {binding.action: binding for binding in self.own_bindings if binding.description}
        bindings = (by_action[action] for action in dict.fromkeys(actions) if action in by_action)
        return [binding for binding in bindings if not self.why_not(action_name(binding))]

    @property
    def own_bindings(self) -> list[Binding]:
        """The bindings that the screen's class lists."""
        bindings = (binding for binding in self.BINDINGS if isinstance(binding, Binding))
        return [binding for binding in bindings if action_name(binding) != "explain_key"]

    @property
    def main_bindings(self) -> list[Binding]:
        """The bindings of `footer_actions` that can act at present, whether or not the footer has room for them."""
        return [binding for binding in self.usable_bindings(self.footer_actions()) if binding.tooltip]

    @property
    def listed_bindings(self) -> list[Binding]:
        """The bindings for the command palette. Where one of a key's bindings can act, its others are left out."""
        described = [binding for binding in self.own_bindings if binding.tooltip]
        usable = {binding.key: binding for binding in reversed(described) if not self.why_not(action_name(binding))}
        listed = [binding for binding in described if usable.get(binding.key, binding) is binding]
        return [*listed, *self.keyless_bindings()]

    def why_key_cannot_act(self, bindings: list[Binding]) -> str:
        """The one sentence to say for a key that has these bindings, none of which can act."""
        return self.why_not(action_name(bindings[0]))

    # What Textual calls

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Whether an action can act at present. If not, Textual tries the key's next binding."""
        return not self.why_not(action)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The keys for Textual's footer to show, which are those that `update_footer` chose."""
        bindings = (replace(binding, key=binding.key.partition(",")[0] or ",") for binding in self._footer_bindings)
        return {binding.key: ActiveBinding(self, binding, True) for binding in Binding.make_bindings(bindings)}

    def on_resize(self) -> None:
        """Fit the footer to the new width."""
        self.update_footer()

    # Actions

    def action_explain_key(self, key: str) -> None:
        """Say why the key that was pressed does nothing here. Each key has this as its last binding."""

        def with_key(bindings: list[Binding]) -> list[Binding]:
            return [binding for binding in Binding.make_bindings(bindings) if binding.key == key]

        if own := with_key(self.own_bindings):
            self.flash(self.why_key_cannot_act(own))
        elif place := next((place for place, bindings in keys.KEYS_BY_PLACE.items() if with_key(bindings)), None):
            self.flash(f"That key acts only in {place}. Press : for all that you can do here.")

    def action_save_picture(self) -> None:
        """Write the screen to an SVG file in the current folder, named by the time to the millisecond."""
        timestamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
        try:
            path = self.app.save_screenshot(f"botui-{timestamp}.svg")
            self.flash(f"Saved the screen as {path}")
        except OSError as error:
            self.show_error(BotuiError(f"Cannot save the screen in this folder: {error.strerror}."))

    def action_help(self) -> None:
        """Open the help page."""
        from botui.ui.screens.help import HelpPage, HelpScreen  # Markdown is slow to import

        main = self.main_bindings
        usable = self.usable_bindings([binding.action for binding in self.listed_bindings])
        others = [binding for binding in usable if binding not in main]
        page = HelpPage(self.help_title(), self.help_markdown(), main, others, self.background_markdown())
        self.app.push_screen(HelpScreen(page))

    def action_quit(self) -> None:
        """End the application."""
        self.app.exit()

    def _footer_width(self, binding: Binding) -> int:
        """The cells that a key takes in the footer, with its label and the gap after it."""
        return cell_len(f"{self.app.get_key_display(binding)} {binding.description}  ")


def action_name(binding: Binding) -> str:
    """The name of a binding's action without its arguments, such as "step" for `step(5)`."""
    return binding.action.partition("(")[0]


class KeysFooter(Footer):
    """A footer that is rebuilt only when its keys change. Textual's makes a widget for each key after every dialog."""

    _shown_bindings: list[ActiveBinding] | None = None

    async def recompose(self) -> None:
        """Rebuild the footer if the keys on offer are not those that it shows."""
        if not self.is_attached:  # its screen has been replaced since a dialog over it closed
            return
        bindings = list(self.screen.active_bindings.values())
        if bindings != self._shown_bindings:
            self._shown_bindings = bindings
            await super().recompose()
            self.mutate_reactive(Footer.compact)  # otherwise the old keys' widgets stay alive, as watchers of this

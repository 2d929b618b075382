"""Textual's command palette, filled with every action of the screen under it, each with its key."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.widgets import Input

from botui.ui import terminal
from botui.ui.screens.dialogs import DIALOG_CSS, wait_for_earlier_keys
from botui.ui.screens.keyed import KeyedScreen, action_name

KEY_WIDTH = 6  # cells of the column of keys
LABEL_WIDTH = 14  # cells of the column of labels


class ActionPalette(CommandPalette):
    """The command palette of a `KeyedScreen`."""

    CSS_PATH = DIALOG_CSS
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", priority=True)]

    def __init__(self) -> None:
        super().__init__([_ActionProvider], placeholder="What do you want to do?")

    async def action_choose(self) -> None:
        """Run the highlighted action, once the list has caught up with the keys that were typed before Enter."""
        entry = self.query_one(Input)
        for widget in entry, entry, *entry.ancestors[:-1]:  # first its keys, then the messages that they cause
            await wait_for_earlier_keys(widget)
        for search in [worker for worker in self.workers if worker.node is self and not worker.is_cancelled]:
            await search.wait()
        await entry.action_submit()


class _ActionProvider(Provider):
    """Offers the actions of the screen from which the palette was opened. Those that cannot act now come last."""

    async def discover(self) -> Hits:
        """Every action, for the list that shows before anything is typed."""
        for binding in self._bindings:
            yield DiscoveryHit(self._line(binding), partial(self._run, binding), binding.description)

    async def search(self, query: str) -> Hits:
        """The actions whose label, key or description holds every typed word. Exact matches come first."""
        typed = query.strip()
        for binding in self._bindings:
            label = binding.description.lower()
            line = self._line(binding)
            if all(word in line.plain.lower() for word in typed.lower().split()):
                is_named = typed == self.app.get_key_display(binding) or typed.lower() == label
                score = 2 * is_named + (typed.lower() in label)
                line.highlight_words(typed.split(), "underline", case_sensitive=False)
                yield Hit(score, line, partial(self._run, binding), binding.description)

    @property
    def _screen(self) -> KeyedScreen:
        assert isinstance(self.screen, KeyedScreen)
        return self.screen

    @property
    def _bindings(self) -> list[Binding]:
        """The screen's actions: first those of its footer, then the others that can act, and then the rest."""
        screen = self._screen
        listed = dict.fromkeys([*screen.main_bindings, *screen.listed_bindings])
        return sorted(listed, key=lambda binding: bool(screen.why_not(action_name(binding))))

    def _line(self, binding: Binding) -> Text:
        """An action's line in the palette, which is dim if it cannot act at present."""
        line = Text.assemble(
            (f"{self.app.get_key_display(binding):>{KEY_WIDTH}}  ", f"bold {self.app.current_theme.primary}"),
            (f"{binding.description:{LABEL_WIDTH}} ", "bold"),
            terminal.spelled_out(binding.tooltip),
        )
        if self._screen.why_not(action_name(binding)):
            line.stylize("dim not bold")
        return line

    async def _run(self, binding: Binding) -> None:
        """Run an action as its key would, or say why it cannot act."""
        if reason := self._screen.why_not(action_name(binding)):
            self._screen.flash(reason)
        else:
            await self._screen.run_action(binding.action)

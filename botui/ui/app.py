"""The application: themes, the terminal, and one screen."""

import asyncio
import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.screen import Screen
from threadpoolctl import threadpool_limits

from botui.ui import terminal, theme
from botui.ui.watch import Watch


class Botui(App[None]):
    TITLE = "botui"
    CSS_PATH = "app.tcss"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "interrupt", show=False, priority=True)]

    def __init__(self, screen: Callable[[theme.Theme], Watch]) -> None:
        super().__init__()
        self.palettes, self._complaints = theme.load()
        palette = self.palettes.get(theme.remembered(), self.palettes["dark"])
        self.main = screen(theme.Theme(palette, terminal.glyphs()))
        self._ascii = [] if self.main.theme.glyphs.unicode else [terminal.AsciiOnly()]
        self._use(palette)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def on_mount(self) -> None:
        self.set_timer(1, gc.enable)
        for complaint in self._complaints:
            self.notify(complaint, severity="warning", markup=False, timeout=10)
        if not self.is_headless:
            loop = asyncio.get_running_loop()

            def leave(status: int) -> None:
                with suppress(RuntimeError):  # the loop has closed already
                    loop.call_soon_threadsafe(self.exit, None, status)

            terminal.watch_for_the_end(leave)

    def action_next_theme(self) -> None:
        names = list(self.palettes)
        name = names[(names.index(self.main.theme.palette.name) + 1) % len(names)]
        self._use(self.palettes[name])
        theme.remember(name)
        self.main.say(f"Theme: {name}")
        for widget in self.main.walk_children():
            widget.refresh()

    async def action_interrupt(self) -> None:
        """Ctrl-C quits as q does, and at once from a dialog."""
        if self.screen is self.main:
            await self.main.run_action("quit")
        else:
            self.exit()

    def _use(self, palette: theme.Palette) -> None:
        self.main.theme.palette = palette
        self.register_theme(textual_theme := palette.for_textual())
        self.theme = textual_theme.name


def show(screen: Callable[[theme.Theme], Watch]) -> None:
    """Run the application until the user leaves. A signal or a crash ends the process here."""
    sys.setswitchinterval(0.001)  # a key should not wait long for a thread that is fitting a model
    app = Botui(screen)
    with threadpool_limits(1):
        app.run()
    if app.return_code:
        sys.exit(app.return_code)

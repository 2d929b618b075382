"""The Textual application, which holds one screen, its colour theme, and the ways to end it."""

import asyncio
import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from rich.segment import Segment
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.driver import Driver
from textual.filter import LineFilter
from textual.widget import MountError
from threadpoolctl import threadpool_limits

from botui.ui import terminal, theme
from botui.ui.escapes import without_repeated_colours
from botui.ui.imports import packages_before_their_modules
from botui.ui.screens.keyed import ScreenFactory, ShowScreen

if TYPE_CHECKING:  # Home should not wait for the engine
    from botui.ui.frames.frame import Session

MAX_EARLIER_SCREENS = 4  # screens that Escape can go back through, each of which keeps its study in memory


def run_app(make_screen: ScreenFactory) -> "Session | None":
    """Run the application until the user leaves it, and return the last session that it showed, if any.

    After a signal or a crash, this ends the process.
    """
    sys.setswitchinterval(0.001)  # a key should not wait long for a thread that is fitting a model
    app = Botui(make_screen)
    with threadpool_limits(1), packages_before_their_modules():
        app.run()
    if app.return_code:
        sys.exit(app.return_code)
    return app.last_session


class Botui(App[None]):
    """The application. It shows one full screen, `main`, and any dialogs over that."""

    TITLE = "botui"
    CSS_PATH = "app.tcss"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "interrupt", show=False, priority=True)]

    def __init__(self, make_screen: ScreenFactory) -> None:
        super().__init__()
        self.palettes, self._theme_warnings = theme.load_palettes()
        palette = self.palettes.get(theme.saved_choice(), self.palettes["dark"])
        self.main = make_screen(theme.Theme(palette, terminal.detect_glyphs()))
        self._earlier: list[ScreenFactory] = []  # what makes the screens that led to `main`, for going back
        self._earlier_session: Session | None = None
        self._home: ScreenFactory | None = None  # what makes Home as the user last left it
        self._last_typed_into: object = None  # the screen or dialog that got the last key
        self._ascii_filters = [] if self.main.theme.glyphs.unicode else [_AsciiFilter()]
        self._apply_palette(palette)

    @property
    def last_session(self) -> "Session | None":
        """The study or table that is on show, or else the last that was. A lesson has no answer to leave with."""
        session = self.main.session
        return session if session and not session.lesson else self._earlier_session

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual's own filters of the output, and on a terminal without Unicode, one that makes it ASCII."""
        return [*super().get_line_filters(), *self._ascii_filters]

    def get_driver_class(self) -> type[Driver]:
        """Textual's driver for this system's terminals, changed to send fewer bytes."""

        class TerseDriver(super().get_driver_class()):  # type: ignore[misc]
            def write(self, data: str) -> None:
                super().write(without_repeated_colours(data))

        return TerseDriver

    def get_key_display(self, binding: Binding) -> str:
        """A key's label for the footer, the palette and the help page, in words if the terminal lacks its glyphs."""
        return terminal.spelled_out(super().get_key_display(binding))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Whether the screen allows a change to Home or the course. If not, the key's next binding says why."""
        return action not in ("home", "course") or not self.main.why_not(f"app.{action}")

    def on_mount(self) -> None:
        """Show the first screen, report any unreadable themes, and arrange to exit on a signal or a hang-up."""
        self.push_screen(self.main)
        self.set_timer(1, gc.enable)  # `start` turned it off for the sake of the first chart
        for warning in self._theme_warnings:
            self.notify(warning, severity="warning", markup=False, timeout=10)
        if not self.is_headless:
            loop = asyncio.get_running_loop()

            def exit_from_any_thread(status: int) -> None:
                with suppress(RuntimeError):  # the loop has closed already
                    loop.call_soon_threadsafe(self.exit, None, status)

            terminal.exit_on_signal_or_hangup(exit_from_any_thread)

    async def on_event(self, event: events.Event) -> None:
        """Hold a key back until a screen that has just opened has focused a widget, so that fast typing is not lost."""
        if isinstance(event, events.Key) and not event.is_forwarded and self.screen is not self._last_typed_into:
            from botui.ui.screens.dialogs import wait_for_earlier_keys

            await wait_for_earlier_keys(self.screen)
            self._last_typed_into = self.screen
        await super().on_event(event)

    def on_show_screen(self, message: ShowScreen) -> None:
        """Change to the screen that the present one has asked for."""
        self._go_to(message.make_screen)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Keep the cursor of any field from blinking, so that an idle screen sends nothing."""
        if hasattr(event.widget, "cursor_blink"):
            event.widget.cursor_blink = False

    def action_command_palette(self) -> None:
        """Open the command palette, unless a dialog is open."""
        from botui.ui.screens.palette import ActionPalette

        if self.screen is self.main:
            self.push_screen(ActionPalette())

    def action_home(self) -> None:
        """Change to Home."""
        from botui.ui.screens.home import HomeScreen

        self._go_to(self._home or HomeScreen)

    def action_new_study(self) -> None:
        """Change to the form that starts a study."""
        from botui.ui.screens.new import NewScreen

        self._go_to(NewScreen)

    def action_course(self) -> None:
        """Change to the guided course."""
        from botui.ui.screens.course import course_screen

        self._go_to(course_screen)

    def action_back_to_earlier(self) -> None:
        """Go back to the screen that led to this one, if there is one."""
        if self._earlier:
            self._switch_to(self._earlier.pop())

    def _go_to(self, make_screen: ScreenFactory) -> None:
        """Change to a new screen, and remember the present one for going back."""
        self._earlier = [*self._earlier[-MAX_EARLIER_SCREENS + 1 :], self.main.factory]
        self._switch_to(make_screen)

    def _switch_to(self, make_screen: ScreenFactory) -> None:
        """Close any dialogs and the main screen, and show a new one in its place."""
        self._earlier_session = self.last_session
        if self.main.is_home:
            self._home = self.main.factory
        while self.screen is not self.main:
            self.pop_screen()
        self.clear_notifications()
        self.main = make_screen(self.main.theme)
        self.switch_screen(self.main)

    def action_next_theme(self) -> None:
        """Change to the next colour theme, and save the choice."""
        names = list(self.palettes)
        name = names[(names.index(self.main.theme.palette.name) + 1) % len(names)]
        self._apply_palette(self.palettes[name])
        theme.save_choice(name)
        self.main.flash(f"Theme: {name}")
        for widget in self.main.walk_children():
            widget.refresh()

    async def action_interrupt(self) -> None:
        """Handle Ctrl-C, which quits as q does, or at once if a dialog is open."""
        if self.screen is self.main:
            await self.main.run_action("quit")
        else:
            self.exit()

    def _handle_exception(self, error: Exception) -> None:
        """Crash as Textual does, unless it has only refused to add a widget because the user has just quit."""
        if not (self._exit and isinstance(error, MountError)):
            super()._handle_exception(error)

    def _apply_palette(self, palette: theme.Palette) -> None:
        """Use a palette both for botui's own rows of text and for Textual's widgets."""
        self.main.theme.palette = palette
        textual_theme = palette.as_textual_theme()
        self.register_theme(textual_theme)
        self.theme = textual_theme.name


class _AsciiFilter(LineFilter):
    """Makes all of the application's output ASCII, including that of Textual's own widgets."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        """The segments of one line, with their text in ASCII."""
        return [segment._replace(text=terminal.ascii_only(segment.text)) for segment in segments]

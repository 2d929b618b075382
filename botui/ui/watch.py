"""The screen that every session shares: it shows the worker's frames, under a header and over a footer."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Static, Tab, Tabs

from botui.core.errors import BotuiError
from botui.core.words import printable
from botui.ui import bars, sidebar
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Span
from botui.ui.frame import Frame, Session
from botui.ui.panes import Drawn, Pane
from botui.ui.theme import Theme
from botui.ui.views import VIEWS
from botui.ui.views.scene import View, ViewState
from botui.ui.worker import Worker

MAX_BUTTONS = 6
PATIENCE = 0.3  # seconds that a view may take before the screen says that it is coming


class Keys(Footer):
    """Textual's footer would build a widget for each key anew after every dialog."""

    _built: object = None

    async def recompose(self) -> None:
        if (offered := [each for each in self.screen.active_bindings.values() if each.binding.show]) != self._built:
            self._built = offered
            await super().recompose()
            self.mutate_reactive(Footer.compact)  # or the old keys would stay, as its watchers


class Watch(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (76, "-wide"), (112, "-ample")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-tiny"), (16, "-low"), (20, "-tall")]  # type: ignore[misc]

    class Built(Message):
        def __init__(self, outcome: Frame | Exception) -> None:
            super().__init__()
            self.outcome = outcome

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.frame: Frame | None = None
        self.worker = Worker(session, session.first_view_state, self._post, self._post)
        self.parts = {name: Drawn(theme, name) for name in ("summary", "remark", "sidebar", "ways-out")}
        self.panes = [Pane(theme) for _ in range(3)]
        self._newest: Frame | None = None
        self.views = session.views  # they change with the lesson, or with a study's goals
        self._tabs = {view: Tab(view, id=view) for view in VIEWS}
        self.tabs = Tabs(*self._tabs.values(), active=self.view_state.view)
        self._offer(self.views)
        self.tabs.can_focus = False  # or it would take the arrow keys from the cursor
        self.footer = Keys(compact=True)
        self._title = Static()
        self._status = Static()
        self._said = ""
        self._offered: list[Binding] = []

    def compose(self) -> ComposeResult:
        yield Horizontal(self._title, self.tabs, self._status, id="header")
        yield self.parts["summary"]
        with Horizontal(id="body"):
            yield Vertical(*self.panes, id="panes")
            yield self.parts["sidebar"]
        yield self.parts["remark"]
        yield Horizontal(self.parts["ways-out"], id="footer")

    def on_mount(self) -> None:
        self.worker.start()

    def on_unmount(self) -> None:
        self.worker.close()

    def on_screen_resume(self) -> None:
        """Textual caches a method of each widget's lines, which keeps those of the last thousand closed ones alive."""
        with suppress(AttributeError):  # it is private, and may go
            self._styles_cache.get_inner_outer.cache_clear()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def _post(self, outcome: Frame | Exception) -> None:
        if isinstance(outcome, Frame):
            self._newest = outcome
        self.post_message(self.Built(outcome))

    def on_watch_built(self, message: Built) -> None:
        if isinstance(message.outcome, BotuiError):
            self.refuse(message.outcome)
        elif isinstance(message.outcome, Exception):
            raise message.outcome
        elif self.frame is not self._newest:  # frames that were overtaken as they waited are never drawn
            if not self.frame:
                self.call_after_refresh(self._after_first_frame)
            self.frame = self._newest
            self.redraw()

    async def _after_first_frame(self) -> None:
        """What the first chart should not wait for: a table's batch, and the footer with its widget for each key."""
        if self.worker.session.batch:
            self.worker.make_batch()
        await self.query_one("#footer").mount(self.footer, before=0)
        self.refresh_bindings()

    def redraw(self) -> None:
        if not (frame := self.frame):
            return
        self.set_class(frame.view_state.view == "Next", "-batch")
        panels = [panel for panel in frame.panels if self.size.height >= 28 or not panel.spare]
        for pane, panel in zip(self.panes, [*panels, None, None], strict=False):
            pane.present(panel)
        self.redraw_bars()

    def redraw_bars(self) -> None:
        if not (frame := self.frame):
            return
        self._redraw_header(frame)
        offered = [binding for _, binding, _, _ in self.active_bindings.values() if binding.show]
        if offered != self._offered:  # the footer builds itself anew, which a step should not wait for
            self._offered = offered
            self.refresh_bindings()
        buttons = bars.buttons(
            [(each.description, each.action) for each in offered if each.id][:MAX_BUTTONS], sidebar.INNER
        )
        keys_width = sum(len(f"{self.app.get_key_display(each)} {each.description}  ") for each in offered)
        remark = ("", self._said) if self._said else frame.view.remark
        lines = len(bars.remark(*frame.view.remark, self.size.width))
        self.parts["summary"].show(lambda width, _: [bars.summary(frame, width)])
        self.parts["remark"].styles.height = min(max(lines, 2), max(self.size.height // 6, 2))
        self.parts["remark"].show(partial(bars.remark, *remark))
        self.parts["sidebar"].show(lambda _, height: sidebar.draw(frame.sections, buttons, height))
        self.parts["ways-out"].show(lambda width, _: [bars.ways_out(more=keys_width > self.size.width - width)])

    def _redraw_header(self, frame: Frame) -> None:
        """Tabs come before the title when room is short."""
        self._offer(frame.views)
        room = self.size.width - sum(len(view) + 2 for view in self.views)
        status = self.status(frame)
        if chosen := frame.scene.chosen:
            forms = f"before trial {chosen.id} · esc returns", f"before trial {chosen.id}"
            status = forms[len(f" botui  {forms[0]} ") > room]
        status = f" {status} "
        room -= len(status)
        _update(self._title, bars.title(frame, room))
        _update(self._status, Content.styled(status, "$warning" if frame.scene.chosen else ""))
        self.tabs.active = self.view_state.view

    def _offer(self, views: list[str]) -> None:
        self.views = views
        for view, tab in self._tabs.items():
            tab.display = view in views

    def on_tabs_tab_activated(self) -> None:
        if self.tabs.active != self.view_state.view:  # not the message's tab, which later keys may have overtaken
            self.action_show(self.tabs.active)

    def status(self, frame: Frame) -> str:
        return ""

    def say(self, text: str) -> None:
        """Put a few words in the remark's place for a moment."""

        def clear() -> None:
            if self._said is text:
                self._said = ""
                self.redraw_bars()

        self._said = text
        self.redraw_bars()
        self.set_timer(3, clear)

    def refuse(self, error: BotuiError) -> None:
        self.app.clear_notifications()
        self.notify(printable(str(error)), severity="warning", markup=False, timeout=8)

    @property
    def view_state(self) -> ViewState:
        return self.worker.view_state

    def see(self, **changes: Any) -> None:
        self.worker.show(replace(self.view_state, **changes))

    def action_more_keys(self) -> None:
        """The next page of the footer, from the first key that is cut off; and after the last, the first again."""
        page = self.footer.scroll_offset.x + self.footer.size.width
        cut_off = (key.virtual_region.x for key in self.footer.children if key.virtual_region.right > page)
        self.footer.scroll_to(x=next(cut_off, 0), animate=False)

    def opening(self, view: str) -> ViewState:
        """The view state with which another view begins."""
        return replace(self.view_state, view=view, cursor=None, scroll=0)

    def action_show(self, view: str) -> None:
        self.worker.show(self.opening(view))
        self.tabs.active = view  # the tab answers at once, however long its view takes
        self.set_timer(PATIENCE, partial(self._own_up, view))

    def _own_up(self, view: str) -> None:
        """While a view is slow to come, the last one should not stand under its tab."""
        if self.frame and self.frame.view_state.view != view == self.view_state.view:
            waiting = View([Panel([Span(view, bold=True)], Notice("Working it out…"))], ("", ""))
            self.frame = replace(self.frame, view=waiting, panels=waiting.panels)
            self.redraw()

    def action_save(self) -> None:
        try:
            name = self.app.save_screenshot(f"botui-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + ".svg")
            self.say(f"Saved the screen as {name}")
        except OSError as error:
            self.refuse(BotuiError(f"Cannot save the screen in this folder: {error.strerror}."))

    def action_help(self) -> None:
        from botui.ui.help import Help  # Markdown is slow to import

        if self.frame:
            self.app.push_screen(Help(self.frame.scene, [key for key in self.BINDINGS if isinstance(key, Binding)]))

    def action_quit(self) -> None:
        self.app.exit()


def _update(label: Static, content: Content) -> None:
    """A new layout of the screen costs a third of a repaint, so only a new length asks for one."""
    if not (isinstance(old := label.content, Content) and old.is_same(content)):
        label.update(content, layout=not isinstance(old, Content) or old.cell_length != content.cell_length)

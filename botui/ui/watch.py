"""The screen that every subject shares: it shows frames, and has the keys that only change the sight."""

from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen

from botui.core.errors import BotuiError
from botui.core.words import printable
from botui.ui import bars, sidebar
from botui.ui.frame import Frame, Subject
from botui.ui.panes import Drawn, Pane
from botui.ui.theme import Look
from botui.ui.views.scene import Sight
from botui.ui.worker import Worker

LAYERS = ("mean", "uncertainty", "acquisition")
# The order of the footer, which shows as many as fit. A view's own keys come early.
FOOTER = ("step(1)", "step(5)", "view(1)", "turn('across', 1)", "turn('up', 1)", "layer", "sort", "edit", "play")
BUTTONS = ("step(1)", "step(5)", "play", "edit", "add", "undo", "reset")
ONLY_IN = {"layer": ("Map",), "sort": ("Trials",), "reverse": ("Trials",), "across": ("Model", "Map"), "up": ("Map",)}


class Watch(Screen[None]):
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (76, "-wide")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-tiny"), (16, "-low"), (20, "-tall")]  # type: ignore[misc]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("v,tab", "view(1)", "View", key_display="v", tooltip="The next view; V goes back"),
        Binding("V,shift+tab", "view(-1)", show=False),
        Binding("x", "turn('across', 1)", "Parameter", tooltip="The next parameter on the x axis; X goes back"),
        Binding("X", "turn('across', -1)", show=False),
        Binding("y", "turn('up', 1)", "Y axis", tooltip="The next parameter on the map's y axis"),
        Binding("m", "layer", "Layer", tooltip="Map the mean, the uncertainty or the acquisition"),
        Binding("s", "sort", "Sort", tooltip="Sort the trials by the next column; S reverses"),
        Binding("S", "reverse", show=False),
        Binding("left", "move(-1, 0)", "Cursor", key_display="←→", tooltip="Read off μ, σ and the acquisition"),
        Binding("right", "move(1, 0)", show=False),
        Binding("up", "move(0, 1)", show=False, key_display="↑↓", tooltip="Select a trial, or scroll"),
        Binding("down", "move(0, -1)", show=False),
        Binding("pageup", "scroll_list(-15)", show=False),
        Binding("pagedown", "scroll_list(15)", show=False),
        Binding("comma", "travel(-1)", "Earlier", key_display=",", tooltip="What the model believed a trial earlier"),
        Binding("full_stop", "travel(1)", "Later", key_display=".", tooltip="And a trial later"),
        Binding("escape", "present", show=False, key_display="esc", tooltip="Back to the present, without the cursor"),
        Binding("c", "app.next_theme", "Theme", tooltip="The next colour theme, which is remembered"),
        Binding("w", "save", "Save", tooltip="Write the screen to an SVG file"),
        Binding("question_mark", "help", "Help", key_display="?", tooltip="This page"),
        Binding("q", "quit", "Quit", tooltip="Quit"),
    ]

    class Built(Message):
        def __init__(self, outcome: Frame | Exception) -> None:
            super().__init__()
            self.outcome = outcome

    def __init__(self, subject: Subject, look: Look) -> None:
        super().__init__()
        self.look = look
        self.frame: Frame | None = None
        self.worker = Worker(subject, subject.first_sight, self._post, self._post)
        self.parts = {name: Drawn(look, name) for name in ("header", "summary", "remark", "sidebar", "footer")}
        self.panes = [Pane(look) for _ in range(3)]
        self._newest: Frame | None = None
        self._said, self._first_key = "", 0

    def compose(self) -> ComposeResult:
        yield self.parts["header"]
        yield self.parts["summary"]
        with Horizontal(id="body"):
            yield Vertical(*self.panes, id="panes")
            yield self.parts["sidebar"]
        yield self.parts["remark"]
        yield self.parts["footer"]

    def on_mount(self) -> None:
        self.worker.start()

    def on_unmount(self) -> None:
        self.worker.close()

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
            self.frame = self._newest
            self.redraw()

    def redraw(self) -> None:
        if not (frame := self.frame):
            return
        panels = frame.panels[: 3 if self.size.height >= 28 else 2]
        for pane, panel in zip(self.panes, [*panels, None, None], strict=False):
            pane.present(panel)
        self.redraw_bars()

    def redraw_bars(self) -> None:
        if not (frame := self.frame):
            return
        shown = [binding for binding in self.every_key() if binding.show and self.applies(binding.action)]
        keys = {b.action: (b.key_display or b.key, self.label(b), b.action) for b in shown}
        order = sorted(keys, key=lambda action: FOOTER.index(action) if action in FOOTER else len(FOOTER))
        buttons = bars.buttons([keys[action][1:] for action in BUTTONS if action in keys][:6], sidebar.INNER)
        remark = ("", self._said) if self._said else frame.view.remark
        status = f"before trial {frame.scene.chosen.id} · esc returns" if frame.scene.chosen else self.status(frame)
        status = status if self.has_class("-wide") else status.partition(" · ")[0]
        self.parts["header"].show(
            lambda width, _: [bars.header(frame, self.sight.view, status, width, self.look.glyphs.colour)]
        )
        self.parts["summary"].show(lambda width, _: [bars.summary(frame, width)])
        lines = len(bars.remark(*frame.view.remark, self.size.width))
        self.parts["remark"].styles.height = min(max(lines, 2), max(self.size.height // 7, 2))
        self.parts["remark"].show(lambda width, _: bars.remark(*remark, width))
        self.parts["sidebar"].show(lambda _, height: sidebar.draw(frame.sections, buttons, height))
        self.parts["footer"].show(
            lambda width, _: [bars.footer([keys[action] for action in order], self._first_key, width)]
        )

    def every_key(self) -> list[Binding]:
        """The subject's own bindings, then the shared ones."""
        return [b for b in dict.fromkeys([*self.BINDINGS, *Watch.BINDINGS]) if isinstance(b, Binding)]

    def applies(self, action: str) -> bool:
        """Whether an action means anything now. Those that do not are left out of the footer, and do nothing."""
        name = action.split("'")[1] if action.startswith("turn") else action.partition("(")[0]
        if name in ("across", "up") and (not self.frame or len(self.frame.state.space) < 2):
            return False
        if action == "move(-1, 0)":
            return self.sight.view in ("Model", "Map")
        if action == "travel(1)":
            return self.sight.past is not None
        return self.sight.view in ONLY_IN.get(name, [self.sight.view])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.applies(f"{action}({', '.join(map(repr, parameters))})" if parameters else action)

    def label(self, binding: Binding) -> str:
        return binding.description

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
    def sight(self) -> Sight:
        return self.worker.sight

    def see(self, **changes: Any) -> None:
        self.worker.look(replace(self.sight, **changes))

    def action_keys_from(self, index: int) -> None:
        self._first_key = index
        self.redraw_bars()

    def action_show(self, view: str) -> None:
        self.see(view=view, cursor=None)
        self.redraw_bars()  # the tab answers at once, however long its view takes

    def action_view(self, direction: int) -> None:
        views = self.worker.subject.views
        self.action_show(views[(views.index(self.sight.view) + direction) % len(views)])

    def action_turn(self, which: str, direction: int) -> None:
        """The two axes never show the same parameter: the map skips, and the other axis makes way."""
        count, other = len(self.frame.state.space) if self.frame else 1, "up" if which == "across" else "across"
        old = getattr(self.sight, which)
        new = (old + direction) % count
        if new == getattr(self.sight, other) and self.sight.view == "Map" and count > 2:
            new = (new + direction) % count
        self.see(**{which: new} | ({other: old} if new == getattr(self.sight, other) else {}))

    def action_layer(self) -> None:
        self.see(layer=LAYERS[(LAYERS.index(self.sight.layer) + 1) % len(LAYERS)], truth=False)

    def action_sort(self, column: int | None = None) -> None:
        if column == self.sight.sorted_by:
            self.action_reverse()
        elif self.frame:
            column = self.sight.sorted_by + 1 if column is None else column
            self.see(sorted_by=column, descending=column == 1 and self.frame.state.objective.sign < 0, selected=None)

    def action_reverse(self) -> None:
        self.see(descending=not self.sight.descending, selected=None)

    def action_select(self, trial_id: int) -> None:
        self.see(selected=trial_id)

    def action_point(self, place: tuple[float, float] | None) -> None:
        self.see(cursor=place and (round(place[0], 3), round(place[1], 3) if self.sight.view == "Map" else 0.5))

    def action_sample(self, place: tuple[float, float] | None = None) -> None:
        self.action_point(place)

    def action_move(self, right: int, up: int) -> None:
        if not self.frame:
            return
        view = self.frame.view
        if not view.panels[0].pointable or (up and self.sight.view != "Map"):
            self.action_scroll_list(-up)
        elif not self.sight.cursor:
            self.action_point((round(view.home[0], 2), round(view.home[1], 2)))
        else:
            moves = zip(self.sight.cursor, (right, up), view.stride, strict=True)
            x, y = (min(max(share + way * stride, 0.0), 1.0) for share, way, stride in moves)
            self.action_point((x, y))

    def action_scroll_list(self, rows: int) -> None:
        if not self.frame:
            return
        if self.sight.view == "Importance":
            self.see(scroll=min(max(self.sight.scroll + rows, 0), len(self.frame.state.space) - 1))
        elif order := self.frame.view.order or list(self.frame.scene.state.trials)[::-1]:
            now = order.index(self.sight.selected) if self.sight.selected in order else 0
            self.see(selected=order[min(max(now + rows, 0), len(order) - 1)])

    def action_travel(self, direction: int) -> None:
        moments = [*(self.frame.state.trials if self.frame else ()), None]
        now = moments.index(self.sight.past if self.sight.past in moments else None)
        self.see(past=moments[min(max(now + direction, 0), len(moments) - 1)])

    def action_present(self) -> None:
        self.see(past=None, cursor=None, selected=None)

    def action_save(self) -> None:
        try:
            name = self.app.save_screenshot(f"botui-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + ".svg")
            self.say(f"Saved the screen as {name}")
        except OSError as error:
            self.refuse(BotuiError(f"Cannot save the screen in this folder: {error.strerror}."))

    def action_help(self) -> None:
        from botui.ui.background import Background  # Markdown is slow to import

        if self.frame:
            self.app.push_screen(Background(self.frame.scene, self.every_key()))

    def action_quit(self) -> None:
        self.app.exit()

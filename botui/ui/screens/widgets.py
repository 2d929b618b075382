"""The widgets of the main screen, most of which show rows of spans and turn clicks on them into actions."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from botui.ui.draw.text import Row, fit_row, row_width
from botui.ui.theme import Theme

if TYPE_CHECKING:  # these load numpy, which Home's first picture should not wait for
    from botui.ui.draw.panel import Panel
    from botui.ui.views.shared.view import Point

BOXES_FROM = 20  # the screen's height in lines from which panels have boxes around them


class RowsWidget(Widget):
    """Shows rows of spans, repaints only the cells that change, and runs the action of a span that is clicked."""

    def __init__(self, theme: Theme, id: str | None = None) -> None:
        super().__init__(id=id)
        self.theme = theme
        self.rows: list[Row] = []
        self._draw: Callable[[int, int], list[Row]] = lambda width, height: []

    def draw_with(self, draw: Callable[[int, int], list[Row]]) -> None:
        """Get the rows from this function of the widget's width and height, now and whenever those change."""
        self._draw = draw
        self.on_resize()

    def on_resize(self) -> None:
        """Draw the rows for the present size, and repaint the part of each line that differs from before."""
        width, height = self.size
        rows = [fit_row(row, width) for row in self._draw(width, height)[:height]] if width and height else []
        changed = []
        for line, (old, new) in enumerate(zip_longest(self.rows, rows, fillvalue=Row())):
            if old != new:
                left, right = _common_prefix_width(old, new), _common_prefix_width(old[::-1], new[::-1])
                changed.append(Region(left, line, max(width - left - right, 1), 1))
        self.rows = rows
        if changed:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        """The row on line `y` in the theme's colours, for Textual to paint."""
        row = self.rows[y] if y < len(self.rows) else []
        style = self.theme.style
        segments = [Segment(span.text, style(span.ink, span.paper, span.bold)) for span in row if span.text]
        return Strip(segments).adjust_cell_length(self.size.width, style("text", "background", False))

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        """Run the action of the span under a left click."""
        if event.button == 1 and (action := self._action_under(event)):
            await self.screen.run_action(action)

    async def on_mouse_move(self, event: events.MouseMove) -> None:
        """Let a slider follow the pointer while the left button is held."""
        if event.button == 1 and (action := self._action_under(event)).startswith("slide"):
            await self.screen.run_action(action)

    def _action_under(self, event: events.MouseEvent) -> str:
        """The action of the span under the pointer, or an empty string if there is none."""
        row = self.rows[event.y] if 0 <= event.y < len(self.rows) else []
        right_edge = 0
        for span in row:
            right_edge += cell_len(span.text)
            if event.x < right_edge:
                return span.action
        return ""


def _common_prefix_width(old: Row, new: Row) -> int:
    """The width in cells of the spans that two rows both start with."""
    return row_width([span for span, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))])


class PanelWidget(RowsWidget):
    """Shows one panel of a view. The pointer moves the cursor over its chart, and the wheel scrolls its list.

    Textual runs the mouse handlers of `RowsWidget` as well as these.
    """

    panel: Panel | None = None
    _drag: Callable[[int], str] | None = None  # while something is being dragged, the action for the pointer's column

    def set_panel(self, panel: Panel | None) -> None:
        """Show a panel at the height that it asks for, or hide the widget if there is none."""
        is_new = panel is not self.panel
        self.panel = panel
        self.display = panel is not None
        if panel:
            box_lines = 2 if self._has_room_for_boxes else 0
            self.styles.height = panel.lines + box_lines if panel.lines else f"{panel.weight}fr"
            self.set_class(bool(panel.lines), "-fitted")
        if panel and is_new:
            self.draw_with(lambda width, height: panel.draw(width, height, self.theme.glyphs, self._is_boxed))

    async def on_mouse_move(self, event: events.MouseMove) -> None:
        """Put the cursor where the pointer is on the chart, or go on with a drag."""
        if self._drag and event.button == 1:
            await self.screen.run_action(self._drag(event.x))
        elif point := self._point_under(event):
            await self.screen.run_action(f"place_cursor({point})")

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        """Tell the screen of a left click on the chart, or begin a drag."""
        self._drag = self.panel.grab(event.x, event.y, *self.size) if self.panel else None
        if event.button == 1 and self._drag:
            await self.screen.run_action(self._drag(event.x))
        elif event.button == 1 and (point := self._point_under(event)):
            await self.screen.run_action(f"click_chart({point})")

    def on_mouse_up(self) -> None:
        """End any drag."""
        self._drag = None

    async def on_leave(self) -> None:
        """Take the cursor off the chart when the pointer leaves the widget."""
        await self.screen.run_action("place_cursor(None)")

    async def on_mouse_scroll_down(self) -> None:
        """Scroll the view's list down by one entry."""
        await self.screen.run_action("scroll_list(1)")

    async def on_mouse_scroll_up(self) -> None:
        """Scroll the view's list up by one entry."""
        await self.screen.run_action("scroll_list(-1)")

    @property
    def _has_room_for_boxes(self) -> bool:
        return self.app.size.height >= BOXES_FROM

    @property
    def _is_boxed(self) -> bool:
        """Whether the panel is drawn in its box, which takes a line above the figure and one below."""
        return self._has_room_for_boxes and self.size.height >= 3

    def _point_under(self, event: events.MouseEvent) -> Point | None:
        """Where the pointer is on the panel's chart, or None if it is not over a chart that takes a cursor."""
        return self.panel.locate(event.x, event.y, *self.size, self._is_boxed) if self.panel else None

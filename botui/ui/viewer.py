"""The keys and clicks that only change the view state."""

from botui.ui.watch import Watch

LAYERS = ("mean", "uncertainty", "acquisition")
VIEWS_OF = {  # the actions that mean something only in some views
    "layer": ("Map",),
    "sort": ("Trials",),
    "reverse": ("Trials",),
    "across": ("Model", "Map"),
    "up": ("Map",),
    "cursor": ("Model", "Map"),
    "through": ("Model", "Map"),
}


class Viewer(Watch):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Whether an action means anything now. Those that do not are left out of the footer, and do nothing."""
        if action in ("across", "up") and (not self.frame or len(self.frame.state.space) < 2):
            return False
        if action == "through" and (not self.frame or len(self.frame.state.space) <= self.view_state.axes):
            return False
        if action == "later":
            return self.view_state.past is not None
        return action not in VIEWS_OF or self.view_state.view in VIEWS_OF[action]

    def action_view(self, direction: int) -> None:
        views = self.worker.session.views
        self.action_show(views[(views.index(self.view_state.view) + direction) % len(views)])

    def action_across(self, direction: int) -> None:
        across, up = self._turned(self.view_state.across, self.view_state.up, direction)
        self.see(across=across, up=up)

    def action_up(self, direction: int) -> None:
        up, across = self._turned(self.view_state.up, self.view_state.across, direction)
        self.see(across=across, up=up)

    def _turned(self, axis: int, other: int, direction: int) -> tuple[int, int]:
        """The two axes never show the same parameter: the map skips it, and otherwise the other axis makes way."""
        count = len(self.frame.state.space) if self.frame else 1
        new = (axis + direction) % count
        if new == other and self.view_state.view == "Map" and count > 2:
            new = (new + direction) % count
        return new, axis if new == other else other

    def action_layer(self) -> None:
        self.see(layer=LAYERS[(LAYERS.index(self.view_state.layer) + 1) % len(LAYERS)], truth=False)

    def action_through(self) -> None:
        self.see(through="best" if self.view_state.through == "next" else "next")

    def action_sort(self, column: int | None = None) -> None:
        if column == self.view_state.sorted_by:
            self.action_reverse()
        elif self.frame:
            column = self.view_state.sorted_by + 1 if column is None else column
            self.see(sorted_by=column, descending=column == 1 and self.frame.state.first.sign < 0, selected=None)

    def action_reverse(self) -> None:
        self.see(descending=not self.view_state.descending, selected=None)

    def action_select(self, trial_id: int) -> None:
        self.see(selected=trial_id)

    def action_point(self, place: tuple[float, float] | None) -> None:
        self.see(cursor=place and (round(place[0], 3), round(place[1], 3) if self.view_state.view == "Map" else 0.5))

    def action_sample(self, place: tuple[float, float] | None = None) -> None:
        self.action_point(place)

    def action_cursor(self, direction: int) -> None:
        self._move_cursor(direction, 0)

    def action_rise(self, direction: int) -> None:
        if self.view_state.view == "Map":
            self._move_cursor(0, direction)
        else:
            self.action_scroll_list(-direction)

    def _move_cursor(self, right: int, up: int) -> None:
        if not self.frame or not self.frame.view.panels[0].pointable:
            return
        view = self.frame.view
        if not self.view_state.cursor:
            self.action_point((round(view.home[0], 2), round(view.home[1], 2)))
        else:
            moves = zip(self.view_state.cursor, (right, up), view.stride, strict=True)
            x, y = (min(max(share + way * stride, 0.0), 1.0) for share, way, stride in moves)
            self.action_point((x, y))

    def action_scroll_list(self, rows: int) -> None:
        if not self.frame:
            return
        if self.view_state.view == "Importance":
            self.see(scroll=min(max(self.view_state.scroll + rows, 0), len(self.frame.state.space) - 1))
        elif order := self.frame.view.order or list(self.frame.scene.state.trials)[::-1]:
            now = order.index(self.view_state.selected) if self.view_state.selected in order else 0
            self.see(selected=order[min(max(now + rows, 0), len(order) - 1)])

    def action_earlier(self) -> None:
        self._travel(-1)

    def action_later(self) -> None:
        self._travel(1)

    def _travel(self, direction: int) -> None:
        moments = [*(self.frame.state.trials if self.frame else ()), None]
        now = moments.index(self.view_state.past if self.view_state.past in moments else None)
        self.see(past=moments[min(max(now + direction, 0), len(moments) - 1)])

    def action_present(self) -> None:
        self.see(past=None, cursor=None, selected=None)

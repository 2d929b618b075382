"""The actions that change only what is shown, which lessons, studies and tables all have.

In each action, a `direction` is 1 for forwards or −1 for backwards.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar, get_args

from textual.binding import Binding

from botui.core.errors import join_with_and
from botui.core.space.settings import drop_inapplicable
from botui.core.space.values import Value
from botui.ui.screens import keys
from botui.ui.screens.base import FrameScreen
from botui.ui.screens.keyed import action_name
from botui.ui.views import VIEWS
from botui.ui.views.shared.parameter_axis import ParameterAxis
from botui.ui.views.shared.scene import MapLayer, ViewState
from botui.ui.views.shared.slices import MAX_NAMES_ON_X
from botui.ui.views.shared.view import Dial, Point

# The actions that only some views respond to.
VIEW_ACTIONS = {*map(action_name, keys.VIEW_KEYS), *map(action_name, keys.TABLE_KEYS)}

T = TypeVar("T")


class NavigableScreen(FrameScreen):
    """A screen on which the user can change the view, its axes, its cursor, the selected trial and the moment shown."""

    def why_not(self, action: str) -> str:
        """Why the named action cannot act: the view lacks it, or the study gives it nothing to change."""
        if action == "later" and self.view_state.before_trial is None:
            return "This is the present; the key , goes back in time."
        if action not in VIEW_ACTIONS:
            return super().why_not(action)
        if action not in self.view_spec.actions:
            return self._where_they_act({action})
        return self._why_nothing_changes(action)

    def why_key_cannot_act(self, bindings: list[Binding]) -> str:
        """The reason of the key's binding for this view if it has one, or else the views in which the key acts."""
        actions = list(map(action_name, bindings))
        for_here = [action for action in actions if action in self.view_spec.actions or action not in VIEW_ACTIONS]
        return self.why_not(for_here[0]) if for_here else self._where_they_act(set(actions))

    def view_actions(self) -> list[str]:
        """The actions of the view on show as keys.py spells them, in the order of its `ViewSpec`."""
        bindings = self.own_bindings
        return [each.action for name in self.view_spec.actions for each in bindings if action_name(each) == name]

    def _where_they_act(self, actions: set[str]) -> str:
        """A sentence that names the session's views in which any of these actions acts."""
        if views := [view for view in self.views if actions.intersection(VIEWS[view].actions)]:
            return f"That key acts in {join_with_and(views)}; v changes the view."
        return "That key acts in a view that is not offered here."

    def _why_nothing_changes(self, action: str) -> str:
        """Why one of the view's own actions has no effect on this study, or an empty string if it has one."""
        if not (frame := self.frame):
            return "" if action == "move_cursor" else "The first chart is on its way."
        state = frame.scene.state
        match action:
            case "x_parameter" | "y_parameter" if len(state.space) == 1:
                return "There is only one parameter."
            case "next_outcome" | "front_axis" if len(state.outcomes) == 1:
                return "There is only one outcome."
            case "toggle_estimates" if not state.noisy or state.definition.strategy:
                return "Estimates differ from the results only in a study that has been seen to be noisy."
            case "toggle_anchor" if len(state.space) <= self.view_spec.slice_axes:
                return "Every parameter is on the chart, so none is held."
            case "pick" | "pick_neighbour" if len(frame.scene.experiments) < 2:
                return "There is no batch of experiments to pick from."
            case "what_if" | "choose_parameter" if not frame.view.dials:
                return "The parameters have their panels once there is an answer."
            case "move_cursor" if not frame.view.panels[0].has_cursor:
                return "There is no chart here for a cursor to stand on."
        return ""

    # Views

    def action_next_view(self, direction: int) -> None:
        """Change to the next tab or the previous one, wrapping round."""
        current = self.views.index(self.view_state.view) if self.view_state.view in self.views else -1
        self.action_show_view(self.views[(current + direction) % len(self.views)])

    def view_state_for(self, view: str) -> ViewState:
        """The view state to use on changing to the named view, with the two parameters swapped if that suits it.

        A map takes a choice with many options on its y axis, where each name has a line. On leaving the map, that
        choice goes back to x, which is the only parameter that the other views show.
        """
        view_state = super().view_state_for(view)
        to_map, from_map = VIEWS[view].slice_axes == 2, self.view_spec.slice_axes == 2
        if not self.frame or to_map == from_map:
            return view_state
        axes = [ParameterAxis(name, parameter) for name, parameter in self.frame.state.space.items()]
        x, y = view_state.x_parameter, view_state.y_parameter
        many_on_x, many_on_y = (axes[index % len(axes)].name_count > MAX_NAMES_ON_X for index in (x, y))
        should_swap = (many_on_x and not many_on_y) if to_map else (many_on_y and not many_on_x)
        return replace(view_state, x_parameter=y, y_parameter=x) if should_swap else view_state

    # What a chart plots

    def action_next_outcome(self, direction: int) -> None:
        """Show the next outcome or the previous one."""
        self.change_view_state(outcome=self.view_state.outcome + direction)

    def action_x_parameter(self, direction: int) -> None:
        """Put the next parameter or the previous one on a slice's x axis."""
        self._cycle_parameter(0, direction)

    def action_y_parameter(self, direction: int) -> None:
        """Put the next parameter or the previous one on the map's y axis."""
        self._cycle_parameter(1, direction)

    def _cycle_parameter(self, axis: int, direction: int) -> None:
        """Change the parameter on a slice's x axis (0) or y axis (1)."""
        count = len(self.frame.state.space) if self.frame else 1
        indices = self.view_state.x_parameter, self.view_state.y_parameter
        x, y = _cycle_axis(indices, axis, direction, count, skips_other=self.view_spec.slice_axes == 2)
        self.change_view_state(x_parameter=x, y_parameter=y)

    def action_front_axis(self, axis: int, direction: int) -> None:
        """Put the next outcome or the previous one on the front's x axis (0) or y axis (1)."""
        count = len(self.frame.scene.state.outcomes) if self.frame else 1
        indices = _cycle_axis(self.view_state.front_axes, axis, direction, count, skips_other=True)
        self.change_view_state(front_axes=indices)

    def action_next_layer(self) -> None:
        """Map the next of the mean, the uncertainty and the acquisition function, in place of any true function."""
        self.change_view_state(map_layer=cycle(get_args(MapLayer), self.view_state.map_layer, 1), shows_truth=False)

    def action_toggle_anchor(self) -> None:
        """Switch the slice between going through the next trial and going through the best."""
        self.change_view_state(anchor="best" if self.view_state.anchor == "next" else "next")

    def action_toggle_estimates(self) -> None:
        """Switch the front between noisy results as they were measured and the model's estimates of them."""
        self.change_view_state(uses_estimates=not self.view_state.uses_estimates)

    def action_toggle_zoom(self) -> None:
        """Switch the learning curves between all their values and those near the best."""
        self.change_view_state(shows_all_values=not self.view_state.shows_all_values)

    # What if

    def action_choose_parameter(self, steps: int) -> None:
        """Choose the parameter that is some panels further on, stopping at the first and the last."""
        if names := list(self._dials):
            self._choose(names[_clamp(names.index(self._chosen_parameter) + steps, len(names) - 1)])

    def action_what_if(self, steps: int) -> None:
        """Move the chosen parameter by some steps, to the right if `steps` is positive."""
        name = self._chosen_parameter
        dial = self._dials[name]
        self._move_parameter(name, dial.turned(dict(self.view_state.what_if).get(name, dial.resting), steps))

    def action_slide_parameter(self, name: str, share: float | None) -> None:
        """Choose the parameter under the pointer, and move it to a share of its axis if one is given."""
        if name not in self._dials:
            return
        if share is None:
            self._choose(name)
        else:
            self._move_parameter(name, self._dials[name].value_near(share))

    @property
    def _dials(self) -> dict[str, Dial]:
        """The dials of the view on show, in the order that the user has seen, even if a frame has changed it since."""
        dials = self.frame.view.dials if self.frame else {}
        return {name: dials[name] for name in (*self.view_state.panel_order, *dials) if name in dials}

    @property
    def _chosen_parameter(self) -> str:
        """The name of the parameter that the arrow keys move, in a view that has dials."""
        chosen = self.view_state.chosen_parameter
        return chosen if chosen in self._dials else next(iter(self._dials))

    def _choose(self, name: str) -> None:
        """Choose a parameter's panel, and hold the panels in their present order."""
        self.change_view_state(chosen_parameter=name, panel_order=tuple(self._dials))

    def _move_parameter(self, name: str, value: Value) -> None:
        """Choose a parameter and give it a value, or say why it has none."""
        assert self.frame
        self._choose(name)
        space, dials = self.frame.scene.state.space, self._dials
        moved = dict(self.view_state.what_if) | {name: value}
        if name not in drop_inapplicable(space, {each: dial.resting for each, dial in dials.items()} | moved):
            self.flash(f"{name} applies only when {space[name].when}.")
            return
        if value == dials[name].resting:
            del moved[name]
        self.change_view_state(what_if=tuple(moved.items()))

    # The cursor on a chart

    def action_place_cursor(self, point: Point | None) -> None:
        """Put the cursor at a point on the chart, or take it off. Along one parameter, only its x matters."""
        if point:
            point = round(point[0], 3), 0.5 if self.view_spec.slice_axes == 1 else round(point[1], 3)
        self.change_view_state(cursor=point)

    def action_click_chart(self, point: Point | None = None) -> None:
        """Select the trial nearest to a click if the view selects trials, or else put the chart's cursor there."""
        if point and self.frame and (cursor := self.frame.view.trial_cursor):
            self.change_view_state(selected=cursor.nearest(point), cursor=None)
        else:
            self.action_place_cursor(point)

    def action_move_cursor(self, right: int, up: int = 0) -> None:
        """Move the cursor by some steps. If there is no cursor yet, it appears at the view's starting point."""
        if not self.frame or not self.frame.view.panels[0].has_cursor:
            return
        view = self.frame.view
        if self.view_state.cursor:
            moves = zip(self.view_state.cursor, (right, up), view.cursor_step, strict=True)
            x, y = (min(max(share + steps * step, 0.0), 1.0) for share, steps, step in moves)
        else:
            x, y = (round(share, 2) for share in view.cursor_start)
        self.action_place_cursor((x, y))

    def action_along_front(self, steps: int) -> None:
        """Move the selection along the front by some trials, to the right if `steps` is positive."""
        if not (self.frame and (cursor := self.frame.view.trial_cursor)):
            return
        # Keys may come faster than frames, so the selection may be newer than the frame's focus.
        start = self.view_state.selected
        if start is None or self.view_state.cursor:
            start = cursor.focus
        if start in cursor.stops:
            index = cursor.stops.index(start) + steps
        else:  # the first step is onto the front
            left, right = cursor.neighbours
            direction = 1 if steps > 0 else -1
            neighbour = right if direction > 0 else left
            if neighbour is None:  # nothing lies that way, so go to that end
                index = direction * len(cursor.stops)
            else:
                index = cursor.stops.index(neighbour) + steps - direction
        self.change_view_state(selected=cursor.stops[_clamp(index, len(cursor.stops) - 1)], cursor=None)

    # Lists and tables

    def action_up_or_down(self, up: int) -> None:
        """Handle ↑ (1) and ↓ (−1), which move a map's cursor, pick a table's experiment, or go through a list."""
        if self.view_spec.slice_axes == 2:
            self.action_move_cursor(0, up)
        elif self.view_spec.slice_axes == 1 and self.session.batch:
            self.action_pick_neighbour(-up)
        else:
            self.action_scroll_list(-up)

    def action_scroll_list(self, rows: int) -> None:
        """Scroll the view's figure down by some rows, or else move the selection down the panels or the trials."""
        if not self.frame:
            return
        view = self.frame.view
        if view.dials:
            self.action_choose_parameter(rows)
        elif view.max_scroll:
            self.change_view_state(scroll=_clamp(self.view_state.scroll + rows, view.max_scroll))
        elif order := view.trial_order or list(self.frame.scene.state.trials)[::-1]:
            selected = self.view_state.selected
            if selected is None and view.trial_cursor:
                selected = view.trial_cursor.focus
            current = order.index(selected) if selected in order else 0
            self.change_view_state(selected=order[_clamp(current + rows, len(order) - 1)])

    def action_select(self, trial_id: int) -> None:
        """Select a trial."""
        self.change_view_state(selected=trial_id)

    def action_column(self, steps: int) -> None:
        """Scroll the table of trials sideways by some columns, to the right if `steps` is positive."""
        count = len(self.frame.view.sorts_descending) if self.frame else 0
        if count:
            in_view = self.view_state.column_in_view
            current = self.view_state.sorted_by % count if in_view is None else in_view
            self.change_view_state(column_in_view=_clamp(current + steps, count - 1))

    def action_sort(self, column: int | None = None) -> None:
        """Sort the trials by a clicked column, the one scrolled to, or else the next. A second click reverses."""
        current, in_view = self.view_state.sorted_by, self.view_state.column_in_view
        if column == current:
            self.action_reverse()
        elif self.frame:
            if column is None:
                column = current + 1 if in_view is None or in_view == current else in_view
            sorts_descending = self.frame.view.sorts_descending or [False]
            descending = sorts_descending[column % len(sorts_descending)]
            self.change_view_state(sorted_by=column, descending=descending, selected=None, column_in_view=None)

    def action_reverse(self) -> None:
        """Reverse the order of the table of trials."""
        self.change_view_state(descending=not self.view_state.descending, selected=None)

    def action_pick(self, index: int) -> None:
        """Pick the experiment at this index of a table's batch, for the slice to go through."""
        if self.frame and 0 <= index < len(self.frame.scene.experiments):
            self.change_view_state(picked=index, anchor="next", cursor=None)

    def action_pick_neighbour(self, direction: int) -> None:
        """Pick the next experiment of a table's batch, or the previous one."""
        self.action_pick(self.view_state.picked + direction)

    # History

    def action_earlier(self) -> None:
        """Show the study as it was one trial earlier."""
        self._move_in_history(-1)

    def action_later(self) -> None:
        """Show the study as it was one trial later, which after the last trial is the present."""
        self._move_in_history(1)

    def _move_in_history(self, direction: int) -> None:
        """Show the study one trial later (1) or earlier (−1), stopping at the first trial and at the present."""
        moments = [*(self.frame.state.trials if self.frame else ()), None]  # None is the present
        shown = self.view_state.before_trial
        current = moments.index(shown if shown in moments else None)
        self.change_view_state(before_trial=moments[_clamp(current + direction, len(moments) - 1)])

    def action_to_present(self) -> None:
        """Return to the present and to the answer, and clear the cursor, the selection and any sideways scrolling."""
        self.change_view_state(what_if=(), chosen_parameter="", panel_order=())
        self.change_view_state(before_trial=None, cursor=None, selected=None, column_in_view=None)


def cycle(items: Iterable[T], current: T, direction: int) -> T:
    """The item after the current one (direction 1) or before it (−1), wrapping round."""
    order = list(items)
    return order[(order.index(current) + direction) % len(order)]


def _cycle_axis(indices: tuple[int, int], axis: int, direction: int, count: int, skips_other: bool) -> tuple[int, int]:
    """The indices of what the x and y axes show, out of `count` things, after one axis (0 or 1) has moved on by one.

    The two axes never show the same thing. With `skips_other`, the moving axis steps over what the other has, if there
    is a third thing. Otherwise the two swap when they meet.
    """
    old, other = indices[axis] % count, indices[1 - axis] % count
    new = (old + direction) % count
    if new == other and skips_other and count > 2:
        new = (new + direction) % count
    if new == other:
        other = old
    return (other, new) if axis else (new, other)


def _clamp(index: int, last: int) -> int:
    """The index, kept between 0 and `last` inclusive."""
    return min(max(index, 0), last)

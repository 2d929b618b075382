"""What a view returns: its panels, its remark, and what the screen must know to act on keys and clicks in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from botui.core.space.settings import Params
from botui.core.space.values import Value, is_number
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row
from botui.ui.views.shared.parameter_axis import ParameterAxis

Point: TypeAlias = tuple[float, float]  # a place on a chart, as shares from 0 to 1 of its x axis and its y axis

CENTRE: Point = 0.5, 0.5
CURSOR_STEP: Point = 0.01, 0.02  # how far an arrow key moves the cursor along a continuous axis


class Remark(NamedTuple):
    """The sentence under a view's panels, with the heading that opens it, such as "Why here"."""

    heading: str = ""
    text: str = ""


@dataclass(frozen=True)
class TrialCursor:
    """A cursor that jumps from trial to trial instead of moving freely. Every number in it is a trial's id."""

    stops: list[int]  # the trials that the keys step through, in order
    focus: int  # the trial that the cursor is on, which need not be one of the stops
    neighbours: tuple[int | None, int | None]  # the stops to the left and to the right of the focus
    nearest: Callable[[Point], int]  # finds the trial that a click at a point selects


@dataclass(frozen=True)
class Dial:
    """The values through which the keys and the pointer move one parameter, to ask "what if"."""

    axis: ParameterAxis
    values: list[Any]  # from left to right
    resting: Value  # the parameter's value until it is moved

    def turned(self, value: Any, steps: int) -> Value:
        """The value that lies some steps to the right of this one, which need not be among `values` itself."""
        if value in self.values:
            index = self.values.index(value) + steps
        elif self.axis.parameter.ordered and is_number(value):  # the first step is onto the nearest value that way
            index = (bisect_right(self.values, value) - 1 if steps > 0 else bisect_left(self.values, value)) + steps
        else:
            index = 0
        return self.values[min(max(index, 0), len(self.values) - 1)]

    def value_near(self, share: float) -> Value:
        """The value that is nearest to a share of the axis."""
        shares = self.axis.chart_axis.share(self.axis.positions(self.values))
        return self.values[int(np.abs(shares - share).argmin())]


@dataclass(frozen=True)
class View:
    """The content of one tab, as plain values that do not depend on the screen's size."""

    panels: list[Panel]  # from top to bottom
    remark: Remark
    cursor_start: Point = CENTRE  # where the cursor first appears
    cursor_step: Point = CURSOR_STEP
    trial_cursor: TrialCursor | None = None  # set if pointing at the chart selects a trial
    trial_order: list[int] = field(default_factory=list)  # the ids of the trials that ↑ and ↓ step through
    sorts_descending: list[bool] = field(default_factory=list)  # for each column of a table, how it is first sorted
    setting: Params = field(default_factory=dict)  # the setting that the cursor stands on, which Enter tries
    dials: dict[str, Dial] = field(default_factory=dict)  # by parameter, in the order of the panels that have them
    max_scroll: int = 0  # the highest useful value of `ViewState.scroll`
    has_sidebar: bool = True  # False if the panels say all that the sidebar would, and take its room
    printed_panels: list[Panel] = field(default_factory=list)  # if any, a printout shows these in place of `panels`
    memo: Any = None  # what the view has worked out, which its function gets as a third argument for the next frame
    awaited: Future[Any] | None = None  # slow work that the view still lacks; a new frame is built when it ends


def notice_view(title: Row, text: str, remark: Remark | None = None) -> View:
    """A view with nothing to draw, whose one panel says why."""
    return View([Panel(title, Notice(text))], remark or Remark())

"""What a view returns: its panels, its remark, and what the screen must know to act on keys and clicks in it."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from botui.core.space.settings import Params
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row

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
    max_scroll: int = 0  # the highest useful value of `ViewState.scroll`
    has_sidebar: bool = True  # False if the panels say all that the sidebar would, and take its room
    printed_panels: list[Panel] = field(default_factory=list)  # any that stand in for `panels` where no key works
    memo: Any = None  # what the view has worked out, which its function gets as a third argument for the next frame
    awaited: Future[Any] | None = None  # slow work that the view does without for now; its end calls for a new frame


def notice_view(title: Row, text: str, remark: Remark | None = None) -> View:
    """A view with nothing to draw, whose one panel says why."""
    return View([Panel(title, Notice(text))], remark or Remark())

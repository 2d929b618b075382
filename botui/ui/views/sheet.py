"""The chart of the Curves view: its axes, which curves it has room for, and how each looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botui.core.arrays import Array
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Layer, Line, Marks, Tag
from botui.ui.views.bundle import Bundle, Curve, joined
from botui.ui.views.marks import INKS, MARKS

MAX_LINES = 12  # of each kind of trial that has ended, so many of the latest and of the longest. More would be a blot
MAX_MARKS = 100  # and of their ends, so many of the latest


@dataclass(frozen=True)
class Sheet:
    ended: Bundle
    running: Bundle
    best: int | None  # trials go by their ids
    selected: int | None
    whole: bool  # whether every value is to be in view

    def of(self, trial_id: int | None) -> list[Curve]:
        """A trial's curve, if it has one."""
        return [each for each in (*self.ended.curves, *self.running.curves) if each.trial.id == trial_id]

    @cached_property
    def x(self) -> Axis:
        """Past the whole curves it grows by leaps, so that it is the running ones that move."""
        lengths = np.array([each.steps[-1] for each in self._kind("done")])
        last = float(np.max([2, *self.ended.ends[0], *self.running.ends[0]]))
        if self.running.curves and last > lengths.max(initial=0):
            last = max(10 * 2 ** math.ceil(math.log2(last / 10)), 10)
        return Axis(1, last, log=spans_decades(lengths, 1), whole=True)

    @cached_property
    def y(self) -> Axis:
        """The end of a selected curve is in view, however far out. A log scale spreads out the low values."""
        shown = np.concatenate([self._framed(), *(each.values[-1:] for each in self.of(self.selected))])
        return around(shown, log=self.ended.outcome.direction == "minimize" and not (shown <= 0).any(), margin=0.03)

    def chart(self, chosen: int | None, best: str, running: str) -> Chart:
        """With one trial that stands out, and these names for the best and for those that run."""
        leading = self.of(self.best)
        own = self.of(chosen)
        name = f"trial {chosen}"
        layers: list[Layer] = [
            Line(*joined(self._lines("done")), "line", "faint", "finished"),
            Line(*joined(self._lines("failed")), "line", "faint"),
            Line(*joined(self._lines("stopped")), f"{INKS['stopped']}+background", "faint"),
            Line(*joined(leading), "best", "thick"),
            Line(*joined(self.running.curves), INKS["pending"]),
            Line(*joined(own), "primary", "thick"),
            Marks(*self._ends(self._marked("failed")), INKS["failed"], MARKS["failed"], "failed"),
            Marks(*self._ends(self._marked("stopped")), INKS["stopped"], MARKS["stopped"], "stopped", arrows=True),
            Marks(*self._ends(leading), "best", "◆", best, arrows=True),
            Marks(*self._ends(self.running.curves), INKS["pending"], MARKS["pending"], running, arrows=True),
            Marks(*self._ends(own), "primary", "◎", name),
        ]
        for each in *own, *(each for each in self.running.curves if each.trial.id != chosen):
            ink = "primary" if each.trial.id == chosen else INKS["pending"]
            layers.append(Tag(*self._end(each), ink, str(each.trial.id)))
        return Chart(self.x, self.y, tuple(layers), chief=(name, running, best, "stopped"))

    def nearest(self, place: tuple[float, float]) -> int:
        """The trial whose line, or whose mark, lies nearest to a place, which is given as shares of the axes."""

        def distance(steps: Array, values: Array) -> float:
            across, up = self.x.share(steps) - place[0], np.clip(self.y.share(values), 0, 1) - place[1]
            return float(np.fmin.reduce(np.hypot(2 * across, up), initial=np.inf))  # a chart is about twice as wide

        lines = [*self.of(self.best), *self.running.curves, *(each for kind in MARKS for each in self._lines(kind))]
        marked = [*self._marked("stopped"), *self._marked("failed")]
        found = [(distance(*self._ends([each])), each.trial.id) for each in marked]
        found += [(distance(each.steps, each.values), each.trial.id) for each in lines]
        return min(found, key=lambda pair: pair[0])[1]

    def _framed(self) -> Array:
        """Once some trials are done, a running one moves the frame only by doing better than all that is in it."""
        ended, running = self.ended, self.running
        if self.whole:
            return np.concatenate([ended.values, running.values])
        if not self._kind("done"):
            return Bundle(ended.outcome, [*ended.curves, *running.curves]).core
        losses = ended.outcome.losses
        heads = running.ends[1]
        return np.concatenate([ended.core, heads[losses(heads) < np.fmin.reduce(losses(ended.core), initial=np.inf)]])

    def _kind(self, state: str) -> list[Curve]:
        return [each for each in self.ended.curves if each.trial.state == state]

    def _lines(self, state: str) -> list[Curve]:
        group = self._kind(state)
        return _once([*sorted(group, key=lambda each: each.steps[-1])[-MAX_LINES:], *group[-MAX_LINES:]])

    def _marked(self, state: str) -> list[Curve]:
        return _once([*self._lines(state), *self._kind(state)[-MAX_MARKS:]])

    def _end(self, curve: Curve) -> tuple[float, float]:
        """One that is not a number lies past the worse edge."""
        value = curve.values[-1]
        return curve.steps[-1], self.ended.outcome.sign * np.inf if np.isnan(value) else value

    def _ends(self, group: Sequence[Curve]) -> tuple[Array, Array]:
        steps, values = np.reshape([self._end(each) for each in group], (-1, 2)).T
        return steps, values


def _once(curves: Sequence[Curve]) -> list[Curve]:
    return list({each.trial.id: each for each in curves}.values())

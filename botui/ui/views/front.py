"""Front: the trials on two outcomes, and a cursor that walks along the front."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from botui.core.arrays import Array
from botui.core.trials import TrialRecord
from botui.study.analysis import dominating
from botui.ui.draw.axis import Axis, around
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Area, Layer, Line, Marks, Stairs, Tag
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Row, Span, picker
from botui.ui.views import goals, marks, steps
from botui.ui.views.plane import Plane, results_at
from botui.ui.views.scene import Scene, View, ViewState, Walk

MANY = 150  # trials of one kind, from which on each is a smaller dot
SNAP = 0.04  # of the chart: with the pointer this near, a trial off the front is meant
ASPECT = 1.6  # of a usual chart's width to its height, as the eye has them
MARKS = {  # for each kind of trial: an ink, a glyph, and a smaller one
    "front": ("primary", "●", "•"),
    "also front": ("primary", "○", "·"),
    "unbeaten": ("primary", "●", "•"),
    "feasible": ("sample", "•", "·"),
    "beaten": ("muted", "•", "·"),
    "unchecked": ("faint", "?", "?"),
    "infeasible": ("faint", "∘", "∘"),
}
CHIEF = "front", "also front", "unbeaten", "next ±2σ", "infeasible", "ruled out", "hypervolume"  # of the legend


def front(scene: Scene, view_state: ViewState) -> View:
    if len(scene.state.outcomes) < 2:
        return View([Panel([Span("Front", bold=True)], Notice("A front needs two outcomes."))], scene.why)
    state = scene.model.denoised if view_state.estimated else scene.state
    across, up = view_state.plane
    across += (across - up) % len(state.outcomes) == 0  # as may be, once the study has other outcomes
    plane = Plane(state, scene.outcome(across).measured.outcome, scene.outcome(up).measured.outcome)
    return _Picture(scene, view_state, plane).view()


@dataclass(frozen=True)
class _Picture:
    scene: Scene
    view_state: ViewState
    plane: Plane

    def view(self) -> View:
        scene, plane = self.scene, self.plane
        title, x_name = self._name(across=False), self._name(across=True)
        if not plane.trials:
            both = f"{scene.name(plane.up.metric)} and {scene.name(plane.across.metric)}"
            return View([Panel(title, Notice(f"The front appears with the first trial that has {both}."))], scene.why)
        *others, leaders = self._trials()
        line = [Stairs(x, y, "primary") for x, y in plane.stairs(plane.edge)]
        layers = *self._shading(), *self._backdrop(), *self._error_bars(), *others, *line, leaders, *self._leading()
        chart = Panel(
            title, Chart(*self.axes, layers, x_name=x_name, chief=CHIEF), self._corner(), weight=9, pointable=True
        )
        walk = Walk(self.walk, self.focus.id, self.neighbours, self.nearest)
        remark = steps.recipe(scene, self.pointed) if self.pointed else scene.why
        return View([chart, steps.panel(scene, plane, self.focus, walk)], remark, walk=walk)

    @cached_property
    def walk(self) -> list[int]:
        return [self.plane.trials[row].id for row in self.plane.walk]

    @cached_property
    def pointed(self) -> TrialRecord | None:
        """The trial under the pointer, or else the selected one."""
        cursor = self.view_state.cursor
        key = self.nearest(cursor) if cursor else self.view_state.selected
        return self._drawn(self.scene.state.trials[key]) if key in self.scene.state.trials else None

    def _drawn(self, trial: TrialRecord) -> TrialRecord:
        """By the estimates, one trial stands for all of its setting."""
        trials = self.plane.state.trials
        return trials.get(trial.id) or next((each for each in trials.values() if each.params == trial.params), trial)

    @cached_property
    def home(self) -> TrialRecord:
        """The study's answer. If that goes by estimates, a trial that beats it as measured may stand in for it."""
        state, answer = self.plane.state, self.scene.highlight
        if not (answer and (trial := self._drawn(answer.trial)).id in self.plane.rows):
            return state.trials[self.walk[len(self.walk) // 2]]
        return (state.has_trade_off and dominating(state, trial)) or trial

    @property
    def focus(self) -> TrialRecord:
        return self.pointed or self.home

    @cached_property
    def neighbours(self) -> tuple[int | None, int | None]:
        """The trials of the walk to the left and the right of the focus."""
        if self.focus.id in self.walk:
            left = self.walk.index(self.focus.id)
            right = left + 1
        else:
            x = self.focus.metrics.get(self.plane.across.metric, -np.inf)
            left = right = int(np.searchsorted(self.plane.x[self.plane.walk], x))
        return self.walk[left - 1] if left else None, self.walk[right] if right < len(self.walk) else None

    @cached_property
    def expected(self) -> Array | None:
        """Of the next trial: a column for each axis, with the low end of its band, its mean and the high end."""
        models = [self.scene.model.of(each.metric) for each in (self.plane.across, self.plane.up)]
        if not (self.scene.upcoming and all(each.exists for each in models)):
            return None
        estimates = (each.estimate(self.scene.upcoming.params) for each in models)
        return np.transpose([(each.low, each.mean, each.high) for each in estimates])

    @cached_property
    def _batch(self) -> Array:
        """The means of a table's next experiments, with a row for each axis."""
        return np.array([self.scene.expected(each.metric) for each in (self.plane.across, self.plane.up)])

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        plane = self.plane
        means = [] if self.expected is None else [self.expected[1], *self._batch.T]
        if self.scene.lesson:  # it shows all, up to the reference point
            x, y = np.transpose([*means, self._limit * [plane.across.sign, plane.up.sign], *self._truth()])
            return around(plane.x, x), around(plane.y, y)
        leading = plane.walk[plane.is_feasible[plane.walk] | (not plane.is_feasible.any())]
        x, y = np.reshape(means, (-1, 2)).T
        return plane.axes(np.append(leading, plane.rows[self.home.id]), (list(x), list(y)))

    def nearest(self, place: tuple[float, float]) -> int:
        """The trial that a place on the chart stands for, by its shares of the axes."""
        across, up = self._shares.clip(0, 1) - np.reshape(place, (2, 1))
        distances = np.hypot(ASPECT * across, up)
        walk = self.plane.walk
        row = walk[distances[walk].argmin()]
        return self.plane.trials[distances.argmin() if distances.min() < SNAP < distances[row] else row].id

    @cached_property
    def _shares(self) -> Array:
        return np.array([self.axes[0].share(self.plane.x), self.axes[1].share(self.plane.y)])

    @property
    def _limit(self) -> Array:
        """The losses up to which the shade reaches. A lesson's ends at the reference point: it is the hypervolume."""
        reference = self.scene.state.reference
        metrics = list(self.scene.state.outcomes)
        if not self.scene.lesson or reference is None:
            return np.full(2, np.inf)
        return reference[[metrics.index(each.metric) for each in (self.plane.across, self.plane.up)]]

    def _name(self, across: bool) -> Row:
        outcome, action = (self.plane.across, "plane(0, {})") if across else (self.plane.up, "plane(1, {})")
        is_log = bool(self.plane.trials) and self.axes[not across].log
        notes = [goals.wish(outcome, across), *(each.text for each in outcome.requirements[:2])]
        if is_log:
            notes.append("log scale")
        return [
            *picker(self.scene.name(outcome.metric), action, 20),
            Span(" " + " · ".join(filter(None, notes)), "muted"),
        ]

    def _corner(self) -> Row:
        """What the chart leaves out, and where results vary, which are drawn."""
        plane = self.plane
        row = Row()
        if lacking := len(plane.state.done) - len(plane.trials):
            row.append(Span(f"{lacking:,} incomplete", "muted"))
        if self.scene.state.noisy and not self.scene.lesson:
            basis = "estimated ›" if self.view_state.estimated else "measured ›"
            row.append(Span(f" · {basis}" if row else basis, "muted", action="estimated"))
        return row

    def _shading(self) -> list[Layer]:
        plane = self.plane
        is_lesson = bool(self.scene.lesson)
        label = "hypervolume" if is_lesson else ""
        layers = self._beaten(plane.x[plane.edge], plane.y[plane.edge], "band+background", label)
        if is_lesson and self.expected is not None:
            layers = self._beaten(self.expected[1, :1], self.expected[1, 1:], "area", "") + layers
        return layers + goals.shading(plane.across, self.axes[0], across=True) + goals.shading(plane.up, self.axes[1])

    def _beaten(self, x: Array, y: Array, ink: str, label: str) -> list[Layer]:
        """What some results beat in both outcomes."""
        across, up = self.plane.across, self.plane.up
        losses = np.array([across.losses(x), up.losses(y)])
        losses = losses[:, np.all(self._limit > losses.T, axis=1)]
        spans = (
            zip(results_at(outcome, own), results_at(outcome, limit), strict=True)
            for outcome, own, limit in zip((across, up), losses, self._limit, strict=True)
        )
        return [Area(x_span, y_span, ink, label=label) for x_span, y_span in product(*spans)]

    def _truth(self) -> Array:
        """A lesson's two results at every input, a row each, if they are shown."""
        lesson, plane = self.scene.lesson, self.plane
        if not (lesson and self.view_state.truth):
            return np.empty((0, 2))
        return np.transpose([lesson.function(lesson.on_grid()[0], each.metric) for each in (plane.across, plane.up)])

    def _backdrop(self) -> list[Layer]:
        plane = self.plane
        layers = list[Layer]()
        if not plane.is_feasible[plane.loose_edge].all():
            layers += [Stairs(x, y, "faint", dashed=True) for x, y in plane.stairs(plane.loose_edge)]
        x, y = self._truth().T
        return [*layers, Line(x, y, "truth", "faint", "true")]

    def _trials(self) -> list[Layer]:
        """A layer for each kind. The last are those on the line."""
        plane, state = self.plane, self.plane.state
        is_open = np.array([each is None for each in state.feasibility(plane.trials)])
        is_on_edge = np.isin(np.arange(len(plane.trials)), plane.edge)
        kinds = {"infeasible": ~plane.is_feasible & ~is_open, "unchecked": is_open}
        if state.has_trade_off:
            is_solid = is_on_edge if len(plane.edge) else plane.is_on_front
            kinds["beaten"] = plane.is_feasible & ~plane.is_on_front
            kinds |= {"also front": plane.is_on_front & ~is_solid, "front": is_solid}
        else:
            kinds |= {"feasible": plane.is_feasible & ~is_on_edge, "unbeaten": is_on_edge}
        layers: list[Layer] = []
        for kind, rows in kinds.items():
            ink, few, many = MARKS[kind]
            glyph = many if rows.sum() > MANY else few
            layers.append(Marks(plane.x[rows], plane.y[rows], ink, glyph, kind, arrows=True))
        return layers

    def _error_bars(self) -> list[Layer]:
        """The next trial's two bands, and their ends."""
        if self.expected is None:
            return []
        (left, bottom), (x, y), (right, top) = self.expected
        ends = {"├": (left, y), "┤": (right, y), "┴": (x, bottom), "┬": (x, top)}
        bars = ([left, right], [y, y]), ([x, x], [bottom, top])
        return [
            *(Stairs(xs, ys, "next+background", dashed=True) for xs, ys in bars),
            *(Marks([across], [up], "next", glyph, arrows=True) for glyph, (across, up) in ends.items()),
        ]

    def _leading(self) -> list[Layer]:
        """The two marks that nothing may hide: the next trial, and the one at the cursor."""
        layers: list[Layer] = []
        if self.expected is not None:
            layers += marks.experiments(*self._batch)
            layers.append(Marks(self.expected[1, :1], self.expected[1, 1:], "next", "◎", "next ±2σ"))
        if (row := self.plane.rows.get(self.focus.id)) is not None:
            x, y = self.plane.x[row], self.plane.y[row]
            layers += [Marks([x], [y], "best", "◆"), Tag(x, y, "best", str(self.focus.id))]
        return layers

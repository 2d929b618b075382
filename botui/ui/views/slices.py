"""A slice: the model along one parameter or two, with the others held at the best trial. Model and Map draw one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from botui import sentences
from botui.core import words
from botui.core.arrays import Array, Columns
from botui.core.space import Params, as_columns
from botui.core.state import State
from botui.core.trial import Trial
from botui.ui.draw.chart import Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span, shorten
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState

ACQUISITIONS = {
    "ei": "expected improvement",
    "ucb": "upper confidence bound",
    "pi": "probability of improvement",
    "thompson": "Thompson sample",
}
NEAR = 0.2  # a trial within this distance of the slice, in the unit cube, is drawn in full
MOST_DIMMED = 200  # of the others, the nearest are drawn dimmed; more would bury the curves
NO_MODEL = "The model appears with the first result."


@dataclass(frozen=True)
class Slice:
    scene: Scene
    rulers: list[Ruler]

    @property
    def acquisition_name(self) -> str:
        if not self.scene.chooser.policy.modelled:
            return "distance from earlier trials"
        strategy = self.scene.state.definition.strategy
        kind = strategy.acquisition if strategy else "ei"
        mirrored = kind in ("ucb", "thompson") and self.scene.state.objective.sign > 0
        return f"{ACQUISITIONS[kind]}, of −f" if mirrored else ACQUISITIONS[kind]

    def settings(self, *along: list[Any]) -> Columns:
        """The settings on the slice, for a list of values along each ruler."""
        space, anchor = self.scene.state.space, _anchor(self.scene.state)
        held = {name: space[name].column([value]).repeat(len(along[0])) for name, value in anchor.items()}
        return held | {
            ruler.name: ruler.parameter.column(values) for ruler, values in zip(self.rulers, along, strict=True)
        }

    def scores(self, settings: Columns) -> Array:
        """The acquisition, with a gap where a limit forbids the setting, unless an equality leaves next to nothing."""
        scores = self.scene.chooser.acquisition(settings)
        for limit in self.scene.state.definition.limits:
            holds = limit.holds(settings)
            if "==" not in limit.text or holds.sum() > len(holds) // 4:
                scores = np.where(holds, scores, np.nan)
        return scores

    def results(self, height: Callable[[Sequence[Trial]], Array]) -> list[Layer]:
        """The measured trials, with those far from the slice dimmed and the best one marked."""
        state, features_of = self.scene.state, self.scene.model.features_of
        if not state.done:
            return []
        held = [name not in {ruler.name for ruler in self.rulers} for name in state.space]
        offsets = features_of([trial.params for trial in state.done]) - features_of([_anchor(state)])
        distances = np.linalg.norm(offsets[:, held], axis=1)
        near, nearest = distances <= NEAR, np.argsort(distances)[:MOST_DIMMED]
        dimmed, best = nearest[~near[nearest]], [state.best] if state.best else []
        x, y = self.rulers[0].of(state.done), height(state.done)
        return [
            Marks(x[dimmed], y[dimmed], "muted", "∘", "off the slice"),
            Marks(x[near], y[near], "sample", "●", "samples" if self.scene.lesson else "trials"),
            Marks(self.rulers[0].of(best), height(best), "best", "◆", "best"),
        ]

    def view(self, panels: list[Panel], pointed: Params) -> View:
        """The panels, with a cursor that starts at the next sample and moves by one option at a time."""
        home, stride, start = [0.5, 0.5], [0.01, 0.02], self.scene.upcoming or self.scene.state.best
        for index, ruler in enumerate(self.rulers):
            if start:
                home[index] = float(np.nan_to_num(ruler.axis.share(ruler.of([start]))[0], nan=0.5))
            if ruler.levels:
                stride[index] = 1 / len(ruler.levels)
        remark = ("Cursor", self._reading(pointed)) if pointed else why(self.scene)
        return View(panels, remark, (home[0], home[1]), (stride[0], stride[1]))

    def _reading(self, params: Params) -> str:
        setting = as_columns(self.scene.state.space, [params])
        predicted, score = self.scene.model.predict(setting), self.scene.chooser.acquisition(setting)
        place = words.settings(self.scene.state.space, {ruler.name: params[ruler.name] for ruler in self.rulers})
        figures = f"μ = {words.measure(self.scene.state, predicted.mean[0])}, σ = {words.number(predicted.sd[0])}"
        invitation = " Enter or a click samples here." if self.scene.lesson and not self.scene.chosen else ""
        return f"At {place}: {figures}, {self.acquisition_name} = {words.number(score[0])}.{invitation}"


def rulers(state: State, view_state: ViewState) -> list[Ruler]:
    parameters = list(state.space.items())
    indices = (view_state.across, view_state.up) if view_state.view == "Map" else (view_state.across,)
    return [Ruler(*parameters[index % len(parameters)]) for index in indices]


def under_cursor(state: State, view_state: ViewState) -> Params:
    """The setting that the cursor stands on; empty without a cursor."""
    if not view_state.cursor:
        return {}
    shares = zip(rulers(state, view_state), view_state.cursor, strict=False)
    return _anchor(state) | {ruler.name: ruler.at(np.array([share]))[0] for ruler, share in shares}


def why(scene: Scene) -> tuple[str, str]:
    if not scene.upcoming:
        return "Done", "There is nothing new left to try."
    return "Why here", sentences.why(scene.state, scene.upcoming)


def picker(word: str, ruler: Ruler, which: str) -> Row:
    """An axis's parameter, between arrows that change it."""
    back, forward = f"{which}(-1)", f"{which}(1)"
    name = Span(shorten(ruler.name, 14), "primary", bold=True, action=forward)
    return [Span(f"{word} ‹ ", "muted", action=back), name, Span(" ›", "muted", action=forward)]


def _anchor(state: State) -> Params:
    if state.incumbent:
        return state.incumbent.params
    return {name: Ruler(name, parameter).at(np.array([0.5]))[0] for name, parameter in state.space.items()}

"""A slice: the model along one parameter or two, with the others held at the best trial. Model and Map draw one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from botui.core import words
from botui.core.limits import parse_limit
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.engine import Model
from botui.engine.encoding import Array
from botui.ui.draw.chart import Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span, shorten
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, Sight, View
from botui.ui.views.trials import reason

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
    model: Model
    rulers: list[Ruler]

    @property
    def acquisition_name(self) -> str:
        strategy = self.scene.state.definition.strategy
        kind = strategy.acquisition if strategy else "ei"
        mirrored = kind in ("ucb", "thompson") and self.scene.state.objective.sign > 0
        return f"{ACQUISITIONS[kind]}, of −f" if mirrored else ACQUISITIONS[kind]

    def points(self, *settings: list[Any]) -> Array:
        """The model's points for a list of settings along each ruler."""
        state = self.scene.state
        points = np.repeat(self.model.encoding.encode([_anchor(state)]), len(settings[0]), axis=0)
        for ruler, values in zip(self.rulers, settings, strict=True):
            points[:, list(state.space).index(ruler.name)] = ruler.encode(values)
        return points

    def scores(self, points: Array) -> Array:
        """The acquisition, with a gap where a limit forbids the point, unless an equality leaves next to nothing."""
        state, scores, columns = self.scene.state, self.model.acquisition(points), self.model.encoding.columns(points)
        for text in state.definition.where:
            holds = parse_limit(text, state.space).holds(columns)
            if "==" not in text or holds.sum() > len(holds) // 4:
                scores = np.where(holds, scores, np.nan)
        return scores

    def results(self, height: Callable[[Sequence[Trial]], Array]) -> list[Layer]:
        """The measured trials, with those far from the slice dimmed and the best one marked."""
        state, encode = self.scene.state, self.model.encoding.encode
        if not state.best:
            return []
        held = [name not in {ruler.name for ruler in self.rulers} for name in state.space]
        offsets = encode([trial.params for trial in state.done]) - encode([state.best.params])
        distances = np.linalg.norm(offsets[:, held], axis=1)
        near, nearest = distances <= NEAR, np.argsort(distances)[:MOST_DIMMED]
        dimmed = nearest[~near[nearest]]
        x, y = self.rulers[0].of(state.done), height(state.done)
        return [
            Marks(x[dimmed], y[dimmed], "muted", "∘", "off the slice"),
            Marks(x[near], y[near], "sample", "●", "samples" if self.scene.lesson else "trials"),
            Marks(self.rulers[0].of([state.best]), height([state.best]), "best", "◆", "best"),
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
        point = self.model.encoding.encode([params])
        predicted, score = self.model.predict(point), self.model.acquisition(point)
        place = words.settings(self.scene.state.space, {ruler.name: params[ruler.name] for ruler in self.rulers})
        figures = f"μ = {words.measure(self.scene.state, predicted.mean[0])}, σ = {words.number(predicted.sd[0])}"
        invitation = " Enter or a click samples here." if self.scene.lesson and not self.scene.chosen else ""
        return f"At {place}: {figures}, {self.acquisition_name} = {words.number(score[0])}.{invitation}"


def rulers(state: State, sight: Sight) -> list[Ruler]:
    parameters = list(state.space.items())
    indices = (sight.across, sight.up) if sight.view == "Map" else (sight.across,)
    return [Ruler(*parameters[index % len(parameters)]) for index in indices]


def under_cursor(state: State, sight: Sight) -> Params:
    """The setting that the cursor stands on; empty without a cursor."""
    if not sight.cursor:
        return {}
    shares = zip(rulers(state, sight), sight.cursor, strict=False)
    return _anchor(state) | {ruler.name: ruler.at(np.array([share]))[0] for ruler, share in shares}


def why(scene: Scene) -> tuple[str, str]:
    if not scene.upcoming:
        return "Done", "There is nothing new left to try."
    return "Why here", reason(scene, scene.upcoming)


def picker(word: str, ruler: Ruler, which: str) -> Row:
    """An axis's parameter, between arrows that change it."""
    back, forward = f"turn('{which}', -1)", f"turn('{which}', 1)"
    name = Span(shorten(ruler.name, 14), "primary", bold=True, action=forward)
    return [Span(f"{word} ‹ ", "muted", action=back), name, Span(" ›", "muted", action=forward)]


def _anchor(state: State) -> Params:
    if state.best:
        return state.best.params
    return {name: Ruler(name, parameter).at(np.array([0.5]))[0] for name, parameter in state.space.items()}

"""A slice: the model along one parameter or two, with the others held at one trial. Model and Map draw one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from botui.core import words
from botui.core.arrays import Array, Columns, present
from botui.core.space.settings import Params, ancestors, applicable, as_columns, blanked, in_ranges, key_of
from botui.core.trials import TrialRecord
from botui.study.analysis import OutcomeModel
from botui.ui.draw.axis import Axis, around, spans_decades
from botui.ui.draw.layers import Layer, Marks
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span, picker
from botui.ui.views import goals
from botui.ui.views.ruler import Ruler
from botui.ui.views.scene import Scene, View, ViewState

ACQUISITIONS = {
    "ei": "expected improvement",
    "ucb": "upper confidence bound",
    "pi": "probability of improvement",
    "thompson": "Thompson sample",
}
SIDE_BY_SIDE = 8  # options that a chart can name along its x axis at 80 columns
ALL_SHOWN, SHORTLIST = 20, 10  # a map has up to so many options; and of more, so many
NEAR = 0.2  # a trial within this distance of the slice, in the unit cube, is drawn in full
MAX_DIMMED = 200  # of the others, the nearest are drawn dimmed; more would bury the curves


@dataclass(frozen=True)
class Slice:
    scene: Scene
    view_state: ViewState

    @cached_property
    def model(self) -> OutcomeModel:
        return self.scene.outcome(self.view_state.outcome)

    @cached_property
    def rulers(self) -> list[Ruler]:
        if self.has_forest:
            return self._whole_rulers
        return [self._shortened(ruler) if ruler.names > ALL_SHOWN else ruler for ruler in self._whole_rulers]

    @property
    def has_forest(self) -> bool:
        """Whether the slice is along options that need a line each."""
        return self.view_state.view in ("Next", "Model") and self._whole_rulers[0].names > SIDE_BY_SIDE

    @cached_property
    def _whole_rulers(self) -> list[Ruler]:
        parameters = list(self.scene.state.space.items())
        indices = (self.view_state.across, self.view_state.up)[: self.view_state.axes]
        return [Ruler(*parameters[index % len(parameters)]) for index in indices]

    @cached_property
    def anchor(self) -> TrialRecord | None:
        """The trial that the slice goes through: the wanted one, or else the best to which the rulers apply."""
        upcoming = [self.scene.upcoming] if self.scene.upcoming else []
        order = (upcoming, self._leaders()) if self.view_state.through == "next" else (self._leaders(), upcoming)
        return next((trial for trials in order for trial in trials if not self._lacking(trial)), None)

    @cached_property
    def held(self) -> Params:
        """A value for every parameter, since one may come to apply along the slice: the best trial's that has it."""
        held = dict(self.anchor.params) if self.anchor else {}
        for name, parameter in self.scene.state.space.items():
            if name not in held:
                values = (trial.params[name] for trial in self._leaders() if name in trial.params)
                held[name] = next(values, Ruler(name, parameter).at(np.array([0.5]))[0])
        return held

    @cached_property
    def pointed(self) -> Params:
        """The setting that the cursor stands on; empty without a cursor."""
        if not self.view_state.cursor:
            return {}
        shares = zip(self.rulers, self.view_state.cursor, strict=False)
        return self.held | {ruler.name: ruler.at(np.array([share]))[0] for ruler, share in shares}

    @cached_property
    def line(self) -> tuple[Array, Columns]:
        """Along a single ruler: the places of enough settings to draw a curve through, and those settings."""
        (ruler,) = self.rulers
        lesson = self.scene.lesson
        # A peak may be narrower than the steps of a curve, so the held value is one of them.
        values = ruler.settings(lesson.strategy.grid) if lesson else ruler.settings(160, self.held[ruler.name])
        return ruler.place(values), self.settings(values)

    @property
    def obstacle(self) -> str:
        """Why there is no slice to draw, if there is none."""
        if not self.model.exists:
            which = f" in {self.model.measured.outcome.metric}" if self.scene.model.exists else ""
            return f"The model appears with the first result{which}."
        if self.anchor or not (conditional := [ruler for ruler in self._whole_rulers if ruler.parameter.when]):
            return ""
        rules = ", and ".join(f"{ruler.name} applies when {ruler.parameter.when}" for ruler in conditional)
        return f"{rules}. No result has {'both' if len(conditional) > 1 else 'it'}."

    @property
    def caption(self) -> Row:
        """Where the other parameters are held, for a title."""
        scene, anchor = self.scene, self.anchor
        if not anchor or len(scene.state.space) <= len(self.rulers):
            return []
        name, ink = f"trial {anchor.id}", "text"
        if anchor is scene.upcoming:
            name, ink = scene.next_name, "next"
        elif scene.highlight and anchor is scene.highlight.trial:
            name, ink = "best" if scene.answer.assessment else name, "best"
        return [Span(" through ", "muted", action="through"), Span(name, ink, bold=True, action="through")]

    @property
    def acquisition_name(self) -> str:
        if not self.scene.chooser.policy.modelled:
            return "distance from earlier trials"
        state = self.scene.state
        if not state.objectives:
            return "chance of meeting the requirements"
        if not (state.objective and (strategy := state.definition.strategy)):
            gain = "expected hypervolume improvement" if state.has_trade_off else ACQUISITIONS["ei"]
            gain = f"optimistic {gain}" if self.scene.chooser.is_optimistic else gain
            return f"{gain} × chance" if state.definition.require else gain
        mirrored = strategy.acquisition in ("ucb", "thompson") and state.objective.outcome.sign > 0
        name = ACQUISITIONS[strategy.acquisition]
        return f"{name}, of −f" if mirrored else name

    def settings(self, *along: list[Any]) -> Columns:
        """The settings on the slice, for a list of values along each ruler."""
        return self._varying({ruler.name: values for ruler, values in zip(self.rulers, along, strict=True)})

    def foremost(self, ruler: Ruler) -> list[Any]:
        """All options: those that the charts point to, then the best tried and the most promising others in turn."""
        scene = self.scene
        name = ruler.name
        measured = self.model.measured

        def options(trials: Iterable[TrialRecord | None]) -> list[Any]:
            values = (trial.params[name] for trial in trials if trial and name in trial.params)
            return list(filter(ruler.parameter.allows, values))

        pointed_to = [
            self.anchor,
            scene.upcoming,
            *scene.experiments,
            scene.highlight.trial if scene.highlight else None,
        ]
        by_result = (measured.trials[row] for row in np.lexsort([measured.losses, ~measured.is_feasible]))
        tried = dict.fromkeys(options([*by_result, *scene.state.trials.values()]))
        untried = [option for option in ruler.levels if option not in tried]
        promising = []
        if untried and self.model.exists:  # of those that score alike, as all do without descriptors, one says enough
            scores = scene.chooser.acquisition(self._varying({name: untried}))
            promising = [untried[row] for row in np.unique(-scores, return_index=True)[1]]
        in_turn = sorted([*enumerate(tried), *enumerate(promising)], key=lambda pair: pair[0])
        return list(dict.fromkeys([*options(pointed_to), *(option for _, option in in_turn), *untried]))

    def scale(self, band: ArrayLike, drawn: Array) -> Axis:
        """It holds the `drawn` results. Carried back through the warp, a band can be vast, and may leave it."""
        results, outcome = self.model.measured.results, self.model.measured.outcome
        reach = around(results, log=spans_decades(results, outcome.sign), margin=0.5)
        also = [*self.scene.expected(outcome.metric), *goals.in_view(outcome, results, reach)]
        return around(drawn, np.clip(band, reach.low, reach.high), also, log=reach.log)

    def scores(self, settings: Columns) -> Array:
        """The acquisition, with gaps where the search may not go.

        That is where a limit forbids it, unless an equality leaves next to nothing, and at trials that it passed over.
        """
        scores = self.scene.chooser.acquisition(settings)
        for limit in self.scene.state.definition.constraints:
            holds = limit.holds(settings)
            if "==" not in limit.text or holds.sum() > len(holds) // 4:
                scores = np.where(holds, scores, np.nan)
        scores[self._passed_over(settings, scores)] = np.nan
        return scores

    def results(self, height: Callable[[Sequence[TrialRecord]], Array]) -> list[Layer]:
        """The measured trials, with those far from the slice dimmed and the best one marked."""
        scene = self.scene
        names = [ruler.name for ruler in self.rulers]
        if not (done := [trial for trial in self.model.measured.trials if all(name in trial.params for name in names)]):
            return []
        feet = [self.held | {name: trial.params[name] for name in names} for trial in done]  # of each, on the slice
        offsets = scene.model.features_of([trial.params for trial in done]) - scene.model.features_of(feet)
        distances = np.linalg.norm(offsets, axis=1)
        near = distances <= NEAR
        nearest = np.argsort(distances)[:MAX_DIMMED]
        dimmed = nearest[~near[nearest]]
        best, label = ([scene.highlight.trial], scene.highlight.name) if scene.highlight else ([], "")
        if scene.lesson and scene.state.has_trade_off:
            best, label = scene.state.front, "front"
        x, y = self.rulers[0].of(done), height(done)
        return [
            Marks(x[dimmed], y[dimmed], "muted", "∘", "off the slice"),
            Marks(x[near], y[near], "sample", "●", "samples" if scene.lesson else "trials"),
            Marks(self.rulers[0].of(best), height(best), "best", "◆", label),
        ]

    def view(self, panels: list[Panel]) -> View:
        """The panels, with a cursor that starts where the slice is held and moves by one option at a time."""
        home, stride = [0.5, 0.5], [0.01, 0.02]
        for index, ruler in enumerate(self.rulers):
            home[index] = float(np.nan_to_num(ruler.axis.share(ruler.place([self.held[ruler.name]]))[0], nan=0.5))
            if ruler.levels:
                stride[index] = 1 / len(ruler.levels)
        remark = ("Cursor", self._reading()) if self.pointed else self.remark
        return View(panels, remark, (home[0], home[1]), (stride[0], stride[1]))

    @property
    def remark(self) -> tuple[str, str]:
        return self._detour() or self.scene.why

    def _varying(self, along: dict[str, list[Any]]) -> Columns:
        space = self.scene.state.space
        count = len(next(iter(along.values())))
        columns = {name: space[name].column([self.held[name]]).repeat(count) for name in space}
        return blanked(space, columns | {name: space[name].column(values) for name, values in along.items()})

    def _shortened(self, ruler: Ruler) -> Ruler:
        """With its foremost options, from the best mean on the slice to the worst."""
        shown = self.foremost(ruler)[:SHORTLIST]
        if self.model.exists:
            means = self.model.predict(self._varying({ruler.name: shown})).mean
            shown = [shown[row] for row in np.argsort(self.model.measured.outcome.losses(means), kind="stable")]
        return replace(ruler, only=tuple(shown))

    def _leaders(self) -> Iterator[TrialRecord]:
        """The feasible results within the present ranges: the wanted one, and then by their first objective."""
        state = self.scene.state

        def ranked() -> Iterator[TrialRecord]:
            yield from [self._best] if self._best else []
            trials = state.eligible
            yield from (trials[row] for row in state.losses(trials)[:, :1].sum(axis=1).argsort(kind="stable"))

        return (trial for trial in ranked() if in_ranges(state.space, trial.params))

    @property
    def _best(self) -> TrialRecord | None:
        """With a trade-off, that is for the user to say, by selecting a trial."""
        state = self.scene.state
        selected = self.view_state.selected
        answer = self.scene.highlight
        if state.has_trade_off and selected in state.trials:
            return state.trials[selected]
        return answer.trial if answer else None

    def _lacking(self, trial: TrialRecord) -> list[Ruler]:
        """The rulers that do not apply to a trial, and that the other ruler cannot bring to apply."""
        space = self.scene.state.space
        names = {ruler.name for ruler in self._whole_rulers}
        absent = (each for each in self._whole_rulers if each.name not in trial.params)
        return [each for each in absent if not names & ancestors(space, each.name)]

    def _detour(self) -> tuple[str, str] | None:
        """Why the slice does not go through the wanted trial, if a condition is why."""
        scene = self.scene
        wanted = scene.upcoming if self.view_state.through == "next" else self._best
        if not (self.anchor and wanted and (lacking := self._lacking(wanted))):
            return None
        rule = f"{lacking[0].name} applies when {lacking[0].parameter.when}"
        place = "the next point" if self.anchor is scene.upcoming else f"trial {self.anchor.id}, the best that has it"
        return "Another slice", f"{rule}, so not at the {self.view_state.through} point. This goes through {place}."

    def _passed_over(self, settings: Columns, scores: Array) -> list[int]:
        """The rows that outscore the next point, and lost to it only because they have been tried."""
        scene = self.scene
        if scene.lesson or not scene.upcoming or scene.upcoming.id in scene.chooser.state.trials:
            return []  # a lesson shows its formula whole, and a model that holds the next point did not choose it
        chosen = scene.chooser.acquisition(as_columns(scene.state.space, [scene.upcoming.params]))[0]
        tried = scene.chooser.state.tally.keys() - {key_of(scene.upcoming.params)}
        given = {name: present(column) for name, column in settings.items()}
        return [
            row
            for row in np.flatnonzero(scores > chosen).tolist()
            if key_of({name: settings[name][row] for name in scene.state.space if given[name][row]}) in tried
        ]

    def _reading(self) -> str:
        scene, space = self.scene, self.scene.state.space
        params = applicable(space, self.pointed)
        setting = as_columns(space, [params])
        score = scene.chooser.acquisition(setting)
        unmoved = set(self.anchor.params if self.anchor else space) - {ruler.name for ruler in self.rulers}
        place = words.settings(space, {name: value for name, value in params.items() if name not in unmoved})
        shown = [scene.model.of(metric) for metric in scene.state.outcomes] if scene.lesson else [self.model]
        figures = "; ".join(_belief(scene, each, setting) for each in shown)
        invitation = " Enter or a click samples here." if scene.lesson and not scene.chosen else ""
        return f"At {place}: {figures}, {self.acquisition_name} = {words.number(score[0])}.{invitation}"


def _belief(scene: Scene, model: OutcomeModel, setting: Columns) -> str:
    predicted = model.predict(setting)
    name = f"{model.measured.outcome.metric} has " if len(scene.state.outcomes) > 1 else ""
    return f"{name}μ = {words.amount(model.measured, predicted.mean[0])}, σ = {words.number(predicted.sd[0])}"


def axis_picker(word: str, ruler: Ruler, action: str) -> Row:
    label = " ".join(filter(None, [word, ruler.share_shown]))
    return [Span(f"{label} ", "muted", action=f"{action}(-1)"), *picker(ruler.name, action + "({})")]

"""Builds Overview from its parts, and keeps from frame to frame those that have not changed."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from botui.core import words
from botui.core.space.settings import Params, as_columns
from botui.report import sentences, summary
from botui.study.analysis import RangeHint, range_hints
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Glyphs, Notice, Row, Span, TextLines, shorten
from botui.ui.terminal import spelled_out
from botui.ui.views.overview.answer import MAX_NAME_WIDTH, answer_card, progress_figure, progress_panel
from botui.ui.views.overview.dashboard import Dashboard, LastSize
from botui.ui.views.overview.ending import can_change, ending_of, offer
from botui.ui.views.overview.grid import ParameterGrid, ParameterPanel
from botui.ui.views.overview.importances import ImportanceTracker
from botui.ui.views.overview.profiler import Profile, Profiler
from botui.ui.views.related import related_panel
from botui.ui.views.shared.marks import STATE_INKS
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import Remark, View
from botui.ui.views.trials import latest_output

MAX_METRIC_WIDTH = 16  # cells of the outcome's name in the line over the panels
PRINTED_TOP_HEIGHT = 18  # lines that a printout has for the ending, the answer and the progress
PRINTED_PER_ROW, PRINTED_ROW_HEIGHT = 3, 6  # the parameters in a printout's row, and the lines that it has


class _SceneParts:
    """The parts of Overview that depend only on the scene and on the outcome on show."""

    def __init__(self, scene: Scene, outcome: int) -> None:
        self.scene, self.outcome = scene, outcome
        self.model = scene.outcome_model(outcome)
        self.metric = self.model.measurements.outcome.metric
        has_profile = scene.highlight and scene.answer.model.of(self.metric).exists
        self.hints: dict[str, RangeHint] = {}
        for metric in scene.state.outcomes:
            if scene.model.of(metric).exists:
                self.hints |= range_hints(scene.answer, metric)
        self.profiler = Profiler(scene, outcome) if has_profile else None
        self.card = answer_card(scene, self.hints)
        self.ending = ending_of(scene)
        self.progress = progress_figure(scene, outcome)

    @cached_property
    def model_verdict(self) -> str:
        """The sentence on how far to trust the panels."""
        return sentences.model_verdict(self.scene.answer.model.of(self.metric).validation, brief=True)


class OverviewMemo:
    """What Overview keeps from one frame to the next, so that a key or a tick of the clock redoes little."""

    def __init__(self) -> None:
        self.parts: _SceneParts | None = None
        self.importances = ImportanceTracker()
        self.last_size = LastSize()
        self.profile: Profile | None = None
        self.drawn: dict[tuple[str, int, int, Glyphs], list[Row]] = {}  # the rows of that profile's charts


def overview_view(scene: Scene, view_state: ViewState, memo: OverviewMemo | None = None) -> View:
    """Build the Overview. Its setting, which Enter tries, is the answer's with any values that the user has moved."""
    memo = memo or OverviewMemo()
    parts = memo.parts
    if not (parts and parts.scene is scene and parts.outcome == view_state.outcome):
        parts = memo.parts = _SceneParts(scene, view_state.outcome)
    below: ParameterGrid | Panel
    if profiler := parts.profiler:
        memo.importances.update(parts.model, scene.is_live)
        profile = profiler.profile(dict(view_state.what_if))
        if profile is not memo.profile:
            memo.profile, memo.drawn = profile, {}
        below = _parameter_grid(parts, profiler, profile, view_state, memo)
        names = [panel.axis.name for panel in below.panels]
        view = View(
            [],
            _remark(parts, profile, view_state.chosen_parameter, memo.importances),
            setting=profile.setting,
            dials={name: profiler.dials[name] for name in names},
            awaited=memo.importances.awaited,
        )
    else:
        below = _why_no_panels(parts, view_state)
        view = View([], Remark())

    dashboard = Dashboard(
        ending=parts.ending,
        answer=Panel(parts.card.title, parts.card),
        card=parts.card,
        progress=progress_panel(scene, parts.metric, parts.progress),
        below=below,
        related=related_panel(scene, view_state) if scene.state.related else None,
        is_exploring=bool(view_state.panel_order),
        last_size=memo.last_size,
    )
    if size := memo.last_size.value:
        dashboard.draw_ahead(*size)
    printed = replace(dashboard, ending=parts.ending and replace(parts.ending, offers=[]))
    if isinstance(below, ParameterGrid):
        printed = replace(printed, below=replace(below, offers=[]))
    printed_lines = PRINTED_TOP_HEIGHT + PRINTED_ROW_HEIGHT * math.ceil(len(scene.state.space) / PRINTED_PER_ROW)
    return replace(
        view,
        panels=[Panel([], dashboard, has_box=False)],
        printed_panels=[Panel([], printed, lines=printed_lines, has_box=False)],
        has_sidebar=False,
        memo=memo,
    )


def _parameter_grid(
    parts: _SceneParts, profiler: Profiler, profile: Profile, view_state: ViewState, memo: OverviewMemo
) -> ParameterGrid:
    """The grid of every parameter's panel, the most important first, or in the order that the view state holds."""
    space, effects = profiler.space, memo.importances.effects
    names = [name for name in dict.fromkeys([*view_state.panel_order, *memo.importances.order]) if name in space]
    panels = []
    for name in names:
        value = words.parameter_value(space, name, profile.setting[name]) if name in profile.setting else ""
        importance = sentences.importance_percent(effects[name], brief=True) if name in effects else ""
        shown = Span(value, "next" if name in profile.moved else "best", bold=name in profile.moved)
        panels.append(ParameterPanel(profiler.axes[name], profile.charts.get(name), shown, importance))
    chosen = names.index(view_state.chosen_parameter) if view_state.chosen_parameter in names else 0
    up_down, left_right = (Span(spelled_out(keys), "primary") for keys in ("↑↓", "←→"))
    offers = [up_down, Span(" choose  ", "muted"), left_right, Span(" move ", "muted")]
    if profile.moved:
        offers = offer("esc", "Back", "to_present")
        if can_change(parts.scene):
            offers = [*offer("enter", "Try this", "try_setting"), Span(" "), *offers]
    return ParameterGrid(panels, chosen, profile.y, *_heading(parts, profiler, profile), offers, memo.drawn)


def _heading(parts: _SceneParts, profiler: Profiler, profile: Profile) -> tuple[Row, Row]:
    """The line over the panels in two parts: what they show, or what a moved setting would give beside the answer."""
    scene, estimate = parts.scene, profile.estimate
    outcome = scene.outcome_picker(parts.outcome) or [Span(shorten(parts.metric, MAX_METRIC_WIDTH))]
    answer = Span("◆", "best")
    if not profile.moved:
        return [Span(" What if  ", bold=True), *outcome], [Span(", with the others held at ", "muted"), answer]
    mean, low, high, _ = words.estimate(estimate.mean, estimate.low, estimate.high)
    breaks_limit = scene.state.definition.violated_constraints(profile.setting)
    change = sentences.predicted_change(parts.model.measurements.outcome, estimate, profiler.at_answer)
    return [
        Span(" What if  ", "next", bold=True),
        Span("breaks a limit  " if breaks_limit else "", "failed", bold=True),
        *outcome,
        Span(f" about {mean}", "next", bold=True),
        Span(f" ({low} to {high})", "muted"),
    ], [Span(f"  {change} "), answer]


def _remark(parts: _SceneParts, profile: Profile, chosen: str, importances: ImportanceTracker) -> Remark:
    """The sentence under the panels: on the moved setting, or on the chosen parameter, or else on the model."""
    state = parts.scene.state
    if profile.moved:
        limits = state.definition.violated_constraints(profile.setting)
        notes = [f"It breaks the limit {limit!r}." for limit in limits[:1]] + _other_outcomes(parts, profile.setting)
        if can_change(parts.scene):
            notes.append("Enter tries it, and Escape returns to ◆.")
        return Remark("What if", " ".join([f"{words.assignments(state.space, profile.moved)}.", *notes]))
    if chosen not in state.space:
        return Remark("Trust", parts.model_verdict)
    notes = []
    if chosen in profile.setting:
        notes.append(f"It is {words.parameter_value(state.space, chosen, profile.setting[chosen])} at ◆.")
    if effect := importances.effects.get(chosen):
        notes.append(f"It accounts for {sentences.importance_percent(effect)} of the variance over the whole ranges.")
    if hint := parts.hints.get(chosen):
        notes.append(f"{sentences.range_note(hint).capitalize()}.")
    return Remark(shorten(chosen, MAX_NAME_WIDTH), " ".join(notes))


def _other_outcomes(parts: _SceneParts, setting: Params) -> list[str]:
    """Sentences on what a setting would give in the outcomes that are not on show, and on its requirements."""
    model = parts.scene.answer.model
    if len(model.state.outcomes) == 1 and not model.state.definition.require:
        return []
    estimates = {metric: each for metric, each in model.estimates(setting).items() if metric != parts.metric}
    others = ", ".join(f"{metric} {sentences.about_estimate(estimate)}" for metric, estimate in estimates.items())
    notes = [f"Also {others}."] if others else []
    chances = model.feasibility_chance(as_columns(model.state.space, [setting]))
    if model.state.definition.require and chances is not None and np.isfinite(chances[0]):
        notes.append(f"Its chance of meeting the requirements is {sentences.chance_as_percent(float(chances[0]))}.")
    return notes


def _why_no_panels(parts: _SceneParts, view_state: ViewState) -> Panel:
    """What stands in for the parameters' panels: the latest failure with its output, a running trial's, or a notice."""
    scene, state = parts.scene, parts.scene.state
    selected = [state.trials[view_state.selected]] if view_state.selected in state.trials else []
    if shown := selected or state.failed[-1:] or scene.running[-1:]:
        trial = shown[0]
        status = words.result_or_state(parts.model.measurements, trial, scene.is_live)
        title = [Span(f"Trial {trial.id}", bold=True), Span(f" · {status}", STATE_INKS[trial.state])]
        reason = [Span(trial.reason, STATE_INKS[trial.state])] if trial.reason else []
        setting = Span(summary.text_to_copy(state, trial, scene.path), "best")
        return Panel(title, TextLines((*reason, setting), latest_output(scene, trial)))
    text = "Each parameter gets a panel here once there is an answer."
    if scene.highlight:
        text = f"The panels appear with the first result in {parts.metric}."
    elif can_change(scene) and not (state.trials or scene.is_live):
        text += " Space runs the first trial." if state.command else " Space gives the first setting to try."
    if state.related and not state.done:
        text += " The first trials go where the related studies did best."
    return Panel([Span("What if", bold=True)], Notice(text), scene.outcome_picker(parts.outcome))

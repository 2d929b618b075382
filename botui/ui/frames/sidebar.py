"""The sidebar: a study's statistics and its best and next trials, or a lesson's statistics and controls.

`sections` works out the content, with the rest of a frame. `draw` fits it into a box once the height is known.
"""

from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, TypeAlias

import numpy as np
from rich.cells import cell_len

from botui.core import words
from botui.core.goals import MAX_OBJECTIVES
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.core.trials import TrialRecord
from botui.engine.acquire.classic import ACQUISITIONS
from botui.lessons import Lesson
from botui.report import sentences
from botui.study.analysis import hypervolume_history
from botui.study.running import estimated_seconds_left, is_overtime, seconds_until_deadline, share_spent, trial_total
from botui.ui.draw.text import Row, Span, box_edge, box_sides, left_and_right, picker, progress_bar, shorten, wrap
from botui.ui.frames import controls
from botui.ui.views.shared.marks import STATE_INKS
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import View

Activity: TypeAlias = Literal["idle", "running", "paused"]  # what a study's runner is doing; "idle" if none is live

WIDTH = 28  # cells, with the box; app.tcss has the same number
INNER_WIDTH = WIDTH - 4  # cells inside the box and its margins
MIN_LABEL_WIDTH = 9  # cells that a label keeps when it gives way to a long value
TRACK_WIDTH = INNER_WIDTH - 9  # cells of a slider's track, between its symbol and its value
MAX_PENDING = 8  # pending trials that are listed
MIN_LIST_ROWS = 2  # rows that a list keeps when it is cut short, including its "…"
GAP_BELOW_FROM = 28  # the height in lines from which each section ends with a blank row
GAP_ABOVE_FROM = 44  # the height in lines from which each section also starts with one


@dataclass(frozen=True)
class Section:
    """One titled part of the sidebar."""

    title: str
    rows: list[Row]
    brief: dict[str, str] = field(default_factory=dict)  # the values, by label, that stay when the sidebar is folded
    is_list: bool = False  # whether the section may be cut short on a low screen


def sections(scene: Scene, view_state: ViewState, view: View, activity: Activity, now: float) -> list[Section]:
    """The sidebar's sections, from the top. `now` is the Unix time, for the clocks of running trials."""
    if scene.lesson and (strategy := scene.state.definition.strategy):
        return [
            _lesson_statistics(scene, scene.lesson, view_state),
            _model_controls(scene.lesson, strategy, view_state),
            _function_controls(scene.lesson, view_state),
        ]
    has_pending = scene.state.pending or activity == "running"
    candidates = (
        _study_statistics(scene, activity),
        _pending_section(scene, activity != "idle", now) if has_pending else None,
        _best_or_focused_section(scene, view),
        _next_section(scene, view),
    )
    return [section for section in candidates if section]


# Drawing


def draw(sections: list[Section], buttons: list[tuple[str, str]], height: int) -> list[Row]:
    """The sections in one box of this height. The buttons, each a label and an action, go at its foot if they fit."""
    blank = box_sides([], WIDTH)
    above = [blank] if height >= GAP_ABOVE_FROM else []
    below = [blank] if height >= GAP_BELOW_FROM else []
    room = height - 1 - len(sections) * (1 + len(above) + len(below))
    rows: list[Row] = []
    for section in _shorten_lists(sections, room):
        rows.append(box_edge("├┤" if rows else "╭╮", [Span(section.title, bold=True)], [], WIDTH))
        rows += above + [box_sides(row, WIDTH) for row in section.rows] + below
    compact = [box_sides(row, WIDTH) for row in _button_rows(buttons)]
    spaced = [line for row in compact for line in (blank, row)]
    foot = next((layout for layout in (spaced, compact) if len(rows) + len(layout) < height), [])
    rows += [blank] * height
    return [*rows[: height - 1 - len(foot)], *foot, box_edge("╰╯", [], [], WIDTH)]


def _shorten_lists(sections: list[Section], room: int) -> list[Section]:
    """The sections with their longest lists cut to fit this many rows in all, so that the last is not pushed out."""
    lengths = [len(section.rows) for section in sections if section.is_list]
    room -= sum(len(section.rows) for section in sections if not section.is_list)
    limit = max([*lengths, MIN_LIST_ROWS])
    while limit > MIN_LIST_ROWS and sum(min(limit, length) for length in lengths) > room:
        limit -= 1
    return [
        replace(section, rows=[*section.rows[: limit - 1], [Span("…", "muted")]])
        if section.is_list and len(section.rows) > limit
        else section
        for section in sections
    ]


def _button_rows(buttons: list[tuple[str, str]]) -> list[Row]:
    """Buttons, each given as a label and an action, laid out two to a row."""
    width = (INNER_WIDTH - 2) // 2
    spans = [Span(label.center(width), "text", "surface", action=action) for label, action in buttons]
    pairs = (spans[first : first + 2] for first in range(0, len(spans), 2))
    return [[pair[0], Span("  "), pair[1]] if len(pair) == 2 else pair for pair in pairs]


def _labelled(label: str, value: str, ink: str = "text") -> Row:
    """A row with a label at the left and a bold value at the right. If they do not fit, the label gives way first."""
    value = shorten(value, INNER_WIDTH - 1 - min(len(label), MIN_LABEL_WIDTH))
    label = shorten(label, INNER_WIDTH - 1 - cell_len(value))
    return left_and_right([Span(label, "muted")], [Span(" " + value, ink, bold=True)], INNER_WIDTH)


def _right_aligned(span: Span) -> Row:
    """A row of the sidebar with only this span, at its right."""
    return left_and_right([], [span], INNER_WIDTH)


# A study's sections


def _study_statistics(scene: Scene, activity: Activity) -> Section:
    """The section on how far a study has come: its trials, its budget, and how it does by its goals."""
    state = scene.state
    total = trial_total(state)
    trials = str(state.ended_count) if total is None else f"{state.ended_count} of {total}"
    goal_rows, goal_brief = _goal_statistics(scene)
    rows = [_labelled("Trials", trials)]
    brief = {"Trials": trials, **goal_brief}
    if (share := share_spent(state, live=activity != "idle")) is not None:
        rows.append(progress_bar(share, INNER_WIDTH, "primary"))
    if (seconds := _seconds_left(state, activity)) is not None:
        brief["Left"] = "none" if is_overtime(state) else words.timer(seconds)
        rows.append(_labelled("Time left", brief["Left"]))
    if state.stopped_early:
        brief["Stopped"] = str(len(state.stopped_early))
        rows.append(_labelled("Stopped early", brief["Stopped"], STATE_INKS["stopped"]))
    if state.failed:
        rows.append(_labelled("Failed", str(len(state.failed)), "failed"))
    return Section("Statistics", rows + goal_rows, brief)


def _seconds_left(state: State, activity: Activity) -> float | None:
    """How long a run is expected to go on, or while it is paused, how far off its deadline is. None if unknown."""
    if activity == "running":
        return estimated_seconds_left(state)
    return seconds_until_deadline(state) if activity == "paused" else None


def _goal_statistics(scene: Scene) -> tuple[list[Row], dict[str, str]]:
    """The feasible count and the front's size or the best result: as rows, and by label for the folded sidebar."""
    state = scene.state
    rows = []
    brief = {}
    if state.definition.require:
        brief["Feasible"] = str(len(state.feasible)) if state.feasible else "none yet"
        rows.append(_labelled("Feasible", brief["Feasible"], "text" if state.feasible else "failed"))
    if state.has_trade_off:
        estimated_size = len(scene.model.denoised.front)
        size = len(state.front) if state.noisy else estimated_size  # exact repeats count once
        brief["Front"] = str(size)
        rows.append(_labelled("On the front", brief["Front"], "primary"))
        if estimated_size != size:
            rows.append(_right_aligned(Span(f"{estimated_size} by the estimates", "muted")))
    elif objective := state.objective:
        best, metric = scene.answer.assessment, objective.outcome.metric
        heading, result, notes = sentences.headline(objective, best) if best else ("Best", "–", [])
        brief = {heading: result, **brief}
        rows.append(_labelled(metric if best and best.estimate else f"Best {metric}", result, "best"))
        rows += [_right_aligned(Span(line, "muted")) for note in notes for line in wrap(note, INNER_WIDTH)]
    return rows, brief


def _pending_section(scene: Scene, is_live: bool, now: float) -> Section:
    """The list of pending trials, each with its running time, its latest step, or a word on why it has neither."""
    pending = scene.state.pending
    latest_steps = {trial.id: trial.steps[-1] for trial in scene.trials_in_progress() if trial.steps}
    rows = []
    for trial in pending[:MAX_PENDING]:
        if trial.id in latest_steps and not trial.runner:
            status = f"step {latest_steps[trial.id]:,}"
        elif is_live and trial.started and not scene.next_in_history:
            status = words.timer(now - trial.started)
        else:
            status = "interrupted" if trial.runner else "waiting"
        row = _labelled(f"Trial {trial.id}", status, "next")
        rows.append([span._replace(action=f"select({trial.id})") for span in row])
    if len(pending) > MAX_PENDING:
        rows.append([Span(f"and {len(pending) - MAX_PENDING} more", "muted")])
    return Section("Running" if is_live else "Pending", rows, is_list=True)


def _best_or_focused_section(scene: Scene, view: View) -> Section | None:
    """The settings of the trial that the view's cursor is on, or else of the highlighted trial, if there is one."""
    state, highlight, cursor = scene.state, scene.highlight, view.trial_cursor
    if cursor and not (highlight and highlight.trial.id == cursor.focus):
        trial = state.trials[cursor.focus]
        ink = "best" if trial.state == "done" else STATE_INKS[trial.state]
        return Section(f"Trial {trial.id}", _setting_rows(state, trial, ink), is_list=True)
    if not highlight:
        return None
    trial = highlight.trial
    results = [] if cursor or len(state.outcomes) == 1 else _result_rows(state, trial)
    title = f"{highlight.name.capitalize()} · {'row' if scene.batch else 'trial'} {trial.id}"
    return Section(title, results + _setting_rows(state, trial, "best"), is_list=True)


def _next_section(scene: Scene, view: View) -> Section | None:
    """The settings of the next trial, unless there is none or the view's cursor shows it already."""
    trial = scene.next_trial
    if not trial or (view.trial_cursor and view.trial_cursor.focus == trial.id):
        return None
    title = f"Trial {trial.id}" if scene.awaited_trial else "Next"
    if len(scene.experiments) > 1:
        title += f" {scene.picked + 1} of {len(scene.experiments)}"
    elif scene.repeated_label:
        title += f" · repeats {scene.repeated_label}"
    return Section(title, _setting_rows(scene.state, trial, "next"), is_list=True)


def _setting_rows(state: State, trial: TrialRecord, ink: str) -> list[Row]:
    """Rows with a trial's parameters and their values. A value that would be cut beside its name goes under it."""
    rows = []
    for name, value in trial.params.items():
        text = words.parameter_value(state.space, name, value)
        if cell_len(text) < INNER_WIDTH - min(len(name), MIN_LABEL_WIDTH):
            rows.append(_labelled(name, text, ink))
        else:
            rows.append([Span(shorten(name, INNER_WIDTH), "muted")])
            rows.append(_right_aligned(Span(shorten(text, INNER_WIDTH), ink, bold=True)))
    return rows


def _result_rows(state: State, trial: TrialRecord) -> list[Row]:
    """Rows with a trial's results, those that miss a requirement first, and few enough to leave its settings room."""
    missed = {requirement.metric for requirement in state.missed_requirements(trial)}
    metrics = sorted(state.outcomes, key=lambda metric: metric not in missed)[:MAX_OBJECTIVES]
    return [
        _labelled(
            metric, words.result_or_state(state.measurements(metric), trial), "failed" if metric in missed else "text"
        )
        for metric in metrics
    ]


# A lesson's sections


def _lesson_statistics(scene: Scene, lesson: Lesson, view_state: ViewState) -> Section:
    """The section with a lesson's count of samples, its best sample or its front, and its next sample."""
    state, objective = scene.state, scene.state.objective
    samples = str(state.ended_count)
    next_input = _format_input(list(scene.next_trial.params.values())) if scene.next_trial else "–"
    rows = [_labelled("Samples", samples)]
    if state.failed:
        rows.append(_labelled("Failed", str(len(state.failed)), "failed"))
    if not objective:  # the lesson has two objectives
        front_size = str(len(state.front))
        rows += [
            _labelled("On the front", front_size, "best"),
            _labelled("Hypervolume", _format_decimal(hypervolume_history(state).volumes.max(initial=0)), "best"),
            _labelled("Next sample", next_input, "next"),
        ]
        return Section("Statistics", rows, {"Samples": samples, "Front": front_size, "Next": next_input})

    names, metric = ", ".join(state.space), objective.outcome.metric
    best_input = _format_input(list(state.best.params.values())) if state.best else "–"
    best_result = _format_decimal(state.best.metrics[metric]) if state.best else "–"
    rows += [
        _labelled(f"Best {names}", best_input),
        _labelled(f"Best {scene.metric_label(metric)}", best_result, "best"),
        _labelled("Next sample", next_input, "next"),
    ]
    if view_state.shows_truth:
        grid, values = lesson.on_grid()
        optimum = int(np.nanargmin(objective.outcome.losses(values)))
        rows += [
            _labelled(f"True {lesson.direction[:3]}imum", _format_decimal(values[optimum]), "truth"),
            _labelled(f"  at {names}", _format_input([column[optimum] for column in grid.values()]), "truth"),
        ]
    return Section("Statistics", rows, {"Samples": samples, "Best": best_result, "Next": next_input})


def _format_decimal(value: float) -> str:
    """A number with three decimal places, unless it is too large or too small to read well so."""
    return f"{value:.3f}" if 0.01 <= abs(value) < 1000 or value == 0 else words.number(value)


def _format_input(coordinates: list[float]) -> str:
    """A lesson's input as text. One with several coordinates has fewer decimal places, so that it fits."""
    if len(coordinates) == 1:
        return _format_decimal(coordinates[0])
    return ", ".join(f"{value:.2f}" for value in coordinates)


def _model_controls(lesson: Lesson, strategy: Strategy, view_state: ViewState) -> Section:
    """The section that sets a lesson's length scale, exploration, acquisition function and kernel."""
    rows = []
    brief = {}
    for name, slider in controls.sliders(lesson).items():
        if name not in ("length_scale", controls.exploration_field(strategy)):
            continue
        value = getattr(strategy, name)
        has_effect = name == "length_scale" or name == ACQUISITIONS[strategy.acquisition].exploration
        rows.append(_slider_row(name, slider, value, has_effect))
        if has_effect:
            brief[slider.symbol] = words.number(value, 3)
    if lesson.second_formula:
        acquisition = "EHVI"
        rows.append(_labelled("Acquisition", acquisition))
    else:
        acquisition = controls.ACQUISITION_LABELS[strategy.acquisition]
        radios = [
            _radio_button(label.ljust(6), name == strategy.acquisition, f"set_acquisition('{name}')")
            for name, label in controls.ACQUISITION_LABELS.items()
        ]
        rows += [left + right for left, right in zip_longest(radios[::2], radios[1::2], fillvalue=Row())]
    rows.append(_picker_row("Kernel", controls.KERNEL_LABELS[strategy.kernel], "next_kernel"))
    fit_button = Span(" Fit ℓ ", "text", "surface", action="fit_length_scale")
    rows.append(left_and_right(_checkbox("Draws", view_state.shows_draws, "toggle_draws"), [fit_button], INNER_WIDTH))
    return Section("Model", rows, brief | {"": acquisition})


def _function_controls(lesson: Lesson, view_state: ViewState) -> Section:
    """The section that chooses the lesson and shows or hides its true function, over what the lesson teaches."""
    rows = [
        _picker_row("Lesson", lesson.name, "next_lesson"),
        _checkbox("True function", view_state.shows_truth, "toggle_truth"),
        *([Span(line, "muted")] for line in wrap(lesson.moral or lesson.formula, INNER_WIDTH)[:3]),
    ]
    return Section("Function", rows)


def _slider_row(name: str, slider: controls.Slider, value: float, has_effect: bool) -> Row:
    """The slider for the strategy's field of this name, which is faint if it has no effect. A click on it sets it."""
    knob = round(slider.share_of(value) * (TRACK_WIDTH - 1))
    ink = "primary" if has_effect else "faint"
    cells = [("━", ink)] * knob + [("●", ink)] + [("─", "line")] * (TRACK_WIDTH - 1 - knob)
    track = [
        Span(glyph, cell_ink, action=f"slide('{name}', {index / (TRACK_WIDTH - 1)})")
        for index, (glyph, cell_ink) in enumerate(cells)
    ]
    number = Span(words.number(value, 3), "text" if has_effect else "faint", bold=True)
    return left_and_right([Span(slider.symbol + "  ", "muted"), *track], [number], INNER_WIDTH)


def _checkbox(label: str, is_on: bool, action: str) -> Row:
    """A labelled [x] or [ ] that runs the action when it is clicked."""
    return _switch("[x]" if is_on else "[ ]", label, is_on, action)


def _radio_button(label: str, is_on: bool, action: str) -> Row:
    """A labelled (•) or ( ) that runs the action when it is clicked."""
    return _switch("(•)" if is_on else "( )", label, is_on, action)


def _switch(mark: str, label: str, is_on: bool, action: str) -> Row:
    """A mark and its label, which are dim while the switch is off. A click on either runs the action."""
    return [
        Span(mark, "primary" if is_on else "faint", action=action),
        Span(f" {label}", "text" if is_on else "muted", action=action),
    ]


def _picker_row(label: str, value: str, action: str) -> Row:
    """A row with a label, and a value between arrows that run the action with −1 or 1."""
    return left_and_right([Span(label, "muted")], picker(value, action + "({})", ink="text"), INNER_WIDTH)

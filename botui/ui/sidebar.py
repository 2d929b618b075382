"""The sidebar: statistics, and the controls that apply to what is on the screen."""

from dataclasses import dataclass, field, replace

import numpy as np
from rich.cells import cell_len

from botui.core import words
from botui.core.goals import MAX_OBJECTIVES
from botui.core.strategy import Strategy
from botui.core.trials import TrialRecord
from botui.lessons import Lesson
from botui.report import sentences
from botui.study.analysis import hypervolume_history
from botui.study.running import is_overtime, share_spent, time_left, trial_total, until_deadline
from botui.ui import controls
from botui.ui.draw.text import Row, Span, apart, bar, edge, picker, shorten, sides, wrap
from botui.ui.views.marks import INKS
from botui.ui.views.scene import Scene, View, ViewState

WIDTH = 28
INNER = WIDTH - 4
LABEL = 9  # cells to which a label gives way to its value
MAX_PENDING = 8  # trials that are listed


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[Row]
    brief: dict[str, str] = field(default_factory=dict)  # what stays when the sidebar folds into a line
    is_list: bool = False  # whether it may be cut short on a low screen


def sections(scene: Scene, view_state: ViewState, view: View, activity: str, now: float) -> list[Section]:
    if scene.lesson and (strategy := scene.state.definition.strategy):
        return [
            _lesson_statistics(scene, scene.lesson, view_state),
            _model(scene.lesson, strategy, view_state),
            _function(scene.lesson, view_state),
        ]
    state = scene.state
    found = [_study_statistics(scene, activity)]
    if state.pending or activity == "running":
        found.append(_pending(scene, activity != "idle", now))
    answer = scene.highlight
    if view.walk and not (answer and answer.trial.id == view.walk.focus):
        trial = state.trials[view.walk.focus]
        ink = "best" if trial.state == "done" else INKS[trial.state]
        found.append(Section(f"Trial {trial.id}", _settings(scene, trial, ink), is_list=True))
    elif answer:
        results = [] if view.walk or len(state.outcomes) == 1 else _results(scene, answer.trial)
        title = f"{answer.name.capitalize()} · {'row' if scene.batch else 'trial'} {answer.trial.id}"
        found.append(Section(title, results + _settings(scene, answer.trial, "best"), is_list=True))
    if (upcoming := scene.upcoming) and not (view.walk and view.walk.focus == upcoming.id):
        title = f"Trial {upcoming.id}" if scene.at_hand else "Next"
        if len(scene.experiments) > 1:
            title += f" {scene.picked + 1} of {len(scene.experiments)}"
        elif scene.repeated:
            title += f" · repeats {scene.repeated}"
        found.append(Section(title, _settings(scene, upcoming, "next"), is_list=True))
    return found


def draw(found: list[Section], buttons: list[Row], height: int) -> list[Row]:
    """The sections in one box, with the buttons at its foot where there is room."""
    above = [sides([], WIDTH)] if height >= 44 else []  # a section's rows get a margin where the screen is tall
    below = [sides([], WIDTH)] if height >= 28 else []
    rows: list[Row] = []
    for section in _trimmed(found, height - 1 - len(found) * (1 + len(above) + len(below))):
        rows.append(edge("├┤" if rows else "╭╮", [Span(section.title, bold=True)], [], WIDTH))
        rows += above + [sides(row, WIDTH) for row in section.rows] + below
    layouts = (each for each in (buttons, list(filter(None, buttons))) if len(rows) + len(each) < height)
    foot = [sides(row, WIDTH) for row in next(layouts, [])]
    rows += [sides([], WIDTH)] * height
    return [*rows[: height - 1 - len(foot)], *foot, edge("╰╯", [], [], WIDTH)]


def _trimmed(found: list[Section], room: int) -> list[Section]:
    """The longest lists give way, so that the last section is not pushed out."""
    lengths = [len(section.rows) for section in found if section.is_list]
    room -= sum(len(section.rows) for section in found if not section.is_list)
    fitting = (most for most in range(max(lengths, default=0), 2, -1) if sum(min(most, n) for n in lengths) <= room)
    most = next(fitting, 2)
    more = [Span("…", "muted")]
    return [
        replace(section, rows=[*section.rows[: most - 1], more]) if section.is_list and section.rows[most:] else section
        for section in found
    ]


def _pair(label: str, value: str, ink: str = "text") -> Row:
    value = shorten(value, INNER - 1 - min(len(label), LABEL))
    label = shorten(label, INNER - 1 - cell_len(value))
    return apart([Span(label, "muted")], [Span(" " + value, ink, bold=True)], INNER)


def _settings(scene: Scene, trial: TrialRecord, ink: str) -> list[Row]:
    """A value that would be cut beside its name goes under it."""
    rows = []
    for name, value in trial.params.items():
        text = words.setting(scene.state.space, name, value)
        if cell_len(text) < INNER - min(len(name), LABEL):
            rows.append(_pair(name, text, ink))
        else:
            rows += [
                [Span(shorten(name, INNER), "muted")],
                apart([], [Span(shorten(text, INNER), ink, bold=True)], INNER),
            ]
    return rows


def _results(scene: Scene, trial: TrialRecord) -> list[Row]:
    """Those that miss a requirement come first, and only so many that the settings keep some room."""
    state = scene.state
    missed = {each.metric for each in scene.state.unmet(trial)}
    metrics = sorted(state.outcomes, key=lambda metric: metric not in missed)[:MAX_OBJECTIVES]
    return [
        _pair(each, words.outcome(state.of(each), trial), "failed" if each in missed else "text") for each in metrics
    ]


def _lesson_statistics(scene: Scene, lesson: Lesson, view_state: ViewState) -> Section:
    state = scene.state
    names = ", ".join(scene.state.space)

    def decimals(value: float) -> str:
        return f"{value:.3f}" if 0.01 <= abs(value) < 1000 or value == 0 else words.number(value)

    def place(values: list[float]) -> str:
        return decimals(values[0]) if len(values) == 1 else ", ".join(f"{value:.2f}" for value in values)

    best, upcoming = (place(list(t.params.values())) if t else "–" for t in (state.best, scene.upcoming))
    rows = [_pair("Samples", str(state.ended))]
    if state.failed:
        rows.append(_pair("Failed", str(len(state.failed)), "failed"))
    if not (objective := state.objective):
        size = str(len(state.front))
        volume = decimals(hypervolume_history(state).volumes.max(initial=0))
        rows += [_pair("On the front", size, "best"), _pair("Hypervolume", volume, "best")]
        rows.append(_pair("Next sample", upcoming, "next"))
        return Section("Statistics", rows, {"Samples": str(state.ended), "Front": size, "Next": upcoming})
    metric = objective.outcome.metric
    value = decimals(state.best.metrics[metric]) if state.best else "–"
    rows += [
        _pair(f"Best {names}", best),
        _pair(f"Best {scene.name(metric)}", value, "best"),
        _pair("Next sample", upcoming, "next"),
    ]
    if view_state.truth:
        columns, values = lesson.on_grid()
        top = int(np.nanargmin(objective.outcome.losses(values)))
        rows.append(_pair(f"True {lesson.direction[:3]}imum", decimals(values[top]), "truth"))
        rows.append(_pair(f"  at {names}", place([column[top] for column in columns.values()]), "truth"))
    return Section("Statistics", rows, {"Samples": str(state.ended), "Best": value, "Next": upcoming})


def _model(lesson: Lesson, strategy: Strategy, view_state: ViewState) -> Section:
    shown = "length_scale", controls.exploration(strategy)
    rows = []
    brief = dict[str, str]()
    for name, slider in controls.sliders(lesson).items():
        if name not in shown:
            continue
        is_used = name == "length_scale" or strategy.acquisition != "thompson"
        value = getattr(strategy, name)
        cells = INNER - 9
        ink = "primary" if is_used else "faint"
        knob = round(slider.share(value) * (cells - 1))
        track = [
            Span(
                "●" if i == knob else "─" if i > knob else "━",
                "line" if i > knob else ink,
                action=f"slide('{name}', {i / (cells - 1)})",
            )
            for i in range(cells)
        ]
        figure = Span(words.number(value, 3), "text" if is_used else "faint", bold=True)
        rows.append(apart([Span(slider.symbol + "  ", "muted"), *track], [figure], INNER))
        brief |= {slider.symbol: figure.text} if is_used else {}
    radios = [
        _switch("(•)" if key == strategy.acquisition else "( )", label.ljust(6), f"tune('acquisition', '{key}')")
        for key, label in controls.ACQUISITIONS.items()
    ]
    acquisition = "EHVI" if lesson.second else controls.ACQUISITIONS[strategy.acquisition]
    rows += [_pair("Acquisition", acquisition)] if lesson.second else [radios[0] + radios[1], radios[2] + radios[3]]
    rows.append(_chooser("Kernel", controls.KERNELS[strategy.kernel], "kernel"))
    rows.append(
        apart(
            _switch("[x]" if view_state.draws else "[ ]", "Draws", "draws"),
            [Span(" Fit ℓ ", "text", "surface", action="fit")],
            INNER,
        )
    )
    return Section("Model", rows, brief | {"": acquisition})


def _function(lesson: Lesson, view_state: ViewState) -> Section:
    moral = [[Span(line, "muted")] for line in wrap(lesson.moral or lesson.formula, INNER)[:3]]
    shown = _switch("[x]" if view_state.truth else "[ ]", "True function", "truth")
    return Section("Function", [_chooser("Lesson", lesson.name, "function"), shown, *moral])


def _switch(mark: str, label: str, action: str) -> Row:
    on = mark[1] != " "
    return [
        Span(mark, "primary" if on else "faint", action=action),
        Span(f" {label}", "text" if on else "muted", action=action),
    ]


def _chooser(label: str, value: str, action: str) -> Row:
    return apart([Span(label, "muted")], picker(value, action + "({})", ink="text"), INNER)


def _study_statistics(scene: Scene, activity: str) -> Section:
    state = scene.state
    total = trial_total(scene.state)
    count = str(state.ended) if total is None else f"{state.ended} of {total}"
    standing, summary = _standing(scene)
    rows = [_pair("Trials", count)]
    brief = {"Trials": count, **summary}
    if (share := share_spent(state, live=activity != "idle")) is not None:
        rows.append(bar(share, INNER, "primary"))
    left = {"running": time_left, "paused": until_deadline}.get(activity, lambda _: None)(state)
    if left is not None:
        brief["Left"] = "none" if is_overtime(state) else words.clock(left)
        rows.append(_pair("Time left", brief["Left"]))
    if state.stopped_early:
        rows.append(_pair("Stopped early", brief.setdefault("Stopped", str(len(state.stopped_early))), INKS["stopped"]))
    if state.failed:
        rows.append(_pair("Failed", str(len(state.failed)), "failed"))
    return Section("Statistics", rows + standing, brief)


def _standing(scene: Scene) -> tuple[list[Row], dict[str, str]]:
    """How the study does by its goals, as rows and in brief."""
    state = scene.state
    rows = []
    brief = {}
    if state.definition.require:
        brief["Feasible"] = str(len(state.feasible)) if state.feasible else "none yet"
        rows.append(_pair("Feasible", brief["Feasible"], "text" if state.feasible else "failed"))
    if state.has_trade_off:
        rated = len(scene.model.denoised.front)
        size = len(state.front) if state.noisy else rated  # exact repeats count once
        brief["Front"] = str(size)
        rows.append(_pair("On the front", brief["Front"], "primary"))
        if rated != size:
            rows.append(apart([], [Span(f"{rated} by the estimates", "muted")], INNER))
    elif objective := state.objective:
        heading, result, notes = (
            sentences.lead(objective, scene.answer.assessment) if scene.answer.assessment else ("Best", "–", [])
        )
        metric = objective.outcome.metric
        brief = {heading: result, **brief}
        rows.append(
            _pair(
                metric if scene.answer.assessment and scene.answer.assessment.estimate else f"Best {metric}",
                result,
                "best",
            )
        )
        rows += [apart([], [Span(line, "muted")], INNER) for note in notes for line in wrap(note, INNER)]
    return rows, brief


def _pending(scene: Scene, live: bool, now: float) -> Section:
    rows = []
    pending = scene.state.pending
    steps = {trial.id: trial.steps[-1] for trial in scene.growing() if trial.steps}
    for trial in pending[:MAX_PENDING]:
        running = live and trial.started and not scene.chosen
        doing = words.clock(now - (trial.started or now)) if running else "interrupted" if trial.runner else "waiting"
        doing = f"step {steps[trial.id]:,}" if trial.id in steps and not trial.runner else doing
        rows.append([span._replace(action=f"select({trial.id})") for span in _pair(f"Trial {trial.id}", doing, "next")])
    if len(pending) > MAX_PENDING:
        rows.append([Span(f"and {len(pending) - MAX_PENDING} more", "muted")])
    return Section("Running" if live else "Pending", rows, is_list=True)

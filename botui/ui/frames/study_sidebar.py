"""The sidebar of a study or a table: how far it has come, and its best, running and next trials."""

from typing import Literal, TypeAlias

from rich.cells import cell_len

from botui.core import words
from botui.core.goals import MAX_OBJECTIVES
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study.running import estimated_seconds_left, is_overtime, seconds_until_deadline, share_spent, trial_total
from botui.ui.draw.text import Row, Span, progress_bar, shorten, wrap
from botui.ui.frames.sidebar import INNER_WIDTH, MIN_LABEL_WIDTH, Section, labelled, right_aligned
from botui.ui.views.shared.marks import STATE_INKS
from botui.ui.views.shared.scene import Scene
from botui.ui.views.shared.view import View

Activity: TypeAlias = Literal["idle", "running", "paused"]  # what a study's runner is doing; "idle" if none is live

MAX_PENDING = 8  # pending trials that are listed


def sections(scene: Scene, view: View, activity: Activity, now: float) -> list[Section]:
    """The sidebar's sections, from the top. `now` is the Unix time, for the clocks of running trials."""
    if not view.has_sidebar:
        return []
    has_pending = scene.state.pending or activity == "running"
    candidates = (
        _study_statistics(scene, activity),
        _pending_section(scene, activity != "idle", now) if has_pending else None,
        _best_or_focused_section(scene, view),
        _next_section(scene, view),
    )
    return [section for section in candidates if section]


def _study_statistics(scene: Scene, activity: Activity) -> Section:
    """The section on how far a study has come: its trials, its budget, and how it does by its goals."""
    state = scene.state
    total = trial_total(state)
    trials = str(state.ended_count) if total is None else f"{state.ended_count} of {total}"
    goal_rows, goal_brief = _goal_statistics(scene)
    rows = [labelled("Trials", trials)]
    brief = {"Trials": trials, **goal_brief}
    if (share := share_spent(state, live=activity != "idle")) is not None:
        rows.append(progress_bar(share, INNER_WIDTH, "primary"))
    if (seconds := _seconds_left(state, activity)) is not None:
        brief["Left"] = "none" if is_overtime(state) else words.timer(seconds)
        rows.append(labelled("Time left", brief["Left"]))
    if state.stopped_early:
        brief["Stopped"] = str(len(state.stopped_early))
        rows.append(labelled("Stopped early", brief["Stopped"], STATE_INKS["stopped"]))
    if state.failed:
        rows.append(labelled("Failed", str(len(state.failed)), "failed"))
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
        rows.append(labelled("Feasible", brief["Feasible"], "text" if state.feasible else "failed"))
    if state.has_trade_off:
        estimated_size = len(scene.model.denoised.front)
        size = len(state.front) if state.noisy else estimated_size  # exact repeats count once
        brief["Front"] = str(size)
        rows.append(labelled("On the front", brief["Front"], "primary"))
        if estimated_size != size:
            rows.append(right_aligned(Span(f"{estimated_size} by the estimates", "muted")))
    elif objective := state.objective:
        best, metric = scene.answer.assessment, objective.outcome.metric
        heading, result, notes = sentences.headline(objective, best) if best else ("Best", "–", [])
        brief = {heading: result, **brief}
        rows.append(labelled(metric if best and best.estimate else f"Best {metric}", result, "best"))
        rows += [right_aligned(Span(line, "muted")) for note in notes for line in wrap(note, INNER_WIDTH)]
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
        row = labelled(f"Trial {trial.id}", status, "next")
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
            rows.append(labelled(name, text, ink))
        else:
            rows.append([Span(shorten(name, INNER_WIDTH), "muted")])
            rows.append(right_aligned(Span(shorten(text, INNER_WIDTH), ink, bold=True)))
    return rows


def _result_rows(state: State, trial: TrialRecord) -> list[Row]:
    """Rows with a trial's results, those that miss a requirement first, and few enough to leave its settings room."""
    missed = {requirement.metric for requirement in state.missed_requirements(trial)}
    metrics = sorted(state.outcomes, key=lambda metric: metric not in missed)[:MAX_OBJECTIVES]
    return [
        labelled(
            metric, words.result_or_state(state.measurements(metric), trial), "failed" if metric in missed else "text"
        )
        for metric in metrics
    ]

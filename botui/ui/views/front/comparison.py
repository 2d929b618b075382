"""Under the front's chart: the trial at the cursor, what a step to either side gains and costs, and how to rerun it."""

import numpy as np

from botui.core import words
from botui.core.goals import Outcome
from botui.core.trials import TrialRecord, result_column
from botui.report import sentences
from botui.run.command import shell_line
from botui.ui.draw.comparison import Comparison, ComparisonRow, Difference
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span
from botui.ui.views.front.plane import OutcomePlane
from botui.ui.views.shared.scene import Scene
from botui.ui.views.shared.view import Remark, TrialCursor

MAX_LINES = 4  # outcomes that are listed, although the objectives and the two on the axes always are
CHANGE_WORDS = {  # for an outcome's direction, the words for a change for the better and for the worse
    "maximize": ("gains", "loses"),
    "minimize": ("saves", "costs"),
    None: ("nearer", "further"),  # the outcome has a target
}


def comparison_panel(scene: Scene, plane: OutcomePlane, trial: TrialRecord, cursor: TrialCursor) -> Panel:
    """The panel with a trial's results down the middle, and to either side how its neighbours on the front differ."""
    state = plane.state
    left, right = (None if trial_id is None else state.trials[trial_id] for trial_id in cursor.neighbours)
    missed = {requirement.metric for requirement in state.missed_requirements(trial)}
    rows = []
    for outcome in _listed_outcomes(plane):
        measured = state.measurements(outcome.metric)
        result = trial.result(outcome.metric)
        if result is None or measured.is_pass_fail:
            text = words.result_or_state(measured, trial, scene.is_live)
        else:
            text = words.outcome_value(measured, result or 0.0)  # never −0
        value = Span(text, "failed" if outcome.metric in missed else "text", bold=True)
        differences = _difference(outcome, trial, left), _difference(outcome, trial, right)
        rows.append(ComparisonRow(scene.metric_label(outcome.metric), value, *differences))
    headings = (
        Span(f"← {scene.trial_noun} {left.id}" if left else "", "muted", action="along_front(-1)"),
        Span(f"◆ {scene.trial_noun} {trial.id}", "best", bold=True, action=f"select({trial.id})"),
        Span(f"{scene.trial_noun} {right.id} →" if right else "", "muted", action="along_front(1)"),
    )
    stops = cursor.stops
    position = [Span(f"{stops.index(trial.id) + 1:,} of {len(stops):,}", "muted")] if trial.id in stops else []
    return Panel(_status_title(scene, plane, trial), Comparison(headings, rows), position, lines=1 + len(rows))


def rerun_remark(scene: Scene, trial: TrialRecord) -> Remark:
    """The remark that says how to run a trial again: its command line if the study has one, or else its settings."""
    state = scene.state
    if state.command:
        return Remark("Command", shell_line(state.command, state.space, trial, scene.path).replace("\n", " ↵ "))
    return Remark("Settings", words.assignments(state.space, trial.params))


def _listed_outcomes(plane: OutcomePlane) -> list[Outcome]:
    """The outcomes that get a line: the objectives and those on the axes, then others up to `MAX_LINES` in all."""
    outcomes = list(plane.state.outcomes.values())
    always = [outcome for outcome in outcomes if outcome.objective or outcome in plane.outcomes]
    others = [outcome for outcome in outcomes if outcome not in always]
    return always + others[: max(MAX_LINES - len(always), 0)]


def _difference(outcome: Outcome, trial: TrialRecord, neighbour: TrialRecord | None) -> Difference | None:
    """What moving from a trial to its neighbour does to an outcome, such as "saves 3". None if a result is lacking."""
    if not neighbour:
        return None
    results = result_column([trial, neighbour], outcome.metric)
    if np.isnan(results).any():
        return None
    change = results[1] - results[0]
    if change and not (outcome.objective or outcome.direction):  # within a required range, neither way is better
        plus = "+" if change > 0 else ""
        return Difference(Span(f"{plus}{words.number(change, 3)}", "muted"))
    gain = float(np.subtract(*outcome.losses(results)))
    if not gain:
        return Difference(Span("level", "muted"))
    better, worse = CHANGE_WORDS[outcome.direction]
    word, size = worse if gain < 0 else better, words.number(abs(gain), 3)
    text = Span(f"{word} {size}" if outcome.direction else f"{size} {word}", "primary" if gain > 0 else "acquisition")
    has_percentage = outcome.direction and results.min() > 0
    return Difference(text, f"{words.number(100 * abs(gain) / results[0], 2)}%" if has_percentage else "")


def _status_title(scene: Scene, plane: OutcomePlane, trial: TrialRecord) -> Row:
    """A title that says how a trial stands, such as "Balanced", "Beaten", or "Not feasible" with the reason."""
    state, highlight = plane.state, scene.highlight
    if trial.state != "done" or trial.ignored:
        return [Span("Ignored" if trial.ignored else trial.state.capitalize(), bold=True)]
    if not state.definition.in_context([trial.params])[0]:
        return [Span("Other context", bold=True)]
    is_highlight = highlight and highlight.trial.id == trial.id
    is_feasible = state.feasibility([trial])[0]
    if is_feasible is None:
        return [Span("Unchecked", bold=True), Span(f" · {sentences.unmet_requirements(state, trial)}", "muted")]
    if not is_feasible:
        violated = state.definition.violated_constraints(trial.params, measured=True)
        heading = "Nearest miss" if is_highlight and not state.feasible else "Not feasible"
        cause = f"breaks {violated[0]}" if violated else sentences.unmet_requirements(state, trial)
        return [Span(heading, "failed", bold=True), Span(f" · {cause}", "muted")]
    if not state.has_trade_off:
        return [Span(highlight.name.capitalize() if highlight and is_highlight else "Feasible", bold=True)]
    if trial not in state.front:
        return [Span("Beaten" if trial in state.eligible else "Incomplete", bold=True)]
    headings = [sentences.featured_heading(pick) for pick in scene.answer.featured if pick.trial.id == trial.id]
    return [Span(headings[0] if headings else "On the front", bold=True)]

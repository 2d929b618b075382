"""Under the front: the trial at the cursor, and what a step to either side gains and costs."""

import numpy as np

from botui.core import words
from botui.core.goals import Outcome
from botui.core.trials import TrialRecord, column
from botui.report import sentences
from botui.run.command import shell_line
from botui.ui.draw.comparison import Difference, SideBySide, SideBySideRow
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span
from botui.ui.views.plane import Plane
from botui.ui.views.scene import Scene, Walk

FEW = 4  # outcomes. Of more, only the objectives and those on the axes are sure of a line
VERBS = {"maximize": ("gains", "loses"), "minimize": ("saves", "costs"), None: ("nearer", "further")}


def panel(scene: Scene, plane: Plane, trial: TrialRecord, walk: Walk) -> Panel:
    state = plane.state
    entries = []
    left, right = (None if key is None else state.trials[key] for key in walk.neighbours)
    for outcome in _listed(plane):
        measured = state.of(outcome.metric)
        result = trial.result(outcome.metric)
        is_word = result is None or measured.is_pass_fail
        text = words.outcome(measured, trial, scene.live) if is_word else words.amount(measured, result or 0.0)
        is_missed = any(each.metric == outcome.metric for each in state.unmet(trial))
        value = Span(text, "failed" if is_missed else "text", bold=True)
        changes = _change(outcome, trial, left), _change(outcome, trial, right)
        entries.append(SideBySideRow(scene.name(outcome.metric), value, *changes))
    headings = (
        Span(f"← trial {left.id}" if left else "", "muted", action="walk(-1)"),
        Span(f"◆ trial {trial.id}", "best", bold=True, action=f"select({trial.id})"),
        Span(f"trial {right.id} →" if right else "", "muted", action="walk(1)"),
    )
    place = [Span(f"{walk.ids.index(trial.id) + 1:,} of {len(walk.ids):,}", "muted")] if trial.id in walk.ids else []
    return Panel(_standing(scene, plane, trial), SideBySide(headings, entries), place, lines=1 + len(entries))


def recipe(scene: Scene, trial: TrialRecord) -> tuple[str, str]:
    """A remark on how to get a trial's results again."""
    state = scene.state
    if state.command:
        return "Command", shell_line(state.command, state.space, trial, scene.path).replace("\n", " ↵ ")
    return "Settings", words.settings(state.space, trial.params)


def _listed(plane: Plane) -> list[Outcome]:
    outcomes = list(plane.state.outcomes.values())
    chief = [each for each in outcomes if each.objective or each in (plane.across, plane.up)]
    return chief + [each for each in outcomes if each not in chief][: max(FEW - len(chief), 0)]


def _change(outcome: Outcome, start: TrialRecord, end: TrialRecord | None) -> Difference | None:
    results = column([start, end or start], outcome.metric)
    if not end or np.isnan(results).any():
        return None
    difference = results[1] - results[0]
    if difference and not (outcome.objective or outcome.direction):  # within a range, no way is better
        plus = "+" if difference > 0 else ""
        return Difference(Span(f"{plus}{words.number(difference, 3)}", "muted"))
    gain = float(np.subtract(*outcome.losses(results)))
    if not gain:
        return Difference(Span("level", "muted"))
    verb = VERBS[outcome.direction][gain < 0]
    size = words.number(abs(gain), 3)
    text = Span(f"{verb} {size}" if outcome.direction else f"{size} {verb}", "primary" if gain > 0 else "acquisition")
    has_share = outcome.direction and results.min() > 0
    return Difference(text, f"{words.number(100 * abs(gain) / results[0], 2)}%" if has_share else "")


def _standing(scene: Scene, plane: Plane, trial: TrialRecord) -> Row:
    state, answer = plane.state, scene.highlight
    if trial.state != "done" or trial.ignored:
        return [Span("Ignored" if trial.ignored else trial.state.capitalize(), bold=True)]
    is_answer = answer and answer.trial.id == trial.id
    if (is_feasible := state.feasibility([trial])[0]) is None:
        return [Span("Unchecked", bold=True), Span(f" · {sentences.misses(state, trial)}", "muted")]
    if not is_feasible:
        broken = state.definition.violated_constraints(trial.params, measured=True)
        heading = "Nearest miss" if is_answer and not state.feasible else "Not feasible"
        cause = f"breaks {broken[0]}" if broken else sentences.misses(state, trial)
        return [Span(heading, "failed", bold=True), Span(f" · {cause}", "muted")]
    if not state.has_trade_off:
        return [Span(answer.name.capitalize() if answer and is_answer else "Feasible", bold=True)]
    if trial not in state.front:
        return [Span("Beaten" if trial in state.eligible else "Incomplete", bold=True)]
    picks = [sentences.heading(pick) for pick in scene.answer.picks if pick.trial.id == trial.id]
    return [Span(picks[0] if picks else "On the front", bold=True)]

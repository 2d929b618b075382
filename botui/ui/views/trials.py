"""Trials: a sortable table, with the details and output of the selected one."""

from collections.abc import Callable
from typing import Any

from botui.core import words
from botui.core.space.values import is_number
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.run import logs
from botui.ui.draw.lists import ScrollingTable
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Notice, Span, TextLines
from botui.ui.views.columns import columns, legend
from botui.ui.views.marks import INKS
from botui.ui.views.scene import Scene, View, ViewState

MAX_LISTED = 40  # of the metrics without a role, in the details. The table has them all


def trials(scene: Scene, view_state: ViewState) -> View:
    state = scene.state
    title = [Span("Trials", bold=True)]
    if not state.trials:
        return View([Panel(title, Notice("No trials yet."))], ("", ""))
    found = columns(scene)
    headings = tuple(each.heading for each in found)
    column = view_state.sorted_by % len(found)
    in_view = None if view_state.column is None else view_state.column % len(found)

    def cell(trial_id: int, index: int) -> Span:
        return found[index].cell(state.trials[trial_id])

    order = _order(state, found[column].key, view_state.descending)
    trial = state.trials[view_state.selected if view_state.selected in state.trials else order[0]]
    spare = frozenset(index for index, each in enumerate(found) if each.spare)
    table = ScrollingTable(headings, order, cell, order.index(trial.id), column, view_state.descending, spare, in_view)
    across = "" if in_view is None else f"column {in_view + 1:,} of {len(found):,} · "
    corner = [Span(f"{across}{table.selected + 1} of {len(order)}", "muted")]
    panels = [
        Panel(title, table, corner, weight=3, legend=legend(scene)),
        Panel(
            [Span(f"Trial {trial.id}", bold=True)], TextLines(_details(scene, trial), _output(scene, trial)), weight=2
        ),
    ]
    return View(panels, ("Why here", sentences.why(state, trial)), order=order, descends=[c.descends for c in found])


def output(scene: Scene, view_state: ViewState) -> Panel:
    """The selected trial's output, as a strip under another view."""
    everything = scene.state.trials
    if not everything:
        return Panel([Span("Output", bold=True)], Notice("No trials yet."), weight=2, spare=True)
    trial = everything[view_state.selected if view_state.selected in everything else max(everything)]
    measured = scene.outcome(view_state.outcome).measured
    result = Span(f" · {words.outcome(measured, trial, scene.live)}", INKS[trial.state])
    title = [Span(f"Output of trial {trial.id}", bold=True), result]
    return Panel(title, TextLines((), _output(scene, trial)), weight=2, spare=True)


def _order(state: State, key: Callable[[TrialRecord], Any], descending: bool) -> list[int]:
    """The trials of one setting stay together, oldest first, at the place of the one that sorts first."""
    keys = {trial.id: key(trial) for trial in state.trials.values()}
    known = [each for each in keys if keys[each] is not None]
    numeric = all(is_number(keys[each]) for each in known)
    known.sort(key=lambda each: keys[each] if numeric else str(keys[each]).casefold(), reverse=descending)
    settings: dict[int, list[int]] = {}
    for each in known + [each for each in keys if keys[each] is None]:
        trial = state.trials[each]
        settings.setdefault((state.original_of(trial) or trial).id, []).append(each)
    return [each for together in settings.values() for each in sorted(together)]


def _details(scene: Scene, trial: TrialRecord) -> tuple[Span, ...]:
    state = scene.state
    is_stopped = trial.state == "stopped"
    outcomes = {name: state.of(name) for name in state.outcomes if trial.state == "done"}
    shown = {name: words.outcome(each, trial) for name, each in outcomes.items()}
    others = [name for name in trial.metrics if name not in shown and not (is_stopped and name in state.outcomes)]
    shown |= {name: words.number(trial.metrics[name], 6) for name in others[:MAX_LISTED]}
    facts = [f"{name} {text}" for name, text in shown.items()]
    if len(others) > MAX_LISTED:
        facts.append(f"and {len(others) - MAX_LISTED:,} more")
    if trial.steps and trial.state != "pending":
        facts.append(words.count(trial.steps[-1], "step"))
    if trial.duration is not None:
        facts.append(f"took {words.duration(trial.duration)}")
    if trial.exit_status is not None:
        facts.append(f"exit status {trial.exit_status}")
    again = []
    for name, each in outcomes.items():
        if name in trial.metrics and (replicates := each.replicates(trial)).count > 1:
            ids = words.listed("Trial", [one.id for one in replicates.trials])
            if len(outcomes) > 1:
                ids += f", {name}"
            again.append(Span(f"{ids}: {sentences.replicated(each, replicates)}"))
    spans = (
        Span(words.settings(scene.state.space, trial.params), "primary"),
        Span(f"Failed: {trial.reason}" if trial.reason and not is_stopped else "", "failed"),
        Span(f"Stopped early{sentences.stop(trial)}." if is_stopped else "", INKS["stopped"]),
        Span(f"It {sentences.misses(state, trial)}." if state.unmet(trial) else "", "failed"),
        Span(" · ".join(facts)),
        *(Span(sentences.source(name, line), "muted") for name, line in trial.lines.items()),
        *again,
        Span(" ".join(sentences.out_of_reach(scene.state, trial.params)), "muted"),
    )
    return tuple(span for span in spans if span.text)


def _output(scene: Scene, trial: TrialRecord) -> str:
    return (logs.tail(scene.path, trial.id) if scene.path and trial.runner else "") or trial.output

"""A run in words: the trials that it stopped early, and where it read a result.

What a table did to a study.
"""

from botui.core import words
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.engine.early_stopping import MIN_COMPLETE_CURVES, can_judge
from botui.study import ImportReport, primary_outcomes
from botui.study.running import pruning_savings


def stop(trial: TrialRecord) -> str:
    """What follows "stopped early": the reason, or as much as is known."""
    if trial.reason:
        return f": {trial.reason}"
    return f", at step {trial.stopped:,}" if trial.stopped else ""


def saved(state: State) -> list[str]:
    """What stopping early has saved, if it has. Nobody knows how long those trials would have run, so it says so."""
    if state.command and state.command.stop_early and state.spent and not state.stopped_early:
        return [f"No trial was stopped early, since {_why_none(state)}."]
    if not ((found := pruning_savings(state)) and found.spared):
        return []
    rounded = int(float(f"{found.spared:.2g}"))
    steps, share = words.count(rounded, "step"), found.spared / (found.spared + found.run)
    premise = f"if {'it' if found.trials == 1 else 'each'} would have run to step {found.horizon:,}"
    if found.trials < (stopped := len(state.stopped_early)):  # a table has no curves
        return [
            f"Steps are known for {found.trials:,} of the {stopped:,} stopped trials: about {steps} saved, {premise}."
        ]
    return [
        f"Stopping {words.count(found.trials, 'trial')} early saved about {steps}, or {share:.0%} of all, {premise}."
    ]


def _why_none(state: State) -> str:
    lengths = [trial.steps[-1] for trial in state.done if state.has_curve(trial)]
    if len(lengths) <= MIN_COMPLETE_CURVES:
        return f"a forecast needs {MIN_COMPLETE_CURVES} whole curves first"
    if not can_judge(max(lengths)):
        return f"curves of {words.count(max(lengths), 'step')} are too short to judge"
    if not state.feasible:
        return "there is no feasible result to beat"
    return "each still had a fair chance to beat the best whenever it was judged"


def source(metric: str, line: str) -> str:
    return f"{metric} was read from the line: {line}"


MAX_CORRECTIONS = 10  # that are told one by one


def imported(state: State, changes: ImportReport) -> list[str]:
    """What a table did to a study, given the state after it."""
    kinds = {
        "added": len(changes.added),
        "filled in": len(changes.filled),
        "corrected": len(changes.corrected),
        "in the study already": len(changes.known),
    }
    tally = [f"{words.count(rows, 'row')} {kind}" for kind, rows in kinds.items() if rows]
    lines = [f"{', '.join(tally) or 'no rows'}."]
    if rows := [row.number for row in changes.replicates]:
        lines.append(f"added as replicates, beside earlier results of the same settings: {words.listed('row', rows)}.")
    if rows := [row.number for row in changes.outdated]:
        lines.append(f"changed in the study since, which stands: {words.listed('row', rows)}.")
    for row, before in changes.corrected[:MAX_CORRECTIONS]:
        lines.append(f"row {row.number} corrects trial {before.id}: {_differences(state, before)}.")
    if more := [trial.id for _, trial in changes.corrected[MAX_CORRECTIONS:]]:
        lines.append(f"corrected likewise: {words.listed('trial', more)}.")
    if changes.gone:
        lines.append(f"no longer in the table, so now ignored: {words.listed('trial', [t.id for t in changes.gone])}.")
    return [f"{changes.source.name}: {line}" for line in lines]


def _differences(state: State, before: TrialRecord) -> str:
    def facts(trial: TrialRecord) -> dict[str, str]:
        shown = {name: f"{value:.12g}" for name, value in trial.metrics.items()}
        shown |= dict.fromkeys(trial.lacking, "failed")
        if trial.state != "done":
            shown |= dict.fromkeys(primary_outcomes(state.definition), trial.state)
        return shown | {"it": "ignored" if trial.ignored else "counted"}

    old, new = facts(before), facts(state.trials[before.id])
    return ", ".join(
        f"{name} was {old.get(name, 'missing')} and is {now}" for name, now in new.items() if old.get(name) != now
    )

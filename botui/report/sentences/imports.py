"""Sentences on what importing a table did to a study."""

from botui.core import words
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study import ImportReport, primary_outcomes

MAX_CORRECTIONS_SHOWN = 10  # corrections that each get a line. The rest are only listed


def import_summary(state: State, report: ImportReport) -> list[str]:
    """Lines on what importing a table did: a count of its rows by kind, and the details. `state` is that after it."""
    counts = {
        "added": len(report.added),
        "filled in": len(report.filled),
        "corrected": len(report.corrected),
        "in the study already": len(report.known),
    }
    tally = [f"{words.count(count, 'row')} {kind}" for kind, count in counts.items() if count]
    lines = [f"{', '.join(tally) or 'no rows'}."]
    if rows := [row.number for row in report.replicates]:
        lines.append(
            f"added as replicates, beside earlier results of the same settings: {words.numbered('row', rows)}."
        )
    if rows := [row.number for row in report.outdated]:
        lines.append(f"changed in the study since, which stands: {words.numbered('row', rows)}.")
    for row, before in report.corrected[:MAX_CORRECTIONS_SHOWN]:
        lines.append(f"row {row.number} corrects trial {before.id}: {_changes_since(state, before)}.")
    if ids := [trial.id for _, trial in report.corrected[MAX_CORRECTIONS_SHOWN:]]:
        lines.append(f"corrected likewise: {words.numbered('trial', ids)}.")
    if ids := [trial.id for trial in report.gone]:
        lines.append(f"no longer in the table, so now ignored: {words.numbered('trial', ids)}.")
    return [f"{report.table.name}: {line}" for line in lines]


def _changes_since(state: State, before: TrialRecord) -> str:
    """How a trial has changed from an earlier version of it, such as "yield was 71 and is 17"."""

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

"""What a table did to a study."""

from botui.core import words
from botui.core.state import State
from botui.core.trial import Trial
from botui.study.imports import Changes
from botui.study.results import vital_outcomes

MOST_CORRECTIONS = 10  # that are told one by one


def imported(state: State, changes: Changes) -> list[str]:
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
    for row, before in changes.corrected[:MOST_CORRECTIONS]:
        lines.append(f"row {row.number} corrects trial {before.id}: {_differences(state, before)}.")
    if more := [trial.id for _, trial in changes.corrected[MOST_CORRECTIONS:]]:
        lines.append(f"corrected likewise: {words.listed('trial', more)}.")
    if changes.gone:
        lines.append(f"no longer in the table, so now ignored: {words.listed('trial', [t.id for t in changes.gone])}.")
    return [f"{changes.source.name}: {line}" for line in lines]


def _differences(state: State, before: Trial) -> str:
    def facts(trial: Trial) -> dict[str, str]:
        shown = {name: f"{value:.12g}" for name, value in trial.metrics.items()}
        shown |= dict.fromkeys(trial.lacking, "failed")
        if trial.state != "done":
            shown |= dict.fromkeys(vital_outcomes(state.definition), trial.state)
        return shown | {"it": "ignored" if trial.ignored else "counted"}

    old, new = facts(before), facts(state.trials[before.id])
    return ", ".join(
        f"{name} was {old.get(name, 'missing')} and is {now}" for name, now in new.items() if old.get(name) != now
    )

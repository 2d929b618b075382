"""A metric that becomes an outcome, read from what the earlier trials left with the care that an outcome gets."""

import math
from collections.abc import Collection, Sequence

from botui.core.definition import Change
from botui.core.events import Told
from botui.core.goals import WALLTIME, outcomes_of
from botui.core.trial import Trial
from botui.run import logs
from botui.run.metrics import Reading, Scanner
from botui.study import Study, imports
from botui.study.results import retold
from botui.study.rows import Source


def redefine(draft: Study, change: Change, sources: Sequence[Source]) -> list[imports.Changes]:
    """Begin or revise a study that may have run a command, and take in some tables."""
    if old := draft.journal.read():
        whole = change.after(old.definition)
        outcomes = outcomes_of(whole.objectives or (), whole.require or ())
        if new := [name for name in outcomes if name not in old.outcomes]:
            ran = (trial for trial in old.trials.values() if trial.state == "done" and trial.exit_status is not None)
            events = (_reread(trial, _readings(trial, outcomes), new) for trial in ran)
            draft.journal.append(*filter(None, events))
    return imports.define_from(draft, change, sources)


def _reread(trial: Trial, readings: dict[str, Reading], names: Sequence[str]) -> Told | None:
    """The correction, if the trial needs one. A result that was told by hand has no unit, and stands."""
    metrics, units = dict(trial.metrics), dict(trial.units)
    for name in filter(readings.__contains__, names):
        value = math.nan if readings[name].garbled else readings[name].value
        if name in trial.units or metrics.get(name, value) == value:
            metrics[name], units[name] = value, readings[name].unit
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    return None if (finite, units) == (trial.metrics, trial.units) else retold(trial, metrics=finite, units=units)


def _readings(trial: Trial, outcomes: Collection[str]) -> dict[str, Reading]:
    scanner, output = Scanner(outcomes), trial.output.encode()
    scanner.feed(output if len(output) < logs.IN_STUDY else output.partition(b"\n")[2], stdout=True)  # whole lines
    scanner.feed(b"", stdout=True)
    return scanner.readings() | {WALLTIME: Reading(repr(trial.duration))}

"""A table's rows, and how one differs from a trial."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from msgspec.structs import replace

from botui.core.definition import Definition
from botui.core.events import Asked, Event, Ignored, Told
from botui.core.space.settings import Params
from botui.core.trials import TrialRecord
from botui.study.results import valid_metrics

Resolution: TypeAlias = Literal["corrected", "new-batch"]

GONE = ""  # the digest of a row that has left its table, or whose table's name has gone to a new batch
SHOWN_DIGITS = range(6, 18)  # a spreadsheet saves a number as it shows it, to six digits at the least


@dataclass(frozen=True)
class ImportedRow:
    number: int  # as a spreadsheet counts
    params: Params
    told: Told | None  # whose id means nothing. None while the experiment is in progress
    ignored: bool | None = None  # None where the table has no say in that
    exported_id: int | None = None

    @property
    def state(self) -> str:
        """That of its trial."""
        if not self.told:
            return "pending"
        if self.told.stopped is not None:
            return "stopped"
        return "failed" if self.told.failure else "done"

    @property
    def digest(self) -> str:
        outcome = self.told and (bool(self.told.failure), sorted(self.told.metrics.items()))
        lacking = self.told.lacking if self.told else ()
        stopped = ("stopped",) if self.state == "stopped" else ()
        return f"{zlib.crc32(repr((outcome, self.ignored, *lacking, *stopped)).encode()):08x}"

    def as_trial(self, trial_id: int) -> Iterator[Event]:
        yield Asked(trial_id, self.params, "added")
        if self.told:
            yield replace(self.told, id=trial_id)
        if self.ignored:
            yield Ignored(trial_id, True)

    def corrections(self, trial: TrialRecord, definition: Definition) -> list[Event]:
        """What would make a trial agree with this row. An empty cell erases no result: the table may only be behind."""
        told = self.told and self._retold(self.told, trial, definition)
        events: list[Event] = [told] if told else []
        if self.ignored not in (None, trial.ignored):
            events.append(Ignored(trial.id, bool(self.ignored)))
        return events

    def _retold(self, told: Told, trial: TrialRecord, definition: Definition) -> Told | None:
        earlier = valid_metrics(trial, definition) if self.state == "done" else trial.metrics
        kept = {name: old for name, old in earlier.items() if name not in told.lacking}
        metrics = kept | {name: new for name, new in told.metrics.items() if not shows(new, kept.get(name))}
        lacking = tuple(name for name in dict.fromkeys([*trial.lacking, *told.lacking]) if name not in metrics)
        if (metrics, lacking, self.state) == (trial.metrics, trial.lacking, trial.state):
            return None
        return replace(
            told,
            id=trial.id,
            metrics=metrics,
            lacking=lacking,
            duration=told.duration if trial.duration is None else trial.duration,
            exit_status=trial.exit_status,
            output=trial.output,
        )


@dataclass(frozen=True)
class ImportedTable:
    name: str  # as the user gave it
    key: str  # the same however the file is reached
    rows: list[ImportedRow]
    resolution: Resolution | None = None  # what the user says of rows that have changed or gone


def shows(cell: object, value: object) -> bool:
    """Whether a cell holds this value, perhaps as a spreadsheet has rounded it."""
    return cell == value or (isinstance(value, float) and any(cell == float(f"{value:.{n}g}") for n in SHOWN_DIGITS))

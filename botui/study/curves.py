"""A running trial's learning curve: saving it as it grows, and ending the trial if it is hopeless."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Definition
from botui.core.errors import BotuiError
from botui.core.events import Reported, Told, is_kept
from botui.core.goals import WALLTIME
from botui.core.trials import TrialRecord

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner

SEND_EVERY = 0.5  # seconds

# It takes new steps to the study, and may bring back a referee that knows of later trials.
StepSender: TypeAlias = Callable[[Reported], "Pruner | None"]


@dataclass
class CurveReporter:
    """It goes with a trial to wherever that runs, so a verdict waits for no message."""

    trial_id: int
    pruner: "Pruner | None" = None
    link: StepSender | None = None
    steps: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    sent: int = 0  # the last step that the study has
    sent_at: float = -math.inf
    stopped: int | None = None  # the step at which the trial was found hopeless
    reason: str | None = None

    @classmethod
    def resuming(cls, trial: TrialRecord) -> "CurveReporter":
        """From what the study has of its curve."""
        sent = trial.steps[-1] if trial.steps else 0
        return cls(trial.id, steps=list(trial.steps), values=list(trial.curve), sent=sent)

    @property
    def count(self) -> int:
        return self.steps[-1] if self.steps else 0

    @property
    def is_hopeless(self) -> bool:
        """Not if the curve has since reached its end or beaten the best, as when a command prints it all at once."""
        if not (self.stopped and (pruner := self.pruner)):
            return False
        return self.count < pruner.horizon and not pruner.is_beaten_by(self.values[-1])

    def add(self, value: float) -> None:
        self._put(self.count + 1, value)

    def extend(self, values: Sequence[float]) -> None:
        """Add several steps. Of a long run of them, most are not saved and need no look."""
        last = self.count + len(values)
        for step, value in enumerate(values, self.count + 1):
            if is_kept(step) or step == last:
                self._put(step, value)

    def _put(self, step: int, value: float) -> None:
        if not is_kept(self.count):
            del self.steps[-1], self.values[-1]
        self.steps.append(step)
        self.values.append(value if math.isfinite(value) else math.nan)
        if self.pruner and not self.stopped and is_kept(step):
            self._judge(self.pruner)

    def keep_in_touch(self) -> None:
        """Call this often. One value alone is a result, and no curve."""
        is_due = self.count > 1 and not self.stopped and time.monotonic() > self.sent_at + SEND_EVERY
        if is_due and self.link and (news := self.news()):
            self.pruner, self.sent_at = self.link(news) or self.pruner, time.monotonic()

    def news(self) -> Reported | None:
        """The steps to be saved that have not been yet."""
        steps, values = self._unsent(self.count if is_kept(self.count) else self.count - 1)
        if not steps:
            return None
        self.sent = steps[-1]
        return Reported(self.trial_id, steps, values)

    def finished(self, told: Told) -> Told:
        """The outcome of a trial that ended by itself, with the rest of its curve."""
        steps, values = self._unsent(self.count if self.count > 1 else 0)
        return replace(told, steps=steps, values=values)

    def cut_short(self, told: Told) -> Told:
        """The outcome of a trial that was told to stop. If it ran to its end all the same, its result counts."""
        if not self.stopped or not (self.is_hopeless or told.failure):
            return self.finished(told)
        steps, values = self._unsent(self.stopped)
        stopped = Told(self.trial_id, reason=self.reason, stopped=self.stopped, steps=steps, values=values)
        return replace(stopped, duration=told.duration, exit_status=told.exit_status, output=told.output)

    def _judge(self, pruner: "Pruner") -> None:
        if (forecast := pruner.verdict((self.steps, self.values))) is None:
            return
        self.stopped, value = self.count, self.values[-1]
        self.reason = f"at step {self.count:,} of {pruner.horizon:,} it "
        if math.isnan(value):
            self.reason += "had no finite value"
        else:
            now, end, best = map(words.number, (value, forecast, pruner.best))
            self.reason += f"was at {now} and headed for about {end}, against a best of {best}"

    def _unsent(self, last: int) -> tuple[tuple[int, ...], tuple[float | None, ...]]:
        part = slice(bisect_right(self.steps, self.sent), bisect_right(self.steps, last))
        return tuple(self.steps[part]), tuple(None if math.isnan(value) else value for value in self.values[part])


def why_not_stoppable(definition: Definition) -> str | None:
    """Why a study's trials cannot be stopped early, if they cannot."""
    if len(definition.objectives) != 1:
        return f"takes one objective, and this study has {len(definition.objectives) or 'none'}"
    if definition.objectives[0].direction is None:
        return "takes an objective to minimize or maximize, and this study has a target"
    if definition.objectives[0].metric == WALLTIME:
        return f"takes a metric that is reported step by step, and {WALLTIME} is not"
    return None


def check_stoppable(definition: Definition) -> None:
    if cause := why_not_stoppable(definition):
        raise BotuiError(f"Stopping early {cause}.")

"""What one trial is started with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from botui.core.events import Command
from botui.core.space import Space
from botui.core.trial import Trial
from botui.run.command import fill


@dataclass(frozen=True)
class Launch:
    """It is made by the runner, and may be sent to another machine."""

    argv: list[str]

    @classmethod
    def of(cls, command: Command, space: Space, trial: Trial, study: Path) -> "Launch":
        return cls(fill(command.argv, space, trial))

    @contextmanager
    def ready(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The arguments, and what the environment gains. Enter it on the trial's machine, while that runs."""
        yield self.argv, {}

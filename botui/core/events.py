"""What can happen to a study. A study is a list of these, and docs/file-format.md describes them as stored."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from botui.core.space import Parameter, Value
from botui.core.strategy import Strategy

Direction: TypeAlias = Literal["minimize", "maximize"]
Origin: TypeAlias = Literal["proposed", "added", "start"]

MARKED_FAILED = "marked as failed"  # the reason, where a user gives none


class Objective(Struct, frozen=True):
    metric: str
    direction: Direction

    @property
    def sign(self) -> int:
        """Times a result, this gives a loss: lower is better."""
        return 1 if self.direction == "minimize" else -1


class Why(Struct, frozen=True):
    """What the model expected of a proposal, in the objective's units."""

    winner: Literal["mean", "uncertainty"]
    mean: float
    low: float
    high: float
    best: float


class _Event(Struct, frozen=True, omit_defaults=True, tag_field="event", tag=str.lower):
    pass


class Defined(_Event, frozen=True):
    """The first event, and again whenever the ranges, limits or strategy change."""

    space: dict[str, Parameter]
    objectives: tuple[Objective, ...]
    seed: int
    where: tuple[str, ...] = ()
    strategy: Strategy | None = None  # without one, the engine fits its own model


class Command(_Event, frozen=True):
    """The command that measures a trial."""

    argv: tuple[str, ...]
    folder: str
    jobs: int = 1
    timeout: float | None = None
    dask: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # digests of the files that the command names


class Budget(_Event, frozen=True):
    """A run ends at `total` trials. It pauses at `allowed`, if that is lower."""

    total: int
    allowed: int


class Stopped(_Event, frozen=True):
    """The run is to end before its budget does, or has. The next budget clears this."""

    reason: str
    finished: bool = False  # nothing is wrong: there was nothing left to try


class Asked(_Event, frozen=True):
    id: int
    params: dict[str, Value]
    origin: Origin = "proposed"
    why: Why | None = None
    warm: tuple[float, ...] = ()  # where the next fit starts, kept so that resuming changes no proposal


class Started(_Event, frozen=True):
    """A runner took this trial. If that runner dies, the next one takes it over."""

    id: int
    runner: str
    time: float


class Told(_Event, frozen=True):
    """A trial's outcome: it failed if there is a `reason`. Telling again corrects it."""

    id: int
    metrics: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    duration: float | None = None
    exit_status: int | None = None
    output: str = ""
    unit: str | None = None  # printed after the objective, such as "ms" or ""; None if no command printed it


class Ignored(_Event, frozen=True):
    """The trial stays in the list, but the model and the best result leave it out."""

    id: int
    ignored: bool


class Dropped(_Event, frozen=True):
    """Undo or reset. The trials leave the state, and their ids are not used again."""

    ids: tuple[int, ...]


Event: TypeAlias = Defined | Command | Budget | Stopped | Asked | Started | Told | Ignored | Dropped

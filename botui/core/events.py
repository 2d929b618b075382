"""What can happen to a study. A study is a list of these, and docs/file-format.md describes them as stored.

Which steps of a learning curve are saved. Steps count from 1.
"""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from botui.core.definition import Definition
from botui.core.space.values import Value

Origin: TypeAlias = Literal["proposed", "added", "start", "confirm", "enqueued"]
Failure: TypeAlias = Literal["error", "timeout", "no-start", "no-metric", "not-finite", "marked"]
Reduction: TypeAlias = Literal["last", "best", "mean"]  # which value of a curve is its result
Fits: TypeAlias = dict[str, tuple[float, ...]]  # by outcome: where the next fit of its model starts

MARKED_FAILED = "marked as failed"  # the reason, where a user gives none
UNLIMITED = 10**6  # trials: the total of a budget that has only a time


class Rationale(Struct, frozen=True, omit_defaults=True):
    """What the model expected of a proposal, in the units of the outcome that decided.

    That is the objective in which it was to gain most on the trial `rival`, whose fitted value is `best`. While nothing
    is feasible, or without objectives, it is the outcome of the hardest requirement, and the rival has the most room.
    """

    winner: Literal["mean", "uncertainty", "requirement"]
    mean: float
    low: float
    high: float
    best: float
    outcome: str | None = None  # this and the rest are left out in a study with one objective and no requirement
    rival: int | None = None
    chance: float | None = None  # of meeting every requirement
    hardest: str | None = None  # the outcome that is least likely to meet its requirements
    hope: float | None = None  # the good end of the band by which an optimistic search chose
    checks_surprise: bool = False  # whether the trial repeats a best result that the others cannot explain


class LineForm(Struct, frozen=True, omit_defaults=True):
    """Which lines of a command's output give a metric. A line's form is its stream, its sign and its leading words."""

    result: str = ""  # the form of the line that is the result. Without one, `pattern` finds that line
    curve: str = ""  # the form of the lines that are its steps
    remark: str | None = None  # the words after the value, if the result is a line of its own and no step
    pattern: str = ""  # the --pattern with which the user chose it
    passed_over: tuple[str, ...] = ()  # the forms that the user did not choose


class _Event(Struct, frozen=True, omit_defaults=True, tag_field="event", tag=str.lower):
    pass


class Needs(_Event, frozen=True):
    """The events after this one mean something else to a reader that lacks these features."""

    features: tuple[str, ...]


class Command(_Event, frozen=True):
    """The command that measures a trial."""

    argv: tuple[str, ...]
    folder: str
    jobs: int = 1
    timeout: float | None = None
    dask: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # digests of the files that the command names
    repeat: int = 1  # trials of each setting
    stop_early: bool = False
    templates: tuple[str, ...] = ()  # the files that are filled in for each trial
    env: dict[str, str] = field(default_factory=dict)  # likewise, environment variables
    patterns: dict[str, str] = field(default_factory=dict)  # by metric, the regular expression that finds it
    result: Reduction | None = None  # None is the last value too, but the user has not said so
    answers: dict[str, LineForm] = field(default_factory=dict)  # by metric, the lines that the user chose when asked
    since: int = 0  # the first trial that was run by this command and these files


class Budget(_Event, frozen=True):
    """A run ends at `total` trials. It pauses at `allowed`, if that is lower. No trial starts after `deadline`."""

    total: int
    allowed: int
    reserved: int | None = None  # while the budget is that of `confirm`: the trials that the search has left
    seconds: float | None = None  # the time that the run was given
    deadline: float | None = None  # when that is up, in seconds since 1970

    @property
    def is_open_ended(self) -> bool:
        """Whether only time limits it."""
        return self.total >= UNLIMITED and self.seconds is not None


class Stopped(_Event, frozen=True):
    """The run is to end before its budget does, or has. The next budget clears this."""

    reason: str
    finished: bool = False  # there was nothing left to try, or no time
    requested: bool = False  # the user asked for it


class Enqueued(_Event, frozen=True):
    """Some or all values of a trial to come."""

    params: dict[str, Value]


class Asked(_Event, frozen=True):
    id: int
    params: dict[str, Value]
    origin: Origin = "proposed"
    why: Rationale | None = None
    fits: Fits = field(default_factory=dict)  # kept so that resuming changes no proposal
    dequeued: int = 0  # how many of the oldest entries leave the queue with it


class Started(_Event, frozen=True):
    """A runner took this trial. If that runner dies, the next one takes it over, and its curve begins anew."""

    id: int
    runner: str
    time: float


class Reported(_Event, frozen=True):
    """More of a trial's curve: the first objective's values at some steps. None is not finite."""

    id: int
    steps: tuple[int, ...]
    values: tuple[float | None, ...]


class Told(_Event, frozen=True):
    """What became of a trial. Telling again corrects it."""

    id: int
    metrics: dict[str, float] = field(default_factory=dict)
    failure: Failure | None = None  # for programs to act on
    reason: str | None = None  # the same for people
    duration: float | None = None
    exit_status: int | None = None
    output: str = ""
    unit: str | None = None  # as older files have it, in place of `units`: that of the one objective
    units: dict[str, str] = field(default_factory=dict)  # what a command printed after each metric, such as "ms" or ""
    lacking: tuple[str, ...] = ()  # outcomes that this setting could not give. Any other gap may yet be filled
    unread: dict[str, str] = field(default_factory=dict)  # of those, the ones left out (""), or garbled ("0,31")
    lines: dict[str, str] = field(default_factory=dict)  # by outcome, the line of output that it was read from
    forms: dict[str, LineForm] = field(default_factory=dict)  # by outcome, the form of that line
    transcript: tuple[str, ...] = ()  # while a question is open, the lines that it is about
    stopped: int | None = None  # the step at which it was ended early, or 0 if that is not known
    steps: tuple[int, ...] = ()  # the rest of its curve, as in `Reported`
    values: tuple[float | None, ...] = ()


class Interrupted(_Event, frozen=True):
    """What was told of the trial is taken back. It is pending again, and the next runner takes it over."""

    id: int


class Ignored(_Event, frozen=True):
    """The trial stays in the list, but the model and the best result leave it out."""

    id: int
    ignored: bool


class Dropped(_Event, frozen=True):
    """Undo or reset. The trials leave the state, and their ids are not used again."""

    ids: tuple[int, ...]


class Imported(_Event, frozen=True):
    """These trials stand for rows of a table. Each has a digest of what its row held, to notice a change by."""

    table: str
    rows: dict[int, str]


TrialEvent: TypeAlias = Asked | Started | Reported | Told | Interrupted | Ignored
Event: TypeAlias = Needs | Definition | Command | Budget | Stopped | Enqueued | TrialEvent | Dropped | Imported


DENSE = 512  # steps, which are all saved
PER_DOUBLING = 32  # after those. So a curve of a million steps has under 900 points


def is_kept(step: int) -> bool:
    """A curve's last step is saved too."""
    return step <= DENSE or step % (2 ** (step.bit_length() - 1) // PER_DOUBLING) == 0

"""A study as plain records: a flat row for each trial, and one line for the whole."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from botui.core import words
from botui.core.space.spec import write_list
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study.analysis.model import first_by_setting
from botui.study.results import primary_outcomes

STANDING = ("feasible", "front")  # columns that a plain study does without
LAST_STEP = ("last step", "last value")  # of a stopped trial's curve: columns that only a study with such trials has


class Record(NamedTuple):
    trial: TrialRecord
    metrics: dict[str, float]  # without those that would pass for the result of a trial that has none
    standing: tuple[bool | None, ...]
    last_step: tuple[float | None, ...]


def rows(state: State) -> list[dict[str, Any]]:
    """With the columns of `botui export`. None stands for an empty cell."""
    names, metrics, found = header(state), metrics_of(state), []
    for trial, results, standing, last_step in records(state):
        facts = trial.duration, trial.state, trial.ignored, trial.reason, write_list(failures(state, trial)) or None
        cells = trial.id, *map(trial.params.get, state.space), *map(results.get, metrics), *last_step, *standing, *facts
        found.append(dict(zip(names, cells, strict=True)))
    return found


def records(state: State) -> Iterator[Record]:
    trials, front = list(state.trials.values()), {trial.id for trial in state.front}
    vital = primary_outcomes(state.definition)
    for trial, feasible in zip(trials, state.feasibility(trials), strict=True):
        metrics = trial.metrics if trial.state == "done" else {}
        if trial.state == "failed":
            metrics = {name: value for name, value in trial.metrics.items() if name not in vital}
        standing = () if state.definition.is_plain else (feasible, trial.id in front)
        yield Record(trial, metrics, standing, _last_step(state, trial) if state.stopped_early else ())


def _last_step(state: State, trial: TrialRecord) -> tuple[float | None, float | None]:
    if trial.state != "stopped" or not state.has_curve(trial):
        return None, None
    return trial.steps[-1], None if math.isnan(trial.curve[-1]) else trial.curve[-1]


def failures(state: State, trial: TrialRecord) -> Sequence[str]:
    """The outcomes that a trial could not give. A success for earlier goals must not read back as a failure."""
    vital = primary_outcomes(state.definition)
    if trial.state != "done":
        return vital if trial.state == "failed" else ()
    return [name for name in trial.lacking if name not in vital or trial.metrics.keys() & vital]


def metrics_of(state: State) -> list[str]:
    """The outcomes, and then all else that was measured."""
    return list(dict.fromkeys([*state.outcomes, *(name for trial in state.trials.values() for name in trial.metrics)]))


def header(state: State, read: Callable[[str], str] = str) -> list[str]:
    """A parameter has the first right to its name, and a metric the second."""
    metrics, standing = metrics_of(state), () if state.definition.is_plain else STANDING
    own = "id", *LAST_STEP * bool(state.stopped_early), *standing, "duration", "state", "ignored", "reason", "failed"
    names = free_names([*metrics, *own], state.space, read)
    return [names.pop(len(metrics)), *state.space, *names]


def free_names(names: Iterable[str], taken: Iterable[str], read: Callable[[str], str]) -> list[str]:
    """Each name, with underscores until no other column is `read` as the same."""
    used, found = set(map(read, taken)), []
    for name in names:
        while read(name) in used:
            name += "_"
        used.add(read(name))
        found.append(name)
    return found


def describe(state: State, name: str | None = None) -> str:
    """Such as `<Study to minimize loss over rate, depth: 12 trials (1 failed), best 0.31>`. It fits no model."""
    names = list(state.space)
    shown = ", ".join(names) if len(names) <= 5 else words.count(len(names), "parameter")
    states = Counter("ignored" if trial.ignored else trial.state for trial in state.trials.values())
    others = ", ".join(f"{count:,} {each}" for each, count in sorted(states.items()) if each != "done")
    trials = words.count(len(state.trials), "trial") + (f" ({others})" if others else "")
    subject = f"Study {name!r}" if name else "Study"
    line = f"<{subject} to {state.definition.aim} over {shown}: {', '.join([trials, *standing(state)])}>"
    return " ".join(words.printable(line).split())


def standing(state: State) -> list[str]:
    """In a few words, if there is anything to say."""
    if state.objective and state.best:
        return [f"best {words.outcome(state.objective, state.best)}"]
    if state.front:
        return [f"{len(first_by_setting(state.front)):,} {'on the front' if state.objectives else 'feasible'}"]
    return ["nothing feasible yet"] if state.nearest_miss else []

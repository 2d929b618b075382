"""Reading earlier trials' output again, so that all of a study's results are read by the same rule."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Command, Told
from botui.core.goals import WALLTIME, outcomes_of
from botui.core.state import State
from botui.core.trial import Trial
from botui.run import logs
from botui.run.output import CUT, Output, Reader, best_step
from botui.study import Study, imports
from botui.study.curves import Follower
from botui.study.results import retold
from botui.study.rows import Source
from botui.study.runs import Run


def redefine(
    draft: Study, change: Change, sources: Sequence[Source], command: Command | None = None
) -> list[imports.Changes]:
    """Begin or revise a study that may have run a command, and take in some tables.

    A metric that becomes an outcome is first sought in the earlier trials' output, as `command` would seek it.
    """
    if (old := draft.journal.read()) and (command := command or old.command):
        whole = change.after(old.definition)
        goals = replace(old.definition, objectives=whole.objectives or (), require=whole.require or ())
        if new := outcomes_of(goals.objectives, goals.require).keys() - old.outcomes.keys():
            known = Reader.of(old, command)
            again(draft, Reader(goals, known.patterns, known.result, known.forms), new)
    brought = imports.define_from(draft, change, sources)
    if old and old.command and old.command.result == "best":
        before, now = Reader.of(old, old.command), Reader.of(draft.state, old.command)
        if before.leader != now.leader:
            under_new_result(draft, now)
    return brought


def again(study: Study, reader: Reader, names: Collection[str], has_new_answer: bool = False) -> None:
    """Read some metrics anew in each finished trial whose form for them is not known, or that a new answer fits.

    Where only the end of a trial's output is left, that gives a last value, and what it lacks stays as it was recorded.
    """
    for trial in _finished(study.state):
        whole = logs.whole(Path(study.journal.name), trial)
        told = _replayed(reader, trial, whole or trial.output.partition("\n")[2])
        sought = [name for name in names if name not in trial.forms]
        if has_new_answer:
            sought += [name for name in names if name in told.metrics and (whole or name in reader.patterns)]
        if whole is None and reader.result in (None, "last"):
            sought = [name for name in sought if name in told.lines or name == WALLTIME]
        elif whole is None:
            told = replace(told, metrics={name: each for name, each in told.metrics.items() if name == WALLTIME})
        _amend(study, trial, told, sought)


def under_new_result(study: Study, reader: Reader) -> None:
    """Give each finished trial the last, best or mean of its curve, from its output or else from the saved curve."""
    state = study.state
    for trial in _finished(state):
        names = [name for name in reader.printed if name in trial.lines and name in trial.metrics]
        told = _replayed(reader, trial, logs.whole(Path(study.journal.name), trial) or "")
        if names == [reader.followed] and not told.lines and len(trial.steps) == max(trial.steps, default=0):
            curve = np.array(trial.curve if state.has_curve(trial) else [trial.metrics[names[0]]])
            best = curve[best_step(state.outcomes[names[0]], curve)]
            value = float({"best": best, "mean": curve.mean(), "last": curve[-1]}[reader.result or "last"])
            told = retold(trial, metrics={names[0]: value} if np.isfinite(value) else {})
        if not told.metrics.keys() >= {*names}:
            cause = f"What is kept of trial {trial.id} does not give the {reader.result} of its curve"
            raise BotuiError(f"{cause}; give another --study with this --result.")
        _amend(study, trial, told, told.metrics.keys() - {WALLTIME})


def settle(study: Study, reader: Reader) -> None:
    """Read each trial that raised a question again. One whose kept output does not give its result runs again."""
    for trial in study.state.in_question:
        follower, is_cut = Follower(trial.id), trial.transcript[0] == CUT
        told = of_transcript(reader, trial, None if is_cut else follower).told(trial.id, trial.duration or 0.0)
        if told.transcript:
            continue
        if told.failure == "no-metric" or (is_cut and reader.result in ("best", "mean")):
            follower = Follower(trial.id)
            told = _replayed(reader, trial, logs.whole(Path(study.journal.name), trial) or "", follower)
        if told.failure == "no-metric":
            logging.getLogger("botui").warning("Trial %d runs again: what is kept of it lacks its result.", trial.id)
            Run(study).run_again([trial.id])
            continue
        others = {name: value for name, value in trial.metrics.items() if name not in reader.definition.outcomes}
        kept = {name: getattr(trial, name) for name in ("duration", "exit_status", "output")}
        told = replace(told, metrics=others | told.metrics, units=trial.units | told.units, **kept)
        Run(study).amend(follower.finished(told))


def of_transcript(reader: Reader, trial: Trial, follower: Follower | None = None) -> Output:
    """The output of a trial that raised a question, as far as the trial has kept it."""
    output = Output(reader, (follower or Follower(trial.id)).extend)
    for line in (each for each in trial.transcript if each != CUT):
        output.feed(line[2:].encode() + b"\n", stdout=line[0] == "1")
    return output


def _replayed(reader: Reader, trial: Trial, text: str, follower: Follower | None = None) -> Told:
    """A trial's outcome by some kept output, which has both streams in one."""
    output = Output(reader, (follower or Follower(trial.id)).extend)
    output.feed(text.encode() + b"\n", stdout=True)
    output.feed(b"", stdout=True)
    return replace(output.told(trial.id, trial.duration or 0.0), forms={})


def _amend(study: Study, trial: Trial, told: Told, names: Collection[str]) -> None:
    """Take some metrics from a new reading. A result that was told by hand has no unit, and stands."""
    read = {name for name in names if name in trial.units or name not in trial.metrics}
    old = {key: getattr(trial, key) for key in ("metrics", "units", "lines")}
    kept = {key: {name: each for name, each in old[key].items() if name not in read} for key in old}
    new = {key: kept[key] | {name: each for name, each in getattr(told, key).items() if name in read} for key in old}
    if new["metrics"] and new != old:
        Run(study).amend(retold(trial, **new))


def _finished(state: State) -> list[Trial]:
    return [trial for trial in state.trials.values() if trial.state == "done" and trial.exit_status is not None]

"""From a `botui run` command line to a study that is ready: a new one, or the old one if no results get mixed."""

import logging
import shlex
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Asked, Budget, Command, Event, Objective
from botui.core.space import Params, Space
from botui.journal import FileJournal
from botui.run import command
from botui.study import Study
from botui.study.loop import check_idle

USUAL_TRIALS = 50

log = logging.getLogger("botui")


def default_path(argv: Sequence[str]) -> str:
    """A file named after the command: the one that holds this very command, or else the first with nothing to lose."""

    def name(number: int) -> str:
        return f"{command.title(argv)}{f'-{number}' * (number > 1)}.botui.jsonl"

    journals = [FileJournal(path) for path in takewhile(lambda path: Path(path).exists(), map(name, count(1)))]
    states = [(journal, journal.read()) for journal in journals]
    same = [j.name for j, state in states if state and state.command and state.command.argv == tuple(argv)]
    spare = [j.name for j, state in states if not state or (state.command and not state.done and not j.runners())]
    return [*same, *spare, name(len(journals) + 1)][0]


def prepare(
    path: str,
    space: Space,
    objective: Objective,
    given: Command,
    *,
    total: int | None = None,
    where: Sequence[str] = (),
    seed: int | None = None,
    start: Params | None = None,
    history: Sequence[Event] = (),
    resume: bool = False,
) -> Study:
    journal = FileJournal(path)
    names = [name for name in command.named_files(given.argv) if Path(name).name != journal.path.name]
    if old := journal.read():
        check_idle(Study.over(journal))
        if not any(trial.runner for trial in old.done):
            _clear_false_start(Study.over(journal), given, objective, space)
        elif old.command and not resume:
            _check_same(old.command, given, path)
        if old.command and old.command.argv == given.argv and any(trial.runner for trial in old.done):
            names = list(old.command.files)  # the others have turned out to be the run's own output
    study = Study(space, objective.direction, seed=seed, where=where, path=path, metric=objective.metric)
    with study.journal.locked():
        check_idle(study)
        study.take_in(history)
        state = study.state
        if start and not any(trial.origin == "start" and trial.params == start for trial in state.trials.values()):
            study.journal.append(Asked(state.next_id, start, "start"))
        total = total or (state.budget.total if state.budget else state.ended + USUAL_TRIALS)
        study.journal.append(replace(given, files=command.digests(given.folder, names)), Budget(total, total))
    return study


def edited_files(old: Command, folder: str) -> str:
    """A file that has gone does not count: if it is needed, the command will say so."""
    now = command.digests(folder, list(old.files))
    return ", ".join(name for name, digest in now.items() if old.files[name] != digest)


def _check_same(old: Command, new: Command, path: str) -> None:
    ways_out = "use --study with another file for a fresh start, or --resume to go on regardless"
    if old.argv != new.argv:
        raise BotuiError(f"{path} holds results of another command, {shlex.join(old.argv)}; {ways_out}.")
    if edited := edited_files(old, new.folder):
        raise BotuiError(f"{edited} changed after the trials in {path} were run; {ways_out}.")


def _clear_false_start(study: Study, given: Command, objective: Objective, space: Space) -> None:
    """Failures that came of a typo or a broken script say nothing about the settings, and would mislead the model."""
    state = study.state
    if not state.command or not state.failed:
        return
    mended = (state.command.argv, state.objective, state.space.keys()) != (given.argv, objective, space.keys())
    gave_up = state.stopped or (state.budget and state.ended >= state.budget.total)
    if mended or gave_up or edited_files(state.command, given.folder):
        study.drop(trial for trial in state.trials.values() if trial.runner or trial.origin == "start")
        log.warning("No trial succeeded last time, so those %d failures are set aside.", len(state.failed))

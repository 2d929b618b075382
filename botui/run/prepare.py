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
from botui.core.state import State
from botui.journal import FileJournal
from botui.run import command, files, health
from botui.study import Study
from botui.study.loop import check_idle, proven, set_aside

USUAL_TRIALS = 50


def default_path(argv: Sequence[str], resume: bool) -> str:
    """A file named after the command: the one that holds this very command, or else the first with nothing to lose."""

    def name(number: int) -> str:
        return f"{command.title(argv)}{f'-{number}' * (number > 1)}.botui.jsonl"

    journals = [FileJournal(path) for path in takewhile(lambda path: Path(path).exists(), map(name, count(1)))]
    states = [(journal, journal.read()) for journal in journals]
    same = [j.name for j, state in states if state and state.command and state.command.argv == tuple(argv)]
    spare = [j.name for j, state in states if not state or (state.command and not state.done and not j.runners())]
    if same or not (taken := [journal.name for journal in journals if journal.name not in spare]):
        return [*same, *spare, name(1)][0]
    if resume and len(taken) > 1:
        raise BotuiError(f"--resume could mean {' or '.join(taken)}; say which with --study.")
    if resume:
        return taken[0]
    logging.getLogger("botui").warning(
        "This is a new study, since %s has another command; to go on with that one, add --study %s --resume.",
        *[taken[-1]] * 2,
    )
    return [*spare, name(len(journals) + 1)][0]


def prepare(
    path: str,
    space: Space,
    objective: Objective,
    given: Command,
    *,
    total: int | None = None,
    where: Sequence[str] | None = None,
    seed: int | None = None,
    start: Params | None = None,
    history: Sequence[Event] = (),
    resume: bool = False,
    attach: bool = False,
) -> Study:
    """With `attach`, a study that is being run just as asked is returned as it is."""
    journal = FileJournal(path)
    names = [name for name in files.named(given.argv, space) if Path(name).name != journal.path.name]
    if old := journal.read():
        study, was = Study.over(journal), old.command and replace(old.command, files={})
        same = (was, old.space, old.objective) == (given, space, objective)
        same &= where in (None, old.definition.where) and total in (None, old.budget and old.budget.total)
        if attach and same and journal.runners():
            return study
        check_idle(study)
        if old.command and proven(old):
            _check_same(old.command, given, path, resume)
            if old.command.argv == given.argv:
                outputs = set(files.named(given.argv, old.space)).difference(old.command.files)  # as it turned out
                names = [name for name in names if name not in outputs]
            if len(streak := health.streak(old)) >= health.BROKEN:
                set_aside(study, streak)
        elif old.command and _was_false_start(old, old.command, given, objective, space):
            set_aside(study, [t for t in old.trials.values() if t.runner or t.origin == "start"])
    study = Study(space, objective.direction, seed=seed, where=where, path=path, metric=objective.metric)
    with study.journal.locked():
        check_idle(study)
        study.take_in(history)
        state = study.state
        if start and not any(trial.origin == "start" and trial.params == start for trial in state.trials.values()):
            study.journal.append(Asked(state.next_id, start, "start"))
        total = total or (state.budget.total if state.budget else state.ended + USUAL_TRIALS)
        study.journal.append(replace(given, files=files.digests(given.folder, names)), Budget(total, total))
    return study


def _check_same(old: Command, new: Command, path: str, resume: bool) -> None:
    if resume:
        return
    if old.argv != new.argv:
        raise BotuiError(f"{path} holds results of another command, {shlex.join(old.argv)}; {files.WAYS_OUT}.")
    if old.folder != new.folder and (absent := [name for name in old.files if not Path(new.folder, name).exists()]):
        raise BotuiError(f"{path} was run in {old.folder}, and this folder has no {absent[0]}; run it from there.")
    files.refuse_edits(files.edited(old, new.folder))


def _was_false_start(old: State, was: Command, given: Command, objective: Objective, space: Space) -> bool:
    """Whether a run without any success is over, or has been mended, rather than merely interrupted."""
    mended = (was.argv, old.objective, old.space.keys()) != (given.argv, objective, space.keys())
    over = health.gave_up(old) or old.spent
    return bool(mended or over or files.edited(was, given.folder))

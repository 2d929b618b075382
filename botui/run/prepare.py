"""From a `botui run` command line to a study that is ready: a new one, or the old one if no results get mixed."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import UNLIMITED, Command
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.journal import FileJournal
from botui.run import command, files
from botui.run.reread import redefine
from botui.study import Study, curves, health, imports
from botui.study.revision import Conflict
from botui.study.rows import Source
from botui.study.runs import Run, remark_on_set_aside

USUAL_TRIALS = 50


@dataclass(frozen=True)
class Request:
    """What a `botui run` command line asks for."""

    change: Change
    command: Command
    total: int | None = None
    starts: Sequence[Params] = ()
    sources: Sequence[Source] = ()
    resume: bool = False  # although the goals, the command or its files have changed
    attach: bool = False  # to a run that is going just as asked
    seconds: float | None = None


def default_path(argv: Sequence[str], resume: bool) -> str:
    """A file named after the command: the one that holds this very command, or else the first with nothing to lose."""
    names = (f"{files.numbered(command.title(argv), number)}.botui.jsonl" for number in count(1))
    spare, taken = list[str](), list[str]()
    for name in names:
        if not Path(name).exists():
            spare.append(name)
            break
        study = Study.over(FileJournal(name))
        state = study.journal.read()
        if state and state.command and state.command.argv == tuple(argv):
            return name
        has_nothing = not state or (state.command and not state.done and not study.runners.live())
        (spare if has_nothing else taken).append(name)
    if resume and len(taken) > 1:
        raise BotuiError(f"--resume could mean {' or '.join(taken)}; say which with --study.")
    if resume and taken:
        return taken[0]
    if taken:
        advice = f"to go on with that one, add --study {taken[-1]} --resume"
        logging.getLogger("botui").warning("This is a new study, since %s has another command; %s.", taken[-1], advice)
    return spare[0]


def prepare(study: Study, request: Request) -> list[imports.Changes]:
    """Make the study ready to run, or else change nothing. It gives what each table brought."""

    def set_up(draft: Study) -> tuple[list[Trial], list[imports.Changes]]:
        run, live = Run(draft), study.runners.live()
        if draft.journal.read() and not live:
            run.give_back()
        old = draft.journal.read()
        misleading = _false_start(old, request) if old and not live else []
        if misleading:
            run.set_aside(misleading)
        try:
            brought = redefine(draft, replace(request.change, confirmed=request.resume), request.sources)
        except Conflict as conflict:
            if conflict.can_confirm:  # --resume would waive this too, so it must not go unsaid
                _check_same(old, request, study.journal.name)
            raise BotuiError(conflict.worded("add --resume to change that", "give another --study")) from None
        if request.command.stop_early:
            curves.check_stoppable(draft.state.definition)
        for params in request.starts:
            run.start_from(params)
        if old and live and request.attach and draft.state is old and _runs_as_asked(old, request):
            return misleading, brought
        Run(study).check_idle()
        _check_same(old, request, study.journal.name)
        state, watched = draft.state, _watched(old, request, Path(study.journal.name).name)
        run.measure_with(replace(request.command, files=files.digests(request.command.folder, watched)))
        run.aim_for(*_budget(state, request))
        return misleading, brought

    misleading, brought = study.all_or_nothing(set_up)
    remark_on_set_aside(misleading)
    return brought


def _budget(state: State, request: Request) -> tuple[int | None, float | None]:
    """The trials in all and the seconds. Either alone lifts the other."""
    if request.total or request.seconds:
        return request.total, request.seconds
    return (state.budget.total, state.budget.seconds) if state.budget else (state.ended + USUAL_TRIALS, None)


def _runs_as_asked(old: State, request: Request) -> bool:
    same_command = old.command is not None and replace(old.command, files={}) == request.command
    total, seconds = _budget(old, request)
    same_budget = old.budget is not None and (old.budget.total, old.budget.seconds) == (total or UNLIMITED, seconds)
    return same_command and same_budget


def _false_start(old: State, request: Request) -> list[Trial]:
    """A run is over, and not merely interrupted, if its budget is spent or the user has mended something."""
    if not old.command:
        return []
    whole = request.change.after(old.definition)
    was = old.command.argv, old.definition.objectives, old.definition.require, old.space.keys()
    mended = was != (request.command.argv, whole.objectives, whole.require, whole.space.keys())
    is_doubtful = not health.proven(old) or health.never_given(old)
    edited = is_doubtful and files.edited(old.command, request.command.folder)
    return health.false_start(old, over=bool(old.spent or mended or edited))


def _watched(old: State | None, request: Request, study_file: str) -> list[str]:
    """The files that the command names, but for those that have turned out to be its output."""
    argv, outputs = request.command.argv, set[str]()
    if old and old.command and old.command.argv == argv and health.proven(old):
        outputs = set(files.named(argv, old.space)).difference(old.command.files)
    names = files.named(argv, request.change.space)
    return [name for name in names if name not in outputs and Path(name).name != study_file]


def _check_same(state: State | None, request: Request, path: str) -> None:
    if request.resume or not (state and state.command and health.proven(state)):
        return
    old, new = state.command, request.command
    if old.argv != new.argv:
        raise BotuiError(f"{path} holds results of another command, {shlex.join(old.argv)}; {files.WAYS_OUT}.")
    if old.folder != new.folder and (absent := [name for name in old.files if not Path(new.folder, name).exists()]):
        raise BotuiError(f"{path} was run in {old.folder}, and this folder has no {absent[0]}; run it from there.")
    files.refuse_edits(files.edited(old, new.folder))

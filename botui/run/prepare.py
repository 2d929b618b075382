"""From a `botui run` command line to a study that is ready: a new one, or the old one if no results get mixed."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import UNLIMITED, Command
from botui.core.space import Params
from botui.core.state import State
from botui.core.trial import Trial
from botui.run import files, naming, questions
from botui.run.command import described, recipe, visible
from botui.run.reread import redefine
from botui.study import Study, curves, health, imports, units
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
    is_unnamed: bool = False  # the file was chosen for having this command, or nothing to lose


def prepare(study: Study, request: Request) -> list[imports.Changes]:
    """Make the study ready to run, or else change nothing. It gives what each table brought."""
    misleading, brought = study.all_or_nothing(lambda draft: _set_up(study, draft, request))
    remark_on_set_aside(misleading)
    return brought


def _set_up(study: Study, draft: Study, request: Request) -> tuple[list[Trial], list[imports.Changes]]:
    """Gives the trials that were set aside, and what the tables brought. Only `study` knows of the runners."""
    run = Run(draft)
    live = study.runners.live()
    path = study.journal.name
    is_ours = naming.holds(draft.journal, request.command) or naming.is_spare(draft.journal, bool(live))
    if request.is_unnamed and not is_ours:
        raise naming.Taken
    misleading = []
    command = _with_answers(request, draft.journal.read())
    request = dataclasses.replace(request, command=command)
    if draft.journal.read() and not live:
        run.give_back()
    if (old := draft.journal.read()) and not live:
        misleading = _false_start(old, request)
        run.set_aside(misleading)
        if _is_mended(old, command):
            draft.drop(old.in_question)
            command = replace(command, since=old.next_id)
        elif request.resume:
            _accept_new_forms(draft)
    brought = _redefine(draft, old, request)
    for params in request.starts:
        run.start_from(params)
    if old and live and request.attach and draft.state is old and _runs_as_asked(old, request):
        return misleading, brought
    Run(study).check_idle()
    _check_same(old, request, path)
    watched = _watched(old, request, Path(path).name)
    run.measure_with(replace(command, files=files.digests(command.folder, watched)))
    questions.catch_up(draft, old.command if old else None)
    run.aim_for(*_budget(draft.state, request))
    return misleading, brought


def _with_answers(request: Request, old: State | None) -> Command:
    """Under --resume, another --pattern corrects an answer, unless the command has changed in more than that."""
    if old and request.resume:
        corrected = questions.with_answers(request.command, old, may_correct=True)
        if not _is_mended(old, corrected):
            return corrected
    return questions.with_answers(request.command, old)


def _is_mended(old: State, command: Command) -> bool:
    """Whether the command or a file that it names has changed since the study last ran."""
    return bool(old.command and (recipe(old.command) != recipe(command) or files.edited(old.command, command.folder)))


def _accept_new_forms(draft: Study) -> None:
    """Count the trials that were ignored for giving a result in another form, and so that form too."""
    for trial in draft.state.trials.values():
        is_held = trial.state == "done" and trial.ignored and questions.change_of_form(draft.state, trial)
        if is_held and not units.clash(draft.state, trial):
            draft.ignore(trial, False)


def _redefine(draft: Study, old: State | None, request: Request) -> list[imports.Changes]:
    change = replace(request.change, confirmed=request.resume)
    try:
        brought = redefine(draft, change, request.sources, request.command)
    except Conflict as conflict:
        if conflict.can_confirm:  # --resume would waive this too, so it must not go unsaid
            _check_same(old, request, draft.journal.name)
        raise BotuiError(conflict.worded("add --resume to change that", "give another --study")) from None
    if request.command.stop_early and (cause := curves.obstacle(draft.state.definition)):
        raise BotuiError(f"Stopping early {cause}; run it with --no-stop-early.")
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
    then = recipe(old.command), old.definition.objectives, old.definition.require, old.space.keys()
    now = recipe(request.command), whole.objectives, whole.require, whole.space.keys()
    is_doubtful = not health.proven(old) or health.never_given(old)
    edited = is_doubtful and files.edited(old.command, request.command.folder)
    return health.false_start(old, over=bool(old.spent or now != then or edited))


def _watched(old: State | None, request: Request, study_file: str) -> list[str]:
    """The templates, and the files that the command names, but for those that have turned out to be its output."""
    command = request.command
    outputs = set[str]()
    words = files.texts_of(command)
    if old and old.command and recipe(old.command) == recipe(command) and health.proven(old):
        outputs = set(files.named(words, old.space)).difference(old.command.files)
    names = files.named(words, request.change.space)
    return [*command.templates, *(name for name in names if name not in outputs and Path(name).name != study_file)]


def _check_same(state: State | None, request: Request, path: str) -> None:
    if request.resume or not (state and state.command and health.proven(state)):
        return
    if request.change.earlier.keys() - state.space.keys():
        return  # a new parameter needs a place in the command, and most often in its script
    old, new = state.command, request.command
    if name := next((name for name in new.patterns if name in old.answers), None):
        raise BotuiError(
            f"{path} reads {name} by your earlier answer, the pattern {visible(old.answers[name].pattern)}; "
            "add --resume to read its trials again by the new one, or give another --study."
        )
    if recipe(old) != recipe(new):
        raise BotuiError(f"{path} holds results of another command, {described(old)}; {files.WAYS_OUT}.")
    check_folder(old, new.folder, path)
    files.refuse_edits(files.edited(old, new.folder))


def check_folder(command: Command, folder: str, study: str) -> None:
    """Raise if a study's command is to move to a folder that lacks a file that it names."""
    if command.folder != folder and (absent := [name for name in command.files if not Path(folder, name).exists()]):
        raise BotuiError(f"{study} was run in {command.folder}, and this folder has no {absent[0]}; run it from there.")

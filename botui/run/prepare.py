"""The study's file for a command line that names none.

From a `botui run` command line to a study that is ready: a new one, or the old one if no results get mixed.
"""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import UNLIMITED, Budget, Command
from botui.core.space.settings import Params
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.journal import FileJournal, Journal
from botui.run import files
from botui.run.command import described, recipe, visible
from botui.run.metrics import questions
from botui.run.metrics.questions import redefine, with_answers
from botui.study import Conflict, ImportedTable, ImportReport, Store, unit_clash, why_not_stoppable
from botui.study.running import RunControl, false_start, has_run_successfully, never_given, remark_on_set_aside

SUFFIX = ".botui.jsonl"
SOUGHT = 100  # names that are tried even past a free one, which a deleted study may have left
WRAPPERS = re.compile(
    r"(ba|da|z|k)?sh|(python|pypy)[\d.]*|env|uvx?|run|poetry|pipefail|time|nice|exec|set|node|julia|perl|ruby|Rscript|import"
)


class Taken(Exception):
    """Another command got the file between its choice and its first line."""


def default_path(command: Command, going_on: str | None) -> str:
    """A file named after the command: the one that holds this very command, or else the first with nothing to lose.

    `going_on` is an option that asks for the study of an earlier command.
    """
    spare: list[str] = []
    taken: list[str] = []
    for name in _names(title(command.argv)):
        if not Path(name).exists():
            spare.append(name)
            continue
        store = Store(FileJournal(name))
        if holds(store.journal, command):
            return name
        (spare if is_spare(store.journal, bool(store.runners.live())) else taken).append(name)
    if going_on and len(taken) > 1:
        raise BotuiError(f"{going_on} could mean {' or '.join(taken)}; say which with --study.")
    if going_on and taken:
        return taken[0]
    if taken:
        advice = f"to go on with that one, add --study {taken[-1]} --resume"
        logging.getLogger("botui").warning("This is a new study, since %s has another command; %s.", taken[-1], advice)
    return spare[0]


def _names(stem: str) -> Iterator[str]:
    """All that such a study may have, in order. The last is free."""
    for number in count(1):
        name = files.numbered(stem, number) + SUFFIX
        yield name
        if number >= SOUGHT and not Path(name).exists():
            return


def holds(journal: Journal, command: Command) -> bool:
    state = journal.read()
    return bool(state and state.command and recipe(state.command) == recipe(with_answers(command, state)))


def is_spare(journal: Journal, is_live: bool) -> bool:
    """A study that has just been given its budget is about to run."""
    if not (state := journal.read()):
        return True
    has_work = state.done or state.in_question
    return bool(state.command) and not (has_work or is_live or isinstance(journal.events[-1], Budget))


def title(argv: Sequence[str]) -> str:
    """A word for the command: its script or program, rather than the shell or interpreter around it."""
    names = (Path(word).name for argument in argv for word in argument.split())
    plain = (name for name in names if re.fullmatch(r"[^\W\d][\w.+-]*", name) and not WRAPPERS.fullmatch(name))
    return Path(next(plain, "study")).stem[:40]


USUAL_TRIALS = 50


@dataclass(frozen=True)
class Request:
    """What a `botui run` command line asks for."""

    change: Change
    command: Command
    total: int | None = None
    starts: Sequence[Params] = ()
    sources: Sequence[ImportedTable] = ()
    resume: bool = False  # although the goals, the command or its files have changed
    attach: bool = False  # to a run that is going just as asked
    seconds: float | None = None
    is_unnamed: bool = False  # the file was chosen for having this command, or nothing to lose


def prepare(store: Store, request: Request) -> list[ImportReport]:
    """Make the study ready to run, or else change nothing. It gives what each table brought."""
    misleading, brought = store.all_or_nothing(lambda draft: _set_up(store, draft, request))
    remark_on_set_aside(misleading)
    return brought


def _set_up(store: Store, draft: Store, request: Request) -> tuple[list[TrialRecord], list[ImportReport]]:
    """Gives the trials that were set aside, and what the tables brought. Only `store` knows of the runners."""
    run = RunControl(draft)
    live = store.runners.live()
    path = store.journal.name
    is_ours = holds(draft.journal, request.command) or is_spare(draft.journal, bool(live))
    if request.is_unnamed and not is_ours:
        raise Taken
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
    RunControl(store).check_idle()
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


def _accept_new_forms(draft: Store) -> None:
    """Count the trials that were ignored for giving a result in another form, and so that form too."""
    for trial in draft.state.trials.values():
        is_held = trial.state == "done" and trial.ignored and questions.change_of_form(draft.state, trial)
        if is_held and not unit_clash(draft.state, trial):
            draft.ignore(trial.id, False)


def _redefine(draft: Store, old: State | None, request: Request) -> list[ImportReport]:
    change = replace(request.change, confirmed=request.resume)
    try:
        brought = redefine(draft, change, request.sources, request.command)
    except Conflict as conflict:
        if conflict.can_confirm:  # --resume would waive this too, so it must not go unsaid
            _check_same(old, request, draft.journal.name)
        raise BotuiError(conflict.worded("add --resume to change that", "give another --study")) from None
    if request.command.stop_early and (cause := why_not_stoppable(draft.state.definition)):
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


def _false_start(old: State, request: Request) -> list[TrialRecord]:
    """A run is over, and not merely interrupted, if its budget is spent or the user has mended something."""
    if not old.command:
        return []
    whole = request.change.after(old.definition)
    then = recipe(old.command), old.definition.objectives, old.definition.require, old.space.keys()
    now = recipe(request.command), whole.objectives, whole.require, whole.space.keys()
    is_doubtful = not has_run_successfully(old) or never_given(old)
    edited = is_doubtful and files.edited(old.command, request.command.folder)
    return false_start(old, over=bool(old.spent or now != then or edited))


def _watched(old: State | None, request: Request, study_file: str) -> list[str]:
    """The templates, and the files that the command names, but for those that have turned out to be its output."""
    command = request.command
    outputs = set[str]()
    words = files.texts_of(command)
    if old and old.command and recipe(old.command) == recipe(command) and has_run_successfully(old):
        outputs = set(files.named(words, old.space)).difference(old.command.files)
    names = files.named(words, request.change.space)
    return [*command.templates, *(name for name in names if name not in outputs and Path(name).name != study_file)]


def _check_same(state: State | None, request: Request, path: str) -> None:
    if request.resume or not (state and state.command and has_run_successfully(state)):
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


def check_folder(command: Command, folder: str, store: str) -> None:
    """Raise if a study's command is to move to a folder that lacks a file that it names."""
    if command.folder != folder and (absent := [name for name in command.files if not Path(folder, name).exists()]):
        raise BotuiError(f"{store} was run in {command.folder}, and this folder has no {absent[0]}; run it from there.")

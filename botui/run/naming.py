"""The study's file for a command line that names none."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Budget, Command
from botui.journal import FileJournal, Journal
from botui.run import files
from botui.run.command import recipe
from botui.run.questions import with_answers
from botui.study import Study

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
        study = Study.over(FileJournal(name))
        if holds(study.journal, command):
            return name
        (spare if is_spare(study.journal, bool(study.runners.live())) else taken).append(name)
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

"""`{slot}`: a number below the count of jobs, such as a GPU's, that a trial has to itself on its machine.

What one trial is started with: its arguments, its variables, its slot and its copies of the templates.

The user's command: checking it, and showing it.
"""

import hashlib
import logging
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.goals import WALLTIME
from botui.core.space.settings import Space, parents
from botui.core.trials import TrialRecord
from botui.journal import folder_of
from botui.run import templates
from botui.run import templates as placeholders
from botui.run.metrics.forms import NAME
from botui.run.templates import Template, copy_name, templates_of

_told: set[Path] = set()  # the studies whose user knows that they share


def _warn(text: str) -> None:
    logging.getLogger("botui").warning(text)


@dataclass(frozen=True)
class Slots:
    """The slots of one study. Each is held by file locks, which the system frees even after `kill -9`.

    A trial locks its slot twice: for its study, alone, and for its user, together with any other study's trial.
    """

    count: int
    study: Path
    say: Callable[[str], object] = field(default=_warn)  # how the user is told that a slot is shared

    def take(self, stack: ExitStack) -> int:
        """The lowest slot that no study of this user's is using, or else the lowest that this study is not."""
        while True:
            for may_share, slot in product((False, True), range(self.count)):
                with ExitStack() as locks:
                    if self._lock(locks, slot, may_share):
                        stack.enter_context(locks.pop_all())
                        return slot
            time.sleep(0.05)  # the trials of this study's last run are still being ended

    def _lock(self, locks: ExitStack, slot: int, may_share: bool) -> bool:
        import fcntl  # Windows has none, and needs this module to show a study

        study = hashlib.sha256(os.fsencode(self.study)).hexdigest()[:16]
        of_study, of_user = (_open(locks, name) for name in (f"{study}-slot-{slot}", f"slot-{slot}"))
        try:
            fcntl.flock(of_study, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not may_share:
                fcntl.flock(of_user, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        fcntl.flock(of_user, fcntl.LOCK_SH)
        if may_share and self.study not in _told:
            _told.add(self.study)
            self.say(f"This run shares slot {slot} with another study of yours, since none of its slots is free.")
        return True


def _open(locks: ExitStack, name: str) -> int:
    path = Path(tempfile.gettempdir(), f"botui-{os.getuid()}-{name}.lock")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    locks.callback(os.close, descriptor)
    return descriptor


@dataclass(frozen=True)
class Launch:
    """It is made by the runner, and may be sent to another machine. Its texts are filled in there."""

    argv: list[str]
    values: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    templates: tuple[Template, ...] = ()
    folder: Path | None = None  # where the copies stay; without one, they go when the trial ends
    slots: Slots | None = None
    numbers: tuple[str, ...] = ()  # the parameters whose options are numbers

    @classmethod
    def of(cls, command: Command, space: Space, trial: TrialRecord, study: Path) -> "Launch":
        templates = templates_of(command)
        on_cluster = bool(command.dask)
        texts = [*command.argv, *command.env.values(), *(template.text for template in templates)]
        wants_slot = "slot" not in space and placeholders.occurs("slot", texts)
        return cls(
            placeholders.arguments(command.argv, space, trial),
            placeholders.values(space, trial),
            command.env,
            templates,
            None if on_cluster else copies_of(study, trial.id),
            Slots(command.jobs, study.resolve()) if wants_slot else None,
            tuple(name for name, each in space.items() if each.options and each.ordered),
        )

    @contextmanager
    def ready(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The arguments, and what the environment gains. Enter it on the trial's machine, while that runs."""
        with ExitStack() as stack:
            try:
                values = self.values | ({"slot": str(self.slots.take(stack))} if self.slots else {})
                values |= self._copy(stack, values) if self.templates else {}
            except OSError as error:
                raise BotuiError(f"Cannot write {error.filename or 'a template'}: {error.strerror}.") from None
            env = {name: placeholders.in_text(text, values) for name, text in self.env.items()}
            yield placeholders.in_arguments(self.argv, values, env), env

    def _copy(self, stack: ExitStack, values: dict[str, str]) -> dict[str, str]:
        """Gives the copies' paths."""
        folder = self.folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="botui-", ignore_cleanup_errors=True))
        )
        folder.mkdir(exist_ok=True)
        paths = {template.name: str(folder / template.name) for template in self.templates}
        for template in self.templates:
            template.write(
                folder / template.name, placeholders.in_template(template.text, values | paths, self.numbers)
            )
        return paths


def copies_of(study: Path, trial_id: int) -> Path:
    return folder_of(study) / str(trial_id)


def check(command: Command, space: Space) -> None:
    argv = command.argv
    if not argv:
        raise BotuiError("Give the command after --, as in -- python train.py {rate}, or as command in a sweep.")
    if "trial" in space:
        raise BotuiError("A parameter cannot be called 'trial', since {trial} stands for the trial's id; rename it.")
    saved = [*argv, *space, *command.templates, *command.env, *command.env.values(), *command.patterns.values()]
    if any(re.search("[\0\ud800-\udfff]", word) for word in (*saved, command.folder)):
        raise BotuiError("The command or its folder's name is not valid UTF-8, so it cannot be saved in a study.")
    for name, regex in command.patterns.items():
        check_pattern(name, regex)
    _check_placeholders(command, space)
    if re.match(r"[A-Za-z_]\w*=", argv[0]):
        raise BotuiError(f"Only a shell reads {argv[0]!r} as a variable; put env before it, or give it with --env.")
    if not command.dask and "{" not in argv[0].partition(" ")[0] and not _is_found(command):
        cause = "it is not an executable file" if Path(command.folder, argv[0]).exists() else "there is no such program"
        hint = "; give each argument as a word of its own, or use sh -c" if " " in argv[0] else ""
        raise BotuiError(f"Cannot start {argv[0]!r}: {cause}{hint}.")


def _check_placeholders(command: Command, space: Space) -> None:
    texts = [*command.env.values(), *(template.text for template in templates_of(command))]

    def is_used(name: str) -> bool:
        return templates.occurs_in_arguments(name, command.argv, command.env) or templates.occurs(name, texts)

    taken = {*space, *templates.BUILT_IN}
    for path in command.templates:
        if (name := copy_name(path)) in taken:
            raise BotuiError(f"{{{name}}} stands for something else than the template {path} already; rename that.")
        if not is_used(name):
            raise BotuiError(f"The command does not use the template {path}; write {{{name}}} where its path goes.")
        taken.add(name)
    deciding = parents(space)  # these show in which other arguments there are
    for name in space:
        if name not in deciding and not is_used(name):
            raise BotuiError(f"The command does not use the parameter {name!r}; write {{{name}}} where its value goes.")


def _is_found(command: Command) -> bool:
    """As it will be sought: from the command's folder, and with its variables."""
    program = command.argv[0]
    path = os.get_exec_path(dict(os.environ) | command.env)
    places = [""] if "/" in program else path
    return any("{" in place or shutil.which(Path(command.folder, place, program)) for place in places)


def recipe(command: Command) -> object:
    """What decides a trial's result. Commands that differ in this are different commands."""
    return command.argv, {*command.templates}, command.env, command.patterns


def described(command: Command) -> str:
    """Its recipe, with nothing filled in."""
    extras = [f"the template {name}" for name in command.templates]
    extras += [f"the pattern {name}={regex}" for name, regex in command.patterns.items()]
    return visible(line_of(command.env, command.argv) + "".join(f", with {extra}" for extra in extras))


def visible(text: str) -> str:
    """With control characters spelt out, so that nothing can hide."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def fill(texts: Sequence[str], space: Space, trial: TrialRecord, env: Collection[str] = ()) -> list[str]:
    values = templates.values(space, trial)
    return templates.in_arguments(templates.arguments(texts, space, trial), values, env)


def shell_line(command: Command, space: Space, trial: TrialRecord, study: Path | None) -> str:
    """What runs a trial again by hand, in the first slot, and with the copies that it has left beside `study`."""
    values = {"slot": "0"} | templates.values(space, trial)
    copies = [copies_of(study.resolve(), trial.id) / copy_name(name) for name in command.templates] if study else []
    values |= {path.name: str(path) for path in copies if path.exists()}
    env = {name: templates.in_text(text, values) for name, text in command.env.items()}
    return line_of(env, templates.in_arguments(templates.arguments(command.argv, space, trial), values, env))


def line_of(env: Mapping[str, str], argv: Sequence[str]) -> str:
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in env.items()), shlex.join(argv)])


def check_name(name: str) -> None:
    """Raise if a metric's name is really a list of names."""
    if re.fullmatch(rf"{NAME}(, ?{NAME})+", name):
        raise BotuiError(f"{name!r} is a list of metrics; give the option once for each, or a TOML list in a sweep.")


def check_pattern(name: str, regex: str) -> None:
    """Raise unless a regular expression can stand in for the search for a metric."""
    if name == WALLTIME:
        raise BotuiError(f"botui measures {WALLTIME} itself, so give the pattern's metric another name.")
    if posix := re.search(r"\[:[a-z]+:\]", regex):
        raise BotuiError(f"The pattern for {name} is read as Python's, which has no {posix[0]}; use \\d, \\s or \\w.")
    try:
        pattern = re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise BotuiError(f"The pattern for {name} is no regular expression: {error}.") from None
    if pattern.groups > 1:
        raise BotuiError(
            f"The pattern for {name} has {pattern.groups} groups; keep the value's, and write (?:...) for the rest."
        )
    if pattern.search(""):
        raise BotuiError(f"The pattern for {name} matches even an empty line; give the text around the value too.")

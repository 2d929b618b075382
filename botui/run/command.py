"""The user's command: checking it, and showing it."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from botui.core.conditions import parents
from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.goals import WALLTIME
from botui.core.space import Space
from botui.core.trial import Trial
from botui.run import placeholders
from botui.run.launch import copies_of
from botui.run.metrics.forms import NAME
from botui.run.templates import copy_name, templates_of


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
        return placeholders.occurs_in_arguments(name, command.argv, command.env) or placeholders.occurs(name, texts)

    taken = {*space, *placeholders.BUILT_IN}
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


def fill(texts: Sequence[str], space: Space, trial: Trial, env: Collection[str] = ()) -> list[str]:
    values = placeholders.values(space, trial)
    return placeholders.in_arguments(placeholders.arguments(texts, space, trial), values, env)


def shell_line(command: Command, space: Space, trial: Trial, study: Path | None) -> str:
    """What runs a trial again by hand, in the first slot, and with the copies that it has left beside `study`."""
    values = {"slot": "0"} | placeholders.values(space, trial)
    copies = [copies_of(study.resolve(), trial.id) / copy_name(name) for name in command.templates] if study else []
    values |= {path.name: str(path) for path in copies if path.exists()}
    env = {name: placeholders.in_text(text, values) for name, text in command.env.items()}
    return line_of(env, placeholders.in_arguments(placeholders.arguments(command.argv, space, trial), values, env))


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

"""Filling in `{name}` placeholders: in a command's arguments, in the values of `--env`, and in template files.

A placeholder stands for a parameter's value, for one of `BUILT_IN_NAMES`, or for the path of a template's copy. Other
braces stay as they are. Each text is filled in one pass, so braces in a value stay too.
"""

import re
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Space
from botui.core.space.values import Value
from botui.core.trials import TrialRecord

BUILT_IN_NAMES = ("trial", "seed", "slot")
MAX_TEMPLATE_BYTES = 10**6  # since every trial keeps a copy

NOT_AFTER_DOLLAR = r"(?<!\$)"
KEY = re.compile(r"[-+\w.:/@\[\]{}]+")  # what may stand before the sign in key={name} or --flag={name}
FLAG = re.compile(r"--?(?:[^\W\d]|(?<=--)[\d{])[-\w.:{}]*")  # -f or --flag, and not a negative number


@dataclass(frozen=True)
class Template:
    """A file of which each trial gets a copy with its own values, such as a server's configuration.

    The whole text is held here, since a Dask worker may not have the file. Bytes that are not UTF-8 pass through.
    """

    name: str  # the file name of a copy, which is also the placeholder for the copy's path
    text: str
    mode: int  # the file's permission bits, which a copy keeps

    @classmethod
    def read(cls, path: Path) -> "Template":
        """Load a template. Raises `BotuiError` if the file is unreadable, too large or not text."""
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_TEMPLATE_BYTES:
                raise BotuiError(f"The template {path} must be a file of at most {MAX_TEMPLATE_BYTES // 10**6} MB.")
            data = path.read_bytes()
        except OSError as error:
            raise BotuiError(f"Cannot read the template {path}: {error.strerror}.") from None
        if b"\0" in data:
            raise BotuiError(f"The template {path} is binary or in UTF-16; save it as UTF-8.")
        return cls(copy_name(path.name), data.decode(errors="surrogateescape"), status.st_mode & 0o777)

    def write(self, path: Path, filled: str) -> None:
        """Write the `filled` text to `path` with the template's permissions, ready to be executed if it is a script."""
        import fcntl  # Windows has none, and needs this module to show a study

        path.unlink(missing_ok=True)  # the copy of an interrupted try may be read-only
        path.touch(0o600)
        with path.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(filled.encode(errors="surrogateescape"))
        # Another trial that was starting meanwhile has inherited the open file for an instant, and with it the lock.
        # Until it lets go, the copy cannot be executed, so wait for that.
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        path.chmod(self.mode)


def read_templates(command: Command) -> tuple[Template, ...]:
    """Load a command's templates from its folder."""
    return tuple(Template.read(Path(command.folder, name)) for name in command.templates)


def copy_name(template: str) -> str:
    """Return the file name of a template's copies: its own, without a final `.in`."""
    path = Path(template)
    return path.stem if path.suffix == ".in" else path.name


def placeholder_values(space: Space, trial: TrialRecord) -> dict[str, str]:
    """Return a trial's text for `{seed}`, `{trial}` and each parameter. A parameter that does not apply is empty."""
    params = {name: _format_value(space[name], trial.params[name]) if name in trial.params else "" for name in space}
    return {"seed": str(trial.replicate), "trial": str(trial.id)} | params


def applicable_arguments(argv: Sequence[str], space: Space, trial: TrialRecord) -> list[str]:
    """Return the arguments that a trial gets, not yet filled in.

    Those that only pass a parameter that does not apply are left out, and so is a lone `{name}` whose option is empty.
    """
    absent = {f"{{{name}}}" for name in space if name not in trial.params}
    empty = {f"{{{name}}}" for name, value in placeholder_values(space, trial).items() if not value}
    return [
        argument
        for argument, following in pairwise([*argv, ""])
        if argument not in empty and not _only_passes(absent, argument, following)
    ]


def fill_arguments(argv: Sequence[str], values: Mapping[str, str], env: Collection[str]) -> list[str]:
    """Fill in the placeholders of each argument, given the names of the variables of `--env`.

    `${name}` stays if it is a shell's variable. Any other becomes a dollar sign and a value, as awk's ${column} needs.
    """
    return [_fill(argument, values, variables=_shell_variables(env)) for argument in argv]


def fill_text(text: str, values: Mapping[str, str]) -> str:
    """Fill in the placeholders of a text that is no argument, in which every `${name}` stays as it is."""
    return _fill(text, values, variables=values)


def fill_template(text: str, values: Mapping[str, str], numeric_choices: Collection[str]) -> str:
    """Fill in a template's text. An option of the `numeric_choices` is spelt for YAML where it is a whole value."""
    for name in numeric_choices:
        alone = rf"(?<![^\s\[,]){re.escape(f'{{{name}}}')}(?![^\s\],}}])"
        text = re.sub(alone, _spell_for_yaml(values[name]), text)
    return fill_text(text, values)


def occurs_in_texts(name: str, texts: Iterable[str]) -> bool:
    """Whether some text has the placeholder `{name}` with no dollar sign before it."""
    return any(text.count(f"{{{name}}}") > text.count(f"${{{name}}}") for text in texts)


def occurs_in_arguments(name: str, argv: Sequence[str], env: Collection[str]) -> bool:
    """Whether some argument has a placeholder `{name}` that `fill_arguments` would fill in."""
    if name in _shell_variables(env):
        return occurs_in_texts(name, argv)
    return any(f"{{{name}}}" in argument for argument in argv)


def _shell_variables(env: Collection[str]) -> set[str]:
    """Return the names whose `${name}` is left to a shell: those of `--env`, and two that scripts often set."""
    return {*env, "seed", "slot"}


def _fill(text: str, values: Mapping[str, str], variables: Collection[str]) -> str:
    """Replace each `{name}` with its value in one pass, except for the `${name}` of one of the `variables`."""
    pattern = "|".join((NOT_AFTER_DOLLAR if name in variables else "") + re.escape(f"{{{name}}}") for name in values)
    return re.sub(pattern, lambda match: values[match[0][1:-1]], text) if values else text


def _only_passes(placeholders: Collection[str], argument: str, following: str) -> bool:
    """Whether an argument is `key={name}`, or the flag before a lone `{name}`, for one of the `placeholders`."""
    key, _, value = argument.partition("=")
    is_assignment = value in placeholders and KEY.fullmatch(key)
    is_flag = following in placeholders and FLAG.fullmatch(argument)
    return bool(is_assignment or is_flag)


def _format_value(parameter: Parameter, value: Value) -> str:
    """Return an option as it was typed, or a value from a range in a form that every reader takes for a number.

    Argument parsers take -5e-07 for a flag, so that is written -0.0000005.
    """
    text = parameter.format_value(value)
    if parameter.options:
        return text
    return format(Decimal(text), "f") if re.fullmatch(r"-[\d.]+e-\d\d", text) else _spell_for_yaml(text)


def _spell_for_yaml(text: str) -> str:
    """Return 1e-05 as 1.0e-05, since YAML 1.1 reads an exponent only with a point and a sign. Other text stays."""
    if not (number := re.fullmatch(r"([-+]?)(?=\.?\d)(\d*)\.?(\d*)[eE]([-+]?)(\d+)", text)):
        return text
    sign, whole, decimals, exponent_sign, exponent = number.groups()
    return f"{sign}{whole or 0}.{decimals or 0}e{exponent_sign or '+'}{exponent}"

"""`{name}` in a command, a variable or a template. Each text gets one pass, so braces in a value stay as they are.

Files that are filled in for each trial, such as a server's configuration.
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

BUILT_IN = ("trial", "seed", "slot")
NO_DOLLAR = r"(?<!\$)"
KEY = re.compile(r"[-+\w.:/@\[\]{}]+")
FLAG = re.compile(r"--?(?:[^\W\d]|(?<=--)[\d{])[-\w.:{}]*")


def values(space: Space, trial: TrialRecord) -> dict[str, str]:
    """A parameter that does not apply is empty."""
    own = {name: _spelt(space[name], trial.params[name]) if name in trial.params else "" for name in space}
    return {"seed": str(trial.replicate), "trial": str(trial.id)} | own


def arguments(argv: Sequence[str], space: Space, trial: TrialRecord) -> list[str]:
    """Those that a trial has, not yet filled in. An empty option, alone, leaves no argument."""
    absent = {f"{{{name}}}" for name in space if name not in trial.params}
    empty = {f"{{{name}}}" for name, value in values(space, trial).items() if not value}
    kept = (word for word, following in pairwise([*argv, ""]) if not _is_only_for(absent, word, following))
    return [word for word in kept if word not in empty]


def in_arguments(argv: Sequence[str], values: Mapping[str, str], env: Collection[str]) -> list[str]:
    """${name} stays if it is a shell's variable. Any other is a dollar sign and a value, as in awk's ${column}."""
    return [_filled(word, values, spared=_variables(env)) for word in argv]


def in_text(text: str, values: Mapping[str, str]) -> str:
    """Any ${name} stays."""
    return _filled(text, values, spared=values)


def in_template(text: str, values: Mapping[str, str], numbers: Collection[str]) -> str:
    """A template, filled in. The options of `numbers` are spelt for YAML wherever one is a whole value."""
    for name in numbers:
        alone = rf"(?<![^\s\[,]){re.escape(f'{{{name}}}')}(?![^\s\],}}])"
        text = re.sub(alone, _for_yaml(values[name]), text)
    return in_text(text, values)


def occurs(name: str, texts: Iterable[str]) -> bool:
    return any(text.count(f"{{{name}}}") > text.count(f"${{{name}}}") for text in texts)


def occurs_in_arguments(name: str, argv: Sequence[str], env: Collection[str]) -> bool:
    return occurs(name, argv) if name in _variables(env) else any(f"{{{name}}}" in word for word in argv)


def _variables(env: Collection[str]) -> set[str]:
    """Those of --env, and two that scripts often have of their own."""
    return {*env, "seed", "slot"}


def _filled(text: str, values: Mapping[str, str], spared: Collection[str]) -> str:
    pattern = "|".join((NO_DOLLAR if name in spared else "") + re.escape(f"{{{name}}}") for name in values)
    return re.sub(pattern, lambda match: values[match[0][1:-1]], text) if values else text


def _is_only_for(absent: Collection[str], word: str, following: str) -> bool:
    """Whether an argument is `key={name}`, or the flag before `{name}`, of a parameter that does not apply."""
    key, _, value = word.partition("=")
    return (value in absent and bool(KEY.fullmatch(key))) or (following in absent and bool(FLAG.fullmatch(word)))


def _spelt(parameter: Parameter, value: Value) -> str:
    """An option as it was typed, or a value from a range in a form that every reader takes for a number.

    Argument parsers take -5e-07 for an option, so that is written -0.0000005.
    """
    text = parameter.spell(value)
    if parameter.options:
        return text
    return format(Decimal(text), "f") if re.fullmatch(r"-[\d.]+e-\d\d", text) else _for_yaml(text)


def _for_yaml(text: str) -> str:
    """1e-05 as 1.0e-05, since YAML 1.1 reads an exponent only with a point and a sign. Other text is unchanged."""
    if not (number := re.fullmatch(r"([-+]?)(?=\.?\d)(\d*)\.?(\d*)[eE]([-+]?)(\d+)", text)):
        return text
    sign, whole, decimals, exponent_sign, exponent = number.groups()
    return f"{sign}{whole or 0}.{decimals or 0}e{exponent_sign or '+'}{exponent}"


LARGEST = 10**6  # bytes; every trial keeps a copy


@dataclass(frozen=True)
class Template:
    """It holds all of its file, since a worker may not have that. Bytes that are not UTF-8 pass through."""

    name: str  # of a copy
    text: str
    mode: int

    @classmethod
    def read(cls, path: Path) -> "Template":
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
                raise BotuiError(f"The template {path} must be a file of at most {LARGEST // 10**6} MB.")
            data = path.read_bytes()
        except OSError as error:
            raise BotuiError(f"Cannot read the template {path}: {error.strerror}.") from None
        if b"\0" in data:
            raise BotuiError(f"The template {path} is binary or in UTF-16; save it as UTF-8.")
        return cls(copy_name(path.name), data.decode(errors="surrogateescape"), status.st_mode & 0o777)

    def write(self, path: Path, filled: str) -> None:
        import fcntl  # Windows has none, and needs this module to show a study

        path.unlink(missing_ok=True)  # that of an interrupted try may be read-only
        path.touch(0o600)
        with path.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(filled.encode(errors="surrogateescape"))
        # A trial that was starting meanwhile has the file open for an instant, and until then it cannot be executed.
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        path.chmod(self.mode)


def templates_of(command: Command) -> tuple[Template, ...]:
    return tuple(Template.read(Path(command.folder, name)) for name in command.templates)


def copy_name(template: str) -> str:
    path = Path(template)
    return path.stem if path.suffix == ".in" else path.name

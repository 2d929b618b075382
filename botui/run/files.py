"""The files that a command names, so that results from before and after an edit are never mixed silently."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.space import Space

LARGEST_DIGESTED = 64 * 2**20  # of a larger file, the size and the time stand in for the content
MOST = 10_000  # names that one parameter adds
WORD = re.compile(r"""[^\s'"<>|;&()=,]+""")
SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".js", ".pl", ".rb", ".m", ".lua")
WAYS_OUT = "give botui run another --study for a fresh start, or --resume to go on regardless"


def named(argv: Sequence[str], space: Space) -> list[str]:
    """What could be a file's name: an argument or a word in one, with any option filled in, or the module after -m."""
    words = [*argv, *(word for argument in argv for word in WORD.findall(argument))]
    for name, parameter in space.items():
        options = [parameter.spell(option) for option in parameter.options]
        filled = [word.replace(f"{{{name}}}", each) for word in words if f"{{{name}}}" in word for each in options]
        words += filled[:MOST]
    modules = [word.replace(".", "/") + ".py" for flag, word in pairwise(words) if flag == "-m"]
    return list(dict.fromkeys(words + modules))


def numbered(stem: str, number: int) -> str:
    """train, train-2, train-3."""
    return stem if number == 1 else f"{stem}-{number}"


def digests(folder: str, names: Iterable[str]) -> dict[str, str]:
    """For those names that are readable files."""
    found = {}
    for name in names:
        with suppress(OSError):
            path = Path(folder, name)
            if path.is_file() and path.stat().st_size > LARGEST_DIGESTED:
                found[name] = _stamp(path)
            elif path.is_file():
                found[name] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return found


def edited(command: Command, folder: str, names: Iterable[str] | None = None) -> list[str]:
    """A file that has gone does not count: if it is needed, the command will say so."""
    now = digests(folder, command.files if names is None else names)
    return [name for name, digest in now.items() if command.files[name] != digest]


def refuse_edits(names: Sequence[str]) -> None:
    if names:
        raise BotuiError(f"{', '.join(names)} changed after the study's trials began; {WAYS_OUT}.")


class Lookout:
    """Tells a user's edits from the run's own output, while the run goes."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self._stamps: dict[str, str] = {}

    def check(self) -> None:
        """Raise if a file has been edited. Call `forget_outputs` first, if trials have been running."""
        refuse_edits(self._changed())

    def forget_outputs(self) -> bool:
        """What changes while trials run is their output, unless it is the program. True if there was any."""
        outputs = [name for name in self._changed() if not self._is_program(name)]
        kept = {name: digest for name, digest in self.command.files.items() if name not in outputs}
        self.command = replace(self.command, files=kept)
        return bool(outputs)

    def _changed(self) -> list[str]:
        """Only a file that has been touched is read again."""
        folder = self.command.folder
        stamps = {name: _stamp(Path(folder, name)) for name in self.command.files}
        changed = edited(self.command, folder, [name for name in stamps if stamps[name] != self._stamps.get(name)])
        self._stamps = {name: stamp for name, stamp in stamps.items() if name not in changed}
        return changed

    def _is_program(self, name: str) -> bool:
        written = re.search(rf"""(>|-o|--out\w*=?)\s*["']?{re.escape(name)}""", " ".join(self.command.argv))
        return (name == self.command.argv[0] or name.lower().endswith(SCRIPTS)) and not written


def _stamp(path: Path) -> str:
    with suppress(OSError):
        return f"{path.stat().st_size}@{path.stat().st_mtime_ns}"
    return ""

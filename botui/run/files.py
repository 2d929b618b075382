"""The files that a command names, so that results from before and after an edit are never mixed silently."""

import hashlib
import re
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Command, Event, Told
from botui.core.space.settings import Space
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.run.command import fill

LARGEST_DIGESTED = 64 * 2**20  # of a larger file, the size and the time stand in for the content
MOST = 10_000  # names that one parameter adds
MAX_NAMED = 5  # files in a sentence
IN_WORD = r"""[^\s'"<>|;&()=,]"""
WORD = re.compile(f"{IN_WORD}+")
BEFORE_OUTPUT = r"""(?:>|(?<![\w-])(?:-o|--out\w*=?))\s*["']?"""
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
        more = f" and {len(names) - MAX_NAMED:,} more" if names[MAX_NAMED:] else ""
        raise BotuiError(f"{', '.join(names[:MAX_NAMED])}{more} changed after the study's trials began; {WAYS_OUT}.")


class Lookout:
    """Tells a user's edits from the run's own output, while the run goes.

    A file is an input if it is the program or a template, or once a trial that names it has succeeded and left it as
    it was. Any other that changes while trials run is their output.
    """

    def __init__(self, state: State, events: Iterable[Event]) -> None:
        assert state.command
        self.command, self._space = state.command, state.space
        self._stamps: dict[str, str] = {}
        self._inputs = {name for name in self.command.files if name == self.command.argv[0] or _is_script(name)}
        self._inputs.update(self.command.templates)
        self._recall(state, events)

    def check(self) -> None:
        """Raise if a file has been edited. Call `forget_outputs` first, if trials have been running."""
        refuse_edits(self._changed())

    def forget_outputs(self) -> bool:
        """True if there were any."""
        outputs = [name for name in self._changed() if name not in self._inputs or self._is_written(name)]
        kept = {name: digest for name, digest in self.command.files.items() if name not in outputs}
        self.command = replace(self.command, files=kept)
        return bool(outputs)

    def learn_from(self, trial: TrialRecord) -> None:
        """Call `forget_outputs` first."""
        self._learn(trial, self.command.files.keys())

    def _learn(self, trial: TrialRecord, unchanged: Set[str]) -> None:
        if trial.state == "done" and trial.runner and (doubtful := unchanged - self._inputs):
            texts = fill(texts_of(self.command), self._space, trial, self.command.env)
            self._inputs |= doubtful & set(named(texts, {}))

    def _recall(self, state: State, events: Iterable[Event]) -> None:
        """Learn from the earlier trials that ran this same command on these same contents."""
        now = self.command
        same = set[str]()
        for event in events:
            if isinstance(event, Command):
                same = {name for name, _ in event.files.items() & now.files.items() if texts_of(event) == texts_of(now)}
            elif isinstance(event, Told) and event.id in state.trials:
                self._learn(state.trials[event.id], same)

    def _changed(self) -> list[str]:
        """Only a file that has been touched is read again."""
        folder = self.command.folder
        stamps = {name: _stamp(Path(folder, name)) for name in self.command.files}
        changed = edited(self.command, folder, [name for name in stamps if stamps[name] != self._stamps.get(name)])
        self._stamps = {name: stamp for name, stamp in stamps.items() if name not in changed}
        return changed

    def _is_written(self, name: str) -> bool:
        written = re.search(f"{BEFORE_OUTPUT}{re.escape(name)}(?!{IN_WORD})", " ".join(self.command.argv))
        return bool(written) and name not in self.command.templates


def _is_script(name: str) -> bool:
    return name.lower().endswith(SCRIPTS)


def texts_of(command: Command) -> list[str]:
    return [*command.argv, *command.env.values()]


def _stamp(path: Path) -> str:
    with suppress(OSError):
        return f"{path.stat().st_size}@{path.stat().st_mtime_ns}"
    return ""

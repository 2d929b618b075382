"""Flags, a sweep's file and a study's file are three spellings of one request. The flags override either file.

From what `botui run` was told to a study that is ready to run.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from botui.cli import changes, options
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.space.settings import Params, Space, check_params, check_values, is_complete
from botui.core.space.spec import parse_pairs, parse_time, parse_typed
from botui.core.state import State
from botui.journal import FileJournal
from botui.run import cluster
from botui.run.command import check, check_name
from botui.run.prepare import Request, Taken, default_path, prepare
from botui.study import Store

DEFINING = ("specs", "minimize", "maximize", "target", "require", "where", "seed", "exact")
BY_NAME = ("env", "patterns", "earlier", "describe")  # NAME=TEXT, of which a flag overrides only its own


@dataclass(frozen=True)
class Spelling:
    """`said` has the options that are not in `change`, if they were given, under their names in `botui run`."""

    change: Change
    said: dict[str, Any]

    @classmethod
    def of_options(cls, given: Mapping[str, Any], order: Sequence[str], folder: Path = Path()) -> "Spelling":
        """From texts as they are typed. Their paths start from `folder`."""
        change = options.change(**{name: given[name] for name in DEFINING if name in given}, order=order)
        return cls(change, {name: _parsed(name, given[name], folder) for name in given if name not in DEFINING})

    @classmethod
    def of_study(cls, state: State, path: str) -> "Spelling":
        """If the command's folder is gone, the study has been moved or passed on, and its own takes that place."""
        said = asdict(state.command) if state.command else {}
        if state.command and not Path(state.command.folder).is_dir():
            said["folder"] = str(Path(path).resolve().parent)
        return cls(Change().after(state.definition), said | {"path": path})

    def described(self, kept: Space) -> "Spelling":
        """With the tables of `describe` read. `kept` has the parameters of the study that it will be laid over."""
        space = changes.described(self.change.space, self.said.get("describe", {}), kept)
        return Spelling(replace(self.change, space=space), self.said)

    def over(self, file: "Spelling") -> "Spelling":
        said = file.said | self.said
        said |= {name: file.said.get(name, {}) | self.said[name] for name in BY_NAME if self.said.get(name)}
        if "folder" in file.said and "templates" in self.said:
            said["templates"] = tuple(_seen_from(said["folder"], name) for name in self.said["templates"])
        return Spelling(self.change.after(file.change), said)


def _parsed(name: str, value: Any, folder: Path) -> Any:
    """An empty text says that there are none."""
    match name:
        case "time" | "timeout":
            return parse_time(value) if value else None
        case "env" | "patterns" | "earlier":
            return parse_pairs(filter(None, value), verbatim=name != "earlier")
        case "describe":
            files = parse_pairs(filter(None, value))
            return {key: path and str(folder / _at_home(path)) for key, path in files.items()}
        case "starts":
            return [_start(each) if isinstance(each, str) else each for each in value if each]
        case "templates":
            return tuple(dict.fromkeys(os.path.normpath(_at_home(each)) for each in value if each))
        case "tables":
            return [str(folder / _at_home(each)) for each in value if each]
        case "path":
            return value and str(folder / _at_home(value))
    return value


def _start(text: str) -> dict[str, str]:
    items = re.findall(r'(?:[^,"]|"[^"]*")+', text)  # between commas that are not in quotation marks
    try:
        return parse_pairs(item.replace('"', "") for item in items)
    except BotuiError as error:
        raise BotuiError(f"--start: {error}") from None


def _at_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111  # pathlib's raises for a name such as ~notes


def _seen_from(folder: str, path: str) -> str:
    return path if Path(path).is_absolute() else os.path.relpath(path, folder)


def prepared(spelling: Spelling, attach: bool) -> Store:
    """With `attach`, a run that is going just as asked is no obstacle."""
    said = spelling.said
    changes.check_whole(spelling.change)
    command = _command(spelling)
    for objective in spelling.change.objectives or ():
        if objective.metric not in command.patterns:
            check_name(objective.metric)
    going_on = "--resume" if said.get("resume") else "--earlier" if said.get("earlier") else None
    while True:
        store = Store(FileJournal(said.get("path") or default_path(command, going_on)))
        old = store.journal.read()
        change = _change(spelling, old)
        request = Request(
            change,
            command,
            total=said.get("total"),
            starts=[_start_request(change.space, texts) for texts in said.get("starts", ())],
            sources=changes.sources(said.get("tables", ()), old, change, "corrected" in said, "new_batch" in said),
            resume=said.get("resume", False),
            attach=attach,
            seconds=said.get("time"),
            is_unnamed=not (said.get("path") or (going_on and old)),
        )
        with suppress(Taken):
            brought = prepare(store, request)
            changes.remark(old, store.state, change, brought)
            return store


def _change(spelling: Spelling, old: State | None) -> Change:
    space = changes.recognised(spelling.change.space, old)
    changes.check_described(space, old.space if old else {})
    earlier = parse_typed(space, spelling.said.get("earlier", {}))
    return replace(spelling.change, space=space, whole_space=True, earlier=earlier)


def _command(spelling: Spelling) -> Command:
    keys = set(Command.__struct_fields__) - {"files", "answers", "since"}  # which only a study has
    given = {name: value for name, value in spelling.said.items() if name in keys and value}
    command = replace(Command((), str(Path.cwd())), **given)
    check(command, spelling.change.space)
    if not command.dask:
        return command
    with cluster.connect(command.dask) as (_, threads):
        if not threads:
            options.remark(["The cluster has no workers yet, so the trials will wait; -j sets how many at once."])
        return replace(command, jobs=given.get("jobs") or threads or 1)


def _start_request(space: Space, texts: Mapping[str, str]) -> Params:
    try:
        values = check_values(space, parse_typed(space, texts))
        return check_params(space, values) if is_complete(space, values) else values
    except BotuiError as error:
        raise BotuiError(f"--start: {error}") from None

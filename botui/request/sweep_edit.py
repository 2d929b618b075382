"""Saving an edit of a study in the sweep that defines it, since the sweep's file wins when it is run again."""

import codecs
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from msgspec.structs import replace
from tomlkit.exceptions import TOMLKitError

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.space.spec import write_parameter
from botui.core.state import State
from botui.request.files import is_sweep
from botui.request.sweep import read_sweep
from botui.request.sweep_writer import as_item, sweep_keys
from botui.run.prepare.options import RunOptions
from botui.study import Store
from botui.tables.io.files import read_bytes, replace_file

OBJECTIVE_KEYS = "minimize", "minimise", "maximize", "maximise", "target"
PARAMETER_KEYS = "parameters", "param"


def sweeps_of(study: Path, folder: str) -> list[Path]:
    """The sweeps in a folder that save to a study. A file that cannot be read as a sweep is passed over."""
    found = []
    for path in sorted(Path(folder).glob("*")):
        with suppress(BotuiError, OSError):
            if is_sweep(str(path)) and path.is_file() and Path(read_sweep(str(path)).study or "").resolve() == study:
                found.append(path)
    return found


def sweeps_with_other_definitions(store: Store) -> list[Path]:
    """Those of a study's sweeps whose ranges, goals or limits are not the study's."""
    state, path = store.state, store.journal.path
    sweeps = sweeps_of(path, state.command.folder) if path and state.command else []
    return [sweep for sweep in sweeps if lacking_in_sweep(sweep, state, RunOptions()).change != Change()]


def lacking_in_sweep(path: Path, state: State, edit: RunOptions) -> RunOptions:
    """An edit, together with all else that a form can change and in which a sweep differs from its study.

    The user may have declined to save an earlier edit, and a sweep with only the later one would undo that.
    """
    sweep, definition, budget = read_sweep(str(path)), state.definition, state.budget
    ranges = {
        name: state.space[name]
        for name, parameter in sweep.change.space.items()
        if name in state.space and write_parameter(parameter) != write_parameter(state.space[name])
    }
    lists: dict[str, Any] = {
        field: getattr(definition, field)
        for field in ("objectives", "require", "where")
        if set(getattr(sweep.change, field) or ()) != set(getattr(definition, field))
    }
    has_other_total = budget and not budget.is_open_ended and sweep.trials not in (None, budget.total)
    trials = budget.total if budget and has_other_total else None
    return edit.applied_to(RunOptions(change=Change(ranges, **lists), trials=trials))


def save_in_sweep(path: Path, edit: RunOptions) -> None:
    """Write what `edit_study` or `lacking_in_sweep` has returned into a sweep, and keep the rest of its text as it is.

    The file is replaced only if the new text reads back as the old options with just this edit. Otherwise this raises
    `BotuiError`.
    """
    before, data = read_sweep(str(path)), read_bytes(str(path))
    refusal = BotuiError(f"Cannot put that in {path.name} as the file is written; please change it in an editor.")
    try:
        document = tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))
        _write_edit(document, edit)
        text = document.as_string()
        after = read_sweep(str(path), text)
    except (ValueError, TOMLKitError, BotuiError):
        raise refusal from None
    if _meaning(after) != _meaning(edit.applied_to(before)):
        raise refusal
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    replace_file(path, mark + (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode(), expected=data)


def _write_edit(document: MutableMapping[str, Any], edit: RunOptions) -> None:
    """Set the keys of a sweep that an edit changes, and remove those that it lifts or replaces."""
    keys = sweep_keys(edit)
    for name, spec in keys.pop("parameters", {}).items():
        _write_parameter(document, name, spec)
    obsolete: list[str] = [key for key in ("trials", "time") if key in keys and not keys[key]]
    if edit.change.objectives is not None:
        obsolete += [key for key in OBJECTIVE_KEYS if key not in keys]
    for key, value in keys.items():
        document[key] = as_item(value)
    for key in obsolete:
        document.pop(key, None)


def _write_parameter(document: MutableMapping[str, Any], name: str, spec: str) -> None:
    """Set one parameter where the sweep has its parameters, which is in a table or in a list of `-p` texts."""
    key = next((key for key in PARAMETER_KEYS if key in document), PARAMETER_KEYS[0])
    parameters = document.setdefault(key, {})
    if isinstance(parameters, dict):
        parameters[name] = as_item(spec)
    elif isinstance(parameters, list):
        for index, old in enumerate(parameters):
            if str(old).partition("=")[0].strip() == name:
                parameters[index] = as_item(f"{name}={spec}")
    else:
        document[key] = as_item(f"{name}={spec}")


def _meaning(options: RunOptions) -> object:
    """A value that is equal for two sets of options that would run the same study, in whatever order and spelling."""
    change = options.change
    space = {name: write_parameter(parameter) for name, parameter in change.space.items()}
    rest = replace(options, change=Change(), trials=options.trials or None, time=options.time or None)
    return space, set(change.objectives or ()), change.require, change.where, change.seed, change.exact, rest

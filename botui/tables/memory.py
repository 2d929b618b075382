"""A table's settings, kept in a TOML file beside it. Nothing that is inferred from its numbers is kept."""

import json
import os
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.goals import check_goals, objectives_of, parse_target
from botui.core.spec import RANGE, parse_pairs, parse_parameter, parse_values, write_parameter
from botui.tables.files.cells import casefold
from botui.tables.files.disk import replace_file
from botui.tables.files.text import read_text
from botui.tables.settings import Kind, Meaning, Settings

SUFFIX = ".botui.toml"
PREAMBLE = "# What botui has been told about {}.\n# Change or delete any line, or delete the file to start afresh.\n"

Texts: TypeAlias = str | tuple[str, ...]


class _File(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: Literal[1, 2] = 1
    maximize: Texts = ()
    minimize: Texts = ()
    target: Texts = ()
    require: Texts = ()
    sheet: str | None = None
    encoding: str | None = None
    candidates: bool | None = None
    inputs: tuple[str, ...] = ()  # all the columns that are set
    varied: tuple[str, ...] = ()  # or some of them
    measured: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    read: dict[str, Meaning] = {}
    describe: dict[str, str] = {}
    parameters: dict[str, str] = {}
    compute: Texts = ()
    written: dict[str, str] = {}


def recall(table: str) -> Settings:
    path = table + SUFFIX
    if not Path(path).is_file():
        return Settings()
    text = read_text(path)
    try:
        file = msgspec.toml.decode(text, type=_File)
        # Version 1 had no conditions, and wrote an option such as `add when T > 50` without quotation marks.
        is_old = file.version == 1 and text.startswith(PREAMBLE.partition("{")[0])
        space = {
            name: parse_values(spec) if is_old and not RANGE.match(spec) else parse_parameter(spec)
            for name, spec in file.parameters.items()
        }
        objectives = objectives_of(_several(file.minimize), _several(file.maximize))
        objectives += tuple(map(parse_target, _several(file.target)))
        compute = parse_pairs(_several(file.compute))
        check_goals(objectives, require := _several(file.require))
    except (msgspec.DecodeError, BotuiError, RecursionError) as error:
        raise BotuiError(f"Cannot read {path} ({str(error).rstrip('.')}); mend it or delete it.") from None
    change = Change(space, objectives or None, _several(file.where) or None, require=require or None)
    lists: dict[Kind, tuple[str, ...]] = {"measured": file.measured, "label": file.ignore}
    kinds: dict[str, Kind] = dict.fromkeys(file.inputs or (*file.varied, *space, *file.describe), "set")
    kinds |= {name: kind for kind, names in lists.items() for name in names}
    read = {casefold(word): meaning for word, meaning in file.read.items()}
    reading = file.sheet, file.encoding, file.candidates
    return Settings(change, kinds, bool(file.inputs), file.describe, read, compute, *reading, file.written)


def remember(table: str, settings: Settings, kept: Settings) -> list[str]:
    """Change the file in what differs from the settings that it has `kept`, and say what came of that.

    The user's own comments and layout stay.
    """
    new, old, path = _spelt(settings), _spelt(kept), table + SUFFIX
    if new == old or not Path(table).is_file():
        return []
    import tomlkit  # slow to import

    text = (
        read_text(path) if Path(path).is_file() else PREAMBLE.format(json.dumps(Path(table).name, ensure_ascii=False))
    )
    document = tomlkit.parse(text)
    _update(document, new, old if document.get("version") == 2 else dict.fromkeys(document))
    try:
        replace_file(Path(path), document.as_string().encode(errors="replace"))
    except OSError as error:
        return [f"Cannot write {path} ({error.strerror or error}); give the same options again next time."]
    return [f"Kept for the next round in {path}."] * (new | {"written": {}} != old | {"written": {}})


def _update(document: MutableMapping[str, Any], new: Mapping[str, Any], old: Mapping[str, Any]) -> None:
    for key in [key for key in document if key not in new]:
        del document[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            _update(document[key], value, old.get(key) or {})
        elif value != old.get(key) or key not in document:
            document[key] = value


def beside(table: str, path: str) -> str:
    """A path as seen from the table's folder, so that the two can move together."""
    file, folder = Path(path).resolve(), Path(table).parent.resolve()
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _spelt(settings: Settings) -> dict[str, Any]:
    """The keys that say something."""

    def aims(direction: str | None) -> Texts:
        chosen = (each for each in settings.change.objectives or () if each.direction == direction)
        texts = [each.metric if direction else f"{each.metric}={each.target!r}".removesuffix(".0") for each in chosen]
        return texts[0] if len(texts) == 1 else tuple(texts)

    inputs = settings.named("set")
    file = _File(
        version=2,
        maximize=aims("maximize"),
        minimize=aims("minimize"),
        target=aims(None),
        require=settings.change.require or (),
        sheet=settings.sheet,
        encoding=settings.encoding,
        candidates=settings.candidates,
        inputs=inputs if settings.lists_inputs else (),
        varied=() if settings.lists_inputs else tuple(name for name in inputs if name not in settings.given),
        measured=settings.named("measured"),
        ignore=settings.named("label"),
        where=settings.limits,
        read=settings.read,
        describe=settings.describe,
        compute=tuple(f"{name} = {text}" for name, text in settings.compute.items()),
        written=settings.written,
        parameters={name: write_parameter(each) for name, each in settings.space.items()},
    )
    return {key: value for key, value in msgspec.to_builtins(file).items() if value != ()}


def _several(texts: Texts) -> tuple[str, ...]:
    return tuple(filter(None, [texts] if isinstance(texts, str) else texts))

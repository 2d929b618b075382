"""What the user has said about a table, kept in a TOML file beside it. Nothing inferred from numbers is kept."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Objective
from botui.core.formula import TOKEN
from botui.core.space import Space
from botui.core.spec import NUMBER, parse_parameter
from botui.tables.read import decode, read_bytes
from botui.tables.table import Table
from botui.tables.write import replace_file

SUFFIX = ".botui.toml"
PREAMBLE = "# What botui has been told about {}.\n# Change or delete any line, or delete the file to start afresh.\n"


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    maximize: str | None = None
    minimize: str | None = None
    sheet: str | None = None
    candidates: bool | None = None
    inputs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    parameters: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def space(self) -> Space:
        return {name: parse_parameter(text) for name, text in self.parameters.items()}

    @property
    def objective(self) -> Objective | None:
        if self.maximize and self.minimize:
            raise BotuiError("Give one of maximize and minimize, not both.")
        if self.maximize:
            return Objective(self.maximize, "maximize")
        return Objective(self.minimize, "minimize") if self.minimize else None


def recall(table: str) -> Settings:
    path = table + SUFFIX
    if not Path(path).is_file():
        return Settings()
    text, _ = decode(path, read_bytes(path))
    try:
        settings = msgspec.toml.decode(text, type=Settings)
        _ = settings.objective, settings.space
    except (msgspec.DecodeError, BotuiError, RecursionError) as error:
        raise BotuiError(f"Cannot read {path} ({str(error).rstrip('.')}); mend it or delete it.") from None
    return settings


def remember(table: str, settings: Settings) -> None:
    """Raises OSError if the folder cannot be written."""

    def toml(value: object) -> str:  # JSON's strings, lists and booleans are TOML too
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

    fields = msgspec.to_builtins(replace(settings, parameters={}))
    lines = [f"{key} = {toml(value)}" for key, value in fields.items()]
    if settings.parameters:
        lines += ["", "[parameters]", *(f"{toml(name)} = {toml(text)}" for name, text in settings.parameters.items())]
    text = PREAMBLE.format(toml(Path(table).name)) + "\n".join(lines) + "\n"
    replace_file(Path(table + SUFFIX), text.encode(errors="replace"))


def respelt(settings: Settings, table: Table) -> Settings:
    """The same settings with each name as the table spells it. Raises if the table lacks a column that is needed."""

    def token(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        found = table.find(name) if name and name not in ("and", "or", "not") else []
        called = match.string[match.end() :].lstrip().startswith("(")
        return in_formula(found[0].name) if len(found) == 1 and not called else match[0]

    parameters = {table.column(name).name: text for name, text in settings.parameters.items()}
    if len(parameters) < len(settings.parameters):
        raise BotuiError("One column has two parameters, in different letter case; keep one.")
    return replace(
        settings,
        inputs=_unique(table.column(name).name for name in settings.inputs),
        ignore=_unique(column.name for name in settings.ignore for column in table.find(name)),
        where=_unique(TOKEN.sub(token, text) for text in settings.where),
        parameters=parameters,
    )


def merged(old: Settings, new: Settings, objective: Objective, former: Iterable[str]) -> Settings:
    """What is said now overrules what was said before about the same thing, and the rest still holds."""
    named = (*new.inputs, *new.parameters)
    if objective.metric in (*named, *new.ignore):
        raise BotuiError(f"{objective.metric!r} is the result, so it cannot be an input or be ignored as well.")
    if both := [name for name in named if name in new.ignore]:
        raise BotuiError(f"{both[0]!r} is given as an input and in --ignore; keep one.")
    ignore = _unique(name for name in (*old.ignore, *former, *new.ignore) if name not in (*named, objective.metric))
    inputs = (*(new.inputs or old.inputs), *new.parameters) if new.inputs or old.inputs else ()
    moved = set(map(_bound, new.where))
    return Settings(
        maximize=objective.metric if objective.direction == "maximize" else None,
        minimize=objective.metric if objective.direction == "minimize" else None,
        sheet=new.sheet or old.sheet,
        candidates=(old.candidates if new.candidates is None else new.candidates) or None,
        inputs=_unique(name for name in inputs if name not in (*ignore, objective.metric)),
        ignore=ignore,
        where=(*(text for text in old.where if _bound(text) not in moved), *new.where),
        parameters=old.parameters | new.parameters,
    )


def in_formula(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def _bound(limit: str) -> str:
    """A limit without its last number: `temp <= 90` moves `temp <= 80`, where `temp != 90` would add to it."""
    text = "".join(limit.split())
    simple = re.fullmatch(rf"(.*(?:<|>|==))=?{NUMBER}", text)
    return simple[1] if simple else text


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))

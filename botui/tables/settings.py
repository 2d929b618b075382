"""What the user has said about a table, kept in a TOML file beside it. Nothing inferred from numbers is kept."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

import msgspec
from msgspec import structs

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.formula import KEYWORDS, TOKEN
from botui.core.goals import (
    COMPARISON,
    Direction,
    Outcome,
    check_goals,
    objectives_of,
    outcomes_of,
    parse_requirement,
    parse_target,
)
from botui.core.space import Space
from botui.core.spec import NUMBER, RANGE, parse_parameter, parse_values, write_parameter
from botui.tables.read import decode, read_bytes
from botui.tables.table import Table
from botui.tables.write import replace_file

SUFFIX = ".botui.toml"
PREAMBLE = "# What botui has been told about {}.\n# Change or delete any line, or delete the file to start afresh.\n"

T = TypeVar("T")
Texts: TypeAlias = str | tuple[str, ...]


@dataclass(frozen=True)
class Settings:
    """A part of a study's definition, whose rest is inferred from the table; and how to read that table."""

    change: Change = field(default_factory=Change)
    sheet: str | None = None
    candidates: bool | None = None
    inputs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    lifts_limits: bool = False  # those of earlier rounds, to which new ones are otherwise added

    @property
    def space(self) -> Space:
        return self.change.space

    @property
    def limits(self) -> tuple[str, ...]:
        return self.change.where or ()

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return outcomes_of(self.change.objectives or (), self.change.require or ())


class _File(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: Literal[1, 2] = 1
    maximize: Texts = ()
    minimize: Texts = ()
    target: Texts = ()
    require: Texts = ()
    sheet: str | None = None
    candidates: bool | None = None
    inputs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    parameters: dict[str, str] = msgspec.field(default_factory=dict)


def recall(table: str) -> Settings:
    path = table + SUFFIX
    if not Path(path).is_file():
        return Settings()
    text, _ = decode(path, read_bytes(path))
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
        check_goals(objectives, require := _several(file.require))
        change = Change(space, objectives or None, _several(file.where) or None, require=require or None)
    except (msgspec.DecodeError, BotuiError, RecursionError) as error:
        raise BotuiError(f"Cannot read {path} ({str(error).rstrip('.')}); mend it or delete it.") from None
    return Settings(change, file.sheet, file.candidates, file.inputs, file.ignore)


def remember(table: str, settings: Settings) -> None:
    """Raises OSError if the folder cannot be written."""

    def toml(value: object) -> str:  # JSON's strings, lists and booleans are TOML too
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

    def objectives(direction: Direction | None) -> Texts:
        chosen = (each for each in settings.change.objectives or () if each.direction == direction)
        texts = tuple(
            each.metric if direction else f"{each.metric}={each.target!r}".removesuffix(".0") for each in chosen
        )
        return texts[0] if len(texts) == 1 else texts

    goals = objectives("maximize"), objectives("minimize"), objectives(None), settings.change.require or ()
    file = _File(2, *goals, settings.sheet, settings.candidates, settings.inputs, settings.ignore, settings.limits)
    lines = [f"{key} = {toml(value)}" for key, value in msgspec.to_builtins(file).items() if value != ()]
    if settings.space:
        lines += ["", "[parameters]"]
        lines += (f"{toml(name)} = {toml(write_parameter(each))}" for name, each in settings.space.items())
    text = PREAMBLE.format(toml(Path(table).name)) + "\n".join(lines) + "\n"
    replace_file(Path(table + SUFFIX), text.encode(errors="replace"))


def respelt(settings: Settings, table: Table) -> Settings:
    """The same settings with each name as the table spells it. Raises if the table lacks a column that is needed."""

    def token(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        found = table.find(name) if name and name not in KEYWORDS else []
        called = match.string[match.end() :].lstrip().startswith("(")
        return in_formula(found[0].name) if len(found) == 1 and not called else match[0]

    space = {
        table.column(name).name: structs.replace(each, when=each.when and TOKEN.sub(token, each.when))
        for name, each in settings.space.items()
    }
    if len(space) < len(settings.space):
        raise BotuiError("One column has two parameters, in different letter case; keep one.")
    where = settings.change.where and _unique(TOKEN.sub(token, text) for text in settings.limits)
    return replace(
        settings,
        change=structs.replace(_respelt_goals(settings.change, table), space=space, where=where),
        inputs=_unique(table.column(name).name for name in settings.inputs),
        ignore=_unique(column.name for name in settings.ignore for column in table.find(name)),
    )


def _respelt_goals(change: Change, table: Table) -> Change:
    """The objectives take the order of their columns, since the file does not keep that in which they were typed."""

    def requirement(text: str) -> str:
        metric, parts = parse_requirement(text).metric, COMPARISON.split(text)
        name = table.column(metric).name
        return "".join(part.replace(metric, name) if part.strip().strip("`") == metric else part for part in parts)

    in_order = sorted(change.objectives or (), key=lambda each: table.column(each.metric).index)
    named = (structs.replace(each, metric=table.column(each.metric).name) for each in in_order)
    objectives = change.objectives and _unique(named)
    require = change.require and _unique(map(requirement, change.require))
    return structs.replace(change, objectives=objectives, require=require)


def merged(old: Settings, new: Settings, former: Collection[str]) -> Settings:
    """What is said now overrules what was said before about the same thing, and the rest still holds.

    For a table, each limit is a thing of its own. So new ones are spelt out as the whole list that they make.
    The `former` outcomes stay results, unless they are named as inputs.
    """
    moved = set(map(_bound, new.limits))
    staying = () if new.lifts_limits else (text for text in old.limits if _bound(text) not in moved)
    change = structs.replace(new.change, where=(*staying, *new.limits)).after(old.change)
    check_goals(change.objectives or (), change.require or ())
    outcomes, named = Settings(change).outcomes, (*new.inputs, *new.space)
    for name, outcome in outcomes.items():
        if not outcome.objective and name in named and name in new.outcomes:
            raise input_in_requirement(outcome, "is given as an input")
        if not outcome.objective and name in (*old.inputs, *old.space) and name not in former:
            raise input_in_requirement(outcome, "is an input", f", or take it out of the table's {SUFFIX} file")
        if name in (*named, *new.ignore):
            raise BotuiError(f"{name!r} is a result, so it cannot be an input or be ignored as well.")
    if both := [name for name in named if name in new.ignore]:
        raise BotuiError(f"{both[0]!r} is given as an input and in --ignore; keep one.")
    ignore = _unique(name for name in (*old.ignore, *former, *new.ignore) if name not in (*named, *outcomes))
    inputs = (*(new.inputs or old.inputs), *new.space) if new.inputs or old.inputs else ()
    return Settings(
        Change(change.space, change.objectives or None, change.where or None, require=change.require or None),
        sheet=new.sheet or old.sheet,
        candidates=old.candidates if new.candidates is None else new.candidates,
        inputs=_unique(name for name in inputs if name not in (*ignore, *outcomes)),
        ignore=ignore,
    )


def input_in_requirement(outcome: Outcome, verdict: str, way_out: str = "") -> BotuiError:
    text = outcome.requirements[0].text
    return BotuiError(f"In {text!r}, {outcome.metric!r} {verdict} and no outcome; limit it with --where{way_out}.")


def in_formula(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name}`"


def _bound(limit: str) -> str:
    """A limit without its last number: `temp <= 90` moves `temp <= 80`, where `temp != 90` would add to it."""
    text = "".join(limit.split())
    simple = re.fullmatch(rf"(.*(?:<|>|==))=?{NUMBER}", text)
    return simple[1] if simple else text


def _several(texts: Texts) -> tuple[str, ...]:
    return tuple(filter(None, [texts] if isinstance(texts, str) else texts))


def _unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))

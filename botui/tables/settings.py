"""What the user has said about a table, and how later words overrule earlier ones.

A table's settings, kept in a TOML file beside it. Nothing that is inferred from its numbers is kept.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import structs

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.goals import (
    COMPARISON,
    Outcome,
    check_goals,
    objectives_of,
    outcomes_of,
    parse_requirement,
    parse_target,
)
from botui.core.space.expressions import KEYWORDS, TOKEN, enclosed, in_formula
from botui.core.space.settings import Space
from botui.core.space.spec import (
    NUMBER,
    RANGE,
    parse_list,
    parse_number,
    parse_pairs,
    parse_parameter,
    parse_values,
    write_parameter,
)
from botui.tables.columns import Table
from botui.tables.io.cells import casefold
from botui.tables.io.files import read_text, replace_file

ColumnKind: TypeAlias = Literal["set", "measured", "label"]
Meaning: TypeAlias = float | Literal["failed", "empty", "none"]


@dataclass(frozen=True)
class TableSettings:
    """A part of a study's definition, whose rest is inferred from the table; and how to read that table."""

    change: Change = field(default_factory=Change)
    kinds: dict[str, ColumnKind] = field(default_factory=dict)  # of the columns that the user has spoken of
    lists_inputs: bool = False  # whether no other column is set
    describe: dict[str, str] = field(default_factory=dict)  # files, as seen from the table's folder
    read: dict[str, Meaning] = field(default_factory=dict)  # what words stand for, in casefold
    compute: dict[str, str] = field(default_factory=dict)  # formulas, by column. An empty one lifts an earlier one
    sheet: str | None = None
    encoding: str | None = None
    candidates: bool | None = None
    written: dict[str, str] = field(default_factory=dict)  # by file, a digest of the batch that -o last put there
    lifts_limits: bool = False  # those of earlier rounds, to which new ones are otherwise added

    @property
    def space(self) -> Space:
        return self.change.space

    @property
    def given(self) -> tuple[str, ...]:
        """The inputs whose range or options do not come from the table."""
        return *self.space, *self.describe

    @property
    def limits(self) -> tuple[str, ...]:
        return self.change.where or ()

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return outcomes_of(self.change.objectives or (), self.change.require or ())

    def named(self, kind: ColumnKind) -> tuple[str, ...]:
        return tuple(name for name, each in self.kinds.items() if each == kind)

    def with_kinds(self, kinds: Mapping[str, ColumnKind]) -> "TableSettings":
        return replace(self, kinds={**self.kinds, **kinds})

    def after(self, old: "TableSettings") -> "TableSettings":
        """What is said now overrules what was said before about the same thing, and the rest still holds.

        For a table, each limit is a thing of its own. So new ones are spelt out as the whole list that they make.
        """
        moved = set(map(_bound, self.limits))
        staying = () if self.lifts_limits else (text for text in old.limits if _bound(text) not in moved)
        change = structs.replace(self.change, where=(*staying, *self.limits)).after(old.change)
        check_goals(change.objectives or (), change.require or ())
        kinds = {
            name: kind for name, kind in old.kinds.items() if not (kind == "set" and self.lists_inputs)
        } | self.kinds
        outcomes = TableSettings(change).outcomes
        for name, outcome in outcomes.items():
            if not outcome.objective and name in self.outcomes and kinds.get(name) == "set":
                raise input_in_requirement(outcome, "is given as an input" if name in self.kinds else "is an input")
            if name in self.kinds:
                raise BotuiError(f"{name!r} is a result, so it cannot be an input or be ignored as well.")
        if both := [
            name for name, text in self.compute.items() if text and name in (*self.given, *self.named("label"))
        ]:
            raise BotuiError(f"{both[0]!r} is computed, so it cannot have a -p or be ignored as well; keep one.")
        overruled = (*self.given, *self.named("label"), *self.named("measured"))
        compute = {name: text for name, text in (old.compute | self.compute).items() if text and name not in overruled}
        space = {name: each for name, each in change.space.items() if name not in compute}
        kinds = {name: kind for name, kind in kinds.items() if name not in compute}
        return TableSettings(
            Change(space, change.objectives or None, change.where or None, require=change.require or None),
            {name: kind for name, kind in kinds.items() if name not in outcomes},
            self.lists_inputs or old.lists_inputs,
            {name: file for name, file in (old.describe | self.describe).items() if file and kinds.get(name) == "set"},
            old.read | self.read,
            compute,
            self.sheet or old.sheet,
            self.encoding or old.encoding,
            old.candidates if self.candidates is None else self.candidates,
            old.written,
        )

    def respelt(self, table: Table) -> "TableSettings":
        """With each name as the table spells it. Raises if the table lacks a column that is needed."""
        space = {
            table.column(name).name: structs.replace(each, when=each.when and _formula(each.when, table))
            for name, each in self.space.items()
        }
        if len(space) < len(self.space):
            raise BotuiError("One column has two parameters, in different letter case; keep one.")
        # The objectives take the order of their columns, since the file does not keep that in which they were typed.
        in_order = sorted(self.change.objectives or (), key=lambda each: table.column(each.metric).index)
        parts: dict[str, list[object]] = {
            "objectives": [structs.replace(each, metric=table.column(each.metric).name) for each in in_order],
            "require": [_requirement(text, table) for text in self.change.require or ()],
            "where": [_formula(text, table) for text in self.limits],
        }
        said = {key: tuple(dict.fromkeys(items)) for key, items in parts.items() if items}
        kinds: dict[str, ColumnKind] = {}
        for name, kind in self.kinds.items():
            for column in [table.column(name)] if kind == "set" and self.lists_inputs else table.find(name):
                if kinds.setdefault(column.name, kind) != kind:
                    raise both_kinds(column.name)
        describe = {table.column(name).name: file for name, file in self.describe.items()}
        compute = {table.column(name).name: _formula(text, table) for name, text in self.compute.items()}
        change = structs.replace(self.change, space=space, **said)
        return replace(self, change=change, kinds=kinds, describe=describe, compute=compute)


def parse_notation(lists: Iterable[str]) -> dict[str, Meaning]:
    """What --read says, such as `trace=0,rt=22,n.d.=empty`."""
    found: dict[str, Meaning] = {}
    for item in (item for text in lists for item in parse_list(text) if item):
        word, _, text = (part.strip() for part in item.rpartition("="))
        number = parse_number(text.replace("−", "-"))
        words: dict[str, Meaning] = {"failed": "failed", "empty": "empty", "": "empty"}
        if word.endswith(":"):  # the empty cells of a column, which may be one of options
            words["none"] = "none"
        if not word or (number is None and text.lower() not in words):
            raise BotuiError(f"Cannot read {item!r} in --read; give a word a number, failed or empty, as in trace=0.")
        if casefold(word) in found:
            raise BotuiError(f"{word!r} is given twice in --read; keep one.")
        found[casefold(word)] = words[text.lower()] if number is None else float(number)
    return found


def both_kinds(name: str) -> BotuiError:
    return BotuiError(f"{name!r} is given as an input and in --ignore; keep one.")


def input_in_requirement(outcome: Outcome, verdict: str) -> BotuiError:
    return BotuiError(
        f"In {outcome.requirements[0].text!r}, {outcome.metric!r} {verdict} and no outcome; limit it with --where, "
        "or if you measure it, name the true inputs with --inputs."
    )


def _formula(text: str, table: Table) -> str:
    def spelt(token: re.Match[str]) -> str:
        name = token[1] or token[2]
        found = table.find(name) if name and name not in KEYWORDS else []
        is_called = token.string[token.end() :].lstrip().startswith("(")
        return in_formula(found[0].name) if len(found) == 1 and not is_called else token[0]

    typed = (match[0] for each in table.columns for match in re.finditer(f"(?i){re.escape(each.name)}", text))
    return TOKEN.sub(spelt, enclosed(text, set(typed)))


def _requirement(text: str, table: Table) -> str:
    metric = parse_requirement(text).metric
    name, parts = table.column(metric).name, COMPARISON.split(text)
    return "".join(
        part.replace(metric, name) if metric in (part.strip(), part.strip()[1:-1]) else part for part in parts
    )


def _bound(limit: str) -> str:
    """A limit without its last number: `temp <= 90` moves `temp <= 80`, where `temp != 90` would add to it."""
    text = "".join(limit.split())
    simple = re.fullmatch(rf"(.*(?:<|>|==))=?{NUMBER}", text)
    return simple[1] if simple else text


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


def recall(table: str) -> TableSettings:
    path = table + SUFFIX
    if not Path(path).is_file():
        return TableSettings()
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
    lists: dict[ColumnKind, tuple[str, ...]] = {"measured": file.measured, "label": file.ignore}
    kinds: dict[str, ColumnKind] = dict.fromkeys(file.inputs or (*file.varied, *space, *file.describe), "set")
    kinds |= {name: kind for kind, names in lists.items() for name in names}
    read = {casefold(word): meaning for word, meaning in file.read.items()}
    reading = file.sheet, file.encoding, file.candidates
    return TableSettings(change, kinds, bool(file.inputs), file.describe, read, compute, *reading, file.written)


def remember(table: str, settings: TableSettings, kept: TableSettings) -> list[str]:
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


def _spelt(settings: TableSettings) -> dict[str, Any]:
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

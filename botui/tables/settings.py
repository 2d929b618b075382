"""What the user has said about a table, and how later words overrule earlier ones."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import structs

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.formula import KEYWORDS, TOKEN, enclosed, in_formula
from botui.core.goals import COMPARISON, Outcome, check_goals, outcomes_of, parse_requirement
from botui.core.space import Space
from botui.core.spec import NUMBER, parse_list, parse_number
from botui.tables.columns.table import Table
from botui.tables.files.cells import casefold

Kind: TypeAlias = Literal["set", "measured", "label"]
Meaning: TypeAlias = float | Literal["failed", "empty", "none"]


@dataclass(frozen=True)
class Settings:
    """A part of a study's definition, whose rest is inferred from the table; and how to read that table."""

    change: Change = field(default_factory=Change)
    kinds: dict[str, Kind] = field(default_factory=dict)  # of the columns that the user has spoken of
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

    def named(self, kind: Kind) -> tuple[str, ...]:
        return tuple(name for name, each in self.kinds.items() if each == kind)

    def with_kinds(self, kinds: Mapping[str, Kind]) -> "Settings":
        return replace(self, kinds={**self.kinds, **kinds})

    def after(self, old: "Settings") -> "Settings":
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
        outcomes = Settings(change).outcomes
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
        return Settings(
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

    def respelt(self, table: Table) -> "Settings":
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
        kinds: dict[str, Kind] = {}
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
